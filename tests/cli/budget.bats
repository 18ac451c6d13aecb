#!/usr/bin/env bats
# agent-run --budget, and agent-budget.
# shellcheck disable=SC2154 # bats sets stderr
load helpers
load providers
load duplex

HANG='{"text": "half", "finish": null, "then": "hang"}'
PRICES='{"prices": {"compat/scripted": {"input": 10000, "output": 20000}}}'

caps() { echo "$1" >"$T/budget"; }
spend() { agent --budget "$T/budget" "$@"; }
balance() { agent-budget show "$T/budget" --json | jq -c "$1"; }
has_40000_bytes() { (($(events delta .text "$OUT" | wc -c) >= 40000)); }
has_requests() { (($(request_count) >= $1)); }

# crowd COUNT [FLAG]...: that many runs at once. Prints how many ended with each exit code.
crowd() {
	local n
	for ((n = 0; n < $1; n++)); do
		(spend --no-tools --no-session "${@:2}" >/dev/null 2>&1 && echo 0 || echo $?) &
	done | sort | uniq -c | xargs
}

# A run whose request is in flight.
start_hanging() {
	local count
	count=$(request_count)
	agent-run --budget "$T/budget" --no-tools < <(agent-prompt -m hi) >"$T/hanging.jsonl" 3>&- &
	HANGING=$!
	eventually has_requests $((count + 1))
}

# end_hanging SIGNAL
end_hanging() {
	kill "-$1" "$HANGING"
	wait "$HANGING" || true
}

@test "32 runs at once with 10 steps between them make exactly 10 requests" {
	caps '{"max_steps": 10}'
	serve '{"text": "ok", "delay": 0.2}'
	equal "$(crowd 32) / $(request_count)" '10 0 22 7 / 10'
	equal "$(balance '[.spent.steps, .spent.tokens, .in_flight, .is_spent]') $(<"$T/budget")" '[10,150,0,true] {"max_steps": 10}'
	agent-validate --lines "$ROOT/schemas/budget-spent.json" "$T/budget.spent"
}

@test "runs at once pass a cap on tokens or cost by no more than one request" {
	caps '{"max_total_tokens": 50}'
	serve "$(says ok)"
	equal "$(crowd 12) / $(balance .spent.tokens)" '4 0 8 7 / 60'
	configure "$PRICES"
	caps '{"max_cost": 0.6}'
	agent-budget reset "$T/budget"
	equal "$(crowd 12) / $(request_count)" '3 0 9 7 / 7'
}

@test "with room to spare, requests are made side by side" {
	caps '{"max_total_tokens": 1000000}'
	serve "$HANG" "$(says ok)"
	start_hanging
	run -0 spend
	equal "$(balance .in_flight)" 1
	end_hanging TERM
}

@test "every API spends from the one budget, under any name of the file" {
	caps '{"max_steps": 4, "max_cost": 5}'
	ln -s "$T/budget" link
	local model cost=0
	configure "$PRICES"
	for model in compat/scripted openai/gpt-5.1 anthropic/claude-haiku-4-5 gemini/gemini-2.5-flash-lite; do
		serve_as "$model" "$(says ok)"
		run -0 agent --budget link
		cost="$cost + $(events result .usage.cost_usd)"
	done
	equal "$(balance "[.spent.steps, .spent.tokens, (.spent.cost_usd - ($cost) | fabs < 1e-9)]")" '[4,60,true]'
	run -7 --separate-stderr agent-exec --budget "$T/budget" hi
	contains "$stderr" 'raise its max_steps'
	equal "$(request_count)" 1
}

@test "the model is warned, the run ends with exit 7, and resumes when the cap is raised" {
	caps '{"max_steps": 3}'
	serve "$(runs 'echo 1')" "$(runs 'echo 2')" "$(runs 'echo 3')" "$(says ok)"
	run -7 --separate-stderr spend --journal "$T/journal"
	equal "$(events result '[.status, .error.code, .steps]')" '["limit_exceeded","BUDGET_SPENT",3]'
	contains "$(request 3 .)" 'little of a shared budget'
	caps '{"max_steps": 4}'
	run -0 spend --journal "$T/journal"
	equal "$(request_count) $(balance .spent.steps)" '4 4'
}

@test "a run that is killed blocks nobody, and is charged its step and its prompt" {
	caps '{"max_steps": 3, "max_total_tokens": 5000}'
	serve "$HANG" "$(says ok)"
	start_hanging
	spend >waiting.jsonl 3>&- &
	local waiting=$!
	eventually grep -q '"purpose":"system"' waiting.jsonl
	equal "$(request_count)" 1
	end_hanging KILL
	wait "$waiting"
	equal "$(balance '[.spent.steps, .in_flight, .spent.tokens > 15, .spent.tokens < 200]')" '[2,0,true,true]'
}

@test "runs that are killed at any moment leave a ledger that adds up" {
	caps '{"max_steps": 1000}'
	mapfile -t REPLIES < <(jq -cn 'range(1000) | {calls: [["none", {n: .}]]}')
	serve "${REPLIES[@]}"
	local pids=() pid
	for _ in {1..8}; do
		agent-run --budget "$T/budget" --no-tools --no-session < <(agent-prompt -m hi) >/dev/null 2>&1 3>&- &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		eventually has_requests $((count += 5))
		kill -9 "$pid"
		wait "$pid" || true
	done
	equal "$(balance "[.in_flight, (.spent.steps - $(request_count) | 0 <= . and . <= 8)]")" '[0,true]'
}

@test "a wait for the reserve of another run can end" {
	caps '{"max_total_tokens": 5000}'
	serve "$HANG"
	start_hanging
	run -75 --separate-stderr spend --no-tools --idle-timeout 200ms
	equal "$(events result .error.code)" BUDGET_BUSY
	run -6 spend --no-tools --timeout 200ms
	end_hanging TERM
	equal "$(request_count) $(balance '[.spent.steps, .in_flight]')" '1 [1,0]'
}

@test "retries take no step, but their tokens count, and a refused request is free" {
	caps '{"max_steps": 1}'
	serve '{"status": 401}' '{"status": 429, "headers": {"retry-after-ms": "1"}}' \
		'{"raw": "data: {\"usage\": {\"prompt_tokens\": 99}}\n\n", "headers": {"retry-after-ms": "1"}}' \
		'{"status": 503, "headers": {"retry-after-ms": "1"}}' "$(says ok)"
	run -3 spend
	equal "$(balance '[.spent.steps, .spent.tokens]')" '[0,0]'
	run -0 spend
	equal "$(balance '[.spent.steps, .spent.tokens]') $(request_count)" '[1,114] 5'
}

@test "a summary takes a step, and a hit or a replay takes nothing" {
	caps '{"max_steps": 2}'
	serve "$(says one)" "$(says notes)"
	duplex --budget "$T/budget"
	send "$(user a)" '{"type": "compact"}' "$(user b)"
	await result 3
	equal "$(seen result .exit_code) $(request_count)" '0 0 7 2'
	agent-budget reset "$T/budget"
	send "$(user c)"
	await result 4
	hang_up
	spend --cache "$T/cache" >recording.jsonl
	run -7 spend
	run -0 spend --cache "$T/cache"
	run -0 spend --replay recording.jsonl
	equal "$(request_count) $(balance .spent.steps)" '4 2'
}

@test "delegates spend from it too, and nothing is counted twice" {
	caps '{"max_steps": 3}'
	serve "$(calls delegate '{"task": "a"}' delegate '{"task": "b"}' delegate '{"task": "c"}')" "$(says ok)"
	run -7 --separate-stderr spend --plugin delegate
	equal "$(events tool_result .status | sort | xargs) $(request_count)" 'error ok ok 3'
	equal "$(balance '[.spent.steps, .spent.tokens]') $(events result .steps)" '[3,45] 3'
}

@test "a cap that cannot be enforced is refused" {
	caps '{"max_cost": 1}'
	serve '{"text": "ok", "usage": null}'
	run -2 spend
	contains "$output" "max_cost needs a price for compat/scripted"
	caps '{"max_total_tokens": 1000}'
	run -2 spend
	contains "$output" 'cannot be enforced'
	equal "$(request_count)" 1
}

@test "tools can change neither the caps nor what is spent, and where they can, the caps are restored or the run fails" {
	echo '{"max_steps": 9}' >budget
	serve "$(runs 'echo {} >budget; : >budget.spent; rm budget.spent')" "$(says ok)" \
		"$(runs 'rm budget.spent')" "$(runs 'echo >>budget')" "$(says ok)"
	AGENT_SANDBOX_TIER=namespaces run -0 agent --budget budget
	equal "$(agent-budget show budget --json | jq -c '[.caps.steps, .spent.steps]')" '[9,2]'
	AGENT_SANDBOX_TIER=landlock run -4 --separate-stderr agent --budget budget
	equal "$(events result .error.code)" PROTECTED_FILE_CHANGED
	AGENT_SANDBOX_TIER=landlock run -0 --separate-stderr agent --budget budget
	equal "$(events file_restored .path) $(<budget)" 'budget {"max_steps": 9}'
}

@test "a bad budget file is exit 2 before any request, and says what is wrong" {
	serve "$(says ok)"
	local text reason
	while IFS='|' read -r text reason; do
		caps "$text"
		run -2 --separate-stderr spend
		contains "$(events result .error.message)" "$reason"
		refute agent-validate --document "$ROOT/schemas/budget.json" "$T/budget"
	done <<-'END'
		|sets no cap
		{}|sets no cap
		100|sets no cap
		{"max_step": 1}|unknown key "max_step"
		{"max_steps": -1}|whole number
		{"max_steps": 1.5}|whole number
		{"max_total_tokens": "1000"}|without quotes
		{"max_cost": "$5"}|US dollars
		{"max_cost": null}|US dollars
		{"max_steps": 1,}|line 1
	END
	for text in missing . - /dev/null ''; do run -2 agent --budget "$text"; done
	equal "$(request_count) $(ls "$T"/*.spent ./*.spent 2>/dev/null)" '0 '
	printf '\xef\xbb\xbf{\r\n"max_steps": 0, "max_total_tokens": 2e6\r\n}\r\n' >"$T/budget"
	run -7 spend
	equal "$(balance .caps) $(request_count)" '{"steps":0,"tokens":2000000} 0'
}

@test "a ledger that is damaged, later or a link is refused, and left alone" {
	caps '{"max_steps": 100}'
	serve "$(says ok)"
	local sample=$ROOT/tests/samples/budget-1.json.spent
	head -c 300 "$sample" >"$T/budget.spent"
	run -2 spend
	contains "$output" 'budget.spent:2: damaged'
	sed 's/"v":1/"v":2/' "$sample" >"$T/budget.spent"
	run -2 spend
	contains "$output" 'later release'
	touch precious
	ln -sf "$PWD/precious" "$T/budget.spent"
	run -2 spend
	equal "$(request_count)$(<precious)" 0
}

@test "reset may come while a request is in flight" {
	caps '{"max_steps": 5}'
	serve "$(says ok)" "$HANG"
	run -0 spend
	start_hanging
	agent-budget reset "$T/budget"
	run -0 agent-budget show "$T/budget"
	equal "$(xargs <<<"$output")" 'SPENT CAP LEFT steps 1 5 4 tokens 0 - - cost ($) 0.0000 - - 1 request in flight'
	end_hanging TERM
	equal "$(balance '[.spent.steps, .in_flight]')" '[1,0]'
}

@test "agent-budget reads the files of the first release, and writes none to show one" {
	local sample=$ROOT/tests/samples/budget-1.json
	agent-validate --document "$ROOT/schemas/budget.json" "$sample"
	agent-validate --lines "$ROOT/schemas/budget-spent.json" "$sample.spent"
	run -0 agent-budget show "$sample" --json
	equal "$output" '{"caps":{"steps":100,"tokens":2000000,"cost_usd":5},"spent":{"steps":7,"tokens":9000,"cost_usd":0.875},"in_flight":0,"is_spent":false}'
	cp "$sample" budget
	equal "$(agent-budget show budget --json | jq .spent.steps) $(ls)" '0 budget'
	run -2 agent-budget reset budget --json
	run -2 agent-budget show
}

@test "a request that is cancelled is settled at once, by what it had sent" {
	caps '{"max_total_tokens": 100000}'
	serve "$(jq -c '.text = "x" * 40000' <<<"$HANG")"
	duplex --no-tools --budget "$T/budget"
	send "$(user a)"
	eventually has_40000_bytes
	send '{"type":"cancel"}'
	await result
	equal "$(balance '.spent.tokens > 10000')" true
	hang_up 130
}
