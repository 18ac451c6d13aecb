#!/usr/bin/env bats
# agent-chat: turns, editing, commands, and how it starts and ends.
# shellcheck disable=SC2016 # backticks are Markdown
load helpers
load chat

@test "a conversation leaves its transcript, and the terminal as it was" {
	serve "$(calls write_file '{"path": "a", "content": "1\n2\n"}')" "$(says Written.)" "$(says Bye.)"
	chat --session s --context-window 100000 --max-steps 3
	enter 'write a'
	finishes
	enter 'thanks'
	finishes 2
	press C-d
	exits 0
	equal "$(screen | sed -E 's/^done in [0-9.]+m?s/done/')" "$(
		cat <<-'END'
			compat/scripted, sandbox: workspace. /help lists the commands.

			you> write a

			> write_file a
			  +2 -0 a (new)

			Written.

			done, 2 steps, 30 tokens, 1 file changed (+2 -0), context 0%

			you> thanks

			Bye.

			done, 1 step, 15 tokens, context 0%

			To go on: agent-chat --session s
			exit 0
		END
	)"
	equal "$(request 3 '.messages[-2].content')" Written.
	refute grep -P '\e\[(\?1049|\?47|[23]J|H)' "$T/bytes"
	equal "$(grep -aoP '\?2004.' "$T/bytes" | tail -1)" '?2004l'
}

@test "one status line has the time, context, cost and model; Ctrl-C cancels, and again exits" {
	echo '{"prices": {"compat/scripted": {"input": 10, "output": 10}}}' >"$T/config"
	serve '{"text": "one", "usage": {"prompt_tokens": 24000, "completion_tokens": 1000}}' "$(streams 'half a ' '**bo')"
	chat --config "$T/config" --context-window 100000 --session s first
	finishes
	enter second
	shows $'half a **bo\n'
	screen | grep -xE '. 0:[0-9]{2} writing, context 25%, \$0.2500, compat/scripted'
	press C-c
	finishes 2
	equal "$(count writing) $(count cancelled) $(count 'half a \*\*bo')" '0 1 1'
	press C-c
	exits 130
	equal "$(agent-session show s | jq -r 'select(.type == "result").status' | xargs)" 'succeeded cancelled'
}

@test "two quick Ctrl-C, /exit, SIGTERM and a hang-up end a turn and its command" {
	serve "$(runs 'exec 9>lock; flock 9; touch started; sleep 100')"
	for way in keys command signal hang-up; do
		rm -f started
		chat --session $way
		enter go
		eventually test -e started
		case $way in
		keys) press C-c C-c && exits 130 ;;
		command) enter /exit && exits 130 ;;
		signal) kill "$(chat_pid)" && exits 143 ;;
		hang-up) tmux kill-server ;;
		esac
		eventually flock -n lock true
		eventually grep -q '"status":"cancelled"' "$HOME/.local/state/agentpipe/sessions/$way.jsonl"
	done
}

@test "a backslash or an open fence continues the line, and Ctrl-C drops a draft" {
	serve "$(says ok)"
	chat
	write mistake
	prompts 'you> mistake'
	press C-c
	prompts 'you>'
	enter "one\\"
	for line in '```sh' "a \\" ''; do
		prompts '...>'
		enter "$line"
	done
	enter '```'
	finishes
	equal "$(asked 1)" $'one\n```sh\na \\\n\n```'
	enter '~~~'
	prompts '...>'
	press C-d
	finishes 2
	equal "$(asked 2)" '~~~'
}

@test "a paste is one message, marked or not, and none of it acts as a key" {
	serve "$(says ok)"
	chat
	local text=$'/exit\n\tb\003\033[A é\\\n```'
	write 'see '
	paste_text "$text" -p
	paste_text $' and this\n' -p
	prompts 'you> see [paste 1: 3 lines] and this'
	press Enter
	finishes
	equal "$(asked 1)" "see $text and this"
	paste_text $'a\r\n\r\n\tb\r\n' -r
	finishes 2
	equal "$(asked 2)" $'a\n\n\tb'
	paste_text "$(seq 50000)" -p
	prompts 'you> [paste 2: 50000 lines]'
	press Enter
	finishes 3
	equal "$(asked 3 | cksum)" "$(seq 50000 | cksum)"
	head -c 17M /dev/zero | tr '\0' '\n' | tmux load-buffer -
	tmux paste-buffer -p
	prompts 'you> [not pasted: more than 16 MiB]'
}

@test "lines are edited in any locale, and remembered privately unless --no-session" {
	serve "$(says ok)"
	LC_ALL=C chat
	write '本語x'
	press BSpace C-a
	enter 日
	finishes
	equal "$(asked 1)" 日本語
	chat --no-session
	enter secret
	finishes
	chat
	press Up
	prompts 'you> 日本語'
	equal "$(stat -c %a "$HOME/.local/state/agentpipe/chat/history")" 600
	cp "$ROOT/tests/samples/chat-history" "$HOME/.local/state/agentpipe/chat/history"
	chat
	press Up Enter
	finishes
	equal "$(asked 3)" $'two\nlines é'
}

@test "a line typed during a turn steers it, and output goes above the line" {
	serve "$(runs "$AWAITS_GO")" "$(runs "rm go; $AWAITS_GO")" "$(says ok)"
	WIDTH=30 chat
	enter start
	shows '> run_command'
	local note='use 日本語のテキストがここにあります, and keep every line of it short'
	write "$note"
	shows short
	touch go
	shows 'run_command rm go'
	shows short
	equal "$(count 'steer> use') $(count '> run_command')" '1 2'
	press Enter
	eventually test ! -e go
	shows ' run_command, co'
	touch go
	finishes
	equal "$(asked 3)" "$note"
	shows 'steered: use'
}

@test "slash commands need no model, and a path is not one" {
	mkdir "$T/mcp"
	jq -n '{mcpServers: {s: {command: "python3", args: $ARGS.positional}}}' --args -- \
		-S "$ROOT/tests/mcp_server.py" "$T/mcp" >"$T/mcp.json"
	serve "$(calls todo '{"items": [{"text": "look", "status": "in_progress"}]}')" "$(says ok)" "$(streams wait)"
	chat --plugin todo --mcp-config "$T/mcp.json" --context-window 50000 --session s
	while IFS='|' read -r command reply; do
		enter "$command"
		shows "$reply"
	done <<-END
		/help|/compact         replace
		/todo|no plan
		/mcp|s: do
		/cancel|Nothing is running
		/session|file       none
		/nope|no command /nope
		/exit now|takes no argument
		/model openai/x|not of the provider
		/model other|The next turn uses compat/other
		/mo$(printf '\t')|The model is compat/other
	END
	[[ ! -s $T/server/requests ]]
	enter '/tmp is full'
	finishes
	equal "$(request 1 .model) $(asked 1)" 'other /tmp is full'
	enter /todo
	shows $'/todo\n[>] look'
	enter /context
	shows 'context    15 of 50000 tokens'
	enter again
	shows wait
	enter /status
	shows $'tokens     20 in (0 cached), 10 out\nturns      1 running'
	enter /cancel
	finishes 2
}

@test "retries, compaction and failures are told once, and the chat goes on" {
	serve '{"status": 503, "headers": {"retry-after": "0"}, "body": {}}' "$(runs 'seq 2000')" "$(says ok)" \
		'{"status": 400, "body": {"error": {"message": "too odd"}}}' "$(says 'A summary.')"
	chat --permission off --deny run_command:rm
	equal "$(count 'agent-run: --permission off ignores')" 1
	enter one
	finishes
	shows 'retry 1'
	enter two
	finishes 2
	enter /compact
	finishes 3
	shows 'compacted (summary): about'
	equal "$(count 'too odd')" 1
}

@test "Markdown is light and loses no code; reasoning is folded unless --thinking" {
	local text=$'## Plan\n- be **very** `**quick`, and go on until the line has to wrap\nchar **argv, **/*.c, 2**3\n```\n# **x**\n```\n\e[2J'
	serve "$(jq -cn --arg text "$text" '{$text, reasoning: "Hmm, well."}')"
	WIDTH=44 chat hi
	finishes
	shows $'Plan\n- be very `**quick`, and go on until the\n  line has to wrap\nchar **argv, **/*.c, 2**3\n```\n# **x**\n```\n\\x1b[2J'
	eventually grep -qF $'\e[0;36m# **x**' "$T/bytes"
	grep -qF $'\e[0;1mvery' "$T/bytes"
	equal "$(count '^thought for') $(count Hmm)" '1 0'
	NO_COLOR=1 chat --thinking hi
	finishes
	shows $'thinking: Hmm, well.\n\n## Plan\n- be **very**'
	refute grep -P '\e\[[0-9;]*m' "$T/bytes"
}

@test "the window may change under a line, and Ctrl-Z gives the terminal back" {
	serve "$(says 'aaaa bbbb cccc dddd eeee')"
	PS1='$ ' terminal dash -i
	enter agent-chat
	prompts 'you>'
	write 'one two three four five six'
	shows six
	tmux resize-window -x 20
	prompts $'you> one two three f\nour five six'
	press C-z
	shows Stopped
	enter 'stty -g >modes; fg'
	prompts 'our five six'
	equal "$(<modes)" "$(<"$T/stty.before")"
	press Enter
	finishes
	shows $'aaaa bbbb cccc dddd\neeee'
	equal "$(count 'you> one') $(asked 1)" '1 one two three four five six'
}

@test "a dumb terminal gets no control sequence" {
	serve "$(says ok)"
	terminal env TERM=dumb agent-chat
	prompts 'you>'
	enter hi
	finishes
	press C-d
	exits 0
	refute grep $'\e' "$T/bytes"
}

@test "resuming shows the last three turns in brief" {
	serve "$(says 1)" "$(says 2)" "$(runs true)" "$(says $'3\nand more')" "$(calls give_up '{"reason": "no"}')" "$(says 5)"
	for prompt in first second third fourth; do
		agent-prompt -m $prompt | agent-run --session s >/dev/null || true
	done
	chat --continue
	shows $'Resuming after 4 turns.\nyou> second\n  2\n  done\nyou> third\n  3...\n  done, 1 tool call\nyou> fourth\n  failed with GAVE_UP, 1 tool call\n'
	enter /status
	shows 'tokens     50 in'
}

@test "a bad set-up, or the loss of agent-run, ends it with the reason" {
	terminal agent-chat
	exits 3
	equal "$(count 'no model') $(count 'you>')" '1 0'
	terminal agent-chat one two
	exits 2
	terminal agent-chat --scratch
	exits 2
	shows '--scratch is for one turn'
	serve "$(streams part)"
	chat
	enter hi
	shows part
	kill -KILL "$(pgrep -x -P "$(chat_pid)" agent-run)"
	exits 4
	shows 'agent-run was killed by SIGKILL'
	equal "$(count writing) $(count '^part')" '0 1'
}

@test "without a terminal it is agent-exec, and only it loads libedit" {
	serve "$(says ok)"
	run -0 agent-chat --thinking 'as an argument' </dev/null
	equal "$output $(asked 1)" 'ok as an argument'
	run -0 agent-chat <<<'on stdin'
	equal "$output $(asked 2)" 'ok on stdin'
	run -0 agent-chat --output-format json hi </dev/null
	equal "$(jq -r .status <<<"$output")" succeeded
	run -0 agent-chat logout </dev/null
	equal "$(asked 4)" logout
	run -2 agent-chat </dev/null
	for program in "$BUILD"/bin/*; do
		[[ $program == */agent-chat ]] || refute grep libedit <(ldd "$program")
	done
}

@test "without a terminal, input that is piped to it is attached to the prompt" {
	serve "$(says ok)"
	run -0 bash -c 'echo "+a changed line" | agent-chat "Review this"'
	contains "$(asked 1)" 'Review this'
	contains "$(asked 1)" '+a changed line'
	run -0 bash -c 'echo "+another" | agent-chat --thinking --file - "Review this"'
	contains "$(asked 2)" '+another'
}

@test "/new starts another session with the chosen model, and /quit leaves" {
	serve "$(says ok)"
	chat --session first --trace "$T/trace"
	enter zebra
	finishes
	enter '/model other'
	shows 'The next turn uses'
	enter /new
	shows 'To go back: agent-chat --session first'
	shows 'This is a new conversation.'
	prompts 'you>'
	enter again
	finishes 2
	equal "$(request 2 '[.model, .messages[1:][].content]')" '["other","again"]'
	enter /quit
	exits 0
	refute is_shown 'To go on: agent-chat --session first'
	grep -q zebra "$T/trace"
}
