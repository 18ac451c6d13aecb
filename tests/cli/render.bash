# Shared by the tests of agent-render.
# shellcheck disable=SC2034 # used by the files that load this one
SAMPLE=$ROOT/tests/samples/fix-sum.jsonl
ANSWER="\`sum()\` subtracted; now 2 + 3 → 5."
FORMATS=(text json stream-json pretty markdown)
OK='{"type":"result","status":"succeeded","output":"fine"}'
REJECTED='{"type":"result","status":"failed","exit_code":3,"error":{"category":"config","code":"AUTH_FAILED","message":"the key was rejected","retryable":false}}'

# stream EVENT...: saves them as the file `in`.
stream() { printf '%s\n' "$@" >in; }

# said TEXT: an assistant's message.
said() { jq -cn --arg text "$1" '{type: "message", role: "assistant", content: $text}'; }

# field FILTER: applies a jq filter to $output.
# shellcheck disable=SC2154 # set by bats
field() { jq -cr "$1" <<<"$output"; }

# holds FORMAT: $output must fit that format's schema.
holds() {
	local schema=exec-event
	[[ $1 == stream-json ]] || schema=exec-result
	[[ -n $output ]] && agent-validate --lines "$ROOT/schemas/$schema.json" <<<"$output"
}

# ends_failed FORMAT CODE: $output is well formed, and ends in a failure with this code.
ends_failed() {
	holds "$1" && equal "$(tail -n 1 <<<"$output" | jq -r '(.result // .).error.code')" "$2"
}
