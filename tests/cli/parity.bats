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
