#include "run/before_call.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/text.h"
#include "config/hook_scripts.h"
#include "proc/capture.h"
#include "proc/environment.h"

#define PRINTED_MAX (16 * MIB)
#define OBJECTION_MAX (4 * KIB)
#define START_DIR "empty"

/* PATH, PYTHONPATH and their like must not lead a hook to code that the model wrote. */
static void add_variable(struct strings *environment, const char *variable,
			 const struct run_settings *settings)
{
	AUTO_FREE char *name = xstrdup(variable);
	char *rest = strchr(name, '=');
	AUTO_BUF struct buf kept = { 0 };

	if (!rest || !text_after(text_tail(name, strlen(rest) + strlen("PATH")), "PATH=")) {
		strings_add(environment, variable);
		return;
	}
	*rest++ = '\0';
	for (const char *entry; (entry = strsep(&rest, ":"));)
		if (!hook_scripts_is_exposed(settings, entry))
			buf_printf(&kept, ":%s", entry);
	if (kept.length > 0)
		environment_set(environment, name, kept.data + 1);
}

int before_call_prepare(struct before_call *hooks, const struct run_settings *settings,
			const struct models *models, const char *workspace, struct error *why)
{
	AUTO_STRINGS struct strings keyless = { 0 };

	if (hooks->commands.count == settings->before_call.count)
		return 0;
	before_call_release(hooks);
	if (temp_make(&hooks->temp, why) < 0)
		return -1;
	if (hook_scripts_is_exposed(settings, hooks->temp.path))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--before-call needs a TMPDIR that tools cannot write; "
				 "set it to a directory outside the workspace");
	if (mkdirat(hooks->temp.fd, START_DIR, 0500) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write in %s", hooks->temp.path);
	models_add_keyless_environment(models, &keyless);
	for (size_t i = 0; i < keyless.count; i++)
		add_variable(&hooks->environment, keyless.items[i], settings);
	environment_set(&hooks->environment, "AGENT_WORKSPACE", workspace);
	hooks->timeout_ms = settings->tools.tool_timeout;
	return hook_scripts_copy(settings, hooks->temp.path, &hooks->commands, &hooks->scripts,
				 why);
}

static void describe_refusal(const struct before_call *hooks, const struct capture *capture,
			     struct buf *objection)
{
	const char *said = buf_text(&capture->err);
	AUTO_JSON cJSON *text =
		json_from_bytes(said, text_floor(said, strnlen(said, OBJECTION_MAX)));

	buf_puts(objection, "the user's --before-call hook ");
	if (capture->ending == CAPTURE_TIMED_OUT)
		buf_printf(objection, "timed out after %s",
			   duration_format(hooks->timeout_ms).text);
	else if (capture->ending != CAPTURE_WHOLE)
		buf_puts(objection, "printed too much");
	else
		buf_puts(objection, WIFEXITED(capture->status) ?
					    "refused it" :
					    child_ending(capture->status).text);
	if (!text_is_blank(said))
		buf_printf(objection, ": %s", json_string(text));
	while (objection->data[objection->length - 1] == '\n')
		buf_truncate(objection, objection->length - 1);
}

int before_call_run(const struct before_call *hooks, const cJSON *call, struct buf *objection,
		    struct error *why)
{
	for (size_t i = 0; i < hooks->commands.count && objection->length == 0; i++) {
		AUTO_FREE char *dir = path_join(hooks->temp.path, START_DIR);
		AUTO_BUF struct buf event = { 0 };
		AUTO_CAPTURE struct capture capture = { .input = &event,
							.timeout_ms = hooks->timeout_ms,
							.max = PRINTED_MAX };
		struct child hook = {
			.argv = (char *[]){ "/bin/sh", "-c", hooks->commands.items[i], NULL },
			.environment = hooks->environment.items,
			.dir = dir,
			.in = CHILD_PIPE,
			.err = CHILD_PIPE,
			.is_supervised = true,
		};

		json_write(&event, call);
		buf_putc(&event, '\n');
		if (child_run(&hook, &capture, why) < 0) {
			if (error_is_interruption(why))
				return -1;
			buf_printf(objection, "the user's --before-call hook did not start: %s",
				   why->text);
		} else if (capture.ending != CAPTURE_WHOLE || capture.status != 0) {
			describe_refusal(hooks, &capture, objection);
		}
	}
	return 0;
}

void before_call_release(struct before_call *hooks)
{
	strings_release(&hooks->commands);
	strings_release(&hooks->scripts);
	strings_release(&hooks->environment);
	temp_remove(&hooks->temp);
}
