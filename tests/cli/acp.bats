#!/usr/bin/env bats
# agent-acp: the connection, prompts and updates.
# shellcheck disable=SC2016 # backticks are Markdown
load helpers
load duplex
load acp

@test "it speaks version 1 whatever is asked for, and a reply streams as one message" {
	serve '{"reasoning": "hm", "text": "Héllo there."}'
	connect --context-window 9000
	call initialize '"protocolVersion": 2'
	equal "$(reply '.result | [.protocolVersion, .agentInfo.name, (.agentCapabilities.sessionCapabilities | keys)]')" \
		'[1,"agentpipe",["additionalDirectories","close","delete","fork","list","resume"]]'
	open new
	turn 'Say hello'
	equal "$(said)" 'Héllo there.'
	equal "$(updates agent_message_chunk .messageId | tr ' ' '\n' | uniq | wc -l)" 1
	equal "$(updates agent_thought_chunk .content.text | tr -d ' ')" hm
	equal "$(updates usage_update '[.used > 0, .size]')" '[true,9000]'
	equal "$(updates session_info_update .title)" 'Say hello'
	equal "$(updates user_message_chunk .)" ''
}

@test "without deltas the whole message is sent, and the cost is the session's" {
	serve '{"text": "one", "usage": {"prompt_tokens": 1000, "completion_tokens": 0}}'
	echo '{"prices": {"compat/scripted": {"input": 1000, "output": 1}}}' >"$T/config.json"
	begin --no-deltas --config "$T/config.json"
	turn a
	turn b
	equal "$(said)" oneone
	equal "$(updates usage_update '[.used, .cost.amount, .cost.currency]')" '[1000,1,"USD"] [1000,2,"USD"]'
}

@test "links, embedded context and images reach the model, and no link is opened" {
	serve "$(says ok)"
	echo unopened >'a b.c'
	begin
	call session/prompt '"prompt": [{"type": "text", "text": "Look at"}, {"type": "text", "text": " "},'"$(
		printf '{"type": "resource_link", "name": "x", "uri": "file://%s/a%%20b.c"},' "$PWD"
		printf '{"type": "resource", "resource": {"uri": "file://%s/d.c#L1:2", "text": "unsaved text"}},' "$PWD"
	)"'{"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}]'
	equal "$(reply .result.stopReason)" end_turn
	sent=$(request 1 '.messages[-1]')
	contains "$sent" '`a b.c`'
	contains "$sent" 'd.c#L1:2'
	contains "$sent" 'unsaved text'
	contains "$sent" 'data:image/png;base64,iVBORw0KGgo='
	[[ $sent != *unopened* ]]
}

@test "a prompt that no model could read is refused, and the session goes on" {
	serve "$(says ok)"
	begin
	for prompt in '[]' '"hi"' '[{"type": "text", "text": " "}]' '[{"type": "text"}]' '[7]' \
		'[{"type": "audio", "mimeType": "audio/wav", "data": "AA=="}]' \
		'[{"type": "image", "mimeType": "image/png", "data": "not base64!"}]' \
		'[{"type": "resource", "resource": {"uri": "x:y", "mimeType": "application/pdf", "blob": "AA=="}}]'; do
		call session/prompt "\"prompt\": $prompt"
		failed -32602
	done
	contains "$(reply .error.message)" 'prompt[0]: a model reads text and PNG'
	turn hi
	equal "$(request_count)" 1
}

@test "tool calls have their kind, location, diff and output; the plan and checks show too" {
	printf 'one\n```\n' >a.txt
	serve "$(calls read_file '{"path": "a.txt", "offset": 2}' edit_file '{"path": "a.txt", "old": "one", "new": "two"}' \
		edit_file '{"path": "a.txt", "old": "absent", "new": "x"}' run_command '{"command": "echo hi"}' \
		todo '{"items": [{"text": "Edit", "status": "completed"}]}')" "$(says 'done')"
	begin --permission smart --plugin todo --check 'grep -q two a.txt'
	turn go
	equal "$(updates tool_call '[.title, .kind]')" \
		'["Read a.txt","read"] ["Edit a.txt","edit"] ["Edit a.txt","edit"] ["echo hi","execute"] ["todo","other"] ["Check: grep -q two a.txt","execute"]'
	equal "$(updates tool_call 'select(.kind == "read") | .locations')" "[{\"path\":\"$PWD/a.txt\",\"line\":2}]"
	equal "$(updates tool_call_update .status)" \
		'in_progress completed in_progress completed in_progress failed in_progress completed in_progress completed'
	equal "$(updates tool_call_update '.content[]? | select(.type == "diff")')" \
		"{\"type\":\"diff\",\"path\":\"$PWD/a.txt\",\"oldText\":\"one\",\"newText\":\"two\"}"
	contains "$(updates tool_call_update '[.content[0].content.text]')" '```\n````"]'
	equal "$(updates plan '.entries[] | [.content, .status]')" '["Edit","completed"]'
}

@test "ids of calls stay unique when the server repeats them" {
	local event='{"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "c", "function": {"name": "glob", "arguments": "{\"pattern\": \"*\"}"}}]}, "finish_reason": "tool_calls"}]}'
	serve "{\"events\": [$event]}" "$(says one)" "{\"events\": [$event]}" "$(says two)"
	begin
	turn a
	open resume
	turn b
	read -r first second <<<"$(updates tool_call .toolCallId)"
	[[ $first == c && $second == c-* ]]
	equal "$(updates tool_call_update 'select(.status == "completed") | .toolCallId')" "$first $second"
}

@test "each way for a turn to end has its stop reason or its error" {
	serve '{"text": "cut", "finish": "length"}' '{"text": "", "finish": "content_filter"}' \
		"$(calls glob '{"pattern": "*"}')" "$(calls give_up '{"reason": "no way"}')" \
		'{"status": 401, "body": {}}' "$(says fine)"
	begin --max-steps 1
	turn a max_tokens
	turn b refusal
	turn c max_turn_requests
	prompt d
	equal "$(reply '.error | [.code, .data.code, .message]')" '[-32603,"GAVE_UP","the model gave up: no way"]'
	prompt e
	failed -32000
	turn f
}

@test "a retry starts a new message, with a notice" {
	serve '{"text": "half", "finish": null, "then": "cut"}' "$(says whole)"
	CAN='"session": {"notices": {}}' begin
	turn hi
	equal "$(updates agent_message_chunk .messageId | tr ' ' '\n' | uniq | wc -l)" 2
	contains "$(updates notice .title)" 'The reply above is void.'
}

@test "a cancel stops the command and the queue, and the session goes on" {
	serve "$(runs "$(lingering 1)")" "$(says again)"
	begin --permission smart
	prompt first
	prompt second
	eventually test -e started1
	notify session/cancel
	equal "$(reply .result.stopReason 2) $(reply .result.stopReason 3)" 'cancelled cancelled'
	is_stopped 1
	equal "$(updates tool_call_update .status)" 'in_progress failed'
	turn third
	equal "$(request_count)" 2
}

@test "steering reaches the running turn, and the queue can be listed and changed" {
	serve "$(runs 'until [ -e go ]; do sleep 0.02; done')" "$(says one)" "$(says two)"
	begin --permission smart
	equal "$(reply '.result.agentCapabilities._meta.agentpipe.methods | length' 0)" 4
	call _agentpipe/steer "$(text early)"
	failed -32600
	prompt first
	await tool_call
	call _agentpipe/queue/add "$(text kept)"
	call _agentpipe/queue/add "$(text removed)"
	call _agentpipe/queue/remove "\"id\": \"$(reply .result.id)\""
	prompt withdrawn
	notify '$/cancel_request' "\"requestId\": $ID"
	equal "$(reply .result.stopReason)" cancelled
	call _agentpipe/queue/list
	equal "$(reply '[.result.queue[].prompt[0].text]')" '["kept"]'
	call _agentpipe/steer "$(text 'be brief')"
	touch go
	await _agentpipe/queue/done 2
	equal "$(requests _agentpipe/queue/done .stopReason)" 'cancelled end_turn'
	equal "$(updates user_message_chunk .content.text)" 'be brief kept'
	contains "$(request 2 '.messages[-1]')" 'be brief'
	equal "$(request_count)" 3
}

@test "mcode's methods steer, and list, change, delete and promote what is queued" {
	serve "$(runs 'until [ -e go ]; do sleep 0.02; done')" "$(says one)" "$(says two)"
	begin --permission smart
	equal "$(reply '.result._meta["minimax-code/extensions"].methods | length' 0)" 6
	prompt first
	await tool_call
	call mcode/session/steer '"text": " "'
	failed -32602
	for word in kept deleted promoted; do
		call mcode/session/queue/enqueue "\"text\": \"$word\""
		items+=("\"itemId\": \"$(reply .result.itemId)\"")
	done
	equal "$(reply .result.position)" 3
	call mcode/session/queue/update "${items[0]}, \"text\": \"changed\""
	for content in deleted null; do
		call mcode/session/queue/delete "${items[1]}"
		equal "$(reply .result.item.content)" $content
	done
	call mcode/session/queue/steer "${items[2]}"
	running=$(reply .result.turnId)
	call mcode/session/steer '"text": "brief"'
	equal "$(reply '.result | "\(.turnId) \(.mode)"')" "$running steered"
	call mcode/session/queue/list
	equal "$(reply '[.result.items[].content]')" '["changed"]'
	touch go
	await _agentpipe/queue/done 3
	equal "$(updates user_message_chunk .content.text)" 'promoted brief changed'
	equal "$(request 3 '.messages[-1].content' | grep -c changed) $(request_count)" '1 3'
}

@test "slash commands need no model, and a sentence with a slash is no command" {
	serve "$(says ok)"
	begin
	await available_commands_update
	contains "$(updates available_commands_update '[.availableCommands[].name] | join(" ")')" 'help model todo'
	for command in /help /status /compact /cancel /exit /quit /new /nonsense '/model other'; do
		turn "$command"
	done
	contains "$(said)" "workspace  $PWD"
	contains "$(said)" 'There is nothing to compact.'
	contains "$(said)" 'There is no command /nonsense'
	contains "$(said)" 'start a new one there'
	equal "$(updates config_option_update '.configOptions[2].currentValue')" compat/other
	[[ ! -s $T/server/requests ]]
	turn '/tmp is full'
	equal "$(request 1 .model)" other
}

@test "a compaction is shown in the way that the client can" {
	serve "$(says "$(printf 'word %.0s' {1..400})")" "$(says two)" "$(says 'the gist')"
	CAN='"session": {"compaction": {}}' begin
	turn a
	turn b
	turn /compact
	equal "$(updates compaction_update '[.status, .summary[0].text]')" '["completed","the gist"]'
}

@test "malformed and oversized messages get errors, and the server lives on" {
	serve "$(says ok)"
	begin
	printf '%s\n' 'nonsense' $'"\xff"' '' '[]' '7' '{"id": {}, "method": "x"}' '{"id": "a"}' \
		'{"id": "b", "method": "session/prompt", "params": {"cut' '{"id": "c", "method": "nothing"}' \
		'{"id": "d", "method": "session/prompt"}' '{"id": "e", "method": "session/prompt", "params": {"sessionId": "x"}}' \
		'{"method": "nothing"}' '{"method": "session/new"}' '{"id": 99, "result": {}}' >&7
	{
		printf '{"jsonrpc": "2.0", "id": "f", "method": "session/prompt", "params": "'
		head -c 40M /dev/zero | tr '\0' x
		printf '"}\n\xef\xbb\xbf{"id": "g", "method": "session/list"}\r\n'
	} >&7
	turn hi
	equal "$(jq -r 'select(.id | type != "number") | select(.method == null) | "\(.id):\(.error.code)"' "$OUT" | paste -sd ' ')" \
		'null:-32700 null:-32700 null:-32600 null:-32600 null:-32600 a:-32600 b:-32700 c:-32601 d:-32602 e:-32002 f:-32600 g:null'
	grep -q 'longer than the limit of 32 MiB' "$OUT"
}

@test "however the editor or the server goes, the commands go too" {
	serve "$(runs "$(lingering 1)")"
	for how in stdin TERM KILL; do
		rm -f started1
		begin --permission smart
		prompt go
		eventually test -e started1
		case $how in
		stdin) leave && is_stopped 1 && contains "$(agent-session list --json)" '"state":"cancelled"' ;;
		TERM) kill "$ACP_PID" && leave 143 && is_stopped 1 ;;
		KILL) kill -KILL "$ACP_PID" && leave 137 && eventually is_stopped 1 ;;
		esac
	done
}

@test "it ends when nobody reads, though stdin stays open" {
	mkfifo "$T/in"
	run bash -c 'agent-acp 0<>"$1" | true; echo "${PIPESTATUS[0]}"' - "$T/in"
	equal "$output" 141
}

@test "requests that are piped in are answered" {
	serve "$(says ok)"
	run -0 agent-acp <<<"{\"id\": 0, \"method\": \"session/new\", \"params\": {\"cwd\": \"$PWD\"}}"
	contains "${lines[0]}" '"id":0,"result":{"sessionId"'
}

@test "when agent-run dies, that turn fails and the next has the conversation" {
	serve "$(runs "$(lingering 1)")" "$(says back)"
	begin --permission smart
	prompt first
	eventually test -e started1
	kill -KILL "$(pgrep -P "$ACP_PID")"
	equal "$(reply .error.message)" 'agent-run was killed by SIGKILL'
	equal "$(updates tool_call_update .status)" 'in_progress failed'
	turn second
	equal "$(request 2 '[.messages[].role]')" '["system","user","assistant","tool","user"]'
}

@test "without a key it asks for a login, which the same command line can do" {
	serve "$(says ok)"
	flags=(--model openai/m --base-url "$AGENT_BASE_URL")
	CAN='"auth": {"terminal": true}' connect "${flags[@]}"
	equal "$(reply '.result.authMethods[] | [.id, .type, .args]')" '["login","terminal",["login"]]'
	call initialize '"protocolVersion": 1'
	equal "$(reply '.result.authMethods[] | [.id, .type]')" '["login",null]'
	open new
	failed -32000
	contains "$(reply .error.message)" 'agent-exec login openai'
	call authenticate '"methodId": "login"'
	failed -32000
	agent-acp "${flags[@]}" login <<<sk-dummy-0123456789abcdef
	call authenticate '"methodId": "login"'
	equal "$(reply .result)" '{}'
	open new
	turn hi
	equal "$(jq -r .headers.authorization "$T/server/requests")" 'Bearer sk-dummy-0123456789abcdef'
}

@test "a bad setup is told to the editor, and bad flags to stderr" {
	connect
	open new
	equal "$(reply '.error | [.code, .data.code]')" '[-32603,"BAD_CONFIG"]'
	contains "$(reply .error.message)" 'no model is chosen'
	for flag in --continue --session=x --journal=x --scratch --cwd=absent --nonsense prompt; do
		run -2 --separate-stderr agent-acp "$flag" </dev/null
		equal "$output" ''
	done
}
