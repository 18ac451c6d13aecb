agent-session(1)

# NAME

agent-session - inspect and manage stored sessions, and undo their changes

# SYNOPSIS

*agent-session list* [*--json*] [*--cwd* _DIR_]++
*agent-session show*|*follow*|*cancel* _SESSION_++
*agent-session fork* _SESSION_ [_NEW-ID_] [*--cwd* _DIR_]++
*agent-session answer* _SESSION_ _TEXT_...++
*agent-session diff* [_SESSION_] [*--stat*] [*--turn*] [*--cwd* _DIR_]++
*agent-session undo*|*redo* [_SESSION_] [*--force*] [*--turn*] [*--cwd* _DIR_]++
*agent-session prune* [*--older-than* _D_] [*--keep* _N_] [*--cwd* _DIR_] [*--dry-run*]

# DESCRIPTION

*agent-run*(1) stores each run as a session, unless it has *--journal* or
*--no-session*. _SESSION_ is a session's id, or the path of a journal.
*agentpipe-sessions*(7) describes the format.

# COMMANDS

*list*
	Print one line for each session, the latest first, with its id, state, time of
	last change, cost and title. The state is *running*, *interrupted* if the run was
	killed, or else the status of the last result. *--json* prints one object on each
	line. *--cwd* lists only the sessions of that workspace.

	Without *--json*, it also lists the runs of *agent-graph*(1) and *agent-bridge*(1)
	that have a snapshot. They have no stored stream, so only *diff*, *undo* and *redo*
	take their ids. Their state is *running*, *interrupted*, *ended* or *undone*.

*show*
	Print the stored stream, for *agent-render*(1) or *agent-prompt --after*.

*follow*
	Print the stored stream, and keep printing until the run ends. The exit code is
	the run's, or 4 if the run was killed.

*fork*
	Copy a session as far as it has got, and print the copy's id. Unfinished work under
	*--scratch* is copied too. With *--cwd*, the copy belongs to that workspace.

*cancel*
	Send SIGTERM to the session's run, and wait until it has stopped its commands and
	stored its result. It is not an error if no run is active.

*answer*
	Answer the questions at which a run stopped with exit 5. Give one _TEXT_ for each
	question. The run continues when you give its command again.

*prune*
	Remove the sessions that have not changed for *--older-than*, except the latest
	*--keep* sessions, and print their ids. Without either flag, the age is *30d*. A
	running session is never removed. *--dry-run* only prints the ids.

	Unless *--keep* or *--cwd* is given, snapshots and rejected versions of protected
	files are removed at the same age.

# DIFF, UNDO AND REDO

These commands use the snapshots that *agentpipe-undo*(7) describes. By default they
take the latest session of the current directory, or of *--cwd*. Here _SESSION_ may also
be the id of a run or of a snapshot.

They work on all the turns of the session. With *--turn* they take only the latest
turn that changed something and is not undone, or for *redo* the earliest turn that
is undone.

*diff*
	Print what the session changed in the workspace, with secrets masked. *git apply*
	takes this patch, unless it has binary files, masked secrets or files outside the
	workspace. *--stat* prints one line for each file instead.

*undo*
	Restore the files and the repository, as far as the session changed them. With
	*--force*, also restore the files that may hold someone else's changes.

*redo*
	Reverse an undo.

# FILES

_$XDG_STATE_HOME_ is _~/.local/state_ by default.

_$XDG_STATE_HOME/agentpipe/sessions/ID.jsonl_
	A session. It is removed only by *prune*, or by an editor's request to
	*agent-acp*(1).

_$XDG_STATE_HOME/agentpipe/rejected_
	The versions of protected files that tools wrote and agentpipe reverted. A run that
	adds one removes those that are older than 30 days.

# EXIT STATUS

*0*
	The command succeeded.

*1*
	*undo* or *redo* left a file as it was, or with *--turn* had nothing to do.

*2*
	A flag is wrong, or the session is unknown or has no snapshot.

*75*
	The run cannot be cancelled from here, or is still running and so cannot be undone.

*agentpipe*(7) has the other codes.

# EXAMPLES

```
agent-session follow nightly | agent-render --format pretty
agent-session show nightly | agent-render --format markdown >nightly.md
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agentpipe-sessions*(7), *agentpipe-undo*(7),
*agentpipe*(7)
