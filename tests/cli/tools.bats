#!/usr/bin/env bats
# The tool server's protocol, run_command, and how everything ends.
# shellcheck disable=SC2016,SC2128,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools

@test "the first line lists six tools, and run_command is described briefly" {
	run -0 agent-tools --list
	equal "$(events tools '[.tools[].name] | join(" ")')" \
		"read_file write_file edit_file glob grep run_command"
	equal "$(events tools '.workspace, .sandbox.mode, .instructions' | xargs)" "$PWD workspace []"
	(($(events tools '.tools[-1] | {name, description, parameters}' | wc -c) <= 550))
	is_empty "$TMPDIR"
}

@test "the default manifests pass the checks that a stranger's must" {
	local folder flags=()
	cp -r "$BUILD/lib/agentpipe/plugins" "$T"
	for folder in "$T"/plugins/*; do flags+=(--plugin "$folder"); done
	run -0 agent-tools --list "${flags[@]}"
}

@test "calls are answered in order, each after its own events" {
	answer < <(call write_file '{"path":"a","content":"text"}' one
		call read_file '{"path":"a"}' two)
	equal "$(jq -r '"\(.type):\(.id)"' <<<"$output" | xargs)" \
		"tools:null file_change:one tool_result:one file_read:two tool_result:two"
	agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
}

@test "a stream with a byte order mark, CRLF, blank lines and other events is the same stream" {
	answer < <(printf '\xef\xbb\xbf%s\r\n\r\n{"type":"delta"}\n\n%s' \
		"$(shell 'echo a')" "$(shell 'echo b')")
	equal "${TEXT[*]}" "a b"
}

@test "a malformed line ends the stream, after the calls before it" {
	run -2 --separate-stderr agent-tools < <(shell 'echo a' && echo nonsense)
	equal "$(jq -r .type <<<"$output" | xargs)" "tools tool_result result"
	contains "$stderr" stdin:2
	run -2 agent-tools <<<'{"type":"tool_call","name":"glob"}'
	contains "$output" 'needs the string "id"'
	refused 2 "unknown option --nope" --nope
}

@test "a failed result on the input is passed on" {
	run -3 agent-tools <<<'{"type":"result","status":"failed","exit_code":3}'
	equal "$(events result .exit_code)" 3
}

@test "a bad call says what would help, and the next one runs" {
	answer < <(call bash '{}'
		call run_command '{"line":"touch ran"}'
		call run_command '{"command":7}'
		call run_command '"touch ran"'
		call run_command '{"command":"touch ran\u0000x"}'
		shell "touch ran #$(printf '%0140000d' 0)"
		shell 'echo fine' '"timeout":null')
	equal "${VERDICT[*]}" "error error error error error error ok"
	contains "${TEXT[0]}" "the tools are read_file, write_file"
	contains "${TEXT[1]}" "takes: command, workdir (optional)"
	contains "${TEXT[2]}" /command
	contains "${TEXT[5]}" "write it to a file"
	[[ ! -e ran ]]
}

@test "a command's text is its output in order, and how it failed" {
	answer < <(shell 'echo out; echo err >&2; printf end; exit 3'
		shell 'kill -SEGV $$'
		shell 'printf "a\377b"'
		shell '-x'
		shell 'yes | head -1')
	equal "${VERDICT[*]}" "error error ok error ok"
	equal "${TEXT[0]}" $'out\nerr\nend\n[exited with status 3]'
	equal "${TEXT[1]}" "[was killed by SIGSEGV]"
	equal "${TEXT[2]}" $'a\xef\xbf\xbdb'
	contains "${TEXT[3]}" "command not found"
	equal "${TEXT[4]}" y
}

@test "without bash a command runs in sh" {
	works 'echo "$0"' --env PATH=/nowhere
	equal "$TEXT" /bin/sh
}

@test "a command has no stdin, no terminal and no descriptor of ours" {
	alone() {
		answer < <(shell 'cat; ls /proc/self/fd | xargs'
			shell 'read -r line </dev/tty')
		equal "${VERDICT[*]} $TEXT" "ok error 0 1 2 3"
	}
	in_each_tier alone
}

@test "a timeout kills the command's processes, keeps its output and spares other jobs" {
	timeouts() {
		answer < <(shell "$HOLD; hold job" '"background":true'
			shell 'until [ -e job.up ]; do sleep 0.01; done'
			shell "$HOLD; echo before; set -m; hold child & wait" '"timeout":1'
			shell 'flock -w 20 child.lock true && ! flock -n job.lock true')
		equal "${VERDICT[*]}" "ok ok error ok"
		contains "${TEXT[2]}" $'before\n[timed out after 1s'
	}
	in_each_tier timeouts
}

@test "the model cannot ask for more time than --tool-timeout" {
	answer --tool-timeout 50ms < <(shell 'sleep 100' '"timeout":1e9' && shell 'sleep 100')
	contains "${TEXT[0]}" "timed out after 50ms"
	equal "${TEXT[1]}" "${TEXT[0]}"
}

@test "a child left in the background holds nothing up, and its later output is kept" {
	answer < <(shell '(until [ -e go ]; do sleep 0.01; done; echo late) & echo early'
		shell 'touch go; until grep late "$TMPDIR/job-1.log"; do sleep 0.01; done' '"timeout":20')
	equal "${VERDICT[*]}" "ok ok"
	contains "${TEXT[0]}" $'early\n[something still runs'
}

@test "a background job has a log and a way to stop it, spelled the same on every run" {
	background() {
		local stop='kill -- -$(cat $TMPDIR/job-1.pid)'
		answer < <(shell 'echo started; sleep 100' '"background":true'
			shell 'until grep -q started "$TMPDIR/job-1.log"; do sleep 0.01; done'
			shell "$stop"'; until grep -q job "$TMPDIR/job-1.log"; do sleep 0.01; done'
			call read_file '{"path":"$TMPDIR/job-1.log"}')
		equal "${TEXT[0]}" \
			'[running in the background; output goes to $TMPDIR/job-1.log; stop it with: '"$stop]"
		equal "${TEXT[3]}" $'started\n[the job was killed by SIGTERM]'
	}
	widely background
}

@test "long output is cut at lines, and the whole is in a file" {
	long() {
		answer < <(shell 'ln -s "$PWD/planted" "$TMPDIR/output-1.log"; seq 100000; exit 1'
			shell 'head -100000 "$TMPDIR/output-2.log" | cmp - <(seq 100000)'
			call read_file '{"path":"$TMPDIR/output-2.log","offset":50000,"limit":1}')
		equal "${VERDICT[*]}" "error ok ok"
		((${#TEXT} > 28000 && ${#TEXT} <= 30000))
		contains "$TEXT" 'the whole output is in $TMPDIR/output-2.log]'
		equal "$(awk '/^[0-9]/ && $0 != last + 1 { jumps++ } /^[0-9]/ { last = $0 }
			END { print jumps, last, $0 }' <<<"$TEXT")" "1 100000 [exited with status 1]"
		contains "${TEXT[2]}" 50000
		[[ ! -e planted ]]
	}
	in_each_tier long
}

@test "one long line is cut between characters, and a short enough one not at all" {
	answer < <(shell 'printf x; yes € | head -40000 | tr -d "\n"'
		shell 'printf %030000d 0')
	contains "${TEXT[0]}" "left out"
	refute contains "${TEXT[0]}" $'\xef\xbf\xbd'
	equal "${#TEXT[1]}" 30000
}

@test "cancel stops a running call and skips a waiting one" {
	cancels() {
		answer < <(call run_command "{\"command\":$(quote "$HOLD; hold job")}" running
			call run_command '{"command":"touch ran"}' waiting
			eventually test -e job.up
			printf '{"type":"cancel","id":"%s"}\n' unknown waiting running
			shell 'flock -n job.lock true')
		equal "${VERDICT[*]}" "error error ok"
		contains "${TEXT[0]}" cancelled
		[[ ! -e ran ]]
	}
	in_each_tier cancels
}

# Starts agent-tools with a daemon, a background job and an awkward temporary directory, on pipes.
start_busy() {
	rm -f ./*.up "$T/in" "$T/out"
	mkfifo "$T/in" "$T/out"
	env --default-signal=INT "${AS[@]}" "$TOOLS" <"$T/in" >"$T/out" 3>&- &
	HOST=$!
	exec 7>"$T/in" 8<"$T/out"
	shell "$HOLD"'; mkdir -p "$TMPDIR/a/b"; chmod 0 "$TMPDIR/a/b" "$TMPDIR/a"
		setsid -f bash -c "hold daemon" >/dev/null 2>&1' >&7
	shell "$HOLD; hold job" '"background":true' >&7
	eventually test -e daemon.up -a -e job.up
}

# ends_with STATUS
ends_with() {
	local status=0
	wait "$HOST" || status=$?
	exec 7>&- 8<&-
	equal "$status" "$1"
	local wait_for_it=()
	((status != 137)) || wait_for_it=(eventually)
	"${wait_for_it[@]}" is_gone daemon
	"${wait_for_it[@]}" is_gone job
	"${wait_for_it[@]}" is_gone command
	"${wait_for_it[@]}" is_empty "$TMPDIR"
}

@test "nothing survives the end of the input, or the loss of the reader" {
	endings() {
		start_busy
		exec 7>&-
		ends_with 0
		start_busy
		exec 8<&-
		ends_with 141
	}
	widely endings
}

@test "nothing survives a signal, not even SIGKILL" {
	signals() {
		local signal
		for signal in 1 2 9 15; do
			start_busy
			shell "$HOLD; hold command" >&7
			eventually test -e command.up
			kill "-$signal" "$HOST"
			ends_with $((128 + signal))
		done
	}
	widely signals
}

@test "a command that kills its worker or its supervisor costs one call, and leaves nothing" {
	parricide() {
		local daemon="$HOLD"'; setsid -f bash -c "hold daemon" >/dev/null 2>&1
			until [ -e daemon.up ]; do sleep 0.01; done; rm daemon.up'
		answer < <(shell "$daemon"'; kill -9 $PPID'
			shell 'flock -n daemon.lock true'
			shell "$daemon"'; kill -9 $(cut -d" " -f4 /proc/$PPID/stat) $PPID'
			shell 'flock -n daemon.lock true')
		equal "${VERDICT[*]}" "error ok error ok"
		contains "$TEXT" "killed by SIGKILL"
	}
	widely parricide
}

@test "AGENTS.md files are read from the top of the repository down, as clean text" {
	instructions() {
		make_repository .
		mkdir -p a/b/c
		echo above >../AGENTS.md
		printf '\xef\xbb\xbftop\r\nrules' >AGENTS.md
		mkfifo a/AGENTS.md
		echo SECRET >"$HOME/secret"
		ln -s "$HOME/secret" a/b/AGENTS.md
		printf '\nown\n \n\n' >a/b/c/CLAUDE.md
		ln -s CLAUDE.md a/b/c/AGENTS.md
		own
		run -0 tools --list --cwd a/b/c
		equal "$(events tools .instructions)" \
			'[{"path":"../../../AGENTS.md","text":"top\nrules\n"},{"path":"AGENTS.md","text":"own\n"}]'
	}
	widely instructions
}

@test "an AGENTS.md that cannot be used is named" {
	printf 'c\0a\0f\0' >AGENTS.md
	refused 2 "AGENTS.md: holds NUL bytes"
	head -c 300000 /dev/zero | tr '\0' x >AGENTS.md
	refused 2 "AGENTS.md: larger than the limit"
}
