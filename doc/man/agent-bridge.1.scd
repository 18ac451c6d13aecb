agent-bridge(1)

# NAME

agent-bridge - run another agent CLI as a stage of the pipeline

# SYNOPSIS

*agent-bridge* _NAME_ [_OPTION_]...++
*agent-bridge* *--list* [_NAME_]

# DESCRIPTION

Stands where *agent-run*(1) stands. It reads a prompt's events, gives their text
to the CLI of the adapter _NAME_, retells what that does as our events, and ends
in a *result* with our exit codes.

A run succeeds only if the CLI says that its answer is finished, reports no
failure, and exits with 0. A failure's message ends with the CLI's stderr.

The adapters are *claude*, *codex*, *dsh*, *gemini*, *kimi*, *mimo*, *minimax*,
*opencode*, *pi*, *qwen* and *zcode*, and those under *bridges* in the config.
_doc/bridge.md_ tells what each can do and how to add one.

Only the guards that are asked for apply. Without them the CLI keeps its own
defaults, which may be to run any command unasked. An option that it cannot
honour is exit 2, before it starts.

# OPTIONS

*--list*
	Print what each adapter can honour, and where its program is.

*--bin* _PATH_
	The CLI's program. By default it is looked up in PATH.

*--model* _NAME_
	The model, as the CLI names it.

*--session* _ID_
	Continue a session of the CLI; a *result* tells its *session_id*. Without this,
	earlier turns in the stream are retold in the prompt.

*--cwd* _DIR_
	The workspace. Default: the current directory, unless that holds the home directory.

*--env* _NAME_[=_VALUE_]
	Give the CLI this variable. Otherwise it gets only those that a tool of
	*agent-tools*(1) gets, and its adapter's. Repeatable.

*--config* _FILE_, *--profile* _NAME_
	Read *bridges* from this file or profile too; see *agentpipe-config*(5). No other
	key of a config counts here.

*--timeout* _DURATION_
	End the run, fixes and checks included, with exit 6. It counts from the start;
	the default, 10m, counts from the end of the input.

*--max-steps* _N_
	End it with exit 7 after _N_ model requests, fixes included.

*--allow* _TOOL_
	Offer only the tools named, by our name or the CLI's, and approve those.
	Patterns are refused. *none* names no tool. *\** leaves any CLI all its tools, and
	approves them. Repeatable.

*--sandbox* *readonly*|*workspace*|*none*
	Use the CLI's own sandbox, or else put ours around the whole CLI. Inside either,
	its tools are approved. The CLI keeps its network and its login, as *gaps* in
	*run_start* says.

*--writable* _PATH_, *--readable* _PATH_, *--hide* _PATH_, *--protect* _PATH_|_GLOB_, *--max-memory* _SIZE_
	As for *agent-tools*(1). They always take our sandbox, by default as *workspace*.

*--schema* _FILE_
	The answer must be valid under this JSON Schema. It replaces the stream's.

*--check* _COMMAND_
	The job is done only when this passes. It runs under the sandbox flags, without
	the CLI's keys. It must also pass with its tests as they were, or the run ends
	with CHECK_TAMPERED. Repeatable.

*--may-change* _PATH_|_GLOB_, *--held-out* _DIR_
	As for *agent-run*(1). *--held-out* always takes our sandbox.

*--max-fixes* _N_
	How often the CLI may try again after either has failed: in its session if it has
	one, and else with the whole task. Default: 3.

*--no-snapshot*
	Keep nothing to undo the run from, or to prove a check against. Otherwise,
	unless the sandbox is *readonly*, a snapshot is taken before the CLI starts, the
	*result* has *changes*, and *agent-session*(1) can *diff* and *undo* the run.

*--trace* _FILE_
	Keep the CLI's stdout, and its stderr as lines that begin with "stderr: ". The
	keys in its environment and the secrets of the checkout are masked.

*--log* _FILE_
	Append one JSON line with the agent, status, duration, usage and session, and no
	content: _share/agentpipe/schemas/bridge-log.json_. Runs may share the file.

# LIMITS

An event or answer of the CLI: 16 MiB. A prompt: 128 KiB where *--list* says
*argv*, and 8 MiB for gemini and qwen. Images are refused. A CLI that is still
there 3 seconds after its last event is killed, and its verdict stands.

# EXIT STATUS

As in *agentpipe*(7). A CLI that is not installed or not logged in is 3. A failure
whose cause it does not tell is 4, AGENT_FAILED; an end without a finished answer
is 4, INCOMPLETE_STREAM.

# EXAMPLE

```
agent-prompt task.txt | agent-bridge claude --sandbox workspace --check 'make test' |
	agent-render
```

# SEE ALSO

*agentpipe*(7), *agent-run*(1), *agent-session*(1), *agent-tools*(1)
