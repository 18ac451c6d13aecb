# For the tests of agent-mcp, after helpers.bash. tests/mcp_server.py has the scripted server.

# stdio_server NAME OPTION...: adds a scripted server to mcp.json. It keeps its notes in $T/NAME.
stdio_server() {
	mkdir -p "$T/$1"
	configure "$1" "$(jq -cn '{command: "python3", args: $ARGS.positional}' --args -- \
		-S "$ROOT/tests/mcp_server.py" "$T/$1" "${@:2}")"
}

# http_server PATH OPTION...: starts a scripted server, and adds it to mcp.json as "s".
http_server() {
	stop_server
	rm -rf "$T/s"
	mkdir "$T/s"
	python3 -S "$ROOT/tests/mcp_server.py" "$T/s" http "${@:2}" 3>&- &
	# shellcheck disable=SC2034 # for stop_server
	SERVER_PID=$!
	eventually test -e "$T/s/port"
	ORIGIN=http://127.0.0.1:$(<"$T/s/port")
	configure s "{\"url\": \"$ORIGIN$1\"}"
}

# configure NAME JSON: adds these members to a server in mcp.json.
configure() {
	[[ -e mcp.json ]] || echo '{}' >mcp.json
	jq --arg name "$1" --argjson members "$2" '.mcpServers[$name] += $members' mcp.json >mcp.new
	mv mcp.new mcp.json
}

# tool_call ID ARGUMENTS [TOOL]
tool_call() {
	printf '{"type":"tool_call","id":"%s","name":"%s","arguments":%s}\n' "$1" "${3:-mcp__s__do}" "$2"
}

# mcp_calls ARGUMENTS... [-- FLAG...]: calls the tool "do" of the server "s" with each.
mcp_calls() {
	local id=0
	while (($# > 0)); do
		[[ $1 != -- ]] || { shift && break; }
		tool_call $((++id)) "$1"
		shift
	done >"$T/calls"
	run -0 --separate-stderr agent-mcp "$@" mcp.json <"$T/calls"
}

# mcp_start FLAG...: starts agent-mcp as $MCP_PID. Its input is $MCP_IN, and its output $T/out.
mcp_start() {
	rm -f "$T/in" "$T/out"
	mkfifo "$T/in"
	env --default-signal agent-mcp "$@" mcp.json <"$T/in" >"$T/out" 2>"$T/err" 3>&- &
	MCP_PID=$!
	exec {MCP_IN}>"$T/in"
	eventually test -s "$T/out"
}

# mcp_finish: ends its input, and sets $output once it has succeeded.
mcp_finish() {
	exec {MCP_IN}>&-
	mcp_ends_with 0
}

mcp_ends_with() {
	local code=0
	wait "$MCP_PID" || code=$?
	output=$(<"$T/out")
	equal "$code" "$1"
}

# mcp_refused EXIT_CODE TEXT: mcp.json must end in a failed result, whose message holds the text.
mcp_refused() {
	run "-$1" --separate-stderr agent-mcp mcp.json </dev/null
	equal "$(jq -c '[.type, .exit_code]' <<<"$output")" "[\"result\",$1]"
	contains "$(events result .error.message)" "$2"
}

statuses() { events tool_result .status | paste -sd ' '; }
content() { events tool_result "select(.id == \"$1\") | .content"; }
# received FILTER: applies a jq filter to each thing that the server "s" got, on one line.
received() { jq -cr "$1 // empty" "$T/s/received" | paste -sd ' '; }
was_received() { grep -qs -e "$1" "$T/s/received"; }
