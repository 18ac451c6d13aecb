/* Finding the JSON in what a model wrote. */
#include "base/text.h"
#include "schema/schema.h"

#define BLANKS " \t\r\n"

struct answer_span {
	const char *start, *end;
};

static const char *next_line(const char *line)
{
	line = strchrnul(line, '\n');
	return line + (*line == '\n');
}

/* No line of a JSON text starts as a fence does, so one inside a string cannot mislead this. */
static const char *find_fence(const char *line)
{
	for (; *line; line = next_line(line)) {
		line += strspn(line, " \t");
		if (text_after(line, "```") || text_after(line, "~~~"))
			return line;
	}
	return NULL;
}

/* The contents of the only code block; with none or with several, the whole text. */
static struct answer_span unfence(const char *text)
{
	struct answer_span whole = { text, text + strlen(text) };
	const char *opening = find_fence(text);

	if (!opening)
		return whole;
	const char mark[] = { *opening, '\0' };
	const char *closing = find_fence(next_line(opening));
	struct answer_span inside = { opening + strspn(opening, mark), closing ?: whole.end };
	const char *label = inside.start + strspn(inside.start, " ");

	if (closing && find_fence(next_line(closing)))
		return whole;
	if (*next_line(opening) && !memchr(label, '{', strcspn(label, "\n")) &&
	    !memchr(label, '[', strcspn(label, "\n")))
		inside.start = next_line(opening);
	else if (strncasecmp(label, "json", strlen("json")) == 0)
		inside.start = label + strlen("json");
	/* The closing fence may share the last line. */
	while (inside.end > inside.start &&
	       (strchr(BLANKS, inside.end[-1]) || inside.end[-1] == *mark))
		inside.end--;
	return inside;
}

int schema_read_answer(struct schema *schema, const char *answer, cJSON **value,
		       struct schema_faults *faults, struct error *why)
{
	struct answer_span span = unfence(text_after(answer, UTF8_BOM) ?: answer);
	struct error problem;
	AUTO_JSON cJSON *parsed =
		json_parse(span.start, (size_t)(span.end - span.start), JSON_STRICT, &problem);
	int valid = parsed ? schema_validate(schema, parsed, faults, why) : 0;

	if (!parsed && faults) {
		schema_faults_release(faults);
		*PUSH(faults->items, faults->count) = (struct schema_fault){
			xstrdup(""),
			xasprintf("expected one JSON value, found text that is not JSON (%s)",
				  problem.text),
		};
	}
	for (size_t i = 0; faults && i < faults->count; i++)
		faults->items[i].value = NULL;
	if (valid == 1)
		*value = TAKE(parsed);
	return valid;
}
