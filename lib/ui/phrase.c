#include "ui/phrase.h"

#include <inttypes.h>

#include "base/clock.h"
#include "event/result.h"

void phrase_duration(struct buf *out, int64_t ms)
{
	if (ms < SECOND_MS)
		buf_printf(out, "%" PRId64 "ms", ms);
	else if (ms < MINUTE_MS)
		buf_printf(out, "%" PRId64 ".%" PRId64 "s", ms / SECOND_MS, ms % SECOND_MS / 100);
	else if (ms < HOUR_MS)
		buf_printf(out, "%" PRId64 "m %02" PRId64 "s", ms / MINUTE_MS,
			   ms % MINUTE_MS / SECOND_MS);
	else
		buf_printf(out, "%" PRId64 "h %02" PRId64 "m", ms / HOUR_MS,
			   ms % HOUR_MS / MINUTE_MS);
}

static void phrase_count(struct buf *out, int64_t count, const char *noun)
{
	buf_printf(out, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void phrase_token_count(struct buf *out, int64_t total)
{
	if (total < 1000)
		phrase_count(out, total, "token");
	else if (total < 1000000)
		buf_printf(out, "%.1fk tokens", (double)total / 1e3);
	else
		buf_printf(out, "%.1fM tokens", (double)total / 1e6);
}

void phrase_tokens(struct buf *out, const cJSON *usage, bool is_incomplete)
{
	buf_puts(out, is_incomplete ? "at least " : "");
	phrase_token_count(out, view_total_tokens(usage));
}

void phrase_cost(struct buf *out, double dollars)
{
	buf_printf(out, "$%.*f", dollars < 1 ? 4 : 2, dollars);
}

void phrase_verdict(struct buf *out, const cJSON *result)
{
	const char *code = json_get_string(json_get(result, "error"), "code");

	switch (result_exit_code(result)) {
	case EXIT_DONE:
		buf_puts(out, "done");
		break;
	case EXIT_TIMEOUT:
		buf_puts(out, "timed out");
		break;
	case EXIT_CANCELLED:
		buf_puts(out, "cancelled");
		break;
	default:
		buf_printf(out, "failed%s%s", code ? " with " : "", code ? code : "");
	}
}

static void phrase_changes(struct buf *out, const struct view_turn *turn)
{
	uint64_t added = 0, removed = 0;

	for (size_t i = 0; i < turn->files.count; i++) {
		added += (uint64_t)turn->files.items[i]->added;
		removed += (uint64_t)turn->files.items[i]->removed;
	}
	phrase_count(out, (int64_t)turn->files.count, "file");
	buf_printf(out, " changed (+%" PRIu64 " -%" PRIu64 ")", added, removed);
}

void phrase_totals(struct buf *out, const struct view_turn *turn, const cJSON *result)
{
	const cJSON *usage = json_get(result, "usage");
	int64_t duration = view_turn_duration(turn, result), steps = view_count(result, "steps");
	double cost = json_double(json_get(usage, "cost_usd"), -1);

	buf_puts(out, "");
	if (duration > 0) {
		buf_puts(out, result_exit_code(result) == EXIT_DONE ? " in " : " after ");
		phrase_duration(out, duration);
	}
	if (steps > 0) {
		buf_puts(out, ", ");
		phrase_count(out, steps, "step");
	}
	if (view_total_tokens(usage) >= 0) {
		buf_puts(out, ", ");
		phrase_tokens(out, usage, json_get_bool(result, "usage_incomplete"));
	} else if (steps > 0) {
		buf_puts(out, ", tokens unknown");
	}
	if (cost >= 0) {
		buf_puts(out, ", ");
		phrase_cost(out, cost);
	}
	if (view_count(result, "denials") > 0) {
		buf_puts(out, ", ");
		phrase_count(out, view_count(result, "denials"), "denial");
	}
	if (turn->files.count > 0) {
		buf_puts(out, ", ");
		phrase_changes(out, turn);
	}
}

void phrase_retry(struct buf *out, const cJSON *retry)
{
	buf_puts(out, "retry");
	if (view_count(retry, "attempt") > 0)
		buf_printf(out, " %" PRId64, view_count(retry, "attempt"));
	if (view_count(retry, "delay_ms") > 0) {
		buf_puts(out, " in ");
		phrase_duration(out, view_count(retry, "delay_ms"));
	}
}

void phrase_subject(struct buf *out, const cJSON *call)
{
	static const char *const keys[] = { "command", "pattern", "path",  "url",
					    "reason",  "query",	  "input", "task" };
	const cJSON *arguments = json_get(call, "arguments");

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (json_get_string(arguments, keys[i])) {
			buf_puts(out, json_get_string(arguments, keys[i]));
			return;
		}
	}
	if (json_first(arguments))
		json_write(out, arguments);
	else
		buf_puts(out, json_get_string_or(call, "invalid_arguments", ""));
}
