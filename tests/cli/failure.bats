#!/usr/bin/env bats
# Under plain sh, which keeps only the last stage's status, every failure is told: by the exit code,
# in one line with the cause and the cure, with nothing on stdout and no -o file.
load helpers

KEY=sk-test-0123456789abcdefghij

# fails STATUS WORDS CURE [FLAGS]: the pipeline fails so, with these flags for agent-run.
fails() {
	local stages="${FIRST:-agent-prompt -m hi} | ${MIDDLE:-agent-run} ${4---retries 0} | tee stream.jsonl"
	local last
	for last in 'agent-render' 'agent-render -o answer'; do
		run "-$1" --separate-stderr sh -c "$stages | $last"
		equal "$output" ''
		equal "${#stderr_lines[@]}: $stderr" "1: $stderr"
		contains "$stderr" "$2"
		contains "$stderr" "$3"
		equal "$(find . -name answer -o -name '.agentpipe*')" ''
	done
}

code() { equal "$(events result .error.code stream.jsonl)" "$1"; }

# Starts a pipeline whose command runs until it is stopped, with agent-run's pid in RUN.
start_long_command() {
	serve "$(runs "setsid sleep 9${BATS_ROOT_PID}$BATS_SUITE_TEST_NUMBER & touch started; wait")"
	SLEEPER="^sleep 9${BATS_ROOT_PID}$BATS_SUITE_TEST_NUMBER\$"
	# A background job inherits SIGINT as ignored, which a foreground pipeline does not.
	setsid env --default-signal=INT sh -c 'agent-prompt -m hi |
		sh -c "echo \$\$ >$0/pid; exec agent-run" | agent-render -o answer' "$T" \
		>"$T/out" 2>"$T/err" 3>&- &
	PIPELINE=$!
	eventually test -e started
	eventually pgrep -f "$SLEEPER"
	RUN=$(<"$T/pid")
}

# ends_with STATUS WORDS
ends_with() {
	local status=0
	wait "$PIPELINE" || status=$?
	equal "$status" "$1"
	eventually test -s "$T/err"
	eventually refute pgrep -f "$SLEEPER"
	eventually refute pgrep -s "$PIPELINE" -r R,S,D
	eventually is_empty "$TMPDIR"
	equal "$(wc -l <"$T/err"): $(<"$T/err")" "1: $(<"$T/err")"
	contains "$(<"$T/err")" "$2"
	equal "$(<"$T/out")$(ls -A)" started
}

@test "a missing file" {
	serve '{"text": "done"}'
	FIRST='agent-prompt absent.txt' fails 2 absent.txt 'No such file'
	equal "$(request_count)" 0
}

@test "a bad flag, on either stage" {
	serve '{"text": "done"}'
	fails 2 'unknown option --max-step' --help '--max-step 3'
	fails 2 --timeout 'such as 500ms' '--timeout 30'
	fails 2 --max-steps 'from 1 up' '--max-steps 0'
	FIRST='agent-prompt --bad' fails 2 'unknown option --bad' --help
	equal "$(request_count)" 0
}

@test "no model, an unknown provider, no server" {
	fails 3 'no model' AGENT_MODEL
	fails 3 "'gpt'" compat/NAME '--model gpt'
	fails 3 'needs a server' AGENT_BASE_URL '--model compat/m'
	fails 3 'base URL' http:// '--model compat/m --base-url localhost:8080'
}

@test "a 401, which is not retried" {
	serve '{"status": 401, "body": {"error": {"message": "Incorrect API key."}}}'
	fails 3 'rejected the key (HTTP 401: Incorrect API key)' AGENT_API_KEY ''
	code AUTH_FAILED
	equal "$(request_count)" 2
}

@test "a 500, whatever its body" {
	serve '{"status": 500, "raw": "<html>\n\u001b[2Jbad \udcff gateway\n</html>"}'
	fails 4 'HTTP 500: <html> \x1b[2Jbad \xff gateway' --retries
	code PROVIDER_ERROR
}

@test "a 400, a 404, a redirect, and a web page" {
	serve '{"status": 400, "body": {"error": "no tools here"}}'
	fails 4 'no tools here' --trace ''
	serve '{"status": 404, "raw": ""}'
	fails 4 'HTTP 404' 'base URL' ''
	serve '{"status": 307, "raw": "", "headers": {"Location": "/elsewhere"}}'
	fails 4 redirects 'base URL' ''
	serve '{"raw": "<html>", "headers": {"Content-Type": "text/html"}}'
	fails 4 text/html 'base URL' ''
	equal "$(request_count)" 2
}

@test "a server that is down" {
	serve '{}'
	stop_server
	fails 4 "127.0.0.1 port $PORT" 'server is up'
	code CONNECTION_FAILED
}

@test "a cut stream, which runs no tool" {
	serve '{"text": "half", "calls": [["run_command", {"command": "touch ran"}]], "finish": null}'
	fails 4 'cut before its end' 'try again'
	serve '{"text": "half", "finish": null, "then": "cut"}'
	fails 4 'was cut' 'try again'
	serve '{"raw": "data: {\"choices\":[{\"delta\":{\"con"}'
	fails 4 'cut or garbled' 'try again'
	[[ ! -e ran ]]
}

@test "an error inside a 200" {
	serve '{"raw": "data: {\"error\": {\"message\": \"Overloaded\"}}\n\n"}'
	fails 75 'inside the reply: Overloaded' 'try later'
	serve '{"raw": "event: error\ndata: out of memory\n\n"}'
	fails 4 'out of memory' 'try later'
	serve '{"body": {"error": {"message": "bad key", "code": 401}}}'
	fails 3 'bad key' AGENT_API_KEY
}

@test "an empty answer" {
	serve '{"text": " \n", "reasoning": "only thoughts"}'
	fails 4 empty 'try again'
	code EMPTY_RESPONSE
	serve '{"body": {}}'
	fails 4 'no answer' 'try again'
	code EMPTY_RESPONSE
}

@test "an answer cut at the cap, which runs no tool and still has its usage" {
	serve '{"text": "half", "calls": [["run_command", {"command": "touch ran"}]], "finish": "length"}'
	fails 4 'cut at the cap' --max-output-tokens
	equal "$(events result '[.error.code, .usage.output_tokens]' stream.jsonl)" '["OUTPUT_TRUNCATED",15]'
	[[ ! -e ran ]]
}

@test "a refusal, and a filter" {
	serve '{"raw": "data: {\"choices\":[{\"delta\":{\"refusal\":\"I will not\"},\"finish_reason\":\"stop\"}]}\n\n"}'
	fails 4 'I will not' reword
	serve '{"text": "half", "finish": "content_filter"}'
	fails 4 filter reword
	code REFUSED
}

@test "a conversation that is too long, which is not retried" {
	serve '{"status": 500, "body": {"error": {"message": "Context size has been exceeded."}}}'
	fails 4 'too long' 'larger window' ''
	code CONTEXT_OVERFLOW
}

@test "a rate limit that outlasts the retries, and a spent quota" {
	serve '{"status": 429, "headers": {"retry-after-ms": "1"}, "body": {"error": "slow down"}}'
	fails 75 'after 3 attempts' 'try later' '--retries 2'
	serve '{"status": 429, "body": {"error": {"code": "insufficient_quota", "message": "pay"}}}'
	fails 75 quota 'add credit' ''
	equal "$(request_count)" 2
}

@test "a reply without end" {
	jq -n '{raw: "data: {\"choices\":[{\"delta\":{\"content\":\"\("x" * 9000)\"}}]}\n\n", then: "repeat"}' >"$T/reply"
	serve "@$T/reply"
	fails 4 'limit of 16 MiB' --max-output-tokens --no-deltas
}

@test "--timeout, in a request, a retry's delay, a command, or the wait for input" {
	serve '{"text": "half", "finish": null, "then": "hang"}'
	fails 6 'after 200ms' --timeout '--timeout 200ms'
	serve '{"status": 429, "headers": {"Retry-After": "100"}}'
	fails 75 'leaves no time to wait' 'try later' '--timeout 60s'
	serve '{"status": 500, "headers": {"Retry-After": "100"}}'
	fails 6 'after 200ms' --timeout '--timeout 200ms'
	serve "$(runs 'sleep 200')"
	fails 6 'after 400ms' --timeout '--timeout 400ms'
	equal "$(events result .status stream.jsonl)" timeout
	mkfifo "$T/silent"
	run -6 agent-run --timeout 100ms <>"$T/silent"
}

@test "--timeout, when nobody reads the stream" {
	jq -n '{text: ("x" * 500000)}' >"$T/reply"
	serve "@$T/reply"
	mkfifo "$T/unread"
	unread() { agent --no-tools --timeout 300ms 1<>"$T/unread"; }
	run -6 unread
}

@test "--idle-timeout, before the reply, within it, and amid keep-alives" {
	serve '{"delay": 200}'
	fails 4 'no progress' --idle-timeout '--retries 0 --idle-timeout 100ms'
	serve '{"text": "half", "finish": null, "then": "hang"}'
	fails 4 'no progress' --idle-timeout '--retries 0 --idle-timeout 100ms'
	serve '{"raw": ": wait\n\n", "then": "repeat"}'
	fails 4 'no progress' --idle-timeout '--retries 0 --idle-timeout 50ms'
}

@test "a killed first stage" {
	serve '{"text": "done"}'
	FIRST='true' fails 4 'stdin is empty' killed
	FIRST='agent-prompt -m hi | head -c 30' fails 4 'ends inside' killed
	code INCOMPLETE_STREAM
	equal "$(request_count)" 0
}

@test "a killed agent-prompt --after never leaves the earlier task standing as the job" {
	serve '{"text": "done"}'
	mkfifo earlier
	exec 7<>earlier
	agent-prompt --after earlier -m second >stream 3>&- &
	printf '%s\n' '{"type":"options"}' '{"type":"message","role":"user","content":"first"}' >&7
	eventually test -s stream
	eventually grep -q '^State:.S' "/proc/$!/status"
	kill -KILL $!
	run -4 agent-run <stream
	equal "$(request_count)" 0
}

@test "a killed agent-run, whose commands die with it" {
	start_long_command
	kill -KILL "$RUN"
	# The shell says "Killed" on a line of its own.
	wait "$PIPELINE" || status=$?
	equal "$status" 4
	contains "$(<"$T/err")" 'ends without a result; an earlier stage was killed'
	eventually refute pgrep -f "$SLEEPER"
	equal "$(<"$T/out")$(ls -A)" started
}

@test "a killed tool server" {
	start_long_command
	pkill -KILL -P "$RUN"
	wait "$PIPELINE" || status=$?
	equal "$status" 4
	contains "$(<"$T/err")" 'the tool server was killed by SIGKILL'
	eventually refute pgrep -f "$SLEEPER"
	equal "$(<"$T/out")$(ls -A)" started
}

@test "SIGINT to agent-run" {
	start_long_command
	kill -INT "$RUN"
	ends_with 130 'cancelled by SIGINT'
}

@test "SIGINT to the whole pipeline, as from a terminal" {
	start_long_command
	kill -INT -- "-$PIPELINE"
	ends_with 130 'cancelled by SIGINT'
}

@test "after SIGTERM agent-run writes its result, then dies by the signal" {
	serve '{"delay": 200}'
	agent-prompt -m hi >prompt.jsonl
	agent-run <prompt.jsonl >stream.jsonl 2>/dev/null 3>&- &
	eventually test -s "$T/server/requests"
	kill -TERM $!
	wait $! || status=$?
	equal "$status $(events result '[.status, .exit_code]' stream.jsonl)" '143 ["cancelled",130]'
}

@test "a full disk, under any stage" {
	serve '{"text": "done"}'
	run -4 sh -c 'agent-prompt -m hi >/dev/full'
	contains "$output" 'No space left'
	run -4 sh -c 'agent-prompt -m hi | agent-run >/dev/full'
	equal "$output" 'agent-run: cannot write the stream: No space left on device'
	equal "$(request_count)" 0
	run -4 sh -c 'agent-prompt -m hi | agent-run | agent-render >/dev/full'
	contains "$output" 'No space left'
	run -4 sh -c 'agent-prompt -m hi | agent-run | (ulimit -f 0; agent-render -o answer)'
	equal "${#lines[@]}$(ls -A)" 1
	fails 4 'cannot write the trace' 'No space left' '--trace /dev/full'
}

@test "-o follows no link that a tool has planted" {
	echo kept >"$T/outside"
	serve "$(runs "ln -s $T/outside answer")" '{"text": "done"}'
	run -4 sh -c 'agent-prompt -m hi | agent-run | agent-render -o answer'
	contains "$output" 'leads elsewhere'
	equal "$(<"$T/outside")" kept
}

@test "a closed pipe is exit 141 in silence, at once, with no further request" {
	closed_after() {
		agent 2>"$T/err" | { eventually "$@" >&2; }
		return "${PIPESTATUS[0]}"
	}
	serve '{"delay": 200}'
	run -141 closed_after test -s "$T/server/requests"
	serve "$(runs 'touch started; sleep 200')"
	run -141 closed_after test -e started
	equal "$(request_count)$(<"$T/err")" 1
}

@test "the key reaches the server, and no event, message, trace, argv or tool" {
	export AGENT_API_KEY=$KEY$'\r\n' OPENAI_API_KEY=$KEY-other COPY=$KEY
	echo "token=$KEY" >.env
	serve "$(runs 'env; cat .env /proc/*/environ /proc/*/cmdline 2>/dev/null | tr "\0" "\n" | grep -a sk-test')" \
		"{\"text\": \"You sent $KEY.\", \"calls\": [[\"f\", {\"key\": \"$KEY\"}]]}" \
		"{\"status\": 401, \"headers\": {\"X-Echo\": \"$KEY\"}, \"body\": {\"error\": \"$KEY is wrong\"}}"
	run -3 agent --trace "$T/trace"
	equal "$(jq -r .headers.authorization "$T/server/requests" | uniq)" "Bearer $KEY"
	equal "$(request 2 '.messages[-1].content' | grep -F '[hidden key]')" 'token=[hidden key]'
	contains "$output" '[hidden key] is wrong'
	equal "$(grep '^{' <<<"$output" | jq -j 'select(.type == "delta").text')" 'You sent [hidden key].'
	refute grep -F "$KEY" - "$T/trace" <<<"$output$(request 3 .)"
}

@test "no process below agent-run holds the key" {
	export AGENT_API_KEY=$KEY
	start_long_command
	local generation=$RUN pid count=0
	while generation=$(pgrep -d, -P "$generation"); do
		for pid in ${generation//,/ }; do
			refute grep -qaF "$KEY" "/proc/$pid/environ" "/proc/$pid/cmdline"
			count=$((count + 1))
		done
	done
	((count >= 3))
	kill -INT "$RUN"
	ends_with 130 cancelled
}
