#!/usr/bin/env bats
# Whenever a run is killed, the same command resumes it. tests/crash.py does the work.
load helpers

# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=900
: "${CUT_STRIDE:=29}"

@test "a journal cut at any byte resumes, and no call that may have begun runs again" {
	# This takes a sample, and each line's end. `make soak` takes every byte.
	python3 "$ROOT/tests/crash.py" cut "$CUT_STRIDE"
}

@test "runs killed at random moments resume" {
	python3 "$ROOT/tests/crash.py" kill 1 25
}

@test "under a sample of the soak's faults, no run succeeds falsely, hangs, survives or fails to resume" {
	unshare --map-root-user --mount python3 "$ROOT/tests/soak.py" 1 20
}
