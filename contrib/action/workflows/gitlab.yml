# For GitLab CI: reviews merge requests, and fixes a failing build of the default branch.
# Include it from .gitlab-ci.yml. The jobs' image needs git, curl and what the check needs.
# contrib/action/README.md says which variables to set.
variables:
  AGENTPIPE_CHECK: make test

.agentpipe:
  stage: .post
  before_script:
    - bundle=$(mktemp -d)
    - curl --silent --show-error --fail --location --output "$bundle/archive" --url "$AGENTPIPE_BUNDLE_URL"
    - echo "$AGENTPIPE_BUNDLE_SHA256  $bundle/archive" | sha256sum -c
    - tar -C "$bundle" --strip-components=1 --no-same-owner -xzf "$bundle/archive"
    - export PATH="$bundle/bin:$PATH"

agentpipe-review:
  extends: .agentpipe
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID
  environment: {name: agentpipe/model, action: access}
  variables: {GIT_DEPTH: '0'}
  script:
    - agent-exec review --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --fail-on error --progress --timeout 20m

# Has the model's key, and no token that can push.
agentpipe-fix:
  extends: .agentpipe
  rules:
    - {if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH, when: on_failure}
  environment: {name: agentpipe/model, action: access}
  script:
    - mbox=$(mktemp)
    - >-
      agent-exec --check "$AGENTPIPE_CHECK" --output-format mbox --progress --timeout 40m
      "The command '$AGENTPIPE_CHECK' fails. Find the cause, and fix it. Answer with a commit message." >"$mbox"
    - mv "$mbox" agentpipe.mbox
  artifacts: {paths: [agentpipe.mbox]}

# Runs the patch's code, and so has neither.
agentpipe-prove:
  extends: .agentpipe
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  needs: [agentpipe-fix]
  script:
    - agent-prove --check "$AGENTPIPE_CHECK" --must-fail-first agentpipe.mbox

# Has the token, and so must run nothing from the repository or the patch.
agentpipe-publish:
  stage: .post
  inherit: {default: [image, tags]}
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  needs: [agentpipe-fix, {job: agentpipe-prove, artifacts: false}]
  environment: {name: agentpipe/publish, action: access}
  script:
    - git config user.name agentpipe && git config user.email agentpipe@localhost
    - git -c core.hooksPath=/dev/null am --keep-cr --keep-non-patch agentpipe.mbox
    - touched=$(git rev-list --full-history "$CI_COMMIT_SHA..HEAD" -- "$CI_CONFIG_PATH" '.gitlab*')
    - test -z "$touched"
    - >-
      git -c core.hooksPath=/dev/null -c credential.helper=
      -c 'credential.helper=!printf "username=agentpipe\npassword=%s\n" "$AGENTPIPE_PUSH_TOKEN"; true'
      push -o merge_request.create "$CI_PROJECT_URL.git" "HEAD:refs/heads/agentpipe/$CI_JOB_ID"
