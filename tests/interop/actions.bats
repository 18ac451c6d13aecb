#!/usr/bin/env bats
# The action and its workflows, as actionlint reads them and as act runs them. Each test has a network
# namespace with only loopback, where github/server.py is GitHub. It wants root.
# shellcheck disable=SC2016,SC2034 # commands expand later; the helpers read SERVER_PID
load ../cli/helpers

ACTION=$ROOT/contrib/action
TOOLS=$ROOT/build/interop/actions/bin
TOKEN=dummy-token-for-the-mock
KEY=sk-dummy-0123456789abcdefghij
# Text that would be code in a script, an expression, an output file, a log or a comment.
HOSTILE=$'"; touch $STORE/ran; `touch $STORE/ran` $(touch $STORE/ran)\nEOF\npatch-sha256=forged\n::error::forged\n```\n@everyone'
FIX='echo right >value; git commit -qam "Correct the value"; echo notes >notes'

setup_file() {
	if [[ ! -x $TOOLS/act ]]; then
		command -v micromamba >/dev/null || { echo 'install micromamba' && return 1; }
		micromamba create -q -y -p "${TOOLS%/bin}" -c conda-forge act=0.2.87 actionlint=1.7.12 go-yq=4.53.2
	fi
	# AGENT_TEST_BUNDLE may name the real bundle. An installed tree has its shape.
	[[ -z ${AGENT_TEST_BUNDLE:-} ]] || { cp "$AGENT_TEST_BUNDLE" "$BATS_FILE_TMPDIR/bundle.tar.gz" && return; }
	make -s -C "$ROOT" install BUILD="${BUILD#"$ROOT/"}" PREFIX="$BATS_FILE_TMPDIR/agentpipe" >/dev/null
	tar -C "$BATS_FILE_TMPDIR" -czf "$BATS_FILE_TMPDIR/bundle.tar.gz" agentpipe
}

inside() { nsenter --target "$GITHUB_PID" --net env -i PATH="$PATH" HOME="$HOME" TMPDIR="$TMPDIR" "$@"; }
origin() { git -C "$T/github/team/project" "$@"; }

setup() {
	common_setup
	PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin
	mkdir -p "$T/github" "$T/store" "$T/server"
	cp "$BATS_FILE_TMPDIR/bundle.tar.gz" "$T/github"
	touch "$T/github/requests" "$T/server/requests"
	unshare --net sh -c 'ip link set lo up && exec python3 "$@"' sh "$BATS_TEST_DIRNAME/github/server.py" "$T/github" 3>&- &
	GITHUB_PID=$!
	eventually test -e "$T/github/port"
	URL=http://127.0.0.1:$(<"$T/github/port")
	BUNDLE_URL=$URL/bundle.tar.gz BUNDLE_SHA256=$(sha256sum <"$T/github/bundle.tar.gz" | cut -d' ' -f1)
	SOURCE=$T/source
	mkdir -p "$SOURCE"/{cmd,contrib,lib,plugins,schemas}
	cp -r "$ACTION" "$SOURCE/contrib"

	git init -q -b main
	git init -q --bare -b main "$T/github/team/project"
	git remote add origin "$T/github/team/project"
	printf 'test:\n\tgrep -q right value\n' >Makefile
	echo wrong >value
	push main
}

teardown() {
	kill "$GITHUB_PID"
	common_teardown
}

push() {
	git add -A
	git -c user.name=Test -c user.email=test@example.com commit -qm "$1"
	git push -q origin "HEAD:refs/heads/$1"
	SHA=$(git rev-parse HEAD)
}

model() {
	stop_server
	rm -f "$T/server/port"
	nsenter --target "$GITHUB_PID" --net python3 -S "$ROOT/tests/model_server.py" "$T/server" "$@" 3>&- &
	SERVER_PID=$!
	eventually test -e "$T/server/port"
}

# workflow FILE EVENT [FLAG]...: runs it for $T/event.json, and prints the log as JSON lines.
workflow() {
	local name repositories=()
	for name in checkout@v5 upload-artifact@v4 download-artifact@v5; do
		repositories+=(--local-repository "actions/$name=$BATS_TEST_DIRNAME/github/${name%@*}")
	done
	rm -rf "$T/store/agentpipe"
	inside "$TOOLS/act" "$2" --workflows "$1" --eventpath "$T/event.json" --json --platform ubuntu-24.04=-self-hosted \
		--no-skip-checkout --no-cache-server --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 \
		"${repositories[@]}" --local-repository "actions/cache@v4=$BATS_TEST_DIRNAME/github/cache" \
		--local-repository "OWNER/REPOSITORY@COMMIT=$SOURCE" \
		--secret "GITHUB_TOKEN=$TOKEN" --secret "AGENT_API_KEY=$KEY" --var AGENT_MODEL=compat/scripted \
		--var "AGENTPIPE_BUNDLE_URL=$BUNDLE_URL" --var "AGENTPIPE_BUNDLE_SHA256=$BUNDLE_SHA256" \
		--env "GITHUB_SERVER_URL=$URL" --env "GITHUB_API_URL=$URL/api" --env GITHUB_REPOSITORY=team/project \
		--env "STORE=$T/store" --env "AGENT_BASE_URL=http://127.0.0.1:$(cat "$T/server/port")/v1" "${@:3}"
}

log() { jq -Rr "fromjson? | $1" <<<"$output"; }
jobs_run() { log 'select(.jobResult) | "\(.jobID):\(.jobResult)"' | grep -v skipped | xargs; }
# posted PATH FILTER: applies the filter to what was sent there.
posted() { jq -r --arg path "$1" "select(.path == \$path).body | $2" "$T/github/requests"; }
published() { origin for-each-ref --format='%(refname:short)' refs/heads/agentpipe; }

review() {
	jq -n --arg sha "$SHA" --arg repository "${FROM:-team/project}" \
		'{pull_request: {base: {ref: "main"}, head: {$sha, ref: "topic", repo: {full_name: $repository}}}}' >"$T/event.json"
	workflow "$ACTION/workflows/review.yml" pull_request "$@"
}

fix() {
	jq -n --arg head_sha "$SHA" --arg head_branch "${BRANCH:-main}" --arg event "${AFTER:-push}" \
		'{workflow_run: {$head_sha, $head_branch, $event, conclusion: "failure"}}' >"$T/event.json"
	workflow "$ACTION/workflows/fix.yml" workflow_run "$@"
}

# comment TEXT [PULL_REQUEST_FROM]
comment() {
	jq -n --arg body "$1" --arg from "${2:-}" --arg text "$HOSTILE" --arg author_association "${ROLE:-MEMBER}" \
		'{repository: {default_branch: "main"}, comment: {$body, $author_association, user: {login: "user"}},
		issue: ({number: 7, title: $text, body: $text} + if $from == "" then {} else {pull_request: {}} end)}' >"$T/event.json"
	jq -n --arg permission "${MAY:-write}" --arg sha "$SHA" --arg full_name "${2:-}" '{"collaborators/user/permission": {$permission},
		"pulls/7": {head: {$sha, ref: "topic", repo: {$full_name}}}}' >"$T/github/api.json"
	workflow "$ACTION/workflows/comment.yml" issue_comment
}

@test "actionlint finds nothing in the workflows, and would find an input that the action lacks" {
	mkdir -p .github/workflows
	cp -r "$ACTION" action
	for name in review fix comment; do
		"$TOOLS/actionlint" "$ACTION/workflows/$name.yml"
		# It reads only a local action's inputs and outputs.
		sed -E 's|OWNER/REPOSITORY/contrib(.*)@COMMIT|.\1|' "$ACTION/workflows/$name.yml" >".github/workflows/$name.yml"
	done
	run -0 "$TOOLS/actionlint"
	sed -i 's/api-key:/key:/' .github/workflows/fix.yml
	run -1 "$TOOLS/actionlint"
	contains "$output" 'input "key" is not defined'
}

# act gives every job the same token, so this is read from the files.
@test "only the publishing job can write, only the model's has a secret, and no script holds an expression" {
	for name in review fix comment; do
		"$TOOLS/yq" -o json "$ACTION/workflows/$name.yml" | jq -r '.permissions as $default | .jobs | to_entries[] | [.key,
			(select((.value.permissions // $default) | any(. != "read")) | "writes",
				(.value.steps[].uses | sub(".*/"; "") | sub("@.*"; ""))),
			(select(.value | tostring | test("secrets\\.")) | "key"),
			(.value.steps[] | select(.uses | test("checkout")) | select(.with["persist-credentials"] != false) | "leaks")
		] | join(" ")' | paste -sd ,
	done >found
	equal "$(uniq found)" $'review key\ntask key,prove,publish writes download-artifact publish'
	"$TOOLS/yq" '.runs.steps[].run' "$ACTION"/{.,request,publish}/action.yml >scripts
	grep -q run.sh scripts
	refute grep -F '${{' scripts
}

@test "review: an error fails the job, in a line that the matcher takes; forks and Dependabot are skipped" {
	echo 'int b = 1 / 0;' >b.c
	push topic
	model "$(says '{"findings": [{"file": "b.c", "line": 1, "severity": "error", "reason": "Divides: by zero."}]}')" \
		"$(says '{"findings": []}')"
	run -1 review
	contains "$(request 1 '.messages[-1].content | tostring')" '1 / 0'
	equal "$(log 'select(.raw_output).msg' | jq -cR --slurpfile matcher "$ACTION/matcher.json" '$matcher[0].problemMatcher[0].pattern[0] as $p |
		match($p.regexp) | [.captures[$p["file", "line", "severity", "message"] - 1].string]')" '["b.c","1","error","Divides: by zero."]'
	contains "$(log 'select(.command == "summary").content')" $'review: failed'
	run -0 review
	equal "$(jobs_run)" review:success
	FROM=stranger/project run -0 review
	run -0 review --actor 'dependabot[bot]'
	equal "$(request_count)" 2
}

@test "fix: the commits are proved, pushed and proposed, on each tier; the model's commands see no secret" {
	BRANCH='main$(touch${IFS}$STORE/ran)'
	for tier in landlock namespaces; do
		: >"$T/github/requests"
		model "$(runs "env; git config -l; $FIX")" "$(says $'Add notes\n\n'"$HOSTILE")"
		run -0 fix --env "AGENT_SANDBOX_TIER=$tier"
		equal "$(jobs_run)" 'task:success prove:success publish:success'
		equal "$(origin log --format=%s "main..$(published)" | paste -sd ,)" 'Add notes,Correct the value'
		equal "$(origin show "$(published):value")" right
		equal "$(posted pulls '"\(.head) \(.base)"')" "$(published) $BRANCH"
		contains "$(posted pulls .body)" $'````\nAdd notes\n\n'"$HOSTILE"$'\n````'
		equal "$(log 'select(.command == "error")')" ''
		origin branch -qD "$(published)"
	done
	contains "$(jq -c .body "$T/server/requests")" GIT_AUTHOR_NAME
	refute grep -E "$TOKEN|$KEY|hidden key" <(jq -c .body "$T/server/requests")
	[[ ! -e $T/store/ran ]]
}

@test "fix: nothing is pushed for a pull request's build, a build that passes, or a change to .github" {
	model "$(runs "$FIX; mkdir .github; echo x >.github/x; git add .; git commit -qm x; rm -r .github")" "$(says Done)"
	AFTER=pull_request run -0 fix
	equal "$(jobs_run)" ''
	run -1 fix
	equal "$(jobs_run)" 'task:success prove:success publish:failure'
	contains "$output" 'the patch changes .github'

	echo right >value
	push main
	model "$(runs 'echo x >x')" "$(says Done)"
	run -1 fix
	equal "$(jobs_run)" 'task:success prove:failure'
	equal "$(published)$(<"$T/github/requests")" ''
}

@test "comment: a maintainer's task on a pull request gets a pull request and a reply, and text stays text" {
	echo topic >topic
	push topic
	model "$(runs "$FIX")" "$(says Done)"
	run -0 comment $'/agentpipe\r\nCorrect it. '"$HOSTILE" team/project
	contains "$(request 1 '.messages[-1].content | if type == "array" then .[].text else . end')" "Correct it. $HOSTILE"
	contains "$(request 1 '.messages[-1].content | tostring')" issue.txt
	equal "$(origin rev-parse "$(published)~2")" "$SHA"
	equal "$(posted pulls .base)" topic
	contains "$(posted issues/7/comments .body)" 'The changes are in http://127.0.0.1/pull/8'
	[[ ! -e $T/store/ran ]]
}

@test "comment: a question, a failed run and a failed proof each get only a reply" {
	model '{"status": 401, "body": {"error": {"message": "no such key"}}}'
	run -1 comment '/agentpipe Correct it.'
	contains "$(posted issues/7/comments .body)" 'no such key'

	echo right >value
	push main
	model "$(says Because.)"
	run -0 comment '/agentpipe Why?'
	equal "$(jobs_run)" 'task:success publish:success'
	contains "$(posted issues/7/comments .body)" $'```\nBecause.\n```'

	# This check passes only in the task's job.
	printf 'test:\n\ttest -n "$$GIT_AUTHOR_NAME"\n' >Makefile
	push main
	model "$(runs 'echo x >x')" "$(says Done)"
	run -1 comment '/agentpipe Correct it.'
	equal "$(jobs_run)" 'task:success prove:failure publish:success'
	contains "$(posted issues/7/comments .body)" 'The changes were not published'
	equal "$(published)" ''
}

@test "comment: a stranger, a member who may only read, and a fork's code never reach the model" {
	model "$(says Done)"
	ROLE=NONE run -0 comment '/agentpipe Do it.'
	MAY='read' run -1 comment '/agentpipe Do it.'
	contains "$output" 'may not push'
	run -1 comment '/agentpipe Do it.' stranger/project
	contains "$output" 'comes from a fork'
	equal "$(request_count)$(posted issues/7/comments .)" 0
}

@test "the action sets its outputs and summary, builds once without a URL, and refuses a wrong checksum" {
	cat >"$T/outputs.yml" <<-'END'
		{on: push, jobs: {task: {runs-on: ubuntu-24.04, steps: [
		  {id: a, uses: OWNER/REPOSITORY/contrib/action@COMMIT, with: {task: Go., model: compat/scripted,
		    args: "--config=${{ env.STORE }}/config.json",
		    bundle-url: "${{ vars.AGENTPIPE_BUNDLE_URL }}", bundle-sha256: "${{ vars.AGENTPIPE_BUNDLE_SHA256 }}"}},
		  {env: {ALL: "${{ toJSON(steps.a.outputs) }}"}, run: 'echo "$ALL" >"$STORE/outputs"; cp "$(jq -r .patch <<<"$ALL")" "$STORE/mbox"'}]}}}
	END
	echo '{}' >"$T/event.json"
	echo '{"prices": {"compat/scripted": {"input": 50000, "output": 0}}}' >"$T/store/config.json"
	touch "$SOURCE"/{GNUmakefile,{cmd,lib,plugins,schemas}/file}
	printf '%s\n' '#!/bin/sh' "echo \"\$1\$STORE\" >>$T/store/built" 'cd "${0%/*}/.."; mkdir -p build' \
		"cp $T/github/bundle.tar.gz build/agentpipe-0-linux-$(uname -m).tar.gz" >"$SOURCE/contrib/setup"
	chmod +x "$SOURCE/contrib/setup"
	for _ in first second; do
		model "$(runs 'echo x >made' | jq -c '.usage = {prompt_tokens: 5, completion_tokens: 2}')" \
			"$(says "$HOSTILE" | jq -c '.usage = {prompt_tokens: 0, completion_tokens: 2}')"
		BUNDLE_URL='' run -0 workflow "$T/outputs.yml" push
	done
	# It was built once, and without the job's variables.
	equal "$(<"$T/store/built")" bundle
	equal "$(jq -r '.status, .cost, .["patch-sha256"], .answer' "$T/store/outputs")" \
		"$(printf '%s\n' succeeded 0.25 "$(sha256sum <"$T/store/mbox" | cut -d' ' -f1)" "$HOSTILE")"
	contains "$(log 'select(.command == "summary").content')" ' made |'
	contains "$(log 'select(.command == "summary").content')" 'out, $0.25'
	BUNDLE_SHA256=0123 run -1 workflow "$T/outputs.yml" push
	contains "$output" "not 0123"
	BUNDLE_SHA256='' run -1 workflow "$T/outputs.yml" push
	contains "$output" 'needs bundle-sha256'
}

@test "publish refuses a patch that changed after the task" {
	mkdir "$T/task"
	echo other >"$T/task/changes.mbox"
	run -1 inside TOKEN=$TOKEN DIRECTORY="$T/task" PATCH_SHA256=0123 ISSUE= RUNNER_TEMP="$T/tmp" GITHUB_SERVER_URL="$URL" \
		GITHUB_{REPOSITORY,RUN_ID,RUN_ATTEMPT}=1 GITHUB_{OUTPUT,STEP_SUMMARY}=/dev/null "$ACTION/publish.sh"
	contains "$output" 'not the one that the task made'
}

# gitlab JOB [NAME=VALUE]...: runs the job's lines, as GitLab's shell runner does.
gitlab() {
	"$TOOLS/yq" -o json "$ACTION/workflows/gitlab.yml" |
		jq -r --arg job "agentpipe-$1" '(.[.[$job].extends // empty].before_script[]), .[$job].script[]' >"$T/job"
	inside AGENTPIPE_CHECK='make test' AGENTPIPE_BUNDLE_URL="$BUNDLE_URL" AGENTPIPE_BUNDLE_SHA256="$BUNDLE_SHA256" \
		AGENT_MODEL=compat/scripted AGENT_BASE_URL="http://127.0.0.1:$(<"$T/server/port")/v1" CI_JOB_ID=1 \
		CI_COMMIT_SHA="$SHA" CI_CONFIG_PATH=.gitlab-ci.yml CI_PROJECT_URL="$URL/team/project" "${@:2}" bash -eo pipefail "$T/job"
}

@test "GitLab: the jobs' lines fix, prove, push and review" {
	origin config receive.advertisePushOptions true
	model "$(runs 'echo right >value')" "$(says 'Correct the value')" "$(says '{"findings": []}')"
	gitlab fix
	gitlab prove
	gitlab publish AGENTPIPE_PUSH_TOKEN=$TOKEN
	equal "$(origin log --format=%s main..agentpipe/1)" 'Correct the value'
	rm agentpipe.mbox
	gitlab review CI_MERGE_REQUEST_DIFF_BASE_SHA="$SHA"
	contains "$(request 3 '.messages[-1].content | tostring')" right
}
