# shellcheck shell=bash
# For the tests of agent-chat: tmux plays the terminal.
tmux() { command tmux -u -S "$T/tmux" -f /dev/null "$@" 3>&-; }

teardown() {
	local pid
	pid=$(chat_pid) || true
	((BATS_TEST_COMPLETED)) || screen || true
	tmux kill-server 2>/dev/null || true
	[[ -z $pid ]] || eventually has_gone "$pid"
	common_teardown
}

# terminal COMMAND...: runs it on a new terminal of $WIDTH columns, and then prints its exit code.
terminal() {
	tmux kill-server 2>/dev/null || true
	rm -f "$T/tmux"
	# shellcheck disable=SC2016 # for sh
	tmux new-session -d -x "${WIDTH:-100}" -y 50 \
		sh -c 'trap : INT; stty -g >"$0.before"; "$@"; code=$?; stty -g >"$0.after"; echo "exit $code"; exec cat' \
		"$T/stty" "$@" \; pipe-pane "cat >'$T/bytes'"
}

# chat FLAG...: starts agent-chat, and waits for its prompt.
chat() {
	terminal agent-chat "$@"
	prompts 'you>'
}

chat_pid() { pgrep -x -P "$(tmux display -p '#{pane_pid}' 2>/dev/null)" agent-chat 2>/dev/null; }
has_gone() { [[ $(ps -o stat= -p "$1") != [^Z]* ]]; }

screen() { tmux capture-pane -p -S -; }
is_shown() { [[ $(screen) == *"$1"* ]]; }
is_last() { [[ $(screen) == *$'\n'"$1" ]]; }
shows() { eventually is_shown "$1"; }
# prompts TEXT: waits until it is the last line.
prompts() { eventually is_last "$1"; }
count() { screen | grep -c -- "$1"; }
has_count() { [[ $(count "$1") == "$2" ]]; }
# finishes [N]: waits for the prompt after the Nth turn.
finishes() { eventually has_count '^\(done\|cancelled\|failed\)' "${1:-1}" && prompts 'you>'; }

press() { tmux send-keys "$@"; }
write() { tmux send-keys -l -- "$1"; }
enter() { write "$1"$'\r'; }
# paste_text TEXT [-p]: with -p, the terminal marks it as a paste.
paste_text() { printf %s "$1" | tmux load-buffer - && tmux paste-buffer "${@:2}"; }

# exits CODE: with the terminal as it was.
exits() {
	shows "exit $1"
	eventually grep -q "exit $1" "$T/bytes"
	equal "$(<"$T/stty.after")" "$(<"$T/stty.before")"
}

# asked N: the last message of the Nth request.
asked() { request "$1" '.messages[-1].content'; }
# streams TEXT...: a reply that sends these pieces, and then hangs.
streams() {
	jq -cn '{raw: ([$ARGS.positional[] | "data: \({choices: [{delta: {content: .}}]})\n\n"] | add), then: "hang"}' --args -- "$@"
}
# shellcheck disable=SC2034 # for the tests
AWAITS_GO='until [ -e go ]; do sleep 0.02; done'
