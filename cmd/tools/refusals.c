#include "tools/refusals.h"

#include <stdlib.h>

bool refusals_report(struct host *host, const cJSON *id, struct outcome *outcome)
{
	AUTO_JSON cJSON *refusals = proxy_take_refusals(&host->proxy);
	struct error ignored; /* a broken output fails the next write too */

	if (!refusals->child)
		return false;
	/* A command chooses the name, and so may have put a secret in it. */
	checkout_secrets_mask_json(host->secrets, refusals);
	AUTO_FREE char *hint = proxy_explain(refusals);

	if (outcome)
		outcome_hint(outcome, "sandbox: %s", hint);
	for (cJSON *event = refusals->child; event; event = event->next) {
		json_add_copy(event, "id", id);
		event_write(host->output, event, &ignored);
	}
	return true;
}
