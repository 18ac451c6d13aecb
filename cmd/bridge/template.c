#include "bridge/template.h"

#include "base/text.h"

/* The kernel's limit for one argument, less its NUL. */
#define ARGUMENT_MAX (128 * KIB - 1)

struct template_placeholder {
	const char *name, *value, *meaning;
};

/* The one that the text starts with; its name is NULL if there is none. */
static struct template_placeholder placeholder_at(const char *text,
						  const struct template_values *values)
{
	const struct template_placeholder known[] = {
		{ "{prompt}", values->prompt, "the prompt" },
		{ "{prompt_file}", values->prompt_file, "the prompt's file" },
		{ "{model}", values->model, "--model" },
		{ "{session}", values->session, "--session" },
		{ "{max_steps}", values->max_steps, "--max-steps" },
		{ "{tools}", values->tools, "--allow" },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (text_after(text, known[i].name))
			return known[i];
	return (struct template_placeholder){ 0 };
}

bool template_mentions(const cJSON *template, const char *placeholder)
{
	JSON_EACH(item, template)
		if (template_mentions(item, placeholder))
			return true;
	return strstr(json_string(template) ?: "", placeholder) != NULL;
}

bool template_fill_word(struct buf *out, const char *text, const struct template_values *values)
{
	buf_puts(out, "");
	while (*text) {
		struct template_placeholder found = placeholder_at(text, values);

		if (!found.name) {
			buf_putc(out, *text++);
			continue;
		}
		if (!found.value)
			return false;
		buf_puts(out, found.value);
		text += strlen(found.name);
	}
	return true;
}

static bool has_values(const cJSON *item, const struct template_values *values)
{
	JSON_EACH(word, item)
		if (!has_values(word, values))
			return false;
	for (const char *at = json_string(item); at && (at = strchr(at, '{')); at++) {
		struct template_placeholder found = placeholder_at(at, values);

		if (found.name && !found.value)
			return false;
	}
	return true;
}

static bool is_flag_of_nothing(const cJSON *item, const struct template_values *values)
{
	const char *flag = json_string(item) ?: "", *next = json_string(item->next);

	if (flag[0] != '-' || !flag[strspn(flag, "-")] || strpbrk(flag, "={"))
		return false;
	return next && next[0] != '-' && !has_values(item->next, values);
}

static int add_word(struct strings *argv, const char *word, const struct template_values *values,
		    struct error *why)
{
	struct template_placeholder leading = placeholder_at(word, values);
	AUTO_BUF struct buf filled = { 0 };

	template_fill_word(&filled, word, values);
	if (leading.name && filled.data[0] == '-' && !strings_contain(argv, "--"))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s begins with '-', and would be taken for a flag; "
				 "begin it with something else",
				 leading.meaning);
	if (filled.length > ARGUMENT_MAX)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the prompt is too long for an argument (%zu bytes, and the limit "
				 "is %zu); put it in a file, and ask to have that read",
				 filled.length, ARGUMENT_MAX);
	strings_add(argv, filled.data);
	return 0;
}

int template_expand(struct strings *argv, const cJSON *template,
		    const struct template_values *values, struct error *why)
{
	int status = 0;

	JSON_EACH(item, template) {
		if (status < 0 || !has_values(item, values) || is_flag_of_nothing(item, values))
			continue;
		if (cJSON_IsArray(item))
			status = template_expand(argv, item, values, why);
		else if (!text_equal(json_string(item), RIGHTS_PLACEHOLDER))
			status = add_word(argv, json_string(item), values, why);
		else
			for (size_t i = 0; i < values->rights->count; i++)
				strings_add(argv, values->rights->items[i]);
	}
	return status;
}
