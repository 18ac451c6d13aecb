#!/usr/bin/env bats
# agent-validate on plain JSON.
# shellcheck disable=SC2016,SC2154 # JSON Schema's keywords start with $; bats sets stderr

load helpers

setup() {
	common_setup
	echo '{"type": "object", "required": ["name"],
	       "properties": {"name": {"type": "string"}, "age": {"type": "integer"}}}' >person.json
}

# check STATUS SCHEMA DOCUMENT [FLAG]...
check() {
	printf '%s\n' "$2" >schema.json
	printf '%s\n' "$3" >doc.json
	run "-$1" agent-validate --document "${@:4}" schema.json doc.json
}

@test "valid documents print nothing, from files or stdin" {
	echo '{"name": "a"}' >a.json
	run -0 agent-validate --document person.json a.json - <<<'{"name": "b", "age": 3.0}'
	equal "$output" ""
	run -0 agent-validate --lines person.json <a.json
	equal "$output" ""
	run -0 agent-validate --lines - a.json <person.json
}

@test "--lines names the file, line and pointer of each fault, on stderr" {
	printf '%s\n' '{"name":"a"}' '' '{"name":"b","age":"3"}' '{"name":' '{"age":1.5}' >in.jsonl
	run -1 --separate-stderr agent-validate --lines person.json in.jsonl
	equal "$output" ""
	equal "$stderr" 'in.jsonl:3: /age: expected an integer, found the string "3"
in.jsonl:4: (root): expected JSON, found a syntax error at column 8: the text ends before its brackets are closed
in.jsonl:5: (root): expected the required property "name", found it missing
in.jsonl:5: /age: expected an integer, found the number 1.5'
}

@test "--document gives the line of each value at fault, in order" {
	check 1 '{"items": {"$ref": "person.json"}, "contains": {"const": 1}}' '
[
  {"name": "a \" ] }\\", "x": [[], {}]},
  {"name": "b",
   "age":
     true},
  7
]'
	equal "$output" 'doc.json:2: (root): expected at least 1 item that matches {"const":1}, found 0
doc.json:6: /1/age: expected an integer, found true
doc.json:7: /2: expected an object, found the number 7'
}

@test "a repeated key and a syntax error are faults, with their lines" {
	check 1 true $'{"a": 1,\n "b": 2,\n "a": 3}'
	contains "$output" 'doc.json:3: (root): '
	contains "$output" 'the key "a" appears twice'
	check 1 true $'[1,\n 2,\n]'
	contains "$output" 'doc.json:3: (root): expected JSON'
	check 1 true ''
}

@test "a byte order mark, CRLF, blank lines and a missing final newline change nothing" {
	printf '\xEF\xBB\xBF{\r\n"type": "integer"\r\n}' >schema.json
	printf '\xEF\xBB\xBF1\r\n\r\n \t\r\n"x"' >in.jsonl
	run -1 agent-validate --lines schema.json in.jsonl
	equal "$output" 'in.jsonl:4: (root): expected an integer, found the string "x"'
	printf '\xEF\xBB\xBF\r\n\r\n"x"' >doc.json
	run -1 agent-validate --document schema.json doc.json
	equal "$output" 'doc.json:3: (root): expected an integer, found the string "x"'
}

@test "a fault is one line of plain text, whatever the document holds" {
	check 1 '{"additionalProperties": {"type": "null"}}' '{"a/~\n\u001b[2J\u0000": "\u001b"}'
	equal "${#lines[@]}" 1
	contains "$output" 'doc.json:1: /a~1~0'
	refute contains "$output" $'\e'
}

@test "a file that cannot be read is exit 2, and the others are still checked" {
	echo '{}' >bad.json
	for mode in --document --lines; do
		run -2 agent-validate "$mode" person.json missing.json . bad.json
		contains "${lines[0]}" "missing.json: No such file"
		contains "${lines[1]}" "Is a directory"
		contains "${lines[2]}" "bad.json:1: (root)"
	done
}

@test "a bad invocation is exit 2, and writes no event" {
	for flags in '--lines' '--lines --document person.json' '--nope --lines person.json' \
		'--lines --draft 3 person.json' '--lines --resolve x person.json' '--lines -' \
		'--lines missing.json'; do
		# shellcheck disable=SC2086 # several words
		run -2 --separate-stderr agent-validate $flags </dev/null
		equal "$output" ""
		equal "${#stderr_lines[@]}" 1
	done
}

@test "a bad schema is exit 2, with its place" {
	check 2 $'{"properties": {\n"a": {"type": "strnig"}}}' 1
	contains "$output" 'schema.json:2: /properties/a/type: not a valid schema in draft 2020-12'
	check 2 '{"$defs": {"unused": {"minLength": -1}}}' 1
	contains "$output" '/$defs/unused/minLength'
	check 2 '{"pattern": "("}' 1
	contains "$output" 'schema.json:1: /pattern: not a usable regular expression'
	check 2 '{"$ref": "#/$defs/typo"}' 1
	contains "$output" '/$ref: there is no schema at "#/$defs/typo"'
	check 2 '{"$schema": "http://json-schema.org/draft-03/schema#"}' 1
	contains "$output" '/$schema: not draft 4, 6, 7, 2019-09 or 2020-12'
	check 2 '{"type": "string",}' 1
	contains "$output" 'schema.json: line 1, column 19'
	printf '\n{"title": 5}' >other.json
	check 2 '{"$ref": "other.json"}' 1
	contains "$output" 'other.json:2: /title: not a valid schema'
}

@test "the draft is that of \$schema, else --draft, else 2020-12" {
	check 1 '{"prefixItems": [false]}' '[1]'
	check 0 '{"prefixItems": [false]}' '[1]' --draft 7
	check 1 '{"type": "integer"}' 1.0 --draft 4
	check 0 '{"$schema": "http://json-schema.org/draft-06/schema#", "type": "integer"}' 1.0 --draft 4
}

@test "formats are asserted only on request" {
	check 0 '{"format": "date"}' '"2023-02-29"'
	check 1 '{"format": "date"}' '"2023-02-29"' --assert-format
	contains "$output" 'expected a string in the format "date"'
	check 0 '{"format": "idn-hostname"}' '"bücher.example"' --assert-format
}

@test "references find files beside the schema, whatever its identifier and the current folder" {
	mkdir -p 'my schemas/parts'
	echo '{"$ref": "../../person.json"}' >'my schemas/parts/one.json'
	echo '{"$ref": "parts/one.json"}' >'my schemas/plain.json'
	echo '{"$id": "https://example.com/a/b/named", "$ref": "parts/one"}' >'my schemas/named.json'
	cd "$HOME"
	for name in plain named; do
		run -1 agent-validate --lines "../work/my schemas/$name.json" <<<'{}'
		contains "$output" 'the required property "name"'
	done
}

@test "--resolve maps the longest prefix to a directory, which a reference cannot leave" {
	mkdir wide narrow
	echo true >wide/n.json
	echo false >narrow/n.json
	check 1 '{"$ref": "https://example.com/v1/n.json"}' 1 \
		--resolve https://example.com/v1/=narrow --resolve https://example.com/=wide
	check 0 '{"$ref": "https://example.com/n.json"}' 1 --resolve https://example.com=wide/
	check 2 '{"$ref": "https://example.com/%2e%2e/person.json"}' 1 --resolve https://example.com/=wide
}

@test "a reference to the network or to a pipe is refused" {
	check 2 '{"$ref": "https://example.com/schema.json"}' 1
	contains "$output" "nothing is fetched"
	contains "$output" "--resolve"
	mkfifo pipe.json
	check 2 '{"$ref": "pipe.json"}' 1
	contains "$output" "not a regular file"
}

@test "--output basic writes the specification's format, a line a document" {
	echo '{"$id": "https://example.com/s", "items": {"$ref": "#/$defs/a%20b"},
	       "$defs": {"a b": {"minimum": 3}}}' >schema.json
	run -1 --separate-stderr agent-validate --lines --output basic schema.json <<<$'[3]\n[3,2]'
	equal "$stderr" ""
	equal "$(jq -c '[.valid, .file, .line, .errors]' <<<"${lines[0]}")" '[true,"stdin",1,null]'
	equal "$(jq -c '.valid, .errors[]' <<<"${lines[1]}")" 'false
{"valid":false,"keywordLocation":"/items/$ref/minimum","absoluteKeywordLocation":"https://example.com/s#/$defs/a%20b/minimum","instanceLocation":"/1","error":"expected at least 3, found the number 2","line":2}'
	run -4 sh -c 'echo [] | agent-validate --lines --output basic schema.json >/dev/full'
}

@test "a cycle, deep nesting and a catastrophic pattern are refused" {
	check 2 '{"$defs": {"a": {"allOf": [{"$ref": "#"}]}}, "$ref": "#/$defs/a"}' 1
	contains "$output" "a reference cycle"
	check 2 true "$(printf '%.0s[' {1..2000})"
	contains "$output" "doc.json:1: no verdict: nested deeper than the limit of 512 levels"
	check 2 '{"not": {"pattern": "^(a+)+$"}}' '"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"'
	contains "$output" 'doc.json:1: no verdict: the pattern ^(a+)+$ reached its match limit'
}

@test "a huge uniqueItems gets a verdict, and a flood of faults is cut short" {
	check 1 '{"uniqueItems": true}' "[$(seq -s, 0 99999),7e0]"
	equal "$output" 'doc.json:1: (root): expected unique items, found the number 7e0 at both 7 and 100000'
	check 1 '{"items": {"type": "null"}}' "[$(seq -s, 1 5000)]"
	equal "${#lines[@]}" 1001
	contains "${lines[1000]}" "may have more faults"
}

@test "the official tests of remote references pass through the command" {
	need_data json-schema-test-suite
	for draft in 4 2020-12; do
		jq -r '.[] | (.schema | tojson), ([.tests[].data | tojson] | join("\t")),
			([.tests[].valid] | tojson)' "$DATA/tests/draft$draft/refRemote.json" >groups
		[[ -s groups ]]
		while read -r schema && read -r documents && read -r expected; do
			echo "$schema" >schema.json
			run agent-validate --lines --output basic --draft "$draft" \
				--resolve "http://localhost:1234/=$DATA/remotes" schema.json <<<"${documents//$'\t'/$'\n'}"
			verdicts=$(sed -E 's/^\{"valid":([a-z]+).*/\1/' <<<"$output" | paste -sd,)
			equal "$schema [$verdicts]" "$schema $expected"
		done <groups
	done
}

@test "real schemas accept their real documents" {
	need_data schema-bench
	for folder in "$DATA"/*/; do
		agent-validate --lines "$folder/schema.json" "$folder/instances.jsonl"
	done
}

@test "the manual names every flag" {
	flags=$(agent-validate --help | grep -oE -- '--[a-z-]+')
	contains "$flags" --assert-format
	for flag in $flags; do
		grep -qF -- "*$flag*" "$ROOT/doc/man/agent-validate.1.scd"
	done
}

@test "YAML is refused by name, as a schema, a reference or a document" {
	printf '# mine\ntype: object\n' | tee a.yaml >plain
	echo '{"$ref": "a.yaml"}' >refers.json
	echo '{"type": "object"}' | tee json.yml >s.json
	for files in 'a.yaml s.json' 'plain s.json' 'refers.json s.json' 's.json a.yaml'; do
		# shellcheck disable=SC2086 # two words
		run -2 agent-validate --document $files
		contains "$output" ': YAML is not supported'
	done
	run -2 agent-prompt -m hi --schema a.yaml
	contains "$output" 'a.yaml: YAML is not supported'
	run -1 agent-validate --document s.json <plain
	contains "$output" 'if this is YAML'
	agent-validate --document json.yml json.yml
}
