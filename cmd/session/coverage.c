#include "session/coverage.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"

static char *copy_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void exclude(struct record *record, const char *path)
{
	AUTO_FREE char *real = path ? path_destination(path) : NULL;

	if (real && record_root_of(record, real) && !path_is_within(record->workspace, real))
		strings_add(&record->excluded, real);
}

/* Takes the place of the roots that it holds. */
static void add_root(struct record *record, const char *path, bool is_repository)
{
	size_t kept = 0;

	if (!path || text_equal(path, "/") || record_root_of(record, path))
		return;
	for (size_t i = 0; i < record->root_count; i++)
		if (path_is_within(record->roots[i].path, path))
			free(record->roots[i].path);
		else
			record->roots[kept++] = record->roots[i];
	record->root_count = kept;
	*PUSH(record->roots, record->root_count) =
		(struct record_root){ xstrdup(path), is_repository };
}

static void resolve_dirs(const char *workspace, const struct strings *given, struct strings *dirs)
{
	for (size_t i = 0; i < given->count; i++) {
		AUTO_FREE char *expanded = path_with_home(given->items[i]);
		AUTO_FREE char *path = path_join(workspace, expanded), *real = realpath(path, NULL);

		if (real)
			strings_add(dirs, real);
	}
}

int coverage_plan(struct record *record, struct sandbox *sandbox,
		  const struct session_settings *settings, struct error *why)
{
	static const struct strings none;
	AUTO_STRINGS struct strings roots = { 0 };
	const struct sandbox_request request = {
		.cwd = settings->cwd,
		.mode = settings->unconfined ? SANDBOX_NONE : SANDBOX_READONLY,
		.writable = &none,
		.readable = &none,
		.hide = &settings->hide,
		.run_files = &none,
		.env = &none,
	};

	if (sandbox_plan(sandbox, &request, why) < 0)
		return -1;
	const char *top = settings->unconfined ? sandbox->repository : sandbox->workspace;

	if (text_equal(top, "/"))
		return error_set(why, FAULT_BAD_INVOCATION, "the workspace is the root directory");
	*record = (struct record){ .id = xstrdup(random_id().text),
				   .workspace = xstrdup(sandbox->workspace),
				   .session_id = copy_or_null(settings->session_id),
				   .run_id = copy_or_null(settings->run_id),
				   .journal = copy_or_null(settings->journal),
				   .program = copy_or_null(settings->program),
				   .git_dir = copy_or_null(sandbox->git_dir),
				   .git_common = copy_or_null(sandbox->git_common),
				   .started_ms = clock_unix_ms() };
	record->turn_id = xstrdup(settings->resumes ?: record->id);
	add_root(record, top, false);
	resolve_dirs(record->workspace, &settings->roots, &roots);
	for (size_t i = 0; i < roots.count; i++)
		if (sandbox_add_readable(sandbox, roots.items[i]))
			add_root(record, roots.items[i], false);
	add_root(record, sandbox->git_common, true);
	AUTO_FREE char *state = path_user_dir(USER_STATE), *cache = path_user_dir(USER_CACHE);

	/* A directory that cannot be made is reported when the store is opened. */
	file_make_dirs(state ?: "", 0700, &(struct error){ 0 });
	exclude(record, state);
	exclude(record, cache);
	exclude(record, settings->journal);
	for (size_t i = 0; i < settings->own_files.count; i++)
		exclude(record, settings->own_files.items[i]);
	for (size_t i = 0; i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == PATH_RULE_HIDDEN)
			exclude(record, sandbox->rules[i].path);
	return 0;
}

bool coverage_has_gap(const struct record *record, const struct session_settings *settings)
{
	AUTO_STRINGS struct strings dirs = { 0 };

	resolve_dirs(record->workspace, &settings->writable, &dirs);
	for (size_t i = 0; i < dirs.count; i++)
		if (!record_root_of(record, dirs.items[i]))
			return true;
	return settings->unconfined;
}

enum tree_store_place coverage_choose_store(const struct record *record,
					    const struct session_settings *settings)
{
	AUTO_FREE char *state = path_user_dir(USER_STATE), *real = realpath(state ?: "", NULL);
	AUTO_STRINGS struct strings dirs = { 0 };

	resolve_dirs(record->workspace, &settings->writable, &dirs);
	for (size_t i = 0; i < record->root_count; i++)
		strings_add(&dirs, record->roots[i].path);
	return real && (path_is_within_any(real, &dirs) || path_is_within_any(state, &dirs)) ?
		       STORE_APART :
		       STORE_IN_STATE;
}
