agent-run(1)

# NAME

agent-run - ask a model, run the tools it calls, and go on until the job is done

# SYNOPSIS

*agent-run* [_OPTION_]... <_EVENTS_

# DESCRIPTION

*agent-run* reads a prompt as JSON events and forwards them. It then writes the
events of the run, ending with a *result*. The input must end in a message from the
user. If it ends in a failed result instead, *agent-run* forwards that and does no
work.

*agent-run* holds the API key, and runs no tool itself. It sends the model's calls,
one at a time and in order, to a tool server, which is *agent-tools*(1) by default.
Each request to the model, with the calls that follow it, is one step.

A duration _D_ needs a unit, as in *500ms*, *30s*, *10m* or *2h*. Most options can
also be set in a file; see *agentpipe-config*(5).

# MODEL

*--model* _PROVIDER_/_NAME_
	Use this model. *agentpipe-providers*(7) lists the providers, and says where
	their keys come from.

*--base-url* _URL_
	Use this server. Give the URL up to the API's version, as in
	*http://127.0.0.1:8080/v1*.

*--effort* _LEVEL_
	Set how much the model reasons, such as *low* or *high*. A level that the
	provider or the model lacks is exit 2, before any request.

*--fallback-model* _PROVIDER_/_NAME_
	Switch to this model for the rest of the run if the first model's quota is
	spent, it refuses the task, or its failures outlast the retries. The
	fallback's key is looked up at the start.

*--escalate-to* _PROVIDER_/_NAME_
	Hand the conversation to this model if the first one gives up, loops, or
	uses up *--max-fixes*. The new model is shown the last failure, and gets as
	many fixes again. The run's other limits still apply. The result lists each
	model's usage under *models*.

*--price* [_MODEL_=]_INPUT_,_OUTPUT_[,_CACHE_READ_[,_CACHE_WRITE_]]
	Set the price of _MODEL_, or else of *--model*, in US dollars for a million
	tokens. A cache price that you leave out is the input price. This replaces
	any other price, and may be repeated.

*--config* _FILE_
	Read settings from this file too, and trust it.

*--profile* _NAME_
	Take settings from this profile of the config.

# SYSTEM PROMPT

The system prompt consists of a short built-in text, then the workspace's
_AGENTS.md_ files, and then your own text.

The built-in text tells the model what it may write, what is protected, which hosts
it can reach, and its limits in steps and time. It also has a survey of the
workspace: the top-level files, the git branch, and the toolchains that the project
needs. *--track-reads* leaves out the survey. *--cache* leaves out the survey and
the values of *--max-steps* and *--timeout*.

In a directory that has no _AGENTS.md_, _CLAUDE.md_ or else _GEMINI.md_ is read in
its place. A subdirectory's file, of up to 32 KiB, is given to the model with the
result of the first call that names a path there. Files below _node_modules_,
_site-packages_ and _vendor_ are not read. After a compaction, these files and any
loaded skills are kept, newest first, in up to half of the available room.

The system prompt is stored in the stream, and is reused when the conversation
continues. The built-in text is replaced if the run's rights have changed. A new
turn that is given one of the following options gets a new system prompt. Give only
one form of each option, and no empty text.

*--system-prompt* _TEXT_, *--system-prompt-file* _FILE_
	Use this text in place of all the built-in text. _AGENTS.md_ still follows
	it.

*--append-system-prompt* _TEXT_, *--append-system-prompt-file* _FILE_
	Add this text after _AGENTS.md_.

# LIMITS

Limits apply to one invocation. The model is told once when it is near one.

*--timeout* _D_
	End the run with exit 6 after this long. The time counts from the start of
	the process, so it includes the wait for input. By default there is no
	limit.

*--idle-timeout* _D_
	Abandon and retry a request that is silent for this long, or that sends only
	keep-alives for four times as long. The default is 10m.

*--max-steps* _N_
	End the run with exit 7 after _N_ requests, not counting retries. The
	default is 200.

*--max-total-tokens* _N_, *--max-cost* _USD_
	Once this much is used, make no further request and exit with 7. Cached
	tokens and compaction count. The request that crosses the limit is still
	paid for, and an answer in it is accepted. If the limit cannot be enforced,
	because the model has no price or the server reports no usage, the run exits
	with 2.

*--budget* _FILE_
	Share the limits in this file with all runs that name it. When one is
	reached, they exit with 7. See *agent-budget*(1).

*--context-window* _TOKENS_
	Compact the conversation before it comes near this size. The default depends
	on the model. See *agentpipe-sessions*(7).

*--max-output-tokens* _N_
	Cap the length of each reply. See RECOVERY for a reply that reaches the cap.

*--retries* _N_
	Repeat a request up to _N_ times after a lost connection, a reply that
	breaks off, or a status of 408, 409, 429, or 500 and above. The default is 4.
	The delay is the one that the server asks for, or else doubles from half a
	second to eight seconds, with jitter. If the server asks for more than two
	minutes, the run exits with 75.

	If you set neither this option nor *--fallback-model*, a rate limit or an
	overload (429, 503 or 529) uses up no retries. *agent-run* keeps trying for
	ten minutes, with the server's delays or its own of up to a minute. It exits
	with 75 after that, or as soon as the next delay would pass *--timeout*.

A model that repeats a step, or a cycle of up to three steps, with the same results
is warned in the third round. In the sixth round, the run exits with 7. Results that
differ only in timings count as the same. A step that only waits or reads while a
background job is running does not count.

A reply may hold at most 16 MiB of text and 1,024 calls.

# RECOVERY

A run recovers from the following problems. Each recovery shows in the stream, and
counts against the limits. A discarded reply counts as a step. If the run does fail,
its error names the provider's request id, when there is one.

An empty reply, or one with only reasoning or commentary
	The model is asked to go on, at most twice in a row.

A reply that is cut at the cap
	The reply is discarded with its calls, and the model is asked to do less at
	once, at most twice in a row. Before that, Gemini's continuation token is
	followed up to eight times.

A reply that streams only white space
	The request is ended after 1,024 such pieces in a row, and is retried.

A full context window
	The conversation is compacted, at most four times in a row. A reply that is
	cut far below the cap after a long prompt is taken as a sign of a full
	window. So is a prompt that Ollama has cut. Steps that are too long to
	summarise at once are summarised in parts.

An image that the provider refuses
	The latest step's images are replaced with a note, and then the older ones.
	If the provider says that there are too many, the older ones go first.
	Removing an image of the prompt causes a warning.

A feature that the server refuses
	The run goes on without reasoning summaries, cache marks or
	*stream_options*, or with the order of messages and the call ids that
	Mistral's models need.

A rejected key
	The provider's *key_command* is run again.

# CHECKS

*agentpipe-checks*(7) describes how a run decides that its job is done.

*--check* _COMMAND_
	When the model has answered, run this command in the sandbox. If it fails,
	the model gets its output and goes on. The option may be repeated, and all
	checks must pass.

*--may-change* _PATH_|_GLOB_
	Let the job change these files, although they define a check. Otherwise the
	work must also pass with them as they were. The option may be repeated.

*--held-out* _DIR_
	After the checks pass, lay this directory of tests over a copy of the
	workspace, and run the checks again. The model never sees these tests.

*--no-config-checks*
	Leave out the checks that a config names, as you would for a run that
	changes nothing. Reviews and plans imply this option.

*--max-fixes* _N_
	Send a failed check back to the model at most _N_ times, and then exit with 1.
	For each answer, also send a mismatch with the schema back at most _N_
	times, and then exit with 4. The default is 3.

# PERMISSIONS

*agentpipe-permissions*(7) describes the modes, the rules and the policy file.

*--permission* *listed*|*ask*|*smart*|*full*|*off*
	Choose which calls may run. The default, *smart*, runs what a sandbox
	confines and what an allow rule names.

*--allow* _RULE_, *--deny* _RULE_
	Allow or refuse the calls that match a rule, such as *run_command:git* or
	*write_file:src/*. These options may be repeated.

*--policy* _FILE_
	Read allow rules and limits from a JSON file.

*--max-denials* _N_
	End the run with exit 5 after _N_ refused calls in a row. The default is 3.

# HOOKS

Both options may be repeated, and delegates and milestones inherit them. They cannot
be combined with *--delegate-to*. A hook may take as long as *--tool-timeout*.

*--before-call* _COMMAND_
	Run this shell command before each call that the rules permit, except
	*give_up*, and before any person is asked. The command gets the *tool_call*
	event on stdin, and runs outside the sandbox, without the key. Unless it
	exits with 0, the call is denied and the model gets the command's stderr.

	The hook must not run code that the model wrote. So it starts in an empty,
	read-only directory, and variables whose names end in PATH lose their
	entries in the workspace. *AGENT_WORKSPACE* has the workspace's path, but
	any file that the hook loads from there may be the model's.

	If the command names a script in the workspace, as in *./guard.sh* or
	*python3 hooks/guard.py*, that script is protected from tools, and a private
	copy of it is run. The copy has no other files beside it, so keep a hook of
	several files outside the workspace.

*--after-change* _COMMAND_
	Run this command in the sandbox after each step that created or modified
	files. It gets their names on stdin, one on each line, without those that
	git ignores. With more than 96 KiB of names, it runs several times. If it
	fails, the model gets its output and the run goes on; use *--check* for a
	command that must pass. With this option, each step that may write costs two
	listings of the workspace.

# TOOLS

These options are passed to *agent-tools*(1), and are described there: *--cwd*,
*--sandbox*, *--writable*, *--readable*, *--hide*, *--protect*, *--allow-host*,
*--network*, *--max-memory*, *--keep-jobs*, *--env*, *--plugin*, *--skill*,
*--no-skills* and *--tool-timeout*.

*--scratch*
	Work on a private copy, and leave the workspace as it is. The changes are
	written as *patch* events. See *agentpipe-scratch*(7).

*--track-reads*
	Report the files that tools and their commands read, for
	*agent-render --depfile*. See *agentpipe-make*(7).

*--tool-server* _COMMAND_
	Take tools from this shell command, which starts in the workspace, in place
	of *agent-tools*. The option may be repeated, and a later server's tool
	replaces an earlier one of the same name. Such a server must confine itself.
	So the options above are refused with it, unless it declares support for
	them or reports the same *--sandbox*. See *agentpipe-tool-servers*(7).

*--mcp-config* _FILE_
	Add the tools of the MCP servers in this file, through *agent-mcp*(1). They
	run outside the sandbox, so each needs an allow rule. The option may be
	repeated.

*--plugin delegate*, *--delegate-to* _NAME_
	The first lets the model hand tasks to a child *agent-run*. The second lets
	it hand them to this agent of *agent-bridge*(1), and may be repeated. See
	*agentpipe-delegation*(7).

*--delegate-depth* _N_
	Allow this many levels of child runs. The default is 1.

*--plugin ask_user*
	Let the model ask questions. Without *--duplex*, a question ends the run
	with exit 5, and the run can go on once *agent-session answer* has stored a
	reply.

*--ask-timeout* _D_
	Wait this long for the reply to a question or to a request for approval. The
	default is 1h.

*--no-tools*
	Offer the model no tool, and do not read _AGENTS.md_.

# SESSIONS

By default, each run is stored as a new session; see *agentpipe-sessions*(7). Give
at most one of the first four options.

*--journal* _FILE_
	Store the run in this file. If the file holds an unfinished or failed run
	with the same prompt, resume that run. If it holds a successful run or
	another prompt, rename it to _FILE_.1, or the next free number, and start
	again.

*--session* _ID_
	Add a turn to this session, and create the session if it does not exist. If
	its last turn has the same prompt and did not succeed, resume that turn. The
	output has only this turn. A session belongs to the workspace in which it
	was started.

*--continue*
	Do the same with the workspace's latest session, not counting those of
	delegates.

*--no-session*
	Store nothing.

*--no-snapshot*
	Take no snapshot before the first call that can write. The run then cannot
	be undone, and its result has no *changes*. See *agentpipe-undo*(7).

*--if-running* *fail*|*wait*|*cancel*
	Choose what happens when another run is using the session or journal.
	*fail*, the default, exits with 75. *wait* waits for the other run, and
	*cancel* stops it and takes over.

# BUILDS

*--cache* _DIR_
	Keep the model's replies in this directory, and reuse them for the same
	request. Tools and checks still run. See *agent-cache*(1).

*--replay* _STREAM_
	Take the replies from an earlier run's output, journal or session, with no
	model, key or connection. Tools and checks still run. See
	*agentpipe-replay*(7).

*--run-file* _PATH_
	Protect this file or directory from tools, as the journal is protected. This
	is for programs that start *agent-run* and keep their state in the
	workspace. The option may be repeated.

# OTHER OPTIONS

*--no-deltas*
	Write only whole messages, and no *delta* events.

*--trace* _FILE_
	Write each request and reply to a file that only you can read, as one JSON
	object on each line.

*--duplex*
	Keep stdin open. Each message from the user starts a turn, which ends in a
	result. See *agentpipe-duplex*(7).

*--child-of* _SESSION_
	Run as a delegate of that session. Config files then give only the model and
	its provider.

*-h*, *--help*, *--version*
	Print a summary of the options, or the version.

# ENVIRONMENT

*AGENT_MODEL*
	The default for *--model*.

*AGENT_BASE_URL*, *AGENT_API_KEY*
	A server for the model, and its key. *agentpipe-providers*(7) says which key
	is sent to which server, and lists each provider's own variables.

*https_proxy*, *http_proxy*, *all_proxy*, *no_proxy*, *CURL_CA_BUNDLE*, *SSL_CERT_FILE*, *SSL_CERT_DIR*
	These mean what they do for *curl*(1).

# EXIT STATUS

See *agentpipe*(7). After SIGINT, SIGTERM or SIGHUP, *agent-run* stops every
command, writes a cancelled result, and dies by the signal. A second signal ends it
at once.

# EXAMPLE

```
agent-prompt -m 'Make the tests pass.' |
	agent-run --check 'make test' --writable src --timeout 20m |
	agent-render
```

# SEE ALSO

*agent-exec*(1), *agent-prompt*(1), *agent-render*(1), *agent-tools*(1),
*agentpipe-config*(5), *agentpipe*(7)
