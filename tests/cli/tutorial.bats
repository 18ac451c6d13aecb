#!/usr/bin/env bats
# doc/tutorial.md from top to bottom, in a private network, with the output that it shows.
load helpers
load tools
load hosts

setup_file() {
	start_network
	echo '<title>Example Domain</title>' >"$SITE/files/index.html"
}
teardown_file() { stop_network; }

# blocks OPENING: prints the tutorial's blocks that start with this fence.
blocks() { awk -v opening="$1" '/^```/ { fence = fence ? "" : $0; next } fence == opening' "$ROOT/doc/tutorial.md"; }
edit() { calls edit_file "$(jq -cn --arg old "$1" --arg new "$2" '{path: "stats.py", old_string: $old, new_string: $new}')"; }
without_times() { sed -E 's/[0-9.]+ ?m?s\b/TIME/g'; }

@test "the tutorial's commands succeed, and print what it shows" {
	local read test fetch
	read=$(calls read_file '{"path": "stats.py"}')
	test=$(runs 'python3 -m unittest')
	fetch=$(runs 'curl -fsS http://example.com')
	replies=(
		"$read" "$(says 'It assumes that the list is sorted and not empty.')"
		"$read" "$(edit 'numbers[' 'sorted(numbers)[')" "$(says 'median now sorts its input.')"
		"$fetch" "$(calls give_up '{"reason": "example.com is out of reach"}')"
		"$fetch" "$(says 'Example Domain')"
		"$read" "$(says '["median"]')"
		"$test" "$(says Yes.)"
		"$read" "$(says 'median returns the middle number of a list.')"
		"$(edit '    return' $'    if not numbers:\n        raise ValueError("no numbers")\n    return')"
		"$(says 'Reject an empty list in median')"
	)
	mkdir -p "$T/server" "$T/include/agentpipe"
	cp "$ROOT/contrib/agent.mk" "$T/include/agentpipe"
	git config --global user.name Test
	git config --global user.email test@example.org
	in_network setpriv --pdeathsig TERM python3 -S "$ROOT/tests/model_server.py" "$T/server" "${replies[@]}" 3>&- &
	# shellcheck disable=SC2034 # read by stop_server
	SERVER_PID=$!
	eventually test -e "$T/server/port"
	AGENT_BASE_URL=http://127.0.0.1:$(<"$T/server/port")/v1
	export AGENT_MODEL=compat/scripted AGENT_BASE_URL MAKEFLAGS=-I$T/include
	run -0 in_network bash -e -o pipefail -c "$(blocks '```sh')" </dev/null
	diff <(blocks '```' | without_times) <(without_times <<<"${output//$PWD//home/me}")
	grep -q ValueError stats/stats.py
}
