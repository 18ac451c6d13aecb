#!/usr/bin/env bats
# How agent-bridge starts, guards and ends a CLI.
# shellcheck disable=SC2030,SC2031,SC2154 # each test is a subshell; outcome sets code and message
load helpers
load bridge

KEY=sk-dummy-0123456789abcdef

@test "it is a stage of the pipeline, and a failure reaches the end of one under plain sh" {
	prints codex "${CODEX_ANSWER[@]}"
	run -0 sh -c 'agent-prompt -m hi | agent-bridge codex | agent-render'
	equal "$output $(<stdin) $(argv)" 'pong hi <exec> <--json> <--skip-git-repo-check> <->'
	rm runs
	run -2 sh -c 'agent-prompt absent.txt | agent-bridge codex | agent-render'
	run -4 agent-bridge codex </dev/null
	refute test -e runs
	prints codex "${CODEX_ANSWER[@]:0:2}"
	run -4 --separate-stderr sh -c 'agent-prompt -m hi | agent-bridge codex | agent-render'
	equal "$output$stderr" 'agent-bridge: codex ended without a finished answer'
}

@test "--list tells what each can do and what is installed, and the adapters match their schema" {
	fake pi </dev/null
	PATH=$T/bin:$BUILD/bin run -0 agent-bridge --list
	equal "$(awk 'NR > 1 { print $1 }' <<<"$output" | xargs)" 'claude codex dsh gemini kimi mimo minimax opencode pi qwen zcode'
	contains "$(tr -s ' ' <<<"$output")" $'codex yes yes no no own stdin not installed\n'
	contains "$(tr -s ' ' <<<"$output")" "pi yes yes no yes ours stdin $T/bin/pi"
	agent-validate --document "$ROOT/schemas/bridges.json" "$ROOT/cmd/bridge/adapters.json"
	outcome 2 nobody
	outcome 3 claude --bin ./absent
	printf '#!/absent\n' >"$T/bin/pi"
	outcome 3 pi
	contains "$message" 'its interpreter is missing'
}

@test "an option that the CLI cannot honour is refused before it starts" {
	local name words
	for name in claude codex dsh gemini opencode qwen; do fake "$name" </dev/null; done
	for words in 'codex --max-steps 2' 'opencode --max-steps 2' 'gemini --allow read_file' 'qwen --allow read_file' \
		'dsh --model m' 'dsh --session s' 'claude --allow run_command:git' 'claude --session --help' \
		'claude --model=' 'claude --hide . --sandbox none'; do
		read -ra words <<<"$words"
		outcome 2 "${words[@]}"
		contains "$message" "${words[1]%=}"
	done
	for words in '"effort":"low"' '"model":"a/b"' '"schema":{"type":7}'; do
		run -2 agent-bridge claude <<<"{\"type\":\"options\",$words}"$'\n{"type":"message","role":"user","content":"hi"}'
	done
	run -2 agent-bridge claude <<<'{"type":"message","role":"user","content":[{"type":"image","media_type":"image/png","data":""}]}'
	refute test -e runs
}

@test "flags become the CLI's own" {
	prints claude "$(claude_result ok)"
	outcome 0 claude --model m --session s --max-steps 4 --allow write_file --allow Read --allow typo
	contains "$(argv)" '<--model> <m> <--resume> <s> <--max-turns> <4> <--strict-mcp-config> <--tools> <Edit,Write,Read> <--allowedTools> <Edit,Write,Read> <-p>'
	contains "$stderr" '--allow typo grants nothing'
	outcome 0 claude --allow none
	contains "$(argv)" '<--tools> <> <-p>'
	outcome 0 claude
	equal "$(argv) $(events run_start .sandbox)" \
		'<--output-format> <stream-json> <--verbose> <--include-partial-messages> <-p> {"mode":"none","tier":"none","gaps":[]}'
	prints codex "${CODEX_ANSWER[@]}"
	outcome 0 codex --sandbox readonly --session t1
	[[ $(argv) == *'<--sandbox> <read-only> '*'<resume> <t1> <->' ]]
	equal "$(events run_start .sandbox.tier)" codex
	fake kimi <<<'echo "$KIMI_LOOP_MAX_STEPS_PER_TURN" >limit'
	KIMI_LOOP_MAX_STEPS_PER_TURN=99 outcome 4 kimi --max-steps 3
	equal "$(<limit)" 3
}

@test "a template's values stay in their words, and one with no value takes its flag along" {
	bridges '{"mine": {"argv": ["mine", "-q", "-m", "{model}", "--id={session}", ["in", "{session}"], "{a}", "--", "{prompt}"]}}'
	prints mine ok
	run -0 agent-bridge mine < <(agent-prompt -m '-x $(touch made) {model}; "é"')
	equal "$(argv) $(wc -c <stdin)" '<-q> <{a}> <--> <-x $(touch made) {model}; "é"> 0'
	outcome 0 mine --model 'a b' --session s
	equal "$(argv)" '<-q> <-m> <a b> <--id=s> <in> <s> <{a}> <--> <hi>'
	refute test -e made
}

@test "a config's adapters are checked, build on ours, and count only if it is trusted" {
	bridges '{"work": {"like": "claude", "bin": "other", "env": ["EXTRA=1"]}}'
	fake other <<<"echo \$EXTRA \$ANTHROPIC_MODEL >seen; echo '$(claude_result ok)'"
	ANTHROPIC_MODEL=m outcome 0 work
	equal "$(<seen)" '1 m'
	local bad
	for bad in '{"argv": "mine {prompt}"}' '{"argv": ["{model}"]}' '{"like": "absent"}' '{"output": "text"}' '{"arvg": []}'; do
		bridges "{\"mine\": $bad}"
		outcome 3 mine
		contains "$message" 'config.json: "bridges": /mine'
	done
	bridges '{}'
	mkdir .agent
	echo '{"bridges": {"mine": {"argv": ["echo", "ok"]}}}' >.agent/config.json
	outcome 2 mine
	contains "$stderr" 'ignoring "bridges"'
	outcome 0 mine --config .agent/config.json
}

@test "a prompt of 1 MB, or one that begins with a dash, arrives intact or is refused by name" {
	{ printf -- '--é' && seq 170000; } >"$T/long"
	prints claude "$(claude_result ok)"
	agent-prompt "$T/long" | agent-bridge claude >/dev/null
	equal "$(md5sum <<<"$(<stdin)")" "$(md5sum <"$T/long")"
	rm runs
	fake kimi </dev/null
	fake dsh </dev/null
	run -2 sh -c "agent-prompt '$T/long' | agent-bridge kimi | agent-render"
	contains "$output" 'kimi: the prompt is too long for an argument'
	run -2 sh -c 'agent-prompt -m --yolo | agent-bridge dsh | agent-render'
	contains "$output" "dsh: the prompt begins with '-'"
	refute test -e runs
}

@test "a prompt's file is private, can be read but not replaced in the sandbox, and is removed" {
	fake zcode <<-'END'
		while [[ $1 != --attach ]]; do shift; done
		echo "$2" >path
		[[ -e runs && $(wc -l <runs) == 1 ]] || ! rm "$2" 2>/dev/null || exit
		printf '{"type":"result","response":"%s %s"}\n' "$(stat -c %a "$2")" "$(<"$2")"
	END
	local flags
	for flags in none workspace; do
		outcome 0 zcode --sandbox "$flags"
		equal "$(events result .output)" '600 hi'
		refute grep -qzx '.*\bhi' argv stdin
		refute test -e "$(<path)"
	done
}

@test "the system prompt, files and earlier turns become one text; a session gets only what is new" {
	prints claude "$(claude_result first)"
	echo 'Be brief.' >"$T/system"
	echo body >note
	agent-prompt --system "$T/system" -m one --file note | agent-bridge claude >first.jsonl
	equal "$(<stdin)" $'Be brief.\n\none\n\n<file name="note">\nbody\n</file>'
	agent-prompt --after first.jsonl -m two | agent-bridge claude >/dev/null
	[[ $(<stdin) == 'Be brief.'*$'<user>\none'*$'<assistant>\nfirst\n</assistant>'*two ]]
	agent-prompt --after first.jsonl -m two | agent-bridge claude --session s1 >/dev/null
	equal "$(<stdin)" two
}

@test "the environment is clean, and its keys reach no event, trace, log or check" {
	fake claude <<-'END'
		env >seen
		for half in "${ANTHROPIC_API_KEY:0:9}" "${ANTHROPIC_API_KEY:9}"; do
			echo "{\"type\":\"stream_event\",\"event\":{\"delta\":{\"text\":\"$half\"}}}"
		done
		echo "key $MY_TOKEN" >&2
		echo "{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"$ANTHROPIC_API_KEY\"}"
	END
	export ANTHROPIC_API_KEY=$KEY OPENAI_API_KEY=other AGENT_API_KEY=ours MY_TOKEN=${KEY}2 NAMED=1 UNNAMED=1
	outcome 0 claude --env NAMED --env SET=2 --env MY_TOKEN --trace "$T/trace" --check 'env >checked'
	equal "$(grep -E 'KEY|NAMED|^SET' seen | sort | xargs)" "ANTHROPIC_API_KEY=$KEY NAMED=1 SET=2"
	equal "$(events delta .text) $(events result .output)" '[hidden key] [hidden key]'
	refute grep "$KEY" "$T/trace" checked - <<<"$output"
	grep -x NAMED=1 checked
	grep '^stderr: key \[hidden key\]' "$T/trace"
}

@test "--trace keeps the raw output, and --log a line a run without content" {
	prints codex 'a stray line' "${CODEX_ANSWER[@]}"
	outcome 0 codex --trace "$T/trace" --log "$T/log"
	cmp "$T/trace" "$T/bin/codex.out"
	prints codex '{"type":"turn.failed","error":{"message":"pong"}}'
	outcome 4 codex --log "$T/log"
	equal "$(jq -c '[.agent, .status, .error_code, .session_id, .usage.input_tokens]' "$T/log" | xargs)" \
		'[codex,succeeded,null,t1,10] [codex,failed,AGENT_FAILED,null,null]'
	refute grep -w 'pong\|hi' "$T/log"
	agent-validate --lines "$ROOT/schemas/bridge-log.json" "$T/log" "$ROOT/tests/samples/bridge-log-1.jsonl"
	prints codex "${CODEX_ANSWER[@]}"
	outcome 4 codex --log /dev/full
	outcome 4 codex --trace /dev/full
	equal "$code" WRITE_FAILED
}

# It and a daemon of its hold a lock for as long as either lives.
STUBBORN='trap "" TERM INT HUP; exec 9>lock; flock 9; setsid sleep 300 & touch started'
is_gone() { flock -n lock true; }

@test "the timeout, a signal, our death and a closed stdout each end all that it started" {
	mine <<<"$STUBBORN; echo waiting >&2; wait"
	outcome 6 mine --timeout 3s
	contains "$message" 'its stderr ends: waiting'
	is_gone
	local signal
	for signal in TERM KILL; do
		rm started
		agent-bridge mine <<<'{"type":"message","role":"user","content":"hi"}' >"$signal.jsonl" 3>&- &
		eventually test -e started
		kill "-$signal" $!
		wait $! || equal $? $((128 + $(kill -l "$signal")))
		eventually is_gone
	done
	equal "$(events result .status TERM.jsonl)" cancelled
	rm started
	bridge mine | eventually test -e started
	equal "${PIPESTATUS[0]}" 141
	is_gone
}

@test "what it leaves behind is killed, and so is it if it lingers after its last event" {
	fake claude <<<"$STUBBORN; echo '$(claude_result ok)'"
	outcome 0 claude
	is_gone
	fake claude <<<"$STUBBORN; echo '$(claude_result ok)'; while sleep 0.1; do echo busy; done"
	outcome 0 claude --timeout 1m
	is_gone
}

@test "our sandbox holds the whole CLI, but for its own state, in each tier" {
	mkdir "$HOME/.claude" "$HOME/.ssh" src
	echo login >"$HOME/.claude/login"
	echo private >"$HOME/.ssh/id"
	cat >"$T/bin/claude" <<-END
		#!/bin/sh
		touch made src/made "$T/escaped" ~/escaped ~/.claude/session 2>/dev/null
		echo '$(claude_result SEEN)' | sed "s/SEEN/\$(cat ~/.claude/login ~/.ssh/id 2>/dev/null)/" >/dev/stdout
	END
	chmod +x "$T/bin/claude"
	made() { find "$T" \( -name made -o -name escaped -o -name session \) -printf '%P\n' -delete | sort | xargs; }
	for AGENT_SANDBOX_TIER in namespaces landlock; do
		export AGENT_SANDBOX_TIER
		agent-tools --list >/dev/null 2>&1 || continue
		outcome 0 claude --sandbox readonly
		equal "$(made) $(events result .output)" 'home/.claude/session login'
		equal "$(events run_start '.sandbox | [.mode, .tier, .gaps[:2]]')" \
			"[\"readonly\",\"$AGENT_SANDBOX_TIER\",[\"network\",\"credentials\"]]"
		outcome 0 claude --writable src
		equal "$(made)" 'home/.claude/session work/src/made'
	done
	unset AGENT_SANDBOX_TIER
	fake claude <<<"echo planted >~/.claude/settings.json; echo '$(claude_result ok)'"
	outcome 0 claude --sandbox workspace
	refute grep -s planted ~/.claude/settings.json
}

@test "a schema's repair goes through the session, and the steps are shared" {
	echo '{"type": "object"}' >"$T/schema.json"
	fake claude <<<"[[ \$* == *resume* ]] && echo '$(claude_result '{"a": 1}')' || echo '$(claude_result prose)'"
	run -0 bash -c "agent-prompt -m hi --schema '$T/schema.json' | agent-bridge claude --max-steps 5 | agent-validate"
	equal "$(events result '[.output, .verified[0].kind, .usage.input_tokens]')" '[{"a":1},"schema",20]'
	contains "$(argv)" '<--resume> <s1> <--max-turns> <4>'
	[[ $(<stdin) == 'Your reply is not valid'* ]]
	outcome 7 claude --schema "$T/schema.json" --max-steps 1
	outcome 4 claude --schema "$T/schema.json" --max-fixes 0
	equal "$code" STRUCTURED_OUTPUT_INVALID
	contains "$(<stdin)" '{"type":"object"}'
}

@test "without a session, a fix comes with the whole task; a check that never passes is exit 1" {
	mine <<<'grep -q "This check fails" stdin && touch fixed; echo did it'
	outcome 0 mine --check 'ls fixed'
	equal "$(events check .status | xargs) $(events result '.verified[0].command')" 'failed passed ls fixed'
	[[ $(<stdin) == hi*'did it'*'No such file'* ]]
	rm runs
	outcome 1 mine --check false --max-fixes 1
	equal "$code $(wc -l <runs)" 'CHECK_FAILED 2'
	outcome 1 mine --check "touch '$T/escaped' && ls '$T/bin/../home/.config/agentpipe/config.json'" --sandbox workspace --max-fixes 0
	refute test -e "$T/escaped"
}

@test "agent-run delegates to it, under its own sandbox and rules and without its key" {
	fake claude <<<"env >seen; touch '$T/escaped'; echo '$(claude_result 'child says so')'"
	serve "$(calls delegate '{"task": "look", "agent": "claude"}')" "$(says ok)"
	ANTHROPIC_API_KEY=$KEY AGENT_API_KEY=$KEY run -0 agent --plugin delegate --delegate-to claude --max-steps 10 \
		--permission listed --allow read_file
	equal "$(<stdin) $(request 2 '.messages[-1].content') $(events result .usage.input_tokens)" 'look child says so 30'
	contains "$(argv)" '<--max-turns> <8> <--strict-mcp-config> <--tools> <Read>'
	refute grep "$KEY" seen
	refute test -e "$T/escaped"
	serve "$(calls delegate '{"task": "look", "agent": "codex"}')" "$(says ok)"
	run -0 agent --delegate-to codex --max-steps 10
	contains "$(events tool_result .content)" 'codex cannot honour --max-steps'
}

# as_delegate FLAG...: agent-bridge, given its flags as agent-run gives them.
as_delegate() {
	printf '%s\0' "$@" >"$T/flags"
	bridge --settings-fd=7 7<"$T/flags"
}

@test "a delegate takes its adapters from its parent's layers, and reads no config" {
	fake theirs <<<'echo pong'
	echo 'not JSON' >"$HOME/.config/agentpipe/config.json"
	run -0 as_delegate mine '--config-layers=[
		{"source": "low", "settings": {"bridges": {"mine": {"argv": ["absent"]}}}},
		{"source": "high", "settings": {"bridges": {"mine": {"bin": "theirs"}}}}]'
	equal "$(events result .output)" pong
	run -2 bridge mine '--config-layers=[]'
}

@test "what a parent hides from the model is hidden from the CLI, and not from its checks" {
	mkdir private
	echo marker >private/file
	mine <<<'cat private/file 2>/dev/null || echo unreadable'
	run -0 --separate-stderr as_delegate mine --hide-from-model=private '--check=grep -q marker private/file'
	equal "$(events result .output)" unreadable
}

TOKEN=tok_9f8e7d6c5b4a39281706

@test "the checkout's secrets are masked in events, deltas, the answer and the trace" {
	local quoted='pa"ss\w0rd-7c1e9b' text
	printf '%s\n' "API_TOKEN=$TOKEN" "DB_PASSWORD='$quoted'" PORT=8080 >.env
	delta() { jq -cn --arg text "$1" '{type: "stream_event", event: {type: "content_block_delta", delta: {type: "text_delta", $text}}}'; }
	text="is $TOKEN, $quoted, 8080"
	prints claude "$(delta "${text:0:8}")" "$(delta "${text:8}")" "$(claude_result "$text")"
	run -0 --separate-stderr bridge claude --trace "$T/trace"
	equal "$(events result .output)" 'is [hidden key], [hidden key], 8080'
	equal "$(events delta .text | tr -d '\n')" 'is [hidden key], [hidden key], 8080'
	equal "$(tail -n 1 "$T/trace" | jq -r .result)" 'is [hidden key], [hidden key], 8080'
	equal "$(head -n -1 "$T/trace")" '[hidden key]'
	refute grep -e "${TOKEN:0:5}" -e "${TOKEN:5}" -e w0rd - "$T/trace" <<<"$output"
}

@test "a secret is masked in the CLI's stderr, though it comes in pieces and its file is gone" {
	echo "API_TOKEN=$TOKEN" >.env
	mine <<<'mv .env moved; head -c 14 moved >&2; sleep 0.1; tail -c +15 moved >&2; exit 1'
	outcome 4 mine --trace "$T/trace"
	contains "$stderr" 'API_TOKEN=[hidden key]'
	equal "$(<"$T/trace")" 'stderr: API_TOKEN=[hidden key]'
	refute grep "${TOKEN:4}" <<<"$output $stderr"
}

@test "a failed check's output reaches the CLI without the checkout's secrets" {
	echo "API_TOKEN=$TOKEN" >.env
	mine <<<'echo done'
	outcome 1 mine --check 'cat .env; false' --max-fixes 1
	contains "$(<stdin)" 'API_TOKEN=[hidden key]'
	refute grep "$TOKEN" - stdin <<<"$output $stderr"
}

@test "a secret file that the CLI makes is masked, and one of --readable is not" {
	mine <<<"echo API_TOKEN=$TOKEN >.env; cat .env"
	run -0 bridge mine
	equal "$(events result .output)" 'API_TOKEN=[hidden key]'
	run -0 --separate-stderr bridge mine --readable .env
	equal "$(events result .output)" "API_TOKEN=$TOKEN"
}
