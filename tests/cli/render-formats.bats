#!/usr/bin/env bats
# agent-render: json, stream-json, markdown, and pretty and progress away from a terminal.
# shellcheck disable=SC2016,SC2154 # backticks are Markdown's; bats sets $stderr
load helpers
load render

# render FORMAT ARGUMENT...: runs a JSON format, and holds it to its schema.
render() {
	run --separate-stderr agent-render --format "$@"
	holds "$1"
}

@test "json tells of the whole run on one line" {
	render json "$SAMPLE"
	equal "${#lines[@]}" 1
	equal "$(field .output)" "$ANSWER"
	equal "$(field '[.runId, .sessionId, .status, .durationMs, .usageIncomplete]')" \
		'["5f0c1e9a7b3d2c48","a41d77c09be35f12","succeeded",5900,false]'
	equal "$(field .model)" '{"providerId":"compat","modelId":"org/small-coder"}'
	equal "$(field .usage)" \
		'{"inputTokens":1030,"outputTokens":130,"reasoningTokens":8,"cacheReadTokens":2070,"totalTokens":3230}'
	equal "$(field '.toolCalls | [length, .[0]]')" \
		'[3,{"toolCallId":"call_1","toolName":"run_command","status":"error"}]'

	render json --include-tool-io "$SAMPLE"
	equal "$(field '.toolCalls[2] | [.input.new, .output]')" '["a + b","Edited sum.c."]'
	contains "$(field '.toolCalls[0].error')" 'expected 5'
}

@test "the schemas refuse what is wrong" {
	output=$(agent-render --format json "$SAMPLE" | jq -c '.status = "failed"')
	refute holds json
	output=$(agent-render --format stream-json "$SAMPLE" | tail -n 1 | jq -c 'del(.result.runId)')
	refute holds stream-json
}

@test "unknown usage is not zero, and a broken stream keeps what it had counted" {
	stream '{"type":"result","status":"succeeded","output":1.50,"steps":1,"model":"a/b#high"}'
	render json in
	equal "$(field '[.usage, .usageSource, .usageIncomplete, .model.variant]')" \
		'[null,"unavailable",true,"high"]'
	contains "$output" '"output":1.50'
	contains "$(agent-render --format pretty in)" 'tokens unknown'

	head -n 20 "$SAMPLE" >in
	render json in
	equal "$(field '[.usage.totalTokens, .usageIncomplete, .durationMs]')" '[2070,true,3995]'
}

@test "a file's changes are summed" {
	printf '{"type":"file_change","path":"%s","change":"%s","added":%d,"removed":%d}\n' \
		z create 5 0 a modify 1 2 z modify 2 1 a delete 0 9 b delete 0 3 b create 4 0 >in
	echo "$OK" >>in
	render json in
	equal "$(field '.fileChanges | map([.[]])')" \
		'[["z","create",7,1],["a","delete",1,11],["b","modify",4,3]]'
}

@test "a long list of calls is whole, with or without room to spool it" {
	seq 6000 | jq -c '{type: "tool_call", id: tostring, name: "glob", arguments: {}}' >in
	echo "$OK" >>in
	for folder in "$TMPDIR" /nonexistent; do
		TMPDIR=$folder agent-render --format json in | jq -r '.toolCalls[].toolCallId' | cmp - <(seq 6000)
	done
	equal "$(ls -A "$TMPDIR")" ''
}

@test "stream-json has the events in order, and ends with json's object" {
	render stream-json "$SAMPLE"
	equal "$(field .type | grep -v ^item | xargs)" \
		'exec.started session.started turn.started turn.completed exec.completed'
	equal "$(field .sequence)" "$(seq "${#lines[@]}")"
	equal "$(events exec.completed .result)" "$(agent-render --format json "$SAMPLE")"
	equal "$(field '.item.toolCall | select(.id == "call_1") | [.status, .input.command, .durationMs]')" \
		$'["running","make test",null]\n["error","make test",1400]'
}

@test "a retry discards its item, so each other item's deltas add up to its content" {
	render stream-json "$SAMPLE"
	run -0 jq -cs 'map(.item | select(.type == "agent_message")) | group_by(.id)[]
		| [(map(.contentDelta) | add), (last | .content // .discarded)]' <<<"$output"
	equal "$output" "[\"I will run the test.\",\"I will run the test.\"]
[\"The sign is wr\",true]
[\"$ANSWER\",\"$ANSWER\"]"
}

@test "without deltas there are whole messages" {
	grep -v '"type":"delta"' "$SAMPLE" >in
	render stream-json in
	equal "$(events item.completed '.item.content // empty')" \
		$'See the failure first.\nI will run the test.\n'"$ANSWER"
	equal "$(agent-render --format pretty in | grep -cF "$ANSWER")" 1
}

@test "each turn ends, whether its result was kept, dropped or never written" {
	again='{"type":"message","role":"user","content":"again"}'
	{
		head -n 9 "$SAMPLE"
		head -n -1 "$SAMPLE"
		echo "$again"
		echo '{"type":"run_start","run_id":"third"}'
		echo "$REJECTED"
		echo "$again"
		echo '{"type":"run_start","run_id":"last"}'
		echo "$OK"
	} >in
	render stream-json in
	equal "$(field 'select(.status) | [.turnId, .status, .error.code]')" \
		'["5f0c1e9a7b3d2c48-1","failed","INCOMPLETE_STREAM"]
["5f0c1e9a7b3d2c48-2","succeeded",null]
["third-3","failed","AUTH_FAILED"]
["last-4","succeeded",null]'
	equal "$(events exec.completed '.result | [.output, .toolCalls]')" '["fine",[]]'
	contains "$(agent-render --format pretty in)" 'the key was rejected'

	stream '{"type":"run_start","resumed":true}' "$OK"
	render stream-json in
	equal "$(events session.resumed .sequence)" 2
}

@test "pretty shows the work, and each reply once" {
	run -0 agent-render --format pretty "$SAMPLE"
	diff - <(echo "$output") <<-EOF
		running compat/org/small-coder (sandbox: workspace) in /src/sum

		I will run the test.

		> run_command make test
		> read_file sum.c
		  run_command: error after 1.4s
		  | sum(2, 3): expected 5, got -1
		  | exit status 2

		The sign is wr

		retry 1 in 500ms, dropping the reply above: the connection was cut
		> edit_file sum.c
		  +1 -1 sum.c

		$ANSWER

		check passed: make test
		done in 5.9s, 3 steps, 3.2k tokens, 1 file changed (+1 -1)
	EOF
}

@test "--progress goes to stderr and leaves stdout as it was" {
	run -0 --separate-stderr agent-render --progress "$SAMPLE"
	equal "$output" "$ANSWER"
	contains "$stderr" $'model: I will run the test.\n> run_command make test\n'
	contains "$stderr" 'done in 5.9s'
	equal "$(agent-render --progress "$SAMPLE" 2>/dev/full)" "$ANSWER"
}

@test "no text steers a terminal or commands a CI system" {
	jq -cn '"::error::a\n \u00a0::stop-commands::b\r::c ##[error]d ##vso[e]\u001b]0;f\u0007\u009b\u202e\u0000" as $bad
		| {type: "run_start", model: $bad, workspace: $bad},
		  {type: "delta", text: ($bad | split("")[])},
		  {type: "message", role: "assistant", content: $bad, call_ids: [$bad]},
		  {type: "tool_call", id: "1", name: $bad, arguments: {command: $bad}},
		  {type: "file_change", path: $bad}, {type: "retry", reason: $bad},
		  {type: "tool_result", id: "1", status: $bad, content: $bad},
		  {type: "check", command: $bad, output: $bad},
		  {type: "result", status: "failed", error: {code: $bad, message: "no"}}' >in
	run -4 agent-render --format pretty --progress in
	contains "$output" '##\[error]d ##vso\[e]\x1b]0;f\x07\u009b\u202e\x00'
	refute grep -P '^[\s\x{a0}]*::|##\w*\[|[\x00-\x09\x0b-\x1f\x{80}-\x{9f}\x{202e}]' <<<"$output"
}

@test "CRLF is a line's end, even when a delta cuts it" {
	stream '{"type":"delta","text":"a\r"}' '{"type":"delta","text":"\nb\r"}' \
		'{"type":"delta","text":"c"}' "$OK"
	equal "$(agent-render --format pretty in)" $'a\nb\\x0dc\n\ndone'
}

@test "markdown is a transcript" {
	run -0 agent-render --format markdown "$SAMPLE"
	contains "$output" $'## User\n\n> The test for sum() fails. Fix it.\n'
	contains "$output" $'### Tool `run_command`: error after 1.4s\n\n`command`: `make test`\n'
	contains "$output" $'```\nsum(2, 3): expected 5, got -1\nexit status 2\n```\n'
	contains "$output" $'## Assistant\n\n> '"$ANSWER"
	contains "$output" '- modify `sum.c` (+1 -1)'
	refute contains "$output" 'The sign is wr'
}

@test "a message keeps its own formatting in markdown" {
	stream "$(said $'**Use** `a<b>`, v[0]:\n- x < y\n  ```c\n  #include <a.h>\n  ```')" "$OK"
	run -0 cmark-gfm <(agent-render --format markdown in)
	contains "$output" '<strong>Use</strong> <code>a&lt;b&gt;</code>, v[0]:'
	contains "$output" '<li>x &lt; y</li>'
	contains "$output" '<code class="language-c">#include &lt;a.h&gt;'
}

@test "no text breaks out of its place in markdown" {
	# Every three pieces in a row, and then some HTML, as a reply and in each part of a call.
	jq -cn '["`", "``", "```", "~~~", "\n", "\n    ", "\\", "|", "\n-|-\n", "- ", "http://a", "`<x>`",
		"![a](b)", "[a]: b\n\n[a]", "\n## a"] as $piece
		| ($piece[] + $piece[] + $piece[] + "</blockquote><x>`") as $bad
		| {type: "message", role: "assistant", content: $bad},
		  {type: "tool_call", id: "1", name: $bad, arguments: {($bad): $bad}},
		  {type: "tool_result", id: "1", content: $bad}' >in
	echo "$OK" >>in
	agent-render --format markdown in | cmark-gfm --to xml -e table -e autolink >tree
	refute grep -E '<(html_|image|link destination="b)' tree
	equal "$(grep -c '^  <heading level="2"' tree) $(grep -c '^  <heading level="3"' tree)" '3376 3375'
}

@test "markdown heads each message of agent-run's by its purpose" {
	run -0 agent-render --format markdown < <(
		jq -cn '("terms", "notice", "steer", "fix") as $purpose |
			{type: "message", role: "user", origin: "agent-run", $purpose, content: "x"}'
		echo '{"type": "result", "status": "succeeded", "output": "ok"}'
	)
	equal "$(grep '^## ' <<<"$output" | head -n 4 | paste -sd ' ')" '## Terms ## Notice ## User ## Request for a fix'
}
