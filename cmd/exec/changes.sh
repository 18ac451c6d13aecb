# shellcheck shell=sh disable=SC2154
# Runs in the read-only sandbox, with base and budget set and the pathspecs as arguments. A result
# holds 30,000 bytes, so the diff is left in $TMPDIR/page-N, and a JSON object says how many pages
# there are. After a failure, the first line is the reason.
export LC_ALL=C GIT_OPTIONAL_LOCKS=0 GIT_CONFIG_COUNT=0
exec 2>"$TMPDIR/errors"

refuse() {
	printf '%s\n' "$*"
	exit 1
}

git_failed() { refuse "git failed: $(tail -n 1 "$TMPDIR/errors")"; }

# What git runs is confined, so it may trust a checkout of another owner, as is common in CI.
for setting in 'safe.directory=*' core.fsmonitor=false core.hooksPath=/dev/null core.safecrlf=false \
	core.splitIndex=false core.quotePath=false core.bigFileThreshold=8m diff.suppressBlankEmpty=false; do
	export "GIT_CONFIG_KEY_$GIT_CONFIG_COUNT=${setting%=*}" "GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT=${setting#*=}"
	GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))
done

command -v git >/dev/null || refuse 'git is not installed'
inside=$(git rev-parse --is-inside-work-tree) || grep -q 'not a git repo' "$TMPDIR/errors" || git_failed
[ "$inside" = true ] || refuse 'the workspace is not in a git checkout; run it in one, or pass --cwd'

if [ -n "${base+set}" ]; then
	from=$(git rev-parse -q --verify --end-of-options "$base^{commit}") ||
		refuse "--base: there is no commit '$base'; fetch it, or name another"
	from=$(git merge-base "$from" HEAD) ||
		refuse "--base: '$base' shares no history with HEAD; in a shallow clone, fetch more"
else
	from=$(git rev-parse -q --verify HEAD || git hash-object -t tree /dev/null) || git_failed
fi

# Untracked files join the diff by way of a copy of the index.
index=$(git rev-parse --git-path index)
[ ! -e "$index" ] || cp -p "$index" "$TMPDIR/index" || git_failed
mkdir -p "$TMPDIR/objects/info"
git rev-parse --path-format=absolute --git-path objects >"$TMPDIR/objects/info/alternates"
export GIT_INDEX_FILE="$TMPDIR/index" GIT_OBJECT_DIRECTORY="$TMPDIR/objects"
# Status 1 is for what git would not commit either, such as an inner repository with no commit.
git add --intent-to-add --ignore-errors --ignore-removal -- "$@" || [ $? = 1 ] || git_failed

diff='diff --relative --no-color --no-ext-diff --no-textconv --submodule=short --ignore-submodules=dirty'
# shellcheck disable=SC2086
{
	git $diff -U5 --find-renames --src-prefix=a/ --dst-prefix=b/ "$from" -- "$@" &&
		git $diff --no-renames --name-only -z --cached -- "$@" >"$TMPDIR/staged" &&
		git $diff --no-renames --name-only -z -- "$@" >"$TMPDIR/unstaged" &&
		sort -z "$TMPDIR/staged" "$TMPDIR/unstaged" | uniq -zd |
		xargs -0r git --literal-pathspecs $diff --cached --src-prefix=a/ --dst-prefix=STAGED/ --
} >"$TMPDIR/diff" || git_failed

# A file's changes are shown whole if there is room, and else it is named.
tr '\0' '?' <"$TMPDIR/diff" | cut -b -2001 | awk -v budget="$budget" -v from="$from" '
	function put(text) {
		if (!pages || page_size + length(text) > 28000) {
			close(page)
			page = ENVIRON["TMPDIR"] "/page-" ++pages
			page_size = 0
		}
		print text >page
		page_size += length(text) + 1
	}
	function end_file(i) {
		if (size <= budget) {
			budget -= size
			for (i = 1; i <= count; i++)
				put(kept[i])
		} else if (++omitted <= 200) {
			names[omitted] = kept[1]
		}
		count = size = in_hunk = 0
	}
	/^diff --git / { end_file() }
	/^@@ / { in_hunk = 1; number = substr($3, 2) + 0 }
	{
		line = length($0) > 2000 ? substr($0, 1, 2000) " [the line goes on]" : $0
		if (in_hunk && /^[ +]/)
			line = number++ " " line
		if (size <= budget)
			kept[++count] = line
		size += length(line) + 1
	}
	END {
		end_file()
		if (omitted)
			put("\nThere was no room for these files (" omitted "). Review them too: see git diff " \
			    from " -- PATH, or read the file if it is untracked.")
		for (i = 1; i in names; i++)
			put(substr(names[i], length("diff --git ") + 1))
		if (omitted > 200)
			put("For the rest, see git diff --stat " from " and git status.")
		printf "{\"pages\": %d, \"omitted\": %d}\n", pages, omitted
	}' || git_failed
