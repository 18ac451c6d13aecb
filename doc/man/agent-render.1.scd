agent-render(1)

# NAME

agent-render - turn a run's events into its answer, JSON, a patch or a transcript

# SYNOPSIS

*agent-render* [*--format* _FORMAT_] [*-o* _FILE_] [*--depfile* _FILE_] [_OPTION_]... [_STREAM_]

# DESCRIPTION

*agent-render* is the last stage of a pipeline. It reads events from _STREAM_,
or from stdin, and exits with the code of the *result* that ends them. So the
pipeline's status is true even under plain *sh*(1).

A result counts only if the input ends after it. A stream that ends in anything
else, or is empty, is *INCOMPLETE_STREAM*: an earlier stage was killed.

The reason for a failure goes to stderr as one line, unless the stage that failed
has already put it there.

# OPTIONS

*--format* _FORMAT_
	*text* (the default), *json*, *stream-json*, *pretty*, *markdown*, *patch* or *mbox*.

*-o*, *--output* _FILE_
	Write to _FILE_ instead of stdout, by rename and only on success. After a
	failure or a signal, _FILE_ is as it was, and the two JSON formats write the
	failed result to stdout. A _FILE_ that plainly cannot be written fails before
	any input is read, which stops the earlier stages too.

	Symbolic links are followed, unless they appeared during the run, which a tool
	could have done. The mode is kept. A device or pipe is written
	in place, also only on success. *-* is stdout.

*--depfile* _FILE_
	On success, also write a rule that makes the target depend on each file that
	the run read. It needs *agent-run --track-reads*. See *DEPFILES*.

*--depfile-target* _NAME_
	The rule's target; by default, the file of *-o*.

*--depfile-format* *auto*|*make*|*ninja*
	Who will read the rule. *auto*, the default, is *ninja* if that is the nearest
	of the two among the processes that started us, and otherwise *make*.

*--progress*
	Show the work on stderr in plain lines, wherever stderr goes. See *PROGRESS*.

*--include-tool-io*
	Give each entry of *toolCalls* its *input*, and its *output* or *error*.

# FORMATS

## text

The answer, on success only, with a newline added if it lacks one. Under a
schema, or if it is not a string, the answer is compact JSON with its numbers as
they were written; a string then keeps its quotes.

A pipe or file gets the bytes unchanged. On a terminal, control characters are
shown as escapes such as *\\x1b*.

## json

One line in the format of *mcode exec*, also on failure, and also for a bad
flag. Its schema is _exec-result.json_.

*status*
	*succeeded*, *failed*, *timeout*, *cancelled* or *limit_exceeded*.

*output*, *error*
	The first on success; otherwise the second, with *category*, *code*, *message*
	and *retryable*.

*runId*, *sessionId*, *turnId*, *model*, *durationMs*
	The first two are *none* if no run had started.

*usage*, *usageSource*, *usageIncomplete*
	If the provider gave no counts, *usage* is absent, not zero.

*toolCalls*
	*toolCallId*, *toolName* and *status*: *ok*, *error*, *denied* or *unfinished*.

*fileChanges*
	One entry for each file that the turn changed, by a tool or a command, on failure
	too: *path*, *type* (*create*, *modify* or *delete*), *linesAdded* and
	*linesDeleted*. Under *--scratch* these are the files of the patch, with its
	paths. Without a snapshot or a patch, they are only those that the file tools
	reported.

*snapshotId*, *leftOutDeleted*
	The snapshot for *agent-session undo*, if one was made; and any paths that the
	run deleted and that it does not hold.

*verified*
	The schemas and checks that passed, and what was proved, if there were any.

*models*
	After a fallback or an escalation, the *model* and *usage* of each.

If the stream has several turns, as after *agent-prompt --after*, all of this is
about the last.

## stream-json

The events of *mcode exec*, as the run goes. Their schema is _exec-event.json_.

```
exec.started
session.started | session.resumed
turn.started                                    once for each turn
    item.started, item.updated, item.completed
turn.completed | turn.failed
exec.completed                                  with the json object as result
```

An item is an *agent_message*, *reasoning* or *tool_call*. Text comes as
*contentDelta* and then whole as *content*; with *agent-run --no-deltas*, only
whole. If a reply is retried or breaks off, its items get a last *item.updated*
with *"discarded": true*, and never complete. Tool calls always carry their input
and output.

## pretty

The model's text as it arrives, tool calls, the last lines of each that failed,
changed files, retries, compaction, checks, approvals, questions, steering and a
summary. The lines of a child run start with its id.

Before the summary come the first ten files that changed in other ways, as by a
command. A line each tells of a snapshot that could not be made, a protected file
that was restored, work that was discarded, an escalation, what was proved about the
checks, and each model's usage.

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

On a terminal it adds colour and light Markdown, wraps words, and keeps one status
line with the time, activity, step, tokens, context used, cost and model. A
background job draws no status line.

## markdown

A transcript of every turn: prompts, replies, tool calls with their whole output,
checks and results, with the first 50 changed files and the same remarks as
*pretty*. It leaves out reasoning and the system prompt of *agent-run*.

Messages are block quotes. They keep their emphasis, lists, tables and code; HTML,
links and images in them are shown as written, so opening a transcript loads
nothing. Everything from a tool is code.

## patch

What a run under *agent-run --scratch* changed, on success only, as *git apply*
takes it: new, deleted, binary and executable files and symbolic links too. Paths
start at the top of the repository. With no change it is empty, which *git apply*
takes only with *--allow-empty*.

If the stream has several runs, it is the patch of the last, which includes the
work of those before it. Every other format but *mbox* warns that it drops a patch.
_doc/scratch.md_ has the rules.

## mbox

The same changes as mail, which *git am* and *agent-prove*(1) take. Applied to the
files as they were at the start, it gives the files that *patch* gives. With no
change it is empty, which *git am* takes only on stdin.

There is one mail for each commit that the model added to HEAD, with its author,
date and message. What is left over is one more, by _agentpipe@localhost_, with the
answer as its message.

- Mail can only add commits in a line. The model's commits on a merged branch come
  before the merge, which keeps only what they lack. What the model took from an
  existing branch, or removed by amending or resetting your commits, becomes part
  of the next mail. An empty commit is dropped.
- What the patch leaves out is in no commit. A file that showed a secret in any
  commit, or that Git LFS stores, changes only in the last mail. Secrets are
  masked in messages.
- More than 1,000 commits or 32 MiB of them, or commits that cannot be read or that
  hold the provider's key, become a single mail, with a warning from the run. The
  commits of an earlier turn are not kept, but their changes are.
- *git am* cannot change a file in a submodule, and commits a file of Git LFS as its
  contents. Use *patch* for those.

No message can add a header, a mail or a diff. A line that *git am* would take for
one gets a space before it, scissors such as *>8* get one between their characters,
and control characters become escapes. A mail whose diff has a CR is encoded, so
*--keep-cr* is not needed. *git am* drops a leading _[word]_ from a subject unless
it has *--keep-non-patch*.

# DEPFILES

The rule lists the files of *agent-prompt*, _AGENTS.md_, the run's settings, and
what tools and their commands opened in the repository. Names start at the current
directory. For make each file also gets an empty rule, so that deleting it remakes
the target and is no error.

If a name cannot be written, or some reads could not be tracked, there is a warning
and the target is always out of date. _doc/depfiles.md_ has the rules.

# PROGRESS

Progress is *pretty* without the answer. It appears unasked when stderr is a
terminal, unless that terminal is already showing *pretty*, *markdown* or
*stream-json*. *--progress* writes it anywhere, without colour or status line.

# CI LOGS

In progress, in *pretty* and in every program's messages on stderr, control
characters are shown as escapes. A backslash is put into *::* at the start of a
line, and into *##[* or *##*_word_*[* anywhere, which GitHub Actions and Azure
Pipelines would take for a command.

Stdout keeps its bytes. When *GITHUB_ACTIONS* is *true* and any of our programs is
about to print such text, it writes *::stop-commands::* and a random token to
stderr, prints the text, and switches commands on again. It pauses for 0.3 seconds
or more, to keep the two streams in order. Output to a file, or to another of our
programs, needs no markers and gets none.

Azure Pipelines has no such markers, and they do not cover what a program such as
*jq* prints later. In those cases, redirect the answer to a file.

# SIGNALS

After SIGINT, SIGTERM or SIGHUP, *agent-render* reads on for at most a second, so
that the run's own account of itself can arrive. It then ends the format with a
cancelled result and dies by the signal.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, no colour is used.

*TERM*
	If unset or *dumb*, a terminal gets plain lines.

*TMPDIR*
	Holds long lists of tool calls, and output meant for a device or pipe, in files
	that have no name.

# EXIT STATUS

That of the stream's result (see *agentpipe*(7)), or:

*2*
	A bad flag, a missing _STREAM_, or a line that is not an event. A line may be
	256 MiB long, and nested 512 deep. Also *patch* or *mbox* for a run without
	*--scratch*, and *--depfile* for one without *--track-reads*.

*4*
	*INCOMPLETE_STREAM*; *WRITE_FAILED*, for stdout or the depfile; or
	*OUTPUT_LAST_MESSAGE_WRITE_FAILED*, for *-o*.

*141*
	Stdout was closed. Nothing is printed, and the earlier stages stop.

# EXAMPLES

A Makefile rule whose target exists only if the job was done:

```
notes.md: task.txt
	agent-prompt $< | agent-run | agent-render --progress -o $@
```

A patch that is made again only when a file that the agent read has changed:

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
