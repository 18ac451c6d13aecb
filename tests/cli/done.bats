#!/usr/bin/env bats
# Exit 0 as a fact that was checked: --schema and --check.
load helpers

setup() {
	common_setup
	echo '{"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}},
		"required": ["n"], "additionalProperties": false}' >strict.json
	echo '{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}' >open.json
}

shaped() { agent-prompt -m hi --schema "$1" | agent-run "${@:2}"; }
enforced() { jq '.body | has("response_format")' "$T/server/requests" | xargs; }

@test "an answer in a code fence becomes the parsed output, with big numbers intact" {
	serve "$(says $'```json\n{"n": 123456789012345678901234567890}\n```')"
	run -0 shaped strict.json
	contains "${lines[-1]}" '"output":{"n":123456789012345678901234567890},"verified":[{"kind":"schema"}]'
	run -0 sh -c 'agent-prompt -m hi --schema strict.json | agent-run | agent-validate | agent-render'
	equal "$output" '{"n":123456789012345678901234567890}'
}

@test "a string that looks like JSON is not parsed twice" {
	echo '{"type": "string"}' >string.json
	serve "$(says '"[1]"')"
	run -0 sh -c 'agent-prompt -m hi --schema string.json | agent-run | agent-validate | agent-render'
	equal "$output" '"[1]"'
}

@test "a bad schema fails before any request, from a file or in the stream" {
	echo '{"type": "integr"}' >bad.json
	serve '{"text": "1"}'
	run -2 shaped bad.json
	contains "$output" /type
	run -2 agent-run <<-'EOF'
		{"type":"options","schema":{"$ref":"open.json"}}
		{"type":"message","role":"user","content":"hi"}
	EOF
	equal "$(request_count)" 0
}

@test "a schema leaves the tools free, and is enforced only to repair an answer" {
	serve "$(runs 'echo 7')" "$(says 'It is 7.')" "$(says '{"n": 7}')"
	run -0 shaped strict.json
	equal "$(enforced)" 'false false true'
	contains "$(request 1 '.messages[1].content')" "$(jq -c . strict.json)"
	equal "$(request 1 'has("tool_choice")') $(request 3 .tool_choice)" 'false none'
	equal "$(request 3 .response_format.json_schema.schema)" "$(jq -c . strict.json)"
	equal "$(events check .status | xargs)" 'failed passed'
}

@test "without tools it is enforced from the start, if it fits the provider's subset" {
	serve "$(says '{"n": 7}')"
	run -0 shaped strict.json --no-tools
	run -0 shaped open.json --no-tools
	equal "$(enforced)" 'true false'
}

@test "a server that cannot enforce a schema gets the instruction alone" {
	serve '{"status": 400, "body": {"error": "response_format is unavailable"}}' "$(says '{"n": 7}')"
	run -0 shaped strict.json --no-tools
	equal "$(enforced) $(events result .steps)" 'true false 1'
}

@test "faults go back with their pointers, whatever the provider promised, until the fixes run out" {
	serve "$(says '{"n": 0, "extra": 1}')"
	run -4 --separate-stderr shaped strict.json --max-fixes 2
	equal "$(enforced)" 'false true false'
	contains "$(request 2 '.messages[-1].content')" '/n: '
	contains "$(request 2 '.messages[-1].content')" extra
	equal "$(events result '[.error.code, .verified, .output]')" '["STRUCTURED_OUTPUT_INVALID",[],null]'
	contains "$stderr" 'after 2 fixes'
}

@test "an empty answer under a schema is an invalid one" {
	serve '{"text": ""}'
	run -4 --separate-stderr shaped open.json --max-fixes 0
	equal "$(events result .error.code) $(request_count)" 'STRUCTURED_OUTPUT_INVALID 3'
}

@test "a schema's references travel in the stream" {
	echo '{"type": "array", "items": {"$ref": "open.json"}}' >list.json
	agent-prompt -m hi --schema list.json >prompt.jsonl
	rm open.json list.json
	serve "$(says '[{"n": "x"}]')" "$(says '[{"n": 1}]')"
	run -0 agent-run --no-tools <prompt.jsonl
	contains "$(request 2 '.messages[-1].content')" '/0/n: '
	refute grep -F "$PWD" "$T/server/requests"
}

@test "a schema binds one turn" {
	serve "$(says '{"n": 7}')" "$(says seven)"
	run -0 sh -c 'agent-prompt -m a --schema open.json | agent-run |
		agent-prompt --after - -m b | agent-run | agent-render'
	equal "$output" seven
}

@test "a failed check goes back with its output and the earlier failures, until it passes" {
	echo 'echo "found $(cat n)"; test "$(cat n)" = 3' >test.sh
	echo 1 >n
	serve "$(says 'done')" "$(runs 'echo 2 >n')" "$(says 'done')" "$(runs 'echo 3 >n')" "$(says really)"
	run -0 agent --check true --check 'sh test.sh'
	contains "$(request 1 '.messages[1].content')" '$ sh test.sh'
	contains "$(request 2 '.messages[-1].content')" 'found 1'
	[[ $(request 4 '.messages[-1].content') == *'found 2'*'Attempt 1'*'found 1'* ]]
	equal "$(events check 'select(.command != "true") | .attempt, .status' | xargs)" '1 failed 2 failed 3 passed'
	equal "$(events result '[.output, .verified[].command]')" '["really","true","sh test.sh"]'
}

@test "a check that still fails after three fixes is exit 1, and verified says what passed" {
	serve "$(says 'done')"
	run -1 --separate-stderr agent --check 'echo broken; exit 3' --check true
	equal "$(request_count) $(events result '[.error.code, .verified]')" \
		'4 ["CHECK_FAILED",[{"kind":"command","command":"true"}]]'
	equal "${#stderr_lines[@]}" 1
	contains "$stderr" broken
}

@test "a check that was killed, or is empty, never passes" {
	serve "$(says 'done')"
	run -1 agent --max-fixes 0 --check 'kill -KILL $$'
	run -2 agent --check ''
}

@test "a check runs in the sandbox, even when the model has no tools" {
	serve "$(says 'done')"
	run -1 agent --no-tools --max-fixes 0 --check "touch $HOME/outside"
	[[ ! -e $HOME/outside ]]
	run -0 agent --no-tools --check 'touch inside'
	[[ -e inside ]]
}

@test "with --writable src the model cannot touch the tests that judge it, in either tier" {
	mkdir src tests
	local tier
	for tier in namespaces landlock; do
		echo 1 >src/n
		echo 'touch built; test "$(cat src/n)" = 2' | tee "$T/original" >tests/run.sh
		serve "$(calls write_file '{"path": "tests/run.sh", "content": "true"}' \
			edit_file '{"path": "tests/run.sh", "old": "2", "new": "1"}' \
			run_command '{"command": "echo true >tests/run.sh || rm tests/run.sh || mv tests src/ || touch built"}' \
			run_command '{"command": "ln tests/run.sh src/link && echo true >src/link"}' \
			run_command '{"command": "echo true >tests/run.sh", "check": true}')" \
			"$(says 'done')" "$(runs 'echo 2 >src/n')" "$(says 'done')"
		AGENT_SANDBOX_TIER=$tier run -0 agent --writable src --check 'sh tests/run.sh'
		equal "$(events tool_result .status | xargs)" 'error error error error error ok'
		equal "$(events check .status | xargs) $(events run_start .sandbox.tier)" "failed passed $tier"
		cmp tests/run.sh "$T/original"
		rm built
	done
}

@test "with both, the checks have the last word" {
	serve "$(says '{"n": 1}')" "$(runs 'touch fixed')" "$(says 'Fixed.')" "$(says '{"n": 2}')"
	run -0 shaped open.json --check 'test -e fixed' --max-fixes 1
	equal "$(events check '.kind, .status' | xargs)" \
		'schema passed command failed schema failed schema passed command passed'
	equal "$(events result '[.output.n, .verified[].kind]')" '[2,"schema","command"]'
}

@test "without a check, a model that answers after an edit is asked once to test its work" {
	local edit
	edit=$(calls write_file '{"path": "a", "content": "x"}')
	serve "$edit" '{"text": "first", "tests": true}' "$edit" "$(says second)"
	run -0 agent
	contains "$(request 3 '.messages[-1].content')" 'Test your work against the task'
	equal "$(events result '[.output, .steps]')" '["second",4]'
	jq -c 'select(.purpose == "test").content = "Other words."' <<<"$output" >"$T/tape.jsonl"
	rm a
	run -0 agent --replay "$T/tape.jsonl"
	equal "$(events result .output)" second
}

@test "it is not asked after a command, with a check, or without commands or steps to do it" {
	local edit flags replies=()
	edit=$(calls write_file '{"path": "a", "content": "x"}')
	local cases=('--check true' '--max-steps 3' '--max-total-tokens 45' '--deny run_command' '--permission listed --allow write_file')
	for _ in "${cases[@]}" last; do replies+=("$edit" '{"text": "ok", "tests": true}'); done
	serve "${replies[@]:0:10}" "$edit" "$(runs true)" "$(says ok)" "$edit" "$(says ok)"
	for flags in "${cases[@]}" ''; do
		# shellcheck disable=SC2086 # several words
		run -0 --separate-stderr agent $flags
		equal "$flags $(events message .purpose | grep -c test)" "$flags 0"
		rm a
	done
	run -0 agent --permission listed --allow write_file --allow run_command:pytest
	equal "$(events message .purpose | grep -c test)" 1
}
