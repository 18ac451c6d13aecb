#!/usr/bin/env bats
# --cache, --replay and --budget, with a real model's replies.
load helpers

@test "a run is paid for once, and then served from the cache and from its recording" {
	echo '{"max_steps": 8}' >"$T/budget"
	mkdir first second third
	echo 'The word is juniper.' | tee {first,second,third}/note.txt >/dev/null
	agent-prompt -m 'Read note.txt with read_file, and tell me the word.' >"$T/prompt"
	converse --cwd first --cache "$T/cache" --budget "$T/budget" <"$T/prompt"
	cp "$T/events" "$T/recording"
	contains "$(events tool_result .content "$T/events")" juniper
	local paid repeated
	paid=$(result '[.steps, ([.usage | .input_tokens, .cache_read_tokens, .output_tokens] | add)]')
	repeated=$(result '[.output, .steps, 0]')
	converse --cwd second --cache "$T/cache" --budget "$T/budget" <"$T/prompt"
	equal "$(result '[.output, .reused, .usage.output_tokens]')" "$repeated"
	equal "$(agent-budget show "$T/budget" --json | jq -c '[.spent.steps, .spent.tokens]')" "$paid"
	AGENT_MODEL='' AGENT_BASE_URL='' converse --cwd third --replay "$T/recording" <"$T/prompt"
	equal "$(result '[.output, .reused, .usage.output_tokens]')" "$repeated"
}
