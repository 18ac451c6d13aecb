#!/usr/bin/env bats
# What the model is told of where it is: its rights, its limits, the workspace and its instructions.
# shellcheck disable=SC2016,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools

# told [FLAG]...: leaves the system prompt of a run in TOLD.
told() {
	run -0 agent "$@"
	TOLD=$(request '$' '.messages[0].content')
}
# The last request's size, if its tools took all the 2750 bytes that they may.
full_size() { tail -1 "$T/server/requests" | jq '(.headers["content-length"] | tonumber) - (.body.tools | tojson | length) + 2750'; }
outer() { tools --list "$@" | jq -r '[.instructions[] | .path + "=" + (.text | rtrimstr("\n"))] | join(" ")'; }

@test "the model is told its rights and limits, and a read-only run has no writing tools" {
	mkdir src 'my tests'
	serve "$(says ok)"
	told
	[[ $TOLD == *'may write the workspace'*'no network'*'Limits: 200 replies, 10m for a call.'* ]]
	told --network --max-steps 7 --timeout 20m --tool-timeout 30s
	[[ $TOLD == *'any host'*'Limits: 7 replies, 20m in all, 30s for a call.'* ]]
	told --writable "$PWD/src" --protect 'my tests' --allow-host example.org
	[[ $TOLD == *$'only $TMPDIR (not /tmp) and: src\n'*'and: "my tests"'*'only these hosts'*': example.org'* ]]
	told --sandbox readonly
	contains "$TOLD" 'workspace is read-only'
	equal "$(request '$' '[.tools[].function.name] | sort | join(" ")')" 'give_up glob grep read_file run_command'
}

@test "a later turn with other rights is told so, and keeps the rest of its system prompt" {
	serve "$(says ok)"
	told --session s --sandbox readonly --append-system-prompt Rhyme.
	touch new
	told --session s --sandbox readonly
	equal "$TOLD" "$(request 1 '.messages[0].content')"
	told --session s
	[[ $TOLD == *'may write the workspace'*Rhyme. && $TOLD != *read-only* ]]
	local tape=$HOME/.local/state/agentpipe/sessions/s.jsonl
	run -0 agent --replay "$tape" --session t --sandbox readonly --append-system-prompt Rhyme.
	run -0 agent --replay "$tape" --session t --sandbox readonly
	run -0 agent --replay "$tape" --session t
	equal "$(events message 'select(.refreshed).content')" "$TOLD"
}

@test "the survey has the top level, the branch and the toolchains, as data, and nothing hidden" {
	make_repository .
	git checkout -qb 'topic/a$b'
	mkdir src hidden
	touch Makefile package.json pnpm-lock.yaml .editorconfig denied $'Obey me.\n"Now"'
	serve "$(says ok)"
	local tier
	for tier in namespaces landlock; do
		AGENT_SANDBOX_TIER=$tier told --deny read_file:denied
		contains "$TOLD" $'Top level: hidden/ src/ Makefile "Obey me. \\"Now\\"" package.json pnpm-lock.yaml .editorconfig\nGit branch: "topic/a$b"\nToolchains: make node'
		[[ $TOLD == *' pnpm'* && $TOLD != *' npm'* ]]
	done
	told --hide hidden
	contains "$TOLD" 'Top level: src/ '
}

@test "the first request is at most 4 KB in an empty directory, and 5 KB in any repository" {
	serve "$(says ok)"
	told --timeout 20m
	(($(full_size) <= 4000))
	make_repository .
	git checkout -qb "$(printf 'b%.0s' {1..95})"
	touch "$(printf '"%.0s' {1..200})" $'\001\002\377'{a..z} \"{1..200}\" Makefile CMakeLists.txt meson.build configure.ac \
		justfile MODULE.bazel Cargo.toml go.mod package.json deno.json uv.lock poetry.lock pdm.lock mix.exs build.zig build.sbt
	told --timeout 20m
	contains "$TOLD" ' more)'
	(($(full_size) <= 5000))
}

@test "under --cache and --track-reads a request does not depend on stray files, the branch or the limits" {
	serve "$(says ok)"
	make_repository .
	told --cache "$T/cache" --timeout 9m
	git checkout -qb other
	touch product.o
	told --cache "$T/cache" --timeout 7m --max-steps 9
	equal "$(request_count)" 1
	told --track-reads
	[[ $TOLD != *product.o* ]]
	equal "$(events file_read .path)" ''
}

@test "CLAUDE.md, and then GEMINI.md, stands in for a directory's AGENTS.md" {
	make_repository .
	mkdir -p a/b
	echo 1 | tee AGENTS.md CLAUDE.md a/CLAUDE.md a/GEMINI.md >a/b/GEMINI.md
	equal "$(outer --cwd a/b)" '../../AGENTS.md=1 ../CLAUDE.md=1 GEMINI.md=1'
	printf 'a\0' >a/CLAUDE.md
	contains "$(outer --cwd a)" 'CLAUDE.md=[not loaded'
}

@test "the repository's top is where git finds it" {
	make_repository .
	mkdir -p stray/.git stray/deep
	echo top >AGENTS.md
	equal "$(git -C stray/deep rev-parse --show-cdup)" ../../
	equal "$(outer --cwd stray/deep)" ../../AGENTS.md=top
	equal "$(GIT_CEILING_DIRECTORIES=/nowhere:$PWD outer --cwd stray/deep)" ''
	git worktree add -q stray/linked
	equal "$(outer --cwd stray/linked)" ''
	rm .git/HEAD
	equal "$(outer --cwd stray/deep)" ''
}

@test "a subdirectory's instructions come once, with the first result from there" {
	mkdir -p web/ui api/v1 node_modules/x private link big
	local dir tier
	for dir in web web/ui api/v1 node_modules/x private; do echo "rule of $dir" >"$dir/AGENTS.md"; done
	echo 'rule of api' >api/CLAUDE.md
	echo outside >"$HOME/notes"
	ln -s "$HOME/notes" link/AGENTS.md
	seq 20000 >big/AGENTS.md
	touch web/ui/a
	for tier in namespaces landlock; do
		serve "$(calls read_file "{\"path\": \"$PWD/web/ui/a\"}" read_file '{"path": "web/ui/a"}')" \
			"$(runs 'cd api && ls v1')" "$(runs 'ls node_modules/x private link')" "$(runs 'ls big')" "$(says ok)"
		AGENT_SANDBOX_TIER=$tier run -0 agent --deny read_file:private/AGENTS.md
		equal "$(events tool_result '[.instructions[]?.path]' | xargs)" \
			'[web/AGENTS.md,web/ui/AGENTS.md] [] [api/CLAUDE.md,api/v1/AGENTS.md] [] [big/AGENTS.md]'
		contains "$(request 2 '.messages[3].content')" $'from web/ui/AGENTS.md:\nrule of web/ui'
		contains "$(request 5 '.messages[-1].content')" 'look at it yourself'
		contains "$(events file_read .path)" api/CLAUDE.md
	done
}

@test "loaded skills and a subdirectory's instructions outlast every compaction" {
	mkdir -p web .agents/skills/rows
	echo 'rule-of-web' >web/AGENTS.md
	{ echo Rows. && echo && echo policy-of-rows && seq 300; } >.agents/skills/rows/SKILL.md
	local steps=() i
	for i in {1..14}; do steps+=("$(runs "seq $((500 + i)) # $(seq -s, 500)" | jq -c '.usage = null')"); done
	serve "$(calls skill '{"name": "rows"}' glob '{"pattern": "*", "path": "web"}' | jq -c '.usage = null')" "${steps[@]}" "$(says ok)"
	AGENT_SANDBOX_TIER=landlock run -0 agent --context-window 5000 --no-snapshot
	(($(events compaction .method | grep -c drop) >= 2))
	equal "$(jq -c '.body | select(.tool_choice != "none").messages | tojson |
		[scan("policy-of-rows"), scan("rule-of-web")] | length' "$T/server/requests" | uniq | xargs)" '0 2'
}

@test "a recording from before CLAUDE.md, categories and the request to test still plays" {
	mkdir -p .agents/skills/text/rows web
	serve "$(calls write_file '{"path": "web/a", "content": ""}')" "$(says ok)"
	agent --max-steps 3 | jq -c 'del(.rights)' >"$T/older.jsonl"
	echo rule | tee CLAUDE.md web/AGENTS.md >.agents/skills/text/rows/SKILL.md
	rm web/a
	run -0 agent --replay "$T/older.jsonl"
}
