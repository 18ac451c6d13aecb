#!/usr/bin/env bats
# An ordinary event at the provider does not end a run. tests/unit/recovery.c has the long waits.
# shellcheck disable=SC2030,SC2031,SC2034,SC2154 # bats sets $stderr; stop_server reads SERVER_PID
load helpers
load providers

# refuses STATUS MESSAGE: a reply that is this error.
refuses() { jq -cn --argjson status "$1" --arg message "$2" '{$status, body: {error: {$message}}}'; }
# raw EVENT...: a reply that is a stream of these events.
raw() { jq -cn '{raw: ($ARGS.positional | map("data: \(fromjson | tojson)\n\n") | add)}' --args "$@"; }
# response ITEM...: a reply of the Responses API.
response() { raw "$(jq -cn '{type: "response.completed", response: {output: $ARGS.positional}}' --jsonargs "$@")"; }
phase() { echo "{\"type\":\"message\",\"id\":\"m_$1\",\"phase\":\"$1\",\"content\":[{\"text\":\"$2\"}]}"; }
models() { jq -r .body.model "$T/server/requests" | xargs; }
outcome() { events result '[.output // .error.code, .steps]'; }

# reruns FLAG...: runs once, and gets the same outcome from the cache and from a replay.
reruns() {
	run -0 --separate-stderr agent --cache "$T/cache" "$@"
	local first=$output
	printf '%s\n' "$output" >"$T/first.jsonl"
	run -0 --separate-stderr agent --cache "$T/cache" "$@"
	equal "$(outcome) $(events result .usage.output_tokens)" "$(output=$first outcome) 0"
	run -0 --separate-stderr agent --replay "$T/first.jsonl" "$@"
	equal "$(outcome)" "$(output=$first outcome)"
	output=$first
}

serve_ollama() {
	stop_server
	rm -f "$T/port"
	python3 -S "$ROOT/tests/ollama_server.py" "$T" "$@" 3>&- &
	SERVER_PID=$!
	eventually test -e "$T/port"
	AGENT_BASE_URL=http://127.0.0.1:$(<"$T/port")/v1
	export AGENT_MODEL=compat/m AGENT_BASE_URL
}

@test "an overload outlasts four retries, unless --retries or a fallback says otherwise" {
	local busy='{"status": 529, "headers": {"retry-after-ms": "1", "request-id": "req_41"}}'
	serve "$busy" "$busy" "$busy" "$busy" "$busy" \
		"$(raw '{"error": {"code": "rate_limit_exceeded", "message": "Please try again in 90ms."}}')" "$(says ok)"
	run -0 agent --no-tools
	equal "$(outcome) $(events retry 'select(.attempt == 6).delay_ms | . >= 90 and . <= 120')" '["ok",1] true'
	serve "$busy"
	run -75 --separate-stderr agent --no-tools --retries 4
	contains "$stderr" 'after 5 attempts: request req_41: the server is overloaded'
	serve "$busy" "$busy" "$busy" "$busy" "$busy" "$(says ok)"
	run -0 agent --no-tools --fallback-model compat/spare
	equal "$(request 6 .model)" spare
}

@test "a checkout may lower the retries, and not raise them" {
	serve '{"status": 500, "headers": {"retry-after-ms": "1"}}'
	mkdir .agent
	echo '{"retries": 1}' >.agent/config.json
	run -4 agent-exec --no-tools hi
	equal "$(request_count)" 2
	echo '{"retries": 5}' >.agent/config.json
	run -4 agent-exec --no-tools hi
	equal "$(request_count)" 7
}

@test "an empty reply, reasoning alone and a reply cut at the cap are asked for again" {
	for model in compat/m openai/m anthropic/m gemini/m; do
		rm -rf "$T/cache"
		serve_as "$model" '{"text": ""}' '{"text": "half", "finish": "length"}' '{"reasoning": "hm"}' "$(says ok)"
		reruns --no-tools
		equal "$(outcome) $(request_count) $(events result .usage.output_tokens)" '["ok",4] 4 20'
		contains "$(request 3 .)" 'was cut at the limit'
		refute grep -w half "$T/server/requests"
	done
}

@test "that happens twice in a row at most, and within the limits" {
	serve '{"text": ""}'
	run -4 --separate-stderr agent --no-tools
	equal "$(outcome)" '["EMPTY_RESPONSE",3]'
	serve '{"text": "half", "finish": "length"}'
	run -4 --separate-stderr agent --no-tools
	equal "$(outcome) $(events retry .attempt | xargs)" '["OUTPUT_TRUNCATED",3] 1 2'
	run -7 --separate-stderr agent --no-tools --max-total-tokens 10
	equal "$(outcome)" '["TOKEN_LIMIT",1]'
	printf '%s\n' "$output" >first.jsonl
	run -7 --separate-stderr agent --no-tools --max-total-tokens 10 --replay first.jsonl
	equal "$(outcome)" '["TOKEN_LIMIT",1]'
}

@test "a stream of white space is ended, and asked for again" {
	serve "$(raw '{"choices": [{"delta": {"content": " \n"}}]}' | jq -c '.then = "repeat" | .headers."retry-after-ms" = "1"')" "$(says ok)"
	run -0 agent --no-tools --no-deltas
	contains "$(events retry .reason)" 'only white space'
	equal "$(events result '[.output, .usage_incomplete]')" '["ok",true]'
}

@test "a length stop far below the cap, on a long prompt, leads to compaction" {
	serve "$(runs 'seq 3000')" "$(runs 'seq 3001')" \
		'{"text": "ha", "finish": "length", "usage": {"prompt_tokens": 8187, "completion_tokens": 5}}' "$(says ok)"
	reruns
	equal "$(outcome) $(events compaction .method | head -1)" '["ok",4] trim'
}

@test "a summary that comes empty is asked for again" {
	serve "$(jq -cn '{text: ("x " * 4000), calls: [["glob", {pattern: "*"}]]}')" "$(runs true)" \
		"$(refuses 413 'too large')" '{"text": ""}' "$(says notes)" "$(says ok)"
	run -0 agent
	equal "$(outcome) $(events compaction 'select(.method != "trim").summary')" '["ok",3] notes'
}

@test "commentary is shown and sent back, but is never the answer" {
	serve_as openai/m "$(response "$(phase commentary 'Tests next')")" \
		"$(response "$(phase commentary Checking.)" "$(phase final_answer 42)")"
	reruns --no-tools
	equal "$(outcome)" '["42",2]'
	equal "$(request 2 '.input[1] | [.phase, .content[0].text]')" '["commentary","Tests next"]'
}

@test "gemini: a reply that is broken off goes on with its token, and both requests are counted" {
	local usage='"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 3}'
	serve_as gemini/m \
		"$(raw '{"candidates": [{"content": {"parts": [{"text": "4"}]}, "finishReason": "CONTINUATION", "continuationToken": "VA=="}], '"$usage}")" \
		"$(raw '{"candidates": [{"content": {"parts": [{"text": "2"}]}, "finishReason": "STOP"}], '"$usage}")"
	run -0 agent --no-tools
	equal "$(events result '[.output, .usage.output_tokens]') $(request 2 .continuationToken)" '["42",6] VA=='
	equal "$(request 2 'del(.continuationToken)')" "$(request 1 .)"
}

@test "a refusal names its category, and goes to the fallback" {
	local refusal
	refusal=$(raw '{"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": {"category": "cyber"}}}' \
		'{"type": "message_stop"}' | jq -c '.headers."request-id" = "req_41"')
	serve_as anthropic/m "$refusal" "$refusal" "$(says ok)"
	run -4 --separate-stderr agent --no-tools
	contains "$stderr" 'request req_41: the reply was refused (cyber)'
	run -0 agent --no-tools --fallback-model anthropic/spare
	equal "$(outcome) $(models)" '["ok",2] m m spare'
	printf '%s\n' "$output" >first.jsonl
	run -0 agent --no-tools --replay first.jsonl
	equal "$(outcome)" '["ok",2]'
}

@test "after a 401, key_command runs again, once" {
	serve '{"status": 401}' "$(says ok)" '{"status": 401}'
	configure '{"providers": {"own": {"base_url": "'"$AGENT_BASE_URL"'",
		"key_command": "echo >>'"$T"'/n; echo key-0123456789-$(wc -l <'"$T"'/n)"}}}'
	unset AGENT_BASE_URL
	run -0 agent --no-tools --model own/m
	equal "$(header 2 authorization) $(events retry .attempt)" 'Bearer key-0123456789-2 1'
	run -3 agent --no-tools --model own/m
	equal "$(request_count)" 4
}

@test "a refused image becomes a note, for later turns too, and older images stay" {
	make_picture
	local look
	look=$(calls read_file '{"path": "dot.png"}')
	images() { request "$1" '[.. | .image_url? // empty] | length'; }
	serve "$look" "$look" "$(refuses 400 'image dimensions exceed 8000 pixels')" "$(says ok)"
	run -0 --separate-stderr agent --session s
	printf '%s\n' "$output" >"$T/first.jsonl"
	contains "$(request 4 '.messages[-1].content')" 'The provider refused an image'
	run -0 agent --session s
	equal "$(images 3) $(images 4) $(images 5)" '2 1 1'
	run -0 agent --replay "$T/first.jsonl"

	serve "$look" "$look" "$(refuses 400 'too large for many-image requests')" "$(says ok)"
	run -0 agent
	equal "$(images 4) $(request 4 '.messages[-1].content[-1].type')" '1 image_url'

	serve "$(refuses 400 'this model takes no image')"
	run -4 --separate-stderr agent-exec --no-tools --file dot.png Describe.
	contains "$stderr" 'an image of the prompt'
	equal "$(images 1) $(images 2) $(request_count)" '1 0 2'
}

@test "a notice keeps each server's order of turns" {
	serve_as gemini/m "$(runs true)" "$(says ok)"
	run -0 agent --max-steps 2
	equal "$(request 2 '.contents[2:] | map(.parts | map(keys[0]))')" '[["functionResponse"],["text"]]'

	serve "$(runs true)" "$(refuses 400 "Unexpected role 'user' after role 'tool'")" \
		"$(refuses 400 'Tool call id must be a-z, A-Z, 0-9, with a length of 9.')" "$(says ok)"
	export AGENT_MODEL=compat/m
	reruns --max-steps 2
	equal "$(request_count) $(request 4 '[.messages[2:][].role]')" '4 ["assistant","tool","assistant","user"]'
	equal "$(request 4 '[.messages[2].tool_calls[0].id, .messages[3].tool_call_id] | unique | map(test("^[0-9a-f]{9}$"))')" '[true]'
}

@test "models that think unasked give summaries, unless the server refuses that" {
	serve_as openai/gpt-9 "$(refuses 400 'Your organization must be verified to generate reasoning summaries.')" \
		"$(runs true)" "$(says ok)"
	run -0 agent
	equal "$(jq -c .body.reasoning "$T/server/requests" | tr -d '\n')" '{"summary":"auto"}nullnull'
	serve_as anthropic/claude-opus-5-5 "$(says ok)"
	run -0 agent --no-tools
	run -0 agent --no-tools --model anthropic/claude-opus-4-8
	equal "$(request 1 .thinking.display) $(request 2 .thinking)" 'summarized null'
}

@test "responses: late encrypted reasoning, and the very bytes of the arguments, go back" {
	serve_as openai/m "$(raw \
		'{"type": "response.output_item.done", "item": {"type": "reasoning", "id": "r", "summary": []}}' \
		'{"type": "response.output_item.done", "item": {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"x\": \"\\u0041\"}"}}' \
		'{"type": "response.completed", "response": {"output": [{"type": "reasoning", "id": "r", "encrypted_content": "RQ=="}]}}')" \
		"$(says ok)"
	run -0 agent --no-tools
	equal "$(request 2 '.input[1].encrypted_content + .input[2].arguments')" 'RQ=={"x": "\u0041"}'
}

@test "anthropic: the image of a failed call follows the results" {
	serve_as anthropic/m "$(says ok)"
	run -0 agent-run --no-tools <<-'END'
		{"type":"message","role":"user","content":"hi"}
		{"type":"tool_call","id":"a","name":"f","arguments":{}}
		{"type":"tool_call","id":"b","name":"f","arguments":{}}
		{"type":"tool_result","id":"a","status":"error","content":[{"type":"image","media_type":"image/png","data":"AA=="}]}
		{"type":"tool_result","id":"b","status":"ok","content":"fine"}
		{"type":"message","role":"user","content":"go on"}
	END
	equal "$(request 1 '.messages[-1].content | map(.content // .type)')" '["(no text)","fine","image","text"]'
}

@test "Claude's cache marks are on blocks: the system prompt, and the ends of the last two turns" {
	local marks='[paths | select(.[-1] == "cache_control") | .[:2] | join(".")] | join(" ")'
	serve_as anthropic/claude-x "$(runs true)" "$(runs false)" "$(says ok)"
	run -0 agent
	equal "$(request 1 "$marks"), $(request 3 "$marks")" 'system.0 messages.0, system.0 messages.2 messages.4'
	serve_as openrouter/anthropic/m "$(runs true)" "$(runs false)" "$(says ok)"
	run -0 agent
	equal "$(request 3 "$marks")" 'messages.0 messages.3 messages.5'
	equal "$(jq -r '.body.session_id[:9]' "$T/server/requests" | uniq)" agentpipe
}

@test "upstream costs, Kimi's cached tokens and hour-long cache writes are metered" {
	serve '{"text": "ok", "usage": {"prompt_tokens": 10, "cached_tokens": 4, "cost": 0.25, "is_byok": true,
		"cost_details": {"upstream_inference_cost": 4.5}}}'
	run -0 agent --no-tools
	equal "$(events result '.usage | [.cost_usd, .cache_read_tokens]')" '[4.75,4]'
	configure '{"prices": {"anthropic/m": {"input": 4, "output": 20, "cache_write": 5}}}'
	serve_as anthropic/m "$(raw '{"type": "message", "content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn",
		"usage": {"input_tokens": 0, "cache_creation_input_tokens": 3000000, "cache_creation": {"ephemeral_1h_input_tokens": 1000000}}}' \
		'{"type": "message_stop"}')"
	run -0 agent --no-tools
	equal "$(events result .usage.cost_usd)" 18
}

@test "ollama: a prompt that it cut never gives the answer" {
	for list in '' --no-list; do
		serve_ollama 4096 12 $list
		run -0 --separate-stderr agent
		equal "$(events result .output) $(events tool_result .status | wc -l)" 'done 12'
		seq 5000 >long.txt
		run -4 --separate-stderr agent-exec --no-tools --file long.txt Sum.
		contains "$stderr" OLLAMA_CONTEXT_LENGTH
	done
}
