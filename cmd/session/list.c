/* The commands that look at every session. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/text.h"
#include "session/commands.h"
#include "session/summary.h"
#include "store/session.h"

#define DEFAULT_AGE_MS (30 * DAY_MS)

int session_chosen_workspace(const struct session_settings *settings, char **workspace,
			     struct error *why)
{
	*workspace = settings->cwd ? realpath(settings->cwd, NULL) : NULL;
	if (settings->cwd && !*workspace)
		return error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", settings->cwd);
	return 0;
}

static cJSON *summary_within(const struct store_entry *entry, const char *workspace)
{
	AUTO_JSON cJSON *summary = session_summarise(entry);

	return !workspace || json_member_is(summary, "workspace", workspace) ? TAKE(summary) : NULL;
}

static void append_row(struct buf *out, const cJSON *summary, int id_width)
{
	const cJSON *usage = json_get(summary, "usage");
	const char *title = json_get_string(summary, "title");
	time_t changed = json_get_integer(summary, "changed", 0) / SECOND_MS;
	double cost = json_double(json_get(usage, "cost_usd"), -1);
	AUTO_FREE char *money = cost < 0 ? xstrdup("-") : xasprintf("$%.4f", cost);
	char when[32] = "";
	struct tm local;

	if (localtime_r(&changed, &local))
		strftime(when, sizeof when, "%F %R", &local);
	AUTO_FREE char *row =
		xasprintf("%-*s  %-14s  %-16s  %9s  %s", id_width, json_get_string(summary, "id"),
			  json_get_string(summary, "state"), when, money, title);

	text_append_visible(out, row, strlen(row), TEXT_ONE_LINE);
}

static int print(const struct buf *text, struct error *why)
{
	if (io_write(STDOUT_FILENO, text->data, text->length, why) < 0)
		return error_prefix(why, "cannot write stdout");
	return EXIT_DONE;
}

int session_list(const struct session_settings *settings, struct error *why)
{
	AUTO(store_listing_release) struct store_listing listing = { 0 };
	AUTO_FREE char *workspace = NULL;
	AUTO_BUF struct buf out = { 0 };
	int id_width = 2;

	if (session_chosen_workspace(settings, &workspace, why) < 0 ||
	    store_list(&listing, why) < 0)
		return -1;
	for (size_t i = 0; i < listing.count; i++)
		id_width = MAX(id_width, (int)strlen(listing.entries[i].id));
	for (size_t i = 0; i < listing.count; i++) {
		AUTO_JSON cJSON *summary = summary_within(&listing.entries[i], workspace);

		if (!summary)
			continue;
		if (!settings->json && out.length == 0)
			buf_printf(&out, "%-*s  %-14s  %-16s  %9s  TITLE\n", id_width, "ID",
				   "STATE", "CHANGED", "COST");
		if (settings->json)
			json_write(&out, summary);
		else
			append_row(&out, summary, id_width);
		buf_putc(&out, '\n');
	}
	return print(&out, why);
}

/* Under the lock, so that no run has it or can take it up meanwhile. Returns whether it went. */
static int remove_if_idle(const struct store_entry *entry, bool dry_run, struct error *why)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || lock_take(fd, entry->path, (struct lock){ LOCK_READER }, why) <= 0 ||
	    lseek(fd, 0, SEEK_END) != entry->size)
		return 0;
	return !dry_run && session_remove(entry->path, why) < 0 ? -1 : 1;
}

int session_prune(const struct session_settings *settings, struct error *why)
{
	AUTO(store_listing_release) struct store_listing listing = { 0 };
	AUTO_FREE char *workspace = NULL;
	AUTO_BUF struct buf out = { 0 };
	int64_t age = settings->older_than_ms ?: settings->keep < 0 ? DEFAULT_AGE_MS : 0;
	int64_t now = clock_unix_ms(), seen = 0;

	if (session_chosen_workspace(settings, &workspace, why) < 0 ||
	    store_list(&listing, why) < 0)
		return -1;
	for (size_t i = 0; i < listing.count; i++) {
		AUTO_JSON cJSON *summary = summary_within(&listing.entries[i], workspace);

		if (!summary || seen++ < settings->keep ||
		    (age > 0 && now - json_get_integer(summary, "changed", now) < age))
			continue;
		int removed = remove_if_idle(&listing.entries[i], settings->dry_run, why);

		if (removed < 0)
			return -1;
		if (removed)
			buf_printf(&out, "%s\n", listing.entries[i].id);
	}
	return print(&out, why);
}
