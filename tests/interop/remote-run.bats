#!/usr/bin/env bats
# A whole run on another machine, with contrib/remote/agent-remote, OpenSSH and git.
load ../cli/helpers
load remote

WAIT='touch started; until [ -e go ]; do sleep 0.05; done'

setup() {
	common_setup
	start_network
	start_sshd
	REPOSITORY="$T/a b'\$(touch made).git"
	BRANCH='fix/$(touch${IFS}made);`x`"'"'"
	git init -q -b main "$REPOSITORY"
	git -C "$REPOSITORY" -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m one
	git -C "$REPOSITORY" branch "$BRANCH"
	WORK=$T/node1/agent-runs/job/work
	TASK=hi
}

# start [--send-key] [FLAG]...
start() {
	local option=()
	[[ ${1:-} != --send-key ]] || { option=("$1") && shift; }
	agent-prompt - <<<"$TASK" | on desk agent-remote "${option[@]}" start node1 job "$REPOSITORY" "$BRANCH" \
		--model "$AGENT_MODEL" --base-url "$AGENT_BASE_URL" "$@"
}

follow() { on desk sh -c 'agent-remote follow node1 job | agent-render "$@"' - "$@"; }

@test "a run outlives the connection and the desk, on the branch named, with every word as it was" {
	TASK=$'say "$(touch made)"\n`touch made` \\ \'; é'
	serve_all "$(runs "$WAIT")" "$(runs 'git branch --show-current >branch')" "$(says finished)"
	run -0 start --check 'test "$(cat branch)" != main'
	equal "$output" ''
	eventually test -e "$WORK/started"
	refute is_running desk ssh
	on desk ip link set node1 down
	touch "$WORK/go"
	eventually refute is_running node1 agent-run
	on desk ip link set node1 up
	run -0 follow
	equal "$output" finished
	equal "$(<"$WORK/branch")" "$BRANCH"
	contains "$(request 1 '.messages[-1].content')" "$TASK"
	equal "$(find "$T" -name made)" ''
}

@test "follow shows a run as it goes, fails when its link drops, and can be given again" {
	local status=0
	serve_all "$(runs "$WAIT")" "$(calls give_up '{"reason": "too hard"}')"
	start
	on desk agent-remote follow node1 job >followed.jsonl 3>&- &
	eventually grep -q tool_call followed.jsonl
	on desk ip link set node1 down
	wait $! || status=$?
	equal "$status" 75
	run -4 agent-render followed.jsonl
	on desk ip link set node1 up
	eventually on desk ssh node1 true
	touch "$WORK/go"
	run -1 follow
	contains "$output" 'too hard'
	eventually refute is_running node1 agent-session
}

@test "cancel stops the run and its commands, and start resumes it" {
	serve_all "$(runs 'echo once >>log')" "$(runs 'sleep 600')" "$(says finished)"
	start
	eventually shows node1 cmdline 'sleep 600'
	run -75 start
	contains "$output" 'another run is using it'
	run -0 on desk agent-remote cancel node1 job
	refute shows node1 cmdline 'sleep 600'
	run -130 follow
	start
	run -0 follow
	equal "$output $(<"$WORK/log") $(request_count)" 'finished once 3'
}

@test "a run that was killed is no success, and resumes; remove leaves nothing" {
	serve_all "$(runs 'sleep 600')" "$(runs 'sleep 700')"
	start
	eventually shows node1 cmdline 'sleep 600'
	signal node1 KILL agent-run
	run -4 follow
	start
	eventually shows node1 cmdline 'sleep 700'
	run -0 on desk agent-remote remove node1 job
	refute shows node1 cmdline 'sleep 700'
	equal "$(ls -A "$T/node1/agent-runs")" ''
	run -2 on desk agent-remote follow node1 job
}

@test "the host's own key is used; one that is sent is on no command line and in no file" {
	local machine
	mkdir -p "$T/node1/.config/agentpipe"
	echo '{"providers": {"compat": {"key_command": "echo key-of-the-host"}}}' >"$T/node1/.config/agentpipe/config.json"
	export AGENT_API_KEY=$KEY
	serve_all "$(says first)" "$(runs "$WAIT")" "$(says second)"
	start
	run -0 follow
	# What each program was started with, on both sides.
	mkdir "$T/spy"
	for program in ssh env cat; do
		printf '#!/bin/sh\necho "$0 $*" >>%s/started\nexec /usr/bin/%s "$@"\n' "$T" "$program" >"$T/spy/$program"
	done
	chmod +x "$T"/spy/*
	PATH=$T/spy:$PATH start --send-key
	eventually test -e "$WORK/started"
	for machine in desk node1; do refute shows "$machine" cmdline "$KEY"; done
	touch "$WORK/go"
	run -0 follow
	equal "$(jq -r .headers.authorization "$T/server/requests" | uniq | xargs)" "Bearer key-of-the-host Bearer $KEY"
	contains "$(<"$T/started")" 'node1 bash'
	equal "$(grep -rlF -D skip "$KEY" "$T")" "$T/server/requests"
}

@test "a run that cannot begin fails start, with its own status and reason" {
	serve_all "$(says finished)"
	BRANCH=absent run -2 start
	contains "$output" 'cannot clone'
	REPOSITORY='--upload-pack=touch made' run -2 start
	run -2 start --no-such-flag
	contains "$output" no-such-flag
	run -3 start --model openai/any
	TASK='' run -2 start
	BRANCH=main run -2 start
	contains "$output" 'another repository or branch'
	run -2 on desk agent-remote remove node1 ..
	power_off node1
	run -75 start
	equal "$(request_count) $(find "$T" -name made)" '0 '
}

@test "a prompt of 20 MB arrives whole" {
	TASK=$(head -c 15000000 /dev/urandom | base64)
	serve_all "$(says finished)"
	start
	run -0 follow
	equal "$(request 1 '.messages[-1].content' | md5sum)" "$(md5sum <<<"$TASK")"
}
