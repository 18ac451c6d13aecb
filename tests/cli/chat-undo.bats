#!/usr/bin/env bats
# agent-chat: /diff, /undo and /redo.
load helpers
load chat

# command_shows COMMAND TEXT: enters it, and waits until the text is on the screen once more.
command_shows() {
	local before
	before=$(count "$2") || true
	enter "$1"
	eventually has_count "$2" $((before + 1))
	prompts 'you>'
}

undoes_by_turn() {
	echo 0 >a
	serve "$(runs 'echo 1 >a')" "$(says one)" "$(runs 'echo 2 >a; touch b')" "$(says two)" \
		"$(runs true)" "$(says three)" "$(says four)" "$(says five)"
	chat "$@"
	command_shows /undo 'nothing to undo'
	for turn in 1 2 3; do
		enter "turn $turn"
		finishes "$turn"
	done
	command_shows /diff '^+2$'
	equal "$(count '^-1$') $(count '^-0$')" '1 0'
	command_shows /undo 'is undone'
	equal "$(<a) $(ls)" '1 a'
	command_shows /undo 'is undone'
	equal "$(<a)" 0
	command_shows /undo 'nothing to undo'
	command_shows /redo 'are back'
	equal "$(<a)" 1
	enter 'turn 4'
	finishes 4
	equal "$(asked 7 | grep -o 'the user \(reverted\|brought back\)' | xargs)" \
		'the user reverted the user reverted the user brought back'
	enter 'turn 5'
	finishes 5
	equal "$(asked 8)" 'turn 5'
}

@test "/undo goes back a turn at a time, /redo reverses it, and the model is told once" {
	undoes_by_turn --session s
}

@test "so they do with --no-session" {
	undoes_by_turn --no-session
}

@test "a file that has changed since is left and named, until the undo is forced" {
	echo old | tee mine.txt >theirs.txt
	serve "$(runs 'echo first >first')" "$(says ok)" "$(runs 'echo new | tee mine.txt >theirs.txt')" "$(says ok)"
	chat one
	finishes
	enter two
	finishes 2
	echo edited >mine.txt
	command_shows /undo 'add --force'
	contains "$(screen | sed -n '/^you> .undo/,$p')" mine.txt
	equal "$(<mine.txt) $(<theirs.txt)" 'edited old'
	command_shows '/undo now' 'Only --force'
	command_shows '/undo --force' 'is undone'
	equal "$(<mine.txt) $(<first)" 'old first'
}

@test "a cancelled turn is undone in a resumed session, and the model learns of it in the next" {
	serve "$(runs "touch made.txt; $AWAITS_GO")" "$(says ok)"
	chat --session s
	enter work
	eventually test -e made.txt
	enter /undo
	shows 'A turn is running'
	press C-c
	finishes
	press C-d
	exits 0
	chat --session s
	command_shows /undo 'is undone'
	[[ ! -e made.txt ]]
	press C-d
	exits 0
	chat --session s
	enter again
	finishes
	contains "$(asked 2)" 'the user reverted'
	contains "$(asked 2)" made.txt
}

@test "a patch cannot steer the terminal, and a long one becomes a list" {
	serve "$(runs 'printf "\033[2Jx\n" >a')" "$(says ok)" "$(runs 'seq 100000 >long')" "$(says ok)"
	chat one
	finishes
	command_shows /diff '2Jx$'
	refute grep -P '\e\[2J' "$T/bytes"
	enter two
	finishes 2
	command_shows /diff 'The patch is long'
	refute is_shown +99999
}
