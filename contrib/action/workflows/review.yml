# Reviews each pull request, marks the findings in its diff, and fails on one that is an error.
# contrib/action/README.md says what to replace and which variables to set.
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
    # A fork's pull request gets no secrets, and neither does Dependabot's.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - uses: OWNER/REPOSITORY/contrib/action@COMMIT
        with:
          command: review
          bundle-url: ${{ vars.AGENTPIPE_BUNDLE_URL }}
          bundle-sha256: ${{ vars.AGENTPIPE_BUNDLE_SHA256 }}
          model: ${{ vars.AGENT_MODEL }}
          api-key: ${{ secrets.AGENT_API_KEY }}
          args: |
            --base=refs/remotes/origin/${{ github.base_ref }}
            --fail-on=error
            --max-steps=40
            --timeout=20m
