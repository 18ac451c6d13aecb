# For the tests of agent-bridge, after helpers.bash.

setup() {
	common_setup
	mkdir -p "$T/bin" "$HOME/.config/agentpipe"
	PATH=$T/bin:$PATH
}

# fake NAME <SCRIPT: a CLI that first notes its arguments and stdin in the workspace.
fake() {
	{
		printf '%s\n' '#!/bin/bash' 'printf "%s\0" "$@" >argv; cat >stdin; echo >>runs'
		cat
	} >"$T/bin/$1"
	chmod +x "$T/bin/$1"
}

# prints NAME LINE...: one that prints these, and exits with 0.
prints() {
	printf '%s\n' "${@:2}" >"$T/bin/$1.out"
	fake "$1" <<<'cat "$0.out"'
}

# The arguments of its last run, as <one> <two>.
argv() { xargs -0 printf '<%s> ' <argv | sed 's/ $//'; }

bridges() { jq -n --argjson bridges "$1" '{$bridges}' >"$HOME/.config/agentpipe/config.json"; }

# mine <SCRIPT: a CLI of the user's that takes its prompt on stdin.
mine() {
	bridges '{"mine": {"argv": ["mine"]}}'
	fake mine
}

bridge() { agent-bridge "$@" <<<'{"type":"message","role":"user","content":"hi"}'; }

# outcome STATUS ARGUMENT...: runs the bridge, and sets $code and $message from its result.
outcome() {
	run "-$1" --separate-stderr bridge "${@:2}"
	# shellcheck disable=SC2034 # for the tests
	read -r code message < <(events result '.error | "\(.code) \(.message)"')
}

# claude_result TEXT
claude_result() {
	jq -cn --arg result "$1" '{type: "result", subtype: "success", is_error: false, $result, session_id: "s1",
		usage: {input_tokens: 10, output_tokens: 2}}'
}
# shellcheck disable=SC2034 # for the tests
CODEX_ANSWER=('{"type":"thread.started","thread_id":"t1"}'
	'{"type":"item.completed","item":{"id":"1","type":"agent_message","text":"pong"}}'
	'{"type":"turn.completed","usage":{"input_tokens":10,"output_tokens":2}}')
