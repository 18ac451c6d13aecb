agentpipe-duplex(7)

# NAME

agentpipe-duplex - the protocol for running agentpipe inside another program

# SYNOPSIS

*agent-run --duplex* [_OPTION_]...

# DESCRIPTION

With *--duplex*, *agent-run*(1) keeps its stdin open and runs one turn for each
message. Your program, the client, exchanges events with it on stdin and stdout,
one JSON object on each line. *agent-acp*(1) and *agent-chat*(1) work this way.
_share/agentpipe/schemas/event.json_ describes every field.

In this exchange, *->* marks what the client sends. Some events are shown only by
their type.

```
<- {"type":"ready","session_id":"...","model":"...","tools":["read_file",...]}
-> {"type":"message","role":"user","id":"1","content":"Run the tests."}
<- message, run_start, delta..., message, tool_call
<- {"type":"permission_request","id":"c1","name":"run_command",
    "arguments":{"command":"make test"},"rules":["run_command:make"]}
-> {"type":"permission_reply","id":"c1","decision":"once"}
<- permission_reply, tool_result, delta..., message
<- {"type":"result","status":"succeeded","prompt_id":"1","output":"They pass."}
```

The first event is *ready*. If there is no model, key or sandbox, it is a failed
*result* instead. Keep reading stdout while you write, or a large message can block
both programs.

*--journal*, *--replay*, *--scratch* and *--track-reads* describe a single turn, so they
are refused.

# TURNS

The client may send these events:

*message* with the role *user*
	Starts a turn, or is queued if one is running. Each message gets one *result*, in
	order, which has the message's *id* as *prompt_id*.

*message* with the role *system*, and *options*
	Are used with the next turn. Options stay in force after that turn. They override
	*--model* and *--effort*, but cannot change the provider.

*steer* with *content*
	Reaches the model at its next step, and comes back as a *message* whose *purpose* is
	*steer*. If the turn has ended, the text waits for the next turn.

*cancel*
	Ends the running turn and all queued turns, each with a cancelled *result*. With an
	*id*, it ends only that turn. The request or command in progress is stopped.

*compact*
	Is a turn that only replaces the earlier steps with a summary. If the model
	gives none, the turn fails and the steps stay.

A failed turn does not affect later turns. Background jobs keep running between
turns. Checks and a schema apply to every turn. *--timeout* and the other limits
count for each turn separately, and *--budget* caps all turns together.

At the end of stdin, *agent-run* finishes the queued turns, stops the tools, and
exits with the code of the last turn. A malformed line is treated as the end of
stdin, and adds a failed *result* with exit 2. A signal, or closing stdout, ends
everything at once.

# THE SESSION

The session is the one that *--session* or *--continue* names, or else a new one. It
is stored from the first turn on. It is locked only during a turn, so other
commands can add to it between turns.

No event can change the permission mode or the sandbox. To change them, start
*agent-run* again with *--session*.

# APPROVALS

Under *--permission ask*, a call runs at once if its tool only reads, or if an allow
rule covers it. It is refused at once if a deny rule or the built-in deny list
forbids it. For any other call, *agent-run* writes a *permission_request*, and waits
for a *permission_reply* with the same *id* and a *decision*:

*once*
	The call runs.

*always*
	The call runs, and the request's *rules* are added until the process ends. To keep
	them, pass them as *--allow* the next time.

Any other decision is a refusal, and the model continues without the call. The end
of stdin and the end of *--ask-timeout* are refusals too. Only those two count toward
*--max-denials*. An approval never widens the sandbox.

# QUESTIONS

The model can ask questions with the tool *ask_user*. It has that tool under
*--duplex*, and otherwise with *--plugin ask_user*. A plugin can also emit a *question*,
and the answer is then added to the plugin's result.

```
<- {"type":"question","id":"c2","questions":[
     {"text":"Which ports?","options":["80","443"],"multiple":true}]}
-> {"type":"answer","id":"c2","answers":[["80","8080"]]}
```

Each answer is a string or a list of strings, and need not be one of the options.
If the *answer* event has no *answers*, the model is told to decide for itself. If no
*answer* event comes, the turn fails with QUESTION_UNANSWERED.

Without *--duplex*, a question ends the run at once with exit 5, and is stored in the
session. Until you answer it with *agent-session answer*, the same command exits with
5 again and makes no request:

```
agent-exec --plugin ask_user --journal job.jsonl 'Set up the server.' ||
	agent-session answer job.jsonl 'Use port 443.'
agent-exec --plugin ask_user --journal job.jsonl 'Set up the server.'
```

# EXAMPLES

_contrib/examples/embed/client.py_ in the source is a complete client in Python.

# SEE ALSO

*agent-run*(1), *agent-acp*(1), *agent-session*(1), *agentpipe*(7)
