# A private network with names and TLS, in which tests/hosts_server.py is every host. Load it after
# tools. Nothing in it leads to another machine.
# shellcheck disable=SC2016,SC2034,SC2154 # variables are shared with bats, the helpers and the tests

# 203.0.113.0/24 stands for the internet, 10.0.0.0/8 for a company, and 198.51.100.7 is our own.
HOSTS='127.0.0.1 localhost rebound.test
::1 localhost
203.0.113.1 registry.test a.registry.test other.test proxy.test example.com
10.1.2.3 mirror.test
198.51.100.7 self.test'

# start_network: serves $SITE/files, under the authority $SITE/ca.pem.
start_network() {
	local key=(-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2) user=()
	SITE=$BATS_FILE_TMPDIR/site
	mkdir -p "$SITE/files"
	echo "$HOSTS" >"$SITE/hosts"
	openssl req "${key[@]}" -subj /CN=authority -addext keyUsage=keyCertSign \
		-keyout "$SITE/ca.key" -out "$SITE/ca.pem" 2>/dev/null
	openssl req "${key[@]}" -subj /CN=registry.test -CA "$SITE/ca.pem" -CAkey "$SITE/ca.key" \
		-addext subjectAltName=DNS:registry.test,DNS:other.test,DNS:proxy.test,DNS:outside.test \
		-addext basicConstraints=CA:false -keyout - 2>/dev/null >"$SITE/server.pem"
	chmod o+x "$BATS_RUN_TMPDIR" "${BATS_FILE_TMPDIR%/*}" "$BATS_FILE_TMPDIR"
	((EUID == 0)) || user=(--map-root-user)
	unshare "${user[@]}" --net --mount sh -ec '
		ip link set lo up
		ip address add 198.51.100.7 dev lo
		ip route add local 203.0.113.0/24 dev lo
		ip route add local 10.0.0.0/8 dev lo
		mount --bind "$0/hosts" /etc/hosts
		exec python3 -S "$1" "$0"' "$SITE" "$ROOT/tests/hosts_server.py" 3>&- &
	export SITE NETWORK=$!
	eventually test -e "$SITE/ready"
}

stop_network() { kill "$NETWORK"; }

# in_network COMMAND...
in_network() {
	local user=()
	((EUID == 0)) || user=(--user --preserve-credentials)
	nsenter --target "$NETWORK" "${user[@]}" --net --mount env -C "$PWD" "$@"
}

tools() { in_network "${AS[@]}" "$TOOLS" "$@"; }

# refusals: the --allow-host values of the host_refused events in $output.
refusals() { jq -r 'select(.type == "host_refused").allow_host' <<<"$output" | xargs; }
