#include "schema/normalise.h"

#include <stdlib.h>

#include "base/text.h"

/* An MCP server's schema may be recursive or huge, and a model's value may be deep. */
enum { BRANCHES_MAX = 32, DEPTH_MAX = 32 };
/* A timeout of whole thousands, from this number up, is taken for milliseconds. */
enum { MILLISECONDS_MIN = 5000 };

/* Other agents have the model say, in one of these, what a call is for. */
static const char *const remarks[] = { "description", "explanation", "justification" };

struct normaliser {
	const cJSON *tool, *parameters;
	const cJSON *aliases; /* NULL for a tool that may take arguments that it does not declare */
	struct error *why;
};

/* The schemas of which a value must match one, with $ref and the combinators taken apart. */
struct branches {
	const cJSON *items[BRANCHES_MAX];
	size_t count, visited;
	bool is_open; /* the schema does not tell which types it takes */
};

static bool list_has(const cJSON *list, const char *word)
{
	JSON_EACH(item, list)
		if (text_equal(json_string(item), word))
			return true;
	return false;
}

static const cJSON *follow_reference(const cJSON *root, const char *reference)
{
	AUTO_FREE char *pointer = xstrdup(reference);
	char *rest = pointer;
	const cJSON *schema = text_equal(strsep(&rest, "/"), "#") ? root : NULL;

	while (rest)
		schema = json_get(schema, strsep(&rest, "/"));
	return schema;
}

static void add_branches(struct branches *branches, const cJSON *root, const cJSON *schema)
{
	const char *reference = json_get_string(schema, "$ref");
	const cJSON *choices = json_get(schema, "anyOf")	 ?:
				       json_get(schema, "oneOf") ?:
								   json_get(schema, "allOf");
	bool has_room = ++branches->visited <= BRANCHES_MAX;

	if (has_room && json_get(schema, "type"))
		branches->items[branches->count++] = schema;
	else if (has_room && reference)
		add_branches(branches, root, follow_reference(root, reference));
	else if (has_room && json_first(choices))
		JSON_EACH(choice, choices)
			add_branches(branches, root, choice);
	else
		branches->is_open = true;
}

static struct branches branches_of(const struct normaliser *normaliser, const cJSON *schema)
{
	struct branches branches = { 0 };

	add_branches(&branches, normaliser->parameters, schema);
	return branches;
}

static bool has_type(const cJSON *schema, const char *type)
{
	return json_member_is(schema, "type", type) || list_has(json_get(schema, "type"), type);
}

static bool type_fits(const cJSON *schema, const cJSON *value)
{
	/* Whether a number is whole is for the validation to say. */
	if (json_is_number(value))
		return has_type(schema, "number") || has_type(schema, "integer");
	/* OpenAPI's keyword, which some MCP SDKs write. */
	if (cJSON_IsNull(value) && json_get_bool(schema, "nullable"))
		return true;
	return has_type(schema, cJSON_IsString(value) ? "string" :
				cJSON_IsBool(value)   ? "boolean" :
				cJSON_IsArray(value)  ? "array" :
				cJSON_IsObject(value) ? "object" :
							"null");
}

/* How many branches take a value of this type. Leaves the last of them in *branch. */
static size_t count_fitting(const struct branches *branches, const cJSON *value,
			    const cJSON **branch)
{
	size_t count = 0;

	for (size_t i = 0; i < branches->count; i++)
		if (type_fits(branches->items[i], value)) {
			*branch = branches->items[i];
			count++;
		}
	return count;
}

static bool fits(const struct branches *branches, const cJSON *value)
{
	const cJSON *unused;

	return branches->is_open || count_fitting(branches, value, &unused) > 0;
}

/* Conversions between types. Each returns a new value, or NULL if it does not apply. */

static bool is_deeper_than(const cJSON *value, int depth)
{
	JSON_EACH(item, value)
		if (depth == 0 || is_deeper_than(item, depth - 1))
			return true;
	return false;
}

static bool is_list_of_strings(const cJSON *value)
{
	JSON_EACH(item, value)
		if (!cJSON_IsString(item))
			return false;
	return cJSON_IsArray(value);
}

static cJSON *from_text(const cJSON *value)
{
	const char *text = json_string(value);
	struct error ignored;
	AUTO_JSON cJSON *parsed =
		text ? json_parse(text, strlen(text), JSON_STRICT, &ignored) : NULL;

	return parsed && !is_deeper_than(parsed, DEPTH_MAX) ? TAKE(parsed) : NULL;
}

static cJSON *to_boolean(const cJSON *value)
{
	const char *word = value->valuestring ?: "";

	if (strcasecmp(word, "true") == 0 || text_equal(word, "1"))
		return cJSON_CreateTrue();
	return strcasecmp(word, "false") == 0 || text_equal(word, "0") ? cJSON_CreateFalse() : NULL;
}

/* A list of strings could be lines, words or alternatives as well as JSON. */
static cJSON *to_text(const cJSON *value)
{
	if (cJSON_IsString(value) || cJSON_IsNull(value) || is_list_of_strings(value))
		return NULL;
	AUTO_FREE char *text = json_print(value);

	return cJSON_CreateString(text);
}

/* Text that starts as a list does is a broken list, and not its one item. */
static cJSON *to_list(const struct normaliser *normaliser, const struct branches *branches,
		      const cJSON *value)
{
	AUTO_JSON cJSON *list = cJSON_CreateArray();
	const cJSON *branch = NULL;

	if (cJSON_IsNull(value) || text_after(json_string(value) ?: "", "[") ||
	    count_fitting(branches, list, &branch) != 1)
		return NULL;
	struct branches items = branches_of(normaliser, json_get(branch, "items"));
	AUTO_JSON cJSON *parsed = from_text(value);
	const cJSON *item = fits(&items, value) ? value : parsed;

	if (!item || items.is_open || !fits(&items, item))
		return NULL;
	json_add_copy(list, NULL, item);
	return TAKE(list);
}

static cJSON *convert_type(const struct normaliser *normaliser, const struct branches *branches,
			   const cJSON *value)
{
	static cJSON *(*const conversions[])(const cJSON *) = { from_text, to_boolean, to_text };

	for (size_t i = 0; i < COUNT_OF(conversions); i++) {
		AUTO_JSON cJSON *converted = conversions[i](value);

		if (converted && fits(branches, converted))
			return TAKE(converted);
	}
	return to_list(normaliser, branches, value);
}

/* In ["bash", "-lc", SCRIPT], the script is the command, so that rules and people can read it. */
static cJSON *command_from_argv(const cJSON *argv)
{
	const cJSON *first = json_first(argv);
	const char *program = json_string(first);
	const char *flag = first ? json_string(first->next) : NULL;
	AUTO_BUF struct buf line = { 0 };

	if (!first || !cJSON_IsArray(argv))
		return NULL;
	if (cJSON_GetArraySize(argv) == 3 && (text_equal(flag, "-c") || text_equal(flag, "-lc")) &&
	    (text_equal(program, "bash") || text_equal(program, "/bin/bash")) &&
	    is_list_of_strings(argv))
		return cJSON_Duplicate(first->next->next, false);
	JSON_EACH(word, argv) {
		if (!cJSON_IsString(word) && !json_is_number(word))
			return NULL;
		buf_puts(&line, word == first ? "" : " ");
		text_append_shell_word(&line, word->valuestring);
	}
	return cJSON_CreateString(line.data);
}

/* The conversions that an alias may name. */

static bool looks_like_milliseconds(int64_t number)
{
	return number >= MILLISECONDS_MIN && number % 1000 == 0;
}

static cJSON *from_milliseconds(const cJSON *value)
{
	AUTO_JSON cJSON *parsed = from_text(value), *holder = cJSON_CreateObject();
	const cJSON *number = parsed ?: value;
	double seconds = json_double(number, 0) / 1000;

	if (!json_is_number(number))
		return NULL;
	seconds = MAX(MIN(seconds, INT32_MAX), 0);
	/* Or a second pass would take these seconds for milliseconds again. */
	seconds -= looks_like_milliseconds((int64_t)seconds);
	json_add_double(holder, "seconds", seconds);
	return json_take(holder, "seconds");
}

static cJSON *from_large_milliseconds(const cJSON *value)
{
	AUTO_JSON cJSON *parsed = from_text(value);

	return looks_like_milliseconds(json_integer(parsed ?: value, 0)) ?
		       from_milliseconds(value) :
		       NULL;
}

static cJSON *from_opposite(const cJSON *value)
{
	AUTO_JSON cJSON *parsed = to_boolean(value);
	const cJSON *truth = parsed ?: value;

	return cJSON_IsBool(truth) ? cJSON_CreateBool(!cJSON_IsTrue(truth)) : NULL;
}

static cJSON *from_labelled(const cJSON *value)
{
	cJSON *list = cJSON_IsArray(value) ? cJSON_CreateArray() : NULL;

	JSON_EACH(item, list ? value : NULL) {
		const char *label = json_get_string(item, "label");
		const char *more = json_get_string_or(item, "description", "");
		AUTO_FREE char *text = xasprintf("%s%s%s", label ?: "", *more ? ": " : "", more);

		json_add(list, NULL,
			 label ? cJSON_CreateString(text) : cJSON_Duplicate(item, true));
	}
	return list;
}

static cJSON *convert_alias(const cJSON *alias, const cJSON *value)
{
	static const struct {
		const char *name;
		cJSON *(*convert)(const cJSON *);
	} conversions[] = {
		{ "milliseconds", from_milliseconds },
		{ "large_milliseconds", from_large_milliseconds },
		{ "opposite", from_opposite },
		{ "labelled", from_labelled },
	};

	for (size_t i = 0; i < COUNT_OF(conversions); i++)
		if (json_member_is(alias, "from", conversions[i].name))
			return conversions[i].convert(value);
	return NULL;
}

/* The walk over the arguments. */

static void append_names(struct buf *out, const cJSON *schema)
{
	const cJSON *properties = json_get(schema, "properties");

	JSON_EACH(property, properties)
		buf_printf(out, "%s%s%s", property->string,
			   list_has(json_get(schema, "required"), property->string) ? "" :
										      " (optional)",
			   property->next ? ", " : "");
	buf_puts(out, json_first(properties) ? "" : "no arguments");
}

void normalise_list_parameters(struct buf *out, const cJSON *tool)
{
	buf_printf(out, "%s takes: ", json_get_string_or(tool, "name", ""));
	append_names(out, json_get(tool, "parameters"));
}

static int refuse_unknown(const struct normaliser *normaliser, const cJSON *schema,
			  const char *name)
{
	AUTO_BUF struct buf known = { 0 };

	if (schema == normaliser->parameters) {
		normalise_list_parameters(&known, normaliser->tool);
	} else {
		buf_puts(&known, "each item takes: ");
		append_names(&known, schema);
	}
	return error_set(normaliser->why, FAULT_BAD_INPUT, "there is no argument `%.*s`; %s",
			 (int)text_floor(name, strnlen(name, 64)), name, known.data);
}

static const cJSON *find_unlisted(const struct normaliser *normaliser, const cJSON *schema,
				  const char *name)
{
	return schema == normaliser->parameters ?
		       json_get(json_get(normaliser->tool, "unlisted"), name) :
		       NULL;
}

static const cJSON *find_property(const struct normaliser *normaliser, const cJSON *schema,
				  const char *name)
{
	return json_get(json_get(schema, "properties"), name) ?:
		       find_unlisted(normaliser, schema, name);
}

static bool is_remark(const struct normaliser *normaliser, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(remarks); i++)
		if (text_equal(name, remarks[i]))
			return true;
	return cJSON_IsNull(json_get(normaliser->aliases, name));
}

static bool is_same(const cJSON *a, const cJSON *b)
{
	AUTO_FREE char *first = json_print(a), *second = json_print(b);

	return text_equal(first, second);
}

/* No server validates an unlisted argument, since it is not among the parameters. */
static int check_unlisted(const struct normaliser *normaliser, const cJSON *property,
			  const char *name, const cJSON *value)
{
	const cJSON *choices = json_get(property, "enum");
	bool is_valid = !choices && type_fits(property, value);

	JSON_EACH(choice, choices)
		is_valid |= is_same(choice, value);
	if (is_valid)
		return 0;
	AUTO_FREE char *expected = json_print(choices ?: json_get(property, "type"));

	return error_set(normaliser->why, FAULT_BAD_INPUT, "`%s` must be %s %s", name,
			 choices ? "one of" : "of the type", expected);
}

static int normalise_object(const struct normaliser *normaliser, const cJSON *schema, cJSON *object,
			    int depth);

/* May replace *value. */
static int normalise_value(const struct normaliser *normaliser, const cJSON *schema, cJSON **value,
			   int depth)
{
	struct branches branches = branches_of(normaliser, schema);
	cJSON *converted =
		fits(&branches, *value) ? NULL : convert_type(normaliser, &branches, *value);
	const cJSON *branch = NULL;

	if (converted) {
		json_release(value);
		*value = converted;
	}
	if (depth >= DEPTH_MAX || branches.is_open ||
	    count_fitting(&branches, *value, &branch) != 1)
		return 0;
	if (cJSON_IsObject(*value))
		return normalise_object(normaliser, branch, *value, depth + 1);
	const cJSON *items = json_get(branch, "prefixItems") ? NULL : json_get(branch, "items");
	int status = 0;

	for (int left = cJSON_GetArraySize(*value); left > 0 && status == 0; left--) {
		cJSON *item = cJSON_DetachItemFromArray(*value, 0);

		status = normalise_value(normaliser, items, &item, depth + 1);
		json_add(*value, NULL, item);
	}
	return status;
}

/* Models write null, or "" where no text belongs, for an argument that they mean to leave out. */
static bool is_left_out(const struct normaliser *normaliser, const cJSON *property,
			const cJSON *value)
{
	struct branches branches = branches_of(normaliser, property);

	return (cJSON_IsNull(value) || text_equal(json_string(value), "")) &&
	       (property ? !fits(&branches, value) : normaliser->aliases != NULL);
}

static bool is_subject(const struct normaliser *normaliser, const cJSON *schema, const char *name)
{
	return schema == normaliser->parameters &&
	       json_member_is(normaliser->tool, "subject", name) &&
	       json_member_is(find_property(normaliser, schema, name), "type", "string");
}

/* JSON text is no path, command or URL, so a subject is not converted as other values are. */
static cJSON *convert_subject(const struct normaliser *normaliser, const cJSON *value)
{
	bool is_command = json_member_is(normaliser->tool, "subject_kind", "command");

	return is_command	     ? command_from_argv(value) :
	       json_is_number(value) ? to_text(value) :
				       NULL;
}

/* Adds one field of an object, under its own name, to `to`. */
static int normalise_field(const struct normaliser *normaliser, const cJSON *schema,
			   const cJSON *field, cJSON *to, int depth)
{
	const cJSON *alias = json_get(normaliser->aliases, field->string);
	const char *name = json_string(alias) ?: json_get_string(alias, "name");

	if (!name || !find_property(normaliser, schema, name)) {
		name = field->string;
		alias = NULL;
	}
	const cJSON *property = find_property(normaliser, schema, name);
	bool is_optional = alias || !list_has(json_get(schema, "required"), name);

	if (is_optional && is_left_out(normaliser, property, field))
		return 0;
	if (!property && normaliser->aliases)
		return is_remark(normaliser, name) ? 0 : refuse_unknown(normaliser, schema, name);
	bool is_plain = !is_subject(normaliser, schema, name);
	AUTO_JSON cJSON *value =
		is_plain ? convert_alias(alias, field) : convert_subject(normaliser, field);

	value = value ?: cJSON_Duplicate(field, true);
	if ((is_plain && normalise_value(normaliser, property, &value, depth) < 0) ||
	    (find_unlisted(normaliser, schema, name) &&
	     check_unlisted(normaliser, property, field->string, value) < 0))
		return -1;
	const cJSON *earlier = normaliser->aliases ? json_get(to, name) : NULL;

	if (!earlier)
		json_add(to, name, TAKE(value));
	else if (!is_same(earlier, value))
		return error_set(normaliser->why, FAULT_BAD_INPUT,
				 "`%s` is given twice, under two names; give it once", name);
	return 0;
}

static int normalise_object(const struct normaliser *normaliser, const cJSON *schema, cJSON *object,
			    int depth)
{
	AUTO_JSON cJSON *normal = cJSON_CreateObject();

	if (!json_get(schema, "properties"))
		return 0;
	JSON_EACH(field, object)
		if (normalise_field(normaliser, schema, field, normal, depth) < 0)
			return -1;
	cJSON *given = object->child;

	object->child = normal->child;
	normal->child = given;
	return 0;
}

int normalise_arguments(const cJSON *tool, cJSON *arguments, struct error *why)
{
	struct normaliser normaliser = { tool, json_get(tool, "parameters"),
					 json_get(tool, "aliases"), why };

	if (!cJSON_IsObject(arguments))
		return error_set(why, FAULT_BAD_INPUT, "the arguments must be a JSON object");
	return normalise_object(&normaliser, normaliser.parameters, arguments, 0);
}

void normalise_call(const cJSON *tool, cJSON *call)
{
	const cJSON *sent = json_get(call, "arguments");
	AUTO_JSON cJSON *normal = cJSON_Duplicate(sent, true);
	struct error ignored;

	if (normalise_arguments(tool, normal, &ignored) < 0 || is_same(sent, normal))
		return;
	json_set(call, "sent_arguments", json_take(call, "arguments"));
	json_add(call, "arguments", TAKE(normal));
}
