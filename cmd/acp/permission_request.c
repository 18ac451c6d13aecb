/* Approvals and questions, on their way from agent-run to the user and back. */
#include <stdio.h>

#include "acp/calls.h"
#include "acp/session.h"
#include "base/text.h"
#include "client/old_file.h"

#define ASK_PERMISSION "session/request_permission"

/* Of a form's field, or a question's option. */
struct label {
	char text[32];
};

static struct label label(const char *prefix, int index)
{
	struct label made;

	snprintf(made.text, sizeof made.text, "%s%d", prefix, index + 1);
	return made;
}

static const char *event_id(const struct dialog *dialog)
{
	return json_get_string_or(dialog->inquiry.event, "id", "");
}

static const cJSON *questions_of(const struct dialog *dialog)
{
	return json_get(dialog->inquiry.event, "questions");
}

static const char *tool_call_id(const struct dialog *dialog)
{
	const cJSON *call = narrator_find_call(&dialog->narrator, event_id(dialog));

	return json_get_string_or(call, "toolCallId", event_id(dialog));
}

static void add_option(cJSON *options, const char *id, const char *name, const char *kind)
{
	cJSON *option = json_add_object(options, NULL);

	json_add_string(option, "optionId", id);
	json_add_string(option, "name", name);
	json_add_string(option, "kind", kind);
}

/* NULL unless the response clearly picks one. */
static const char *selected_option(const cJSON *response)
{
	const cJSON *outcome = json_get(json_get(response, "result"), "outcome");
	bool is_selected =
		rpc_kind(response) == RPC_RESULT && json_member_is(outcome, "outcome", "selected");

	return is_selected ? json_get_string(outcome, "optionId") : NULL;
}

static void ask_permission(struct dialog *dialog)
{
	const struct run_settings *settings = &dialog->launch.settings;
	const cJSON *event = dialog->inquiry.event, *rules = json_get(event, "rules");
	cJSON *params = about_session(dialog->id), *options = json_add_array(params, "options");
	cJSON *call = narrator_find_call(&dialog->narrator, event_id(dialog));
	AUTO_JSON cJSON *unannounced = call ? NULL : call_describe(event, dialog->workspace);
	AUTO_BUF struct buf always = { 0 };

	if (unannounced)
		json_add_string(unannounced, "toolCallId", event_id(dialog));
	call = call ?: unannounced;
	call_add_details(call, dialog->workspace, old_files_may_be_read(settings));
	json_add_copy(params, "toolCall", call);
	buf_puts(&always, "Always allow");
	JSON_EACH(rule, rules)
		buf_printf(&always, " %s%s", json_string(rule) ?: "", rule->next ? "," : "");
	add_option(options, "once", "Allow", "allow_once");
	if (json_first(rules))
		add_option(options, "always", always.data, "allow_always");
	add_option(options, "no", "Reject", "reject_once");
	dialog->inquiry.request_id = editor_ask(dialog->editor, ASK_PERMISSION, params);
}

static void hear_permission(struct dialog *dialog, const cJSON *response)
{
	const char *choice = selected_option(response);
	const cJSON *rules = json_get(dialog->inquiry.event, "rules");
	bool is_lasting = text_equal(choice, "always") && json_first(rules);

	/* For the next child of this session. */
	JSON_EACH(rule, is_lasting ? rules : NULL)
		strings_add(&dialog->launch.settings.policy.allow, json_string(rule) ?: "");
	agent_permit(&dialog->agent, event_id(dialog),
		     is_lasting || text_equal(choice, "once") ? choice : "no");
}

static cJSON *add_field(cJSON *fields, struct label name, const char *type, const char *title)
{
	cJSON *field = json_add_object(fields, name.text);

	json_add_string(field, "type", type);
	json_add_string(field, "title", title);
	return field;
}

/* Free text is always a valid answer, so a list of options has a field beside it. */
static void add_fields(cJSON *fields, const cJSON *question, int index)
{
	const cJSON *options = json_get(question, "options");
	bool takes_several = json_first(options) && json_get_bool(question, "multiple");
	cJSON *field = add_field(fields, label("answer", index), takes_several ? "array" : "string",
				 json_get_string(question, "text"));

	if (!json_first(options))
		return;
	if (takes_several) {
		field = json_add_object(field, "items");
		json_add_string(field, "type", "string");
	}
	json_add_copy(field, "enum", options);
	add_field(fields, label("other", index), "string", "Something else");
}

static void ask_by_form(struct dialog *dialog)
{
	const cJSON *first = json_first(questions_of(dialog));
	cJSON *params = about_session(dialog->id);
	cJSON *schema = json_add_object(params, "requestedSchema");
	int index = 0;

	json_add_string(params, "toolCallId", tool_call_id(dialog));
	json_add_string(params, "mode", "form");
	json_add_string(params, "message",
			first && !first->next ? json_get_string_or(first, "text", "") :
						"The agent has some questions.");
	json_add_string(schema, "type", "object");
	cJSON *fields = json_add_object(schema, "properties");

	JSON_EACH(question, questions_of(dialog))
		add_fields(fields, question, index++);
	dialog->inquiry.request_id = editor_ask(dialog->editor, "elicitation/create", params);
}

static void add_given(cJSON *answer, const cJSON *value)
{
	if (json_string(value) && !text_is_blank(json_string(value)))
		json_add_copy(answer, NULL, value);
	JSON_EACH(item, value)
		json_add_string(answer, NULL, json_string(item));
}

static void hear_form(struct dialog *dialog, const cJSON *response)
{
	const cJSON *result = json_get(response, "result"), *content = json_get(result, "content");
	bool is_accepted = json_member_is(result, "action", "accept");
	cJSON *answers = is_accepted ? cJSON_CreateArray() : NULL;
	int count = is_accepted ? cJSON_GetArraySize(questions_of(dialog)) : 0;

	for (int i = 0; i < count; i++) {
		cJSON *answer = json_add_array(answers, NULL);

		add_given(answer, json_get(content, label("answer", i).text));
		add_given(answer, json_get(content, label("other", i).text));
	}
	agent_answer(&dialog->agent, event_id(dialog), answers);
}

static const cJSON *open_question(const struct dialog *dialog)
{
	return cJSON_GetArrayItem(questions_of(dialog),
				  cJSON_GetArraySize(dialog->inquiry.answers));
}

/* Without forms, one question after another. One that has no options goes unanswered. */
static void ask_by_options(struct dialog *dialog)
{
	const cJSON *question;
	int index = 0;

	while ((question = open_question(dialog)) && !json_first(json_get(question, "options")))
		json_add_array(dialog->inquiry.answers, NULL);
	if (!question) {
		agent_answer(&dialog->agent, event_id(dialog), TAKE(dialog->inquiry.answers));
		return;
	}
	cJSON *params = about_session(dialog->id), *call = json_add_object(params, "toolCall");
	cJSON *options = json_add_array(params, "options");

	json_add_string(call, "toolCallId", tool_call_id(dialog));
	json_add_string(call, "title", json_get_string(question, "text"));
	JSON_EACH(option, json_get(question, "options"))
		add_option(options, label("option", index++).text, json_string(option),
			   "allow_once");
	add_option(options, "skip", "Skip", "reject_once");
	dialog->inquiry.request_id = editor_ask(dialog->editor, ASK_PERMISSION, params);
}

static void hear_option(struct dialog *dialog, const cJSON *response)
{
	const cJSON *options = json_get(open_question(dialog), "options");
	cJSON *answer = json_add_array(dialog->inquiry.answers, NULL);
	int index = 0;

	JSON_EACH(option, options)
		if (text_equal(selected_option(response), label("option", index++).text))
			json_add_copy(answer, NULL, option);
	ask_by_options(dialog);
}

void inquiry_open(struct dialog *dialog, const cJSON *event)
{
	inquiry_close(dialog);
	if (!dialog->running || dialog->running->is_cancelled)
		return;
	dialog->inquiry.event = cJSON_Duplicate(event, true);
	dialog->inquiry.answers = cJSON_CreateArray();
	if (!questions_of(dialog))
		ask_permission(dialog);
	else if (dialog->editor->shows_forms)
		ask_by_form(dialog);
	else
		ask_by_options(dialog);
}

void inquiry_hear(struct dialog *dialog, const cJSON *response)
{
	dialog->inquiry.request_id = 0;
	if (dialog->running->is_cancelled)
		return;
	if (!questions_of(dialog))
		hear_permission(dialog, response);
	else if (dialog->editor->shows_forms)
		hear_form(dialog, response);
	else
		hear_option(dialog, response);
}

void inquiry_close(struct dialog *dialog)
{
	struct inquiry *inquiry = &dialog->inquiry;

	if (inquiry->request_id)
		editor_withdraw(dialog->editor, inquiry->request_id);
	inquiry->request_id = 0;
	json_release(&inquiry->event);
	json_release(&inquiry->answers);
}
