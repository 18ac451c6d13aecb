#!/usr/bin/env bats
# shellcheck disable=SC2016 # $TMPDIR and backquotes reach the tools as they are
load helpers

LAUNCHER=()

teardown() {
	chmod u+w "$T/work"
	common_teardown
}

# Makes modes bind the calls that follow, even for root.
obey_modes() { ((EUID != 0)) || LAUNCHER=(setpriv '--bounding-set=-dac_override,-dac_read_search'); }

# call TOOL ARGUMENTS [FLAG]...: runs one call, whose arguments are a jq expression. Leaves the
# stream in $output, and the result in OUTCOME and TEXT.
call() {
	jq -cn --arg name "$1" "{type: \"tool_call\", id: \"c\", name: \$name, arguments: ($2)}" >"$T/call"
	run -0 "${LAUNCHER[@]}" agent-tools "${@:3}" <"$T/call"
	TEXT=$(events tool_result '.status + ":" + (.content | strings // (.[].text | strings))')
	OUTCOME=${TEXT%%:*} TEXT=${TEXT#*:}
}

hint() { events tool_result .hint; }

# works TOOL ARGUMENTS [FLAG]...
works() {
	call "$@"
	equal "$OUTCOME: $TEXT" "ok: $TEXT"
}

# fails PART TOOL ARGUMENTS [FLAG]...
fails() {
	call "${@:2}"
	equal "$OUTCOME: $TEXT" "error: $TEXT"
	contains "$TEXT" "$1"
	equal "${#lines[@]}" 2 # the tools and the result, with no file event between
}

change() { events file_change '"\(.change) \(.path) +\(.added) -\(.removed)"'; }

# holds FILE BYTES, with escapes.
holds() { diff <(od -c "$1") <(printf %b "$2" | od -c); }

# edits BEFORE ARGUMENTS AFTER
edits() {
	printf %b "$1" >file
	works edit_file "{path: \"file\"} + $2"
	holds file "$3"
}

@test "read_file gives the text, and reports the read" {
	printf '\xef\xbb\xbfone\r\n\tcaf\xe9 ✓' >file
	works read_file '{path: "file"}'
	equal "$(events tool_result '.content | tojson')" '"one\r\n\tcaf� ✓"'
	equal "$(events file_read '[.id, .path]')" '["c","file"]'
	: >file
	works read_file '{path: "file"}'
	equal "$TEXT" '[the file is empty]'
}

@test "read_file counts offset and limit in lines" {
	printf '1\n2\n3\n4' >file
	works read_file '{path: "file", offset: 2, limit: 2}'
	equal "$TEXT" $'2\n3\n[lines 2-3 shown; to go on, use offset=4]'
	works read_file '{path: "file", offset: 4, limit: 1}'
	equal "$TEXT" 4
	works read_file '{path: "file", offset: 0, limit: 0}'
	equal "$TEXT" "$(<file)"
	fails 'line count is 4' read_file '{path: "file", offset: 5}'
	echo >>file
	fails 'line count is 4' read_file '{path: "file", offset: 5}'
	fails 'from 1 up' read_file '{path: "file", offset: -1}'
}

@test "read_file pages through a long file, and loses nothing" {
	local offset=1 pages=0
	seq -f 'line %g ✓' 6000 >file
	while [[ -n $offset ]]; do
		works read_file "{path: \"file\", offset: $offset}"
		(($(wc -c <<<"$TEXT") <= 28000 && ++pages))
		grep -v '^\[' <<<"$TEXT" >>seen
		offset=$(sed -n 's/^\[.*offset=\([0-9]*\)\]$/\1/p' <<<"$TEXT")
	done
	cmp file seen
	equal "$pages" 4
}

@test "read_file cuts a very long line between characters, and goes on after it" {
	python3 -c 'print("first\nx" + "✓" * 100000 + "\nlast")' >file
	works read_file '{path: "file"}'
	contains "$TEXT" $'first\n[lines 1-1 shown'
	works read_file '{path: "file", offset: 2}'
	contains "$TEXT" $'✓\n[line 2 is too long'
	works read_file '{path: "file", offset: 3}'
	equal "$TEXT" last
	head -c 20000 /dev/zero | tr '\0' '\351' >file
	works read_file '{path: "file"}'
	contains "$TEXT" 'line 1 is too long'
	(($(wc -c <<<"$TEXT") <= 28000))
}

@test "read_file reads no more of a huge file than it needs" {
	seq 20000 >file
	truncate -s 100G file
	works read_file '{path: "file", offset: 19999, limit: 1}'
	contains "$TEXT" $'19999\n[lines'
}

@test "read_file gives an image as an image, up to a limit" {
	printf '\x89PNG\r\n\x1a\n\x00\x00\x00\x0dIHDR' >shot
	works read_file '{path: "shot"}'
	equal "$(events tool_result '.content[].media_type | strings')" image/png
	events tool_result '.content[].data | strings' | base64 -d | cmp - shot
	truncate -s 4M shot
	fails 'larger than the limit' read_file '{path: "shot"}'
}

@test "read_file says why it cannot read" {
	printf 'ELF\0\1' >program
	printf '\xff\xfea\0' >wide
	ln -s loop loop
	fails 'cannot read absent: No such file' read_file '{path: "absent"}'
	fails 'program is a binary file' read_file '{path: "program"}'
	fails 'wide is UTF-16' read_file '{path: "wide"}'
	fails 'a part of the path is a file' read_file '{path: "wide/x"}'
	fails 'symbolic links' read_file '{path: "loop"}'
}

@test "no tool waits on a FIFO or a device, or takes a directory for a file" {
	local tool rest
	local -A more=([write_file]='content: "x"' [edit_file]='old: "a", new: "b"' [glob]='pattern: "a"' [grep]='pattern: "a"')
	mkfifo fifo
	mkdir folder
	for tool in read_file write_file edit_file glob grep; do
		rest=${more[$tool]:-}
		fails 'fifo is a FIFO' "$tool" "{path: \"fifo\", $rest}"
		fails '/dev/zero is a device' "$tool" "{path: \"/dev/zero\", $rest}"
		fails 'U+0000' "$tool" "{path: \"folder\\u0000x\", $rest}"
		[[ $tool == g* ]] || fails 'folder is a folder' "$tool" "{path: \"folder\", $rest}"
	done
	works grep '{pattern: "a"}'
}

@test "paths inside the workspace come back relative to it" {
	local path
	mkdir src
	ln -s work "$T/link"
	for path in ./src//a "$PWD/src/a" ../work/src/../src/a "$T/link/src/a"; do
		works write_file "{path: \"$path\", content: \"x\"}" --sandbox none
		equal "$(events file_change .path)" src/a
		works grep "{path: \"${path%a}\", pattern: \"x\"}" --sandbox none
		equal "$TEXT" src/a:1:x
	done
	fails 'cannot read src/new/b:' read_file "{path: \"$PWD/src/new/b\"}"
}

@test "\$TMPDIR/ is the run's temporary directory, whose real name is never shown" {
	run -0 agent-tools < <(jq -cn '
		["write_file", {path: "$TMPDIR/d/log", content: "kept"}],
		["read_file", {path: "$TMPDIR/d/log"}],
		["grep", {path: "$TMPDIR/d", pattern: "k"}],
		["write_file", {path: "$TMPDIR/d/log/x", content: ""}] |
		{type: "tool_call", id: "c", name: .[0], arguments: .[1]}')
	equal "$(events tool_result '.content | rtrimstr("\n")')" 'Created $TMPDIR/d/log (+1 -0 lines)
kept
$TMPDIR/d/log:1:kept
cannot write $TMPDIR/d/log/x: Not a directory; a part of the path is a file'
	equal "$(ls -A)" ''
}

@test "write_file creates directories, and writes the bytes it is given" {
	umask 027
	works write_file '{path: "a/b/-c", content: "one\r\n\u0000✓"}'
	holds a/b/-c 'one\r\n\0✓'
	equal "$(change)" 'create a/b/-c +2 -0'
	equal "$(stat -c %a a/b a/b/-c | xargs)" '750 640'
	works write_file '{path: "a/b/-c", content: ""}'
	holds a/b/-c ''
	equal "$(change)" 'modify a/b/-c +0 -2'
	equal "$(ls -A a/b)" -c
	fails 'names a folder' write_file '{path: "new/", content: ""}'
	[[ ! -e new ]]
}

@test "a change replaces the file whole, and keeps its mode and the links to it" {
	local before
	echo old >real
	chmod 751 real
	ln -s real link
	ln -s later dangling
	exec {before}<real
	works edit_file '{path: "link", old: "old", new: "new"}'
	equal "$(cat <&"$before") $(<real) $(stat -c %a real) $(readlink link)" 'old new 751 real'
	works write_file '{path: "dangling", content: "made"}'
	equal "$(<later) $(readlink dangling)" 'made later'
}

@test "a change does not reach a file's other hard links, and says so" {
	echo old >"$T/store"
	ln "$T/store" file
	works write_file '{path: "file", content: "new"}'
	contains "$TEXT" 'hard links keep the old contents'
	equal "$(<file) $(<"$T/store")" 'new old'
}

@test "a read-only file, or one past the limit, is left alone" {
	echo old >file
	chmod 444 file
	fails 'file is read-only (mode 444)' write_file '{path: "file", content: "new"}'
	fails 'file is read-only' edit_file '{path: "file", old: "old", new: "new"}'
	holds file 'old\n'
	truncate -s 257M huge
	fails 'limit of 256 MiB' edit_file '{path: "huge", old: "old", new: "new"}'
}

@test "a write that fails halfway leaves the old file, and nothing else" {
	local grow='{path: "file", old: "x", new: ("y" * 1000), all: true}'
	printf 'x%.0s' {1..1000} | tee file >"$T/before"
	trap '' XFSZ
	ulimit -Sf 200
	fails 'cannot write file: File too large' edit_file "$grow"
	chmod 555 .
	obey_modes
	fails 'cannot write file: File too large' edit_file "$grow" --sandbox none
	cmp file "$T/before"
	equal "$(ls -A)" file
}

@test "a file that is writable in a directory that is not is written in place" {
	echo 'old text' >file
	chmod 555 .
	obey_modes
	works edit_file '{path: "file", old: "old", new: "much longer"}' --sandbox none
	holds file 'much longer text\n'
	works write_file '{path: "file", content: "short"}' --sandbox none
	holds file short
	fails 'Permission denied' write_file '{path: "new", content: ""}' --sandbox none
	equal "$TEXT" 'cannot write new: Permission denied'
}

@test "a refusal by the sandbox is called that, in either tier" {
	mkdir src
	echo old | tee file >"$HOME/private"
	for AGENT_SANDBOX_TIER in '' landlock; do
		export AGENT_SANDBOX_TIER
		fails sandbox read_file "{path: \"$HOME/private\"}"
		fails sandbox grep "{path: \"$HOME/private\", pattern: \"old\"}"
		fails sandbox edit_file '{path: "file", old: "old", new: "new"}' --writable src
		fails sandbox write_file '{path: "new/file", content: "new"}' --writable src
		works write_file '{path: "src/new/file", content: "new"}' --writable src
	done
	holds file 'old\n'
}

@test "line counts are those of a shortest diff" {
	printf '%s\n' a b c a b b a >file
	works write_file '{path: "file", content: "c\nb\na\nb\na\nc\n"}'
	equal "$(change)" 'modify file +2 -3'
	works write_file '{path: "file", content: "c\nb\na\nb\na\nc"}'
	equal "$(change)" 'modify file +1 -1'
	works write_file '{path: "file", content: "c\nb\na\nb\na\nc"}'
	equal "$(change)" 'modify file +0 -0'
	works edit_file '{path: "file", old: "c\nb\na", new: "c\nb\nnew\na"}'
	equal "$(change)" 'modify file +1 -0'
}

@test "line counts stay true when much of a large file moves" {
	seq 0 29999 | sed 's/$/\n}/' >file
	works write_file '{path: "file", content: ([range(5000; 30000), range(5000) | "\(.)\n}\n"] | add)}'
	equal "$(change)" 'modify file +10000 -10000'
}

@test "an edit changes nothing but what was asked" {
	edits '\xef\xbb\xbfa\n\0\xe9\xc0\x80 b \nc' '{old: "b", new: "$1\\&"}' '\xef\xbb\xbfa\n\0\xe9\xc0\x80 $1\\& \nc'
	edits '\xef\xbb\xbfa\n' '{old: "a", new: "b"}' '\xef\xbb\xbfb\n'
	edits 'a\0b' '{old: "\u0000", new: ""}' 'ab'
	edits 'a.*b' '{old: "a.*b", new: ""}' ''
}

@test "an edit keeps each line's ending, whichever kind it is written with" {
	edits 'a\r\nb\r\nc\r\n' '{old: "a\nb", new: "x\ny\nz"}' 'x\r\ny\r\nz\r\nc\r\n'
	edits 'a\r\nb' '{old: "b", new: "b\nc"}' 'a\r\nb\r\nc'
	edits 'a\r\nb\r\n' '{old: "\nb", new: ""}' 'a\r\n'
	edits 'a\r\nb\r\n' '{old: "a", new: "x\r\ny"}' 'x\r\ny\r\nb\r\n'
	edits 'a\nb\n' '{old: "a\r\nb", new: "x\r\ny"}' 'x\ny\n'
	edits 'a\nb\r\nc\nd\r\n' '{old: "a\nb\nc\nd\n", new: "a\nc\nd\n"}' 'a\nc\nd\r\n'
	edits 'a\r\nb\nc\r\n' '{old: "a\nb\nc", new: "a\nnew\nb\nc"}' 'a\r\nnew\nb\nc\r\n'
	edits 'a\r\r\nb\rc\n' '{old: "c", new: "d"}' 'a\r\r\nb\rd\n'
}

@test "an edit that spells out carriage returns can remove them" {
	edits 'a\r\nb\r\n' '{old: "\r\n", new: "\n", all: true}' 'a\nb\n'
}

@test "several matches are refused with their lines, unless all are wanted" {
	printf 'x\ny\r\nx y\naaa' >file
	fails 'matches 2 times in file, at lines 1, 3;' edit_file '{path: "file", old: "x", new: "z"}'
	fails 'matches 2 times' edit_file '{path: "file", old: "aa", new: "z"}'
	holds file 'x\ny\r\nx y\naaa'
	works edit_file '{path: "file", old: "x", new: "xx", all: true}'
	holds file 'xx\ny\r\nxx y\naaa'
	contains "$TEXT" '2 matches replaced'
	yes x | head -n 500 >file
	fails '500 times in file, at lines 1, 2,' edit_file '{path: "file", old: "x", new: "z"}'
	contains "$TEXT" '19, 20, ...;'
}

@test "with no match, an edit shows the nearest text" {
	printf 'int x;\n\nif (ready) {\n\tlaunch(now);\n}\nint y;\n' >file
	fails $'at line 3 but for indentation or other whitespace; copy it exactly:\nif (ready) {\n\tlaunch(now);' \
		edit_file '{path: "file", old: "if (ready) {\n    launch(now);", new: ""}'
	fails $'nearest text starts at line 3:\nif (ready) {\n\tlaunch(now);' \
		edit_file '{path: "file", old: "If (ready) {\n\tlaunch(now);", new: ""}'
	fails '`new` is already at line 4' edit_file '{path: "file", old: "go()", new: "launch(now)"}'
	fails 'Read the file' edit_file '{path: "file", old: "unrelated", new: ""}'
	fails 'Read the file' edit_file '{path: "file", old: "   ", new: ""}'
	fails 'not UTF-8' edit_file '{path: "file", old: "caf\ufffd", new: ""}'
	: >file
	fails 'not found in file' edit_file '{path: "file", old: "x", new: ""}'
}

@test "an edit that makes no sense is refused" {
	echo a >file
	fails '`old` is empty' edit_file '{path: "file", old: "", new: "b"}'
	fails 'use write_file' edit_file '{path: "absent", old: "", new: "b"}'
	fails 'are the same' edit_file '{path: "file", old: "a", new: "a"}'
	fails 'No such file' edit_file '{path: "absent", old: "a", new: "b"}'
	[[ ! -e absent ]]
}

@test "several edits are made in order, and all or none of them" {
	edits 'a b\r\nb c\r\n' '{edits: [{old: "a", new: "x\ny"}, {old: "y b", new: "z"}, {old: "c", new: ""}]}' 'x\r\nz\r\nb \r\n'
	equal "$(change)" 'modify file +3 -2'
	edits 'a a b' '{old: "", edits: [{old: "a", new: "c", all: true}, {old: "b", new: "d"}]}' 'c c d'
	edits 'a a' '{old: "a", new: "b", edits: [], expected_replacements: 2}' 'b b'
	printf 'one\nlaunch(now);\n' >file
	fails 'edit 2 of 2: an earlier edit' edit_file '{path: "file", edits: [{old: "one", new: "1"}, {old: "one", new: "2"}]}'
	# The excerpt is of the file, and not of what the first edit made of it.
	fails $'line 2:\nlaunch(now);' edit_file '{path: "file", edits: [{old: "now", new: "no\nw"}, {old: "launch(x)", new: ""}]}'
	fails 'not both' edit_file '{path: "file", old: "one", new: "1", edits: [{old: "now", new: "2"}]}'
	fails 'both `old` and `new`' edit_file '{path: "file", old: "one"}'
	fails 'matches 3 times' edit_file '{path: "file", old: "n", new: "", expected_replacements: 2}'
	holds file 'one\nlaunch(now);\n'
}

@test "an edit that only looks right is not made, and the real line is shown" {
	printf '# Help\n\n1. Press “Save”\xc2\xa0once.\n' >file
	fails 'not found' edit_file '{path: "file", old: "Press \"Save\" once", new: "x"}'
	contains "$(hint)" 'line 3 differs'
	contains "$(hint)" $'1. Press “Save”\xc2\xa0once. (in JSON: "Press \\u201cSave\\u201d\\u00a0once")'
}

@test "a name that only looks right is not opened, and the real one is shown" {
	mkdir Docs
	touch $'Docs/cafe\xcc\x81 1\xe2\x80\xafPM.txt' README.md
	fails 'No such file' read_file '{path: "docs/café 1 PM.txt"}'
	contains "$(hint)" '"Docs/cafe\u0301 1\u202fPM.txt"'
	fails 'No such file' grep '{pattern: "x", path: "DOCS"}'
	contains "$(hint)" 'exists: Docs]'
	fails 'No such file' read_file '{path: "README.txt"}'
	equal "$(hint)" null
	works write_file '{path: "readme.md", content: ""}'
	contains "$(hint)" 'exists: README.md]'
}

@test "read_file can number its lines" {
	printf 'a\nb\nc\nd\n' >file
	works read_file '{path: "file", offset: 2, end_line: 3, line_numbers: true}'
	equal "$TEXT" $'2\tb\n3\tc\n[lines 2-3 shown; to go on, use offset=4]'
}

@test "run_command starts in its workdir, or does not run" {
	mkdir src
	works run_command '{command: "touch made", workdir: "src"}'
	[[ -e src/made ]]
	works run_command '{command: "[[ . -ef $TMPDIR ]]", workdir: "$TMPDIR"}'
	fails 'cannot enter the workdir Src: No such file' run_command '{command: "touch made", workdir: "Src"}'
	fails 'Not a directory' run_command '{command: "touch made", workdir: "src/made"}'
	[[ ! -e made ]]
}

make_tree() {
	git init -q .
	mkdir -p src/deep 'app/[id]' build .github
	echo build/ >.gitignore
	echo needle | tee -- z.c -x.c é.h src/{b.c,a.h,deep/c.c} 'app/[id]/p.js' build/o.c .github/ci.yml \
		.git/needle.c >/dev/null
}

# lists ARGUMENTS FILE...
lists() {
	works glob "$1"
	equal "$TEXT" "$(printf '%s\n' "${@:2}")"
}

@test "glob lists hidden files in order, but not .git or what it ignores" {
	make_tree
	lists '{pattern: "*"}' -x.c .github/ci.yml .gitignore 'app/[id]/p.js' src/{a.h,b.c,deep/c.c} z.c é.h
	lists '{pattern: "*", path: "build"}' build/o.c
	works glob '{pattern: "*.rs"}'
	contains "$TEXT" 'no files match'
	contains "$TEXT" 'to search inside files, use grep'
}

@test "glob knows the usual patterns" {
	make_tree
	lists '{pattern: "*.c"}' -x.c src/b.c src/deep/c.c z.c
	lists '{pattern: "./*.c"}' -x.c z.c
	lists '{pattern: "src/*.{c,h}"}' src/a.h src/b.c
	lists '{pattern: "src/**/*.c"}' src/b.c src/deep/c.c
	lists '{pattern: "src/deep/"}' src/deep/c.c
	lists '{pattern: "?.h"}' src/a.h é.h
	lists '{pattern: "[!a-c].c"}' z.c
	lists '{pattern: "app/[id]/*"}' 'app/[id]/p.js'
	lists '{pattern: "-x*"}' -x.c
	lists '{pattern: "deep/*", path: "src"}' src/deep/c.c
	lists '{pattern: "src/*.c", path: "src/"}' src/b.c
	lists "{pattern: \"$(pwd -P)/src/*.h\"}" src/a.h
	fails 'not a valid glob' glob '{pattern: "*.{c"}'
	fails 'cannot read absent' glob '{pattern: "*", path: "absent"}'
}

@test "grep gives path, line and text in order, from the same files" {
	make_tree
	printf 'x\r\nNeedle\r\n' >src/b.c
	printf 'needle\0' >binary
	works grep '{pattern: "needle"}'
	equal "$TEXT" "$(printf '%s:1:needle\n' -x.c .github/ci.yml 'app/[id]/p.js' src/{a.h,deep/c.c} z.c é.h)"
	works grep '{pattern: "(?i)^needle$", path: "src/b.c"}'
	equal "$TEXT" src/b.c:2:Needle
	works grep '{pattern: "absent"}'
	contains "$TEXT" 'no matches'
	fails 'unclosed group' grep '{pattern: "f("}'
	fails 'U+0000' grep '{pattern: "a\u0000"}'
}

# finds ARGUMENTS LINE...
finds() {
	works grep "$1"
	equal "$TEXT" "$(printf '%s\n' "${@:2}")"
}

@test "grep's glob picks among the files that are not ignored" {
	make_tree
	finds '{pattern: "needle", glob: "*.c", files_only: true}' -x.c src/b.c src/deep/c.c z.c
	finds '{pattern: "needle", glob: "*.{h,js}, !src", files_only: true}' 'app/[id]/p.js' é.h
	finds '{pattern: "NEEDLE", glob: "!deep/*", path: "src", ignore_case: true}' src/{a.h,b.c}:1:needle
	finds '{pattern: "needle", glob: "o.*", no_ignore: true, output_mode: "count"}' build/o.c:1
	works grep '{pattern: "needle", glob: "*.rs"}'
	contains "$(hint)" 'leaves out files that match, such as -x.c'
}

@test "grep gives context, and takes look-around and line breaks" {
	seq 9 >a
	printf '7:x\n3\n' >b
	finds '{pattern: "^[38]$", context: 1}' a-2-2 a:3:3 a-4-4 -- a-7-7 a:8:8 a-9-9 -- b-1-7:x b:2:3
	finds '{pattern: "3", path: "a", context: 1, after: 2}' a-2-2 a:3:3 a-4-4 a-5-5
	finds '{pattern: "7(?!:)"}' a:7:7
	finds '{pattern: "1\\n2"}' a:1:1 a:2:2
	finds '{pattern: "[38]", limit: 1}' a:3:3 '[there is more; narrow the pattern or the path]'
}

@test "grep shows a match far into a long line, and no secret's end" {
	printf '%s needle %s\n' "$(seq -s ' é' 2000)" "$(seq -s ' ' 2000)" >wide
	works grep '{pattern: "needle"}'
	[[ $TEXT == 'wide:1:[omitted start of long line ...] é19'??' '*'é2000 needle 1 2 '*'omitted end'* ]]
	((${#TEXT} < 500))
	printf '%s API_TOKEN=%s\n' "# $(seq -s ' ' 200)" "$(seq -s q 1000 1100)" >.env
	works grep '{pattern: "q1090", path: ".env"}'
	contains "$TEXT" 'API_TOKEN=[hidden key]'
	refute contains "$TEXT" q1090
}

@test "a search that finds nothing names the skipped files that match" {
	make_tree
	echo other | tee build/other.c "$T/work/.git/other" >/dev/null
	printf '\0other' >blob
	ln -s z.c link.txt
	works grep '{pattern: "other"}'
	contains "$(hint)" $':\nblob\nbuild/other.c\n]'
	works glob '{pattern: "src"}'
	contains "$(hint)" 'use the pattern src/**'
	works glob '{pattern: "/usr/*.h"}'
	contains "$(hint)" 'give the directory as `path`'
	works glob '{pattern: "*.txt"}'
	contains "$(hint)" $':\nlink.txt\n]'
	works grep '{pattern: "other"}' --env AGENT_REPEATABLE=1
	refute contains "$(hint)" build/
	run -0 agent-tools <<<'{"type":"tool_call","id":"c","name":"grep","arguments":{"pattern":"other"},"rules":{"deny":["build"]}}'
	contains "$(hint)" $':\nblob\n]'
}

@test "a .gitignore holds outside a repository, but not from above the workspace" {
	make_tree
	echo '*' >../.gitignore
	lists '{pattern: "[oz].c"}' z.c
	rm -rf .git
	lists '{pattern: "[oz].c"}' z.c
	works glob '{pattern: "[oz].c"}' --sandbox none
	equal "$TEXT" z.c
}

@test "grep takes no pattern or path for a flag, and reads no ripgrep config" {
	echo 'use --version here' >./-
	echo --invert-match >config
	export RIPGREP_CONFIG_PATH=$PWD/config
	works grep '{pattern: "--version", path: "-"}' --env RIPGREP_CONFIG_PATH
	equal "$TEXT" '-:1:use --version here'
}

@test "a search says when it could not read everything" {
	echo needle | tee open >shut
	chmod 000 shut
	obey_modes
	works grep '{pattern: "needle"}' --sandbox none
	contains "$TEXT" $'open:1:needle\n[some files or folders could not be read'
	fails 'cannot read shut: Permission denied' grep '{pattern: "needle", path: "shut"}' --sandbox none
}

@test "glob and grep stop when the reply is full" {
	seq -f '%0100g' 400 | xargs touch
	seq 200000 >numbers
	printf 'x%0100000d\n' 0 >wide
	works glob '{pattern: "*"}'
	contains "$TEXT" $'273\n[there is more'
	works grep '{pattern: "1"}'
	contains "$TEXT" '[there is more'
	(($(wc -c <<<"$TEXT") <= 28000))
	works grep '{pattern: "x"}'
	contains "$TEXT" wide:1:x000
	((${#TEXT} < 500))
}

@test "glob and grep say when ripgrep is missing" {
	fails 'ripgrep (rg) is not installed' grep '{pattern: "x"}' --env PATH=/absent
	fails 'ripgrep (rg) is not installed' glob '{pattern: "x"}' --env PATH=/absent
}
