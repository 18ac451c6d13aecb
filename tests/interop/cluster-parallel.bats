#!/usr/bin/env bats
# Batches over GNU parallel and OpenSSH.
load ../cli/helpers
load remote
load cluster

setup() {
	common_setup
	start_network
	start_sshd
}

batch() { on desk agent-batch --jobs 2 --pause 1 "$@" parallel "$BATCH" --sshlogin node1,node2; }
batch_in_turn() { on desk agent-batch --jobs 1 --pause 1 parallel "$BATCH" --sshlogin node1; }

@test "tasks spread over the hosts, and their names stay text" {
	names_stay_text
	ran_on_both_nodes
}

@test "exit 75 is requeued and resumes; a task that gave up is not" { only_75_is_requeued; }
@test "a task that says to try later each time ends the batch with 75" { tries_run_out; }
@test "the hosts share one budget and one cache" { budget_and_cache_are_shared; }

@test "parallel by hand: --resume-failed runs again only what failed" {
	by_hand() {
		on desk parallel -j 1 --sshlogin node1 --joblog "$T/joblog" --resume-failed --workdir . \
			agent-batch task "$T/batch" '{/}' ::: "$T"/batch/tasks/*
	}
	serve_all "$(says first)" "$QUOTA" "$(says third)" "$(says second)"
	make_batch a b c
	mv "$BATCH" "$T/batch"
	run -1 by_hand
	run -0 by_hand
	equal "$(tail -n +2 "$T/joblog" | cut -f 1,7 | xargs)" '1 0 2 75 3 0 2 0'
	equal "$(cat "$T"/batch/answers/* | xargs)" 'first second third'
}

@test "the task of a host that dies is finished by the other, from where it stopped" { survives_a_dead_node; }

@test "a host that is down draws no tasks, and with none up the batch does not wait" {
	serve_all '{"text": "finished", "delay": 0.3}'
	make_batch {1..8}
	signal node1 KILL sshd
	run -0 batch --tries 1
	rm "$BATCH/answers/1"
	run -2 batch_in_turn
	contains "$output" node1
}

@test "a host that does not see the batch is no reason to try later" {
	serve_all "$(says finished)"
	make_batch a
	on node1 mount -t tmpfs tmpfs "$BATCH"
	run -2 batch_in_turn
	contains "$output" 'a: exit 2: could not be started on node1'
}

@test "with no host named it runs here, and SIGTERM to it alone stops everything" {
	serve_all "$(runs 'sleep 600')" "$(says finished)"
	make_batch a b
	on desk agent-batch --jobs 1 parallel "$BATCH" 3>&- &
	eventually shows desk cmdline 'sleep 600'
	kill "$(pgrep --ns "${INIT[desk]}" --nslist pid --oldest --full agent-batch)"
	refute wait $!
	eventually refute shows desk cmdline "$BATCH"
	equal "$(request_count)" 1
	run -0 on desk agent-batch parallel "$BATCH"
}

@test "each host uses its own key, and ours is sent to none" {
	local node
	for node in node1 node2; do
		mkdir -p "$T/$node/.config/agentpipe"
		echo '{"providers": {"compat": {"key_command": "echo key-of-a-node"}}}' >"$T/$node/.config/agentpipe/config.json"
	done
	serve_all "$(says finished)"
	make_batch a b c
	AGENT_API_KEY=$KEY run -0 batch
	equal "$(jq -r .headers.authorization "$T/server/requests" | uniq)" 'Bearer key-of-a-node'
}

@test "^C stops the tasks on their hosts, and the same command resumes them" {
	serve_all "$(runs 'echo once >>file')" "$(runs 'sleep 600')" "$(says finished)"
	make_batch a
	on desk setsid env --default-signal=INT agent-batch parallel "$BATCH" --sshlogin node1 3>&- &
	eventually shows node1 cmdline 'sleep 600'
	kill -INT -- "-$(pgrep --ns "${INIT[desk]}" --nslist pid --oldest --full agent-batch)"
	refute wait $!
	eventually refute is_running node1 agent-run
	eventually refute shows node1 cmdline 'sleep 600'
	run -0 batch_in_turn
	git apply "$BATCH/patches/a"
	equal "$(request_count) $(<file)" $'3 as it was\nonce'
}
