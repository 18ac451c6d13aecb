agentpipe-delegation(7)

# NAME

agentpipe-delegation - let the model hand tasks to other agents

# SYNOPSIS

*agent-run --plugin delegate* [*--delegate-depth* _N_]++
*agent-run --delegate-to* _NAME_

# DESCRIPTION

*--plugin delegate* gives the model the tool *delegate*, which hands a task to a child
*agent-run*(1). *--delegate-to* _NAME_ also lets the model choose that agent of
*agent-bridge*(1). The tool needs no allow rule, and *--deny delegate* refuses it.

The child starts with an empty conversation and a session of its own. It gets the
task, followed by the text of *--append-system-prompt*. Its answer, up to 64 KiB,
becomes the result of the call. If the child fails, the model is told why, and the
run continues. *--check* and the schema apply only to the parent's answer.

Up to eight calls of one step run at the same time. All children work in the
parent's workspace, so they see each other's changes, and the parent's snapshot
covers them. A child ends when its parent does, even if the parent gets SIGKILL.

In the parent's stream, a child's events are wrapped in *child* events. Its
*file_read*, *file_change* and *host_refused* events appear as the parent's own.

# A CHILD AGENT-RUN

The child has the parent's sandbox, permission rules and hooks. Its questions and
requests for approval go to the parent's user. It has the key, and keeps it from
its tools as the parent does.

The child has what is left of *--timeout*. The children of one step get equal shares
of the steps, tokens and cost that are left, and all use the parent's *--budget*.
What they spend counts as spent by the parent.

By default a child cannot delegate. *--delegate-depth* allows more levels.

# A BRIDGED AGENT

The agent has the parent's sandbox mode and paths, but keeps its network access
and its own login. It does not get the parent's key, and is not given the tool
*delegate*.

Under *--permission listed*, or *smart* without a sandbox, the parent's allow rules
become the agent's list of tools. Under *ask*, the user approves the task as a whole.

The agent has what is left of *--timeout*, or *--tool-timeout* if the run has no
timeout. It gets a share of *--max-steps* if you set that flag. Its usage is added to
the parent's.

If the chosen CLI cannot enforce one of these restrictions, that call fails.

# REFUSED OPTIONS

An option that cannot be enforced on a child is refused with exit 2, before the
run starts. *--scratch* and *--replay* are refused with both kinds of child.
*--delegate-to* also refuses *--budget*, *--max-cost*, *--max-total-tokens*, *--deny*,
*--before-call*, *--after-change*, *--track-reads* and *--tool-server*.

# SEE ALSO

*agent-run*(1), *agent-bridge*(1), *agent-graph*(1)
