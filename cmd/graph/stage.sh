# shellcheck shell=bash disable=SC2154
# Works out what $patch makes of the files below $top, and changes nothing there. It runs in the
# sandbox, in the folder of the merge, where it leaves:
#
#   paths              the files that the patch names, each ended by a NUL
#   old.tar, new.tar   those of them that exist before, and after
#
# They are archives so that no check takes them for sources.
refuse() {
	printf '%s\n' "$*"
	exit 1
}

[ -n "${BASH_VERSION:-}" ] || refuse 'missing: bash'
for program in git tar cmp; do
	command -v "$program" >/dev/null || refuse "missing: $program"
done
set -o pipefail

# git works on copies, in a repository of its own, and sees no config of anyone's.
export GIT_DIR=$TMPDIR/git GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 LC_ALL=C
tree=$TMPDIR/tree
apply() { [[ ! -s $patch ]] || git -C "$tree" --work-tree=. apply --whitespace=nowarn "$@" "$patch"; }

# pack FOLDER PATH...: an archive of those that are files or links.
pack() (
	cd "$1" || exit
	for path in "${@:2}"; do
		if [[ -f $path || -L $path ]]; then printf './%s\0' "$path"; fi
	done | tar --null --no-recursion --hard-dereference -T - -cf -
)

[[ -f $patch ]] || refuse 'its patch is gone'
mkdir "$tree" && git init -q --bare --template= && rm -f paths old.tar new.tar || exit
apply --numstat -z | cut -z -f 3- | sort -zu >paths || exit
mapfile -d '' paths <paths

# These say which files have CRLF where the patch has LF.
declare -A attributes=([.gitattributes]="")
for path in "${paths[@]}"; do
	while [[ $path == */* ]]; do
		path=${path%/*}
		attributes[$path/.gitattributes]=
	done
done

pack "$top" "${paths[@]}" >old.tar && tar -C "$tree" -xpf old.tar || exit
pack "$top" "${!attributes[@]}" | tar -C "$tree" --skip-old-files -xf - || exit
apply || exit
pack "$tree" "${paths[@]}" >new.tar || exit
sync paths old.tar new.tar .
