#!/usr/bin/env bats
# Each `sh` example of the manual, as it stands, in a small repository with the scripted model.
# One that needs other programs or machines follows a comment that names the test which does the same.
load helpers
load bridge

# One test runs all the examples.
# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=300

make_project() {
	mkdir -p src tests tasks ~/.cargo
	echo 'int main(void) { return 0; } /* TODO */' >src/main.c
	echo 'test test-parse test-print: ; true' >Makefile
	echo 'package main' >src/main_test.go
	printf '#!/bin/sh\n' >"$T/go" && install -D "$T/go" "$T/bin/go" && PATH=$T/bin:$PATH
	echo 'Do it.' | tee task.txt mail.txt README.md .env >tasks/one.txt
	echo '{"required": ["total"]}' >invoice.json
	cp "$ROOT/contrib/examples/tool-server/calendar_server.py" .
	cp -R "$ROOT/contrib/examples/plugin" words
	# shellcheck disable=SC2046 # one word a flag
	cc -shared -fPIC -o words/words.so words/words.c -I"$ROOT/plugins/include" $(pkg-config --cflags --libs libcjson)
	git init -q -b main && git config user.name a && git config user.email a && git add . && git commit -qm first
	git update-ref refs/remotes/origin/main HEAD
	echo '/* changed */' >>src/main.c && git add src
	prints codex "${CODEX_ANSWER[@]}"
	prints claude "$(claude_result pong)"
}

# Writes the examples to $T/examples/PAGE:LINE.
extract_examples() {
	mkdir "$T/examples"
	awk -v root="$ROOT/" -v to="$T/examples/" '
		/^```$/ { file = "" }
		file { print >file }
		/^```sh$/ && !elsewhere { name = FILENAME; sub(/.*\//, "", name); file = to name ":" FNR }
		{ elsewhere = /^<!-- run by [^ ]+ -->$/ }
		elsewhere && (getline line <(root $4)) <= 0 { print FILENAME ": no " $4; exit 1 }
		elsewhere { close(root $4) }
	' "$ROOT"/{README,SECURITY}.md "$ROOT"/doc/*.md
	rm "$T"/examples/tutorial.md:* # tutorial.bats runs those in their order
}

# prepare TEXT: gives an example the files and the model's replies that its page speaks of.
prepare() {
	local answer
	answer=$(says '{"total": 3}')
	case $1 in
	*'agent-exec review'*) serve "$(says '{"findings": []}')" ;;
	*'git apply'*) serve "$(runs 'echo a >a')" "$answer" "$(runs 'echo b >b')" "$answer" ;;
	*'git am'*) git commit -qm second && serve "$(runs 'echo a >a')" "$answer" ;;
	*'agent-session undo'*) serve "$(runs 'echo a >a')" "$answer" ;;
	*--plan*) serve "$(says '{"milestones": [{"id": "a", "prompt": "Do it.", "check": "true"}]}')" ;;
	*) serve "$answer" ;;
	esac
	jq -n --arg base_url "$AGENT_BASE_URL" '{providers: {anthropic: {$base_url}},
		prices: {"compat/scripted": {input: 1, output: 1}}}' >~/.config/agentpipe/config.json
	case $1 in
	*ANTHROPIC*) unset AGENT_BASE_URL ;;
	*--status*) sed -n '/^```json/,/^```$/{/```/!p}' "$ROOT/doc/long-runs.md" >graph.json ;;
	*'--cwd ~/project'*) cp -a . ~/project ;;
	*--held-out*) install -D task.txt ~/held-out/tests/extra.txt ;;
	*'agent-session undo'*) agent >/dev/null ;;
	*mcp__db__*)
		printf '#!/bin/sh\nexec python3 -S "%s" "%s"\n' "$ROOT/tests/mcp_server.py" "$T" | install /dev/stdin "$T/bin/db-mcp"
		sed -n '/^```json/,/^```$/{/```/!p}' "$ROOT/doc/extending.md" >.mcp.json
		;;
	esac
}

# Every line must succeed, and one that starts a run must reach the model.
try_example() {
	local before
	prepare "$(<"$1")"
	before=$(request_count)
	bash -e -o pipefail "$1" </dev/null >"$T/said" 2>&1 &&
		{ ! grep -qE 'agent-(run|exec|graph)' "$1" || (($(request_count) > before)); }
}

@test "every example succeeds" {
	local example failed=
	extract_examples
	make_project
	for example in "$T"/examples/*; do
		cp -a "$T/work" "$T/${example##*/}.work"
		cd "$T/${example##*/}.work"
		try_example "$example" || failed+="${example##*/}: $(tail -n 3 "$T/said")"$'\n'
	done
	equal "$failed" ''
	(($(find "$T/examples" -type f | wc -l) > 25))
}

@test "every link in the manual leads somewhere, and the README has one to each page" {
	local page target
	for page in "$ROOT/README.md" "$ROOT"/doc/*.md "$ROOT/contrib/examples/README.md"; do
		while read -r target; do
			[[ -e ${page%/*}/$target ]] || equal "$page links to $target" ''
		done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
	done
	for page in "$ROOT"/doc/*.md; do contains "$(<"$ROOT/README.md")" "(doc/${page##*/})"; done
}
