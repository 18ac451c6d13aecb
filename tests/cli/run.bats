#!/usr/bin/env bats
# The agent loop, when things go well enough.
load helpers

@test "the pipeline reads, changes and runs code, and prints the answer" {
	echo 'echo $((2 - 3))' >sum.sh
	echo 'Make sum.sh add.' >task.txt
	serve "$(calls read_file '{"path": "sum.sh"}')" \
		"$(calls edit_file '{"path": "sum.sh", "old": "-", "new": "+"}')" \
		"$(runs 'sh sum.sh')" "$(says 'It prints 5.')"
	run -0 --separate-stderr sh -c 'agent-prompt task.txt | agent-run | agent-render --format text'
	equal "$output" 'It prints 5.'
	equal "$stderr" ''
	contains "$(request 2 '.messages[-1].content')" '2 - 3'
	contains "$(request 4 '.messages[-1].content')" 5
	equal "$(sh sum.sh)" 5
}

@test "a run is these events in this order, numbered on from its input" {
	serve "$(calls write_file '{"path": "a", "content": "x\n"}')" '{"text": "done"}'
	run -0 agent-run --max-steps 3 <<<'{"seq":41, "x":1.10, "role":"user","content":"hi","type":"message"}'
	equal "${lines[0]}" '{"seq":41, "x":1.10, "role":"user","content":"hi","type":"message"}'
	equal "$(jq -r .type <<<"$output" | xargs)" \
		'message run_start message message tool_call usage snapshot file_change tool_result delta message usage result'
	equal "$(jq .seq <<<"$output" | xargs)" "$(seq 41 53 | xargs)"
	equal "$(events result '[.status, .exit_code, .output, .steps, .model, .verified]')" \
		'["succeeded",0,"done",2,"compat/scripted",[]]'
	equal "$(events run_start '[.workspace, .sandbox.mode]')" "[\"$PWD\",\"workspace\"]"
}

@test "several calls in a step run in order, and each is answered" {
	serve "$(calls write_file '{"path": "a", "content": "one"}' run_command '{"command": "cat a"}')" \
		'{"text": "done"}'
	run -0 agent
	equal "$(request 2 '[.messages[2:][] | .role, .tool_call_id // empty]')" \
		'["assistant","tool","call_1_0","tool","call_1_1"]'
	contains "$(request 2 '.messages[-1].content')" one
}

@test "a bad call is an error result that says what to do, and the run goes on" {
	serve '{"calls": [["nothing", {}], ["read_file", "{\"path\": "], ["read_file", "[]"],
		["read_file", {"path": []}]]}' '{"text": "done"}'
	run -0 agent
	equal "$(events tool_result .status | xargs)" 'error error error error'
	contains "$(request 2 '.messages[3].content')" 'no tool named nothing. The tools are: '
	contains "$(request 2 '.messages[4].content')" 'must be one JSON object'
	contains "$(request 2 '.messages[5].content')" 'not an object'
	contains "$(request 2 '.messages[6].content')" /path
	equal "$(request 2 '.messages[2].tool_calls[1].function.arguments')" '{}'
}

@test "arguments reach the stream and the next request without loss" {
	local arguments='{"n":9007199254740993,"N":1.10,"s":"a\u0000b"}'
	serve "$(jq -cn --arg a "$arguments" '{calls: [["f", $a]]}')" '{"text": "done"}'
	run -0 agent
	contains "$output" "\"arguments\":$arguments"
	equal "$(request 2 '.messages[2].tool_calls[0].function.arguments')" "$arguments"
}

@test "one connection serves every step, and each request extends the one before" {
	serve "$(runs true)" "$(runs false)" '{"text": "done"}'
	run -0 agent
	equal "$(jq .connection "$T/server/requests" | xargs)" '1 1 1'
	equal "$(request 3 '.messages |= .[:4]')" "$(request 2 .)"
}

@test "the first request is at most 4 KB, and the same from any checkout" {
	serve '{"text": "done"}'
	mkdir one other
	run -0 agent --cwd one
	run -0 agent --cwd other
	equal "$(request 1 '[.tools[].function.name] | sort | join(" ")')" \
		'edit_file give_up glob grep read_file run_command write_file'
	equal "$(request 1 .)" "$(request 2 .)"
	(($(jq -s '.[0].headers["content-length"] | tonumber' "$T/server/requests") <= 4000))
}

@test "the system prompt is ours, then AGENTS.md, then the user's" {
	printf '\357\273\277Use tabs.\r\n' >AGENTS.md
	echo 'Be brief.' >system.txt
	serve '{"text": "done"}'
	run -0 sh -c 'agent-prompt --system system.txt -m hi | agent-run'
	[[ $(request 1 '.messages[0].content') == *unattended*$'AGENTS.md:\nUse tabs.\n\nBe brief.' ]]
	equal "$(request 1 '[.messages[].role]')" '["system","user"]'
	equal "$(events file_read .path)" AGENTS.md
}

@test "a conversation continues through --after, with its system prompt" {
	echo first >AGENTS.md
	serve "$(runs 'echo second >AGENTS.md')" '{"text": "one"}' '{"text": "two"}'
	run -0 sh -c 'agent-prompt -m a | agent-run | agent-prompt --after - -m b | agent-run'
	equal "$(events result .output)" two
	equal "$(request 3 '.messages |= .[:4]')" "$(request 2 .)"
	equal "$(request 3 '[.messages[4:][].content]')" '["one","b"]'
	equal "$(events run_start .resumed | xargs)" 'false true'
}

@test "a call in the input is history, and is never run" {
	serve '{"text": "done"}'
	run -0 agent-run <<-'EOF'
		{"type":"message","role":"user","content":"a"}
		{"type":"tool_call","id":"1","name":"run_command","arguments":{"command":"touch ran"}}
		{"type":"message","role":"user","content":"b"}
	EOF
	[[ ! -e ran ]]
	contains "$(request 1 '.messages[3].content')" interrupted
}

@test "attachments reach the model, and so does an image that a tool read" {
	printf '\211PNG\r\n\032\n0123456789' >dot.png
	echo 'some notes' >notes.txt
	serve "$(calls read_file '{"path": "dot.png"}')" '{"text": "done"}'
	run -0 sh -c 'agent-prompt -m look --file notes.txt --file dot.png | agent-run'
	local url
	url="data:image/png;base64,$(base64 dot.png)"
	contains "$(request 1 '.messages[1].content[].text')" $'<file name="notes.txt">\nsome notes\n</file>'
	equal "$(request 1 '.messages[1].content[].image_url.url // empty')" "$url"
	equal "$(request 2 '.messages[-1] | .role, .content[1].image_url.url')" "user"$'\n'"$url"
}

@test "usage is summed, with cached tokens apart from the input" {
	serve '{"calls": [["f", {}]], "usage": {"prompt_tokens": 100, "completion_tokens": 7, "cost": 0.25,
		"prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens_details": {"reasoning_tokens": 3}}}' \
		'{"text": "done", "usage": {"prompt_tokens": 10, "completion_tokens": 1, "cost": 0.5}}'
	run -0 agent
	equal "$(events result .usage)" \
		'{"input_tokens":50,"output_tokens":8,"cache_read_tokens":60,"cache_write_tokens":0,"reasoning_tokens":3,"cost_usd":0.75}'
}

@test "unknown usage is absent, and a partial sum says so" {
	serve '{"text": "done", "usage": null}'
	run -0 agent --no-tools
	equal "$(events result 'has("usage")') $(events usage 'has("usage")')" 'false false'
	serve '{"calls": [["f", {}]]}' '{"text": "done", "usage": null}'
	run -0 agent --no-tools
	equal "$(events result '[.usage.input_tokens, .usage_incomplete]')" '[10,true]'
}

@test "give_up is exit 1 with the model's reason, and later calls do not run" {
	serve "$(calls give_up '{"reason": "no such bug"}' run_command '{"command": "touch ran"}')"
	run -1 --separate-stderr agent
	equal "$(events result '[.error.code, .error.message, .usage.output_tokens]')" \
		'["GAVE_UP","the model gave up: no such bug",5]'
	[[ ! -e ran ]]
}

@test "--max-steps counts requests but not retries" {
	serve '{"status": 503, "headers": {"retry-after-ms": "1"}}' "$(runs true)"
	run -7 --separate-stderr agent --max-steps 2
	equal "$(request_count) $(events result '[.status, .steps]')" '3 ["limit_exceeded",2]'
	serve "$(runs true)" '{"text": "done"}'
	run -0 agent --max-steps 2
}

@test "--no-tools offers none, runs none, and works in the home folder" {
	serve "$(runs 'touch ran')" '{"text": "done"}'
	cd "$HOME"
	run -0 agent --no-tools
	equal "$(request 1 'has("tools")')" false
	[[ ! -e ran ]]
}

@test "with tools, the home directory is refused unless --cwd names it" {
	serve '{"text": "done"}'
	cd "$HOME"
	run -2 --separate-stderr sh -c 'agent-prompt -m hi | agent-run | agent-render'
	equal "${#stderr_lines[@]} $(request_count)" '1 0'
	contains "$stderr" --cwd
	run -0 agent --cwd .
}

@test "deltas add up to the message, and --no-deltas leaves them out" {
	serve '{"reasoning": "hm", "text": "a longer answer"}'
	run -0 agent --no-tools
	equal "$(jq -j 'select(.kind == "text").text' <<<"$output")" 'a longer answer'
	equal "$(events delta 'select(.kind == "reasoning").text')" hm
	run -0 agent --no-tools --no-deltas
	equal "$(events delta .)$(events result .output)" 'a longer answer'
}

@test "a delta is written while the reply is still coming" {
	serve '{"text": "half", "finish": null, "then": "hang"}'
	agent-prompt -m hi >prompt.jsonl
	agent-run --no-tools <prompt.jsonl >stream.jsonl 2>/dev/null 3>&- &
	eventually grep -q '"delta".*half' stream.jsonl
	kill $!
}

@test "--max-output-tokens and --effort reach the request" {
	serve '{"text": "done"}'
	run -0 agent --no-tools --max-output-tokens 50 --effort low --model compat/org/name:7b
	equal "$(request 1 '[.model, .max_tokens, .reasoning_effort]')" '["org/name:7b",50,"low"]'
	run -2 agent --effort lots
}

@test "a stream as an editor saves it gives the same request" {
	serve '{"text": "done"}'
	run -0 agent --no-tools
	printf '\357\273\277\r\n{"type":"later"}\r\n\r\n{"type":"message","role":"user","content":"hi"}' >saved
	run -0 agent-run --no-tools <saved
	equal "$(request 2 .)" "$(request 1 .)"
	equal "${lines[0]}" '{"type":"later"}'
}

@test "input that is no prompt makes no request" {
	local user='{"type":"message","role":"user","content":"hi"}' status input
	serve '{"text": "done"}'
	while IFS='|' read -r status input; do
		run "-$status" --separate-stderr agent-run < <(printf '%b' "$input")
		equal "$(jq -r .exit_code <<<"${lines[-1]}")" "$status"
	done <<-EOF
		4|
		4|{"type":"message","role":"system","content":"only"}
		4|{"type":"message","role":"user","content":"h
		4|$user\n{"type":"run_start"}
		4|$user\n{"type":"message","role":"assistant","content":"yes"}
		4|$user\n{"type":"result","status":"succeeded","exit_code":0,"output":"old"}
		2|fix the bug\n
		2|{"type":"message","role":"user","content":" "}
		2|{"type":"message","role":"user","content":"caf\xe9"}\n
		2|{"type":"message","role":"tool","content":"hi"}
		2|{"type":"message","role":"user","content":[{"type":"file","path":"secret"}]}
		2|{"type":"message","v":2,"role":"user","content":"hi"}
		2|{"type":"tool_result","id":"1","status":"ok","content":""}\n$user
		2|{"type":"options","model":7}\n$user
	EOF
	equal "$(request_count)" 0
}

@test "a failed result is forwarded as it is, with its exit code" {
	local result='{"status":"timeout", "type":"result","exit_code":6}'
	run -6 agent-run <<<"$result"
	equal "$output" "$result"
}

@test "an endless line is refused at the limit" {
	run -2 --separate-stderr agent-run </dev/zero
	contains "$stderr" 'line 1 is longer than the limit of 256 MiB'
}

@test "a turn with tools after one without gets the prompt for tools, and AGENTS.md" {
	echo 'Use tabs.' >AGENTS.md
	serve '{"text": "done"}'
	run -0 sh -c 'agent-prompt -m plan | agent-run --no-tools | agent-prompt --after - -m do | agent-run'
	refute contains "$(request 1 '.messages[0].content')" 'Use tabs.'
	[[ $(request 2 '.messages[0].content') == *give_up*'Use tabs.' ]]
}

@test "a call or a thought that the server left as text is no answer" {
	local text call='{"name": "glob", "arguments": {"pattern": "*"}}'
	for text in "<tool_call>$call</tool_call>" "<tools>$call</tools>" "$call" $'I will look:\n\n'"$call"; do
		serve "$(says "$text")" '{"text": "done"}'
		run -0 agent
		equal "$(events result .output)" 'done'
	done
	for text in "${call/glob/other}" "$call"$'\nis how to call it.'; do
		serve "$(says "$text")"
		run -0 agent
		equal "$(events result .output)" "$text"
	done
	serve "$(says '<think>hmm, I should')"
	echo '{"providers": {"compat": {"think_tags": false}}}' >"$T/config.json"
	run -4 agent --no-tools --config "$T/config.json"
	contains "$output" 'parsers'
	equal "$(request 2 '.messages[-1].content')" 'That was no answer. Give just the answer.'
}

@test "the key's mask never takes the key's place in a file, and a placeholder is not masked" {
	serve "$(calls write_file '{"path": "env", "content": "KEY=[hidden key]"}')" '{"text": "done"}'
	AGENT_API_KEY=sk-0123456789abcdef run -0 agent
	[[ ! -e env ]]
	serve "$(calls write_file '{"path": "env", "content": "KEY=sk-no-key-required"}')" '{"text": "done"}'
	AGENT_API_KEY=sk-no-key-required run -0 agent
	equal "$(<./env)" KEY=sk-no-key-required
}
