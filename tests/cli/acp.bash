# shellcheck shell=bash
# An editor for agent-acp. What it is sent gathers in $OUT.

teardown() {
	local left=0
	[[ -z ${ACP_PID:-} ]] || leave 0 || left=1
	common_teardown && return "$left"
}

# connect FLAG...: starts agent-acp for a client that can do what $CAN says.
connect() {
	mkdir -p "$T/acp"
	OUT=$(mktemp "$T/acp/XXXXXX")
	mkfifo "$OUT.fifo"
	agent-acp "$@" <"$OUT.fifo" >"$OUT" 2>"$T/acp-errors" 3>&- &
	ACP_PID=$! ID=-1
	exec 7>"$OUT.fifo"
	call initialize "\"protocolVersion\": 1, \"clientCapabilities\": {${CAN:-}}"
}

# leave [STATUS]: ends its input, and expects this exit code and nothing but protocol.
# tests/interop/acp.bats collects both sides, to hold them to the schema.
leave() {
	local status=0
	exec 7>&-
	wait "$ACP_PID" || status=$?
	ACP_PID=
	[[ -z ${BATS_ACP_LOGS:-} ]] || cp "$OUT" "$OUT.sent" "$BATS_ACP_LOGS"
	equal "$status" "${1:-0}" && equal "$(jq -r .jsonrpc "$OUT" | uniq)" 2.0
}

send() {
	printf '%s\n' "$1" >>"$OUT.sent"
	printf '%s\n' "$1" >&7
}

# These take the members of `params`, to which the session's id is added.
params() { printf '{%s%s}' "${SESSION:+\"sessionId\": \"$SESSION\"${1:+, }}" "${1:-}"; }
notify() { send "{\"jsonrpc\": \"2.0\", \"method\": \"$1\", \"params\": $(params "${2:-}")}"; }
# ask METHOD MEMBERS: sends request number $ID.
ask() { send "{\"jsonrpc\": \"2.0\", \"id\": $((++ID)), \"method\": \"$1\", \"params\": $(params "${2:-}")}"; }
call() { ask "$@" && await_reply; }

has_lines() { (($(grep -cE "$1.*\}\}$" "$OUT") >= ${2:-1})); }
has_reply() { RESPONSE=$(grep -E "^\{\"jsonrpc\":\"2.0\",\"id\":$1,\"(result|error)\".*\}\}$" "$OUT"); }
await_reply() { eventually has_reply "${1:-$ID}"; }
# await WORD [COUNT]: for a method or a kind of update.
await() { eventually has_lines "\"(method|sessionUpdate)\":\"$1\"" "${2:-1}"; }

# reply FILTER [ID]: applies a jq filter to a response, by default the last request's.
reply() { await_reply "${2:-}" && jq -cr "$1" <<<"$RESPONSE"; }
# updates KIND FILTER, and requests METHOD FILTER: on one line.
updates() { jq -cr ".params.update | select(.sessionUpdate == \"$1\") | $2" "$OUT" | paste -sd ' '; }
requests() { jq -cr "select(.method == \"$1\") | .params | $2" "$OUT" | paste -sd ' '; }
said() { jq -j '.params.update | select(.sessionUpdate == "agent_message_chunk") | .content.text' "$OUT"; }

# open METHOD [MEMBERS]: in this directory. A new session becomes $SESSION.
open() {
	[[ $1 != new ]] || SESSION=
	call "session/$1" "\"cwd\": \"$PWD\", ${2:-\"mcpServers\": []}"
	[[ ! $RESPONSE =~ \"sessionId\":\"([^\"]*) ]] || SESSION=${BASH_REMATCH[1]}
}
begin() { connect "$@" && open new && [[ -n $SESSION ]]; }

text() { printf '"prompt": [{"type": "text", "text": "%s"}]' "$1"; }
prompt() { ask session/prompt "$(text "$1")"; }
# turn TEXT [STOP_REASON]
turn() { prompt "$1" && await_reply && contains "$RESPONSE" "{\"stopReason\":\"${2:-end_turn}\"}"; }
# failed CODE: the last request got this error.
failed() { await_reply && contains "$RESPONSE" "\"error\":{\"code\":$1,"; }
choose() { call session/set_config_option "\"configId\": \"$1\", \"value\": \"$2\""; }
chosen() { reply ".result.configOptions[] | select(.id == \"$1\") | .currentValue"; }

# respond N MEMBER: to the Nth request that the agent makes.
respond() {
	eventually has_lines "^\{\"jsonrpc\":\"2.0\",\"id\":$1,\"method\""
	send "{\"jsonrpc\": \"2.0\", \"id\": $1, $2}"
}
pick() { respond "$1" "\"result\": {\"outcome\": {\"outcome\": \"selected\", \"optionId\": \"$2\"}}"; }
