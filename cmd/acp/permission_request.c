#include "acp/permission_request.h"

#include <stdio.h>

#include "acp/calls.h"
#include "base/text.h"
#include "client/old_file.h"

#define ASK_PERMISSION "session/request_permission"

/* The name of a form's field, or the id of a question's option. */
struct form_key {
	char text[32];
};

static struct form_key form_key(const char *prefix, int index)
{
	struct form_key made;

	snprintf(made.text, sizeof made.text, "%s%d", prefix, index + 1);
	return made;
}

static const char *event_id(const struct permission_request *request)
{
	return json_get_string_or(request->event, "id", "");
}

static const cJSON *questions_of(const struct permission_request *request)
{
	return json_get(request->event, "questions");
}

static const char *tool_call_id(const struct permission_request *request)
{
	const cJSON *call = updates_find_call(request->updates, event_id(request));

	return json_get_string_or(call, "toolCallId", event_id(request));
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

static void ask_permission(struct permission_request *request)
{
	const cJSON *event = request->event, *rules = json_get(event, "rules");
	cJSON *params = editor_session_params(request->updates->session_id),
	      *options = json_add_array(params, "options");
	cJSON *call = updates_find_call(request->updates, event_id(request));
	AUTO_JSON cJSON *unannounced =
		call ? NULL : call_describe(event, request->updates->workspace);
	AUTO_BUF struct buf always = { 0 };

	if (unannounced)
		json_add_string(unannounced, "toolCallId", event_id(request));
	call = call ?: unannounced;
	call_add_details(call, request->updates->workspace, old_file_may_read(request->settings));
	json_add_copy(params, "toolCall", call);
	buf_puts(&always, "Always allow");
	JSON_EACH(rule, rules)
		buf_printf(&always, " %s%s", json_string(rule) ?: "", rule->next ? "," : "");
	add_option(options, "once", "Allow", "allow_once");
	if (json_first(rules))
		add_option(options, "always", always.data, "allow_always");
	add_option(options, "no", "Reject", "reject_once");
	request->id = editor_request(request->updates->editor, ASK_PERMISSION, params);
}

static void on_permission_response(struct permission_request *request, const cJSON *response)
{
	const char *choice = selected_option(response);
	const cJSON *rules = json_get(request->event, "rules");
	bool is_always = text_equal(choice, "always") && json_first(rules);

	/* The running child adds the rules itself. These copies are for a child that replaces it.
	 */
	JSON_EACH(rule, is_always ? rules : NULL)
		strings_add(&request->settings->policy.allow, json_string(rule) ?: "");
	agent_permit(request->agent, event_id(request),
		     is_always || text_equal(choice, "once") ? choice : "no");
}

static cJSON *add_field(cJSON *fields, struct form_key name, const char *type, const char *title)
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
	cJSON *field =
		add_field(fields, form_key("answer", index), takes_several ? "array" : "string",
			  json_get_string(question, "text"));

	if (!json_first(options))
		return;
	if (takes_several) {
		field = json_add_object(field, "items");
		json_add_string(field, "type", "string");
	}
	json_add_copy(field, "enum", options);
	add_field(fields, form_key("other", index), "string", "Something else");
}

static void ask_by_form(struct permission_request *request)
{
	const cJSON *first = json_first(questions_of(request));
	cJSON *params = editor_session_params(request->updates->session_id);
	cJSON *schema = json_add_object(params, "requestedSchema");
	int index = 0;

	json_add_string(params, "toolCallId", tool_call_id(request));
	json_add_string(params, "mode", "form");
	json_add_string(params, "message",
			first && !first->next ? json_get_string_or(first, "text", "") :
						"The agent has some questions.");
	json_add_string(schema, "type", "object");
	cJSON *fields = json_add_object(schema, "properties");

	JSON_EACH(question, questions_of(request))
		add_fields(fields, question, index++);
	request->id = editor_request(request->updates->editor, "elicitation/create", params);
}

static void add_given(cJSON *answer, const cJSON *value)
{
	if (json_string(value) && !text_is_blank(json_string(value)))
		json_add_copy(answer, NULL, value);
	JSON_EACH(item, value)
		json_add_string(answer, NULL, json_string(item));
}

static void on_form_response(struct permission_request *request, const cJSON *response)
{
	const cJSON *result = json_get(response, "result"), *content = json_get(result, "content");
	bool is_accepted = json_member_is(result, "action", "accept");
	cJSON *answers = is_accepted ? cJSON_CreateArray() : NULL;
	int count = is_accepted ? cJSON_GetArraySize(questions_of(request)) : 0;

	for (int i = 0; i < count; i++) {
		cJSON *answer = json_add_array(answers, NULL);

		add_given(answer, json_get(content, form_key("answer", i).text));
		add_given(answer, json_get(content, form_key("other", i).text));
	}
	agent_answer(request->agent, event_id(request), answers);
}

static const cJSON *open_question(const struct permission_request *request)
{
	return cJSON_GetArrayItem(questions_of(request), cJSON_GetArraySize(request->answers));
}

/* Without forms, one question after another. One that has no options goes unanswered. */
static void ask_by_options(struct permission_request *request)
{
	const cJSON *question;
	int index = 0;

	while ((question = open_question(request)) && !json_first(json_get(question, "options")))
		json_add_array(request->answers, NULL);
	if (!question) {
		agent_answer(request->agent, event_id(request), TAKE(request->answers));
		return;
	}
	cJSON *params = editor_session_params(request->updates->session_id),
	      *call = json_add_object(params, "toolCall");
	cJSON *options = json_add_array(params, "options");

	json_add_string(call, "toolCallId", tool_call_id(request));
	json_add_string(call, "title", json_get_string(question, "text"));
	JSON_EACH(option, json_get(question, "options"))
		add_option(options, form_key("option", index++).text, json_string(option),
			   "allow_once");
	add_option(options, "skip", "Skip", "reject_once");
	request->id = editor_request(request->updates->editor, ASK_PERMISSION, params);
}

static void on_option_response(struct permission_request *request, const cJSON *response)
{
	const cJSON *options = json_get(open_question(request), "options");
	cJSON *answer = json_add_array(request->answers, NULL);
	int index = 0;

	JSON_EACH(option, options)
		if (text_equal(selected_option(response), form_key("option", index++).text))
			json_add_copy(answer, NULL, option);
	ask_by_options(request);
}

void permission_request_open(struct permission_request *request, const cJSON *event)
{
	request->event = cJSON_Duplicate(event, true);
	request->answers = cJSON_CreateArray();
	if (!questions_of(request))
		ask_permission(request);
	else if (request->updates->editor->shows_forms)
		ask_by_form(request);
	else
		ask_by_options(request);
}

void permission_request_answer(struct permission_request *request, const cJSON *response)
{
	request->id = 0;
	if (!questions_of(request))
		on_permission_response(request, response);
	else if (request->updates->editor->shows_forms)
		on_form_response(request, response);
	else
		on_option_response(request, response);
}

void permission_request_close(struct permission_request *request)
{
	if (request->id)
		editor_cancel_request(request->updates->editor, request->id);
	request->id = 0;
	json_release(&request->event);
	json_release(&request->answers);
}
