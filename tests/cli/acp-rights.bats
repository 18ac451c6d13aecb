#!/usr/bin/env bats
# agent-acp: approvals, questions, modes and config options.
load helpers
load duplex
load acp

ASK=session/request_permission
QUESTIONS='{"questions": [{"text": "Which port?", "options": ["80", "443"]}, {"text": "Why?"},
	{"text": "Which hosts?", "options": ["a", "b"], "multiple": true}]}'
set_mode() { call session/set_mode "\"modeId\": \"$1\""; }
told() { request "$1" '.messages[-1].content'; }

@test "by default a write is asked for, with the text that it replaces" {
	echo old >a.txt
	serve "$(calls read_file '{"path": "a.txt"}' write_file '{"path": "a.txt", "content": "new\n"}')" "$(says ok)"
	begin
	prompt go
	await "$ASK"
	equal "$(requests "$ASK" '[.toolCall | .status, .content[0].oldText, .content[0].newText]')" '["pending","old\n","new\n"]'
	equal "$(requests "$ASK" '[.options[].kind]')" '["allow_once","allow_always","reject_once"]'
	equal "$(<a.txt)" old
	pick 1 once
	equal "$(reply .result.stopReason) $(<a.txt)" 'end_turn new'
	equal "$(updates tool_call_update '.content[]? | select(.type == "diff") | [.oldText]')" '["old\n"]'
}

@test "an approval shows all of a command, and nothing of a file that tools may not see" {
	echo secret >"$T/outside"
	echo secret >hidden
	ln -s "$T/outside" link
	mkfifo fifo
	serve "$(calls write_file '{"path": "link", "content": ""}' write_file '{"path": "fifo", "content": ""}' \
		run_command "{\"command\": \"echo $(printf 'x%.0s' {1..300})\\necho \\u001b[2Kend\"}")" "$(says ok)" \
		"$(calls write_file '{"path": "hidden", "content": ""}')" "$(says ok)"
	begin
	prompt go
	for i in 1 2 3; do pick "$i" no; done
	await_reply
	contains "$(requests "$ASK" '.toolCall.content[0].content.text')" '[2Kend'
	[[ $(requests "$ASK" '.toolCall | .title, .content[0].content.text') != *$'\e'* ]]
	refute grep secret "$OUT"
	leave
	begin --hide hidden
	prompt go
	await "$ASK"
	refute grep secret "$OUT"
}

@test "a checkout's config may hide a file from approvals, but not choose the model or widen rights" {
	mkdir .agent
	echo '{"hide": ["hidden"], "model": "compat/dear", "permission": "smart"}' >.agent/config.json
	echo secret >hidden
	serve "$(calls write_file '{"path": "hidden", "content": ""}')" "$(says ok)"
	unset AGENT_MODEL
	mkdir -p "$HOME/.config/agentpipe"
	echo '{"model": "compat/scripted"}' >"$HOME/.config/agentpipe/config.json"
	begin
	equal "$(chosen model) $(chosen permission)" 'compat/scripted ask'
	set_mode plan
	set_mode default
	prompt go
	await "$ASK"
	refute grep secret "$OUT"
	equal "$(grep -c 'ignoring "model"' "$T/acp-errors")" 1
}

@test "plan mode also drops the checks and writable paths of a config" {
	mkdir out
	echo '{"permission": "off", "writable": ["out"], "check": ["false"]}' >"$T/config.json"
	serve "$(runs 'touch out/made')" "$(says plan)"
	begin --config "$T/config.json"
	set_mode plan
	turn first
	is_empty out
}

@test "anything but a clear yes is a refusal, and the turn goes on" {
	local calls=() i=0
	for n in {1..7}; do calls+=(run_command "{\"command\": \"touch made$n\"}"); done
	serve "$(calls "${calls[@]}")" "$(says ok)"
	begin
	prompt go
	for answer in '"result": {"outcome": {"outcome": "selected", "optionId": "no"}}' \
		'"result": {"outcome": {"outcome": "selected", "optionId": "yes"}}' \
		'"result": {"outcome": {"outcome": "cancelled", "optionId": "once"}}' \
		'"result": {"outcome": "selected", "optionId": "once"}' '"result": null' \
		'"error": {"code": -32601, "message": "no"}' \
		'"error": {"code": 1, "message": "no"}, "result": {"outcome": {"outcome": "selected", "optionId": "once"}}'; do
		respond $((++i)) "$answer"
	done
	equal "$(reply .result.stopReason)" end_turn
	equal "$(ls)" ''
}

@test "a request is withdrawn when it times out or is cancelled, and a late yes does nothing" {
	serve "$(runs 'touch made')" "$(says ok)" "$(runs 'touch made')" "$(says ok)"
	begin --ask-timeout 50ms
	turn a
	equal "$(requests '$/cancel_request' .requestId)" 1
	pick 1 once
	leave
	begin
	prompt b
	await "$ASK"
	notify session/cancel
	pick 1 once
	equal "$(reply .result.stopReason)" cancelled
	turn c
	equal "$(ls)" ''
}

@test "always lasts for the session, through a change of mode, beside the config's rules" {
	echo '{"allow": ["run_command:mkdir"]}' >"$T/config.json"
	serve "$(runs 'touch a')" "$(says ok)" "$(runs 'touch b && mkdir c')" "$(says ok)" "$(runs 'touch d')"
	begin --config "$T/config.json"
	prompt one
	pick 1 always
	await_reply
	equal "$(requests "$ASK" '.options[1].name')" 'Always allow run_command:touch'
	set_mode plan
	set_mode default
	turn two
	open new
	prompt three
	await "$ASK" 2
	equal "$(echo *)" 'a b c'
}

@test "a delegate's calls are shown, and its requests come to the editor" {
	serve "$(calls delegate '{"task": "Make a file"}')" "$(runs 'touch made')" "$(says 'I made it')" "$(says ok)"
	begin --plugin delegate
	prompt go
	pick 1 once
	equal "$(reply .result.stopReason) $(said) $(ls)" 'end_turn ok made'
	equal "$(updates tool_call '[.title]')" '["Delegate: Make a file"] ["touch made"]'
	equal "$(requests "$ASK" .toolCall.toolCallId)" "$(updates tool_call 'select(.kind == "execute") | .toolCallId')"
	equal "$(updates tool_call_update .status)" 'in_progress in_progress completed completed'
}

@test "questions are one form where the client has forms" {
	serve "$(calls ask_user "$QUESTIONS")" "$(says ok)" "$(calls ask_user "$QUESTIONS")" "$(says ok)"
	CAN='"elicitation": {"form": {}}' begin
	prompt go
	respond 1 '"result": {"action": "accept", "content": {"other1": "8080", "answer2": "Because", "answer3": ["a", "b"], "other3": ""}}'
	await_reply
	equal "$(requests elicitation/create '.requestedSchema.properties | map_values(.enum // .items.enum // .type)')" \
		'{"answer1":["80","443"],"other1":"string","answer2":"string","answer3":["a","b"],"other3":"string"}'
	equal "$(told 2 | sed -n 's/The user answers: //p' | paste -sd '|')" '8080|Because|a; b'
	prompt again
	respond 2 '"result": {"action": "decline", "content": {"answer1": "80"}}'
	await_reply
	contains "$(told 4)" 'did not answer'
}

@test "without forms they are put as options, and those that have none are withdrawn" {
	serve "$(calls ask_user "$QUESTIONS")" "$(says ok)" "$(calls ask_user '{"questions": [{"text": "Why?"}]}')" "$(says ok)"
	begin
	prompt go
	pick 1 option2
	pick 2 skip
	await_reply
	equal "$(requests "$ASK" '[.toolCall.title, .options[].name]')" '["Which port?","80","443","Skip"] ["Which hosts?","a","b","Skip"]'
	equal "$(told 2 | sed -n 's/The user answers: //p' | paste -sd '|')" '443|(nothing)|(nothing)'
	turn again
	contains "$(told 4)" 'did not answer'
}

@test "in plan mode the sandbox is read-only, whatever is permitted" {
	mkdir out
	serve "$(runs 'touch out/made')" "$(says plan)" "$(runs 'touch out/made')" "$(says ok)"
	begin --permission off --writable out --check 'test -e out/made'
	set_mode plan
	equal "$(updates current_mode_update .currentModeId)" plan
	turn first
	[[ ! -e out/made ]]
	contains "$(told 1)" 'answer with a plan'
	choose mode default
	equal "$(chosen mode) $(updates current_mode_update .currentModeId)" 'default plan default'
	turn second
	[[ -e out/made && $(told 3) != *plan* ]]
	open load
	equal "$(updates user_message_chunk .content.text)" 'first second'
}

@test "fewer rights outlast the server, and more do not" {
	serve "$(says ok)"
	begin --permission smart
	rights=$HOME/.local/state/agentpipe/sessions/$SESSION.jsonl.rights
	set_mode plan
	turn hi
	choose permission ask
	cmp "$rights" "$ROOT/tests/samples/session-rights-1.json"
	leave
	connect --permission full
	open resume
	equal "$(chosen mode) $(chosen permission)" 'plan ask'
	choose permission off
	leave
	connect --permission listed
	open resume
	equal "$(chosen mode) $(chosen permission)" 'plan listed'
	echo '{"v": 2}' >"$rights"
	open resume
	contains "$(reply .error.message)" 'of a later version'
	agent-session prune --keep 0
	[[ ! -e $rights ]]
}

@test "fewer rights end the turn in progress, and more wait for the next" {
	serve "$(runs "$(lingering 1)")" "$(calls run_command '{"command": "touch a"}' run_command '{"command": "mkdir b"}')" \
		"$(says ok)" "$(runs 'touch c')" "$(says ok)"
	begin --permission smart
	prompt one
	eventually test -e started1
	choose permission ask
	is_stopped 1
	equal "$(chosen permission) $(reply .result.stopReason 2)" 'ask cancelled'
	prompt two
	await "$ASK"
	choose permission smart
	pick 1 no
	pick 2 no
	turn three
	[[ ! -e a && ! -e b && -e c ]]
}

@test "a mode that cannot be enforced, or would lose the conversation, is refused" {
	serve "$(says ok)"
	begin --tool-server "echo '{\"type\": \"tools\", \"tools\": []}'; cat >/dev/null"
	set_mode plan
	contains "$(reply .error.message)" '--sandbox cannot be enforced'
	turn hi
	equal "$(updates current_mode_update .currentModeId)" default
	leave
	begin --no-session
	set_mode plan
	turn hi
	set_mode default
	contains "$(reply .error.message)" 'would lose the conversation'
	equal "$(agent-session list --json | wc -l)" 1
}

@test "the model and the effort change for the next turn, within the provider" {
	echo '{"permission": "listed", "prices": {"compat/small": {"efforts": ["low"]}}}' >"$T/config.json"
	serve "$(says ok)"
	begin --config "$T/config.json"
	equal "$(reply '.result.configOptions | map(.currentValue), [.[2].options[].value]' | paste -sd ' ')" \
		'["default","listed","compat/scripted","default"] ["compat/scripted","compat/small"]'
	choose effort high
	turn one
	choose model compat/small
	equal "$(chosen model) $(chosen effort)" 'compat/small default'
	turn two
	equal "$(request 1 '[.model, .reasoning_effort]') $(request 2 '[.model, .reasoning_effort]')" '["scripted","high"] ["small",null]'
	for choice in 'model openai/m' 'model small' 'effort high' 'permission yes' 'mode wild' 'colour red'; do
		choose "${choice% *}" "${choice#* }"
		failed -32602
	done
}
