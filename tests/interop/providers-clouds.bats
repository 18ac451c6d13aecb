#!/usr/bin/env bats
# Bedrock, Vertex, Azure and the OIDC recipes, held to the makers' own Python clients.
load ../cli/helpers

CLIENTS=$BUILD/interop/clouds

setup_file() {
	local wanted=$BATS_TEST_DIRNAME/providers/requirements.txt
	cmp -s "$wanted" "$CLIENTS/installed" && return
	python3 -m venv --clear "$CLIENTS"
	"$CLIENTS/bin/pip" install -q --no-compile -r "$wanted"
	cp "$wanted" "$CLIENTS/installed"
}

@test "hosts, paths, credentials and signatures are those of the makers' clients" {
	unshare --map-root-user --net sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh \
		"$CLIENTS/bin/python" -B "$BATS_TEST_DIRNAME/providers/clouds.py"
}
