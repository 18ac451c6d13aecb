agent-render(1)

# NAME

agent-render - turn a run's events into its answer, JSON, a patch or a transcript

# SYNOPSIS

*agent-render* [*--format* _FORMAT_] [*-o* _FILE_] [*--depfile* _FILE_] [_OPTION_]... [_STREAM_]

# DESCRIPTION

*agent-render* is the last stage of a pipeline. It reads events from _STREAM_ or
from stdin, and exits with the code of the *result* that ends them. So the
pipeline's status is right even in a shell without *pipefail*.

A result counts only if the input ends after it. A stream that is empty or ends in
anything else is the error INCOMPLETE_STREAM, which usually means that an earlier
stage was killed.

The reason for a failure is written to stderr as one line, unless the stage that
failed has already written it there.

# OPTIONS

*--format* _FORMAT_
	Print *text* (the default), *json*, *stream-json*, *pretty*, *markdown*,
	*patch* or *mbox*.

*-o*, *--output* _FILE_
	Write to _FILE_ in place of stdout, by renaming and only on success. After a
	failure or a signal, _FILE_ is as it was, and the two JSON formats write the
	failed result to stdout. If _FILE_ clearly cannot be written, *agent-render*
	fails before it reads any input, which stops the earlier stages too.

	The file's mode is kept. Symbolic links are followed, unless they appeared
	during the run, since a tool could have made them. A device or pipe is
	written in place, also only on success. *-* means stdout.

*--depfile* _FILE_
	On success, also write a rule that makes the target depend on each file that
	the run read. This needs *agent-run --track-reads*. *agentpipe-make*(7) says
	what the rule lists.

*--depfile-target* _NAME_
	Use this as the rule's target. The default is the file of *-o*.

*--depfile-format* *auto*|*make*|*ninja*
	Write the rule for this program. *auto*, the default, chooses whichever of
	the two is the nearer ancestor of this process, or *make* if neither is one.

*--progress*
	Show the work on stderr in plain lines, even if stderr is not a terminal.
	See PROGRESS.

*--include-tool-io*
	Give each entry of *toolCalls* its *input*, and its *output* or *error*.

# FORMATS

## text

This format prints the answer, only on success, and adds a newline if it lacks one.
If the run had a schema, or the answer is not a string, the answer is printed as
compact JSON with its numbers as they were written. A string then keeps its quotes.

A pipe or file gets the bytes unchanged. On a terminal, control characters are shown
as escapes such as *\\x1b*. For CI runners, see CI LOGS in *agentpipe*(7).

## json

This format prints one line of JSON, even after a failure or a bad flag. Its schema
is _exec-result.json_. If the stream has several turns, as after
*agent-prompt --after*, the fields describe the last turn.

*status*
	One of *succeeded*, *failed*, *timeout*, *cancelled* and *limit_exceeded*.

*output*, *error*
	*output* is present on success. Otherwise *error* is, with the fields
	*category*, *code*, *message* and *retryable*.

*runId*, *sessionId*, *turnId*, *model*, *durationMs*
	The first two are *none* if no run had started.

*usage*, *usageSource*, *usageIncomplete*
	If the provider gave no token counts, *usage* is absent.

*toolCalls*
	Each call's *toolCallId*, *toolName* and *status*, which is *ok*, *error*,
	*denied* or *unfinished*.

*fileChanges*
	One entry for each file that the turn changed through a tool or a command,
	even if the turn failed. An entry has *path*, *type* (*create*, *modify* or
	*delete*), *linesAdded* and *linesDeleted*. Under *--scratch*, these are the
	files of the patch, with its paths. If there is neither a snapshot nor a
	patch, they are only the files that the file tools reported.

*snapshotId*, *leftOutDeleted*
	The snapshot for *agent-session undo*, if one was made, and any paths that
	the run deleted and that the snapshot does not hold.

*verified*
	The schemas and checks that passed, if there were any, and what was proved
	about them.

*models*
	After a fallback or an escalation, each model's name (*model*) and *usage*.

## stream-json

This format prints a line of JSON for each of the following events, as the run goes
on. Their schema is _exec-event.json_.

```
exec.started
session.started | session.resumed
turn.started                                    once for each turn
    item.started, item.updated, item.completed
turn.completed | turn.failed
exec.completed                                  with the json object as result
```

An item is an *agent_message*, *reasoning* or *tool_call*. Text arrives in pieces as
*contentDelta*, and then whole as *content*. With *agent-run --no-deltas*, it
arrives only whole. If a reply is retried or breaks off, its items get a last
*item.updated* with *"discarded": true*, and never complete. Tool calls always carry
their input and output.

## pretty

This format is for a person who watches the run. It shows the model's text as it
arrives, each tool call, and the last lines of each call that failed. It also shows
changed files, retries, compaction, checks, approvals, questions and steering. The
lines of a child run start with its id.

```
> run_command make test
  run_command: error after 1.4s
  | sum(2, 3): expected 5, got -1
> edit_file sum.c
  +1 -1 sum.c

sum() subtracted; it adds now.

check passed: make test
done in 5.9s, 3 steps, 3.2k tokens, 1 file changed (+1 -1)
```

Before the summary line come the first ten files that changed in other ways, such as
by a command. There is also a line for a snapshot that could not be made, a
protected file that was restored, work that was discarded, an escalation, what was
proved about the checks, and each model's usage.

On a terminal, this format adds colour and simple Markdown, and wraps words. It also
keeps one status line with the time, activity, step, tokens, context used, cost and
model, unless it runs as a background job.

## markdown

This format is a transcript of every turn. It has the prompts, the replies, the tool
calls with their whole output, the checks and the results. It lists the first 50
changed files, and has the same closing remarks as *pretty*. It leaves out the
model's reasoning and the system prompt of *agent-run*.

Messages are block quotes, which keep their emphasis, lists, tables and code. HTML,
links and images in them are shown as written, so opening a transcript loads
nothing. Everything from a tool is shown as code.

## patch

This format prints what a run under *--scratch* changed, only on success, in the
form that *git apply* takes. *agentpipe-scratch*(7) says what the patch holds. If
nothing changed, the output is empty, which *git apply* takes only with
*--allow-empty*.

If the stream has several runs, the patch is that of the last, which includes the
work of the earlier ones. Every format but *patch* and *mbox* warns on stderr that
it drops a patch.

## mbox

This format prints the same changes as mail, which *git am* and *agent-prove*(1)
take. Applied to the files as they were at the start, it gives the same files as
*patch*. If nothing changed, the output is empty, which *git am* takes only on
stdin.

There is one mail for each commit that the model added to HEAD, with its author,
date and message. Any remaining changes form one more mail, from
_agentpipe@localhost_, with the answer as its message.

- Your own uncommitted changes are not included, even if the model committed them.
  If the run changed the same files, commit your changes before *git am*.
- Mail can only add commits in a line. So the model's commits on a merged branch
  come before the merge, which keeps only the changes that they lack. Changes that
  the model took from an existing branch, or made by amending or resetting your
  commits, become part of the next mail. An empty commit is dropped.
- What the patch leaves out is in no commit. A file that showed a secret in any
  commit, or that Git LFS stores, changes only in the last mail. Secrets are masked
  in messages.
- The changes become a single mail, with a warning from the run, if there are more
  than 1,000 commits or 32 MiB of them, if the commits cannot be read, or if they
  hold the provider's key. The commits of an earlier turn are not kept, but their
  changes are.
- *git am* cannot change a file in a submodule, and it commits a file of Git LFS as
  its contents. Use *patch* for those.

A commit message cannot add a header, a mail or a diff. A line that *git am* would
take for one of those gets a space before it. A scissors mark such as *>8* gets a
space between its characters, and control characters become escapes. A mail whose
diff has a CR is encoded, so *--keep-cr* is not needed. *git am* drops a leading
word in square brackets from a subject, unless you give it *--keep-non-patch*.

# PROGRESS

Progress is the *pretty* format without the answer, on stderr. It appears by default
when stderr is a terminal, unless that terminal is already showing *pretty*,
*markdown* or *stream-json*. *--progress* writes it wherever stderr goes, without
colour or a status line.

# SIGNALS

After SIGINT, SIGTERM or SIGHUP, *agent-render* keeps reading for at most a second,
so that the run's own result can arrive. It then ends its output with a cancelled
result, and dies by the signal.

# ENVIRONMENT

*NO_COLOR*
	If this is set and not empty, no colour is used.

*TERM*
	If this is unset or *dumb*, a terminal gets plain lines.

*TMPDIR*
	Long lists of tool calls, and output that is meant for a device or pipe, are
	held here in files that have no name.

# EXIT STATUS

The status is that of the stream's result, as listed in *agentpipe*(7), or one of
these:

*2*
	A flag is invalid, _STREAM_ is missing, or a line is not an event. It is
	also an error to ask for *patch* or *mbox* from a run without *--scratch*,
	or for *--depfile* from a run without *--track-reads*.

*4*
	The stream is incomplete (INCOMPLETE_STREAM), stdout or the depfile cannot
	be written (WRITE_FAILED), or the file of *-o* cannot be written
	(OUTPUT_LAST_MESSAGE_WRITE_FAILED).

*141*
	Stdout was closed. Nothing is printed, and the earlier stages stop.

# EXAMPLES

A Makefile rule whose target exists only if the job was done:

```
notes.md: task.txt
	agent-prompt $< | agent-run | agent-render --progress -o $@
```

A patch that is made again only when a file that the model read has changed:

```
fix.patch: task.txt
	agent-prompt $< | agent-run --scratch --track-reads | \\
		agent-render --format patch -o $@ --depfile $@.d
-include fix.patch.d
```

Watch a run, and read it again later:

```
agent-prompt task.txt | agent-run | tee run.jsonl | agent-render --format pretty
agent-render --format markdown run.jsonl >run.md
```

# SEE ALSO

*agent-prompt*(1), *agent-run*(1), *agent-validate*(1), *agentpipe*(7)
