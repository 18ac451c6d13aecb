#!/usr/bin/env bats
# agent-graph, one milestone at a time.
# shellcheck disable=SC2154 # run sets stderr
load helpers
load graph

@test "milestones run in the order of their needs, each told what came before, and none twice" {
	serve_scripts
	makes last middle
	makes middle first
	makes aside
	makes first
	cp graph.json "$T/before"
	run -0 --separate-stderr graph
	equal "$(started)" 'aside first middle last'
	equal "$stderr" ''
	equal "$(told last)" "$(printf '%s\n' 'Earlier parts of this job are done. This is what each concluded.' '' \
		'## first' 'made first' '' '## middle' 'made middle' '' '# Your task' '' 'run echo last >>last.txt' 'say made last')"
	equal "$(request 7 '[.messages[].role] | index("assistant")')" null
	equal "$(events result '[.steps, .usage.input_tokens, (.verified | length), .model]')" '[8,80,4,"compat/scripted"]'
	equal "$(jq -s '[.[].seq] == [range(1; length + 1)] and last.type == "result"' <<<"$output")" true
	cmp graph.json "$T/before"
	agent-validate --lines "$ROOT/schemas/graph-state.json" .graph.json.state/log

	stop_server
	unset AGENT_MODEL
	run -0 sh -c 'agent-graph graph.json | agent-render'
	equal "$output" $'## last\nmade last\n\n## aside\nmade aside'
}

@test "a check that keeps failing leaves its milestone stuck, and those that do not need it go on" {
	serve_scripts
	# shellcheck disable=SC2016 # for the check's shell
	milestone hard '' 'echo x >>tries; echo "failure $(wc -l <tries)"; test -e fixed' 'say done'
	makes after hard
	makes later after
	makes free
	run -1 --separate-stderr graph --max-fixes 2
	equal "$(steps)" 'hard:started hard:stuck free:started free:done after:blocked later:blocked'
	contains "$(request 3 '.messages[-1].content')" 'failure 1'
	contains "$(request 3 '.messages[-1].content')" 'failure 2'
	equal "$(events result .error.code)" MILESTONE_STUCK
	equal "${#stderr_lines[@]}" 1
	contains "$stderr" "1 of 4 done; milestone 'hard' is stuck: after 2 fixes"
	equal "$(standings)" 'hard:stuck after:blocked later:blocked free:done'

	# The next invocation tries again, and first of all asks the check.
	touch fixed
	run -0 graph
	equal "$(started) $(events result .steps)" 'hard after later 4'
}

@test "giving up is being stuck, and a milestone's other failures keep their codes but stop no other" {
	serve_scripts
	milestone quits '' '' 'reply {"calls": [["give_up", {"reason": "no way"}]]}'
	makes free
	run -1 --separate-stderr graph
	contains "$stderr" 'no way'
	milestone slow '' '' 'run echo 1' 'run echo 2' 'run echo 3' 'say done'
	makes other
	run -7 --separate-stderr graph --max-steps 2
	equal "$(events result .error.code)" STEP_LIMIT
	contains "$stderr" "2 of 4 done ('quits' is stuck); milestone 'slow' failed"
}

@test "a failure that is not the milestone's keeps its code, is told once, and ends the graph" {
	makes a
	makes b
	run -3 --separate-stderr graph
	equal "$(steps) ${#stderr_lines[@]}" 'a:started a:interrupted 1'
	serve '{"status": 401, "body": {"error": {"message": "bad key"}}}'
	run -3 --separate-stderr graph
	equal "$(events result .error.code) $(request_count)" 'AUTH_FAILED 1'
	serve '{"status": 429, "body": {"error": {"message": "slow down"}}}'
	run -75 --separate-stderr graph --retries 0
	equal "$(events result .error.retryable) $(request_count)" 'true 1'
	equal "$(standings)" 'a:interrupted b:ready'
}

@test "--max-milestones and a policy's bg_max_auto bound one invocation, and stuck ones come last" {
	serve_scripts
	milestone hard '' false 'say done'
	makes a
	makes b
	makes c
	run -1 --separate-stderr graph --max-milestones 1 --max-fixes 0
	run -7 --separate-stderr graph --policy <(echo '{"bg_max_auto": 1}')
	equal "$(started) $(events result .error.code)" 'a MILESTONE_LIMIT'
	milestone hard '' true 'say done'
	run -0 graph --max-milestones 3 --policy <(echo '{"bg_max_auto": 1}')
	equal "$(started)" 'hard b c'
}

@test "--max-total-tokens is for all the milestones together" {
	serve_scripts
	makes a
	makes b
	makes c
	run -7 --separate-stderr graph --max-total-tokens 40
	equal "$(events result '[.error.code, .steps]') $(standings)" '["TOKEN_LIMIT",3] a:done b:interrupted c:ready'
	contains "$stderr" '45 tokens'
}

@test "a changed definition redoes that milestone and what needs it, and a new layout redoes nothing" {
	serve_scripts
	makes a
	makes b a
	makes aside
	makes c 'b aside'
	run -0 graph
	jq -c '.milestones |= (reverse | map(.needs |= reverse | .description = "a note"))' graph.json >"$T/new"
	{ printf '\xEF\xBB\xBF' && sed 's/$/\r/' "$T/new"; } >graph.json
	run -0 graph
	equal "$(started)" ''

	milestone b a 'test -s b.txt' 'run echo b >>b.txt' 'say made b'
	equal "$(standings)" 'c:waiting aside:done b:ready a:done'
	# What needs it stays outdated once it is done again.
	run -7 --separate-stderr graph --max-milestones 1
	run -0 graph
	equal "$(started) $(cat ./*.txt | paste -sd ' ')" 'c a aside b b c c'
}

@test "--check is for every milestone, and is run on a graph that was finished without it" {
	serve_scripts
	makes a
	run -0 graph
	run -1 --separate-stderr graph --check 'test -e more'
	contains "$stderr" 'every milestone is done, but the check `test -e more` fails'
	touch more
	run -0 graph --check 'test -e more'
	equal "$(events result '[.verified[].command]') $(request_count)" '["test -e a.txt","test -e more"] 2'
	makes b
	run -1 --separate-stderr graph --check false --max-fixes 0
	equal "$(standings)" 'a:done b:stuck'
}

@test "a bad graph is exit 2 before any request or state, and the place is named" {
	serve_scripts
	refused() {
		printf '%s\n' "${@:2}" >graph.json
		run -2 --separate-stderr graph
		contains "$stderr" "$1"
		equal "$(events result .exit_code)" 2
	}
	refused 'graph.json:1: the graph is empty' '{"milestones": []}'
	refused 'graph.json: ' ''
	refused 'graph.json: YAML is not supported' 'milestones:' '  - id: a'
	refused 'graph.json:1: (root): ' '[]'
	refused "graph.json:3: 'b' needs 'z'" '{"milestones": [{"id": "a", "prompt": "p"},' \
		'{"id": "b", "prompt": "p", "needs": ["a",' '"z"]}]}'
	refused 'graph.json:2: the needs form a cycle: b -> c -> b' '{"milestones": [{"id": "a", "prompt": "p", "needs": ["b"]},' \
		'{"id": "b", "prompt": "p", "needs": ["c"]},' '{"id": "c", "prompt": "p", "needs": ["b"]}]}'
	refused 'cycle: a -> a' '{"milestones": [{"id": "a", "prompt": "p", "needs": ["a"]}]}'
	refused "graph.json:2: an earlier milestone has the id 'a'" '{"milestones": [{"id": "a", "prompt": "p"},' '{"id": "a", "prompt": "q"}]}'
	refused 'chek' '{"milestones": [{"id": "a", "prompt": "p", "chek": "false"}]}'
	refused 'would always pass' '{"milestones": [{"id": "a", "prompt": "p", "check": " "}]}'
	refused 'NUL' '{"milestones": [{"id": "a", "prompt": "p", "check": "true\u0000; false"}]}'
	refused 'prompt' '{"milestones": [{"id": "a", "prompt": ""}]}'
	refused 'upgrade' '{"version": 2, "steps": []}'
	equal "$(request_count) $(ls -A)" '0 graph.json'
}

@test "flags that make no sense for a graph are refused" {
	makes a
	local flags
	for flags in '--journal j' '--session s' --continue '-j 0' '-j 257' --json '--check=' '-j 2 --tool-server cat' other.json; do
		# shellcheck disable=SC2086 # several words
		run -2 --separate-stderr graph $flags
		equal "$(events result .error.code)" BAD_INVOCATION
	done
	run -2 --separate-stderr agent-graph - <graph.json
	contains "$stderr" --state
	equal "$(ls -A)" graph.json
}

@test "after kill -9 nothing is left running, and the milestone resumes where it was" {
	serve_scripts
	makes a
	milestone b a 'test -e b.txt' 'run echo once >>b.txt' 'run touch waiting; sleep 100' 'say made b'
	start_graph
	eventually test -e waiting
	equal "$(standings)" 'a:done b:running'
	refute runs_are_gone
	kill -9 "$PID"
	eventually runs_are_gone
	equal "$(standings)" 'a:done b:interrupted'
	run -0 graph
	equal "$(events milestone 'select(.status == "started") | [.id, .resumed]')" '["b",true]'
	equal "$(cat a.txt b.txt | paste -sd ' ') $(request_count)" 'a once 5'
}

@test "a log that is cut anywhere in its last record loses no finished milestone" {
	serve_scripts
	makes a
	run -0 graph --no-snapshot
	local log=.graph.json.state/log size
	cp "$log" "$T/log"
	size=$(tail -n 1 "$log" | wc -c)
	head -c -1 "$T/log" >"$log"
	run -0 graph --no-snapshot
	equal "$(steps)" ''
	cmp "$log" "$T/log"
	for size in 2 $((size / 2)) "$size"; do
		head -c "-$size" "$T/log" >"$log"
		run -0 graph --no-snapshot
		equal "$(steps) $(request_count)" 'a:done 2'
		agent-validate --lines "$ROOT/schemas/graph-state.json" "$log"
	done
	sed -i '2s/^/x/' "$log"
	cp "$log" "$T/log"
	run -2 --separate-stderr graph
	contains "$stderr" 'log:2'
	cmp "$log" "$T/log"
	tr '\n' '\r' <"$T/log" | tee "$log" >"$T/cr"
	run -2 --separate-stderr graph
	cmp "$log" "$T/cr"
}

@test "--timeout, a signal and a closed stdout end the graph with their own codes" {
	serve_scripts
	milestone a '' '' "touch $T/asked" "await $T/never" 'say done'
	run -6 --separate-stderr graph --timeout 500ms
	equal "$(events result .status) $stderr" 'timeout agent-graph: not done after 500ms; raise --timeout'
	runs_are_gone

	rm -f "$T/asked"
	start_graph
	eventually test -e "$T/asked"
	kill -TERM "$PID"
	ends_with 143
	equal "$(events result .status "$T/out.jsonl") $(steps "$T/out.jsonl")" 'cancelled a:started a:interrupted'
	runs_are_gone

	run -141 bash -o pipefail -c 'agent-graph graph.json | head -n 1'
	runs_are_gone
	serve_scripts
	run -4 sh -c 'agent-graph graph.json >&- 2>&-'
	equal "$(standings) $(request_count)" 'a:interrupted 0'
}

@test "a second agent-graph on the same graph exits with 75, or waits if it is told to" {
	serve_scripts
	milestone a '' '' "touch $T/asked" "await $T/go" 'say done'
	start_graph
	eventually test -e "$T/asked"
	run -75 --separate-stderr graph
	graph --if-running wait >"$T/second.jsonl" 3>&- &
	touch "$T/go"
	wait $!
	ends_with 0
	equal "$(request_count)" 1
}

@test "each graph has its own state, which moves with its workspace and serves no other" {
	serve_scripts
	makes a
	cp graph.json twin.json
	git init -q
	run -0 graph
	run -0 agent-graph twin.json
	equal "$(started) $(git status --short | paste -sd ' ')" 'a ?? a.txt ?? graph.json ?? twin.json'
	cp -a . "$T/moved"
	cd "$T/moved"
	run -0 graph
	equal "$(started)" ''
	mkdir "$T/other"
	run -2 --separate-stderr graph --cwd "$T/other"
	contains "$stderr" "belongs to the workspace $T/moved;"
	run -0 agent-graph - --cwd "$T/other" --state "$T/state" <graph.json
	[[ -e $T/other/a.txt ]]
}

@test "the stored state of version 1 is still understood" {
	cp "$ROOT/tests/samples/graph-1.json" graph.json
	mkdir .graph.json.state
	cp "$ROOT/tests/samples/graph-1.log" .graph.json.state/log
	agent-validate --document "$ROOT/schemas/graph.json" graph.json
	agent-validate --lines "$ROOT/schemas/graph-state.json" .graph.json.state/log
	equal "$(standings)" 'parse:done print:done colour:done docs:stuck release:blocked'
}

@test "a check is confined, and tools can change neither the graph nor its state unnoticed" {
	serve_scripts
	milestone out '' "touch $T/home/escaped" 'say done'
	run graph --max-fixes 0
	[[ ! -e $T/home/escaped ]]

	export AGENT_SANDBOX_TIER=landlock
	agent-tools --list >/dev/null || skip 'there is no Landlock'
	rm graph.json
	milestone a '' false "run sed -i s/started/done/ .graph.json.state/log" 'say done'
	run -4 --separate-stderr graph --max-fixes 0
	equal "$(events result .error.code) $(standings)" 'PROTECTED_FILE_CHANGED a:interrupted'
	milestone a '' true 'run echo >>graph.json' 'say done'
	run -4 --separate-stderr graph
	contains "$stderr" 'graph.json was changed during the run'

	export AGENT_SANDBOX_TIER=namespaces
	agent-tools --list >/dev/null || skip 'there are no namespaces'
	milestone a '' true 'run echo >>graph.json; rm -rf .graph.json.state/*' 'say done'
	cp graph.json "$T/before"
	run -0 graph
	cmp graph.json "$T/before"
	equal "$(standings)" a:done
}

@test "a state that a checkout brings as a link is not followed" {
	serve_scripts
	makes a
	ln -s "$T/home" .graph.json.state
	run -2 --separate-stderr graph
	rm .graph.json.state
	mkdir .graph.json.state
	ln -s "$T/home/victim" .graph.json.state/log
	run -2 --separate-stderr graph
	equal "$(ls -A "$T/home")" ''
}

@test "--status and --dot need no model, write nothing, and keep ids and answers as text" {
	local odd=$'../"a\\n" -> &lt; \e[2J\\'
	milestone "$odd" '' '' $'say one\e]0;x\a two'
	makes b
	jq '.milestones[1].needs = [.milestones[0].id]' graph.json >"$T/new" && mv "$T/new" graph.json
	run -0 graph --status
	equal "${lines[2]} $(ls -A)" '0 of 2 done graph.json'
	serve_scripts
	run -7 --separate-stderr graph --max-milestones 1
	run -0 graph --status
	equal "${lines[0]}" 'done         ../"a\n" -> &lt; \x1b[2J\  one\x1b]0;x\x07 two'
	run -0 graph --dot
	equal "${lines[5]}" $'\t''"../\"a\\n\" -> &amp;lt; \\x1b[2J\\" -> "b";'
	equal "$(request_count) $(shopt -s dotglob && echo *)" '1 .graph.json.state graph.json'
}

@test "a chain of 10,000 loads, and a cycle through all of it is named briefly" {
	jq -n '{milestones: [range(10000) | {id: "m\(.)", prompt: "p", needs: ["m\(. + 1)"]}]} | del(.milestones[-1].needs)' >graph.json
	equal "$(graph --status | tail -n 2 | paste -sd ' ')" 'ready        m9999 0 of 10000 done'
	jq '.milestones[-1].needs = ["m0"]' graph.json >cycle.json
	run -2 agent-graph cycle.json --status
	contains "$output" 'm11 -> ... -> m0'
}

@test "a prompt that is larger than a pipe, and files from pipes, reach every run" {
	serve '{"text": "done"}'
	jq -n '{milestones: [{id: "a", prompt: ("x" * 300000)}, {id: "b", prompt: "p"}]}' >graph.json
	run -0 graph --system-prompt-file <(echo 'Be brief.') --config <(echo '{"effort": "low"}') --trace "$T/trace"
	equal "$(request 1 '.messages[1].content | length')" 300000
	contains "$(request 2 '.messages[0].content')" 'Be brief.'
	equal "$(request 2 .reasoning_effort) $(find "$T" -name 'trace.*' -size +0 | wc -l)" 'low 2'
}

@test "--timeout outranks the timeout of a config, which otherwise ends the graph" {
	serve_scripts
	echo '{"timeout": "300ms"}' >"$T/config.json"
	milestone a '' '' 'run sleep 0.6' 'say done'
	run -6 --separate-stderr graph --config "$T/config.json" --state "$T/state"
	run -0 graph --config "$T/config.json" --timeout 1h
	equal "$(steps)" 'a:started a:done'
}

@test "the config is read once: one warning, no value in ps, and no effect of a later edit" {
	serve_scripts
	mkdir .agent
	echo '{"network": true}' >.agent/config.json
	echo '{"env": ["PRIVATE=only-in-the-config"]}' >"$T/config.json"
	milestone a '' '' "touch $T/asked" "await $T/go" 'say done'
	milestone b a 'test "$PRIVATE" = only-in-the-config' 'say done'
	start_graph --config "$T/config.json"
	eventually test -e "$T/asked"
	equal "$(pgrep -a -P "$PID" | cut -d ' ' -f 3- | uniq)" --settings-fd=3
	mkdir -p "$HOME/.config/agentpipe"
	echo 'not JSON' >"$HOME/.config/agentpipe/config.json"
	touch "$T/go"
	ends_with 0
	equal "$(wc -l <"$T/err")" 1
	contains "$(<"$T/err")" 'agent-graph: '
}

@test "a run's stderr is relayed once, without its failure, and gives no command to a CI system" {
	serve '{"status": 401}'
	makes a
	run -3 --separate-stderr graph --tool-server "printf '::error::%s\\n' x x >&2; exec agent-tools"
	equal "${stderr_lines[0]} ${#stderr_lines[@]}" ':\:error::x 2'
	contains "${stderr_lines[1]}" "agent-graph: milestone 'a': "
}

@test "--plan writes a graph that has passed the same checks, and runs none of it" {
	local cycle='{"milestones": [{"id": "a", "prompt": "p", "check": "touch ran", "needs": ["a"]}]}'
	serve "$(runs 'touch wrote')" "$(says '{"milestones": [{"id": "a"}]}')" "$(says "$cycle")" "$(says "${cycle/'["a"]'/[]}")"
	run -0 graph --plan 'Build a parser.'
	contains "$(request 1 .messages)" 'Build a parser.'
	contains "$(request 4 .messages)" 'cycle: a -> a'
	equal "$(events result .output) $(events result .steps)" "$(jq -c . graph.json) 4"
	equal "$(standings) $(ls -A)" 'a:ready graph.json'

	run -2 --separate-stderr graph --plan 'Something else.'
	run -4 --separate-stderr agent-graph missing/graph.json --plan 'Something else.'
	equal "$(request_count)" 4
	serve "$(says "$cycle")"
	run -4 --separate-stderr agent-graph new.json --plan 'Something else.' --max-fixes 1
	equal "$(events result .error.code) $(request_count) $(ls -A)" 'STRUCTURED_OUTPUT_INVALID 2 graph.json'
}

@test "agent-render shows each milestone, and under its name what its run does" {
	serve_scripts
	makes a
	milestone b a false 'say done'
	run -1 sh -c 'agent-graph graph.json --max-fixes 0 2>/dev/null | agent-render --progress'
	equal "$(head -n 7 <<<"$output")" "$(printf '%s\n' 'started a' '[a] > run_command echo a >>a.txt' \
		'[a] check passed: test -e a.txt' '[a] proved: the run did not change the tests or their scripts' \
		'done a (1 of 2)' 'started b' '[b] check failed: false')"
}

@test "--replay takes a graph's own output, and names the line at which a run departs from it" {
	serve_scripts
	milestone a '' '' 'run cat input' 'say read it'
	makes b a
	echo one >input
	graph >"$T/recording.jsonl"
	stop_server
	unset AGENT_MODEL AGENT_BASE_URL
	rm -r b.txt .graph.json.state
	run -0 graph --replay "$T/recording.jsonl"
	equal "$(<b.txt)" b
	makes c
	run -4 --separate-stderr graph --replay "$T/recording.jsonl"
	contains "$stderr" "has no run of 'c'"
	rm -r .graph.json.state
	echo two >input
	run -4 --separate-stderr graph --replay <(cat "$T/recording.jsonl")
	contains "$stderr" ":$(grep -n -m 1 tool_result "$T/recording.jsonl" | cut -d : -f 1)"
	refute grep /proc/ <<<"$stderr"
}

@test "a spent --budget is exit 7, and a --cache serves a second checkout" {
	serve_scripts
	makes a
	makes b a
	cp -a . "$T/second"
	echo '{"max_steps": 3}' >"$T/budget"
	run -7 --separate-stderr graph --budget "$T/budget" --cache "$T/cache"
	equal "$(events result .error.code) $(request_count) $(standings)" 'BUDGET_SPENT 3 a:done b:interrupted'
	cd "$T/second"
	run -0 graph --cache "$T/cache"
	equal "$(request_count) $(events result '[.reused, .saved.input_tokens]')" '4 [3,30]'
}

@test "the example in the manual is a graph" {
	# shellcheck disable=SC2016 # Markdown's fences
	sed -n '/^```json/,/^```$/{/```/!p}' "$ROOT/doc/long-runs.md" >graph.json
	equal "$(standings)" 'parse:ready print:ready cli:waiting'
}

@test "--if-running cancel takes a graph over, and a --tool-server serves one milestone at a time" {
	serve_scripts
	milestone a '' 'test -e a.txt' "touch $T/asked" "await $T/go" 'run touch a.txt' 'say done'
	mkdir "$T/far"
	local flags=(--tool-server "agent-tools --cwd $T/far" --permission full)
	start_graph "${flags[@]}"
	eventually test -e "$T/asked"
	graph "${flags[@]}" --if-running cancel >"$T/second.jsonl" 3>&- &
	local second=$!
	ends_with 143
	touch "$T/go"
	wait "$second"
	equal "$(standings) $(ls "$T/far")" 'a:done a.txt'
}

@test "a --check is run again if work began after it last passed" {
	makes a
	milestone b a '' 'run touch bad' 'say done'
	serve_scripts
	run -1 --separate-stderr graph --check 'test ! -e bad' --max-fixes 0
	jq 'del(.milestones[1])' graph.json >"$T/less" && mv "$T/less" graph.json
	run -1 --separate-stderr graph --check 'test ! -e bad'
	equal "$(events result .error.code)" CHECK_FAILED
}

@test "a graph's stream has no patch to give" {
	makes a
	serve_scripts
	graph >"$T/out.jsonl"
	run -2 agent-render --format patch "$T/out.jsonl"
}

@test "--plan leaves out the config's checks" {
	echo '{"check": ["false"]}' >"$T/config"
	serve "$(says '{"milestones": [{"id": "a", "prompt": "p", "check": "true"}]}')"
	run -0 graph --plan 'Build a parser.' --config "$T/config"
}
