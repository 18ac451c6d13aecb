#!/usr/bin/env bats
# agent-graph -j: copies, merges and conflicts.
# shellcheck disable=SC2154 # run sets stderr
load helpers
load graph

setup() {
	common_setup
	serve_scripts
	seq 20 >shared
}

is_recorded() { grep -q "\"id\":\"$1\",\"status\":\"$2\"" .graph.json.state/log 2>/dev/null; }

# overlap CHECK-A COMMAND-A CHECK-B COMMAND-B [AGAIN-B] [-- FLAG...]: b does its work, then a does its
# own and is merged, and only then does b finish.
overlap() {
	milestone a '' "$1" "await $T/b-worked" "run $2" 'say did a'
	milestone b '' "$3" "run $4" "touch $T/b-worked" "await $T/a-merged" 'say did b' again "run ${5:-false}" 'say redid b'
	start_graph -j 2 "${@:7}"
	eventually is_recorded a 'done'
	${MEANWHILE:-}
	touch "$T/a-merged"
}

finished() {
	ends_with "$1"
	output=$(<"$T/out.jsonl")
}

steps_of() { events milestone "select(.id == \"$1\") | .status" | paste -sd ' '; }

@test "independent milestones run at once, no more than -j, and what needs them sees all their work" {
	milestone a '' 'test -e a.txt' "touch $T/a" "await $T/b" 'run echo a >a.txt' 'say made a'
	milestone b '' 'test -e b.txt' "touch $T/b" "await $T/a" 'run echo b >b.txt' 'say made b'
	makes c
	milestone join 'a b c' 'test -s all' 'run cat a.txt b.txt c.txt >all' 'say joined'
	run -0 --separate-stderr graph -j 2
	equal "$(paste -sd ' ' all) $stderr" 'a b c '
	equal "$(steps_of a), $(steps_of join)" 'started queued merging done, started done'
	[[ $(steps) == 'a:started b:started '?:queued* ]]
	contains "$(told join)" $'## b\nmade b'
	equal "$(find . -path ./.graph.json.state -prune -o -type f -print | sort | paste -sd ' ')" \
		'./a.txt ./all ./b.txt ./c.txt ./graph.json ./shared'
	agent-validate --lines "$ROOT/schemas/graph-state.json" .graph.json.state/log
}

@test "a milestone starts as soon as its needs are merged, while a slower one is still at work" {
	makes fast
	milestone slow '' 'test -e slow.txt' 'run touch slow.txt' "await $T/next" 'say done'
	milestone next fast 'test -s next.txt' 'run cp fast.txt next.txt' "touch $T/next" 'say done'
	run -0 graph -j 2
	equal "$(echo ./*.txt) $(started)" './fast.txt ./next.txt ./slow.txt fast slow next'
}

@test "changes to different parts of one file are both kept" {
	overlap true "sed -i 2s/$/a/ shared" true "sed -i 19s/$/b/ shared"
	finished 0
	equal "$(grep '[ab]' shared | paste -sd ' '), $(steps_of b)" '2a 19b, started queued merging done'
}

@test "a copy does not see what is merged while it is in use" {
	milestone a '' true "await $T/b-started" 'run sed -i 2s/$/a/ shared; touch a.txt' 'say did a'
	milestone b '' true "touch $T/b-started" "await $T/a-merged" 'run sed -i 19s/$/b/ shared; echo *.txt >seen' 'say did b' again 'say redid b'
	start_graph -j 2
	eventually is_recorded a 'done'
	touch "$T/a-merged"
	finished 0
	equal "$(grep '[ab]' shared | paste -sd ' '), $(steps_of b)" '2a 19b, started queued merging done'
	equal "$(<seen)" '*.txt'
}

@test "a milestone that is redone cannot pass by overwriting the work that it clashed with" {
	overlap 'grep -x a new' 'echo a >new' 'grep -x b new' 'echo b >new' 'echo b >new' -- --max-fixes 0
	finished 1
	equal "$(steps_of b)" 'started queued conflict started stuck'
	contains "$(events result .error.message)" 'grep -x a new'
	echo a >>new
	run -0 graph
	equal "$(steps) $(events result .steps)" 'b:started b:done 0'
}

@test "a conflict is redone on the new base, with the first patch in view" {
	overlap true 'echo a >>shared' true 'echo b >>shared' 'echo b >>shared'
	finished 0
	equal "$(tail -n 3 shared | paste -sd ' '), $(steps_of b)" '20 a b, started queued conflict started done'
	contains "$(told b)" $'\n+b\n'
}

@test "a file that one milestone removed, or both created, is a conflict" {
	overlap true 'rm shared' true 'echo b >>shared' true
	finished 0
	[[ ! -e shared ]]
	rm -r "$T"/?-* .graph.json.state
	overlap true 'echo a >new' true 'echo b >new' true
	finished 0
	equal "$(<new), $(steps_of b)" 'a, started queued conflict started done'
}

@test "a mode that one milestone set survives another's change to the file" {
	overlap true 'chmod +x shared' true 'echo b >>shared' 'echo b >>shared'
	finished 0
	[[ -x shared ]]
	equal "$(tail -n 2 shared | paste -sd ' ')" '20 b'
}

@test "what the user saves meanwhile is not overwritten" {
	edit() { sed -i '1s/$/user/' shared; }
	MEANWHILE=edit overlap true 'touch a.txt' true 'echo b >>shared' 'echo b >>shared'
	finished 0
	equal "$(sed -n '1p;21,$p' shared | paste -sd ' ')" '1user b'
}

@test "work that passed in its copy but breaks a check in the workspace is taken back" {
	overlap '! test -e b.txt' 'touch a.txt' true 'touch b.txt; sed -i 1d shared' 'touch other.txt'
	finished 0
	equal "$(steps_of b)" 'started queued merging conflict started done'
	contains "$(told b)" 'the check `! test -e b.txt` fails in the workspace'
	equal "$(echo ./*.txt) $(wc -l <shared)" './a.txt ./other.txt 20'
}

@test "a check that rests on what the patch leaves out is no success" {
	git init -q
	echo built >.gitignore
	overlap true 'touch a.txt' 'test -e built' 'touch built' true -- --max-fixes 0
	finished 1
	equal "$(standings)" 'a:done b:stuck'
}

@test "odd names, links, binary files, modes and directories all arrive" {
	mkdir -p was-folder/deep gone/deep
	touch was-file was-folder/deep/x gone/deep/x
	cat >change <<-'EOF'
		printf '\0\1\377' >binary; printf 'a\r\nb' >crlf; : >empty; ln -s nowhere link
		echo x >$'odd "name\n*[\\\xff'; echo x >./-rf; chmod +x shared; rm -r gone
		rm was-file; mkdir -p was-file/deep; echo x >was-file/deep/x; rm -r was-folder; echo x >was-folder
	EOF
	overlap true 'true' true 'bash change'
	finished 0
	equal "$(steps_of b)" 'started queued merging done'
	mkdir -p "$T/expected"/{was-folder/deep,gone/deep}
	cp change graph.json "$T/expected"
	(cd "$T/expected" && seq 20 >shared && touch was-file && bash change)
	diff -r --no-dereference -x .graph.json.state . "$T/expected"
	[[ -x shared ]]
}

@test "a stuck milestone leaves nothing in the workspace, and goes on with its work the next time" {
	milestone hard '' 'test -e mended' 'run echo attempt >>work' 'say done'
	makes free
	run -1 --separate-stderr graph -j 2 --max-fixes 0
	equal "$(echo *)" 'free.txt graph.json shared'
	contains "$(cat .graph.json.state/hard-*.jsonl.scratch)" +attempt
	touch mended
	run -0 graph
	equal "$(steps_of hard), $(<work) $(events result .steps)" 'started queued merging done, attempt 0'
}

@test "unfinished work that no longer fits the workspace is redone, with its patch in view" {
	milestone hard '' 'test -e mended' 'run echo attempt >>shared' 'say done' again 'run touch mended' 'say done'
	makes free
	run -1 --separate-stderr graph -j 2 --max-fixes 0
	echo user >>shared
	run -0 --separate-stderr graph -j 2
	equal "$(steps_of hard), $(tail -n 2 shared | paste -sd ' ') $stderr" 'started conflict started done, 20 user '
	contains "$(told hard)" '+attempt'
}

@test "a copy's success is not lost to a kill before it is recorded" {
	makes a
	makes b
	run -0 graph -j 2
	sed -i '/"id":"b","status":"\(queued\|merging\|done\)"/d' .graph.json.state/log
	rm b.txt .graph.json.state/b-*.patch
	run -0 graph
	equal "$(steps) $(<b.txt) $(request_count)" 'b:queued b:merging b:done b 4'
}

# Leaves b killed in the check of its merge.
kill_in_merge() {
	edit() { touch pause; }
	MEANWHILE=edit overlap true true 'if test -e pause && test -e .graph.json.state/merge/paths; then touch paused; sleep 100; fi' \
		'echo 1 >one; echo 2 >two; sed -i 1d shared'
	eventually test -e paused
	kill -9 "$PID"
	eventually runs_are_gone
	equal "$(standings)" 'a:done b:merging'
	rm pause paused
}

@test "a merge that was killed halfway is finished without a request" {
	kill_in_merge
	run -2 --separate-stderr graph --sandbox readonly
	contains "$stderr" 'still to be merged'
	mv two .agent-graph-draft
	seq 20 >shared
	run -0 graph
	equal "$(steps) $(request_count) $(cat one two | paste -sd ' ') $(wc -l <shared)" 'b:done 4 1 2 19'
	[[ ! -e .agent-graph-draft ]]
}

@test "or is taken back if its milestone is gone, but for a file that the user has changed since" {
	kill_in_merge
	echo mine >two
	jq 'del(.milestones[1])' graph.json >"$T/new" && mv "$T/new" graph.json
	run -0 graph
	equal "$(echo *) $(<two) $(wc -l <shared)" 'graph.json shared two mine 20'
}

@test "merging obeys nothing in a checkout's git config, and a stored patch reaches no protected file" {
	git init -q
	echo '* filter=trap diff=trap' >.gitattributes
	for key in filter.trap.clean filter.trap.smudge diff.trap.command core.fsmonitor; do
		git config "$key" "touch $T/home/sprung $PWD/sprung; cat"
	done
	makes a
	makes b
	run -0 graph -j 2
	[[ ! -e sprung && ! -e $T/home/sprung && -e a.txt && -e b.txt ]]

	# As a checkout could bring it: b's patch waits to be merged.
	sed -i '/"id":"b","status":"\(merging\|done\)"/d' .graph.json.state/log
	printf '%s\n' 'diff --git a/.git/hooks/pre-commit b/.git/hooks/pre-commit' 'new file mode 100755' '--- /dev/null' \
		'+++ b/.git/hooks/pre-commit' '@@ -0,0 +1 @@' '+true' >"$(echo .graph.json.state/b-*.patch)"
	run -0 graph
	contains "$(steps)" b:conflict
	[[ ! -e .git/hooks/pre-commit ]]
}

@test "on either tier, a stored patch changes neither the graph's state nor .agent, even through a link" {
	makes a
	makes b
	mkdir .agent
	ln -s .agent door
	run -0 graph -j 2
	cp .graph.json.state/log "$T/log"
	local tier path
	for tier in namespaces landlock; do
		for path in .agent/config.json door/config.json .graph.json.state/planted; do
			sed '/"id":"b","status":"\(merging\|done\)"/d' "$T/log" >.graph.json.state/log
			printf 'diff --git a/%s b/%s\nnew file mode 100644\n--- /dev/null\n+++ b/%s\n@@ -0,0 +1 @@\n+{}\n' \
				"$path"{,,} >"$(echo .graph.json.state/b-*.patch)"
			AGENT_SANDBOX_TIER=$tier run -0 graph
			contains "$(steps)" b:conflict
			[[ ! -e $path ]]
		done
	done
}

@test "a merge follows the .gitattributes above a file, and undoing it keeps the file's mode" {
	mkdir -p deep/er
	echo '*.txt text eol=crlf' >deep/.gitattributes
	printf 'one\r\n' >deep/er/dos.txt
	overlap true true true 'printf "two\r\n" >>deep/er/dos.txt'
	finished 0
	equal "$(steps_of b)" 'started queued merging done'
	printf 'one\r\ntwo\r\n' | cmp - deep/er/dos.txt
	rm -r "$T"/?-* .graph.json.state graph.json
	chmod 600 shared
	overlap '! test -e b.txt' true true 'touch b.txt; sed -i 1d shared' true
	finished 0
	equal "$(steps_of b), $(stat -c %a shared)" 'started queued merging conflict started done, 600'
}

@test "a graph in .agent merges too, and read-only milestones need no copy" {
	makes a
	makes b
	mkdir .agent
	mv graph.json .agent
	run -0 agent-graph .agent/graph.json -j 2
	equal "$(steps_of a), $(steps_of b)" 'started queued merging done, started queued merging done'
	milestone a '' '' "touch $T/a" "await $T/b" 'say read'
	milestone b '' '' "touch $T/b" "await $T/a" 'say read'
	run -0 graph -j 2 --sandbox readonly
	equal "$(steps_of a), $(steps_of b)" 'started done, started done'
}

@test "after a failure that ends the graph, what runs may finish, and nothing else starts" {
	milestone a '' '' "await $T/b" 'reply {"status": 401, "body": {}}'
	milestone b '' 'test -e b.txt' "touch $T/b" "await $T/go" 'run touch b.txt' 'say done'
	makes c
	start_graph -j 2
	eventually is_recorded a interrupted
	touch "$T/go"
	finished 3
	equal "$(standings)" 'a:interrupted b:done c:ready'
}

@test "runs side by side share --max-total-tokens" {
	# A request takes 15 tokens, so each run would stay under the limit by itself.
	milestone a '' '' 'run echo '{1..4} "touch $T/a" "await $T/go" 'run sleep 600'
	milestone b '' '' "await $T/a" 'run echo '{1..4} 'run sleep 600'
	start_graph -j 2 --max-total-tokens 120
	eventually is_recorded b interrupted
	# The request that was under way may be answered, but its call is not waited for.
	touch "$T/go"
	finished 7
	equal "$(events result .error.code) $(standings)" 'TOKEN_LIMIT a:interrupted b:interrupted'
}

@test "a signal or kill -9 leaves no run behind, and the work goes on" {
	local id
	for id in a b; do
		milestone "$id" '' "test -e $id.txt" "run echo $id >>$id.txt" "touch $T/$id" "await $T/go" 'say done'
	done
	for signal in TERM KILL; do
		rm -f "$T"/[ab]
		start_graph -j 2
		eventually test -e "$T/a" -a -e "$T/b"
		kill "-$signal" "$PID"
		wait "$PID" || true
		eventually runs_are_gone
		equal "$(standings)" 'a:interrupted b:interrupted'
	done
	touch "$T/go"
	run -0 graph -j 2
	equal "$(cat a.txt b.txt | paste -sd ' ') $(events result .steps) $(ls -A "$T/tmp")" 'a b 2 '
}

@test "kill -9 after every change of status loses no work and repeats none" {
	tangled_graph
	mkfifo "$T/stream"
	local kills=0 line
	while ((kills++ < 40)); do
		agent-graph graph.json -j 3 --max-fixes 8 >"$T/stream" 2>/dev/null 3>&- &
		PID=$!
		while read -r line; do
			[[ ! $line =~ ^\{\"type\":\"milestone\".*\"status\":\"(queued|merging|conflict|done)\" ]] || kill -9 "$PID" || true
		done <"$T/stream"
		! wait "$PID" || break
		eventually runs_are_gone
	done
	((kills > 2 && kills < 40))
	tangled_graph_is_done
}

@test "--replay keeps the recorded order of starts and merges, whatever -j is" {
	milestone a '' 'grep a shared' 'run echo a >>shared' "await $T/b-merged" 'say did a' again 'run echo a >>shared' 'say redid a'
	milestone b '' 'grep b shared' 'run echo b >>shared' 'say did b'
	start_graph -j 2
	eventually is_recorded b 'done'
	touch "$T/b-merged"
	finished 0
	stop_server
	for jobs in 1 2; do
		rm -r .graph.json.state
		seq 20 >shared
		run -0 graph -j "$jobs" --replay "$T/out.jsonl"
		equal "$(tail -n 2 shared | paste -sd ' '), $(steps_of a)" 'b a, started queued conflict started done'
	done
}

@test "the last start that --max-milestones allows needs no copy, and a redo is no new start" {
	makes z
	makes y
	run -7 --separate-stderr graph -j 2 --max-milestones 1
	equal "$(steps)" 'z:started z:done'
	rm graph.json
	overlap true 'echo a >>shared' true 'echo b >>shared' 'echo b >>shared' -- --max-milestones 2
	finished 0
	equal "$(started)" 'a b b'
}
