# shellcheck shell=bash
# What the action's scripts share. Their inputs are the variables that each action.yml sets.
set -euo pipefail
shopt -s inherit_errexit

die() {
	echo "agentpipe: $*" >&2
	exit 1
}

random_word() { cat /proc/sys/kernel/random/uuid; }

# set_output NAME VALUE: no line of the value can end it, and so set another output.
set_output() {
	local end
	end=$(random_word)
	printf '%s<<%s\n%s\n%s\n' "$1" "$end" "$2" "$end" >>"$GITHUB_OUTPUT"
}

# Until the script ends, the runner obeys no line of the log. It reads the two streams separately,
# so they are joined to keep them in order.
stop_commands() {
	resume_word=$(random_word)
	exec 2>&1
	echo "::stop-commands::$resume_word"
	trap 'printf "\n::%s::\n" "$resume_word"' EXIT
}

# Prints as much of a file as fits in a comment.
excerpt() { jq -Rsj '.[:20000] | gsub("\u0000"; "")' "$1"; }

# Prints an excerpt as a block of code, in which Markdown has no links, images or mentions.
as_code() {
	excerpt "$1" | jq -Rsr '("`" * ([2, (scan("`+") | length)] | max + 1)) as $fence |
		"\($fence)\n\(rtrimstr("\n"))\n\($fence)"'
}

sha256() { sha256sum <"$1" | cut -d' ' -f1; }

# api PATH [CURL_ARGUMENT]...: a request about this repository. The token stays out of ps.
api() {
	curl --silent --show-error --fail-with-body --max-time 60 \
		--header @<(printf 'Authorization: Bearer %s\n' "$TOKEN") \
		--header 'Accept: application/vnd.github+json' \
		"${@:2}" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" >"$RUNNER_TEMP/agentpipe-reply" ||
		die "$1: $(jq -c .message "$RUNNER_TEMP/agentpipe-reply" 2>/dev/null)"
	cat "$RUNNER_TEMP/agentpipe-reply"
}
