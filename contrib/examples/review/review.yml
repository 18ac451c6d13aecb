# Reviews each pull request, marks the findings in its diff, and fails on one that is an error.
# Copy this to .github/workflows/, and give the repository:
#   variables  AGENTPIPE_URL and AGENTPIPE_REF  where to fetch agentpipe, and a tag or whole commit id
#              AGENT_MODEL                      such as anthropic/NAME
#   secret     AGENT_API_KEY
name: Review

# Not pull_request_target, which would hand the key to a job that strangers can start.
on: pull_request

permissions:
  contents: read

concurrency:
  group: review-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    # A fork's pull request gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Build agentpipe
        env:
          URL: ${{ vars.AGENTPIPE_URL }}
          REF: ${{ vars.AGENTPIPE_REF }}
        run: |
          git init --quiet "$RUNNER_TEMP/agentpipe"
          cd "$RUNNER_TEMP/agentpipe"
          git fetch --quiet --depth=1 -- "$URL" "$REF"
          git switch --quiet --detach FETCH_HEAD
          contrib/setup build
          echo "$PWD/build/bin" >>"$GITHUB_PATH"

      # Values reach the script as variables. Written into it, a branch's name would be code.
      - name: Review
        env:
          AGENT_MODEL: ${{ vars.AGENT_MODEL }}
          AGENT_API_KEY: ${{ secrets.AGENT_API_KEY }}
          BASE: ${{ github.base_ref }}
        run: |
          echo "::add-matcher::$RUNNER_TEMP/agentpipe/contrib/examples/review/matcher.json"
          # The runner is to obey no line that the model or the change has written.
          token=$(cat /proc/sys/kernel/random/uuid)
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
          agent-exec review --base "origin/$BASE" --fail-on error --progress --max-steps 40 --timeout 20m 2>&1
