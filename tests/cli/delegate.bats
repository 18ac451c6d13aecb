load helpers
load duplex

task() { jq -cn --arg task "$1" '{$task}'; }
hands_over() { calls delegate "$(task "$1")"; }
tool_names() { request "$1" '[.tools[].function.name] | map(select(. == "delegate")) | length'; }
child_events() { events child "select(.event.type == \"$1\") | .event | $2" "${3:-}"; }

@test "it is off until named" {
	serve "$(hands_over x)" "$(says ok)"
	run -0 agent
	contains "$(events tool_result .content)" 'no tool named delegate'
}

@test "a child has its own context and session, and what it does and spends is the parent's" {
	serve "$(hands_over 'write it')" "$(calls write_file '{"path": "f", "content": "x"}')" "$(says written)" "$(says ok)"
	mkdir -p "$HOME/.config/agentpipe"
	echo '{"check": "echo >>checks", "trace": "'"$T"'/trace"}' >"$HOME/.config/agentpipe/config.json"
	run -0 agent --plugin delegate --max-steps 5 --append-system-prompt 'Be brief.'
	equal "$(request 2 '.messages[1:] | map(.content)')" '["write it\n\nBe brief."]'
	equal "$(tool_names 1) $(tool_names 2) $(request 4 '.messages[-1].content')" '1 0 written'
	equal "$(events file_change .path) $(events result .steps) $(wc -l <checks)" 'f 4 1'
	equal "$(events result .usage.output_tokens)" "$((2 * $(child_events result .usage.output_tokens)))"
	equal "$(child_events run_start .parent_session_id)" "$(events result .session_id)"
	equal "$(agent-session list --json | wc -l)" 2
	local parent
	parent=$(events result .session_id)
	run -0 agent --continue
	equal "$(events result .session_id)" "$parent"
}

@test "several run at once, and share the steps that are left" {
	local meet='mktemp here.XXX; until [ $(ls here.* | wc -l) = 3 ]; do sleep 0.05; done'
	serve "$(calls delegate "$(task a)" delegate "$(task b)" delegate "$(task c)")" \
		"$(runs "$meet")" "$(runs "$meet")" "$(runs "$meet")" "$(says ok)"
	run -0 agent --plugin delegate --max-steps 5 --timeout 60s
	equal "$(child_events result .error.code | xargs) $(request_count)" 'STEP_LIMIT STEP_LIMIT STEP_LIMIT 5'
	equal "$(child_events tool_result .status | xargs) $(events tool_result .status | xargs)" 'ok ok ok error error error'
}

@test "no child starts without a step for it, a task or a listed agent" {
	serve "$(calls delegate '{}' delegate '{"task": "x", "agent": "codex"}' delegate "$(task a)")" "$(says ok)"
	run -0 agent --plugin delegate --max-steps 2
	equal "$(events tool_result .status | xargs) $(request_count)" 'error error error 2'
}

@test "a child has the parent's rights, and its tools have no key" {
	mkdir open
	echo '{"allowlist": ["run_command"]}' >policy
	serve "$(hands_over x)" "$(calls write_file '{"path": "open/a", "content": ""}' run_command '{"command": "touch b open/c; env"}' run_command '{"command": "rm -f z"}')" "$(says ok)"
	AGENT_API_KEY=short-key run -0 agent --plugin delegate --policy policy --writable open --deny run_command:rm
	equal "$(child_events tool_result .status | xargs) $(echo open/* b*)" 'denied ok denied open/c b*'
	refute contains "$output" short-key
	equal "$(jq -r .headers.authorization "$T/server/requests" | uniq)" 'Bearer short-key'
	serve "$(hands_over x)" "$(says ok)"
	run -0 agent --plugin delegate --deny delegate
	equal "$(events tool_result .status)" denied
}

@test "--delegate-depth bounds the levels" {
	serve "$(hands_over 1)" "$(hands_over 2)" "$(says ok)"
	run -0 agent --plugin delegate --delegate-depth 2
	equal "$(tool_names 1) $(tool_names 2) $(tool_names 3) $(events result .steps)" '1 1 0 5'
}

@test "children and their commands end with the parent, however it ends" {
	for signal in TERM KILL; do
		serve "$(hands_over x)" "$(runs "$(lingering $signal)")"
		agent-run --plugin delegate <<<"$(user hi)" >/dev/null 2>&1 3>&- &
		eventually test -e started$signal
		is_running $signal
		kill -$signal $!
		eventually is_stopped $signal
	done
	serve "$(hands_over x)" "$(runs "$(lingering)")"
	run -6 agent --plugin delegate --timeout 1s
	is_stopped
}

@test "a child's approvals and questions go to the parent's user, and cancel ends it" {
	serve "$(hands_over x)" "$(runs 'touch 1')" "$(calls ask_user '{"questions": [{"text": "Go?"}]}')" "$(says child)" \
		"$(runs 'touch 2')" "$(hands_over y)" "$(runs "touch 3; sh -c '$(lingering)'")"
	duplex --plugin delegate --permission ask
	send "$(user a)"
	decide always
	await question
	send "$(events question '{type: "answer", id, answers: ["go"]}' "$OUT")"
	decide once 2
	eventually test -e started
	send '{"type":"cancel"}'
	await result
	is_stopped
	hang_up 130
	equal "$(echo [0-9]) $(request 4 '.messages[-1].content' | tail -1)" '1 2 3 The user answers: go'
	equal "$(seen permission_request '.id | contains("/")')" 'true true'
}

@test "what a child cannot be held to is refused before the run" {
	serve "$(says ok)"
	run -2 agent --plugin delegate --scratch
	for flag in --max-total-tokens=9 --deny=grep --track-reads; do
		run -2 agent --delegate-to codex $flag
		contains "$output" "cannot be held to ${flag%=*}"
	done
	refute test -s "$T/server/requests"
}

@test "a bridged agent comes from the parent's config, and gets no tool that no rule names" {
	echo '{"bridges": {"mine": {"argv": ["echo", "{rights}"],
		"allow": {"names": {}, "some": [], "none": ["no tools"]}}}}' >"$T/config.json"
	local flag
	for flag in --permission=listed --sandbox=none; do
		serve "$(calls delegate '{"task": "look", "agent": "mine"}')" "$(says ok)"
		run -0 --separate-stderr agent --config "$T/config.json" --delegate-to mine "$flag"
		equal "$(events tool_result .content)" 'no tools'
	done
}

@test "--continue passes over a child's session" {
	serve "$(says mine)" "$(calls delegate '{"task": "look"}')" "$(says child)" "$(says parent)"
	run -0 agent --session own
	run -0 agent --plugin delegate --journal "$T/journal"
	run -0 agent --continue
	equal "$(events result .session_id)" own
}
