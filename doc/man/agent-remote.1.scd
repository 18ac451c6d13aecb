agent-remote(1)

# NAME

agent-remote - run an agent, or only its tools, on another machine

# SYNOPSIS

*agent-remote tools* _HOST_ [_AGENT-TOOLS-FLAG_]...++
*agent-remote* [*--send-key*] *start* _HOST_ _NAME_ _REPOSITORY_ _BRANCH_ [_AGENT-RUN-FLAG_]...++
*agent-remote follow*|*cancel*|*remove* _HOST_ _NAME_

# DESCRIPTION

_HOST_ is reached by *ssh*(1), which must need no password. It needs bash, and
agentpipe on the *PATH* that ssh gives. No shell there reads the flags as code.

*tools*
	Be a *--tool-server* of *agent-run*(1). The tools and checks run on _HOST_, in
	its sandbox, and the key stays here.

*start*
	Clone the branch on _HOST_, and start a run there with the prompt on stdin.
	It returns once the run has begun, and the run outlives the connection. Given
	again, it resumes a run that did not succeed.

*follow*
	Print the run's events until it ends, and exit as it did.

*cancel*
	Stop the run and its commands.

*remove*
	The same, and delete its clone and journal.

A _NAME_ starts with a letter or digit, and may also hold *.*, \_ and *-*.

# OPTIONS

*--send-key*
	Lend the run *AGENT_API_KEY*, in place of the host's own key. It travels on
	ssh's stdin, and is on no command line and in no file.

# FILES

_~/agent-runs/NAME/_ on _HOST_ holds the clone, _work_, and _journal.jsonl_.

# EXIT STATUS

75 if the link fails, or if *start* finds the run still going. Otherwise as in
*agentpipe*(7).

# EXAMPLES

```
agent-prompt task.txt |
	agent-run --tool-server 'agent-remote tools build1 --cwd /srv/app' |
	agent-render

agent-prompt task.txt | agent-remote start build1 fix "$URL" main --scratch
agent-remote follow build1 fix | agent-render --format patch >fix.patch
```

# SEE ALSO

*agent-run*(1), *agent-tools*(1), *agent-session*(1), *agent-batch*(1)
