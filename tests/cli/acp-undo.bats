#!/usr/bin/env bats
# agent-acp: /diff, /undo and /redo.
# shellcheck disable=SC2016,SC2034 # backticks are Markdown; acp.bash reads $SESSION
load helpers
load acp

# undoes_after_restart COMMAND FLAG...: the command ends the second turn, and its agent-run.
undoes_after_restart() {
	echo 0 >a
	serve "$(runs 'echo 1 >a')" "$(says one)" "$(runs 'echo 2 >a; touch started; exec sleep 60')" "$(says three)"
	begin --permission smart "${@:2}"
	turn first
	prompt second
	eventually test -e started
	turn /undo
	contains "$(said)" 'A turn is running'
	eval "$1"
	turn /diff
	contains "$(said)" $'-1\n+2\n'
	turn /undo
	equal "$(<a) $(ls)" '1 a'
	echo mine >a
	turn /undo
	contains "$(said)" 'add --force'
	equal "$(<a)" mine
	turn '/undo --force'
	equal "$(<a)" 0
	turn third
	contains "$(request 4 '.messages[-1].content')" 'the user reverted'
}

@test "turns are undone after a change of mode has ended one and restarted agent-run" {
	undoes_after_restart 'choose mode plan'
}

@test "so they are with --no-session, after /exit" {
	undoes_after_restart 'turn /exit' --no-session
}

@test "the snapshot covers additional directories, even one that holds the workspace" {
	mkdir -p project/main notes
	git init -q lib
	echo mine | tee project/a notes/b lib/c
	top=$PWD
	cd project/main
	serve "$(runs 'rm ../a ../../notes/b ../../lib/c; touch d')" "$(says ok)"
	connect --permission full
	open new "\"mcpServers\": [], \"additionalDirectories\": [\"$top/project\", \"$top/notes\", \"$top/lib\"]"
	turn tidy
	run -0 agent-session show "$SESSION"
	equal "$(events snapshot .gaps)" '[]'
	equal "$(events result '[.changes[].path], .discarded.files' | xargs)" "[$top/project/a,d,$top/notes/b,$top/lib/c] [$top/lib/c]"
	turn /undo
	equal "$(cat ../a ../../notes/b ../../lib/c | xargs)$(ls)" 'mine mine mine'
}

@test "a run of the command line is undone and redone, and a replay hides the note to the model" {
	serve "$(runs 'touch made')" "$(says one)" "$(says two)"
	agent-prompt -m make | agent-run --session shared >/dev/null
	connect
	SESSION=shared
	open load
	turn /undo
	[[ ! -e made ]]
	turn /redo
	[[ -e made ]]
	turn next
	contains "$(request 3 '.messages[-1].content')" 'brought back'
	leave
	SESSION='' connect
	open load
	equal "$(updates user_message_chunk .content.text)" 'make next'
}

@test "the editor is told of discarded work, with the file's name as code" {
	git init -q
	echo work >'![x](y)'
	serve "$(runs 'git clean -fq')" "$(says ok)"
	begin --permission full
	turn clean
	contains "$(updates agent_thought_chunk .content.text)" 'discarded uncommitted work: ``` ![x](y) ```'
}

@test "a stored note of an undo reaches the model" {
	serve "$(says one)" "$(says two)"
	agent --session shared >/dev/null
	cp "$ROOT/tests/samples/session-1.jsonl.undone" "$HOME/.local/state/agentpipe/sessions/shared.jsonl.undone"
	connect
	SESSION=shared
	open load
	turn next
	contains "$(request 2 '.messages[-1].content')" 'the user reverted'
}
