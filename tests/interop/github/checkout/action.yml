# A stand-in for actions/checkout, which cannot be fetched without a network.
name: checkout
description: Fetches a commit from the mock.
inputs:
  ref: {description: As in the real action.}
  fetch-depth: {description: As in the real action.}
  persist-credentials: {description: As in the real action.}
runs:
  using: composite
  steps:
    - id: step
      shell: bash
      env:
        REF: ${{ inputs.ref }}
        DEPTH: ${{ inputs.fetch-depth }}
      run: |
        git init -q
        url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
        if [ "$DEPTH" = 0 ]; then git fetch -q "$url" "refs/heads/*:refs/remotes/origin/*"; else git fetch -q --depth=1 "$url" "$REF"; fi
        git switch -q --detach "$REF"
