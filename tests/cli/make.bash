# For the tests of contrib/agent.mk, after helpers.bash.

# makefile LINE...: a Makefile that includes agent.mk as an installed one is found.
makefile() {
	mkdir -p "$T/include/agentpipe"
	cp "$ROOT/contrib/agent.mk" "$T/include/agentpipe"
	printf '%s\n' 'include agentpipe/agent.mk' "$@" >Makefile
}

make() { command make -I "$T/include" "$@"; }

# Make in a process group of its own that heeds SIGINT, as at a terminal. Sets MAKE_PID.
start_make() {
	setsid env --default-signal=INT make -I "$T/include" "$@" >"$T/make.log" 2>&1 3>&- &
	# shellcheck disable=SC2034 # for the tests
	MAKE_PID=$!
}

reads() { calls read_file "$(jq -cn --arg path "$1" '{$path}')"; }

# edit FILE: changes it, at a time later than any file's so far.
edit() {
	touch "$T/before"
	echo '/* edited */' >>"$1"
	until [[ $1 -nt $T/before ]]; do touch -- "$1"; done
}

# Whether a process of this test has the text in its command line. The server's holds every reply.
is_running() {
	local pid
	for pid in $(pgrep -f -- "$1"); do
		[[ $pid != "${SERVER_PID:-}" ]] && grep -qzFx "HOME=$HOME" "/proc/$pid/environ" 2>/dev/null && return
	done
	return 1
}

commit() { git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm "$1"; }
