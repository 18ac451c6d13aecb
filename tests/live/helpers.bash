# The live tests use the helpers of tests/cli, but keep the environment that names the model.
# To run one file: PATH=$PWD/build/bin:$PATH contrib/with-model bats tests/live/FILE
# shellcheck source=tests/cli/helpers.bash
source "$BATS_TEST_DIRNAME/../cli/helpers.bash"

# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=1900

setup() {
	T=$BATS_TEST_TMPDIR
	mkdir "$T/work"
	cd "$T/work" || return
}

# Bats shows this only when a test fails.
teardown() { [[ ! -e $T/events ]] || agent-render --format pretty "$T/events" || true; }

# converse [FLAG]...: runs agent-run on stdin, and holds its stream to the schema of events.
converse() {
	agent-run --max-steps 8 --timeout 30m "$@" >"$T/events" &&
		agent-validate --lines "$ROOT/schemas/event.json" "$T/events"
}

result() { events result "$1" "$T/events"; }
