# Snapshots, the change list, and agent-session diff, undo and redo.
load helpers

repository() {
	git config --global user.name Test
	git config --global user.email test@example.org
	git init -qb main
	mkdir -p src
	seq 10 >src/a
	printf '%s\n' .env build/ '*.db' >.gitignore
	git add -A
	git commit -qm first
}

# turn COMMAND FLAG...: a run whose model runs this command.
turn() {
	serve "$(runs "sh -c $(jq -rn --arg c "$1" '$c | @sh')")" "$(says Done.)"
	run -0 --separate-stderr agent "${@:2}"
}

state() { git log --all --oneline && git stash list && git status --short && git diff HEAD; }
changes() { events result '[.changes[] | "\(.change) \(.path) \(.added) \(.removed)"] | join(",")'; }
records() { find "$HOME" -path '*/snapshots/records/*.json'; }

@test "uncommitted work that a run discards is reported, and comes back" {
	repository
	echo edited >>src/a
	echo draft >notes
	echo local >app.db
	before=$(state)
	turn 'git checkout -- . && git clean -fdx'
	equal "$(changes)" 'delete app.db 0 1,delete notes 0 1,modify src/a 0 1'
	equal "$(events result .discarded)" '{"files":["app.db","notes","src/a"],"history":false}'
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" 'discarded uncommitted work in app.db, notes, src/a'
	${stderr##*restore it: }
	equal "$(state)" "$before"
	equal "$(<app.db)" local
}

@test "edits, commits, moves and stashes discard nothing" {
	repository
	echo edited >>src/a
	echo draft >notes
	turn 'echo more >>src/a; mv notes moved; git add -A; git commit -qm second; git gc -q'
	equal "$stderr" ''
	echo again >>src/a
	echo draft >new
	turn 'git stash -qu; git rm -q moved'
	equal "$stderr" ''
}

@test "lost commits and stashes are reported, and come back after git gc" {
	repository
	git commit -q --allow-empty -m second
	for text in one two; do echo "$text" >src/a && git stash -q; done
	before=$(state)
	for command in 'git stash drop -q "stash@{1}"' 'rm -rf .git' \
		'git stash clear; git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now'; do
		turn "$command" --sandbox none --permission full
		contains "$stderr" 'discarded git history'
		agent-session undo
		equal "$(state)" "$before"
		git fsck --no-dangling
	done
}

@test "a linked worktree's main repository and a submodule come back" {
	git init -q ../lib
	repository
	git -C ../lib commit -q --allow-empty -m lib
	git -c protocol.file.allow=always submodule -q add ../lib lib
	git commit -qm lib
	turn 'rm -rf lib .git/modules' --sandbox none --permission full
	agent-session undo
	equal "$(git -C lib log --format=%s)" lib
	git worktree add -q ../linked
	cd ../linked
	before=$(state)
	turn 'rm -rf ../work/.git/objects ../work/.git/refs src'
	agent-session undo
	equal "$(state)" "$before"
}

@test "losses in a submodule or in Git LFS are reported, and its moves are none" {
	command -v git-lfs >/dev/null || skip 'git-lfs is not installed'
	git init -q ../lib
	repository
	git lfs install >/dev/null
	git lfs track '*.bin' >/dev/null
	echo large >a.bin
	for name in one two; do
		echo "$name" | tee ../lib/one >"../lib/$name"
		git -C ../lib add .
		git -C ../lib commit -qm "$name"
	done
	git -c protocol.file.allow=always submodule -q add ../lib vendor/lib
	git add -A
	git commit -qm lib
	git -C vendor/lib switch -qc mine
	git -C vendor/lib commit -q --allow-empty -m unpushed
	turn 'git -C vendor/lib checkout -q HEAD~2'
	equal "$(changes) $stderr" 'modify vendor/lib/one 1 1,delete vendor/lib/two 0 1 '
	for command in 'git -C vendor/lib branch -D mine' 'rm -r .git/lfs'; do
		turn "$command"
		equal "$(events result .discarded)" '{"files":[],"history":true}'
		agent-session undo
	done
	echo draft >vendor/lib/notes
	for command in 'git submodule deinit -f --all' 'rm -r vendor'; do
		turn "$command"
		equal "$(events result .discarded)" '{"files":["vendor/lib/notes"],"history":false}'
		agent-session undo
	done
	equal "$(git -C vendor/lib log -1 --format=%s mine) $(<vendor/lib/notes)" 'unpushed draft'
	git lfs fsck
}

# meanwhile DIR COMMAND: the run makes a commit, while the user runs a command in another worktree.
meanwhile() {
	serve "$(runs 'git commit -q --allow-empty -m run; touch started; until rm go; do sleep 0.02; done')" "$(says Done.)"
	agent >"$T/run.jsonl" 3>&- &
	eventually test -e started
	(cd "$1" && eval "$2")
	touch go
	wait $!
}

@test "what the user does in another worktree during a run is not undone" {
	repository
	git commit -q --allow-empty -m second
	git worktree add -q ../linked
	meanwhile ../linked 'echo mine >b; git add b; git commit -q --amend -m mine'
	agent-session undo
	equal "$(git log --format=%s main -1) $(git log --format=%s linked -1) $(git -C ../linked status -s)" 'second mine '
	cd ../linked
	meanwhile ../work 'echo 1 >>src/a; git commit -qa --amend -m again; echo 2 >>src/a; git stash -q; echo 3 >c; git add c'
	equal "$(events result .discarded "$T/run.jsonl")" null
	run -1 agent-session undo
	contains "$output" 'refs/stash may have been changed from another worktree'
	equal "$(git log --format=%s -1) $(git stash list | wc -l)" 'mine 1'
	agent-session undo --force
	equal "$(git log --format=%s main -1) $(git -C ../work status -s) $(git stash list)" 'again A  c '
	git fsck --no-dangling
}

@test "the names of a branch and of git's directory make no difference to an undo" {
	repository
	git init -q --separate-git-dir ../bare
	turn 'git switch -qc objects; echo more >>src/a; git commit -qam second'
	touch -d 2001-02-03 src/a
	git status
	git tag later main
	agent-session undo
	equal "$(git branch) $(git status -s)" '* main '
}

@test "what is left out is named, and so is its deletion" {
	repository
	mkdir -p build node_modules/p
	echo object >build/a.o
	echo code >node_modules/p/index.js
	truncate -s 101M big.db
	turn 'rm -r build big.db node_modules'
	equal "$(events snapshot '[.left_out[] | .path, .reason]')" '["big.db","size","build","generated"]'
	equal "$(events result .left_out_deleted)" '["big.db","build"]'
	run -1 agent-session undo
	contains "$output" 'cannot restore big.db'
	equal "$(<node_modules/p/index.js)" code
}

@test "a file that was left out and only moved comes back" {
	mkdir node_modules
	echo code >node_modules/index.js
	turn 'mv node_modules old'
	agent-session undo
	equal "$(ls)" node_modules
	equal "$(<node_modules/index.js)" code
}

@test "objects above the limit are hard links, which is a gap" {
	repository
	truncate -s 1025M .git/objects/pack/large
	turn 'rm .git/objects/pack/large'
	equal "$(events snapshot .gaps)" '["linked_objects"]'
	agent-session undo
	equal "$(stat -c %s .git/objects/pack/large)" $((1025 << 20))
}

@test "undo leaves a file that has changed since, unless forced, and redo brings that back" {
	echo old | tee a b c >/dev/null
	turn 'echo run | tee a b'
	echo mine | tee b c >/dev/null
	run -1 agent-session undo
	contains "$output" 'b has changed since'
	equal "$(cat a b c)" $'old\nmine\nmine'
	agent-session undo --force
	equal "$(cat a b c)" $'old\nold\nmine'
	agent-session redo
	equal "$(cat a b c)" $'run\nmine\nmine'
}

@test "git status after the run is no later change, but a commit keeps the repository" {
	repository
	turn 'echo run >src/a; git commit -qam run'
	touch -d yesterday src/a
	git status
	agent-session undo
	equal "$(git log --format=%s)" first
	agent-session redo
	git commit -q --allow-empty -m mine
	run -1 agent-session undo
	equal "$(git log --format=%s)" $'mine\nrun\nfirst'
	git fsck
}

@test "undo follows no link out of the workspace" {
	mkdir dir ../outside
	echo inside >dir/file
	turn 'echo changed >dir/file'
	rm -r dir
	ln -s ../outside dir
	run -1 agent-session undo --force
	is_empty ../outside
}

@test "a session's turns are undone together, or one by one" {
	echo 0 >a
	for n in 1 2 3; do turn "echo $n >a; touch new$n" --session work; done
	contains "$(agent-session diff)" $'-0\n+3'
	contains "$(agent-session diff --turn)" $'-2\n+3'
	agent-session undo --turn
	equal "$(cat a && ls)" $'2\na\nnew1\nnew2'
	agent-session undo work
	equal "$(cat a && ls)" $'0\na'
	run -1 agent-session undo --turn
	agent-session redo --turn
	equal "$(<a)" 1
}

@test "a journal's path names its run, and the journal is no change" {
	turn 'touch made' --journal run.jsonl
	equal "$(changes)" 'create made 0 0'
	rm run.jsonl
	turn 'touch second' --journal run.jsonl
	agent-session undo run.jsonl
	equal "$(ls)" $'made\nrun.jsonl'
}

@test "diff gives a patch that git applies, and a summary" {
	repository
	printf 'no newline' >'with space'
	seq 40 >long
	ln -s src link
	git add -A
	turn 'sed -i "2d;7s/$/x/;30a new" long; echo >>"with space"; rm link src/a; echo text >link; echo x >é; chmod +x é .gitignore'
	agent-session diff >../patch
	equal "$(agent-session diff --stat | tail -n 1)" '6 files changed, +5 -14'
	git add -A
	after=$(git write-tree)
	git reset -q
	agent-session undo
	git apply ../patch
	git add -A
	equal "$(git write-tree)" "$after"
}

@test "diff masks secrets, also those of a file that the run deleted" {
	repository
	echo API_TOKEN=made-up-Zq81xPw7 >.env
	turn 'cut -d= -f2 .env >copy; rm .env'
	run -0 agent-session diff
	contains "$output" '+[hidden key]'
	refute contains "$output" Zq81xPw7
}

@test "after kill -9 the end is recorded, and without a recorder undo needs --force" {
	for victims in run both; do
		serve "$(runs 'touch made; sleep 60')"
		agent-run --no-session <<<'{"type":"message","role":"user","content":"hi"}' >/dev/null 3>&- &
		eventually test -e made
		run -75 agent-session undo
		[[ $victims == run ]] || kill -9 "$(pgrep -P $! -x agent-session)"
		kill -9 $!
		if [[ $victims == both ]]; then
			run -1 agent-session undo
			contains "$output" made
			agent-session undo --force
		else
			agent-session undo
		fi
		is_empty .
	done
}

@test "a resumed turn is one turn, without what the user did in between" {
	repository
	echo edited >>src/a
	before=$(state)
	serve "$(runs 'git checkout -- .; echo 1 >both; touch brief; sleep 60')" \
		"$(runs 'echo 2 >>both; rm brief; touch second; sleep 60')" "$(says Done.)"
	for awaited in brief second; do
		agent-run --journal ../run.jsonl <<<'{"type":"message","role":"user","content":"hi"}' >/dev/null 3>&- &
		eventually test -e $awaited
		kill -9 $!
		agent-session diff ../run.jsonl >/dev/null # waits for the end to be recorded
		echo mine >>../mine && cp ../mine mine
	done
	run -0 --separate-stderr agent --journal ../run.jsonl
	equal "$(changes)" 'create both 2 0,create second 0 0,modify src/a 0 1'
	contains "$stderr" 'discarded uncommitted work in src/a'
	contains "$(agent-session diff --turn --stat)" '3 files changed'
	${stderr##*restore it: } --turn
	rm mine
	equal "$(state)" "$before"
}

@test "a file that the run only reads is in the snapshot, and one that it writes is not" {
	turn 'touch made' --no-session
	printf '%s\n' "$output" >recording.jsonl
	rm made
	run -0 agent --replay recording.jsonl --journal run.jsonl
	equal "$(events snapshot .files)" 1
}

@test "a run that overlapped another needs --force" {
	serve "$(runs 'touch waiting; until [ -e other ]; do sleep 0.05; done')" "$(runs 'touch other')" "$(says Done.)"
	agent --session slow >/dev/null 3>&- &
	eventually test -e waiting
	agent --session quick >/dev/null
	wait $!
	run -1 agent-session undo slow
	contains "$output" 'the run quick worked here at the same time'
	equal "$(ls)" $'other\nwaiting'
}

@test "tools cannot reach the store, even if the state directory is in the workspace" {
	for tier in landlock namespaces; do
		for place in "$T/state-$tier" "$PWD/state-$tier"; do
			echo precious >file
			export XDG_STATE_HOME=$place AGENT_SANDBOX_TIER=$tier
			apart=/var/tmp/agentpipe-$EUID-$(printf %s "$place/agentpipe" | sha256sum | cut -c1-16)
			turn "rm file; grep -r precious $place $apart; rm -rf $place/agentpipe/* $apart" --no-session
			refute contains "$(events tool_result .content)" precious
			refute contains "$(events tool_result .content)" matches
			agent-session undo
			equal "$(<file)" precious
			[[ $place == "$PWD"/* ]] && store=$apart || store=$place/agentpipe/snapshots
			equal "$(stat -c %a "$store")" 700
			rm -r "$store"
		done
	done
}

@test "runs share what is stored, and pruning by age frees it" {
	head -c 1M /dev/urandom >data
	turn 'touch a'
	turn 'touch b data'
	equal "$(find "$HOME" -path '*/packs/*' -size +900k | wc -l)" 1
	agent-session prune
	agent-session undo
	records | xargs sed -i -E 's/"(started|ended)":[0-9]+/"\1":1/g'
	touch -d yesterday "$HOME/.local/state/agentpipe/snapshots/lock"
	rm data
	turn 'rm a'
	equal "$(records | wc -l)" 1
	equal "$(find "$HOME" -path '*/packs/*' -size +900k)" ''
	agent-session undo
	equal "$(ls)" a
}

@test "without room for a snapshot the run says so, and goes on" {
	mkdir -p "$HOME/.local/state/agentpipe"
	touch "$HOME/.local/state/agentpipe/snapshots"
	turn 'touch made'
	contains "$stderr" 'no snapshot can be made'
	equal "$(events snapshot .gaps)" '["snapshot"]'
	equal "$(ls)" made
}

@test "extended attributes come back with a file" {
	echo text >file
	python3 -c 'import os; os.setxattr("file", "user.note", b"kept")' || skip 'no extended attributes here'
	turn 'rm file'
	agent-session undo
	equal "$(python3 -c 'import os; print(os.getxattr("file", "user.note"))')" "b'kept'"
}

@test "a stored snapshot of format 1 still opens" {
	[[ $(printf '\1\0' | od -An -tu2) -eq 1 ]] || skip 'the sample is little-endian'
	mkdir -p "$HOME/.local/state/agentpipe"
	cp -r "$ROOT/tests/samples/snapshots-1" "$HOME/.local/state/agentpipe/snapshots"
	contains "$(agent-session diff sample)" $'--- a/src/a\n+++ b/src/a\n@@ -1,1 +1,1 @@\n-old\n+new'
}

@test "a stored note of an undo goes with its session" {
	sessions=$HOME/.local/state/agentpipe/sessions
	serve "$(says ok)"
	agent --session s >/dev/null
	cp "$ROOT/tests/samples/session-1.jsonl.undone" "$sessions/s.jsonl.undone"
	agent-session prune --keep 0
	is_empty "$sessions"
}

@test "random runs, killed at random moments, are undone exactly" {
	python3 -B "$ROOT/tests/undo_property.py" 1 8
}
