agent-acp(1)

# NAME

agent-acp - serve an editor over the Agent Client Protocol

# SYNOPSIS

*agent-acp* [_RUN-OPTION_]...++
*agent-acp* [_RUN-OPTION_]... *login*

# DESCRIPTION

Speaks version 1 of the Agent Client Protocol on stdin and stdout, one JSON-RPC
message a line. An editor starts it. Each open session has its own
*agent-run --duplex*, with its own sandbox, so several can work at once. Warnings go to
stderr.

When stdin ends, stdout is closed or a signal comes, every turn is cancelled and
every command and server that a session started is ended.

With *login*, it runs *agent-exec login* for the provider of the model that the
options choose.

# OPTIONS

Those of *agent-run*(1), which hold for every session; limits count for each turn.
The config is read once for each session, when it opens, from that session's
workspace. These differ:

*--permission* _MODE_
	The default is *ask*.

*--cwd* _DIR_
	The editor names each session's workspace. With this flag, it must be _DIR_ or
	lie below it, and the sessions of other workspaces are unknown.

*--trace* _FILE_
	Each start of *agent-run* writes its own, to _FILE_ with a random suffix.

*--no-session*
	Nothing is stored, so nothing can be loaded, resumed or forked, and the mode
	and the permission mode are fixed from the first prompt on.

*--session*, *--continue*, *--journal*, *--replay*, *--scratch*, *--track-reads*
	Refused.

*--help*, *--version*
	Print the usage or the version.

# SESSIONS

They are those of *agent-session*(1). One is stored from its first prompt on.

*session/new*
	Answered once the model has its key and the tools have started. Without a key
	the error is -32000. The method *login* is offered: as a terminal method if the
	client can run one, and otherwise *authenticate* looks for the key again.

*session/load*, *session/resume*
	Open a session in the workspace that it belongs to. Only *session/load* replays
	it. The mode *plan*, and a permission mode that is tighter than the configured
	one, are restored from _ID_.jsonl.rights beside the session. Wider rights, the
	model and the effort are not.

*session/fork*
	Opens a copy, in any workspace. The protocol lists this method as unstable.

*session/list*
	The latest first, 100 a page.

*session/close*, *session/delete*
	Cancel its turns and end its tools; *session/delete* also removes its file.

The client's *mcpServers* (stdio, HTTP or SSE) join those of *--mcp-config*, for that
session alone. One that does not start is left out, with a notice. They run outside
the sandbox, in *plan* mode too, so their tools need approval or an allow rule.

The *additionalDirectories* of a request, up to 100, are given to tools as by
*--readable* and *--writable*, and the model is told of them. They are only readable
in *plan* mode, or if you have narrowed *--writable* or *--sandbox*. With *--cwd* they
must lie below it. Their git hooks and config are protected, but not those of
their submodules, and */undo* does not cover them.

# PROMPTS

A prompt may hold text, embedded text, and PNG, JPEG, GIF or WebP images. Of a
resource link the model gets the path, to read with its tools. A prompt that is
sent during a turn is queued; *session/cancel* cancels the turn and the queue, and
*$/cancel_request* one prompt.

[[ *stopReason*
:[ *When*
|  end_turn
:  The model has answered, and every *--check* has passed
|  cancelled
:  The turn was cancelled
|  max_turn_requests
:  *--max-steps*
|  max_tokens
:  *--max-total-tokens*, or the reply was cut
|  refusal
:  The provider refused

Any other end is an error, whose *data.code* is one of *agentpipe*(7), such as
GAVE_UP. The session goes on.

A prompt that starts with a slash command is answered at once, without the model;
only */compact* is a turn. They are those of *agent-chat*(1). Here */exit* cancels the
turns and ends the tools, which the next prompt starts again. */diff*, */undo* and
*/redo* work on the files on disk, and are refused while a turn is running. */new* is
left to the editor.

# UPDATES

Text and reasoning are streamed. After a retry they have a new *messageId*. A tool
call has its kind, location and output, and an edit its diff; a delegate's calls
and each *--check* are shown as calls too. The plan comes from *--plugin todo*. In
*usage_update*, *size* is 0 if the context window is not known.

A snapshot that could not be made, a protected file that was restored, discarded work,
an escalation and what was proved about the checks come as notices, or as thoughts if
the client shows no notices.

A diff of *write_file* has the old text only if the call needed approval, for a
file of up to 1 MiB in the workspace, and not with *--hide* or *--tool-server*.

Retries and compaction are told as *notice* and *compaction_update* if the client
takes those, and otherwise as thoughts.

# APPROVALS AND QUESTIONS

Anything but the choice of an allowing option is a refusal, and the turn goes on.
So is silence for *--ask-timeout*. "Always allow" names the rules that it adds, which
last while the session is open.

The model's questions are one form if the client has *elicitation.form*. Otherwise
each is a permission request with its options, of which one can be picked, and
one without options goes unanswered.

# MODES AND CONFIG OPTIONS

The modes are *default* and *plan*. In *plan* the sandbox is *readonly*, writable
paths and checks are left out, and the model is asked for a plan.

The config options are *mode*, *permission*, *model* and *effort*. The model may be any
of the same provider. Those that are listed have an entry under *prices*, built in
or in the config.

Another mode or permission mode takes a new *agent-run*, so background jobs end
and MCP servers start again. If it takes rights away, a running turn is cancelled
before the change is confirmed. Otherwise it holds from the next prompt. If it
cannot be enforced, it fails and the old one stays.

# EXTENSIONS

They are announced in *agentCapabilities.\_meta.agentpipe*. Each has a *sessionId*.

*\_agentpipe/steer* {*prompt*}
	Gives the running turn a message for the model's next step. It comes back as a
	*user_message_chunk*. An error if no turn is running; if the turn ends first,
	the message waits for the next.

*\_agentpipe/queue/add* {*prompt*}
	Queues a turn, and returns its *id* at once. Slash commands are not looked for.

*\_agentpipe/queue/list*
	Returns *queue*: the *id* and *prompt* of each turn that waits.

*\_agentpipe/queue/remove* {*id*}
	Cancels a turn that waits.

*\_agentpipe/queue/done* {*id*, *stopReason* or *error*}
	A notification to the client: a turn that was added has ended.

The same are served under the names of *mcode*, which are announced in
*\_meta["minimax-code/extensions"]*. Its notifications are not sent. An item has
*itemId*, *sessionId*, *status* and *content*.

*mcode/session/steer* {*text*}
	Returns *turnId* and *mode*.

*mcode/session/queue/enqueue* {*text*}
	Returns *itemId*, *status* and *position*, from 1.

*mcode/session/queue/list*
	Returns *items*.

*mcode/session/queue/update* {*itemId*, *text*}, *mcode/session/queue/delete* {*itemId*}
	Return the *item*, which is null if it no longer waits.

*mcode/session/queue/steer* {*itemId*}
	Gives an item to the running turn instead. Returns *queueItemId* and *turnId*.

# LIMITS

A message may have 32 MiB, and a session 100 waiting prompts. A longer or
malformed message gets an error, and the server goes on. Batches, audio
and *systemPrompt* are refused. The client's file system and
terminals are not used, since they are outside the sandbox.

# EXIT STATUS

*0*
	Stdin ended.

*2*
	A bad flag.

*130*, *141*
	A signal, or stdout was closed.

# EXAMPLES

```
acpx --agent 'agent-acp --model ollama/qwen3' exec 'Explain main.c'
```

# SEE ALSO

*agent-run*(1), *agent-chat*(1), *agent-session*(1), *agent-mcp*(1), *agentpipe*(7)
