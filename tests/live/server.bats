#!/usr/bin/env bats
# What a real server sends: text, usage, tool calls and the end of a reply.
load helpers

@test "a plain answer arrives as deltas that add up to it, with usage" {
	agent-prompt -m 'What is the capital of France? Answer in one word.' | converse --no-tools
	contains "$(agent-render "$T/events")" Paris
	equal "$(jq -j 'select(.type == "delta" and .kind == "text") | .text' "$T/events")" \
		"$(result .output)"
	equal "$(result '.usage | .input_tokens + .cache_read_tokens > 0 and .output_tokens > 0')" true
}

@test "an answer cut at the cap is a failure" {
	agent-prompt -m 'Count from 1 to 100.' >"$T/prompt"
	run -4 converse --no-tools --max-output-tokens 16 <"$T/prompt"
	contains "$(result .error.message)" --max-output-tokens
}

@test "the model calls a tool unaided, and reads its result" {
	local code=$((RANDOM + 40000))
	echo "The door code is $code." >notes.txt
	agent-prompt -m 'Read notes.txt and tell me the door code.' | converse
	contains "$(events tool_result .content "$T/events")" "$code"
	contains "$(result .output)" "$code"
}

@test "a schema does not keep the model from its tools" {
	local code=$((RANDOM + 40000))
	echo "The door code is $code." >notes.txt
	echo '{"type": "object", "properties": {"code": {"type": "integer"}}, "required": ["code"]}' \
		>"$T/schema"
	agent-prompt -m 'Read notes.txt and tell me the door code.' --schema "$T/schema" | converse
	equal "$(result .output.code)" "$code"
}
