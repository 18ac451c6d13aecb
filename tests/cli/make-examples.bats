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
