#!/usr/bin/env bats
# agent-acp under the protocol's official SDK and under acpx, with every message held to the SDK's
# JSON Schema. The clients and the scripted model share a network that has only loopback.
load ../cli/helpers
load mcp

CLIENTS=$BUILD/interop/acp

setup_file() {
	find_node
	export BATS_NODE=$NODE
	mkdir -p "$CLIENTS"
	cp "$BATS_TEST_DIRNAME"/acp/* "$CLIENTS"
	cmp -s "$CLIENTS/package.json" "$CLIENTS/installed" && return
	PATH=${NODE%/*}:$PATH npm install --prefix "$CLIENTS" --ignore-scripts --no-audit --no-fund --loglevel error
	cp "$CLIENTS/package.json" "$CLIENTS/installed"
}

setup() {
	common_setup
	# shellcheck disable=SC2016 # for the inner shell
	PATH=$PATH:/usr/sbin unshare --map-current-user --keep-caps --net \
		sh -c 'ip link set lo up && touch "$0" && exec sleep 1000' "$T/network" 3>&- &
	NETWORK=$!
	eventually test -e "$T/network"
	INSIDE=(nsenter --target "$NETWORK" --user --net --preserve-credentials)
	# Each start of the agent leaves both sides in $T/logs.
	mkdir "$T/logs"
	# shellcheck disable=SC2016 # for that script
	printf '#!/bin/sh\nlog=$(mktemp %q/logs/XXXXXX)\ntee "$log.sent" | agent-acp "$@" | tee "$log"\n' "$T" >"$T/agent"
	chmod +x "$T/agent"
}

teardown() {
	kill "$NETWORK"
	common_teardown
}

# For `serve`, which runs it in the background.
python3() { exec "${INSIDE[@]}" python3 "$@"; }

node_inside() {
	env -i PATH="$PATH" HOME="$HOME" TMPDIR="$TMPDIR" AGENT_API_KEY=dummy AGENT_MODEL="${AGENT_MODEL:-}" \
		AGENT_BASE_URL="${AGENT_BASE_URL:-}" "${INSIDE[@]}" "$BATS_NODE" "$@" 3>&-
}
acpx() { node_inside "$CLIENTS/node_modules/.bin/acpx" --agent "$T/agent" --ttl 1 "$@"; }
# A background process of acpx keeps the agent for --ttl, and holds this lock.
has_lock() { compgen -G "$HOME/.acpx/queues/*.lock"; }
await_acpx() { eventually refute has_lock >/dev/null; }
conform() { node_inside "$CLIENTS/conform.js" "$T"/logs/??????; }

@test "the SDK's client takes a session through its life" {
	serve "$(calls ask_user '{"questions": [{"text": "Port?", "options": ["80", "443"]}]}' \
		write_file '{"path": "a.txt", "content": "hello"}')" "$(says Written.)" "$(runs 'touch made')"
	run node_inside "$CLIENTS/editor.js" "$T/logs/editor"
	equal "$status:$output" '0:agent-run: the turn was cancelled'
	equal "$(ls) $(<a.txt)" 'a.txt hello'
	contains "$(request 2 .messages)" 'The user answers: 443'
	conform
}

@test "acpx runs a prompt, and its yes and no both hold" {
	serve "$(runs 'touch made')" "$(says Done.)" "$(runs 'touch refused')" "$(says 'I could not.')"
	run -0 acpx --approve-all --format quiet exec 'Make a file'
	contains "$output" Done.
	run -5 acpx --deny-all exec 'Make another'
	contains "$output" 'I could not.'
	equal "$(ls)" made
	conform
}

@test "acpx comes back to its session, with the mode and model that it chose" {
	serve "$(says one)" "$(runs 'touch made')" "$(says two)"
	mkdir -p "$HOME/.config/agentpipe"
	echo '{"prices": {"compat/other": {}}}' >"$HOME/.config/agentpipe/config.json"
	acpx sessions new
	acpx prompt 'Remember the word quince'
	await_acpx
	acpx set-mode plan
	acpx set model compat/other
	run -0 acpx --approve-all prompt 'Which word?'
	contains "$(request 2 .messages)" quince
	equal "$(request 2 .model) $(ls)" 'other '
	grep -q session/resume "$T"/logs/*.sent
	await_acpx
	conform
}

@test "acpx tells of a failed turn" {
	serve "$(calls give_up '{"reason": "no way"}')"
	run -1 acpx exec 'Try'
	contains "$output" 'no way'
	conform
}

@test "every message of the scripted tests fits the schema, and they cover every kind" {
	BATS_ACP_LOGS=$T/logs AGENT_TEST_BUILD=$BUILD "$BATS_ROOT/bin/bats" "$ROOT"/tests/cli/acp*.bats 3>&-
	run -0 conform
	equal "$(paste -sd ' ' <<<"$output")" "$(echo '$/cancel_request' _agentpipe/{queue/{add,done,list,remove},steer} \
		agent_{message,thought}_chunk authenticate available_commands_update {compaction,config_option,current_mode}_update \
		elicitation/create error initialize mcode/session/{queue/{delete,enqueue,list,steer,update},steer} notice plan \
		session/{close,delete,fork,list,load,new,prompt,request_permission,resume,set_config_option,set_mode} \
		session_info_update tool_call{,_update} usage_update user_message_chunk)"
}

@test "the schema's check can fail" {
	echo '{"id": 0, "method": "session/prompt"}' >"$T/logs/broken.sent"
	for member in '"id": 0, "result": {"stopReason": "tired"}' '"method": "session/nothing", "params": {}' \
		'"method": "session/update", "params": {"sessionId": "s", "update": {"sessionUpdate": "tool_call"}}'; do
		echo "{\"jsonrpc\": \"2.0\", $member}" >"$T/logs/broken"
		run -1 conform
	done
}
