#!/usr/bin/env bats
# agent-exec login, logout and status.
# shellcheck disable=SC2154 # bats sets stderr
load helpers

KEY=stored-0123456789abcdefghij

# setting KEY: its value and source, as status gives them in $output.
setting() { jq -cr --arg key "$1" '.settings[$key] | "\(.value) <- \(.source)"' <<<"$output"; }

@test "a key from stdin is stored privately, used, and removed" {
	serve '{"text": "done"}'
	run -0 agent-exec login compat <<<"$KEY"$'\r'
	refute grep -F "$KEY" <<<"$output"
	equal "$(stat -c %a "$(grep -rlF "$KEY" "$HOME")")" 600
	run -0 agent-exec --base-url "$AGENT_BASE_URL" hi
	run -0 agent-exec logout compat
	run -0 agent-exec --base-url "$AGENT_BASE_URL" hi
	equal "$(jq -r .headers.authorization "$T/server/requests" | xargs)" "Bearer $KEY null"
	refute grep -rF "$KEY" "$HOME"
}

@test "login takes no key from its arguments, and repeats none" {
	run -2 agent-exec login openai "$KEY" </dev/null
	contains "$output" stdin
	refute grep -F "$KEY" <<<"$output"
	run -2 agent-exec login "$KEY" </dev/null
	contains "$output" anthropic
	refute grep -F "$KEY" <<<"$output"
	run -2 agent-exec login openai </dev/null
	run -2 --separate-stderr agent-exec login openai --output-format json <<<'two words'
	equal "$(jq -r .error.code <<<"$output")$(find "$HOME" -type f)" BAD_INPUT
}

@test "logout needs a name only if several keys are stored" {
	agent-exec login openai <<<"$KEY"
	agent-exec login gemini <<<"$KEY"
	run -2 agent-exec logout
	run -0 agent-exec logout openai
	run -0 agent-exec logout
	contains "$output" 'gemini is removed'
	run -0 agent-exec logout
	contains "$output" 'no key was stored'
}

@test "on a terminal the key is not echoed, and echo comes back even after Ctrl-C" {
	type_in() {
		python3 -S - "$1" <<-'EOF'
			import os, pty, sys, termios
			pid, fd = pty.fork()
			if pid == 0:
			    os.execlp("env", "env", "--default-signal=INT", "agent-exec", "login", "openai")
			shown = os.read(fd, 999)
			os.write(fd, sys.argv[1].encode())
			status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
			print(status, bool(termios.tcgetattr(fd)[3] & termios.ECHO), shown + os.read(fd, 999))
		EOF
	}
	run -0 type_in $'\003'
	contains "$output" '130 True'
	run -0 type_in "$KEY"$'\n'
	contains "$output" "0 True b'Key for openai"
	refute grep -F "$KEY" <<<"$output"
	grep -qrF "$KEY" "$HOME"
}

@test "status shows each setting and where it came from" {
	local user=$HOME/.config/agentpipe/config.json
	mkdir -p "${user%/*}" .agent
	echo '{"hide": "a", "profiles": {"p": {"effort": "low"}}}' >"$user"
	echo '{"hide": "b", "max_steps": 5}' >.agent/config.json
	echo '{"allowlist": ["grep"]}' >policy.json
	export AGENT_MODEL=openai/m OPENAI_API_KEY=$KEY
	run -0 agent-exec status --profile p --timeout 2000 --policy policy.json --output-format json
	equal "$(for key in model base_url key effort timeout max_steps hide permission retries; do setting $key; done)" \
		"openai/m <- AGENT_MODEL
https://api.openai.com/v1 <- the preset
set <- OPENAI_API_KEY
low <- $user, profile p
2s <- the command line
5 <- $PWD/.agent/config.json
[\"a\",\"b\"] <- $user and $PWD/.agent/config.json
listed <- policy.json
4 <- the default"
	run -0 agent-exec status
	grep -qx 'model  *openai/m  *from AGENT_MODEL' <<<"$output"
}

@test "status never shows a key, and is exit 3 if a run could not start" {
	run -3 --separate-stderr agent-exec status --model openai/m
	contains "$output" openai/m
	contains "$stderr" 'agent-exec login openai'
	agent-exec login openai <<<"$KEY"
	run -0 agent-exec status --model openai/m --base-url "http://me:hidden@127.0.0.1/$KEY" --env GH_TOKEN=hidden
	contains "$output" "from $HOME/.config/agentpipe/"
	refute grep "$KEY\|hidden" <<<"$output"
}

@test "status shows no key that is part of a base URL, whatever gave the URL" {
	local url format
	export OPENAI_API_KEY=$KEY
	for url in 'http://127.0.0.1/v1?key=PRIV' 'http://127.0.0.1/v1?a=1&x=PRIV-0123456789abcdef' \
		'http://127.0.0.1?sig=PRIV' 'http://PRIV@127.0.0.1' 'http://me:PRIV@x@127.0.0.1' 'localhost:1?k=PRIV'; do
		for format in text json; do
			AGENT_BASE_URL=$url agent-exec status --output-format $format || true
			OPENAI_BASE_URL=$url agent-exec status --model openai/m --output-format $format || true
		done >shown 2>&1
		equal "$(grep -c 'base_url.*\[masked\]' shown)" 4
		refute grep PRIV shown
	done
	run -0 agent-exec status --model openai/m --base-url 'http://127.0.0.1/v1?api-version=2025-04-01-preview&sig=x'
	contains "$output" 'http://127.0.0.1/v1?api-version=2025-04-01-preview&sig=[masked]'
}
