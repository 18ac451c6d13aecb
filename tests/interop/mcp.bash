# For the MCP interoperability tests, after ../cli/helpers.bash.

MODULES=$ROOT/build/interop/mcp/node_modules

# The conformance suite needs Node 22. An older one is passed over for conda-forge's.
find_node() {
	local own=$ROOT/build/interop/node
	NODE=$(command -v node) && (($(node -p 'parseInt(process.versions.node)') >= 22)) && return
	NODE=$own/bin/node
	[[ -x $NODE ]] && return
	command -v micromamba >/dev/null || { echo "install Node 22 or later, or micromamba" && return 1; }
	micromamba create -q -y -p "$own" -c conda-forge nodejs=22.22.3
}

setup_file() {
	local packages=(
		@modelcontextprotocol/server-everything@2026.8.31
		@modelcontextprotocol/server@2.6.0
		conformance-stable@npm:@modelcontextprotocol/conformance@0.1.16
		conformance-next@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12
	)
	find_node
	export BATS_NODE=$NODE
	[[ $(cat "$MODULES/.installed" 2>/dev/null) != "${packages[*]}" ]] || return 0
	PATH=${NODE%/*}:$PATH npm install --prefix "${MODULES%/*}" --save-exact --ignore-scripts \
		--no-audit --no-fund "${packages[@]}"
	echo "${packages[*]}" >"$MODULES/.installed"
}

# shellcheck disable=SC2034 # for the tests
LOOPBACK_NODE=("${BATS_NODE:-}" --require "$ROOT/tests/interop/mcp-loopback.cjs")
