#!/usr/bin/env bats
# The plugins todo, diff and shell.
# shellcheck disable=SC2016,SC2128 # commands expand inside the sandbox; $TEXT is the first result
load helpers
load tools

# enter INPUT [MEMBERS]: prints a shell_write that waits for the input to have run.
enter() { call shell_write "{\"input\":$(quote "$1; echo =end="),\"until\":\"=end=\\n\"${2:+,$2}}"; }
changes() { grep -E '^([-+][^-+]|\+\+\+ )' <<<"$1" | tr -d '\t' | paste -sd ' '; }

@test "a todo list becomes an event, which the live view shows" {
	serve "$(calls todo '{"items": [{"text": "read", "status": "completed", "id": 1},
		{"text": "fix\u001b[2J", "status": "in_progress"}, {"text": "test", "status": "pending"}]}' \
		todo '{"items": [{"text": "x", "status": "soon"}]}')" "$(says fine)"
	agent --plugin todo >stream
	agent-validate --lines "$ROOT/schemas/event.json" stream
	equal "$(events todo '.id, .items[0]' stream)" $'call_1_0\n{"text":"read","status":"completed"}'
	equal "$(events tool_result .status stream | xargs)" 'ok error'
	contains "$(events tool_result .content stream)" '1 of 3 completed; first of the rest: fix'
	run -0 agent-render --format pretty stream
	contains "$output" $'> todo\n  [x] read\n  [>] fix'
	contains "$output" $'[2J\n  [ ] test\n'
	refute grep $'\e' <<<"$output"
}

@test "diff shows changed, staged and new files, and writes nothing" {
	shows() {
		make_repository .
		mkdir sub
		echo one | tee changed sub/staged >gone
		echo ignored >.gitignore
		git add . && git commit -qm second
		echo two | tee changed sub/staged 'sub/né w' >ignored
		git add sub/staged
		rm gone
		git config diff.external false
		git config diff.noprefix true
		cp .git/index "$T/index"
		answer --plugin diff < <(call diff '{}'
			call diff '{"path":"sub"}'
			call diff '{"path":".gitignore"}'
			call diff '{"path":".gitignore","revision":"HEAD~1"}')
		local sub='+++ b/sub/staged -one +two +++ b/sub/né w +two'
		equal "$(changes "${TEXT[0]}")" "+++ b/changed -one +two +++ /dev/null -one $sub"
		equal "$(changes "${TEXT[1]}")" "$sub"
		equal "${TEXT[2]}" '[no differences]'
		equal "$(changes "${TEXT[3]}")" '+++ b/.gitignore +ignored'
		cmp .git/index "$T/index"
	}
	in_each_tier shows
}

@test "diff works before the first commit, and in a repository's folder" {
	git init -q
	mkdir sub
	echo one | tee outer sub/added >sub/new
	git add sub/added
	answer --plugin diff --cwd sub < <(call diff '{}')
	equal "$(changes "$TEXT")" '+++ b/added +one +++ b/new +one'
}

@test "diff compares two files, without the temporary directory's name" {
	compares() {
		echo new >file
		answer --plugin diff < <(shell 'echo old >$TMPDIR/saved'
			call diff '{"path":"file","against":"$TMPDIR/saved"}')
		equal "$(tail -n 5 <<<"${TEXT[1]}")" $'--- a/$TMPDIR/saved\n+++ b/file\n@@ -1 +1 @@\n-old\n+new'
		refute grep /tmp <<<"${TEXT[1]}"
	}
	in_each_tier compares
}

@test "diff says what is wrong with a call" {
	mkfifo pipe
	answer --plugin diff < <(call diff '{}' && call diff '{"against":"nowhere"}' &&
		call diff '{"against":"pipe"}' && call diff '{"revision":"--output=x"}' &&
		call diff '{"against":".","revision":"HEAD"}')
	equal "${VERDICT[*]}" 'error error error error error'
	contains "${TEXT[0]}" 'not a git repository'
	contains "${TEXT[1]}" 'cannot read nowhere'
	contains "${TEXT[2]}" 'is a FIFO'
	contains "${TEXT[3]}" 'must name a commit'
	make_repository .
	answer --plugin diff < <(call diff '{"revision":"nope"}')
	equal "$TEXT" 'git knows no revision nope'
}

@test "sessions keep their state, each its own" {
	keeps() {
		mkdir sub
		answer --plugin shell < <(call shell_start '{}'
			call shell_start '{"session":"other"}'
			enter 'cd sub; x=1'
			enter 'echo "[$x]"' '"session":"other"'
			enter 'echo $x ${PWD##*/} >&2'
			call shell_start '{}'
			call shell_close '{"session":"other"}'
			call shell_list '{}'
			call shell_write '{"input":"exit 3","until":"never"}'
			call shell_read '{}')
		equal "${VERDICT[*]}" 'ok ok ok ok ok error ok ok ok error'
		equal "${TEXT[3]} ${TEXT[4]}" $'[]\n=end= 1 sub\n=end='
		contains "${TEXT[5]}" 'running already'
		equal "${TEXT[7]}" 'main (bash) is running'
		equal "${TEXT[8]}" '[main exited with status 3]'
		contains "${TEXT[9]}" 'there is no session main'
	}
	in_each_tier keeps
}

@test "a read ends at a pause, at its time, or with the program" {
	answer --plugin shell < <(call shell_start '{"command":"cat"}'
		call shell_write '{"input":"echo","wait":100}'
		call shell_read '{"wait":0}'
		call shell_read '{"wait":0.1,"until":"never"}'
		call shell_start '{"session":"s","command":"sort"}'
		call shell_write '{"session":"s","input":"b\na","eof":true,"until":"never"}')
	equal "${TEXT[1]}" echo
	equal "${TEXT[2]}" '[main is running; no new output]'
	contains "${TEXT[3]}" 'has not appeared yet'
	equal "${TEXT[5]}" $'a\nb\n[s exited with status 0]'
	(($(events tool_result .duration_ms | sed -n 2p) < 50000))
}

@test "a session that floods or does not read costs no other" {
	answer --plugin shell --tool-timeout 5s < <(call shell_start '{}'
		enter 'head -c 6000000 /dev/zero | tr "\0" x'
		call shell_start '{"session":"deaf","command":"sleep 100"}'
		call shell_write "{\"session\":\"deaf\",\"wait\":0,\"input\":\"$(printf '%0100000d' 0)\"}"
		call shell_read '{"wait":1e300}'
		enter 'echo alive')
	equal "${VERDICT[*]}" 'ok ok ok error ok ok'
	contains "${TEXT[1]:0:100}" 'earlier bytes were not kept'
	contains "${TEXT[3]}" 'is not reading'
	equal "${TEXT[5]}" $'alive\n=end='
}

@test "at most sixteen sessions run" {
	answer --plugin shell < <(for name in {1..17}; do call shell_start "{\"session\":\"$name\"}"; done
		call shell_close '{"session":"4"}' && call shell_start '{}')
	equal "${VERDICT[*]:15}" 'ok error ok ok'
}

@test "sessions end when closed, when idle, and with the run" {
	# hold_in SESSION: has it start a process that holds a lock.
	hold_in() {
		call shell_start "{\"session\":\"$1\"}"
		enter "$HOLD; hold $1 & until [ -e $1.up ]; do sleep 0.01; done" "\"session\":\"$1\""
	}
	ends() {
		answer --plugin shell --env AGENT_SHELL_IDLE=1s < <(hold_in idle
			shell 'flock -w 20 idle.lock true'
			call shell_read '{"session":"idle"}')
		equal "${VERDICT[2]} ${TEXT[3]}" 'ok [idle was closed after 1s without a call]'
		answer --plugin shell < <(hold_in closed && hold_in left
			call shell_close '{"session":"closed"}'
			shell 'flock -w 20 closed.lock true && ! flock -n left.lock true')
		equal "${VERDICT[5]}" ok
		is_gone left

		mkfifo calls
		"$TOOLS" --plugin shell <calls >/dev/null 3>&- &
		local server=$!
		{ hold_in killed && eventually test -e killed.up && kill -KILL "$server"; } >calls
		eventually is_gone killed
	}
	in_each_tier ends
}

@test "naming shell gives no network, and its input is judged as a command" {
	run -0 agent-tools --list --plugin shell
	equal "$(events tools '.tools[-1].needs')" '["read","write","exec"]'
	run -0 agent-tools --list --plugin shell --network
	equal "$(events tools '.tools[-1].needs')" '["read","write","exec","network"]'
	serve "$(calls shell_start '{}' shell_write '{"input": "true && touch made"}')" "$(says fine)"
	run -0 agent --plugin shell --deny 'shell_*:touch'
	equal "$(events tool_result .status | xargs)" 'ok denied'
}

@test "diff of a path that is not there is an error, and no tool takes ~ for a folder" {
	make_repository .
	git commit -q --allow-empty -m start
	answer --plugin diff < <(call diff '{"path": "absent.c"}'
		call write_file '{"path": "~/notes", "content": ""}')
	equal "${VERDICT[*]} $(ls)" 'error error '
	contains "${TEXT[0]}" 'No such file'
	contains "${TEXT[1]}" 'absolute path'
}
