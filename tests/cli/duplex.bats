load helpers
load duplex

said() { request "$1" '[.messages[] | select(.role != "system") | .content] | join("|")'; }
HANGS='{"text": "part", "finish": null, "usage": null, "raw": "data: {\"choices\":[{\"delta\":{\"content\":\"part\"}}]}\n\n", "then": "hang"}'
QUESTION='{"questions": [{"text": "Which?", "options": ["a", "b"], "multiple": true}, {"text": "Why?"}]}'

@test "each message is a turn with one result, on one connection, with or without a session" {
	for flag in --session=s --no-session; do
		serve "$(says 1)" "$(says 2)"
		rm -f "$T/server/requests"
		run -0 agent-run --duplex $flag <<<"$(user a; user b)"
		equal "$(jq -r .type <<<"$output" | head -1)" ready
		equal "$(events result '[.prompt_id, .output, .steps]' | xargs)" '[a,1,1] [b,2,1]'
		equal "$(said 2)" 'a|1|b'
		equal "$(jq .connection "$T/server/requests" | uniq | wc -l)" 1
		jq -se 'map(.seq) | . == unique' <<<"$output"
	done
	equal "$(agent-session list --json | jq -r .id)" s
}

@test "ready comes before any input, and a bad set-up is a result in its place" {
	serve "$(says 1)"
	duplex
	await ready
	contains "$(seen ready .tools)" '"ask_user","give_up"'
	hang_up
	equal "$(agent-session list)" ''
	AGENT_MODEL='' run -3 --separate-stderr agent-run --duplex </dev/null
	equal "$(jq -r .type <<<"$output")" result
	for flag in --journal=j --replay=r --scratch --track-reads; do
		run -2 agent-run --duplex $flag </dev/null
	done
}

@test "a failed turn ends nothing, and the exit code is the last one's" {
	serve '{"status": 400, "body": {"error": {"message": "no"}}}' "$(says 2)" "$(calls give_up '{}')"
	run -1 --separate-stderr agent-run --duplex <<<"$(user a; user ' '; user b; user c)"
	equal "$(events result .exit_code | xargs)" '4 2 0 1'
	equal "$(said 2)" $'a\n\nb'
}

@test "a refused prompt leaves neither its text nor its options" {
	serve "$(says 1)"
	for flag in --session=s --no-session; do
		rm -f "$T/server/requests"
		run -0 --separate-stderr agent-run --duplex $flag --model compat/first <<-END
			{"type":"options","model":"openai/x"}
			$(user a; user b)
			{"type":"options","model":"compat/second"}
			$(user c; user d)
		END
		equal "$(events result .exit_code | xargs)" '2 0 0 0'
		equal "$(jq -r .body.model "$T/server/requests" | xargs) $(said 2)" 'first second second b|1|c'
	done
}

@test "cancel ends a request and the queue, and keeps the session" {
	serve "$HANGS" "$(says after)"
	duplex
	send "$(user a)"
	await delta
	send "$(user b)" '{"type":"cancel"}' "$(user c)"
	hang_up
	equal "$(seen result '.prompt_id + ":" + .status')" 'a:cancelled b:cancelled c:succeeded'
	equal "$(said 2)" $'a\n\nc'
}

@test "cancel with an id drops that turn alone" {
	serve "$(runs 'until [ -e go ]; do sleep 0.05; done')" "$(says 1)"
	duplex
	send "$(user a)" "$(user b)" "$(user c)" '{"type":"cancel","id":"b"}' '{"type":"cancel","id":"z"}'
	await tool_call
	touch go
	hang_up
	equal "$(seen result .status)" 'succeeded cancelled succeeded'
}

@test "cancel stops the running command, answers every call, and the tools work on" {
	serve "$(calls run_command "$(jq -n --arg command "$(lingering)" '{$command}')" run_command '{"command": "touch second"}')" \
		"$(runs 'echo again')" "$(says ok)"
	duplex
	send "$(user a)"
	eventually test -e started
	send '{"type":"cancel"}'
	await result
	is_stopped
	send "$(user b)"
	hang_up
	refute test -e second
	equal "$(seen tool_result .status)" 'error error ok'
}

@test "a tool server that ignores cancel is replaced" {
	cat >"$T/deaf" <<-'END'
		echo >>starts
		echo '{"type":"tools","tools":[{"name":"wait","description":"","parameters":{}}]}'
		read -r call && touch called
		cat >/dev/null
	END
	serve "$(calls wait '{}')" "$(says ok)"
	duplex --tool-server "sh $T/deaf" --permission full
	send "$(user a)"
	eventually test -e called
	send '{"type":"cancel"}' "$(user b)"
	hang_up
	equal "$(seen result .status) $(wc -l <starts)" 'cancelled succeeded 2'
}

@test "steer reaches the next step, and an answer that did not see it is not the end" {
	serve "$(runs 'until [ -e go ]; do sleep 0.05; done')" "$(says 1)" "$(says 2)"
	duplex --check 'touch checking; until [ -e go2 ]; do sleep 0.05; done'
	send "$(user a)"
	await tool_call
	send '{"type":"steer","content":"left"}'
	touch go
	eventually test -e checking
	send '{"type":"steer","content":"right"}'
	touch go2
	hang_up
	equal "$(request 2 '.messages[-2:] | map(.role) + [.[1].content]')" '["tool","user","left"]'
	equal "$(request 3 '.messages[-1].content') $(seen result .output)" 'right 2'
}

@test "limits and the timeout count for each turn" {
	serve "$HANGS" "$(says 1)"
	duplex --timeout 4s --max-steps 1
	send "$(user a)"
	await result
	send "$(user b)" "$(user c)"
	hang_up
	equal "$(seen result .status)" 'timeout succeeded succeeded'
}

@test "the command line can add to the session between two turns" {
	serve "$(says 1)" "$(says 2)" "$(says 3)"
	duplex --session s
	send "$(user a)"
	await result
	run -0 agent --session s
	send "$(user b)"
	hang_up
	equal "$(said 3)" 'a|1|hi|2|b'
}

@test "compact puts a summary in place of the steps, for later runs too" {
	serve "$(runs 'echo zebra')" "$(says 1)" "$(says notes)" "$(says 2)"
	run -0 agent-run --duplex --session s <<<$'{"type":"compact"}\n'"$(user a)"$'\n{"type":"compact"}'
	equal "$(events result .output | paste -sd '|')" 'There is nothing to compact.|1|The conversation was compacted.'
	run -0 agent --session s
	contains "$(said 4)" notes
	refute contains "$(request 4 .messages)" zebra
}

@test "a malformed line ends the input after the turns before it, and a failed result passes" {
	serve "$(says 1)"
	run -2 --separate-stderr agent-run --duplex <<<"$(user a; echo '{"type":'; user b)"
	equal "$(events result .exit_code | xargs) $(request_count)" '0 2 1'
	run -2 bash -c 'agent-prompt absent | agent-run --duplex'
}

@test "a signal or a closed stdout ends it, idle or not, with its commands" {
	serve "$(runs "$(lingering)")"
	duplex
	send "$(user a)" "$(user b)"
	eventually test -e started
	kill "$DUPLEX_PID"
	hang_up 143
	is_stopped
	equal "$(seen result .status)" cancelled
	mkfifo idle
	exec 8<>idle
	run -141 bash -o pipefail -c 'agent-run --duplex <idle | head -1'
}

@test "ask: reads run, once is once, always lasts, and anything else is no" {
	echo text >file
	serve "$(calls read_file '{"path": "file"}' grep '{"pattern": "t"}')" "$(runs 'touch 1')" "$(runs 'touch 2')" \
		"$(runs 'touch 3')" "$(runs 'touch 4')" "$(runs 'touch 5')" "$(says ok)"
	duplex --permission ask --max-denials 1
	send "$(user a)"
	decide once 1
	decide no 2
	decide yes 3
	decide always 4
	hang_up
	equal "$(seen permission_reply .decision)" 'once no no always'
	equal "$(echo [0-9]) $(seen permission_request '.rules[0]' | cut -d ' ' -f 1)" '1 4 5 run_command:touch'
}

@test "ask: a deny rule is not put to the user, and an early or stray reply counts for nothing" {
	serve "$(runs 'rm -f x')" "$(runs 'touch 1')" "$(says ok)"
	duplex --permission ask --deny run_command:rm
	send '{"type":"permission_reply","id":"call_2_0","decision":"always"}' "$(user a)"
	await permission_request
	send '{"type":"permission_reply","id":"other","decision":"once"}' "$(events permission_request '{type: "answer", id, decision: "once"}' "$OUT")"
	hang_up
	equal "$(seen permission_request .arguments.command) $(seen tool_result .status)" 'touch 1 denied denied'
	refute test -e 1
}

@test "ask: silence is no, and trips the breaker" {
	serve "$(runs 'touch 1')"
	duplex --permission ask --ask-timeout 50ms
	send "$(user a)"
	await result
	hang_up 5
	equal "$(seen permission_reply .unanswered)" 'true true true'
	refute test -e 1
}

@test "ask: cancel withdraws a request" {
	serve "$(runs 'touch 1')"
	duplex --permission ask
	send "$(user a)"
	await permission_request
	send '{"type":"cancel"}'
	decide once
	hang_up 130
	refute test -e 1
}

@test "ask_user: answers go to the model, and a bad question or a refusal does no harm" {
	serve "$(calls ask_user '{"questions": [{"text": " "}]}' ask_user "$QUESTION" ask_user "$QUESTION")" "$(says ok)"
	duplex
	send "$(user a)"
	await question
	send "$(events question '{type: "answer", id, answers: [["a", "mine"], "so"]}' "$OUT")"
	await question 2
	send "$(events question '{type: "answer", id}' "$OUT" | tail -1)"
	hang_up
	equal "$(seen tool_result .status)" 'error ok ok'
	equal "$(request 2 '.messages[-2].content')" $'Which?\nThe user answers: a; mine\nWhy?\nThe user answers: so'
	contains "$(request 2 '.messages[-1].content')" 'did not answer'
}

@test "with nobody there a question is exit 5, until it is answered in the journal" {
	serve "$(calls ask_user "$QUESTION")" "$(says ok)"
	for _ in 1 2; do
		run -5 agent --plugin ask_user --journal j
		contains "$output" 'the model asks: Which? [a] [b] (and more); run agent-session answer j'
	done
	run -2 agent-session answer j one
	run -0 agent-session answer j b because
	run -5 agent-session follow j
	run -0 agent --plugin ask_user --journal j
	equal "$(request_count) $(request 2 '.messages[-1].content' | tail -1)" '2 The user answers: because'
	run -2 agent-session answer j b because
}

@test "a tool's own question is asked too" {
	cat >"$T/asks" <<-'END'
		echo '{"type":"tools","tools":[{"name":"deploy","description":"","parameters":{}}]}'
		jq --unbuffered -c '{type: "question", questions: [{text: "Sure?"}]}, {type: "tool_result", id, status: "ok", content: "Staged."}'
	END
	serve "$(calls deploy '{}')" "$(calls deploy '{}')" "$(says ok)"
	run -5 agent --tool-server "sh $T/asks" --permission full
	duplex --tool-server "sh $T/asks" --permission full
	send "$(user a)"
	await question
	send "$(events question '{type: "answer", id, answers: ["yes"]}' "$OUT")"
	hang_up
	equal "$(request 3 '.messages[-1].content')" $'Staged.\nSure?\nThe user answers: yes'
}

@test "the example client holds a conversation" {
	serve "$(runs 'touch made')" "$(says first)" "$(says second)"
	run -0 python3 "$ROOT/contrib/examples/embed/client.py" <<<$'make it\nonce\nand then'
	equal "$(tail -2 <<<"$output" | xargs) $(ls)" 'first second made'
}

@test "a cancel while the tool server restarts leaves the next turn its tools" {
	cat >"$T/frail" <<-'END'
		echo >>starts
		[ "$(wc -l <starts)" != 2 ] || { touch stalled; exec cat 4>&1 >/dev/null; }
		echo '{"type":"tools","tools":[{"name":"die","description":"","parameters":{}}]}'
		read -r call || true
	END
	serve "$(calls die '{}')" "$(says ok)"
	duplex --tool-server "sh $T/frail" --permission full
	send "$(user a)"
	await result
	send "$(user b)"
	eventually test -e stalled
	send '{"type":"cancel"}' "$(user c)"
	hang_up
	equal "$(seen result .status)" 'failed cancelled succeeded'
	equal "$(request 2 '[.tools[].function.name]')" '["die","ask_user","give_up"]'
}

@test "the result of a refused turn names the model that was asked for" {
	serve "$(says ok)"
	run -2 --separate-stderr agent-run --duplex --no-tools <<-END
		{"type":"options","model":"compat/a-name-that-is-long","effort":"bogus"}
		$(user a)
		{"type":"options","model":"compat/another-long-name"}
		$(user b)
		$(user ' ')
	END
	equal "$(events result '"\(.exit_code):\(.model)"' | xargs)" \
		'2:compat/a-name-that-is-long 0:compat/another-long-name 2:compat/another-long-name'
}

@test "a compact that gets no summary fails, and does not cost the history" {
	for code in 500 400; do
		serve "$(says zebra)" "{\"status\": $code}" "$(says 2)"
		run -4 --separate-stderr agent-run --duplex --no-tools --retries 0 --session "s$code" <<<"$(user a)"$'\n{"type":"compact"}'
		run -0 agent --no-tools --session "s$code"
		contains "$(request '$' .messages)" zebra
	done
}
