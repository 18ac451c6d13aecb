#!/usr/bin/env bash
# Turns an issue_comment event into a task, if its author may push to the repository.
# shellcheck source=contrib/action/common.sh
. "${0%/*}/common.sh"

event() { jq -r "$1" "$GITHUB_EVENT_PATH"; }

# The event calls someone a member or collaborator even if they may only read.
permission=$(api "collaborators/$(event '.comment.user.login | @uri')/permission" | jq -r .permission)
[[ $permission == admin || $permission == write ]] || die "the comment's author may not push to this repository"

branch=$(event .repository.default_branch) commit=$GITHUB_SHA
if [[ $(event '.issue | has("pull_request")') == true ]]; then
	head=$(api "pulls/$(event .issue.number)" | jq .head)
	# A stranger could change a fork's code after the maintainer has read it.
	[[ $(jq -r .repo.full_name <<<"$head") == "$GITHUB_REPOSITORY" ]] || die 'the pull request comes from a fork'
	branch=$(jq -r .ref <<<"$head") commit=$(jq -r .sha <<<"$head")
fi

context=$(mktemp -d "$RUNNER_TEMP/agentpipe-XXXXXX")/issue.txt
event '.issue | "\(.title)\n\n\(.body // "")"' >"$context"
set_output task "$(event '.comment.body | sub("\\A\\S+\\s*"; "")')"
set_output context "$context"
set_output branch "$branch"
set_output commit "$commit"
