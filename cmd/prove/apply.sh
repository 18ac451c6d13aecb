# shellcheck shell=sh
# Applies the patch or mbox on stdin to copies, in $TMPDIR/patched, of the files that it names in the tree $1.
# $2 is the checkout's git directory, and $3 is --apply or --reverse.
# Prints git's --numstat for the patch and for its reverse, since each has only one of a moved file's
# names. Exits with 9 if the patch does not apply.
set -eu
command -v git >/dev/null || { echo 'git is not installed' >&2 && exit 127; }
# Says what to copy for each ./PATH. Below a link, that is the link. A device is left out, since
# it stands for a deleted file in an overlay's upper layer.
# shellcheck disable=SC2016
to_copy() {
	xargs -0r sh -c 'for path; do
		above=$path
		while above=${above%/*} && [ "$above" != . ]; do [ ! -L "$above" ] || path=$above; done
		[ -c "$path" ] && [ ! -L "$path" ] || printf "%s\0" "$path"
	done' sh
}
cat >"$TMPDIR/patch"
mkdir "$TMPDIR/patched"
cd "$TMPDIR/patched"
export GIT_DIR="$TMPDIR/git" GIT_WORK_TREE="$PWD"
# git checks a binary file against its hash in the patch.
hash=$(grep -qE '^index [0-9a-f]{64}\.\.' ../patch && echo sha256 || echo sha1)
git init -q --template= --object-format="$hash"
git config core.autocrlf "$(git config -f "$2/config" core.autocrlf || git config core.autocrlf || echo false)"
mkdir "$GIT_DIR/info"
echo '* -filter' >"$GIT_DIR/info/attributes"
mkdir ../parts ../mails
# A CR belongs to the patch, unless it ends the first line too.
keep_cr=$(head -n 1 ../patch | grep -q "$(printf '\r')" || echo --keep-cr)
# An mbox is read as git am reads it.
if head -n 1 ../patch | grep -qE '^From [^ ]+ .*:[0-9]{2} [0-9]{4}'; then
	git mailsplit -d9 ${keep_cr:+"$keep_cr"} -o../mails ../patch >/dev/null || exit 9
	for mail in ../mails/*; do
		git mailinfo ../message ../part <"$mail" >/dev/null || exit 9
		[ ! -s ../part ] || mv ../part "../parts/${mail##*/}"
	done
elif [ "$keep_cr" ]; then
	mv ../patch ../parts
else
	sed 's/\r$//' ../patch >../parts/patch
fi
# git apply would skip such a change, and the checks would pass on the old commit.
if grep -qsE '^(index [0-9a-f.]+|[a-z ]+ mode) 160000[[:space:]]*$' ../parts/*; then
	echo "it changes a submodule's commit, whose files it does not hold" >&2
	exit 9
fi
for part in ../parts/*; do
	git apply --numstat -z "$part" && git apply --numstat -z --reverse "$part" || exit 9
done >../numstat
# The .gitattributes above each file say whether it has CRLF where the patch has LF.
cut -zf3- ../numstat | sed -zn 's|^|./|; p; :up; \|/|!d; s|/[^/]*$||; h; s|$|/.gitattributes|p; g; b up' |
	sort -zu | (cd "$1" && to_copy | tar --null --no-recursion --hard-dereference --ignore-failed-read -T - -cf - 2>/dev/null) |
	tar -xpmf - --no-same-owner || exit 9
for part in ../parts/*; do
	git apply "$3" "$part" || exit 9
done
cat ../numstat
