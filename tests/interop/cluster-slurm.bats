#!/usr/bin/env bats
# Batches as job arrays of a Slurm with two nodes.
load ../cli/helpers
load remote
load cluster

# Arrays are small, so that a batch needs several. A requeued job waits for cred_expire.
start_slurm() {
	local machine
	mkdir -p "$T/slurm/state"
	cat >"$T/slurm/slurm.conf" <<-END
		ClusterName=test
		SlurmctldHost=desk
		AuthInfo=cred_expire=5
		MaxArraySize=6
		SlurmdTimeout=9
		StateSaveLocation=$T/slurm/state
		SlurmdSpoolDir=$T/slurm/%n
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SchedulerParameters=batch_sched_delay=0,sched_interval=1
		SlurmdParameters=config_overrides
		MailProg=/bin/true
		NodeName=node[1-2] CPUs=2
		PartitionName=all Nodes=ALL Default=YES
	END
	echo CgroupPlugin=cgroup/v1 >"$T/slurm/cgroup.conf"
	(umask 077 && head -c 128 /dev/urandom >"$T/slurm/munge.key")
	for machine in desk node1 node2; do
		daemon "$machine" munged --foreground --force --key-file="$T/slurm/munge.key" --seed-file=/run/munge/seed
		eventually on "$machine" test -S /run/munge/munge.socket.2
	done
	export SLURM_CONF=$T/slurm/slurm.conf
	daemon desk slurmctld -D -f "$SLURM_CONF"
	eventually listens desk 6817
	for machine in node1 node2; do daemon "$machine" slurmd -D -f "$SLURM_CONF"; done
	eventually nodes_are_idle
}

nodes_are_idle() { [[ $(on desk sinfo --noheader --format='%D %t') == '2 idle' ]]; }
queue_is_empty() { [[ -z $(on desk squeue --noheader) ]]; }

setup() {
	common_setup
	start_network
	start_slurm
}

batch() { on desk agent-batch "$@" slurm "$BATCH"; }
batch_in_turn() { batch --jobs 1; }

@test "tasks spread over the nodes, in more than one array, and their names stay text" {
	names_stay_text
	ran_on_both_nodes
	equal "$(on desk squeue --noheader --states=all --format=%F | sort -u | wc -l)" 2
}

@test "exit 75 is requeued and resumes; a task that gave up is not" {
	only_75_is_requeued
	equal "$(on desk scontrol show job | grep -o 'Restarts=[0-9]*' | sort | xargs)" 'Restarts=0 Restarts=1'
}

@test "a task that says to try later each time ends the batch with 75" { tries_run_out; }
@test "the nodes share one budget and one cache" { budget_and_cache_are_shared; }

@test "the task of a node that dies is finished by the other, from where it stopped" { survives_a_dead_node; }

@test "an interrupt cancels the array, and the next submission resumes; the key is on no command line" {
	local machine status=0
	export AGENT_API_KEY=$KEY
	serve_all "$(runs 'echo once >>file')" "$(runs 'sleep 600')" "$(says finished)"
	make_batch a b
	batch_in_turn 3>&- &
	eventually grep -qs 'sleep 600' "$BATCH/runs/a/journal.jsonl"
	for machine in desk node1 node2; do refute shows "$machine" cmdline "$KEY"; done
	kill "$(pgrep --ns "${INIT[desk]}" --nslist pid --oldest --full agent-batch)"
	wait $! || status=$?
	equal "$status" 130
	eventually queue_is_empty
	for machine in node1 node2; do refute shows "$machine" cmdline 'sleep 600'; done
	run -0 batch_in_turn
	git apply "$BATCH/patches/a"
	equal "$(request_count) $(<file)" $'4 as it was\nonce'
	equal "$(jq -r .headers.authorization "$T/server/requests" | uniq)" "Bearer $KEY"
}

@test "a job that Slurm refuses is exit 2" {
	serve_all "$(says finished)"
	make_batch a
	run -2 on desk agent-batch slurm "$BATCH" --partition absent
	contains "$output" 'sbatch refused'
}
