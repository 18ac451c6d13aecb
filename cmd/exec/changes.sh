# shellcheck shell=sh
# Prints two lines: what a review compares with, and HEAD. The argument, if any, is --base.
refuse() {
	printf '%s\n' "$*" >&2
	exit 1
}

commit_of() { git -c core.commitGraph=false rev-parse -q --verify --end-of-options "$1^{commit}" 2>/dev/null; }

git rev-parse --git-dir >/dev/null || exit
head=$(commit_of HEAD || git hash-object -t tree /dev/null) || exit
from=$head
if [ $# -gt 0 ]; then
	from=$(commit_of "$1") || refuse "--base: there is no commit '$1'; fetch it, or name another"
	# The author of a change chooses the name of its branch, which could be origin/main.
	for kind in heads remotes; do
		other=$(commit_of "refs/$kind/$1") && [ "$other" != "$from" ] &&
			refuse "--base: '$1' is ambiguous; give its full name, such as refs/$kind/$1"
	done
	from=$(git -c core.commitGraph=false merge-base "$from" HEAD 2>/dev/null) ||
		refuse "--base: '$1' shares no history with HEAD; in a shallow clone, fetch more"
fi
printf '%s\n' "$from" "$head"
