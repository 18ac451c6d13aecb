#!/usr/bin/env bats
# Streams of the native APIs and the presets as they come in the wild: whole, then byte by byte.
# shellcheck disable=SC2030,SC2031,SC2154,SC2317 # bats sets $stderr; both_ways calls each check
load helpers
load providers

# stream EVENT...: sets RAW to a body with these events, each named by its type if it has one.
stream() {
	RAW=$(jq -rn '$ARGS.positional[] | (fromjson.type // empty | "event: \(.)"), "data: \(.)", ""' --args "$@")$'\n\n'
}

# both_ways MODEL STATUS CHECK: serves RAW and then a plain answer, and calls CHECK after each run.
both_ways() {
	serve_as "$1" "$(jq -cn --arg raw "$RAW" '{$raw}')" "$(says next)"
	run "-$2" --separate-stderr agent --no-tools --retries 0
	"$3"
	serve_as "$1" "$(jq -cn --arg raw "$RAW" '{$raw, bytewise: true}')" "$(says next)"
	run "-$2" --separate-stderr agent --no-tools --retries 0
	"$3"
}

made_calls() { equal "$(events tool_call '[.id, .name, .arguments]' | tr -d '\n')" "$1"; }
failed_as() { equal "$(events result '.error | "\(.code) \(.retryable)"')" "$1"; }
said_hi() { equal "$(events result .output)" hi; }

START='{"type":"message_start","message":{"id":"m","role":"assistant","content":[],"usage":{"input_tokens":5,"output_tokens":1}}}'
STOP='{"type":"message_stop"}'
block() { echo "{\"type\":\"content_block_start\",\"index\":$1,\"content_block\":$2}"; }
block_delta() { echo "{\"type\":\"content_block_delta\",\"index\":$1,\"delta\":$2}"; }
ending() { echo "{\"type\":\"message_delta\",\"delta\":{\"stop_reason\":\"$1\"},\"usage\":{\"input_tokens\":null,\"output_tokens\":3}}"; }
item() { echo "{\"type\":\"response.output_item.done\",\"output_index\":$1,\"item\":$2}"; }
parts() { echo "{\"candidates\":[{\"content\":{\"role\":\"model\",\"parts\":[$1]}${2:+,\"finishReason\":\"$2\"}}]}"; }
delta() { echo "{\"choices\":[{\"delta\":$1${2:+,\"finish_reason\":\"$2\"}}]}"; }

@test "empty arguments, or all of them in the opening block, make a whole call" {
	for input in '{}' '{"x":1}'; do
		stream "$START" "$(block 0 '{"type":"tool_use","id":"a","name":"f","input":'"$input"'}')" \
			"$(block_delta 0 '{"type":"input_json_delta","partial_json":""}')" \
			'{"type":"content_block_stop","index":0}' "$(ending tool_use)" "$STOP"
		check() {
			made_calls "[\"a\",\"f\",$input]"
			equal "$(events usage 'select(.step == 1).usage | [.input_tokens, .output_tokens]')" '[5,3]'
		}
		both_ways anthropic/m 0 check
	done
}

@test "an overload after the 200 is retried" {
	stream "$START" '{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}'
	check() { failed_as 'RATE_LIMITED true'; }
	both_ways anthropic/m 75 check
	serve_as anthropic/m "$(jq -cn --arg raw "$RAW" '{$raw}')" "$(says hi)"
	run -0 agent --no-tools
	said_hi
	contains "$(events retry .reason)" Overloaded
}

@test "a clean end inside a call, or before message_stop, is a cut" {
	local call
	call=$(block 0 '{"type":"tool_use","id":"a","name":"f","input":{}}')
	check() {
		made_calls ''
		failed_as 'PROVIDER_ERROR true'
	}
	stream "$START" "$call" "$(block_delta 0 '{"type":"input_json_delta","partial_json":"{\"path\":\"sr"}')"
	both_ways anthropic/m 4 check
	stream "$START" "$call" "$(ending tool_use)"
	both_ways anthropic/m 4 check
}

@test "an error event, nested or flat, and a failed response are reported" {
	check() {
		failed_as 'RATE_LIMITED true'
		contains "$stderr" 'slow down'
	}
	local error='"code":"too_many_requests","message":"slow down"'
	for event in "{\"type\":\"error\",\"sequence_number\":0,\"error\":{\"type\":\"too_many_requests\",$error}}" \
		"{\"type\":\"error\",$error}" "{\"type\":\"response.failed\",\"response\":{\"error\":{$error}}}"; do
		stream "$event"
		both_ways openai/m 75 check
	done
	stream '{"type":"error","error":{"code":"context_length_exceeded","message":"too long"}}'
	check() { failed_as 'CONTEXT_OVERFLOW false'; }
	both_ways openai/m 4 check
}

@test "an empty final output erases nothing" {
	stream "$(item 0 '{"type":"message","id":"m","role":"assistant","content":[{"type":"output_text","text":"hi"}]}')" \
		'{"type":"response.completed","response":{"status":"completed","output":[]}}'
	check() { equal "$(events result '[.output, .usage]')" '["hi",null]'; }
	both_ways openai/m 0 check
}

@test "events that end in CRLF are delivered as they come" {
	printf -v RAW 'data: %s\r\n\r\n' "$(parts '{"text":"h"}')" "$(parts '{"text":"i"}' STOP)"
	both_ways gemini/m 0 said_hi
	printf -v RAW 'data: %s\r\n\r\n' "$(parts '{"text":"h"}')"
	serve_as gemini/m "$(jq -cn --arg raw "$RAW" '{$raw, "then": "hang"}')"
	run -4 --separate-stderr agent --no-tools --retries 0 --idle-timeout 2s
	equal "$(events delta .text)" h
}

@test "anthropic: thinking between texts goes back in its place, empty or redacted too" {
	stream "$START" "$(block 0 '{"type":"redacted_thinking","data":"RA=="}')" \
		"$(block 1 '{"type":"text","text":"é"}')" "$(block_delta 1 '{"type":"text_delta","text":"1"}')" \
		"$(block 2 '{"type":"thinking","thinking":""}')" "$(block_delta 2 '{"type":"signature_delta","signature":"Uw=="}')" \
		"$(block 3 '{"type":"tool_use","id":"a","name":"f","input":{}}')" \
		"$(block 4 '{"type":"text","text":"two"}')" '{"type":"a_new_event"}' "$(ending tool_use)" "$STOP"
	check() {
		equal "$(request 2 '.messages[1].content')" \
			'[{"type":"redacted_thinking","data":"RA=="},{"type":"text","text":"é1"},{"type":"thinking","thinking":"","signature":"Uw=="},{"type":"tool_use","id":"a","name":"f","input":{}},{"type":"text","text":"two"}]'
	}
	both_ways anthropic/m 0 check
}

@test "anthropic: a paused turn is no answer, and is sent back to be continued" {
	stream "$START" "$(block 0 '{"type":"text","text":"Searching."}')" \
		"$(block 1 '{"type":"server_tool_use","id":"s","name":"web_search","input":{}}')" \
		"$(block_delta 1 '{"type":"input_json_delta","partial_json":"{\"query\":\"q\"}"}')" \
		"$(ending pause_turn)" "$STOP"
	check() {
		equal "$(events result '[.output, .steps]')" '["next",2]'
		equal "$(request 2 '.messages[-1] | [.role, .content[0].text, .content[1].input]')" \
			'["assistant","Searching.",{"query":"q"}]'
	}
	both_ways anthropic/m 0 check
	serve_as anthropic/m '{"text": "wait", "finish": "pause_turn"}'
	run -7 agent --no-tools --max-steps 3
}

@test "stop reasons that tell of a failure" {
	ends_as() {
		serve_as "$1" "{\"calls\": [[\"f\", {}]], \"finish\": \"$2\"}"
		run -4 --separate-stderr agent --no-tools --retries 0
		failed_as "$3"
		made_calls ''
	}
	ends_as anthropic/m schema_enforcement_failed 'PROVIDER_ERROR true'
	ends_as anthropic/m model_context_window_exceeded 'CONTEXT_OVERFLOW false'
	ends_as gemini/m MALFORMED_FUNCTION_CALL 'PROVIDER_ERROR true'
	ends_as gemini/m MISSING_THOUGHT_SIGNATURE 'PROVIDER_ERROR false'
	ends_as gemini/m CONTINUATION 'OUTPUT_TRUNCATED false'
}

@test "a refusal gives its reason" {
	check() {
		failed_as 'REFUSED false'
		contains "$stderr" NOT_THAT
	}
	stream "$START" '{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"NOT_THAT"}}}' "$STOP"
	both_ways anthropic/m 4 check
	stream "$(item 0 '{"type":"message","content":[{"type":"refusal","refusal":"NOT_THAT"}]}')" '{"type":"response.completed"}'
	both_ways openai/m 4 check
	stream '{"promptFeedback":{"blockReason":"NOT_THAT"}}'
	both_ways gemini/m 4 check
}

@test "openai: items without an index, only at the end, or never finished" {
	local message='{"type":"message","content":[{"type":"output_text","text":"hi"}]}'
	local completed="{\"type\":\"response.completed\",\"response\":{\"output\":[$message]}}"
	stream '{"type":"response.output_text.delta","delta":"h"}' "{\"type\":\"response.output_item.done\",\"item\":$message}" "$completed"
	both_ways openai/m 0 said_hi
	stream '{"type":"response.output_text.delta","output_index":0,"delta":"h"}' "$completed"
	both_ways openai/m 0 said_hi
	stream '{"type":"response.function_call_arguments.delta","output_index":0,"delta":"{}"}' '{"type":"response.completed"}'
	check() { made_calls ''; }
	both_ways openai/m 4 check
}

@test "servers that do not stream" {
	RAW='{"type":"message","content":[{"type":"text","text":"hi"}],"stop_reason":"end_turn"}'
	both_ways anthropic/m 0 said_hi
	RAW='{"object":"response","status":"completed","error":null,"output":[{"type":"message","content":[{"text":"hi"}]}]}'
	both_ways openai/m 0 said_hi
	RAW="[$(parts '{"text":"h"}'), $(parts '{"text":"i"}' STOP)]"
	both_ways gemini/m 0 said_hi
}

@test "gemini: an id that the server gave goes back with the call and its result" {
	stream "$(parts '{"functionCall":{"id":"x.1","name":"f"}}' STOP)"
	check() { equal "$(request 2 '[.contents[].parts[] | (.functionCall // .functionResponse // empty).id]')" '["x.1","x.1"]'; }
	both_ways gemini/m 0 check
}

@test "gemini: an error that is bare JSON in the middle of a stream" {
	stream "$(parts '{"text":"ha"}')"
	RAW+=$'{\n  "error": {\n    "code": 503,\n    "message": "high demand",\n    "status": "UNAVAILABLE"\n  }\n}\n'
	check() {
		failed_as 'RATE_LIMITED true'
		contains "$stderr" 'high demand'
	}
	both_ways gemini/m 75 check
}

@test "gemini: retryDelay is honoured, and a day's quota is not retried" {
	limited() {
		echo "{\"status\": 429, \"body\": [{\"error\": {\"code\": 429, \"message\": \"check your quota and billing\",
			\"details\": [{\"violations\": [{\"quotaId\": \"$1\"}]}, {\"retryDelay\": \"$2\"}]}}]}"
	}
	serve_as gemini/m "$(limited RequestsPerMinute 0.03s)" "$(says hi)"
	run -0 agent --no-tools
	equal "$(events retry '.delay_ms | . >= 30 and . <= 40')" true
	serve_as gemini/m "$(limited RequestsPerMinute 3600s)"
	run -75 agent --no-tools
	contains "$output" 'asked to wait 3600 seconds'
	serve_as gemini/m "$(limited RequestsPerDay 1s)"
	run -75 --separate-stderr agent --no-tools
	failed_as 'QUOTA_EXHAUSTED true'
	equal "$(request_count)" 1
}

@test "openrouter: reasoning_details go back as whole blocks" {
	detail() { delta "{\"reasoning_details\":[{\"index\":0,\"type\":\"reasoning.$1\",$2}]}"; }
	stream "$(delta '{"reasoning":"a","reasoning_details":[{"index":0,"type":"reasoning.text","text":"a","signature":""}]}')" \
		"$(detail text '"text":"b"')" "$(detail text '"signature":"S"')" "$(detail text '"text":"c"')" \
		"$(detail summary '"summary":"d"')" "$(detail summary '"summary":"e"')" \
		"$(detail encrypted '"data":"X"')" "$(detail encrypted '"data":"Y"')" \
		"$(delta '{"tool_calls":[{"id":"a","function":{"name":"f"}}]}' tool_calls)"
	check() {
		equal "$(events message '.reasoning // empty')" abcde
		equal "$(request 2 '.messages[2].reasoning_details | map([.text // .summary // .data, .signature])')" \
			'[["ab","S"],["c",null],["de",null],["X",null],["Y",null]]'
		equal "$(request 2 '.messages[-1].content[-1].cache_control.type')" ephemeral
	}
	both_ways openrouter/anthropic/m 0 check
}

@test "<think> is reasoning wherever it is cut, and goes back as it came" {
	local content=$'\n<think>a <b> é</think>\n\nsay <think>x</think>' chunks
	mapfile -t chunks < <(jq -cn --arg text "$content" '($text / "")[] | {choices: [{delta: {content: .}}]}')
	stream "${chunks[@]}" "$(delta '{"tool_calls":[{"id":"a","function":{"name":"f"}}]}' tool_calls)"
	check() {
		equal "$(events message 'select(.call_ids) | [.reasoning, .content]')" '["a <b> é","say <think>x</think>"]'
		equal "$(request 2 '.messages[2].content')" "$content"
	}
	both_ways minimax/m 0 check
	serve_as minimax/m "$(says ' <thi')" "$(says '<think>only</think>')"
	run -0 agent --no-tools
	equal "$(events result .output)" ' <thi'
	run -4 agent --no-tools
	AGENT_MODEL=compat/m run -4 agent --no-tools
	configure '{"providers": {"compat": {"think_tags": false}}}'
	AGENT_MODEL=compat/m run -0 agent --no-tools
}

@test "minimax: errors in base_resp" {
	for case in '1002 75 RATE_LIMITED true' '1008 75 QUOTA_EXHAUSTED true' '1001 4 PROVIDER_ERROR true'; do
		read -r code status verdict <<<"$case"
		serve_as minimax/m "{\"body\": {\"base_resp\": {\"status_code\": $code, \"status_msg\": \"no\"}}}"
		run "-$status" --separate-stderr agent --no-tools --retries 0
		failed_as "$verdict"
	done
}

@test "a stream of endless blocks is refused" {
	for case in "anthropic/m $(block 0 '{"type":"thinking"}')" "gemini/m $(parts '{"thoughtSignature":"S"}')" \
		'openai/m {"type":"response.output_item.done","item":{"type":"reasoning"}}'; do
		serve_as "${case%% *}" "{\"events\": [${case#* }], \"then\": \"repeat\"}"
		run -4 agent --no-tools
		contains "$output" 'past the limit'
	done
}
