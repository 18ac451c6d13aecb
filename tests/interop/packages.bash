# A minimal system of this machine's Debian release, made afresh for each test.

# install_missing PACKAGE...
install_missing() {
	dpkg-query --status "$@" >/dev/null 2>&1 || apt-get -q -y --no-install-recommends install "$@"
}

# make_system MMDEBSTRAP-FLAG...: in $SYSTEM, from the mirror that this machine uses, with the account `user`.
make_system() {
	local release mirror
	release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016 # apt's own variable
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $release" | head -1)
	SYSTEM=$T/system
	mmdebstrap --quiet --variant=apt --include=mount "$@" "$release" "$SYSTEM" "$mirror"
	inside useradd --create-home user
}

# inside COMMAND...: runs it as that system's root. A chroot would forbid user namespaces.
inside() {
	# shellcheck disable=SC2016 # for the inner shell
	env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin LC_ALL=C.UTF-8 unshare --mount --pid --kill-child sh -ec '
		mount --bind "$0" "$0" && cd "$0"
		mount -t proc proc proc && mount --rbind /dev dev
		pivot_root . mnt && umount --lazy /mnt
		exec "$@"' "$SYSTEM" "$@"
}

# The scripted model has a file written and a command run, in a directory of the ordinary user's.
does_its_job() {
	serve "$(calls write_file '{"path": "a", "content": "by "}' grep '{"pattern": "by"}' \
		run_command '{"command": "id -un >>a"}')" "$(says finished)"
	run -0 inside runuser -u user -- env AGENT_MODEL="$AGENT_MODEL" AGENT_BASE_URL="$AGENT_BASE_URL" sh -ec '
		cd /home/user && mkdir work && cd work && echo Go. >task.txt
		agent-prompt task.txt | agent-run | tee ../events | agent-render --format text && cat a'
	equal "$output" $'finished\nby user'
	equal "$(events tool_result .status "$SYSTEM/home/user/events" | xargs)" 'ok ok ok'
}
