#include "run/system_prompt.h"

#include "base/embed.h"
#include "base/text.h"
#include "run/permission.h"

EMBED(system_prompt, "cmd/run/system_prompt.txt");
EMBED(system_prompt_attended, "cmd/run/system_prompt_attended.txt");
EMBED(system_prompt_no_tools, "cmd/run/system_prompt_no_tools.txt");

static int add_instructions(struct run *run, struct buf *text, struct error *why)
{
	JSON_EACH(file, json_get(toolset_hello(&run->toolset), "instructions")) {
		const char *path = json_get_string_or(file, "path", "AGENTS.md");

		buf_printf(text, "\nThe workspace's own instructions, from %s:\n%s\n", path,
			   json_get_string_or(file, "text", ""));
		if (run_emit(run, event_new_read(path), why) < 0)
			return -1;
	}
	return 0;
}

static void add_skills(const struct run *run, struct buf *text)
{
	struct tool_server *server;
	const cJSON *skills = toolset_find(&run->toolset, "skill", &server) ?
				      json_get(server->hello, "skills") :
				      NULL;

	if (json_first(skills))
		buf_puts(
			text,
			"\nSkills. If one fits the task, first call the tool skill with its name:\n");
	JSON_EACH(skill, skills)
		buf_printf(text, "- %s: %s\n", json_get_string_or(skill, "name", ""),
			   json_get_string_or(skill, "description", ""));
}

static void add_mcp_instructions(const struct run *run, struct buf *text)
{
	JSON_EACH(server, toolset_mcp_servers(&run->toolset))
		if (json_get_string(server, "instructions"))
			buf_printf(text,
				   "\nWhat the MCP server %s says about using its tools:\n%s\n",
				   json_get_string_or(server, "name", ""),
				   json_get_string(server, "instructions"));
}

static void end_line(struct buf *text)
{
	while (text->data[text->length - 1] == '\n')
		buf_truncate(text, text->length - 1);
	buf_putc(text, '\n');
}

static const char *our_system_prompt(const struct run *run)
{
	if (run->settings->no_tools)
		return run->settings->duplex ? "Answer the user." : system_prompt_no_tools;
	return run->settings->duplex ? system_prompt_attended : system_prompt;
}

/* A replay does not compare the first `builtin_bytes`, since those may change between releases. */
static int record_own_text(struct run *run, cJSON *message, size_t builtin_bytes, struct error *why)
{
	if (builtin_bytes > 0)
		json_add_integer(message, "builtin_bytes", (int64_t)builtin_bytes);
	models_mask_json(&run->models, message);
	return run_record(run, message, why);
}

/* A stored system message stands, unless a new turn comes with the user's own, or is the first with
 * tools. */
static int write_system_message(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	const struct message *stored = conversation_our_system_prompt(&run->conversation);
	const char *custom = settings->system_prompt.text,
		   *appended = settings->appended_prompt.text;
	bool is_new_turn =
		conversation_last(&run->conversation) == history_latest_task(&run->conversation);
	AUTO_BUF struct buf text = { 0 };
	bool gains_tools =
		stored && json_get_bool(stored->event, "no_tools") && !settings->no_tools;

	if (stored && !(is_new_turn && (custom || appended || gains_tools)))
		return 0;
	buf_puts(&text, custom ?: our_system_prompt(run));
	end_line(&text);
	/* Older recordings lack these, so they go with the text that a replay does not compare. */
	add_mcp_instructions(run, &text);
	end_line(&text);
	size_t builtin_bytes = custom ? 0 : text.length - 1;

	if (!settings->no_tools && !settings->no_instructions &&
	    add_instructions(run, &text, why) < 0)
		return -1;
	end_line(&text);
	if (!settings->no_tools)
		add_skills(run, &text);
	buf_printf(&text, "\n%s", appended ?: "");
	end_line(&text);
	buf_truncate(&text, text.length - 1);
	if (stored && text_equal(json_string(message_content(stored)), text.data))
		return 0;
	cJSON *message = history_new_message("system", text.data);

	if (settings->no_tools)
		json_add_bool(message, "no_tools", true);
	return record_own_text(run, message, builtin_bytes, why);
}

/* Whether a resumed turn has these requirements already. */
static bool has_requirements(const struct conversation *conversation, const char *terms)
{
	const struct message *task = history_latest_task(conversation);

	for (const struct message *each = conversation_last(conversation); each != task; each--)
		if (history_has_purpose(each, "terms"))
			return text_equal(json_string(message_content(each)), terms);
	return false;
}

/* Requirements change from turn to turn, so they follow the task, outside the system message. */
static int write_requirements(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	AUTO_BUF struct buf text = { 0 };

	verifier_describe_proof(&text, &settings->checks, &settings->may_change,
				settings->held_out != NULL);
	size_t builtin_bytes = text.length > 0 ? text.length + strlen("\n\n") : 0;

	verifier_describe_checks(&text, &settings->checks);
	permission_describe(run, &text);
	verifier_describe_schema(&text, json_get(run->options, "schema"));
	if (text.length == 0 || has_requirements(&run->conversation, text.data))
		return 0;
	return record_own_text(run, history_new_message("terms", text.data), builtin_bytes, why);
}

int system_prompt_write(struct run *run, struct error *why)
{
	if (write_system_message(run, why) < 0)
		return -1;
	return write_requirements(run, why);
}
