#!/usr/bin/env bats
# The scripted server itself: the other tests mean little unless it refuses what a real one would.
load helpers

# post PATH BODY: prints the body of the reply, and then its status.
post() { curl -qsS -H 'anthropic-version: 2023-06-01' -w ' %{http_code}' -d "$2" "$AGENT_BASE_URL$1"; }

@test "each rule refuses a request that breaks it, and no other" {
	python3 -S "$ROOT/tests/model_rules_check.py"
}

@test "a refusal has its API's shape, is logged, and uses up no reply" {
	serve "$(says first)" "$(says second)"
	shape() { post "$@" | jq -cs '[(.[0] | del(.. | .message?)), .[1]]'; }
	equal "$(shape /messages '{}')" '[{"type":"error","error":{"type":"invalid_request_error"}},400]'
	equal "$(shape /m:streamGenerateContent '{}')" '[{"error":{"code":400,"status":"INVALID_ARGUMENT"}},400]'
	equal "$(shape /responses '{"store": false, "input": [{"type": "reasoning"}]}')" \
		'[{"error":{"type":"invalid_request_error","param":null,"code":null}},404]'
	equal "$(shape /chat/completions '{"model": "mistral", "messages": [{"role": "system"}]}')" \
		'[{"object":"error","type":"invalid_request_message_order","code":"3230"},400]'
	equal "$(wc -l <"$T/server/refusals") $(request_count)" '4 0'
	rm "$T/server/refusals"
	run -0 agent --no-tools
	equal "$(events result .output)" first
}

@test "the server remembers what it signed, unless it is lenient" {
	local ask='{"max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}' edited
	edited=$(jq -c '.messages |= [.[0] + {content: "edited"}, {role: "assistant",
		content: [{type: "thinking", thinking: "hm", signature: ("signed 1" | @base64)}]}, .[0]]' <<<"$ask")
	serve '{"reasoning": "hm", "text": "yes"}'
	contains "$(post /messages "$ask")" ' 200'
	contains "$(post /messages "$edited")" 'bound to a different conversation'
	rm "$T/server/refusals"
	serve --lenient '{"reasoning": "hm", "text": "yes"}'
	contains "$(post /messages "$ask")" ' 200'
	contains "$(post /messages "$edited")" ' 200'
}
