#!/usr/bin/env bats
# The worked examples of doc/make.md.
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
