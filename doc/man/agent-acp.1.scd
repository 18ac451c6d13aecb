agent-acp(1)

# NAME

agent-acp - serve an editor over the Agent Client Protocol

# SYNOPSIS

*agent-acp* [_RUN-OPTION_]...++
*agent-acp* [_RUN-OPTION_]... *login*

# DESCRIPTION

An editor starts *agent-acp*, which speaks version 1 of the Agent Client Protocol on
stdin and stdout, one JSON-RPC message on each line. Each open session has its own
*agent-run --duplex* and its own sandbox, so several sessions can work at once. Warnings
go to stderr, which editors keep in a log.

When stdin ends, stdout is closed or a signal comes, *agent-acp* cancels every turn, and
stops every command and server that a session started.

With *login*, it runs *agent-exec login* for the provider of the model that the options
choose.

# EDITORS

Store the key with *agent-exec login*, so that it need not be in the editor's settings.
An editor that was started from the desktop may lack your shell's *PATH* and variables,
so give the program's full path.

In Zed, add this to _settings.json_. The agent then appears in the Agent Panel's menu for
a new thread, and the command *dev: open acp logs* shows its messages.

```
{"agent_servers": {"agentpipe": {
  "type": "custom",
  "command": "/usr/local/bin/agent-acp",
  "args": ["--model", "anthropic/claude-haiku-4-5", "--plugin", "todo"],
  "env": {}
}}}
```

In a JetBrains IDE, put the same without *type* and *env* in _~/.jetbrains/acp.json_. The
agent then appears in AI Chat.

These settings follow the editors' published formats, but have not been tested.
*agent-acp* is tested with acpx and with the protocol's official SDK.

"Authentication required"
	Use the editor's "Log in", or run *agent-exec login* _PROVIDER_.

"no model is chosen"
	Add *--model* to *args*, or *model* to your config.

A notice says that an MCP server did not start
	The session has continued without that server. Fix it, and reopen the session.

The model does not see your edit
	Save the file. Tools, */diff* and */undo* work on the disk, not on the editor's buffers.

A setting in _.agent/config.json_ has no effect
	The workspace is not trusted; see *agentpipe-config*(5).

# OPTIONS

*agent-acp* takes the options of *agent-run*(1), and applies them to every session. Limits
count for each turn separately. The config is read once for each session, when the
session opens, from that session's workspace. These options differ:

*--permission* _MODE_
	The default is *ask*.

*--cwd* _DIR_
	The editor names each session's workspace. With this flag, the workspace must be _DIR_
	or lie below it, and the sessions of other workspaces cannot be listed or opened.

*--trace* _FILE_
	Each start of *agent-run* writes its own trace, to _FILE_ with a random suffix.

*--no-session*
	Nothing is stored, so no session can be loaded, resumed or forked. The mode and the
	permission mode cannot be changed after the first prompt.

*--session*, *--continue*, *--journal*, *--replay*, *--scratch*, *--track-reads*
	These are refused.

*--help*, *--version*
	Print the usage or the version.

# SESSIONS

The sessions are those of *agent-session*(1), and each is stored from its first prompt on.
So *agent-exec --continue* continues what you began in the editor, and the editor's
history includes the workspace's unattended runs.

*session/new*
	This is answered once the key has been found and the tools have started. Without a
	key, the error is -32000. The authentication method *login* is offered as a terminal
	method if the client can run one. Otherwise *authenticate* looks for the key again.

*session/load*, *session/resume*
	These open a session in the workspace that it belongs to. Only *session/load* sends
	its history to the client.

	The mode *plan*, and a permission mode that is stricter than the configured one, are
	restored from _ID_.jsonl.rights beside the session. Wider rights, the model and the
	effort are not restored. The command-line programs ignore that file.

*session/fork*
	This opens a copy of a session, in any workspace. The protocol lists this method as
	unstable.

*session/list*
	This returns the latest sessions first, 100 on each page.

*session/close*, *session/delete*
	These cancel the session's turns and stop its tools. *session/delete* also removes its
	file.

The client's *mcpServers* (stdio, HTTP or SSE) are added to those of *--mcp-config*, for
that session only. A server that does not start is left out, with a notice. MCP servers
run outside the sandbox, even in *plan* mode, so their tools need approval or an allow
rule.

A request may name up to 100 *additionalDirectories*. Tools can read and write them, and
the model is told about them. They are read-only in *plan* mode, or if you have narrowed
*--writable* or *--sandbox*. With *--cwd*, they must lie below that directory. Their git
hooks and config are protected, but those of their submodules are not. The snapshot covers
them, and so do */diff* and */undo*, except with *--sandbox none*.

# PROMPTS

A prompt may hold text, embedded text, and PNG, JPEG, GIF or WebP images. For a resource
link, the model gets the path, which it can read with its tools.

A prompt that is sent during a turn is queued. *session/cancel* cancels the turn and the
whole queue, and *$/cancel_request* cancels one prompt.

[[ *stopReason*
:[ *When*
|  end_turn
:  The model has answered, and every *--check* has passed
|  cancelled
:  The turn was cancelled
|  max_turn_requests
:  *--max-steps* was reached
|  max_tokens
:  *--max-total-tokens* was reached, or the reply was cut
|  refusal
:  The provider refused

If a turn ends in any other way, the prompt gets an error. Its *data.code* is one of the
codes of *agentpipe*(7), such as GAVE_UP. The session stays open.

The slash commands are those of *agent-chat*(1). They are answered at once, without the
model, except for */compact*, which is a turn. */exit* cancels the turns and stops the
tools, and the next prompt starts the tools again. */diff*, */undo* and */redo* are refused
while a turn is running. */new* is left to the editor.

# UPDATES

Text and reasoning are streamed, and get a new *messageId* after a retry. A tool call has
its kind, location and output, and an edit also has its diff. A delegate's calls and each
*--check* are shown as tool calls too. The editor gets a plan if you pass *--plugin todo*. In
*usage_update*, *size* is 0 if the context window is not known.

The diff of a *write_file* call has the old text only if the call needed approval, and the
file is in the workspace and has at most 1 MiB. It never has the old text with *--hide* or
*--tool-server*.

*agent-acp* sends a *notice* about a retry, a snapshot that could not be made, a protected
file that was restored, discarded work, an escalation, and what was proved about the
checks. It reports a compaction as a *compaction_update*. A client that does not support
these updates gets thoughts instead.

# APPROVALS AND QUESTIONS

A call runs only if the user chooses an option that allows it. Any other reply is a
refusal, and so is no reply within *--ask-timeout*. The turn then continues. "Always allow"
names the rules that it adds, and they last while the session is open.

If the client supports *elicitation.form*, the model's questions are shown as one form.
Otherwise each question is a permission request, in which the user can pick one option. A
question without options then gets no answer.

# MODES AND CONFIG OPTIONS

The modes are *default* and *plan*. In *plan* mode the sandbox is *readonly*, writable paths
and checks are left out, and the model is asked for a plan.

The config options are *mode*, *permission*, *model* and *effort*. A new model or effort applies
from the next prompt. The model may be any model of the same provider. The editor's menu
lists those that have an entry under *prices*, built in or in your config. To add one, write
for example *{"prices": {"ollama/qwen3": {}}}*.

A change of the mode or the permission mode starts a new *agent-run*, so background jobs
end and MCP servers start again. If the change takes rights away, a running turn is
cancelled before the change is confirmed. Otherwise the change applies from the next
prompt. If it cannot be enforced, the request fails and the old setting stays.

# EXTENSIONS

These methods are announced in *agentCapabilities.\_meta.agentpipe*. Each takes a
*sessionId*.

*\_agentpipe/steer* {*prompt*}
	Gives the running turn a message for the model's next step. It comes back as a
	*user_message_chunk*. It is an error if no turn is running. If the turn ends
	first, the message waits for the next turn.

*\_agentpipe/queue/add* {*prompt*}
	Queues a turn, and returns its *id* at once. A slash command is treated as text.

*\_agentpipe/queue/list*
	Returns *queue*: the *id* and *prompt* of each turn that waits.

*\_agentpipe/queue/remove* {*id*}
	Cancels a turn that waits.

*\_agentpipe/queue/done* {*id*, *stopReason* or *error*}
	A notification to the client: a turn that was added has ended.

For clients that were written for MiniMax's agent *mcode*, the same features are offered
under the names below, and announced in *\_meta["minimax-code/extensions"]*. mcode's
notifications are not sent. An item of the queue has the fields *itemId*, *sessionId*,
*status* and *content*.

*mcode/session/steer* {*text*}
	Returns *turnId* and *mode*.

*mcode/session/queue/enqueue* {*text*}
	Returns *itemId*, *status* and *position*, which starts at 1.

*mcode/session/queue/list*
	Returns *items*.

*mcode/session/queue/update* {*itemId*, *text*}, *mcode/session/queue/delete* {*itemId*}
	Return the *item*, which is null if it no longer waits.

*mcode/session/queue/steer* {*itemId*}
	Gives an item to the running turn instead. Returns *queueItemId* and *turnId*.

# LIMITS

A message may have 32 MiB, and a session may have 100 waiting prompts. A longer or
malformed message gets an error, and *agent-acp* continues. Batches, audio
and *systemPrompt* are refused. The client's file system and
terminals are not used, since they are outside the sandbox.

# EXIT STATUS

*0*
	Stdin ended.

*2*
	A flag is wrong.

*130*, *141*
	A signal came, or stdout was closed.

# EXAMPLES

```
acpx --agent 'agent-acp --model ollama/qwen3' exec 'Explain main.c'
```

# SEE ALSO

*agent-run*(1), *agent-chat*(1), *agent-session*(1), *agent-mcp*(1), *agentpipe*(7)
