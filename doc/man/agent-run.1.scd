agent-run(1)

# NAME

agent-run - ask a model, run the tools it calls, and go on until the job is done

# SYNOPSIS

*agent-run* [_OPTION_]... <_EVENTS_

# DESCRIPTION

*agent-run* reads a prompt as JSON events, forwards them, and writes the events
of the run after them, ending with a *result*. The input must end in a message
from the user. If it ends in a failed result instead, that is forwarded and no
work is done.

It holds the key and runs no tool. Calls go, one at a time and in order, to a
tool server, by default *agent-tools*(1). The model also has *give_up*, which
ends the run with exit 1.

The system prompt is a short one of our own, then the workspace's AGENTS.md,
then the user's. It is stored in the stream and reused when that is continued.

A duration _D_ has a unit: *500ms*, *30s*, *10m*, *2h*. Options can also stand in
a config file; see *agentpipe-config*(5).

# MODEL

*--model* _PROVIDER_/_NAME_
	The model. The providers are *compat* (any Chat Completions server), *openai*,
	*anthropic*, *gemini*, *ollama*, *llamacpp*, *vllm*, *openrouter*, *deepseek*,
	*groq*, *azure*, *minimax*, *kimi*, and those that the config adds. See
	_doc/providers.md_.

*--base-url* _URL_
	The server, up to the API's version: *http://127.0.0.1:8080/v1*.
	Redirects are not followed.

*--effort* _LEVEL_
	How much the model reasons, such as *low* or *high*. A level that the provider
	or the model lacks is refused before the run.

*--fallback-model* _PROVIDER_/_NAME_
	Go on with this model, for the rest of the run, when the first one's quota is
	spent or its failures outlast the retries. Its key is looked for at the start.

*--escalate-to* _PROVIDER_/_NAME_
	When the first model gives up, loops, or runs out of fixes, this one takes over
	the conversation, with the last failure and as many fixes again. The limits are
	still the run's. The result lists each model's usage under *models*.

*--config* _FILE_
	Read settings from this file too, and trust it.

*--profile* _NAME_
	Take settings from this profile of the config; see *agentpipe-config*(5).

# SYSTEM PROMPT

Give one form of each. The text must not be empty. A new turn of a session that
comes with any of these gets a new system prompt; otherwise the stored one stands.

*--system-prompt* _TEXT_, *--system-prompt-file* _FILE_
	Use this in place of our own text. AGENTS.md still follows it.

*--append-system-prompt* _TEXT_, *--append-system-prompt-file* _FILE_
	Add this, after AGENTS.md.

# LIMITS

*--timeout* _D_
	End the run with exit 6. The time counts from the start of the process, so
	it includes the wait for input. Default: none.

*--idle-timeout* _D_
	Fail a request that is silent for this long, or that sends only keep-alives
	for four times as long. It is then retried. Default: 5m.

*--max-steps* _N_
	End the run with exit 7 after _N_ requests, retries aside. Default: 200.

*--max-total-tokens* _N_, *--max-cost* _USD_
	Make no request once this much is used, and end with exit 7. Cached tokens
	and compaction count. The request that crosses the limit is paid for, and an
	answer in it stands. Without a price for the model, or with a server that
	tells no usage, the limit cannot be enforced: exit 2.

*--budget* _FILE_
	Share the caps in this file with all the runs that name it. When one is
	reached they end with exit 7. See *agent-budget*(1).

*--context-window* _TOKENS_
	Compact the conversation before it comes near this size. Default: the
	model's, where it is known. A provider's overflow error compacts it too.

*--max-output-tokens* _N_
	Cap each reply. One that is cut at the cap fails the run, and its calls are
	not made.

*--retries* _N_
	How often to repeat a request after a lost connection, a cut reply, or a
	status of 408, 409, 429 or 500 and up. The delay is the server's, or else
	doubles from half a second to eight, with jitter. A server that asks for more
	than two minutes ends the run with exit 75. Default: 4.

Limits count for one invocation. The model is told once when one is near. A model
that repeats a step, or a circle of up to three, with the same results is told
so in the third round and stopped in the sixth, with exit 7.

A reply may hold 16 MiB of text and 1024 calls.

# WHEN IT IS DONE

A reply is not taken for the answer if it holds a tool call written as text, or
ends by announcing the next step. The model is asked to go on, once for the first
and twice in a row for the second, and then the run ends with exit 4.

*--check* _COMMAND_
	When the model has answered, run this in the sandbox. If it fails, the model
	gets its output and goes on. Repeatable; all must pass. A check may write the
	workspace in spite of *--writable*.

*--may-change* _PATH_|_GLOB_
	If the run changes a file that defines a check, such as a test or the Makefile's
	recipe, its work must also pass with that file as it was. This flag exempts
	files, for a job whose purpose is to change them. Repeatable. See
	_doc/done.md_.

*--held-out* _DIR_
	After the checks pass, lay this directory of tests over a copy of the workspace,
	and run them again. The model never sees it, and learns only that it failed.

*--no-config-checks*
	Leave out the checks that a config names, as for a run that changes nothing.
	Reviews and plans imply it.

*--max-fixes* _N_
	How often a failed check goes back to the model before the run ends with
	exit 1; and how often, for each answer, a mismatch with the prompt's schema
	does before exit 4. Default: 3.

# PERMISSION

A refused call gets a *denied* result at once, which names the rule that it
needs. _doc/permissions.md_ has the patterns in full.

*--permission* *listed*|*ask*|*smart*|*full*|*off*
	*listed* runs what an allow rule names. *smart*, the default, also runs what
	a sandbox confines, which is nothing under *--sandbox none*. *full* runs
	everything. Deny rules and a built-in deny list hold in all modes but *off*.
	*ask* runs reads and what a rule names, and asks about the rest. It needs
	*--duplex*.

*--allow* _RULE_, *--deny* _RULE_
	A rule is _TOOL_ or _TOOL_:_PATTERN_, such as *run_command:git*,
	*write_file:src/* or *mcp\_\_github\_\_\**. An allow rule must hold for every
	command in a line. A deny rule outranks it. Repeatable.

*--policy* _FILE_
	Read an *allowlist*, which implies *listed*, and limits from a JSON file.
	Flags outrank it. The sandbox protects it, or else a change fails the run.

*--max-denials* _N_
	End the run with exit 5 at _N_ refusals in a row. Default: 3.

# TOOLS

*--cwd*, *--sandbox*, *--writable*, *--readable*, *--hide*, *--protect*,
*--allow-host*, *--network*, *--max-memory*, *--env*, *--plugin*, *--skill*, *--no-skills* and *--tool-timeout* go to
*agent-tools*(1), and are described there.

*--scratch*
	Work on a private copy, and leave the workspace untouched. The changes come
	as *patch* events, for *agent-render --format patch*. Until then they are
	kept beside the session or journal, in a file whose name ends in _.scratch_:
	a run that resumes starts from it, and after a failure *git apply* takes it.

*--track-reads*
	Write a *file_read* for each file of the repository that tools and their
	commands read, for *agent-render --depfile*.

*--tool-server* _COMMAND_
	Take tools from this shell command, which starts in the workspace, in place
	of *agent-tools*. Repeatable; a later server's tool replaces an earlier one of
	the same name. Such a server confines itself, so the flags above are refused
	beside it, unless it declares support or reports the same *--sandbox*.

*--mcp-config* _FILE_
	Add the tools of the MCP servers in this file, through *agent-mcp*(1).
	Repeatable. They run outside the sandbox, so each needs an allow rule.

*--plugin delegate*, *--delegate-to* _NAME_
	Let the model hand tasks to a child *agent-run*, and to this agent of
	*agent-bridge*(1). Repeatable. See _doc/delegation.md_.

*--delegate-depth* _N_
	How many levels of children there may be. Default: 1.

*--plugin ask_user*
	Let the model ask questions. Without *--duplex* one ends the run with exit 5,
	until *agent-session answer* has stored a reply.

*--ask-timeout* _D_
	How long a question or a request for approval waits. Default: 1h.

*--no-tools*
	Offer the model no tool, and do not read AGENTS.md.

# MEMORY

By default each run is stored as a new session; see *agent-session*(1). Of these
options, only *--no-snapshot* and *--if-running* go with another.

*--journal* _FILE_
	Store the run in this file. If it holds an unfinished or failed run with the
	same prompt, resume that. After a success, or with another prompt, the file
	is renamed to _FILE_.1, or the next free number, and the run starts afresh.

*--session* _ID_
	Add a turn to this session, which is started if there is none. An unfinished
	or failed last turn with the same prompt is resumed. The output has this turn
	only. A session belongs to the workspace in which it was started.

*--continue*
	The same, with the workspace's latest session that is not a delegate's.

*--no-session*
	Store nothing.

*--no-snapshot*
	Take no snapshot before the first call that can write. The run then cannot be
	undone, and its result has no *changes*. See _doc/undo.md_.

*--if-running* *fail*|*wait*|*cancel*
	When another run has the session or journal: exit 75, wait for it, or stop it
	and take over. Default: *fail*.

# BUILDS

*--cache* _DIR_
	Keep the model's replies here, and reuse them for the same request. Tools and
	checks still run. See *agent-cache*(1).

*--replay* _STREAM_
	Take the replies from an earlier run's output, journal or session, with no
	model, key or connection. Tools and checks still run. Where the conversation
	departs from the recorded one, the run ends with exit 4 and shows the line and
	both texts. A recorded message or result with *"varies": true* matches any
	content. *--budget* and *--cache* are not used.

*--run-file* _PATH_
	Protect this file or folder from tools, as the journal is. It is for programs
	that start *agent-run* and keep state in the workspace. Repeatable.

# STREAM

*--no-deltas*
	Write whole messages only.

*--trace* _FILE_
	Write each request and reply to a private file, one JSON object a line.

*--duplex*
	Keep stdin open. Each message from the user starts a turn, which ends in a
	result. See _doc/embedding.md_.

*--child-of* _SESSION_
	Run as a delegate of that session. Config files then give only the model and
	its provider.

*-h*, *--help*, *--version*
	Print a summary of the options, or the version.

# ENVIRONMENT

*AGENT_MODEL*, *AGENT_BASE_URL*
	The model, and a server for it. That server gets only *AGENT_API_KEY*, never a
	provider's own key.

*OPENAI_BASE_URL*, *ANTHROPIC_BASE_URL*...
	The server of that provider alone, which gets its key. See _doc/providers.md_.

*AGENT_API_KEY*
	The key. No process that runs tools inherits it. It is replaced by *[hidden key]*
	in errors and traces and, if it has 16 characters or more, in replies, tool results and
	sessions. A call that holds this mask is not run. A prompt is forwarded and sent
	as it is.

*OPENAI_API_KEY*, *ANTHROPIC_API_KEY*, *GEMINI_API_KEY*...
	The key of that provider alone. After these come its *key_command* in the
	config, and _$XDG_CONFIG_HOME/agentpipe/keys.json_, which must have mode 600.

*https_proxy*, *http_proxy*, *all_proxy*, *no_proxy*, *CURL_CA_BUNDLE*, *SSL_CERT_FILE*, *SSL_CERT_DIR*
	As for *curl*(1).

# EXIT STATUS

See *agentpipe*(7). After SIGINT, SIGTERM or SIGHUP, *agent-run* stops every
command, writes a cancelled result, and dies by the signal. A second signal ends
it at once.

# EXAMPLE

```
agent-prompt -m 'Make the tests pass.' |
	agent-run --check 'make test' --writable src --timeout 20m |
	agent-render
```

# SEE ALSO

*agent-prompt*(1), *agent-render*(1), *agent-tools*(1), *agentpipe-config*(5),
*agentpipe*(7)
