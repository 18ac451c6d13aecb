#!/usr/bin/env bats
# What a bridged CLI changed: the report, the undo, the proof of its check, and protected files.
# shellcheck disable=SC2154 # outcome sets code and message
# bats file_tags=logic
load helpers
load bridge

# does <SCRIPT: a CLI that leaves nothing of its own in the workspace, and answers with its prompt.
does() {
	bridges '{"mine": {"argv": ["mine"], "output": "text"}}'
	{ printf '%s\n' '#!/bin/bash' 'prompt=$(cat)' && cat && echo 'echo "$prompt"'; } >"$T/bin/mine"
	chmod +x "$T/bin/mine"
}

changes() { events result '.changes[] | "\(.path):\(.change)"' | sort | paste -sd ' '; }

@test "a run that fails reports what it changed, and can be undone" {
	echo mine >notes
	does <<<'rm notes; echo new >made; exit 1'
	outcome 4 mine --trace trace --log log
	equal "$(changes)" 'made:create notes:delete'
	contains "$(agent-session diff)" '+new'
	agent-session undo "$(events result .run_id)"
	equal "$(echo *) $(<notes)" 'log notes trace mine'
}

@test "a run can be undone after kill -9" {
	echo mine >notes
	does <<<'echo lost >notes; touch made; sleep 600'
	agent-prompt -m hi >"$T/prompt"
	agent-bridge mine --sandbox workspace <"$T/prompt" >/dev/null 3>&- &
	eventually test -e made
	kill -9 $!
	eventually agent-session undo
	equal "$(echo *) $(<notes)" 'notes mine'
}

@test "--no-snapshot and a read-only sandbox take no snapshot" {
	does </dev/null
	outcome 0 mine --no-snapshot
	equal "$(events snapshot .id)$(events result .changes)" null
	outcome 0 mine --sandbox readonly
	equal "$(events snapshot .id)$(events result .changes)" '[]'
}

@test "a weakened check is CHECK_TAMPERED, unless --may-change names the file" {
	mkdir tests
	echo false >tests/a.sh
	does <<<'echo true >tests/a.sh'
	outcome 1 mine --check 'sh tests/a.sh' --max-fixes 1
	equal "$code" CHECK_TAMPERED
	contains "$(events message 'select(.purpose == "fix") | .content')" tests/a.sh
	agent-session undo
	outcome 0 mine --check 'sh tests/a.sh' --may-change 'tests/*'
	contains "$(events result .output)" 'except for tests/*'
}

@test "held-out tests are hidden from the CLI, and must pass" {
	mkdir -p tests "$T/held/tests"
	echo true >tests/a.sh
	echo 'test -e general # unseen' >"$T/held/tests/a.sh"
	does <<<"cat $T/held/tests/a.sh"
	outcome 1 mine --check 'sh tests/a.sh' --held-out "$T/held" --max-fixes 1
	contains "$message" 'held-out tests fail'
	refute grep unseen <<<"$output"
	does <<<'touch general'
	outcome 0 mine --check 'sh tests/a.sh' --held-out "$T/held"
	outcome 2 mine --check true --held-out "$T/held" --sandbox none
}

@test "on either tier, protected files are as they were before the check runs" {
	git init -q
	echo kept >spec.txt
	does <<<'echo lost >spec.txt; echo planted >.git/hooks/pre-commit; git config user.name Model; touch made'
	for tier in namespaces landlock; do
		AGENT_SANDBOX_TIER=$tier outcome 0 mine --protect '*.txt' --check 'grep -x kept spec.txt'
		equal "$(changes) $(git config user.name)" 'made:create Model'
		refute test -e .git/hooks/pre-commit
		rm made && git config --unset user.name
	done
	equal "$(events file_restored .path | sort | xargs)" '.git/hooks/pre-commit spec.txt'
	outcome 2 mine --protect spec.txt --sandbox none
}
