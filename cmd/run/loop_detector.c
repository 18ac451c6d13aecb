#include "run/loop_detector.h"

#include <string.h>

/* The same long output is kept in a log of another number each time. */
static void append_without_log_numbers(struct buf *text, const cJSON *content)
{
	static const char prefix[] = "$TMPDIR/output-";
	AUTO_FREE char *printed = json_print(content);
	const char *rest = printed;

	for (const char *log; (log = strstr(rest, prefix)); rest += strspn(rest, "0123456789")) {
		buf_append(text, rest, (size_t)(log - rest));
		rest = log + strlen(prefix);
	}
	buf_puts(text, rest);
}

static struct digest step_digest(const struct message *step)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < step->call_count; i++) {
		const struct call *call = &step->calls[i];

		json_write(&text, json_get(call->event, "name"));
		json_write(&text, json_get(call->event, "arguments"));
		json_write(&text, json_get(call->event, "invalid_arguments"));
		append_without_log_numbers(&text, json_get(call->result, "content"));
	}
	return digest_of(text.data, text.length);
}

size_t loop_detector_add(struct loop_detector *detector, const struct message *step)
{
	struct digest latest = step_digest(step);
	size_t rounds = 0;

	for (size_t i = 0; i < LOOP_STEPS_MAX; i++) {
		size_t length = i + 1;
		bool repeats = strcmp(latest.text, detector->earlier[i].text) == 0;

		detector->repeats[i] = repeats ? detector->repeats[i] + 1 : 0;
		if (!rounds && repeats && detector->repeats[i] % length == 0)
			rounds = detector->repeats[i] / length + 1;
	}
	memmove(detector->earlier + 1, detector->earlier, sizeof detector->earlier - sizeof latest);
	detector->earlier[0] = latest;
	return rounds;
}
