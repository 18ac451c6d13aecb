# For the tests of agent-graph. Prompts are scripts for tests/cli/graph_model.py.

# As `serve`, with the model that does what each prompt says.
serve_scripts() {
	stop_server
	mkdir -p "$T/server"
	rm -f "$T/server/port"
	python3 -BS "$ROOT/tests/cli/graph_model.py" "$T/server" 3>&- &
	# shellcheck disable=SC2034 # read by stop_server
	SERVER_PID=$!
	eventually test -e "$T/server/port"
	AGENT_BASE_URL=http://127.0.0.1:$(<"$T/server/port")/v1
	export AGENT_MODEL=compat/scripted AGENT_BASE_URL
}

# milestone ID 'NEED...' CHECK LINE...: adds one to graph.json, or replaces it.
milestone() {
	[[ -e graph.json ]] || echo '{"milestones": []}' >graph.json
	jq --arg id "$1" --arg needs "$2" --arg check "$3" '
		({$id, prompt: ($ARGS.positional | join("\n")), needs: ($needs | split(" "))}
			+ if $check == "" then {} else {$check} end) as $new
		| .milestones |= if any(.id == $id) then map(if .id == $id then $new else . end) else . + [$new] end
	' graph.json --args "${@:4}" >"$T/graph.new"
	mv "$T/graph.new" graph.json
}

# makes ID ['NEED...']: a milestone that makes the file ID.txt.
makes() { milestone "$1" "${2:-}" "test -e $1.txt" "run echo $1 >>$1.txt" "say made $1"; }

graph() { agent-graph graph.json "$@"; }
# The milestone events of $output, or of a file, as "a:started a:done".
steps() { events milestone '"\(.id):\(.status)"' "$@" | paste -sd ' '; }
started() { events milestone 'select(.status == "started") | .id' "$@" | paste -sd ' '; }
standings() { graph --status --json | jq -r '"\(.id):\(.status)"' | paste -sd ' '; }
stands() { [[ $(standings) == "$1" ]]; }
# told ID: the first message of the milestone's last conversation in $output.
told() {
	jq -rs --arg id "$1" 'map(select(.type == "child" and .id == $id) | .event
		| select(.type == "message" and .role == "user" and .origin == null)) | last.content' <<<"$output"
}

# start_graph FLAG...: in the background, as $PID, writing to $T/out.jsonl.
start_graph() {
	agent-graph graph.json "$@" >"$T/out.jsonl" 2>"$T/err" 3>&- &
	PID=$!
}

# ends_with CODE: waits for that process.
ends_with() {
	local code=0
	wait "$PID" || code=$?
	equal "$code" "$1"
}

# Whether no agent-run or agent-tools of this test is left. They are known by their HOME.
runs_are_gone() {
	local pid
	for pid in $(pgrep -x 'agent-(run|tools)'); do
		! grep -qzFx "HOME=$HOME" "/proc/$pid/environ" 2>/dev/null || return 1
	done
}

# Four milestones that change the file `shared`, two of them in the same place. Each does its work
# once however often it is asked to, so a line that is there twice was merged twice.
tangled_graph() {
	local id needs edit script try
	seq 20 >shared
	while read -r id needs edit; do
		script=()
		for try in {1..9}; do
			script+=("run grep -q =$id shared || sed -i '$edit=$id' shared; echo $id >$id.txt # $try" 'say done')
		done
		milestone "$id" "$(tr -d - <<<"${needs//,/ }")" "grep -q =$id shared && test -s $id.txt" "${script[@]}"
	done <<-'EOF'
		a - 2a
		b - $a
		c - $a
		d a,b 10a
	EOF
}

tangled_graph_is_done() {
	equal "$(grep '=' shared | sort | paste -sd ' ') $(wc -l <shared)" '=a =b =c =d 24'
	equal "$(shopt -s dotglob && echo *)" '.graph.json.state a.txt b.txt c.txt d.txt graph.json shared'
	equal "$(events milestone 'select(.status == "done") | .id' .graph.json.state/log | sort | paste -sd ' ')" 'a b c d'
}
