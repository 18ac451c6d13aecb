agent-chat(1) "agentpipe"

# NAME

agent-chat - talk with a model that works in this folder

# SYNOPSIS

*agent-chat* [_OPTION_]... [_PROMPT_]

# DESCRIPTION

*agent-chat* reads a message, shows the work as *agent-render --format pretty*
does, and reads the next. It starts *agent-run --duplex*, so the tools, sandbox,
config and stored sessions are those of the other programs. _PROMPT_ is the first
message.

Unless stdin and stdout are both terminals, it becomes *agent-exec*, with the
prompt from stdin if there is no _PROMPT_. If there is one, piped input is attached
to it, as in *git diff | agent-chat 'Review this'*. With a flag that only *agent-exec*
has, the words are passed on as they are, and a prompt on stdin needs *--input -*.

# OPTIONS

*--thinking*
	Show the model's reasoning, and not only how long it took.

The other options are those of *agent-run*(1), but for *--journal*, *--replay*,
*--scratch* and *--track-reads*. Limits and checks count for each turn.
*--permission ask* asks before each call that does more than read.
*--continue* and *--session* resume a session, and show its last three turns.

# KEYS

Editing is that of *editline*(7), with Emacs keys unless _~/.editrc_ says otherwise.

*Enter*
	Send the message. After a backslash, or within a code fence, start another
	line. During a turn, the message reaches the model at its next step.

*Tab*
	Complete a command.

*Up*, *Down*, *Ctrl-R*
	Recall or search earlier messages.

*Ctrl-C*
	Cancel the turn, and drop what was typed. At an empty prompt, or twice in two
	seconds, exit.

*Ctrl-D*
	On an empty line: send the lines so far, or refuse the open request, or else
	exit.

A paste is part of one message. One with several lines, a control character or more
than 500 bytes is shown as a label. The limit is 16 MiB.

# COMMANDS

*/help*
	List the commands.

*/model* [_NAME_]
	Show the model, or use another of the same provider from the next turn on.

*/todo*
	Show the plan that the model keeps under *--plugin todo*.

*/context*
	Show how full the context window is.

*/session*
	Show the session's id and file.

*/status*
	Show the model, workspace, sandbox, tokens and cost.

*/mcp*
	List the MCP servers that offer tools, and those tools.

*/diff* [*--stat*]
	Show the changes that */undo* would revert, as a patch or as a list of files. A
	patch of more than 256 KiB is shown as the list.

*/undo* [*--force*]
	Revert the latest turn that changed files and is not undone, so a second one goes
	further back. A file that has changed since is named and left, unless you add
	*--force*. The model is told with your next message.

*/redo* [*--force*]
	Bring back what */undo* reverted last.

*/compact*
	Replace the earlier steps with a summary.

*/cancel*
	End the turn.

*/new*
	Start a new session, with new tools and the model that */model* chose. The old
	one stays stored. A *--trace* goes on in a file with a random suffix.

*/exit*, */quit*
	End the turn, if there is one, and exit.

Other text that starts with a slash is a message, unless it is a single word of
lower-case letters. A space before it makes that a message too.

# FILES

_$XDG_STATE_HOME/agentpipe/chat/history_
	The last 1,000 messages that had no labelled paste. Not used under
	*--no-session*.

_$XDG_STATE_HOME/agentpipe/sessions/ID.jsonl.undone_
	What the model has yet to be told of */undo* and */redo*.

_$XDG_STATE_HOME/agentpipe/chat/untrusted/_
	A file for each workspace that you chose not to trust, which holds its path.
	Remove it to be asked again.

_$XDG_CONFIG_HOME/agentpipe/config.json_
	Gains an entry in *trusted_workspaces* when you trust one.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, no colour is used, and Markdown is shown as written.

*TERM*
	If unset or *dumb*, there is no status line.

# EXIT STATUS

0 after */exit* or Ctrl-D at the prompt, however the turns went. 130 after Ctrl-C,
or if leaving cancelled a turn. If *agent-run* cannot start or go on, the code for
that, as in *agentpipe*(7).

# SEE ALSO

*agent-run*(1), *agent-exec*(1), *agent-session*(1), *agentpipe-config*(5), *editrc*(5)
