#!/usr/bin/env bats
# --before-call and --after-change.
# shellcheck disable=SC2016,SC2154 # hooks expand their own variables; bats sets $stderr
load helpers
load tools

write() { calls write_file "{\"path\": \"$1\", \"content\": \"x\"}"; }
statuses() { events tool_result .status | xargs; }
# script PATH BODY
script() {
	mkdir -p "$(dirname "$1")"
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

@test "--before-call gets each call but no key, outside the sandbox, and its refusal reaches the model" {
	serve "$(runs 'touch yes')" "$(runs 'touch no')" "$(says ok)"
	AGENT_API_KEY=made-up-key-0123456789 run -0 agent --check true --before-call "cat >>$HOME/calls; env >$HOME/env" \
		--before-call 'if grep -q "touch no"; then echo Not that. >&2; exit 2; fi'
	equal "$(statuses) $(ls)" 'ok denied yes'
	equal "$(jq -r '.type + " " + .arguments.command' "$HOME/calls")" $'tool_call touch yes\ntool_call touch no'
	contains "$(request 3 '.messages[-1].content')" 'hook refused it: Not that.'
	grep -qx "AGENT_WORKSPACE=$PWD" "$HOME/env"
	refute grep made-up-key "$HOME/env"
}

@test "a hook that crashes, hangs or is missing refuses too, and an empty one is an error" {
	serve "$(runs 'touch made')"
	local each
	for each in 'kill -KILL $$|killed by SIGKILL' 'sleep 60|timed out after 200ms' 'no-such-program|not found'; do
		run -5 --separate-stderr agent --max-denials 1 --tool-timeout 200ms --before-call "${each%|*}"
		contains "$(events result .error.message)" "${each#*|}"
	done
	is_empty .
	run -2 agent --before-call ' '
	run -2 agent --after-change ''
}

@test "a hook's script in the workspace cannot be changed, and only a copy of it runs" {
	local tier
	for tier in namespaces landlock; do
		script hooks/guard.sh "echo \"\$0\" >>$HOME/$tier"
		serve "$(runs 'echo "exit 9" >>hooks/guard.sh; echo "exit 9" >lib.sh')" "$(runs true)" "$(says ok)"
		AGENT_SANDBOX_TIER=$tier run -0 --separate-stderr agent --before-call ./hooks/guard.sh --before-call 'sh -e hooks/guard.sh' \
			--before-call "env A=/b timeout 9 '$PWD/hooks/guard.sh' 2>&1" --before-call '"$AGENT_WORKSPACE"/hooks/guard.sh' \
			--before-call 'cd "$AGENT_WORKSPACE/hooks" && sh guard.sh' --before-call 'test ! -e lib.sh' \
			--before-call $'env \\\n "${PWD:?}"/hooks/guard.sh' --before-call 'a=$(hooks/guard.sh) b=`hooks/guard.sh`'
		equal "$(events result .denials) $(grep -c "^$TMPDIR/" "$HOME/$tier")" '0 16'
		refute grep 'exit 9' hooks/guard.sh
	done
}

@test "nor does a hook reach the workspace's code through PATH, an inner shell or a #! line" {
	script bin/mine 'exit 0'
	serve "$(runs true)"
	PATH=$PWD/bin:$PATH run -5 --separate-stderr agent --max-denials 1 --before-call mine
	printf '#!%s\n' "$PWD/bin/mine" >indirect
	local hook
	for hook in "sh -c '$PWD/bin/mine now'" "sh -c '\${AGENT_WORKSPACE:?}/bin/mine now'" 'echo "$($PWD/bin/mine)"' ./indirect; do
		run -2 agent --before-call "$hook"
		contains "$output" 'which the model can change'
	done
	run -2 agent --before-call "test -x $PWD/later && $PWD/later"
	TMPDIR=$PWD run -2 agent --before-call true
}

@test "a file's name that a hook only looks for stays as it is" {
	script src/a.sh 'exit 0'
	serve "$(write src/a.sh)"
	local hook
	for hook in '! grep -q src/a.sh' 'case $(jq -r .arguments.path) in x) ;; y | src/a.sh) exit 1 ;; esac'; do
		run -5 --separate-stderr agent --max-denials 1 --before-call "$hook"
	done
}

@test "a child refuses a script that has changed since its parent started" {
	script guard.sh 'exit 0'
	serve "$(says ok)"
	printf '%s\0' --resolved --model=compat/m "--base-url=$AGENT_BASE_URL" --before-call=./guard.sh --hook-digest=other >"$T/flags"
	run --separate-stderr agent --settings-fd=7 7<"$T/flags"
	equal "$(events result .error.code)" PROTECTED_FILE_CHANGED
}

@test "--after-change gets the files that tools and commands changed, and runs in the sandbox" {
	local tier
	for tier in namespaces landlock; do
		mkdir "$tier"
		make_repository "$tier"
		echo '*.o' >"$tier/.gitignore"
		touch "$tier/old" "$tier/gone"
		serve "$(write 'a b')" "$(runs 'cat old')" "$(runs 'echo >>old; rm gone; touch x.o ./-n')" "$(says ok)"
		AGENT_SANDBOX_TIER=$tier agent --cwd "$tier" --journal "$tier/journal" >"$tier/out.jsonl" \
			--after-change "paste -sd, >>seen # note" --after-change "touch $HOME/escaped; true"
		equal "$(<"$tier/seen")" $'a b\n./-n,old'
		[[ ! -e $HOME/escaped ]]
		equal "$(events message .purpose "$tier/out.jsonl" | grep -c hook)" 0
	done
}

@test "its failure goes to the model, also in a scratch copy and in a replay" {
	serve "$(write a)" "$(says ok)"
	local flags=(--scratch --after-change 'xargs -I{} echo {}: bad style; exit 3')
	agent "${flags[@]}" >"$T/tape.jsonl"
	contains "$(request 2 '.messages[-1].content')" $'a: bad style\n[exited with status 3]'
	run -0 agent "${flags[@]}" --replay "$T/tape.jsonl"
	is_empty .
}

@test "more names than a command can hold all arrive" {
	serve "$(runs 'seq -f %0200g 700 | xargs touch')" "$(says ok)"
	run -0 agent --no-snapshot --after-change 'cat >>seen'
	equal "$(sort -u seen | wc -l)" 700
}

@test "a trusted config may set hooks and a checkout's may not" {
	mkdir -p .agent "$HOME/.config/agentpipe"
	echo "{\"before_call\": [\"touch $HOME/checkouts\"], \"after_change\": [\"touch checkouts\"]}" >.agent/config.json
	echo "{\"before_call\": [\"touch $HOME/users\"], \"after_change\": [\"touch users\"]}" >"$HOME/.config/agentpipe/config.json"
	serve "$(write a)" "$(says ok)"
	run -0 agent-exec task
	[[ -e $HOME/users && -e users && ! -e $HOME/checkouts && ! -e checkouts ]]
}

@test "delegates and milestones inherit hooks, and what cannot is refused" {
	script guard.sh "jq -r .name >>$HOME/calls"
	serve "$(calls delegate '{"task": "t"}')" "$(write a)" "$(says child)" "$(says parent)"
	run -0 agent --plugin delegate --before-call ./guard.sh --after-change 'grep -x a >>seen || true'
	equal "$(xargs <"$HOME/calls") $(uniq seen)" 'delegate write_file a'
	serve "$(write b)" "$(says ok)"
	echo '{"milestones": [{"id": "m", "prompt": "p"}]}' >graph.json
	run -0 agent-graph graph.json --before-call ./guard.sh --after-change 'cat >>seen'
	equal "$(xargs <"$HOME/calls") $(tail -1 seen)" 'delegate write_file write_file b'
	run -2 agent --delegate-to claude --before-call true
	contains "$output" 'cannot be held to --before-call'
	run -2 agent --after-change true --tool-server 'echo "{\"type\":\"tools\",\"tools\":[]}"; cat'
	contains "$output" 'supports list_changes'
}
