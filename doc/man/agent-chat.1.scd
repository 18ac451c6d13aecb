agent-chat(1) "agentpipe"

# NAME

agent-chat - talk with a model that works in this directory

# SYNOPSIS

*agent-chat* [_OPTION_]... [_PROMPT_]

# DESCRIPTION

*agent-chat* reads a message, shows the model's work as *agent-render --format pretty*
does, and reads the next message. _PROMPT_ is the first message. It starts
*agent-run --duplex*, so it has the same tools, sandbox, config and stored sessions as
the other programs. It prints lines and redraws only the last few, so scrolling,
searching and copying work as they do in a shell.

If stdin or stdout is not a terminal, *agent-chat* runs *agent-exec*(1) instead. Without
a _PROMPT_, the prompt is then read from stdin. With one, piped input is attached to it,
as in *git diff | agent-chat 'Review this'*. If you give a flag that only *agent-exec*
has, all arguments are passed on unchanged, and a prompt on stdin needs *--input -*.

# OPTIONS

*--thinking*
	Show the model's reasoning. By default only its duration is shown.

The other options are those of *agent-run*(1), except *--journal*, *--replay*,
*--scratch* and *--track-reads*. Limits and checks apply to each turn separately. With
*--permission ask*, you are asked before each call that does more than read.
*--continue* and *--session* resume a session, and show its last three turns.

# PROMPTS

*you>*
	Enter a message or a command.

*...>*
	Enter more of the message. This appears after a trailing backslash, and inside a
	code fence.

*steer>*
	Enter a message for the model's next step, or a command. This appears when you type
	during a turn.

*allow?*
	Decide on a tool call. See *APPROVALS*.

*answer>*
	Answer the model's question with the numbers of its options, or in your own words.
	An empty answer lets the model decide.

During a turn, a status line shows the time, the current activity, how much of the
context window is used, the session's cost and the model. It disappears while you type,
and the model's text then appears one row at a time.

# APPROVALS

A request shows the whole command, the diff of an edit or of a file that would be
overwritten, or else all the arguments. A diff is cut after 40 lines.

*y*
	Run the call.

*a*
	Run the call, and add the allow rules that are shown until you exit.

*d*
	Show the whole diff.

*n*, an empty line, or *Ctrl-D*
	Refuse the call. The turn continues.

Any other text refuses the call, and is passed to the model as your reason.

Keys that you press before a request is on the screen do not answer it. If you are in
the middle of a line, the request waits until you finish that line.

To make a diff, *agent-chat* reads the old file itself, and shows it only to you. It does
not read a file that is outside the workspace, binary, larger than 4 MiB, or behind a
*--tool-server*.

# TRUST

The first time that *agent-chat* finds an _.agent/config.json_ in a checkout, it shows the
settings and asks whether you trust them. If you agree, the directory is added to
*trusted_workspaces* in your config, which all the programs obey. A refusal is remembered
too. *agentpipe-config*(5) says what an untrusted checkout may set.

# KEYS

Lines are edited with *editline*(7), which has Emacs keys unless _~/.editrc_ says otherwise.

*Enter*
	Send the message. After a backslash, or inside a code fence, start another line.

*Tab*
	Complete a command.

*Up*, *Down*, *Ctrl-R*
	Recall or search earlier messages.

*Ctrl-C*
	Cancel the turn, and drop what was typed. At an empty prompt, or when pressed
	twice in two seconds, it exits.

*Ctrl-D*
	On an empty line, send the lines that you have entered so far. If there are none and
	no request is open, exit.

Pasted text becomes part of one message, and may have up to 16 MiB. If it has several
lines, a control character or more than 500 bytes, a label is shown in its place.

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
	Revert the latest turn that changed files, even a cancelled one. A second */undo* goes
	one turn further back. A file that has changed since is named and left as it is,
	unless you add *--force*. See *agentpipe-undo*(7).

	The conversation is kept. Your next message tells the model what was reverted, even
	if you exit and resume first. A resumed session can undo its earlier turns. With
	*--no-session*, you can undo until you exit.

*/redo* [*--force*]
	Bring back what */undo* reverted last.

*/compact*
	Replace the earlier steps with a summary.

*/cancel*
	End the turn.

*/new*
	Start a new session, with new tools and the model that */model* chose. The old
	session stays stored. A *--trace* continues in a file with a random suffix.

*/exit*, */quit*
	End the turn, if there is one, and exit.

Other text that starts with a slash is sent as a message, unless it is a single word of
lower-case letters. To send such a word, put a space before the slash.

# LIMITS

- To change the provider, the permission mode or the sandbox, exit and start again with
  *--session*.
- You cannot attach a file inside the chat. Start the session with *agent-exec --file*,
  and then run *agent-chat --continue*.
- Markdown headings, bold text, code and list indents are formatted. Tables and links are
  shown as written, and long lines of code are wrapped.
- A typed line that is taller than the window is not redrawn properly. Pasted text is not
  affected.

# FILES

_$XDG_STATE_HOME/agentpipe/chat/history_
	Your last 1,000 messages, except those in which a paste was shown as a label. This file
	is not used under *--no-session*.

_$XDG_STATE_HOME/agentpipe/sessions/ID.jsonl.undone_
	The note about */undo* and */redo* that the model will get with your next message.

_$XDG_STATE_HOME/agentpipe/chat/untrusted/_
	A file for each workspace that you chose not to trust, which holds its path.
	Remove it to be asked again.

_$XDG_CONFIG_HOME/agentpipe/config.json_
	Your config, to which a workspace is added when you trust it.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, no colour is used, and Markdown is shown as written.

*TERM*
	If unset or *dumb*, there is no status line.

# EXIT STATUS

The status is 0 after */exit*, or Ctrl-D at the prompt, even if turns failed. It is 130
after Ctrl-C, or if leaving cancelled a turn. If *agent-run* cannot start or continue,
the status is that of its failure; see *agentpipe*(7).

# SEE ALSO

*agent-run*(1), *agent-exec*(1), *agent-session*(1), *agentpipe-config*(5), *editrc*(5)
