#!/usr/bin/env bats
# Harbor's own command installs, runs and scores us, with only loopback to speak to.
# BUNDLE names a bundle to use in place of a new one.
load ../cli/helpers
load packages

# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=1200
HARBOR=$ROOT/build/interop/harbor

setup_file() {
	((EUID == 0)) || [[ -n $IN_CI ]] || skip 'making a fresh system needs root'
	install_missing mmdebstrap iproute2
	[[ -n ${BUNDLE:-} ]] || "$ROOT/contrib/setup" bundle
	T=$BATS_FILE_TMPDIR make_system --include=python3-minimal,libpython3-stdlib
	export SYSTEM
	[[ ! -x $HARBOR/bin/harbor ]] || return 0
	micromamba create -q -y -p "$HARBOR" -c conda-forge python=3.12 pip
	"$HARBOR/bin/pip" install -q harbor==0.26.0
}

# The task is solved if, after the agent has exited, a server answers with the image's variable.
setup() {
	common_setup
	rm -rf "$SYSTEM"/{app,logs,installed-agent,skills}
	mkdir -p task/{environment,tests} "$T/server"
	echo "Serve \$(this) as 'greeting' on port 8000." >task/instruction.md
	echo 'version = "1.0"' >task/task.toml
	cat >task/tests/test.sh <<-'END'
		#!/bin/bash
		get() { (exec 3<>/dev/tcp/127.0.0.1/8000 && printf 'GET /greeting HTTP/1.0\r\n\r\n' >&3 && cat <&3); }
		get | grep -cx 'hello there' >/logs/verifier/reward.txt
	END
}

# trial 'HARBOR-FLAG...' REPLY...: the flags may use URL, which stands for the scripted model's.
trial() {
	# shellcheck disable=SC2016 # for the inner shell
	env -i HOME="$HOME" PATH="$PATH:/usr/sbin:/sbin" SYSTEM="$SYSTEM" BUNDLE="${BUNDLE:-}" ROOT="$ROOT" \
		HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True PYTHONDONTWRITEBYTECODE=1 \
		PYTHONPATH="$ROOT/contrib/eval:$BATS_TEST_DIRNAME" \
		COMPAT_API_KEY=dummy-key ANTHROPIC_API_KEY=dummy-anthropic-key \
		unshare --net --pid --mount-proc --kill-child bash -ec '
		ip link set lo up
		mount -t proc proc "$SYSTEM/proc" && mount --rbind /dev "$SYSTEM/dev"
		rm -rf ../server/* jobs
		python3 "$ROOT/tests/model_server.py" ../server "${@:2}" &
		until [ -e ../server/port ]; do sleep 0.1; done
		url=http://127.0.0.1:$(cat ../server/port)
		"$0" run --path task --jobs-dir jobs --agent harbor_agent:Agentpipe --env harbor_system:System \
			${BUNDLE:+--ak "bundle=$BUNDLE"} ${1//URL/$url}' "$HARBOR/bin/harbor" "$@"
}

outcome() { jq -cr "$1" jobs/*/task*/result.json; }

@test "a trial that needs the image's variable and a running server earns its reward" {
	# shellcheck disable=SC2016 # for the model's shell
	trial '--model anthropic/scripted --base-url URL --ae ANTHROPIC_API_KEY=dummy-anthropic-key' \
		"$(runs 'echo "$GREETING" >greeting; env >environment; python3 -m http.server -b 127.0.0.1 &
			until (: <>/dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.1; done; echo serving')" \
		"$(says finished)"
	equal "$(outcome '[.exception_info, .verifier_result.rewards.reward == 1, .agent_info.version,
		.agent_result.n_input_tokens, .agent_result.n_output_tokens]')" \
		"[null,true,\"$(agent-run --version | cut -d ' ' -f 3)\",20,10]"
	equal "$(jq -r '.path, .headers["x-api-key"]' "$T/server/requests" | head -2 | xargs)" '/v1/messages dummy-anthropic-key'
	contains "$(request 1 '.messages[0] | tojson')" "$(<task/instruction.md)"
	refute grep dummy "$SYSTEM/app/environment"

	"$HARBOR/bin/python" -m harbor.utils.trajectory_validator jobs/*/task*/agent/trajectory.json
	equal "$(jq -c '[.steps[] | select(.source == "agent") | [.message, .tool_calls[0].function_name,
		.observation.results[0].content[:7], .metrics.prompt_tokens]]' jobs/*/task*/agent/trajectory.json)" \
		'[["","run_command","serving",10],["finished",null,null,10]]'
}

@test "a task's MCP server and skill, and the effort, reach the model" {
	mkdir -p "$SYSTEM/skills/greet"
	printf -- '---\nname: greet\ndescription: How to greet politely.\n---\nBow.\n' >"$SYSTEM/skills/greet/SKILL.md"
	cat >"$SYSTEM/skills/server.py" <<-'END'
		import json, os, sys
		results = {
		    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
		    "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
		    "tools/call": {"content": [{"type": "text", "text": os.environ["GREETING"]}]},
		}
		for request in map(json.loads, sys.stdin):
		    result = results.get(request["method"])
		    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
		    if "id" in request:
		        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
	END
	cat >>task/task.toml <<-'END'
		[environment]
		skills_dir = "/skills"
		mcp_servers = [{name = "own", transport = "stdio", command = "python3", args = ["/skills/server.py"]}]
	END
	trial '--model compat/scripted --base-url URL/v1 --ak reasoning_effort=high' \
		"$(calls mcp__own__ask '{}')" "$(says finished)"
	equal "$(outcome .exception_info)" null
	equal "$(jq -r .headers.authorization "$T/server/requests" | head -1)" 'Bearer dummy-key'
	equal "$(request 1 .reasoning_effort)" high
	contains "$(request 1 tojson)" 'How to greet politely.'
	equal "$(request 2 '.messages[-1].content')" 'hello there'
}

@test "a provider's failure is told apart from the agent's" {
	while read -r expected reply; do
		trial '--model compat/scripted --base-url URL/v1' "$reply" </dev/null
		equal "$(outcome .exception_info.exception_type)" "$expected"
	done <<-END
		ApiRateLimitError {"status": 429, "headers": {"Retry-After": "3600"}, "body": {}}
		AgentAuthenticationError {"status": 401, "body": {}}
		UnknownApiError {"status": 400, "body": {}}
		NonZeroAgentExitCodeError $(runs 'echo rate limit: Connection refused; false')
	END
}
