agent-session(1)

# NAME

agent-session - list, show, follow, fork, cancel, answer, undo and prune stored sessions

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
*--no-session*. A _SESSION_ is an id, or the path of a journal.

*list*
	One line a session, the latest first: its id, state, time of last change,
	cost and title. The state is *running*, *interrupted* if its run was killed,
	or the status of its last result. *--json* gives one object a line, and
	*--cwd* only the sessions of that workspace.

*show*
	Print the stored stream, for *agent-render*(1) or *agent-prompt --after*.

*follow*
	The same, and go on until the run ends. The exit code is the run's, or 4 if
	it was killed.

*fork*
	Copy a session, as far as it has got, with its work under *--scratch*, and
	print the copy's id. With *--cwd* the copy belongs to that workspace.

*cancel*
	Send the run SIGTERM, and wait until it has stopped its commands and saved.
	It is no error if none is running.

*answer*
	Answer the questions at which a run stopped with exit 5, one _TEXT_ for each.
	The run goes on when its command is given again.

*diff*
	Print what the session changed in the workspace as a patch, with secrets
	masked. *--stat* prints one line a file.

*undo*
	Put back the files and the repository, as far as the session changed them. A
	file that has changed since stays, unless *--force* is given. That is also
	needed if another run overlapped this one, or its end was not recorded.

*redo*
	Reverse an undo.

	These three take the latest session of the current directory, or of *--cwd*,
	unless one is named. _SESSION_ may also be the id of a run or a snapshot.
	*--turn* takes one turn: the latest that changed something and is not undone,
	or for *redo* the earliest that is. A turn that was resumed is one turn.

*prune*
	Remove the sessions that have not changed for *--older-than*, apart from the
	latest *--keep*, and print their ids. With neither, the age is *30d*. A running
	session always stays. *--dry-run* removes nothing. Without *--keep* and *--cwd*,
	snapshots and rejected versions of protected files go at that age too.

# FILES

_$XDG_STATE_HOME/agentpipe/sessions/ID.jsonl_, by default in _~/.local/state_.
Only *prune* removes them, or an editor's request to *agent-acp*(1).

_$XDG_STATE_HOME/agentpipe/snapshots_. Runs remove those older than 30 days, and
the oldest while there is more than 5 GiB.

_$XDG_STATE_HOME/agentpipe/rejected_. A run that adds a rejected version of a
protected file removes those older than 30 days.

# EXIT STATUS

0; 1 if *undo* or *redo* left a file, or with *--turn* had nothing to do; 2 for a
bad flag, an unknown session or one without a snapshot; 75 if a run cannot be
cancelled from here, or still runs and so cannot be undone. See *agentpipe*(7) for the rest.

# EXAMPLES

```
agent-session follow nightly | agent-render --format pretty
agent-session show nightly | agent-render --format markdown >nightly.md
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agentpipe*(7)
