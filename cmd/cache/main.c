#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/options.h"
#include "base/size.h"
#include "base/text.h"
#include "cache/prune.h"
#include "event/event.h"

struct cache_settings {
	struct strings operands; /* the command, and its directory or stream */
	int64_t max_size;	 /* -1 without a limit */
	int64_t older_than_ms;
	bool dry_run, json;
};

#define AT(field) offsetof(struct cache_settings, field)

static const struct option_spec specs[] = {
	{ "max-size", "SIZE", OPTION_SIZE, AT(max_size), "prune: down to this, as in 500M" },
	{ "older-than", "D", OPTION_DURATION, AT(older_than_ms),
	  "prune: those unused for this long, as in 30d" },
	{ "dry-run", NULL, OPTION_SWITCH, AT(dry_run), "prune: only say how much would go" },
	{ "json", NULL, OPTION_SWITCH, AT(json), "stats, prune: print a JSON object" },
	{ 0 },
};

static void append_size(struct buf *out, struct cache_size total)
{
	buf_printf(out, "%" PRId64 " repl%s, %s", total.entries, total.entries == 1 ? "y" : "ies",
		   size_format(total.bytes).text);
}

static void append_json(struct buf *out, const struct cache_totals *totals, bool has_pruned)
{
	AUTO_JSON cJSON *object = cJSON_CreateObject();

	json_add_integer(object, "replies", totals->kept.entries);
	json_add_integer(object, "bytes", totals->kept.bytes);
	if (has_pruned) {
		json_add_integer(object, "removed_replies", totals->removed.entries);
		json_add_integer(object, "removed_bytes", totals->removed.bytes);
	}
	json_write(out, object);
}

static int measure_or_prune(const struct cache_settings *settings, bool prunes, struct buf *out,
			    struct error *why)
{
	struct cache_limits limits = { settings->max_size < 0 ? INT64_MAX : settings->max_size,
				       settings->older_than_ms, settings->dry_run || !prunes };
	AUTO_CACHE struct cache cache = { 0 };
	struct cache_totals totals;

	if (cache_open(&cache, settings->operands.items[1], why) < 0 ||
	    cache_prune(&cache, limits, &totals, why) < 0)
		return -1;
	if (settings->json) {
		append_json(out, &totals, prunes);
	} else if (prunes) {
		buf_puts(out, settings->dry_run ? "would remove " : "removed ");
		append_size(out, totals.removed);
		buf_puts(out, settings->dry_run ? "; would keep " : "; kept ");
		append_size(out, totals.kept);
	} else {
		append_size(out, totals.kept);
	}
	buf_putc(out, '\n');
	return 0;
}

static int forget(const char *path, struct error *why)
{
	AUTO_CLOSE int fd = file_open_input(path, why);
	AUTO(event_reader_release) struct event_reader reader = EVENT_READER(fd, file_label(path));
	bool has_result = false;
	int got;

	if (fd < 0)
		return -1;
	while ((got = event_read(&reader, why)) > 0) {
		if (!event_is(&reader.current, "result"))
			continue;
		has_result = true;
		if (!cache_reject_result(reader.current.json))
			return error_set(why, FAULT_WRITE_FAILED, "the replies are not forgotten");
	}
	if (got == 0 && !has_result)
		return error_set(why, FAULT_INCOMPLETE_STREAM,
				 "%s has no result; give what agent-run wrote", reader.name);
	return got;
}

/* Appends what is to be printed. */
static int cache_command(const struct cache_settings *settings, struct buf *out, struct error *why)
{
	const struct strings *words = &settings->operands;
	const char *name = words->count > 0 ? words->items[0] : NULL;
	bool has_limit = settings->max_size >= 0 || settings->older_than_ms;
	bool may_prune = has_limit || settings->dry_run;

	if (text_equal(name, "stats") && words->count == 2 && !may_prune)
		return measure_or_prune(settings, false, out, why);
	if (text_equal(name, "prune") && words->count == 2 && has_limit)
		return measure_or_prune(settings, true, out, why);
	if (text_equal(name, "forget") && words->count == 2 && !may_prune && !settings->json)
		return forget(words->items[1], why);
	return error_set(why, FAULT_BAD_INVOCATION,
			 "expected stats DIR, prune DIR with --max-size or --older-than, "
			 "or forget STREAM; see agent-cache --help");
}

int main(int argc, char **argv)
{
	struct cache_settings settings = { .max_size = -1 };
	const struct command command = {
		.usage = "stats DIR | prune DIR | forget STREAM",
		.summary = "Measures and prunes the replies that agent-run --cache keeps.",
		.example = "agent-cache prune ~/.cache/replies --max-size 500M",
		.groups = (struct option_group[]){ { "Options", specs, &settings }, { 0 } },
		.operands = &settings.operands,
	};
	AUTO_BUF struct buf out = { 0 };
	struct error why;

	(void)argc;
	interrupt_catch();
	int status = options_parse(&command, argv, &why) ?: cache_command(&settings, &out, &why);

	status = status ?: io_print(&out, &why);
	options_release(specs, &settings);
	strings_release(&settings.operands);
	return interrupt_exit(status < 0 ? error_report(&why) : EXIT_DONE);
}
