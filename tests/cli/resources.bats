#!/usr/bin/env bats
# The limits on memory, processes and disk space. Each test stays far below what the machine has.
# shellcheck disable=SC2016,SC2034,SC2128 # commands expand inside the sandbox; tools.bash reads $AS; $TEXT is the first result
load helpers
load tools

# Holds about 40 MB until it is killed.
HOG='hog() { dd if=/dev/zero bs=40M count=1 status=none | sleep 30; }'

@test "the memory of a whole process tree is bounded, in a check too, and the run goes on" {
	memory() {
		local many="$HOG"'; echo began; hog & setsid bash -c "$(declare -f hog); hog" & hog & wait'
		answer --max-memory 100M < <(shell "$many"
			check "$many"
			shell "$many"
			shell "$many"
			shell 'echo next')
		equal "${VERDICT[*]} ${TEXT[4]}" "error error error error ok next"
		contains "${TEXT[0]}" $'began\n'
		contains "${TEXT[0]}" 'memory limit of 100.0M, which the user sets with --max-memory'
		contains "${TEXT[1]}" 'memory limit of 100.0M'
	}
	in_setting memory namespaces ordinary
	in_setting memory landlock self
}

@test "address space, mapped files and shared pages are not counted as used" {
	cat >share.py <<-'END'
		import mmap, os, time
		reserved = mmap.mmap(-1, 8 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)
		with open("data", "w+b") as file:
		    file.truncate(120 << 20)
		    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
		sum(mapped[::4096])
		shared = b"x" * (30 << 20)
		os.fork(), os.fork(), os.fork()
		time.sleep(0.4)
	END
	works 'python3 -S share.py | cat' --max-memory 100M
}

@test "the model learns that a background job was stopped between calls" {
	answer --max-memory 30M < <(
		shell "$HOG"'; exec 9>lock; flock 9; touch up; until [ -e go ]; do sleep 0.01; done; hog' \
			'"background":true'
		eventually test -e up
		touch go
		flock -w 20 lock true
		shell 'echo next')
	contains "$output" 'background jobs were stopped at the memory limit of 30.0M'
}

@test "--max-memory holds without a sandbox" {
	fails "$HOG; hog" --max-memory 30M --sandbox none
	contains "$TEXT" 'memory limit of 30.0M'
}

@test "the default memory limit is below that of the cgroup" {
	[[ $EUID == 0 ]] || skip "needs root"
	local file
	for file in memory.max memory/memory.limit_in_bytes; do
		AS=(unshare -m sh -c 'mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory &&
			echo 20971520 >"/sys/fs/cgroup/$0" && exec "$@"' "$file")
		fails "$HOG; hog"
		contains "$TEXT" 'memory limit of 18.0M'
	done
}

@test "the number of processes is bounded for root too" {
	[[ $EUID == 0 ]] || skip "needs root"
	processes() {
		AS=(prlimit --nproc=20)
		answer < <(shell 'for i in $(seq 30); do sleep 30 & done; wait'
			shell 'echo next')
		equal "${VERDICT[*]}" "error ok"
		contains "${TEXT[0]}" 'limit of 20 processes'
	}
	in_each_tier processes
}

@test "a command is stopped before it fills the disk, and the next can make room" {
	[[ $EUID == 0 ]] || skip "needs root"
	disk() {
		AS=(unshare -m sh -c 'mount -t tmpfs -o size=20m none "$PWD" && cd "$PWD" && exec "$@"' sh)
		answer < <(shell 'head -c 10M /dev/zero >fits'
			shell 'head -c 9M /dev/zero >large; sleep 30'
			shell 'sleep 0.1; rm large && ls')
		equal "${VERDICT[*]} ${TEXT[2]}" "ok error ok fits"
		contains "${TEXT[1]}" 'disk limit'
	}
	in_each_tier disk
}
