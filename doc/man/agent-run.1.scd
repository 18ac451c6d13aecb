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
	*groq*, *minimax*, *kimi*, *xai*, *mistral*, *bedrock*, *vertex*, *azure*,
	and those that the config adds. See
	_doc/providers.md_.

*--base-url* _URL_
	The server, up to the API's version: *http://127.0.0.1:8080/v1*.
	Redirects are not followed.

*--effort* _LEVEL_
	How much the model reasons, such as *low* or *high*. A level that the provider
	or the model lacks is refused before the run.

*--fallback-model* _PROVIDER_/_NAME_
	Go on with this model, for the rest of the run, when the first one's quota is
	spent, it refuses the task, or its failures outlast the retries. Its key is
	looked for at the start.

*--escalate-to* _PROVIDER_/_NAME_
	When the first model gives up, loops, or runs out of fixes, this one takes over
	the conversation, with the last failure and as many fixes again. The limits are
	still the run's. The result lists each model's usage under *models*.

*--price* [_MODEL_=]_INPUT_,_OUTPUT_[,_CACHE_READ_[,_CACHE_WRITE_]]
	The price of _MODEL_, or else of *--model*, in US dollars for a million tokens.
	A cache rate that is left out is the input rate. It replaces any other price,
	and may be repeated.

*--config* _FILE_
	Read settings from this file too, and trust it.

*--profile* _NAME_
	Take settings from this profile of the config; see *agentpipe-config*(5).

# SYSTEM PROMPT

Our own text tells the model what it may write, what is protected, which hosts it
can reach, and its limits in steps and time. It is replaced when a session goes
on with other rights. It also has a survey of the workspace: the top level, the
git branch, and the toolchains that the project's files call for. *--track-reads*
leaves out the survey. *--cache* leaves out the survey, *--max-steps* and *--timeout*.

A directory without an AGENTS.md may have a CLAUDE.md or else a GEMINI.md in its
place. A subdirectory's file, of up to 32 KiB, comes with the result of the first
call that names a path there, except below _node_modules_, _site-packages_ or
_vendor_. Those files and loaded skills outlast a compaction, the newest first, in
up to half of the room.

Give one form of each flag. The text must not be empty. A new turn of a session that
comes with any of these gets a new system prompt; otherwise the stored one stands.

*--system-prompt* _TEXT_, *--system-prompt-file* _FILE_
	Use this in place of all our own text. AGENTS.md still follows it.

*--append-system-prompt* _TEXT_, *--append-system-prompt-file* _FILE_
	Add this, after AGENTS.md.

# LIMITS

*--timeout* _D_
	End the run with exit 6. The time counts from the start of the process, so
	it includes the wait for input. Default: none.

*--idle-timeout* _D_
	Fail a request that is silent for this long, or that sends only keep-alives
	for four times as long. It is then retried. Default: 10m.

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
	model's, or the size above which its price rises; see _doc/providers.md_.
	A provider's overflow error compacts it too.

*--max-output-tokens* _N_
	Cap each reply. One that is cut at the cap is discarded with its calls; see
	RECOVERY.

*--retries* _N_
	How often to repeat a request after a lost connection, a cut reply, or a
	status of 408, 409, 429 or 500 and up. The delay is the server's, or else
	doubles from half a second to eight, with jitter. A server that asks for more
	than two minutes ends the run with exit 75. Default: 4.

	Unless this is set or a *--fallback-model* is waiting, a rate limit or an
	overload (429, 503, 529) uses up no retries. It is waited out for ten minutes,
	with delays of up to a minute or the server's. One that lasts, or whose next
	delay would pass *--timeout*, is exit 75.

Limits count for one invocation. The model is told once when one is near. A model
that repeats a step, or a circle of up to three, with the same results is told
so in the third round and stopped in the sixth, with exit 7. Results that differ
only in timings are the same. A step that only waits or looks, while a background
job is alive, does not count.

A reply may hold 16 MiB of text and 1024 calls.

# RECOVERY

These events do not end a run. Each remedy shows in the stream, and what it uses
counts against the limits. A discarded reply counts as a step.

An empty reply, or one of reasoning or commentary alone
	The model is asked to go on, twice in a row at most.

A reply that is cut at the cap
	It is discarded, and the model is asked for less at once, twice in a row at
	most. Gemini's continuation token is followed eight times first.

A stream of white space
	It is ended after 1024 pieces in a row, and retried.

A full window
	The conversation is compacted, four times in a row at most. A reply that is cut
	far below the cap after a long prompt is taken as a sign of this, and so is a
	prompt that Ollama has cut.

An image that the provider refuses
	The latest step's images are replaced with a note, and then the older ones. If
	there are too many, the older ones go first. Removing an image of the prompt
	gives a warning.

A feature that the server refuses
	The run goes on without reasoning summaries, cache marks or *stream_options*, or
	with the order of turns and the call ids that Mistral's models need.

A rejected key
	*key_command* is run again, once for each request.

An error names the provider's id of the request, if it gave one.

# WHEN IT IS DONE

A reply is not taken for the answer if it holds a tool call written as text, or
ends by announcing the next step. The model is asked to go on, once for the first
and twice in a row for the second, and then the run ends with exit 4.

Without *--check*, a model that answers after *write_file* or *edit_file*, and has
run no command since, is asked once to test its work and answer again. It is not
asked if it may run no command, has fewer than two steps left, or is near a limit
on spending.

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

# HOOKS

Both flags are repeatable, and delegates and milestones inherit them. They cannot
be combined with *--delegate-to*. A hook has the time of *--tool-timeout*.

*--before-call* _COMMAND_
	Run this shell command on each call that the rules permit, except *give_up*,
	before any person is asked. It runs outside the sandbox and without the key,
	with the *tool_call* event on stdin. Unless it exits with 0, the call is denied,
	and the model gets its stderr.

	So that it runs nothing that the model wrote, it starts in an empty, read-only
	directory, and variables whose names end in PATH lose their entries in the
	workspace. *AGENT_WORKSPACE* has the workspace's path. A script in the workspace
	that the command names, as in *./guard.sh* or *python3 hooks/guard.py*, is
	protected from tools, and a private copy of it is run. That copy has no files
	beside it, so keep a hook of several files outside the workspace. Whatever a hook
	itself loads from *AGENT_WORKSPACE* may be the model's.

*--after-change* _COMMAND_
	Run this in the sandbox after each step in which tools or commands created or
	modified files, with their names on stdin, one a line. Files that git ignores are
	left out. With more than 96 KiB of names it runs several times. If it fails, the
	model gets its output, and the run goes on: what must pass is a *--check*. Each
	step that may write costs two listings of the workspace.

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
	content. Hints, notices and our own part of the system prompt are not compared.
	*--budget* and *--cache* are not used.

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
