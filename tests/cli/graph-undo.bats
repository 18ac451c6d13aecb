#!/usr/bin/env bats
# What agent-graph reports as changed, and undoing it.
# bats file_tags=logic
load helpers
load graph

files() { find . -name .graph.json.state -prune -o -type f -exec sha256sum {} + | sort; }
changes() { events result '.changes[] | "\(.path):\(.change):+\(.added)-\(.removed)"' | sort | paste -sd ' '; }

@test "one undo reverts every invocation and merge, and the milestones are then not done" {
	serve_scripts
	echo mine >notes
	makes a
	makes b
	milestone c 'a b' 'test ! -e notes' 'run rm notes' 'say done'
	milestone d c '' 'run touch d.txt' 'say done'
	local before
	before=$(files)
	run -7 --separate-stderr graph -j 2 --max-milestones 2
	equal "$(changes)" 'a.txt:create:+1-0 b.txt:create:+1-0'
	run -0 --separate-stderr graph
	equal "$(changes)" 'd.txt:create:+0-0 notes:delete:+0-1'
	local id
	id=$(events result .session_id)
	equal "$(agent-session list | awk 'NR > 1 { print $1, $2, $6 }')" "$id ended agent-graph"
	equal "$(agent-session list --cwd "$T")" ''
	agent-session undo
	equal "$(agent-session list | awk 'NR > 1 { print $2 }')" undone
	equal "$(files)" "$before"
	equal "$(standings)" 'a:ready b:ready c:waiting d:waiting'
	agent-session redo
	equal "$(standings)" 'a:done b:done c:done d:done'
	agent-session undo
	run -0 --separate-stderr graph --no-snapshot
	equal "$(started), $(standings)" 'a b c d, a:done b:done c:done d:done'
	agent-validate --lines "$ROOT/schemas/graph-state.json" .graph.json.state/log
}

@test "changes lists each file once, without our own or those left as they were, on failure too" {
	serve_scripts
	echo one >kept
	milestone a '' true 'run seq 3 >new; echo two >kept; touch brief' 'say done'
	milestone b a false 'run seq 2 >new; echo one >kept; rm brief' 'say done'
	run -1 --separate-stderr graph --max-fixes 0 --cache cache --trace trace
	equal "$(changes)" 'new:create:+2-0'
}

@test "milestones in copies, or without a check, share the graph's snapshot" {
	serve_scripts
	makes a
	makes b
	milestone c 'a b' '' 'run touch c.txt' 'say done'
	run -0 graph -j 2
	equal "$(grep -c '"type":"snapshot"' <<<"$output")" 1
}

@test "a graph that was killed can be undone" {
	serve_scripts
	makes a
	milestone b a true 'run touch b.txt; sleep 600' 'say done'
	local before
	before=$(files)
	start_graph
	eventually test -e b.txt
	kill -9 "$PID"
	ends_with 137
	eventually agent-session undo
	equal "$(files) $(standings)" "$before a:ready b:waiting"
}

@test "the stored state with turns is understood, though its snapshots are gone" {
	cp "$ROOT/tests/samples/graph-2.json" graph.json
	mkdir .graph.json.state
	cp "$ROOT/tests/samples/graph-2.log" .graph.json.state/log
	agent-validate --lines "$ROOT/schemas/graph-state.json" .graph.json.state/log
	equal "$(standings)" 'a:done b:done'
	serve_scripts
	run -0 graph
	equal "$(started)" 'a b'
}
