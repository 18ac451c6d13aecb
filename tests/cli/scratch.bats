#!/usr/bin/env bats
# --scratch, and the patch that comes of it.
# shellcheck disable=SC2016,SC2128,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools
load scratch

EVERY_CHANGE='echo three >>src/edit.c; echo more >>notes.txt; rm gone.txt; rm -r old
	mkdir -p new/er; echo new >"new/er/a b.txt"; : >empty; chmod +x tool.sh; printf "\0\1\377" >>image.bin
	printf "\0new" >new.bin; echo true >run.sh; chmod +x run.sh; ln -sf notes.txt link; echo x >build/b.o'

@test "the workspace is untouched, and git apply takes new, deleted, binary and executable files" {
	changes() {
		make_project
		carries "$EVERY_CHANGE"
		refute test -e build/b.o
		equal "$(events tools .sandbox.scratch)" "$([[ $TIER == landlock ]] && echo copy || echo "${AGENT_SCRATCH:-overlay}")"
	}
	widely changes
	AGENT_SCRATCH=copy in_setting changes namespaces ordinary
}

@test "folders are moved, replaced, and swapped with files" {
	moves() {
		make_project
		carries 'mv src lib; rm -r old; mkdir old; echo c >old/c; echo b >old/b
			rm gone.txt; mkdir gone.txt; echo in >gone.txt/x; rm link; echo plain >link'
		own
		carries 'rm -r old gone.txt; echo file >old; ln -s lib gone.txt'
		own
		carries 'perl -e "rename q(lib), q(renamed) or exit 1" || mv lib renamed'
	}
	in_setting moves namespaces ordinary
	in_setting moves landlock self
}

@test "odd names, line endings and encodings survive, with no repository too" {
	odd() {
		printf 'a\r\nb\r\n' >dos.txt
		printf 'caf\351\n' >latin1.txt
		printf 'no newline' >-n
		carries 'printf "c\r\n" >>dos.txt; printf "th\351\n" >>latin1.txt; echo >>-n
			printf "diff --git a/x b/x\n\342\200\250 \n" >"$(printf "line\nbreak \" é \377")"; echo x >":(top)*"'
	}
	in_each_tier odd
}

@test "an edit that keeps the size and time is in the patch, and a file that was only touched is not" {
	subtle() {
		make_project
		works 'cp -p gone.txt "$TMPDIR/was"; echo GONE >gone.txt; touch -r "$TMPDIR/was" gone.txt; touch old/a' --scratch
		equal "$(patched)" gone.txt
		works true --scratch
		equal "$(patched)" ""
	}
	by_each_method subtle
}

@test "every tool sees the copy, and so does a check" {
	sees() {
		make_project
		answer --scratch < <(call write_file '{"path": "made.txt", "content": "needle\n"}'
			call edit_file '{"path": "src/edit.c", "old": "one", "new": "needle"}'
			call grep '{"pattern": "needle"}'
			call read_file '{"path": "made.txt"}'
			check 'grep -q needle made.txt && cat build/a.o')
		equal "${VERDICT[*]}" "ok ok ok ok ok"
		contains "${TEXT[2]}" made.txt
		contains "${TEXT[2]}" src/edit.c
		equal "${TEXT[4]}" object
		equal "$(patched)" "made.txt src/edit.c"
	}
	by_each_method sees
}

@test "git works in the copy, and commits reach the patch but not the original" {
	commits() {
		make_project
		git worktree add -q "$T/outside/tree"
		own
		carries 'echo x >x && git add x && git commit -qm inside && git log -1 --format=%s >subject'
		equal "$(git log -1 --format=%s)" files
		local before
		before=$(fingerprint)
		works 'echo y >y; git status --short; git add y; true' --scratch --cwd "$T/outside/tree"
		contains "$TEXT" '?? y'
		equal "$(patched)" y
		equal "$(fingerprint)" "$before"
		refute test -e "$T/outside/tree/y"
	}
	in_setting commits namespaces self
	in_setting commits landlock ordinary
}

@test "a clone that shares its objects works, and an ignored file that is tracked is in the patch" {
	shared() {
		(cd "$T/outside" && make_project && git add -f build/a.o && git commit -qm object)
		git clone -q --shared "$T/outside" .
		works 'echo x >>gone.txt; echo x >>build/a.o; echo x >build/b.o' --scratch
		equal "$(patched)" "build/a.o gone.txt"
		diffs | git apply
	}
	in_each_tier shared
}

@test "below the top, paths start at the top, as git apply wants from anywhere" {
	below() {
		make_project
		cd src
		works 'cat ../gone.txt >>edit.c && ! touch ../other' --scratch
		diffs | git apply
		equal "$(tail -1 edit.c)" gone
		cd ../build
		works 'echo new >b.o' --scratch
		cd "$T/work"
		equal "$(patched)" build/b.o
	}
	in_each_tier below
}

@test "files in submodules and inner repositories are in the patch" {
	inner() {
		make_project
		make_repository inner
		echo kept >inner/file
		git -C inner add file
		git -C inner commit -qm file
		git -c protocol.file.allow=always submodule add -q "$PWD/inner" module
		carries 'echo a >>inner/file; echo b >>module/file; git init -q fresh; echo c >fresh/file'
	}
	in_each_tier inner
}

@test "the original cannot be written by its path or through a link" {
	escapes() {
		make_project
		ln -s "$PWD/notes.txt" absolute
		ln notes.txt hard
		own
		local before
		before=$(fingerprint)
		works "echo x >>$PWD/gone.txt; echo x >>absolute; echo x >>hard; true" --scratch
		equal "$(fingerprint)" "$before"
	}
	widely escapes
}

@test "--hide, --writable and --sandbox readonly hold in the copy" {
	guards() {
		make_project
		works 'echo x >src/new && ! echo x >new' --scratch --writable src
		equal "$(patched)" src/new
		fails 'echo x >new' --scratch --sandbox readonly
		works '! grep -r untracked . && echo x >new' --scratch --hide notes.txt
		equal "$(patched)" new
	}
	by_each_method guards
}

@test "a file of the run is in the copy, and never in the patch" {
	run_file() {
		make_project
		works 'git diff --exit-code gone.txt && echo x >new' --scratch --run-file gone.txt
		equal "$(patched)" new
		works 'echo x >new' --scratch --run-file gone.txt --run-file notes.txt
		equal "$(patched)" new
	}
	by_each_method run_file
}

@test "without a sandbox, commands still start in a copy" {
	make_project
	carries 'echo x >new' --sandbox none
}

@test "the copy's random name is not shown to the model" {
	names() {
		mkdir sub
		works 'cd sub && pwd' --scratch
		refute contains "$TEXT" agentpipe-scratch
	}
	by_each_method names
}

@test "what others change meanwhile is not in the patch" {
	others() {
		make_project
		mkfifo "$T/calls"
		tools --scratch <"$T/calls" >"$T/out.jsonl" &
		exec 8>"$T/calls"
		eventually test -s "$T/out.jsonl"
		echo theirs | tee theirs.txt >>gone.txt
		rm old/a
		shell 'echo ours >ours.txt' >&8
		exec 8>&-
		wait $!
		output=$(<"$T/out.jsonl")
		equal "$(patched)" ours.txt
	}
	by_each_method others
}

@test "kill -9 leaves no copy" {
	killed() {
		make_project
		mkfifo "$T/calls"
		agent-tools --scratch <"$T/calls" >"$T/out.jsonl" &
		exec 8>"$T/calls"
		shell 'echo x >x' >&8
		eventually grep -q tool_result "$T/out.jsonl"
		refute is_empty "$TMPDIR"
		kill -9 $!
		exec 8>&-
		eventually is_empty "$TMPDIR"
	}
	in_each_tier killed
}

@test "the pipeline and agent-exec print the patch" {
	prints() {
		make_project
		share_programs
		serve "$(runs "$EVERY_CHANGE")" "$(says finished)" "$(runs "$EVERY_CHANGE")" "$(says finished)"
		run --separate-stderr -0 "${AS[@]}" sh -c \
			'agent-prompt -m go | agent-run --scratch --check "test -x run.sh" | agent-render --format patch -o ../a.patch'
		equal "$output$stderr" ""
		"${AS[@]}" agent-exec --output-format patch -o ../answer go >../b.patch
		cmp ../a.patch ../b.patch
		equal "$(<../answer)" finished
		git apply ../a.patch
		test -x run.sh
	}
	in_setting prints namespaces ordinary
	in_setting prints landlock ordinary
}

@test "every other format warns that it drops the patch" {
	serve "$(runs 'echo x >x')" "$(says finished)" "$(runs 'echo x >x')" "$(says finished)"
	agent --scratch >"$T/run.jsonl"
	local format
	for format in text json stream-json pretty markdown; do
		run --separate-stderr -0 agent-render --format "$format" "$T/run.jsonl"
		contains "$stderr" "changed 1 file in a copy, and this format drops the patch"
	done
	run --separate-stderr -0 agent-exec --scratch go
	contains "$stderr" "drops the patch"
	agent-session show "$(events run_start .session_id "$T/run.jsonl")" | agent-render --format patch | git apply
	equal "$(<x)" x
}

@test "no change is an empty patch and no warning; no --scratch is exit 2" {
	serve "$(says finished)"
	agent --scratch >"$T/run.jsonl"
	run -0 agent-render --format patch "$T/run.jsonl"
	equal "$output" ""
	run -0 agent-render "$T/run.jsonl"
	equal "$output" finished
	agent >"$T/run.jsonl"
	run -2 agent-render --format patch "$T/run.jsonl"
	contains "$output" "needs agent-run --scratch"
}

@test "a failed run prints no patch, keeps its work, and resumes from it" {
	resumes() {
		make_project
		serve "$(runs 'echo first >first')" '{"status": 400, "body": {}}' "$(runs 'cp first second')" "$(says finished)"
		local pipeline='agent-prompt -m go | agent-run --scratch --journal j.jsonl | agent-render --format patch'
		run --separate-stderr -4 sh -c "$pipeline"
		equal "$output" ""
		contains "$stderr" "kept as a patch in j.jsonl.scratch"
		git apply --check j.jsonl.scratch
		run -2 sh -c "${pipeline/--scratch/}"
		contains "$output" "resume it with --scratch"
		sh -c "$pipeline" >../out.patch
		equal "$(git apply --numstat ../out.patch | cut -f3 | xargs)" "first second"
		refute test -e j.jsonl.scratch
		refute test -e first
	}
	in_each_tier resumes
}

@test "the sample of a journal with kept work resumes" {
	make_repository .
	sed "s,/srv/example,$PWD," "$ROOT/tests/samples/scratch-1.jsonl" >"$T/j.jsonl"
	cp "$ROOT/tests/samples/scratch-1.jsonl.scratch" "$T/j.jsonl.scratch"
	serve "$(runs 'cp first second')" "$(says finished)"
	agent-prompt -m go | agent-run --scratch --journal "$T/j.jsonl" | agent-render --format patch | git apply
	equal "$(cat first second | xargs) $(request 1 '.messages[-1].role')" 'first first tool'
}

@test "a run that was killed resumes with its work, unless that no longer fits" {
	make_project
	serve "$(runs 'echo ours >gone.txt')" '{"raw": "", "then": "hang"}' "$(says finished)"
	agent-run --scratch --journal "$T/j.jsonl" <<<'{"type":"message","role":"user","content":"hi"}' >/dev/null &
	asked_twice() { [[ $(request_count) == 2 ]]; }
	eventually asked_twice
	kill -9 $!
	wait $! || true
	echo theirs >gone.txt
	run -2 agent --scratch --journal "$T/j.jsonl"
	contains "$output" "no longer fits the workspace"
	git checkout -q gone.txt
	run -0 agent --scratch --journal "$T/j.jsonl"
	contains "$(diffs)" +ours
}

@test "a kept patch that the workspace has already is no obstacle" {
	works 'echo x >x' --scratch --keep-patch "$T/kept"
	git apply "$T/kept"
	works 'cp x y' --scratch --keep-patch "$T/kept"
	equal "$(patched)" y
}

@test "a tool server's own --scratch gives a patch too" {
	serve "$(runs 'echo x >x')" "$(says finished)"
	run -2 agent --scratch --tool-server 'agent-tools --no-skills'
	agent --tool-server 'agent-tools --scratch' | agent-render --format patch >"$T/patch"
	refute test -e x
	git apply "$T/patch"
	equal "$(<x)" x
}

@test "a recording and a cache from one checkout serve another" {
	serve "$(runs 'echo x >x; ls')" "$(says finished)"
	job() {
		mkdir "$T/$1" && cd "$T/$1" && echo go >task
		agent-prompt task | AGENT_SANDBOX_TIER=landlock agent-run --scratch --track-reads "${@:2}" | tee "$T/$1.jsonl" |
			agent-render --format patch -o "$T/$1.patch" --depfile "$T/$1.d"
		cmp "$T/first.patch" "$T/$1.patch"
	}
	job first --cache "$T/cache"
	job cached --cache "$T/cache"
	job replayed --replay "$T/first.jsonl"
	equal "$(request_count)" 2
	grep -qx +x "$T/first.patch"
}

@test "a next turn builds on the last one's patch, in a fork too" {
	serve "$(runs 'echo 1 >a')" "$(says one)" "$(runs 'cp a b')" "$(says two)" "$(runs 'cp b c')" "$(says three)"
	agent-prompt -m one | agent-run --scratch | agent-prompt --after - -m two | agent-run --scratch >"$T/run.jsonl"
	equal "$(agent-render --format patch "$T/run.jsonl" | git apply --numstat | cut -f3 | xargs)" "a b"
	agent --scratch --continue >/dev/null
	agent --scratch --session "$(agent-session fork "$(events result .session_id "$T/run.jsonl")")" |
		agent-render --format patch | git apply
	equal "$(cat a b c | xargs)" "1 1 1"
}

@test "a patch that holds the provider's key fails the run, and is not printed altered" {
	export AGENT_API_KEY=sk-test-0123456789abcdefghij
	printf 'key=%s\n' "$AGENT_API_KEY" >settings
	serve "$(runs 'cp settings copied')" "$(says finished)"
	run --separate-stderr -4 agent --scratch
	refute contains "$output" "$AGENT_API_KEY"
	contains "$(events result .error.message)" "b/copied"
	equal "$(diffs)" ""
}

@test "a checkout's git config runs nothing" {
	make_project
	echo '* filter=x diff=x' >.gitattributes
	git config filter.x.clean 'echo filtered'
	git config diff.x.textconv 'echo converted'
	git config diff.noprefix true
	works 'echo plain >>gone.txt' --scratch
	contains "$(diffs)" $'+++ b/gone.txt\n@@ -1 +1,2 @@\n gone\n+plain'
}

@test "TMPDIR may lie in the workspace; a missing git and a bad AGENT_SCRATCH are named" {
	mkdir tmp "$T/bin"
	TMPDIR=$PWD/tmp works 'echo x >x' --scratch
	equal "$(patched)" x
	AGENT_SCRATCH=fast refused 3 "AGENT_SCRATCH can only be copy" --scratch
	refused 3 "git is not installed" --scratch --env "PATH=$T/bin"
	refused 2 "--keep-patch needs --scratch" --keep-patch x
}
