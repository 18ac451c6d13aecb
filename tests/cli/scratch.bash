# For the tests of --scratch and --track-reads. Load it after helpers and tools.
# shellcheck disable=SC2016,SC2034,SC2154 # variables are shared with bats, the helpers and the tests

# A repository with a committed file of each kind, some work that is not, and an ignored directory.
make_project() {
	make_repository .
	mkdir -p src/deep old build
	echo one >src/edit.c
	echo deep >src/deep/file
	echo gone >gone.txt
	echo a >old/a
	echo b >old/b
	echo 'echo hi' >tool.sh
	printf 'a\0b' >image.bin
	ln -s tool.sh link
	echo build/ >.gitignore
	git add -A
	git commit -qm files
	echo two >>src/edit.c
	echo untracked >notes.txt
	echo object >build/a.o
	own
}

# The files as a patch can carry them: name, kind, whether executable, and content.
contents() {
	find . \( -name .git -o -name build \) -prune -o -type l -printf '%p -> %l\n' \
		-o -type f \( -perm -100 -printf 'x %p\n' -o -true \) -exec cksum {} + | sort
}

# Everything about every file, git's own too, but the time of reading.
fingerprint() { find . -printf '%p %y %m %i %s %T@ %C@\n' | sort | cksum; }

# The patch in $output.
diffs() { jq -j 'select(.type == "patch").diff' <<<"$output"; }
# The files that it names, on one line.
patched() { diffs | git apply --numstat -z --allow-empty | cut -zf3- | sort -z | xargs -0; }
# The files that $output says were read, on one line.
reads() { events file_read .path | sort | paste -sd ' '; }

# carries COMMAND [FLAG]...: under --scratch it changes nothing, and its patch does what it would.
carries() {
	local before
	before=$(fingerprint)
	works "$1" --scratch "${@:2}"
	equal "$(fingerprint)" "$before"
	is_empty "$TMPDIR"
	rm -rf "$T/expected"
	cp -a . "$T/expected"
	(cd "$T/expected" && bash -c "$1")
	diffs | git apply
	equal "$(contents)" "$(cd "$T/expected" && contents)"
}

# Each way to make the copy: an overlay, a copy mounted in the original's place, and one elsewhere.
by_each_method() {
	in_each_tier "$1"
	AGENT_SCRATCH=copy in_setting "$1" namespaces self
}

# Lets the user under test run every program, by "${AS[@]}" NAME.
share_programs() {
	((${#AS[@]} > 0)) || return 0
	cp -n "$BUILD"/bin/agent-{prompt,run,render,exec,session,prove} "${TOOLS%/*}"
	AS+=(env "PATH=${TOOLS%/*}:$PATH")
}
