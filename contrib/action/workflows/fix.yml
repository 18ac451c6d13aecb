# When the workflow named CI fails on a push, has a model fix the build, and opens a pull request.
# contrib/action/README.md says what to replace and which variables to set.
name: Fix the build

on:
  workflow_run:
    workflows: [CI]
    types: [completed]
    branches-ignore: ['agentpipe/**']

permissions: {}

concurrency:
  group: fix-${{ github.event.workflow_run.head_branch }}

env:
  CHECK: make test

jobs:
  # Has the model's key, and a token that only reads.
  task:
    # Only someone who may write can push, whereas anyone can open a pull request.
    if: github.event.workflow_run.conclusion == 'failure' && github.event.workflow_run.event == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      patch-sha256: ${{ steps.task.outputs.patch-sha256 }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          persist-credentials: false

      # Install what the check needs here, and in the next job.

      - id: task
        uses: OWNER/REPOSITORY/contrib/action@COMMIT
        with:
          bundle-url: ${{ vars.AGENTPIPE_BUNDLE_URL }}
          bundle-sha256: ${{ vars.AGENTPIPE_BUNDLE_SHA256 }}
          model: ${{ vars.AGENT_MODEL }}
          api-key: ${{ secrets.AGENT_API_KEY }}
          task: The command `${{ env.CHECK }}` fails. Find the cause, and fix it. Answer with a commit message.
          check: ${{ env.CHECK }}
          args: --timeout=40m

      - uses: actions/upload-artifact@v4
        with:
          name: agentpipe
          path: ${{ steps.task.outputs.directory }}

  # Runs the patch's code, and so has neither the key nor a token that writes.
  prove:
    needs: task
    if: needs.task.outputs.patch-sha256 != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          persist-credentials: false

      - uses: actions/download-artifact@v5
        with:
          name: agentpipe
          path: ${{ runner.temp }}/task

      - uses: OWNER/REPOSITORY/contrib/action@COMMIT
        with:
          command: prove
          bundle-url: ${{ vars.AGENTPIPE_BUNDLE_URL }}
          bundle-sha256: ${{ vars.AGENTPIPE_BUNDLE_SHA256 }}
          patch: ${{ runner.temp }}/task/changes.mbox
          check: ${{ env.CHECK }}
          args: --must-fail-first

  # Has the token that writes, and so must run nothing from the repository or the patch.
  publish:
    needs: [task, prove]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: agentpipe
          path: ${{ runner.temp }}/task

      - uses: OWNER/REPOSITORY/contrib/action/publish@COMMIT
        with:
          token: ${{ github.token }}
          directory: ${{ runner.temp }}/task
          patch-sha256: ${{ needs.task.outputs.patch-sha256 }}
          commit: ${{ github.event.workflow_run.head_sha }}
          branch: ${{ github.event.workflow_run.head_branch }}
          title: Fix the build of ${{ github.event.workflow_run.head_branch }}
