#!/usr/bin/env bats
# agent-exec doctor: each check passes against a good server, and fails against a bad one.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034 # the helpers read SERVER_PID
load helpers

PONG='{"text": "pong"}'
CALL='{"reasoning": "hm", "calls": [["read_file", {"path": "code.txt"}]]}'
CITY='{"text": "{\"city\": \"Paris\"}"}'
COLOURS='{"text": "Green and yellow."}'
HIT='{"text": "pong", "usage": {"prompt_tokens": 5000, "prompt_tokens_details": {"cached_tokens": 4900}}}'
GOOD=("$PONG" "$CALL" '{"text": "It is CODE."}' "$CITY" "$COLOURS" "$PONG" "$HIT")

# As serve, with tests/doctor_model.py.
serve_doctor() {
	stop_server
	mkdir -p "$T/server"
	rm -f "$T/server/port"
	python3 -S "$ROOT/tests/doctor_model.py" "$T/server" "$@" 3>&- &
	SERVER_PID=$!
	eventually test -e "$T/server/port"
	AGENT_BASE_URL=http://127.0.0.1:$(<"$T/server/port")/v1
	export AGENT_MODEL=compat/m AGENT_BASE_URL AGENT_API_KEY=an-unusual-key-1234
}

refuses() { jq -cn --argjson status "$1" --arg message "$2" '{$status, body: {error: {$message}}}'; }
verdicts() { awk -v verdict="$1" '$1 == verdict { print $2 }' <<<"$output" | xargs; }

@test "every check passes in each API, for a few tokens, and nothing is stored" {
	for model in compat/m openai/m anthropic/claude-x gemini/m; do
		serve_doctor "${GOOD[@]}"
		run -0 agent-exec doctor --model "$model" --price 2,10
		equal "$(verdicts pass)" 'sandbox answer tools schema image cache usage'
		contains "$output" 'its reasoning'
		contains "$output" 'from AGENT_API_KEY'
		contains "$output" "$AGENT_BASE_URL"
		contains "$output" ' and $0.0'
		equal "$(request_count) $(grep -c '": 2048' "$T/server/requests")" '7 7'
		(($(wc -c <"$T/server/requests") < 70000))
	done
	equal "$(find "$HOME" "$TMPDIR" . -type f)" ''
}

@test "the workspace and the settings of a job stay out of it" {
	echo private-words | tee AGENTS.md private-words.txt >/dev/null
	serve_doctor "$PONG" "$(calls read_file '{"path": "'"$PWD"'/AGENTS.md"}' run_command '{"command": "cat '"$PWD"'/*"}')" "${GOOD[@]:2}"
	run -1 agent-exec doctor --append-system-prompt private-words --env A=private-words --permission full \
		--check 'touch ran' --fallback-model compat/private-words --journal journal
	equal "$(verdicts FAIL)" tools
	refute grep private-words "$T/server/requests" - <<<"$output"
	equal "$(echo *)" 'AGENTS.md private-words.txt'
}

@test "each check fails by itself, with its fix" {
	# fails CHECK WORDS REPLY...
	fails() {
		serve_doctor "${@:3}"
		run -1 agent-exec doctor
		equal "$(verdicts FAIL)" "$1"
		contains "$(grep ^FAIL <<<"$output")" "$2"
	}
	fails answer 'chat template' "$(says hello)" "${GOOD[@]:1}"
	fails tools 'parser for tool calls' "$PONG" "$(says 123456)" "${GOOD[@]:3}"
	fails tools 'lacks what the tool returned' "$PONG" "$CALL" "$(says 12)" "${GOOD[@]:3}"
	fails tools 'gateway' "$PONG" "$CALL" "$(refuses 400 'Corrupted thought signature')" "${GOOD[@]:2}"
	fails schema --max-fixes "${GOOD[@]:0:3}" "$(says Paris)" "${GOOD[@]:4}"
	fails image 'did not name' "${GOOD[@]:0:4}" "$(says 'Red and green.')" "${GOOD[@]:5}"
	fails image 'takes no image' "${GOOD[@]:0:4}" "$(refuses 400 'it takes no image')" "$(says 'I see none.')" "${GOOD[@]:5}"
	fails cache 'turn on prompt caching' "${GOOD[@]:0:6}"
	equal "$(request_count)" 8
	mapfile -t uncounted < <(printf '%s\n' "${GOOD[@]}" | jq -c '.usage = null')
	fails 'cache usage' 'counts no tokens' "${uncounted[@]}"
	serve_doctor "${GOOD[@]}"
	run -1 agent-exec doctor --sandbox none
	equal "$(verdicts FAIL)" sandbox
}

@test "a server that fails gets one request, and no secret is shown" {
	for code in 401 529; do
		serve_doctor "$(refuses "$code" $'an-unusual-key-1234 or sk-0123456789abcdefgh\e[2J')"
		run -1 agent-exec doctor --base-url "${AGENT_BASE_URL/\/\////me:the-password@}?key=in-the-query"
		equal "$(verdicts FAIL), $(verdicts skip), $(request_count)" 'answer, tools schema image cache usage, 1'
		contains "$output" "HTTP $code"
		refute grep -E $'unusual|sk-0123|the-password|in-the-query|\e' <<<"$output"
	done
}

@test "--max-cost holds for all checks together" {
	serve_doctor "${GOOD[@]}"
	run -1 agent-exec doctor --price 1000,1000 --max-cost 0.04
	equal "$(verdicts FAIL), $(request_count)" 'schema image cache, 3'
}

@test "without a model there is no request, and the exit is 3" {
	run -3 agent-exec doctor
	equal "$(verdicts FAIL)" model
	run -2 agent-exec doctor my prompt
}
