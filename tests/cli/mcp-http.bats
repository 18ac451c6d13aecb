#!/usr/bin/env bats
# agent-mcp over Streamable HTTP and the older HTTP+SSE.
# shellcheck disable=SC2154 # bats sets stderr
# shellcheck disable=SC2016 # the variables are for agent-mcp to expand
load helpers
load mcp

call_count() { grep -c '"method": "tools/call"' "$T/s/received"; }
call_headers() { received "select(.body.method == \"tools/call\").headers | $1"; }

@test "a session is opened, named in each request and deleted, with replies of either kind" {
	for replies in json stream; do
		http_server /mcp "$replies"
		mcp_calls '{"say": "hi"}' '{"ask": {"method": "ping"}}'
		equal "$(content 1) $(content 2 | jq -c .result)" 'hi {}'
		equal "$(received 'select(.verb != "GET") | .body.method // .verb')" \
			'server/discover initialize notifications/initialized tools/list tools/call tools/call POST DELETE'
		equal "$(jq -sc '.[2:] | map(.headers | [."mcp-session-id", ."mcp-protocol-version"]) | unique' "$T/s/received")" \
			'[["session-0","2025-11-25"]]'
	done
}

@test "a forgotten session is opened again, and the call made once" {
	http_server /mcp
	mcp_calls '{"forget": 1}' '{"say": "again"}'
	equal "$(statuses) $(content 2)" 'ok ok again'
	equal "$(call_headers '."mcp-session-id"')" 'session-0 session-0 session-1'
}

@test "a cut stream is resumed after its last whole event" {
	http_server /mcp
	mcp_calls '{"cut": "resumable", "say": "late"}'
	equal "$(content 1) $(call_count)" 'late 1'
	equal "$(received '.headers."last-event-id"')" e7
}

@test "a call whose reply is lost is repeated only if the tool says that is harmless" {
	http_server /mcp stateless
	mcp_calls '{"cut": "a"}' '{"hang_up": 1}'
	equal "$(statuses) $(call_count)" 'error error 2'
	contains "$(content 1)" 'gave no answer, but may have acted'
	http_server /mcp stateless 'tools=[{"name": "do", "annotations": {"readOnlyHint": true}}]'
	mcp_calls '{"cut": "a"}'
	equal "$(statuses) $(received 'select(.body.method == "tools/call").body.id')" 'ok 3 4'
}

@test "stateless requests repeat the method, the name and marked arguments in headers" {
	http_server /mcp stateless 'tools=[{"name": "do", "inputSchema": {"properties": {
		"a": {"type": "string", "x-mcp-header": "A"}, "n": {"type": "integer", "x-mcp-header": "N"},
		"o": {"properties": {"b": {"type": "boolean", "x-mcp-header": "B"}}}}}},
		{"name": "bad", "inputSchema": {"items": {"type": "string", "x-mcp-header": "A"}}}]'
	mcp_calls '{"a": "eu", "n": 4.0, "o": {"b": false}}' '{"a": "x\r\nEvil: 1", "n": null}'
	equal "$(call_headers '[."mcp-protocol-version", ."mcp-method", ."mcp-name", ."mcp-param-a", ."mcp-param-n", ."mcp-param-b", .evil]')" \
		'["2026-07-28","tools/call","do","eu","4","false",null] ["2026-07-28","tools/call","do","=?base64?eA0KRXZpbDogMQ==?=",null,null,null]'
	equal "$(received .verb)" 'POST POST POST POST'
	contains "$stderr" "leaving out the tool 'bad'"
}

@test "cancel hangs up, and under a handshake also says so" {
	for revision in handshake stateless; do
		http_server /mcp $revision
		mcp_start
		tool_call 1 '{"await_hangup": 1}' >&"$MCP_IN"
		eventually was_received tools/call
		echo '{"type": "cancel", "id": "1"}' >&"$MCP_IN"
		eventually was_received '"hangup"'
		tool_call 2 '{}' >&"$MCP_IN"
		mcp_finish
		equal "$(statuses)" 'error ok'
		equal "$(received .body.params.reason)" "$([[ $revision == stateless ]] || echo cancelled)"
	done
}

@test "HTTP+SSE works by its type, or when a URL without one refuses POST" {
	for type in '"sse"' null; do
		http_server /sse
		configure s "{\"type\": $type}"
		mcp_calls '{"say": "old"}' '{"ask": {"method": "ping"}}' '{"cut": 1}' '{}'
		equal "$(statuses) $(content 1)" 'ok ok error ok old'
		contains "$(content 3)" 'it ended its event stream'
	done
	configure s '{"type": "http"}'
	mcp_refused 4 'it answered HTTP 405; check "url" and "type"'
}

@test "headers go with every request as they are, and show in no message" {
	http_server /mcp 'token="right-0123456789abcdef"'
	configure s '{"headers": {"Authorization": "Bearer ${TOKEN}", "X-Odd": "$(a) %s; \"b\"", "X-None": "", "Accept": "x"}}'
	export TOKEN=$'right-0123456789abcdef\n'
	mcp_calls '{"say": "right-0123456789abcdef"}' '{"status": 500, "say": "oops: right-0123456789abcdef"}'
	equal "$(jq -sc 'map(.headers | [."x-odd", ."x-none", .accept != "x"]) | unique' "$T/s/received")" '[["$(a) %s; \"b\"","",true]]'
	equal "$(content 1)" '[hidden key]'
	contains "$(content 2)" 'it answered HTTP 500 (oops: [hidden key])'
	TOKEN=wrong-one
	mcp_refused 3 'it answered HTTP 401 (bad token [hidden key]); give it a valid token in "headers"'
	equal "$(events result .error.code)" AUTH_FAILED
	TOKEN=$'wrong-one\r\nEvil: 1'
	mcp_refused 3 'the header Authorization holds a line break'
	[[ $output$stderr != *wrong-one* ]]
}

@test "redirects and endpoints are followed only within the origin" {
	http_server '/to?/mcp'
	mcp_calls '{}'
	equal "$(statuses)" ok
	configure s "{\"url\": \"$ORIGIN/to?${ORIGIN/127.0.0.1/localhost}/mcp\"}"
	mcp_refused 4 'it answered HTTP 307; put the URL that it redirects to in "url"'
	refute was_received '"host": "localhost'
	http_server /sse 'endpoint="//localhost:{port}/post?s=1"'
	mcp_refused 4 'it wants messages posted to another host or port'
	refute was_received '"host": "localhost'
}

@test "a URL that leads to no MCP server is explained, and not repeated" {
	http_server '/wrong?secret'
	mcp_refused 4 'it answered HTTP 404; check "url" and "type"; and as HTTP+SSE, it answered HTTP 404'
	[[ $output != *secret* ]]
	configure s "{\"url\": \"$ORIGIN/page\"}"
	mcp_refused 4 'check that the URL is the MCP endpoint'
	stop_server
	mcp_refused 4 'check the URL, and that the server is up'
	equal "$(events result '.error | [.code, .retryable]')" '["CONNECTION_FAILED",true]'
}

@test "a server that stalls, floods or dies costs an error in bounded time" {
	http_server /mcp
	mcp_calls '{"sleep": 100}' -- --tool-timeout 200ms
	contains "$(content 1)" 'no answer came in 200ms'
	mcp_calls '{"say": "x", "times": 34000000}' '{}'
	equal "$(statuses)" 'error ok'
	contains "$(content 1)" 'larger than the limit of 32 MiB'
	configure s '{"start_timeout": "200ms"}'
	kill -STOP "$SERVER_PID"
	run -4 agent-mcp --list mcp.json
	kill -CONT "$SERVER_PID"
	contains "$output" 'it was not ready after 200ms'
	configure s '{"start_timeout": null}'
	mcp_calls '{"exit": 1}' '{}'
	wait "$SERVER_PID" || SERVER_PID=
	equal "$(statuses)" 'error error'
}

@test "a signal cancels the call and ends the session" {
	http_server /mcp
	stdio_server other
	mcp_start
	{ tool_call 1 '{}' mcp__other__do && tool_call 2 '{"sleep": 100}'; } >&"$MCP_IN"
	eventually was_received tools/call
	kill -TERM "$MCP_PID"
	mcp_ends_with 143
	equal "$(events tool_result .status "$T/out") $(events result .status "$T/out")" 'ok cancelled'
	eventually was_received notifications/cancelled
	eventually was_received DELETE
}

@test "HTTPS needs a certificate that is trusted" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
	cat key.pem cert.pem >both.pem
	http_server /mcp 'tls="both.pem"'
	configure s "{\"url\": \"${ORIGIN/http/https}/mcp\"}"
	mcp_refused 4 "name the server's certificate authority in CURL_CA_BUNDLE"
	export CURL_CA_BUNDLE=$PWD/cert.pem
	mcp_calls '{}'
	equal "$(statuses)" ok
}

@test "a headersHelper runs again after a 401, once, and every token that it printed is masked" {
	old=first-0123456789abcdef new=second-0123456789abcdef
	export T OPENAI_API_KEY=sk-1
	for path in /mcp /sse; do
		echo $old | tee "$T/token" >"$T/valid"
		: >"$T/runs"
		http_server $path "token=\"@$T/valid\""
		# shellcheck disable=SC2016 # for the helper's shell
		configure s "$(jq -n '{headers: {authorization: "Bearer stale"}, headersHelper: $ARGS.positional[0]}' --args \
			'echo "$PWD $CLAUDE_CODE_MCP_SERVER_NAME${OPENAI_API_KEY-}" >>"$T/runs"; echo "Authorization: Bearer $(cat "$T/token")"')"
		stdio_server other
		mcp_start
		echo $new | tee "$T/token" >"$T/valid"
		tool_call 1 "{\"say\": \"$old $new\"}" >&"$MCP_IN"
		eventually grep -q tool_result "$T/out"
		echo revoked >"$T/valid"
		{ tool_call 2 '{}' && tool_call 3 '{}' mcp__other__do; } >&"$MCP_IN"
		mcp_finish
		equal "$(statuses) $(content 1)" 'ok error ok [hidden key] [hidden key]'
		contains "$(content 2)" 'HTTP 401 (bad token [hidden key])'
		equal "$(paste -sd , "$T/runs")" '/ s,/ s,/ s'
	done
}

@test "a headersHelper may print JSON, and its failure is named without its output" {
	http_server /mcp 'token="t0ken"'
	configure s "$(jq -n '{headersHelper: ({Authorization: "Bearer t0ken"} | "echo \(tojson | @sh)")}')"
	mcp_calls '{}'
	equal "$(statuses)" ok
	while IFS='|' read -r helper message; do
		configure s "$(jq -n --arg headersHelper "$helper" '{$headersHelper, start_timeout: "1s"}')"
		mcp_refused 3 "$message"
		refute grep -q t0ken <<<"$output$stderr"
	done <<-'END'
		echo t0ken|must print a JSON object
		printf '%s' '{"A": "t0ken\r\nB: 1"}'|must print a JSON object
		echo A: t0ken; echo t0ken has expired >&2; exit 7|exited with status 7: [hidden key] has expired
		yes t0ken|prints more than 64 KiB
		sleep 100|did not end in 1s
	END
}
