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
