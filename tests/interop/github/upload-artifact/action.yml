# A stand-in for actions/upload-artifact, which cannot be fetched without a network.
name: upload-artifact
description: Copies a directory to $STORE.
inputs:
  name: {description: As in the real action.}
  path: {description: As in the real action.}
runs:
  using: composite
  steps:
    - id: step
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        FILES: ${{ inputs.path }}
      run: |
        cp -r "$FILES" "$STORE/$NAME"
