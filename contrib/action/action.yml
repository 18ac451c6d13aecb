name: agentpipe
description: Has a model do a task or a review in a sandbox, or proves the commits that it made.

inputs:
  command:
    description: task, review, or prove.
    default: task
  bundle-url:
    description: Where to download the bundle. Without it, this action's own source is built, and cached.
  bundle-sha256:
    description: The checksum of that download. It is required with bundle-url.
  model:
    description: For task and review, as PROVIDER/NAME.
  api-key:
    description: For task and review, the provider's key.
  task:
    description: For task, what to do.
  check:
    description: A command that must pass. It is required for prove.
  patch:
    description: For prove, the path of the mbox or patch.
  args:
    description: More arguments for agent-exec or agent-prove, one on each line, such as --max-cost=2.

outputs:
  status:
    description: succeeded, failed, timeout, cancelled or limit_exceeded. The step fails unless it is succeeded.
    value: ${{ steps.run.outputs.status }}
  answer:
    description: The first 20,000 characters of the answer, of the findings, or of the reason for a failure.
    value: ${{ steps.run.outputs.answer }}
  patch:
    description: The path of the changes as an mbox, for git am. It is empty if there are none.
    value: ${{ steps.run.outputs.patch }}
  patch-sha256:
    description: The checksum of that file.
    value: ${{ steps.run.outputs.patch-sha256 }}
  cost:
    description: In US dollars. It is empty if the model's price is unknown.
    value: ${{ steps.run.outputs.cost }}
  directory:
    description: Holds answer.txt and changes.mbox, to be uploaded for a later job.
    value: ${{ steps.run.outputs.directory }}

# Inputs reach the scripts as variables. Written into a script, their text would be code.
runs:
  using: composite
  steps:
    - id: source
      if: inputs.bundle-url == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install.sh" name'

    - id: cache
      if: inputs.bundle-url == ''
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.archive }}

    - shell: bash
      env:
        BUNDLE_URL: ${{ inputs.bundle-url }}
        BUNDLE_SHA256: ${{ inputs.bundle-sha256 }}
      run: '"$GITHUB_ACTION_PATH/install.sh" install'

    # Saved now, before any code of the checkout or the model has run.
    - if: inputs.bundle-url == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.archive }}

    - id: run
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        MODEL: ${{ inputs.model }}
        API_KEY: ${{ inputs.api-key }}
        TASK: ${{ inputs.task }}
        CHECK: ${{ inputs.check }}
        PATCH: ${{ inputs.patch }}
        ARGS: ${{ inputs.args }}
      run: '"$GITHUB_ACTION_PATH/run.sh"'
