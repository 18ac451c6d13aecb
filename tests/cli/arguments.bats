#!/usr/bin/env bats
# A call is normalised once, and everything but the provider sees that form.
# tests/unit/normalise.c has the conversions.
# shellcheck disable=SC2016 # backquotes are the product's
load helpers
load mcp

@test "the tool and the stream get the normalised call, and the provider what the model sent" {
	local sent='{"cmd":["touch","a b"],"cwd":"src","timeout_ms":"9000","description":"Make it"}'
	mkdir src
	serve "$(calls run_command "$sent")" "$(says finished)"
	run -0 agent
	[[ -e 'src/a b' ]]
	equal "$(events tool_call .arguments)" "{\"command\":\"touch 'a b'\",\"workdir\":\"src\",\"timeout\":9}"
	equal "$(request 2 '.messages[].tool_calls[]?.function.arguments')" "$sent"
	echo "$output" >"$T/recording"
	rm 'src/a b'
	run -0 agent --replay "$T/recording"
	[[ -e 'src/a b' ]]
}

@test "permission rules see the normalised call" {
	echo private-41 >notes
	serve "$(calls read_file '{"file_path":"notes"}' run_command '{"cmd":["bash","-lc","touch made"]}')" "$(says finished)"
	run -0 agent --deny read_file:notes --deny run_command:touch
	equal "$(events tool_result .status)" $'denied\ndenied'
	refute grep -q private-41 "$T/server/requests"
	[[ ! -e made ]]
}

@test "an unknown argument is refused with those that exist, by built-in tools too" {
	serve "$(calls run_command '{"command":"touch made","env":{"A":"1"}}' delegate '{"task":"x","model":"m"}')" \
		"$(calls give_up '{"why":"no compiler"}')"
	run -1 --separate-stderr agent --plugin delegate
	contains "$(events tool_result .content)" 'no argument `env`; run_command takes: command, workdir (optional)'
	contains "$(events tool_result .content)" 'no argument `model`; delegate takes: task'
	contains "$(events result .error.message)" 'no compiler'
	[[ ! -e made ]]
}

@test "agent-tools normalises by itself, and its guard against the mask sees every edit" {
	echo API_TOKEN=made-up-token-4141 >.env
	echo 'a b' >file
	run -0 agent-tools < <(
		tool_call 1 '{"file_path":"file","edits":"[{\"old\":\"a\",\"new\":\"c\"},{\"old_string\":\"b\",\"new_string\":\"\\u005bhidden key]\"}]"}' edit_file
		tool_call 2 '{"file_path":"file","old_string":"a","new_string":7}' edit_file
		tool_call 3 '{"path":"file","content":"x","append":true}' write_file
		tool_call 4 '{"path":".env","edits":[{"old":"API_","new":"NEW_TOKEN=own-token-525252\nAPI_"}]}' edit_file
		tool_call 5 '{"path":".env"}' read_file
	)
	equal "$(events tool_result .status | xargs)" 'error ok error ok ok'
	contains "$output" 'stands for a secret'
	contains "$output" 'NEW_TOKEN=own-token-525252\nAPI_TOKEN=[hidden key]'
	equal "$(<file)" '7 b'
}

@test "an MCP tool's arguments get the types of its schema" {
	stdio_server s 'tools=[{"name":"do","inputSchema":{"properties":{"n":{"type":"integer"}}}}]'
	serve "$(calls mcp__s__do '{"n":"2","more":"3"}')" "$(says finished)"
	run -0 agent --mcp-config mcp.json --allow mcp__s__do
	equal "$(received .body.params.arguments)" '{"n":2,"more":"3"}'
}

@test "the default tools take at most 2,750 bytes of a request, and show no alias" {
	serve "$(says finished)"
	run -0 agent
	(($(request 1 .tools | wc -c) <= 2751))
	refute grep -q file_path "$T/server/requests"
}

@test "each of our tools refuses arguments that it does not know" {
	run -0 jq -r '(.tools[]? // .) | select(.parameters and (.aliases | not)) | .name' \
		"$ROOT"/plugins/*/plugin.json "$ROOT"/cmd/run/*.json
	equal "$output" ''
}
