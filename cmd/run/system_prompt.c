#include "run/system_prompt.h"

#include "base/digest.h"
#include "base/embed.h"
#include "base/text.h"
#include "run/permission.h"
#include "run/replay.h"
#include "run/surroundings.h"

EMBED(system_prompt, "cmd/run/system_prompt.txt");
EMBED(system_prompt_attended, "cmd/run/system_prompt_attended.txt");
EMBED(system_prompt_no_tools, "cmd/run/system_prompt_no_tools.txt");

/* The first release wrote no `rights`. It read no CLAUDE.md or GEMINI.md and no skills in
 * categories, so a replay of its recording leaves those out. */
static bool replays_first_release(const struct run *run)
{
	const cJSON *recorded = replay_system_prompt(run);

	return recorded && !json_get(recorded, "rights");
}

static int add_instructions(struct run *run, struct buf *text, struct error *why)
{
	JSON_EACH(file, json_get(toolset_hello(&run->toolset), "instructions")) {
		const char *path = json_get_string_or(file, "path", "AGENTS.md");

		if (!text_equal(basename(path), "AGENTS.md") && replays_first_release(run) &&
		    !run->toolset.servers[0].is_foreign)
			continue;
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
	AUTO_BUF struct buf list = { 0 };

	JSON_EACH(skill, skills)
		if (!json_get_bool(skill, "in_category") || !replays_first_release(run))
			buf_printf(&list, "- %s: %s\n", json_get_string_or(skill, "name", ""),
				   json_get_string_or(skill, "description", ""));
	if (list.length > 0)
		buf_printf(
			text,
			"\nSkills. If one fits the task, first call the tool skill with its name:\n%s",
			list.data);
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

/* The length of a system message's own part; 0 if it has none. */
static size_t builtin_length(const cJSON *message)
{
	const char *content = json_get_string_or(message, "content", "");
	size_t length = (size_t)MAX(json_get_integer(message, "builtin_bytes", 0), 0);

	return text_floor(content, strnlen(content, length));
}

/* A replay has the text that the model was really given. */
static void add_own_text(const struct run *run, struct buf *text)
{
	const cJSON *recorded = replay_system_prompt(run);

	if (builtin_length(recorded) > 0) {
		buf_append(text, json_get_string(recorded, "content"), builtin_length(recorded));
		return;
	}
	buf_puts(text, our_system_prompt(run));
	surroundings_describe_rights(run, text);
	surroundings_describe_limits(run, text);
	surroundings_describe_workspace(run, text);
	/* Older recordings lack these, so they go with the text that a replay does not compare. */
	add_mcp_instructions(run, text);
}

static struct digest rights_digest(const struct run *run)
{
	AUTO_BUF struct buf rights = { 0 };

	surroundings_describe_rights(run, &rights);
	return digest_of(buf_text(&rights), rights.length);
}

static cJSON *new_system_message(const struct run *run, const char *text)
{
	cJSON *message = history_new_message("system", text);

	if (run->settings->no_tools)
		json_add_bool(message, "no_tools", true);
	if (!replays_first_release(run))
		json_add_string(message, "rights", rights_digest(run).text);
	return message;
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
static int write_system_message(struct run *run, bool is_new_turn, struct error *why)
{
	const struct run_settings *settings = run->settings;
	const struct message *stored = conversation_our_system_prompt(&run->conversation);
	const char *custom = settings->system_prompt.text,
		   *appended = settings->appended_prompt.text;
	AUTO_BUF struct buf text = { 0 };
	bool gains_tools =
		stored && json_get_bool(stored->event, "no_tools") && !settings->no_tools;

	if (stored && !(is_new_turn && (custom || appended || gains_tools)))
		return 0;
	if (custom) {
		buf_puts(&text, custom);
		end_line(&text);
		add_mcp_instructions(run, &text);
	} else {
		add_own_text(run, &text);
	}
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
	/* Our own part may differ, as the survey does after any new file. */
	if (stored && !gains_tools && (builtin_bytes > 0) == (builtin_length(stored->event) > 0) &&
	    text_equal(json_get_string_or(stored->event, "content", "") +
			       builtin_length(stored->event),
		       text.data + builtin_bytes))
		return 0;
	return record_own_text(run, new_system_message(run, text.data), builtin_bytes, why);
}

/* Replaces our own part of a stored system message that no longer tells the truth: when the rights
 * have changed, or a new turn has other limits. */
static int refresh_system_message(struct run *run, bool is_new_turn, struct error *why)
{
	const cJSON *stored = conversation_our_system_prompt(&run->conversation)->event;
	const char *content = json_get_string_or(stored, "content", "");
	AUTO_BUF struct buf limits = { 0 }, text = { 0 };

	if (run->replies.source == REPLIES_REPLAYED || run->settings->no_tools ||
	    !json_get(stored, "rights") || builtin_length(stored) == 0)
		return 0;
	surroundings_describe_limits(run, &limits);
	buf_truncate(&limits, limits.length - 1);
	if (json_member_is(stored, "rights", rights_digest(run).text) &&
	    (!is_new_turn || strstr(content, limits.data)))
		return 0;
	add_own_text(run, &text);
	end_line(&text);
	buf_truncate(&text, text.length - 1);
	size_t builtin_bytes = text.length;

	buf_puts(&text, content + builtin_length(stored));
	cJSON *message = new_system_message(run, text.data);

	json_add_bool(message, "refreshed", true);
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
	bool is_new_turn =
		conversation_last(&run->conversation) == history_latest_task(&run->conversation);

	if (write_system_message(run, is_new_turn, why) < 0 || write_requirements(run, why) < 0)
		return -1;
	return refresh_system_message(run, is_new_turn, why);
}
