#include "exec/apply.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "client/snapshot_client.h"
#include "proc/environment.h"
#include "sandbox/process.h"
#include "workspace/snapshot.h"

/* What agent-session needs, and no key. */
#define SNAPSHOT_VARIABLES "HOME PATH TMPDIR XDG_* AGENT_SANDBOX_TIER ASAN_OPTIONS UBSAN_OPTIONS"

struct application {
	struct temp temp; /* holds the patch, and the staged files */
	struct sandbox sandbox;
	char *patch_path, *staged;
};

static void application_release(struct application *application)
{
	free(application->patch_path);
	free(application->staged);
	sandbox_release(&application->sandbox);
	temp_remove(&application->temp);
}

static int open_sandbox(struct application *application, const struct run_settings *settings,
			struct error *why)
{
	struct sandbox_request request = tool_sandbox_request(&settings->tools);
	const struct strings readable = { &application->temp.path, 1 }, none = { 0 };

	request.readable = &readable;
	request.env = &none;
	request.network = false;
	if (sandbox_plan(&application->sandbox, &request, why) < 0)
		return -1;
	return confined_choose_tier(&application->sandbox, why);
}

static int stage(struct application *application, const struct run_settings *settings,
		 const struct buf *patch, struct error *why)
{
	AUTO(temp_remove) struct temp temp = { 0 };
	const struct snapshot snapshot = { &application->sandbox, &temp };

	if (temp_make(&application->temp, why) < 0 || temp_make(&temp, why) < 0)
		return -1;
	application->patch_path = path_join(application->temp.path, "patch");
	application->staged = path_join(application->temp.path, "staged");
	if (file_replace(application->patch_path, patch->data, patch->length, why) < 0 ||
	    open_sandbox(application, settings, why) < 0)
		return -1;
	int status = snapshot_stage(&snapshot, application->patch_path, application->staged, why);

	if (status == SNAPSHOT_CONFLICT)
		return error_prefix(why, "the workspace has changed, and it no longer applies");
	return status;
}

static int restore(const struct application *application, enum snapshot_side side,
		   struct error *why)
{
	AUTO(temp_remove) struct temp temp = { 0 };
	const struct snapshot snapshot = { &application->sandbox, &temp };

	if (temp_make(&temp, why) < 0)
		return -1;
	/* The process that writes the files is a fork, and would find our output closed. */
	int output = interrupt_output_fd();

	interrupt_watch_output(-1);
	int status = snapshot_restore(&snapshot, application->staged, side, why);

	interrupt_watch_output(output);
	return status;
}

static int install(const struct application *application, struct error *why)
{
	int status = restore(application, SNAPSHOT_NEW, why);
	struct error second;

	/* An interruption comes before the first write, or not at all. */
	if (status == SNAPSHOT_CONFLICT && !error_is_interruption(why) &&
	    restore(application, SNAPSHOT_OLD, &second) != 0)
		log_warn("the patch may be applied in part; see agent-session undo: %s",
			 second.text);
	return status == 0 ? 0 : -1;
}

static int take_snapshot(struct snapshot_client *client, const struct run_settings *settings,
			 const cJSON *result, cJSON **event, struct error *why)
{
	AUTO_STRINGS struct strings environment = { 0 };
	const struct snapshot_request request = {
		.tools = &settings->tools,
		.session_id = json_get_string(result, "session_id"),
		.run_id = json_get_string(result, "run_id"),
		.environment = &environment,
	};

	environment_inherit(&environment, SNAPSHOT_VARIABLES);
	if (settings->no_snapshot || (*event = snapshot_client_start(client, &request, why)))
		return 0;
	if (error_is_interruption(why))
		return -1;
	log_warn("there is no snapshot to undo the run from: %s", why->text);
	return 0;
}

int apply_patch(const struct run_settings *settings, const struct buf *patch, cJSON *result,
		cJSON **snapshot_event, struct error *why)
{
	AUTO(application_release) struct application application = { 0 };
	struct snapshot_client client = { 0 };

	if (stage(&application, settings, patch, why) < 0 ||
	    take_snapshot(&client, settings, result, snapshot_event, why) < 0)
		return -1;
	int status = install(&application, why);

	snapshot_client_finish(&client, result);
	return status;
}
