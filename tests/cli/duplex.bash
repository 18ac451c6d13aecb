# shellcheck shell=bash
# duplex FLAG...: starts agent-run --duplex. `send` writes to it, and its output gathers in $OUT.
duplex() {
	OUT=$T/duplex.jsonl
	rm -f "$T/duplex-in"
	mkfifo "$T/duplex-in"
	agent-run --duplex "$@" <"$T/duplex-in" >"$OUT" 2>"$T/duplex-errors" 3>&- &
	DUPLEX_PID=$!
	exec 7>"$T/duplex-in"
}

send() { printf '%s\n' "$@" >&7; }
# user TEXT [ID]: a message.
user() { jq -cn --arg content "$1" --arg id "${2:-$1}" '{type: "message", role: "user", $id, $content}'; }
has_events() { (($(grep -c "^{\"type\":\"$1\"" "$OUT") >= ${2:-1})); }
# await TYPE [COUNT]
await() { eventually has_events "$@"; }
# seen TYPE FILTER: on one line.
seen() { events "$1" "$2" "$OUT" | paste -sd ' '; }

# hang_up [STATUS]: ends its input, and expects this exit code.
hang_up() {
	local status=0
	exec 7>&-
	wait "$DUPLEX_PID" || status=$?
	equal "$status" "${1:-0}"
}

# decide DECISION [N]: replies to the Nth permission_request.
decide() {
	await permission_request "${2:-1}"
	send "$(events permission_request "{type: \"permission_reply\", id, decision: \"$1\"}" "$OUT" | tail -1)"
}

# A command that runs until it is stopped, and `is_running` tells whether it does.
lingering() { echo "exec 9>lock$1; flock 9; touch started$1; sleep 100"; }
is_running() { ! flock -n "lock$1" true; }
is_stopped() { flock -n "lock$1" true; }
