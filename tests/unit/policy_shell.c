/*
 * The shell reader against bash itself, on generated lines. Bash has no PATH here: each command
 * that it would run is only reported. Usage: policy_shell [LINES [SEED]]
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "policy/shell.h"
#include "proc/child.h"
#include "unit.h"

#define PICK(choices) choices[(size_t)random() % COUNT_OF(choices)]

static size_t line_count = 300;

/* In a form, L stands for a list, C for a command, N for a name and W for a word. The first few of
 * each kind end the recursion. None holds a loop that could go on, or a path but /dev/null. */
static const char *const scripts[] = {
	/* Not inside $(...), where bash 5.2 loses the semicolon that follows one. */
	"L", "L", "L", "N <<E; N\n$(N) '\nE\nL", "N <<-'E' | N\n$(N)\n\tE\nL",
};
static const char *const lists[] = {
	"C", "C", "C; L", "C && L", "C || L", "C | L", "C & L", "C\nL", "C # W\nL", "C |& L",
};
static const char *const commands[] = {
	"N",
	"N W",
	"N W W",
	"N W 2>&1",
	"N >/dev/null W",
	"N W &>/dev/null ",
	"2>&- N W",
	"N \\\nW",
	"(L)",
	"( (L) )",
	"{ L; }",
	"if L; then L; else L; fi",
	"command N W",
	"eval 'N; N'",
	"{ time N W; }",
	"{ ! N; }",
	"v=W N",
	"N >f W",
	"for v in W; do L; done",
	"case k in j) N;; k|W) L;; esac",
	"N <<<W",
	"[[ W && k ]]",
	"{ g() { N; }; g; }",
	"{ v=(W W); }",
	"((1 << 2))",
};
static const char *const names[] = {
	"p", "q", "'r'", "\"s\"t", "\\u", "p\\\nq", "x''y", "z",
};
static const char *const words[] = {
	"k",	    "'; z'", "\"k; z\"", "\\;",	 "k#",	       "'k\\'",		 "\"\\\"\\k\"",
	"''",	    "k=j",   "$v",	 "WW",	 "'$(z)'",     "\"\\$(z)\"",	 "{k,j}",
	"\"$(L)\"", "$( L)", "`N`",	 "<(L)", "${v:-$(N)}", "$((1 + $(N)0))", "$'k\\''",
};
/* Put in at random places, to make lines that nobody would think of. */
static const char *const splinters[] = {
	"'", "\"", "\\", "\\\n", "\n", " ", "\t", "\r", "#", ";", "&", "|", "(", ")",	"{",
	"}", "$",  "`",	 "<",	 ">",  "-", "=",  "!",	"[", "]", "2", "*", ",", " z ",
};

static void expand(struct buf *out, const char *form, int depth)
{
	for (; *form; form++) {
		size_t simple = (size_t)random() % (*form == 'L' ? 2 : 8);
		bool ends = depth > 5 || random() % 2;

		if (*form == 'L')
			expand(out, ends ? lists[simple] : PICK(lists), depth + 1);
		else if (*form == 'C')
			expand(out, ends ? commands[simple] : PICK(commands), depth + 1);
		else if (*form == 'W')
			expand(out, ends ? words[simple] : PICK(words), depth + 1);
		else if (*form == 'N')
			buf_puts(out, PICK(names));
		else
			buf_putc(out, *form);
	}
}

static bool is_plain(const struct shell_line *line)
{
	for (const struct shell_command *each = line->first; each; each = each->next)
		if (!is_plain(&each->inner) ||
		    (each->words.count > 0 && !shell_word_is_fixed(each->words.items[0])))
			return false;
	return !line->obstacle && !line->is_too_deep;
}

/* Whether the line has this command, as far as its words are fixed. Each word ends in \037. */
static bool foresees(const struct shell_line *line, const char *command)
{
	for (const struct shell_command *each = line->first; each; each = each->next) {
		AUTO_BUF struct buf known = { 0 };
		size_t i = 0;

		for (; i < each->words.count && shell_word_is_fixed(each->words.items[i]); i++)
			buf_printf(&known, "%s\037", each->words.items[i]);
		const char *rest = i > 0 ? text_after(command, known.data) : NULL;

		if ((rest && (!*rest || i < each->words.count)) || foresees(&each->inner, command))
			return true;
	}
	return false;
}

/* Reports "INDEX WORD\037WORD\037...\0" for each command, and "files" if any were made. */
static const char driver[] =
	"cd \"$(mktemp -d)\" || exit; here=$PWD; mapfile -d '' lines; exec 9>&1 </dev/null\n"
	"command_not_found_handle() { local s; printf -v s '%s\\037' \"$@\"\n"
	"	printf '%s\\0' \"$index ${s//$'\\n'/$'\\036'}\" >&9; }\n"
	"for index in \"${!lines[@]}\"; do\n"
	"	(PATH=/nonexistent FUNCNEST=3; eval -- \"${lines[index]}\"; wait) &>/dev/null\n"
	"done\n"
	"[[ -z $(ls -A) ]] || printf 'files\\0'; rm -r \"$here\"";

static void ask_bash(const struct strings *lines, struct buf *report)
{
	struct child bash = {
		.argv = (char *[]){ "bash", "--norc", "-c", (char *)driver, NULL },
		.environment = (char *[]){ "PATH=/usr/bin:/bin", NULL },
		.in = CHILD_PIPE,
		.out = CHILD_PIPE,
	};
	struct error why;

	assert_int_equal(child_start(&bash, &why), 0);
	for (size_t i = 0; i < lines->count; i++)
		assert_int_equal(
			io_write(bash.in_fd, lines->items[i], strlen(lines->items[i]) + 1, &why),
			0);
	close_fd(&bash.in_fd);
	assert_int_equal(io_read_all(bash.out_fd, report, 256 * MIB, &why), 0);
	assert_int_equal(child_finish(&bash, 10000), 0);
}

static void compare(const struct strings *lines, bool may_make_files)
{
	AUTO_BUF struct buf report = { 0 };
	size_t seen = 0;

	ask_bash(lines, &report);
	for (char *entry = report.data; entry < report.data + report.length;
	     entry += strlen(entry) + 1, seen++) {
		AUTO_SHELL_LINE struct shell_line line = { 0 };
		char *command;

		if (text_equal(entry, "files")) {
			assert_true(may_make_files);
			continue;
		}
		size_t index = strtoul(entry, &command, 10);
		const char *text = index < lines->count ? lines->items[index] : "";

		for (char *mark = command; (mark = strchr(mark, '\036'));)
			*mark = '\n';
		shell_read(&line, text);
		if (!foresees(&line, command + 1))
			fail_msg("bash ran [%s] for [%s]", command + 1, text);
	}
	assert_true(seen > lines->count / 2);
}

TEST(every_command_of_a_sound_line_is_seen)
{
	AUTO_STRINGS struct strings lines = { 0 };

	while (lines.count < line_count) {
		AUTO_BUF struct buf text = { 0 };

		expand(&text, PICK(scripts), 0);
		strings_add(&lines, text.data);
	}
	compare(&lines, true);
}

TEST(a_line_without_an_obstacle_does_nothing_unseen)
{
	AUTO_STRINGS struct strings lines = { 0 };

	while (lines.count < line_count) {
		AUTO_SHELL_LINE struct shell_line line = { 0 };
		AUTO_BUF struct buf sound = { 0 };

		expand(&sound, PICK(scripts), 0);
		AUTO_FREE char *text = buf_detach(&sound);

		for (long splinter = random() % 3; splinter >= 0; splinter--) {
			AUTO_FREE char *old = text;
			size_t at = (size_t)random() % (strlen(old) + 1);

			text = xasprintf("%.*s%s%s", (int)at, old, PICK(splinters), old + at);
		}
		shell_read(&line, text);
		/* No path may be left for a misreading to write to. */
		const char *slash = strchr(text, '/');

		while (slash && slash > text && slash[-1] == '>' && text_after(slash, "/dev/null "))
			slash = strchr(slash + strlen("/dev/null"), '/');
		if (is_plain(&line) && !slash)
			strings_add(&lines, text);
	}
	compare(&lines, false);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_command_of_a_sound_line_is_seen),
		cmocka_unit_test(a_line_without_an_obstacle_does_nothing_unseen),
	};

	if (argc > 1)
		line_count = strtoul(argv[1], NULL, 10);
	srandom(argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
