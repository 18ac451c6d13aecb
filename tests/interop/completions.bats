#!/usr/bin/env bats
# The completions, typed into each real shell.
load ../cli/helpers
load packages

setup_file() { install_missing bash-completion zsh fish tmux; }

terminal() { tmux -S "$T/tmux" "$@"; }
shows() { terminal capture-pane -p | grep -qF -- "$1"; }

teardown() {
	terminal capture-pane -p
	terminal kill-server
	common_teardown
}

# tab_gives TYPED COMPLETED: an @ after the tab tells a completion from a mere suggestion.
tab_gives() {
	terminal send-keys C-e C-u C-l
	terminal send-keys -l "$1"$'\t@'
	eventually shows "$2"
}

# completes SETUP SHELL...
completes() {
	mkdir folder
	touch foal journal.jsonl
	terminal new-session -d -x 200 "${@:2}"
	terminal send-keys "$1; printf 'set%s\n' up" Enter
	eventually shows setup
	tab_gives 'agent-run --max-st' '--max-steps'
	tab_gives 'agent-run --sandbox re' 'readonly @'
	tab_gives 'agent-run --cwd fo' 'folder/@'
	tab_gives 'agent-run --journal jo' 'journal.jsonl @'
	tab_gives 'agent-render -o jo' 'journal.jsonl @'
	tab_gives 'agent-prompt jo' 'journal.jsonl @'
	tab_gives 'agent-session pr' 'prune @'
	tab_gives 'agent-exec rev' 'review @'
}

@test "bash" {
	completes ". /usr/share/bash-completion/bash_completion; for f in '$BUILD'/completions/bash/*; do . \"\$f\"; done" bash --norc
}

@test "zsh" {
	completes "bindkey -e; fpath+=('$BUILD/completions/zsh'); autoload compinit; compinit -u" zsh -f
}

@test "fish" {
	completes "set -p fish_complete_path '$BUILD/completions/fish'" fish
}
