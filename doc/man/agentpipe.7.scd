agentpipe(7)

# NAME

agentpipe - an LLM agent as Unix filters: the stream and the exit codes

# SYNOPSIS

*agent-prompt* _task.txt_ | *agent-run* | *agent-render*

# THE STREAM

Prompts, output and stored sessions are the same format: one JSON object a line,
in UTF-8. Readers need only *type*, so this is a whole prompt:

```
{"type":"message","role":"user","content":"hi"}
```

Writers add *v* (1), *seq*, which rises along the stream, and *ts*, in Unix
milliseconds. Filters forward each event's text unchanged, unknown types and
members too, and refuse a higher *v*. A byte order mark, CRLF and blank lines are
accepted. A line may be 256 MiB long and nested 512 levels deep; a key may not
appear twice in an object. _share/agentpipe/schemas/event.json_ describes every
member.

[[ *type*
:[ *Meaning*
|  message
:  what the system, the user or the model says
|  options
:  a schema, model or effort; never a right or a provider
|  run_start
:  the model, the workspace, the sandbox and its gaps
|  delta
:  new characters of a reply; the whole message follows
|  retry
:  a request is repeated; voids the deltas since the last message
|  escalation
:  the model of --escalate-to takes over
|  snapshot
:  the workspace was saved, so that the turn can be undone
|  tools
:  a tool server's first line: its tools and sandbox
|  tool_call, tool_result
:  all the calls of a step, then the result of each
|  file_read, file_change, file_restored
:  what a file tool touched
|  host_refused
:  a *host* that the sandbox refused, and the *allow_host* that it needs
|  todo
:  the model's whole plan: *items*, each with *text* and *status*
|  usage
:  the tokens of a step, where the provider tells them
|  check
:  a verdict of the schema or of a --check
|  compaction
:  the model now sees a shorter conversation
|  patch
:  under --scratch, the changes: *diff*, for one or more whole files
|  milestone
:  from agent-graph(1): the new *status* of the milestone with this *id*
|  child
:  wraps an *event* of the child run with this *id*
|  question, answer
:  a tool asks the user
|  ready, steer, cancel, compact, permission_request, permission_reply
:  with --duplex; see doc/embedding.md
|  turn
:  in a stored session, a prompt follows
|  result
:  how the run ended: status, exit_code, output or error, verified, changes, usage

# CI LOGS

A CI runner obeys commands that it finds in a job's output. On stderr, every
program puts a backslash into text that GitHub Actions or Azure Pipelines would
take for one. Stdout keeps its exact bytes. Under GitHub Actions, a write that
holds a command is surrounded by *stop-commands* markers, which go to stderr.
Azure Pipelines has no such markers, and the output of your own programs is not
guarded: a later *jq*, a *--tool-server* or a *key_command*.

# STATUS

A plain shell keeps only the last stage's exit code, so status travels in the
stream. A filter that fails ends with a failed *result*. A filter whose input
ends in one forwards it, does no work, and exits with its code. Input that just
stops is INCOMPLETE_STREAM. Stages that share a stderr print a failure once.

Each exit code is given with the values of *error.code* that lead to it.

*0*
	Done: the model finished, did not give up, and every schema and check passed.

*1*
	It ran, and the answer is no: GAVE_UP, CHECK_FAILED, CHECK_TAMPERED,
	DOCUMENT_INVALID, MILESTONE_STUCK.

*2*
	A bad flag or input: BAD_INVOCATION, BAD_INPUT, BAD_SCHEMA.

*3*
	The set-up is wrong: BAD_CONFIG, AUTH_FAILED, SANDBOX_UNAVAILABLE.

*4*
	The run failed: PROVIDER_ERROR, CONNECTION_FAILED, CONTEXT_OVERFLOW, REFUSED,
	EMPTY_RESPONSE, OUTPUT_TRUNCATED, STRUCTURED_OUTPUT_INVALID,
	INCOMPLETE_STREAM, TOOL_SERVER_FAILED, PROTECTED_FILE_CHANGED, WRITE_FAILED,
	OUTPUT_LAST_MESSAGE_WRITE_FAILED, REPLAY_MISMATCH, AGENT_FAILED.

*5*
	It needs a person: PERMISSION_DENIED, after *--max-denials* refusals in a row;
	QUESTION_UNANSWERED.

*6*
	*--timeout* ran out: TIMEOUT.

*7*
	A limit was reached: STEP_LIMIT, TOKEN_LIMIT, COST_LIMIT, BUDGET_SPENT,
	MILESTONE_LIMIT, LOOP_DETECTED.

*70*
	A fault of ours: INTERNAL_ERROR.

*75*
	Try later: RATE_LIMITED, QUOTA_EXHAUSTED, SESSION_BUSY, BUDGET_BUSY.

*130*
	A signal came: CANCELLED. The stage that caught it dies by it.

*141*
	Stdout was closed: BROKEN_PIPE. Nothing more is written or requested.

# SEE ALSO

*agent-prompt*(1), *agent-run*(1), *agent-tools*(1), *agent-validate*(1),
*agent-render*(1), *agent-exec*(1), *agent-session*(1), *agent-prove*(1), *agent-mcp*(1),
*agent-graph*(1), *agent-cache*(1), *agent-budget*(1), *agent-batch*(1),
*agent-remote*(1), *agent-bridge*(1), *agent-acp*(1), *agent-chat*(1),
*agentpipe-config*(5)

The _doc/_ pages that these cite are installed in _share/doc/agentpipe_.
