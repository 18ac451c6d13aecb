agent-graph(1)

# NAME

agent-graph - work through a graph of milestones

# SYNOPSIS

*agent-graph* _GRAPH_ [*-j* _N_] [*--max-milestones* _N_] [*--state* _DIR_] [_RUN-OPTION_]...++
*agent-graph* _GRAPH_ *--status* [*--json*] [*--state* _DIR_]++
*agent-graph* _GRAPH_ *--dot* [*--state* _DIR_]++
*agent-graph* _GRAPH_ *--plan* _TASK_ [_RUN-OPTION_]...

# DESCRIPTION

_GRAPH_ divides a large job into milestones. *agent-graph* starts one *agent-run*(1)
for each milestone, once the milestones that it needs are done. A milestone is done
when its check passes. Progress survives any interruption, and the same command
continues where the last one stopped.

The output is one stream for *agent-render*(1). It has *milestone* events, each run's
events wrapped in *child* events, and one *result*.

On success, the result's *output* is the last reply of the milestone that no other
milestone needs. If there are several, each reply is under a heading with its id.
*usage*, *steps* and *changes* cover this invocation. If several milestones changed a
file that existed before, its line counts are the sums of theirs.

# THE GRAPH

```
{"milestones": [
  {"id": "parse", "prompt": "Write the parser.", "check": "make test-parse"},
  {"id": "print", "prompt": "Write the printer.", "check": "make test",
   "needs": ["parse"]}
]}
```

*id*, *prompt*
	The milestone's name and its task. Both are required.

*check*
	A command that passes when the milestone is done. It runs in the sandbox, also if
	the graph came with a checkout. It is run again later, so write a check that stays
	true. A milestone without a check is done when the model says so, and nothing
	notices if its work is lost afterwards.

*needs*
	The ids of the milestones that must be done first.

*may_change*
	The paths or globs of existing tests that the milestone may change or remove. A
	milestone may always add tests.

*description*
	A note for people, on a milestone or on the graph. It has no effect.

_share/agentpipe/schemas/graph.json_ is the schema. A graph may have 100,000 milestones
and 64 MiB. Only *--plan* ever writes _GRAPH_.

# OPTIONS

*-j*, *--jobs* _N_
	Work on up to _N_ milestones at once. The most is 256. See *PARALLEL MILESTONES*.

*--max-milestones* _N_
	Start at most _N_ milestones. The default is *bg_max_auto* in the *--policy* file, or
	else no limit.

*--state* _DIR_
	Keep the state in this directory. This flag is required if the graph comes from
	stdin (*-*) or a pipe.

*--status*
	Print one line for each milestone. Its status is *done*, *running*, *interrupted*,
	*ready*, *waiting*, *stuck*, *failed*, *broken* or *blocked*. Under *-j* it may also be
	*queued*, *merging* or *conflict*. With *--json*, each line is an object with the fields
	*id*, *status* and *detail*.

*--dot*
	Print the graph for *dot*(1), with each milestone's status.

*--plan* _TASK_
	Have the model look at the workspace, read-only, and write _GRAPH_, which must not
	exist yet. Each milestone gets a check. A plan with a cycle or an unknown id goes
	back to the model, up to *--max-fixes* times. No milestone or check is run.

The options of *agent-run*(1) and the config are read once, at the start, and apply to
each milestone's run. So *--max-steps* and *--max-fixes* count for each milestone, and
*--may-change* holds for all of them. These options differ:

*--timeout*, *--max-total-tokens*, *--max-cost*
	They limit the whole invocation. Under *-j*, the requests in flight can exceed the
	last two. For a cap that holds across invocations, use *--budget*.

*--check* _COMMAND_
	The command must pass after each milestone, in addition to the milestone's own
	check, and again at the end.

*--held-out* _DIR_
	The tests are hidden from every milestone, and run once all are done. If they fail,
	the last milestone is repaired.

*--if-running* *fail*|*wait*|*cancel*
	This says what to do if another *agent-graph* is using the state.

*--trace* _FILE_
	Each milestone writes its own trace, whose name starts with _FILE_.

*--replay* _STREAM_
	The recording is the output of an earlier *agent-graph*. Milestones start and merge
	in the recorded order.

*--no-session*
	No conversation is stored, so an unfinished milestone starts from the beginning.

*--no-snapshot*
	The graph cannot be undone. Checks are run against the original tests only for work
	that was done in a copy.

*--journal*, *--session*, *--continue*, *--scratch*
	These are refused.

# MILESTONES

Each milestone has a new conversation. It starts with the last replies of the
milestones that it needs, which share 128 KiB. Up to 16 KiB of the replies of earlier
milestones are added, the nearest first.

The way in which its run ends gives the milestone one of these statuses:

*done*
	The run succeeded.

*stuck*
	The check still failed after *--max-fixes*, or the model gave up. Milestones that do
	not need this one continue, and the exit code is 1.

*failed*
	The run reached *--max-steps*, looped, had too many calls denied, was refused by the
	provider, got an empty or cut reply, or outgrew the context window. Milestones that
	do not need this one continue. The exit code is the run's, even if another
	milestone is stuck.

*interrupted*
	The cause was outside the milestone. After a missing key, a provider's error, or a
	spent quota or budget, running milestones finish and no more start. After a signal,
	*--timeout* or a closed stdout, all of them stop. The exit code is that of the cause.

# FINAL CHECKS

When all milestones are done, their checks run again in the workspace. They also run
when you start a graph that is finished or partly done, unless a milestone has left
unfinished work in the workspace.

A milestone whose check now fails is *broken*, and is repaired once. The repair is a
new conversation that is shown the failure. It must pass that check, and the checks
of all the milestones that were done later. Milestones that need the broken one stay
done, and milestones that share a check get one repair. If a check still fails after
the repairs, the exit code is 1 (CHECK_FAILED).

A milestone cannot pass by weakening a test. Its work must also pass its check with
the tests as they were when the milestone began, which protects the tests that
earlier milestones wrote. At the end, all checks must also pass with the tests as
they were when the graph began. If one does not, its milestone is repaired. If it
fails again, the exit code is 1 (CHECK_TAMPERED). *agent-prove*(1) describes the method.

# RUNNING A GRAPH AGAIN

- A milestone that is done is left alone if its check still passes. So a finished
  graph makes no request and needs no key.
- A milestone with a new *prompt*, *check* or *needs* is redone, and so is every milestone
  that needs it. The old work stays in the workspace.
- A milestone that was interrupted or killed resumes its conversation.
- A milestone that is stuck or has failed resumes after the others, with new limits.
  If you have fixed the cause yourself, its check passes without a request.

# UNDOING A GRAPH

A graph is one session, whose id is the result's *session_id*. So one
*agent-session undo* reverts all its invocations and merges. Its milestones are then no
longer done, until a *redo*.

A snapshot is taken when *agent-graph* starts, and before each further milestone that
has a check and works in the workspace itself.

# PARALLEL MILESTONES

Under *-j*, each milestone that runs beside another works in a copy of the workspace,
in *$TMPDIR*. The copy is complete, because an overlay would show the merges of other
milestones. It uses reflinks where the file system has them.

When a milestone passes in its copy, it is merged. Merges happen one at a time, and no
milestone starts during a merge.

. The patch is stored (*queued*), and applied to copies of the files that it names.
. Each of those files is renamed into the workspace (*merging*).
. The milestone's check runs in the workspace. So do the checks of the milestones that
  were merged while it worked, because it has not seen their changes.
. If all of them pass, the milestone is *done*.

Two changes to one file merge if more than three lines lie between them. That also
holds for changes that you make in the meantime.

If the patch no longer applies, or a check fails, the merge is reverted (*conflict*).
The milestone is then redone alone, in the workspace itself, and is shown the reason
and its first patch. It must now also pass the checks of all the milestones that were
done since it first began, so it cannot pass by overwriting their work.

If a merge is killed or times out, the next invocation finishes it without a request.
Until then the workspace may hold part of a patch, and *--status* says *merging*.

A milestone works in the workspace itself when no other could run beside it, and
always under *--sandbox readonly*. If it gets stuck there, its changes stay, as those of
any run do. The changes of a milestone that is stuck in a copy stay in the state, and
it resumes in a new copy. If they no longer apply, that is a conflict.

Only a patch comes back from a copy, without commits or files that git ignores. If a
later milestone needs such files, have the check create them.

The files that a check creates in the workspace stay, even if the merge is reverted.
Have git ignore them, or milestones that build the same files will conflict.

Milestones share everything outside the repository: other *--writable* directories, the
network and MCP servers. *--tool-server* is refused with *-j*.

Merging needs git and tar. That git runs in the sandbox, in a repository of its own,
and reads no config.

# FILES

The state is in _.GRAPH.state/_ beside _GRAPH_, unless you pass *--state*. Git ignores it.
It belongs to one workspace, and can be moved or cached together with that
workspace. Remove it to start over.

_log_
	Each snapshot and change of status, synced to disk before it takes effect. Its schema
	is _share/agentpipe/schemas/graph-state.json_.

_ID-HASH.jsonl_
	A milestone's journal, which *agent-render --format pretty* can show. The name of its
	previous journal ends in _.old_.

_ID-HASH.patch_
	What the milestone changed in a copy.

_ID-HASH.jsonl.scratch_
	The same changes, while the milestone is unfinished.

_merge/_
	Both sides of a merge that is in progress.

Tools can read the graph and the state, but cannot change them. The *landlock* tier
cannot prevent a change inside the workspace, so there a change ends the invocation
with PROTECTED_FILE_CHANGED. The log is then restored, but the graph is not.

# EXIT STATUS

*0*
	Every milestone is done and every check passes, or *--status*, *--dot* or *--plan*
	succeeded.

*1*
	A milestone is stuck, or a check fails at the end.

*2*
	A flag is wrong, or the graph is empty or has a cycle, an unknown field or an unknown
	id. The message names the line, and no request was made.

*7*
	*--max-milestones* or another limit was reached.

*75*
	Another *agent-graph* is using the state.

Any other failure of a run keeps its code; see *agentpipe*(7).

# EXAMPLES

```
agent-graph graph.json --plan 'Port the parser to the new lexer.' | agent-render
agent-graph graph.json -j 4 --timeout 8h | agent-render --progress
agent-graph graph.json --dot | dot -Tsvg >graph.svg
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agent-session*(1), *agentpipe*(7)
