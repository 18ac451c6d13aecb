#!/usr/bin/env bats
# Which input agent-exec attaches to a prompt, and which it leaves for its caller.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; scripts are expanded by their own shell
load helpers

setup() {
	common_setup
	serve '{"text": "done"}'
	echo marker-1 >input
	printf 'one\ntwo\n' >list
}

task() { request "$(request_count)" '.messages[1].content'; }

# attaches SHELL SCRIPT
attaches() {
	run -0 --separate-stderr "$1" -c "$2" </dev/null
	equal "$1: $2: $output|$stderr|$(task | grep -c marker-1)" "$1: $2: done||1"
}

# from_program CODE: Python starts agent-exec, as `child`, with a pipe or a socket of its own.
from_program() {
	python3 -S - <<-E
		import socket, subprocess as s, sys
		command = ["agent-exec", "--no-tools", "hi"]
		$1
		sys.exit(child.wait())
	E
}

@test "input that is piped or redirected to the command is attached" {
	local shell script
	for shell in bash dash; do
		for script in 'cat input | agent-exec hi' 'agent-exec hi <input; true' \
			'cat input | timeout 60 nice env timeout 50 agent-exec hi' \
			'timeout 60 agent-exec hi <input; true' \
			'cat input | timeout 60 bash -c "agent-exec hi"' \
			'for name in a; do cat input | agent-exec hi; done <list'; do
			attaches "$shell" "$script"
		done
	done
	attaches bash 'agent-exec hi <<<marker-1; true'
	attaches sh 'cat input | timeout 60 agent-chat hi'
}

@test "a slow producer is waited for" {
	attaches bash '{ sleep 1.5; cat input; } | agent-exec hi'
	attaches bash 'exec agent-exec hi < <(sleep 1.5; cat input)'
	run -6 sh -c 'sleep 1 | agent-exec --timeout 100ms hi'
}

@test "a loop keeps its input, and hears that it was not read" {
	local shell script
	for shell in bash dash; do
		for script in 'cat list | while read -r name; do agent-exec "$name"; done' \
			'while read -r name; do timeout 60 agent-exec "$name"; done <list' \
			'cat list | while read -r name; do sh -c "agent-exec $name"; done'; do
			run -0 --separate-stderr "$shell" -c "$script" </dev/null
			equal "$script: $output ${#stderr_lines[@]} $(task)" "$script: done"$'\ndone 1 two'
			contains "$stderr" 'was not read; to attach it give --file -'
		done
	done
}

@test "a script, make and xargs keep their input" {
	run -0 --separate-stderr sh -c 'agent-exec hi && cat' <input
	equal "$output $(task)" $'done\nmarker-1 hi'
	printf 'all:\n\t@agent-exec hi\n\t@cat\n' >Makefile
	run -0 --separate-stderr sh -c 'cat input | make'
	equal "$output $(task)" $'done\nmarker-1 hi'
	run -0 sh -c 'cat list | xargs -n1 agent-exec'
	equal "$output $(task)" $'done\ndone two'
}

@test "--file - reads even a stdin that is shared, but only once" {
	attaches sh 'cat input | { agent-exec --file - hi; true; }'
	run -2 agent-exec --file - --input - <input
	contains "$output" 'more than once'
}

@test "what a program writes is attached, and its idle pipe or socket is passed over" {
	run -0 from_program 'child = s.Popen(command, stdin=s.PIPE); child.communicate(b"marker-1")'
	contains "$(task)" marker-1
	run -0 from_program 'child = s.Popen(command, stdin=s.PIPE)'
	equal "$output $(task)" 'done hi'
	run -0 from_program 'ours, theirs = socket.socketpair(); child = s.Popen(command, stdin=theirs)'
	equal "$output $(task)" 'done hi'
}

@test "a stdin that is idle, empty or closed adds nothing" {
	mkfifo silent
	local script
	for script in 'agent-exec hi <>silent; true' 'true | agent-exec hi' 'agent-exec hi <&-' \
		': >empty; agent-exec hi <empty; true'; do
		run -0 bash -c "$script"
		equal "$output $(task)" 'done hi'
	done
	run -2 agent-exec <>silent
}

@test "piped text may have a stray byte, but may not be binary" {
	attaches sh 'printf "caf\351 marker-1\n" | agent-exec hi'
	run -2 sh -c 'gzip <input | agent-exec hi'
	contains "$output" 'stdin: is binary'
}

@test "a redirected file is in the depfile" {
	bash -c 'agent-exec -o out --depfile out.d hi <input; true'
	contains "$(<out.d)" input
}
