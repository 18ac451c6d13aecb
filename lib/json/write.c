/* Printing trees. */
#include <unistr.h>

#include "base/text.h"
#include "json/json.h"

/* Printable ASCII, less the quote and the backslash. */
static const bool is_plain[256] = { [' ' ... '!'] = true,
				    ['#' ... '['] = true,
				    [']' ... '~'] = true };

/* Writes the character at `at`, which is not plain, and returns its size. */
static size_t write_special(struct buf *out, const char *at)
{
	static const char specials[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
	const char *special = strchr(specials, *at);
	ucs4_t c;
	int size = u8_strmbtouc(&c, (const uint8_t *)at);

	if (special) {
		buf_append(out, (char[]){ '\\', letters[special - specials] }, 2);
	} else if (text_after(at, JSON_NUL)) {
		buf_puts(out, "\\u0000");
		return 2;
	} else if (size < 0) {
		buf_puts(out, UTF8_REPLACEMENT);
		return 1;
	} else if (c < 0xA0 || c == 0x2028 || c == 0x2029) {
		/* DEL and the C1 controls too, so that a stream is safe to show on a terminal. */
		buf_printf(out, "\\u%04x", c);
	} else {
		buf_append(out, at, (size_t)size);
	}
	return (size_t)size;
}

void json_write_string(struct buf *out, const char *string)
{
	buf_putc(out, '"');
	while (*string) {
		size_t run = 0;

		while (is_plain[(unsigned char)string[run]])
			run++;
		buf_append(out, string, run);
		string += run;
		if (*string)
			string += write_special(out, string);
	}
	buf_putc(out, '"');
}

static void write_container(struct buf *out, const cJSON *container)
{
	bool is_object = json_type(container) == cJSON_Object;

	buf_putc(out, is_object ? '{' : '[');
	JSON_EACH(member, container) {
		if (is_object) {
			json_write_string(out, member->string);
			buf_putc(out, ':');
		}
		json_write(out, member);
		if (member->next)
			buf_putc(out, ',');
	}
	buf_putc(out, is_object ? '}' : ']');
}

void json_write(struct buf *out, const cJSON *value)
{
	switch (json_type(value)) {
	case cJSON_String:
		json_write_string(out, value->valuestring);
		break;
	case cJSON_Raw:
		buf_puts(out, value->valuestring);
		break;
	case cJSON_Object:
	case cJSON_Array:
		write_container(out, value);
		break;
	case cJSON_True:
		buf_puts(out, "true");
		break;
	case cJSON_False:
		buf_puts(out, "false");
		break;
	default:
		buf_puts(out, "null");
	}
}

char *json_print(const cJSON *value)
{
	struct buf out = { 0 };

	json_write(&out, value);
	return out.data;
}
