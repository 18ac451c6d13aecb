#!/usr/bin/env bats
# agent-graph with a real model: a small graph, and a plan.
load helpers

graph() {
	agent-graph graph.json --max-steps 6 --max-fixes 1 --timeout 30m "$@" >"$T/events" &&
		agent-validate --lines "$ROOT/schemas/event.json" "$T/events"
}

@test "two milestones run side by side, and a third builds on their files" {
	jq -n '{milestones: [
		{id: "red", prompt: "Run this command: echo red > a.txt", check: "grep -qx red a.txt"},
		{id: "blue", prompt: "Run this command: echo blue > b.txt", check: "grep -qx blue b.txt"},
		{id: "join", prompt: "Run this command: cat a.txt b.txt > all.txt", check: "test -s all.txt", needs: ["red", "blue"]}
	]}' >graph.json
	graph -j 2
	equal "$(paste -sd ' ' all.txt)" 'red blue'
	equal "$(events milestone 'select(.status == "merging") | .id' "$T/events" | sort | paste -sd ' ')" 'blue red'
}

@test "--plan writes a graph in which each milestone has a check" {
	graph --no-tools --plan 'First write hello.sh, which prints hello. Then write README.md, which explains it.'
	cat graph.json
	agent-graph graph.json --status
	equal "$(jq '.milestones | length > 0 and all(.check)' graph.json) $(ls -A)" 'true graph.json'
}
