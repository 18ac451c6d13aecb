agent-graph(1)

# NAME

agent-graph - work through a graph of milestones

# SYNOPSIS

*agent-graph* _GRAPH_ [*-j* _N_] [*--max-milestones* _N_] [*--state* _DIR_] [_RUN-OPTION_]...++
*agent-graph* _GRAPH_ *--status* [*--json*] [*--state* _DIR_]++
*agent-graph* _GRAPH_ *--dot* [*--state* _DIR_]++
*agent-graph* _GRAPH_ *--plan* _TASK_ [_RUN-OPTION_]...

# DESCRIPTION

Starts one *agent-run*(1) for each milestone of _GRAPH_ whose needs are done. Each
has a fresh conversation, and is told the last replies of the milestones before
it. It is done when its check passes. One whose check still fails after
*--max-fixes*, or that gives up, is stuck, and those that do not need it go on.

Progress survives any kill, and the same command goes on where it stopped. A
milestone that is done is not redone, unless its prompt, check or needs have
changed, or one of its needs was redone. _GRAPH_ is never written.

Before it succeeds, every check is run again, also if the graph was finished
earlier. A milestone whose check fails then is broken, and is repaired once.

A check must also pass with its tests as they were when its milestone began, and
when the graph began. One *agent-session undo* reverts all that the graph did, in
all its invocations; its milestones are then no longer done.

The output is one stream, for *agent-render*(1): *milestone* events, each run's
events wrapped in *child*, and one *result*.

# THE GRAPH

```
{"milestones": [
  {"id": "parse", "prompt": "Write the parser.", "check": "make test-parse"},
  {"id": "print", "prompt": "Write the printer.", "check": "make test",
   "needs": ["parse"]}
]}
```

*id* and *prompt* are required. Without a *check*, the model's word is taken.
*may_change* lists the paths or globs of existing tests that the milestone is to
change, as *--may-change* does for all. A
*description*, of a milestone or of the graph, is for people and changes nothing.

# OPTIONS

*-j*, *--jobs* _N_
	Work on up to _N_ milestones at once, at most 256. Each then has a copy of the
	workspace, as under *--scratch*. Its patch is merged, and the checks are run
	again in the workspace. If either fails, the merge is taken back, and the
	milestone is redone alone. Merging needs git and tar.

*--max-milestones* _N_
	Start at most _N_. The default is *bg_max_auto* of the *--policy* file, or no limit.

*--state* _DIR_
	Keep the state here. A graph from stdin (*-*) or a pipe needs this.

*--status*
	Print one line for each milestone: *done*, *running*, *interrupted*, *ready*,
	*waiting*, *stuck*, *failed*, *broken* or *blocked*; under *-j* also *queued*, *merging* or
	*conflict*. With *--json*, each is an object of *id*, *status* and *detail*.

*--dot*
	Print the graph for *dot*(1), with each milestone's status.

*--plan* _TASK_
	Have the model look at the workspace, read-only, and write _GRAPH_, which must
	not exist. No milestone or check is run.

The options of *agent-run*(1) go to each run, but for these:

*--timeout*, *--max-total-tokens*, *--max-cost*
	Are for the whole invocation.

*--check* _COMMAND_
	Is added to each milestone's own. It must also pass at the end.

*--held-out* _DIR_
	Is hidden from every milestone, and run once all are done.

*--if-running* *fail*|*wait*|*cancel*
	Says what to do if another *agent-graph* has the state.

*--trace* _FILE_
	Each milestone writes its own, whose name starts with _FILE_.

*--replay* _STREAM_
	Takes the output of an earlier *agent-graph*, and keeps its order of starts
	and merges.

*--no-session*
	No conversation is stored, so an unfinished milestone starts anew.

*--journal*, *--session*, *--continue*, *--scratch*
	Are refused.

# FILES

_.GRAPH.state/_, beside _GRAPH_: a log, and each milestone's journal and patch. Git
ignores it, and tools cannot change it. Remove it to start over.

# EXIT STATUS

*0*
	Every milestone is done and every check passes; or *--status*, *--dot* or *--plan* did its job.

*1*
	A milestone is stuck, or a check fails at the end.

*2*
	A bad flag or graph: an empty one, a cycle, an unknown id. No request was made.

*7*
	*--max-milestones* was reached, or another limit.

*75*
	Another *agent-graph* has the state.

Any other failure of a run keeps its code; see *agentpipe*(7).

# EXAMPLES

```
agent-graph graph.json --plan 'Port the parser to the new lexer.' | agent-render
agent-graph graph.json -j 4 --timeout 8h | agent-render --progress
agent-graph graph.json --dot | dot -Tsvg >graph.svg
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agentpipe*(7)
