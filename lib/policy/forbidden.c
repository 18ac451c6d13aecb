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
static const struct writer {
	const char *names;
	enum targets targets;
	bool spares_referent; /* given a link, it changes only the link */
	const char *valued;   /* options that take a value */
	const char *naming;   /* those of them whose value is the target */
	const char *wiping;   /* options with which it ruins a whole tree */
} writers[] = {
	{ "rm", ALL_OPERANDS, .spares_referent = true, .wiping = "-r -R --recursive" },
	{ "rmdir unlink", ALL_OPERANDS, .spares_referent = true },
	{ "mv", ALL_OPERANDS, .spares_referent = true, .valued = INTO, .naming = INTO },
	{ "chmod chown chgrp", ALL_OPERANDS, .valued = "--reference", .wiping = "-R --recursive" },
	{ "tee touch truncate shred mkdir mkfs mke2fs wipefs blkdiscard", ALL_OPERANDS,
	  .valued = "-r --reference" },
	{ "cp install", LAST_OPERAND, .valued = INTO " -m -o -g", .naming = INTO },
	{ "ln", LAST_OPERAND, .spares_referent = true, .valued = INTO, .naming = INTO },
	{ "rsync scp", LAST_OPERAND, .wiping = "--delete" },
	{ "sed perl", AFTER_SCRIPT, .valued = "-e -f --expression --file" },
	{ "curl", NO_OPERAND, .valued = "-o --output", .naming = "-o --output" },
	{ "wget", NO_OPERAND, .valued = "-O -P", .naming = "-O -P --output-document" },
};

/* A shell's progress along a line. */
struct inspection {
	const struct site *site;
	char *dir; /* where it is; NULL once that is not known */
	const char *finding;
};

static bool is_in_guarded(const struct site *site, const char *path, const char *guarded)
{
	AUTO_FREE char *dir = path_locate(site, "/", guarded, LINKS_FOLLOWED);
	/* Whoever starts a run in /etc/nginx means that directory to be changed. */
	bool is_chosen = dir && path_is_within(site->workspace, dir) &&
			 path_is_within(path, site->workspace);

	return !is_chosen && (path_is_within(path, guarded) || (dir && path_is_within(path, dir)));
}

static bool matches_any(const char *path, const char *pattern)
{
	return fnmatch(pattern, path, FNM_EXTMATCH | FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

const char *forbidden_write(const struct site *site, const char *path)
{
	AUTO_FREE char *ssh = xasprintf("%s/.ssh", site->home);

	if (is_in_guarded(site, path, "/etc"))
		return "write to /etc";
	if (is_in_guarded(site, path, ssh) ||
	    (!path_is_within(path, site->workspace) &&
	     (matches_any(path, "/root/.ssh") || matches_any(path, "/home/*/.ssh"))))
		return "write to ~/.ssh";
	return matches_any(path, "/dev/@(sd|hd|vd|xvd|nvme|mmcblk|dm-|mapper)*") ?
		       "overwrite a disk" :
		       NULL;
}

static char *locate_word(const struct inspection *inspection, const char *word,
			 enum path_links links)
{
	const struct site *site = inspection->site;
	bool at_home = *word == *SHELL_HOME;
	AUTO_FREE char *rest = shell_word_text(word + at_home);
	AUTO_FREE char *path = xasprintf("%s%s", at_home ? site->home : "", rest);
	bool is_placed = inspection->dir || *path == '/' || *word == *SHELL_TEMP;

	if (!*word || *word == *SHELL_UNKNOWN || !is_placed)
		return NULL;
	return path_locate(site, inspection->dir ?: "/", path, links) ?:
		       path_locate(site, inspection->dir ?: "/", path, LINKS_KEPT);
}

static void note(struct inspection *inspection, const char *finding)
{
	inspection->finding = inspection->finding ?: finding;
}

static void inspect_write(struct inspection *inspection, const char *word, enum path_links links)
{
	AUTO_FREE char *path = locate_word(inspection, word, links);

	if (path)
		note(inspection, forbidden_write(inspection->site, path));
}

/* As * and .[!.]* are. */
static bool is_every_name(const char *name)
{
	return strstr(name, SHELL_WILD "*") && !name[strspn(name, SHELL_WILD "*?.[]!^{},")];
}

static void inspect_wipe(struct inspection *inspection, const char *word, enum path_links links)
{
	const struct site *site = inspection->site;
	AUTO_FREE char *tree = xstrdup(word);
	AUTO_FREE char *home = path_locate(site, "/", site->home, LINKS_FOLLOWED);

	for (size_t end = strlen(tree); end > 1 && tree[end - 1] == '/';)
		tree[--end] = '\0';
	char *name = basename(tree);
	bool is_contents = is_every_name(name);

	if (is_contents)
		memcpy(name, ".", sizeof ".");
	AUTO_FREE char *path = locate_word(inspection, is_contents ? tree : word, links);

	if (path && is_listed(path, "/ /bin /boot /lib /sbin /usr /var"))
		note(inspection, "wipe the root folder or the system");
	else if (path && (path_is_within(site->home, path) ||
			  (home && path_is_within(home, path)) || is_listed(path, "/home /root")))
		note(inspection, "wipe the home folder");
}

static void find_targets(struct strings *targets, const struct strings *words,
			 const struct writer *writer)
{
	struct arguments arguments = { words, writer->valued };
	bool skips_first =
		writer->targets == LAST_OPERAND ||
		(writer->targets == AFTER_SCRIPT && !arguments_have(words, writer->valued));
	const char *last = NULL;

	if (writer->targets == AFTER_SCRIPT && !arguments_have(words, "-i --in-place"))
		return;
	while (arguments_next(&arguments)) {
		if (arguments.value && is_listed(arguments.option, writer->naming))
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
			   const struct writer *writer)
{
	AUTO_STRINGS struct strings targets = { 0 };
	enum path_links links = writer->spares_referent ? LINKS_FOLLOWED_BUT_LAST : LINKS_FOLLOWED;
	bool wipes = arguments_have(words, writer->wiping);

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
	size_t first = words->count > 1 && is_listed(words->items[1], "-H -L -P") ? 2 : 1;
	size_t i = first;

	for (const struct shell_command *each = command->inner.first; each; each = each->next)
		deletes |=
			each->words.count && is_listed(basename(each->words.items[0]), "rm shred");
	for (size_t j = 1; j < words->count; j++)
		selects |= is_listed(words->items[j], "-name -iname -path -ipath -regex -iregex "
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
	if (is_listed(name, "cd pushd popd"))
		change_dir(inspection, words);
	if (text_equal(name, "find"))
		inspect_find(inspection, command);
	for (size_t i = 1; text_equal(name, "dd") && i < words->count; i++)
		inspect_write(inspection, text_after(words->items[i], "of=") ?: "", LINKS_FOLLOWED);
	for (size_t i = 0; i < COUNT_OF(writers); i++)
		if (is_listed(name, writers[i].names))
			inspect_writer(inspection, words, &writers[i]);
}

static const char *inspect_line(const struct site *site, const char *dir,
				const struct shell_line *line)
{
	struct inspection inspection = { site, dir ? xstrdup(dir) : NULL };

	if (line->has_fork_bomb)
		note(&inspection, "start a fork bomb");
	if (line->is_too_deep)
		note(&inspection, "nest commands too deeply to be judged");
	for (const struct shell_command *command = line->first; command && !inspection.finding;
	     command = command->next) {
		for (size_t i = 0; i < command->outputs.count; i++)
			inspect_write(&inspection, command->outputs.items[i], LINKS_FOLLOWED);
		note(&inspection, inspect_line(site, inspection.dir, &command->inner));
		if (command->words.count > 0)
			inspect_program(&inspection, command);
	}
	free(inspection.dir);
	return inspection.finding;
}

const char *forbidden_command(const struct site *site, const struct shell_line *line)
{
	return inspect_line(site, site->workspace, line);
}
