# shellcheck shell=sh
# Runs confined, where it can read the original and write the store. The arguments are a step, the
# copy's name, the workspace's path in it, and the original's two git folders if it has any.
#
# git gets a repository of its own, in the store. So it works where there is none, obeys no config
# of the checkout, and does not care what tools did to the copy's .git.
set -eu
step=$1 name=$2 workspace=$3 own=${4:-/dev/null} common=${5:-/dev/null}
store=$TMPDIR/scratch
cd "$store/tree/$name"
export LC_ALL=C GIT_DIR="$store/git" GIT_WORK_TREE="$PWD" GIT_INDEX_FILE="$store/index"

configure() {
	cat >>"$GIT_DIR/config" <<-EOF
		[core]
		autocrlf = $(git config -f "$common/config" core.autocrlf || git config core.autocrlf || echo false)
		safecrlf = false
		quotePath = true
		hooksPath = /dev/null
		fsmonitor = false
		untrackedCache = false
		splitIndex = false
		sparseCheckout = false
		ignoreStat = false
		fsync = none
		[apply]
		whitespace = nowarn
		ignoreWhitespace = no
	EOF
	mkdir "$GIT_DIR/info"
	[ ! -r "$common/info/attributes" ] || cat "$common/info/attributes" >"$GIT_DIR/info/attributes"
	printf '\n* -filter\n' >>"$GIT_DIR/info/attributes"
	[ ! -r "$common/info/exclude" ] || cat "$common/info/exclude" >"$GIT_DIR/info/exclude"
}

# Those of `git clone --shared` lie where the sandbox cannot read them.
has_objects() {
	[ ! -s "$common/objects/info/alternates" ] && ls "$common/objects/pack" >/dev/null 2>&1
}

# With the original's index and objects, only files that differ from them need be read.
borrow() {
	[ -r "$own/index" ] || return 0
	! has_objects || printf '%s\n' "$common/objects" >"$GIT_DIR/objects/info/alternates"
	cp -p "$own/index" "$GIT_INDEX_FILE"
	for part in "$own"/sharedindex.*; do
		[ ! -e "$part" ] || cp "$part" "$GIT_DIR"
	done
	# git would not look at a submodule, nor at a file that it was told to assume unchanged.
	git ls-files -z -s -v | grep -zE '^([a-zS] |. 160000)' | cut -zf2- >"$store/unseen"
	[ ! -s "$store/unseen" ] || git update-index -z --force-remove --stdin <"$store/unseen"
	! has_objects || return 0
	# Every file must be read after all. The index can still tell which ignored ones are tracked.
	git ls-files -z --cached --ignored --exclude-standard >"$store/tracked"
	rm "$GIT_INDEX_FILE"
	git update-index -z --add --remove --stdin <"$store/tracked"
}

# git enters an inner repository only if the index has a file in it. `git add` drops that again.
open_inner_repositories() {
	while git ls-files -z --others --exclude-standard | grep -z '/$' >"$store/inner"; do
		sed -z "s|.*|100644 $(git hash-object -w --stdin </dev/null)\t&.agentpipe-entered|" "$store/inner" |
			git update-index -z --index-info
		! cmp -s "$store/inner" "$store/entered" || break
		mv "$store/inner" "$store/entered"
	done
}

# A copy's files have other inodes. The threshold puts new objects in one pack, which is quicker.
# Status 1 is for files that cannot be read. git dies if one vanishes, as may happen under make -j.
add() {
	for _ in 1 2 3 4 5 6 7 8; do
		git -c core.checkStat=minimal -c core.trustCtime=false -c core.bigFileThreshold=1 \
			-c core.compression=0 add --all --ignore-errors "$@" || [ $? = 1 ] && return
	done
	return 1
}

record_base() {
	format=$(git config -f "$common/config" extensions.objectFormat || echo sha1)
	git init -q --template= --object-format="$format"
	configure
	borrow
	open_inner_repositories
	add --pathspec-from-file="$store/pathspecs" --pathspec-file-nul
	# Where the workspace itself is ignored, that rule would leave nothing.
	if [ "$workspace" != . ] && git check-ignore -q --no-index "./$workspace"; then
		: >"$store/takes-all"
		add --force -- ":(literal)$workspace"
	fi
	git write-tree --missing-ok >"$store/base"
}

apply() {
	git apply "$store/patch" || git apply --reverse --check "$store/patch" 2>/dev/null
}

list_ignored() {
	[ ! -e "$store/takes-all" ] || return 0
	sed -z 's|^|./|' "$store/present" | git check-ignore -z --stdin --no-index | cut -zb3-
}

write_patch() {
	git "$@" diff-index --cached --patch --binary --full-index --no-renames "$(cat "$store/base")" >"$store/output"
}

# The index is read from a tree, and so has no times by which git might take a file for unchanged.
compare() {
	[ -e "$store/base.index" ] || GIT_INDEX_FILE=$store/base.index git read-tree "$(cat "$store/base")"
	cp "$store/base.index" "$GIT_INDEX_FILE"
	list_ignored >"$store/ignored"
	: >"$store/left-out"
	[ ! -s "$store/ignored" ] || git ls-files -z | comm -z -13 - "$store/ignored" >"$store/left-out"
	[ ! -s "$store/gone" ] || git update-index -z --force-remove --stdin <"$store/gone"
	comm -z -13 "$store/left-out" "$store/present" | git update-index -z --add --remove --replace --stdin
	write_patch
}

# The last comparison again, with every file taken for binary.
compare_as_binary() {
	write_patch -c diff.default.binary=true -c core.bigFileThreshold=0
}

list_originals() {
	git diff-index --cached -z --name-only --no-renames --diff-filter=a "$(cat "$store/base")" >"$store/output"
}

command -v git >/dev/null || exit 127
"$step"
