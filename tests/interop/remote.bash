# A small network for one test, after ../cli/helpers.bash: the machines desk, node1 and node2, each
# with its own processes, addresses, /etc and home directory ($T/NAME), and sharing the rest of $T.
# They reach one another and the scripted model, and nothing else. Each is a PID namespace that
# ends with the test, so no daemon outlives it.

PACKAGES=$ROOT/build/interop/debian

# Unpacked and not installed, so that no service starts and no account is made. Only the machines
# see the files, laid over /usr.
setup_file() {
	local wanted=(openssh-client openssh-server parallel slurmctld slurmd slurm-client munge socat)
	local missing package
	((EUID == 0)) || [[ -n $IN_CI ]] || skip 'sshd and Slurm need root'
	PATH=$PATH:$SBIN command -v ip >/dev/null || { echo 'install iproute2' && return 1; }
	[[ $(cat "$PACKAGES/unpacked" 2>/dev/null) != "${wanted[*]}" ]] || return 0
	rm -rf "$PACKAGES"
	mkdir -p "$PACKAGES"
	cd "$PACKAGES" || return
	missing=$(apt-get --simulate --no-install-recommends install "${wanted[@]}" | awk '/^Inst /{print $2}')
	# shellcheck disable=SC2086 # one word a package
	apt-get -q -o APT::Sandbox::User=root download "${wanted[@]}" $missing
	for package in *.deb; do dpkg-deb --extract "$package" .; done
	rm ./*.deb
	for package in usr/sbin/*-wlm; do ln -s "${package##*/}" "${package%-wlm}"; done
	echo "${wanted[*]}" >unpacked
}

# shellcheck disable=SC2034 # for the tests
KEY=sk-dummy-0123456789abcdef
declare -gA ADDRESS=([desk]=10.99.0.1 [node1]=10.99.0.11 [node2]=10.99.0.12) INIT=()
SBIN=/usr/sbin:/sbin

# on MACHINE COMMAND...: runs it there, in the current directory.
on() {
	HOME=$T/$1 PATH=$PATH:$SBIN nsenter --target "${INIT[$1]}" --net --mount --pid --uts --ipc \
		env --chdir="$PWD" "${@:2}"
}

# daemon MACHINE COMMAND...: leaves it running there, with none of the test's variables.
daemon() {
	on "$1" env -i PATH="$PATH:$SBIN" setsid --fork "${@:2}" </dev/null >>"$T/daemons.log" 2>&1 3>&-
}

write_etc() {
	local etc=$T/etc/$1 name
	mkdir -p "$etc"/{ssh,slurm} "$T/$1"
	printf '%s\n' "root:*:0:0::$T/$1:/bin/sh" 'sshd:*:100:65534::/run/sshd:/usr/sbin/nologin' \
		'nobody:*:65534:65534::/:/usr/sbin/nologin' >"$etc/passwd"
	printf '%s\n' 'root:x:0:' 'nogroup:x:65534:' >"$etc/group"
	printf '%s: files\n' passwd group hosts >"$etc/nsswitch.conf"
	: >"$etc/shadow"
	: >"$etc/resolv.conf"
	echo '127.0.0.1 localhost' >"$etc/hosts"
	for name in "${!ADDRESS[@]}"; do echo "${ADDRESS[$name]} $name"; done >>"$etc/hosts"
}

# The first process of a machine, whose end is the end of all the others. slurmd would make itself
# at home in the real cgroups, so they are covered, with all else that a daemon might write. A
# sandbox may mount a /proc only while a whole one is in sight.
FIRST_PROCESS='
	set -e
	name=$1 etc=$2 packages=$3
	mount -t overlay -o "lowerdir=$packages/usr:/usr" overlay /usr
	mount -t overlay -o "lowerdir=$etc:/etc" overlay /etc
	mount -t sysfs -o ro sysfs /sys
	for folder in /run /var/log /var/spool /dev/shm /sys/fs/cgroup; do mount -t tmpfs tmpfs "$folder"; done
	mkdir -m 755 /run/sshd /run/munge /run/proc
	mount -t proc proc /run/proc
	mount --bind -o ro /proc/sys /proc/sys
	hostname "$name"
	ip link set lo up
	: >"$etc.up"
	while :; do sleep 1000 & wait; done'

# No daemon is started on a machine that shares any of these with the real one.
is_apart() {
	local kind
	for kind in pid mnt net uts ipc; do
		[[ $(on "$1" readlink "/proc/self/ns/$kind") != "$(readlink "/proc/self/ns/$kind")" ]] || return
	done
	equal "$(on "$1" sh -c 'ls -A /sys/fs/cgroup; ip route')" ''
}

# boot MACHINE. setpriv and --kill-child take it down with the test, however that ends.
boot() {
	write_etc "$1"
	env -i PATH="$PATH:$SBIN" setpriv --pdeathsig KILL unshare --net --mount --uts --ipc --pid \
		--mount-proc --fork --kill-child bash -c "$FIRST_PROCESS" init "$1" "$T/etc/$1" "$PACKAGES" \
		2>>"$T/daemons.log" 3>&- &
	eventually test -e "$T/etc/$1.up"
	INIT[$1]=$(pgrep -P $!)
	is_apart "$1"
	daemon "$1" socat TCP-LISTEN:8080,bind=127.0.0.1,fork,reuseaddr,backlog=128 "UNIX-CONNECT:$T/model"
}

# The cable has its node's name at the desk's end.
plug_in() {
	PATH=$PATH:$SBIN nsenter --target "${INIT[desk]}" --net \
		ip link add name "$1" master switch up type veth peer name eth0 netns "${INIT[$1]}"
	on "$1" ip address add "${ADDRESS[$1]}/24" dev eth0
	on "$1" ip link set eth0 up
}

listens() { [[ -n $(on "$1" ss --no-header --listening --tcp "sport = $2") ]]; }

# Both ends give up on a silent link after a few seconds.
start_sshd() {
	local node
	on desk ssh-keygen -q -t ed25519 -N '' -C '' -f "$T/user-key"
	on desk ssh-keygen -q -t ed25519 -N '' -C '' -f "$T/host-key"
	echo "node1,node2 $(<"$T/host-key.pub")" >"$T/known-hosts"
	mkdir -p "$T/desk/.ssh"
	cat >"$T/desk/.ssh/config" <<-END
		IdentityFile $T/user-key
		UserKnownHostsFile $T/known-hosts
		ServerAliveInterval 2
		ConnectTimeout 10
	END
	cat >"$T/sshd.conf" <<-END
		HostKey $T/host-key
		AuthorizedKeysFile $T/user-key.pub
		AuthenticationMethods publickey
		StrictModes no
		PidFile none
		ClientAliveInterval 2
		SetEnv PATH=$PATH TMPDIR=$TMPDIR ASAN_OPTIONS=$ASAN_OPTIONS UBSAN_OPTIONS=$UBSAN_OPTIONS
	END
	for node in node1 node2; do daemon "$node" /usr/sbin/sshd -D -e -f "$T/sshd.conf"; done
	for node in node1 node2; do eventually listens "$node" 22; done
}

start_network() {
	local machine
	PATH=$PATH:$ROOT/contrib/remote:$ROOT/contrib/cluster
	for machine in desk node1 node2; do boot "$machine"; done
	on desk ip link add name switch up type bridge
	on desk ip address add "${ADDRESS[desk]}/24" dev switch
	plug_in node1
	plug_in node2
	for machine in desk node1 node2; do eventually listens "$machine" 8080; done
}

# serve_all REPLY...: as serve, with the model at 127.0.0.1:8080 of every machine.
serve_all() {
	stop_relay
	serve "$@"
	LD_LIBRARY_PATH=$(echo "$PACKAGES"/usr/lib/*-linux-*) "$PACKAGES/usr/bin/socat" \
		"UNIX-LISTEN:$T/model,fork,backlog=128" "TCP:127.0.0.1:$PORT" 2>>"$T/daemons.log" 3>&- &
	RELAY_PID=$!
	eventually test -S "$T/model"
	export AGENT_BASE_URL=http://127.0.0.1:8080/v1
}

stop_relay() {
	[[ -n ${RELAY_PID:-} ]] || return 0
	kill "$RELAY_PID"
	wait "$RELAY_PID" || true
	rm -f "$T/model"
	RELAY_PID=
}

# power_off MACHINE
power_off() {
	kill -KILL "${INIT[$1]}"
	eventually test ! -e "/proc/${INIT[$1]}"
	unset "INIT[$1]"
}

# shows MACHINE cmdline|environ TEXT: whether that part of any process there holds the text.
shows() {
	on "$1" env -i sh -c 'cat /proc/[0-9]*/"$0" 2>/dev/null' "$2" | tr '\0' ' ' | grep -aF -e "$3" >/dev/null
}

# signal MACHINE SIGNAL NAME: to that machine's processes alone.
signal() {
	# shellcheck disable=SC2046 # one word a process
	kill -s "$2" $(pgrep --ns "${INIT[$1]}" --nslist pid -x "$3")
}

# is_running MACHINE NAME
is_running() { on "$1" pgrep -x "$2" >/dev/null; }

teardown() {
	local machine
	for machine in "${!INIT[@]}"; do power_off "$machine"; done
	stop_relay
	[[ -n ${BATS_TEST_COMPLETED:-} ]] || tail -n 40 "$T/daemons.log"
	common_teardown
}
