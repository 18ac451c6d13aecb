#!/usr/bin/env bats
# A sample of tests/provider_soak.py, and the faults that it has found.
load helpers

@test "100 steps with a provider's events at random end in the right answer and cost, in each API" {
	python3 -S "$ROOT/tests/provider_soak.py" 1 2
}

# summarises REPLY...: five long steps fill the window, and these replies follow.
summarises() {
	local steps
	mapfile -t steps < <(jq -cn 'range(5) | {text: ("x " * 8000), calls: [["glob", {pattern: "\(.)"}]]}')
	serve "${steps[@]}" "$FULL" "$@" "$(says notes)"
	run -0 agent --fallback-model compat/spare
}
compactions() { events compaction '"\(.method):\(.kept_steps)"' | xargs; }
FULL='{"status": 400, "body": {"error": {"code": "context_length_exceeded"}}}'

@test "steps that are too long to summarise at once are summarised in parts" {
	for reply in "$FULL" '{"text": "I", "finish": "length"}'; do
		summarises "$reply"
		equal "$(compactions)" 'summary:3 summary:1'
		contains "$(request 9 '.messages[1].content')" notes
	done
}

@test "a summary that is refused, or is a tool call, is asked for again" {
	summarises '{"finish": "content_filter"}'
	equal "$(compactions) $(request 8 .model)" 'summary:1 spare'
	summarises "$(runs true)"
	equal "$(compactions) $(request 8 .model)" 'summary:1 scripted'
}
