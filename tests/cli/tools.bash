# For the tests of agent-tools and its sandbox. Load it after helpers.
# shellcheck disable=SC2016,SC2034,SC2154 # variables are shared with bats, the helpers and the tests

AS=()     # runs a command as the user under test
TOOLS=agent-tools

teardown() {
	[[ -z ${BYSTANDER:-} ]] || kill "$BYSTANDER"
	T=$BATS_TEST_TMPDIR
	common_teardown
}

# call NAME ARGUMENTS [ID]: prints a tool_call.
call() { printf '{"type":"tool_call","id":"%s","name":"%s","arguments":%s}\n' "${3:-c}" "$1" "$2"; }

# quote TEXT: prints it as a JSON string.
quote() {
	local text=${1//\\/\\\\}
	text=${text//\"/\\\"}
	text=${text//$'\t'/\\t}
	printf '"%s"' "${text//$'\n'/\\n}"
}

# shell COMMAND [MEMBERS]: prints a call of run_command. check COMMAND: the same for a --check.
shell() { call run_command "{\"command\":$(quote "$1")${2:+,$2}}"; }
check() { call run_command "{\"command\":$(quote "$1")},\"check\":true"; }

tools() { "${AS[@]}" "$TOOLS" "$@"; }

# answer [FLAG]... <CALLS: runs agent-tools, which must succeed, and fills VERDICT and TEXT from 0.
answer() {
	output=$(tools "$@")
	printf '%s\n' "${output#*$'\n'}" | cut -c1-1500
	local fields i
	mapfile -d '' fields < <(jq -j 'select(.type == "tool_result") | .status, "\u0000",
		((.content | tostring) + .hint | rtrimstr("\n")), "\u0000"' <<<"$output")
	VERDICT=() TEXT=()
	for ((i = 0; i < ${#fields[@]}; i += 2)); do
		VERDICT+=("${fields[i]}") TEXT+=("${fields[i + 1]}")
	done
}

# works COMMAND [FLAG]... and fails COMMAND [FLAG]...: one command, whose text is left in $TEXT.
works() { answer "${@:2}" < <(shell "$1") && equal "${VERDICT[*]}" ok; }
fails() { answer "${@:2}" < <(shell "$1") && equal "${VERDICT[*]}" error; }

# refused CODE PART [FLAG]...: agent-tools ends at once, with this exit code and reason.
refused() {
	run --separate-stderr "-$1" tools "${@:3}" </dev/null
	contains "$stderr" "$2"
	equal "$(jq -r .exit_code <<<"$output")" "$1"
}

# Gives the files of the test to the user under test.
own() { ((${#AS[@]} == 0)) || chown -hR nobody: "$T"; }

become_ordinary() {
	local copy=$BATS_TEST_TMPDIR/installed
	# The build may be somewhere that only root can reach.
	if [[ ! -d $copy ]]; then
		mkdir -p "$copy/bin"
		cp "$BUILD/bin/agent-tools" "$copy/bin"
		cp -r "$BUILD/lib" "$copy"
		chmod -R a+rX "$copy"
		chmod o+x "$BATS_RUN_TMPDIR" "$(dirname "$BATS_TEST_TMPDIR")" "$BATS_TEST_TMPDIR"
		chmod 777 "$BATS_TEST_TMPDIR/sanitizer"
	fi
	TOOLS=$copy/bin/agent-tools
	AS=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
}

# in_setting FUNCTION TIER USER [ABI]: runs it in a fresh workspace. Only outside CI may the machine
# lack the tier.
in_setting() {
	echo "--- $*"
	TIER=$2 AS=() TOOLS=agent-tools
	T=$(mktemp -d "$BATS_TEST_TMPDIR/XXXXXX")
	mkdir "$T/home" "$T/tmp" "$T/work" "$T/outside"
	export AGENT_SANDBOX_TIER=$2 AGENT_SANDBOX_ABI=${4:-} HOME=$T/home TMPDIR=$T/tmp
	cd "$T/work" || return
	[[ $3 == self || $EUID != 0 ]] || become_ordinary
	own
	if [[ -n $IN_CI ]] || tools --list >/dev/null; then
		"$1"
	else
		echo "# the $2 tier is not available here" >&3
	fi
}

# Each tier once.
in_each_tier() {
	in_setting "$1" namespaces self
	in_setting "$1" landlock self
}

# Each tier as root and as an ordinary user, on this kernel's Landlock and on Debian 12's.
everywhere() {
	local tier
	for tier in namespaces landlock; do
		in_setting "$1" "$tier" self
		in_setting "$1" "$tier" ordinary 2
		[[ $EUID == 0 ]] || continue
		in_setting "$1" "$tier" self 2
		in_setting "$1" "$tier" ordinary
	done
}

# Half of that, for slow work: each tier still meets each user and each Landlock.
widely() {
	in_setting "$1" namespaces self 2
	in_setting "$1" namespaces ordinary
	in_setting "$1" landlock self
	in_setting "$1" landlock ordinary 2
}

make_repository() {
	printf '[user]\nname = Test\nemail = test@example.com\n[safe]\ndirectory = *\n' >"$HOME/.gitconfig"
	git init -q -b main "$1"
	git -C "$1" commit -q --allow-empty -m first
}

# A process that holds a lock for as long as it lives shows that from inside any namespace.
HOLD='hold() { exec 9>"$1.lock"; flock 9; touch "$1.up"; exec sleep 100; }; export -f hold'
is_gone() { flock -n "$1.lock" true; }
