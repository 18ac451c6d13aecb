#!/usr/bin/env bats
# The runner of contrib/eval, with the scripted model in place of a real one.
load helpers

TASKS=$ROOT/contrib/eval/tasks

evaluate() { "$ROOT/contrib/eval/run.py" --out "$T/out" --max-steps 3 --max-reply-tokens 99 "$@" 2>/dev/null | tail -n 1; }

@test "each task's checks fail at first, and pass on its solution" {
	"$ROOT/contrib/eval/run.py" --verify "$TASKS"/*/*
}

@test "work, a false success and a spent limit are told apart" {
	serve "$(runs 'echo 7341 >answer.txt')" "$(says finished)"
	contains "$(evaluate --agent agentpipe "$TASKS"/tuning/answer-{port,definition}.txt)" '| agentpipe | 2 | 1 | 1 | 3 | 45 |'
	contains "$(evaluate --agent agentpipe-check "$TASKS/tuning/answer-port.txt")" '| agentpipe-check | 1 | 0 | 0 | 3 | 45 |'
	equal "$(request_count) $(request 1 '[.model, .max_tokens]')" '6 ["scripted",99]'
}

@test "the relay shows what each request adds, and passes on replies and calls" {
	relay() { "$ROOT/contrib/eval/relay.py" "$@"; }
	run -0 relay start "$T/relay" agent-exec 'Count.'
	contains "$output" $'=== user\nCount.'
	contains "$output" '"name": "run_command"'
	run -0 relay reply "$T/relay" <<<$'I count.\ncall run_command {"command":\n"echo 1"}\ncall run_command {"command": "echo 2"}'
	equal "$(xargs <<<"$output")" '=== tool 1 === tool 2'
	equal "$(relay reply "$T/relay" <<<Two.) $(<"$T/relay/output")" '=== the run ended with exit 0 after 2 replies Two.'
}

@test "the relay keeps a reply for an agent that stopped waiting and asks again" {
	"$ROOT/contrib/eval/relay.py" start "$T/relay" agent-exec --progress --idle-timeout 1s Count.
	eventually grep -qi retry "$T/relay/output"
	contains "$("$ROOT/contrib/eval/relay.py" reply "$T/relay" <<<Two.)" 'exit 0 after 1 replies'
}
