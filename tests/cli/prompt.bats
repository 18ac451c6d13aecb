#!/usr/bin/env bats
# shellcheck disable=SC2016 # $ref and $(id) are meant as text
load helpers

PNG='\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR\xff\xfe'
SUCCESS='{"type":"result","status":"succeeded","exit_code":0,"output":"4","seq":9,"steps":3}'

# content ARGUMENT...: the user's content, as JSON.
content() { agent-prompt "$@" | jq -c 'select(.role == "user") | .content'; }
types() { jq -r .type <<<"$output" | xargs; }

# refused PART ARGUMENT...: exit 2, one line on stderr, and nothing but a failed result on stdout.
refused() {
	run -2 --separate-stderr agent-prompt "${@:2}"
	equal "$(types)" result
	equal "$(events result '[.status, .exit_code]')" '["failed",2]'
	contains "$(events result .error.message)" "$1"
	# shellcheck disable=SC2154 # set by bats
	equal "${#stderr_lines[@]}" 1
}

@test "a task is one user message whose content is a string" {
	run -0 agent-prompt -m 'Say "hi" ✓'
	equal "$(jq -c 'del(.ts)' <<<"$output")" \
		'{"type":"message","v":1,"seq":1,"role":"user","content":"Say \"hi\" ✓"}'
}

@test "files, stdin and -m are joined in the order given" {
	echo two >a
	echo five >./-b
	equal "$(content -m one a - --message=four /dev/null -- -b <<<three)" \
		'"one\n\ntwo\n\nthree\n\nfour\n\nfive"'
}

@test "stdin is read only when it is named, or nothing else is the task" {
	echo file >task
	equal "$(content <<<piped)" '"piped"'
	equal "$({ content -m flag && content task && cat; } <<<unread | xargs)" 'flag file unread'
}

@test "a task reads the same however it was saved" {
	local saved
	for saved in '  a\n\nb' '  a\n\nb\n' '\xef\xbb\xbf  a\r\n\r\nb\r\n' '\n \t\r\n  a\n\nb \n\n\n'; do
		printf %b "$saved" >task
		equal "$(content task)" '"  a\n\nb"'
		equal "$(content -m "$(<task)")" '"  a\n\nb"'
		equal "$(agent-prompt --system task -m x | jq -c 'select(.role == "system").content')" \
			'"  a\n\nb"'
	done
}

@test "an empty prompt is refused" {
	printf '\xef\xbb\xbf \r\n\n' >blank
	echo rules >system
	refused 'stdin: the prompt is empty' </dev/null
	refused 'blank: the prompt is empty' blank
	refused 'prompt is empty' -m '' --system system
	refused 'prompt is empty' -m '{{a}}' --var 'a= '
	refused 'prompt is empty' --file blank </dev/null
}

@test "a file that cannot be read is named, and nothing of the prompt is written" {
	mkdir folder
	echo rules >system
	local flag
	for flag in -- --file --system --schema --after; do
		refused 'absent: No such file' --system system -m hi "$flag" absent
		refused 'folder: Is a directory' --system system -m hi "$flag" folder
	done
}

@test "text that is not UTF-8 is refused, in files and arguments" {
	printf 'ok\ncaf\xe9\n' >latin
	printf 'a\0b\0' >wide
	refused 'latin: line 2 is not UTF-8' latin
	refused 'latin: line 2 is not UTF-8' -m hi --system latin
	refused 'wide: holds NUL bytes' wide
	refused 'wide: is binary' -m hi --file wide
	refused 'is not UTF-8' -m $'caf\xe9'
	refused 'is not UTF-8' -m $'a\xc0\x80b'
	refused 'is not UTF-8' -m '{{a}}' --var $'a=caf\xe9'
}

@test "an attachment's bytes that are not UTF-8 are replaced, unless it is binary" {
	printf 'ok\r\ncaf\xe9 \xc0\x80 \e[1m\n' >latin
	content --file latin | jq -e '.[0].text | test("^ok\ncaf\ufffd \ufffd+ \u001b.1m\n$")'
	seq 5000 | gzip | tr -d '\0' >packed
	refused 'packed: is binary' -m hi --file packed
}

@test "stdin cannot be named twice" {
	local other
	for other in - /dev/stdin --file=- --system=- --schema=- --after=- --file=/dev/fd/0; do
		refused 'stdin is named more than once' - "$other" <<<hi
	done
}

@test "a bad flag ends in a failed result" {
	refused 'unknown option --fil' --fil x
	refused '-m needs a value' -m
}

@test "attachments follow the task, and an image is known by its contents" {
	printf '\xef\xbb\xbf\none\r\ntwo\r\n' >notes.png
	printf %b "$PNG" >shot.txt
	run -0 content -m Look --file notes.png --file shot.txt
	equal "$(jq -c '.[0], .[1], (.[2] | del(.data))' <<<"$output")" '{"type":"text","text":"Look"}
{"type":"file","name":"notes.png","text":"\none\ntwo\n"}
{"type":"image","name":"shot.txt","media_type":"image/png"}'
	jq -r '.[2].data' <<<"$output" | base64 -d | cmp - shot.txt
}

@test "an attachment alone is a prompt" {
	printf %b "$PNG" >shot
	equal "$(content --file shot </dev/null | jq -c 'map(.type)')" '["image"]'
	equal "$(content --file shot <<<Describe | jq -c 'map(.type)')" '["text","image"]'
	equal "$(content --file - <<<log)" '[{"type":"file","name":"stdin","text":"log\n"}]'
}

@test "an attachment's name is the same in every checkout and on every run" {
	mkdir src
	touch src/a top "$T/far"
	ln -s work "$T/link"
	run -0 content -m hi --file .//src/a --file "$PWD/src/a" --file "$T/link/top" \
		--file "$T/far" --file <(echo pipe) --file /dev/fd/7 7<top
	equal "$(jq -r '.[1:][].name' <<<"$output" | xargs)" 'src/a src/a top far attachment-5 attachment-6'
	equal "$(jq -r '.[5].text' <<<"$output")" pipe
}

@test "attachments are limited in all, and endless input is refused" {
	head -c 1M /dev/zero | tr '\0' a >small
	truncate -s 99M large
	refused 'large: is binary' -m hi --file small --file large
	truncate -s +1 large
	refused 'large: takes the attachments past the limit of 100 MiB' -m hi --file small --file large
	refused 'limit of 100 MiB' /dev/zero
}

@test "--system comes before the user's message" {
	echo 'Be brief.' >system
	run -0 agent-prompt -m hi --system system
	equal "$(events message '[.seq, .role, .content]')" '[1,"system","Be brief."]
[2,"user","hi"]'
	run -0 agent-prompt -m hi --system /dev/null
	equal "$(events message .role)" user
}

@test "--var fills the task once, and values stay text" {
	local value='{{b}} $(id) \1 & %s a=b' other='${{ x.y }} {{}} {{1}} {{a'
	echo "{{a}}|{{ b }}|{{{ab}}}|$other" >task
	equal "$(content task --var "a=$value" --var b=old --var b= --var ab=é | jq -r .)" \
		"$value||{é}|$other"
}

@test "--var leaves attachments and the system prompt alone, as its absence does the task" {
	echo '{{a}} {{z}}' >text
	run -0 agent-prompt -m '{{a}}' --var a=1 --file text --system text
	equal "$(events message '.content | if type == "array" then map(.text) else . end')" '{{a}} {{z}}
["1","{{a}} {{z}}\n"]'
	equal "$(content text)" '"{{a}} {{z}}"'
}

@test "--var refuses an unfilled placeholder, a bad name, and a task that it makes too large" {
	echo '{{a}} {{other}}' >task
	refused 'task: {{other}} has no value; add --var other=VALUE' task --var a=1
	refused 'expected NAME=VALUE' task --var a
	refused 'expected NAME=VALUE' task --var =1
	printf '{{a}}%.0s' {1..20000} >task
	refused 'limit of 100 MiB' task --var "a=$(printf %100000s .)"
}

@test "--schema comes first, with its numbers as they were written" {
	printf '\xef\xbb\xbf{"maximum":\r\n 9007199254740993.0}' >schema.json
	run -0 agent-prompt -m hi --schema schema.json
	equal "$(types)" 'options message'
	contains "${lines[0]}" '"schema":{"maximum":9007199254740993.0}}'
	run -0 agent-prompt -m hi --schema - <<<false
	equal "$(events options .schema)" false
}

@test "--schema carries the files that it refers to, and no local path" {
	mkdir schemas
	echo '{"items": {"$ref": "item.json"}}' >schemas/list.json
	echo '{"type": "integer"}' >schemas/item.json
	run -0 agent-prompt -m hi --schema "$PWD/schemas/list.json"
	refute contains "$(events options .)" "$T"
	events options .schema >bundle.json
	rm -r schemas
	run -0 agent-validate --document bundle.json <<<'[1]'
	run -1 agent-validate --document bundle.json <<<'["a"]'
}

@test "a bad schema is refused" {
	local schema
	for schema in '' '{"type":' '{"type": "text"}' '{"$ref": "absent.json"}' null; do
		echo "$schema" >bad.json
		refused bad.json -m hi --schema bad.json
		equal "$(events result .error.code)" BAD_SCHEMA
	done
}

@test "--after forwards the stream unchanged, drops its result and numbers on" {
	printf '%s\n' '{"role": "user", "type": "message", "content": "2+2"}' \
		'{"type":"novel","n":1.50000000000000000001}' "$SUCCESS" >earlier
	run -0 agent-prompt --after earlier <<<'And 3+3?'
	equal "$(head -n 2 <<<"$output")" "$(head -n 2 earlier)"
	equal "$(tail -n +3 <<<"$output" | jq -c '[.seq, .content]')" '[10,"And 3+3?"]'
}

@test "--after forwards live, and reads files only when the earlier run has ended" {
	# shellcheck disable=SC2094 # the first stage waits for the second's output
	{
		echo '{"type":"delta","kind":"text","text":"x"}'
		eventually test -s out
		echo 'written late' >task
		echo "$SUCCESS"
	} | agent-prompt --after - task >out
	equal "$(jq -r .type out | xargs)" 'delta message'
	equal "$(events message .content out)" 'written late'
}

@test "--after passes a failed result on, and does no work" {
	local failed='{"type":"result","status":"timeout","exit_code":6}'
	run -6 agent-prompt --after - absent <<<"$failed"
	equal "$output" "$failed"
}

@test "--after needs a result at the end" {
	local stream
	for stream in '' '{"type":"delta"}\n' "$SUCCESS"'\n{"type":"delta"}\n' '{"type":"resu'; do
		run -4 --separate-stderr agent-prompt --after - -m next < <(printf %b "$stream")
		equal "$(events result .error.code)" INCOMPLETE_STREAM
		equal "$(events message .)" ''
	done
	refused 'one JSON event a line' --after - -m next <<<'plain text'
}

@test "a failure after a successful run overrules its result" {
	refused 'absent: No such file' --after - absent <<<"$SUCCESS"
	equal "$(events result '[.steps, .output]')" '[3,null]'
	refused 'prompt is empty' --after - <<<"$SUCCESS"
}

@test "--after does not feed on its own output" {
	printf '%s\n' '{"type":"delta"}' "$SUCCESS" >stream
	run -2 sh -c 'agent-prompt --after stream -m next >>stream'
	contains "$output" 'stream is also the output'
}

@test "--after withdraws a schema that is still in force" {
	local set='{"type":"options","schema":false}' unset='{"type":"options","schema":null}'
	run -0 agent-prompt --after <(printf '%s\n' "$set" '{"type":"options"}' "$SUCCESS") -m next
	equal "$(types)" 'options options options message'
	equal "$(jq -c 'del(.v, .seq, .ts)' <<<"${lines[2]}")" "$unset"
	run -0 agent-prompt --after <(printf '%s\n' "$set" "$unset" "$SUCCESS") -m next
	equal "$(types)" 'options options message'
	run -0 agent-prompt --after <(printf '%s\n' "$set" "$SUCCESS") -m next --schema - <<<true
	equal "$(events options .schema | xargs)" 'false true'
}

@test "a full disk is exit 4, and a closed pipe ends a wait for input with 141" {
	run -4 sh -c 'agent-prompt -m hi >/dev/full'
	contains "$output" 'No space left'
	mkfifo silent
	run -141 bash -c 'set -o pipefail; agent-prompt 0<>silent | true'
	equal "$output" ''
}

@test "a signal while reading ends in a cancelled result, with no part of the task" {
	local pid code=0 writer
	mkfifo task
	agent-prompt task >out 3>&- &
	pid=$!
	exec {writer}>task
	echo 'half a task' >&"$writer"
	kill "$pid"
	exec {writer}>&-
	wait "$pid" || code=$?
	equal "$code" 143
	equal "$(jq -c '[.type, .status, .exit_code]' out)" '["result","cancelled",130]'
}
