#include "run/reads.h"

#include <stdlib.h>

#include "config/files.h"

static cJSON *add_read(struct run *run, const char *path)
{
	run->turn.reads = run->turn.reads ?: cJSON_CreateArray();
	return json_add(run->turn.reads, NULL, event_new_read(path));
}

void reads_recall(struct run *run, const cJSON *stored, const cJSON *open_turn)
{
	bool is_resumed = false;

	JSON_EACH(event, run->settings->tools.track_reads ? stored : NULL) {
		is_resumed |= event == open_turn;
		if (json_member_is(event, "type", "run_start") &&
		    !json_get_bool(json_get(event, "sandbox"), "track_reads"))
			json_add_bool(add_read(run, "."), "untracked", true);
		if (json_member_is(event, "type", "file_read") && !is_resumed) {
			cJSON *read = add_read(run, json_get_string_or(event, "path", "."));

			json_add_copy(read, "untracked", json_get(event, "untracked"));
			json_add_copy(read, "listed_at", json_get(event, "listed_at"));
		}
		JSON_EACH(source, is_resumed ? NULL : json_get(event, "sources"))
			add_read(run, json_string(source) ?: ".");
	}
}

/* The user's own config is left out, as a compiler's is. */
static void add_settings(struct run *run)
{
	AUTO_FREE char *checkout_config = config_checkout_path(run->settings->tools.cwd ?: ".");
	AUTO_STRINGS struct strings paths = { 0 };

	if (checkout_config)
		strings_add(&paths, checkout_config);
	run_settings_values(run->settings, TRAIT_INPUT, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		AUTO_FREE char *real = realpath(paths.items[i], NULL);

		if (real)
			add_read(run, real);
	}
}

int reads_emit(struct run *run, struct error *why)
{
	if (run->settings->tools.track_reads)
		add_settings(run);
	JSON_EACH(event, run->turn.reads)
		if (event_write(&run->filter->output, event, why) < 0)
			return -1;
	json_release(&run->turn.reads);
	return 0;
}
