#include "acp/choices.h"

#include "base/text.h"
#include "provider/model.h"
#include "provider/prices.h"

#define DEFAULT_EFFORT "default"

struct select_value {
	const char *id, *name, *description;
};

static const struct select_value modes[] = {
	[false] = { "default", "Default", "Work in the workspace" },
	[true] = { "plan", "Plan", "Look and make a plan; the sandbox is read-only" },
};

static const struct select_value permissions[] = {
	[PERMISSION_LISTED] = { "listed", "Listed", "Only what an allow rule names" },
	[PERMISSION_ASK] = { "ask", "Ask", "Read freely, and ask for the rest" },
	[PERMISSION_SMART] = { "smart", "Smart", "Whatever the sandbox confines" },
	[PERMISSION_FULL] = { "full", "Full", "Everything but deny rules and the deny list" },
	[PERMISSION_OFF] = { "off", "Off", "Everything; the sandbox still holds" },
};

static void add_choice(cJSON *list, const char *id_key, struct select_value choice)
{
	cJSON *entry = json_add_object(list, NULL);

	json_add_string(entry, id_key, choice.id);
	json_add_string(entry, "name", choice.name);
	json_add_string(entry, "description", choice.description);
}

/* Returns the list of its values, to be filled. */
static cJSON *add_select(cJSON *options, struct select_value option, const char *category,
			 const char *current)
{
	add_choice(options, "id", option);
	cJSON *select = options->child->prev;

	json_add_string(select, "category", category);
	json_add_string(select, "type", "select");
	json_add_string(select, "currentValue", current);
	return json_add_array(select, "options");
}

static void add_models(const struct acp_session *session, cJSON *options)
{
	const char *current = agent_model(&session->agent);
	const char *first = json_get_string(session->agent.ready, "model");
	cJSON *list =
		add_select(options, (struct select_value){ "model", "Model" }, "model", current);
	AUTO_STRINGS struct strings ids = { 0 };

	strings_add(&ids, first);
	prices_list(first, &session->settings.run.providers, &ids);
	if (!strings_contain(&ids, current))
		strings_add(&ids, current);
	for (size_t i = 0; i < ids.count; i++)
		add_choice(list, "value", (struct select_value){ ids.items[i], ids.items[i] });
}

/* "default" means no effort is sent, which cannot be chosen once a flag or config sets one. */
static void list_efforts(const struct acp_session *session, struct strings *levels)
{
	const struct run_settings *settings = &session->settings.run;

	if (!settings->effort)
		strings_add(levels, DEFAULT_EFFORT);
	model_list_efforts(agent_model(&session->agent), &settings->providers, levels);
}

static const char *current_effort(const struct acp_session *session)
{
	return json_get_string_or(session->agent.options, "effort",
				  session->settings.run.effort ?: DEFAULT_EFFORT);
}

static void add_efforts(const struct acp_session *session, cJSON *options)
{
	const char *current = current_effort(session);
	cJSON *list = add_select(options, (struct select_value){ "effort", "Effort" },
				 "thought_level", current);
	AUTO_STRINGS struct strings levels = { 0 };

	list_efforts(session, &levels);
	if (!strings_contain(&levels, current))
		strings_add(&levels, current);
	for (size_t i = 0; i < levels.count; i++)
		add_choice(list, "value",
			   (struct select_value){ levels.items[i], levels.items[i] });
}

void choices_reset_unsupported_effort(struct acp_session *session)
{
	AUTO_STRINGS struct strings levels = { 0 };
	struct error impossible;

	list_efforts(session, &levels);
	if (!strings_contain(&levels, current_effort(session)))
		agent_set_option(&session->agent, "effort", NULL, &impossible);
}

static const char *current_mode(const struct acp_session *session)
{
	return modes[session->wanted.is_plan_mode].id;
}

/* The mode is also an option, since an editor that knows config options shows only those. */
static cJSON *with_options(const struct acp_session *session, cJSON *object)
{
	cJSON *options = json_add_array(object, "configOptions");
	cJSON *list = add_select(options, (struct select_value){ "mode", "Mode" }, "mode",
				 current_mode(session));

	for (size_t i = 0; i < COUNT_OF(modes); i++)
		add_choice(list, "value", modes[i]);
	list = add_select(options, (struct select_value){ "permission", "Permission" }, NULL,
			  permissions[session->wanted.permission].id);
	for (size_t i = 0; i < COUNT_OF(permissions); i++)
		add_choice(list, "value", permissions[i]);
	add_models(session, options);
	add_efforts(session, options);
	return object;
}

void choices_describe(const struct acp_session *session, cJSON *result)
{
	cJSON *state = json_add_object(result, "modes");
	cJSON *available = json_add_array(state, "availableModes");

	json_add_string(state, "currentModeId", current_mode(session));
	for (size_t i = 0; i < COUNT_OF(modes); i++)
		add_choice(available, "id", modes[i]);
	with_options(session, result);
}

void choices_send_mode(struct acp_session *session)
{
	cJSON *update = update_new("current_mode_update");

	json_add_string(update, "currentModeId", current_mode(session));
	updates_send(&session->updates, update);
}

void choices_send_options(struct acp_session *session)
{
	updates_send(&session->updates, with_options(session, update_new("config_option_update")));
}

static void confirm_mode(struct acp_session *session, const cJSON *request)
{
	choices_send_mode(session);
	choices_send_options(session);
	editor_reply(session->editor, request, NULL);
}

static void confirm_option(struct acp_session *session, const cJSON *request)
{
	if (text_equal(json_string(editor_param(request, "configId")), "mode"))
		choices_send_mode(session);
	editor_reply(session->editor, request, with_options(session, cJSON_CreateObject()));
}

static int find_choice(const struct select_value *choices, size_t count, const char *id,
		       struct error *why)
{
	AUTO_BUF struct buf known = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (text_equal(id, choices[i].id))
			return (int)i;
		buf_printf(&known, "%s%s", i ? ", " : "", choices[i].id);
	}
	return error_set(why, FAULT_BAD_INPUT, "expected one of %s", buf_text(&known));
}

/* Once we confirm tighter rights, the user relies on them. A running turn still has the old rights,
 * so it is cancelled before we confirm. */
static int change_rights(struct acp_session *session, struct session_rights rights,
			 const cJSON *request, session_handler *confirm, struct error *why)
{
	struct session_rights given = session->given;
	bool is_tighter =
		rights.is_plan_mode > given.is_plan_mode || rights.permission < given.permission;
	bool is_other = !session_rights_equal(rights, given);

	if (is_other && session->settings.run.no_session &&
	    (session->has_started_turn || session->running))
		return error_set(why, FAULT_BAD_INPUT,
				 "with --no-session this would lose the conversation; "
				 "choose it before the first prompt");
	session->wanted = rights;
	acp_session_save_rights(session);
	if (session->running && is_other)
		updates_send_notice(
			&session->updates,
			is_tighter ? "The turn is ended, since it has more rights than that." :
				     "That holds from the next prompt on.");
	if (session->running && is_tighter)
		acp_session_stop(session);
	if (session->running)
		confirm(session, request);
	else
		acp_session_answer_when_ready(session, request, confirm);
	return 0;
}

static int choose_mode(struct acp_session *session, const char *id, const cJSON *request,
		       session_handler *confirm, struct error *why)
{
	int index = find_choice(modes, COUNT_OF(modes), id, why);
	struct session_rights rights = { index > 0, session->wanted.permission };

	return index < 0 ? -1 : change_rights(session, rights, request, confirm, why);
}

static int choose_permission(struct acp_session *session, const char *id, const cJSON *request,
			     struct error *why)
{
	int index = find_choice(permissions, COUNT_OF(permissions), id, why);

	if (index < 0)
		return -1;
	struct session_rights rights = { session->wanted.is_plan_mode,
					 (enum permission_mode)index };

	return change_rights(session, rights, request, confirm_option, why);
}

/* Any name is accepted, since we have no list of models for most servers. */
static int choose_model(struct acp_session *session, const char *id, struct error *why)
{
	const char *slash = strchr(id, '/');

	if (!slash || !slash[1])
		return error_set(why, FAULT_BAD_INPUT, "expected PROVIDER/NAME");
	if (agent_set_option(&session->agent, "model", id, why) < 0)
		return -1;
	choices_reset_unsupported_effort(session);
	return 0;
}

static int choose_effort(struct acp_session *session, const char *level, struct error *why)
{
	AUTO_STRINGS struct strings levels = { 0 };

	list_efforts(session, &levels);
	if (!strings_contain(&levels, level))
		return error_set(why, FAULT_BAD_INPUT, "%s has no such level",
				 agent_model(&session->agent));
	return agent_set_option(&session->agent, "effort",
				text_equal(level, DEFAULT_EFFORT) ? NULL : level, why);
}

static int choose(struct acp_session *session, const char *option, const cJSON *request,
		  struct error *why)
{
	const char *value = json_string(editor_param(request, "value")) ?: "";
	bool is_model = text_equal(option, "model");

	if (text_equal(option, "mode"))
		return choose_mode(session, value, request, confirm_option, why);
	if (text_equal(option, "permission"))
		return choose_permission(session, value, request, why);
	if (!is_model && !text_equal(option, "effort"))
		return error_set(why, FAULT_BAD_INPUT,
				 "the options are mode, permission, model and effort");
	if ((is_model ? choose_model : choose_effort)(session, value, why) < 0)
		return -1;
	confirm_option(session, request);
	return 0;
}

void choices_set_option(struct acp_session *session, const cJSON *request)
{
	const char *option = json_string(editor_param(request, "configId")) ?: "configId";
	struct error why;

	if (choose(session, option, request, &why) == 0)
		return;
	error_prefix(&why, "%.80s", option);
	editor_fail(session->editor, request, &why);
}

void choices_set_mode(struct acp_session *session, const cJSON *request)
{
	struct error why;

	if (choose_mode(session, json_string(editor_param(request, "modeId")), request,
			confirm_mode, &why) == 0)
		return;
	error_prefix(&why, "modeId");
	editor_fail(session->editor, request, &why);
}
