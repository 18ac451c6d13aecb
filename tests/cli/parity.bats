#!/usr/bin/env bats
# What the supervisor does in the Landlock tier, in place of namespaces. Every attempt aims at files,
# listeners and terminals made here.
# shellcheck disable=SC2016,SC2128 # commands expand inside the sandbox; $TEXT is the first result
load helpers
load tools

PARITY='python3 -S parity.py'

prepare() {
	cp "$ROOT/tests/cli/parity.py" .
	own
}

# Landlock guards Unix sockets from ABI 9, and TCP from ABI 4.
on_each_landlock() {
	in_setting "$1" landlock self
	in_setting "$1" landlock ordinary 4
	in_setting "$1" landlock ordinary 2
}

start_bystander() {
	"${AS[@]}" python3 -S parity.py "$@" 3>&- &
	BYSTANDER=$!
}

stop_bystander() {
	kill "$BYSTANDER"
	wait "$BYSTANDER" || true
	BYSTANDER=
}

@test "test servers work on loopback and on Unix sockets, as they do in a network namespace" {
	servers() {
		prepare
		works "$PARITY own-servers"
	}
	in_setting servers namespaces self
	on_each_landlock servers
}

@test "a server serves later commands, and a check can have its own" {
	later() {
		local server='import socket as s; a = s.create_server(("127.0.0.1", 0))
print(a.getsockname()[1], file=open("port", "w"), flush=True); a.accept()[0].send(b"served")'
		local client='until [ -s port ]; do sleep 0.01; done; cat <"/dev/tcp/127.0.0.1/$(cat port)"; rm port'
		answer < <(shell "python3 -S -c '$server'" '"background":true'
			shell "$client"
			check "python3 -S -c '$server' & $client")
		equal "${TEXT[*]:1}" "served served"
	}
	in_setting later landlock ordinary
}

@test "the machine's own services stay out of reach, even with a socket in the workspace" {
	services() {
		prepare
		start_bystander bystander
		eventually test -e port
		works "$PARITY their-servers"
		[[ ! -e reached ]]
		stop_bystander
	}
	on_each_landlock services
}

@test "--track-reads works beside all that" {
	tracked() {
		prepare
		echo read >input
		works "cat input && $PARITY own-servers" --track-reads
		contains "$output" '"input"'
	}
	in_setting tracked landlock ordinary
}

@test "other hosts are unreachable at once" {
	unshare -Urn true || skip "no network namespaces here"
	hosts() {
		prepare
		AS=(unshare -Urn sh -c 'ip link set lo up && ip address add 192.0.2.1/24 dev lo && exec "$@"' sh)
		works "$PARITY other-hosts"
	}
	in_setting hosts landlock self
	in_setting hosts landlock self 2
}

make_victim() {
	mkdir "$T/outside/dir"
	echo intact >"$T/outside/dir/victim"
	prepare
}

@test "modes, owners, times and attributes change where commands may write, and nowhere else" {
	metadata() {
		make_victim
		works "$PARITY metadata $T/outside/dir/victim" --readable "$T/outside"
		equal "$(events tools '.sandbox.gaps | index("outside-metadata")')" null
	}
	widely metadata
}

@test "the supervisor lends root no capability that commands lack" {
	[[ $EUID == 0 ]] || skip "this needs root"
	capabilities() {
		fails "touch file; python3 -S -c 'import os; os.setxattr(\"file\", \"trusted.x\", b\"\")'"
		contains "$TEXT" "not permitted"
	}
	in_setting capabilities landlock self
}

@test "commands get terminals of their own, and not the user's" {
	terminals() {
		prepare
		start_bystander terminal
		eventually test -L terminal
		works "$PARITY ptys && script -qec tty /dev/null"
		contains "$TEXT" /dev/pts/
		stop_bystander
	}
	in_setting terminals landlock self
	in_setting terminals landlock ordinary 2
}

@test "a long TMPDIR leaves room for a socket's path, and still holds the files" {
	long() {
		TMPDIR=$T/tmp/$(printf %0100d 0)
		mkdir "$TMPDIR"
		own
		works 'echo "$TMPDIR"; realpath "$TMPDIR"; python3 -S -c "import multiprocessing as m; m.Manager()"'
		contains "$TEXT" "$TMPDIR/agentpipe-"
		[[ ! -L $(dirname "${TEXT%%$'\n'*}") ]]
		is_empty "$TMPDIR"
	}
	in_setting long landlock self
	in_setting long landlock ordinary 2
}

@test "newer system calls work, and openat2 only where Landlock guards truncation" {
	newer() {
		make_victim
		works "OLD=$AGENT_SANDBOX_ABI $PARITY newer-calls $T/outside/dir/victim" --readable "$T/outside"
	}
	in_setting newer namespaces self
	in_setting newer landlock self
	in_setting newer landlock ordinary 2
}

@test "a nested run has no listener, so its commands get no sockets and it names the gap" {
	nested() {
		shell "touch made && chmod 600 made && python3 -S -c 'import socket; socket.socket()'" >calls
		works "AGENT_SANDBOX_TIER=landlock agent-tools <calls >inner" --readable "$BUILD"
		contains "$(events tools .sandbox.gaps inner)" outside-metadata
		contains "$(events tools .sandbox.gaps inner)" hard-links
		contains "$(events tool_result .content inner)" "Network is unreachable"
		works "AGENT_SANDBOX_TIER=landlock agent-exec --model compat/m --base-url http://127.0.0.1:9 \
			--retries 0 --no-session --trace trace Hello; cat trace" --readable "$BUILD"
		contains "$TEXT" 'no network, not even loopback'
	}
	in_setting nested landlock self
}
