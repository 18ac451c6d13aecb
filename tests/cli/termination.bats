#!/usr/bin/env bats
# A command that is stopped gets SIGTERM, and time to clean up before SIGKILL.
load helpers

setup() {
	common_setup
	NAME=job-$BATS_ROOT_PID-$BATS_SUITE_TEST_NUMBER
	# It outlives the shell that starts it, and prints more than a pipe holds as it cleans up.
	cat >"tidy-$NAME" <<-'END'
		trap 'echo >>signals; sleep 0.3; seq 99999 && touch cleaned; exit' TERM
		touch started
		while :; do sleep 0.05; done
	END
	cat >"stubborn-$NAME" <<-'END'
		trap 'echo >>signals' TERM
		touch started
		while :; do sleep 0.05; done
	END
	TIDY="bash tidy-$NAME & wait" STUBBORN="bash stubborn-$NAME & wait"
	echo '{"type":"message","role":"user","content":"hi"}' >"$T/prompt"
}

# start PROGRAM...: returns once the model's command runs, with the program's pid in PID.
start() {
	rm -f started cleaned signals
	"$@" <"$T/prompt" >"$T/out.jsonl" 2>"$T/err" 3>&- &
	PID=$!
	eventually test -e started
}

is_gone() { refute pgrep -f "^bash [a-z]+-$NAME"; }

ends_with() {
	local status=0
	wait "$PID" || status=$?
	equal "$status" "$1"
}

cleaned_up() {
	[[ -e cleaned ]]
	equal "$(wc -l <signals)" 1
	is_gone
	rm cleaned signals started
}

@test "a signal lets the command and its daemons clean up, in every sandbox" {
	for way in 'namespaces workspace' 'landlock workspace' 'landlock none'; do
		serve "$(runs "setsid $TIDY")"
		start env AGENT_SANDBOX_TIER="${way% *}" agent-run --sandbox "${way#* }" --permission full
		kill "$PID"
		ends_with 143
		cleaned_up
		equal "$(events result .error.code "$T/out.jsonl")" CANCELLED
		equal "$(grep -c cancelled "$T/err")" 1
	done
}

@test "so do the run's timeout and a call's own" {
	serve "$(runs "$TIDY")"
	run agent --timeout 2s
	contains "$output" 'not done after 2s'
	cleaned_up
	for tier in namespaces landlock; do
		serve "$(runs "$TIDY")" "$(says over)"
		AGENT_SANDBOX_TIER=$tier run -0 agent --tool-timeout 1s
		contains "$(events tool_result .content)" $'99999\n[timed out'
		cleaned_up
	done
}

@test "so does a cancelled call" {
	run -0 agent-tools < <(
		jq -cn --arg command "$TIDY" '{type: "tool_call", id: "c", name: "run_command", arguments: {$command}}'
		eventually test -e started
		echo '{"type":"cancel","id":"c"}'
	)
	contains "$(events tool_result .content)" cancelled
	cleaned_up
}

@test "so does a signal with a tool server of the user's" {
	serve "$(runs "$TIDY")"
	start agent-run --tool-server agent-tools
	kill "$PID"
	ends_with 143
	cleaned_up
}

@test "a shell session cleans up when it is closed, and at a signal between calls" {
	begin=$(calls shell_start "{\"command\":\"$TIDY\"}")
	serve "$begin" "$(runs 'until test -e started; do sleep 0.02; done')" "$(calls shell_close '{}')" "$(says over)"
	run -0 agent --plugin shell
	cleaned_up
	serve "$begin" "$(runs 'sleep 60')"
	start agent-run --plugin shell
	kill "$PID"
	ends_with 143
	cleaned_up
}

@test "a command that ignores SIGTERM is killed, and agent-exec still has the result" {
	serve "$(runs "$STUBBORN")"
	start agent-exec --output-format stream-json hi
	kill "$PID"
	wait "$PID" || true
	[[ -e signals ]]
	is_gone
	contains "$(<"$T/out.jsonl")" '"modelId":"scripted"'
}

@test "a second signal, or the death of agent-run, leaves no time to clean up" {
	sed -i 's/sleep 0.3/sleep 2/' "tidy-$NAME"
	for signal in TERM KILL; do
		serve "$(runs "$TIDY")"
		start agent-run
		kill "$PID"
		eventually test -e signals
		sleep 0.3 # two signals in quick succession count as one
		kill -s "$signal" "$PID"
		wait "$PID" || true
		eventually is_gone
		[[ ! -e cleaned ]]
	done
}

# A job that prints once it is told to, and then says that it has survived that.
# shellcheck disable=SC2016 # for the job's shell
LATE_JOB='echo $TMPDIR >temp; echo $PPID >worker; for _ in $(seq 400); do [ -e go ] && break; sleep 0.05; done; seq 99999 && touch survived'

has_live_thread() { ps -L -o stat= -p "$1" | grep -qv Z; }

@test "--keep-jobs leaves jobs, their logs and TMPDIR, through a check and past the pipeline" {
	serve "$(calls run_command "$(jq -cn --arg job "$LATE_JOB" '{command: $job, background: true}')" \
		run_command "$(jq -cn --arg job "mkdir d; cd d; ($LATE_JOB) &" '{command: $job}')")" "$(says finished)"
	run -0 sh -c 'agent-run --sandbox none --permission off --keep-jobs --check "$0" <"$1" 2>&1 | cat' \
		'kill -0 $(cat $(cat temp)/job-1.pid)' "$T/prompt"
	equal "$(grep '^{' <<<"$output" | jq -r 'select(.type == "result").status')" succeeded
	[[ ! -e survived ]]
	touch go d/go
	eventually test -e survived -a -e d/survived
	eventually grep -q 'the job exited with status 0' "$(<temp)/job-1.log"
	eventually grep -qx 99999 "$(<temp)/job-2.log"
	eventually refute has_live_thread "$(<worker)"
	rm -r "$(<temp)"
}

@test "--keep-jobs holds when the run fails, but an interrupted command ends" {
	serve "$(runs "($LATE_JOB) &")"
	run -7 agent-run --sandbox none --permission off --keep-jobs --max-steps 1 <"$T/prompt"
	touch go
	eventually test -e survived
	serve "$(runs "$TIDY")"
	start agent-run --sandbox none --permission off --keep-jobs
	kill "$PID"
	ends_with 143
	cleaned_up
}

@test "--keep-jobs needs --sandbox none" {
	serve "$(says unused)"
	for program in agent-run 'agent-run --no-tools' agent-tools 'agent-exec --sandbox readonly hi'; do
		# shellcheck disable=SC2086 # several words
		run -2 $program --keep-jobs <"$T/prompt"
		contains "$output" '--keep-jobs needs --sandbox none'
	done
}
