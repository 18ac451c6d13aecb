agent-bridge(1)

# NAME

agent-bridge - run another agent CLI as a stage of the pipeline

# SYNOPSIS

*agent-bridge* _NAME_ [_OPTION_]...++
*agent-bridge* *--list* [_NAME_]

# DESCRIPTION

*agent-bridge* takes the place of *agent-run*(1) in a pipeline, and has another
vendor's command-line agent (the CLI) do the work. The CLI uses its own login and
config. *agent-bridge* reads a prompt's events, gives their text to the CLI, and
translates the CLI's output into the events and exit codes of *agentpipe*(7). _NAME_
chooses the adapter, which says how to run that CLI.

A run succeeds only if the CLI says that its answer is finished, reports no failure,
and exits with 0. Text that came before a failure is never taken as an answer.

Only the restrictions that you ask for apply. Without any, each CLI keeps its own
defaults: pi, opencode and kimi run any command, while claude, gemini and qwen refuse
what they would otherwise ask about. If a CLI cannot honour an option, the run exits
with 2 before the CLI starts.

# ADAPTERS

*--list* shows which options each adapter honours, whose sandbox it uses, and how it
passes the prompt. This table shows what each CLI reports besides its answer.

[[ *Name*
:[ *Program*
:[ *Reports*
:[ *Tested with*
|  claude
:  claude
:  reasoning, tokens, cost
:  2.1.358
|  codex
:  codex
:  reasoning, tokens
:  0.177.3
|  gemini
:  gemini
:  tokens
:  0.72.0
|  kimi
:  kimi
:  no usage
:  2.1.0
|  opencode
:  opencode
:  reasoning, tokens, cost
:  1.19.5
|  pi
:  pi
:  reasoning, tokens, cost
:  1.10.0
|  qwen
:  qwen
:  reasoning, tokens
:  0.24.4
|  dsh
:  dsh
:  only the answer
:  untested
|  mimo
:  mimo
:  reasoning, tokens, cost
:  untested
|  minimax
:  mcode
:  reasoning, tokens
:  untested
|  zcode
:  zcode
:  only the answer and tokens
:  untested

The tested CLIs were run against a scripted model. The untested adapters were written
from documentation, and have never been run with the real program. Their flags,
variables and state directories may be wrong, and you can correct them in a config.

# OPTIONS

*--list*
	Print what each adapter can honour, and where its program is.

*--bin* _PATH_
	The CLI's program. By default it is looked up in PATH.

*--model* _NAME_
	The model, as the CLI names it.

*--session* _ID_
	Continue this session of the CLI. A *result* gives the id as *session_id*. Without
	this flag, the earlier turns in the stream are included in the prompt as text.

*--cwd* _DIR_
	The workspace. The default is the current directory, unless that holds the home
	directory.

*--env* _NAME_[=_VALUE_]
	Give the CLI this variable. See *ENVIRONMENT*. Repeatable.

*--config* _FILE_, *--profile* _NAME_
	Read *bridges* from this file or profile too; see *agentpipe-config*(5).
	*agent-bridge* ignores every other key of a config.

*--timeout* _DURATION_
	End the run with exit 6 after this time, which includes fixes and checks. It counts
	from the start of the process. The default is 10m from the end of the input.

*--max-steps* _N_
	End the run with exit 7 after _N_ requests to the model, including those for fixes.

*--allow* _TOOL_
	Offer only the tools that are named, and approve them. All others are taken away,
	including MCP tools. Use agentpipe's name for a tool (*run_command*), the CLI's name,
	or Claude Code's (*Bash*). A rule with a pattern is refused. Repeatable.

	*none* names no tool. *\** leaves the CLI all its tools and approves them, and works
	with every adapter.

*--sandbox* *readonly*|*workspace*|*none*
	Use the CLI's own sandbox if it has one, or else put agentpipe's sandbox around the
	whole CLI. The CLI's tools are then approved, unless *--allow* lists some.

*--writable* _PATH_, *--readable* _PATH_, *--hide* _PATH_, *--protect* _PATH_|_GLOB_, *--max-memory* _SIZE_
	As for *agent-tools*(1). They always use agentpipe's sandbox, by default in the mode
	*workspace*.

*--schema* _FILE_
	The answer must be valid under this JSON Schema, which replaces one in the stream.

*--check* _COMMAND_
	The job is done only when this command passes. It runs under the sandbox flags. As in
	*agent-run*, it must also pass with its tests as they were before the run, or the run
	ends with CHECK_TAMPERED. The CLI is told these rules with its task. Repeatable.

*--may-change* _PATH_|_GLOB_, *--held-out* _DIR_
	As for *agent-run*(1). *--held-out* always uses agentpipe's sandbox.

*--max-fixes* _N_
	How many times the CLI may try again after a check or the schema has failed. It
	continues its session if it has one, and otherwise gets the whole task again. The
	default is 3.

*--no-snapshot*
	Take no snapshot. The run then cannot be undone, and a check is not run against the
	original tests.

*--trace* _FILE_
	Save the CLI's stdout, and its stderr as lines that begin with "stderr: ".

*--log* _FILE_
	Append one JSON line with the agent, status, duration, usage and session, but no
	content. Several runs may share the file. Its schema is
	_share/agentpipe/schemas/bridge-log.json_.

# SANDBOX

In the *run_start* event, *sandbox.tier* says which sandbox is in use, and *sandbox.gaps*
says what it does not protect:

*network*
	The CLI must reach its model. So in agentpipe's sandbox, its commands have the
	network too.

*credentials*
	The CLI's commands can read its login, and the keys in its environment.

*outside-reads*
	The CLI's own sandbox lets commands read any of your files.

*protected-files*
	The CLI's own sandbox does not protect _.agent/_.

In agentpipe's sandbox, a CLI may write to its state directory, such as _~/.claude_,
even under *readonly*. The settings, hooks and instructions in that directory are
protected, as git's hooks are. Log in to the CLI outside the sandbox. If the tier
cannot make a protected file read-only, the file is restored when the CLI ends, before
any check runs.

All the CLI's processes are killed when it exits, at the timeout, and when
*agent-bridge* dies, even by SIGKILL. They are also killed if the CLI is still running
3 seconds after its last event; the outcome that it reported then stands.

# UNDO

Unless the sandbox is *readonly*, a snapshot is taken before the CLI starts. The
result's *changes* come from comparing the files with it, however the run ended.
*agent-session diff* and *undo* take the latest run, or a result's *run_id*. They do not
take its *session_id*, which belongs to the CLI. Without *--sandbox*, the CLI can reach
the snapshot too.

# ENVIRONMENT

The CLI gets the variables that a tool of *agent-tools*(1) gets, the proxy variables, and
those that its adapter lists, such as *ANTHROPIC\_\**. Pass any other with *--env*, for
example a cloud's credentials, or a key that the CLI's config names. A *--check* does not
get the keys among these variables.

Those keys and the secrets of the checkout are masked in the stream, the answer, error
messages, the trace, and the output of a failed check that goes back to the CLI. In the
trace, one mask replaces all the lines over which a secret was streamed.

*agent-bridge* cannot mask what the CLI itself reads, stores and sends to its provider.
To keep a file from the CLI, use *--hide*.

# YOUR OWN ADAPTERS

Add or change adapters under *bridges* in a trusted config:

```
{"bridges": {
  "mine":  {"argv": ["my-agent", "--model", "{model}",
                     "--resume", "{session}", "--", "{prompt}"],
            "env": ["MY_AGENT_*"]},
  "codex": {"env": ["AZURE_OPENAI_API_KEY"]},
  "work":  {"like": "claude", "bin": "~/bin/claude-work"},
  "dsh":   {"like": "dsh", "output": "dsh",
            "argv": ["dsh", "--profile", "headless", "--json",
                     "--session-id", "{session}", "-"]}
}}
```

An entry extends the adapter named in *like*, or else the built-in adapter with the same
name. Their *env* lists are merged. An entry with *argv* and without *like* extends
nothing. The last entry above is for dsh 0.1.6 and later, which has events and sessions.

_share/agentpipe/schemas/bridges.json_ describes every field. The built-in adapters have
the same form, and are in _cmd/bridge/adapters.json_ in the source.

No shell reads *argv*, so a value always stays inside its argument. The placeholders are
*{prompt}*, *{prompt_file}*, *{model}*, *{session}* and *{max_steps}*, and an adapter
honours the options whose placeholders it has. If a placeholder has no value, it is removed from the command
line, along with the flag before it or the inner list that holds it. *{prompt_file}*
is the path of a file that holds the prompt, that only you can read, and that is removed
after the run. Without that or *{prompt}*, the program gets the prompt on stdin.

The program may print plain text, which is the answer if it exits with 0. Or it may
print this object, with a string *error* added if it failed:

```
{"text": "The answer.", "sessionID": "s1", "tokens": {"input": 120, "output": 8}}
```

If a plain answer could be mistaken for that object, set *output* to *text* or *json*.

# LIMITS

An event or answer of the CLI may have 16 MiB. A prompt for gemini or qwen may have
8 MiB. Images are refused. A CLI may interpret its own syntax in a prompt, such as
*/command* or *@file*.

kimi, and dsh before 0.1.6, take a prompt only as an argument. It may then have 128 KiB,
and other users can see it with *ps*(1). For dsh, it cannot begin with a hyphen. For a
later dsh, use the entry under *YOUR OWN ADAPTERS*, which passes it on stdin.

*agent-bridge* knows only what a CLI reports, and some CLIs leave things out:

- gemini does not report that an answer was cut at the output cap. Nor does qwen, if you
  have set that cap yourself. Use *--schema* or *--check* with them.
- qwen asks three times for the rest of a cut answer, and does not report how the third
  attempt ended. Such an answer counts as cut.
- When a stream is cut, gemini prints its text and then the text of the retry, with
  nothing between them. The answer then begins with the fragment.
- opencode, gemini and qwen retry a server's error silently, so the run may end as a
  timeout.
- No CLI has *give_up*. One that answers "I could not do it" has succeeded, unless a
  check fails.
- With *--session*, codex reports the usage of the whole session. It reports nothing
  about a command that its sandbox blocked.

# EXIT STATUS

The codes are those of *agentpipe*(7). The message of a failure ends with the CLI's
stderr. A CLI is stopped at its third HTTP 401 in a row. opencode is stopped at its
fifth cut stream, because it would retry for ever.

*3*
	The CLI is not installed (BAD_CONFIG), or its key is missing or rejected
	(AUTH_FAILED).

*4*
	The provider failed (PROVIDER_ERROR). The answer was cut at the output cap or is over
	16 MiB (OUTPUT_TRUNCATED). The CLI exited with 0 but without a finished answer
	(INCOMPLETE_STREAM). Any other failure, such as a cut stream or an unknown session,
	is AGENT_FAILED.

*5*
	opencode stopped at a call that needs approval (PERMISSION_DENIED).

*6*
	The time ran out (TIMEOUT).

*7*
	The CLI reached its step limit (STEP_LIMIT) or detected a loop (LOOP_DETECTED).

*75*
	The CLI met a rate limit (RATE_LIMITED) or a spent quota (QUOTA_EXHAUSTED).

# EXAMPLE

```
agent-prompt task.txt | agent-bridge claude --sandbox workspace --check 'make test' |
	agent-render
```

# SEE ALSO

*agent-run*(1), *agent-session*(1), *agent-tools*(1), *agentpipe-delegation*(7),
*agentpipe*(7)
