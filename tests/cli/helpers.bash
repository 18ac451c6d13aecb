# Loaded by every test file. Each test starts in an empty workspace, with a home directory of its own
# and none of the machine's environment. To run one file: make test-programs && bats tests/cli/FILE
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
BUILD=${AGENT_TEST_BUILD:-$ROOT/build}
# shellcheck disable=SC2034 # read by the test files
IN_CI=${CI:-}
NEEDS_DATA=${REQUIRE_TEST_DATA:-}
# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=120

common_setup() {
	# shellcheck disable=SC2046 # one word a name
	export -n $(compgen -e -X 'BATS_*')
	T=$BATS_TEST_TMPDIR
	mkdir "$T/home" "$T/tmp" "$T/work" "$T/sanitizer"
	export PATH=$BUILD/bin:/usr/local/bin:/usr/bin:/bin HOME=$T/home TMPDIR=$T/tmp LC_ALL=C.UTF-8
	# A report goes to a file, so that it fails the test whichever stage of a pipeline made it.
	export ASAN_OPTIONS=log_path=$T/sanitizer/report UBSAN_OPTIONS=log_path=$T/sanitizer/report
	cd "$T/work" || return
}

# Whatever `run` captures is kept for check_events.
eval "bats_$(declare -f run)"
run() {
	bats_run "$@" || return
	printf '%s\n' "$output" >>"$BATS_TEST_TMPDIR/outputs.jsonl"
}

# Holds each event that a program wrote, to `run` or to a .jsonl file, to schemas/event.json.
# Stored sessions are left out, since they also hold what a test wrote by hand.
check_events() {
	find "$T" -name '*.jsonl' -type f -size -9M ! -path '*/sessions/*' -readable -exec \
		grep -ahE '^\{"type":"[a-z_]+","v":1,"seq":[0-9]+,"ts":[0-9]{13}.*\}$' {} + >"$T/events" 2>/dev/null || true
	[[ ! -s $T/events ]] || "$BUILD/bin/agent-validate" --lines "$ROOT/tests/event-closed.json" "$T/events"
}

common_teardown() {
	stop_server
	check_events || return
	# A run may recover from a request that a real server would refuse, but should not send one.
	! grep -s . "$T/server/refusals" || return
	# That line alone comes from a process that was killed during its leak check.
	! grep -rhv 'Unable to get registers from thread' "$T/sanitizer"
}

# A file that needs more defines its own, and calls the common ones.
setup() { common_setup; }
teardown() { common_teardown; }

# serve REPLY...: starts the scripted model (see tests/model_server.py) and points agent-run at it.
serve() {
	stop_server
	mkdir -p "$T/server"
	rm -f "$T/server/port"
	python3 -S "$ROOT/tests/model_server.py" "$T/server" "$@" 3>&- &
	SERVER_PID=$!
	eventually test -e "$T/server/port"
	PORT=$(<"$T/server/port")
	export AGENT_MODEL=compat/scripted AGENT_BASE_URL=http://127.0.0.1:$PORT/v1
}

stop_server() {
	[[ -n ${SERVER_PID:-} ]] || return 0
	kill "$SERVER_PID"
	wait "$SERVER_PID" || true
	SERVER_PID=
}

# request N FILTER: applies a jq filter to the body of the Nth request.
request() { sed -n "$1p" "$T/server/requests" | jq -cr ".body | $2"; }
request_count() { wc -l <"$T/server/requests"; }

# events TYPE FILTER [FILE]: applies a jq filter to each event of a type, in FILE or else $output.
events() {
	if [[ -n ${3:-} ]]; then cat "$3"; else printf '%s\n' "$output"; fi |
		jq -cr --arg type "$1" "select(.type == \$type) | $2"
}

# eventually COMMAND...: waits up to 20 seconds for a command to succeed.
eventually() {
	local try
	for ((try = 0; try < 1000; try++)); do
		"$@" && return
		sleep 0.02
	done
	echo "never came true: $*"
	return 1
}

# A bare `! command` cannot fail a test.
refute() {
	if "$@"; then
		echo "should have failed: $*"
		return 1
	fi
}

is_empty() { [[ -z $(ls -A "$1") ]]; }

# equal ACTUAL EXPECTED
equal() {
	[[ $1 == "$2" ]] && return
	printf 'expected: %s\n  actual: %s\n' "$2" "$1"
	return 1
}

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] && return
	printf 'expected to find: %s\n              in: %s\n' "$2" "$1"
	return 1
}

# need_data NAME: sets DATA to a directory of outside test data. If that is missing the test is
# skipped, or with REQUIRE_TEST_DATA it fails.
need_data() {
	DATA=$ROOT/../shared/data/$1
	[[ -d $DATA ]] && return
	[[ -n $NEEDS_DATA ]] || skip "../shared/data/$1 is absent"
	echo "../shared/data/$1 is absent"
	return 1
}

# calls NAME ARGUMENTS...: a reply for `serve` in which the model calls these tools.
calls() { jq -cn '{calls: [$ARGS.positional | range(0; length; 2) as $i | [.[$i], (.[$i + 1] | fromjson)]]}' --args "$@"; }
# runs COMMAND: a reply in which it runs this command.
runs() { jq -cn --arg command "$1" '{calls: [["run_command", {$command}]]}'; }
# says TEXT: a reply in which it answers.
says() { jq -cn --arg text "$1" '{$text}'; }

# agent FLAG...: gives agent-run a short prompt.
agent() { agent-run "$@" <<<'{"type":"message","role":"user","content":"hi"}'; }
