#!/usr/bin/env bats
# Harbor's own command installs, runs and scores us, with only loopback to speak to.
load ../cli/helpers
load packages

# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=1200
HARBOR=$ROOT/build/interop/harbor

setup_file() {
	((EUID == 0)) || [[ -n $IN_CI ]] || skip 'making a fresh system needs root'
	install_missing mmdebstrap iproute2
	[[ ! -x $HARBOR/bin/harbor ]] || return 0
	micromamba create -q -y -p "$HARBOR" -c conda-forge python=3.12 pip
	"$HARBOR/bin/pip" install -q harbor==0.26.0
}

@test "a trial earns its reward, and reports its tokens" {
	mkdir -p task/{environment,tests} server
	echo "Write \$(this) to 'greeting'." >task/instruction.md
	echo 'version = "1.0"' >task/task.toml
	printf '#!/bin/sh\ngrep -cx hello /app/greeting >/logs/verifier/reward.txt\n' >task/tests/test.sh
	make_system --include="$(sed -n "/^build_packages='/,/'$/p" "$ROOT/contrib/setup" | cut -d= -f2 | xargs -d '\n' | tr -d "'")"
	# shellcheck disable=SC2016 # for the inner shell
	SYSTEM=$SYSTEM HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True COMPAT_API_KEY=dummy \
		PYTHONPATH=$ROOT/contrib/eval:$BATS_TEST_DIRNAME \
		PATH=$PATH:/usr/sbin:/sbin unshare --net --pid --mount-proc --kill-child sh -ec '
		ip link set lo up
		python3 "$1" server "$2" "$3" &
		until [ -e server/port ]; do sleep 0.1; done
		AGENT_BASE_URL=http://127.0.0.1:$(cat server/port)/v1 "$0" run --path task --jobs-dir jobs \
			--agent harbor_agent:Agentpipe --model compat/scripted --env harbor_system:System \
			--agent-setup-timeout-multiplier 3' \
		"$HARBOR/bin/harbor" "$ROOT/tests/model_server.py" "$(runs 'echo hello >greeting')" "$(says finished)"
	equal "$(jq -c '[.exception_info, .verifier_result.rewards.reward == 1, .agent_info.version,
		.agent_result.n_input_tokens, .agent_result.n_output_tokens]' jobs/*/task*/result.json)" \
		"[null,true,\"$(agent-run --version | cut -d ' ' -f 3)\",20,10]"
	equal "$(jq -r '.headers.authorization, .body.messages[1].content' server/requests | head -2)" \
		"Bearer dummy"$'\n'"$(<task/instruction.md)"
}
