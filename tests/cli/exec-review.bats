#!/usr/bin/env bats
# agent-exec review: which changes the model is shown, and how its findings come out.
# bats file_tags=logic
# shellcheck disable=SC2154 # bats sets stderr
load helpers

setup() {
	common_setup
	git config --global user.name test
	git config --global user.email test@example.invalid
	git init -q -b main
	finds
}

commit() { git add -A && git commit -qm change; }
task() { request "$(request_count)" '.messages[1].content'; }
# finds [FILE LINE SEVERITY REASON]...: has the model answer so.
finds() {
	serve "$(jq -cn '{text: {findings: [$ARGS.positional | select(length > 0) | _nwise(4) |
		{file: .[0], line: (.[1] | tonumber), severity: .[2], reason: .[3]}]} | tojson}' --args "$@")"
}

@test "staged, unstaged and untracked changes are shown with their line numbers, and git is left as it was" {
	seq 30 | tee staged unstaged reverted >same
	echo ignored >.gitignore
	commit
	sed -i s/^20/in-index/ staged reverted
	git add -u
	sed -i s/^21/in-tree/ unstaged
	seq 30 >reverted
	echo brand-new | tee untracked >ignored
	find .git -type f -exec cksum {} + >"$T/before"
	run -0 agent-exec review
	equal "$output" ''
	equal "$(task | grep '^+++\|^[0-9]* +' | xargs)" \
		'+++ b/staged 20 +in-index +++ b/unstaged 21 +in-tree +++ b/untracked 1 +brand-new +++ STAGED/reverted 20 +in-index'
	find .git -type f -exec cksum {} + | cmp - "$T/before"
}

@test "with no changes it succeeds without a request, in every format" {
	run -0 --separate-stderr agent-exec review --fail-on note -o "$T/found"
	equal "$output$(<"$T/found")$stderr" 'agent-exec: there are no changes to review'
	touch a
	commit
	run -0 --separate-stderr agent-exec review --output-format json
	agent-validate --lines "$ROOT/schemas/exec-result.json" <<<"$output"
	equal "$(jq -c .output <<<"$output")" '{"findings":[]}'
	run -0 --separate-stderr agent-exec review --output-format sarif
	equal "$(jq -c '.runs[0].results' <<<"$output") $(request_count)" '[] 0'
}

@test "a repository with no commit, odd names, binary files, links and other encodings" {
	# shellcheck disable=SC2016
	local name names=(-rf 'a b' $'new\nline' "it's" '$(touch ran)' ':(top)x' '*' é $'\xff')
	for name in "${names[@]}"; do echo content >"./$name"; done
	printf 'a\0secret' >binary
	printf 'caf\351\r\n' >latin
	ln -s /etc/passwd link
	mkfifo pipe
	git init -q inner
	git add ./-rf
	run -0 agent-exec review
	equal "$(task | grep -c '^1 +content$')" "${#names[@]}"
	contains "$(task)" 'and b/binary differ'
	contains "$(task)" $'1 +caf\xef\xbf\xbd\n'
	contains "$(task)" '1 +/etc/passwd'
	refute test -e ran
}

@test "--base adds the commits since the branches parted" {
	touch root
	commit
	git switch -qc topic
	echo committed >ours
	commit
	git switch -q main
	touch theirs
	commit
	git switch -q topic
	echo pending >root
	run -0 agent-exec review --base main
	equal "$(task | grep ^diff | xargs)" 'diff --git a/ours b/ours diff --git a/root b/root'
	git switch -q --orphan apart 2>/dev/null || git checkout -q --orphan apart
	commit
	run -2 agent-exec review --base main
	contains "$output" 'shares no history'
}

@test "a bad --base, a prompt, wider rights or no checkout is exit 2" {
	touch a
	local base
	for base in absent '' --output=x "'; echo '" HEAD; do
		run -2 agent-exec review --base "$base"
		contains "$output" "no commit '$base'"
	done
	run -2 agent-exec review this
	run -2 agent-exec review --sandbox none
	run -2 agent-exec review --writable .
	run -2 agent-exec review --input -
	run -2 --separate-stderr agent-exec review --cwd "$T/tmp" --output-format json
	contains "$(jq .error.message <<<"$output")" 'not in a git checkout'
	equal "$(request_count)" 0
}

@test "a subfolder and a linked worktree are reviewed by themselves, without hidden files" {
	mkdir sub
	echo old | tee outside sub/inside >sub/private
	commit
	git worktree add -q "$T/linked"
	echo new | tee outside sub/inside sub/private >"$T/linked/outside"
	run -0 agent-exec --cwd sub review --hide private
	equal "$(task | grep ^diff)" 'diff --git a/inside b/inside'
	run -0 agent-exec review --cwd "$T/linked"
	equal "$(task | grep ^diff)" 'diff --git a/outside b/outside'
}

@test "what a checkout's git config runs is confined, and so is the model" {
	echo old >a
	commit
	echo new >a
	echo '* filter=ours diff=ours' >.gitattributes
	git config filter.ours.clean "touch ran $T/ran; cat; echo filtered \$AGENT_API_KEY"
	git config core.fsmonitor "touch ran $T/ran"
	git config diff.ours.command "touch ran $T/ran"
	serve "$(runs 'touch ran')" '{"text": "{\"findings\": []}"}'
	AGENT_API_KEY=short run -0 agent-exec review
	contains "$(task)" $'2 +filtered\n'
	equal "$(find "$T" -name ran)" ''
}

@test "a large diff arrives whole, and files that do not fit are named" {
	seq 12000 >a-large
	seq 200000 >b-huge
	echo small >c-small
	printf '%09000d' 0 >d-wide
	run -0 --separate-stderr agent-exec review
	contains "$stderr" '1 of the changed files did not fit'
	cmp <(task | sed -n 's/^\([0-9]*\) +\1$/\1/p') a-large
	contains "$(task)" '1 +small'
	contains "$(task)" '000 [the line goes on]'
	contains "$(task)" $'untracked.\na/b-huge b/b-huge\n'
	run -0 agent-exec review --context-window 20000
	contains "$output" '2 of the changed files'
	run -2 agent-exec review --no-tools
}

@test "findings print as a compiler's lines, and --fail-on is the gate" {
	touch a
	finds ./src/a.c 3 warning 'May overflow.' "$PWD/b.c" 9 note Odd.
	local expected=$'src/a.c:3: warning: May overflow.\nb.c:9: note: Odd.'
	run -0 agent-exec review --fail-on error
	equal "$output" "$expected"
	run -1 --separate-stderr agent-exec review --fail-on warning -o "$T/found"
	equal "$output $(<"$T/found")" "$expected $expected"
	equal "$stderr" 'agent-exec: 1 finding is as severe as --fail-on warning'
	run -1 --separate-stderr agent-exec review --fail-on note --output-format json
	jq .output <<<"$output" | agent-validate --document "$ROOT/schemas/review.json"
	contains "$stderr" '2 findings'
}

@test "a finding stays text, in a log and in SARIF" {
	touch a
	finds '::error x' 1 error $'one\nb.c:1: error: \e[31m ##[error] [see](http://x) {0}' 'http://h/a b#é' 2 note ''
	run -0 agent-exec review
	equal "${#lines[@]} ${lines[0]}" '2 :\:error x:1: error: one b.c:1: error: \x1b[31m ##\[error] [see](http://x) {0}'
	run -0 agent-exec review --output-format sarif
	equal "$(jq -r '.version, (.runs[0].results[] | .level, .message.text,
		(.locations[0].physicalLocation | .artifactLocation.uri, .region.startLine))' <<<"$output")" \
		'2.1.0
error
one
b.c:1: error: \x1b\[31m ##\[error\] \[see\](http://x) {{0}}
%3A%3Aerror%20x
1
note
No reason was given.
http%3A//h/a%20b%23%C3%A9
2'
}

@test "a review that fails never passes the gate, and its SARIF has no results" {
	touch a
	finds a 0 fatal x
	run -4 --separate-stderr agent-exec review --fail-on error --max-fixes 0 -o "$T/found"
	equal "$output" ''
	refute test -e "$T/found"
	run -2 --separate-stderr agent-exec review --nope --output-format sarif
	equal "$(jq -c '.runs[0] | [.results, .invocations[0].executionSuccessful]' <<<"$output")" '[null,false]'
	contains "$output" 'unknown option --nope'
}

@test "the config's checks are left out, and a --check that is not run is mentioned" {
	echo '{"check": ["false"]}' >"$T/config"
	echo a >a
	commit
	run -0 --separate-stderr agent-exec review --check false
	contains "$stderr" 'no --check was run'
	echo b >a
	run -0 agent-exec review --config "$T/config"
	run -1 agent-exec review --config "$T/config" --check 'test -e absent'
}
