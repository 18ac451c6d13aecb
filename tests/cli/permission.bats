#!/usr/bin/env bats
# Which calls a run makes. tests/unit/policy.c has the verdicts, those on dangerous commands too.
# shellcheck disable=SC2016,SC2154
load helpers

DONE='{"text": "done"}'

statuses() { events tool_result .status | xargs; }
writes() { calls write_file "{\"path\": \"$1\", \"content\": \"x\"}"; }

# fake_server MEMBERS: a tool server that logs its calls, with these members in its first line.
fake_server() {
	jq -cn "{type: \"tools\", workspace: \"$PWD\", tools: [
		{name: \"fetch\", subject: \"url\", subject_kind: \"url\"},
		{name: \"write_file\", subject: \"path\"}, {name: \"mcp__hub__list\"}
		| .parameters = {} | .description = \"\"]} + {$1}" >"$T/hello"
	SERVER="cat '$T/hello'; tee '$T/received' |
		jq -c --unbuffered '{type: \"tool_result\", id, status: \"ok\", content: \"\"}'"
}

# rejected MESSAGE FLAG...: exit 2 before any request.
rejected() {
	run -2 --separate-stderr agent "${@:2}"
	contains "$stderr" "$1"
	refute test -s "$T/server/requests"
}

@test "a refusal names the rule, which can be pasted into a shell" {
	serve "$(writes "it's \$(a) *")" "$DONE"
	run -0 agent --permission listed
	equal "$(statuses) $(events result .denials) $(ls)" 'denied 1 '
	agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
	local flags
	flags=$(request 2 '.messages[-1].content' | sed -n 's/.*; it needs //p')
	serve "$(writes "it's \$(a) *")" "$DONE"
	run -0 eval "agent --permission listed $flags"
	equal "$(ls)" "it's \$(a) *"
}

@test "a command rule lets nothing else along" {
	serve "$(runs 'echo a && echo b')" "$(runs 'echo a; touch b')" "$(runs 'echo `touch b`')" \
		"$(runs 'echo a >b')" "$DONE"
	run -0 agent --permission listed --allow run_command:echo --max-denials 4
	equal "$(statuses) $(ls)" 'ok denied denied denied '
	contains "$(request 1 '.messages[-1].content')" $'permitted (TOOL, or TOOL:its command or path):\nrun_command:echo'
}

@test "a path rule follows links from the workspace, and governs edits" {
	mkdir -p a/src
	ln -s .. a/src/up
	serve "$(writes src/b)" "$(calls edit_file '{"path": "src/b", "old": "x", "new": "y"}')" \
		"$(writes src/up/b)" "$(writes src/../b)" "$DONE"
	run -0 agent --cwd a --permission listed --allow 'write_file:src/**'
	equal "$(statuses) $(ls a) $(<a/src/b)" 'ok ok denied denied src y'
}

@test "refusals in a row end the run with exit 5, and a call that runs resets the count" {
	local no
	no=$(runs 'sh -c "touch a"')
	serve "$no" "$no" "$(runs true)" "$no"
	run -5 --separate-stderr agent --deny run_command:touch
	equal "$(statuses)" 'denied denied ok denied denied denied'
	equal "$(events result '[.status, .error.code, .denials]')" '["failed","PERMISSION_DENIED",5]'
	contains "$stderr" '(--max-denials), the last because it is ruled out by --deny run_command:touch'
	echo '{"permission": "listed", "max_denials": 1}' >"$T/config"
	run -5 sh -c "agent-prompt -m hi | agent-run --config '$T/config' | agent-render"
	contains "$output" '--allow run_command:sh --allow run_command:touch'
	refute test -e a
}

@test "checks and give_up need no rule" {
	serve "$DONE"
	run -0 agent --permission listed --deny '*' --check 'echo a >b'
	equal "$(<b)" a
	serve "$(calls give_up '{"reason": "no"}')"
	run -1 agent --permission listed --deny '*'
}

@test "without a sandbox smart runs nothing, and says so before the first request" {
	serve "$(runs true)"
	run -5 --separate-stderr agent --sandbox none
	contains "${stderr_lines[0]}" '--sandbox none, so every call of its tools will be refused; pass --permission full'
	for flag in --permission=full --allow=run_command:true; do
		serve "$(runs true)" "$DONE"
		run -0 --separate-stderr agent --sandbox none "$flag"
		equal "$(statuses) $stderr" 'ok '
	done
}

@test "off ignores deny rules aloud, and keeps the sandbox" {
	serve "$(runs 'echo a')" "$(runs 'touch a')" "$DONE"
	run -0 --separate-stderr agent --permission off --deny run_command --sandbox readonly
	equal "$(statuses) $(ls)" 'ok error '
	contains "$stderr" 'ignores the deny rules'
}

@test "a policy file in CodeCoder's form sets the mode, the breaker and the fixes" {
	cat >policy.json <<-'EOF'
		{"allowlist": {"run_command:git": "AlwaysThisSession", "write_file:src/**": "AlwaysThisProject"},
		 "bg_circuit_k": 2, "bg_max_auto": 10, "bg_max_fix_attempts": 1}
	EOF
	agent-validate --document "$ROOT/schemas/policy.json" policy.json
	serve "$(runs 'git --version')" "$(writes src/a)" "$(runs true)"
	run -5 agent --policy policy.json
	equal "$(grep '^{' <<<"$output" | jq -r 'select(.type == "tool_result").status' | xargs)" 'ok ok denied denied'
	serve "$DONE"
	run -1 agent --policy policy.json --check false
	equal "$(request_count)" 2
}

@test "flags outrank the policy file" {
	printf '\xef\xbb\xbf{"allowlist": ["write_file"],\r\n"bg_circuit_k": 1, "bg_max_auto": 2.0, "bg_max_fix_attempts": 2, "model": "a"}' >p
	serve "$(runs true)" "$(writes a)" "$(runs 'echo a')" "$DONE"
	run -1 --separate-stderr agent --max-denials 3 --max-fixes 0 --deny write_file:a \
		--allow run_command:echo --policy p --check false
	equal "$(statuses) $(request_count)" 'denied denied ok 4'
	contains "$stderr" 'p: ignoring "model"'
	serve "$(runs true)" "$DONE"
	run -0 --separate-stderr agent --permission smart --policy <(cat p)
	equal "$(statuses)" ok
}

@test "tools cannot rewrite the policy file" {
	mkdir a
	echo '{"allowlist": ["run_command:cp"]}' | tee "$T/original" >a/p
	echo '{"allowlist": ["*"]}' >a/wide
	serve "$(runs 'cp wide p')" "$(runs true)" "$DONE"
	run --separate-stderr agent --cwd a --policy a/p
	if [[ $(events run_start .sandbox.tier) == namespaces ]]; then
		equal "$status $(statuses)" '0 error denied'
	else
		equal "$status $(statuses) $(events file_restored .path)" '0 ok denied p'
	fi
	cmp a/p "$T/original"
}

@test "where the sandbox cannot protect a policy or config file, a change to it is undone" {
	export AGENT_SANDBOX_TIER=landlock
	agent-tools --list >/dev/null || skip 'this kernel has no Landlock'
	echo '{"allowlist": ["run_command"]}' >p
	serve "$(runs 'cat p')" "$(runs 'echo >>p')" "$(runs true)" "$DONE"
	run -0 --separate-stderr agent --policy p
	equal "$(statuses) $(events file_restored .path) $(wc -l <p)" 'ok ok ok p 1'
	serve "$DONE"
	run -1 agent --policy p --check 'echo >>p' --max-fixes 0
	contains "$output" 'p is protected'
	echo '{}' >c
	run -1 agent --config c --check 'echo >>c' --max-fixes 0
	contains "$output" 'c is protected'
}

@test "a policy or rule that does not mean what it seems to is exit 2" {
	serve "$DONE"
	local value
	for value in '"Once"' '"Never"' false null '""'; do
		echo "{\"allowlist\": {\"run_command\": $value}}" >p
		rejected 'p: "allowlist": "run_command": expected "AlwaysThisSession"' --policy p
		run -1 agent-validate --document "$ROOT/schemas/policy.json" p
	done
	rejected 'no such field' --policy <(echo '{"allow_list": {}}')
	rejected '"bg_circuit_k": expected a whole number from 1' --policy <(echo '{"bg_circuit_k": 0}')
	rejected 'expected an object' --policy <(echo '[]')
	rejected '/dev/null: ' --policy /dev/null
	rejected 'absent: No such file' --policy absent
	rejected 'TOOL or TOOL:PATTERN' --deny 'Bash(rm'
	rejected 'TOOL or TOOL:PATTERN' --allow read_file,grep
	rejected 'the pattern is empty' --allow run_command:
	rejected 'one plain command' --deny 'run_command:a | b'
	rejected 'needs --duplex' --permission ask
}

@test "a misspelt rule is exit 2 from a flag, a config file and a policy file" {
	serve "$DONE"
	rejected 'did you mean run_command?' --deny 'run-command:git tag'
	rejected 'U+00A0' --config <(echo '{"deny": "run_command:git\u00a0tag"}')
	rejected 'did you mean web_fetch?' --policy <(echo '{"allowlist": ["web-fetch:a.example"]}')
	rejected 'no such field' --policy <(echo '{"permissions": {"deny": ["Bash"]}}')
	mkdir .agent
	echo '{"deny": ["execute"]}' >.agent/config.json
	rejected 'no tool is named execute'
}

@test "Claude Code's rules hold from a flag, a config file and a policy file" {
	echo '{"allowlist": ["Bash(echo:*)", "Edit(/src/**)"]}' >"$T/policy"
	agent-validate --document "$ROOT/schemas/policy.json" "$T/policy"
	echo '{"deny": ["Write(*.lock)"]}' >"$T/config"
	serve "$(runs 'echo a')" "$(runs 'echo b')" "$(writes src/a)" "$(writes src/a.lock)" "$(writes a)" "$DONE"
	run -0 agent --policy "$T/policy" --config "$T/config" --deny 'Bash(echo b:*)'
	equal "$(statuses)" 'ok denied ok denied denied'
}

@test "agent-bridge reads rules as agent-run does" {
	printf '#!/bin/sh\necho "$@" >argv\n' >"$T/cli"
	chmod +x "$T/cli"
	bridge() { agent-prompt -m hi | agent-bridge claude --bin "$T/cli" --sandbox none "$@"; }
	run -4 bridge --allow 'Bash(*)' --allow LS
	contains "$(<argv)" '--tools Bash,Glob '
	run -2 bridge --allow 'Bash(git tag:*)'
	contains "$output" 'only to whole tools'
	run -2 bridge --allow run-command
	contains "$output" 'did you mean run_command?'
	run -2 bridge --allow Read,Grep
	contains "$output" 'expected one rule'
}

@test "rules for run_command hold for the shell plugin" {
	serve "$(calls shell_start '{"command": "touch a"}' shell_start '{}' shell_write '{"input": "touch a"}')" "$DONE"
	run -0 agent --plugin shell --deny run_command:touch
	equal "$(statuses) $(ls)" 'denied ok denied '
}

@test "a read deny rule keeps files from grep, glob, diff and edit_file" {
	git init -q
	mkdir -p sub/private other
	echo 'word hidden-old' | tee sub/token sub/private/a >target
	echo 'word old' >sub/open
	ln -s target .link
	ln -s sub to-sub
	git add . && git -c user.name=a -c user.email=a@example.org commit -qm files
	echo 'word hidden-new' | tee sub/token sub/private/a sub/private/$'new\nline' >target
	echo 'word new' >sub/open
	local tier
	for tier in namespaces landlock; do
		export AGENT_SANDBOX_TIER=$tier
		agent-tools --list >/dev/null || continue
		serve "$(calls grep '{"pattern": "word"}' grep '{"pattern": "word", "path": "to-sub"}' \
			glob '{"pattern": "*", "path": "sub"}' diff '{"path": "sub"}' diff '{}' \
			diff '{"path": "other", "against": "to-sub"}' diff '{"path": "sub/open", "against": "target"}' \
			grep '{"pattern": "word", "path": "to-sub/token"}' \
			edit_file '{"path": "sub/token", "old": "word hidden-x", "new": ""}')" "$DONE"
		run -0 agent --plugin diff --deny 'Read(token)' --deny "read_file:$PWD/sub/private/" --deny read_file:.link
		equal "$(statuses)" 'ok ok ok ok ok error error denied denied'
		local note=$'[any file that a deny rule covers is left out]\n'
		equal "$(events tool_result '[.content]' | head -n 3 | jq -j '.[]')" \
			"$(printf '%s\n%s' 'sub/open:1:word new' "$note" 'sub/open:1:word new' "$note" sub/open "$note")"
		equal "$(events tool_result .content | grep -c '^+word new')" 2
		refute grep -E 'hidden-(old|new)' "$T/server/requests"
	done
}

@test "a codecoder.json that is not applied gets a warning" {
	echo '{"allowlist": []}' >codecoder.json
	serve "$DONE"
	run -0 --separate-stderr agent
	contains "$stderr" 'not being applied; to apply it, pass --policy codecoder.json'
	serve "$DONE"
	run -0 --separate-stderr agent --policy codecoder.json
	equal "$stderr" ''
}

@test "a checkout may deny and tighten, and no more" {
	mkdir .agent
	echo '{"allowlist": ["*"]}' >p
	echo '{"permission": "listed", "allow": "*", "policy": "p", "max_denials": 9}' >.agent/config.json
	serve "$(runs true)"
	run -5 --separate-stderr agent
	equal "$(statuses) $(grep -c ignoring <<<"$stderr")" 'denied denied denied 3'
	serve "$(runs true)" "$DONE"
	run -0 agent --config .agent/config.json
	equal "$(statuses)" ok

	echo '{"permission": "off", "deny": "run_command:true"}' >.agent/config.json
	serve "$(runs true)" "$(runs false)" "$DONE"
	run -0 --separate-stderr agent --deny run_command:false
	equal "$(statuses)" 'denied denied'

	echo '{"permission": "smart"}' >.agent/config.json
	serve "$(runs true)"
	run -5 agent --policy <(echo '{"allowlist": {}}')
}

@test "tools that no sandbox confines need a rule, and the user is told which" {
	fake_server ''
	serve "$(calls mcp__hub__list '{}')" "$DONE"
	run -0 --separate-stderr agent --tool-server "$SERVER"
	equal "$(statuses) $(<"$T/received")" 'denied '
	contains "$stderr" "pass --allow 'mcp__hub__*'"
	contains "$stderr" 'declares no sandbox'
	serve "$(calls mcp__hub__list '{}')" "$DONE"
	run -0 --separate-stderr agent --tool-server "$SERVER" --allow 'mcp__hub__*' --allow fetch
	equal "$(statuses) $stderr" 'ok '
}

@test "host rules go to the server beside the arguments, and stay out of the stream" {
	fake_server 'sandbox: {mode: "workspace"}'
	serve "$(calls fetch '{"url": "https://a.example/"}' fetch '{"url": "https://b.example/"}')" "$DONE"
	run -0 agent --tool-server "$SERVER" --allow fetch:a.example --deny 'fetch:*.a.example'
	equal "$(statuses) $(events tool_call .rules | xargs)" 'ok denied null null'
	equal "$(jq -c '[.arguments, .rules]' "$T/received")" \
		'[{"url":"https://a.example/"},{"allow":["a.example"],"deny":["*.a.example"]}]'
	agent-validate --lines "$ROOT/schemas/event.json" "$T/received"
}

@test "path rules beside a --tool-server need its word that the paths are ours" {
	fake_server 'sandbox: {mode: "workspace"}'
	serve "$(writes to-a)" "$(writes b)" "$DONE"
	rejected path_rules --tool-server "$SERVER" --deny write_file:a
	fake_server 'sandbox: {mode: "workspace"}, supports: ["path_rules"]'
	ln -s a to-a
	run -0 agent --tool-server "$SERVER" --deny write_file:a
	equal "$(statuses)" 'denied ok'
}
