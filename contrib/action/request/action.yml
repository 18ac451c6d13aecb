name: agentpipe request
description: Reads the task from an issue_comment event. It fails unless the comment's author may push.

inputs:
  token:
    description: A token that can read the repository and its pull requests.
    required: true

outputs:
  task:
    description: The comment, without its first word.
    value: ${{ steps.request.outputs.task }}
  context:
    description: The path of a file with the title and text of the issue or pull request.
    value: ${{ steps.request.outputs.context }}
  branch:
    description: The pull request's branch, or else the default one.
    value: ${{ steps.request.outputs.branch }}
  commit:
    description: The commit to work on.
    value: ${{ steps.request.outputs.commit }}

runs:
  using: composite
  steps:
    - id: request
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/../request.sh"'
