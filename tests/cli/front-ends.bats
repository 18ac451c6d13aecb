#!/usr/bin/env bats
# Every front end gives agent-run the same settings, however they were given.
# shellcheck disable=SC2016 # the flags and commands are for another shell
load helpers
load acp
load chat

# Each of these does one turn, and fails unless that succeeds.
by_run() { agent >"$T/out.jsonl"; }
by_exec() { agent-exec go </dev/null; }
by_print_mode() { agent-chat go </dev/null; }
by_acp() { begin && turn go && leave; }

by_chat() {
	terminal agent-chat go
	finishes && is_shown $'\ndone'
}

by_graph() {
	echo '{"milestones": [{"id": "a", "prompt": "go", "check": "true"}]}' >graph.json
	agent-graph graph.json >"$T/out.jsonl"
}

by_delegate() {
	agent --plugin delegate >"$T/out.jsonl"
	equal "$(events child '.event | select(.type == "result").status' "$T/out.jsonl")" succeeded
}

# serve_for FRONT_END REPLY...: request number $FIRST gets the first of these replies.
serve_for() {
	if [[ $1 == delegate ]]; then
		FIRST=2
		serve "$(calls delegate '{"task": "go"}')" "${@:2}"
	else
		FIRST=1
		serve "${@:2}"
	fi
}

# add_flags SHELL_WORD...: for whichever front end starts next. A shell of its own expands them, as
# a pipe that was opened here would not reach a program in tmux.
add_flags() {
	local program
	mkdir -p "$T/bin"
	for program in agent-{run,exec,graph,acp,chat}; do
		printf '#!/bin/bash\nexec %q %s "$@"\n' "$BUILD/bin/$program" "$*" >"$T/bin/$program"
	done
	chmod +x "$T"/bin/*
	PATH=$T/bin:$PATH
}

flags_beat_the_config() {
	echo '{"timeout": "1ms", "tool_timeout": "1ms", "max_steps": 1, "max_output_tokens": 11, "model": "compat/config",
		"sandbox": "readonly", "permission": "listed", "append_system_prompt": "From the config."}' >"$T/config.json"
	serve_for "$1" "$(runs 'touch made')" "$(says ok)"
	add_flags --config "$T/config.json" --timeout 1h --tool-timeout 1h --max-steps 9 --max-output-tokens 222 \
		--model compat/flag --sandbox workspace --permission smart --append-system-prompt "'From the flag.'"
	"by_$1"
	[[ -e made ]]
	equal "$(request "$FIRST" '[.model, .max_tokens // .max_completion_tokens]')" '["flag",222]'
	contains "$(request 1 .messages)" 'From the flag.'
	refute grep 'From the config' "$T/server/requests"
}

files_may_be_pipes() {
	mkdir "$T/mcp"
	jq -n '{mcpServers: {s: {command: "python3", args: $ARGS.positional}}}' --args -- \
		-S "$ROOT/tests/mcp_server.py" "$T/mcp" >"$T/mcp.json"
	echo '{"max_output_tokens": 333}' >"$T/config.json"
	echo '{"allowlist": ["delegate", "run_command:touch"]}' >"$T/policy.json"
	serve_for "$1" "$(calls run_command '{"command": "touch listed"}' run_command '{"command": "mkdir unlisted"}')" "$(says ok)"
	add_flags --config "<(cat $T/config.json)" --mcp-config "<(cat $T/mcp.json)" --policy "<(cat $T/policy.json)" \
		--system-prompt-file '<(echo Piped prompt.)' --append-system-prompt-file '<(echo Piped addition.)'
	"by_$1"
	[[ -e listed && ! -e unlisted ]]
	equal "$(request "$FIRST" '.max_tokens // .max_completion_tokens')" 333
	contains "$(request "$FIRST" '[.tools[].function.name]')" mcp__s__do
	contains "$(request 1 .messages)" 'Piped prompt.'
	contains "$(request 1 .messages)" 'Piped addition.'
}

# Looks for the value while a command runs, when every process of the run is there.
private_values_stay_off_command_lines() {
	local value=private-$BASHPID-$RANDOM watcher
	echo "{\"env\": [\"COLOUR=$value\"], \"permission\": \"smart\"}" >"$T/config.json"
	serve_for "$1" "$(runs "printenv COLOUR >seen; $AWAITS_GO")" "$(says ok)"
	add_flags --config "$T/config.json"
	{
		eventually test -s seen
		pgrep -af "$value" >"$T/command-lines" || true
		touch go
	} 3>&- &
	watcher=$!
	"by_$1"
	wait "$watcher"
	equal "$(<seen)" "$value"
	equal "$(<"$T/command-lines")" ''
}

@test "agent-run: a flag beats the config" { flags_beat_the_config run; }
@test "agent-run: files of settings may be pipes" { files_may_be_pipes run; }
@test "agent-run: a config's env is on no command line" { private_values_stay_off_command_lines run; }

@test "agent-exec: a flag beats the config" { flags_beat_the_config exec; }
@test "agent-exec: files of settings may be pipes" { files_may_be_pipes exec; }
@test "agent-exec: a config's env is on no command line" { private_values_stay_off_command_lines exec; }

@test "agent-graph: a flag beats the config" { flags_beat_the_config graph; }
@test "agent-graph: files of settings may be pipes" { files_may_be_pipes graph; }
@test "agent-graph: a config's env is on no command line" { private_values_stay_off_command_lines graph; }

@test "agent-acp: a flag beats the config" { flags_beat_the_config acp; }
@test "agent-acp: files of settings may be pipes" { files_may_be_pipes acp; }
@test "agent-acp: a config's env is on no command line" { private_values_stay_off_command_lines acp; }

@test "agent-chat: a flag beats the config" { flags_beat_the_config chat; }
@test "agent-chat: files of settings may be pipes" { files_may_be_pipes chat; }
@test "agent-chat: a config's env is on no command line" { private_values_stay_off_command_lines chat; }

@test "agent-chat without a terminal: a flag beats the config" { flags_beat_the_config print_mode; }
@test "agent-chat without a terminal: files of settings may be pipes" { files_may_be_pipes print_mode; }
@test "agent-chat without a terminal: a config's env is on no command line" { private_values_stay_off_command_lines print_mode; }

@test "a delegate: a flag beats the config" { flags_beat_the_config delegate; }
@test "a delegate: files of settings may be pipes" { files_may_be_pipes delegate; }
@test "a delegate: a config's env is on no command line" { private_values_stay_off_command_lines delegate; }
