agentpipe-tool-servers(7)

# NAME

agentpipe-tool-servers - the protocol between agent-run and a program that runs tools

# SYNOPSIS

*agent-run --tool-server* _COMMAND_ [*--tool-server* _COMMAND_]...

# DESCRIPTION

A tool server is a program that reads tool calls on stdin and writes their results
on stdout, one JSON object on each line. It may be written in any language, and may
run on another machine. *agent-tools*(1), *agent-mcp*(1) and the command *tools* of
*agent-remote*(1) are tool servers.

Each _COMMAND_ is run by _/bin/sh_ in the workspace. It has the stderr of
*agent-run*(1), and its environment without the providers' keys.

The servers that you name replace *agent-tools*. To keep the default tools, pass
*--tool-server agent-tools* too. If two servers have a tool of the same name, the
later server's is used.

# PROTOCOL

```
server: {"type":"tools","tools":[{"name":"days_between",
         "description":"...","parameters":{...}}]}
agent:  {"type":"tool_call","id":"c1","name":"days_between",
         "arguments":{"start":"2026-01-01","end":"2026-03-01"}}
server: {"type":"tool_result","id":"c1","status":"ok","content":"59"}
```

_share/agentpipe/schemas/event.json_ describes every field. A server should ignore
events of a type that it does not know.

*tools*
	The server writes this event first, within two minutes. Each tool has the fields
	that *agentpipe-plugins*(7) lists for a manifest.

*tool_call*
	*agent-run* sends one call at a time. It corrects obvious mistakes of type in the
	*arguments*, but does not validate them, so the server must.

	A call may have *rules* and *seen*, as for a plugin. A *--check* is a call of
	*run_command* with *"check": true*, and passes if its status is *ok*.

*tool_result*
	The server answers with the call's *id*, a *status* (*ok*, *error* or *denied*) and a
	*content*. The content is a string, or a list of text and image parts.

	A result may have an object of strings as *seen*. When the conversation continues
	in a later run, the server gets those strings back in its first call.

	Before the result, the server may write well-formed *file_read*, *file_change* and
	*todo* events. A failed *result* event fails the run. Other events are dropped.

*cancel*
	*agent-run* asks the server to drop the call with this *id*. If the run is ending,
	the server has 4 seconds to answer.

The end of stdin
	The server must stop everything that it started, and exit with 0.

The *tools* event may also have these fields:

*workspace*
	The directory in which the server works.

*sandbox*
	The *mode*, *tier* and *gaps* of the server's sandbox. Without this field the server
	counts as unconfined, and its tools need *--allow* or *--permission full*.

*instructions*
	The *path* and *text* of each _AGENTS.md_. Only those of the first server are used.

*skills*
	The *name* and *description* of each skill that the server's tool *skill* can load.

*supports*
	A list of features. *tool_flags* says that the server enforces the flags in
	*AGENT_TOOL_FLAGS*. *path_rules* says that its paths are those of this machine.
	*list_changes* says that it answers a call with that field, which *--after-change*
	needs.

# SANDBOX FLAGS

*agent-run* does not confine a tool server. So the flags of *agent-tools*, such as
*--hide* or *--plugin*, are refused with exit 2 unless the server supports *tool_flags*.
Such a server finds them in the variable *AGENT_TOOL_FLAGS*, as a JSON array like
*["--hide=secrets"]*. *--sandbox* is also accepted if the server reports that same mode.

*--tool-server agent-tools*, with no other words, is the default server, and gets all
those flags. A second server beside it need not support them, unless it claims a
sandbox or has a tool of the same name. The flags do not restrict that second server.

# FAILURES

The run exits with 4 (TOOL_SERVER_FAILED) if a server:

- ends early;
- prints a line that is not an event;
- is silent for a minute longer than *--tool-timeout*; or
- does not exit with 0 within 30 seconds of the end of its stdin.

When the run ends, the server's process group is killed.

# EXAMPLES

_contrib/examples/tool-server/calendar_server.py_ in the source is a complete server.

# SEE ALSO

*agent-run*(1), *agent-tools*(1), *agentpipe-plugins*(7), *agentpipe*(7)
