# A stand-in for actions/download-artifact, which cannot be fetched without a network.
name: download-artifact
description: Copies a directory from $STORE.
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
        cp -r "$STORE/$NAME" "$FILES"
