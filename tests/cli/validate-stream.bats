#!/usr/bin/env bats
# agent-validate as a filter.
# shellcheck disable=SC2016,SC2154 # JSON Schema's keywords start with $; bats sets stderr

load helpers

setup() {
	common_setup
	SCHEMA='{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}'
	echo "$SCHEMA" >schema.json
}

# succeeded OUTPUT [MEMBERS]
succeeded() { printf '{"type":"result","status":"succeeded","exit_code":0,"output":%s%s}' "$1" "${2:+,$2}"; }
options() { printf '{"type":"options","schema":%s}' "$1"; }
stream() { printf '%s\n' "$@" >in.jsonl; }

# filter STATUS [ARGUMENT]...: also holds what comes out to the schema of events.
filter() {
	run "-$1" --separate-stderr agent-validate "${@:2}" <in.jsonl
	agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
	equal "$(events result .exit_code)" "$1"
}

@test "a valid answer comes out parsed and verified, with its numbers intact" {
	note='{ "odd": 1e400, "type": "custom", "seq": 7 }'
	stream "$note" "$(succeeded '"{\"n\": 123456789012345678901234567890}"' \
		'"steps":2,"verified":[{"kind":"command","command":"make"}]')"
	filter 0 schema.json
	equal "${lines[0]}" "$note"
	contains "${lines[1]}" '"output":{"n":123456789012345678901234567890}'
	equal "$(events result '[.seq, .steps, [.verified[].kind]]')" '[8,2,["command","schema"]]'
}

@test "a code fence around the answer is accepted" {
	stream "$(succeeded '"```json\n{\"n\": 1}\n```\n"')"
	filter 0 schema.json
	equal "$(events result .output)" '{"n":1}'
}

@test "an invalid answer overrules the result, and keeps the run's facts" {
	stream "$(succeeded '"{\"n\": \"3\"}"' '"steps":2')"
	filter 4 schema.json
	equal "$(events result '[.status, .error.code, .steps, has("output")]')" \
		'["failed","STRUCTURED_OUTPUT_INVALID",2,false]'
	contains "$stderr" '/n: expected an integer, found the string "3"'
	stream "$(succeeded '"I could not do it."')"
	filter 4 schema.json
	contains "$(events result .error.message)" "not JSON"
}

@test "the schema is the argument, else the stream's last one" {
	stream "$(options false)" "$(options "$SCHEMA")" '{"type":"options","model":"a/b"}' \
		"$(succeeded '{"n":1}')"
	filter 0
	echo '{"required":["other"]}' >other.json
	filter 4 other.json
}

@test "without a schema, or with one that was withdrawn, it is exit 2" {
	stream "$(succeeded '"1"')"
	filter 2
	stream "$(options true)" "$(options null)" "$(succeeded '"1"')"
	filter 2
	contains "$stderr" "no schema"
}

@test "an output that is already a value is never parsed again" {
	echo '{"type":"string"}' >string.json
	stream "$(options '{"type":"string"}')" "$(succeeded '"{\"n\":1}"')"
	filter 0
	equal "$(events result '.output | type')" string
	filter 4 schema.json

	stream "$(succeeded '"\"42\""')"
	agent-validate string.json <in.jsonl >once.jsonl
	mv once.jsonl in.jsonl
	filter 0 string.json
	equal "$(events result '[.output, .verified]')" '["42",[{"kind":"schema"}]]'
}

@test "a failed result is forwarded as it is" {
	failed='{"type":"result","status":"timeout","exit_code":6,"error":{"category":"runtime","code":"TIMEOUT","message":"late","retryable":true}}'
	stream "$failed"
	filter 6 schema.json
	equal "$output" "$failed"
	filter 6
}

@test "a stream that does not end in a result is incomplete" {
	: >in.jsonl
	filter 4 schema.json
	equal "$(events result .error.code)" INCOMPLETE_STREAM
	stream "$(succeeded '{"n":1}')" '{"type":"custom"}'
	filter 4 schema.json
	equal "$(events result .error.code)" INCOMPLETE_STREAM
}

@test "a bad flag, schema or event ends in a failed result" {
	stream "$(succeeded '{"n":1}')"
	filter 2 --nope schema.json
	filter 2 --output basic schema.json
	filter 2 schema.json data.json
	filter 2 missing.json
	equal "$(events result .error.code)" BAD_SCHEMA
	stream "$(options '{"type":7}')" "$(succeeded 1)"
	run -2 --separate-stderr agent-validate <in.jsonl
	contains "$(events result .error.message)" "the stream's schema: /type: not a valid schema"
	stream 'not an event'
	filter 2 schema.json
}

@test "a stream's own schema reads files only through --resolve" {
	for reference in schema.json "file://$PWD/schema.json" https://example.com/schema.json; do
		stream "$(options "{\"\$ref\":\"$reference\"}")" "$(succeeded '{"n":1}')"
		filter 2
	done
	filter 0 --resolve https://example.com/=.
}
