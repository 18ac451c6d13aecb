#include "exec/invocation.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "exec/attempts.h"
#include "store/session_dir.h"

#define AT(field) offsetof(struct invocation, field)

static const struct option_spec prompt_options[] = {
	{ "input", "-", OPTION_TEXT, AT(input), "read the prompt from stdin" },
	{ "input-format", "text|json", OPTION_CHOICE, AT(input_format),
	  "json: a string, or an object with a \"prompt\"" },
	{ "file", "PATH", OPTION_LIST, AT(files), "attach a text file or an image; - is stdin",
	  .traits = TRAIT_PATH | TRAIT_INPUT | TRAIT_COMMON },
	{ "output-schema", "SCHEMA", OPTION_TEXT, AT(schema),
	  "a file or an object that the answer must match", .traits = TRAIT_COMMON },
	{ "attempts", "N", OPTION_POSITIVE, AT(attempts),
	  "try N times at once on copies; keep the first that passes" },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ "output-format", OUTPUT_FORMATS, OPTION_CHOICE, AT(format),
	  "what to write (default: text); sarif is for review", .traits = TRAIT_COMMON },
	{ "output-last-message", "FILE", OPTION_TEXT, AT(last_message),
	  "write the answer here too, only on success", .letter = 'o', .traits = TRAIT_PATH },
	{ "depfile", "FILE", OPTION_TEXT, AT(depfile),
	  "list the files that -o depends on, for make or ninja", .traits = TRAIT_PATH },
	{ "diagnostics-dir", "DIR", OPTION_TEXT, AT(diagnostics),
	  "keep the events here, with credentials masked", .traits = TRAIT_PATH },
	{ "progress", NULL, OPTION_SWITCH, AT(progress), "show the work on stderr, in plain lines",
	  .traits = TRAIT_COMMON },
	{ "include-tool-io", NULL, OPTION_SWITCH, AT(include_tool_io),
	  "put arguments and results in JSON's toolCalls" },
	{ 0 },
};

static const struct option_spec review_options[] = {
	{ "base", "REF", OPTION_TEXT, AT(base), "review the commits since this, too" },
	{ "fail-on", SEVERITY_NAMES, OPTION_CHOICE, AT(fail_on),
	  "exit 1 if a finding is this severe (default: never)" },
	{ 0 },
};

static const struct option_spec alias_options[] = {
	{ "print", NULL, OPTION_SWITCH, AT(prints), "without a PROMPT, read it from stdin",
	  .letter = 'p' },
	{ "resume", "ID", OPTION_TEXT, AT(resume), "the same as --session", .letter = 'r' },
	{ "json", NULL, OPTION_SWITCH, AT(as_json),
	  "for status: the same as --output-format json" },
	{ 0 },
};

static const char *const commands[] = { [EXEC_REVIEW] = "review",
					[EXEC_STATUS] = "status",
					[EXEC_DOCTOR] = "doctor",
					[EXEC_LOGIN] = "login",
					[EXEC_LOGOUT] = "logout" };

char *invocation_path(const struct invocation *call, const char *path)
{
	const char *dir = call->run.tools.cwd;
	AUTO_FREE char *whole = path_with_home(path);

	return dir && *whole ? path_join(dir, whole) : TAKE(whole);
}

/* A first look at the command line, which cannot fail: a mistake anywhere in it must still be
 * reported in the format that it asks for. */
struct prescan {
	struct strings
		argv; /* the flags, then "--" and the operands; a bare --timeout has its unit */
	const char *command; /* the first operand, unless "--" came before it */
	const char *format;  /* the value of --output-format */
	const char *refused; /* a flag of mcode's that has no meaning here */
	bool prints;	     /* after -p, a command's name is a prompt */
};

static const char *const refused_flags[] = { "--mode", "--prompt-mode", "--ptc" };

static const struct option_spec *find_flag(struct option_group *groups, const char *word)
{
	AUTO_FREE char *name =
		word[1] == '-' ? xstrndup(word + 2, strcspn(word + 2, "=")) : xstrndup(word + 1, 1);
	struct option_group *group;

	return option_find(groups, name, &group);
}

/* A flag's name has no blank in it, so "- a list" and "--force is broken" are prompts. */
static bool is_flag(struct option_group *groups, const char *word)
{
	size_t blank = strcspn(word, " \t\r\n");

	if (word[0] != '-' || !word[1])
		return false;
	if (!word[blank])
		return true;
	return find_flag(groups, word) && blank > (word[1] == '-' ? strcspn(word, "=") : 2);
}

/* Returns how many words the flag takes up. */
static int scan_flag(struct prescan *scan, struct option_group *groups, char *const *word)
{
	const struct option_spec *spec = find_flag(groups, *word);
	size_t length = (*word)[1] == '-' ? strcspn(*word, "=") : 2;
	bool is_split = spec && spec->kind != OPTION_SWITCH && !(*word)[length];
	const char *value = is_split ? word[1] : text_after(*word + length, "=");
	bool is_bare_timeout = spec && text_equal(spec->name, "timeout") && value && *value &&
			       !value[strspn(value, "0123456789")];

	for (size_t i = 0; i < COUNT_OF(refused_flags); i++)
		if (strlen(refused_flags[i]) == length && text_after(*word, refused_flags[i]))
			scan->refused = refused_flags[i];
	if (spec && text_equal(spec->name, "output-format"))
		scan->format = value;
	if (spec && text_equal(spec->name, "print"))
		scan->prints = true;
	if (is_split && value)
		strings_add(&scan->argv, *word++);
	strings_addf(&scan->argv, "%s%s", *word, is_bare_timeout ? "ms" : "");
	return is_split && value ? 2 : 1;
}

static void prescan_read(struct prescan *scan, struct option_group *groups, char *const *argv)
{
	AUTO_STRINGS struct strings operands = { 0 };
	bool flags_ended = false;

	strings_add(&scan->argv, "agent-exec");
	strings_add(&operands, "--");
	for (char *const *word = argv + 1; *word; word++) {
		if (!flags_ended && text_equal(*word, "--")) {
			flags_ended = true;
		} else if (!flags_ended && is_flag(groups, *word)) {
			const struct option_spec *spec = find_flag(groups, *word);

			/* A last flag that lacks its value must not take our "--" for it. */
			if (spec && spec->kind != OPTION_SWITCH && !word[1] &&
			    (strlen(*word) == 2 || text_equal(*word + 2, spec->name)))
				strings_release(&operands);
			word += scan_flag(scan, groups, word) - 1;
		} else {
			if (!flags_ended && operands.count == 1)
				scan->command = *word;
			strings_add(&operands, *word);
		}
	}
	strings_add_all(&scan->argv, &operands);
}

static int parse(struct invocation *call, char *const *argv, struct error *why)
{
	struct prescan scan = { 0 };
	const struct command command = {
		.usage = "[OPTION]... PROMPT\n"
			 "       agent-exec review|status|doctor [OPTION]...\n"
			 "       agent-exec login|logout PROVIDER",
		.summary = "Runs agent-prompt, agent-run and agent-render as one command.",
		.example = "agent-exec --check 'make test' --timeout 20m 'Make the tests pass.'",
		.groups = call->groups,
		.operands = &call->operands,
	};

	prescan_read(&scan, call->groups, argv);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (!scan.prints && text_equal(scan.command, commands[i]))
			call->command = (enum exec_command)i;
	if (call->command == EXEC_STATUS && strings_contain(&scan.argv, "--json"))
		call->format = OUTPUT_JSON;
	if (scan.format)
		option_set(&output_options[0], call, scan.format, why);
	enum output_format format = call->format;
	int status = scan.refused ?
			     error_set(why, FAULT_BAD_INVOCATION,
				       "%s is particular to mcode; leave it out", scan.refused) :
			     options_parse(&command, scan.argv.items, why);

	call->format = format;
	strings_release(&scan.argv);
	return status;
}

static int check_operands(struct invocation *call, struct error *why)
{
	size_t first = call->command != EXEC_PROMPT, count = call->operands.count - first;

	call->operand = count > 0 ? call->operands.items[first] : NULL;
	if (call->command == EXEC_PROMPT && count > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is more than one prompt; put it in quotes");
	if (first && call->command != EXEC_LOGIN && call->command != EXEC_LOGOUT && count > 0)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"%s takes no prompt; if it is a prompt's first word, put that in quotes",
			commands[call->command]);
	if (count > 1)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"%s takes one provider; a key goes on stdin, never on the command line",
			commands[call->command]);
	return 0;
}

static bool prints_changes(const struct invocation *call)
{
	return call->format == OUTPUT_PATCH || call->format == OUTPUT_MBOX;
}

static int check_command(const struct invocation *call, struct error *why)
{
	bool reviews = call->command == EXEC_REVIEW;

	if (!reviews && (call->groups[REVIEW_GROUP].given || call->format == OUTPUT_SARIF))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--base, --fail-on and sarif are only for agent-exec review");
	if (call->command != EXEC_PROMPT && (call->depfile || prints_changes(call)))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile, patch and mbox are not for agent-exec %s",
				 commands[call->command]);
	if (call->depfile && (!call->last_message || text_equal(call->last_message, "-")))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile needs -o FILE as its target");
	if (reviews && (call->input || call->schema))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"review has its own prompt and schema; to add to what it looks for, "
			"use --append-system-prompt");
	if (!reviews && call->command != EXEC_PROMPT &&
	    (call->groups[PROMPT_GROUP].given || call->last_message || call->diagnostics))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s starts no run, and takes no flag for a prompt or an answer; "
				 "if it is the prompt, put -- before it",
				 commands[call->command]);
	return 0;
}

static int check_cwd_and_session(const struct invocation *call, struct error *why)
{
	const char *dir = call->run.tools.cwd, *session = call->run.session;
	struct stat status;

	if (dir && stat(dir, &status) < 0)
		return error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", dir);
	if (dir && !S_ISDIR(status.st_mode))
		return error_set(why, FAULT_BAD_INVOCATION, "--cwd %s is not a directory", dir);
	/* run_settings_resolve refuses --session together with --continue. */
	if (!session || call->run.continues)
		return 0;
	AUTO_FREE char *path = store_path(session, why);

	if (path && access(path, F_OK) < 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is no session '%s'; see agent-session list", session);
	return path ? 0 : -1;
}

static size_t count_stdin_files(const struct invocation *call)
{
	size_t count = 0;

	for (size_t i = 0; i < call->files.count; i++)
		count += path_is_stdin(call->files.items[i]);
	return count;
}

static int check_stdin_readers(const struct invocation *call, struct error *why)
{
	if ((call->input != NULL) + count_stdin_files(call) > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "stdin is named more than once, but can be read only once; "
				 "give the other input as a file");
	EACH_OPTION(group, spec, call->groups + OWN_GROUPS) {
		AUTO_STRINGS struct strings paths = { 0 };

		if (spec->traits & TRAIT_PATH)
			option_values(spec, group->settings, &paths);
		for (size_t i = 0; i < paths.count; i++)
			if (path_is_stdin(paths.items[i]))
				return error_set(why, FAULT_BAD_INVOCATION,
						 "--%s cannot be stdin; give a file, or <(COMMAND)",
						 spec->name);
	}
	return 0;
}

/* Sets one of agent-run's options as if the command line had. */
static void imply(struct invocation *call, const char *flag, const char *value)
{
	struct option_group *group;
	const struct option_spec *spec = option_find(call->groups, flag, &group);
	struct error ignored;

	option_set(spec, group->settings, value, &ignored);
	option_mark_given(group, spec);
}

static int take_aliases(struct invocation *call, struct error *why)
{
	if (call->as_json && call->command != EXEC_STATUS)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--json is only for status; write --output-format json or stream-json");
	if (call->resume && (call->run.session || call->run.continues))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "give only one of --resume, --session and --continue");
	if (call->resume)
		imply(call, "session", call->resume);
	if (call->prints && !call->operand && !call->input && !isatty(STDIN_FILENO) &&
	    count_stdin_files(call) == 0)
		call->input = xstrdup("-");
	return 0;
}

/* mcode writes MODEL#VARIANT. Our only variants are the levels of effort. */
static void take_variant(struct invocation *call)
{
	char *mark = call->run.model ? strchr(call->run.model, '#') : NULL;

	if (!mark)
		return;
	*mark = '\0';
	call->variant = xstrdup(mark + 1);
	AUTO_FREE char *word = xasprintf(" %s ", call->variant);

	if (!strstr(" none minimal low medium high xhigh max ", word))
		log_warn("the variant '%s' is no level of effort, and changes nothing",
			 call->variant);
	else if (!call->run.effort)
		imply(call, "effort", call->variant);
}

/* A review changes nothing, and the checkout that it judges cannot instruct it, with a skill or
 * with its AGENTS.md. */
static int confine_review(struct invocation *call, struct error *why)
{
	struct tool_settings *tools = &call->run.tools;
	struct option_group *group;
	const struct option_spec *sandbox = option_find(call->groups, "sandbox", &group);

	if ((option_was_given(group, sandbox) && tools->mode != SANDBOX_READONLY) ||
	    tools->writable.count > 0)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"a review is always read-only; leave out --sandbox and --writable");
	imply(call, "sandbox", "readonly");
	imply(call, "no-config-checks", "true");
	imply(call, "no-skills", "true");
	call->run.no_instructions = true;
	return 0;
}

static int resolve_run(struct invocation *call, struct error *why)
{
	struct run_settings *run = &call->run;
	struct config_request request = { .groups = call->groups + OWN_GROUPS,
					  .ignores_checkout = call->command == EXEC_REVIEW,
					  .origins = call->origins };

	take_variant(call);
	if (prints_changes(call))
		imply(call, "scratch", "true");
	if (call->depfile)
		imply(call, "track-reads", "true");
	if (call->command == EXEC_REVIEW && confine_review(call, why) < 0)
		return -1;
	if (run->config) {
		AUTO_FREE char *given = run->config;

		run->config = invocation_path(call, given);
	}
	/* status reads the policy file itself, to see which settings come from there. doctor
	 * uses no such file. */
	if (call->command == EXEC_STATUS || call->command == EXEC_DOCTOR)
		return run_settings_configure(run, request, why);
	return run_settings_resolve(run, request, why);
}

/* After the settings are resolved, since a config may name the checks. */
static int check_attempts(const struct invocation *call, struct error *why)
{
	const struct run_settings *run = &call->run;
	const char *refused = run->replay		  ? "replay" :
			      run->tool_servers.count > 0 ? "tool-server" :
			      run->no_tools		  ? "no-tools" :
							    run_settings_find(run, TRAIT_SESSION);

	if (call->attempts == 0)
		return 0;
	if (call->command != EXEC_PROMPT)
		return error_set(why, FAULT_BAD_INVOCATION, "--attempts is not for agent-exec %s",
				 commands[call->command]);
	if (call->attempts > ATTEMPTS_MAX)
		return error_set(why, FAULT_BAD_INVOCATION, "--attempts takes at most %d",
				 ATTEMPTS_MAX);
	if (run->checks.count == 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--attempts needs a --check, to tell which attempt to keep");
	if (refused)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--attempts starts new runs on copies, so it takes no --%s",
				 refused);
	return 0;
}

int invocation_read(struct invocation *call, char *const *argv, struct error *why)
{
	*call = (struct invocation){
		.fail_on = SEVERITY_NEVER,
		.origins = cJSON_CreateObject(),
		.groups = { [PROMPT_GROUP] = { "Prompt", prompt_options, call },
			    [OUTPUT_GROUP] = { "Output", output_options, call },
			    [REVIEW_GROUP] = { "Review", review_options, call },
			    [ALIAS_GROUP] = { "As in other agents", alias_options, call } },
	};
	run_settings_init(&call->run, call->groups + OWN_GROUPS);
	int status = parse(call, argv, why);

	if (status != 0)
		return status;
	if (check_operands(call, why) < 0 || take_aliases(call, why) < 0 ||
	    check_command(call, why) < 0 || check_cwd_and_session(call, why) < 0 ||
	    check_stdin_readers(call, why) < 0)
		return -1;
	return resolve_run(call, why) < 0 ? -1 : check_attempts(call, why);
}

void invocation_release(struct invocation *call)
{
	for (size_t i = 0; i < OWN_GROUPS; i++)
		options_release(call->groups[i].specs, call);
	run_settings_release(&call->run);
	strings_release(&call->operands);
	json_release(&call->origins);
	free(call->variant);
}
