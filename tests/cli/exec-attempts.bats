#!/usr/bin/env bats
# agent-exec --attempts: several runs at once on copies, of which the first that passes is kept.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the commands are for the tools' shell
load helpers
load tools
load scratch

setup() {
	common_setup
	make_repository .
	echo old >file
	mkdir "$T/lots"
	FLAGS=(--writable . --writable "$T/lots" --max-fixes 0)
	SESSIONS=$HOME/.local/state/agentpipe/sessions
}

# Requests come in any order, so every reply is alike, and the check does the work.
answers() { serve '{"text": "finished", "usage": {"prompt_tokens": 90, "completion_tokens": 10}}'; }
# hangs NAME: a command that stays until it is stopped. is_gone tells when it has been.
hangs() { echo "exec 9>$T/lots/$1.lock; flock -s 9; touch $T/lots/$1.up; sleep 100"; }
# A check by which one attempt fails, one hangs, and the last then passes.
by_lot() {
	echo "if mkdir $T/lots/a; then echo lost >file; touch litter; exit 1
		elif mkdir $T/lots/b; then echo lost >file; $(hangs b); fi
		until [ -e $T/lots/b.up ]; do sleep 0.02; done; cat file; echo new >file; echo made >added"
}

@test "the first attempt that passes is applied, the rest are stopped, and all are counted" {
	answers
	run -0 --separate-stderr agent-exec --attempts 3 "${FLAGS[@]}" --check "$(by_lot)" -o "$T/answer" Go.
	equal "$output $(<"$T/answer") $(cat file added | xargs) $(ls -A "$TMPDIR")$stderr" 'finished finished new made '
	refute test -e litter
	is_gone "$T/lots/b"
	equal "$(jq '.body.messages[0].content' "$T/server/requests" | sort -u | wc -l)" 3
	equal "$(find "$SESSIONS" -type f | wc -l)" 1
	equal "$(events result '[.usage.input_tokens, .steps, [.changes[].path]]' "$SESSIONS"/*.jsonl)" '[270,3,["added","file"]]'
	run -0 agent-session undo
	equal "$(<file)" old
	refute test -e added
	run -0 agent-exec --continue Again.
	equal "$output" finished
}

@test "with the format patch, the changes are printed and not applied" {
	answers
	agent-exec --attempts 3 "${FLAGS[@]}" --check "$(by_lot)" --output-format patch Go. >"$T/patch"
	equal "$(<file)" old
	git apply "$T/patch"
	equal "$(cat file added | xargs)" 'new made'
}

@test "stream-json, --progress and --depfile tell of one run" {
	answers
	run -0 --separate-stderr agent-exec --attempts 2 --check 'cat file' --output-format stream-json \
		--progress -o "$T/answer" --depfile "$T/answer.d" Go.
	equal "$(jq -r .type <<<"$output" | grep '^turn\.\|^session\.' | xargs)" 'session.started turn.started turn.completed'
	equal "$SESSIONS/$(jq -r '.. | .sessionId? // empty' <<<"$output" | sort -u).jsonl" "$(ls "$SESSIONS"/*)"
	contains "$stderr" 'attempt '
	contains "$(<"$T/answer.d")" ' file'
}

@test "when every attempt fails, nothing changes, and the failure says why" {
	answers
	run -1 --separate-stderr agent-exec --attempts 2 --max-fixes 0 --check 'echo new >file; false' Go.
	contains "${stderr_lines[*]}" 'agent-exec: no attempt passed: the check'
	equal "$output$(<file) $(grep -c 'the check' <<<"$stderr") $(grep -lx +new "$SESSIONS"/*-[12].*scratch | wc -l)" 'old 1 2'
	serve "$(says finished)" '{"status": 401, "body": {}}'
	run -3 agent-exec --attempts 2 --max-fixes 0 --check false Go.
	contains "$output" CHECK_FAILED
	AGENT_MODEL='' run -3 agent-exec --attempts 2 --check false Go.
	equal "${#lines[@]}" 1
	run -2 agent-exec --attempts 2 --check false --file absent Go.
	equal "${#lines[@]}" 1
}

@test "the limits bound all attempts together, and a budget still binds" {
	answers
	echo '{"max_steps": 7}' >"$T/budget"
	local flags=(--attempts 3 --max-fixes 50 --check 'date +%N; false' --budget "$T/budget")
	run -7 --separate-stderr agent-exec "${flags[@]}" --max-total-tokens 500 --output-format json Go.
	equal "$(jq -r .error.code <<<"$output") $(request_count)" 'TOKEN_LIMIT 5'
	run -7 agent-exec "${flags[@]}" --max-total-tokens 100000 Go.
	contains "$output" "the budget $T/budget is spent (steps: 7,"
	equal "$(request_count)" 7
	echo '{"prices": {"compat/scripted": {"input": 10000, "output": 10000}}}' >"$T/config"
	run -7 agent-exec "${flags[@]:0:6}" --config "$T/config" --max-cost 4 Go.
	contains "$output" 'raise --max-cost'
	equal "$(request_count)" 11
}

@test "under --cache each attempt has entries of its own, and a failed one removes no other's" {
	answers
	agent-exec --attempts 2 "${FLAGS[@]}" --cache "$T/cache" Go. 3>&- \
		--check "! mkdir $T/lots/a && until [ -e $T/lots/go ]; do sleep 0.02; done" &
	eventually grep -rqs CHECK_FAILED "$SESSIONS"
	touch "$T/lots/go"
	wait $!
	equal "$(request_count) $(find "$T/cache" -name '*.reply' | wc -l)" '2 1'
}

@test "if the workspace has changed meanwhile, none of the patch is applied, and it is kept" {
	answers
	local case kept
	# The change comes before the attempt's proof, or between that and the patch being applied.
	for case in before:--no-deltas before:--no-session after:--no-deltas; do
		echo old >file
		rm -f "$T"/lots/*
		agent-exec --attempts 1 "${FLAGS[@]}" "${case#*:}" Go. 2>"$T/errors" 3>&- --check \
			"echo new | tee file >added; touch $T/lots/up; until [ -e $T/lots/go ]; do sleep 0.02; done" &
		eventually test -e "$T/lots/up"
		if [[ $case == after:* ]]; then
			kill -STOP $!
			touch "$T/lots/go"
			eventually grep -rqs '"status":"succeeded"' "$SESSIONS" || true
		fi
		echo mine >file
		kill -CONT $!
		touch "$T/lots/go"
		status=0
		wait $! || status=$?
		equal "$status $(<file)" '4 mine'
		refute test -e added
		kept=$(grep -o "$T/[^ ]*\\.\\(scratch\\|patch\\)" "$T/errors")
		echo old >file
		git apply --check "$kept"
	done
	contains "$(<"$T/errors")" 'attempt 1 passed, but its patch'
}

@test "a signal, the timeout and kill -9 stop every attempt, and change nothing" {
	answers
	local signal
	for signal in TERM:130 KILL:137; do
		agent-exec --attempts 2 "${FLAGS[@]}" --check "echo new >file; $(hangs "$signal")" Go. 3>&- &
		eventually test -e "$T/lots/$signal.up"
		kill -s "${signal%:*}" $!
		status=0
		wait $! || status=$?
		equal "$status" "${signal#*:}"
		eventually is_gone "$T/lots/$signal"
		eventually is_empty "$TMPDIR"
	done
	run -6 --separate-stderr agent-exec --attempts 2 --check 'sleep 100' --timeout 1s --output-format json Go.
	equal "$(jq -r .status <<<"$output") $(<file) $(ls -A "$TMPDIR")" 'timeout old '
}

@test "--attempts needs a check and new runs" {
	answers
	run -2 agent-exec --attempts 2 Go.
	contains "$output" 'needs a --check'
	local flag
	for flag in --continue --journal=j --replay=file --tool-server=true --no-tools --attempts=0 --attempts=65; do
		run -2 agent-exec --attempts 2 --check false "$flag" Go.
		contains "$output" "${flag%=*}"
	done
	run -2 agent-exec review --attempts 2 --check false
	refute test -s "$T/server/requests"
}

@test "the winner is applied on each tier, for root and for an ordinary user, from a subdirectory" {
	applies() {
		make_repository .
		mkdir sub
		echo old >sub/file
		own
		share_programs
		((${#AS[@]} == 0)) || cp -n "$BUILD"/bin/agent-{session,prove} "${TOOLS%/*}" || true
		serve "$(runs 'echo new >file')" "$(says finished)"
		run -0 "${AS[@]}" agent-exec --attempts 2 --cwd sub --check 'grep new file' --max-total-tokens 999999 Go.
		equal "$(<sub/file)" new
	}
	widely applies
}

@test "a C project is built in the copies, and only the fix reaches the workspace" {
	echo 'int answer(void) { return 41; }' >answer.c
	echo 'int answer(void); int main(void) { return answer() != 42; }' >test_answer.c
	printf 'test:\n\tcc -o run-test answer.c test_answer.c && ./run-test\n' >Makefile
	echo run-test >.gitignore
	serve "$(runs 'sed -i s/41/42/ answer.c')" "$(says finished)"
	run -0 --separate-stderr agent-exec --attempts 3 --check 'make test' --output-format json Go.
	agent-validate --lines "$ROOT/schemas/exec-result.json" <<<"$output"
	refute test -e run-test
	make -s test
}
