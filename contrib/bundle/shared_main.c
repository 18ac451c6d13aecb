/*
 * In the bundle, the programs that are alive during every run are hard links to one file. Most of
 * their code is the same, and so is in memory only once. bundle.mk renames each main.
 */
#include <limits.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

typedef int main_function(int argc, char **argv);
main_function run_main, tools_main, session_main, render_main;

static const struct {
	const char *name;
	main_function *main;
} programs[] = {
	{ "agent-run", run_main },
	{ "agent-tools", tools_main },
	{ "agent-session", session_main },
	{ "agent-render", render_main },
};

int main(int argc, char **argv)
{
	char path[PATH_MAX] = "";
	struct error why;

	/* argv[0] will not do, since a symbolic link to a program may have any name. */
	if (readlink("/proc/self/exe", path, sizeof path - 1) > 0)
		for (size_t i = 0; i < COUNT_OF(programs); i++)
			if (text_after(basename(path), programs[i].name))
				return programs[i].main(argc, argv);
	error_set(&why, FAULT_BAD_CONFIG, "%s must keep its name; make a symbolic link for another",
		  path);
	return error_report(&why);
}
