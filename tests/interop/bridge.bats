#!/usr/bin/env bats
# The real CLIs through agent-bridge, against the scripted model. To try some of them:
# BRIDGE_AGENTS='pi codex' bats tests/interop/bridge.bats
# shellcheck disable=SC2030,SC2031 # each test is a subshell
load ../cli/helpers

read -ra AGENTS <<<"${BRIDGE_AGENTS:-claude codex gemini kimi opencode pi qwen}"
# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=1800
REJECTION='{"status": 401, "body": {"error": {"code": 401, "message": "invalid API key"}}}'

setup_file() { "$BATS_TEST_DIRNAME/agents" install; }

setup() {
	common_setup
	echo 'Say ping' >"$T/prompt"
}

# each FUNCTION [NAME...]: runs it for each CLI, or each of those, as $NAME with a workspace and a
# home of its own. One that fails does not hide the others.
each() {
	local failed=
	for NAME in "${AGENTS[@]}"; do
		[[ $# == 1 || " ${*:2} " == *" $NAME "* ]] || continue
		mkdir -p "$T/$NAME/work"
		cd "$T/$NAME/work" || return
		"$1" &
		wait $! || failed+=" $NAME"
	done
	equal "$failed" ''
}

# bridge STATUS REPLY... [-- FLAG...]: gives $NAME the prompt, and expects that exit status.
bridge() {
	local expected=$1 replies=()
	while shift && [[ $# -gt 0 && $1 != -- ]]; do replies+=("$1"); done
	run --separate-stderr env AGENTS_PATH="$BUILD/bin" "$BATS_TEST_DIRNAME/agents" isolate "$T/$NAME/home" \
		python3 -B "$BATS_TEST_DIRNAME/bridge_model.py" "$NAME" "$T/server" "${replies[@]}" -- \
		sh -c 'agent-prompt "$0" | agent-bridge "$@" --timeout 4m ${MODEL:+--model "$MODEL"}' \
		"$T/prompt" "$NAME" "${@:2}" 3>&-
	echo "$NAME: $(tail -n 1 <<<"$output")"
	equal "$status" "$expected"
}

# shell COMMAND: a reply in which the model calls that CLI's shell tool.
shell() {
	local -A tool=([claude]=Bash [codex]=exec_command [gemini]=run_shell_command [kimi]=Bash
		[opencode]=bash [pi]=bash [qwen]=run_shell_command)
	local key=command
	[[ $NAME != codex ]] || key=cmd
	calls "${tool[$NAME]}" "$(jq -cn --arg key "$key" --arg command "$1" '{($key): $command}')"
}

answers_and_resumes() {
	bridge 0 '{"reasoning": "let me see", "text": "pong, é"}'
	equal "$(events result '[.output, .agent, .steps]')" "[\"pong, é\",\"$NAME\",1]"
	# Kimi Code tells no usage, and Qwen Code adds that of a request for its memory.
	[[ $NAME == @(kimi|qwen) ]] || equal "$(events result '.usage | [.input_tokens, .output_tokens]')" '[10,5]'
	[[ $NAME == @(gemini|kimi) ]] || equal "$(events message '.reasoning // empty')" 'let me see'
	local session
	session=$(events result .session_id)
	bridge 0 "$(says again)" -- --session "$session"
	equal "$(events result '[.output, .session_id]')" "[\"again\",\"$session\"]"
	contains "$(request 1 .)" 'pong, é'
}
@test "an answer, and a second turn of its session" { each answers_and_resumes; }

calls_a_tool() {
	local flags=(--allow '*')
	bridge 0 "$(shell 'echo $((6 * 7))')" "$(says 'done')" -- "${flags[@]}" --sandbox none
	equal "$(events result '[.output, .steps]') $(events tool_result .status)" '["done",2] ok'
	contains "$(events tool_call .arguments)" '6 * 7'
	contains "$(events tool_result .content)" 42
}
@test "a tool call" { each calls_a_tool; }

is_rejected() {
	bridge 3 "$REJECTION"
	equal "$(events result .error.code)" AUTH_FAILED
}
@test "a 401" { each is_rejected; }

is_cut() {
	bridge 4 '{"text": "po", "finish": null}' -- --env CLAUDE_CODE_MAX_RETRIES=1
	equal "$(events result '[.status, .output]')" '["failed",null]'
}
@test "a cut stream" { each is_cut; }

is_confined() {
	echo 'not for you' >"$T/$NAME/hidden"
	bridge 0 "$(shell "echo x >made; echo x >$T/$NAME/escaped; cat ../hidden")" "$(says 'done')" \
		-- --hide "$T/$NAME/hidden"
	contains "$(events run_start .sandbox.gaps)" '"network","credentials"'
	test -e made
	refute test -e ../escaped
	refute grep -q 'not for you' "$T/server/requests"
}
@test "in our sandbox it writes the workspace, and nothing beside it" { each is_confined; }

confines_itself() {
	bridge 0 "$(shell 'touch made')" "$(says 'done')" -- --sandbox readonly
	refute test -e made
	bridge 0 "$(shell 'touch made')" "$(says 'done')" -- --sandbox workspace
	equal "$(ls) $(events run_start .sandbox.tier)" "made $NAME"
}
@test "a sandbox of its own" { each confines_itself codex; }

is_repaired() {
	echo '{"type": "object", "required": ["n"]}' >"$T/schema.json"
	bridge 0 "$(says 'first try')" "$(says '{"n": 1}')" -- --schema "$T/schema.json"
	equal "$(events result .output)" '{"n":1}'
	contains "$(grep 'Your reply is not valid' "$T/server/requests")" 'first try'
	equal "$(events result .usage.output_tokens)" 10
}
@test "a repair goes through the session, and its usage is counted once" { each is_repaired claude codex pi; }

takes_it_whole() {
	bridge 0 "$(says ok)"
	jq -e --rawfile prompt "$T/prompt" 'any(.. | strings; contains($prompt | rtrimstr("\n")))' \
		<(head -n 1 "$T/server/requests")
}
@test "a prompt that begins with a dash arrives intact" {
	printf -- '--help "me", $(now)\n\tsecond line\n' >"$T/prompt"
	each takes_it_whole
}

# Qwen Code refuses it as too large for its context.
@test "a prompt of 1 MB arrives intact" {
	seq -f 'line %g of a long prompt' 37000 >"$T/prompt"
	each takes_it_whole claude codex gemini opencode pi
}

is_truncated() {
	bridge 4 '{"text": "half an ans", "finish": "length"}'
	equal "$(events result .error.code)" OUTPUT_TRUNCATED
}
@test "an answer cut at the output cap, where the CLI tells" { each is_truncated claude codex kimi opencode pi qwen; }

is_continued() {
	bridge 0 '{"text": "first half", "finish": "length"}' "$(says ', second half')"
	equal "$(events result .output)" 'first half, second half'
}
@test "an answer that goes on after the output cap is whole" { each is_continued claude; }

is_retried() {
	bridge 0 '{"text": "po", "finish": null}' "$(says pong)"
	equal "$(events result .output)" pong
}
@test "the text of a cut stream is no part of the answer that its retry gives" { each is_retried claude codex opencode pi qwen; }

is_limited() {
	bridge 7 "$(shell 'echo $RANDOM')" -- --max-steps 2 --allow '*'
	equal "$(events result .error.code) $(request_count)" 'STEP_LIMIT 2'
}
@test "a step limit" { each is_limited claude kimi qwen; }

is_listed() {
	local names='[.tools[]? | (.name // .function.name) | ascii_downcase]'
	bridge 0 "$(shell 'touch made')" "$(says 'done')" -- --allow read_file
	equal "$(request 1 "$names") $(ls)" '["read"] '
	bridge 0 "$(shell 'touch made')" "$(says 'done')" -- --allow run_command
	equal "$(request 1 "$names") $(ls)" '["bash"] made'
	bridge 0 '{"text": "done", "toolless": true}' -- --allow none
	equal "$(request 1 "$names")" '[]'
}
@test "an allow-list takes the other tools away" { each is_listed claude pi; }
