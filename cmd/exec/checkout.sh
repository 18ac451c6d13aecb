# shellcheck shell=sh
# The steps of checkout.c. The arguments are one of these functions and its own arguments.
refuse() {
	printf '%s\n' "$*" >&2
	exit 1
}

commit_of() { git -c core.commitGraph=false rev-parse -q --verify --end-of-options "$1^{commit}" 2>/dev/null; }

# Prints two lines: what a review compares with, and HEAD. The argument, if any, is --base.
find_commits() {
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
}

# Prints the file COMMIT:PATH, if there is one. Links are followed within that commit alone.
read_committed() {
	found=$(printf '%s\n' "$1" | git cat-file --batch-check --follow-symlinks) || exit
	id=${found%% *}
	case $found in "$id blob "*) git cat-file blob "$id" ;; esac
}

# Prints line NUMBER of stdin, or fails. Line 1 stands for the whole, and so is always there.
line_of() { sed -n "$1{p;q}" | grep -a '' || [ "$1" = 1 ]; }

# Takes BASE PATH NUMBER, and prints that line of the first version of the file that has it.
find_line() {
	[ -n "$2" ] || return
	if [ -f "$2" ] && [ ! -L "$2" ]; then
		[ -r "$2" ] && line_of "$3" <"$2" && return
	elif [ -e "$2" ] || [ -L "$2" ]; then
		[ "$3" = 1 ] && return
	fi
	for version in :0 HEAD "$1"; do
		id=$(git rev-parse -q --verify "$version:$2") && git cat-file blob "$id" | line_of "$3" && return
	done
	return 1
}

# Takes TOP and BASE, and then pairs of PATH and NUMBER. Prints a hash for each place, or else -.
find_places() {
	cd "$1" || exit
	from=$2
	shift 2
	while [ $# -gt 0 ]; do
		if text=$(find_line "$from" "$1" "$2" 2>/dev/null); then
			printf '%s\n' "$1" "$text" | git hash-object --stdin || exit
		else
			echo -
		fi
		shift 2
	done
}

"$@"
