#include "exec/invocation.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "exec/stage.h"
#include "exec/words.h"
#include "store/session_dir.h"

#define AT(field) offsetof(struct invocation, field)
#define PIPED_CONFIG_MAX MIB

static const struct option_spec prompt_options[] = {
	{ "input", "-", OPTION_TEXT, AT(input), "read the prompt from stdin" },
	{ "input-format", "text|json", OPTION_CHOICE, AT(input_format),
	  "json: a string, or an object with a \"prompt\"" },
	{ "file", "PATH", OPTION_LIST, AT(files), "attach a text file or an image",
	  .traits = TRAIT_PATH },
	{ "output-schema", "SCHEMA", OPTION_TEXT, AT(schema),
	  "a file or an object that the answer must match" },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ "output-format", OUTPUT_FORMATS, OPTION_CHOICE, AT(format),
	  "what to write (default: text); sarif is for review" },
	{ "output-last-message", "FILE", OPTION_TEXT, AT(last_message),
	  "write the answer here too, only on success", .letter = 'o' },
	{ "depfile", "FILE", OPTION_TEXT, AT(depfile),
	  "list the files that -o depends on, for make or ninja" },
	{ "diagnostics-dir", "DIR", OPTION_TEXT, AT(diagnostics),
	  "keep the events here, with credentials masked" },
	{ "progress", NULL, OPTION_SWITCH, AT(progress),
	  "show the work on stderr, in plain lines" },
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

static const char *const commands[] = { [EXEC_REVIEW] = "review",
					[EXEC_STATUS] = "status",
					[EXEC_LOGIN] = "login",
					[EXEC_LOGOUT] = "logout" };

char *invocation_path(const struct invocation *call, const char *path)
{
	const char *dir = call->run.tools.cwd;
	AUTO_FREE char *whole = path_with_home(path);

	return dir && *whole && *whole != '/' ? xasprintf("%s/%s", dir, whole) : TAKE(whole);
}

static int parse(struct invocation *call, char *const *argv, struct error *why)
{
	AUTO(words_release) struct words words = { 0 };
	const struct command command = {
		.usage = "[OPTION]... PROMPT\n"
			 "       agent-exec review|status [OPTION]...\n"
			 "       agent-exec login|logout PROVIDER",
		.summary = "Runs agent-prompt, agent-run and agent-render as one command.",
		.example = "agent-exec --check 'make test' --timeout 20m 'Make the tests pass.'",
		.groups = call->groups,
		.operands = &call->operands,
	};

	words_read(&words, call->groups, argv);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (text_equal(words.command, commands[i]))
			call->command = (enum exec_command)i;
	if (words.format)
		option_set(&output_options[0], call, words.format, why);
	enum output_format format = call->format;
	int status = words.refused ?
			     error_set(why, FAULT_BAD_INVOCATION,
				       "%s is particular to mcode; leave it out", words.refused) :
			     options_parse(&command, words.argv.items, why);

	call->format = format;
	return status;
}

static int check_operands(struct invocation *call, struct error *why)
{
	size_t first = call->command != EXEC_PROMPT, count = call->operands.count - first;

	call->operand = count > 0 ? call->operands.items[first] : NULL;
	if (call->command == EXEC_PROMPT && count > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is more than one prompt; put it in quotes");
	if ((call->command == EXEC_REVIEW || call->command == EXEC_STATUS) && count > 0)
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

static int check_command(const struct invocation *call, struct error *why)
{
	bool reviews = call->command == EXEC_REVIEW;

	if (!reviews && (call->groups[REVIEW_GROUP].given || call->format == OUTPUT_SARIF))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--base, --fail-on and sarif are only for agent-exec review");
	if (call->command != EXEC_PROMPT && (call->depfile || call->format == OUTPUT_PATCH))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile and patch are not for agent-exec %s",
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

static int check_places(const struct invocation *call, struct error *why)
{
	const char *dir = call->run.tools.cwd, *session = call->run.session;
	struct stat status;

	if (dir && stat(dir, &status) < 0)
		return error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", dir);
	if (dir && !S_ISDIR(status.st_mode))
		return error_set(why, FAULT_BAD_INVOCATION, "--cwd %s is not a folder", dir);
	/* Together with --continue, it is refused for that. */
	if (!session || call->run.continues)
		return 0;
	AUTO_FREE char *path = store_path(session, why);

	if (path && access(path, F_OK) < 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is no session '%s'; see agent-session list", session);
	return path ? 0 : -1;
}

/* Adds the flags of a group that the command line gave. None of them may name stdin. */
static int add_given(struct strings *flags, const struct option_group *group, struct error *why)
{
	for (const struct option_spec *spec = group->specs; spec->name; spec++) {
		size_t added = flags->count;

		if (option_was_given(group, spec))
			options_to_argv((struct option_spec[]){ *spec, { 0 } }, group->settings,
					flags);
		for (; option_is_path(spec) && added < flags->count; added++)
			if (path_is_stdin(strchr(flags->items[added], '=') + 1))
				return error_set(
					why, FAULT_BAD_INVOCATION,
					"--%s cannot be stdin, which only --input - reads; "
					"give a file, or <(COMMAND)",
					spec->name);
	}
	return 0;
}

/* Like the prompt, a system prompt stays off the command lines of the stages. */
static int move_to_file(struct invocation *call, const char *flag, struct prompt_text *prompt,
			struct error *why)
{
	AUTO_FREE char *file_flag = xasprintf("%s-file", flag);
	struct option_group *group;

	if (!prompt->text || prompt->file)
		return 0;
	if (text_is_blank(prompt->text) || call->command == EXEC_STATUS)
		return 0;
	if (!(prompt->file = memory_file(prompt->text, strlen(prompt->text), why)))
		return -1;
	free(TAKE(prompt->text));
	const struct option_spec *spec = option_find(call->groups, file_flag, &group);

	option_mark_given(group, spec);
	return 0;
}

/* We read the config and so does agent-run, but a pipe can be read only once. */
static int find_config(struct invocation *call, struct error *why)
{
	AUTO_FREE char *path = invocation_path(call, call->run.config);
	AUTO_BUF struct buf text = { 0 };
	struct stat status;
	bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);

	if (path_is_stdin(call->run.config))
		return 0;
	if (is_pipe && file_read(path, &text, PIPED_CONFIG_MAX, why) < 0)
		return -1;
	free(call->run.config);
	call->run.config = is_pipe ? memory_file(text.data, text.length, why) : TAKE(path);
	return call->run.config ? 0 : -1;
}

/* Here a model has no variants but its levels of effort. */
static void take_variant(struct invocation *call)
{
	char *mark = call->run.model ? strchr(call->run.model, '#') : NULL;
	struct option_group *group;
	const struct option_spec *effort = option_find(call->groups, "effort", &group);

	if (!mark)
		return;
	*mark = '\0';
	call->variant = xstrdup(mark + 1);
	AUTO_FREE char *word = xasprintf(" %s ", call->variant);

	if (!strstr(" none minimal low medium high xhigh max ", word)) {
		log_warn("the variant '%s' is no level of effort, and changes nothing",
			 call->variant);
	} else if (!call->run.effort) {
		call->run.effort = xstrdup(call->variant);
		option_mark_given(group, effort);
	}
}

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
	tools->mode = SANDBOX_READONLY;
	option_mark_given(group, sandbox);
	return 0;
}

static void imply(struct invocation *call, const char *flag, struct error *why)
{
	struct option_group *group;
	const struct option_spec *spec = option_find(call->groups, flag, &group);

	option_set(spec, group->settings, "true", why);
	option_mark_given(group, spec);
}

static int settle_run(struct invocation *call, struct error *why)
{
	struct run_settings *run = &call->run;
	struct config_request request = {
		.groups = call->groups + OWN_GROUPS,
		.is_quiet = call->command == EXEC_PROMPT || call->command == EXEC_REVIEW,
		.origins = call->origins,
	};

	take_variant(call);
	if (call->format == OUTPUT_PATCH)
		imply(call, "scratch", why);
	if (call->depfile)
		imply(call, "track-reads", why);
	if (call->command == EXEC_REVIEW)
		imply(call, "no-config-checks", why);
	if ((call->command == EXEC_REVIEW && confine_review(call, why) < 0) ||
	    (run->config && find_config(call, why) < 0) ||
	    move_to_file(call, "system-prompt", &run->system_prompt, why) < 0 ||
	    move_to_file(call, "append-system-prompt", &run->appended_prompt, why) < 0)
		return -1;
	for (const struct option_group *group = request.groups; group->specs; group++)
		if (add_given(&call->run_flags, group, why) < 0)
			return -1;
	return run_settings_configure(run, request, why);
}

int invocation_read(struct invocation *call, char *const *argv, struct error *why)
{
	AUTO_STRINGS struct strings unused = { 0 };

	*call = (struct invocation){
		.fail_on = SEVERITY_NEVER,
		.origins = cJSON_CreateObject(),
		.groups = { [PROMPT_GROUP] = { "Prompt", prompt_options, call },
			    [OUTPUT_GROUP] = { "Output", output_options, call },
			    [REVIEW_GROUP] = { "Review", review_options, call } },
	};
	run_settings_init(&call->run, call->groups + OWN_GROUPS);
	int status = parse(call, argv, why);

	if (status != 0)
		return status;
	if (check_operands(call, why) < 0 || check_command(call, why) < 0 ||
	    check_places(call, why) < 0 || add_given(&unused, &call->groups[PROMPT_GROUP], why) < 0)
		return -1;
	return settle_run(call, why);
}

void invocation_release(struct invocation *call)
{
	for (size_t i = 0; i < OWN_GROUPS; i++)
		options_release(call->groups[i].specs, call);
	run_settings_release(&call->run);
	strings_release(&call->operands);
	strings_release(&call->run_flags);
	json_release(&call->origins);
	free(call->variant);
}
