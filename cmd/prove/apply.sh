# shellcheck shell=sh
# Applies the patch on stdin to copies, in $TMPDIR/patched, of the files that it names in the tree $1.
# $2 is the checkout's git directory, and $3 is --apply or --reverse.
# Prints git's --numstat for the patch and for its reverse, since
# each has only one of a moved file's names. Exits with 9 if the patch does not apply.
set -eu
command -v git >/dev/null || { echo 'git is not installed' >&2 && exit 127; }
# In an overlay's upper layer, a deleted file is a device.
# shellcheck disable=SC2016
existing() { xargs -0r sh -c 'for path; do [ -c "$path" ] && [ ! -L "$path" ] || printf "%s\0" "$path"; done' sh; }
cat >"$TMPDIR/patch"
mkdir "$TMPDIR/patched"
cd "$TMPDIR/patched"
export GIT_DIR="$TMPDIR/git" GIT_WORK_TREE="$PWD"
git init -q --template=
git config core.autocrlf "$(git config -f "$2/config" core.autocrlf || git config core.autocrlf || echo false)"
mkdir "$GIT_DIR/info"
echo '* -filter' >"$GIT_DIR/info/attributes"
{ git apply --numstat -z ../patch && git apply --numstat -z --reverse ../patch; } >../numstat || exit 9
# The .gitattributes above each file say whether it has CRLF where the patch has LF.
cut -zf3- ../numstat | sed -zn 's|^|./|; p; :up; \|/|!d; s|/[^/]*$||; h; s|$|/.gitattributes|p; g; b up' |
	sort -zu | (cd "$1" && existing | tar --null --no-recursion --hard-dereference --ignore-failed-read -T - -cf - 2>/dev/null) |
	tar -xpmf - --no-same-owner || exit 9
git apply "$3" ../patch || exit 9
cat ../numstat
