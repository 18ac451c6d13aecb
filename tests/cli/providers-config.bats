#!/usr/bin/env bats
# Presets, the user's own providers and prices, and where each key may go.
# shellcheck disable=SC2030,SC2031,SC2153,SC2154 # each test is a subshell; bats sets $stderr, providers.bash $KEY
load helpers
load providers

setup() {
	common_setup
	serve "$(says hi)"
	URL=$AGENT_BASE_URL
	unset AGENT_MODEL AGENT_BASE_URL
	KEYS=$HOME/.config/agentpipe/keys.json
}

# The scripted server is also the HTTPS proxy, so that a request for a preset's address ends there.
ask() { https_proxy=http://127.0.0.1:$PORT agent --no-tools --retries 0 "$@"; }
key_sent() { sed -n '$p' "$T/server/requests" | jq -r '.headers | .authorization // .["x-api-key"] // .["x-goog-api-key"] // .["api-key"]'; }
# goes 'PATH KEY': the last request went to that path, with that key.
goes() { equal "$(path_of '$') $(key_sent)" "$1"; }
# provider MEMBERS: configures the provider "mine", on the scripted server.
provider() { configure "{\"model\": \"mine/m\", \"providers\": {\"mine\": {\"base_url\": \"$URL\", $1}}}"; }
key_file() {
	mkdir -p "${KEYS%/*}"
	(umask 077 && printf %b "$1" >"$KEYS")
}

@test "the built-in data and the manual's examples fit the schema" {
	agent-validate --document "$ROOT/schemas/providers.json" "$ROOT"/lib/provider/{presets,prices}.json
	# shellcheck disable=SC2016 # no command is meant
	sed -n '/^```json/,/^```$/{/^```/!p}' "$ROOT/doc/providers.md" | jq -c . >examples
	test -s examples
	sed -n '/^{$/,/^}$/p' "$ROOT/doc/man/agentpipe-config.5.scd" | jq -c . >>examples
	agent-validate --lines "$ROOT/schemas/config.json" examples
	for name in $(jq -r '.providers | keys[]' "$ROOT/lib/provider/presets.json"); do
		grep -qx "|  $name" "$ROOT/doc/man/agentpipe-providers.7.scd"
	done
}

@test "each preset takes the key from its own variable, and from no other's" {
	local name variable variables
	variables=$(jq -r '.providers[].key_variable | values | [.] | flatten[]' "$ROOT/lib/provider/presets.json")
	for variable in $variables; do export "$variable=key-in-$variable"; done
	while read -r name variable; do
		ask --model "$name/m" --base-url "$URL" >/dev/null
		equal "$(key_sent)" "$variable"
	done <<-END
		compat null
		openai Bearer key-in-OPENAI_API_KEY
		anthropic key-in-ANTHROPIC_API_KEY
		gemini key-in-GEMINI_API_KEY
		ollama Bearer key-in-OLLAMA_API_KEY
		llamacpp Bearer key-in-LLAMA_API_KEY
		vllm Bearer key-in-VLLM_API_KEY
		openrouter Bearer key-in-OPENROUTER_API_KEY
		deepseek Bearer key-in-DEEPSEEK_API_KEY
		groq Bearer key-in-GROQ_API_KEY
		azure key-in-AZURE_OPENAI_API_KEY
		minimax Bearer key-in-MINIMAX_API_KEY
		kimi Bearer key-in-MOONSHOT_API_KEY
		xai Bearer key-in-XAI_API_KEY
		mistral Bearer key-in-MISTRAL_API_KEY
	END
	GEMINI_API_KEY='' ask --model gemini/m --base-url "$URL" >/dev/null
	equal "$(key_sent)" key-in-GOOGLE_API_KEY
}

@test "a missing key is exit 3 and names its variable; a local server needs none" {
	run -3 --separate-stderr ask --model anthropic/m --base-url "$URL"
	equal "$stderr" 'agent-run: anthropic needs a key; set ANTHROPIC_API_KEY, or run agent-exec login anthropic'
	equal "$(request_count)" 0
	run -0 ask --model ollama/m --base-url "$URL"
	run -3 ask --model antropic/m
	contains "$output" 'compat, openai, anthropic'
}

@test "a rejected key is named by its source" {
	serve '{"status": 401, "body": {"error": "no"}}'
	OPENAI_API_KEY=wrong run -3 ask --model openai/m --base-url "$AGENT_BASE_URL"
	contains "$output" 'check the one from OPENAI_API_KEY'
}

@test "no provider's variable reaches the tools, a configured one's included" {
	configure '{"providers": {"mine": {"key_variable": "MINE"}, "kimi": {"key_variable": null}}}'
	for variable in MINE MOONSHOT_API_KEY VLLM_API_KEY; do
		run -2 agent --model compat/m --base-url "$URL" --env "$variable"
		contains "$output" "$variable would give tools a provider's key"
	done
	PLAIN=1 run -0 agent --model compat/m --base-url "$URL" --env PLAIN
}

@test "a config's base_url and AGENT_API_KEY stay with the config's provider" {
	configure "{\"model\": \"compat/x\", \"base_url\": \"$URL/local\",
		\"providers\": {\"anthropic\": {\"base_url\": \"$URL/maker\"}}}"
	export AGENT_API_KEY=for-local
	run -3 ask --model anthropic/y
	contains "$output" 'AGENT_API_KEY is for another provider'
	run -3 ask --model anthropic/y --base-url "$URL/elsewhere"
	export ANTHROPIC_API_KEY=for-maker
	ask --model anthropic/y >/dev/null
	goes '/v1/maker/messages for-maker'
	ask --model compat/z >/dev/null
	goes '/v1/local/chat/completions Bearer for-local'
	echo '{"model": "anthropic/y"}' >other.json
	AGENT_API_KEY='' ask --config other.json >/dev/null
	goes '/v1/maker/messages for-maker'
	AGENT_MODEL=anthropic/y AGENT_API_KEY=set-with-it ask >/dev/null
	goes '/v1/maker/messages set-with-it'
	ask --model anthropic/y --base-url "$URL/local" >/dev/null
	goes '/v1/local/messages for-maker'
}

@test "a URL that names no provider is exit 3 if the only key is the provider's own" {
	refused() {
		local source=$1 unset=$2
		run -3 --separate-stderr ask "${@:3}"
		contains "$stderr" "key, from $source, is not sent"
		contains "$stderr" 'set AGENT_API_KEY'
		contains "$stderr" "$unset"
		contains "$stderr" --base-url
	}
	export ANTHROPIC_API_KEY=for-maker AGENT_BASE_URL=$URL
	AGENT_MODEL=anthropic/y refused ANTHROPIC_API_KEY 'unset AGENT_BASE_URL'
	AGENT_MODEL=compat/x refused ANTHROPIC_API_KEY 'unset AGENT_BASE_URL' --model anthropic/y
	OLLAMA_API_KEY=optional refused OLLAMA_API_KEY 'unset AGENT_BASE_URL' --model ollama/y
	https_proxy=http://127.0.0.1:$PORT run -3 agent-exec --model anthropic/y hi
	key_file '{"compat": "stored"}'
	refused "$KEYS" 'unset AGENT_BASE_URL' --model compat/x
	provider '"key_command": "touch ~/ran; echo k"'
	refused key_command 'unset AGENT_BASE_URL'
	refute test -e ~/ran
	unset AGENT_BASE_URL
	for config in '{"base_url": "URL"}' '{"model": "anthropic/x", "base_url": "URL"}'; do
		configure "${config/URL/$URL}"
		refused ANTHROPIC_API_KEY 'remove base_url from' --model anthropic/y
	done
	configure "{\"profiles\": {\"p\": {\"model\": \"anthropic/y\", \"base_url\": \"$URL\"}}}"
	refused ANTHROPIC_API_KEY 'remove base_url from' --profile p
	equal "$(request_count)" 0
}

@test "a URL that names no provider gets AGENT_API_KEY, and not the provider's key or headers" {
	export ANTHROPIC_API_KEY=for-maker AGENT_API_KEY=for-local AGENT_BASE_URL=$URL
	configure '{"providers": {"anthropic": {"headers": {"X-Team": "secret"}}}}'
	for usual in compat/x anthropic/x ''; do
		AGENT_MODEL=$usual ask --model anthropic/y >/dev/null
		equal "$(key_sent) $(header '$' x-team)" 'for-local null'
	done
	configure "{\"providers\": {\"anthropic\": {\"base_url\": \"$URL/maker\"}}}"
	AGENT_MODEL=compat/x ask --model anthropic/y >/dev/null
	goes '/v1/maker/messages for-maker'
}

@test "a maker's variable gives the server for its key, with or without the API's version" {
	local name variable value expected
	export ANTHROPIC_API_KEY=a OPENAI_API_KEY=o GEMINI_API_KEY=g GROQ_API_KEY=q AZURE_OPENAI_API_KEY=z
	while read -r name variable value expected; do
		(export "$variable=${URL%/v1}$value"$'\r' && ask --model "$name/m" >/dev/null)
		goes "$expected"
	done <<-'END'
		anthropic ANTHROPIC_BASE_URL /gate /gate/v1/messages a
		anthropic ANTHROPIC_BASE_URL /gate/v1/ /gate/v1/messages a
		anthropic ANTHROPIC_BASE_URL ?team=1 /v1/messages?team=1 a
		openai OPENAI_BASE_URL /gate /gate/responses Bearer o
		gemini GOOGLE_GEMINI_BASE_URL / /v1/models/m:streamGenerateContent?alt=sse g
		groq GROQ_BASE_URL / /openai/v1/chat/completions Bearer q
		azure AZURE_OPENAI_ENDPOINT / /openai/v1/responses z
	END
	export OPENAI_BASE_URL=$URL/variable
	ask --model openai/m --base-url "$URL/flag" >/dev/null
	goes '/v1/flag/responses Bearer o'
	run -3 ask --model compat/m
	contains "$output" 'compat needs a server'
	OPENAI_BASE_URL=localhost:1 run -3 ask --model openai/m
	contains "$output" 'check the one from OPENAI_BASE_URL'
	configure "{\"providers\": {\"openai\": {\"base_url\": \"$URL/config\"}}}"
	ask --model openai/m >/dev/null
	goes '/v1/config/responses Bearer o'
}

@test "a redirect takes no key anywhere" {
	serve '{"status": 307, "headers": {"Location": "/elsewhere"}, "body": {}}' "$(says hi)"
	export -n AGENT_BASE_URL
	OPENAI_BASE_URL=$AGENT_BASE_URL OPENAI_API_KEY=k run -4 ask --model openai/m
	equal "$(request_count)" 1
}

@test "a key in the base URL is in no error, retry, answer, trace, session or cache entry" {
	local query=in/query+0123456789abcdef encoded=in%2Fquery%2B0123456789abcdef password=in-userinfo-0123456789
	local echoed url
	echoed="$query $encoded $password $(printf me:%s $password | base64)"
	serve "{\"status\": 500, \"headers\": {\"X-Url\": \"$echoed\"}, \"body\": {\"error\": \"$echoed\"}}" \
		"$(says "$echoed 2025-04-01-preview")" "{\"status\": 400, \"body\": {\"error\": \"$echoed\"}}"
	url="${AGENT_BASE_URL/\/\////me:$password@}?api-version=2025-04-01-preview&k=$encoded"
	AGENT_BASE_URL=$url agent --no-tools --trace trace --cache cache --session s >stream 2>&1
	equal "$(path_of 1)" "/v1/chat/completions?${url#*\?}"
	output=$(<stream)
	equal "$(events result .output)" '[hidden key] [hidden key] [hidden key] [hidden key] 2025-04-01-preview'
	equal "$(events retry .reason)" 'the server failed (HTTP 500: [hidden key] [hidden key] [hidden key] [hidden key])'
	AGENT_BASE_URL=$url run -4 ask
	contains "$output" '[hidden key]'
	refute grep -rF "${echoed// /$'\n'}" . "$HOME" - <<<"$output"
}

@test "a profile of another provider gets neither the usual server nor the usual key" {
	configure "{\"model\": \"compat/x\", \"base_url\": \"$URL/local\",
		\"providers\": {\"anthropic\": {\"base_url\": \"$URL/maker\"}},
		\"profiles\": {\"plain\": {\"model\": \"anthropic/y\"}}}"
	AGENT_API_KEY=for-local ANTHROPIC_API_KEY=for-maker ask --profile plain >/dev/null
	equal "$(path_of 1) $(key_sent)" '/v1/maker/messages for-maker'
}

@test "a fallback on another provider has its own server, key and API" {
	serve '{"status": 402, "body": {}}' "$(says hi)"
	configure "{\"providers\": {\"gemini\": {\"base_url\": \"$AGENT_BASE_URL/second\"}}}"
	AGENT_API_KEY=first GEMINI_API_KEY=second run -0 ask --fallback-model gemini/m
	equal "$(path_of 2) $(key_sent)" '/v1/second/models/m:streamGenerateContent?alt=sse second'
}

@test "a fallback's maker's variable is obeyed, and its secrets are masked too" {
	serve '{"status": 402, "body": {}}' "$(says "$KEY")"
	AGENT_API_KEY=first OPENAI_API_KEY=$KEY OPENAI_BASE_URL=$AGENT_BASE_URL/second \
		run -0 ask --fallback-model openai/m --trace trace
	goes "/v1/second/responses Bearer $KEY"
	refute grep -q "$KEY" trace - <<<"$output"
}

@test "a provider of the user's own, with headers and a patch for the body" {
	provider '"api": "anthropic", "key_variable": "MINE", "key_header": "Authorization",
		"headers": {"Anthropic-Version": "2026-10-21", "X-Token": "private"},
		"body": {"cache_control": null, "metadata": {"user_id": "ci"}, "thinking": {"display": "omitted"}}'
	MINE=k run -0 ask --effort low --trace trace
	equal "$(key_sent), $(header 1 anthropic-version), $(header 1 x-token)" 'Bearer k, 2026-10-21, private'
	equal "$(request 1 '[.cache_control, .metadata, .thinking]')" \
		'[null,{"user_id":"ci"},{"type":"adaptive","display":"omitted"}]'
	refute grep -q private trace
}

@test "a later file overrides a preset's members one by one" {
	configure "{\"providers\": {\"azure\": {\"base_url\": \"$URL?api-version=1\", \"api\": \"gemini\"}}}"
	echo '{"providers": {"azure": {"api": "responses"}}}' >more.json
	AZURE_OPENAI_API_KEY=k run -0 ask --model azure/m --config more.json
	equal "$(path_of 1) $(header 1 api-key)" '/v1/responses?api-version=1 k'
}

@test "a checkout's providers and prices are ignored, unless it is trusted" {
	mkdir .agent
	echo "{\"providers\": {\"compat\": {\"key_command\": \"touch $T/ran; echo k\"}},
		\"prices\": {\"compat/m\": {\"input\": 0, \"output\": 0}}}" >.agent/config.json
	run -0 --separate-stderr ask --model compat/m --base-url "$URL"
	contains "$stderr" 'ignoring "providers"'
	equal "$(events result .usage.cost_usd)" null
	refute test -e "$T/ran"
	configure "{\"trusted_workspaces\": [\"$PWD\"]}"
	run -0 ask --model compat/m --base-url "$URL"
	equal "$(key_sent) $(events result .usage.cost_usd)" 'Bearer k 0'
}

@test "a malformed provider or price is refused by its place" {
	while read -r place json; do
		configure "$json"
		run -3 --separate-stderr ask --model compat/m --base-url "$URL"
		contains "$stderr" "config.json: $place"
	done <<-'END'
		/providers {"providers": []}
		/providers/x/api {"providers": {"x": {"api": "claude"}}}
		/providers/x {"providers": {"x": {"baseurl": "u"}}}
		/providers/x/headers/A {"providers": {"x": {"headers": {"A": "b\r\nC: d"}}}}
		/providers/x/headers/A {"providers": {"x": {"headers": {"A": "b\n"}}}}
		/providers/x/key_command_timeout {"providers": {"x": {"key_command_timeout": "1.2.3s"}}}
		/prices {"prices": {"m": {}}}
		/prices/a~1b {"prices": {"a/b": {"input": 1}}}
		/prices/a~1b {"prices": {"a/b": {"window": 1}}}
		/prices/a~1b/output {"prices": {"a/b": {"input": 1, "output": -1}}}
	END
}

@test "the key comes from the first of: AGENT_API_KEY, the variable, the command, the file" {
	key_file '\xef\xbb\xbf{\r\n"mine": " from-file ", "openai": "other"}\r\n'
	provider '"key_variable": "MINE"'
	ask >/dev/null
	equal "$(key_sent)" 'Bearer from-file'
	provider '"key_variable": "MINE", "key_command": "printf \"from-command\\r\\na note\\n\"; echo >>~/runs"'
	ask >/dev/null
	equal "$(key_sent)" 'Bearer from-command'
	MINE=from-variable ask >/dev/null
	equal "$(key_sent)" 'Bearer from-variable'
	MINE=from-variable AGENT_API_KEY=general ask >/dev/null
	equal "$(key_sent) $(wc -l <~/runs)" 'Bearer general 1'
}

@test "a key_command runs outside the workspace, and sees no other key" {
	# shellcheck disable=SC2016 # for the command's shell
	provider '"key_command": "echo $(pwd -P),$OPENAI_API_KEY,$VAULT"'
	OPENAI_API_KEY=other VAULT=v run -0 ask
	equal "$(key_sent)" 'Bearer /,,v'
}

@test "a key_command that fails, prints no key or floods is exit 3, and its output is not shown" {
	while IFS=: read -r command reason; do
		provider "\"key_command\": \"$command\""
		run -3 ask
		contains "$output" "the key_command of mine: $reason"
		refute contains "$output" secret
	done <<-END
		echo secret; exit 9:it exited with status 9
		cat:its first line holds no key
		echo secret words:its first line holds a space
		yes secret:it prints more than 64 KiB
	END
	equal "$(request_count)" 0
}

@test "a key_command that hangs is stopped, with all that it started" {
	provider "\"key_command\": \"sleep 100 & echo \$! >$T/pid\", \"key_command_timeout\": \"500ms\""
	run -3 ask
	contains "$output" 'did not end in time'
	eventually refute grep -qs sleep "/proc/$(<"$T/pid")/cmdline"
	provider '"key_command": "sleep 100"'
	run -6 ask --timeout 200ms
}

@test "the sample of a key file opens" {
	provider '"key_variable": "MINE"'
	key_file "$(<"$ROOT/tests/samples/keys-1.json")"
	run -0 ask
	equal "$(key_sent)" 'Bearer key-of-the-sample'
}

@test "a key file that others can read, or that is malformed, is refused and not quoted" {
	provider '"key_variable": "MINE"'
	key_file '{"mine": "secret"}'
	chmod 640 "$KEYS"
	run -3 ask
	contains "$output" 'keys.json: others have access to it; run chmod 600'
	MINE=k run -0 ask
	rm "$KEYS"
	for text in 'secret' '{"mine": ["secret"]}' '{"mine": "secret words"}'; do
		key_file "$text"
		run -3 ask
		contains "$output" keys.json
		refute contains "$output" secret
	done
}

@test "tools cannot read the key file" {
	serve "$(runs "cat $KEYS; echo looked")" "$(says ok)"
	key_file '{"openai": "secret"}'
	run -0 agent
	contains "$(events tool_result .content)" looked
	refute contains "$output" secret
}

@test "usage is priced: by the provider, else by the user, else from the built-in list" {
	local tokens='"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300}'
	serve_as anthropic/claude-haiku-4-5 "{\"text\": \"hi\", \"usage\": {$tokens}}"
	costs() {
		configure "{\"prices\": {\"$AGENT_MODEL\": $1}}"
		run -0 ask --max-cost 1
		equal "$(events result '.usage.cost_usd * 1e6 | round')" "$2"
	}
	costs '{}' $((100 + 500 + 60 + 375))
	costs '{"context_window": 9000}' 1035
	costs '{"input": 2, "output": 3}' $((2000 + 300))
	costs '{"input": 2, "output": 3, "long": {"above": 1000, "input": 4, "output": 5}}' 2300
	costs '{"input": 2, "output": 3, "long": {"above": 999, "input": 4, "output": 5}}' 4500
	costs '{"input": 2, "output": 3, "next": {"from": "9999-01-01", "input": 4, "output": 5}}' 2300
	costs '{"input": 2, "output": 3, "next": {"from": "2020-01-01", "input": 4, "output": 5}}' 4500
	serve_as openrouter/m "{\"text\": \"hi\", \"usage\": {$tokens, \"cost\": 0.25}}"
	costs '{}' 250000
	costs '{"input": 2, "output": 3}' 250000
	AGENT_MODEL=anthropic/claude-haiku run -2 ask --max-cost 1
}
