agent-session(1)

# NAME

agent-session - list, show, follow, fork, cancel, answer and prune stored sessions

# SYNOPSIS

*agent-session list* [*--json*] [*--cwd* _DIR_]++
*agent-session show*|*follow*|*cancel* _SESSION_++
*agent-session fork* _SESSION_ [_NEW-ID_] [*--cwd* _DIR_]++
*agent-session answer* _SESSION_ _TEXT_...++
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

*prune*
	Remove the sessions that have not changed for *--older-than*, apart from the
	latest *--keep*, and print their ids. With neither, the age is *30d*. A running
	session always stays. *--dry-run* removes nothing.

# FILES

_$XDG_STATE_HOME/agentpipe/sessions/ID.jsonl_, by default in _~/.local/state_.
Only *prune* removes them, or an editor's request to *agent-acp*(1).

# EXIT STATUS

0; 2 for a bad flag or an unknown session; 75 if a run cannot be cancelled from
here. See *agentpipe*(7) for the rest.

# EXAMPLES

```
agent-session follow nightly | agent-render --format pretty
agent-session show nightly | agent-render --format markdown >nightly.md
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agentpipe*(7)
