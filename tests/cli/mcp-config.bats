#!/usr/bin/env bats
# The mcpServers file, and what a server is given.
# shellcheck disable=SC2016,SC2154 # the variables are for agent-mcp to expand; bats sets stderr
load helpers
load mcp

@test "a server gets six variables and its own, and starts in the workspace" {
	stdio_server s
	configure s '{"env": {"PORT": 80, "DEBUG": true, "HOME": "/elsewhere"}}'
	mkdir -p sub/deeper
	export OPENAI_API_KEY=sk-1 AGENT_API_KEY=sk-2 OTHER=1 USER=me LOGNAME=me SHELL='() { x; }' TERM=dumb
	mcp_calls '{"self": 1}' -- --cwd sub
	equal "$(content 1 | jq -r '.cwd, .env[]' | paste -sd ' ')" \
		"$PWD/sub DEBUG=true HOME=/elsewhere LOGNAME=me PATH=$PATH PORT=80 TERM=dumb USER=me"
	configure s '{"cwd": "deeper"}'
	mcp_calls '{"self": 1}' -- --cwd sub
	equal "$(content 1 | jq -r .cwd)" "$PWD/sub/deeper"
}

@test "the command is looked up in the PATH that it is given" {
	stdio_server s
	mkdir bin
	ln -s "$(command -v python3)" bin/snake
	configure s '{"command": "snake", "env": {"PATH": "${PWD}/bin"}}'
	export PWD
	mcp_calls '{}'
	equal "$(statuses)" ok
}

@test "variables expand once, with defaults, and other dollars stay" {
	stdio_server s 'seen="${A} ${env:A} ${NONE:-x} ${EMPTY:-y}${EMPTY} ${NONE:-${A}} ${A:-${NONE}} ${NONE:-{z}}${NONE:-} ${TRICK} $A ${1} ${A%x} ${"'
	export A=a EMPTY='' TRICK='${A};$(b)'
	mcp_calls '{"self": 1}'
	equal "$(content 1 | jq -r .options.seen)" 'a a x y a a {z} ${A};$(b) $A ${1} ${A%x} ${'
}

@test "an unset variable is an error, and so is a provider's key" {
	configure s '{"command": "true", "env": {"K": "${NONE}"}}'
	mcp_refused 3 'mcp.json: the server s: "K": NONE is not set; set it, or write ${NONE:-DEFAULT}'
	configure s '{"env": {"K": "${ANTHROPIC_API_KEY}"}}'
	export ANTHROPIC_API_KEY=sk-1
	mcp_refused 3 "ANTHROPIC_API_KEY is a provider's key"
}

@test "a credential in env is masked in what the server says" {
	stdio_server s
	configure s '{"env": {"GITHUB_TOKEN": "ghp_0123456789abcdef", "TEAM": "a-rather-long-team-name"}}'
	mcp_calls '{"say": "ghp_0123456789abcdef a-rather-long-team-name"}' '{"log": "bad ghp_0123456789abcdef", "exit": 1}'
	equal "$(content 1)" '[hidden key] a-rather-long-team-name'
	contains "$(content 2)" 'bad [hidden key]'
}

@test "so is one in args, in a URL or from a variable, and other arguments are not" {
	export SERVICE_TOKEN=t0k3n-abcdef123456 TEAM=a-rather-long-team-name
	jq -n '{mcpServers: {s: {command: "sh", args: $ARGS.positional, env: {DB: "pg://u:pw12345678zz5678@db"}}}}' --args -- \
		-c 'echo "$@" "$DB" >&2' sh 'x:${SERVICE_TOKEN}' --api-key=k9f8e7d6c5b4a3z2 --token z2k9f8e7d6c5b4a3 \
		pg://u:Hq20xLw4TnV81sb7@db --header 'Authorization: Bearer 85RtLp0Qz71Mvw3Jk' \
		'${TEAM}' --token-file /run/secrets/the-token @scope/server-of-secrets >mcp.json
	local mask='[hidden key]'
	mcp_refused 4 "x:$mask --api-key=$mask --token $mask pg://u:$mask@db --header Authorization: Bearer $mask $TEAM"
	contains "$output" "--token-file /run/secrets/the-token @scope/server-of-secrets pg://u:$mask@db"
}

@test "a later file replaces or disables a server of the same name" {
	stdio_server a
	stdio_server s
	configure off '{"command": "${NONE}"}'
	mv mcp.json first.json
	stdio_server s 'tools=["new"]'
	configure off '{"disabled": true}'
	run -0 agent-mcp --list first.json mcp.json
	equal "$(events tools '[.tools[].name]')" '["mcp__a__do","mcp__s__new"]'
	agent-validate --document "$ROOT/schemas/mcp-config.json" first.json mcp.json
}

@test "a file with a BOM, CRLF, nulls and other programs' keys works, and so does an empty list" {
	stdio_server s
	configure s '{"type": "stdio", "env": null, "autoApprove": [], "timeout": 60}'
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' mcp.json; } >saved.json
	run -0 agent-mcp --list saved.json
	equal "$(events tools '.tools | length')" 1
	agent-validate --document "$ROOT/schemas/mcp-config.json" saved.json
	run -0 agent-mcp --list - <<<'{"mcpServers": {}}'
	equal "$(events tools .tools)" '[]'
}

@test "servers are found where each product keeps them, among comments and trailing commas" {
	stdio_server s 'seen="a//b /* c */ ,]"'
	entries="{ // mine"$'\r\n'"\"s\": $(jq -c .mcpServers.s mcp.json), /* \"t\": {}, */ }"
	for form in '{"servers": @, "inputs": [],}' '{"mcp": {"servers": @}}' @ \
		'{"customizations": {"vscode": {"mcp": {"servers": @}}}}' \
		"{\"mcpServers\": {\"t\": {}}, \"projects\": {\"/other\": {\"mcpServers\": {\"u\": {}}},
			\"$PWD\": {\"mcpServers\": @, \"disabledMcpServers\": [\"t\"]}}}"; do
		echo "${form%@*}$entries${form#*@}" >mcp.json
		mcp_calls '{"self": 1}'
		equal "$(content 1 | jq -r .options.seen)" 'a//b /* c */ ,]'
	done
}

@test "the editors' variables and a leading tilde are filled in, unless the entry is literal" {
	stdio_server s 'seen="${workspaceFolder}${/}${workspaceFolderBasename} ${userHome} ${CLAUDE_PROJECT_DIR:-.} ${input:-x}"'
	configure s '{"cwd": "~", "env": {"A": "~/a", "B": "~b/~", "C": null}}'
	mcp_calls '{"self": 1}'
	equal "$(content 1 | jq -r '.options.seen, .cwd, .env[0, 1]' | paste -sd ' ')" \
		"$PWD/${PWD##*/} $HOME $PWD x $HOME A=$HOME/a B=~b/~"
	configure s '{"cwd": null, "literal": true}'
	mcp_calls '{"self": 1}'
	equal "$(content 1 | jq -r '.options.seen[:18], .env[0]' | paste -sd ' ')" '${workspaceFolder} A=~/a'
}

@test "an envFile gives variables as .env loaders read them, and its secrets are masked" {
	stdio_server s
	configure s '{"envFile": "${workspaceFolder}/vars", "env": {"A": "wins", "F": null}}'
	printf '%s\r\n' $'\xef\xbb\xbf# note' A=1 'export B = two words # note' "C='\$x\\n'" '' \
		'D="1\"' '2\n3" # note' 'E=a#b' F=1 'G= # none' GH_TOKEN=ghp_0123456789abcdef >vars
	mcp_calls '{"self": 1}'
	equal "$(content 1 | jq -c '.env[:7]')" \
		'["A=wins","B=two words","C=$x\\n","D=1\"\n2\n3","E=a#b","G=","GH_TOKEN=[hidden key]"]'
	printf 'A=1\nB="open\n' >vars
	mcp_refused 3 'vars:2: expected NAME=VALUE'
}

@test "the config chooses a server's tools, and a name that matches none is pointed out" {
	stdio_server s 'tools=["get_a", "get_b", "put", "drop"]'
	configure s '{"enabledTools": ["get_*", "put"], "disabledTools": ["get_b", "typo"]}'
	configure off '{"command": "/absent", "enabled": false}'
	run -0 --separate-stderr agent-mcp mcp.json < <(tool_call 1 '{}' mcp__s__get_b)
	equal "$(events tools '[.tools[].name]') $(statuses)" '["mcp__s__get_a","mcp__s__put"] error'
	equal "$stderr" "agent-mcp: the MCP server s has no tool 'typo' to enable or disable"
}

@test "what cannot work without the editor is refused by name" {
	while IFS='|' read -r entry message; do
		echo "{\"servers\": {\"s\": $entry}}" >mcp.json
		mcp_refused 3 "$message"
	done <<-'END'
		{"command": "true", "env": {"K": "a ${input:api-key} b"}}|"K": ${input:api-key} is not supported
		{"command": "${command:python.interpreterPath}"}|${command:python.interpreterPath} is not
		{"command": "true", "args": ["${workspaceFolder:web}"]}|${workspaceFolder:web} is not
		{"command": "true", "sandboxEnabled": true}|"sandboxEnabled" is not supported
		{"url": "http://127.0.0.1:1", "oauth": {"clientId": "x"}}|"oauth" is not supported
		{"url": "http://127.0.0.1:1", "auth": {"CLIENT_ID": "x"}}|"auth" is not supported
		{"type": "ws", "url": "ws://127.0.0.1:1"}|not 'ws'
		{"command": "true", "enabled": "false"}|"enabled" must be true or false
		{"command": "true", "disabledTools": "drop"}|"disabledTools" must be a list
		{"command": "true", "envFile": "absent"}|"envFile"
	END
}

@test "a bad entry is refused by name, and by the schema too" {
	while IFS='|' read -r entry message; do
		echo "{\"mcpServers\": {\"s\": $entry}}" >mcp.json
		mcp_refused 3 "mcp.json: the server s: $message"
		run -1 agent-validate --document "$ROOT/schemas/mcp-config.json" mcp.json
	done <<-'END'
		"npx"|it must be an object
		{}|it needs either "command" or "url"
		{"command": "true", "url": "http://127.0.0.1"}|it needs either
		{"type": "ws", "command": "true"}|"type" must be stdio, http or sse
		{"type": "http", "command": "true"}|"url": must be a string
		{"command": ["true"]}|"command": must be a string
		{"command": ""}|"command" is empty
		{"command": "true", "args": "-x"}|"args" must be a list
		{"command": "true", "env": ["A=1"]}|"env" must be an object
		{"command": "true", "env": {"A=": "1"}}|a name in "env"
		{"command": "true", "disabled": "true"}|"disabled" must be true or false
		{"command": "true", "start_timeout": 30}|"start_timeout" must be a duration
		{"command": "true", "elicitation": "yes"}|"elicitation" must be decline or defaults
		{"url": "127.0.0.1/mcp"}|"url" must start with http://
		{"url": "http://127.0.0.1", "headers": {"A: b": ""}}|a name in "headers"
	END
}

@test "a file that is missing or is no config, and a bad command line, end in a failed result" {
	mcp_refused 2 'mcp.json'
	echo '{"server": {}}' >mcp.json
	mcp_refused 3 'mcp.json: expected {"mcpServers"'
	printf '/* one\n two */ {"mcpServers": {,}}' >mcp.json
	mcp_refused 3 'mcp.json: line 2'
	printf '# mine\nmcpServers:\n  s:\n    url: http://127.0.0.1\n' >mcp.json
	mcp_refused 3 'mcp.json: YAML is not supported'
	jq -n '{mcpServers: ([range(101) | {key: "s\(.)", value: {command: "true"}}] | from_entries)}' >mcp.json
	mcp_refused 3 'more than the limit of 100 servers'
	for flags in '' - '--cwd mcp.json mcp.json' '--tool-timeout 5 mcp.json'; do
		# shellcheck disable=SC2086 # one word a flag
		run -2 --separate-stderr agent-mcp $flags </dev/null
		equal "$(events result .error.code)" BAD_INVOCATION
	done
}
