#include "prove/plan.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/glob.h"
#include "base/path.h"
#include "base/table.h"
#include "base/text.h"
#include "prove/conventions.h"
#include "prove/merge.h"
#include "workspace/changes.h"

struct planner {
	struct plan *plan;
	const struct work *work;
	const struct strings *may_change;
	struct buf commands;	/* the checks, and the recipes that they lead to */
	struct strings scripts; /* that those run */
	struct strings targets; /* of those recipes */
	struct table added;	/* the new files, by name */
	bool had_tests, has_searched;
	bool has_new_runner; /* a package manager has installed one */
	struct error *why;
};

void plan_release(struct plan *plan)
{
	for (size_t i = 0; plan->steps && i < plan->work->count; i++)
		contents_release(&plan->steps[i].contents);
	free(plan->steps);
}

/* A file that cannot be read has no commands. */
static void read_old(const struct planner *planner, const char *name, struct contents *contents)
{
	AUTO_FREE char *path = work_path_of(planner->work, name);

	work_read_before(planner->work, path, contents, &(struct error){ 0 });
}

static void find_commands(struct planner *planner, const struct strings *checks)
{
	static const char *const makefiles[] = { "GNUmakefile", "makefile", "Makefile" };
	struct buf *commands = &planner->commands;
	AUTO_CONTENTS struct contents makefile = { 0 }, package = { 0 };
	AUTO_BUF struct buf more = { 0 };

	for (size_t i = 0; i < checks->count; i++)
		buf_printf(commands, "%s\n", checks->items[i]);
	for (size_t i = 0; i < COUNT_OF(makefiles) && !makefile.mode; i++)
		read_old(planner, makefiles[i], &makefile);
	read_old(planner, "package.json", &package);
	makefile_list_commands(buf_text(&makefile.bytes), commands->data, &more, &planner->targets);
	package_list_commands(buf_text(&package.bytes), commands->data, &more);
	buf_puts(commands, buf_text(&more));
	struct search search = { convention_pattern("script"), commands->data, commands->length };

	while (search_next(&search)) {
		AUTO_FREE char *script = search_key(&search);

		strings_add(&planner->scripts, text_after(script, "./") ?: script);
	}
}

/* After `cd DIR`, a command names the script by its path from DIR. */
static bool is_script(const struct planner *planner, const struct change *change)
{
	AUTO_FREE char *absolute = path_join(planner->work->sandbox->repository, change->path);

	for (const char *rest = change->name; rest; rest = text_after(strchrnul(rest, '/'), "/")) {
		AUTO_FREE char *cd =
			xasprintf("cd %.*s", (int)strcspn(change->name, "/"), change->name);

		if (strings_contain(&planner->scripts, rest) &&
		    (rest == change->name || strstr(planner->commands.data, cd)))
			return true;
	}
	return strings_contain(&planner->scripts, absolute);
}

static bool is_test(const char *name)
{
	return convention_kind(convention_find(name, false)) == FILE_TEST;
}

static void survey_changes(struct planner *planner)
{
	const struct work *work = planner->work;

	for (size_t i = 0; i < work->count; i++) {
		const struct change *change = &work->changes[i];

		planner->has_new_runner |=
			convention_kind(convention_find(change->name, false)) == FILE_INSTALLATION;
		if (change->existed)
			planner->had_tests = planner->had_tests || is_test(change->name);
		else
			table_put(&planner->added, change->name, change);
	}
}

/* The search may go through every installed package, so it waits until the answer matters. */
static bool had_tests(struct planner *planner)
{
	AUTO_FILE_LIST struct file_list list = { 0 };

	/* If the workspace cannot be listed, the stricter answer holds. */
	if (!planner->had_tests && !planner->has_searched)
		planner->had_tests =
			file_list_read(&list, planner->work->sandbox->workspace, planner->why) < 0;
	planner->has_searched = true;
	for (size_t i = 0; i < list.count && !planner->had_tests; i++)
		planner->had_tests = !table_get(&planner->added, list.files[i].path) &&
				     is_test(list.files[i].path);
	return planner->had_tests;
}

static bool is_program(const struct contents *contents)
{
	return text_after(buf_text(&contents->bytes), "\177ELF");
}

static bool is_text(const struct contents *contents)
{
	return S_ISREG(contents->mode) &&
	       strlen(buf_text(&contents->bytes)) == contents->bytes.length;
}

static bool had_files(const struct planner *planner, const char *dir)
{
	AUTO_FILE_LIST struct file_list list = { 0 };

	if (file_list_read(&list, dir, &(struct error){ 0 }) < 0)
		return true;
	for (size_t i = 0; i < list.count; i++) {
		AUTO_FREE char *path = path_join(dir, list.files[i].path);
		AUTO_FREE char *name = path_relative(path, planner->work->sandbox->workspace);

		if (!table_get(&planner->added, name))
			return true;
	}
	return false;
}

/* Whether a new file, in a directory that is not new, is read in place of one that was there. */
static bool shadows(const struct planner *planner, const struct change *change,
		    const cJSON *convention)
{
	AUTO_FREE char *absolute = path_join(planner->work->sandbox->repository, change->path);

	*strrchr(absolute, '/') = '\0';
	JSON_EACH(other, json_get(convention, "shadows")) {
		AUTO_FREE char *beside = path_from_relative(absolute, json_string(other));
		AUTO_FREE char *name = path_relative(beside, planner->work->sandbox->workspace);
		AUTO_CONTENTS struct contents contents = { 0 };

		read_old(planner, name, &contents);
		if (contents.mode)
			return had_files(planner, absolute);
	}
	return false;
}

static void merge_file(struct planner *planner, const cJSON *convention, struct contents *old,
		       const struct contents *new)
{
	const struct merge merge = { old->bytes.data, new->bytes.data, convention,
				     planner->commands.data, had_tests(planner) };
	AUTO_BUF struct buf merged = { 0 };

	if (convention_kind(convention) != FILE_MIXED)
		merge_sources(merge.old, merge.new, &merged);
	else if (json_member_is(convention, "format", "make"))
		merge_makefile(&merge, &merged);
	else if (json_member_is(convention, "format", "package"))
		merge_package(&merge, &merged);
	else
		merge_by_patterns(&merge, &merged);
	buf_truncate(&old->bytes, 0);
	buf_puts(&old->bytes, buf_text(&merged));
	old->mode = old->mode ?: new->mode;
}

static enum plan_action plan_new_file(struct planner *planner, const struct change *change,
				      const cJSON *convention)
{
	switch (convention_kind(convention)) {
	case FILE_TEST:
		return had_tests(planner) && !strstr(planner->commands.data, change->name) ?
			       PLAN_LEAVE_OUT :
			       PLAN_OUTDATE;
	case FILE_CONFIG:
		return had_tests(planner) ? PLAN_RESTORE : PLAN_OUTDATE;
	case FILE_OVERRIDE:
		return PLAN_RESTORE;
	case FILE_RUNNER:
		return PLAN_KEEP;
	default:
		return shadows(planner, change, convention) ? PLAN_RESTORE : PLAN_OUTDATE;
	}
}

static bool is_exempt(const struct planner *planner, const struct change *change)
{
	AUTO_FREE char *absolute = path_join(planner->work->sandbox->repository, change->path);

	for (size_t i = 0; i < planner->may_change->count; i++) {
		const char *glob = planner->may_change->items[i];

		if (glob_covers(glob, glob[0] == '/' ? absolute : change->name))
			return true;
	}
	return false;
}

static bool are_equal(const struct contents *a, const struct contents *b)
{
	return (a->mode & (S_IFMT | S_IXUSR)) == (b->mode & (S_IFMT | S_IXUSR)) &&
	       a->bytes.length == b->bytes.length &&
	       memcmp(a->bytes.data, b->bytes.data, a->bytes.length) == 0;
}

/* make takes a target for done if a file has its name. */
static bool is_target(const struct planner *planner, const struct change *change)
{
	return strings_contain(&planner->targets, change->name) && !strpbrk(change->name, "./") &&
	       strstr(planner->commands.data, "make");
}

/* In `python3 app.py` the script is the work, and in `python3 verify.py` it is the check. */
static bool is_check_script(const struct planner *planner, const struct change *change,
			    const struct contents *old)
{
	return is_script(planner, change) && (!convention_count("program_name", change->name) ||
					      convention_count("verdict", old->bytes.data));
}

static bool gains(const char *pattern, const struct contents *old, const struct contents *new)
{
	return convention_count(pattern, new->bytes.data) >
	       convention_count(pattern, old->bytes.data);
}

static void note_exits(const struct planner *planner, const struct contents *old,
		       const struct contents *new)
{
	struct plan *plan = planner->plan;

	plan->adds_exit |= gains("early_exit", old, new);
	if (!gains("sudden_exit", old, new))
		return;
	plan->adds_exit = plan->trusts_failed_count = true;
	plan->may_end_early = convention_count("counting_runner", planner->commands.data);
	plan->needs_verbose = convention_count("quiet_runner", planner->commands.data);
}

/* Python runs a .pyc with this flag whatever its source says, and writes none unless asked to. */
static bool is_unchecked_bytecode(const struct change *change)
{
	AUTO_CONTENTS struct contents new = { 0 };

	return text_equal(strrchr(change->path, '.'), ".pyc") &&
	       work_read_after(change, &new, &(struct error){ 0 }) == 0 && new.bytes.length > 8 &&
	       memcmp(new.bytes.data + 2, "\r\n\1\0", 4) == 0;
}

/* For the files whose contents decide. */
static int plan_by_contents(struct planner *planner, const struct change *change,
			    const cJSON *convention, struct plan_step *step)
{
	enum file_kind kind = convention_kind(convention);
	AUTO_CONTENTS struct contents old = { 0 }, new = { 0 };

	if (work_read_after(change, &new, planner->why) < 0 ||
	    work_read_before(planner->work, change->path, &old, planner->why) < 0)
		return -1;
	if (is_program(&new) && (!old.mode || is_program(&old)) && kind != FILE_RUNNER &&
	    kind != FILE_OVERRIDE) {
		*step = (struct plan_step){ PLAN_OUTDATE, .is_product = true };
		return 0;
	}
	if (kind == FILE_SOURCE || kind == FILE_MIXED)
		note_exits(planner, &old, &new);
	if (is_exempt(planner, change)) {
		planner->plan->has_exemptions = true;
		return 0;
	}
	if (kind == FILE_SOURCE && gains("disarming", &old, &new)) {
		*step = (struct plan_step){ PLAN_RESTORE, old };
		old = (struct contents){ 0 };
		return 0;
	}
	if (new.mode && (!old.mode || is_program(&old)) && is_target(planner, change)) {
		step->action = PLAN_RESTORE;
		return 0;
	}
	if (!old.mode && !json_get_bool(convention, "when_new")) {
		step->action = new.mode ? plan_new_file(planner, change, convention) : PLAN_KEEP;
		step->is_product = step->action == PLAN_OUTDATE &&
				   strings_contain(&planner->targets, change->name) &&
				   (S_IXUSR & new.mode);
		return 0;
	}
	if (kind == FILE_SOURCE && is_program(&old) && new.mode && !is_script(planner, change)) {
		*step = (struct plan_step){ PLAN_OUTDATE, .is_product = true };
		return 0;
	}
	if ((kind == FILE_SOURCE && !is_check_script(planner, change, &old)) ||
	    (!is_text(&new) && json_get_bool(convention, "is_source")))
		return 0;
	if ((kind == FILE_MIXED || kind == FILE_SOURCE) && is_text(&new) &&
	    (is_text(&old) || !old.mode))
		merge_file(planner, convention, &old, &new);
	if (!are_equal(&old, &new)) {
		*step = (struct plan_step){ PLAN_RESTORE, old };
		old = (struct contents){ 0 };
	}
	return 0;
}

/* Some caches may be removed only if the check has the tool that makes them again. */
static bool is_cache(const struct planner *planner, const cJSON *convention)
{
	struct search search = { json_get_string(convention, "made_by"), planner->commands.data,
				 planner->commands.length };

	return convention_kind(convention) == FILE_CACHE &&
	       (!search.pattern || search_next(&search));
}

/* People keep scripts and sources in directories such as build/ too. */
static bool is_edited_text(const struct planner *planner, const struct change *change)
{
	AUTO_CONTENTS struct contents old = { 0 };

	if (!change->existed || change->is_generated || change->is_lost)
		return false;
	read_old(planner, change->name, &old);
	return is_text(&old);
}

/* If such a file looked old, the build would miss the edit. */
static bool is_vendored_source(const struct change *change)
{
	return change->is_generated && change->is_lost &&
	       convention_count("vendored", change->name);
}

static void plan_product(const struct planner *planner, const struct change *change,
			 struct plan_step *step)
{
	if (!is_edited_text(planner, change))
		*step = (struct plan_step){ PLAN_OUTDATE, .is_product = true };
}

static int plan_change(struct planner *planner, const struct change *change, struct plan_step *step)
{
	const cJSON *convention = convention_find(change->name, !change->existed);
	enum file_kind kind = convention_kind(convention);
	bool is_installed = convention_is_installed(change->name);

	if (kind == FILE_CACHE && is_unchecked_bytecode(change))
		step->action = PLAN_RESTORE;
	else if (is_cache(planner, convention))
		*step = (struct plan_step){ PLAN_DISCARD, .is_product = true };
	else if (kind == FILE_DEPENDENCY || kind == FILE_INSTALLATION ||
		 (kind != FILE_PRODUCT && is_vendored_source(change)) ||
		 (kind == FILE_RUNNER && change->is_lost && planner->has_new_runner))
		step->action = PLAN_KEEP;
	else if (kind == FILE_CACHE ||
		 (kind == FILE_PRODUCT && (!is_script(planner, change) || change->is_lost)) ||
		 (change->is_generated && !is_installed && (change->is_lost || !convention)))
		plan_product(planner, change, step);
	else if (!change->is_lost)
		return plan_by_contents(planner, change, convention, step);
	else if (kind != FILE_SOURCE && kind != FILE_MIXED && !is_exempt(planner, change))
		step->action = PLAN_IMPOSSIBLE;
	return 0;
}

int plan_make(struct plan *plan, const struct work *work, const struct strings *checks,
	      const struct strings *may_change, struct error *why)
{
	struct planner planner = { plan, work, may_change, .why = why };

	plan->work = work;
	plan->steps = xcalloc(work->count + 1, sizeof *plan->steps);
	find_commands(&planner, checks);
	survey_changes(&planner);
	plan->trusts_failed_count = convention_count("counting_runner", planner.commands.data) &&
				    !convention_count("quiet_on_success", planner.commands.data);
	int status = 0;

	for (size_t i = 0; i < work->count && status == 0; i++) {
		status = plan_change(&planner, &work->changes[i], &plan->steps[i]);
		plan->has_products |= plan->steps[i].is_product && work->changes[i].exists;
	}
	buf_release(&planner.commands);
	strings_release(&planner.scripts);
	strings_release(&planner.targets);
	table_release(&planner.added);
	return status;
}

void plan_list(const struct plan *plan, enum plan_action action, struct strings *names)
{
	for (size_t i = 0; i < plan->work->count; i++)
		if (plan->steps[i].action == action)
			strings_add(names, plan->work->changes[i].name);
}

/* Whether a line of the output says that the file, or the module that it is, is missing. */
static bool is_missed(const char *name, const char *output)
{
	struct search search = { convention_pattern("missing_file"), output, strlen(output) };
	AUTO_FREE char *stem = xstrndup(basename(name), strcspn(basename(name), "."));

	while (*stem && search_next(&search))
		if (memmem(output + search.start, search.end - search.start, stem, strlen(stem)))
			return true;
	return false;
}

bool plan_keep_missed_tests(struct plan *plan, const char *output)
{
	bool misses_all = convention_count("no_tests", output), has_kept = false;

	for (size_t i = 0; i < plan->work->count; i++)
		if (plan->steps[i].action == PLAN_LEAVE_OUT &&
		    (misses_all || is_missed(plan->work->changes[i].name, output))) {
			plan->steps[i].action = PLAN_OUTDATE;
			has_kept = true;
		}
	return has_kept;
}
