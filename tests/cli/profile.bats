#!/usr/bin/env bats
# Named agents in the config, and the system prompt that flags and profiles give.
# shellcheck disable=SC2154 # bats sets stderr
load helpers

setup() {
	common_setup
	mkdir -p "$HOME/.config/agentpipe" .agent
	git init -q --template= .
	USER_FILE=$HOME/.config/agentpipe/config.json
	serve '{"text": "done"}'
}

last_request() { request "$(request_count)" "$1"; }
system_prompt() { last_request '.messages[] | select(.role == "system").content'; }

@test "a profile gives a system prompt, a model, tools and rights, and only when it is named" {
	echo '{"effort": "low", "profiles": {
		"auditor": {"system_prompt": "You audit.", "model": "compat/careful", "sandbox": "readonly"},
		"writer": {"no_tools": true, "effort": "high"}}}' >"$USER_FILE"
	agent-validate --document "$ROOT/schemas/config.json" "$USER_FILE"
	run -0 agent --profile auditor
	equal "$(system_prompt) $(last_request '.model + .reasoning_effort')" 'You audit. carefullow'
	equal "$(events run_start .sandbox.mode)" readonly
	run -0 agent --profile writer
	equal "$(last_request '[.model, .tools, .reasoning_effort]')" '["scripted",null,"high"]'
	run -0 agent
	equal "$(last_request .model) $(events run_start .sandbox.mode)" 'scripted workspace'
}

@test "a flag outranks the profile, which outranks every file's own keys" {
	echo '{"profiles": {"p": {"model": "compat/p", "max_output_tokens": 7, "effort": "low"}}}' >"$USER_FILE"
	echo '{"max_output_tokens": 9, "profiles": {"p": {"effort": "high"}}}' >named.json
	run -0 agent --no-tools --profile p --config named.json --model compat/flag
	equal "$(last_request '[.model, .max_tokens, .reasoning_effort]')" '["flag",7,"high"]'
}

@test "a checkout's profile may only tighten, unless the checkout is trusted" {
	echo secret >"$HOME/private"
	echo '{"profiles": {"p": {"sandbox": "readonly", "max_output_tokens": 9}}}' >"$USER_FILE"
	echo '{"profiles": {"p": {"sandbox": "none", "trace": "trace", "max_output_tokens": 5,
		"system_prompt_file": "~/private", "providers": {}}}}' >.agent/config.json
	run -0 --separate-stderr agent --profile p
	equal "$(grep -c 'config.json, profile p: ignoring' <<<"$stderr")" 4
	equal "$(events run_start .sandbox.mode) $(last_request .max_tokens)$(ls)" 'readonly 5'
	refute grep secret "$T/server/requests"
	run -0 --separate-stderr agent --profile p --config .agent/config.json
	equal "$(events run_start .sandbox.mode) $(system_prompt) $(ls)" 'none secret trace'
}

@test "an unknown or malformed profile is exit 3" {
	local text words
	while IFS='|' read -r text words; do
		echo "$text" >"$USER_FILE"
		run -3 --separate-stderr agent --profile p
		contains "$stderr" "$words"
	done <<-'EOF'
		{}|there is no profile 'p'; add it
		{"profiles": {"a": {}, "b": {}}}|the config has a, b
		{"profiles": {"p": "text"}}|"profiles": expected an object
		{"profiles": {"p": {"modle": "x"}}}|profile p: "modle": no such setting
		{"profiles": {"p": {"profiles": {}}}}|profile p: "profiles": no such setting
		{"profiles": {"p": {"system_prompt": "a", "system_prompt_file": "b"}}}|give either
	EOF
	equal "$(request_count)" 0
}

@test "a system prompt replaces our own text, and an appended one comes after AGENTS.md" {
	run -0 agent --append-system-prompt More.
	[[ $(system_prompt) == 'You '*$'\n\nMore.' ]]
	echo 'Use tabs.' >AGENTS.md
	printf '\357\273\277Be\r\nbrief.\r\n' >own.txt
	run -0 agent --system-prompt-file own.txt --append-system-prompt More.
	[[ $(system_prompt) == $'Be\nbrief.\n\n'*$'AGENTS.md:\nUse tabs.\n\nMore.' ]]
}

@test "either form of a system prompt replaces the other from further down" {
	echo file >own.txt
	echo '{"system_prompt": "text", "profiles": {"p": {"system_prompt_file": "own.txt"}}}' >"$USER_FILE"
	run -0 agent --profile p
	equal "$(system_prompt)" file
	run -0 agent --profile p --system-prompt flag
	equal "$(system_prompt)" flag
}

@test "a system prompt has one form, and is not empty" {
	echo >blank
	run -2 agent --system-prompt a --system-prompt-file blank
	contains "$output" 'only one of'
	run -2 agent --append-system-prompt ' '
	run -2 agent --system-prompt-file blank
	run -2 agent --system-prompt-file absent
	run -2 agent --system-prompt $'\xff'
	equal "$(request_count)" 0
}

@test "a session keeps its system prompt until it is given another" {
	run -0 agent --session s --system-prompt one
	run -0 agent --session s
	equal "$(system_prompt)" one
	run -0 agent --session s --system-prompt one
	equal "$(events message .role | xargs)" 'user assistant'
	run -0 agent --session s --system-prompt two
	equal "$(system_prompt) $(last_request '.messages | length')" 'two 8'
}

@test "a journal starts afresh under another system prompt" {
	serve '{"status": 400}'
	run -4 agent --journal j --system-prompt one
	run -4 agent --journal j --system-prompt one
	equal "$(ls)" j
	run -4 agent --journal j --system-prompt two
	equal "$(system_prompt) $(echo j*)" 'two j j.1'
}

@test "--sandbox readonly outranks the config's writable folders" {
	echo '{"writable": ["."]}' >"$USER_FILE"
	run -0 agent --sandbox readonly
	equal "$(events run_start .sandbox.mode)" readonly
}
