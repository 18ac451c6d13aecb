#include "http/sse.h"

#include <stdlib.h>

#include "base/text.h"

#define STRAY_MAX (64 * KIB)

static int dispatch(struct sse *sse, struct error *why)
{
	int status = 0;

	if (sse->id.data) {
		buf_release(&sse->last_id);
		sse->last_id = sse->id;
		sse->id = (struct buf){ 0 };
	}
	if (!text_is_blank(buf_text(&sse->data))) {
		buf_truncate(&sse->data, sse->data.length - 1);
		status = sse->on_event(sse->context, buf_text(&sse->name), &sse->data, why);
	}
	buf_truncate(&sse->data, 0);
	buf_truncate(&sse->name, 0);
	return status;
}

static int end_line(struct sse *sse, struct error *why)
{
	const char *line = buf_text(&sse->line), *end = line + sse->line.length, *value;

	if (line == end)
		return dispatch(sse, why);
	line = text_after(line, UTF8_BOM) ?: line;
	if ((value = text_after(line, "data:"))) {
		value += *value == ' ';
		buf_append(&sse->data, value, (size_t)(end - value));
		buf_putc(&sse->data, '\n');
	} else if ((value = text_after(line, "event:"))) {
		buf_truncate(&sse->name, 0);
		buf_puts(&sse->name, value + (*value == ' '));
	} else if ((value = text_after(line, "id:"))) {
		buf_truncate(&sse->id, 0);
		buf_puts(&sse->id, value + (*value == ' '));
	} else if ((value = text_after(line, "retry:")) && !value[strspn(value, " 0123456789")]) {
		sse->retry_ms = strtoll(value, NULL, 10);
	} else if (*line != ':') {
		buf_append(&sse->stray, line,
			   MIN((size_t)(end - line), STRAY_MAX - sse->stray.length));
	}
	buf_truncate(&sse->line, 0);
	return 0;
}

int sse_feed(struct sse *sse, const char *bytes, size_t length, struct error *why)
{
	for (size_t at = 0; at < length; at++) {
		size_t start = at;

		while (at < length && bytes[at] != '\n' && bytes[at] != '\r')
			at++;
		bool completes_crlf = sse->after_cr && at == start && bytes[at] == '\n';

		buf_append(&sse->line, bytes + start, at - start);
		if (sse->line.length + sse->data.length > SSE_EVENT_MAX)
			return error_set(
				why, FAULT_PROVIDER_ERROR,
				"the server sent an event larger than the limit of %zu MiB",
				SSE_EVENT_MAX / MIB);
		sse->after_cr = at < length && bytes[at] == '\r';
		if (at < length && !completes_crlf && end_line(sse, why) < 0)
			return -1;
	}
	return 0;
}

int sse_finish(struct sse *sse, struct error *why)
{
	return end_line(sse, why) < 0 ? -1 : dispatch(sse, why);
}

void sse_restart(struct sse *sse)
{
	buf_release(&sse->line);
	buf_release(&sse->name);
	buf_release(&sse->data);
	buf_release(&sse->id);
	buf_release(&sse->stray);
	sse->after_cr = false;
}

void sse_release(struct sse *sse)
{
	sse_restart(sse);
	buf_release(&sse->last_id);
}
