#include "chat/question.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "chat/diff.h"
#include "client/old_file.h"

#define SEPARATORS " ,"

enum { DIFF_LINES_SHOWN = 40 };

/* Every line of the model's text starts with a bar, so that the model cannot imitate our prompt. */
static void show_lines(struct screen *screen, enum style style, const char *text)
{
	do {
		AUTO_FREE char *line = xstrndup(text, strcspn(text, "\n"));

		screen_write(screen, STYLE_FAINT, "  | ");
		screen->indent = screen->column;
		screen_printf(screen, style, "%s\n", line);
		text += strlen(line);
	} while (*text && *++text);
}

/* Returns what to say of the file. */
static const char *read_old_file(const char *workspace, const char *path, struct buf *text)
{
	static const char *const remarks[] = { [OLD_FILE_READ] = "",
					       [OLD_FILE_ABSENT] = " (new)",
					       [OLD_FILE_UNKNOWN] =
						       " (what it holds now is not shown)" };

	return remarks[old_file_read(workspace, path, text)];
}

static size_t show_diff(struct screen *screen, const char *before, const char *after, bool in_full)
{
	AUTO_STRINGS struct strings diff = { 0 };

	diff_lines(&diff, before, after);
	size_t shown = in_full ? diff.count : MIN(diff.count, DIFF_LINES_SHOWN);

	for (size_t i = 0; i < shown; i++) {
		char mark = *diff.items[i];

		show_lines(screen,
			   mark == '+' ? STYLE_GREEN :
			   mark == '-' ? STYLE_RED :
					 STYLE_FAINT,
			   diff.items[i]);
	}
	if (diff.count == 0)
		show_lines(screen, STYLE_FAINT, "no line changes");
	return diff.count - shown;
}

/* Returns an argument, and removes it from `rest`, the arguments that are yet to be shown. */
static const char *take_text(cJSON *rest, const cJSON *arguments, const char *key)
{
	const char *text = json_get_string(arguments, key);

	if (text)
		json_remove(rest, key);
	return text ?: "";
}

/* Shows a call's command, its diff, or else its arguments. Only a diff is ever cut short, unless
 * `in_full`; returns how many lines were left out. */
static size_t preview_call(struct screen *screen, const cJSON *call, const char *workspace,
			   bool in_full)
{
	const char *name = json_get_string(call, "name");
	const cJSON *arguments = json_get(call, "arguments");
	AUTO_JSON cJSON *rest = cJSON_Duplicate(arguments, true);
	bool edits = text_equal(name, "edit_file");
	size_t omitted = 0;

	if (text_equal(name, "run_command")) {
		show_lines(screen, STYLE_BOLD, take_text(rest, arguments, "command"));
	} else if (edits || text_equal(name, "write_file")) {
		AUTO_BUF struct buf old = { 0 };
		const char *path = take_text(rest, arguments, "path");
		AUTO_FREE char *title =
			xasprintf("%s%s", path, edits ? "" : read_old_file(workspace, path, &old));

		show_lines(screen, STYLE_BOLD, title);
		omitted = show_diff(screen,
				    edits ? take_text(rest, arguments, "old") : buf_text(&old),
				    take_text(rest, arguments, edits ? "new" : "content"), in_full);
	}
	JSON_EACH(member, rest) {
		AUTO_FREE char *json = json_string(member) ? NULL : json_print(member);
		AUTO_FREE char *text =
			xasprintf("%s: %s", member->string ?: "", json ?: json_string(member));

		show_lines(screen, STYLE_PLAIN, text);
	}
	return omitted;
}

static const char *request_id(const struct question_prompt *pending)
{
	return json_get_string(pending->agent->request, "id");
}

bool question_is_ask_user(const struct question_prompt *pending)
{
	return json_member_is(pending->agent->request, "type", "question");
}

void question_close(struct question_prompt *pending)
{
	pending->prompt = NULL;
	json_release(&pending->answers);
}

void question_decline(struct question_prompt *pending)
{
	if (question_is_ask_user(pending))
		agent_answer(pending->agent, request_id(pending), NULL);
	else
		agent_permit(pending->agent, request_id(pending), "no");
	question_close(pending);
}

static void show_approval(struct question_prompt *pending, struct screen *screen, bool in_full)
{
	const cJSON *request = pending->agent->request, *rules = json_get(request, "rules");

	screen_printf(screen, STYLE_YELLOW, "%s asks for %s:\n",
		      json_get(request, "child") ? "A delegate" : "The model",
		      json_get_string_or(request, "name", "a tool"));
	size_t omitted = preview_call(screen, request, pending->workspace, in_full);

	if (omitted > 0)
		screen_printf(screen, STYLE_YELLOW, "  %zu more lines; d shows them all\n",
			      omitted);
	screen_write(screen, STYLE_FAINT, "y: once; ");
	JSON_EACH(rule, rules)
		screen_printf(screen, STYLE_FAINT, "%s%s%s",
			      rule == rules->child ? "a: always allow " : "",
			      json_string(rule) ?: "", rule->next ? ", " : "; ");
	screen_write(screen, STYLE_FAINT, "n: no, or say what to do instead\n");
	pending->prompt = json_first(rules) ? "allow? [y/a/N] " : "allow? [y/N] ";
}

static bool is_word(const char *line, const char *word)
{
	return strcasecmp(line, word) == 0 || (tolower((unsigned char)*line) == *word && !line[1]);
}

static void take_decision(struct question_prompt *pending, struct screen *screen, const char *line)
{
	const char *decision = is_word(line, "yes")    ? "once" :
			       is_word(line, "always") ? "always" :
							 "no";

	if (is_word(line, "diff")) {
		show_approval(pending, screen, true);
		return;
	}
	/* The user's words go first, so that the model reads them together with the refusal. */
	if (text_equal(decision, "no") && *line && !is_word(line, "no"))
		agent_steer(pending->agent, cJSON_CreateString(line));
	agent_permit(pending->agent, request_id(pending), decision);
	question_close(pending);
}

static const cJSON *current_question(const struct question_prompt *pending)
{
	return cJSON_GetArrayItem(json_get(pending->agent->request, "questions"),
				  cJSON_GetArraySize(pending->answers));
}

/* Among the options 2, 4 and 8, an answer of 2 could mean either. */
static bool can_be_numbered(const cJSON *options)
{
	JSON_EACH(option, options) {
		const char *text = json_string(option) ?: "";
		char *end;
		long number = strtol(text, &end, 10);

		if (!*end && number >= 1 && number <= cJSON_GetArraySize(options))
			return false;
	}
	return json_first(options);
}

static void show_question(struct question_prompt *pending, struct screen *screen)
{
	const cJSON *question = current_question(pending), *options = json_get(question, "options");
	bool is_numbered = can_be_numbered(options);
	int number = 0;

	screen_printf(screen, STYLE_YELLOW, "%s%s\n",
		      json_get(pending->agent->request, "child") ? "A delegate asks: " : "",
		      json_get_string_or(question, "text", ""));
	JSON_EACH(option, options) {
		if (is_numbered)
			screen_printf(screen, STYLE_BOLD, "  %d ", ++number);
		else
			screen_write(screen, STYLE_BOLD, "  - ");
		screen->indent = screen->column;
		screen_printf(screen, STYLE_PLAIN, "%s\n", json_string(option) ?: "");
	}
	if (is_numbered)
		screen_printf(screen, STYLE_FAINT, "%s, or your own words\n",
			      json_get_bool(question, "multiple") ? "numbers" : "a number");
	pending->prompt = "answer> ";
}

/* NULL unless the line is nothing but the numbers of options. */
static cJSON *pick_options(const cJSON *options, const char *line)
{
	AUTO_JSON cJSON *picked = cJSON_CreateArray();

	for (char *end; *line; line = end + strspn(end, SEPARATORS)) {
		long number = strtol(line, &end, 10);

		if (!can_be_numbered(options) || number < 1 || number > cJSON_GetArraySize(options))
			return NULL;
		json_add_copy(picked, NULL, cJSON_GetArrayItem(options, (int)number - 1));
	}
	return TAKE(picked);
}

static void take_answer(struct question_prompt *pending, struct screen *screen, const char *line)
{
	const cJSON *question = current_question(pending);
	AUTO_JSON cJSON *picked = pick_options(json_get(question, "options"), line);

	if (cJSON_GetArraySize(picked) > 1 && !json_get_bool(question, "multiple")) {
		screen_write(screen, STYLE_RED, "Pick only one.\n");
		return;
	}
	json_add(pending->answers, NULL, picked ? TAKE(picked) : cJSON_CreateString(line));
	if (current_question(pending)) {
		show_question(pending, screen);
		return;
	}
	agent_answer(pending->agent, request_id(pending), TAKE(pending->answers));
	question_close(pending);
}

void question_open(struct question_prompt *pending, struct screen *screen)
{
	pending->answers = cJSON_CreateArray();
	if (question_is_ask_user(pending))
		show_question(pending, screen);
	else
		show_approval(pending, screen, false);
}

void question_answer(struct question_prompt *pending, struct screen *screen, const char *line)
{
	AUTO_FREE char *trimmed = xstrdup(line + strspn(line, " \t"));

	for (size_t end = strlen(trimmed); end > 0 && isblank((unsigned char)trimmed[end - 1]);)
		trimmed[--end] = '\0';
	(question_is_ask_user(pending) ? take_answer : take_decision)(pending, screen, trimmed);
}
