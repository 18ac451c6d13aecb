agentpipe(7)

# NAME

agentpipe - an LLM agent as Unix filters: the stream and the exit codes

# SYNOPSIS

*agent-prompt* _task.txt_ | *agent-run* | *agent-render*

# DESCRIPTION

agentpipe is a set of filters that pass a stream of events to each other.
*agent-prompt*(1) writes a task as events. *agent-run*(1) asks a model, has its tool
calls carried out in a sandbox, and adds an event for each thing that happens.
*agent-render*(1) prints the answer. *agent-exec*(1) runs all three as one command.

# THE STREAM

Prompts, output and stored sessions all have the same format: one JSON object on
each line, in UTF-8. An event needs only its *type* and the fields of that type, so
this line is a whole prompt:

```
{"type":"message","role":"user","content":"hi"}
```

Our programs add three fields to each event that they write. *v* is the format's
version, which is 1. *seq* is a number that rises along the stream. *ts* is the
time, in Unix milliseconds.

Filters forward each event's text unchanged, including unknown types and fields, but
they refuse a higher *v*. A byte order mark, CRLF and blank lines are accepted. A
line may be 256 MiB long and nested 512 levels deep. A key may not appear twice in
an object.

# EVENTS

_share/agentpipe/schemas/event.json_ describes every field of these events.

*message*
	What the system, the user or the model says.

*options*
	A schema, a model or an effort for the run. It cannot grant a right or
	define a provider.

*run_start*
	The run's model, workspace and sandbox, with the sandbox's gaps.

*delta*
	New characters of a reply. The whole *message* follows later.

*retry*
	A request is being repeated. Discard the deltas since the last message.

*escalation*
	The model of *--escalate-to* takes over.

*snapshot*
	The workspace was saved, so that the turn can be undone.

*tools*
	A tool server's first event, with its tools and its sandbox.

*tool_call*, *tool_result*
	A call and its result. All the calls of a step come first, and then their
	results.

*file_read*, *file_change*, *file_restored*
	A file was read, a file tool changed a file, or a change to a protected file
	was undone.

*host_refused*
	The sandbox refused a *host*. *allow_host* has the value that would allow
	it.

*todo*
	The model's whole plan, as *items* that each have a *text* and a *status*.

*usage*
	The tokens of a step, if the provider reports them.

*check*
	The schema or a *--check* passed or failed. If a check passed and the proof then
	rejected the work, a second event says *failed* and has a *reason*.

*compaction*
	The model now sees a shorter conversation.

*patch*
	Changes that were made under *--scratch*. Its *diff* covers one or more
	whole files.

*milestone*
	The new *status* of the milestone with this *id*, from *agent-graph*(1).

*child*
	An *event* of the child run with this *id*.

*question*, *answer*
	A tool asks the user something, and the user replies.

*ready*, *steer*, *cancel*, *compact*, *permission_request*, *permission_reply*
	The events of *agentpipe-duplex*(7).

*turn*
	In a stored session, a new prompt follows.

*result*
	How the run ended. Its fields include *status*, *exit_code*, *output* or
	*error*, *verified*, *changes* and *usage*.

# CI LOGS

A CI runner obeys commands that it finds in a job's output, and a model could write
such a command.

On stderr and in *agent-render --format pretty*, control characters are shown as
escapes. A backslash is put into *::* at the start of a line, and into *##[* or
*##word[* anywhere, which GitHub Actions and Azure Pipelines would take for a
command.

Other output on stdout keeps its exact bytes. When *GITHUB_ACTIONS* is *true* and
one of our programs is about to print such text, it writes *::stop-commands::* and a
random token to stderr, prints the text, and turns commands on again. It pauses for 0.3
seconds or more, to keep the two streams in order. Output to a file or to another of
our programs needs no markers, and gets none.

Azure Pipelines has no such markers. The markers also do not cover what other
programs print, such as a later *jq*, a *--tool-server* or a *key_command*. In those
cases, redirect the output to a file.

# EXIT STATUS

A plain shell keeps only the exit code of a pipeline's last stage, so the status
also travels in the stream. A filter that fails ends its output with a failed
*result*. A filter whose input ends in a failed result forwards it, does no work,
and exits with its code. Input that stops without a result is the error
INCOMPLETE_STREAM. Stages that share a stderr print a failure only once.

Each exit code below is listed with the values of *error.code* that lead to it.

*0*
	The job is done. The model finished and did not give up, and every schema
	and check passed.

*1*
	The run worked, but the job is not done: GAVE_UP, CHECK_FAILED,
	CHECK_TAMPERED, DOCUMENT_INVALID, MILESTONE_STUCK.

*2*
	A flag or an input is invalid: BAD_INVOCATION, BAD_INPUT, BAD_SCHEMA.

*3*
	The set-up is wrong: BAD_CONFIG, AUTH_FAILED, SANDBOX_UNAVAILABLE.

*4*
	The run failed: PROVIDER_ERROR, CONNECTION_FAILED, CONTEXT_OVERFLOW,
	REFUSED, EMPTY_RESPONSE, OUTPUT_TRUNCATED, STRUCTURED_OUTPUT_INVALID,
	INCOMPLETE_STREAM, TOOL_SERVER_FAILED, PROTECTED_FILE_CHANGED, WRITE_FAILED,
	OUTPUT_LAST_MESSAGE_WRITE_FAILED, REPLAY_MISMATCH, AGENT_FAILED.

*5*
	The run needs a person: PERMISSION_DENIED, QUESTION_UNANSWERED.

*6*
	The time of *--timeout* ran out: TIMEOUT.

*7*
	A limit was reached: STEP_LIMIT, TOKEN_LIMIT, COST_LIMIT, BUDGET_SPENT,
	MILESTONE_LIMIT, LOOP_DETECTED.

*70*
	agentpipe has a bug: INTERNAL_ERROR.

*75*
	A later try may work: RATE_LIMITED, QUOTA_EXHAUSTED, SESSION_BUSY,
	BUDGET_BUSY.

*130*
	A signal arrived: CANCELLED. The stage that caught the signal dies by it.

*141*
	Stdout was closed: BROKEN_PIPE. Nothing more is written or requested.

# EXAMPLES

Keep a run's events, and list the commands that the model ran:

```
agent-prompt task.txt | agent-run | tee run.jsonl | agent-render
jq -r 'select(.type == "tool_call") | .arguments.command // empty' run.jsonl
```

Plan and then act in one conversation, with different rights for each half. If the
first run fails, the second makes no request.

```
agent-prompt -m 'Plan how to split main.c.' | agent-run --sandbox readonly |
	agent-prompt --after - -m 'Carry out the plan.' |
	agent-run --check 'make test' | agent-render
```

# SEE ALSO

The programs are *agent-exec*(1), *agent-prompt*(1), *agent-run*(1),
*agent-render*(1), *agent-tools*(1), *agent-validate*(1), *agent-prove*(1),
*agent-session*(1), *agent-mcp*(1), *agent-graph*(1), *agent-cache*(1),
*agent-budget*(1), *agent-batch*(1), *agent-remote*(1), *agent-bridge*(1),
*agent-acp*(1) and *agent-chat*(1).

The topics are *agentpipe-bundle*(7), *agentpipe-config*(5),
*agentpipe-providers*(7),
*agentpipe-tools*(7), *agentpipe-sandbox*(7), *agentpipe-permissions*(7),
*agentpipe-checks*(7), *agentpipe-scratch*(7), *agentpipe-sessions*(7),
*agentpipe-undo*(7), *agentpipe-make*(7), *agentpipe-replay*(7),
*agentpipe-delegation*(7), *agentpipe-skills*(7), *agentpipe-plugins*(7),
*agentpipe-tool-servers*(7) and *agentpipe-duplex*(7).

The tutorial and the guides are installed in _share/doc/agentpipe_.
