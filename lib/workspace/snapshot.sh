# shellcheck shell=sh disable=SC2154
# The steps of snapshot.c. The arguments are one of these functions and its own arguments. It runs
# confined, with these variables:
#
#   store        our directory in $TMPDIR
#   tree         the top of the files, in $TMPDIR unless it is absolute
#   workspace    the workspace's path in the tree
#   own, common  the checkout's two git directories, or /dev/null
set -eu
store=$TMPDIR/$store
cd "$TMPDIR"
cd -P -- "$tree"
export GIT_DIR="$store/git" GIT_WORK_TREE="$PWD" GIT_INDEX_FILE="$store/index"

need() { command -v "$1" >/dev/null || { echo "$1 is not installed" >&2 && exit 127; }; }
conflict() { exit 9; }
checkout_setting() { git config -f "$common/config" "$@"; }

# Of the checkout's config, only the line endings and the hash function are taken over.
make_repository() {
	need git
	mkdir "$store"
	git init -q --template= --object-format="$(checkout_setting extensions.objectFormat || echo sha1)"
	autocrlf=$(checkout_setting core.autocrlf || git config core.autocrlf || echo false)
	# With a newline, the value could add settings of its own.
	case $autocrlf in *[!a-zA-Z0-9]*) autocrlf=false ;; esac
	cat >>"$GIT_DIR/config" <<-EOF
		[core]
		autocrlf = $autocrlf
		sparseCheckout = false
		fsync = none
	EOF
	mkdir "$GIT_DIR/info"
	[ ! -r "$common/info/attributes" ] || cat "$common/info/attributes" >"$GIT_DIR/info/attributes"
	printf '\n* -filter\n' >>"$GIT_DIR/info/attributes"
	[ ! -r "$common/info/exclude" ] || cat "$common/info/exclude" >"$GIT_DIR/info/exclude"
}

# For a file of Git LFS, the user's `git apply` compares a patch with the file's pointer, and takes
# plain contents as its new side. So an old side is read by git_with_lfs. No other filter ever runs.
allow_lfs() {
	[ -d "$common/lfs" ] && command -v git-lfs >/dev/null || return 0
	{ checkout_setting filter.lfs.clean || git config filter.lfs.clean; } >/dev/null || return 0
	git config --name-only --get-regexp '^filter\.' | sed 's/\.[^.]*$//' | sort -u >"$store/filters"
	while read -r filter; do
		git config "$filter.process" '' && git config "$filter.required" false
	done <"$store/filters"
	sed -i '/^\* -filter$/d' "$GIT_DIR/info/attributes"
	: >"$store/has-lfs"
}

git_with_lfs() {
	[ ! -e "$store/has-lfs" ] || set -- -c filter.lfs.process='git-lfs filter-process --skip' "$@"
	git "$@"
}

borrow_objects() { printf '%s\n' "$common/objects" >"$GIT_DIR/objects/info/alternates"; }

borrow_index() {
	cp -p "$own/index" "$GIT_INDEX_FILE"
	for part in "$own"/sharedindex.*; do
		[ ! -e "$part" ] || cp "$part" "$GIT_DIR"
	done
}

# Of the paths on stdin, each ended by a NUL, prints those that are files or links.
# shellcheck disable=SC2016
existing() {
	xargs -0r sh -c 'for path; do [ ! -f "$path" ] && [ ! -L "$path" ] || printf "%s\0" "$path"; done' sh
}

# The objects of `git clone --shared` may lie where the sandbox cannot read them.
has_objects() {
	[ ! -s "$common/objects/info/alternates" ] && ls "$common/objects/pack" >/dev/null 2>&1
}

# With the original's index and objects, only files that differ from them need be read.
borrow() {
	[ -r "$own/index" ] || return 0
	! has_objects || borrow_objects
	borrow_index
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
		git_with_lfs -c core.checkStat=minimal -c core.trustCtime=false -c core.bigFileThreshold=1 \
			-c core.compression=0 add --all --ignore-errors "$@" || [ $? = 1 ] && return
	done
	return 1
}

head_commit() { [ ! -d .git ] || git --git-dir=.git rev-parse -q --verify HEAD 2>/dev/null || true; }

take() {
	make_repository
	allow_lfs
	cat >"$store/pathspecs"
	borrow
	open_inner_repositories
	add --pathspec-from-file="$store/pathspecs" --pathspec-file-nul
	# Where the workspace itself is ignored, that rule would leave nothing.
	if [ "$workspace" != . ] && git check-ignore -q --no-index "./$workspace"; then
		: >"$store/takes-all"
		add --force -- ":(literal)$workspace"
	fi
	git write-tree --missing-ok >"$store/base"
	head_commit >"$store/head"
}

apply() {
	cat >"$store/patch"
	git_with_lfs apply "$store/patch" || git apply --reverse --check "$store/patch" 2>/dev/null || conflict
}

list_ignored() {
	[ ! -e "$store/takes-all" ] || return 0
	sed -z 's|^|./|' "$store/present" | git check-ignore -z --stdin --no-index | cut -zb3-
}

# Compares the two trees that are given, or else the record and the index.
write_patch() {
	if [ $# = 2 ]; then set -- diff-tree -r "$@"; else set -- diff-index --cached "$(cat "$store/base")"; fi
	git -c core.quotePath=true "$@" --patch --binary --full-index --no-renames
}

replace_pointers() {
	git diff-index --cached -z --name-only --no-renames --diff-filter=d "$(cat "$store/base")" >"$store/changed"
	git update-index -z --force-remove --stdin <"$store/changed"
	git update-index -z --add --stdin <"$store/changed"
}

# Reads +PATH for each file that may have changed, and -PATH for each that is gone.
# The index is read from a tree, and so has no times by which git might take a file for unchanged.
compare() {
	tee "$store/changes" | sed -zn 's/^+//p' >"$store/present"
	sed -zn 's/^-//p' "$store/changes" >"$store/gone"
	[ -e "$store/base.index" ] || GIT_INDEX_FILE=$store/base.index git read-tree "$(cat "$store/base")"
	cp "$store/base.index" "$GIT_INDEX_FILE"
	list_ignored >"$store/ignored"
	: >"$store/left-out"
	[ ! -s "$store/ignored" ] || git ls-files -z | comm -z -13 - "$store/ignored" >"$store/left-out"
	[ ! -s "$store/gone" ] || git update-index -z --force-remove --stdin <"$store/gone"
	comm -z -13 "$store/left-out" "$store/present" | git_with_lfs update-index -z --add --remove --replace --stdin
	[ ! -e "$store/has-lfs" ] || replace_pointers
	write_patch
}

write_binary_patch() {
	GIT_CONFIG_PARAMETERS="$GIT_CONFIG_PARAMETERS 'diff.default.binary=true' 'core.bigFileThreshold=0'"
	write_patch "$@"
}

# Runs git rev-list, without the history that the checkout had by itself.
list_new() { git rev-list --reverse --topo-order "$@" --stdin <"$store/old-commits"; }

# The model could store any content under an object's name. index-pack computes each name anew.
import_commits() {
	[ ! -r "$common/shallow" ] || cat "$common/shallow" >"$GIT_DIR/shallow"
	git --git-dir="$own" rev-parse --branches --remotes --tags 2>/dev/null |
		cat "$store/head" - | sed 's/^/^/' >"$store/old-commits"
	echo "$1" | cat - "$store/old-commits" |
		GIT_ALTERNATE_OBJECT_DIRECTORIES=.git/objects git pack-objects -q --revs --window=0 --stdout |
		git index-pack --stdin >/dev/null
}

# Prints the name of a tree: the record, with those files of the tree $1 that differ from the first
# HEAD. Like the patch, it has no new file that git ignores, and no submodule's commit.
lay_over_record() {
	GIT_INDEX_FILE=$store/laid.index
	cp "$store/base.index" "$GIT_INDEX_FILE"
	xargs -0x git diff-tree -r -z --no-renames "$start" "$1" -- <"$store/commit-pathspecs" >"$store/raw"
	sed -zE 'N; s/^:\w+ (\w+) \w+ (\w+) .\x00/\1 \2\t/; /^160000/d' "$store/raw" | git update-index -z --index-info
	if [ ! -e "$store/takes-all" ]; then
		git diff-index --cached -z --name-only --no-renames --diff-filter=A "$base" >"$store/added"
		git ls-files -z --cached --ignored --exclude-standard | comm -z -12 - "$store/added" |
			git update-index -z --force-remove --stdin
	fi
	git write-tree --missing-ok
}

# Prints the fields of the commit $1, with $2 as its tree. git am would stop at an empty commit.
print_commit() {
	laid=$(lay_over_record "$2")
	[ "$laid" = "$previous" ] ||
		git log -1 -z --no-show-signature --encoding=UTF-8 --format="$previous%x00$laid%x00%an%x00%ae%x00%aD%x00%B" "$1" --
	previous=$laid
}

# Mail cannot hold a merge, so the commits that $1 merges go on top of its first parent. What does
# not apply there is left to the merge itself.
print_merged_commits() {
	git read-tree "$1^"
	list_new --no-merges "$1" "^$1^" >"$store/merged"
	while read -r merged; do
		git diff-tree --root --patch --binary "$merged" | git apply --cached 2>/dev/null || continue
		print_commit "$merged" "$(git write-tree --missing-ok)"
	done <"$store/merged"
}

# After compare: prints six fields for each new commit, each ended by a NUL: the old and the new tree,
# the author, address, date and message. The last record is for what is not committed.
# Reads more pathspecs. $1 is the limit on commits.
list_commits() {
	cat "$store/pathspecs" - >"$store/commit-pathspecs"
	start=$(cat "$store/head") end=$(head_commit) base=$(cat "$store/base")
	[ -n "$end" ] && [ "$end" != "$start" ] || return 0
	# A commit has only the pointer to such a file, and the object is lost with the copy.
	[ ! -e "$store/has-lfs" ] || printf ':(exclude,attr:filter=lfs)\0' >>"$store/commit-pathspecs"
	start=${start:-$(git mktree </dev/null)} previous=$base
	final=$(git write-tree --missing-ok)
	GIT_INDEX_FILE=$store/merged.index
	import_commits "$end"
	count=$(list_new --count "$end")
	[ "$count" -le "$1" ] || { echo "there are more than $1" >&2 && exit 1; }
	list_new --first-parent --parents "$end" >"$store/commits"
	while read -r commit _ second_parent; do
		[ -z "$second_parent" ] || print_merged_commits "$commit"
		print_commit "$commit" "$commit"
	done <"$store/commits"
	[ "$previous" = "$base" ] || printf '%s\0' "$previous" "$final" '' '' '' ''
}

list_originals() {
	git diff-index --cached -z --name-only --no-renames --diff-filter=a "$(cat "$store/base")"
}

copy_index() {
	make_repository
	borrow_objects
	[ ! -e "$own/index" ] || borrow_index
	echo '* !diff -ident !working-tree-encoding' >>"$GIT_DIR/info/attributes"
	# These say what the file system can store. git commits no change that they hide.
	for key in core.fileMode core.symlinks; do
		[ "$(checkout_setting --bool "$key")" != false ] || git config "$key" false
	done
	git ls-files -z -v >"$store/flags"
	sed -zn 's/^[hs] //p' "$store/flags" | git update-index -z --no-assume-unchanged --stdin
	# In a sparse checkout, a file that has this flag and is absent has not been deleted.
	sed -zn 's/^[sS] //p' "$store/flags" | if [ -e "$own/info/sparse-checkout" ]; then existing; else cat; fi |
		git update-index -z --no-skip-worktree --stdin
	# A file of Git LFS that was only touched has not changed. One that has is shown by its contents.
	allow_lfs
	[ ! -e "$store/has-lfs" ] || git_with_lfs update-index -q --refresh >/dev/null || true
	cd "./$workspace"
	git ls-files -z --others --exclude-standard
	# Status 1 is for what git would not commit either, such as an inner repository with no commit.
	git add --intent-to-add --ignore-errors --ignore-removal -- . || [ $? = 1 ]
}

git_in_workspace() {
	cd "./$workspace"
	git "$@"
}

# Archives the paths on stdin that exist. In an archive, no check takes a staged file for a source.
pack() { sed -z 's|^|./|' | existing | tar --null --no-recursion --hard-dereference -T - -cf -; }
# utimensat is forbidden here, so -m leaves times alone.
extract() { tar -C "$@" -xpmf -; }

# Applies a patch to copies of the files that it names, and leaves paths, old.tar and new.tar.
stage() {
	need tar
	make_repository
	allow_lfs
	[ -f "$1" ] || { echo 'its patch is gone' >&2 && conflict; }
	export GIT_WORK_TREE="$store/new"
	mkdir "$GIT_WORK_TREE"
	{ [ ! -s "$1" ] || git -C "$GIT_WORK_TREE" apply --numstat -z "$1"; } >"$store/numstat" || conflict
	cut -zf3- "$store/numstat" | sort -zu >"$store/paths"
	pack <"$store/paths" >"$store/old.tar" || conflict
	extract "$GIT_WORK_TREE" <"$store/old.tar" || conflict
	# The .gitattributes above each path say whether it has CRLF where the patch has LF.
	sed -zn 's|^|./|; :up; \|/|!d; s|/[^/]*$||; h; s|$|/.gitattributes|p; g; b up' "$store/paths" | sort -zu |
		pack | extract "$GIT_WORK_TREE" --skip-old-files
	cd "$GIT_WORK_TREE"
	[ ! -s "$1" ] || git_with_lfs apply "$1" || conflict
	pack <"$store/paths" >"$store/new.tar"
}

unpack() {
	need tar
	mkdir "$store" "$store/old" "$store/new"
	extract "$store/old" <"$1/old.tar"
	extract "$store/new" <"$1/new.tar"
	cp "$1/paths" "$store"
}

"$@"
