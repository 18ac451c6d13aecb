#include "chat/question.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "chat/preview.h"

#define SEPARATORS " ,"

static const char *request_id(const struct dialogue *dialogue)
{
	return json_get_string(dialogue->agent->request, "id");
}

bool dialogue_is_question(const struct dialogue *dialogue)
{
	return json_member_is(dialogue->agent->request, "type", "question");
}

void dialogue_close(struct dialogue *dialogue)
{
	dialogue->prompt = NULL;
	json_release(&dialogue->answers);
}

void dialogue_decline(struct dialogue *dialogue)
{
	if (dialogue_is_question(dialogue))
		agent_answer(dialogue->agent, request_id(dialogue), NULL);
	else
		agent_permit(dialogue->agent, request_id(dialogue), "no");
	dialogue_close(dialogue);
}

static void show_approval(struct dialogue *dialogue, struct screen *screen, bool in_full)
{
	const cJSON *request = dialogue->agent->request, *rules = json_get(request, "rules");

	screen_printf(screen, STYLE_YELLOW, "%s asks for %s:\n",
		      json_get(request, "child") ? "A delegate" : "The model",
		      json_get_string_or(request, "name", "a tool"));
	size_t omitted = preview_call(screen, request, dialogue->workspace, in_full);

	if (omitted > 0)
		screen_printf(screen, STYLE_YELLOW, "  %zu more lines; d shows them all\n",
			      omitted);
	screen_write(screen, STYLE_FAINT, "y: once; ");
	JSON_EACH(rule, rules)
		screen_printf(screen, STYLE_FAINT, "%s%s%s",
			      rule == rules->child ? "a: always allow " : "",
			      json_string(rule) ?: "", rule->next ? ", " : "; ");
	screen_write(screen, STYLE_FAINT, "n: no, or say what to do instead\n");
	dialogue->prompt = json_first(rules) ? "allow? [y/a/N] " : "allow? [y/N] ";
}

static bool is_word(const char *line, const char *word)
{
	return strcasecmp(line, word) == 0 || (tolower((unsigned char)*line) == *word && !line[1]);
}

static void hear_decision(struct dialogue *dialogue, struct screen *screen, const char *line)
{
	const char *decision = is_word(line, "yes")    ? "once" :
			       is_word(line, "always") ? "always" :
							 "no";

	if (is_word(line, "diff")) {
		show_approval(dialogue, screen, true);
		return;
	}
	/* First, so that the model reads it together with the refusal. */
	if (text_equal(decision, "no") && *line && !is_word(line, "no"))
		agent_steer(dialogue->agent, cJSON_CreateString(line));
	agent_permit(dialogue->agent, request_id(dialogue), decision);
	dialogue_close(dialogue);
}

static const cJSON *current_question(const struct dialogue *dialogue)
{
	return cJSON_GetArrayItem(json_get(dialogue->agent->request, "questions"),
				  cJSON_GetArraySize(dialogue->answers));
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

static void show_question(struct dialogue *dialogue, struct screen *screen)
{
	const cJSON *question = current_question(dialogue),
		    *options = json_get(question, "options");
	bool is_numbered = can_be_numbered(options);
	int number = 0;

	screen_printf(screen, STYLE_YELLOW, "%s%s\n",
		      json_get(dialogue->agent->request, "child") ? "A delegate asks: " : "",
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
	dialogue->prompt = "answer> ";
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

static void hear_answer(struct dialogue *dialogue, struct screen *screen, const char *line)
{
	const cJSON *question = current_question(dialogue);
	AUTO_JSON cJSON *picked = pick_options(json_get(question, "options"), line);

	if (cJSON_GetArraySize(picked) > 1 && !json_get_bool(question, "multiple")) {
		screen_write(screen, STYLE_RED, "Pick only one.\n");
		return;
	}
	json_add(dialogue->answers, NULL, picked ? TAKE(picked) : cJSON_CreateString(line));
	if (current_question(dialogue)) {
		show_question(dialogue, screen);
		return;
	}
	agent_answer(dialogue->agent, request_id(dialogue), TAKE(dialogue->answers));
	dialogue_close(dialogue);
}

void dialogue_open(struct dialogue *dialogue, struct screen *screen)
{
	dialogue->answers = cJSON_CreateArray();
	if (dialogue_is_question(dialogue))
		show_question(dialogue, screen);
	else
		show_approval(dialogue, screen, false);
}

void dialogue_hear(struct dialogue *dialogue, struct screen *screen, const char *line)
{
	AUTO_FREE char *trimmed = xstrdup(line + strspn(line, " \t"));

	for (size_t end = strlen(trimmed); end > 0 && isblank((unsigned char)trimmed[end - 1]);)
		trimmed[--end] = '\0';
	(dialogue_is_question(dialogue) ? hear_answer : hear_decision)(dialogue, screen, trimmed);
}
