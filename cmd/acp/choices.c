/* What the user can choose for a session: its mode, permission mode, model and effort. */
#include "acp/session.h"
#include "base/text.h"
#include "provider/model.h"
#include "provider/prices.h"

#define DEFAULT_EFFORT "default"

struct choice {
	const char *id, *name, *description;
};

static const struct choice modes[] = {
	[false] = { "default", "Default", "Work in the workspace" },
	[true] = { "plan", "Plan", "Look and make a plan; the sandbox is read-only" },
};

static const struct choice permissions[] = {
	[PERMISSION_LISTED] = { "listed", "Listed", "Only what an allow rule names" },
	[PERMISSION_ASK] = { "ask", "Ask", "Read freely, and ask for the rest" },
	[PERMISSION_SMART] = { "smart", "Smart", "Whatever the sandbox confines" },
	[PERMISSION_FULL] = { "full", "Full", "Everything but deny rules and the deny list" },
	[PERMISSION_OFF] = { "off", "Off", "Everything; the sandbox still holds" },
};

static void add_choice(cJSON *list, const char *id_key, struct choice choice)
{
	cJSON *entry = json_add_object(list, NULL);

	json_add_string(entry, id_key, choice.id);
	json_add_string(entry, "name", choice.name);
	json_add_string(entry, "description", choice.description);
}

/* Returns the list of its values, to be filled. */
static cJSON *add_select(cJSON *options, struct choice option, const char *category,
			 const char *current)
{
	add_choice(options, "id", option);
	cJSON *select = options->child->prev;

	json_add_string(select, "category", category);
	json_add_string(select, "type", "select");
	json_add_string(select, "currentValue", current);
	return json_add_array(select, "options");
}

static void add_models(const struct dialog *dialog, cJSON *options)
{
	const char *current = agent_model(&dialog->agent);
	const char *first = json_get_string(dialog->agent.ready, "model");
	cJSON *list = add_select(options, (struct choice){ "model", "Model" }, "model", current);
	AUTO_STRINGS struct strings ids = { 0 };

	strings_add(&ids, first);
	prices_list(first, &dialog->launch.settings.providers, &ids);
	if (!strings_contain(&ids, current))
		strings_add(&ids, current);
	for (size_t i = 0; i < ids.count; i++)
		add_choice(list, "value", (struct choice){ ids.items[i], ids.items[i] });
}

/* A configured effort cannot be taken away, only replaced. */
static void list_efforts(const struct dialog *dialog, struct strings *levels)
{
	const struct run_settings *settings = &dialog->launch.settings;

	if (!settings->effort)
		strings_add(levels, DEFAULT_EFFORT);
	model_list_efforts(agent_model(&dialog->agent), &settings->providers, levels);
}

static const char *current_effort(const struct dialog *dialog)
{
	return json_get_string_or(dialog->agent.options, "effort",
				  dialog->launch.settings.effort ?: DEFAULT_EFFORT);
}

static void add_efforts(const struct dialog *dialog, cJSON *options)
{
	const char *current = current_effort(dialog);
	cJSON *list = add_select(options, (struct choice){ "effort", "Effort" }, "thought_level",
				 current);
	AUTO_STRINGS struct strings levels = { 0 };

	list_efforts(dialog, &levels);
	if (!strings_contain(&levels, current))
		strings_add(&levels, current);
	for (size_t i = 0; i < levels.count; i++)
		add_choice(list, "value", (struct choice){ levels.items[i], levels.items[i] });
}

void drop_unfit_effort(struct dialog *dialog)
{
	AUTO_STRINGS struct strings levels = { 0 };
	struct error impossible;

	list_efforts(dialog, &levels);
	if (!strings_contain(&levels, current_effort(dialog)))
		agent_choose(&dialog->agent, "effort", NULL, &impossible);
}

static const char *current_mode(const struct dialog *dialog)
{
	return modes[dialog->wanted.only_plans].id;
}

/* The mode is here too, since an editor that knows config options shows only those. */
static cJSON *with_options(const struct dialog *dialog, cJSON *object)
{
	cJSON *options = json_add_array(object, "configOptions");
	cJSON *list = add_select(options, (struct choice){ "mode", "Mode" }, "mode",
				 current_mode(dialog));

	for (size_t i = 0; i < COUNT_OF(modes); i++)
		add_choice(list, "value", modes[i]);
	list = add_select(options, (struct choice){ "permission", "Permission" }, NULL,
			  permissions[dialog->wanted.permission].id);
	for (size_t i = 0; i < COUNT_OF(permissions); i++)
		add_choice(list, "value", permissions[i]);
	add_models(dialog, options);
	add_efforts(dialog, options);
	return object;
}

void describe_choices(const struct dialog *dialog, cJSON *result)
{
	cJSON *state = json_add_object(result, "modes");
	cJSON *available = json_add_array(state, "availableModes");

	json_add_string(state, "currentModeId", current_mode(dialog));
	for (size_t i = 0; i < COUNT_OF(modes); i++)
		add_choice(available, "id", modes[i]);
	with_options(dialog, result);
}

void announce_mode(struct dialog *dialog)
{
	cJSON *update = update_new("current_mode_update");

	json_add_string(update, "currentModeId", current_mode(dialog));
	narrate_update(&dialog->narrator, update);
}

void announce_options(struct dialog *dialog)
{
	narrate_update(&dialog->narrator, with_options(dialog, update_new("config_option_update")));
}

static void confirm_mode(struct dialog *dialog, const cJSON *request)
{
	announce_mode(dialog);
	announce_options(dialog);
	editor_reply(dialog->editor, request, NULL);
}

static void confirm_option(struct dialog *dialog, const cJSON *request)
{
	if (text_equal(json_string(parameter(request, "configId")), "mode"))
		announce_mode(dialog);
	editor_reply(dialog->editor, request, with_options(dialog, cJSON_CreateObject()));
}

static int find_choice(const struct choice *choices, size_t count, const char *id,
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

/* Fewer rights must hold from the moment that we confirm them, so a turn that has more is ended. */
static int change_rights(struct dialog *dialog, struct rights rights, const cJSON *request,
			 dialog_handler *confirm, struct error *why)
{
	struct rights given = dialog->given;
	bool is_tighter =
		rights.only_plans > given.only_plans || rights.permission < given.permission;
	bool is_other = !same_rights(rights, given);

	if (is_other && dialog->launch.settings.no_session &&
	    (dialog->has_conversed || dialog->running))
		return error_set(why, FAULT_BAD_INPUT,
				 "with --no-session this would lose the conversation; "
				 "choose it before the first prompt");
	dialog->wanted = rights;
	dialog_store_rights(dialog);
	if (dialog->running && is_other)
		narrate_notice(&dialog->narrator,
			       is_tighter ?
				       "The turn is ended, since it has more rights than that." :
				       "That holds from the next prompt on.");
	if (dialog->running && is_tighter)
		dialog_halt(dialog);
	if (dialog->running)
		confirm(dialog, request);
	else
		dialog_await(dialog, request, confirm);
	return 0;
}

static int choose_mode(struct dialog *dialog, const char *id, const cJSON *request,
		       dialog_handler *confirm, struct error *why)
{
	int index = find_choice(modes, COUNT_OF(modes), id, why);
	struct rights rights = { index > 0, dialog->wanted.permission };

	return index < 0 ? -1 : change_rights(dialog, rights, request, confirm, why);
}

static int choose_permission(struct dialog *dialog, const char *id, const cJSON *request,
			     struct error *why)
{
	int index = find_choice(permissions, COUNT_OF(permissions), id, why);

	if (index < 0)
		return -1;
	struct rights rights = { dialog->wanted.only_plans, (enum permission_mode)index };

	return change_rights(dialog, rights, request, confirm_option, why);
}

/* A model need not be listed: of most servers we know none. */
static int choose_model(struct dialog *dialog, const char *id, struct error *why)
{
	const char *slash = strchr(id, '/');

	if (!slash || !slash[1])
		return error_set(why, FAULT_BAD_INPUT, "expected PROVIDER/NAME");
	if (agent_choose(&dialog->agent, "model", id, why) < 0)
		return -1;
	drop_unfit_effort(dialog);
	return 0;
}

static int choose_effort(struct dialog *dialog, const char *level, struct error *why)
{
	AUTO_STRINGS struct strings levels = { 0 };

	list_efforts(dialog, &levels);
	if (!strings_contain(&levels, level))
		return error_set(why, FAULT_BAD_INPUT, "%s has no such level",
				 agent_model(&dialog->agent));
	return agent_choose(&dialog->agent, "effort",
			    text_equal(level, DEFAULT_EFFORT) ? NULL : level, why);
}

static int choose(struct dialog *dialog, const char *option, const cJSON *request,
		  struct error *why)
{
	const char *value = json_string(parameter(request, "value")) ?: "";
	bool is_model = text_equal(option, "model");

	if (text_equal(option, "mode"))
		return choose_mode(dialog, value, request, confirm_option, why);
	if (text_equal(option, "permission"))
		return choose_permission(dialog, value, request, why);
	if (!is_model && !text_equal(option, "effort"))
		return error_set(why, FAULT_BAD_INPUT,
				 "the options are mode, permission, model and effort");
	if ((is_model ? choose_model : choose_effort)(dialog, value, why) < 0)
		return -1;
	confirm_option(dialog, request);
	return 0;
}

void set_option(struct dialog *dialog, const cJSON *request)
{
	const char *option = json_string(parameter(request, "configId")) ?: "configId";
	struct error why;

	if (choose(dialog, option, request, &why) == 0)
		return;
	error_prefix(&why, "%.80s", option);
	editor_fail(dialog->editor, request, &why);
}

void set_mode(struct dialog *dialog, const cJSON *request)
{
	struct error why;

	if (choose_mode(dialog, json_string(parameter(request, "modeId")), request, confirm_mode,
			&why) == 0)
		return;
	error_prefix(&why, "modeId");
	editor_fail(dialog->editor, request, &why);
}
