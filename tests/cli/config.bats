#!/usr/bin/env bats
# Where settings come from, and what a checkout may say.
load helpers

setup() {
	common_setup
	mkdir -p "$HOME/.config/agentpipe" .agent
	git init -q --template= .
	USER_FILE=$HOME/.config/agentpipe/config.json
	serve '{"text": "done"}'
}

last_request() { request "$(request_count)" "$1"; }
with_options() { printf '%s\n' "$1" '{"type":"message","role":"user","content":"hi"}' | agent-run "${@:2}"; }

@test "a flag, the stream, the environment, --config, the checkout, the user: in that order" {
	local stream='{"type":"options","model":"compat/stream"}'
	echo "{\"model\": \"compat/user\", \"base_url\": \"$AGENT_BASE_URL\", \"no_tools\": true,
		\"trusted_workspaces\": [\"$PWD\"]}" >"$USER_FILE"
	unset AGENT_MODEL AGENT_BASE_URL
	run -0 agent
	echo '{"model": "compat/checkout"}' >.agent/config.json
	run -0 agent
	echo '{"model": "compat/named"}' >named.json
	run -0 agent --config named.json
	export AGENT_MODEL=compat/environment
	run -0 agent --config named.json
	run -0 with_options "$stream"
	run -0 with_options "$stream" --model compat/flag
	equal "$(jq -r .body.model "$T/server/requests" | xargs)" 'user checkout named environment stream flag'
}

@test "XDG_CONFIG_HOME moves the user's file" {
	mkdir -p "$T/xdg/agentpipe"
	echo '{"effort": "high"}' >"$T/xdg/agentpipe/config.json"
	XDG_CONFIG_HOME=$T/xdg run -0 agent --no-tools
	equal "$(last_request .reasoning_effort)" high
}

@test "a checkout's file is found up to the repository's root, and no further" {
	echo "{\"trusted_workspaces\": [\"$PWD\"]}" >"$USER_FILE"
	echo '{"effort": "high"}' >.agent/config.json
	mkdir -p a/b
	git init -q --template= inner
	run -0 agent --no-tools --cwd a/b
	equal "$(last_request .reasoning_effort)" high
	run -0 agent --no-tools --cwd inner
	equal "$(last_request .reasoning_effort)" null
	rm -r .git
	run -0 agent --no-tools --cwd a/b
	equal "$(last_request .reasoning_effort)" null
}

@test "a checkout may tighten limits and rights" {
	echo '{"max_output_tokens": 100}' >"$USER_FILE"
	echo '{"max_output_tokens": 50, "sandbox": "readonly", "timeout": "1h"}' >.agent/config.json
	run -0 --separate-stderr agent
	equal "$stderr$(last_request .max_tokens) $(events run_start .sandbox.mode)" '50 readonly'
}

@test "a checkout cannot redirect the key, run a command or loosen anything" {
	echo "{\"max_output_tokens\": 100, \"model\": \"compat/m\", \"base_url\": \"$AGENT_BASE_URL\"}" >"$USER_FILE"
	echo "{\"base_url\": \"$AGENT_BASE_URL/theirs\", \"model\": \"other/m\", \"max_output_tokens\": 101,
		\"sandbox\": \"none\", \"trace\": \"trace\", \"check\": \"false\", \"cwd\": \"/\",
		\"trusted_workspaces\": [\"/\"]}" >.agent/config.json
	unset AGENT_MODEL AGENT_BASE_URL
	run -0 --separate-stderr agent
	equal "$(grep -c '/.agent/config.json: ignoring' <<<"$stderr")" 8
	equal "$(jq -c '[.path, .body.model, .body.max_tokens]' "$T/server/requests")" '["/v1/chat/completions","m",100]'
	equal "$(events run_start .sandbox.mode)$(ls)" workspace
}

@test "a checkout cannot raise the bill, by the model, the effort, or limits that cause more requests" {
	echo "{\"model\": \"compat/cheap\", \"base_url\": \"$AGENT_BASE_URL\", \"effort\": \"low\"}" >"$USER_FILE"
	local costly='"model": "compat/costly", "effort": "max", "max_output_tokens": 128000,
		"context_window": 2000, "idle_timeout": "1ms"'
	unset AGENT_MODEL AGENT_BASE_URL
	echo "{$costly}" >.agent/config.json
	run -0 --separate-stderr agent
	equal "$(grep -c '/.agent/config.json: ignoring' <<<"$stderr")" 5
	equal "$(last_request '[.model, .reasoning_effort, .max_tokens]')" '["cheap","low",null]'
	echo "{\"profiles\": {\"p\": {$costly}}}" >.agent/config.json
	run -0 --separate-stderr agent --profile p
	equal "$(last_request '[.model, .reasoning_effort, .max_tokens]')" '["cheap","low",null]'
}

@test "what a checkout hides is hidden from the model, but not from a check" {
	mkdir "$T/work/tests" "$T/outside"
	echo failing-test | tee tests/b >"$T/outside/b"
	serve "$(runs 'cat tests/b ../outside/b')" "$(says finished)"
	echo '{"hide": ["tests/b"]}' >.agent/config.json
	AGENT_SANDBOX_TIER=namespaces run -1 agent --max-fixes 0 --check '! grep failing tests/b'
	refute contains "$(events tool_result .content)" failing-test
	contains "$(events check .output)" failing-test
	serve "$(runs 'cat ../outside/b')" "$(says finished)"
	echo '{"hide": ["../outside/b"]}' >.agent/config.json
	AGENT_SANDBOX_TIER=landlock run -1 agent --max-fixes 0 --readable ../outside --check '! grep failing ../outside/b'
	refute contains "$(events tool_result .content)" failing-test
	contains "$(events check .output)" failing-test
}

@test "a checkout is trusted if the user lists it or names its file" {
	echo '{"retries": 9, "trace": "trace"}' >.agent/config.json
	run -0 --separate-stderr agent --no-tools --config .agent/config.json
	equal "$stderr$(ls)" trace
	rm trace
	echo "{\"trusted_workspaces\": [\"${PWD%?}\"]}" >"$USER_FILE"
	run -0 --separate-stderr agent --no-tools
	equal "$(ls)" ''
	echo "{\"trusted_workspaces\": [\"~/../work/\"]}" >"$USER_FILE"
	run -0 --separate-stderr agent --no-tools
	equal "$stderr$(ls)" trace
}

@test "a stream cannot change the provider" {
	run -2 with_options '{"type":"options","model":"other/m"}'
	contains "$output" 'cannot change the provider'
	run -0 with_options '{"type":"options","sandbox":"none","base_url":"http://127.0.0.1/x"}'
	equal "$(events run_start .sandbox.mode) $(request_count)" 'workspace 1'
}

@test "a file as an editor saves it means the same" {
	printf '\357\273\277{\r\n\r\n "effort": "low", "max_output_tokens": 9.0\r\n}' >"$USER_FILE"
	: >.agent/config.json
	run -0 agent --no-tools
	equal "$(last_request '[.reasoning_effort, .max_tokens]')" '["low",9]'
}

@test "a bad file is exit 3, with the place" {
	local text words
	while IFS='|' read -r text words; do
		printf '%b' "$text" >"$USER_FILE"
		run -3 --separate-stderr agent
		contains "$stderr" "$USER_FILE: $words"
	done <<-'EOF'
		{\n"retries": 1,\n}|line 3, column 1: JSON allows no comma
		[]|expected an object
		{"max-steps": 1}|"max-steps": no such setting
		{"max_steps": -1}|"max_steps": expected a whole number
		{"timeout": 30}|"timeout": expected a duration
		{"no_tools": "yes"}|"no_tools": expected true or false
		{"sandbox": "off"}|"sandbox": expected one of
		{"effort": ["low"]}|"effort": expected a string
		{"cwd": "/"}|"cwd": only the flag --cwd
		{"trusted_workspaces": ["."]}|"trusted_workspaces": expected a list of absolute paths
		{"effort": "\xe9"}|line 1 is not UTF-8
	EOF
	equal "$(request_count)" 0
}

@test "a missing --config is exit 2, and a pipe in place of a checkout's file does not hang" {
	run -2 agent --config absent.json
	mkfifo .agent/config.json
	run -3 agent
	contains "$output" 'not a regular file'
}

@test "schemas/config.json has exactly the keys that a file may set" {
	local key keys=("\$schema" trusted_workspaces profiles providers prices bridges)
	for key in $(agent-run --help | sed -n 's/^  --\([a-z-]*\).*/\1/p' | tr - _); do
		echo "{\"$key\": {}}" >"$USER_FILE"
		[[ $(agent-run </dev/null 2>&1) == *'only the flag'* ]] || keys+=("$key")
	done
	equal "$(jq -r '.properties | keys[]' "$ROOT/schemas/config.json" | sort | xargs)" \
		"$(printf '%s\n' "${keys[@]}" | sort | xargs)"
}
