#!/usr/bin/env bats
# The native APIs against llama-server's endpoints for them. Run by make check-live.
LIVE_MODEL=${AGENT_MODEL:-} LIVE_URL=${AGENT_BASE_URL:-} LIVE_KEY=${AGENT_API_KEY:-}
load ../cli/helpers
# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=900

setup() {
	common_setup
	[[ $LIVE_URL == http://127.0.0.1:* ]] || skip "the model is not served on loopback"
	curl -qsI -m 5 "$LIVE_URL/health" | grep -qi '^server: llama' || skip "the server is not llama-server"
	export AGENT_BASE_URL=$LIVE_URL AGENT_API_KEY=$LIVE_KEY
}

# One small tool and a system prompt of its own keep the requests short.
calls_a_tool() {
	cat >tools <<-'END'
		#!/bin/sh
		echo '{"type":"tools","tools":[{"name":"get_code","description":"Gives the door code.","parameters":{"type":"object","properties":{"door":{"type":"string"}},"required":["door"]}}]}'
		exec jq -c --unbuffered '{type: "tool_result", id, status: "ok", content: "7351"}'
	END
	chmod +x tools
	cat >prompt <<-'END'
		{"type":"message","role":"system","origin":"agent-run","purpose":"system","content":"Be brief."}
		{"type":"message","role":"user","content":"Call the tool get_code for the front door."}
	END
	run -0 agent-run --model "$1/${LIVE_MODEL#*/}" --tool-server ./tools --allow get_code \
		--max-steps 4 --max-output-tokens 100 --retries 0 <prompt
	contains "$(events tool_call .name)" get_code
	contains "$(events result .output)" 7351
	equal "$(events result '.usage | .input_tokens > 0 and .output_tokens > 0 and .cache_read_tokens > 0')" true
}

@test "anthropic: a call, its result and the answer, with the prefix cached" {
	calls_a_tool anthropic
}

@test "openai: a call, its result and the answer, with the prefix cached" {
	calls_a_tool openai
}
