#include "render/depfile.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "render/listing.h"

/* The dialect of the nearest ancestor that is make or ninja. The environment cannot tell: ninja
 * sets nothing there, and passes on what make has set. */
static enum dialect dialect_detect(void)
{
	for (long pid = getppid(); pid > 0;) {
		AUTO_FREE char *path = xasprintf("/proc/%ld/stat", pid);
		AUTO_BUF struct buf line = { 0 };
		struct error ignored;

		/* "PID (NAME) STATE PARENT ..." */
		if (file_read(path, &line, 4 * KIB, &ignored) < 0 || !strrchr(line.data, ')'))
			break;
		if (strstr(line.data, " (ninja") || strstr(line.data, " (samu)"))
			return DIALECT_NINJA;
		if (strstr(line.data, "make) "))
			break;
		pid = strtol(strrchr(line.data, ')') + strlen(") S"), NULL, 10);
	}
	return DIALECT_MAKE;
}

/* make reads a name as a pattern first, and keeps it only if that matches nothing else. */
static bool matches_other_files(const char *name)
{
	AUTO(globfree) glob_t found = { 0 };

	return strpbrk(name, "*?[") && glob(name, 0, NULL, &found) == 0 &&
	       (found.gl_pathc > 1 || !text_equal(found.gl_pathv[0], name));
}

/* Whether make would take the name for a directive, a member of an archive or a home directory. */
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

static bool dialect_can_name(enum dialect dialect, const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at < ' ' || strchr("\\;|", *at))
			return false;
	if (!*name)
		return false;
	if (dialect == DIALECT_NINJA)
		return !strpbrk(name, "\"&'*<>?^`\x7f") && name[strlen(name) - 1] != ':';
	return !is_reserved(name) && !matches_other_files(name);
}

enum place { MAKE_TARGET, MAKE_PREREQUISITE, NINJA_ANYWHERE };

static void append_name(struct buf *out, const char *name, enum place place)
{
	for (const char *at = name; *at; at++) {
		if (*at == '=' && place != NINJA_ANYWHERE) {
			/* Bare or escaped, it would make the line an assignment. */
			buf_puts(out, "$(strip =)");
			continue;
		}
		if (*at == '$')
			buf_putc(out, '$');
		else if (strchr(" #:", *at) || (*at == '%' && place == MAKE_TARGET))
			buf_putc(out, '\\');
		buf_putc(out, *at);
	}
}

/* At each name with a parenthesis, make searches the rest of the rule for the closing one. */
#define RULE_NAMES_MAX ((size_t)200)

static void dialect_write_rules(enum dialect dialect, struct buf *out, const char *target,
				const struct strings *names)
{
	bool is_make = dialect != DIALECT_NINJA;
	size_t done = 0;

	do {
		size_t end = is_make ? MIN(done + RULE_NAMES_MAX, names->count) : names->count;

		append_name(out, target, is_make ? MAKE_TARGET : NINJA_ANYWHERE);
		buf_putc(out, ':');
		for (; done < end; done++) {
			buf_puts(out, " \\\n  ");
			append_name(out, names->items[done],
				    is_make ? MAKE_PREREQUISITE : NINJA_ANYWHERE);
		}
		buf_putc(out, '\n');
	} while (done < names->count);
	/* With a rule of its own, a file that has been deleted counts as changed. */
	for (size_t i = 0; is_make && i < names->count; i++) {
		append_name(out, names->items[i], MAKE_TARGET);
		buf_puts(out, ":\n");
	}
}

/* No such file exists, so a target that needs it is never up to date. */
#define ALWAYS "agentpipe-always-out-of-date"

int depfile_open(struct depfile *depfile, const char *path, const char *target,
		 enum dialect dialect, struct error *why)
{
	depfile->dialect = dialect == DIALECT_AUTO ? dialect_detect() : dialect;
	if (!dialect_can_name(depfile->dialect, target))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "a depfile cannot name '%s'; choose another target", target);
	depfile->target = target;
	depfile->output = output_to_file(path);
	return output_check(&depfile->output, why) < 0 ? error_recast(why, FAULT_WRITE_FAILED) : 0;
}

static int note_run(struct depfile *depfile, const cJSON *start, struct error *why)
{
	const cJSON *sandbox = json_get(start, "sandbox");

	free(depfile->workspace);
	depfile->workspace = xstrdup(json_get_string_or(start, "workspace", ""));
	depfile->may_write =
		!json_member_is(sandbox, "mode", "readonly") && !json_get(sandbox, "scratch");
	if (!json_get_bool(sandbox, "track_reads"))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile needs agent-run --track-reads, "
				 "or it would miss what commands read");
	if (depfile->workspace[0] != '/' || access(depfile->workspace, F_OK) < 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile needs the run's workspace to be on this machine");
	return 0;
}

/* These change with every build. A search of the whole workspace reads ninja's. */
static bool is_build_state(const char *path)
{
	return path_is_within(path, "/proc") || path_is_within(path, "/sys") ||
	       text_after(basename(path), ".ninja_");
}

static void note_path(struct depfile *depfile, const char *path, int64_t listed_at)
{
	if (!path || (path[0] != '/' && !depfile->workspace))
		return;
	AUTO_FREE char *absolute = path_from_relative(depfile->workspace, path);

	if (is_build_state(absolute))
		return;
	if (*basename(absolute)) {
		strings_add(&depfile->paths, absolute);
		return;
	}
	char *real = realpath(absolute, NULL);

	/* If the run may write, a later file may be its own, and would be new after every run. */
	if (real)
		*PUSH(depfile->dirs, depfile->dir_count) =
			(struct listed_dir){ real, depfile->may_write ? NEVER : listed_at };
}

int depfile_note(struct depfile *depfile, const struct event *event, struct error *why)
{
	if (!depfile->target)
		return 0;
	if (event_is(event, "run_start"))
		return note_run(depfile, event->json, why);
	if (event_is(event, "message"))
		JSON_EACH(source, json_get(event->json, "sources"))
			note_path(depfile, json_string(source), NEVER);
	if (event_is(event, "file_read")) {
		depfile->has_gap |= json_get_bool(event->json, "untracked");
		note_path(depfile, json_get_string(event->json, "path"),
			  json_get_integer(event->json, "listed_at", NEVER));
	}
	return 0;
}

/* Relative, so that a checkout can be moved, unless the way leads through the root directory. */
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
		log_warn(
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
		/* In full, a name such as "export" or "~a" means nothing special. */
		const char *spelled = dialect_can_name(depfile->dialect, name) ? name : path;

		if (exists && dialect_can_name(depfile->dialect, spelled)) {
			strings_add(names, spelled);
		} else if (is_whole) {
			log_warn("a depfile cannot name '%s', so %s will always be remade", name,
				 depfile->target);
			is_whole = false;
		}
	}
	if (!is_whole)
		strings_add(names, ALWAYS);
}

/* ninja can only compare a directory's time, so a directory in which it writes is left out. */
static void add_ninja_dirs(struct depfile *depfile, const char *here, struct strings *names)
{
	AUTO_FREE char *target = path_destination(depfile->target);
	const char *const written[] = { target, depfile->output.destination };

	for (size_t i = 0; i < depfile->dir_count; i++) {
		const char *dir = depfile->dirs[i].path;
		AUTO_FREE char *name = choose_name(dir, here);
		bool is_written = text_equal(dir, here);

		for (size_t j = 0; j < COUNT_OF(written); j++) {
			AUTO_FREE char *beside = path_join(dir, basename(written[j] ?: ""));

			is_written |= text_equal(beside, written[j]);
		}
		if (!is_written)
			strings_add(names, dialect_can_name(DIALECT_NINJA, name) ? name : ALWAYS);
	}
}

static void write_listings(struct depfile *depfile, const char *here)
{
	AUTO(listing_release) struct listing listing = { 0 };
	AUTO_FREE char *target = path_destination(depfile->target);
	const char *const written[] = { target, depfile->output.destination };
	struct buf *out = &depfile->output.pending;
	bool is_whole = true;

	for (size_t i = 0; i < COUNT_OF(written); i++) {
		AUTO_FREE char *name = choose_name(written[i] ?: here, here);

		listing_add_own(&listing, name);
	}
	for (size_t i = 0; i < depfile->dir_count; i++) {
		AUTO_FREE char *name = choose_name(depfile->dirs[i].path, here);

		if (!listing_add_dir(&listing, name, depfile->dirs[i].until) && is_whole) {
			log_warn("a depfile cannot name '%s', so %s will always be remade", name,
				 depfile->target);
			is_whole = false;
		}
	}
	listing_write(&listing, out);
	append_name(out, depfile->target, MAKE_TARGET);
	buf_printf(out, ": %s\n" ALWAYS ":\n",
		   is_whole ? "$(if $(agentpipe_changed)," ALWAYS ")" : ALWAYS);
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int depfile_write(struct depfile *depfile, struct error *why)
{
	AUTO_STRINGS struct strings names = { 0 };
	struct strings *paths = &depfile->paths;

	if (!depfile->target)
		return 0;
	if (!depfile->workspace)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile needs the stream of agent-run --track-reads");
	AUTO_FREE char *here = getcwd(NULL, 0);

	if (!here)
		return error_sys(why, FAULT_WRITE_FAILED, "--depfile: the current directory");
	if (paths->count > 0)
		qsort(paths->items, paths->count, sizeof *paths->items, compare_items);
	choose_names(depfile, here, &names);
	if (depfile->dialect == DIALECT_NINJA)
		add_ninja_dirs(depfile, here, &names);
	dialect_write_rules(depfile->dialect, &depfile->output.pending, depfile->target, &names);
	if (depfile->dialect == DIALECT_MAKE && depfile->dir_count > 0)
		write_listings(depfile, here);
	output_commit(&depfile->output);
	return output_check(&depfile->output, why) < 0 ? error_recast(why, FAULT_WRITE_FAILED) : 0;
}

void depfile_release(struct depfile *depfile)
{
	output_release(&depfile->output);
	strings_release(&depfile->paths);
	for (size_t i = 0; i < depfile->dir_count; i++)
		free(depfile->dirs[i].path);
	free(depfile->dirs);
	free(depfile->workspace);
}
