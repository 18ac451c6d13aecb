#!/usr/bin/env bats
# The key here and the tools there, over OpenSSH.
load ../cli/helpers
load remote

setup() {
	common_setup
	start_network
	start_sshd
	mkdir "$T/node1/app"
	export AGENT_API_KEY=$KEY
	SERVER="ssh node1 agent-tools --cwd app"
}

# job FLAG...: a whole pipeline at the desk.
job() {
	on desk sh -c 'agent-prompt -m hi | agent-run --journal journal.jsonl "$@" | agent-render -o answer' - "$@"
}

# Starts a run whose second command is still going on node1, and whose first must not run twice.
start_long_job() {
	serve_all "$(runs 'echo once >>log')" "$(runs 'sleep 600')" "$(says finished)"
	job --tool-server "$SERVER" 2>"$T/stderr" 3>&- &
	JOB=$!
	eventually shows node1 cmdline 'sleep 600'
}

fails_cleanly() {
	local status=0
	wait "$JOB" || status=$?
	equal "$status" 4
	equal "$(events result .error.code journal.jsonl)" TOOL_SERVER_FAILED
	[[ ! -e answer ]]
	eventually refute is_running node1 agent-tools
	eventually refute shows node1 cmdline 'sleep 600'
	refute is_running desk ssh
}

resumes() {
	run -0 job --tool-server "$SERVER"
	equal "$(<answer) $(<"$T/node1/app/log") $(request_count)" 'finished once 3'
	contains "$(request 3 '.messages[-1].content')" interrupted
}

@test "tools and checks run on the host, confined, and the key stays here" {
	echo 'Use tabs.' >"$T/node1/app/AGENTS.md"
	serve_all "$(runs 'uname -n >where; echo x >../outside; touch started; until [ -e go ]; do sleep 0.05; done')" "$(says finished)"
	job --tool-server "$SERVER" --check 'grep -x node1 where' 3>&- &
	eventually test -e "$T/node1/app/started"
	shows desk environ "$KEY"
	refute shows node1 environ "$KEY"
	refute shows node1 cmdline "$KEY"
	touch "$T/node1/app/go"
	wait $!
	equal "$(<answer)" finished
	[[ ! -e where && ! -e $T/node1/outside ]]
	contains "$(request 1 '.messages[0].content')" 'Use tabs.'
	equal "$(jq -r .headers.authorization "$T/server/requests" | uniq)" "Bearer $KEY"
}

@test "agent-remote tools takes any directory name as text" {
	local folder=$'a b\'c"$(touch made)`touch made`;\n*'
	mkdir "$T/node1/$folder"
	serve_all "$(runs 'touch here')" "$(says finished)"
	export FOLDER=$folder
	run -0 job --tool-server 'agent-remote tools node1 --cwd "$FOLDER"'
	[[ -e $T/node1/$folder/here && ! -e $T/node1/made && ! -e made ]]
}

@test "a connection that is closed fails the run, ends its commands there, and the run resumes" {
	start_long_job
	signal desk KILL ssh
	fails_cleanly
	resumes
}

@test "so does a link that goes silent" {
	SERVER='agent-remote tools node1 --cwd app'
	start_long_job
	on desk ip link set node1 down
	fails_cleanly
	contains "$(<"$T/stderr")" 'no link to node1'
	on desk ip link set node1 up
	eventually on desk ssh node1 true
	resumes
}

@test "killing the run here ends its commands there" {
	start_long_job
	signal desk KILL agent-run
	eventually refute is_running node1 agent-tools
	eventually refute shows node1 cmdline 'sleep 600'
	resumes
}

@test "a host that is down, or lacks the directory, costs no request" {
	serve_all "$(says finished)"
	run -2 job --tool-server 'ssh node1 agent-tools --cwd absent'
	contains "$output" absent
	power_off node2
	run -4 job --tool-server 'agent-remote tools node2'
	contains "$output" 'no link to node2'
	equal "$(request_count)" 0
}
