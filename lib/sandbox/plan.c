/* From the flags to a list of path rules. */
#include "sandbox/plan.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/placeholder.h"

enum { LINKS_MAX = 40 };

/* A copy of a path that is resolved already, which one system call shows; else NULL. */
static char *resolve_plain(const char *path, bool *is_missing)
{
	AUTO_CLOSE int direct = sandbox_open_planned(path);

	*is_missing = direct < 0 && errno == ENOENT;
	return direct >= 0 && !strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/..") &&
			       !strchr("/.", path[strlen(path) - 1]) ?
		       xstrdup(path) :
		       NULL;
}

/* As realpath, which takes a system call for each directory: too slow for a hundred candidates. */
static char *resolve(const char *path)
{
	bool is_missing;

	return resolve_plain(path, &is_missing) ?: (is_missing ? NULL : realpath(path, NULL));
}

bool sandbox_is_untrusted(const struct sandbox *sandbox, const char *path)
{
	return path_is_within(path, sandbox->repository) || sandbox_may_write(sandbox, path);
}

char *sandbox_resolve_trusted(const struct sandbox *sandbox, const char *path)
{
	bool is_missing;
	char *plain = resolve_plain(path, &is_missing);

	if (plain || is_missing)
		return plain;
	AUTO_BUF struct buf real = { 0 }, rest = { 0 };

	buf_puts(&rest, path);
	for (int links = 0; rest.length > 0;) {
		AUTO_FREE char *name = xstrndup(rest.data, strcspn(rest.data, "/"));
		size_t before = real.length;
		char target[PATH_MAX] = "";

		buf_drop_front(&rest, MIN(strlen(name) + 1, rest.length));
		if (text_equal(name, "..") && before > 0)
			buf_truncate(&real, (size_t)(strrchr(real.data, '/') - real.data));
		if (!name[0] || text_equal(name, ".") || text_equal(name, ".."))
			continue;
		buf_printf(&real, "/%s", name);
		if (readlink(real.data, target, sizeof target - 1) < 0) {
			if (errno != EINVAL)
				return NULL;
			continue;
		}
		if (++links > LINKS_MAX || sandbox_is_untrusted(sandbox, real.data))
			return NULL;
		AUTO_FREE char *remaining = buf_detach(&rest);

		buf_truncate(&real, target[0] == '/' ? 0 : before);
		buf_printf(&rest, "%s/%s", target, remaining);
	}
	return real.length > 0 ? buf_detach(&real) : xstrdup("/");
}

void sandbox_add_rule(struct sandbox *sandbox, const char *path, enum path_rule_kind kind)
{
	char *real = resolve(path);

	if (real)
		*PUSH(sandbox->rules, sandbox->rule_count) = (struct path_rule){
			.path = real,
			.alias = text_equal(path, real) ? NULL : xstrdup(path),
			.kind = kind,
		};
}

bool sandbox_rules_cover(const struct sandbox *sandbox, const char *path, enum path_rule_kind first,
			 enum path_rule_kind last)
{
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if (rule->kind >= first && rule->kind <= last && path_is_within(path, rule->path))
			return true;
	}
	return false;
}

bool sandbox_may_write(const struct sandbox *sandbox, const char *path)
{
	return sandbox_rules_cover(sandbox, path, PATH_RULE_PRODUCTS, PATH_RULE_WRITABLE);
}

bool sandbox_is_offline(const struct sandbox *sandbox)
{
	return !sandbox->network && !sandbox->allows_hosts;
}

void sandbox_add_control(struct sandbox *sandbox, const char *path)
{
	strings_add(&sandbox->controls, path);
	sandbox_add_rule(sandbox, path, PATH_RULE_PROTECTED);
}

bool sandbox_lifts_within(const struct sandbox *sandbox, const char *path)
{
	for (size_t i = 0; i < sandbox->lifted.count; i++)
		if (path_is_within(sandbox->lifted.items[i], path))
			return true;
	return false;
}

static void release_rule(struct path_rule *rule)
{
	free(rule->path);
	free(rule->alias);
	free(rule->link);
}

void sandbox_remove_protection(struct sandbox *sandbox, const char *path)
{
	for (size_t i = sandbox->rule_count; i-- > 0;) {
		struct path_rule *rule = &sandbox->rules[i];

		if (rule->kind != PATH_RULE_PROTECTED || !text_equal(rule->path, path))
			continue;
		release_rule(rule);
		*rule = sandbox->rules[--sandbox->rule_count];
		sandbox->rules[sandbox->rule_count] = (struct path_rule){ 0 };
	}
}

void sandbox_guard_code(struct sandbox *sandbox, const char *path)
{
	/* Every process gets the path as a mount point, so that no tool can remove it from /tmp. */
	sandbox_add_rule(sandbox, path, PATH_RULE_SYSTEM);
	sandbox_add_control(sandbox, path);
}

bool sandbox_hides(const struct sandbox *sandbox, const char *path)
{
	bool hides_any = false;

	for (size_t i = 0; i < sandbox->rule_count; i++)
		hides_any |= sandbox->rules[i].kind == PATH_RULE_HIDDEN;
	AUTO_FREE char *real = hides_any ? resolve(path) : NULL;

	return real && sandbox_rules_cover(sandbox, real, PATH_RULE_HIDDEN, PATH_RULE_HIDDEN);
}

/* Rights add up along a path, so Landlock cannot hide what lies in a writable directory. A copy can
 * leave it out, though then the checks lack it too. */
const char *sandbox_find_unhideable(const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];
		bool is_left_out = sandbox->is_for_copy && !rule->spares_checks &&
				   path_is_within(rule->path, sandbox->repository);

		if (rule->kind == PATH_RULE_HIDDEN && !is_left_out &&
		    sandbox_may_write(sandbox, rule->path))
			return rule->path;
	}
	return NULL;
}

bool sandbox_add_readable(struct sandbox *sandbox, const char *path)
{
	if (sandbox_hides(sandbox, path))
		return false;
	sandbox_add_rule(sandbox, path, PATH_RULE_READABLE);
	return true;
}

bool sandbox_add_writable(struct sandbox *sandbox, const char *path)
{
	if (sandbox_hides(sandbox, path))
		return false;
	sandbox_add_rule(sandbox, path, PATH_RULE_WRITABLE);
	return true;
}

static char *find_home(void)
{
	const char *home = getenv("HOME");

	if (!home || home[0] != '/') {
		const struct passwd *user = getpwuid(geteuid());

		home = user ? user->pw_dir : NULL;
	}
	return home ? realpath(home, NULL) : NULL;
}

const char *sandbox_named_home(const struct sandbox *sandbox)
{
	const char *named = getenv("HOME");

	return named && named[0] == '/' ? named : sandbox->home;
}

static bool is_dir(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool sandbox_shows_hidden_names(const struct sandbox *sandbox)
{
	for (size_t i = 0; !sandbox->is_for_copy && i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == PATH_RULE_HIDDEN && sandbox->rules[i].shows_names &&
		    is_dir(sandbox->rules[i].path))
			return true;
	return false;
}

static int find_workspace(struct sandbox *sandbox, const char *cwd, struct error *why)
{
	sandbox->home = find_home();
	sandbox->workspace = realpath(cwd ?: ".", NULL);
	if (!sandbox->workspace)
		return error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", cwd ?: ".");
	if (!is_dir(sandbox->workspace))
		return error_set(why, FAULT_BAD_INVOCATION, "--cwd %s: not a directory", cwd);
	if (!cwd && path_is_within(sandbox->home ?: "/", sandbox->workspace))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"the workspace %s is or holds the home directory; "
			"change to a project's directory, or name the workspace with --cwd",
			sandbox->workspace);
	return 0;
}

/* Config files have no shell to expand "~/". */
static char *absolute(const struct sandbox *sandbox, const char *given)
{
	if (sandbox->home && given[0] == '~' && (given[1] == '/' || !given[1]))
		return xasprintf("%s%s", sandbox->home, given + 1);
	return path_join(sandbox->workspace, given);
}

bool sandbox_is_link_out(const struct sandbox *sandbox, const char *path, const char *real)
{
	return path_is_within(path, sandbox->workspace) && !strstr(path, "/..") &&
	       !path_is_within(real, sandbox->workspace);
}

/* Resolves as much of a missing path as exists. A name with an extension is taken for a file's.
 * On failure the path is NULL, and errno is the cause. */
static struct placeholder resolve_missing(const char *path)
{
	AUTO_FREE char *start = xstrdup(path);
	AUTO_FREE char *rest = xstrdup("");
	struct placeholder found = { .is_dir =
					     !*basename(path) || !strchr(basename(path) + 1, '.') };
	struct stat status;

	while (start[0] && lstat(start, &status) < 0) {
		const char *name = basename(start);

		if (errno != ENOENT || text_equal(name, ".."))
			return found;
		if (name[0] && !text_equal(name, ".")) {
			AUTO_FREE char *shorter = rest;

			rest = xasprintf("/%s%s", name, shorter);
			found.made_names++;
		}
		*strrchr(start, '/') = '\0';
	}
	AUTO_FREE char *real = realpath(start[0] ? start : "/", NULL);

	if (real)
		found.path = path_join(real, rest + (rest[0] == '/'));
	return found;
}

static int check_writable(const struct sandbox *sandbox, const char *given, const char *real,
			  struct error *why)
{
	struct stat status;

	if (path_is_within_any(real, &sandbox->run_files))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--writable %s is a file of the run, and always read-only to tools", given);
	if (stat(real, &status) == 0 && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--writable %s is neither a directory nor a regular file", given);
	return 0;
}

static int plan_grant(struct sandbox *sandbox, const char *given, enum path_rule_kind kind,
		      struct error *why)
{
	bool writes = kind == PATH_RULE_WRITABLE;
	const char *flag = writes ? "--writable" : "--readable";
	AUTO_FREE char *path = absolute(sandbox, given);
	AUTO_FREE char *real = realpath(path, NULL);

	if (!given[0])
		return error_set(why, FAULT_BAD_INVOCATION, "%s needs a path, not ''", flag);
	if (!real && errno == ENOENT && writes) {
		struct placeholder missing = resolve_missing(path);

		if (missing.path) {
			real = xstrdup(missing.path);
			*PUSH(sandbox->placeholders, sandbox->placeholder_count) = missing;
		}
	}
	if (!real && errno == ENOENT)
		return error_set(why, FAULT_BAD_INVOCATION, "%s %s does not exist; create it first",
				 flag, given);
	if (!real)
		return error_sys(why, FAULT_BAD_INVOCATION, "%s %s", flag, given);
	if (sandbox_is_link_out(sandbox, path, real))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s %s is a link out of the workspace; if you mean %s, name that",
				 flag, given, real);
	if (writes && check_writable(sandbox, given, real, why) < 0)
		return -1;
	if (writes)
		strings_add(&sandbox->lifted, real);
	if (!writes || is_dir(real))
		sandbox_add_rule(sandbox, path, kind);
	strings_add(&sandbox->granted, real);
	return 0;
}

static bool is_below_any(const char *path, const struct strings *dirs)
{
	for (size_t i = 0; i < dirs->count; i++)
		if (path_is_within(path, dirs->items[i]) && !text_equal(path, dirs->items[i]))
			return true;
	return false;
}

/* In a writable directory, a file or a missing path needs no rule, which would pin it in place. */
static void plan_remaining_writable(struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->lifted.count; i++) {
		const char *path = sandbox->lifted.items[i];

		if (!is_dir(path) && !is_below_any(path, &sandbox->lifted))
			*PUSH(sandbox->rules, sandbox->rule_count) =
				(struct path_rule){ .path = xstrdup(path),
						    .kind = PATH_RULE_WRITABLE };
	}
	for (size_t i = 0; i < sandbox->placeholder_count; i++)
		if (is_below_any(sandbox->placeholders[i].path, &sandbox->lifted))
			sandbox->placeholders[i].made_names = 0;
}

/* A protected directory that holds a lifted path gets no mount either, and is left to the watch. */
static void lift_protection(struct sandbox *sandbox)
{
	for (size_t i = 0; sandbox->lifted.count > 0 && i < sandbox->controls.count; i++) {
		AUTO_FREE char *real = resolve(sandbox->controls.items[i]);

		if (real && sandbox_lifts_within(sandbox, real))
			sandbox_remove_protection(sandbox, real);
	}
}

static int plan_protected(struct sandbox *sandbox, const struct strings *patterns,
			  struct error *why)
{
	for (size_t i = 0; patterns && i < patterns->count; i++) {
		AUTO_FREE char *pattern = path_with_home(patterns->items[i]);

		if (sandbox->mode == SANDBOX_NONE)
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"--protect cannot be enforced with --sandbox none; drop one of them");
		if (sandbox_plan_protected(sandbox, pattern, why) < 0)
			return -1;
	}
	return 0;
}

/* Agents also look for these in each directory above the workspace, but tools cannot write there.
 */
static void plan_agent_files(struct sandbox *sandbox)
{
	static const char *const skill_parents[] = { SKILL_PARENTS };

	strings_addf(&sandbox->agent_files, "%s/.agent", sandbox->workspace);
	strings_addf(&sandbox->agent_files, "%s/.mcp.json", sandbox->workspace);
	for (size_t i = 0; i < COUNT_OF(skill_parents); i++)
		if (!text_equal(skill_parents[i], ".agent"))
			strings_addf(&sandbox->agent_files, "%s/%s/skills", sandbox->workspace,
				     skill_parents[i]);
}

void sandbox_add_settings_file(struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *full = absolute(sandbox, path);
	AUTO_FREE char *real = resolve(full);

	sandbox_add_control(sandbox, full);
	if (real && !text_equal(real, full))
		strings_add(&sandbox->controls, real);
}

static int plan_hidden(struct sandbox *sandbox, const char *given, struct error *why)
{
	AUTO_FREE char *path = absolute(sandbox, given);
	AUTO_FREE char *real = realpath(path, NULL);

	if (text_equal(real, sandbox->workspace))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--hide %s is the workspace itself; name what to hide in it",
				 given);
	if (real && (path_is_within(real, "/proc") || path_is_within(real, "/dev")) &&
	    !text_after(real, "/dev/shm/"))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--hide %s: /proc and /dev cannot be hidden", given);
	sandbox_add_rule(sandbox, path, PATH_RULE_HIDDEN);
	return 0;
}

/* The file need not exist yet. It is protected from each worker that starts once it exists. */
static void plan_run_file(struct sandbox *sandbox, const char *given)
{
	AUTO_FREE char *path = absolute(sandbox, given);
	char *real = realpath(path, NULL);

	if (!real) {
		char *slash = strrchr(path, '/');

		*slash = '\0';
		AUTO_FREE char *dir = realpath(path, NULL);

		real = path_join(dir ?: path, slash + 1);
	}
	strings_add(&sandbox->run_files, real);
	*PUSH(sandbox->rules, sandbox->rule_count) =
		(struct path_rule){ .path = real, .kind = PATH_RULE_PROTECTED };
}

/* An untrusted checkout asks for these, so they must take nothing from a check. That is why they
 * are planned last: an earlier hidden path would keep other paths from being granted. */
static int plan_hidden_from_model(struct sandbox *sandbox, const struct strings *paths,
				  struct error *why)
{
	size_t first = sandbox->rule_count;

	for (size_t i = 0; paths && i < paths->count; i++)
		if (plan_hidden(sandbox, paths->items[i], why) < 0)
			return -1;
	for (size_t i = first; i < sandbox->rule_count; i++)
		sandbox->rules[i].spares_checks = true;
	return 0;
}

static int plan_rules(struct sandbox *sandbox, const struct sandbox_request *request,
		      struct error *why)
{
	enum path_rule_kind kind = request->mode == SANDBOX_READONLY ? PATH_RULE_READABLE :
				   request->writable->count	     ? PATH_RULE_PRODUCTS :
								       PATH_RULE_WRITABLE;
	AUTO_FREE char *settings = absolute(sandbox, ".agent");
	int status = 0;

	/* Hidden paths come first, so that no default grants anything inside them. */
	for (size_t i = 0; i < request->hide->count && status == 0; i++)
		status = plan_hidden(sandbox, request->hide->items[i], why);
	sandbox_plan_repository(sandbox, kind);
	sandbox_add_rule(sandbox, sandbox->workspace, kind);
	sandbox_add_control(sandbox, settings);
	plan_agent_files(sandbox);
	for (size_t i = 0; i < request->run_files->count; i++)
		plan_run_file(sandbox, request->run_files->items[i]);
	for (size_t i = 0; i < request->readable->count && status == 0; i++)
		status = plan_grant(sandbox, request->readable->items[i], PATH_RULE_READABLE, why);
	for (size_t i = 0; i < request->writable->count && status == 0; i++)
		status = plan_grant(sandbox, request->writable->items[i], PATH_RULE_WRITABLE, why);
	if (status < 0)
		return -1;
	plan_remaining_writable(sandbox);
	lift_protection(sandbox);
	/* The defaults come after the grants, since what tools can write may not steer them. */
	sandbox_plan_system(sandbox);
	if (plan_protected(sandbox, request->protect, why) < 0 ||
	    plan_hidden_from_model(sandbox, request->hide_from_model, why) < 0)
		return -1;
	/* Otherwise Landlock would not let tools list any directory above it, up to the top. */
	for (size_t i = 0; i < sandbox->rule_count; i++)
		sandbox->rules[i].shows_names =
			path_is_within(sandbox->rules[i].path, sandbox->repository);
	return 0;
}

static int check_mode(const struct sandbox_request *request, struct error *why)
{
	bool hides = request->hide->count > 0 ||
		     (request->hide_from_model && request->hide_from_model->count > 0);

	if (request->mode == SANDBOX_NONE && (request->writable->count || hides))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s cannot be enforced with --sandbox none; drop one of them",
				 hides ? "--hide" : "--writable");
	if (request->mode == SANDBOX_READONLY && request->writable->count)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--writable contradicts --sandbox readonly; drop one of them");
	return 0;
}

int sandbox_plan(struct sandbox *sandbox, const struct sandbox_request *request, struct error *why)
{
	sandbox->mode = request->mode;
	sandbox->network = request->network || request->mode == SANDBOX_NONE;
	sandbox->allows_hosts = request->allow_hosts && request->allow_hosts->count > 0;
	sandbox->max_memory = request->max_memory;
	sandbox->is_for_copy = request->is_for_copy;
	sandbox->landlock_abi = sandbox_landlock_abi();
	if (check_mode(request, why) < 0 || find_workspace(sandbox, request->cwd, why) < 0 ||
	    sandbox_plan_environment(sandbox, request->env, why) < 0)
		return -1;
	return plan_rules(sandbox, request, why);
}

void sandbox_release(struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->rule_count; i++)
		release_rule(&sandbox->rules[i]);
	free(sandbox->rules);
	for (size_t i = 0; i < sandbox->placeholder_count; i++)
		free(sandbox->placeholders[i].path);
	free(sandbox->placeholders);
	free(sandbox->open_ports);
	free(sandbox->workspace);
	free(sandbox->repository);
	free(sandbox->home);
	free(sandbox->git_dir);
	free(sandbox->git_common);
	free(sandbox->scratch_copy);
	strings_release(&sandbox->git_configs);
	free(sandbox->moved_from);
	strings_release(&sandbox->controls);
	strings_release(&sandbox->run_files);
	strings_release(&sandbox->agent_files);
	strings_release(&sandbox->protected);
	strings_release(&sandbox->lifted);
	strings_release(&sandbox->granted);
	strings_release(&sandbox->environment);
}
