agentpipe-replay(7)

# NAME

agentpipe-replay - repeat a run from a recording, without a model

# SYNOPSIS

*agent-prompt* _task.txt_ | *agent-run* >_task.jsonl_++
*agent-prompt* _task.txt_ | *agent-run --replay* _task.jsonl_ | *agent-render*

# DESCRIPTION

With *--replay*, a run takes the model's replies from a recording. It needs no key
and no network, so it can test a pipeline in CI. *agent-run*(1), *agent-exec*(1) and
*agent-graph*(1) take the flag, and the recording may come from any provider.

A recording is the output of *agent-run*, a journal or a stored session. To record
with *agent-exec*, pass *--journal*. A recording of several turns, from a session or
a chain of *agent-prompt --after*, serves those turns in order.

The recorded tool calls and the checks are really run, under the sandbox and rules
of the new run. The workspace must therefore start in the state that it had when
the recording was made.

# WHAT IS COMPARED

Before each reply, the conversation so far is compared with the recorded one. The
comparison covers the prompt and its attachments, _AGENTS.md_, your own system
prompt, the checks, the schema, and the status and output of each tool call. At
the first difference the run exits with 4 (REPLAY_MISMATCH). The message gives the
line of the recording and both texts.

The model, the effort, the built-in system prompt, the tools' descriptions, hints,
notices and the instructions of subdirectories are not compared. The run reports
the model's name that is in the recording.

The paths of the workspace and of *$TMPDIR* may differ. If the model was shown the
workspace's path, its calls get the new path.

If some output differs on every run, add *"varies": true* to that *tool_result* or
*message* in the recording. It then matches any content. This command does so for
the output of every command:

```
jq -c 'select(.type == "tool_result" and .name == "run_command").varies = true' \\
	run.jsonl >tests/task.jsonl
```

# FAILURES AND LIMITS

A provider's failure that ended the recorded run ends the replay too, with the
same exit code. Requests that were retried are not repeated. Compactions, and
notices that a limit is near, come where they were recorded.

*--max-steps*, *--max-total-tokens* and *--max-cost* apply to the recorded usage.
*--cache* and *--budget* are ignored. *--duplex* and delegation are refused with
exit 2.

A replayed reply is reported in the same way as a cached one; see *agent-cache*(1).

# SEE ALSO

*agent-run*(1), *agent-cache*(1), *agentpipe-make*(7), *agentpipe-sessions*(7)
