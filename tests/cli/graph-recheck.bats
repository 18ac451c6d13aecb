#!/usr/bin/env bats
# agent-graph succeeds only if every check passes at the end, as it was at the start.
# bats file_tags=logic
load helpers
load graph

@test "a milestone that a later one breaks is repaired, and the later one is not redone" {
	serve_scripts
	makes a
	milestone b a 'test -e b.txt' 'run rm a.txt; touch b.txt' 'say done'
	run -0 graph
	equal "$(steps)" 'a:started a:done b:started b:done a:broken a:started a:done'
	contains "$(told a)" 'the check `test -e a.txt` fails in the workspace'
	run -0 graph
	equal "$(steps), $(standings), $(echo ./*.txt)" ', a:done b:done, ./a.txt ./b.txt'
}

@test "a repair cannot pass by breaking the later work, and blocks nothing that is done" {
	serve_scripts
	makes a
	milestone b a 'test ! -e a.txt' 'run rm a.txt' 'say done'
	run -1 --separate-stderr graph --max-fixes 0
	equal "$(events result .error.code) $(standings)" 'MILESTONE_STUCK a:stuck b:done'
	equal "$(steps)" 'a:started a:done b:started b:done a:broken a:started a:stuck'
}

@test "a repair that breaks an earlier check ends the graph" {
	serve_scripts
	makes a
	milestone b a 'test -e b.txt' 'run touch b.txt' 'say done' again 'run rm a.txt; touch b.txt' 'say done'
	run -0 graph
	rm b.txt
	run -1 --separate-stderr graph
	equal "$(events result .error.code) $(standings)" 'CHECK_FAILED a:broken b:done'
	run -0 graph
}

@test "work that was deleted is done again, in order, also before the graph goes on" {
	serve_scripts
	makes a
	makes b a
	run -0 graph
	rm a.txt b.txt
	run -0 graph -j 2
	equal "$(steps)" 'a:broken b:broken a:started a:done b:started b:done'
	rm a.txt
	makes c b
	run -0 graph
	equal "$(steps)" 'a:broken a:started a:done c:started c:done'
}

@test "milestones that share a check get one repair" {
	serve_scripts
	milestone a '' 'test -e built' 'run touch built' 'say done'
	milestone b a 'test -e built' 'run touch built' 'say done'
	run -0 graph
	rm built
	run -0 graph
	equal "$(steps)" 'b:broken b:started b:done'
}

@test "the checks are run again on a --tool-server, which gets no key" {
	serve_scripts
	makes a
	mkdir "$T/far"
	local flags=(--tool-server "test -z \"\$AGENT_API_KEY\" && agent-tools --cwd $T/far" --permission full)
	export AGENT_API_KEY=sk-dummy-0123456789abcdef
	run -0 graph "${flags[@]}"
	run -0 graph "${flags[@]}"
	equal "$(steps)" ''
	rm "$T/far/a.txt"
	run -0 graph "${flags[@]}"
	equal "$(steps) $(ls "$T/far")" 'a:broken a:started a:done a.txt'
}

# A project whose tests, tests/ID.sh, pass once ID.txt says "right".
project() {
	mkdir tests
	for id; do echo "grep -qx right $id.txt" >"tests/$id.sh"; done
}

@test "an earlier milestone cannot weaken a later one's check" {
	serve_scripts
	project b
	milestone a '' '' 'run echo true >tests/b.sh' 'say done'
	milestone b a 'sh tests/b.sh' 'say done'
	run -1 --separate-stderr graph --max-fixes 0
	equal "$(standings)" 'a:done b:stuck'
	equal "$(events milestone 'select(.status == "stuck") | .code')" CHECK_TAMPERED
	contains "$stderr" tests/b.sh
	run -1 --separate-stderr graph --max-fixes 0
	echo right >b.txt
	run -0 graph
	equal "$(events result '.verified[0].proof')" restored
}

@test "a test that an earlier milestone wrote cannot be weakened" {
	serve_scripts
	project
	milestone a '' '' 'run echo false >tests/b.sh' 'say done'
	milestone b a 'sh tests/b.sh' 'run echo true >tests/b.sh' 'say done'
	for _ in first resumed; do
		run -1 --separate-stderr graph --max-fixes 0
		equal "$(events milestone 'select(.status == "stuck") | .code')" CHECK_TAMPERED
	done
}

@test "may_change lets one milestone change a test, and a finished graph takes the user's changes" {
	serve_scripts
	project b
	milestone a '' '' 'run echo "grep -qx new b.txt" >tests/b.sh' 'say done'
	milestone b a 'sh tests/b.sh' 'run echo new >b.txt' 'say done'
	jq '.milestones[0].may_change = ["tests/*.sh"]' graph.json >"$T/with"
	cp graph.json "$T/without" && cp "$T/with" graph.json
	run -0 graph
	cp "$T/without" graph.json
	run -0 graph
	equal "$(steps)" ''
}

@test "a milestone in a copy cannot weaken its check" {
	serve_scripts
	project a
	milestone a '' 'sh tests/a.sh' 'run echo true >tests/a.sh' 'say done'
	makes b
	run -1 --separate-stderr graph -j 2 --max-fixes 0
	equal "$(standings) $(<tests/a.sh)" 'a:stuck b:done grep -qx right a.txt'
}

@test "held-out tests are hidden from every milestone, and judge the whole job" {
	serve_scripts
	project
	mkdir -p "$T/held/tests"
	echo 'test -e b.txt -a -e more.txt # unseen' >"$T/held/tests/hidden.sh"
	echo true >tests/seen.sh
	local check='for t in tests/*.sh; do sh $t || exit; done'
	milestone a '' "$check" "run cat $T/held/tests/*" 'say done'
	milestone b a "$check" 'run touch b.txt' 'say done' again 'run touch more.txt' 'say done'
	run -0 graph --held-out "$T/held"
	equal "$(steps)" 'a:started a:done b:started b:done b:broken b:started b:done'
	equal "$(events result '.verified[0].held_out')" true
	refute grep unseen "$T/server/requests"
}
