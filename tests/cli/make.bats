#!/usr/bin/env bats
# contrib/agent.mk, under GNU Make.
load helpers
load make

RULE=('notes/%.md: src/%.c' $'\t$(call agent,describe.prompt,$<)')

setup() {
	common_setup
	git init -q .
	mkdir src
	echo 'Describe it.' >describe.prompt
	for name in a b; do
		echo "#include \"$name.h\"" >"src/$name.c"
		echo "int $name(void);" >"src/$name.h"
	done
	makefile "${RULE[@]}"
}

@test "the manual's three lines make a target, and leave nothing else for git to see" {
	sed -n '/^```make$/,/^```$/{/^```$/q;/^```/!p}' "$ROOT/doc/make.md" >Makefile
	equal "$(wc -l <Makefile)" 3
	commit start
	serve "$(says 'It is a.')"
	run -0 make notes/a.md
	equal "$(<notes/a.md)" 'It is a.'
	contains "$(request 1 '.messages[-1].content | tostring')" 'Describe it.'
	contains "$(request 1 '.messages[-1].content | tostring')" 'a.h'
	equal "$(git status --porcelain -uall)" '?? notes/a.md'
}

@test "editing a header reruns only the agents that read it, and no edit makes no request" {
	makefile 'all: notes/a.md notes/b.md' "${RULE[@]}" 'AGENT_CACHE ='
	serve "$(reads src/a.h)" "$(says a1)" "$(runs 'cc -E src/b.c')" "$(says b1)" "$(runs 'cat src/b.h')" "$(says b2)" "$(says again)"
	make
	run -0 make
	equal "$output $(request_count)" "make: Nothing to be done for 'all'. 4"
	edit src/b.h
	make
	equal "$(cat notes/* | xargs) $(request_count)" 'a1 b2 6'
	rm src/a.h
	make
	equal "$(cat notes/* | xargs) $(request_count)" 'again b2 7'
	make -q
	edit describe.prompt
	make
	equal "$(cat notes/* | xargs) $(request_count)" 'again again 9'
}

@test "a touched file, or a deleted target, is made up from the cache" {
	serve "$(reads src/a.h)" "$(says first)" "$(says second)"
	make notes/a.md
	touch src/a.h
	make -B notes/a.md
	rm -r notes
	make notes/a.md
	equal "$(<notes/a.md) $(request_count)" 'first 2'
	equal "$(ls .agent-make/journals)" notes+a.md.jsonl
	make -B notes/a.md AGENT_CACHE=
	equal "$(<notes/a.md)" second
}

@test "two checkouts share a cache" {
	serve "$(reads src/a.h)" "$(says first)" "$(says second)"
	cp -R . "$T/other one"
	make notes/a.md AGENT_CACHE="$T/our cache"
	make -C "$T/other one" notes/a.md AGENT_CACHE="$T/our cache"
	equal "$(<"$T/other one/notes/a.md") $(request_count)" 'first 2'
}

@test "a file edited while the agent runs leaves the target out of date" {
	serve "$(runs 'cat src/a.h; until [ -e go ]; do sleep 0.02; done')" "$(says stale)"
	start_make notes/a.md
	eventually is_running 'until .* go'
	edit src/a.h
	touch go
	wait "$MAKE_PID"
	run -1 make -q notes/a.md
}

@test "an agent that searches everything, its own target too, does not run for ever" {
	makefile 'all: notes/a.md notes/b.md' "${RULE[@]}"
	serve "$(runs 'grep -r x . | wc -l; cat notes/a.md')" "$(says a)" "$(says b)" "$(runs 'grep -r x .agent-make notes/a.md')" "$(says a)"
	make
	run -0 make -q
	edit src/a.c
	make
	run -0 make
	equal "$output" "make: Nothing to be done for 'all'."
}

@test "a new file reruns the agents that listed its directory, past the cache; an editor's or an ignored one does not" {
	makefile 'all: src/a.md src/b.md' 'src/%.md: src/%.c' "${RULE[1]}"
	echo '*.o' >.gitignore
	serve "$(calls glob '{"pattern": "*.c", "path": "src"}')" "$(says a1)" "$(says b1)" "$(says a2)" "$(says a3)"
	make
	make -q
	touch src/.a.c.swp src/a.c~ 'src/#a.c#' src/a.o elsewhere.c
	ln -s nobody@nowhere src/.#a.c
	make -q
	touch -d 2001-01-01 src/new.c
	make
	equal "$(cat src/*.md | xargs) $(request_count)" 'a2 b1 4'
	make -q
	rm src/new.c
	make
	equal "$(cat src/*.md | xargs) $(request_count)" 'a1 b1 4'
}

@test "another agent's target is no new file, whatever its name" {
	makefile 'all: src/a.md src/50%\ b+c.md' 'src/%.md: src/a.c' "${RULE[1]}"
	serve "$(runs 'ls src')" "$(says a)" "$(says b)"
	make
	make -q
}

@test "a file made while the agent runs leaves the target out of date" {
	serve "$(runs 'ls src')" "$(runs 'until [ -e go ]; do sleep 0.02; done')" "$(says stale)"
	start_make notes/a.md
	eventually is_running 'until .* go'
	touch "$T/before"
	until [[ src/new.c -nt $T/before ]]; do rm -f src/new.c && touch src/new.c; done
	touch go
	wait "$MAKE_PID"
	run -1 make -q notes/a.md
}

@test "so does one made between a failure and the resumption" {
	serve "$(runs 'ls src')" '{"status": 400, "body": {}}' "$(says stale)"
	run -2 make notes/a.md AGENT_CACHE=
	touch "$T/before"
	until [[ src/new.c -nt $T/before ]]; do rm -f src/new.c && touch src/new.c; done
	make notes/a.md AGENT_CACHE=
	equal "$(<notes/a.md) $(request_count)" 'stale 3'
	run -1 make -q notes/a.md
}

@test "a failure is make's, with its reason and status, and the old target stays" {
	serve "$(says old)" '{"text": "half an ans", "finish": "content_filter"}' "$(calls give_up '{"reason": "too hard"}')" "$(says new)"
	make notes/a.md
	edit src/a.c
	run -2 make notes/a.md
	contains "${lines[-1]}" 'notes/a.md] Error 4'
	run -2 make -s notes/a.md
	equal "${#lines[@]} ${lines[0]%%: *}" '2 notes/a.md'
	contains "${lines[0]}" 'too hard'
	contains "${lines[1]}" 'Error 1'
	equal "$(<notes/a.md) $(ls -A notes)" 'old a.md'
	make notes/a.md
	equal "$(<notes/a.md)" new
	rm describe.prompt
	run -2 make notes/a.md
	contains "$output" 'describe.prompt'
	contains "${lines[-1]}" 'Error 2'
}

# interrupted SIGNAL WHOM: WHOM is - for make's process group.
interrupted() {
	makefile 'fix.patch: AGENT_CHECK = grep -q once src/a.c'
	echo 'Fix it.' >fix.prompt
	serve "$(runs 'cat src/a.h; echo once >>src/a.c')" "$(runs 'sleep 600')" "$(says finished)"
	start_make fix.patch
	eventually is_running '^sleep 600'
	kill -s "$1" -- "$2$MAKE_PID"
	refute wait "$MAKE_PID"
	[[ $1 == KILL ]] || refute is_running 'agent-run|^sleep 600'
	eventually refute is_running 'agent-|^sleep 600'
	equal "$(find . -maxdepth 1 -name '*patch*')" ''
	make fix.patch
	equal "$(request_count) $(grep -c '^+once' fix.patch)" '3 1'
	make -q fix.patch
	edit src/a.h
	run -1 make -q fix.patch
}

@test "after ^C nothing runs and no target is there; make then resumes, with what was done and read" { interrupted INT -; }
@test "so after SIGTERM to make alone" { interrupted TERM ''; }
@test "so after SIGKILL" { interrupted KILL -; }

@test "under -j each line is whole and names its target, on both tiers" {
	local tier name
	for name in c d e f; do echo "int $name;" >"src/$name.c"; done
	echo '{"max_steps": 12}' >budget.json
	makefile 'all: $(patsubst src/%.c,notes/%.md,$(wildcard src/*.c))' "${RULE[@]}" 'AGENT_CHECK = cat src/*.h' 'AGENT_BUDGET = budget.json'
	serve '{"text": "finished", "delay": 0.1}'
	for tier in '' landlock; do
		rm -rf notes .agent-make
		AGENT_SANDBOX_TIER=$tier run -0 make -j6
		equal "$(grep -v '^notes/[a-f]\.md: ' <<<"$output")$(grep '.notes/' <<<"$output")" ''
		equal "$(grep -c ': check passed' <<<"$output") $(grep -c ': done in' <<<"$output")" '6 6'
		run -0 make -q
	done
	run -2 make -B -k -j6 AGENT_CACHE=
	equal "$(grep -c 'Error 7' <<<"$output") $(request_count)" '6 12'
}

@test "the pattern rules: text without the right to write, JSON under a schema, and a checked patch" {
	makefile 'all: ask.md size.json fix.patch' 'fix.patch: AGENT_CHECK = grep -q fixed src/a.c'
	for name in ask size fix; do echo "$name" >"$name.prompt"; done
	echo '{"type": "object", "required": ["n"]}' >size.schema.json
	commit start
	serve "$(runs 'touch made')" "$(says answer)" "$(says '{}')" "$(says '{"n": 2}')" \
		"$(says 'not yet')" "$(runs 'echo fixed >src/a.c')" "$(says finished)"
	run -0 make -s
	equal "$output" ''
	equal "$(<ask.md) $(<size.json)" 'answer {"n":2}'
	equal "$(git status --porcelain | xargs)" '?? ask.md ?? fix.patch ?? size.json'
	make -q
	equal "$(git apply --numstat fix.patch)" $'1\t1\tsrc/a.c'
	git apply fix.patch
	equal "$(<src/a.c)" fixed
}

@test "a patch that weakens its check makes no target, unless AGENT_MAY_CHANGE names the test" {
	makefile 'AGENT_CHECK = sh tests/a.sh' 'AGENT_FLAGS = --max-fixes 0'
	mkdir tests
	echo false >tests/a.sh
	echo 'Fix it.' >fix.prompt
	commit start
	serve "$(runs 'echo true >tests/a.sh')" "$(says finished)" "$(runs 'echo true >tests/a.sh')" "$(says finished)"
	run -2 make fix.patch
	contains "$output" '--may-change'
	refute test -e fix.patch
	make fix.patch AGENT_MAY_CHANGE='docs tests/*.sh'
	equal "$(git apply --numstat fix.patch)" $'1\t1\ttests/a.sh'
	mkdir -p "$T/held/tests"
	echo 'exit 1' >"$T/held/tests/a.sh"
	rm -r fix.patch .agent-make
	serve "$(runs 'echo true >tests/a.sh')" "$(says finished)"
	run -2 make fix.patch AGENT_MAY_CHANGE=tests AGENT_HELD_OUT="$T/held"
	contains "$output" 'held-out tests fail'
}

@test "names, checks and variables stay text" {
	local name
	serve "$(says finished)"
	makefile "${RULE[@]}" 'define AGENT_CHECK' "test \"it's\" = 'it'\\''s' &&" 'test $$0' 'endef'
	for name in 'a b' "it's" '$(touch made)' '`touch made`' 'x#y,z' '-é'; do
		echo "$name" >"src/$name.c"
		run -0 make "notes/$name.md"
		equal "$(<"notes/$name.md")" finished
		contains "$(request '$' '.messages[-1].content | tostring')" "src/$name.c"
		make -q "notes/$name.md"
	done
	edit describe.prompt
	run -1 make -q 'notes/a b.md'
	equal "$(find . -name made)" ''

	echo 'Say {{word}}.' >say.prompt
	makefile 'out:' $'\t$(call agent,say.prompt,src/a.c src/b.h,--var $(call agent_quote,word=$(value WORD)))'
	make WORD='a, "$b"'
	equal "$(request '$' '.messages[-1].content | tostring | [contains("Say a, \"$b\"."), test("a\\.h"), test("int b")]')" '[true,true,true]'
}

@test "the Makefile can name the model, for all targets or for one" {
	serve "$(says finished)"
	makefile "${RULE[@]}" "AGENT_BASE_URL = $AGENT_BASE_URL" 'AGENT_MODEL ?= compat/small' 'notes/b.md: AGENT_MODEL = compat/large'
	unset AGENT_MODEL AGENT_BASE_URL
	make notes/a.md notes/b.md
	make -B notes/a.md AGENT_MODEL=compat/other
	equal "$(jq -r .body.model "$T/server/requests" | xargs)" 'small large other'
}

@test "a Makefile with a strict shell of its own works alike" {
	serve "$(says finished)" "$(calls give_up '{"reason": "too hard"}')"
	makefile "${RULE[@]}" 'SHELL = bash' '.SHELLFLAGS = -euo pipefail -c' '.ONESHELL:' '.DELETE_ON_ERROR:'
	run -2 make -rR --output-sync notes/a.md notes/b.md
	equal "$(ls notes) $(<notes/a.md)" 'a.md finished'
	contains "${lines[-1]}" 'notes/b.md] Error 1'
}

@test "a copy of the journals replays the build with no model, until a prompt changes" {
	serve "$(reads src/a.h)" "$(says recorded)"
	make notes/a.md
	stop_server
	cp -R .agent-make/journals "$T/recorded"
	rm -r .agent-make notes
	unset AGENT_MODEL AGENT_BASE_URL
	make notes/a.md AGENT_REPLAY="$T/recorded"
	equal "$(<notes/a.md)" recorded
	edit describe.prompt
	run -2 make notes/a.md AGENT_REPLAY="$T/recorded"
	contains "${lines[-1]}" 'Error 4'
}

@test "it keeps the default goal wherever it is included, and -n does nothing" {
	serve "$(says finished)"
	make notes/a.md
	printf '%s\n' 'first: ; @echo first' 'include agentpipe/agent.mk agentpipe/agent.mk' 'second: ; @echo second' >before.mk
	printf '%s\n' 'include agentpipe/agent.mk' 'first: ; @echo first' >after.mk
	run -0 make -f before.mk
	equal "$output $(make -f after.mk)" 'first first'
	make -n notes/b.md
	equal "$(request_count) $(ls notes)" '1 a.md'
}

@test "its script passes shellcheck" {
	sed -n '/^define agent_script$/,/^endef$/{//!p}' "$ROOT/contrib/agent.mk" >script
	grep -q agent-run script
	shellcheck --shell bash script
}

@test "a check that runs make finds agent.mk where the outer make did" {
	makefile 'test: ; true' 'AGENT_CHECK = make test'
	echo ask >ask.prompt
	mkdir "$T/bin"
	serve "$(says answer)"
	PATH=$PATH:$T/bin make -s ask.md
	equal "$(<ask.md)" answer
}
