agent-mcp(1)

# NAME

agent-mcp - a tool server in front of MCP servers

# SYNOPSIS

*agent-mcp* [*--list*] [*--keep-going*] [*--cwd* _DIR_] [*--tool-timeout* _DURATION_]
\[*--readable* _PATH_]... [*--env* _NAME_[=_VALUE_]]... _FILE_...

# DESCRIPTION

*agent-mcp* starts the Model Context Protocol servers that each _FILE_ lists, all
at once, and writes one *tools* event. It then answers each *tool_call* on stdin
with a *tool_result*, in order, until stdin ends. A *cancel* event drops the call
with its *id*, running or waiting. *agent-run --mcp-config* starts it for you.

It speaks stdio, Streamable HTTP and the older HTTP+SSE, in the stateless
revision 2026-07-28 and the handshake revisions up to 2025-11-25.

MCP servers run outside the sandbox, with all your rights. *agent-mcp* checks no
permissions; under *agent-run* their tools need an allow rule.

# OPTIONS

*--list*
	Write the *tools* event, and end. Only then may a _FILE_ be *-*.

*--keep-going*
	Go on without a server that does not start or has a bad entry. It gets a
	warning, and an *error* in the *mcp_servers* of the *tools* event.

*--cwd* _DIR_
	The workspace, in which servers start. The default is the current directory.

*--tool-timeout* _DURATION_
	The most that one call may take. The default is 10m.

*--readable* _PATH_
	Do not mask the secrets of this file. See SECRETS.

*--env* _NAME_[=_VALUE_]
	Mask this variable's value too, if it looks secret. Servers are not given it.

*--help*, *--version*
	Print the usage or the version.

# CONFIGURATION

```
{"mcpServers": {
  "db":   {"command": "db-mcp", "args": ["--read-only"],
           "env": {"DB_URL": "${DB_URL:-postgres:///dev}"}},
  "bugs": {"url": "https://bugs.example.com/mcp",
           "headers": {"Authorization": "Bearer ${BUGS_TOKEN}"}}
}}
```

The files of Claude Desktop, Claude Code, Cursor and VS Code are read as they are,
with comments and trailing commas. The entries may be under *mcpServers*, *servers*,
*mcp.servers* or *customizations.vscode.mcp.servers*, or be all that the file holds.
From _~/.claude.json_, those of the workspace's project are read too, without its
*disabledMcpServers*.

A server in a later _FILE_ replaces one of the same name. Unknown fields are
ignored, and so is *timeout*, whose unit differs between products. *sandboxEnabled*
is refused, and so are *oauth* and *auth* unless the entry also gives a token. The
schema is _mcp-config.json_.

*command*, *args*
	The program of a stdio server, and its arguments. No shell reads them.

*env*
	Its variables. It inherits only HOME, LOGNAME, PATH, SHELL, TERM and USER, and
	the proxy and CA variables of *agent-tools*(1). A proxy's password is masked.

*envFile*
	A file of up to 1,000 _NAME_=_VALUE_ lines, relative to the workspace, with
	more variables. Values may be quoted, and are not expanded. Those in *env* win,
	and a *null* there leaves one out.

*cwd*
	Where it starts, relative to the workspace.

*url*, *headers*
	The endpoint of an HTTP server (also *serverUrl* or *httpUrl*), and headers for every request. Those that the
	protocol sets, such as Accept, are ignored. A redirect is followed only to the
	same scheme, host and port. Proxies and certificate authorities come from the
	variables that *curl*(1) reads.

*headersHelper*
	A shell command that prints more headers, as a JSON object or as lines of
	_Name_: _value_. It runs at the start, and again when a request gets HTTP 401,
	which is then sent once more. Each run may take *start_timeout*. Every value
	that it prints is taken for a credential.

	It runs in /, since the model can change the workspace. It has our variables
	but for providers' keys, and also CLAUDE_CODE_MCP_SERVER_NAME,
	CLAUDE_CODE_MCP_SERVER_URL and CLAUDE_PROJECT_DIR, the workspace.

*type*
	*stdio* (also *local*), *http* (also *streamable-http*) or *sse*. A *url* without a type is
	tried as *http*, then as *sse*.

*start_timeout*
	How long the server may take to list its tools. The default is *"30s"*.
	*agent-run* waits two minutes at most.

*elicitation*
	What becomes of a form that the server asks a user to fill in. By default,
	*decline*, since such a form often asks for consent. With *defaults* it is
	accepted if every required field has a default.

*disabled*, *enabled*
	If the first is *true* or the second *false*, the server is left out.

*enabledTools*, *disabledTools*
	Lists of the server's own names for tools, in which *\** is a wildcard. Only
	those in the first are offered, and none in the second. *includeTools* and
	*tools* stand for the first, and *excludeTools* for the second. A name that
	matches no tool gets a warning.

*literal*
	If *true*, nothing in the entry is expanded.

In *command*, *args*, *cwd*, *envFile*, *url* and the values of *env* and *headers*,
*${*_NAME_*}* or *${env:*_NAME_*}* stands for a variable, which must be set.
*${*_NAME_*:-*_DEFAULT_*}* gives _DEFAULT_ if it is unset or empty. *$${* stands
for *${*, and any other dollar sign stays. A provider's key, such as OPENAI_API_KEY, counts as unset: give
a server a key of its own, under another name.

*workspaceFolder*, *workspaceRoot*, *cwd* and *CLAUDE_PROJECT_DIR* are predefined as the
workspace, and *workspaceFolderBasename*, *userHome*, *pathSeparator* and */* as in VS Code.
For a stdio server, a leading *~/* is the home directory. What only an editor can
fill in is refused: *${input:*, *${command:*, *${config:*, *${workspaceFolder:* and
*${user_config.*.

No error shows a header's value or the URL. A header or variable whose name holds
key, token, secret, password, authorization or the like is taken for a credential,
and if it is 16 bytes or longer it is also masked in results.

# TOOLS

A tool is named *mcp\_\_*_SERVER_*\_\_*_TOOL_, with an underscore for each character
that is not an ASCII letter, a digit or a hyphen. A name that is taken, or longer
than 64 characters, is shortened and ends in a hash of the original names.
A _SERVER_ of up to 40 characters stays whole. *--list* shows the names.

A description is cut at 8 KiB. A tool is left out, with a warning, if its schema
is not of an object, is over 128 KiB or misuses *x-mcp-header*, or if it runs only
as an MCP task. The list is read once, and ends with a warning at a cursor that
was given before. *agent-run* warns if the model has more than 128 tools in all.

The *instructions* of a server that offers a tool are in the *tools* event, cut at
8 KiB, and *agent-run* adds them to the system prompt.

A result holds the server's text, embedded text resources and links; its
*structuredContent* unless the text repeats it; and up to 8 PNG, JPEG, GIF or WebP images
of 3.75 MB each. A note stands for anything else. Of more than 30 KB of text, the
head and the tail are kept.

# SECRETS

A server can read the checkout's secrets, such as the values in _.env_. They are
replaced by *[hidden key]* in results and errors, as *agent-tools*(1) replaces
them. While the checkout has a secret, a call whose arguments hold that mask is
refused, so that a server cannot write the mask over the secret. The list of
tools is not searched for them.

# FAILURES

If a server does not start, *agent-mcp* ends with a failed *result* that has the
cause and the end of the server's stderr. That stderr is shown only in errors.

Later, a server that dies or stalls costs one error result:

- After a death, the next call starts it again. After three in a row with no
  answer between them, a stdio server is given up on.
- After a timeout or *cancel*, the server is told. A stdio server that does not
  respond within two seconds of the next call is restarted.
- An HTTP session that has expired is opened again, and a cut stream is resumed
  where the server allows it. A call whose reply is lost is repeated, once, only
  if the tool declares itself read-only or idempotent.

However *agent-mcp* ends, by SIGKILL too, each stdio server loses its stdin, gets
SIGTERM after 0.3 seconds, and 0.5 seconds later is killed with every process
that it started.

# LIMITS

Only tools are used: no OAuth, prompts, resource listing, sampling, roots or tasks.
There may be 100 servers, and a message may have 32 MiB.

# EXIT STATUS

*0*
	Stdin ended and every call was answered, whatever the results were.

*2*
	A bad flag, a file that cannot be read, or a malformed event.

*3*
	A bad config, a command that cannot be run, or a rejected token.

*4*
	A server failed to start.

*130*, *141*
	A signal, or stdout was closed.

# EXAMPLES

```
agent-mcp --list .mcp.json | jq -r '.tools[].name'

echo '{"type":"tool_call","id":"1","name":"mcp__db__query",
  "arguments":{"sql":"select 1"}}' | jq -c . | agent-mcp .mcp.json
```

# SEE ALSO

*agent-run*(1), *agent-tools*(1), *agentpipe*(7)
