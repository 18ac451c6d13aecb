#!/usr/bin/env bats
# The worked examples of doc/make.md.
# bats file_tags=scripts
load helpers
load make

EXAMPLES=$ROOT/contrib/examples

setup() {
	common_setup
	git init -q -b main .
	mkdir src
	echo '#include "a.h"' >src/a.c
	echo 'int a(void);' >src/a.h
	echo 'int b = 1;' >src/b.c
	echo 'Make b two.' >task.txt
	commit start
}

@test "document: a page a source, joined; an edit redoes one, and a source that has gone goes" {
	document() { make -f "$EXAMPLES/document/Makefile" "$@"; }
	serve "$(reads src/a.h)" "$(says 'About a.')" "$(calls grep '{"pattern": "About"}')" "$(says 'About b.')" "$(says 'More on b.')"
	document
	equal "$(<notes/all.md)" $'# src/a.c\n\nAbout a.\n\n# src/b.c\n\nAbout b.'
	equal "$(git status --porcelain)" ''
	document -j2
	equal "$(request_count)" 4
	edit src/b.c
	document -j2
	equal "$(request_count) $(grep -v '^#' notes/all.md | xargs)" '5 About a. More on b.'
	rm src/a.c
	document
	equal "$(<notes/all.md)" $'# src/b.c\n\nMore on b.'
	run -2 document SOURCES=
}

# step NAME: the script of that step of the workflow, as the runner starts it.
step() {
	sed -n "/- name: $1\$/,/^\$/p" "$EXAMPLES/review/review.yml" | sed '1,/run: |/d' >"$T/step"
	RUNNER_TEMP=$T/runner GITHUB_PATH=$T/path bash -e "$T/step"
}

@test "review: the workflow builds the commit, tag or branch that it is given" {
	local ref
	mkdir contrib
	printf '%s\n' '#!/bin/sh' 'echo "$1 of the right one"' >contrib/setup
	chmod +x contrib/setup
	commit setup
	git tag v1
	git branch stable
	git rm -qr contrib
	commit later
	for ref in "$(git rev-parse v1)" v1 stable; do
		rm -rf "$T/runner"
		URL=$PWD REF=$ref run -0 step 'Build agentpipe'
		equal "$output" 'build of the right one'
	done
	equal "$(uniq "$T/path")" "$T/runner/agentpipe/build/bin"
}

@test "review: the workflow's step fails on an error, in lines that its matcher takes" {
	local matcher
	export BASE='main$(touch${IFS}made)'
	git update-ref "refs/remotes/origin/$BASE" HEAD
	echo 'int b = 1 / 0;' >src/b.c
	commit change
	mkdir "$T/runner"
	ln -s "$ROOT" "$T/runner/agentpipe"
	serve "$(says '{"findings": [{"file": "src/b.c", "line": 1, "severity": "error", "reason": "Divides: by zero."}]}')" \
		"$(says '{"findings": []}')"
	run -1 step Review
	contains "$(request 1 '.messages[-1].content | tostring')" '1 / 0'
	matcher=${lines[0]#::add-matcher::}
	equal "${lines[-1]}" "::${lines[1]#::stop-commands::}::"
	equal "$(jq -cR --slurpfile matcher "$matcher" '$matcher[0].problemMatcher[0].pattern[0] as $p |
		match($p.regexp) | [.captures[$p["file", "line", "severity", "message"] - 1].string]' <<<"$output")" \
		'["src/b.c","1","error","Divides: by zero."]'
	run -0 step Review
	[[ ! -e made ]]
}

# The attempts' first requests come in any order, so the check decides their fates by lot.
@test "race: the first attempt to pass is kept, and the others are stopped" {
	local check
	mkdir "$T/lots"
	check="if mkdir $T/lots/fails; then exit 1; elif mkdir $T/lots/hangs; then sleep 600; fi; echo 'int b = 2;' >src/b.c"
	serve "$(says finished)"
	"$EXAMPLES/race/run" task.txt "$check" --max-fixes 0 --writable . --writable "$T/lots" >"$T/patch"
	refute is_running 'agent-run|^sleep 600'
	equal "$(git status --porcelain) $(ls -A "$TMPDIR")" ' '
	equal "$(jq '.body.messages[-1].content' "$T/server/requests" | sort -u | wc -l)" 3
	git apply "$T/patch"
	equal "$(<src/b.c)" 'int b = 2;'
}

@test "race: when none passes there is no patch, and the status says why" {
	serve "$(says finished)"
	run -1 --separate-stderr "$EXAMPLES/race/run" task.txt false --max-fixes 0
	equal "$output $(request_count)" ' 3'
}
