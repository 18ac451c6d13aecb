#!/usr/bin/env bats
# The bundle and its wheel, on systems that have nothing else. Each test has a network of its own.
# shellcheck disable=SC2016 # for inner shells
load ../cli/helpers
load packages

# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=1200
TOP='/srv/a b:c/agentpipe'
RUNTIME=$TOP/lib/agentpipe/runtime

setup_file() {
	((EUID == 0)) || [[ -n $IN_CI ]] || skip 'making a fresh system needs root'
	install_missing busybox-static musl podman runc nghttp2-proxy pipx iproute2
	WHEEL=$ROOT/$("$ROOT/contrib/setup" wheel | tail -1)
	ARCHIVE=${WHEEL%%-py3-*}-linux-$(uname -m).tar.gz
	export WHEEL ARCHIVE
}

setup() {
	common_setup
	SYSTEM=$T/system
	mkdir -p "$SYSTEM"/{proc,dev,tmp,work,home,etc} "$SYSTEM$TOP"
	chmod 1777 "$SYSTEM/tmp"
	tar -C "$SYSTEM$TOP" -xf "$ARCHIVE" --strip-components=1
	unshare --net sh -c 'ip link set lo up && touch "$0" && exec sleep infinity' "$T/network" 3>&- &
	OWN=($!)
	eventually test -e "$T/network"
	ACCOUNT=0 SETTINGS=()
}

teardown() {
	kill "${OWN[@]}"
	common_teardown
}

# For the background, where it takes the shell's place. `serve` starts its server by this too.
python3() { exec nsenter -t "${OWN[0]}" -n /usr/bin/python3 "$@"; }

# in_system COMMAND...: as $ACCOUNT, with $SETTINGS. Unlike a plain chroot, this allows user namespaces.
in_system() {
	chown -R "$ACCOUNT:$ACCOUNT" "$SYSTEM"/{work,home}
	nsenter -t "${OWN[0]}" -n unshare --mount sh -ec '
		mount --bind "$0" "$0" && cd "$0"
		mount -t proc proc proc && mount --rbind /dev dev && mount --move . /
		account=$1 && shift
		exec /usr/bin/python3 -I -S -c "import os, sys
os.chroot(\".\"); os.chdir(\"/work\"); os.setgroups([]); os.setgid($account); os.setuid($account)
end = sys.argv.index(\"--\")
os.execve(sys.argv[end + 1], sys.argv[end + 1 :], dict(s.split(\"=\", 1) for s in sys.argv[1:end]))" "$@"' \
		"$SYSTEM" "$ACCOUNT" HOME=/home PATH=/bin AGENT_MODEL=compat/scripted \
		AGENT_BASE_URL="${AGENT_BASE_URL:-}" "${SETTINGS[@]}" -- "$@"
}

# on_each_tier COMMAND...: as root, and as a user whom the system does not know.
on_each_tier() {
	for ACCOUNT in 0 1234; do
		for tier in namespaces landlock; do
			echo "as $ACCOUNT, on $tier"
			rm -rf "${SYSTEM:?}"/{work,home}
			mkdir "$SYSTEM"/{work,home}
			SETTINGS=("AGENT_SANDBOX_TIER=$tier")
			"$@"
		done
	done
}

# call_tool NAME ARGUMENTS FLAG...: the result's text goes in $TEXT.
call_tool() {
	run -0 --separate-stderr in_system "$TOP/bin/agent-tools" "${@:3}" \
		<<<"{\"type\":\"tool_call\",\"id\":\"1\",\"name\":\"$1\",\"arguments\":$2}"
	TEXT=$(events tool_result .content)
}

# A system like Alpine, where even libc.so.6 is musl. The programs are on PATH by links.
add_musl_and_busybox() {
	mkdir "$SYSTEM"/{bin,lib}
	cp /bin/busybox "$SYSTEM/bin"
	for name in $(busybox --list | grep -vx busybox); do ln -s busybox "$SYSTEM/bin/$name"; done
	cp -L /lib/ld-musl-* "$SYSTEM/lib"
	cp -L /lib/ld-musl-* "$SYSTEM/lib/libc.so.6"
	for program in "$SYSTEM$TOP"/bin/*; do ln -s "${program#"$SYSTEM"}" "$SYSTEM/bin"; done
}

serve_job() {
	serve "$(calls write_file '{"path": "a", "content": "by "}' grep '{"pattern": "by"}' \
		run_command '{"command": "id -u >>a; env >variables"}')" "$(says finished)"
}
PIPELINE='echo Go. >task.txt; agent-prompt task.txt | agent-run | agent-render --format text && cat a'

# serve_tls: the model at https://model.test, whose certificate is $T/ca.pem.
serve_tls() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
		-addext subjectAltName=DNS:model.test -keyout "$T/key.pem" -out "$T/ca.pem" 2>/dev/null
	serve "$(says finished)"
	python3 -S "$BATS_TEST_DIRNAME/name_server.py" "$T/names" 3>&- &
	OWN+=($!)
	nsenter -t "${OWN[0]}" -n /usr/sbin/nghttpx --conf=/dev/null --single-process --no-ocsp -f127.0.0.1,443 \
		-b"127.0.0.1,$PORT" "$T/key.pem" "$T/ca.pem" 2>"$T/nghttpx" 3>&- &
	OWN+=($!)
	eventually test -e "$T/names"
	eventually grep -q Listening "$T/nghttpx"
	echo 'nameserver 127.0.0.2' >"$SYSTEM/etc/resolv.conf"
	AGENT_BASE_URL=https://model.test/v1
}

@test "the archive has one top directory, a checksum and the notices, and is at most 20 MB" {
	equal "$(tar -tf "$ARCHIVE" | cut -d/ -f1 | uniq)" "$(basename "${ARCHIVE%-linux-*}")"
	(($(stat -c %s "$ARCHIVE") <= 20000000))
	(cd "${ARCHIVE%/*}" && sha256sum --check "$ARCHIVE.sha256" "$WHEEL.sha256")
	cd "$SYSTEM$TOP/share/doc/agentpipe/licenses"
	for name in agentpipe glibc curl openssl nghttp2 libxml2 libseccomp ca-certificates rust-ripgrep \
		ripgrep-crates/rust-regex ripgrep-crates/rustc; do
		grep -qi copyright "$name.copyright"
	done
	grep -q 'GNU LESSER' common/LGPL-2.1
}

@test "another user, directory, time and umask give the same bytes" {
	mkdir copy
	git -C "$ROOT" ls-files -z --cached --others --exclude-standard | tar -C "$ROOT" --null -T - -c | tar -C copy -x
	chown -R nobody copy
	unshare --mount sh -ec 'mount --bind copy /mnt && cd /mnt && umask 077
		exec setpriv --reuid=nobody --clear-groups env -i PATH=/usr/bin:/bin TZ=Asia/Tokyo nice contrib/setup wheel' >/dev/null
	diff -r "$SYSTEM$TOP" copy/build/bundle/agentpipe-*
	cmp "$ARCHIVE" "copy/build/${ARCHIVE##*/}"
	cmp "$WHEEL" "copy/build/${WHEEL##*/}"
}

@test "in an otherwise empty root, files are written and searched" {
	works() {
		serve "$(calls write_file '{"path": "a", "content": "needle"}' grep '{"pattern": "nee"}')" "$(says finished)"
		run -0 --separate-stderr in_system "$TOP/bin/agent-run" <<<'{"type":"message","role":"user","content":"Go."}'
		equal "$(events run_start .sandbox.tier) $(events tool_result .status | xargs)" "$tier ok ok"
		contains "$(events tool_result .content)" needle
	}
	on_each_tier works
}

@test "beside musl and through links, the pipeline works, and tools get no variable of the bundle's" {
	add_musl_and_busybox
	works() {
		serve_job
		SETTINGS+=(LD_LIBRARY_PATH=/lib)
		run -0 --separate-stderr in_system /bin/sh -ec "$PIPELINE"
		equal "$output" $'finished\nby '"$ACCOUNT"
		equal "$(grep -E '^LD_|^GCONV|^LOCPATH|/srv/' "$SYSTEM/work/variables")" LD_LIBRARY_PATH=/lib
	}
	on_each_tier works
}

@test "in a container, the pipeline works" {
	add_musl_and_busybox
	for ACCOUNT in 0 1234; do
		serve_job
		chown -R "$ACCOUNT" "$SYSTEM"/{work,home}
		run -0 --separate-stderr env PATH=/usr/sbin:/usr/bin podman --root "$T/podman" --runroot "$T/podman-run" \
			--storage-driver vfs --runtime runc run --rm --network "ns:/proc/${OWN[0]}/ns/net" \
			--ulimit nofile=1024 --ulimit nproc=4096 --user "$ACCOUNT" --workdir /work \
			--env HOME=/home --env 'AGENT_*' --rootfs "$SYSTEM" /bin/sh -ec "$PIPELINE"
		equal "$output" $'finished\nby '"$ACCOUNT"
	done
}

@test "a name is resolved, and HTTP/2 is spoken with the system's CA file or else the bundle's" {
	serve_tls
	(($(grep -c 'BEGIN CERTIFICATE' "$SYSTEM$RUNTIME/ca-certificates.crt") > 100))
	asks() { run "-$1" --separate-stderr in_system "$TOP/bin/agent-exec" Go.; }
	asks 4
	# With this, the system's own OpenSSL would have no algorithms.
	mkdir -p "$SYSTEM/usr/lib/ssl"
	printf '%s\n' 'openssl_conf = a' '[a]' 'alg_section = b' '[b]' 'default_properties = fips=yes' \
		>"$SYSTEM/usr/lib/ssl/openssl.cnf"
	for file in ssl/certs/ca-certificates.crt pki/tls/certs/ca-bundle.crt ssl/ca-bundle.pem ssl/cert.pem; do
		install -D "$T/ca.pem" "$SYSTEM/etc/$file"
		asks 0
		rm "$SYSTEM/etc/$file"
	done
	cp "$SYSTEM$RUNTIME/ca-certificates.crt" "$T/public.pem"
	cat "$T/ca.pem" >>"$SYSTEM$RUNTIME/ca-certificates.crt"
	asks 0
	equal "$output $(sort -u "$T/names") $(jq -r .headers.via "$T/server/requests" | uniq)" 'finished model 2 nghttpx'
	# What the system does not trust, the bundle does not either.
	cp "$T/public.pem" "$SYSTEM/etc/ssl/cert.pem"
	asks 4
}

@test "a confined plugin resolves a name, and has TLS and the encodings of the web" {
	serve_tls
	cat "$T/ca.pem" >>"$SYSTEM$RUNTIME/ca-certificates.crt"
	mkdir "$T/web"
	printf '<p>日本語' | iconv -f utf-8 -t sjis >"$T/web/page"
	python3 -S "$ROOT/tests/web_server.py" "$T/web" 3>&- &
	OWN+=($!)
	eventually test -e "$T/web/port"
	fetch() { call_tool web_fetch "{\"url\":\"$1\"},\"rules\":{\"allow\":[\"model.test\",\"127.0.0.1\"]}" --plugin web_fetch; }
	works() {
		fetch "http://model.test:$(<"$T/web/port")/page?type=text/html;charset=Shift_JIS"
		equal "$TEXT" 日本語
		# The model's server knows no GET.
		fetch https://model.test/
		contains "$TEXT" 501
	}
	on_each_tier works
}

@test "another person's plugin loads from an archive, with the libraries that it was linked to" {
	cp -R "$ROOT/contrib/examples/plugin" wörds
	# shellcheck disable=SC2046 # several flags
	cc -shared -fPIC -o wörds/words.so wörds/words.c -I"$SYSTEM$TOP/include" \
		-Wl,--no-as-needed $(pkg-config --cflags --libs libcjson) -lm
	tar --format=pax -cJf "$SYSTEM/words.tar.xz" wörds
	works() {
		echo one two three >"$SYSTEM/work/text"
		call_tool count_words '{"path":"text"}' --plugin /words.tar.xz
		equal "$TEXT" '3 words'
	}
	on_each_tier works
}

@test "unpacked in the workspace, the bundle cannot be changed by a tool" {
	add_musl_and_busybox
	works() {
		cp -R "$SYSTEM$TOP" "$SYSTEM/work/own"
		TOP=/work/own call_tool run_command \
			'{"command":"cd own; for f in bin/agent-prove lib/agentpipe/runtime/libm.so.6; do echo >$f; done; touch ../ran"}'
		[[ -e $SYSTEM/work/ran ]]
		diff -r "$SYSTEM$TOP" "$SYSTEM/work/own"
	}
	on_each_tier works
}

@test "a program that was copied out of the bundle says what is wrong" {
	cp "$SYSTEM$TOP/bin/agent-run" .
	run -3 ./agent-run --version
	contains "$output" 'link to a program instead of copying it'
}

@test "the wheel works when pipx installs it, and when uvx runs it" {
	unset -f python3
	/usr/bin/python3 -m venv "$T/uv"
	"$T/uv/bin/pip" install -q uv
	PATH=/usr/bin:/bin pipx install --pip-args=--no-index "$WHEEL"
	serve_job
	run -0 env PATH="$HOME/.local/bin:/usr/bin:/bin" sh -ec "$PIPELINE"
	equal "$output" $'finished\nby 0'
	serve_job
	run -0 --separate-stderr env PATH=/usr/bin:/bin "$T/uv/bin/uvx" --offline --from "$WHEEL" agent-exec Go.
	equal "$output $(request 2 '.messages[-2].content')" 'finished a:1:by '
}
