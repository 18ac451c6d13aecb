#!/usr/bin/env bats
# Sessions and journals: storing, resuming, locking, and agent-session.
load helpers

ask() { agent-prompt -m "$1" | agent-run "${@:2}"; }
said() { request "$1" '[.messages[1:][] | .content]'; }
state() { agent-session list --json | jq -r --arg id "$1" 'select(.id == $id).state'; }
sessions() { echo "$HOME/.local/state/agentpipe/sessions"; }

# start_blocked FLAG...: starts a run, RUN, whose command waits until the file `go` exists.
start_blocked() {
	serve "$(runs 'echo x >>started; until test -e go; do sleep 0.02; done')" '{"text": "done"}'
	agent-prompt -m hi >"$T/prompt.jsonl"
	agent-run "$@" <"$T/prompt.jsonl" >"$T/first.jsonl" 2>/dev/null 3>&- &
	RUN=$!
	eventually test -e started
}

@test "a run is stored in a private file, as its stream without the deltas" {
	serve "$(runs true)" '{"text": "done"}'
	run -0 ask hi
	local file
	file=$(sessions)/$(events result .session_id).jsonl
	equal "$(stat -c %a "$file" "$(sessions)" | xargs)" '600 700'
	equal "$(tail -n +2 "$file" | jq -c 'del(.ts)')" "$(jq -c 'select(.type != "delta") | del(.ts)' <<<"$output")"
	equal "$(agent-render "$file")" 'done'
}

@test "--no-session stores nothing, and a run needs no home to write to" {
	serve '{"text": "done"}'
	run -0 agent --no-session
	equal "$(ls -A "$HOME")" ''
	XDG_STATE_HOME=/dev/null/state run -0 --separate-stderr agent --no-tools
	contains "$stderr" 'keeping no session'
	XDG_STATE_HOME=/dev/null/state run -4 agent --session a
	run -2 agent --no-session --continue
	run -2 agent --session ../a
}

@test "--session and --continue add a turn, in the workspace that the session belongs to" {
	serve "$(says 1)" "$(says 2)" "$(says 3)" "$(says 4)"
	mkdir other
	run -2 ask a --continue
	run -0 ask a --session mine
	run -0 ask elsewhere --cwd other
	run -0 ask a --session mine
	run -0 ask b --continue
	equal "$(said 4)" '["a","1","a","3","b"]'
	equal "$(events run_start '[.session_id, .resumed]')" '["mine",true]'
	equal "$(jq -s '[.[].seq] | . == unique' "$(sessions)/mine.jsonl")" true
	cp "$(sessions)/mine.jsonl" "$T/before.jsonl"
	run -2 ask c --session mine --cwd other
	contains "$output" "belongs to the workspace $PWD"
	cmp "$T/before.jsonl" "$(sessions)/mine.jsonl"
}

@test "a failed run resumes without repeating its calls, and reads as one run" {
	local flags
	for flags in '--journal j.jsonl' '--session s'; do
		serve "$(runs 'echo x >>count')" '{"status": 400}' '{"text": "done"}'
		# shellcheck disable=SC2086
		run -4 ask hi $flags
		# shellcheck disable=SC2086
		run -0 ask hi $flags
		equal "$(request 3 .)" "$(request 2 .)"
		equal "$(agent-render --format json <<<"$output" | jq -c '[.output, .toolCalls[].status]')" '["done","ok"]'
		equal "$(<count)" x
		rm count
	done
}

@test "after a success or a changed prompt, a journal starts afresh and the old file is kept" {
	serve "$(says 1)" '{"status": 400}' "$(says 3)"
	run -0 ask a --journal j
	run -4 ask a --journal j
	run -0 ask b --journal j
	equal "$(said 2)$(said 3)" '["a"]["b"]'
	equal "$(jq -r 'select(.type == "result").exit_code' j.1 j.2 j | xargs)" '0 4 0'
}

@test "a run that gave up, fell silent or failed its check is asked again, not judged again" {
	serve "$(calls give_up '{"reason": "no"}')" '{"text": ""}' '{"text": ""}' '{"text": ""}' \
		"$(says 'done')" "$(runs 'touch ok')" "$(says fixed)"
	local flags=(--journal j --check 'test -e ok' --max-fixes)
	run -1 ask hi "${flags[@]}" 0
	run -4 ask hi "${flags[@]}" 0
	run -1 ask hi "${flags[@]}" 0
	run -0 ask hi "${flags[@]}" 1
	equal "$(request_count) $(events result .output)" '7 fixed'
	equal "$(events message 'select(.purpose == "terms").purpose' j)" terms
}

@test "a file that is no journal, or is damaged in the middle, is refused and left alone" {
	serve '{"status": 400}'
	printf 'my notes' >notes
	run -2 agent --journal notes
	equal "$(<notes)" 'my notes'
	run -2 agent --journal /dev/null
	run -4 agent --journal j
	tr '\n' '\r' <j | tee cr >before
	run -2 agent --journal cr
	contains "$output" 'CR alone'
	cmp cr before
	sed -i '3s/./?/' j
	cp j before
	run -2 agent --journal j
	contains "$output" 'j:3'
	cmp j before
}

@test "a journal resumes after an editor or a power cut has been at it" {
	serve "$(runs true)" '{"status": 400}' '{"text": "done"}'
	run -4 agent --journal j
	{ printf '\357\273\277'; sed 's/$/\r\n/' j | head -c -3; } >edited
	{ cat j; head -c 99 /dev/zero; } >zeroed
	jq -cS . j >sorted
	for file in edited zeroed sorted; do
		run -0 agent --journal $file
		equal "$(request "$(request_count)" .)" "$(request 2 .)"
		equal "$(agent-render $file)" 'done'
	done
}

@test "a journal in the workspace is read-only to tools" {
	serve "$(runs 'echo forged >>j')" '{"text": "done"}'
	run -0 agent --journal j
	refute grep -x forged j
}

@test "a call in flight at a kill is reported as interrupted, and not repeated" {
	start_blocked --journal "$T/j.jsonl"
	kill -KILL "$RUN"
	wait "$RUN" || true
	run -0 ask hi --journal "$T/j.jsonl"
	contains "$(request 2 '.messages[-1].content')" 'interrupted during this call'
	equal "$(<started)" x
}

@test "SIGTERM and SIGHUP save a cancelled result" {
	for signal in TERM HUP; do
		start_blocked --session $signal
		kill -$signal "$RUN"
		wait "$RUN" || true
		equal "$(state $signal)" cancelled
		rm started
	done
}

@test "a second signal ends a run that cannot finish" {
	cat >server.sh <<-'EOF'
		echo '{"type":"tools","tools":[]}'
		trap '' TERM
		echo $$ >pid
		cat >/dev/null
		touch closed
		exec sleep 10
	EOF
	serve '{"delay": 200}'
	agent-prompt -m hi >prompt.jsonl
	agent-run --tool-server 'exec sh server.sh' <prompt.jsonl >stream.jsonl 2>/dev/null 3>&- &
	eventually test -s "$T/server/requests"
	kill -TERM $!
	eventually test -e closed
	sleep 0.3
	kill -HUP $!
	wait $! || status=$?
	kill -KILL "$(<pid)" || true
	equal "$status$(events result . stream.jsonl)" 129
}

@test "--if-running: fail is exit 75, and wait takes its turn" {
	start_blocked --session s
	equal "$(state s)" running
	run -75 ask next --session s
	contains "$output" SESSION_BUSY
	run -6 ask next --session s --if-running wait --timeout 200ms
	ask next --session s --if-running wait >second.jsonl 3>&- &
	touch go
	wait $!
	equal "$(request 3 '[.messages[-2:][].content]')" '["done","next"]'
}

@test "--if-running cancel takes over" {
	start_blocked --session s
	run -0 ask instead --session s --if-running cancel
	equal "$(events result .status "$T/first.jsonl")" cancelled
	equal "$(request 2 '.messages[-1].content')" instead
}

@test "parallel runs, on sessions of their own and on one, corrupt nothing" {
	serve '{"text": "done"}'
	local i pids=()
	for i in {1..12}; do
		ask "own $i" --no-tools >/dev/null 3>&- &
		pids+=($!)
		ask "shared $i" --no-tools --session s --if-running wait >/dev/null 3>&- &
		pids+=($!)
	done
	for i in "${pids[@]}"; do wait "$i"; done
	equal "$(agent-session list --json | jq -r .state | uniq -c | xargs)" '13 succeeded'
	equal "$(events result .status "$(sessions)/s.jsonl" | uniq -c | xargs)" '12 succeeded'
	equal "$(jq -s 'map(.body.messages | length) | max' "$T/server/requests")" 24
}

@test "a full disk is a clear error, and what was stored resumes" {
	serve "$(runs 'echo x >>count')" "$(says "$(printf '%9000s' long)")" '{"text": "done"}'
	limited() (
		ulimit -f 6
		agent --journal "$T/j.jsonl" --no-deltas
	)
	run -4 --separate-stderr limited
	equal "$stderr" "agent-run: $T/j.jsonl: cannot write the stream: File too large"
	jq empty "$T/j.jsonl"
	run -0 agent --journal "$T/j.jsonl"
	equal "$(<count)" x
}

@test "list gives the title, state, time and cost, as text that steers no terminal" {
	serve '{"text": "1", "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25}}'
	mkdir other
	run -0 ask $'Fix\n  the \e[2J'"$(printf 'é%.0s' {1..99})" --session a --no-tools
	run -0 ask again --session a --no-tools
	run -0 ask there --session b --no-tools --cwd other
	touch -d '2001-02-03 04:05' "$(sessions)/a.jsonl"
	head -n -1 "$(sessions)/b.jsonl" | tee "$(sessions)/c.jsonl" >/dev/null
	run -0 agent-session list
	equal "${lines[3]}" "a   succeeded       2001-02-03 04:05    \$0.5000  Fix the \\x1b[2J$(printf 'é%.0s' {1..68})"
	equal "$(state c)" interrupted
	equal "$(agent-session list --json --cwd . | jq -r .id)" a
	agent-session list --json | agent-validate --lines "$ROOT/schemas/session-summary.json"
}

@test "follow prints a run as it goes, and ends as it does" {
	start_blocked --session s
	agent-session follow s >"$T/followed" 3>&- &
	eventually grep -q tool_call "$T/followed"
	touch go
	wait $!
	cmp "$T/followed" "$(sessions)/s.jsonl"
	agent-session show s | cmp - "$T/followed"
	head -c -9 "$T/followed" >./cut
	run -4 --separate-stderr agent-session follow cut
	equal "$output" "$(head -n -1 cut)"
}

@test "cancel stops a run and waits for it" {
	start_blocked --journal "$T/j.jsonl"
	agent-session cancel "$T/j.jsonl"
	equal "$(events result .status "$T/j.jsonl")" cancelled
	run -130 agent-session follow "$T/j.jsonl"
	agent-session cancel "$T/j.jsonl"
	run -2 agent-session cancel absent
}

@test "a fork goes its own way, in another workspace if asked" {
	serve "$(says 1)" "$(says 2)"
	mkdir other
	run -0 ask a --session s
	run -0 ask b --session "$(agent-session fork s)"
	equal "$(agent-session fork s t --cwd other)" t
	run -0 ask c --session t --cwd other
	run -0 ask d --session s
	equal "$(said 2)$(said 3)$(said 4)" '["a","1","b"]["a","1","c"]["a","1","d"]'
	run -2 agent-session fork s t
}

@test "prune removes old sessions, and never a running one" {
	start_blocked --session busy
	for id in old older new; do run -0 agent --no-tools --session $id; done
	touch -d '-40 days' "$(sessions)"/{old,busy}.jsonl
	touch -d '-50 days' "$(sessions)/older.jsonl"
	equal "$(agent-session prune --dry-run | xargs)" 'old older'
	equal "$(agent-session prune --older-than 45d)" older
	equal "$(agent-session prune --keep 1)" old
	equal "$(agent-session prune --keep 0)" new
	equal "$(ls "$(sessions)")" busy.jsonl
	run -2 agent-session prune busy
	run -2 agent-session cancel busy --dry-run
	touch go
	wait "$RUN"
}

@test "the sample of the stored format opens whole" {
	serve '{"text": "done"}'
	mkdir -p "$(sessions)"
	cp "$ROOT/tests/samples/session-1.jsonl" "$(sessions)/sample.jsonl"
	equal "$(agent-session list --json | jq -c '[.title, .state, .usage.output_tokens]')" '["Count the lines of data.txt.","cancelled",25]'
	agent-session fork sample here --cwd .
	run -0 ask 'Now the words.' --session here
	equal "$(request 1 '.messages[1:]')" "$(jq -c . "$ROOT/tests/samples/session-1.messages.json")"
}

@test "a run that never started leaves no trace in any session" {
	serve "$(says 1)"
	run -0 ask a
	run -2 ask oops --permission ask
	run -2 ask oops --permission ask --continue
	run -0 ask b --continue
	equal "$(said 2) $(agent-session list --json | wc -l)" '["a","1","b"] 1'
}

@test "a model that gave up just before a kill is told to go on, and which calls never ran" {
	serve "$(calls give_up '{"reason": "no"}' run_command '{"command": "true"}')" '{"text": "done"}'
	run -1 agent --journal j
	sed -i '$d' j
	run -0 agent --journal j
	[[ $(request 2 '[.messages[-2:][].content]') == *'Not run'*'started again'* ]]
}

@test "where the sandbox cannot protect it, a journal that is taken away is put back" {
	serve "$(runs 'cp j copy; rm j; mv copy j')" "$(runs 'rm j')" '{"text": "done"}'
	AGENT_SANDBOX_TIER=landlock run -0 agent --journal j
	equal "$(events tool_result .status j | xargs) $(agent-render j)" 'ok ok done'
	echo kept >"$T/outside"
	serve "$(runs "ln -sf $T/outside j")" '{"text": "done"}'
	AGENT_SANDBOX_TIER=landlock run -4 agent --journal j
	equal "$(<"$T/outside")" kept
}

@test "resuming does not make a change to a protected file pass, where it was too large to restore" {
	git init -q
	truncate -s 33M .git/hooks/pre-commit
	serve "$(runs 'echo >>.git/hooks/pre-commit')" '{"text": "done"}'
	export AGENT_SANDBOX_TIER=landlock
	run -4 agent --journal "$T/j"
	run -4 agent --journal "$T/j"
	contains "$output" 'not resuming'
	equal "$(request_count)" 1
}

@test "a later turn's system prompt replaces the earlier one, and history is not given twice" {
	serve '{"text": "done"}'
	for word in Terse Formal; do
		agent-prompt -m hi --system <(echo "$word.") | agent-run --session s >stream.jsonl
	done
	run -0 ask again --session s
	equal "$(request 3 '.messages[0].content' | grep -x 'Terse.\|Formal.')" Formal.
	run -2 sh -c 'agent-prompt --after stream.jsonl -m more | agent-run --session s'
	contains "$output" 'leave out --after'
}

@test "a first prompt that was too large does not ruin the session" {
	seq 20000 >big
	serve "$(says notes)" '{"text": "done"}'
	run -4 sh -c 'agent-prompt -m read --file big | agent-run --session s --context-window 8000'
	run -0 ask hi --session s --context-window 8000
	equal "$(request 2 '.messages[1].content | length < 200')" true
}
