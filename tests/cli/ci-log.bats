#!/usr/bin/env bats
# Text from a model gives no command to the CI system that reads our output.
# shellcheck disable=SC2154 # bats sets stderr
load helpers

HOSTILE=$'a\n::error::b\n \xc2\xa0::add-mask::c\r::warning::d\ne ##[error]f'

setup() {
	common_setup
	serve "$(says "$HOSTILE")"
	export GITHUB_ACTIONS=true
}

# obeyed SCRIPT: runs it as a step, followed by a command of its own, and lists those that count.
obeyed() { python3 -S "$ROOT/tests/ci_runner.py" bash -c "$1; echo ::notice::ours"; }

@test "the stand-in for the runner obeys text that has no guard" {
	equal "$(TEXT=$HOSTILE obeyed 'printenv TEXT')" 'error add-mask warning error notice'
}

@test "stderr has no command of GitHub's or Azure's, wherever we run" {
	unset GITHUB_ACTIONS
	serve "$(calls give_up '{"reason": "a ##[error]b ##vso[task.complete]c #\u200b#[d]\n::error::e"}')"
	run -1 --separate-stderr agent-exec --progress hi
	contains "$stderr" 'a ##\[error]b ##vso\[task.complete]c #'$'\xe2\x80\x8b''#\[d]'
	refute grep -E '##(vso)?\[|^\s*::' <<<"$stderr"
}

@test "stdout keeps its bytes, and each guard has a token of its own" {
	run -0 --separate-stderr agent-exec hi
	equal "$output" "$HOSTILE"
	local token=${stderr_lines[0]#::stop-commands::}
	equal "${#token} $stderr" "32 ::stop-commands::$token"$'\n'"::$token::"
	run -0 --separate-stderr agent-exec hi
	refute contains "$stderr" "$token"
}

@test "no program's stdout is obeyed, and the job's next command is" {
	local script
	for script in 'agent-exec hi' 'agent-exec hi 2>&1' 'agent-exec --output-format stream-json hi' \
		'agent-prompt -m hi | agent-run --journal j' 'agent-session show j' \
		'agent-prompt -m hi | agent-run | agent-render | cat' \
		'agent-prompt -m hi | agent-run | cat | agent-render' \
		'agent-exec hi & agent-exec hi & agent-exec hi; wait'; do
		equal "$script: $(obeyed "$script")" "$script: notice"
	done
}

@test "commands are on again after stdout has failed" {
	equal "$(obeyed 'agent-exec hi >/dev/full')" notice
}

@test "there are no markers for harmless text, a file, our own reader, or another place" {
	run -0 sh -c 'agent-prompt -m hi | agent-run | agent-render >answer'
	equal "$output" ''
	GITHUB_ACTIONS='' run -0 --separate-stderr agent-exec hi
	equal "$stderr" ''
	serve "$(says $'## Title\nstd::vector[0]')"
	run -0 --separate-stderr agent-exec hi
	equal "$stderr" ''
}
