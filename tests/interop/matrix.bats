#!/usr/bin/env bats
# Real projects install their dependencies, build, test and commit in the sandbox as they do outside.
# Each cell starts with an empty home, in a private network whose one host is our registry.
# MATRIX narrows the cells, as in "landlock:nobody container:root recipe".
# The checkout must be in a directory that every user can reach.
# shellcheck disable=SC2016,SC2034,SC2153 # commands expand in the cell; bats and helpers read these
load ../cli/helpers
load ../cli/tools
load ../cli/hosts
load packages

BATS_TEST_TIMEOUT=1800
PROJECTS=$ROOT/build/corpus/matrix
URL=https://registry.test
COMMIT="echo Tested. >NOTES && git add -A && git commit -qm 'Add a note'"

setup_file() {
	((EUID == 0)) || [[ -n $IN_CI ]] || skip 'changing the user needs root'
	install_missing podman runc python3-venv
	TOOLCHAINS=$("$BATS_TEST_DIRNAME/caches-tools")
	export TOOLCHAINS
	python3 -B "$BATS_TEST_DIRNAME/matrix_projects.py"
	start_network
	local each
	for each in "$PROJECTS"/*/; do ln -s "$each/registry" "$SITE/files/$(basename "$each")"; done
	# Java has no variable for an authority, so a company installs its own in this file.
	keytool -importcert -noprompt -file "$SITE/ca.pem" -keystore "$SITE/trust" -storetype jks -storepass changeit
	in_network mount --bind "$SITE/trust" /etc/ssl/certs/java/cacerts
}
teardown_file() { stop_network; }

setup() {
	common_setup
	CELLS=${MATRIX:-$(echo {namespaces,landlock,container}:{root,nobody} recipe)}
	chmod o+x "${T%/*}" "$T"
}

teardown() {
	stop_container
	common_teardown
}

# The settings of a user whose company has a mirror.
make_home() {
	mkdir -p "$1"/{.cargo,.m2,.config/pip,.config/go}
	printf '[user]\nname = Test\nemail = test@example.com\n' >"$1/.gitconfig"
	printf '[global]\nindex-url = %s\n' "$URL/python" >"$1/.config/pip/pip.conf"
	printf '%s\n' "registry=$URL/node/" audit=false >"$1/.npmrc"
	printf '%s\n' "GOPROXY=$URL/go" GOSUMDB=off >"$1/.config/go/env"
	printf '%s\n' '[source.crates-io]' 'replace-with = "mirror"' '[source.mirror]' \
		"registry = \"sparse+$URL/rust/\"" >"$1/.cargo/config.toml"
	echo "<settings><mirrors><mirror><id>mirror</id><mirrorOf>*</mirrorOf><url>$URL/java</url>
		</mirror></mirrors></settings>" >"$1/.m2/settings.xml"
}

# make_cell PLACE USER: a fresh checkout and home in $CELL.
make_cell() {
	echo "--- $*"
	PLACE=$1 ACCOUNT=$2 CELL=$T/$1-$2
	mkdir -p "$CELL"/{tmp,model}
	make_home "$CELL/home"
	cp -a "$PROJECTS/$LANGUAGE/project" "$CELL/work"
	chown -R "$ACCOUNT:" "$CELL"
	VARIABLES=(HOME="$CELL/home" TMPDIR="$CELL/tmp" PATH="$BUILD/bin:$TOOLCHAINS" LANG=C.UTF-8
		{SSL_CERT_FILE,CURL_CA_BUNDLE,npm_config_cafile,CARGO_HTTP_CAINFO}"=$SITE/ca.pem")
	case $PLACE in
	outside) VARIABLES+=(MAVEN_OPTS="-Duser.home=$CELL/home") ;; # Java ignores HOME
	container) start_container ;;
	recipe) VARIABLES+=(AGENT_SANDBOX_TIER=landlock REGISTRY=registry.test) ;;
	*) VARIABLES+=(AGENT_SANDBOX_TIER="$PLACE") ;;
	esac
	in_cell sh -ec 'git init -q -b main; git add -A; git commit -qm "Import the release"'
	[[ $LANGUAGE != go ]] || copy_standard_library
	: >"$SITE/443.log"
}

# in_cell COMMAND...
in_cell() {
	local command=(env -i -C "$CELL/work" "${VARIABLES[@]}" "$@")
	if [[ $PLACE == container ]]; then
		containers exec cell "${command[@]}"
	else
		in_network setpriv --reuid="$ACCOUNT" --regid="$(id -g "$ACCOUNT")" --clear-groups "${command[@]}"
	fi
}

# To compile Go's standard library in each cell would cost more than the rest of the matrix.
copy_standard_library() {
	local caches=("$CELL/home/.cache/go-build") cache calls
	calls=$(shell 'echo $GOCACHE' && if [[ $PLACE == recipe ]]; then check 'echo $GOCACHE'; fi)
	[[ $PLACE == outside ]] || mapfile -t caches < <(in_cell sh -c 'echo "$0" | agent-tools' "$calls" |
		jq -j 'select(.type == "tool_result").content')
	for cache in "${caches[@]}"; do
		contains "$cache" "$CELL/home/"
		in_cell sh -ec 'mkdir -p "$1"; cp -r "$0/." "$1"' "$PROJECTS/go/built" "$cache"
	done
}

containers() {
	PATH=/usr/sbin:/usr/bin podman --root "$T/podman" --runroot "$T/podman-run" --storage-driver vfs --runtime runc "$@"
}

# It has the machine's programs, podman's default capabilities and seccomp profile, and no network
# but a registry that we start on its loopback.
start_container() {
	local system=$T/system-$ACCOUNT path volumes=()
	mkdir -p "$system"/{etc/ssl/certs/java,tmp}
	chmod 1777 "$system/tmp"
	cp -P /{bin,lib*,sbin} "$system"
	cp /etc/{passwd,group,ld.so.cache} "$system/etc"
	cp "$SITE/trust" "$system/etc/ssl/certs/java/cacerts"
	for path in /usr /etc/{alternatives,java*,maven} "$ROOT" "$BUILD" "$SITE/ca.pem"; do
		volumes+=(--volume "$path:$path:ro")
	done
	containers run --detach --name cell --network none --add-host registry.test:203.0.113.1 \
		--ulimit nofile=4096 --ulimit nproc=4096 --user "$ACCOUNT" "${volumes[@]}" --volume "$CELL:$CELL" \
		--rootfs "$system" sleep infinity 3>&-
	HAS_CONTAINER=true
	rm "$SITE/ready"
	nsenter --net --target "$(containers inspect --format '{{.State.Pid}}' cell)" sh -ec '
		ip route add local 203.0.113.1 dev lo
		exec python3 -S "$1" "$0"' "$SITE" "$ROOT/tests/hosts_server.py" 3>&- &
	CONTAINER_REGISTRY=$!
	eventually test -e "$SITE/ready"
	containers exec cell grep -qx $'Seccomp:\t2' /proc/self/status
}

stop_container() {
	[[ -z ${CONTAINER_REGISTRY:-} ]] || kill "$CONTAINER_REGISTRY"
	[[ -z ${HAS_CONTAINER:-} ]] || containers rm --force --time 0 cell
	CONTAINER_REGISTRY='' HAS_CONTAINER=''
}

# with_model SCRIPT: runs it in the cell, beside a scripted model that runs $JOB and then answers.
with_model() {
	in_cell bash -ec '
		python3 -BS "$1" ../model "$2" "$3" &
		trap "kill $!" EXIT
		until [[ -e ../model/port ]]; do kill -0 $! && sleep 0.05 || exit; done
		export AGENT_MODEL=compat/scripted AGENT_BASE_URL=http://127.0.0.1:$(<../model/port)/v1
		eval "$0"' "$1" "$ROOT/tests/model_server.py" \
		"$(calls run_command "{\"command\": $(quote "$JOB"), \"timeout\": 600}")" "$(says Done.)" 3>&-
}

# outcome OUTPUT: the tests' totals, the commit and what it left out. A download must have happened.
outcome() {
	grep -qE "^GET /$LANGUAGE/.*[.](whl|tgz|zip|crate|jar|gz) " "$SITE/443.log" || echo no download
	grep -oE "$TOTALS" <<<"$1" | tail -1
	in_cell sh -ec 'git log -1 --format="%T %an: %s"; git status --short'
}

agent_cell() {
	run with_model 'echo Go. | agent-prompt | agent-run --allow-host registry.test'
	events tool_result '.content + .hint' | tail -40 || echo "$output"
	equal "$status $(events tool_result .status)" '0 ok'
	equal "$(events run_start .sandbox.tier)" "${PLACE/container/landlock}"
	equal "$(outcome "$(events tool_result .content)")" "$EXPECTED"
}

# The command under the language's heading in the manual, as it stands.
recipe_cell() {
	local recipe
	recipe=$(sed -n "/^### $LANGUAGE\$/I,/^\`\`\`\$/p" "$ROOT/doc/projects.md" | sed '1,/^```sh$/d; $d')
	contains "$recipe" --check
	run with_model "$recipe"
	echo "$output"
	equal "$status" 0
	equal "$(outcome "$(jq -r '.body.messages[-1].content' "$CELL/model/requests")")" "$EXPECTED"
}

# row LANGUAGE JOB TOTALS: TOTALS matches the line in which the tests are counted.
row() {
	LANGUAGE=$1 JOB="$2 && $COMMIT" TOTALS=$3
	local cell
	make_cell outside nobody
	run in_cell bash -c "$JOB"
	tail -40 <<<"$output"
	equal "$status" 0
	grep -qE "$TOTALS" <<<"$output"
	EXPECTED=$(outcome "$output")
	refute grep 'no download' <<<"$EXPECTED"
	echo "# $1: ${EXPECTED%%$'\n'*}" >&3
	for cell in $CELLS; do
		if [[ $cell == recipe ]]; then
			make_cell recipe nobody
			recipe_cell
		else
			make_cell "${cell%:*}" "${cell#*:}"
			agent_cell
		fi
		stop_container
		rm -rf "$CELL"
	done
}

@test "Python: sqlparse, with pip and pytest" {
	row python 'python3 -m venv .venv && .venv/bin/pip install -q -e . pytest && .venv/bin/pytest -q' \
		'[0-9]+ passed(, [0-9]+ [a-z]+)*'
}

@test "Node: minimist, with npm and tape" {
	row node 'npm ci && npm pack --pack-destination "$TMPDIR" && npm test' '# pass +[0-9]+'
}

@test "Go: go-runewidth" {
	row go 'go mod download && go build ./... && go test -v ./... >"$TMPDIR/log" &&
		echo "$(grep -c "^--- PASS" "$TMPDIR/log") passed"' '[1-9][0-9]* passed'
}

@test "Rust: walkdir, with Cargo" {
	row rust 'cargo fetch && cargo build && cargo test --lib' '[0-9]+ passed; 0 failed; [0-9]+ ignored'
}

@test "Java: Commons CLI, with Maven and JUnit" {
	row java 'mvn -B -ntp package' 'Tests run: [0-9]+, Failures: 0, Errors: 0, Skipped: [0-9]+$'
}

@test "C: minizip, with a zlib that it downloads, and make" {
	row c "mkdir zlib && curl -fsS $URL/c/zlib.tar.gz | tar -xz -C zlib &&
		(cd zlib && CFLAGS=-O0 sh configure --static && make -s libz.a) &&
		make -s test && cmp readme.txt readme.old" 'extracting: readme.txt'
}
