#!/usr/bin/env bats
# agent-mcp against the reference server, and against a stateless one on the official SDK.
load ../cli/helpers
load ../cli/mcp
load mcp

EVERYTHING=$MODULES/@modelcontextprotocol/server-everything/dist/index.js
STATELESS=$BATS_TEST_DIRNAME/mcp-stateless.cjs

on_stdio() {
	configure s "$(jq -n --arg command "$BATS_NODE" --arg NODE_PATH "$MODULES" \
		'{$command, args: $ARGS.positional, env: {$NODE_PATH}}' --args "$@")"
}

# on_http PATH SCRIPT ARGUMENT [PORT]
on_http() {
	rm -f "$T/port"
	NODE_PATH=$MODULES PORT=${4:-0} PORT_FILE=$T/port "${LOOPBACK_NODE[@]}" "$2" "$3" 3>&- &
	# shellcheck disable=SC2034 # for stop_server
	SERVER_PID=$!
	eventually test -s "$T/port"
	configure s "{\"url\": \"http://127.0.0.1:$(<"$T/port")$1\"}"
}

has_result() { grep -q "\"id\":\"$1\"" "$T/out"; }

everything_works() {
	mcp_start
	{
		tool_call echo '{"message": "grüß\ndich"}' mcp__s__echo
		tool_call image '{}' mcp__s__get-tiny-image
		tool_call bad '{"a": "x"}' mcp__s__get-sum
		tool_call links '{"count": 2}' mcp__s__get-resource-links
		tool_call resource '{}' mcp__s__get-resource-reference
		tool_call structured '{"location": "Chicago"}' mcp__s__get-structured-content
		tool_call logging '{}' mcp__s__toggle-simulated-logging
		tool_call long '{"duration": 100}' mcp__s__trigger-long-running-operation
		tool_call sum '{"a": 2, "b": 3}' mcp__s__get-sum
	} >&"$MCP_IN"
	eventually has_result logging
	echo '{"type": "cancel", "id": "long"}' >&"$MCP_IN"
	mcp_finish
	agent-validate --lines "$ROOT/schemas/event.json" "$T/out"
	equal "$(statuses)" 'ok ok error ok ok ok ok error ok'
	equal "$(content echo)" $'Echo: grüß\ndich'
	equal "$(content image | jq -r '.[1].data' | base64 -d | head -c 4 | tail -c 3)" PNG
	contains "$(content links)" '[link: '
	contains "$(content resource)" 'plaintext resource'
	content structured | jq -e .temperature
	equal "$(content long) $(content sum)" '[cancelled] The sum of 2 and 3 is 5.'
}

stateless_works() {
	run -0 agent-mcp mcp.json < <(tool_call 1 '{"place": " Zürich"}' mcp__s__greet)
	equal "$(content 1)" 'Hello,  Zürich'
}

@test "server-everything over stdio" {
	on_stdio "$EVERYTHING" stdio
	everything_works
}

@test "server-everything over Streamable HTTP" {
	on_http /mcp "$EVERYTHING" streamableHttp
	everything_works
}

@test "server-everything over HTTP+SSE, which is found without a type" {
	on_http /sse "$EVERYTHING" sse
	everything_works
}

@test "server-everything may be restarted between two calls" {
	for transport in mcp:streamableHttp sse:sse; do
		on_http "/${transport%:*}" "$EVERYTHING" "${transport#*:}"
		mcp_start
		stop_server
		on_http "/${transport%:*}" "$EVERYTHING" "${transport#*:}" "$(<"$T/port")" {MCP_IN}>&-
		tool_call 1 '{"message": "back"}' mcp__s__echo >&"$MCP_IN"
		mcp_finish
		equal "$(content 1)" 'Echo: back'
		stop_server
	done
}

@test "the SDK's stateless server over stdio" {
	on_stdio "$STATELESS" stdio
	stateless_works
}

@test "the SDK's stateless server over HTTP, which holds headers to the arguments" {
	on_http /mcp "$STATELESS" http
	stateless_works
}
