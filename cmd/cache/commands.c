#include "cache/commands.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cache/prune.h"
#include "event/event.h"

static const char units[] = "KMGT";

/* Reads "0", "500M", "1.5GB" or "2GiB", all in powers of 1024. */
static int parse_size(const char *text, int64_t *size, struct error *why)
{
	AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789."));
	const char *suffix = text + strlen(digits);
	const char *unit = *suffix ? strchr(units, toupper((unsigned char)*suffix)) : NULL;
	char *end;
	double bytes = strtod(digits, &end);

	for (const char *each = units; unit && each <= unit; each++)
		bytes *= KIB;
	suffix += unit != NULL;
	if (end == digits || *end ||
	    (*suffix && strcasecmp(suffix, "B") != 0 && strcasecmp(suffix, "iB") != 0))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--max-size: expected a size such as 500M or 2G, not '%s'", text);
	*size = (int64_t)MIN(bytes, 1e18);
	return 0;
}

static void append_tally(struct buf *out, struct cache_tally tally)
{
	double size = (double)tally.bytes / KIB;
	const char *unit = units;

	for (; size >= KIB && unit[1]; unit++)
		size /= KIB;
	buf_printf(out, "%" PRId64 " repl%s, %.1f%c", tally.entries,
		   tally.entries == 1 ? "y" : "ies", size, *unit);
}

static void append_json(struct buf *out, const struct cache_census *census, bool has_pruned)
{
	AUTO_JSON cJSON *object = cJSON_CreateObject();

	json_add_integer(object, "replies", census->kept.entries);
	json_add_integer(object, "bytes", census->kept.bytes);
	if (has_pruned) {
		json_add_integer(object, "removed_replies", census->removed.entries);
		json_add_integer(object, "removed_bytes", census->removed.bytes);
	}
	json_write(out, object);
}

static int take_census(const struct cache_settings *settings, bool prunes, struct buf *out,
		       struct error *why)
{
	struct cache_bounds bounds = { INT64_MAX, settings->older_than_ms,
				       settings->dry_run || !prunes };
	AUTO_CACHE struct cache cache = { 0 };
	struct cache_census census;

	if ((settings->max_size && parse_size(settings->max_size, &bounds.size, why) < 0) ||
	    cache_open(&cache, settings->operands.items[1], why) < 0 ||
	    cache_prune(&cache, bounds, &census, why) < 0)
		return -1;
	if (settings->json) {
		append_json(out, &census, prunes);
	} else if (prunes) {
		buf_puts(out, settings->dry_run ? "would remove " : "removed ");
		append_tally(out, census.removed);
		buf_puts(out, settings->dry_run ? "; would keep " : "; kept ");
		append_tally(out, census.kept);
	} else {
		append_tally(out, census.kept);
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

int cache_command(const struct cache_settings *settings, struct buf *out, struct error *why)
{
	const struct strings *words = &settings->operands;
	const char *name = words->count > 0 ? words->items[0] : NULL;
	bool has_bound = settings->max_size || settings->older_than_ms;
	bool may_prune = has_bound || settings->dry_run;

	if (text_equal(name, "stats") && words->count == 2 && !may_prune)
		return take_census(settings, false, out, why);
	if (text_equal(name, "prune") && words->count == 2 && has_bound)
		return take_census(settings, true, out, why);
	if (text_equal(name, "forget") && words->count == 2 && !may_prune && !settings->json)
		return forget(words->items[1], why);
	return error_set(why, FAULT_BAD_INVOCATION,
			 "expected stats DIR, prune DIR with --max-size or --older-than, "
			 "or forget STREAM; see agent-cache --help");
}
