#!/usr/bin/env bats
# Long runs: limits, loops, the fallback model and compaction.
load helpers

# steps COUNT COMMAND: sets REPLIES to that many different calls.
steps() {
	mapfile -t REPLIES < <(jq -cn --argjson count "$1" --arg command "$2" \
		'range($count) | {calls: [["run_command", {command: "\($command) # \(.)"}]]}')
}

last_said() { request "$1" '.messages[-1].content'; }
OVERFLOW='{"status": 400, "body": {"error": {"code": "context_length_exceeded", "message": "too long"}}}'

@test "--max-total-tokens warns the model once, then ends the run with the usage so far" {
	steps 9 true
	serve "${REPLIES[@]}"
	run -7 --separate-stderr agent --max-total-tokens 60
	equal "$(events result '[.status, .error.code, .steps, .usage.input_tokens]')" '["limit_exceeded","TOKEN_LIMIT",4,40]'
	contains "$(last_said 3)" 'near its limit'
	equal "$(events message 'select(.purpose == "notice").role')" user
}

@test "an answer in the request that crosses a limit stands" {
	serve '{"text": "done"}'
	run -0 agent --max-total-tokens 1
}

@test "the model is told when its steps run out" {
	steps 3 true
	serve "${REPLIES[@]}"
	run -7 agent --max-steps 3
	contains "$(last_said 3)" '1 reply left'
}

@test "--max-cost goes by the user's prices, and is refused without any" {
	steps 9 true
	serve "${REPLIES[@]}"
	run -2 agent --max-cost 1
	contains "$output" 'needs a price for compat/scripted'
	echo '{"prices": {"compat/scripted": {"input": 10000, "output": 20000}}, "max_cost": 0.5}' >prices.json
	run -7 --separate-stderr agent --config prices.json
	equal "$(events result '[.error.code, .usage.cost_usd]') $(request_count)" '["COST_LIMIT",0.6] 3'
	run -2 agent --max-cost '$1'
}

@test "a limit on tokens is refused, not dropped, if the server tells no usage" {
	serve '{"calls": [["run_command", {"command": "touch ran"}]], "usage": null}'
	run -2 agent --max-total-tokens 1000
	contains "$output" 'cannot be enforced'
	[[ ! -e ran ]]
}

@test "a model that repeats a call with one result is told so, then stopped" {
	serve "$(runs true)"
	run -7 --separate-stderr agent
	contains "$(last_said 4)" 'same call 3 times'
	equal "$(events result '[.error.code, .steps]')" '["LOOP_DETECTED",6]'
}

@test "so is one that goes round two calls, but not one whose results change" {
	for _ in {1..7}; do REPLIES+=("$(runs true)" "$(runs false)"); done
	serve "${REPLIES[@]}"
	run -7 --separate-stderr agent
	equal "$(events result .steps)" 12
	serve "$(runs 'echo >>n; wc -l <n')"
	run -7 --separate-stderr agent --max-steps 8
	equal "$(events result .error.code)" STEP_LIMIT
}

@test "timings do not hide a loop, and a running job does not either" {
	# shellcheck disable=SC2016 # for the tool's shell
	serve '{"calls": [["run_command", {"command": "sleep 60", "background": true}]]}' \
		"$(runs 'n=$RANDOM; echo "failed in 0.${n}s ($n ms) at 10:20:$((n % 50 + 10)).$n"; echo "real 0m0.${n}s, Time: 1.$n"')"
	run -7 --separate-stderr agent --max-steps 9
	equal "$(events result '[.error.code, .steps]')" '["LOOP_DETECTED",7]'
}

@test "polling is no loop while the job is alive, and is one once it has ended" {
	local polls=() tier
	for _ in {1..7}; do polls+=("$(runs 'cat log')"); done
	for tier in namespaces landlock; do
		# shellcheck disable=SC2016 # for the tool's shell
		serve "$(runs 'touch log; sleep 60 >/dev/null 2>&1 & echo $! >pid')" "${polls[@]}" \
			"$(runs 'kill $(<pid); while grep -qs "(sleep) [^Z]" /proc/$(<pid)/stat; do :; done')" "$(runs 'cat log')"
		AGENT_SANDBOX_TIER=$tier run -7 --separate-stderr agent --max-steps 20
		equal "$(events result '[.error.code, .steps]')" '["LOOP_DETECTED",15]'
	done
}

@test "--fallback-model takes over from a spent quota at once, and stays" {
	serve '{"status": 402}' "$(runs true)" '{"text": "done"}'
	run -0 agent --fallback-model compat/spare
	equal "$(jq -r .body.model "$T/server/requests" | xargs)" 'scripted spare spare'
	equal "$(events retry .model) $(events result '[.model, .steps]')" 'compat/spare ["compat/spare",2]'
}

@test "it serves after an overload outlasts the retries, and not after a fault of the request" {
	serve '{"status": 529, "headers": {"retry-after-ms": "1"}}'
	run -75 agent --fallback-model compat/spare --retries 1
	equal "$(jq -r .body.model "$T/server/requests" | xargs)" 'scripted scripted spare spare'
	serve '{"status": 401}'
	run -3 agent --fallback-model compat/spare
	run -3 agent --fallback-model nowhere/spare
	equal "$(request_count)" 1
}

@test "200 steps complete in a window of 8,000 tokens" {
	echo 'Keep this rule.' >AGENTS.md
	run -0 python3 "$ROOT/tests/long_run.py" 200 8000 --context-window 8000 --journal j.jsonl
	equal "$(events result '[.output, .steps]')" '["done",200]'
	equal "$(events compaction .method | sort -u | xargs) $(events retry .)" 'clip summary trim '
	equal "$(events tool_result .content j.jsonl | grep -c 'dropped\|cut to fit')" 0
	equal "$(events result .usage.output_tokens)" "$(events usage .usage.output_tokens | jq -s add)"
}

@test "so they do when only the provider's errors tell of the window" {
	echo 'Keep this rule.' >AGENTS.md
	run -0 python3 "$ROOT/tests/long_run.py" 60 8000
	contains "$(events retry .reason)" 'too long'
}

@test "old output goes first, and needs no request" {
	steps 4 'seq 500'
	serve "${REPLIES[@]}" "$OVERFLOW" '{"text": "done"}'
	run -0 agent
	equal "$(events compaction .method) $(request_count)" 'trim 6'
	contains "$(request 6 '.messages[3].content')" dropped
	equal "$(request 6 '.messages[-2:]')" "$(request 5 '.messages[-2:]')"
}

@test "a summary is asked for with no call allowed, and a resumed run sees the same history" {
	steps 8 true
	serve "${REPLIES[@]}" "$OVERFLOW" "$(says 'I ran true.')" '{"status": 400}' '{"text": "done"}'
	run -4 --separate-stderr agent --journal j --check true
	equal "$(request 10 '[.tool_choice, (.tools | length)]')" "[\"none\",$(request 9 '.tools | length')]"
	[[ $(request 11 '.messages[1].content') == hi*'$ true'*'I ran true.' ]]
	equal "$(events delta .)$(events result '[.steps, .usage.output_tokens]')" '[9,45]'
	run -0 agent --journal j --check true
	equal "$(request 12 .)" "$(request 11 .)"
	equal "$(events tool_call .id j | wc -l)" 8
}

@test "if the summary fails or keeps calling a tool, the oldest whole steps are dropped" {
	steps 8 true
	for summary in "$OVERFLOW" "$(runs 'touch ran')"; do
		tries=("$summary" "$summary" "$summary")
		[[ $summary != "$OVERFLOW" ]] || tries+=("$summary")
		serve "${REPLIES[@]}" "$OVERFLOW" "${tries[@]}" '{"text": "done"}'
		run -0 agent
		equal "$(events compaction .method)" drop
		equal "$(request '$' '[.messages[] | .tool_calls[]?.id, .tool_call_id // empty] | .[-2:]')" '["call_8_0","call_8_0"]'
		equal "$(request '$' '.messages[2].role')" assistant
	done
	[[ ! -e ran ]]
}

@test "a compaction that does not help ends the run" {
	steps 8 'seq 500'
	serve "${REPLIES[@]}" "$OVERFLOW"
	run -4 --separate-stderr agent
	equal "$(events result .error.code)" CONTEXT_OVERFLOW
	(($(request_count) < 20))
	serve '{"text": "done"}'
	run -4 agent --context-window 100
	contains "$output" 'raise --context-window'
	equal "$(request_count)" 0
}

@test "an outage during compaction ends the run, and costs no history" {
	steps 8 true
	serve "${REPLIES[@]}" "$OVERFLOW" '{"status": 402}'
	run -75 --separate-stderr agent
	equal "$(events compaction .)" ''
	serve "${REPLIES[@]}" "$OVERFLOW" '{"status": 402}' "$(says notes)" '{"text": "done"}'
	run -0 agent --fallback-model compat/spare
	equal "$(events compaction .summary)" notes
}

@test "every message of the prompt outlasts a compaction" {
	steps 8 true
	serve "${REPLIES[@]}" "$OVERFLOW" "$(says notes)" '{"text": "done"}'
	run -0 agent-run < <(printf '{"type":"message","role":"user","content":"%s"}\n' one two three)
	[[ $(request 11 '.messages[1].content') == $'one\n\ntwo\n\nthree\n\n'*notes ]]
}

@test "what the user said during the turn outlasts a compaction" {
	local answer
	answer=$(printf 'choose%.0s' {1..100})
	serve "$(says ok)"
	run -0 agent-run <<-END
		{"type":"message","role":"user","content":"task"}
		{"type":"tool_call","id":"a","name":"ask_user","arguments":{}}
		{"type":"tool_result","id":"a","status":"ok","content":"$answer"}
		{"type":"message","role":"user","origin":"agent-run","purpose":"steer","content":"spare main.c"}
		{"type":"message","role":"assistant","content":"one"}
		{"type":"compaction","method":"trim","kept_steps":1}
		{"type":"message","role":"user","content":"more"}
	END
	equal "$(request 1 '.messages[] | select(.role == "tool").content')" "$answer"
	run -0 agent-run <<-END
		{"type":"message","role":"user","content":"task"}
		{"type":"message","role":"assistant","content":"one"}
		{"type":"message","role":"user","origin":"agent-run","purpose":"steer","content":"spare main.c"}
		{"type":"message","role":"assistant","content":"two"}
		{"type":"compaction","method":"drop","kept_steps":1}
		{"type":"message","role":"user","content":"more"}
	END
	[[ $(request 2 '.messages[1].content') == $'task\n\nspare main.c\n\n'*dropped. ]]
}

@test "system messages that later ones replaced take no room" {
	serve "$(says ok)"
	seq 3000 >"$T/rules"
	for turn in 1 2 3; do
		agent-prompt --system "$T/rules" -m "turn $turn" >"$T/prompt"
		run -0 agent-run --no-tools --session s --context-window 8000 <"$T/prompt"
		equal "$(events compaction .)" ''
	done
}

@test "failed attempts count against a limit, and a usage of zero is none" {
	serve '{"raw": "data: {\"usage\": {\"prompt_tokens\": 99}}\n\n"}'
	run -7 agent --max-total-tokens 50
	equal "$(request_count)" 1
	serve '{"text": "done", "usage": {"prompt_tokens": 0, "completion_tokens": 0}}'
	run -2 agent --max-total-tokens 50 --journal j
	run -2 agent --max-total-tokens 50 --journal j
}

@test "a loop of long output is a loop too" {
	serve "$(runs 'seq 50000')"
	run -7 --separate-stderr agent --max-steps 8
	equal "$(events result .error.code)" LOOP_DETECTED
}
