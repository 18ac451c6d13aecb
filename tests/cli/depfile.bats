#!/usr/bin/env bats
# --track-reads, and the depfile that comes of it, under the real make and ninja.
# shellcheck disable=SC2016,SC2128,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools
load scratch

# Each of two agents compiles one file, which includes a header of its own and a shared one.
make_sources() {
	printf '#include "%s.h"\n#include "shared.h"\n' a >a.c
	printf '#include "%s.h"\n#include "shared.h"\n' b >b.c
	echo 'int x;' | tee a.h b.h >shared.h
	echo go | tee a.task b.task >AGENTS.md
	cat >Makefile <<-'END'
		all: a.out b.out
		%.out: %.task
		@agent-prompt $< | agent-run --track-reads --check 'cc -fsyntax-only $*.c' | agent-render -o $@ --depfile $*.d && echo $@
		-include *.d
	END
	sed -i 's/^@/\t@/' Makefile
	cat >build.ninja <<-'END'
		rule agent
		  command = agent-prompt $in | agent-run --track-reads --check 'cc -fsyntax-only $c' | agent-render -o $out --depfile $out.d
		  description = $out
		  depfile = $out.d
		  deps = gcc
		build a.out: agent a.task
		  c = a.c
		build b.out: agent b.task
		  c = b.c
	END
}

# Both print the targets that they remade.
by_make() { "${AS[@]}" make -sj2 | sort | xargs; }
by_ninja() { NINJA_STATUS='' "${AS[@]}" ninja | grep -v '^ninja: no work' | sort | xargs; }

# Makes a file newer than all that has been built, however coarse the clock.
edit() {
	touch "$T/now"
	until [[ $1 -nt $T/now ]]; do touch -- "$1"; done
}

# run_that_read PATH...: prints its stream.
run_that_read() {
	jq -cn --arg workspace "$PWD" '{type: "run_start", $workspace, sandbox: {track_reads: true}},
		{type: "file_read", path: $ARGS.positional[]},
		{type: "result", status: "succeeded", exit_code: 0, output: "done"}' --args -- "$@"
}

# The prerequisites in a depfile of plain names.
listed() { sed -n 's/^  \([^ ]*\).*/\1/p' "$1" | xargs; }

@test "reads of each tool and of commands are seen, each once" {
	sees() {
		mkdir sub only
		echo text | tee by-tool by-edit by-cat sub/by-cd only/by-grep by-python by-check by-redirect >unread
		echo '#include "by-cc.h"' >by-cc.c
		touch by-cc.h
		cp /bin/true by-exec
		own
		answer --track-reads < <(call read_file '{"path": "by-tool"}'
			call edit_file '{"path": "by-edit", "old": "text", "new": "other"}'
			call grep '{"pattern": "x", "path": "only"}'
			shell 'cat by-cat by-tool "$PWD/by-cat" <by-redirect; ls -l unread; (cd sub; cat ../sub/./by-cd)'
			shell 'cc -fsyntax-only by-cc.c && ./by-exec && python3 -S -c "open(\"by-python\")"'
			check 'cat by-check')
		equal "${VERDICT[*]}" "ok ok ok ok ok ok"
		equal "$(reads)" "by-cat by-cc.c by-cc.h by-check by-edit by-exec by-python by-redirect by-tool only/ only/by-grep sub/by-cd"
	}
	widely sees
	in_setting sees landlock ordinary
}

@test "what the run made itself, git's records and the system's files are no inputs" {
	inputs() {
		make_project
		works 'echo new >made; echo over >notes.txt; echo more >>gone.txt; sed -i s/a/b/ old/a; echo x >"$TMPDIR/t"
			cat made notes.txt gone.txt old/a "$TMPDIR/t" /etc/passwd absent; git log' --track-reads
		equal "$(reads)" "gone.txt old/a"
	}
	in_each_tier inputs
}

@test "links, files above the workspace, --readable and background jobs count" {
	reach() {
		make_project
		echo far >"$T/outside/far"
		works "cat ../link $T/outside/far; cat edit.c >/dev/null & wait" --track-reads --cwd src --readable "$T/outside"
		equal "$(reads)" "../link ../tool.sh $T/outside/far edit.c"
	}
	in_each_tier reach
}

@test "reads are tracked in a scratch copy, and without a sandbox" {
	copied() {
		make_project
		works 'cat notes.txt; echo x >>gone.txt; echo y >y; cat y' --track-reads --scratch
		equal "$(reads)" "gone.txt notes.txt"
		equal "$(patched)" "gone.txt y"
	}
	by_each_method copied
	AGENT_SANDBOX_TIER='' works 'cat notes.txt' --track-reads --sandbox none
	equal "$(reads)" notes.txt
}

@test "a process that cannot be looked into is reported, and has the target always remade" {
	hidden() {
		touch file
		works 'python3 -IS -c "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); open(\"file\")"' --track-reads
		equal "$(events file_read .untracked)" true
	}
	in_setting hidden landlock ordinary
	run_that_read . | jq -c '.untracked = true' >stream
	run -0 agent-render -o out --depfile out.d stream
	equal "$(listed out.d)" agentpipe-always-out-of-date
}

@test "the depfile lists the task, attachments, AGENTS.md, settings and what commands read" {
	make_repository .
	mkdir -p sub .agent
	echo text | tee task attached system appended AGENTS.md sub/AGENTS.md sub/read >sub/unread
	echo '{"$ref": "part.json"}' >schema.json
	echo '{}' | tee part.json policy.json >.agent/config.json
	serve "$(runs 'cat read')" "$(says '{}')"
	agent-prompt task --file attached --system system --schema schema.json |
		agent-run --track-reads --cwd sub --policy policy.json --append-system-prompt-file appended |
		agent-render -o out --depfile out.d
	equal "$(head -1 out.d)" "out: \\"
	equal "$(listed out.d)" ".agent/config.json AGENTS.md appended attached part.json policy.json schema.json sub/AGENTS.md sub/read system task"
	refute grep -q "$PWD" "$T/server/requests"
}

@test "a recording is an input of the run that replays it" {
	serve "$(says finished)"
	agent >recording
	agent --track-reads --replay recording | agent-render -o out --depfile out.d
	equal "$(listed out.d)" recording
}

# remakes BUILDER
remakes() {
	make_sources
	own
	share_programs
	serve "$(says finished)"
	equal "$("$1")" "a.out b.out"
	equal "$("$1")" ""
	equal "$(request_count)" 2
	edit b.h
	equal "$("$1")" b.out
	edit shared.h
	equal "$("$1")" "a.out b.out"
	rm a.h
	echo >a.c
	equal "$("$1")" a.out
	equal "$("$1")" ""
	equal "$(request_count)" 6
}

@test "make reruns only the agents that read a header, and outlives a deleted one" {
	with_make() { remakes by_make; }
	in_setting with_make namespaces ordinary
	in_setting with_make landlock self
}

@test "so does ninja" {
	with_ninja() { remakes by_ninja; }
	in_setting with_ninja namespaces self
	in_setting with_ninja landlock ordinary
}

NAMES=('a b' 'cost$x' '$(shell touch ran)x' '#1' '50%' 'a:b' 'a=b' 'café' "it's" 'a"b' 'a,b' 'a(b)c' '[id].ts' 'a*b' 'a&b'
	'a+b@c!' '{x}' '-n' 'a<b' 'a^b' 'a`b' 'a?b' '~x' 'export' 'a;b' 'a|b' 'a\b' 'ends ' 'lib(a)')

@test "make takes odd names: an edit or a deletion remakes, and nothing else does" {
	printf 'out:\n\t@agent-render -o out --depfile out.d stream && echo made\n-include out.d\n' >Makefile
	local name
	for name in "${NAMES[@]:0:24}"; do
		echo "--- $name"
		rm -f out out.d
		touch -- "$name"
		run_that_read "$name" >stream
		equal "$(make -s 2>&1)" made
		equal "$(make -s 2>&1)" ""
		edit "./$name"
		equal "$(make -s 2>&1)" made
		rm -- "$name"
		equal "$(make -s 2>&1)" made
		equal "$(make -s 2>&1)" ""
	done
	refute test -e ran
}

@test "make notices a new file among odd names, in a directory with an odd name" {
	printf 'out:\n\t@agent-render -o out --depfile out.d stream && echo made\n-include out.d\n' >Makefile
	local dirs=('a b' 'a b/c d' '[id]' '(group)' '#1' '50%' 'cost$x' '~x' "it's;a:b=\"c\"" '-n') dir
	mkdir -- "${dirs[@]}"
	(cd '[id]' && touch -- "${NAMES[@]}" $'Icon\r' $'a\tb\nc' && ln -s nowhere dangling)
	run_that_read ./ "${dirs[@]/%//}" >stream
	equal "$(make -s 2>&1)" made
	for dir in . "${dirs[@]}"; do
		equal "$dir: $(make -s 2>&1)" "$dir: "
		touch -- "$dir/.new"
		equal "$dir: $(make -s 2>&1)" "$dir: made"
	done
	refute test -e ran
}

@test "make compares a listed directory's names whole, and exports none of them" {
	make_repository .
	printf 'export\nout:\n\t@agent-render -o out --depfile out.d stream && echo made\n-include out.d\n' >Makefile
	printf '%s\n' '*.o' % >.gitignore
	mkdir docs
	touch docs/{'2024 plan','2024 notes','2025 plan'} docs/"$(printf %0240d 0)"{1..600}
	run_that_read docs/ >stream
	equal "$(make -s 2>&1)" made
	touch docs/{'my notes~','.my notes.swp','a "b".o',%}
	equal "$(make -s 2>&1)" ""
	touch 'docs/2025 notes'
	equal "$(make -s 2>&1)" made
}

@test "ninja depends on a listed directory, unless it writes there" {
	mkdir src made
	run_that_read ./ src/ made/ >stream
	agent-render -o made/out --depfile made/out.d --depfile-format ninja stream
	equal "$(listed made/out.d)" src
}

@test "ninja takes odd names, also when make started it" {
	printf 'rule r\n  command = agent-render -o out --depfile out.d stream\n  description = made\n  depfile = out.d\nbuild out: r\n' >build.ninja
	export MAKELEVEL=1
	local name
	for name in "${NAMES[@]:0:8}" 'a(b)c' '[id].ts' 'a,b' 'a+b@c!' '{x}' 'lib(a)' '~x'; do
		echo "--- $name"
		rm -f out out.d
		touch -- "$name"
		run_that_read "$name" >stream
		equal "$(by_ninja)" made
		equal "$(by_ninja)" ""
		edit "./$name"
		equal "$(by_ninja)" made
		rm -- "$name"
		equal "$(by_ninja)" made
		equal "$(by_ninja)" ""
	done
}

@test "a name that ninja cannot read has the target always remade, and its log is no input" {
	touch "it's" .ninja_log
	run_that_read "it's" .ninja_log >stream
	run -0 agent-render -o out --depfile out.d --depfile-format ninja stream
	contains "$output" "so out will always be remade"
	equal "$(listed out.d)" agentpipe-always-out-of-date
}

@test "a target may have an odd name too" {
	touch input
	run_that_read input >stream
	cat >Makefile <<-'END'
		a\ b$$\#.out: ; @agent-render -o '$@' --depfile out.d stream && echo made
		-include out.d
	END
	equal "$(make -s)" made
	equal "$(make -s)" ""
	edit input
	equal "$(make -s)" made
}

@test "a name that cannot be written is never dropped: the target is always remade" {
	printf 'out:\n\t@agent-render -o out --depfile out.d stream && echo made\n-include out.d\n' >Makefile
	local name
	for name in "${NAMES[@]:24}" $'a\nb' $'a\tb'; do
		touch -- "$name"
		run_that_read "$name" >stream
		run -0 make -s
		contains "$output" "so out will always be remade"
		contains "$(make -s 2>/dev/null)" made
	done
}

@test "a failed run leaves the target and the depfile as they were" {
	echo old | tee out >out.d
	serve '{"status": 400, "body": {}}'
	run -4 sh -c 'agent-prompt -m go | agent-run --track-reads | agent-render -o out --depfile out.d'
	equal "$(cat out out.d | xargs)" "old old"
}

@test "a resumed run lists what was read before the interruption" {
	touch before after
	serve "$(runs 'cat before')" '{"status": 400, "body": {}}' "$(runs 'cat after')" "$(says finished)"
	echo go >task
	local pipeline='agent-prompt task | agent-run --track-reads --journal j.jsonl | agent-render -o out --depfile out.d'
	run -4 sh -c "$pipeline"
	sh -c "$pipeline"
	equal "$(listed out.d)" "after before task"
}

@test "agent-exec writes a depfile for -o" {
	mkdir sub
	echo text | tee sub/read sub/attached >task
	serve "$(runs 'cat read')" "$(says finished)"
	run -0 agent-exec --cwd sub --file attached -o out --depfile out.d --input - <task
	equal "$output" finished
	equal "$(head -1 sub/out.d)" "sub/out: \\"
	equal "$(listed sub/out.d)" "sub/attached sub/read task"
	run -2 agent-exec --depfile out.d go
	contains "$output" "needs -o"
	run -4 agent-exec -o out --depfile absent/out.d go
	equal "$(request_count)" 2
}

@test "a depfile that would be wrong is refused" {
	serve "$(says finished)"
	agent >"$T/run.jsonl"
	run -2 agent-render -o out --depfile out.d "$T/run.jsonl"
	contains "$output" "needs agent-run --track-reads"
	run_that_read >stream
	run -2 agent-render --depfile out.d stream
	contains "$output" "add -o or --depfile-target"
	run -2 agent-render -o out --depfile out stream
	run -4 agent-render -o out --depfile absent/out.d stream
	refute test -e out
	refute test -e out.d
	run -0 agent-render --depfile out.d --depfile-target stamp stream
	equal "$(<out.d)" stamp:
	run -2 agent --track-reads --tool-server 'agent-tools --no-skills'
}

@test "agent-exec does not write the depfile over the answer" {
	serve "$(says ok)"
	run -2 agent-exec -o out --depfile ./out hi
	contains "$output" 'both name'
	[[ ! -e out ]]
}
