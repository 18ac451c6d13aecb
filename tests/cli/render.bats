#!/usr/bin/env bats
# agent-render: the answer, the exit code, -o and signals.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load render

# start ARGUMENT...: runs agent-render as $PID, reading what is written to descriptor 7.
start() {
	: >"$T/err"
	mkfifo "$T/pipe"
	env --default-signal=INT agent-render --progress "$@" <"$T/pipe" >"$T/out" 2>"$T/err" 3>&- &
	PID=$!
	exec 7>"$T/pipe"
	head -n 9 "$SAMPLE" >&7
	eventually grep -q 'make test' "$T/err"
}

finish() {
	status=0
	wait "$PID" || status=$?
	exec 7>&-
	rm "$T/pipe"
	output=$(<"$T/out")
}

@test "text is the answer and nothing else, from a file or stdin" {
	agent-render "$SAMPLE" >out 2>err
	cmp out <(echo "$ANSWER")
	[[ ! -s err ]]
	agent-render - <"$SAMPLE" | cmp - out
}

@test "text keeps every byte, and adds a newline only if there is none" {
	stream '{"type":"result","status":"succeeded","output":"a\u0000\u001b[2J\r\n\n"}'
	agent-render in | cmp - <(printf 'a\0\033[2J\r\n\n')
	stream '{"type":"result","status":"succeeded","output":""}'
	agent-render in | cmp - <(echo)
}

@test "a parsed answer is compact JSON with its numbers intact" {
	stream '{"type":"result","status":"succeeded","output":{"n": 12345678901234567890123, "x": [1.10]}}'
	equal "$(agent-render in)" '{"n":12345678901234567890123,"x":[1.10]}'
	stream '{"type":"result","status":"succeeded","output":"yes","verified":[{"kind":"schema"}]}'
	equal "$(agent-render in)" '"yes"'
	stream '{"type":"result","status":"succeeded","output":null}'
	equal "$(agent-render in)" null
}

@test "every format exits as the result says, and gives the reason once" {
	stream "$(said half)" "$REJECTED"
	for format in "${FORMATS[@]}"; do
		run -3 --separate-stderr agent-render --format "$format" in
		equal "$stderr" 'agent-render: the key was rejected'
	done
	run -3 --separate-stderr agent-render in
	equal "$output" ''
	stream '{"type":"result","status":"timeout"}'
	run -6 agent-render in
	stream '{"type":"result","status":"succeeded","exit_code":1,"output":"no"}'
	run -1 --separate-stderr agent-render in
	equal "$output" ''
}

@test "a failed call's hint has a line of its own" {
	stream '{"type":"tool_result","id":"1","status":"error","content":"denied","hint":"[sandbox: why]\n"}' "$OK"
	run -0 agent-render --format pretty in
	contains "$output" $'  | denied\n  | [sandbox: why]\n'
}

@test "a reason is one harmless line" {
	stream '{"type":"result","status":"failed","error":{"message":"a\n::error::b\u001b[2J"}}'
	run -4 agent-render in
	equal "$output" 'agent-render: a ::error::b\x1b[2J'
}

@test "a stage that shares our stderr is not repeated, but one that does not is" {
	run -2 sh -c 'agent-prompt missing.txt | agent-render'
	equal "$output" 'agent-prompt: missing.txt: No such file or directory'
	run -2 sh -c 'agent-prompt missing.txt 2>/dev/null | agent-render'
	equal "$output" 'agent-render: missing.txt: No such file or directory'
}

@test "only a result at the very end counts" {
	: >empty
	head -n -1 "$SAMPLE" >unfinished
	head -c -30 "$SAMPLE" >torn
	printf '%s\n' "$OK" '{"type":"from-the-future"}' >continued
	for file in empty unfinished torn continued; do
		run -4 --separate-stderr agent-render "$file"
		equal "$output" ''
		contains "$stderr" killed
		for format in json stream-json; do
			run -4 --separate-stderr agent-render --format "$format" "$file"
			ends_failed "$format" INCOMPLETE_STREAM
		done
	done
	stream "$REJECTED" "$OK"
	equal "$(agent-render in)" fine
	stream "$OK" "$REJECTED"
	run -3 agent-render in
}

@test "a line that is no event is exit 2, even after a success" {
	stream "$OK" '' 'oops'
	run -2 --separate-stderr agent-render in
	equal "$output" ''
	contains "$stderr" 'in:3: '
	run -2 --separate-stderr agent-render --format stream-json in
	ends_failed stream-json BAD_INPUT
}

@test "a bad command line is exit 2, as JSON if that was asked for" {
	for format in json stream-json; do
		run -2 --separate-stderr agent-render --bogus --format "$format"
		ends_failed "$format" BAD_INVOCATION
		run -2 --separate-stderr agent-render --format="$format" missing
		ends_failed "$format" BAD_INPUT
	done
	run -2 agent-render --format yaml
	contains "$output" 'text|json'
	run -2 agent-render "$SAMPLE" "$SAMPLE"
	run -2 agent-render .
	equal "$output" 'agent-render: .: Is a directory'
}

@test "a stream saved with a BOM, CRLF, blank lines and no last newline reads the same" {
	{
		printf '\xEF\xBB\xBF\r\n'
		sed 's/$/\r\n \r/' "$SAMPLE" | head -c -5
	} >saved
	for format in "${FORMATS[@]}"; do
		cmp <(agent-render --format "$format" saved) <(agent-render --format "$format" "$SAMPLE")
	done
}

@test "events with members missing or of the wrong type do no harm" {
	for type in message run_start delta retry tool_result tool_call file_change usage check; do
		echo "{\"type\":\"$type\"}"
		jq -cn --arg type "$type" '([1], -1, 1e99, "") as $value | {$type} + ([
			"id", "name", "content", "text", "path", "added", "usage", "arguments", "ts",
			"status", "model", "delay_ms", "duration_ms"] | map({(.): $value}) | add)
			| .role = "assistant"'
	done >in
	echo "$OK" >>in
	for format in "${FORMATS[@]}"; do
		run -0 --separate-stderr agent-render --format "$format" --progress --include-tool-io in
		contains "$output" fine
		[[ $format != *json ]] || holds "$format"
	done
}

@test "-o writes any format instead of stdout, through a link, and keeps the mode" {
	install -m 640 /dev/null real
	ln -s real link
	for format in "${FORMATS[@]}"; do
		run -0 agent-render --format "$format" -o link "$SAMPLE"
		equal "$output" ''
		agent-render --format "$format" "$SAMPLE" | cmp - real
	done
	equal "$(stat -c %a real) $(echo .* *)" '640 .* link real'
	equal "$(agent-render -o - "$SAMPLE")" "$ANSWER"
	equal "$(agent-render -o /dev/stdout "$SAMPLE" | cat)" "$ANSWER"
}

@test "-o leaves the file alone on failure, and JSON's result goes to stdout" {
	stream "$(said half)" "$REJECTED"
	echo old >kept
	for format in "${FORMATS[@]}"; do
		run -3 agent-render --format "$format" -o new in
		run -3 --separate-stderr agent-render --format "$format" -o kept in
		if [[ $format == *json ]]; then
			ends_failed "$format" AUTH_FAILED
		else
			equal "$output" ''
		fi
	done
	equal "$(<kept) $(ls -A)" $'old in\nkept'
}

@test "an -o that cannot be written fails before any input comes" {
	mkfifo "$T/silent"
	for path in no/such/file . '' "$SAMPLE/below"; do
		run -4 --separate-stderr timeout 20 agent-render --format json -o "$path" <>"$T/silent"
		ends_failed json OUTPUT_LAST_MESSAGE_WRITE_FAILED
		contains "$stderr" "cannot write $path: "
	done
}

@test "a full disk is exit 4" {
	for format in "${FORMATS[@]}"; do
		run -4 sh -c "agent-render --format $format '$SAMPLE' >/dev/full"
		equal "$output" 'agent-render: cannot write stdout: No space left on device'
	done
	run -4 --separate-stderr agent-render --format json -o /dev/full "$SAMPLE"
	ends_failed json OUTPUT_LAST_MESSAGE_WRITE_FAILED

	echo old >kept
	run -4 sh -c "ulimit -f 1; agent-render --format stream-json -o kept '$SAMPLE' 2>/dev/null"
	ends_failed stream-json OUTPUT_LAST_MESSAGE_WRITE_FAILED
	equal "$(field .sequence | xargs)" '1 2 3 4 5'
	equal "$(<kept) $(ls -A)" 'old kept'
}

@test "a closed stdout is a silent 141, noticed while waiting for input" {
	mkfifo "$T/silent"
	for format in "${FORMATS[@]}"; do
		run -141 bash -o pipefail -c "timeout 20 agent-render --format $format <>'$T/silent' | true"
		equal "$output" ''
	done
}

@test "output is not held back while the input is idle" {
	start --format stream-json
	printf '%s\n\n' '{"type":"delta","kind":"text","text":"just now"}' >&7
	eventually grep -q 'just now' "$T/out"
	echo "$OK" >&7
	exec 7>&-
	finish
	equal "$status" 0
}

@test "after SIGINT, upstream's cancelled result is waited for" {
	start --format stream-json
	kill -INT "$PID"
	echo '{"type":"result","status":"cancelled","error":{"code":"CANCELLED","message":"their words"}}' >&7
	exec 7>&-
	finish
	equal "$status" 130
	ends_failed stream-json CANCELLED
	equal "$(events exec.completed .result.error.message)" 'their words'
}

@test "a signal outweighs a success, and ends a wait for a silent upstream" {
	start -o answer
	kill -INT "$PID"
	echo "$OK" >&7
	exec 7>&-
	finish
	equal "$status $(ls -A)" '130 '

	start --format json
	kill -TERM "$PID"
	finish
	equal "$status" 143
	ends_failed json CANCELLED
	equal "$(field '.toolCalls[].status')" unfinished
}

@test "a signal during the last write is not a success either" {
	jq -cn '{type: "result", status: "succeeded", output: ("x" * 1000000)}' >in
	mkfifo slow
	agent-render in >slow 3>&- &
	exec 7<slow
	read -rn 1 _ <&7
	kill -TERM $!
	cat <&7 >/dev/null
	wait $! || status=$?
	equal "$status" 143
}

@test "-o has no temporary to leave behind, even after SIGKILL" {
	start --format stream-json -o answer
	equal "$(ls -A)" ''
	kill -KILL "$PID"
	finish
	equal "$status $(ls -A)" '137 '
}

@test "the manual has every option of --help" {
	run -0 agent-render --help
	grep '^  -' <<<"$output" | grep -oE -- '--[a-z-]+' | while read -r flag; do
		grep -qF -- "*$flag*" "$ROOT/doc/man/agent-render.1.scd"
	done
	contains "$output" --include-tool-io
}
