/* agent-session: its command line, and the commands that take one session. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/options.h"
#include "base/random.h"
#include "base/text.h"
#include "event/result.h"
#include "session/commands.h"
#include "store/session.h"
#include "store/session_dir.h"

#define FOLLOW_POLL_MS 50

static char *path_of_named(const char *name)
{
	struct error ignored;
	AUTO_FREE char *stored = store_path(name, &ignored);

	return xstrdup(stored && access(stored, F_OK) == 0 ? stored : name);
}

static int open_named(const char *name, struct error *why)
{
	AUTO_FREE char *path = path_of_named(name);
	int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	AUTO_CLOSE int fd = open(path, flags);
	struct stat status;

	if (fd < 0 && errno == ENOENT)
		return error_set(why, FAULT_BAD_INPUT,
				 "there is no session or journal %s; see agent-session list", name);
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_sys(why, FAULT_BAD_INPUT, "%s", name);
	if (!S_ISREG(status.st_mode))
		return error_set(why, FAULT_BAD_INPUT, "%s is not a regular file", name);
	return TAKE_FD(fd);
}

/* Passes on the whole events that are there now. Part of a line waits for its end. */
static int forward_events(struct event_reader *reader, struct event_writer *output,
			  struct error *why)
{
	struct lines *lines = &reader->lines;

	for (;;) {
		lines->at_end = false;
		while (event_ready(reader))
			if (event_read(reader, why) < 0 ||
			    event_forward(output, &reader->current, why) < 0)
				return -1;
		if (lines_fill(lines, why) < 0)
			return error_prefix(why, "%s", reader->name);
		if (lines->at_end)
			return 0;
	}
}

static int print_stream(const char *name, bool follows, struct error *why)
{
	AUTO_CLOSE int fd = open_named(name, why);
	AUTO(event_reader_release) struct event_reader reader = EVENT_READER(fd, name);
	struct event_writer output = { .fd = STDOUT_FILENO };

	if (fd < 0)
		return -1;
	interrupt_watch_output(STDOUT_FILENO);
	for (bool more = true; more;) {
		/* Checked before reading, so that the last events of a run are not missed. */
		more = follows && session_owner(fd) != 0;
		if (forward_events(&reader, &output, why) < 0 ||
		    (more && interrupt_poll(NULL, 0, clock_ms() + FOLLOW_POLL_MS, why) < 0))
			return -1;
	}
	if (!follows)
		return EXIT_DONE;
	AUTO_JSON cJSON *result = session_last_result(fd);

	if (!result)
		return error_set(why, FAULT_INCOMPLETE_STREAM,
				 "the run of %s was killed; give its command again to resume it",
				 name);
	return result_exit_code(result);
}

static int show(const struct session_settings *settings, struct error *why)
{
	return print_stream(settings->operands.items[1], false, why);
}

static int follow(const struct session_settings *settings, struct error *why)
{
	return print_stream(settings->operands.items[1], true, why);
}

static int cancel(const struct session_settings *settings, struct error *why)
{
	const char *name = settings->operands.items[1];
	AUTO_CLOSE int fd = open_named(name, why);

	if (fd < 0)
		return -1;
	return session_cancel(fd, why) < 0 ? error_prefix(why, "%s", name) : EXIT_DONE;
}

static int copy_if_present(char *(*beside)(const char *), const char *from, const char *to,
			   struct error *why)
{
	AUTO_FREE char *source = beside(from), *target = beside(to);
	AUTO_CLOSE int fd = open(source, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return errno == ENOENT ? 0 : error_sys(why, FAULT_BAD_INPUT, "%s", source);
	return file_replace_from(target, fd, why);
}

/* A fork needs the scratch patch too, or its history would tell of edits that it lacks. */
static int copy_side_files(const char *name, const char *id, struct error *why)
{
	AUTO_FREE char *from = path_of_named(name), *to = path_of_named(id);
	struct error ignored;

	if (copy_if_present(session_patch_path, from, to, why) == 0 &&
	    copy_if_present(session_rights_path, from, to, why) == 0)
		return 0;
	session_remove(to, &ignored);
	return -1;
}

static int fork_session(const struct session_settings *settings, struct error *why)
{
	const char *name = settings->operands.items[1];
	AUTO_FREE char *id = xstrdup(settings->operands.items[2] ?: random_id().text);
	AUTO_FREE char *workspace = NULL, *line = xasprintf("%s\n", id);
	AUTO_CLOSE int fd = open_named(name, why);
	off_t whole_size;
	AUTO_JSON cJSON *events = fd < 0 ? NULL : session_read(fd, name, &whole_size, why);

	if (!events || session_chosen_workspace(settings, &workspace, why) < 0 ||
	    session_copy(events, id, workspace, why) < 0 || copy_side_files(name, id, why) < 0)
		return -1;
	if (io_write(STDOUT_FILENO, line, strlen(line), why) < 0)
		return error_prefix(why, "cannot write stdout");
	return EXIT_DONE;
}

/* The question that the last turn stopped at; or NULL. */
static const cJSON *find_open_question(const cJSON *events)
{
	const cJSON *question = NULL;

	JSON_EACH(event, events) {
		const char *type = json_get_string(event, "type");

		if (text_equal(type, "question"))
			question = event;
		else if (text_equal(type, "tool_result") || text_equal(type, "turn"))
			question = NULL;
	}
	return question;
}

static int store_answer(struct session *session, const struct strings *operands, struct error *why)
{
	AUTO_JSON cJSON *events = session_load(session, why), *answer = event_new("answer");
	const cJSON *question = find_open_question(events);
	size_t count = (size_t)cJSON_GetArraySize(json_get(question, "questions"));

	if (!events)
		return -1;
	if (!question)
		return error_set(why, FAULT_BAD_INPUT, "%s waits for no answer",
				 operands->items[1]);
	if (operands->count - 2 != count)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"give one quoted answer for each question, of which there are %zu; "
			"agent-session show lists them",
			count);
	json_add_copy(answer, "id", json_get(question, "id"));
	cJSON *answers = json_add_array(answer, "answers");

	for (size_t i = 2; i < operands->count; i++)
		json_add(json_add_array(answers, NULL), NULL,
			 json_from_bytes(operands->items[i], strlen(operands->items[i])));
	AUTO_JSON cJSON *result = cJSON_DetachItemViaPointer(events, events->child->prev);

	/* The turn has still ended as it did, until it is resumed. */
	if (session_append(session, answer, 0, why) < 0)
		return -1;
	return json_member_is(result, "type", "result") ? session_append(session, result, 0, why) :
							  0;
}

static int answer(const struct session_settings *settings, struct error *why)
{
	AUTO(session_close) struct session session = { 0 };
	AUTO_FREE char *path = path_of_named(settings->operands.items[1]);
	int fd = open_named(settings->operands.items[1], why);

	if (fd < 0)
		return -1;
	close(fd);
	if (session_open(&session, path, IF_RUNNING_FAIL, why) < 0)
		return -1;
	return store_answer(&session, &settings->operands, why);
}

static const struct {
	const char *name, *usage;
	size_t operands_min, operands_max;
	int (*run)(const struct session_settings *, struct error *);
} commands[] = {
	{ "list", "[--json] [--cwd DIR]", 0, 0, session_list },
	{ "show", "SESSION", 1, 1, show },
	{ "follow", "SESSION", 1, 1, follow },
	{ "fork", "SESSION [NEW-ID] [--cwd DIR]", 1, 2, fork_session },
	{ "cancel", "SESSION", 1, 1, cancel },
	{ "answer", "SESSION TEXT...", 2, SIZE_MAX, answer },
	{ "diff", "[SESSION] [--stat] [--turn] [--cwd DIR]", 0, 1, session_diff },
	{ "undo", "[SESSION] [--force] [--turn] [--cwd DIR]", 0, 1, session_undo },
	{ "redo", "[SESSION] [--force] [--turn] [--cwd DIR]", 0, 1, session_redo },
	{ "prune", "[--older-than D] [--keep N] [--cwd DIR] [--dry-run]", 0, 0, session_prune },
};

static bool takes_flags(const char *usage, const struct strings *flags)
{
	for (size_t i = 0; i < flags->count; i++)
		if (!strstr(usage, flags->items[i]))
			return false;
	return true;
}

static int session_command(const struct session_settings *settings, struct error *why)
{
	const struct strings *operands = &settings->operands;

	if (settings->record)
		return session_record(settings, why);
	for (size_t i = 0; operands->count > 0 && i < COUNT_OF(commands); i++) {
		if (!text_equal(operands->items[0], commands[i].name))
			continue;
		if (operands->count - 1 < commands[i].operands_min ||
		    operands->count - 1 > commands[i].operands_max ||
		    !takes_flags(commands[i].usage, &settings->flags))
			return error_set(why, FAULT_BAD_INVOCATION, "usage: agent-session %s %s",
					 commands[i].name, commands[i].usage);
		return commands[i].run(settings, why);
	}
	return error_set(
		why, FAULT_BAD_INVOCATION,
		"expected list, show, follow, fork, cancel, answer, diff, undo, redo or prune; "
		"see agent-session --help");
}

#define AT(field) offsetof(struct session_settings, field)

static const struct option_spec specs[] = {
	{ "json", NULL, OPTION_SWITCH, AT(json), "list: one JSON object a line" },
	{ "cwd", "DIR", OPTION_TEXT, AT(cwd), "only this workspace's sessions; fork: for it" },
	{ "older-than", "D", OPTION_DURATION, AT(older_than_ms),
	  "prune: only those idle this long (default: 30d)" },
	{ "keep", "N", OPTION_COUNT, AT(keep), "prune: all but the latest N" },
	{ "dry-run", NULL, OPTION_SWITCH, AT(dry_run), "prune: only say which would go" },
	{ "stat", NULL, OPTION_SWITCH, AT(stat), "diff: a summary in place of the patch" },
	{ "turn", NULL, OPTION_SWITCH, AT(turn), "diff, undo, redo: only one turn" },
	{ "force", NULL, OPTION_SWITCH, AT(force), "undo, redo: also files that changed since" },
	{ 0 },
};

static const struct option_spec record_specs[] = {
	{ "record", NULL, OPTION_SWITCH, AT(record), "take a snapshot for the parent process" },
	{ "unconfined", NULL, OPTION_SWITCH, AT(unconfined), "the run has --sandbox none" },
	{ "hide", "PATH", OPTION_LIST, AT(hide), "the run's" },
	{ "writable", "PATH", OPTION_LIST, AT(writable), "the run's" },
	{ "root", "DIR", OPTION_LIST, AT(roots), "a directory to cover besides the workspace" },
	{ "program", "NAME", OPTION_TEXT, AT(program), "the one that makes the run" },
	{ "own-file", "PATH", OPTION_LIST, AT(own_files), "a file that the run itself writes" },
	{ "session-id", "ID", OPTION_TEXT, AT(session_id), "the run's" },
	{ "run-id", "ID", OPTION_TEXT, AT(run_id), "the run's" },
	{ "journal", "PATH", OPTION_TEXT, AT(journal), "the run's" },
	{ "resumes", "ID", OPTION_TEXT, AT(resumes), "the turn's first snapshot" },
	{ 0 },
};

int main(int argc, char **argv)
{
	struct session_settings settings = { .keep = -1 };
	const struct command command = {
		.usage = "list | prune | diff|undo|redo [SESSION] | show|follow|cancel SESSION | "
			 "fork SESSION [NEW-ID] | answer SESSION TEXT...",
		.summary =
			"Look at, manage and undo stored sessions. SESSION is an id, or a journal's path.",
		.example = "agent-session follow nightly | agent-render --format pretty",
		.groups = (struct option_group[]){ { "Options", specs, &settings },
						   { NULL, record_specs, &settings },
						   { 0 } },
		.operands = &settings.operands,
		.order = &settings.flags,
	};
	struct error why;

	(void)argc;
	interrupt_catch();
	int parsed = options_parse(&command, argv, &why);
	int exit_code = parsed == 0 ? session_command(&settings, &why) : MIN(parsed, 0);

	options_release(specs, &settings);
	options_release(record_specs, &settings);
	strings_release(&settings.operands);
	strings_release(&settings.flags);
	return interrupt_exit(exit_code < 0 ? error_report(&why) : exit_code);
}
