#!/usr/bin/env bats
# agent-acp with a real model, and an editor that approves what it asks for.
load helpers
load ../cli/acp

teardown() { leave 0 && cat "$OUT"; }

@test "the model writes a file once the editor has seen the diff and approved it" {
	local asked=0
	XDG_STATE_HOME=$T/state begin --max-steps 6 --timeout 30m
	prompt 'Create the file hello.txt with the text: hello'
	until has_reply "$ID"; do
		if has_lines '"method":"session/request_permission"' $((asked + 1)); then
			((asked > 0)) || [[ ! -e hello.txt ]]
			pick $((++asked)) once
		fi
		sleep 0.2
	done
	equal "$(reply .result.stopReason)" end_turn
	grep -qi hello hello.txt
	contains "$(requests session/request_permission .toolCall)" hello.txt
	contains "$(updates tool_call_update .status)" completed
	[[ -n $(said) ]]
}
