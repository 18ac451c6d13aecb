#include "ui/turn.h"

#include <search.h>
#include <stdlib.h>

#include "base/text.h"
#include "event/result.h"

#define COUNT_MAX (INT64_C(1) << 53)

int64_t count_of(const cJSON *object, const char *key)
{
	int64_t count = json_get_integer(object, key, -1);

	return count >= 0 && count <= COUNT_MAX ? count : -1;
}

static int64_t add_counts(int64_t a, int64_t b)
{
	return MIN(MAX(a, 0) + MAX(b, 0), COUNT_MAX);
}

int64_t usage_total(const cJSON *usage)
{
	int64_t input = count_of(usage, "input_tokens"), output = count_of(usage, "output_tokens");

	if (input < 0 || output < 0)
		return -1;
	return input + output +
	       add_counts(count_of(usage, "cache_read_tokens"),
			  count_of(usage, "cache_write_tokens"));
}

static void note_usage(struct turn *turn, const cJSON *usage)
{
	static const char *const counts[] = { "input_tokens", "output_tokens", "cache_read_tokens",
					      "cache_write_tokens", "reasoning_tokens" };

	turn->steps++;
	if (usage_total(usage) < 0) {
		turn->usage_incomplete = true;
		return;
	}
	AUTO_JSON cJSON *before = turn->usage;

	turn->usage = cJSON_CreateObject();
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		int64_t earlier = count_of(before, counts[i]), now = count_of(usage, counts[i]);

		if (earlier >= 0 || now >= 0)
			json_add_integer(turn->usage, counts[i], add_counts(earlier, now));
	}
}

static int compare_paths(const void *a, const void *b)
{
	const struct changed_file *first = a, *second = b;

	return strcmp(first->path, second->path);
}

static void free_file(void *file)
{
	free(((struct changed_file *)file)->path);
	free(file);
}

static void note_change(struct turn *turn, const cJSON *event)
{
	struct changed_file key = { .path = (char *)json_get_string(event, "path") };
	const char *change = json_get_string(event, "change");

	if (!key.path)
		return;
	struct changed_file **known = tfind(&key, &turn->file_index, compare_paths);
	struct changed_file *file = known ? *known : xcalloc(1, sizeof *file);

	if (!known) {
		file->path = xstrdup(key.path);
		file->is_new = text_equal(change, "create");
		tsearch(file, &turn->file_index, compare_paths);
		*PUSH(turn->files, turn->file_count) = file;
	}
	file->change = text_equal(change, "delete") ? "delete" : file->is_new ? "create" : "modify";
	file->added = add_counts(file->added, count_of(event, "added"));
	file->removed = add_counts(file->removed, count_of(event, "removed"));
}

void turn_note(struct turn *turn, const struct event *event)
{
	if (event_is(event, "delta")) {
		turn->is_answered = false;
	} else if (event_is(event, "message")) {
		turn->is_answered = json_member_is(event->json, "role", "assistant") &&
				    !json_first(json_get(event->json, "call_ids"));
	} else if (event_is(event, "tool_call")) {
		turn->is_answered = false;
		json_add_copy(turn->calls, NULL, event->json);
		turn->call_count++;
	} else if (event_is(event, "usage")) {
		note_usage(turn, json_get(event->json, "usage"));
	} else if (event_is(event, "file_change")) {
		note_change(turn, event->json);
	}
}

cJSON *turn_take_call(struct turn *turn, const char *id)
{
	for (cJSON *call = turn->calls->child; call; call = call->next) {
		if (id && !text_equal(json_get_string_or(call, "id", ""), id))
			continue;
		turn->call_count--;
		return cJSON_DetachItemViaPointer(turn->calls, call);
	}
	return NULL;
}

void turn_release(struct turn *turn)
{
	json_release(&turn->start);
	json_release(&turn->usage);
	json_release(&turn->calls);
	tdestroy(turn->file_index, free_file);
	free(turn->files);
}

void turn_begin(struct turn *turn)
{
	struct turn next = { .number = turn->number + 1,
			     .start = TAKE(turn->start),
			     .is_open = true,
			     .started_ms = turn->latest_ms,
			     .latest_ms = turn->latest_ms,
			     .calls = cJSON_CreateArray() };

	turn_release(turn);
	*turn = next;
}

cJSON *turn_result(const struct turn *turn, const struct error *failure)
{
	cJSON *result = result_new(failure);

	if (!turn->is_open || turn->steps == 0)
		return result;
	json_add_integer(result, "steps", turn->steps);
	json_add_copy(result, "usage", turn->usage);
	/* A reply may have been under way when the stream broke off. */
	json_add_bool(result, "usage_incomplete", turn->usage_incomplete || !turn->is_answered);
	return result;
}

const char *turn_fact(const struct turn *turn, const cJSON *result, const char *key)
{
	return json_get_string_or(result, key, json_get_string(turn->start, key));
}

int64_t turn_duration(const struct turn *turn, const cJSON *result)
{
	int64_t stated = count_of(result, "duration_ms");

	if (stated >= 0 || turn->started_ms == 0)
		return stated;
	return MAX(turn->latest_ms - turn->started_ms, 0);
}
