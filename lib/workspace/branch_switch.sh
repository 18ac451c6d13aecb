# shellcheck shell=sh
# nearest <TIPS: prints the first of HEAD's ancestors that is among the tips.
# explains BEFORE NOW PATH MODE <BYTES: succeeds if PATH differs between the two commits, and in NOW
# has that mode and those bytes. The mode of a missing file is "".
set -eu
export GIT_NO_REPLACE_OBJECTS=1 GIT_LITERAL_PATHSPECS=1

# Tools can overwrite an object, and git does not notice. So each one is hashed again.
verify() {
	[ "$(git cat-file "$1" "$2" | git hash-object -t "$1" --stdin)" = "$2" ]
}

# entry COMMIT PATH: prints "MODE TYPE ID", or nothing for a missing file.
entry() {
	commit=$(git rev-parse --verify "$1^{commit}") && verify commit "$commit" || return
	found="040000 tree $(git cat-file commit "$commit" | sed -n '1s/^tree //p')" rest=$2/
	while [ -n "$rest" ]; do
		[ "${found%% *}" = 040000 ] || return 0
		verify tree "${found##* }" || return
		found=$(git ls-tree --full-tree "${found##* }" -- "${rest%%/*}" | cut -f1)
		rest=${rest#*/}
	done
	[ "${found%% *}" = 040000 ] || echo "$found"
}

if [ "$1" = nearest ]; then
	{ cat && echo && echo -- && git rev-list --topo-order HEAD; } |
		awk '$0 == "--" { walking = 1 } !walking { tip[$1] } walking && $1 in tip { print; exit }'
else
	before=$(entry "$2" "$4")
	now=$(entry "$3" "$4")
	[ "$now" != "$before" ] && [ "$now" = "${5:+$5 blob $(git hash-object --stdin --no-filters)}" ]
fi
