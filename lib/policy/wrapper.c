/* Commands that run other commands, and builtins that do more than they seem to. */
#include "base/text.h"
#include "policy/arguments.h"
#include "policy/lexer.h"

enum payload {
	COMMAND, /* its operands are a command */
	SCRIPT,	 /* they are joined, and read by a shell */
	SHELL,	 /* with -c the first is a script; with none, its input is */
	NOTHING, /* it runs only what an option holds */
};

static const struct wrapper {
	const char *names;
	const char *valued;   /* options that take a value */
	const char *scripted; /* those of them whose value is a script */
	const char *idle;     /* options with which it runs nothing */
	enum payload payload;
	int own_operands; /* before the payload */
} wrappers[] = {
	{ "sudo doas",
	  "-u -g -h -p -r -t -C -D -R -T -U --user --group --host --prompt --chdir --chroot" },
	{ "env", "-u -C -S --unset --chdir --split-string", "-S --split-string" },
	{ "command", .idle = "-v -V" },
	{ "builtin busybox nohup setsid" },
	{ "exec", "-a" },
	{ "time", "-f -o --format --output" },
	{ "nice ionice", "-c -n --adjustment --class --classdata" },
	{ "stdbuf", "-i -o -e --input --output --error" },
	{ "strace", "-e -o -p -s -u -E -P" },
	{ "timeout", "-k -s --kill-after --signal", .own_operands = 1 },
	{ "chroot chrt taskset", .own_operands = 1 },
	{ "flock", "-c -w -E --command --timeout", "-c --command", .own_operands = 1 },
	{ "xargs",
	  "-a -d -n -s -E -I -L -P --arg-file --delimiter --max-args --max-chars --max-procs" },
	{ "eval trap", .payload = SCRIPT },
	{ "watch", "-n --interval", .payload = SCRIPT },
	{ "sh ash bash dash ksh zsh", "-o -O --rcfile --init-file", .idle = "-n",
	  .payload = SHELL },
	{ "su runuser script", "-c --command", "-c --command", .payload = NOTHING },
};

static void add_command(struct shell_command *outer, size_t from, size_t to)
{
	struct shell_command *inner = shell_line_add(&outer->inner);

	outer->inner_at = from;
	inner->input = TAKE(outer->input);
	for (size_t i = from; i < to; i++)
		strings_add(&inner->words, outer->words.items[i]);
}

static void add_script(struct shell_command *outer, size_t at, const char *script, int depth)
{
	outer->inner_at = at;
	if (!shell_word_is_fixed(script))
		shell_line_add_obstacle(&outer->inner, "a script that is put together as it runs");
	shell_read_script(&outer->inner, script, depth);
}

/* The script is `first` and every word after the one at `at`. */
static void add_joined(struct shell_command *outer, size_t at, const char *first, int depth)
{
	AUTO_BUF struct buf script = { 0 };

	buf_puts(&script, first);
	for (size_t i = at + 1; i < outer->words.count; i++)
		buf_printf(&script, " %s", outer->words.items[i]);
	add_script(outer, outer->words.count - 1, script.data, depth);
}

/* Returns whether the arguments now stand at the first operand of the payload. */
static bool find_payload(struct shell_command *command, const struct wrapper *wrapper,
			 struct arguments *arguments, int depth)
{
	int own_operands = wrapper->own_operands;

	while (arguments_next(arguments)) {
		const char *value = arguments->value;

		if (value && wrapper->payload == COMMAND && !shell_word_is_fixed(value))
			shell_line_add_obstacle(&command->inner,
						"a command that is put together as it runs");
		if (word_is_listed(arguments->option, wrapper->idle))
			return false;
		if (value && word_is_listed(arguments->option, wrapper->scripted)) {
			add_joined(command, arguments->at, value, depth);
			return false;
		}
		if (*arguments->option || !value || wrapper->payload == NOTHING ||
		    text_equal(value, "-") || (wrapper->payload == SHELL && *value == '+'))
			continue;
		if (wrapper->payload == COMMAND && strchr(value, '='))
			shell_line_add_obstacle(&command->inner, ASSIGNMENT);
		else if (own_operands-- == 0)
			return true;
	}
	return false;
}

static void open_wrapper(struct shell_command *command, const struct wrapper *wrapper, int depth)
{
	struct arguments arguments = { &command->words, wrapper->valued };
	bool has_operand = find_payload(command, wrapper, &arguments, depth);
	struct strings options = { command->words.items, arguments.at };

	if (has_operand && wrapper->payload == COMMAND)
		add_command(command, arguments.at, command->words.count);
	else if (has_operand && wrapper->payload == SCRIPT)
		add_joined(command, arguments.at, arguments.value, depth);
	else if (has_operand && arguments_have(&options, "-c"))
		add_script(command, arguments.at, arguments.value, depth);
	else if (wrapper->payload == SHELL && command->input &&
		 (!has_operand || arguments_have(&options, "-s")))
		add_script(command, command->words.count, command->input, depth);
}

static void open_find(struct shell_command *command)
{
	char *const *words = command->words.items;

	for (size_t i = 1; i < command->words.count; i++) {
		if (!word_is_listed(words[i], "-exec -execdir -ok -okdir"))
			continue;
		size_t from = i + 1;

		while (words[i] && !word_is_listed(words[i], "; +"))
			i++;
		add_command(command, from, i);
	}
}

static bool printf_assigns(const struct strings *words)
{
	struct arguments arguments = { words };

	if (!arguments_next(&arguments))
		return false;
	if (*arguments.option || !arguments.value || !shell_word_is_fixed(arguments.value))
		return true;
	for (const char *at = arguments.value; (at = strchr(at, '%'));) {
		at += 1 + strspn(at + 1, "#'-+ .*0123456789hjlLtz");
		if (*at == 'n')
			return true;
		at += *at == '%';
	}
	return false;
}

/* Builtins that set or test variables can get past an allow rule: a new PATH changes which program
 * a name runs, and test -v 'a[$(x)]' runs x. */
static bool handles_variables(const struct strings *words)
{
	const char *name = words->items[0];

	for (size_t i = 1; word_is_listed(name, "test [") && i < words->count; i++)
		if (!shell_word_is_fixed(words->items[i]) || text_equal(words->items[i], "-v"))
			return true;
	return (text_equal(name, "printf") && printf_assigns(words)) ||
	       (text_equal(name, "wait") && words->count > 1) ||
	       word_is_listed(name,
			      "declare typeset local export readonly unset let read readarray "
			      "mapfile getopts alias hash");
}

void shell_read_wrapped(struct shell_line *line, int depth)
{
	if (depth > NESTING_MAX && line->first) {
		line->is_too_deep = true;
		return;
	}
	for (struct shell_command *command = line->first; command; command = command->next) {
		const char *name = command->words.count ? basename(command->words.items[0]) : "";

		if (*name && handles_variables(&command->words))
			shell_line_add_obstacle(line,
						"a builtin that may set or evaluate variables");
		if (text_equal(name, "find"))
			open_find(command);
		for (size_t i = 0; i < COUNT_OF(wrappers); i++)
			if (word_is_listed(name, wrappers[i].names))
				open_wrapper(command, &wrappers[i], depth);
		shell_read_wrapped(&command->inner, depth + 1);
	}
}
