#!/usr/bin/env bats
# Chat Completions streams as servers in the wild send them. Each comes whole, then byte by byte.
load helpers

# stream EVENT...: sets RAW to a body with these events.
stream() { printf -v RAW 'data: %s\n\n' "$@"; }
delta() { echo "{\"choices\":[{\"delta\":$1${2:+,\"finish_reason\":\"$2\"}}]}"; }
call() { delta "{\"tool_calls\":[$1]}" "${2:-}"; }

# both_ways STATUS CHECK: serves RAW and then a plain answer, and calls CHECK after each run.
both_ways() {
	local bytewise
	for bytewise in false true; do
		printf %s "$RAW" | python3 -Sc 'import json, sys
raw = sys.stdin.buffer.read().decode(errors="surrogateescape")
json.dump({"raw": raw, "bytewise": sys.argv[1] == "true"}, sys.stdout)' "$bytewise" >"$T/reply"
		serve "@$T/reply" '{"text": "next"}'
		run "-$1" --separate-stderr agent --no-tools --retries 0
		"$2"
	done
}

made_calls() { equal "$(events tool_call '[.id, .name, .arguments]' | tr -d '\n')" "$1"; }
said_hi() { equal "$(events result .output)" hi; }
said_hi_with_usage() {
	equal "$(events result '[.output, .usage.input_tokens, .usage.output_tokens]')" '["hi",5,1]'
}

@test "a call without an index is run, and its signature goes back" {
	stream "$(call '{"id":"a","type":"function","function":{"name":"f","arguments":"{\"x\":1}"},"extra_content":{"google":{"thought_signature":"U0lH"}}}')" \
		"$(delta '{}' tool_calls)" '[DONE]'
	check() {
		made_calls '["a","f",{"x":1}]'
		equal "$(request 2 '.messages[2].tool_calls[0].extra_content')" '{"google":{"thought_signature":"U0lH"}}'
	}
	both_ways 0 check
}

@test "calls that all have index 0 stay apart" {
	stream "$(call '{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":1}"}}')" \
		"$(call '{"index":0,"id":"b","function":{"name":"f","arguments":"{\"x\":2}"}}')" \
		"$(delta '{}' tool_calls)" '[DONE]'
	check() { made_calls '["a","f",{"x":1}]["b","f",{"x":2}]'; }
	both_ways 0 check
}

@test "an empty id and name on later deltas erase nothing" {
	stream "$(call '{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\""}}')" \
		"$(call '{"index":0,"id":"","function":{"name":"","arguments":":1}"}}' tool_calls)" '[DONE]'
	check() { made_calls '["a","f",{"x":1}]'; }
	both_ways 0 check
}

@test "calls are run even if the finish reason is stop" {
	stream "$(call '{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}' stop)" '[DONE]'
	check() {
		made_calls '["a","f",{}]'
		equal "$(events result .output)" next
	}
	both_ways 0 check
}

@test "chunks without a choice or a delta are skipped" {
	stream '{"id":"","choices":[],"prompt_filter_results":[]}' "$(delta '{"content":"hi"}' stop)" \
		'{"id":"","choices":[{"index":0,"finish_reason":null,"content_filter_results":{}}]}' \
		'{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":1}}' '[DONE]'
	both_ways 0 said_hi_with_usage
}

@test "keep-alive comments are skipped" {
	stream "$(delta '{"content":"hi"}' stop)" '[DONE]'
	RAW=$': OPENROUTER PROCESSING\n\n'$RAW
	both_ways 0 said_hi
}

@test "an error inside a 200 is read, whether its code is a number or a string" {
	check() {
		equal "$(events result '[.error.code, .error.retryable]')" '["PROVIDER_ERROR",true]'
		contains "$stderr" 'upstream gone'
		equal "$(events message 'select(.role == "assistant")')" ''
	}
	for code in 502 '"server_error"'; do
		stream "$(delta '{"content":"ha"}')" \
			'{"error":{"code":'"$code"',"message":"upstream gone"},"choices":[{"delta":{},"finish_reason":"error"}]}' '[DONE]'
		both_ways 4 check
	done
	serve "@$T/reply" '{"text": "hi"}'
	run -0 agent --no-tools
	said_hi
	equal "$(request 2 .)" "$(request 1 .)"
}

@test "usage is read from inside the choice" {
	stream '{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop","usage":{"prompt_tokens":5,"completion_tokens":1}}]}' '[DONE]'
	both_ways 0 said_hi_with_usage
}

@test "reasoning_content goes back, in later turns too" {
	stream "$(delta '{"content":null,"reasoning_content":"try f"}')" \
		"$(call '{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}' tool_calls)" '[DONE]'
	check() { equal "$(request 2 '.messages[2].reasoning_content')" 'try f'; }
	both_ways 0 check
	agent-prompt --after - -m more <<<"$output" >more.jsonl
	run -0 agent-run --no-tools <more.jsonl
	equal "$(request 3 '.messages[2].reasoning_content')" 'try f'
	run -0 agent-run --no-tools < <(sed 's/"provider":"compat"/"provider":"other"/' more.jsonl)
	equal "$(request 4 '.messages[2] | has("reasoning_content")')" false
}

@test "reasoning under another name is shown, and not sent back" {
	stream "$(delta '{"reasoning":"try f"}')" "$(call '{"id":"a","function":{"name":"f"}}' tool_calls)"
	check() {
		equal "$(events delta 'select(.kind == "reasoning").text')" 'try f'
		equal "$(request 2 '.messages[2] | keys')" '["content","role","tool_calls"]'
	}
	both_ways 0 check
}

@test "calls that interleave, repeat their name, share an id or have none" {
	stream "$(call '{"index":0,"function":{"name":"f","arguments":"{\"x\""}}')" \
		"$(call '{"index":1,"id":"a","function":{"name":"g","arguments":"{\"y\""}}')" \
		"$(call '{"index":0,"function":{"name":"f","arguments":":1}"}}')" \
		"$(call '{"index":1,"id":"a","function":{"name":"g","arguments":":2}"}}')" \
		"$(call '{"index":2,"id":"a","function":{"name":"h","arguments":{"z":3}}}' tool_calls)"
	check() { made_calls '["call_2_1","f",{"x":1}]["a","g",{"y":2}]["call_2_3","h",{"z":3}]'; }
	both_ways 0 check
}

@test "CRLF, CR, no space, split data lines, and no last blank line" {
	RAW=$'\xef\xbb\xbfdata:{"choices":\r\ndata: [{"delta":{"content":"h"}}]}\r\n\r\nid: 1\rdata: '
	RAW+=$(delta '{"content":"i"}')$'\r\rdata: '$(delta '{}' stop)
	both_ways 0 said_hi
}

@test "a character cut between chunks comes out whole" {
	stream "$(delta '{"content":"\ud83d"}')" "$(delta $'{"content":"\\ude00\xe2\x82"}')" \
		"$(delta $'{"content":"\xac\\u2028"}' stop)"
	check() {
		equal "$(events delta .text)" $'😀\n€\xe2\x80\xa8'
		contains "${lines[-1]}" '"output":"😀€\u2028"'
	}
	both_ways 0 check
}

@test "[DONE] without a reason counts only after a whole reply" {
	stream "$(delta '{"content":"hi"}')" '[DONE]'
	both_ways 0 said_hi
	stream "$(call '{"id":"a","function":{"name":"f","arguments":"{\"x\""}}')" '[DONE]'
	check() { made_calls ''; }
	both_ways 4 check
}

@test "a finish reason that tells of trouble is no success" {
	stream "$(delta '{"content":"ha"}' insufficient_system_resource)" '[DONE]'
	check() { contains "$stderr" insufficient_system_resource; }
	both_ways 4 check
}

@test "a server that does not stream" {
	RAW='{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],
		"usage":{"prompt_tokens":5,"completion_tokens":1}}'
	both_ways 0 said_hi_with_usage
	RAW='{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":"{}"}},
		{"function":{"name":"f","arguments":"{\"x\":1}"}}]},"finish_reason":"tool_calls"}]}'
	check() { made_calls '["call_2_1","f",{}]["call_2_2","f",{"x":1}]'; }
	both_ways 0 check
}

@test "a whole answer stands, whatever then becomes of the connection" {
	for then in hang cut; do
		serve "{\"text\": \"hi\", \"then\": \"$then\"}"
		run -0 agent --no-tools --retries 0
		said_hi
	done
}

@test "a call in the API's first form" {
	stream "$(delta '{"content":"Let me see.","function_call":{"name":"f","arguments":"{\"x\""}}')" \
		"$(delta '{"function_call":{"arguments":":1}"}}' function_call)"
	check() { made_calls '["call_2_1","f",{"x":1}]'; }
	both_ways 0 check
}
