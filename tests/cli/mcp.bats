#!/usr/bin/env bats
# agent-mcp with servers on stdio: the protocol, names and results.
# shellcheck disable=SC2154 # bats sets stderr
load helpers
load mcp

PNG=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
FORM='{"method": "elicitation/create", "params": {"requestedSchema": {"properties": {"n": {"default": 3}, "s": {}}}}}'

names() { events tools '[.tools[].name] | join(" ")'; }

@test "tools come first, then one result a call, in order, all true to the schema" {
	stdio_server s 'tools=[{"name": "do", "description": "Does.", "inputSchema": {"type": "object", "maxProperties": 99999999999999999999}}]'
	mcp_calls '{"say": "one", "sleep": 0.1}' '{"say": "t\u0000wo"}'
	equal "$(events tools '[.workspace, .sandbox]')" "[\"$PWD\",{\"mode\":\"none\",\"tier\":\"none\",\"gaps\":[]}]"
	contains "${lines[0]}" '[{"name":"mcp__s__do","description":"Does.","parameters":{"type":"object","maxProperties":99999999999999999999,"properties":{}}}]'
	equal "$(events tool_result '[.id, .name, .status, .content]' | paste -s)" \
		'["1","mcp__s__do","ok","one"]	["2","mcp__s__do","ok","t\u0000wo"]'
	equal "$(received .body.method)" 'server/discover initialize notifications/initialized tools/list tools/call tools/call'
	equal "$stderr" ''
	agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
}

@test "each handshake revision is taken, and an unknown one is named" {
	for revision in 2025-06-18 2025-03-26 2024-11-05; do
		stdio_server s "revision=\"$revision\""
		mcp_calls '{}'
		equal "$(statuses)" ok
	done
	stdio_server s 'revision="2031-01-01"'
	mcp_refused 4 'the MCP server s did not start: it speaks MCP revision 2031-01-01'
}

@test "a stateless server gets no handshake, and _meta on every request" {
	stdio_server s stateless
	mcp_calls '{}'
	equal "$(content 1)" 'do'
	equal "$(received 'select(.body.method == "tools/call").body.params._meta | keys | join(" ")')" \
		"$(echo io.modelcontextprotocol/{clientCapabilities,clientInfo,protocolVersion})"
	refute was_received notifications/initialized
}

@test "an old server may ignore the probe, or die of it" {
	for how in ignore die; do
		stdio_server s "probe=\"$how\""
		mcp_calls '{}'
		equal "$(statuses)" ok
	done
}

@test "a stateless server that is too slow for the probe is probed again" {
	stdio_server s stateless nap=3.5
	mcp_calls '{}'
	equal "$(received .body.method)" 'server/discover initialize server/discover tools/list tools/call'
}

@test "every page of tools is read, but not without end" {
	stdio_server s 'tools=["a", "b", "c", "d", "e"]' page=2
	run -0 agent-mcp --list mcp.json
	equal "$(names)" "$(echo mcp__s__{a,b,c,d,e})"
	stdio_server r page=0
	run -0 --separate-stderr agent-mcp --list mcp.json
	contains "$stderr" 'the MCP server r repeats a cursor'
	equal "$(grep -c tools/list "$T/r/received")" 2
	stdio_server s endless
	mcp_refused 4 'goes on past the limit of 1000 pages'
}

@test "names are portable and unique, and each reaches its own tool" {
	long=$(printf 'x%.0s' {1..70})
	stdio_server s "tools=[\"a.b\", \"a_b\", \"grüß/ich\", \"${long}1\", \"${long}2\", \"a_b\", \"t__u\"]"
	stdio_server s__t 'tools=["u"]'
	stdio_server "my $long" 'tools=["search"]'
	run -0 agent-mcp --list mcp.json
	agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
	read -ra offered <<<"$(names)"
	equal "$(printf '%s\n' "${offered[@]}" | sort -u | wc -l)" 8
	equal "${offered[*]:0:3}" 'mcp__s__a_b_6d77cbcb mcp__s__a_b mcp__s__gr___ich'
	[[ ${offered[7]} == mcp__my_xxx*x__search_???????? ]]
	for name in "${offered[@]}"; do tool_call "$name" '{}' "$name"; done >calls
	run -0 agent-mcp mcp.json <calls
	equal "$(events tool_result .content | paste -sd ' ')" "a.b a_b grüß/ich ${long}1 ${long}2 t__u u search"
}

@test "a shortened name still starts with its server's" {
	stdio_server the-company-wide-issue-tracker "tools=[\"$(printf 'x%.0s' {1..70})\"]"
	run -0 agent-mcp --list mcp.json
	[[ $(names) == mcp__the-company-wide-issue-tracker__xxxxxxxxxxxxxxxxxx_???????? ]]
}

@test "a tool that cannot be offered is left out with a warning, and a long description is cut" {
	jq -n '[{}, {name: "list", inputSchema: {type: "array"}}, {name: "task", execution: {taskSupport: "required"}},
		{name: "huge", inputSchema: {title: ("x" * 200000)}}, {name: "wordy", description: ("é" * 50000)}]' >tools
	stdio_server s 'tools="@tools"'
	run -0 --separate-stderr agent-mcp --list mcp.json
	equal "$(events tools '.tools[] | [.name, (.description | length), .parameters]')" '["mcp__s__wordy",4099,{"type":"object","properties":{}}]'
	equal "$(grep -c 'leaving out the tool' <<<"$stderr")" 4
}

@test "images pass if a model can read them, under their true type" {
	stdio_server s
	mcp_calls '{"result": {"content": [{"type": "image", "mimeType": "image/jpeg", "data": "'"${PNG:0:20}\\n${PNG:20:-2}"'"}, {"type": "text", "text": "a dot"}]}}' \
		'{"result": {"content": [{"type": "resource", "resource": {"uri": "x:1", "blob": "'$PNG'"}}]}}' \
		'{"result": {"content": [{"type": "image", "mimeType": "image/svg+xml", "data": "PHN2Zy8+"}]}}' \
		'{"result": {"content": [{"type": "image", "data": "iVBORw0KGgoAAAAN$$$$"}]}}'
	image='{"type":"image","media_type":"image/png","data":"'$PNG'"}'
	equal "$(content 1)" '[{"type":"text","text":"a dot"},'"$image]"
	equal "$(content 2)" "[$image]"
	contains "$(content 3)" '[image (image/svg+xml) is left out'
	contains "$(content 4)" 'is left out'
	agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
}

@test "images are bounded in number and size" {
	stdio_server s
	mcp_calls "$(jq -cn --arg data $PNG '{result: {content: [range(9) | {type: "image", $data}]}}')" \
		"$(jq -cn '{result: {content: [{type: "image", data: ("iVBORw0KGgoA" + "A" * 5000000)}]}}')"
	equal "$(content 1 | jq -c '[length, (.[0].text | test("too many"))]')" '[9,true]'
	contains "$(content 2)" 'too large'
}

@test "resources, links, audio and structured content become text" {
	stdio_server s
	mcp_calls '{"result": {"content": [{"type": "resource", "resource": {"uri": "x:1", "text": "body"}}, {"type": "resource_link", "name": "n", "uri": "x:2"}, {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}]}}' \
		'{"result": {"content": [], "structuredContent": {"n": 1}}}' \
		'{"result": {"content": [{"type": "text", "text": "once"}], "structuredContent": {"n": 1}}}'
	contains "$(content 1)" $'[x:1]\nbody\n[link: n x:2]\n[audio (audio/wav) is left out'
	equal "$(content 2) $(content 3)" $'{"n":1} once\n{"n":1}'
}

@test "structured content that the text repeats is not given twice" {
	stdio_server s
	while IFS='|' read -r texts structured; do
		tool_call 1 "$(jq -cn --argjson t "$texts" --argjson s "$structured" \
			'{result: {content: [$t[] | {type: "text", text: .}], structuredContent: $s}}')"
	done >"$T/calls" <<-'END'
		["{\"b\": 2.0, \"a\": 1}"]|{"a": 1, "b": 2}
		["a file"]|{"content": "a file"}
		["x", "7"]|{"result": ["x", 7]}
		["x"]|{"result": ["x", 7]}
	END
	run -0 agent-mcp mcp.json <"$T/calls"
	equal "$(content 1 | paste -sd '|')" '{"b": 2.0, "a": 1}|a file|x|7|x|{"result":["x",7]}'
}

@test "the tools event has each server's instructions, masked, and every schema has properties" {
	stdio_server old 'instructions="Use ghp_0123456789abcdef."'
	configure old '{"env": {"TOKEN": "ghp_0123456789abcdef"}}'
	stdio_server new stateless 'instructions="Be brief."'
	stdio_server toolless 'tools=[]' 'instructions="Unused."'
	run -0 agent-mcp --list mcp.json
	equal "$(events tools '[.mcp_servers[].instructions]')" '["Use [hidden key].","Be brief.",null]'
	equal "$(events tools '.tools[0].parameters')" '{"type":"object","properties":{}}'
}

@test "with --keep-going, a server that fails or has a bad entry costs only its own tools" {
	configure gone '{"command": "/absent"}'
	configure bad '{"command": 1, "args": 1}'
	configure denied '{"url": "http://127.0.0.1:1", "headersHelper": "false"}'
	stdio_server partial endless
	stdio_server s
	mcp_calls '{}' -- --keep-going
	equal "$(statuses) $(events tools '[.tools[].name]')" 'ok ["mcp__s__do"]'
	equal "$(events tools '[.mcp_servers[] | select(.error) | .name]')" '["gone","bad","denied","partial"]'
	contains "$stderr" 'the MCP server bad did not start: "args" must be a list'
}

@test "long output keeps its head and tail, and a message past the limit costs one call" {
	stdio_server s
	mcp_calls "$(jq -cn '{say: ("start" + "é" * 1000000 + "end")}')" '{"say": "x", "times": 34000000}' '{}'
	equal "$(statuses)" 'ok error ok'
	(($(content 1 | wc -c) <= 30000))
	[[ $(content 1) == startéé*'bytes left out'*ééend ]]
	contains "$(content 2)" 'longer than the limit of 32 MiB'
}

@test "errors of the tool, of the protocol and of the call are error results" {
	stdio_server s
	mcp_calls '{"result": {"isError": true, "content": [{"type": "text", "text": "no such row"}]}}' \
		'{"error": {"code": -32602, "message": "bad n", "data": {"n": 1}}}' '{"result": 7}' '[]' \
		'{"result": {"resultType": "later"}}' '{"print": "{\"jsonrpc\": \"2.0\", \"id\": ID, \"result\": NaN}", "ignore": 1}'
	equal "$(statuses)" 'error error error error error error'
	equal "$(content 1)" 'no such row'
	equal "$(content 2)" $'MCP error -32602: bad n\n{"n":1}'
	contains "$(content 6)" 'a message that is not JSON'
	run -0 agent-mcp mcp.json < <(tool_call 1 '{}' nothing)
	equal "$(content 1)" '[there is no tool named nothing]'
}

@test "banners, stray answers, batches and a flood on stderr do no harm" {
	stdio_server s
	mcp_calls '{"print": "Listening...\n\n[info] 1\n{\"level\": 1}\n{\"jsonrpc\": \"2.0\", \"id\": 999, \"result\": {}}\n{\"id\": null, \"error\": {\"code\": -32601}}"}' \
		'{"print": "[{\"method\": \"x\"}, {\"id\": ID, \"result\": {\"content\": \"batched\"}}]\r", "ignore": 1}' \
		'{"log": "chatter\n", "times": 500000, "result": {}}'
	equal "$(statuses) $(content 1) $(content 2)" 'ok ok ok do batched'
	equal "$stderr" ''
}

@test "a server's ping is answered, its form declined, and the rest refused" {
	stdio_server s
	mcp_calls '{"ask": {"method": "ping"}}' "{\"ask\": $FORM}" '{"ask": {"method": "sampling/createMessage"}}'
	equal "$(content 1 | jq -c .)" '{"jsonrpc":"2.0","id":"theirs","result":{}}'
	equal "$(content 2 | jq -c .result)" '{"action":"decline"}'
	equal "$(content 3 | jq .error.code)" -32601
	equal "$(received .body.params.capabilities)" '{}'
}

@test "by choice, a form is accepted if its defaults fill it" {
	stdio_server s
	configure s '{"elicitation": "defaults"}'
	mcp_calls "{\"ask\": $FORM}" "$(jq -c '{ask: (.params.requestedSchema.required = ["s"])}' <<<"$FORM")"
	equal "$(content 1 | jq -c .result)" '{"action":"accept","content":{"n":3}}'
	equal "$(content 2 | jq -c .result)" '{"action":"decline"}'
}

@test "a stateless server that needs input is called again, ten times at most" {
	stdio_server s stateless
	mcp_calls "{\"ask\": $FORM}" '{"ask": {"method": "roots/list"}}' "{\"ask\": $FORM, \"again\": 1}"
	equal "$(content 1)" '[{"action": "decline"}, "s1"]'
	contains "$(content 2)" 'needs what we do not offer: roots/list'
	contains "$(content 3)" 'it keeps asking for input'
	equal "$(grep -c '"again"' "$T/s/received")" 11
}

@test "cancel drops a running call and a waiting one, and the server hears of it" {
	stdio_server s
	mcp_start
	{ tool_call 1 '{"ignore": 1}' && tool_call 2 '{"say": "never"}' && tool_call 3 '{}'; } >&"$MCP_IN"
	eventually was_received tools/call
	printf '{"type": "cancel", "id": "%s"}\n' 2 unknown 1 >&"$MCP_IN"
	mcp_finish
	equal "$(statuses) $(content 1)" 'error error ok [cancelled]'
	equal "$(received .body.params.requestId)" "$(received 'select(.body.params.arguments.ignore).body.id')"
	refute was_received never
	equal "$(wc -l <"$T/s/pids")" 1
}

@test "a malformed event fails after the calls before it, and a failed result is passed on" {
	stdio_server s
	run -2 --separate-stderr agent-mcp mcp.json < <(tool_call 1 '{}' && echo nonsense)
	equal "$(statuses) $(events result .error.code)" 'ok BAD_INPUT'
	run -6 agent-mcp mcp.json <<<'{"type": "result", "status": "timeout", "exit_code": 6}'
	equal "$(events result .status)" timeout
}

@test "libcurl is not loaded for stdio servers" {
	stdio_server s
	mcp_start
	grep -q libcjson "/proc/$MCP_PID/maps"
	refute grep -q libcurl "/proc/$MCP_PID/maps"
	mcp_finish
}

@test "a run gives the model a server's instructions, and warns above 128 tools" {
	stdio_server s 'instructions="Call zebra first."' "tools=$(jq -cn '[range(129) | "t\(.)"]')"
	serve --lenient "$(says ok)"
	run -0 --separate-stderr agent-exec --mcp-config mcp.json --allow 'mcp__s__*' hi
	contains "$(request 1 '.messages[0].content')" $'MCP server s says about using its tools:\nCall zebra first.'
	contains "$stderr" 'some providers take only 128'
}
