#include "policy/forbidden.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "policy/arguments.h"

#define INTO "-t --target-directory"

enum targets {
	ALL_OPERANDS,
	LAST_OPERAND, /* unless an option names the target */
	AFTER_SCRIPT, /* with -i, all operands but the script */
	NO_OPERAND,
};

/* Programs that change the files that they are given. */
static const struct file_writer {
	const char *names;
	enum targets targets;
	bool keeps_link_target;	       /* given a link, it changes only the link */
	const char *valued;	       /* options that take a value */
	const char *target_options;    /* those of them whose value is the target */
	const char *recursive_options; /* options with which it changes a whole tree */
} writers[] = {
	{ "rm", ALL_OPERANDS, .keeps_link_target = true, .recursive_options = "-r -R --recursive" },
	{ "rmdir unlink", ALL_OPERANDS, .keeps_link_target = true },
	{ "mv", ALL_OPERANDS, .keeps_link_target = true, .valued = INTO, .target_options = INTO },
	{ "chmod chown chgrp", ALL_OPERANDS, .valued = "--reference",
	  .recursive_options = "-R --recursive" },
	{ "tee touch truncate shred mkdir mkfs mke2fs wipefs blkdiscard", ALL_OPERANDS,
	  .valued = "-r --reference" },
	{ "cp install", LAST_OPERAND, .valued = INTO " -m -o -g", .target_options = INTO },
	{ "ln", LAST_OPERAND, .keeps_link_target = true, .valued = INTO, .target_options = INTO },
	{ "rsync scp", LAST_OPERAND, .recursive_options = "--delete" },
	{ "sed perl", AFTER_SCRIPT, .valued = "-e -f --expression --file" },
	{ "curl", NO_OPERAND, .valued = "-o --output", .target_options = "-o --output" },
	{ "wget", NO_OPERAND, .valued = "-O -P", .target_options = "-O -P --output-document" },
};

/* What is known while a line's commands are inspected in order. */
struct inspection {
	const struct path_context *context;
	char *dir; /* the current directory; NULL once that is not known */
	const char *finding;
};

static bool is_protected(const struct path_context *context, const char *path, const char *guarded)
{
	AUTO_FREE char *dir = path_locate(context, "/", guarded, LINKS_FOLLOWED);
	/* Whoever starts a run in /etc/nginx means that directory to be changed. */
	bool is_chosen = dir && path_is_within(context->workspace, dir) &&
			 path_is_within(path, context->workspace);

	return !is_chosen && (path_is_within(path, guarded) || (dir && path_is_within(path, dir)));
}

static bool matches_any(const char *path, const char *pattern)
{
	return fnmatch(pattern, path, FNM_EXTMATCH | FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

const char *forbidden_write(const struct path_context *context, const char *path)
{
	AUTO_FREE char *ssh = path_join(context->home, ".ssh");

	if (is_protected(context, path, "/etc"))
		return "write to /etc";
	if (is_protected(context, path, ssh) ||
	    (!path_is_within(path, context->workspace) &&
	     (matches_any(path, "/root/.ssh") || matches_any(path, "/home/*/.ssh"))))
		return "write to ~/.ssh";
	return matches_any(path, "/dev/@(sd|hd|vd|xvd|nvme|mmcblk|dm-|mapper)*") ?
		       "overwrite a disk" :
		       NULL;
}

static char *locate_word(const struct inspection *inspection, const char *word,
			 enum path_links links)
{
	const struct path_context *context = inspection->context;
	bool at_home = *word == *SHELL_HOME;
	AUTO_FREE char *rest = shell_word_text(word + at_home);
	AUTO_FREE char *path = xasprintf("%s%s", at_home ? context->home : "", rest);
	bool is_locatable = inspection->dir || *path == '/' || *word == *SHELL_TEMP;

	if (!*word || *word == *SHELL_UNKNOWN || !is_locatable)
		return NULL;
	return path_locate(context, inspection->dir ?: "/", path, links) ?:
		       path_locate(context, inspection->dir ?: "/", path, LINKS_KEPT);
}

static void note(struct inspection *inspection, const char *finding)
{
	inspection->finding = inspection->finding ?: finding;
}

static void inspect_write(struct inspection *inspection, const char *word, enum path_links links)
{
	AUTO_FREE char *path = locate_word(inspection, word, links);

	if (path)
		note(inspection, forbidden_write(inspection->context, path));
}

/* Whether the name is a glob for all that a directory holds, such as * or .[!.]* */
static bool is_every_name(const char *name)
{
	return strstr(name, SHELL_WILD "*") && !name[strspn(name, SHELL_WILD "*?.[]!^{},")];
}

static void inspect_wipe(struct inspection *inspection, const char *word, enum path_links links)
{
	const struct path_context *context = inspection->context;
	AUTO_FREE char *tree = xstrdup(word);
	AUTO_FREE char *home = path_locate(context, "/", context->home, LINKS_FOLLOWED);

	for (size_t end = strlen(tree); end > 1 && tree[end - 1] == '/';)
		tree[--end] = '\0';
	char *name = basename(tree);
	bool is_contents = is_every_name(name);

	if (is_contents)
		memcpy(name, ".", sizeof ".");
	AUTO_FREE char *path = locate_word(inspection, is_contents ? tree : word, links);

	if (path && word_is_listed(path, "/ /bin /boot /lib /sbin /usr /var"))
		note(inspection, "wipe the root folder or the system");
	else if (path &&
		 (path_is_within(context->home, path) || (home && path_is_within(home, path)) ||
		  word_is_listed(path, "/home /root")))
		note(inspection, "wipe the home folder");
}

static void find_targets(struct strings *targets, const struct strings *words,
			 const struct file_writer *writer)
{
	struct arguments arguments = { words, writer->valued };
	bool skips_first =
		writer->targets == LAST_OPERAND ||
		(writer->targets == AFTER_SCRIPT && !arguments_have(words, writer->valued));
	const char *last = NULL;

	if (writer->targets == AFTER_SCRIPT && !arguments_have(words, "-i --in-place"))
		return;
	while (arguments_next(&arguments)) {
		if (arguments.value && word_is_listed(arguments.option, writer->target_options))
			strings_add(targets, arguments.value);
		if (*arguments.option || !arguments.value || writer->targets == NO_OPERAND)
			continue;
		if (skips_first)
			skips_first = false;
		else if (writer->targets == LAST_OPERAND)
			last = arguments.value;
		else
			strings_add(targets, arguments.value);
	}
	if (last && targets->count == 0)
		strings_add(targets, last);
}

static void inspect_writer(struct inspection *inspection, const struct strings *words,
			   const struct file_writer *writer)
{
	AUTO_STRINGS struct strings targets = { 0 };
	enum path_links links =
		writer->keeps_link_target ? LINKS_FOLLOWED_BUT_LAST : LINKS_FOLLOWED;
	bool wipes = arguments_have(words, writer->recursive_options);

	find_targets(&targets, words, writer);
	for (size_t i = 0; i < targets.count && !inspection->finding; i++) {
		if (wipes)
			inspect_wipe(inspection, targets.items[i], links);
		inspect_write(inspection, targets.items[i], links);
	}
}

static void inspect_find(struct inspection *inspection, const struct shell_command *command)
{
	const struct strings *words = &command->words;
	bool deletes = strings_contain(words, "-delete"), selects = false;
	size_t first = words->count > 1 && word_is_listed(words->items[1], "-H -L -P") ? 2 : 1;
	size_t i = first;

	for (const struct shell_command *each = command->inner.first; each; each = each->next)
		deletes |= each->words.count &&
			   word_is_listed(basename(each->words.items[0]), "rm shred");
	for (size_t j = 1; j < words->count; j++)
		selects |=
			word_is_listed(words->items[j], "-name -iname -path -ipath -regex -iregex "
							"-empty -mtime -mmin -newer -size");
	for (; deletes && i < words->count && !strchr("-(!", *words->items[i]); i++) {
		if (!selects)
			inspect_wipe(inspection, words->items[i], LINKS_FOLLOWED_BUT_LAST);
		inspect_write(inspection, words->items[i], LINKS_FOLLOWED_BUT_LAST);
	}
	if (deletes && !selects && i == first)
		inspect_wipe(inspection, ".", LINKS_FOLLOWED);
}

static void change_dir(struct inspection *inspection, const struct strings *words)
{
	const char *target = text_equal(words->items[0], "cd") ? SHELL_HOME : "-";

	for (struct arguments arguments = { words }; arguments_next(&arguments);)
		if (!*arguments.option && arguments.value)
			target = arguments.value;
	char *dir =
		text_equal(target, "-") ? NULL : locate_word(inspection, target, LINKS_FOLLOWED);

	free(inspection->dir);
	inspection->dir = dir;
}

static void inspect_program(struct inspection *inspection, const struct shell_command *command)
{
	const struct strings *words = &command->words;
	const char *name = basename(words->items[0]);

	if (text_after(name, "mkfs."))
		name = "mkfs";
	if (word_is_listed(name, "cd pushd popd"))
		change_dir(inspection, words);
	if (text_equal(name, "find"))
		inspect_find(inspection, command);
	for (size_t i = 1; text_equal(name, "dd") && i < words->count; i++)
		inspect_write(inspection, text_after(words->items[i], "of=") ?: "", LINKS_FOLLOWED);
	for (size_t i = 0; i < COUNT_OF(writers); i++)
		if (word_is_listed(name, writers[i].names))
			inspect_writer(inspection, words, &writers[i]);
}

static const char *inspect_line(const struct path_context *context, const char *dir,
				const struct shell_line *line)
{
	struct inspection inspection = { context, dir ? xstrdup(dir) : NULL };

	if (line->has_fork_bomb)
		note(&inspection, "start a fork bomb");
	if (line->is_too_deep)
		note(&inspection, "nest commands too deeply to be judged");
	for (const struct shell_command *command = line->first; command && !inspection.finding;
	     command = command->next) {
		for (size_t i = 0; i < command->outputs.count; i++)
			inspect_write(&inspection, command->outputs.items[i], LINKS_FOLLOWED);
		note(&inspection, inspect_line(context, inspection.dir, &command->inner));
		if (command->words.count > 0)
			inspect_program(&inspection, command);
	}
	free(inspection.dir);
	return inspection.finding;
}

const char *forbidden_command(const struct path_context *context, const struct shell_line *line)
{
	return inspect_line(context, context->workspace, line);
}
