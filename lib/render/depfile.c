#include "render/depfile.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/path.h"

/* No such file exists, so a target that needs it is never up to date. */
#define ALWAYS "agentpipe-always-out-of-date"

/* make reads a name as a pattern first, and keeps it only if that matches nothing else. */
static bool matches_other_files(const char *name)
{
	AUTO(globfree) glob_t found = { 0 };

	return strpbrk(name, "*?[") && glob(name, 0, NULL, &found) == 0 &&
	       (found.gl_pathc > 1 || !text_equal(found.gl_pathv[0], name));
}

/* Whether make would take it for an order, a member of an archive or a home folder. */
static bool is_reserved(const char *name)
{
	static const char *const words[] = { "define",	 "endef",    "export",	 "override",
					     "private",	 "undefine", "unexport", "include",
					     "-include", "sinclude", "ifdef",	 "ifndef",
					     "ifeq",	 "ifneq",    "else",	 "endif",
					     "vpath",	 "load",     "-load" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (text_equal(name, words[i]))
			return true;
	return name[0] == '~' || strchr(") &", name[strlen(name) - 1]) ||
	       (name[0] == '.' && !name[1 + strspn(name + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")]);
}

static bool can_be_named(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at < ' ' || strchr("\\;|", *at))
			return false;
	return *name && !is_reserved(name) && !matches_other_files(name);
}

enum side { AS_TARGET, AS_PREREQUISITE };

static void append_name(struct buf *out, const char *name, enum side side)
{
	for (const char *at = name; *at; at++) {
		if (*at == '=') {
			/* Bare or escaped, it would make the line an assignment. */
			buf_puts(out, "$(strip =)");
			continue;
		}
		if (*at == '$')
			buf_putc(out, '$');
		else if (strchr(" #:", *at) || (*at == '%' && side == AS_TARGET))
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
}

int depfile_open(struct depfile *depfile, const char *path, const char *target, struct error *why)
{
	if (!can_be_named(target))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--depfile: a rule of make cannot name '%s'; choose another target",
			target);
	depfile->target = target;
	depfile->output = output_to_file(path);
	return output_check(&depfile->output, why) < 0 ? error_recast(why, FAULT_WRITE_FAILED) : 0;
}

static void refuse(struct depfile *depfile, const char *reason)
{
	depfile->is_refused = true;
	error_set(&depfile->refusal, FAULT_BAD_INVOCATION, "--depfile %s", reason);
}

static void note_run(struct depfile *depfile, const cJSON *start)
{
	free(depfile->workspace);
	depfile->workspace = xstrdup(json_get_string_or(start, "workspace", ""));
	if (!json_get_bool(json_get(start, "sandbox"), "track_reads"))
		refuse(depfile,
		       "needs agent-run --track-reads, or it would miss what commands read");
	else if (depfile->workspace[0] != '/' || access(depfile->workspace, F_OK) < 0)
		refuse(depfile, "needs the run's workspace to be on this machine");
}

static void note_path(struct depfile *depfile, const char *path)
{
	if (!path || (path[0] != '/' && !depfile->workspace))
		return;
	AUTO_FREE char *absolute = path_join(depfile->workspace, path);

	if (!path_is_within(absolute, "/proc") && !path_is_within(absolute, "/sys"))
		strings_add(&depfile->paths, absolute);
}

void depfile_note(struct depfile *depfile, const struct event *event)
{
	if (!depfile->target)
		return;
	if (event_is(event, "run_start"))
		note_run(depfile, event->json);
	if (event_is(event, "message"))
		JSON_EACH(source, json_get(event->json, "sources"))
			note_path(depfile, json_string(source));
	if (event_is(event, "file_read")) {
		depfile->has_gap |= json_get_bool(event->json, "untracked");
		note_path(depfile, json_get_string(event->json, "path"));
	}
}

/* Relative, so that a checkout can be moved, unless the way leads through the root folder. */
static char *choose_name(const char *path, const char *here)
{
	AUTO_FREE char *top = xstrndup(here, 1 + strcspn(here + 1, "/"));

	return path_is_within(path, top) ? path_relative(path, here) : xstrdup(path);
}

/* Leaves out what is gone: a temporary file, or one that was only ever in a scratch copy. */
static void choose_names(const struct depfile *depfile, const char *here, struct strings *names)
{
	bool is_whole = !depfile->has_gap;

	if (depfile->has_gap)
		complain(
			"some of the run's reads could not be tracked, so %s will always be remade",
			depfile->target);
	for (size_t i = 0; i < depfile->paths.count; i++) {
		const char *path = depfile->paths.items[i];
		struct stat status;

		if (i > 0 && text_equal(path, depfile->paths.items[i - 1]))
			continue;
		bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);
		bool is_garbled = !exists && strstr(path, UTF8_REPLACEMENT);

		if ((!exists && !is_garbled) || file_is_same(path, depfile->target) ||
		    file_is_same(path, depfile->output.name))
			continue;
		AUTO_FREE char *name = choose_name(path, here);

		if (exists && can_be_named(name)) {
			strings_add(names, name);
		} else if (is_whole) {
			complain("a depfile cannot name '%s', so %s will always be remade", name,
				 depfile->target);
			is_whole = false;
		}
	}
	if (!is_whole)
		strings_add(names, ALWAYS);
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void append_rules(struct buf *out, const char *target, const struct strings *names)
{
	bool is_for_make = getenv("MAKELEVEL");

	append_name(out, target, is_for_make ? AS_TARGET : AS_PREREQUISITE);
	buf_putc(out, ':');
	for (size_t i = 0; i < names->count; i++) {
		buf_puts(out, " \\\n  ");
		append_name(out, names->items[i], AS_PREREQUISITE);
	}
	buf_putc(out, '\n');
	/* With a rule of its own, a file that has been deleted counts as changed. ninja needs none,
	 * and would take "\%" for another file. */
	for (size_t i = 0; i < names->count; i++) {
		if (!is_for_make && strchr(names->items[i], '%'))
			continue;
		append_name(out, names->items[i], AS_TARGET);
		buf_puts(out, ":\n");
	}
}

int depfile_write(struct depfile *depfile, struct error *why)
{
	AUTO_STRINGS struct strings names = { 0 };
	struct strings *paths = &depfile->paths;

	if (!depfile->target)
		return 0;
	if (!depfile->workspace)
		refuse(depfile, "needs the stream of agent-run --track-reads");
	if (depfile->is_refused) {
		*why = depfile->refusal;
		return -1;
	}
	AUTO_FREE char *here = getcwd(NULL, 0);

	if (!here)
		return error_sys(why, FAULT_WRITE_FAILED, "--depfile: the current folder");
	if (paths->count > 0)
		qsort(paths->items, paths->count, sizeof *paths->items, compare_items);
	choose_names(depfile, here, &names);
	append_rules(&depfile->output.pending, depfile->target, &names);
	output_commit(&depfile->output);
	return output_check(&depfile->output, why) < 0 ? error_recast(why, FAULT_WRITE_FAILED) : 0;
}

void depfile_release(struct depfile *depfile)
{
	output_release(&depfile->output);
	strings_release(&depfile->paths);
	free(depfile->workspace);
}
