#!/usr/bin/env bats
# What agent-bridge makes of each CLI's output.
load helpers
load bridge

# replay CLI/SCENARIO: a program that prints a recording, and ends as that run did.
replay() {
	local status
	status=$(sed -n 's/.*"exit_code": \([0-9]*\).*/\1/p' "$DATA/$1.meta.json")
	printf '#!/bin/sh\ncat "%s.stdout"; cat "%s.stderr" >&2 2>/dev/null; %s\n' "$DATA/$1" "$DATA/$1" \
		"${status:+exit $status;} kill -KILL \$\$" >"$T/bin/${1%/*}"
	chmod +x "$T/bin/${1%/*}"
}

verdict_for() {
	case $1 in
	kimi/cut) echo 'succeeded po' ;; # only its session file tells, and that is not recorded
	opencode/maxturns) echo 'succeeded pong' ;; # its limit did not hold
	*/*text | */tool | */resume* | */stdin | */denied) echo 'succeeded pong' ;;
	*/*http401*) echo 'failed AUTH_FAILED' ;;
	*/maxturns) echo 'limit_exceeded STEP_LIMIT' ;;
	gemini/http500 | opencode/http500 | qwen/http500) echo 'failed AGENT_FAILED' ;; # killed in silence
	*/http500*) echo 'failed PROVIDER_ERROR' ;;
	*/cut* | */badresume) echo 'failed AGENT_FAILED' ;;
	esac
}

@test "every recording gets its verdict" {
	need_data agent-cli-recordings
	local file name
	for file in "$DATA"/*/*.meta.json; do
		name=${file#"$DATA"/} name=${name%.meta.json}
		replay "$name"
		bridge "${name%/*}" >>all.jsonl 2>/dev/null || true
		echo "$name" >>names
		echo "$name $(verdict_for "$name")" >>expected
	done
	events result '"\(.status) \(.output // .error.code)"' all.jsonl | paste -d ' ' names - | diff expected -
	(($(wc -l <names) >= 77))
}

@test "a recorded tool call comes with its result, usage and session, and agent-run can go on from it" {
	need_data agent-cli-recordings
	local name
	serve "$(says ok)"
	for name in claude codex gemini kimi opencode pi qwen; do
		replay "$name/tool"
		outcome 0 "$name"
		contains "$(events tool_call .arguments.command)" 'echo hi'
		contains "$(events tool_result '"\(.status) \(.content)"')" 'hi'
		equal "$name $(events result '[.agent, .steps, .usage.input_tokens, .usage.output_tokens]')" \
			"$name [\"$name\",2,$([[ $name == kimi ]] && echo null,null || echo 20,4)]"
		grep -qF "\"$(events result .session_id)\"" "$DATA/$name/tool.stdout"
		agent-prompt --after - -m next <<<"$output" | agent-run --no-tools --no-session >/dev/null
		equal "$(request '$' '[.messages[].role]')" '["system","user","assistant","tool","assistant","user"]'
	done
	replay claude/denied
	outcome 0 claude
	equal "$(events tool_result .status) $(events result '[.denials, .usage.cost_usd > 0]')" 'denied [1,true]'
}

@test "a recording that stops before its last word is no success, though the CLI exits with 0" {
	need_data agent-cli-recordings
	local name
	for name in claude codex gemini kimi opencode qwen; do
		prints "$name" "$(sed '$d' "$DATA/$name/tool.stdout")"
		outcome 4 "$name"
		equal "$name $code" "$name INCOMPLETE_STREAM"
	done
	prints pi "$(sed '/"text_delta"/q' "$DATA/pi/text.stdout")"
	outcome 4 pi
}

@test "one that retries a 401 or a cut stream without end is stopped" {
	fake claude <<<'yes "{\"type\":\"system\",\"subtype\":\"api_retry\",\"error_status\":401,\"error\":\"bad key\"}"'
	outcome 3 claude
	equal "$message $(events retry .attempt | xargs)" 'claude was stopped: bad key 1 2 3'
	fake opencode <<<'yes "{\"type\":\"step_finish\",\"part\":{\"reason\":\"unknown\"}}"'
	outcome 4 opencode
	contains "$message" 'cut off'
}

@test "stray lines, CRLF, a byte order mark and a missing last newline do no harm" {
	fake codex <<-END
		printf '\357\273\277%s\r\n' '${CODEX_ANSWER[0]}'
		printf '%b\n' '[INFO] up' '{' '{broken' '' '\377\0' 42 '[1, "a"]' '{"level":"warn"}' '{"type":7}'
		head -c 17000000 /dev/zero | tr '\0' x
		printf '\n  %s\n%s' '${CODEX_ANSWER[1]}' '${CODEX_ANSWER[2]}'
	END
	outcome 0 codex
	equal "$(events result '[.output, .session_id]')" '["pong","t1"]'
}

@test "an answer that is too long, empty, cut at the cap or followed by a crash is a failure" {
	fake codex <<-END
		printf '%s\n{"text":"' '${CODEX_ANSWER[1]}'
		head -c 17000000 /dev/zero | tr '\0' x
		printf '"}\n%s\n' '${CODEX_ANSWER[2]}'
	END
	outcome 4 codex
	equal "$code" OUTPUT_TRUNCATED
	prints codex "${CODEX_ANSWER[2]}"
	outcome 4 codex
	equal "$code" EMPTY_RESPONSE
	prints claude "$(claude_result half | jq -c '.stop_reason = "max_tokens"')"
	outcome 4 claude
	equal "$code" OUTPUT_TRUNCATED
	fake claude <<<"echo '$(claude_result whole)'; seq 9999 >&2; printf '\\e[31mout of memory\\n    at f (a.js)\\n' >&2; exit 9"
	outcome 4 claude
	[[ $message == 'claude exited with status 9; its stderr ends: ...'*' 9999 out of memory' ]]
	equal "$(events result '[.output, .usage.input_tokens]')" '[null,10]'
}

@test "an answer that claude continues after the output cap is whole" {
	prints claude '{"type":"stream_event","event":{"delta":{"text":"one, "}}}' \
		'{"type":"stream_event","event":{"delta":{"stop_reason":"max_tokens"}}}' "$(claude_result two)"
	outcome 0 claude
	equal "$(events result '[.output, .steps]') $(events message .content | tail -n 1)" '["one, two",2] one, two'
}

@test "kimi's session file tells whether its answer was cut" {
	local session=$HOME/.kimi-code/sessions/s1 reason
	mkdir -p "$session/agents/main"
	jq -cn --arg sessionDir "$session" '{sessionId: "s1", $sessionDir}' >"$HOME/.kimi-code/session_index.jsonl"
	prints kimi '{"role":"assistant","content":"po"}' '{"type":"session.resume_hint","session_id":"s1"}'
	for reason in '4 OUTPUT_TRUNCATED "truncated"' '4 AGENT_FAILED null' '0 null "completed"'; do
		printf '{"message":{"meta":{"finish":{"finishReason":%s}}}}\n{"type":"turn.ended"}\n' "${reason##* }" \
			>>"$session/agents/main/wire.jsonl"
		outcome "${reason%% *}" kimi
		contains "$reason" " $code "
	done
}

@test "an answer that qwen has given up continuing is cut" {
	local again='{"type":"system","subtype":"retry","data":{"preserveText":true}}'
	prints qwen "$again" "$again" '{"type":"stream_event","event":{"type":"message_start"}}' \
		"$again" "$again" "$(claude_result whole)"
	outcome 0 qwen
	prints qwen "$again" "$again" "$again" "$(claude_result part)"
	outcome 4 qwen
	equal "$code" OUTPUT_TRUNCATED
}

@test "a rate limit is exit 75" {
	prints opencode '{"type":"error","error":{"name":"APIError","data":{"message":"slow down","statusCode":429}}}'
	outcome 75 opencode
	equal "$code $(events result .error.retryable)" 'RATE_LIMITED true'
}

@test "minimax: agent-exec, which has its flags and formats, stands in for it" {
	serve "$(runs 'echo hi')" "$(says pong)"
	fake mcode <<<'agent-exec "${@:2}" <stdin'
	outcome 0 minimax --env AGENT_MODEL --env AGENT_BASE_URL --max-steps 5
	equal "$(events tool_call .name) $(events result '[.output, .usage.output_tokens]')" 'run_command ["pong",10]'
	prints mcode '{"type":"exec.result","status":"failed","error":{"message":"no balance"}}'
	outcome 4 minimax
	equal "$message" 'minimax failed: no balance'
}

@test "mimo, zcode and dsh, as others describe them" {
	prints mimo '{"type":"text","part":{"text":"pong"}}' \
		'{"type":"step_finish","sessionID":"m1","part":{"reason":"stop","tokens":{"input":3,"output":1},"cost":0.5}}'
	outcome 0 mimo --model xiaomi/m
	equal "$(argv) $(<stdin) $(events result '[.output, .session_id, .usage.cost_usd]')" \
		'<run> <--format> <json> <-m> <xiaomi/m> hi ["pong","m1",0.5]'
	prints mimo '{"type":"error","error":{"message":"no such model"}}'
	outcome 4 mimo
	local line
	for line in '{"type":"result","sessionId":"s1","response":"pong"}' "$(claude_result pong)"; do
		prints zcode "$line"
		outcome 0 zcode
		equal "$(events result '[.output, .session_id]')" '["pong","s1"]'
	done
	prints dsh pong
	outcome 0 dsh
	equal "$(argv) $(events result .output)" '<--profile> <headless> <hi> pong'
	bridges '{"dsh": {"output": "dsh"}}'
	prints dsh '{"type":"status","phase":"turn_end","reason":{"kind":"completed"}}' '{"type":"final","text":"pong"}'
	outcome 0 dsh
	prints dsh '{"type":"status","phase":"turn_end","reason":{"kind":"aborted"}}' '{"type":"final","text":"po"}'
	outcome 4 dsh
}

@test "a program of the user's prints text, or one object" {
	bridges '{"mine": {"argv": ["mine"]}, "plain": {"argv": ["mine"], "output": "text"},
		"strict": {"argv": ["mine"], "output": "json"}}'
	local summary='{"text": "pong", "sessionID": "s", "tokens": {"input": 3, "output": 1}}' form
	for form in "$summary" "$(jq . <<<"$summary")" $'starting\n'"$summary"$'\r\nbye'; do
		prints mine "$form"
		outcome 0 mine
		equal "$(events result '[.output, .session_id, .usage.input_tokens]')" '["pong","s",3]'
		outcome 0 strict
	done
	for form in $'two\n\n lines' '{"text": "a", "score": 1}' $'such as\n{"text": "a"}'; do
		prints mine "$form"
		outcome 0 mine
		equal "$(events result .output)" "$form"
	done
	outcome 0 plain
	prints mine '{"sessionID": "s", "error": "no balance"}'
	outcome 4 mine
	equal "$message" 'mine failed: no balance'
	prints mine '{"text": "po'
	outcome 4 mine
	outcome 4 strict
	fake mine <<<'echo partial; exit 1'
	outcome 4 mine
	equal "$(events message .role)" user
	fake mine <<<'yes'
	outcome 4 mine
	equal "$code" OUTPUT_TRUNCATED
}
