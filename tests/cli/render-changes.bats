#!/usr/bin/env bats
# agent-render: what a run changed, and what it says of snapshots, escalation and proofs.
# shellcheck disable=SC2016,SC2154 # backticks are Markdown's; bats sets $stderr
load helpers
load render

SNAPSHOT='{"type":"snapshot","id":"s2"}'

# edited PATH: a tool's report of one new line.
edited() { jq -cn --arg path "$1" '{type: "file_change", $path, change: "modify", added: 1, removed: 0}'; }
# ended RESULT FIELDS: the result with the fields of a jq object.
ended() { jq -c ". + $2" <<<"$1"; }

# changes [STREAM]: fileChanges as lists, which both JSON formats must agree on.
changes() {
	local format seen=()
	for format in json stream-json; do
		run --separate-stderr agent-render --format "$format" "${1:-in}"
		holds "$format" >/dev/null || return
		seen+=("$(tail -n 1 <<<"$output" | jq -c '(.result // .).fileChanges | map([.[]])')")
	done
	equal "${seen[0]}" "${seen[1]}" && echo "${seen[0]}"
}

@test "the result's changes replace what tools reported, on failure too" {
	local fields='{snapshot_id: "s2", changes: [
		{path: "kept", change: "modify", added: 3, removed: 2}, {path: "built", change: "create", added: 1, removed: 0}]}'
	for result in "$OK" "$REJECTED"; do
		stream "$SNAPSHOT" "$(edited kept)" "$(edited reverted)" "$(ended "$result" "$fields")"
		equal "$(changes)" '[["kept","modify",3,2],["built","create",1,0]]'
		run --separate-stderr agent-render --format pretty in
		contains "$output" $'also changed:\n  +1 -0 built (new)\n'
		contains "$output" '2 files changed (+4 -2)'
		run --separate-stderr agent-render --format markdown in
		contains "$output" $'- modify `kept` (+3 -2)\n- create `built` (+1 -0)'
	done
	stream "$SNAPSHOT" "$(edited reverted)" "$(ended "$OK" '{snapshot_id: "s2", changes: []}')"
	equal "$(changes)" '[]'
}

@test "tools' reports stand where no comparison covers them" {
	stream "$SNAPSHOT" "$(edited a)"
	equal "$(changes)" '[["a","modify",1,0]]'
	stream "${SNAPSHOT/s2/s1}" "$(edited a)" "$(ended "$OK" '{changes: []}')"
	equal "$(changes)" '[["a","modify",1,0]]'
	stream "${SNAPSHOT/s2/s1}" "$(edited a)" "$SNAPSHOT" "$(edited a)" \
		"$(ended "$OK" '{snapshot_id: "s2", changes: [{path: "a", change: "modify", added: 5, removed: 0}]}')"
	equal "$(changes)" '[["a","modify",6,0]]'
}

@test "under --scratch the changes are those of the patch, whatever the names and contents" {
	printf -- '-- x\nkeep\n' >old
	echo gone >'a b'
	serve "$(calls write_file '{"path": "reverted", "content": "x"}')" \
		"$(runs 'rm reverted a\ b; printf "keep\n++ y\ndiff --git a/z b/z\n" >old; printf "\0" >bin; echo 1 >"$(printf "é\"\nq")"')" \
		"$(says ok)"
	agent-prompt -m go | agent-run --scratch >"$T/stream"
	equal "$(changes "$T/stream")" '[["a b","delete",0,1],["bin","create",0,0],["old","modify",2,1],["é\"\nq","create",1,0]]'
}

@test "a malformed patch or change list does no harm" {
	stream "$(edited a)" '{"type":"patch","diff":"diff --git \"a/x\\"}' '{"type":"patch","diff":"diff --git \"a/\\1"}' \
		'{"type":"patch","diff":"diff --git "}' '{"type":"patch","diff":3}' "$OK"
	equal "$(changes)" '[["x\\","modify",0,0],["1","modify",0,0],["","modify",0,0]]'
	stream "$(ended "$OK" '{changes: [1, {}, {path: "a", added: -4}], models: [2], verified: 3, discarded: 4}')"
	equal "$(changes)" '[["a","modify",0,0]]'
	agent-render --format pretty in
}

@test "thousands of changed files get a short summary, and JSON has them all" {
	stream "$(ended "$OK" '{changes: [range(5000) | {path: "f\(.)", change: "create", added: 1, removed: 0}]}')"
	equal "$(changes | jq length)" 5000
	run agent-render --format pretty in
	contains "$output" $'  +1 -0 f9 (new)\n  and 4990 more\ndone, 5000 files changed (+5000 -0)'
	run agent-render --format markdown in
	contains "$output" $'`f49` (+1 -0)\n- and 4950 more'
}

@test "file names stay text" {
	local name='"\u001b[2J`<b>\n::error::x"'
	stream "$(ended "$OK" "{changes: [{path: $name, change: \"create\"}], left_out_deleted: [$name]}")"
	for format in pretty markdown; do
		agent-render --format "$format" in >out
		equal "$(grep -c '2J' out)" 2
		refute grep -e $'\e' -e '^::' out
	done
	equal "$(grep -c '`` .*`<b> .* ``' out)" 2
}

@test "a missing snapshot, a restored file, losses, an escalation, the proof and each model's usage are shown" {
	stream "$(said trying)" '{"type":"snapshot","gaps":["snapshot"],"reason":"the disk is full"}' \
		'{"type":"file_restored","path":".git/config","rejected":"/kept/config"}' \
		'{"type":"escalation","model":"p/big","code":"GAVE_UP","reason":"too hard"}' \
		"$(ended "$OK" '{left_out_deleted: [range(7) | "d\(.)"], discarded: {files: ["w"], history: true},
			verified: [{kind: "schema"}, {kind: "command", proof: "restored", restored: ["Makefile"], held_out: true}],
			models: [{model: "p/small"}, {model: "p/big", usage: {input_tokens: 7, output_tokens: 2, cost_usd: 0.5}}]}')"
	run --separate-stderr agent-render --progress in
	contains "$stderr" "$(
		cat <<-'END'
			no snapshot, so no undo: the disk is full
			restored a protected file: .git/config
			the rejected version: /kept/config
			escalated: p/big takes over after GAVE_UP
			deleted, and not in the snapshot: d0, d1, d2, d3, d4 and 2 more
			discarded uncommitted work: w
			discarded: git history
			proved, also without the changes to: Makefile
			proved: the held-out tests pass
			used: p/small, tokens unknown
			used: p/big, 9 tokens, $0.5000
		END
	)"
	run agent-render --format markdown in
	contains "$output" 'Escalated: `p/big takes over after GAVE_UP`'
	contains "$output" 'Proved, also without the changes to: `Makefile`'
	run agent-render --format json in
	holds json
	equal "$(field '[.models[1].model.modelId, .models[1].usage.totalTokens, .verified[1].proof, .leftOutDeleted[6]]')" \
		'["big",9,"restored","d6"]'

	stream "$(ended "$OK" '{verified: [{kind: "command", proof: "unproved"}]}')"
	contains "$(agent-render --format pretty in)" 'not proved: '
}
