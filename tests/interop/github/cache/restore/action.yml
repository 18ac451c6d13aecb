# A stand-in for actions/cache/restore, which cannot be fetched without a network.
name: cache/restore
description: Copies a file from $STORE, if it is there.
inputs:
  key: {description: As in the real action.}
  path: {description: As in the real action.}
outputs:
  cache-hit:
    description: As in the real action.
    value: ${{ steps.step.outputs.cache-hit }}
runs:
  using: composite
  steps:
    - id: step
      shell: bash
      env:
        KEY: ${{ inputs.key }}
        FILE: ${{ inputs.path }}
      run: |
        [ -e "$STORE/$KEY" ] || exit 0
        cp "$STORE/$KEY" "$FILE"
        echo cache-hit=true >>"$GITHUB_OUTPUT"
