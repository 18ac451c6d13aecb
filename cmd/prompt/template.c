#include "prompt/template.h"

#include "base/text.h"

#define NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

struct placeholder {
	const char *start, *end, *name;
	int name_length;
};

static int measure_name(const char *text)
{
	return *text && strchr(NAME_START, *text) ? (int)strspn(text, NAME_START "0123456789-") : 0;
}

int template_check(const struct strings *variables, struct error *why)
{
	for (size_t i = 0; i < variables->count; i++) {
		const char *variable = variables->items[i];
		int length = measure_name(variable);

		if (length == 0 || variable[length] != '=')
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"--var: expected NAME=VALUE, where NAME is a letter or _ and "
				"then letters, digits, _ or -, not '%.80s'",
				variable);
	}
	return 0;
}

static bool find_placeholder(const char *text, struct placeholder *found)
{
	for (const char *start = text; (start = strstr(start, "{{")); start++) {
		const char *name = start + 2 + strspn(start + 2, " ");
		int length = measure_name(name);
		const char *end = text_after(name + length + strspn(name + length, " "), "}}");

		if (length > 0 && end) {
			*found = (struct placeholder){ start, end, name, length };
			return true;
		}
	}
	return false;
}

static const char *look_up(const struct strings *variables, const struct placeholder *wanted)
{
	size_t length = (size_t)wanted->name_length;

	for (size_t i = variables->count; i-- > 0;) {
		const char *variable = variables->items[i];

		if (strncmp(variable, wanted->name, length) == 0 && variable[length] == '=')
			return variable + length + 1;
	}
	return NULL;
}

int template_fill(struct buf *out, const char *text, const struct strings *variables, size_t max,
		  struct error *why)
{
	struct placeholder next;

	while (variables->count > 0 && out->length <= max && find_placeholder(text, &next)) {
		const char *value = look_up(variables, &next);

		if (!value)
			return error_set(why, FAULT_BAD_INPUT,
					 "{{%.*s}} has no value; add --var %.*s=VALUE",
					 next.name_length, next.name, next.name_length, next.name);
		buf_append(out, text, (size_t)(next.start - text));
		buf_puts(out, value);
		text = next.end;
	}
	buf_puts(out, text);
	return 0;
}
