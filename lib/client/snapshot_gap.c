#include "client/snapshot_gap.h"

#include "client/snapshot_client.h"

cJSON *snapshot_gap_report(const struct error *failure)
{
	cJSON *event = event_new("snapshot");

	log_warn("this run cannot be undone, since no snapshot can be made: %s", failure->text);
	json_add_string(json_add_array(event, "gaps"), NULL, SNAPSHOT_GAP);
	json_add_string(event, "reason", failure->text);
	return event;
}
