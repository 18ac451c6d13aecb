#!/usr/bin/env bats
# The makers' own SDKs as the judge of our requests, and of how we read replies. All on loopback.
# shellcheck disable=SC2030,SC2031 # each test is a subshell
load ../cli/helpers
load ../cli/providers

SDKS=$BUILD/interop/providers
NODE=$(command -v node)
REPLY='{"reasoning": "let me see", "text": "Reading \"é\".\n",
	"calls": [["read_file", {"path": "dot.png"}], ["glob", {}], ["grep", {"pattern": "é\n", "path": "absent"}]],
	"usage": {"prompt_tokens": 100, "completion_tokens": 20,
		"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
		"completion_tokens_details": {"reasoning_tokens": 7}}}'

setup_file() {
	mkdir -p "$SDKS"
	cp "$BATS_TEST_DIRNAME"/providers/* "$SDKS"
	cmp -s "$SDKS/package.json" "$SDKS/installed" && return
	npm install --prefix "$SDKS" --ignore-scripts --no-audit --no-fund --loglevel error
	cp "$SDKS/package.json" "$SDKS/installed"
}

# compile NAME <REQUESTS
compile() {
	"$NODE" "$SDKS/typed.js" >"$SDKS/$1.ts"
	(cd "$SDKS" && "$NODE" node_modules/typescript/bin/tsc --noEmit --strict --skipLibCheck \
		--target es2022 --module nodenext "$1.ts")
}

# Requests with every feature that we use, in every API.
gather_requests() {
	make_picture
	configure '{"providers": {"azure": {"api": "chat"}}}'
	echo '{"type": "object", "additionalProperties": false, "properties": {}}' >schema.json
	for model in azure/m openai/m anthropic/m anthropic/claude-haiku-4-5 gemini/m gemini/gemini-2.5-flash-lite; do
		local reply=$REPLY
		# reasoning_content is no part of OpenAI's own API.
		[[ $model != azure/m ]] || reply=$(jq -c 'del(.reasoning)' <<<"$REPLY")
		serve_as "$model" "$reply" "$(says prose)" "$(says '{}')"
		agent-prompt -m look --file dot.png --schema schema.json |
			agent-run --effort low --max-output-tokens 4000 >/dev/null
		foreign_history | agent-run >/dev/null
		agent --no-tools >/dev/null
		cat "$T/server/requests" >>requests
	done
	equal "$(wc -l <requests)" 30
}

@test "our requests have the SDKs' types" {
	gather_requests
	compile all <requests
}

@test "the compiler would notice a wrong member, in each API" {
	gather_requests
	sed -n '2p; 7p; 12p; 22p' requests |
		sed -E 's/"(tool_call_id|call_id|tool_use_id|mimeType)"/"misspelt"/' >misspelt
	refute compile wrong <misspelt >faults
	equal "$(grep -o '^wrong.ts([0-9]*' faults | uniq | wc -l)" 4
}

# read_alike PROVIDER HEADER STATE: the SDK must use our path and that header as we do.
# STATE finds the reasoning in our next request.
read_alike() {
	local theirs
	make_picture
	serve_as "$1/m" "$REPLY" "$(says ok)"
	theirs=$("$NODE" "$SDKS/read.js" "$1")
	local address
	address="$(path_of 1) $(header 1 "$2")"
	serve_as "$1/m" "$REPLY" "$(says ok)"
	run -0 agent
	equal "$(path_of 1) $(header 1 "$2")" "$address"
	equal "$(jq -sc '(map(select(.call_ids))[0] | {text: .content, reasoning}) + {
		calls: map(select(.type == "tool_call") | [.name, .arguments]),
		tokens: (map(select(.type == "usage"))[0].usage | [.input_tokens + .cache_read_tokens +
			.cache_write_tokens, .cache_read_tokens, .output_tokens, .reasoning_tokens])}' <<<"$output")" \
		"$(jq -c 'del(.state)' <<<"$theirs")"
	equal "$(request 2 "$3" | jq -S .)" "$(jq -S .state <<<"$theirs")"
}

@test "openai reads a Chat Completions stream as we do" {
	read_alike compat authorization null
}

@test "openai reads a Responses stream as we do" {
	read_alike openai authorization '.input | map(select(.type == "reasoning"))'
}

@test "anthropic reads a Messages stream as we do" {
	# The SDK sends the key as a bearer token; we keep to x-api-key, which gateways know too.
	read_alike anthropic content-type '.messages[1].content | map(select(.type == "thinking"))'
}

@test "google reads a generateContent stream as we do" {
	read_alike gemini x-goog-api-key '.contents[1].parts | map(select(.thoughtSignature))'
}
