#!/usr/bin/env bats
# agent-render on a terminal: tmux plays it, and we look at what is left on its screen.
load helpers
load render

tmux() { command tmux -u -S "$T/tmux" -f /dev/null "$@" 3>&-; }

teardown() {
	exec 7>&-
	tmux kill-server || true
	common_teardown
}

# open COLUMNS COMMAND: runs it on a terminal. What is written to descriptor 7 reaches `feed`.
open() {
	mkfifo feed
	printf '%s\n' 'trap : INT' 'read -r _ <feed' 'touch opened' "$2" 'echo "exit $?"' 'exec cat' >script
	tmux new-session -d -x "$1" -y 40 sh script \; pipe-pane "cat >'$T/bytes'"
	exec 7<>feed
	echo >&7
	eventually test -e opened
}

screen() { tmux capture-pane -p -S -; }
shows() { screen | grep -q -- "$1"; }
status_lines() { screen | grep -c '[-\|/] 0:[0-9][0-9] '; }

# ends CODE: closes the feed, and waits for the command to exit so.
ends() {
	exec 7>&-
	eventually shows 'exit [0-9]'
	eventually grep -q 'exit [0-9]' "$T/bytes"
	contains "$(screen)" "exit $1"
}

@test "pretty keeps one status line below the text, and leaves only the transcript" {
	open 80 'agent-render --format pretty <feed'
	head -n 5 "$SAMPLE" >&7
	eventually shows 'writing, step 1, compat/org/small-coder'
	contains "$(screen)" $'\nI will run\n'
	sed -n 6,10p "$SAMPLE" >&7
	eventually shows 'run_command, step 1, 960 tokens'
	equal "$(status_lines)" 1
	tail -n +11 "$SAMPLE" >&7
	ends 0
	equal "$(screen)" "$(agent-render --format pretty "$SAMPLE")"$'\nexit 0'
	grep -qF $'\e[0;32m  +1' "$T/bytes"
}

@test "text shows progress, and then an answer that cannot steer the terminal" {
	open 80 'agent-render <feed'
	head -n 9 "$SAMPLE" >&7
	eventually shows 'run_command, step 1'
	printf '%s\n' '{"type":"result","status":"succeeded","output":"a\u001b[2Jb\rc"}' >&7
	ends 0
	contains "$(screen)" $'> run_command make test\na\\x1b[2Jb\\x0dc\n'
	equal "$(status_lines)" 0
}

@test "wide characters wrap whole, and a window may shrink" {
	open 20 'agent-render --format pretty <feed'
	echo '{"type":"delta","text":"one two three fourteen 日本語のテキストがここにあります end"}' >&7
	eventually shows writing
	contains "$(screen)" $'one two three\nfourteen 日本語のテ\nキストがここにあり\nます end\n'
	tmux resize-window -x 12
	eventually shows ' w\.\.\.$'
	equal "$(status_lines)" 1
	printf '%s\n' '{"type":"delta","text":" of ::error::it"}' "$OK" >&7
	ends 0
	contains "$(screen)" $'ます end of\n:\\:error::i\nt\n'
	equal "$(status_lines)" 0
}

@test "another stage's failure appears once, and clear of the status line" {
	open 100 '{ cat feed; agent-prompt no; } | agent-render --format pretty'
	head -n 5 "$SAMPLE" >&7
	eventually shows writing
	ends 2
	equal "$(screen | grep 'No such')" 'agent-prompt: no: No such file or directory'
	equal "$(screen | grep -c 'I will run') $(status_lines)" '1 0'
}

@test "Ctrl-C takes the status line down" {
	open 80 'agent-render --format pretty <feed'
	head -n 5 "$SAMPLE" >&7
	eventually shows writing
	tmux send-keys C-c
	eventually shows 'exit 130'
	contains "$(screen)" $'\nI will run\n\ncancelled after'
	equal "$(status_lines) $(tmux display -p '#{wrap_flag}#{cursor_flag}')" '0 11'
}

@test "NO_COLOR keeps the status line and drops the colour" {
	open 80 'NO_COLOR=1 agent-render --format pretty <feed'
	head -n -1 "$SAMPLE" >&7
	eventually shows finishing
	ends 4
	refute grep -P '\e\[[0-9;]*m' "$T/bytes"
}

@test "a background job draws no status line" {
	open 80 'set -m; agent-render --format pretty <feed & wait $!'
	head -n 9 "$SAMPLE" >&7
	eventually shows 'make test'
	ends 4
	refute grep 'step 1' "$T/bytes"
}

@test "TERM=dumb and --progress give plain lines" {
	open 80 "TERM=dumb agent-render --format pretty '$SAMPLE'; agent-render --progress '$SAMPLE'"
	ends 0
	equal "$(screen | grep -c '^done in')" 2
	refute grep $'\e' "$T/bytes"
}

@test "it does not wait for events from the keyboard" {
	open 120 agent-render
	ends 2
	shows 'stdin is a terminal'
}
