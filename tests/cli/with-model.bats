#!/usr/bin/env bats
# contrib/with-model, against a stand-in for llama-server. tests/live uses the real one.
load helpers

setup() {
	common_setup
	WITH_MODEL=$ROOT/contrib/with-model
	mkdir -p "$T/bin" "$HOME/.cache/agentpipe/local-model" "$HOME/.config/agentpipe"
	touch "$HOME/.cache/agentpipe/local-model/tiny.gguf"
	PATH=$T/bin:$PATH
	cat >"$T/bin/llama-server" <<-'END'
		#!/bin/sh
		echo $$ >server.pid
		echo "$LLAMA_API_KEY" >server.key
		echo ok >health
		while [ "$1" != --port ]; do shift; done
		exec python3 -S -m http.server --bind 127.0.0.1 "$2"
	END
	chmod +x "$T/bin/llama-server"
}

server_is_gone() { [[ $(ps -o stat= -p "$(<server.pid)") != [^Z]* ]]; }

@test "with-model leaves a configured model alone" {
	AGENT_MODEL=compat/mine run -0 --separate-stderr "$WITH_MODEL" printenv AGENT_MODEL
	equal "$output" compat/mine
	printf '\xef\xbb\xbf{\r\n"model": "compat/mine"\r\n}' >"$HOME/.config/agentpipe/config.json"
	run -1 "$WITH_MODEL" printenv AGENT_MODEL AGENT_BASE_URL
	equal "$output" "with-model: using compat/mine"
	refute test -e server.pid
}

@test "with-model names a config file that it cannot read" {
	echo '{"model":' >"$HOME/.config/agentpipe/config.json"
	run -3 "$WITH_MODEL" true
	contains "$output" "$HOME/.config/agentpipe/config.json"
}

@test "with-model serves the command, passes on its input and status, and stops the server" {
	# shellcheck disable=SC2016
	run -7 --separate-stderr "$WITH_MODEL" sh -c '
		cat; echo "$AGENT_MODEL"; curl -fs "${AGENT_BASE_URL%/v1}/health"; echo "$AGENT_API_KEY"
		exit 7' <<<input
	equal "${lines[*]}" "input compat/tiny ok $(<server.key)"
	eventually server_is_gone
}

@test "with-model stops the server even when it is killed outright" {
	# shellcheck disable=SC2016
	run -137 "$WITH_MODEL" sh -c 'kill -KILL $$'
	eventually server_is_gone
}

@test "with-model shows why the server did not start, and does not run the command" {
	printf '#!/bin/sh\necho "out of memory" >&2; exit 1\n' >"$T/bin/llama-server"
	run -3 "$WITH_MODEL" touch ran
	contains "$output" "out of memory"
	refute test -e ran
}
