#!/usr/bin/env bats
# agent-exec and the contract of mcode exec: flags, formats and exit codes.
# shellcheck disable=SC2154 # bats sets stderr
load helpers

SCHEMA='{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}'

setup() {
	common_setup
	serve '{"text": "done"}'
}

last_request() { request "$(request_count)" "$1"; }
task() { last_request '.messages[1].content'; }
field() { jq -cr "$1" <<<"$output"; }
follows() { agent-validate --lines "$ROOT/schemas/$1.json" <<<"$output"; }

# fails STATUS WORDS ARGUMENT...: told once on stderr, and on stdout in each format that was chosen.
fails() {
	run "-$1" --separate-stderr agent-exec "${@:3}"
	equal "$output${#stderr_lines[@]}: $stderr" "1: $stderr"
	contains "$stderr" "$2"
	run "-$1" --separate-stderr agent-exec --output-format json "${@:3}"
	follows exec-result
	contains "$(field .error.message)" "$2"
	run "-$1" --separate-stderr agent-exec --output-format=stream-json "${@:3}"
	follows exec-event
	contains "$(events exec.completed .result.error.message)" "$2"
}

@test "a prompt is worked on with tools, and the answer printed" {
	serve "$(runs 'echo made >a')" '{"text": "done"}'
	run -0 --separate-stderr agent-exec 'make a' --check 'test -e a'
	equal "$output|$stderr|$(<a)|$(task | head -1)" 'done||made|make a'
}

@test "json and stream-json follow their schemas" {
	run -0 agent-exec --output-format json hi
	follows exec-result
	equal "$(field '[.type, .status, .output, .model.modelId, .usage.totalTokens]')" \
		'["exec.result","succeeded","done","scripted",15]'
	run -0 agent-exec --output-format stream-json --no-deltas hi
	follows exec-event
	equal "$(field .type | grep -v ^item | xargs)" \
		'exec.started session.started turn.started turn.completed exec.completed'
}

@test "a prompt arrives intact, whatever it starts with" {
	local prompt
	# shellcheck disable=SC2016
	for prompt in $'- one\n- two' '--force is broken' '-o is broken' '$(x) {{y}} é' 'review it'; do
		run -0 agent-exec "$prompt" --no-tools
		equal "$(task)" "$prompt"
	done
	for prompt in --help review; do
		run -0 agent-exec --no-tools -- "$prompt"
		equal "$(task)" "$prompt"
	done
}

@test "--input - takes a prompt of megabytes, as text or JSON" {
	seq 400000 >long
	run -0 agent-exec --no-tools --input - <long
	cmp <(task) long
	run -0 agent-exec --no-tools --input - --input-format json <<<'{"prompt": "a\nb", "other": 1}'
	equal "$(task)" $'a\nb'
	run -0 agent-exec --no-tools --input-format json '"quoted"'
	equal "$(task)" quoted
	run -2 agent-exec --input - --input-format json <<<'{"prompt": 1}'
	contains "$output" 'expected a string'
}

@test "no setting is read from stdin" {
	mkfifo "$T/silent"
	local flag
	for flag in --config --output-schema --system-prompt-file --policy; do
		run -2 agent-exec "$flag" - hi <>"$T/silent"
		run -2 agent-exec "$flag" /dev/stdin hi <>"$T/silent"
	done
}

@test "a bad invocation is exit 2 in every format, without a request" {
	touch task.txt
	fails 2 'unknown option --nope' --nope hi
	fails 2 '--model needs a value' hi --model
	fails 2 '--max-steps: expected a whole number' --max-steps 0 hi
	fails 2 '--timeout: expected a duration' --timeout 0 hi
	fails 2 '--mode is particular to mcode' --mode standard hi
	fails 2 '--prompt-mode is particular' --prompt-mode=coding hi
	fails 2 '--ptc is particular' hi --ptc
	fails 2 'prompt is empty' ' '
	fails 2 'more than one prompt' fix it
	fails 2 'not both' --input - hi
	fails 2 '--input takes only -' --input task.txt
	fails 2 '--input - <task.txt' task.txt
	fails 2 'not UTF-8' $'\xff'
	fails 2 'only one of' --session a --continue hi
	fails 2 'no session' --continue hi
	fails 2 'ask' --permission ask hi
	fails 2 'effort must be' --effort extreme hi
	fails 2 '--cwd absent' --cwd absent hi
	fails 2 'absent' --file absent hi
	fails 2 '--output-schema: ' --output-schema '{"type": 3}' hi
	fails 2 'only one of' --system-prompt a --system-prompt-file task.txt hi
	fails 2 'is empty' --append-system-prompt '' hi
	fails 2 'only for agent-exec review' --base main hi
	run -2 --separate-stderr agent-exec --nope --output-format json
	equal "$(field .error.code) $(request_count)" 'BAD_INVOCATION 0'
}

@test "the run's exit codes come through, and leave -o as it was" {
	echo old >answer
	AGENT_MODEL='' fails 3 'no model' -o answer hi
	serve "$(calls give_up '{"reason": "too hard"}')"
	fails 1 'too hard' -o answer hi
	serve "$(runs true)"
	fails 7 --max-steps -o answer --max-steps 1 hi
	fails 5 --allow -o answer --permission listed --max-denials 1 hi
	serve '{"status": 429}'
	fails 75 429 -o answer --retries 0 hi
	serve '{"text": "no JSON"}'
	fails 4 'does not match' -o answer --max-fixes 0 --output-schema "$SCHEMA" hi
	equal "$(ls -A) $(<answer)" 'answer old'
}

@test "--timeout takes milliseconds, and covers the wait for stdin and for a reader" {
	serve '{"delay": 200}'
	fails 6 'after 150ms' --timeout 150 hi
	mkfifo "$T/silent"
	fails 6 'after 50ms' --timeout=50 --input - <>"$T/silent"
	jq -n '{text: ("x" * 500000)}' >"$T/reply"
	serve "@$T/reply"
	unread() { agent-exec --timeout 1s --no-tools hi 1<>"$T/silent"; }
	run -6 unread
}

@test "-o gets the answer, and so does stdout" {
	run -0 agent-exec -o answer hi
	equal "$output $(<answer)" 'done done'
	serve '{"text": "{\"n\": 1}"}'
	run -0 agent-exec --output-last-message answer --output-format json --output-schema "$SCHEMA" hi
	equal "$(field .output.n) $(<answer)" '1 {"n":1}'
}

@test "an -o that cannot be written fails the run, before it if possible" {
	fails 4 'cannot write absent/answer' -o absent/answer hi
	equal "$(request_count)" 0
	mkdir out
	serve "$(runs 'rmdir out')" '{"text": "done"}'
	run -4 --separate-stderr agent-exec -o out/answer --output-format json hi
	equal "$(field '[.error.code, .output, .usage.totalTokens]')" '["OUTPUT_LAST_MESSAGE_WRITE_FAILED",null,30]'
}

@test "-o follows the user's link, and none that a tool has planted" {
	echo kept >"$T/outside"
	ln -s "$T/target" linked
	run -0 agent-exec -o linked hi
	equal "$(<"$T/target")" 'done'
	local plant
	for plant in "ln -s $T/outside out/answer" "ln -s $T/new out/answer" "rmdir out; ln -s $T out"; do
		rm -rf out
		mkdir out
		serve "$(runs "$plant")" '{"text": "done"}'
		run -4 agent-exec -o out/answer hi
		contains "$output" 'leads elsewhere'
	done
	equal "$(<"$T/outside")$(find "$T" -maxdepth 1 -name new -o -maxdepth 1 -name answer)" kept
}

@test "the paths of mcode's flags start at --cwd, and a file alone starts a run" {
	mkdir there
	echo words >there/notes
	echo "$SCHEMA" >there/schema
	echo '{"effort": "low"}' >there/config
	serve '{"text": "{\"n\": 1}"}'
	run -0 agent-exec --cwd there --file notes --output-schema schema --config config -o answer \
		--diagnostics-dir log
	contains "$(task)" words
	equal "$(last_request .reasoning_effort) $(ls) $(cat there/answer there/log/answer.txt)" \
		$'low there {"n":1}\n{"n": 1}'
}

@test "files may be pipes" {
	run -0 agent-exec --file <(echo piped) --config <(echo '{"effort": "low"}') \
		--system-prompt-file <(echo own) hi
	contains "$(task)" piped
	equal "$(last_request '.reasoning_effort + .messages[0].content')" lowown
}

@test "a system prompt replaces ours or adds to it" {
	run -0 agent-exec --system-prompt Own. --append-system-prompt More. hi
	equal "$(last_request '.messages[0].content')" $'Own.\n\nMore.'
}

@test "a flag outranks the config, and a warning comes once" {
	mkdir .agent
	echo '{"max_steps": 1, "network": true}' >.agent/config.json
	serve "$(runs true)"
	run -7 --separate-stderr agent-exec hi
	equal "$(request_count) $(grep -c ignoring <<<"$stderr")" '1 1'
	run -7 agent-exec --max-steps 2 hi
	equal "$(request_count)" 3
}

@test "every flag of agent-run is taken, but those for embedding it" {
	flags() { "$1" --help | sed -n 's/^  \(--[a-z-]*\).*/\1/p' | sort; }
	equal "$(comm -23 <(flags agent-run) <(flags agent-exec) | xargs)" '--child-of --duplex'
}

@test "a model's variant is an effort, or else a warning" {
	run -0 agent-exec --model 'compat/m#high' --output-format json hi
	equal "$(field .model.variant) $(last_request '.model + .reasoning_effort')" 'high mhigh'
	run -0 --separate-stderr agent-exec --model 'compat/m#fast' hi
	contains "$stderr" 'changes nothing'
	equal "$(last_request '.model + .reasoning_effort')" m
}

@test "--session and --continue need a session of this workspace" {
	fails 2 "no session 'new'" --session new hi
	run -0 agent-exec --output-format json one
	local id
	id=$(field .sessionId)
	run -0 agent-exec --session "$id" --output-format stream-json two
	equal "$(events session.resumed .sessionId)" "$id"
	run -0 agent-exec --continue three
	equal "$(last_request '[.messages[1:][].content] | join(" ")')" 'one done two done three'
	mkdir other
	fails 2 'belongs to the workspace' --cwd other --session "$id" hi
}

@test "the same command resumes a journal" {
	serve "$(runs 'echo once >>log')" '{"status": 400}' '{"text": "{\"n\": 1}"}'
	local command=(agent-exec --journal "$T/j" --system-prompt own --output-schema "$SCHEMA" hi)
	run -4 "${command[@]}"
	run -0 "${command[@]}"
	equal "$(<log) $(last_request '.messages[-1].role') $(echo "$T"/j*)" "once tool $T/j"
}

@test "a closed stdout is exit 141 in silence, and a full one exit 4" {
	run -4 sh -c 'agent-exec hi >/dev/full'
	contains "$output" 'No space left'
	serve '{"delay": 200}'
	closed() {
		agent-exec hi 2>"$T/err" | { eventually test -s "$T/server/requests" >&2; }
		return "${PIPESTATUS[0]}"
	}
	run -141 closed
	equal "$(<"$T/err")" ''
}

# Sets EXEC, and BELOW to every process under it, while a command runs.
start_long_command() {
	rm -f started
	serve "$(runs 'setsid sleep 200 & touch started; wait')"
	setsid env --default-signal=INT agent-exec --output-format json -o answer \
		--system-prompt private-words 'private-words' >"$T/out" 2>"$T/err" 3>&- &
	EXEC=$!
	eventually test -e started
	local generation=$EXEC
	BELOW=
	while generation=$(pgrep -d, -P "$generation"); do BELOW+=${BELOW:+,}$generation; done
}

all_gone() { ! ps -o stat= -p "$BELOW" | grep -qv Z; }

# ends_with STATUS CODE
ends_with() {
	local status=0
	wait "$EXEC" || status=$?
	equal "$status $(jq -r .error.code "$T/out") $(ls -A) $(wc -l <"$T/err")" "$1 $2 started 1"
}

@test "a signal stops every stage and command, and the exit is 130" {
	local signal
	for signal in INT TERM HUP; do
		start_long_command
		kill "-$signal" "$EXEC"
		ends_with 130 CANCELLED
		all_gone
		equal "$(jq -c '[.status, .usage.totalTokens]' "$T/out")" '["cancelled",15]'
	done
	start_long_command
	kill -INT -- "-$EXEC"
	ends_with 130 CANCELLED
}

@test "no prompt is on a stage's command line, and nothing survives SIGKILL" {
	start_long_command
	contains "$(ps -ww -o args= -p "$BELOW")" agent-render
	refute grep private-words <(ps -ww -o args= -p "$BELOW")
	kill -KILL "$EXEC"
	eventually all_gone
	equal "$(ls -A)" started
}

@test "a stage that is killed is a failure" {
	start_long_command
	kill -KILL "$(pgrep -P "$EXEC" -x agent-run)"
	ends_with 4 INCOMPLETE_STREAM
	contains "$(<"$T/err")" 'agent-run was killed by SIGKILL'
	start_long_command
	kill -KILL "$(pgrep -P "$EXEC" -x agent-render)"
	ends_with 70 ''
	all_gone
}

@test "--diagnostics-dir has the events and the last answer, with credentials masked" {
	export DEPLOY_TOKEN=plain-hidden-value
	local token=ghp_hiddenhiddenhiddenhidden
	printf '%s\n' 'DB_PASSWORD="hidden words"' 'https://me:hidden@host/' 'Authorization: Token hidden' \
		'{"apiKey": "hidden"}' '-----BEGIN RSA PRIVATE KEY-----' hidden '-----END RSA PRIVATE KEY-----' shown >conf
	serve "$(calls read_file '{"path": "conf"}' other '{"password": "hidden"}')" "$(says "use $token now")"
	run -4 agent-exec --diagnostics-dir "$T/a/log" --output-schema "$SCHEMA" --max-fixes 0 "with $DEPLOY_TOKEN"
	refute grep -r hidden "$T/a/log"
	equal "$(<"$T/a/log/answer.txt") $(stat -c %a "$T"/a/log{,/*} | xargs)" 'use [masked] now 700 600 600'
	contains "$(events tool_result .content "$T/a/log/events.jsonl")" $'[masked]\nshown'
	agent-validate --lines "$ROOT/schemas/event.json" "$T/a/log/events.jsonl"
	run -4 agent-render "$T/a/log/events.jsonl"
	fails 2 'not empty' --diagnostics-dir "$T/a/log" hi
}

@test "--diagnostics-dir stays within its bounds, and keeps the result" {
	jq -n '{text: "x", calls: [range(80) | ["none", {text: ("x" * 70000)}]]}' >"$T/calls"
	jq -n '{text: ("é" * 200000)}' >"$T/reply"
	serve "@$T/calls" "@$T/reply"
	agent-exec --diagnostics-dir log hi >out
	equal "$(wc -c <out)" 400001
	(($(wc -c <log/events.jsonl) <= 4194304 && $(wc -c <log/answer.txt) <= 262144))
	equal "$(tail -c 7 log/answer.txt)" 'é[cut]'
	equal "$(events result '[.status, .events_omitted > 0]' log/events.jsonl)" '["succeeded",true]'
}

@test "-p and --resume work as claude's do" {
	serve "$(says ok)"
	echo zebra | agent-exec -p Explain --output-format json >first.json
	contains "$(request 1 '.messages[-1]')" Explain
	contains "$(request 1 '.messages[-1]')" zebra
	id=$(jq -r .sessionId first.json)
	equal "$(echo 'And then?' | agent-exec -p --resume "$id")" ok
	equal "$(request 2 '.messages[-1].content')" 'And then?'
	contains "$(request 2 .messages)" zebra
	equal "$(agent-exec -r "$id" --print status)" ok
	equal "$(request 3 '.messages[-1].content')" status
	for flags in '--resume absent' "--resume $id --continue" --json; do
		# shellcheck disable=SC2086 # one word a flag
		run -2 agent-exec -p hi $flags
	done
	equal "$(request_count)" 3
	equal "$(agent-exec status --json)" "$(agent-exec status --output-format json)"
}
