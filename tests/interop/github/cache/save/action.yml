# A stand-in for actions/cache/save, which cannot be fetched without a network.
name: cache/save
description: Copies a file to $STORE.
inputs:
  key: {description: As in the real action.}
  path: {description: As in the real action.}
runs:
  using: composite
  steps:
    - id: step
      shell: bash
      env:
        KEY: ${{ inputs.key }}
        FILE: ${{ inputs.path }}
      run: |
        cp "$FILE" "$STORE/$KEY"
