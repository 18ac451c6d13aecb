agent-remote(1)

# NAME

agent-remote - run an agent, or only its tools, on another machine

# SYNOPSIS

*agent-remote tools* _HOST_ [_AGENT-TOOLS-FLAG_]...++
*agent-remote* [*--send-key*] *start* _HOST_ _NAME_ _REPOSITORY_ _BRANCH_ [_AGENT-RUN-FLAG_]...++
*agent-remote follow*|*cancel*|*remove* _HOST_ _NAME_

# DESCRIPTION

*agent-remote* reaches _HOST_ with *ssh*(1), which must not need a password. The host
needs bash, and agentpipe on the *PATH* that ssh gives. *agent-remote* is one bash
script, which you can copy and adapt.

The flags reach the program on the host through a file descriptor. So no shell
there interprets them, and the host's process list does not show an *--env* value.

# REMOTE TOOLS

*agent-remote tools* is a *--tool-server* for *agent-run*(1). The requests to the model,
the key and the journal stay on this machine. The tools and checks run on the host,
in its sandbox, and _AGENTS.md_ is read there. Give sandbox flags, such as *--cwd* and
*--writable*, after _HOST_.

A plain *ssh* _HOST_ *agent-tools* works as a tool server too. But it passes the flags
through a second shell, may stop to ask a question, and does not notice a dead
connection.

If the connection is closed, the run exits with 4 at once, and the tools and their
commands on the host are killed. They are also killed if the run is.

If the connection goes silent, the run exits with 4 after three times ssh's
*ServerAliveInterval*. That interval is 15 seconds, unless your ssh config sets it.
The tools on the host are killed once sshd's *ClientAliveInterval* has run out, so set
that option there. Without it, a command runs on until its timeout, possibly at the
same time as the resumed run.

In both cases a run with a journal can be resumed; see *agentpipe-sessions*(7).

# DETACHED RUNS

A detached run happens entirely on the host, and outlives the connection. Its _NAME_
starts with a letter or digit, and may also hold dots, underscores and hyphens.

*start*
	Clone _BRANCH_ on the host, with the host's own credentials, and start *agent-run*
	there with the flags and with the prompt from stdin. The command returns once the
	run has begun. If the run cannot begin, the command gives its exit code and reason.

	The same command later resumes a run that did not succeed, in the same clone.

*follow*
	Print the run's events from the beginning until it ends, and exit with its code.
	If the connection is lost, the stream has no result, so *agent-render*(1) exits
	with 4.

*cancel*
	Stop the run and its commands.

*remove*
	Cancel the run, and delete its clone and journal.

With *--scratch*, the changes come as a patch in the output of *follow*. Otherwise they
stay in the clone, and *git fetch* _HOST_*:agent-runs/*_NAME_*/work* gets what the model
committed.

The model comes from the flags or from the host's config. The key is the one that
*agent-exec login* stored on the host. That key is sent only to a URL that was set for
its provider, or with *--base-url*.

If the host's logind has *KillUserProcesses=yes*, logging out ends the run. To prevent
that, list the user in *KillExcludeUsers*.

# OPTIONS

*--send-key*
	Give the run your *AGENT_API_KEY*, to use in place of the host's key. The key travels
	on ssh's stdin, and is never on a command line or in a file.

# FILES

_~/agent-runs/NAME/_ on the host holds the clone, _work_, and the run's _journal.jsonl_.

# EXIT STATUS

Every command exits with 75 if the connection fails, and you can then give it
again. *start* also exits with 75 if the run is still going. The other codes
are those of *agentpipe*(7).

# EXAMPLES

```
agent-prompt task.txt |
	agent-run --tool-server 'agent-remote tools build1 --cwd /srv/app' \\
		--check 'make test' --journal job.jsonl |
	agent-render

agent-prompt task.txt | agent-remote start build1 fix "$URL" main --scratch
agent-remote follow build1 fix | agent-render --format patch >fix.patch
agent-remote remove build1 fix
```

# SEE ALSO

*agent-run*(1), *agent-tools*(1), *agent-session*(1), *agent-batch*(1)
