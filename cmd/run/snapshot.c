#include "run/snapshot.h"

#include "base/file.h"
#include "base/text.h"
#include "client/snapshot_gap.h"

/* Of the protected files, those that the run only reads are the user's, and belong in the snapshot.
 */
static void list_own_files(const struct run *run, struct strings *own)
{
	const struct strings *paths = &run->toolset.files.paths;
	AUTO_STRINGS struct strings inputs = { 0 };

	run_settings_values(run->settings, TRAIT_INPUT | TRAIT_WATCHED, &inputs);
	for (size_t i = 0; i < paths->count; i++) {
		bool is_input = false;

		for (size_t j = 0; j < inputs.count; j++)
			is_input |= file_is_same(paths->items[i], inputs.items[j]);
		if (!is_input)
			strings_add(own, paths->items[i]);
	}
}

void snapshot_note_event(struct run *run, const cJSON *event)
{
	const char *id = json_get_string(event, "id");

	if (id && json_member_is(event, "type", "snapshot") && !run->turn.first_snapshot)
		run->turn.first_snapshot = xstrdup(id);
}

static int take_snapshot(struct run *run, struct error *why)
{
	AUTO_STRINGS struct strings own_files = { 0 }, environment = { 0 };
	struct snapshot_request request = { .tools = &run->settings->tools,
					    .own_files = &own_files,
					    .session_id = run->session.id,
					    .journal = run->settings->journal,
					    .run_id = run->turn.run_id,
					    .resumes = run->turn.first_snapshot,
					    .environment = &environment };

	if (run->settings->no_snapshot || run->turn.may_have_written)
		return 0;
	run->turn.may_have_written = true;
	list_own_files(run, &own_files);
	models_add_keyless_environment(&run->models, &environment);
	cJSON *event = snapshot_client_start(&run->turn.snapshot, &request, why);

	if (!event && error_is_interruption(why))
		return -1;
	if (event)
		snapshot_note_event(run, event);
	return run_emit(run, event ?: snapshot_gap_report(why), why);
}

/* An MCP server names no sandbox, and so may write. */
static bool writes_workspace(const struct tool_server *server)
{
	const cJSON *sandbox = json_get(server->hello, "sandbox");

	return !json_member_is(sandbox, "mode", "readonly") && !json_get(sandbox, "scratch");
}

int snapshot_before_call(struct run *run, const cJSON *call, struct error *why)
{
	struct tool_server *server;
	const cJSON *tool = toolset_find(&run->toolset, json_get_string(call, "name"), &server);

	return toolset_may_write(tool, server) && writes_workspace(server) ?
		       take_snapshot(run, why) :
		       0;
}

int snapshot_before_delegates(struct run *run, struct error *why)
{
	for (size_t i = 0; i < run->toolset.server_count; i++)
		if (writes_workspace(&run->toolset.servers[i]))
			return take_snapshot(run, why);
	return 0;
}

int snapshot_resume_turn(struct run *run, struct error *why)
{
	return run->turn.first_snapshot ? snapshot_before_delegates(run, why) : 0;
}

cJSON *snapshot_finish_turn(struct run *run)
{
	const struct run_settings *settings = run->settings;
	cJSON *fields = cJSON_CreateObject();

	if (run->turn.may_have_written)
		snapshot_client_finish(&run->turn.snapshot, fields);
	/* The changes of --scratch are its patch. */
	else if (run->turn.run_id && !settings->no_snapshot && !settings->tools.scratch)
		json_add_array(fields, "changes");
	return fields;
}
