#!/usr/bin/env bats
# What is committed, as a user gets it: a Debian package, a tarball or a clone.
load ../cli/helpers
load packages

# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=1200

setup_file() {
	((EUID == 0)) || [[ -n $IN_CI ]] || skip 'making a fresh system needs root'
	install_missing lintian mmdebstrap clang
	BUILD=$BATS_FILE_TMPDIR "$ROOT/contrib/setup" deb
}

@test "lintian accepts the package, with no warning" {
	lintian --allow-root --fail-on error,warning "$BATS_FILE_TMPDIR"/deb/*.changes
}

@test "installed from the package on a minimal system, it works for an ordinary user" {
	# shellcheck disable=SC2016 # for the hook's shell
	make_system --customize-hook="copy-in $(echo "$BATS_FILE_TMPDIR"/deb/agentpipe_*.deb) /tmp" \
		--customize-hook='chroot "$1" sh -c "apt-get -qq install /tmp/*.deb >/dev/null"'
	does_its_job
	# The system's updates must reach it.
	run -0 inside ldd /usr/bin/agent-run
	for library in cjson seccomp pcre2-8 md unistring uriparser; do contains "$output" "lib$library.so"; done
}

@test "installed from a clone by the README's command, it works with the checkout gone" {
	make_system
	git clone -q "file://$ROOT" "$SYSTEM/root/agentpipe"
	inside sh -c 'cd /root/agentpipe && contrib/setup build && make install'
	rm -r "$SYSTEM/root/agentpipe"
	does_its_job
}

@test "the tarball builds under clang with no warning" {
	tar -xf "$BATS_FILE_TMPDIR"/agentpipe-*.tar.gz --strip-components=1
	run -0 make -s -j"$(nproc)" CC=clang all test-programs
	equal "$output" ''
}
