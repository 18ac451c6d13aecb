#!/usr/bin/env bash
# Pushes a proved mbox as a new branch, opens a pull request, and replies to the issue.
# Nothing here may run the patch's code, since this is the one step whose token can write.
# shellcheck source=contrib/action/common.sh
. "${0%/*}/common.sh"

new_branch=agentpipe/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT
repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY

# A new repository and no config: so there is no hook or filter for the patch's files to name.
push() (
	mbox=$(realpath "$DIRECTORY/changes.mbox")
	[[ $(sha256 "$mbox") == "$PATCH_SHA256" ]] || die 'the patch is not the one that the task made'
	cd "$(mktemp -d "$RUNNER_TEMP/agentpipe-XXXXXX")"
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_TERMINAL_PROMPT=0
	export GIT_COMMITTER_NAME=agentpipe GIT_COMMITTER_EMAIL=agentpipe@localhost
	credentials=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0="Authorization: Basic $credentials"

	git init --quiet --template=
	git fetch --quiet --depth=1 -- "$repository" "$COMMIT"
	git switch --quiet --detach FETCH_HEAD
	git am --quiet --keep-cr --keep-non-patch --whitespace=nowarn "$mbox"
	# What is there runs with the repository's secrets, perhaps before anyone has read it.
	touched=$(git rev-list --full-history FETCH_HEAD..HEAD -- .github)
	[[ -z $touched ]] || die 'the patch changes .github, so a person must apply it'
	git push --quiet -- "$repository" "HEAD:refs/heads/$new_branch"
)

# describe SENTENCE: the text of the pull request or the reply.
describe() {
	printf '%s See [the run](%s).\n\n' "$1" "$repository/actions/runs/$GITHUB_RUN_ID"
	[[ ! -s $DIRECTORY/answer.txt ]] || as_code "$DIRECTORY/answer.txt"
}

post() { api "$1" --header 'Content-Type: application/json' --data-binary @-; }

open_pull_request() {
	push >&2
	describe 'A model made these commits, and they passed the check in a job of their own.' |
		jq -Rs --arg title "$TITLE" --arg head "$new_branch" --arg base "$BRANCH" '{$title, $head, $base, body: .}' |
		post pulls | jq -r .html_url
}

stop_commands
url='' exit_code=0
if [[ $PATCH_SHA256 ]]; then
	# The issue gets its reply even after a failure. `||` would turn off errexit in the function.
	set +e
	url=$(set -e && open_pull_request)
	exit_code=$?
	set -e
fi
set_output url "$url"

if [[ $url ]]; then
	outcome="The changes are in $url."
elif [[ -s $DIRECTORY/changes.mbox ]]; then
	outcome='The changes were not published.'
else
	outcome='Nothing was changed.'
fi
echo "$outcome" | tee -a "$GITHUB_STEP_SUMMARY"
[[ -z $ISSUE ]] || describe "$outcome" | jq -Rs '{body: .}' | post "issues/$ISSUE/comments" >/dev/null
exit "$exit_code"
