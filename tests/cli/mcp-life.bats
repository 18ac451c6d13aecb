#!/usr/bin/env bats
# MCP servers that fail to start, stall or die, and what is left of them afterwards.
# shellcheck disable=SC2154 # bats sets stderr
load helpers
load mcp

# A zombie is gone too: in a container, nothing may ever reap it.
none_left() {
	[[ -s $T/s/pids ]] || return
	[[ $(ps -o stat= -p "$(paste -sd, "$T/s/pids")" | grep -cv Z) == 0 ]]
}

start_busy() {
	rm -f "$T"/s/*
	stdio_server s stubborn
	mcp_start
	tool_call 1 '{"sleep": 100}' >&"$MCP_IN"
	eventually was_received tools/call
	equal "$(wc -l <"$T/s/pids")" 3
	refute none_left
}

@test "servers start in parallel" {
	stdio_server a "meet=\"$T/b/pids\""
	stdio_server b "meet=\"$T/a/pids\""
	run -0 agent-mcp --list mcp.json
	equal "$(events tools '[.tools[].name]')" '["mcp__a__do","mcp__b__do"]'
}

@test "a command that cannot be run is a fault of the config" {
	configure s '{"command": "no-such-server"}'
	mcp_refused 3 "the MCP server s did not start: cannot find the command 'no-such-server'; install it"
	configure s '{"command": "npx -y server"}'
	mcp_refused 3 'its arguments belong in "args"'
	configure s '{"command": "./mcp.json"}'
	mcp_refused 3 'Permission denied'
	configure s '{"command": "true", "cwd": "absent"}'
	mcp_refused 3 "cannot enter its \"cwd\", $PWD/absent"
}

@test "a server that dies at the start fails the run with its last words, and ends the others" {
	stdio_server s stubborn nap=100
	configure bad "$(jq -n --arg pids "$T/s/pids" '{command: "sh", args: ["-c",
		"until [ -s \"$0\" ]; do sleep 0.02; done; seq 9999 >&2; printf \"no \\033[31mlicence\" >&2; exit 9", $pids]}')"
	mcp_refused 4 'the MCP server bad did not start: it exited with status 9; it said: ...'
	contains "$stderr" '9998 9999 no \x1b[31mlicence'
	equal "${#stderr_lines[@]}" 1
	none_left
}

@test "a server that never answers fails the run at its start_timeout, however much it prints" {
	for command in cat yes; do
		configure s "{\"command\": \"sh\", \"args\": [\"-c\", \"$command | grep -v jsonrpc\"], \"start_timeout\": \"300ms\"}"
		mcp_refused 4 'it was not ready after 300ms; if it is that slow, raise its "start_timeout"'
	done
}

@test "a death costs one call, with the end of stderr, and the next call starts it again" {
	stdio_server s stubborn
	mcp_calls '{"log": "Traceback\nKeyError: n\n", "exit": 3}' '{}'
	equal "$(statuses)" 'error ok'
	contains "$(content 1)" $'stopped: it exited with status 3]\n[the end of its stderr:\nTraceback\nKeyError: n]'
	stdio_server s
	mcp_calls '{"close": 1, "sleep": 100}'
	contains "$(content 1)" 'it closed its stdout'
	none_left
}

@test "a death between calls is told by the next one" {
	stdio_server s
	mcp_start
	kill -KILL "$(<"$T/s/pids")"
	eventually none_left
	{ tool_call 1 '{}' && tool_call 2 '{}'; } >&"$MCP_IN"
	mcp_finish
	equal "$(statuses)" 'error ok'
	contains "$(content 1)" 'it was killed by SIGKILL'
}

@test "after three deaths in a row a server is given up on, and the others go on" {
	stdio_server s
	stdio_server other
	{ for id in 1 2 3 4; do tool_call $id '{"exit": 1}'; done && tool_call 5 '{}' mcp__other__do; } >calls
	run -0 agent-mcp mcp.json <calls
	equal "$(statuses) $(wc -l <"$T/s/pids")" 'error error error error ok 3'
	contains "$(content 4)" 'is given up on'
}

@test "a stall costs one call, and a server that stays stuck is replaced" {
	stdio_server s
	mcp_start --tool-timeout 5s
	{ tool_call 1 '{"log": "waiting for a lock", "sleep": 100}' && tool_call 2 '{}'; } >&"$MCP_IN"
	mcp_finish
	equal "$(statuses)" 'error ok'
	contains "$(content 1)" 'no answer came in 5s; if the tool is that slow, raise --tool-timeout'
	contains "$(content 1)" 'waiting for a lock'
	contains "$(content 2)" 'was stuck and has been restarted'
	none_left
}

@test "a server that has stopped reading cannot block a large call" {
	stdio_server s
	mcp_start --tool-timeout 3s
	kill -STOP "$(<"$T/s/pids")"
	tool_call 1 "$(jq -cn '{say: ("x" * 1000000)}')" >&"$MCP_IN"
	mcp_finish
	contains "$(content 1)" 'timed out'
	none_left
}

@test "at the end of stdin a server may finish by itself, and then gets SIGTERM" {
	stdio_server s
	configure s "$(jq '.mcpServers.s | {command: "sh", args: (["-c",
		"trap \": >terminated; exit\" TERM; \"$@\"; sleep 100 & wait", "sh", .command] + .args)}' mcp.json)"
	mcp_calls '{}'
	[[ -e terminated ]]
	equal "$(tail -n 1 "$T/s/received")" '{"body": null}'
}

@test "nothing survives a signal" {
	for signal in TERM INT HUP; do
		start_busy
		kill -$signal "$MCP_PID"
		mcp_ends_with $((128 + $(kill -l $signal)))
		none_left
		equal "$(events result .status "$T/out")" cancelled
	done
}

@test "nothing survives SIGKILL of agent-mcp" {
	start_busy
	kill -KILL "$MCP_PID"
	eventually none_left
}

@test "nothing survives SIGKILL of a server's parent" {
	start_busy
	kill -KILL "$(pgrep -P "$MCP_PID")"
	mcp_finish
	contains "$(content 1)" 'its parent process was killed'
	none_left
}

@test "nothing survives the loss of stdout's reader, during a call or the start" {
	tool_call 1 '{"sleep": 100}' >calls
	for nap in 0 100; do
		rm -f "$T"/s/*
		stdio_server s stubborn nap=$nap
		agent-mcp mcp.json <calls | eventually grep -qs . "$T/s/$( ((nap)) && echo pids || echo received)"
		equal "${PIPESTATUS[*]}" '141 0'
		none_left
	done
}

@test "nothing survives SIGKILL of agent-run, or of the agent-mcp under it" {
	stdio_server s stubborn
	for victim in agent-run agent-mcp; do
		rm -f "$T"/s/*
		serve "$(calls mcp__s__do '{"sleep": 100}')"
		agent-run --mcp-config mcp.json --allow mcp__s__do >"$T/out" 3>&- \
			<<<'{"type":"message","role":"user","content":"hi"}' &
		pid=$!
		eventually was_received tools/call
		[[ $victim == agent-run ]] || pid=$(pgrep -P $pid -x agent-mcp)
		kill -KILL "$pid"
		eventually none_left
		refute wait $!
	done
}

@test "agent-run gets a tool's answer to the model, and takes a failed start for its own" {
	stdio_server s
	serve "$(calls mcp__s__do '{"say": "from afar"}')" "$(says ok)"
	run -0 agent --mcp-config mcp.json --allow mcp__s__do
	equal "$(request 2 '.messages[-1].content')" 'from afar'
	none_left
	configure s '{"command": "no-such-server"}'
	run -3 --separate-stderr agent --mcp-config mcp.json
	contains "$(events result .error.message)" 'the MCP server s did not start'
	equal "${#stderr_lines[@]}" 1
}
