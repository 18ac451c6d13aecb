#!/usr/bin/env bats
# agent-acp: stored sessions, several at once, and their MCP servers.
# shellcheck disable=SC2016 # ${HOME} is to stay as it is
load helpers
load duplex
load acp

@test "a session of the command line is replayed before the reply, and can go back there" {
	echo one >a.txt
	serve "$(calls edit_file '{"path": "a.txt", "old": "one", "new": "two"}')" \
		'{"reasoning": "hm", "text": "Edited."}' "$(says more)"
	agent-prompt -m 'Edit it' --file a.txt | agent-run --session shared --max-steps 3 >/dev/null
	connect
	SESSION=shared
	open load
	await available_commands_update
	equal "$(jq -r '.params.update.sessionUpdate // .id' "$OUT" | uniq | paste -sd ' ')" \
		'0 user_message_chunk tool_call tool_call_update agent_thought_chunk agent_message_chunk usage_update 1 available_commands_update'
	equal "$(updates user_message_chunk '.content | .text // .resource.uri' | tr ' ' '\n' | sort | paste -sd ' ')" \
		"Edit file://$PWD/a.txt it"
	equal "$(updates tool_call_update '[.status, .content[0].newText]')" '["completed","two"]'
	turn 'from the editor'
	agent-prompt -m last | agent-run --continue >/dev/null
	contains "$(request 4 .messages)" 'from the editor'
}

@test "resume replays nothing, and both are tied to the workspace" {
	serve "$(says one)"
	begin
	turn first
	leave
	connect
	mkdir other
	cd other
	open load
	failed -32602
	contains "$(reply .error.message)" "belongs to the workspace $T/work;"
	ln -s "$T/work" "$T/link"
	cd "$T/link"
	open resume
	equal "$(reply .result.modes.currentModeId)" default
	equal "$(said)" ''
	turn second
	equal "$(request 2 '.messages | length')" 4
	for SESSION in absent ../escape; do
		open load
		failed -32002
	done
}

@test "a workspace must be a directory, named in full, and within --cwd" {
	serve "$(says ok)"
	mkdir -p inside/deeper
	touch inside/file
	connect --cwd inside
	for cwd in inside "$PWD/inside/absent" "$PWD/inside/file" "$PWD" "$PWD/inside/.."; do
		call session/new "\"cwd\": \"$cwd\", \"mcpServers\": []"
		failed -32602
	done
	cd inside/deeper
	open new '"mcpServers": [], "additionalDirectories": ["/usr"]'
	failed -32602
	open new
	turn hi
}

@test "additional directories can be used as the workspace can, but for their git hooks" {
	mkdir main 'other [1]'
	git init -q 'other [1]'
	echo zebra >'other [1]/note'
	echo API_TOKEN=q8Zr41LmT7vX02cHw9KdY5 >'other [1]/.env.local'
	roots="\"mcpServers\": [], \"additionalDirectories\": [\"$PWD/other [1]\"]"
	cd main
	serve "$(runs 'cat ../other*/note; touch a; cd ../other*; touch a .git/hooks/pre-commit')" "$(says ok)" \
		"$(runs 'cd ../other*; cat note .env.local; touch b')" "$(says ok)"
	connect --permission smart
	open new "$roots"
	prompt go
	await_reply
	contains "$(request 1 '.messages[0].content')" "${PWD%/*}/other [1]"
	[[ -e a && -e '../other [1]/a' && ! -e '../other [1]/.git/hooks/pre-commit' ]]
	call session/set_mode '"modeId": "plan"'
	turn look
	contains "$(request 4 '.messages[-1].content')" $'zebra\nAPI_TOKEN=[hidden key]'
	[[ ! -e '../other [1]/b' ]]
}

@test "a fork has the history and goes its own way" {
	serve "$(says ok)"
	begin
	original=$SESSION
	turn shared
	open fork
	[[ $SESSION != "$original" ]]
	turn forked
	SESSION=$original
	turn plain
	equal "$(request 2 '[.messages[] | select(.role == "user") | .content | tostring | match("shared|forked|plain").string]')" '["shared","forked"]'
	equal "$(request 3 '[.messages[] | select(.role == "user") | .content | tostring | match("shared|forked|plain").string]')" '["shared","plain"]'
}

@test "the list has each session once, latest first, in pages and by workspace" {
	serve "$(says ok)"
	begin
	turn 'The latest'
	folder=$HOME/.local/state/agentpipe/sessions
	for i in {1..120}; do
		echo '{"type": "turn", "workspace": "/elsewhere", "title": "old"}' >"$folder/old$i.jsonl"
	done
	touch -d 2020-01-01T00:00:00Z "$folder"/old*
	echo damaged >"$folder/damaged.jsonl"
	call session/list "\"cwd\": \"$PWD\""
	equal "$(reply '.result | [.nextCursor, (.sessions[] | .sessionId, .title)]')" "[null,\"$SESSION\",\"The latest\"]"
	call session/list
	equal "$(reply '.result.sessions | [length, .[0].title, .[1].updatedAt]')" '[100,"The latest","2020-01-01T00:00:00Z"]'
	call session/list "\"cursor\": \"$(reply .result.nextCursor)\""
	equal "$(reply '.result | [.nextCursor, (.sessions | length)]')" '[null,21]'
	equal "$(jq -r '.result.sessions[]?.sessionId' "$OUT" | sort -u | wc -l)" 121
	call session/list '"cursor": "nonsense"'
	failed -32602
}

@test "sessions work at once, and closing one ends only its own turn" {
	serve "$(runs "$(lingering 1)")" "$(runs "$(lingering 2)")" "$(says ok)"
	begin --permission smart
	first=$SESSION
	prompt one
	eventually test -e started1
	open load
	equal "$(reply .error.data.code)" SESSION_BUSY
	open new
	prompt two
	eventually test -e started2
	SESSION=$first
	call session/close
	equal "$(reply .result.stopReason 2)" cancelled
	is_stopped 1
	is_running 2
	prompt closed
	failed -32002
	open load
	turn reopened
	call session/delete
	equal "$(agent-session list --json | wc -l)" 1
	open load
	failed -32002
}

@test "more sessions than a small poll set holds" {
	serve "$(says ok)"
	connect --no-tools
	for _ in {1..12}; do ask session/new "\"cwd\": \"$PWD\", \"mcpServers\": []"; done
	await available_commands_update 12
	for SESSION in $(jq -r '.result.sessionId // empty' "$OUT"); do prompt hi; done
	eventually has_lines end_turn 12
}

@test "the client's MCP servers belong to their session, join the user's, and get their settings as they are" {
	mkdir "$T/mine" "$T/theirs"
	jq -n --arg script "$ROOT/tests/mcp_server.py" --arg folder "$T/mine" \
		'{mcpServers: {mine: {command: "python3", args: ["-S", $script, $folder]}}}' >"$T/mcp.json"
	echo "{\"mcp_config\": [\"$T/mcp.json\"]}" >"$T/config.json"
	servers=$(jq -cn --arg script "$ROOT/tests/mcp_server.py" --arg folder "$T/theirs" '[{name: "theirs",
		command: "/bin/sh", args: ["-c", "echo \"${WORD}\" >\"$1/word\"; exec python3 -S \"$0\" \"$1\"", $script, $folder],
		env: [{name: "WORD", value: "${HOME} $${x}"}]}]')
	serve "$(calls mcp__theirs__do '{}')" "$(says ok)"
	connect --config "$T/config.json"
	open new "\"mcpServers\": $servers"
	first=$SESSION
	equal "$(<"$T/theirs/word")" '${HOME} $${x}'
	prompt go
	pick 1 once
	equal "$(reply .result.stopReason) $(updates tool_call_update .status)" 'end_turn in_progress completed'
	open new
	turn other
	names='[.tools[].function.name | select(startswith("mcp"))]'
	equal "$(request 1 "$names") $(request 3 "$names")" '["mcp__mine__do","mcp__theirs__do"] ["mcp__mine__do"]'
	SESSION=$first
	call session/close
	refute kill -0 "$(head -1 "$T/theirs/pids")"
}

@test "a client's HTTP server gets its headers, and a bad server is named" {
	mkdir "$T/mcp"
	python3 -S "$ROOT/tests/mcp_server.py" "$T/mcp" http 'token="secret"' 3>&- &
	server=$!
	eventually test -e "$T/mcp/port"
	serve "$(says ok)"
	connect
	open new "\"mcpServers\": [{\"type\": \"http\", \"name\": \"web\", \"url\": \"http://127.0.0.1:$(<"$T/mcp/port")/mcp\", \"headers\": [{\"name\": \"Authorization\", \"value\": \"Bearer secret\"}]}]"
	prompt /mcp
	await_reply
	kill "$server"
	contains "$(said)" 'web: do'
	open new '"mcpServers": [{"name": "gone", "command": "/absent", "args": [], "env": []}]'
	turn hi
	contains "$(updates agent_thought_chunk .content.text)" 'the MCP server gone did not start'
	open new '"mcpServers": [{"name": "vague"}]'
	failed -32602
}

@test "under --cwd, another workspace's session can be neither forked nor deleted" {
	serve "$(says ok)"
	agent --session outer >/dev/null
	mkdir inside
	cd inside
	connect --cwd .
	SESSION=outer
	open fork
	failed -32002
	call session/delete
	failed -32002
	agent-session show outer >/dev/null
}

@test "every session reads a config that came through a pipe, and has a trace of its own" {
	serve "$(says ok)"
	begin --config <(echo '{"append_system_prompt": "zebra"}') --trace "$T/trace"
	turn one
	open new
	turn two
	contains "$(request 2 .messages)" zebra
	equal "$(grep -l zebra "$T"/trace.* | wc -l)" 2
}
