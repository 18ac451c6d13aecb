#!/usr/bin/env bats
# The clouds' credentials, and what a run costs by default. tests/unit/model.c has the tables.
# shellcheck disable=SC2030,SC2031,SC2153,SC2154 # each test is a subshell; bats sets $stderr, providers.bash $KEY
load helpers
load providers

# serve_own PROVIDER/NAME VARIABLE REPLY...: as serve, with the server in the maker's variable.
serve_own() {
	serve "${@:3}"
	unset AGENT_BASE_URL
	export AGENT_MODEL=$1 "$2=http://127.0.0.1:$PORT"
}

# shellcheck disable=SC2016 # the script expands them
fake_gcloud() {
	mkdir "$T/bin"
	printf '%s\n' '#!/bin/sh' 'echo "$CLOUDSDK_CORE_CHECK_GCE_METADATA $CLOUDSDK_METRICS_ENVIRONMENT $*" >>"$HOME/gcloud"' "echo $KEY" >"$T/bin/gcloud"
	chmod +x "$T/bin/gcloud"
	PATH=$T/bin:$PATH
}

@test "AWS keys sign the request, and are kept from tools, tool servers and all output" {
	export AWS_REGION=eu-west-1 AWS_ACCESS_KEY_ID=ASIADUMMY AWS_SECRET_ACCESS_KEY=private-key-0123456789 \
		AWS_SESSION_TOKEN=private-token-0123456789
	echo "$AWS_SECRET_ACCESS_KEY $AWS_SESSION_TOKEN" >notes
	serve_own bedrock/eu.anthropic.claude-sonnet-5-6 ANTHROPIC_BEDROCK_BASE_URL "$(runs 'cat notes; env')" "$(says "$(<notes)")"
	run -0 agent --trace "$T/trace" --tool-server "env >$T/environment; exec agent-tools"
	equal "$(path_of 1) $(header 1 x-amz-security-token) $(header 1 x-api-key)" "/anthropic/v1/messages $AWS_SESSION_TOKEN null"
	[[ $(header 2 authorization) == 'AWS4-HMAC-SHA256 Credential=ASIADUMMY/'*/eu-west-1/bedrock/aws4_request,* ]]
	contains "$(events tool_result .content)" '[hidden key] [hidden key]'
	grep -q ^AWS_REGION= "$T/environment"
	refute grep -r --exclude-dir snapshots 'private-\|ASIADUMMY' "$T/environment" "$T/trace" "$HOME" - <<<"$output $(request 2 .)"
	run -2 agent --env AWS_SECRET_ACCESS_KEY
	run -0 agent-exec status
	[[ $output =~ key\ +set\ +from\ AWS_ACCESS_KEY_ID ]]
}

@test "with another provider, tools and the key_command may still have AWS keys" {
	export AWS_SECRET_ACCESS_KEY=private-key-0123456789
	# shellcheck disable=SC2016 # other shells expand them
	serve_own openai/gpt-6.2-sol OPENAI_BASE_URL "$(runs 'echo ${#AWS_SECRET_ACCESS_KEY}')" "$(says ok)"
	# shellcheck disable=SC2016
	configure '{"providers": {"openai": {"key_command": "echo ${#AWS_SECRET_ACCESS_KEY}"}}}'
	run -0 agent --env AWS_SECRET_ACCESS_KEY
	contains "$(events tool_result .content)" 22
	equal "$(header 1 authorization)" 'Bearer 22'
}

# Without a name for its environment, gcloud probes the metadata server to fill in its User-Agent.
@test "vertex takes its token from gcloud, which is told to ask no metadata server" {
	fake_gcloud
	export GOOGLE_CLOUD_PROJECT=mine
	serve_own vertex/gemini-3.8-flash GOOGLE_VERTEX_BASE_URL "$(says hi)"
	run -0 agent --no-tools
	equal "$(header 1 authorization) $(header 1 x-goog-api-key)" "Bearer $KEY null"
	serve_own vertex/claude-haiku-4-5@20251001 ANTHROPIC_VERTEX_BASE_URL '{"status": 404, "body": {}}'
	GOOGLE_APPLICATION_CREDENTIALS=/file run -4 agent --no-tools
	equal "$(path_of 1)" /projects/mine/locations/global/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict
	equal "$(request 1 '[.model, .stream, .anthropic_version]')" '[null,true,"vertex-2023-10-16"]'
	equal "$(<"$HOME/gcloud")" $'false agentpipe auth print-access-token\nfalse agentpipe auth application-default print-access-token'
}

@test "a token variable is sent as a bearer token, and OpenAI's account as headers" {
	serve_own azure/gpt-6.2-sol AZURE_OPENAI_ENDPOINT "$(says hi)"
	AZURE_OPENAI_AD_TOKEN=$KEY run -0 agent --no-tools
	equal "$(header 1 authorization) $(header 1 api-key)" "Bearer $KEY null"
	OPENAI_API_KEY=k OPENAI_ORG_ID=org-1 run -0 agent --no-tools --model openai/gpt-4o --base-url "$AZURE_OPENAI_ENDPOINT"
	equal "$(header 2 openai-organization) $(header 2 openai-project)" 'org-1 null'
	run -2 agent --env ANTHROPIC_FOUNDRY_API_KEY --model compat/m --base-url "$AZURE_OPENAI_ENDPOINT"
}

@test "an unknown hosted model gets a window and one warning, whatever its turns, delegates and milestones" {
	export ANTHROPIC_API_KEY=$KEY
	serve_own anthropic/claude-new ANTHROPIC_BASE_URL "$(calls delegate '{"task": "Help."}')" "$(says ok)"
	run -0 --separate-stderr agent --plugin delegate --allow delegate
	equal "$(request_count) $(events run_start .context_window | head -1)" '3 200000'
	equal "$stderr" 'agent-run: the price and window of anthropic/claude-new are not known, so no cost is counted and 200000 tokens are assumed; pass --price and --context-window'
	git init -q && git -c user.name=a -c user.email=a commit -qm first --allow-empty
	echo '{"milestones": [{"id": "a", "prompt": "A.", "check": "true"}, {"id": "b", "prompt": "B.", "check": "true"}]}' >"$T/graph.json"
	run -0 --separate-stderr agent-graph "$T/graph.json"
	equal "$(grep -c 'not known' <<<"$stderr")" 1
	run -0 --separate-stderr agent --no-tools --price 1,2 --context-window 50000
	equal "$stderr" ''
	OLLAMA_API_KEY=k run -0 --separate-stderr agent --no-tools --model ollama/m --base-url "$ANTHROPIC_BASE_URL"
	equal "$stderr$(events run_start .context_window)" null
}

@test "--price lets --max-cost work, for a fallback too" {
	serve '{"text": "hi", "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}'
	run -2 agent --no-tools --max-cost 1 --price 3,15 --fallback-model compat/other
	contains "$output" '--price compat/other='
	run -0 agent --no-tools --max-cost 1 --price 3,15 --fallback-model compat/other --price compat/other=1,1
	equal "$(events result .usage.cost_usd)" 0.0045
	run -0 agent-exec --no-tools --max-cost 1 --price 3,15 hi
	run -2 agent --price 3
}

@test "a service tier multiplies the price" {
	local tier
	configure '{"prices": {"compat/scripted": {"input": 1, "output": 1, "tiers": {"priority": 1.8}}}}'
	local replies=()
	for tier in default flex priority ultrafast; do
		replies+=("{\"events\": [{\"service_tier\": \"$tier\", \"usage\": {\"prompt_tokens\": 900, \"completion_tokens\": 100},
			\"choices\": [{\"delta\": {\"content\": \"hi\"}, \"finish_reason\": \"stop\"}]}, \"[DONE]\"]}")
	done
	serve "${replies[@]}"
	for cost in 1000 500 1800 6000; do
		run -0 agent --no-tools
		equal "$(events result '.usage.cost_usd * 1e6 | round')" $cost
	done
}

@test "a run compacts before the price step, unless it is given a window" {
	configure '{"prices": {"compat/scripted": {"input": 1, "output": 1, "long": {"above": 20000, "input": 2, "output": 2}}}}'
	local replies=() n
	for n in 1 2 3 4 5 6 7 8; do replies+=("$(runs "seq ${n}0000 ${n}2500" | jq -c '.usage = null')"); done
	serve "${replies[@]}" "$(says ok)"
	run -0 agent
	test -n "$(events compaction .type)"
	test "$(jq -s 'map(.body | tojson | length) | max' "$T/server/requests")" -lt 80000
	serve "${replies[@]}" "$(says ok)"
	run -0 agent --context-window 1000000
	equal "$(events compaction .type)" ''
}
