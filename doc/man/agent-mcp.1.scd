agent-mcp(1)

# NAME

agent-mcp - offer the tools of MCP servers as one tool server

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
permissions itself. Under *agent-run*, each of their tools needs an allow rule.

# OPTIONS

*--list*
	Write the *tools* event, and exit. A _FILE_ may be *-* only with this flag.

*--keep-going*
	Continue without a server that does not start or has a bad entry. There is a
	warning, and that server has an *error* under *mcp_servers* in the *tools* event.

*--cwd* _DIR_
	The workspace, in which servers start. The default is the current directory.

*--tool-timeout* _DURATION_
	The longest time that one call may take. The default is 10m.

*--readable* _PATH_
	Do not mask the secrets of this file. See SECRETS.

*--env* _NAME_[=_VALUE_]
	Mask this variable's value too, if it looks secret. Servers do not get the variable.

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
*mcp.servers* or *customizations.vscode.mcp.servers*, or at the top level of the file.
In _~/.claude.json_, the servers of the workspace's project are read too, except for
its *disabledMcpServers*.

A server in a later _FILE_ replaces one of the same name. Unknown fields are
ignored, and so is *timeout*, whose unit differs between products. *sandboxEnabled*
is refused, and so are *oauth* and *auth* unless the entry also gives a token. The
schema is _share/agentpipe/schemas/mcp-config.json_. An entry has these fields:

*command*, *args*
	The program of a stdio server, and its arguments. No shell reads them.

*env*
	The server's variables. It inherits only HOME, LOGNAME, PATH, SHELL, TERM and USER, and
	the proxy and CA variables of *agent-tools*(1). A proxy's password is masked.

*envFile*
	A file of up to 1,000 _NAME_=_VALUE_ lines, relative to the workspace, with
	more variables. Values may be quoted, and are not expanded. A variable in *env*
	overrides one in this file, and a *null* in *env* removes it.

*cwd*
	The directory in which the server starts, relative to the workspace.

*url*, *headers*
	The endpoint of an HTTP server, and headers for every request. *serverUrl* and
	*httpUrl* are other names for *url*. Headers that the protocol sets, such as Accept,
	are ignored. A redirect is followed only to the
	same scheme, host and port. Proxies and certificate authorities come from the
	variables that *curl*(1) reads.

*headersHelper*
	A shell command that prints more headers, as a JSON object or as lines of
	_Name_: _value_. It runs at the start, and again when a request gets HTTP 401,
	which is then sent once more. Each run may take *start_timeout*. Every value
	that it prints is treated as a credential.

	The command runs in /, because the model can change the files in the workspace.
	It has the environment of *agent-mcp* without the providers' keys. It also gets
	CLAUDE_CODE_MCP_SERVER_NAME, CLAUDE_CODE_MCP_SERVER_URL, and the workspace as
	CLAUDE_PROJECT_DIR.

*type*
	*stdio* (also *local*), *http* (also *streamable-http*) or *sse*. A *url* without a type is
	tried as *http*, then as *sse*.

*start_timeout*
	How long the server may take to list its tools. The default is *"30s"*.
	*agent-run* waits two minutes at most.

*elicitation*
	What to do when the server asks the user to fill in a form. The default is
	*decline*, because such a form often asks for consent. With *defaults*, the form is
	accepted if every required field has a default.

*disabled*, *enabled*
	If *disabled* is *true* or *enabled* is *false*, the server is left out.

*enabledTools*, *disabledTools*
	Lists of the server's own names for tools, in which *\** is a wildcard. A tool
	is offered only if it is in *enabledTools*, when that is given, and not in
	*disabledTools*. *includeTools* and *tools* are other names for the first list, and
	*excludeTools* is another name for the second. A name that
	matches no tool gets a warning.

*literal*
	If *true*, nothing in the entry is expanded.

In *command*, *args*, *cwd*, *envFile*, *url* and the values of *env* and *headers*,
*${*_NAME_*}* or *${env:*_NAME_*}* stands for a variable, which must be set.
*${*_NAME_*:-*_DEFAULT_*}* gives _DEFAULT_ if it is unset or empty. *$${* stands
for *${*, and any other dollar sign stays. A provider's key, such as OPENAI_API_KEY, counts as unset. If a
server needs a key, give it one of its own, under another name.

*workspaceFolder*, *workspaceRoot*, *cwd* and *CLAUDE_PROJECT_DIR* are predefined as the
workspace. *workspaceFolderBasename*, *userHome*, *pathSeparator* and */* are as in VS Code.
For a stdio server, a leading *~/* is the home directory. Variables that only an editor
can fill in are refused: *${input:*, *${command:*, *${config:*, *${workspaceFolder:* and
*${user_config.*.

No error message shows a header's value or the URL. A header or variable is treated as
a credential if its name holds a word such as key, token, secret, password or
authorization. So are a variable of such a name that *${...}* brings in, the value of
such a flag or *--header* in *args*, and the password of a URL in *args* or *env*.
Credentials are also masked in results. One of fewer than 16 bytes follows the rules
for the checkout's secrets, so it is shown if a tracked file holds it too.

# TOOLS

A tool is named *mcp\_\_*_SERVER_*\_\_*_TOOL_, with an underscore for each character
that is not an ASCII letter, a digit or a hyphen. A name that is taken, or longer
than 64 characters, is shortened and ends in a hash of the original names.
A _SERVER_ of up to 40 characters is never shortened. *--list* shows the names.

A description is cut at 8 KiB. A tool is left out, with a warning, if its schema
does not describe an object, is over 128 KiB or misuses *x-mcp-header*, or if the tool
runs only as an MCP task. A server's list of tools is read once. If the server repeats
a page cursor, the list ends there, with a warning. *agent-run* warns if the model has more than 128 tools in all.

The *instructions* of a server that offers a tool are in the *tools* event, cut at
8 KiB, and *agent-run* adds them to the system prompt.

A result holds the server's text, embedded text resources and links. It holds the
*structuredContent* unless the text repeats that, and up to 8 PNG, JPEG, GIF or WebP
images of 3.75 MB each. Any other content is replaced with a note. If there is more than
30 KB of text, only its beginning and its end are kept.

# SECRETS

A server can read the checkout's secrets, such as the values in _.env_. They are
replaced by *[hidden key]* in results and errors, as *agent-tools*(1) replaces
them. While the checkout has a secret, a call whose arguments hold that mask is
refused, so that a server cannot write the mask over the secret. The list of
tools is not searched for secrets.

# FAILURES

If a server does not start, *agent-mcp* ends with a failed *result* that has the
cause and the end of the server's stderr. That stderr is shown only in errors.

If a server dies or stalls later, the call gets an error result, and the run continues:

- If the server died, the next call starts it again. A stdio server that dies three
  times in a row without answering is not started again.
- The server is told about a timeout or a *cancel*. A stdio server that does not
  respond within two seconds of the next call is restarted.
- An HTTP session that has expired is opened again, and a cut stream is resumed
  where the server allows it. A call whose reply is lost is repeated, once, only
  if the tool declares itself read-only or idempotent.

However *agent-mcp* ends, by SIGKILL too, the stdin of each stdio server is closed.
The server gets SIGTERM after 0.3 seconds. After another 0.5 seconds it is killed, with
every process that it started.

# LIMITS

*agent-mcp* uses only tools. It does not support OAuth, prompts, resource listing,
sampling, roots or tasks.
There may be 100 servers, and a message may have 32 MiB.

# EXIT STATUS

*0*
	Stdin ended and every call was answered, whatever the results were.

*2*
	A flag is wrong, a file cannot be read, or an event is malformed.

*3*
	A config is wrong, a command cannot be run, or a token was rejected.

*4*
	A server failed to start.

*130*, *141*
	A signal came, or stdout was closed.

# EXAMPLES

```
agent-mcp --list .mcp.json | jq -r '.tools[].name'

echo '{"type":"tool_call","id":"1","name":"mcp__db__query",
  "arguments":{"sql":"select 1"}}' | jq -c . | agent-mcp .mcp.json
```

# SEE ALSO

*agent-run*(1), *agent-tools*(1), *agentpipe-tool-servers*(7), *agentpipe*(7)
