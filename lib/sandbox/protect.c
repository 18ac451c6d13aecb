/* Expands the patterns of --protect. */
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/glob.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/internal.h"

struct expansion {
	struct strings *matches;
	const char *glob;
	size_t base_length; /* of the directory at which the glob starts */
};

/* Follows no link. A directory that matches stands for all that it holds. */
static void expand(const struct expansion *expansion, const char *dir, size_t depth_left)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(dir, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		const char *name = entry->d_name;
		AUTO_FREE char *path = path_join(dir, name);
		struct stat status;

		if (text_equal(name, ".") || text_equal(name, "..") || text_equal(name, ".git"))
			continue;
		if (glob_covers(expansion->glob, path + expansion->base_length))
			strings_add(expansion->matches, path);
		else if (depth_left > 1 && entry->d_type != DT_REG && lstat(path, &status) == 0 &&
			 S_ISDIR(status.st_mode))
			expand(expansion, path, depth_left - 1);
	}
}

static int add_matches(struct sandbox *sandbox, const char *pattern, struct error *why)
{
	size_t plain = strcspn(pattern, GLOB_WILDCARDS), before = sandbox->protected.count;
	size_t depth = 1;

	while (plain > 0 && pattern[plain - 1] != '/')
		plain--;
	for (const char *at = pattern + plain; *at; at++)
		depth += *at == '/';
	AUTO_FREE char *start = xstrndup(pattern, plain);
	AUTO_FREE char *joined = path_join(sandbox->workspace, start);
	AUTO_FREE char *base = realpath(joined, NULL);

	if (base && plain > 0 && text_equal(pattern + plain, "**"))
		strings_add(&sandbox->protected, base);
	else if (base)
		expand(&(struct expansion){ &sandbox->protected, pattern + plain, strlen(base) },
		       base, strstr(pattern, "**") ? SIZE_MAX : depth);
	if (sandbox->protected.count > before)
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION,
			 "--protect %s matches no file; a pattern starts at the workspace, "
			 "and **/ stands for any directories",
			 pattern);
}

int sandbox_plan_protected(struct sandbox *sandbox, const char *pattern, struct error *why)
{
	AUTO_FREE char *path = path_join(sandbox->workspace, pattern);
	AUTO_FREE char *real = realpath(path, NULL);

	if (real && path_is_within(sandbox->workspace, real))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--protect '%s' is the whole workspace; use --sandbox readonly",
				 pattern);
	if (real && strings_contain(&sandbox->lifted, real))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--protect %s contradicts --writable; drop one of them", pattern);
	if (!real && strpbrk(pattern, GLOB_WILDCARDS))
		return add_matches(sandbox, pattern, why);
	strings_add(&sandbox->protected, path);
	return 0;
}
