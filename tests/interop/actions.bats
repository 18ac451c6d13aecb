#!/usr/bin/env bats
# The review example's workflow, as actionlint reads it.
load ../cli/helpers

WORKFLOW=$ROOT/contrib/examples/review/review.yml
ACTIONLINT=$ROOT/build/interop/actionlint/bin/actionlint

setup_file() {
	[[ -x $ACTIONLINT ]] && return
	command -v micromamba >/dev/null || { echo 'install micromamba' && return 1; }
	micromamba create -q -y -p "${ACTIONLINT%/bin/*}" -c conda-forge actionlint=1.7.12
}

@test "actionlint finds nothing in the workflow or, through shellcheck, in its scripts" {
	run -0 "$ACTIONLINT" "$WORKFLOW"
	equal "$output" ''
}

@test "it would find a branch's name written into a script, or an unquoted variable" {
	sed 's/"origin\/$BASE"/"${{ github.head_ref }}" $BASE/' "$WORKFLOW" >faulty.yml
	run -1 "$ACTIONLINT" faulty.yml
	contains "$output" 'potentially untrusted'
	contains "$output" SC2086
}
