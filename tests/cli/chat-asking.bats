#!/usr/bin/env bats
# agent-chat: approvals, questions and trust.
load helpers
load chat

ALLOW='allow? [y/a/N]'
# decides TEXT ANSWER: answers the request that shows this text.
decides() { shows "$1" && prompts "$ALLOW" && enter "$2"; }

@test "an approval shows the whole command, and only a yes runs it" {
	serve "$(runs $'touch a\n# \e[2K allow? [y/a/N]')" "$(runs 'touch b')" "$(runs 'touch c')" "$(runs 'touch d')" \
		"$(runs 'touch e')" "$(runs 'touch f')" "$(runs 'touch g')" "$(says ok)"
	chat --permission ask
	enter go
	decides $'asks for run_command:\n  | touch a\n  | # \\x1b[2K allow? [y/a/N]\n' y
	decides '| touch b' ''
	decides '| touch c' 'yes, but call it z'
	shows '| touch d'
	prompts "$ALLOW"
	press C-d
	shows '| touch e'
	prompts "$ALLOW"
	enter /context
	decides 'the window is not known' N
	decides '| touch f' a
	finishes
	equal "$(echo *)" 'a f g'
	equal "$(asked 4)" 'yes, but call it z'
}

@test "an approval shows an edit or an overwritten file as a diff" {
	seq 20 >old
	echo private >"$T/outside"
	ln -s "$T/outside" link
	written() { jq -cn --arg path "$1" --arg content "$2"$'\n' '{calls: [["write_file", {$path, $content}]]}'; }
	serve "$(calls edit_file '{"path": "old", "old": "1\n2\n3", "new": "1\nb\n3", "all": true}')" \
		"$(written old "$(seq 20 | sed '3d; s/17/x/')")" "$(written long "$(seq 100 145)")" "$(written link x)" "$(says ok)"
	chat --permission ask
	enter go
	decides $'  | old\n  |  1\n  | -2\n  | +b\n  |  3\n  | all: true\n' n
	decides $'  | old\n  |  1\n  |  2\n  | -3\n  |  4\n  |  5\n  | ...\n  |  15\n  |  16\n  | -17\n  | +x\n  |  18\n  |  19\ny:' y
	decides $'+139\n  6 more lines' d
	decides '+145' n
	decides $'link (what it holds now is not shown)\n  | +x' n
	finishes
	equal "$(count 'long (new)') $(count private) $(count 'said no') $(wc -l <old)" '2 0 0 19'
}

@test "what was being typed cannot approve a call, nor can a late answer" {
	serve "$(runs "$AWAITS_GO")" "$(runs 'touch a')" "$(says ok)" "$(runs 'touch b')" "$(says ok)"
	chat --permission ask
	enter go
	decides '| until' y
	shows ' run_command, context'
	write y
	prompts 'steer> y'
	touch go
	shows 'finish this line first'
	press Enter
	shows '| touch a'
	prompts "$ALLOW"
	press C-c
	finishes
	serve "$(runs 'touch b')" "$(says ok)"
	chat --permission ask --ask-timeout 4s
	enter go
	prompts "$ALLOW"
	write y
	finishes
	equal "$(echo *)" go
}

@test "a delegate's work and its requests are shown as its own" {
	serve "$(calls delegate '{"task": "make a"}')" "$(runs 'touch a; false')" "$(says made)" "$(says ok)"
	chat --permission ask --plugin delegate --allow delegate
	enter go
	decides $'A delegate asks for run_command:\n  | touch a' y
	finishes
	shows $'> delegate make a\n[call_1_0] > run_command touch a; false'
	shows '[call_1_0]   run_command: error'
	[[ -e a ]]
}

@test "questions take numbers, several of them, or words" {
	serve "$(calls ask_user '{"questions": [{"text": "One?", "options": ["a", "b"]}, {"text": "Some?", "options": ["c", "d", "e"], "multiple": true},
		{"text": "Jobs?", "options": ["2", "4"]}, {"text": "Where?"}, {"text": "Else?"}]}')" "$(says ok)"
	chat --session s
	enter go
	while IFS='|' read -r shown answer; do
		shows "$shown"
		prompts 'answer>'
		enter "$answer"
	done <<-END
		  2 b|1 2
		Pick only one|2
		  3 e|3, 1
		  - 4|2
		Where?|/tmp
		Else?|
	END
	finishes
	run -0 agent-session show s
	equal "$(events answer .answers)" '[["b"],["e","c"],["2"],["/tmp"],[]]'
	run -0 agent-render --format pretty <<<"$output"
	contains "$output" $'> ask_user\n  question: One? [a] [b]\n'
	contains "$output" '  answer: [b] [e] [c] [2] [/tmp]'
}

@test "pretty tells of approvals and steering in a stored stream" {
	run -0 agent-render --format pretty <<-'END'
		{"type":"tool_call","id":"c","name":"run_command","arguments":{"command":"make"}}
		{"type":"permission_request","id":"c","name":"run_command","arguments":{},"rules":[]}
		{"type":"permission_reply","id":"c","decision":"always"}
		{"type":"tool_result","id":"c","status":"ok","content":""}
		{"type":"message","role":"user","origin":"agent-run","purpose":"steer","content":"faster"}
		{"type":"result","status":"succeeded","output":""}
	END
	equal "$output" $'> run_command make\n  needs approval: run_command\n  approved always\nsteered: faster\ndone'
}

# trusts ANSWER: starts a chat in a workspace that has a config, and answers the question.
trusts() {
	mkdir -p .agent
	echo '{"sandbox": "none"}' >.agent/config.json
	terminal agent-chat
	prompts 'Trust this workspace? [y/N]'
	enter "$1"
	prompts 'you>'
}

@test "trust is asked once, and a no leaves the guards up" {
	serve "$(says ok)"
	trusts ''
	shows 'sandbox: "none"'
	shows 'sandbox: workspace.'
	chat
	equal "$(count Trust) $(count 'sandbox: workspace')" '0 1'
	[[ ! -e $HOME/.config ]]
	cd "$T/tmp"
	trusts y
	shows 'sandbox: none.'
	chat
	equal "$(count Trust) $(count 'sandbox: none')" '0 1'
}

@test "only a trusted workspace chooses the model, as the question says" {
	serve "$(says ok)"
	unset AGENT_MODEL
	mkdir -p .agent "$HOME/.config/agentpipe"
	echo '{"model": "compat/mine"}' >"$HOME/.config/agentpipe/config.json"
	echo '{"model": "compat/theirs"}' >.agent/config.json
	terminal agent-chat
	prompts 'Trust this workspace? [y/N]'
	shows 'it may choose the model and its effort'
	enter n
	prompts 'you>'
	equal "$(count '^compat/mine') $(count '^agent-.*config.json')" '1 1'
	rm -r "$HOME/.local/state/agentpipe/chat/untrusted"
	terminal agent-chat
	prompts 'Trust this workspace? [y/N]'
	enter y
	shows 'compat/theirs, sandbox'
}

@test "a yes keeps the layout of the user's config" {
	local config=$HOME/.config/agentpipe/config.json
	serve "$(says ok)"
	mkdir -p "${config%/*}"
	printf '\357\273\277{\r\n  "deny": ["run_command:x"]\r\n}\r\n' >"$config"
	trusts yes
	mkdir "$T/a \"b\""
	cd "$T/a \"b\""
	trusts Y
	equal "$(<"$config")" $'\357\273\277{\r\n  "trusted_workspaces": ['"\"$T/a \\\"b\\\"\",\"$T/work\""$'],\r\n  "deny": ["run_command:x"]\r\n}\r'
}
