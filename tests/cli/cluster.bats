#!/usr/bin/env bats
# What contrib/cluster/agent-batch does without an engine. tests/interop has the engines.
load helpers
load make

setup() {
	common_setup
	PATH=$PATH:$ROOT/contrib/cluster
	BATCH=$T/batch
	mkdir -p "$BATCH/tasks"
	echo 'Do it.' >"$BATCH/tasks/a"
}

@test "a task gives an answer and a patch, and is done until it is edited" {
	serve "$(runs 'echo new >file')" "$(says first)" "$(calls give_up '{"reason": "too hard"}')"
	touch "$BATCH"/tasks/{a~,.a.swp}
	run -75 agent-batch status "$BATCH"
	equal "$output" $'a: not finished\n0 of 1 done'
	agent-batch task "$BATCH" a
	agent-batch task "$BATCH" a
	run -0 agent-batch status "$BATCH"
	equal "$output, $(<"$BATCH/answers/a"), $(request_count), $(ls -A)" '1 of 1 done, first, 2, '
	equal "$(git apply --numstat "$BATCH/patches/a")" $'1\t0\tfile'
	edit "$BATCH/tasks/a"
	run -1 agent-batch task "$BATCH" a
	equal "$(find "$BATCH"/{answers,patches} -type f)" ''
	run -1 agent-batch status "$BATCH"
	contains "${lines[0]}" 'too hard'
}

@test "a task that is edited while it runs is not done" {
	serve "$(runs "until [ -e $T/flag/go ]; do sleep 0.02; done")" "$(says stale)"
	mkdir "$T/flag"
	jq -n --arg flag "$T/flag" '{readable: [$flag]}' >"$BATCH/config.json"
	agent-batch task "$BATCH" a 3>&- &
	eventually is_running 'until .*go'
	edit "$BATCH/tasks/a"
	touch "$T/flag/go"
	wait $!
	run -75 agent-batch status "$BATCH"
}

@test "SIGTERM stops a task's run and commands, and it resumes" {
	local status=0
	serve "$(runs 'echo once >>file')" "$(runs 'sleep 600')" "$(says finished)"
	agent-batch task "$BATCH" a 3>&- &
	eventually is_running '^sleep 600'
	kill $!
	wait $! || status=$?
	equal "$status" 130
	refute is_running 'agent-run|^sleep 600'
	agent-batch task "$BATCH" a
	equal "$(request_count) $(git apply --numstat "$BATCH/patches/a")" $'3 1\t0\tfile'
}

@test "the schema holds, and status gives each failure's reason and the code that they share" {
	serve "$(says '{}')"
	echo '{"required": ["n"]}' >"$BATCH/schema.json"
	: >"$BATCH/tasks/"$'b\e[2J'
	run -4 agent-batch task "$BATCH" a
	run -2 agent-batch task "$BATCH" $'b\e[2J'
	run -1 agent-batch status "$BATCH"
	contains "${lines[0]}" 'a: exit 4: '
	contains "${lines[1]}" "\$'b\\E[2J': exit 2: agent-prompt: "
	rm "$BATCH/tasks/a"
	run -2 agent-batch status "$BATCH"
}

@test "an answer stays done only while it is valid under a schema that is added or changed" {
	serve "$(says '{"n": 1}')" "$(says '{"n": 1, "m": 2}')"
	agent-batch task "$BATCH" a
	echo '{"$ref": "part.json"}' >"$BATCH/schema.json"
	echo '{"required": ["n"]}' >"$BATCH/part.json"
	run -0 agent-batch status "$BATCH"
	echo '{"required": ["m"]}' >"$BATCH/part.json"
	run -75 agent-batch status "$BATCH"
	equal "${lines[0]}" 'a: its answer does not match schema.json'
	agent-batch task "$BATCH" a
	run -0 agent-batch status "$BATCH"
	equal "$(jq .m "$BATCH/answers/a") $(request_count)" '2 2'
	echo '{"required": ["k"]}' >"$BATCH/part.json"
	run -75 agent-batch status "$BATCH"
	echo '{' >"$BATCH/schema.json"
	run -2 agent-batch status "$BATCH"
}

@test "an answer that is a string is done under the schema that it was made for" {
	serve "$(says '"plain"')"
	echo '{"type": "string"}' >"$BATCH/schema.json"
	agent-batch task "$BATCH" a
	run -0 agent-batch status "$BATCH"
}

@test "agent-remote puts no flag on a command line of the host" {
	mkdir "$T/bin"
	printf '#!/bin/sh\n[ "$1" = -G ] || exec bash\n' >"$T/bin/ssh"
	chmod +x "$T/bin/ssh"
	serve "$(runs 'test "$PRIVATE" = only-for-tools && touch seen; sleep 600')"
	git init -q -b main origin
	git -C origin -c user.name=n -c user.email=n@example.com commit -q --allow-empty -m first
	PATH=$T/bin:$PATH:$ROOT/contrib/remote
	agent-prompt -m hi | agent-remote start host job "$PWD/origin" main --env PRIVATE=only-for-tools 3>&-
	eventually test -e "$HOME/agent-runs/job/work/seen"
	run pgrep -f 'PRIVATE=only-for-tool[s]'
	agent-remote remove host job
	equal "$output" ''
	run -0 agent-remote tools host --cwd origin </dev/null
	equal "$(events tools .workspace)" "$PWD/origin"
	run -0 agent-remote tools host </dev/null
}

@test "bad invocations are exit 2, and an empty batch is no success" {
	run -2 agent-batch
	run -2 agent-batch --jobs
	run -2 agent-batch --jobs '$(touch made)' parallel "$BATCH"
	run -2 agent-batch --cwd absent task "$BATCH" a
	run -2 agent-batch task "$BATCH" ../tasks/a
	run -2 agent-batch status .
	rm "$BATCH/tasks/a"
	run -2 agent-batch slurm "$BATCH"
	contains "$output" 'there is no task'
}
