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

	for (size_t i = 0; real && i < record->root_count; i++)
		if (path_is_within(real, record->roots[i].path) &&
		    !path_is_within(record->workspace, real))
			strings_add(&record->excluded, real);
}

int coverage_plan(struct record *record, struct sandbox *sandbox,
		  const struct session_settings *settings, struct error *why)
{
	static const struct strings none;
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
				   .started_ms = clock_unix_ms() };
	record->turn_id = xstrdup(settings->resumes ?: record->id);
	record->roots[record->root_count++].path = xstrdup(top);
	if (sandbox->git_common && !path_is_within(sandbox->git_common, top))
		record->roots[record->root_count++] =
			(struct record_root){ xstrdup(sandbox->git_common), true };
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

static void list_writable(const struct record *record, const struct session_settings *settings,
			  struct strings *dirs)
{
	for (size_t i = 0; i < settings->writable.count; i++) {
		AUTO_FREE char *given = path_with_home(settings->writable.items[i]);
		AUTO_FREE char *path = path_join(record->workspace, given);
		AUTO_FREE char *real = realpath(path, NULL);

		if (real)
			strings_add(dirs, real);
	}
}

bool coverage_has_gap(const struct record *record, const struct session_settings *settings)
{
	AUTO_STRINGS struct strings dirs = { 0 };

	list_writable(record, settings, &dirs);
	for (size_t i = 0; i < dirs.count; i++)
		if (!path_is_within(dirs.items[i], record->workspace))
			return true;
	return settings->unconfined;
}

enum tree_store_place coverage_choose_store(const struct record *record,
					    const struct session_settings *settings)
{
	AUTO_FREE char *state = path_user_dir(USER_STATE), *real = realpath(state ?: "", NULL);
	AUTO_STRINGS struct strings dirs = { 0 };

	list_writable(record, settings, &dirs);
	for (size_t i = 0; i < record->root_count; i++)
		strings_add(&dirs, record->roots[i].path);
	return real && (path_is_within_any(real, &dirs) || path_is_within_any(state, &dirs)) ?
		       STORE_APART :
		       STORE_IN_STATE;
}
