#!/usr/bin/env bats
# agent-run --replay.
# shellcheck disable=SC2154 # bats sets stderr
load helpers
load providers

OVERFLOW='{"status": 400, "body": {"error": {"code": "context_length_exceeded", "message": "too long"}}}'

# As in CI: no server, model or key.
go_offline() {
	stop_server
	export -n AGENT_MODEL AGENT_BASE_URL AGENT_API_KEY
}

# record STATUS [FLAG]...
record() {
	run "-$1" --separate-stderr agent "${@:2}"
	TAPE=$T/tape.jsonl
	printf '%s\n' "$output" >"$TAPE"
	RECORDED=$(conversation)
	go_offline
}

replay() { agent --replay "$TAPE" "$@"; }
conversation() { jq -c 'select(.type | test("^(message|tool_call|tool_result|compaction)$")) | del(.seq, .ts, .duration_ms)' <<<"$output"; }
# line_of PATTERN: the first line of the recording that has it.
line_of() { grep -nm1 "$1" "$TAPE" | cut -d: -f1; }

# departs WORDS [FLAG]...
departs() {
	run -4 --separate-stderr replay "${@:2}"
	equal "$(events result .error.code)" REPLAY_MISMATCH
	contains "$(events result .error.message)" "$1"
}

@test "a run of any API is repeated in another checkout, with no model, key or server" {
	local model
	for model in compat/m openai/gpt-5.1 anthropic/claude-haiku-4-5 gemini/gemini-2.5-flash-lite; do
		mkdir -p "$T/$model"/{one,two}
		serve_as "$model" "$(calls write_file '{"path": "a", "content": "é"}' glob '{"pattern": "*"}' | jq -c '.reasoning = "Hm."')" \
			"$(runs 'seq 50000; cat a missing')" "$(says 'done')"
		cd "$T/$model/one"
		record 0 --check 'test -e a'
		cd ../two
		AGENT_SANDBOX_TIER=landlock run -0 replay --check 'test -e a'
		equal "$(conversation)" "$RECORDED"
		equal "$(<a) $(events result '[.model, .output, .steps, .reused, .usage.output_tokens, .saved.output_tokens]')" \
			"é [\"$model\",\"done\",3,3,0,15]"
	done
}

@test "the model that is configured is not asked, nor is libcurl loaded" {
	serve "$(says ok)"
	record 0
	serve "$(says other)"
	LD_DEBUG=files LD_DEBUG_OUTPUT=$T/loaded run -0 replay --fallback-model anthropic/x
	equal "$(events result .output) $(request_count)" 'ok 0'
	grep -q libcjson "$T"/loaded.*
	refute grep -q libcurl "$T"/loaded.*
}

@test "a tool's other output is shown with its place, and no later call runs" {
	printf 'one\ntwo\n' >note
	serve "$(runs 'cat note')" "$(runs 'touch later')" "$(says ok)"
	record 0
	printf 'one\n2\n' >note
	rm later
	departs "$TAPE:$(line_of tool_result): from line 2 of the text, the recording has the result (ok) of run_command \"two"
	contains "$output" 'this run has the result (ok) of run_command \"2'
	[[ ! -e later ]]
	jq -c 'select(.type == "tool_result").varies = true' "$TAPE" >varies.jsonl
	TAPE=varies.jsonl run -0 replay
	rm note
	TAPE=varies.jsonl departs 'this run has the result (error) of run_command'
}

@test "so is another prompt, attachment, instruction, schema or check" {
	serve "$(says 1)"
	echo first >note
	make_picture
	agent-prompt -m task --file note --file dot.png | agent-run >tape.jsonl
	go_offline
	differs() {
		run -4 --separate-stderr agent-exec --replay tape.jsonl --file note --file dot.png "${@:2}"
		contains "$stderr" "$1"
	}
	differs 'tape.jsonl:1: the recording has the prompt "task' other
	differs 'this run has the list of checks' task --check true
	differs 'this run has the list of checks' task --output-schema '{"type": "integer"}'
	echo 'Be brief.' >AGENTS.md
	differs 'the recording has the system prompt' task
	rm AGENTS.md
	differs 'this run has the system prompt "Be brief."' task --system-prompt 'Be brief.'
	run -0 agent-exec --replay tape.jsonl --file note --file dot.png task
	echo more >>dot.png
	differs '[image ' task
	echo second >note
	differs 'this run has the prompt "second' task
}

@test "the paths of the workspace and of the temporary directory may differ" {
	mkdir one 'the other'
	cd one
	# shellcheck disable=SC2016 # for the tool's shell
	serve "$(runs 'pwd; echo $TMPDIR')" "$(calls write_file "{\"path\": \"$PWD/a\", \"content\": \"x\"}")" "$(says ok)"
	record 0
	cd '../the other'
	mkdir "$T/tmp2"
	TMPDIR=$T/tmp2 run -0 replay
	equal "$(<a)" x
}

@test "a check that now passes or fails is a departure" {
	serve "$(says early)" "$(runs 'touch a')" "$(says ok)"
	record 0 --check 'test -e a'
	departs "$TAPE:$(line_of '"purpose":"fix"'): the recording goes on with a request for a fix" --check 'test -e a'
	rm a
	run -0 replay --check 'test -e a'
	serve "$(says ok)"
	record 0 --check 'test -e a'
	rm a
	departs 'the recording has nothing, and this run has a request for a fix' --check 'test -e a'
	serve "$(says ok)"
	record 1 --check 'test -e a' --max-fixes 0
	run -1 replay --check 'test -e a' --max-fixes 0
	touch a
	departs 'it is done, but in the recording the check' --check 'test -e a'
}

@test "a recorded failure is repeated with its exit code, and a retry is left out" {
	local status reply code
	while read -r status reply; do
		serve '{"status": 503, "headers": {"retry-after-ms": "1"}}' "$(runs true)" "$reply"
		record "$status" --retries 1
		code=$(events result '.error | [.code, .retryable]')
		run "-$status" --separate-stderr replay
		equal "$(events result '.error | [.code, .retryable]')$(events retry .)" "$code"
	done <<-'END'
		1 {"calls": [["give_up", {"reason": "no"}]]}
		3 {"status": 401}
		4 {"status": 500, "headers": {"retry-after-ms": "1"}}
		4 {"text": "half", "finish": "length"}
		4 {"text": ""}
		75 {"status": 402}
	END
}

@test "limits hold as they would in a real run" {
	serve "$(runs 'echo 1')" "$(runs 'echo 2')" "$(runs 'echo 3')"
	record 7 --max-total-tokens 40
	contains "$RECORDED" 'near its limit'
	run -7 replay --max-total-tokens 40
	equal "$(conversation)" "$RECORDED"
	run -7 replay --max-steps 1
	departs 'it asks for reply 4, but the recording ends before that, with TOKEN_LIMIT'
}

@test "so does the budget of the recorded run, with its notice" {
	echo '{"max_steps": 3}' >"$T/budget"
	serve "$(runs 'echo 1')" "$(runs 'echo 2')" "$(runs 'echo 3')"
	record 7 --budget "$T/budget"
	run -7 --separate-stderr replay
	equal "$(conversation) $(events result '[.error.code, .steps]')" "$RECORDED [\"BUDGET_SPENT\",3]"
}

@test "compactions are repeated" {
	mapfile -t REPLIES < <(jq -cn 'range(8) | {calls: [["run_command", {command: "echo \(.)"}]]}')
	serve "${REPLIES[@]}" "$OVERFLOW" "$(says notes)" "$(runs 'seq 500')" "$(runs 'seq 501')" "$(runs 'seq 502')" "$OVERFLOW" "$(says ok)"
	record 0
	equal "$(events compaction .method | xargs)" 'summary trim'
	run -0 replay
	equal "$(conversation)" "$RECORDED"
}

@test "a recording that is cut anywhere never gives a wrong success" {
	serve "$(calls run_command '{"command": "echo 1"}' run_command '{"command": "echo 2"}' | jq -c '.text = "Looking."')" "$(says ok)"
	record 0 --no-deltas
	local count
	for ((count = $(line_of run_start); count < $(line_of '"content":"ok"'); count++)); do
		{ head -n "$count" "$TAPE" && printf '{"type":"mess'; } >part
		TAPE=part departs 'was cut'
	done
}

@test "a journal is a recording, also one that was resumed, and so is a replay's output" {
	serve "$(runs 'echo 1')" '{"status": 402}' "$(runs 'echo 2')" "$(says ok)"
	run -75 agent --journal "$T/journal"
	record 0 --journal "$T/journal"
	replay --no-deltas >second.jsonl
	for TAPE in "$T/journal" second.jsonl; do
		run -0 replay
		equal "$(conversation) $(events result .output)" "$RECORDED ok"
	done
}

@test "a replay with a journal is resumed where it stopped" {
	serve "$(runs 'echo >>ran')" "$(runs 'echo 2')" "$(says ok)"
	record 0
	run -7 --separate-stderr replay --journal "$T/journal" --max-steps 1
	run -0 replay --journal "$T/journal"
	equal "$(events result '[.output, .steps]') $(wc -l <ran)" '["ok",2] 2'
}

@test "the turns of a session are replayed one by one, from the session or from each output" {
	serve "$(says one)" "$(runs true)" "$(says two)"
	agent-prompt -m a | agent-run --session real >a.jsonl
	agent-prompt -m b | agent-run --session real >b.jsonl
	go_offline
	agent-session show real >session.jsonl
	turn() { agent-prompt -m "$3" | agent-run --session "$1" --replay "$2.jsonl" | agent-render; }
	equal "$(turn x session a) $(turn x session b)" 'one two'
	equal "$(turn y a a) $(turn y b b)" 'one two'
	run -4 turn z b b
	contains "$output" 'replay the earlier turns first'
	run -4 turn x session c
	contains "$output" 'the recording has nothing, and this run has the prompt "c"'
	[[ $output != *'was cut'* ]]
}

@test "one recording serves every stage of a chain" {
	serve "$(says one)" "$(says two)"
	chain() { agent-prompt -m a | agent-run "$@" | agent-prompt --after - -m b | agent-run "$@"; }
	chain --no-deltas >tape.jsonl
	go_offline
	run -0 chain --replay tape.jsonl
	equal "$(events result '[.output, .reused]')" '["two",1]'
}

@test "a recording may be edited, and saved as other tools save it" {
	serve "$(runs true)" "$(says ok)"
	record 0
	{ printf '\xef\xbb\xbf' && jq -cS 'select(.type != "delta") | del(.seq, .ts, .v) | select(.content == "ok").content = "edited"' "$TAPE" | sed 's/$/\r\n/'; } >saved
	run -0 agent --replay <(cat saved)
	equal "$(events result .output)" edited
}

@test "what is no recording is exit 2, before any tool runs" {
	serve "$(runs 'touch a')" "$(says ok)"
	record 0
	agent-render --format stream-json "$TAPE" >rendered
	rm a
	touch empty
	{ cat "$TAPE" && echo '{"type": "tool_result", "id": "x", "content": ""}'; } >stray
	sed '3s/^/oops/' "$TAPE" >damaged
	local name reason
	while read -r name reason; do
		run -2 --separate-stderr agent --replay "$name"
		contains "$(events result .error.message)" "$reason"
	done <<-END
		missing No such file
		- stdin has the prompt
		. Is a directory
		empty holds no run
		rendered holds no run
		damaged damaged:3
		stray stray:$(wc -l <stray)
	END
	run -2 replay --plugin delegate
	[[ ! -e a ]]
}

@test "a recording of the first release still plays, though our system prompt is another" {
	printf 'apples\npears\n' >list.txt
	run -0 agent-exec --replay "$ROOT/tests/samples/recording-1.jsonl" 'How many lines has list.txt?'
	equal "$output" 2
}

@test "a hint reaches the model but is not compared, nor is one inside an older recording's output" {
	mkdir src
	serve "$(runs 'touch refused 2>&1 | tail -1')" "$(says ok)"
	record 0 --writable src
	equal "$(events tool_result '[.status, (.content | test("sandbox")), .hint[:10]]')" '["ok",false,"[sandbox: "]'
	equal "$(request 2 '.messages[-1].content')" "$(events tool_result '.content + .hint')"
	jq -c 'select(.hint).hint = "[Other words.]"' "$TAPE" >"$T/reworded.jsonl"
	TAPE=$T/reworded.jsonl run -0 replay --writable src
	jq -c 'select(.hint) |= (.content += "[sandbox: other words]\n" | del(.hint))' "$TAPE" >"$T/older.jsonl"
	TAPE=$T/older.jsonl run -0 replay --writable src
}
