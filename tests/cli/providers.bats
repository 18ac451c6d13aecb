#!/usr/bin/env bats
# What each API is sent, and what is made of its replies.
# shellcheck disable=SC2154 # bats sets $stderr
load helpers
load providers

NATIVE=(openai/m anthropic/m gemini/m)
HISTORY='(.messages // .input // .contents)'
THINKS_AND_READS='{"reasoning": "let me see", "text": "Reading.",
	"calls": [["read_file", {"path": "dot.png"}], ["read_file", {"path": "absent"}]]}'

# two_steps MODEL: a run in which the model thinks, makes two calls, and answers.
two_steps() {
	make_picture
	serve_as "$1" "$THINKS_AND_READS" '{"reasoning": "a dot", "text": "It is a dot."}'
	run -0 sh -c 'agent-prompt -m look --file dot.png | agent-run'
	PICTURE=$(base64 dot.png)
}

@test "every API streams text and reasoning, and runs calls" {
	for model in "${NATIVE[@]}"; do
		two_steps "$model"
		equal "$(events delta 'select(.kind == "text").text' | tr -d '\n')" 'Reading.It is a dot.'
		equal "$(events delta 'select(.kind == "reasoning").text' | tr -d '\n')" 'let me seea dot'
		equal "$(events tool_result .status | xargs)" 'ok error'
		equal "$(events result .output)" 'It is a dot.'
		agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
	done
}

@test "anthropic: thinking goes back signed, results come first, and the cache is marked" {
	two_steps anthropic/m
	equal "$(path_of 1) $(header 1 x-api-key) $(header 1 authorization)" "/v1/messages $KEY null"
	equal "$(header 1 anthropic-version)" 2023-06-01
	equal "$(request 2 '[.max_tokens, .messages[-1].content[-1].cache_control.type, .system[0].cache_control.type]')" \
		'[64000,"ephemeral","ephemeral"]'
	equal "$(request 2 '[.messages[].content | map(.type)]')" \
		'[["text","image"],["thinking","text","tool_use","tool_use"],["tool_result","tool_result"]]'
	equal "$(request 2 '.messages[1].content[0]')" \
		'{"type":"thinking","thinking":"let me see","signature":"c2lnbmVkIDE="}'
	equal "$(request 2 '.messages[2].content | [.[0].content[1].source.data, .[].is_error]')" \
		"[\"$PICTURE\",null,true]"
}

@test "openai: whole reasoning items and each message's phase go back, and nothing is stored" {
	two_steps openai/m
	equal "$(path_of 1) $(header 1 authorization)" "/v1/responses Bearer $KEY"
	equal "$(request 2 '[.store, (.tools | map(.strict) | unique)]')" '[false,[false]]'
	equal "$(request 2 '.input | map(.type // .role) | join(" ")')" \
		'user reasoning message function_call function_call function_call_output function_call_output'
	equal "$(request 2 '.input[1]')" \
		'{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"let me see"}],"encrypted_content":"c2lnbmVkIDE="}'
	equal "$(request 2 '.input[2] | [.id, .phase, .content[0].text]')" '["msg_1","commentary","Reading."]'
	equal "$(request 2 '.input[5].output[1].image_url')" "data:image/png;base64,$PICTURE"
	local key
	key=$(request 1 .prompt_cache_key)
	two_steps openai/m
	equal "$(request 2 .prompt_cache_key)" "$key"
	agent >/dev/null
	refute equal "$(request 3 .prompt_cache_key)" "$key"
}

@test "gemini: a signature goes back on the part that brought it" {
	two_steps gemini/m
	equal "$(path_of 1) $(header 1 x-goog-api-key)" "/v1/models/m:streamGenerateContent?alt=sse $KEY"
	equal "$(request 2 '.contents[1].parts | map([.text // .functionCall.args.path, .thoughtSignature])')" \
		'[["Reading.",null],["dot.png","c2lnbmVkIDE="],["absent",null]]'
	equal "$(request 2 '.contents[2].parts | map(.functionResponse | [.id, (.response | keys[]), .parts[0].inlineData.data])')" \
		"[[null,\"output\",\"$PICTURE\"],[null,\"error\",null]]"
	agent-prompt --after - -m more <<<"$output" | agent-run >/dev/null
	equal "$(request 3 '.contents[3].parts')" '[{"text":"It is a dot."},{"text":"","thoughtSignature":"c2lnbmVkIDI="}]'
}

@test "gemini: a model's name cannot choose the path" {
	serve_as 'gemini/models/../a b?c#d' "$(says hi)"
	run -0 agent --no-tools
	equal "$(path_of 1)" '/v1/models/..%2Fa%20b%3Fc%23d:streamGenerateContent?alt=sse'
}

@test "a request only appends to the one before, in a later run too" {
	local unmarked='del(.. | .cache_control?)'
	for model in compat/m "${NATIVE[@]}"; do
		make_picture
		serve_as "$model" "$THINKS_AND_READS" "$THINKS_AND_READS" '{"reasoning": "so", "text": "done"}'
		agent-prompt -m look | agent-run | agent-prompt --after - -m more | agent-run >/dev/null
		equal "$(request_count)" 4
		for n in 2 3 4; do
			equal "$(request $n "$unmarked | ${HISTORY}[:$(request $((n - 1)) "$HISTORY | length")]")" \
				"$(request $((n - 1)) "$unmarked | $HISTORY")"
			equal "$(request $n 'del(.messages, .input, .contents)')" \
				"$(request 1 'del(.messages, .input, .contents)')"
		done
	done
}

@test "a session goes from each provider to the next, and state only to its maker" {
	make_picture
	agent-prompt -m look >stream
	local step=0
	for model in anthropic/m openai/m gemini/m deepseek/m anthropic/m; do
		step=$((step + 1))
		serve_as "$model" "${THINKS_AND_READS/let me see/thought of ${model%/*}}" "$(says "answer $step")"
		agent-run <stream | agent-prompt --after - -m more >next
		mv next stream
		equal "$(request 1 tojson | grep -o 'answer [0-9]' | wc -l)" $((step - 1))
		equal "$(request 1 tojson | grep -o 'thought of [a-z]*' | xargs)" \
			"$([[ $step != 5 ]] || echo thought of anthropic)"
	done
	equal "$(request 2 '[.messages[].content[]? | .id // empty] | [length, (unique | length)]')" '[10,10]'
}

@test "a foreign history is put in the form that each API demands" {
	serve_as anthropic/m "$(says ok)"
	for model in "${NATIVE[@]}" deepseek/m; do
		foreign_history | AGENT_MODEL=$model agent-run >/dev/null
	done
	refute grep -q private "$T/server/requests"
	equal "$(request 1 '[.input[] | .call_id // .role] | join(" ")')" \
		'user assistant user functions_glob_0 b functions_glob_0 b user assistant call_again_2 call_again_2 user'
	equal "$(request 2 '[.messages[].content | strings // map(.text // .name // .content)]')" \
		'["(no text)",["Ready."],"begin",["glob","no_such_tool"],["(no text)","no such tool","go on"],["Once more.","glob"],["The call was interrupted. It may or may not have taken effect.","finish"]]'
	equal "$(request 3 '[.contents[].parts[] | select(.functionCall).thoughtSignature]')" \
		'["skip_thought_signature_validator",null,"skip_thought_signature_validator"]'
	equal "$(request 4 '[.messages[] | select(.role == "assistant").reasoning_content]')" \
		'["(none)","(none)","(none)"]'
	equal "$(request 4 '[.messages[].tool_calls[]?.function.name]')" '["glob","no_such_tool","glob"]'
}

@test "a state that was edited or is malformed loses no text and no call" {
	serve_as anthropic/m "$(says ok)"
	for parts in '[{"kind":"text","end":1},{"kind":"text","end":-5},{"kind":"text","end":99}]' \
		'[{"kind":"call","members":7},{"kind":"call"},{"kind":"opaque"},3,{}]' '"x"'; do
		agent-run --no-tools >/dev/null <<-END
			{"type":"message","role":"user","content":"hi"}
			{"type":"message","role":"assistant","content":"é!","provider_state":{"provider":"anthropic","api":"anthropic","parts":$parts}}
			{"type":"tool_call","id":"a","name":"f","arguments":{}}
			{"type":"message","role":"user","content":"more"}
		END
		equal "$(request '$' '.messages[1].content | map(.text // .id) | sort')" '["a","é!"]'
	done
}

@test "a compaction drops the reasoning that is bound to its prefix, and keeps the rest" {
	local detail='{"type": "reasoning.text", "text": "t", "signature": "c2lnbmVkIDE=", "format": "anthropic-claude-v1"}'
	for case in anthropic/m:0 openrouter/m:0 openai/m:1 gemini/m:1; do
		local reply='{"reasoning": "t", "text": "one"}'
		[[ $case != openrouter* ]] ||
			reply='{"events": [{"choices": [{"delta": {"content": "one", "reasoning_details": ['$detail']}, "finish_reason": "stop"}]}]}'
		serve_as "${case%:*}" "$reply"
		foreign_history | agent-run --no-tools | agent-prompt --after - -m more >stream
		agent-run --no-tools <stream >/dev/null
		equal "$(request 2 tojson | grep -c c2lnbmVkIDE=)" 1
		sed '$i {"type":"compaction","method":"drop","kept_steps":1}' stream | agent-run --no-tools >/dev/null
		equal "$(request 3 tojson | grep -c c2lnbmVkIDE=)" "${case#*:}"
	done
}

@test "reasoning that the server refuses is left out from then on" {
	local refusal='{"status": 400, "body": {"error": {"message": "This block is bound to a different conversation"}}}'
	serve_as anthropic/m "$THINKS_AND_READS" "$refusal" "$(calls glob '{"pattern": "*"}')" "$(says ok)"
	run -0 agent --retries 0
	equal "$(for n in 2 3 4; do request $n '[.. | .signature? // empty] | length'; done | xargs)" '1 0 0'
	serve_as anthropic/m "$THINKS_AND_READS" "$refusal"
	run -4 agent
	equal "$(request_count)" 3
}

@test "usage is exact, however each API counts it" {
	for model in compat/m "${NATIVE[@]}"; do
		serve_as "$model" '{"text": "hi", "usage": {"prompt_tokens": 100, "completion_tokens": 20,
			"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
			"completion_tokens_details": {"reasoning_tokens": 7}}}' '{"text": "hi", "usage": null}'
		run -0 agent --no-tools
		equal "$(events result '[.usage[]]')" "$([[ $model == gemini/m ]] && echo '[40,20,60,0,7]' || echo '[10,20,60,30,7]')"
		run -0 agent --no-tools
		equal "$(events result '[.usage, .usage_incomplete]')" '[null,true]'
	done
}

@test "reasoning that only the total counts is paid for as output" {
	serve_as compat/m '{"text": "hi", "usage": {"prompt_tokens": 100, "completion_tokens": 20,
		"completion_tokens_details": {"reasoning_tokens": 300}, "total_tokens": 420}}'
	run -0 agent --no-tools --price 1000,1000
	equal "$(events result '[.usage[]]')" '[100,320,0,0,300,0.42]'
	serve_as xai/m '{"body": {"object": "response", "status": "completed",
		"output": [{"type": "message", "content": [{"type": "output_text", "text": "hi"}]}],
		"usage": {"input_tokens": 100, "output_tokens": 20,
			"output_tokens_details": {"reasoning_tokens": 300}, "total_tokens": 420}}}'
	run -0 agent --no-tools --price 1000,1000
	equal "$(events result '[.usage[]]')" '[100,320,0,0,300,0.42]'
}

@test "a reply that is capped, blocked, cut or ends for an unknown reason runs no call" {
	for model in "${NATIVE[@]}"; do
		for case in '"length" OUTPUT_TRUNCATED' '"content_filter" REFUSED' 'null PROVIDER_ERROR' '"novel" PROVIDER_ERROR'; do
			serve_as "$model" "{\"text\": \"so\", \"calls\": [[\"f\", {}]], \"finish\": ${case% *}}"
			run -4 --separate-stderr agent --no-tools --retries 0
			equal "$(events result .error.code)$(events tool_call .)" "${case#* }"
		done
		contains "$stderr" novel
	done
}

@test "a schema is enforced natively where it fits the API's subset" {
	local closed='"type": "object", "additionalProperties": false'
	echo "{$closed, \"properties\": {\"n\": {\"type\": \"integer\"}}, \"required\": [\"n\"]}" >all.json
	echo "{$closed, \"properties\": {\"n\": {\"type\": \"integer\", \"minimum\": 0}}}" >gemini.json
	serve_as openai/m "$(says '{"n": 1}')"
	local sent='.text.format.schema // .output_config.format.schema // .generationConfig.responseJsonSchema'
	for model in "${NATIVE[@]}"; do
		agent-prompt -m n --schema all.json | AGENT_MODEL=$model agent-run --no-tools >/dev/null
		equal "$(request '$' "$sent")" "$(jq -c . all.json)"
		agent-prompt -m n --schema gemini.json | AGENT_MODEL=$model agent-run --no-tools >/dev/null
		equal "$(request '$' "($sent) != null")" "$([[ $model == gemini/m ]] && echo true || echo false)"
	done
}

@test "while a schema is enforced the tools stay listed, and none may be called" {
	echo '{"type": "object", "additionalProperties": false, "properties": {}}' >schema.json
	local choice='.tool_choice // .toolConfig.functionCallingConfig.mode'
	for case in 'openai/m ["none",true]' 'anthropic/m [{"type":"none"},true]' 'gemini/m ["NONE",true]' \
		'gemini/gemini-2.5-flash [null,false]' 'ollama/m [null,false]' 'deepseek/m ["none",true]'; do
		serve_as "${case% *}" "$(says prose)" "$(says '{}')"
		agent-prompt -m n --schema schema.json | agent-run >/dev/null
		equal "$(request 1 "$choice")" null
		equal "$(request 2 "[$choice, has(\"tools\")]")" "${case#* }"
	done
	equal "$(request 2 .response_format)" '{"type":"json_object"}'
}

@test "effort and the cap go where each API wants them" {
	serve_as compat/m "$(says hi)"
	sends() {
		AGENT_MODEL=$1 agent --no-tools --effort high --max-output-tokens 9000 >/dev/null
		equal "$(request '$' "$2")" "$3"
	}
	sends openai/m '[.reasoning, .max_output_tokens]' '[{"effort":"high","summary":"auto"},9000]'
	sends anthropic/m '[.thinking.type, .output_config, .max_tokens]' '["adaptive",{"effort":"high"},9000]'
	sends anthropic/claude-haiku-4-5 '[.thinking, .output_config]' '[{"type":"enabled","budget_tokens":4500},null]'
	sends gemini/m .generationConfig \
		'{"maxOutputTokens":9000,"thinkingConfig":{"thinkingLevel":"HIGH","includeThoughts":true}}'
	sends groq/m '[.reasoning_effort, .max_tokens, .max_completion_tokens]' '["high",null,9000]'
}

@test "an effort that the provider or the model lacks is refused before the run" {
	serve_as compat/m "$(says hi)"
	configure '{"prices": {"openai/plain": {"efforts": []}, "openai/m": {"efforts": ["high"]}}}'
	refuses() {
		AGENT_MODEL=$1 run -2 --separate-stderr agent --effort "$2" "${@:4}"
		contains "$stderr" "$3"
	}
	refuses anthropic/m none 'must be low, medium, high, xhigh or max'
	refuses gemini/m max "not 'max'"
	refuses deepseek/m medium 'must be low, high or max'
	refuses openai/m low 'must be high'
	refuses openai/plain low 'takes no effort'
	refuses anthropic/claude-haiku-4-5 low 'raise --max-output-tokens' --max-output-tokens 2000
	equal "$(request_count)" 0
}

@test "a key that the model repeats is in no text, state or trace" {
	for model in "${NATIVE[@]}"; do
		serve_as "$model" "{\"reasoning\": \"it is $KEY\", \"text\": \"here: $KEY.\"}"
		run -0 agent --no-tools --trace trace
		equal "$(events result .output)" 'here: [hidden key].'
		refute grep -q "$KEY" trace - <<<"$output"
	done
}

@test "a reply that announces calls and holds none is no answer" {
	local model
	for model in compat/scripted anthropic/claude-sonnet-5-5; do
		serve_as "$model" '{"text": "I will edit it.", "finish": "tool_calls"}'
		run -4 --separate-stderr agent --retries 0
		contains "$stderr" 'announced tool calls and sent none'
	done
}
