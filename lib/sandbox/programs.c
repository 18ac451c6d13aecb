/* Finds the installations that the programs on PATH belong to, by their links and "#!" lines. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/plan.h"

enum { STEPS_MAX = 12 };

/* A directory with one of these is a single installation: of Python, conda, Go or Java. */
static const char *const marks[] = { "pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg" };
/* Any other prefix may be a project of the user's, and so only these parts are granted. */
static const char *const prefix_parts[] = { "lib", "lib64", "libexec", "include", "share" };

struct search {
	struct sandbox *sandbox;
	struct strings seen;	/* directories whose installation has been granted */
	struct strings scanned; /* directories of PATH */
	size_t system_rules;	/* the first rules, which cover the system's own programs */
};

static bool grant_installation(struct search *search, const char *dir, int steps);
static void follow_program(struct search *search, const char *path, int steps);

static char *parent_of(const char *path)
{
	return xstrndup(path, (size_t)MAX(strrchr(path, '/') - path, 1));
}

static bool has(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);

	return access(path, F_OK) == 0;
}

static bool grant(const struct search *search, const char *dir, const char *name)
{
	AUTO_FREE char *path = name ? path_join(dir, name) : xstrdup(dir);
	AUTO_FREE char *real = sandbox_grant_found(search->sandbox, path, PATH_RULE_SYSTEM);

	return real;
}

static bool is_system(const struct search *search, const char *path)
{
	for (size_t i = 0; i < search->system_rules; i++) {
		const struct path_rule *rule = &search->sandbox->rules[i];

		if (rule->kind == PATH_RULE_SYSTEM &&
		    path_is_within(path, rule->alias ?: rule->path))
			return !path_is_within(path, search->sandbox->home ?: "/dev/null");
	}
	return false;
}

/* Whether it holds the files of many programs, with their credentials. */
static bool is_shared(const struct sandbox *sandbox, const char *prefix)
{
	AUTO_FREE char *real = sandbox_resolve_trusted(sandbox, prefix);

	return !real || path_is_within(sandbox->home ?: "/", real) ||
	       fnmatch("@(.local|.config|.cache|share)", basename(real), FNM_EXTMATCH) == 0;
}

static bool is_marked(const char *prefix)
{
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (has(prefix, marks[i]))
			return !has(prefix, ".git");
	return false;
}

/* A virtual environment may have a copy of its interpreter, which then finds its library by this.
 */
static void grant_base_python(struct search *search, const char *prefix, int steps)
{
	AUTO_FREE char *path = path_join(prefix, "pyvenv.cfg");
	AUTO_FREE char *real = sandbox_grant_found(search->sandbox, path, PATH_RULE_SYSTEM);
	AUTO_BUF struct buf text = { 0 };

	if (!real || file_read(real, &text, 16 * KIB, &(struct error){ 0 }) < 0)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));) {
		const char *dir = text_after(line, "home = ");

		if (dir && text_equal(strrchr(dir, '/'), "/bin") && !is_system(search, dir) &&
		    !strings_contain(&search->seen, dir))
			grant_installation(search, dir, steps);
	}
}

/* Returns whether the directory's programs come from one installation, which is granted now. */
static bool grant_installation(struct search *search, const char *dir, int steps)
{
	AUTO_FREE char *prefix = parent_of(dir);
	AUTO_FREE char *python = path_join(dir, "python");
	AUTO_FREE char *git_config = path_join(prefix, "etc/gitconfig");
	bool is_own = !is_shared(search->sandbox, prefix);
	/* A version manager keeps its installations beside its shims. */
	bool is_whole = is_own && (text_equal(basename(dir), "shims") || is_marked(prefix)) &&
			grant(search, prefix, NULL);

	strings_add(&search->seen, dir);
	if (!is_whole && (!grant(search, dir, NULL) || !text_equal(basename(dir), "bin")))
		return false;
	for (size_t i = 0; !is_whole && i < COUNT_OF(prefix_parts); i++)
		if (is_own || !text_equal(prefix_parts[i], "share"))
			grant(search, prefix, prefix_parts[i]);
	grant_base_python(search, prefix, steps + 1);
	if (has(dir, "git"))
		sandbox_grant_git_config(search->sandbox, git_config);
	follow_program(search, python, steps + 1);
	return is_whole;
}

/* The program that a "#!" line names, or NULL. */
static char *interpreter_of(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	char line[256] = "";

	if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || !text_after(line, "#!"))
		return NULL;
	const char *start = line + strlen("#!") + strspn(line + strlen("#!"), " \t");

	return start[0] == '/' ? xstrndup(start, strcspn(start, " \t\r\n")) : NULL;
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

/* Outside a bin directory, a program's neighbours may be the user's documents. */
static void grant_program(struct search *search, const char *path, int steps)
{
	AUTO_FREE char *dir = parent_of(path);
	const char *modules = strstr(path, "/node_modules/");
	AUTO_FREE char *above = modules ? xstrndup(path, (size_t)(modules - path)) : NULL;

	if (above)
		grant(search, above, "node_modules");
	else if (!text_equal(basename(dir), "bin"))
		grant(search, path, NULL);
	else if (!strings_contain(&search->seen, dir))
		grant_installation(search, dir, steps);
}

/* Grants what a program leads to: one link or interpreter at a time, since a mount is needed for
 * each place on the way. */
static void follow_program(struct search *search, const char *path, int steps)
{
	char target[PATH_MAX] = "";
	bool is_link = readlink(path, target, sizeof target - 1) > 0;
	AUTO_FREE char *interpreter = is_link || errno != EINVAL ? NULL : interpreter_of(path);
	const char *named = is_link ? target : interpreter;

	if (!named || steps > STEPS_MAX || is_system(search, named))
		return;
	AUTO_FREE char *dir = parent_of(path);
	AUTO_FREE char *real_dir = sandbox_resolve_trusted(search->sandbox, dir);

	if (!real_dir || sandbox_is_untrusted(search->sandbox, real_dir))
		return;
	AUTO_FREE char *next = path_from_relative(real_dir, text_after(named, "./") ?: named);

	if (!is_program(next))
		return;
	grant_program(search, next, steps);
	follow_program(search, next, steps + 1);
}

static void follow_programs(struct search *search, const char *dir, bool links_only)
{
	AUTO_FREE char *ours = path_installed("bin", &(struct error){ 0 });
	DIR *entries = opendir(dir);

	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		AUTO_FREE char *path = path_join(dir, entry->d_name);
		bool is_ours = text_equal(dir, ours) && text_after(entry->d_name, "agent-");

		if (entry->d_type != DT_DIR && !is_ours && !(links_only && entry->d_type == DT_REG))
			follow_program(search, path, 0);
	}
	if (entries)
		closedir(entries);
}

void sandbox_plan_programs(struct sandbox *sandbox, size_t system_rules)
{
	struct search search = { sandbox, .system_rules = system_rules };
	/* Installers use ~/.local/bin, and the PATH of cron and CI often lacks it. */
	AUTO_FREE char *dirs =
		xasprintf("%s:%s/.local/bin", environment_get(&sandbox->environment, "PATH") ?: "",
			  sandbox_named_home(sandbox) ?: "");

	for (char *rest = dirs, *dir; (dir = strsep(&rest, ":"));) {
		for (size_t end = strlen(dir); end > 1 && dir[end - 1] == '/';)
			dir[--end] = '\0';
		if (text_equal(dir, "/usr/local/bin"))
			follow_programs(&search, dir, true);
		else if (dir[0] == '/' && !is_system(&search, dir) &&
			 !strings_contain(&search.scanned, dir) && access(dir, F_OK) == 0 &&
			 !grant_installation(&search, dir, 0))
			follow_programs(&search, dir, false);
		strings_add(&search.scanned, dir);
	}
	strings_release(&search.seen);
	strings_release(&search.scanned);
}
