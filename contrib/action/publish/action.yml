name: agentpipe publish
description: Opens a pull request with a task's commits, and replies with its answer. It runs none of their code.

inputs:
  token:
    description: A token that can write contents and pull requests, and for a reply also issues.
    required: true
  directory:
    description: The task's directory, as downloaded.
    required: true
  patch-sha256:
    description: The task's output of that name, given once the patch is proved. Without it, nothing is pushed.
  commit:
    description: The commit that the task worked on.
  branch:
    description: The branch that the pull request is for.
  title:
    description: The pull request's title.
  issue:
    description: The number of an issue or pull request to reply to.

outputs:
  url:
    description: The new pull request, if there is one.
    value: ${{ steps.publish.outputs.url }}

runs:
  using: composite
  steps:
    - id: publish
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
        DIRECTORY: ${{ inputs.directory }}
        PATCH_SHA256: ${{ inputs.patch-sha256 }}
        COMMIT: ${{ inputs.commit }}
        BRANCH: ${{ inputs.branch }}
        TITLE: ${{ inputs.title }}
        ISSUE: ${{ inputs.issue }}
      run: '"$GITHUB_ACTION_PATH/../publish.sh"'
