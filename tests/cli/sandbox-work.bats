#!/usr/bin/env bats
# Ordinary work must run inside the sandbox.
# shellcheck disable=SC2016,SC2128 # commands expand inside the sandbox; $TEXT is the first result
load helpers
load tools

@test "git commits in a checkout, below its top, and in a linked worktree" {
	commits() {
		make_repository .
		mkdir sub
		git worktree add -q "$T/outside/tree"
		own
		local folder
		for folder in . sub "$T/outside/tree"; do
			works 'echo x >file && git add file && git commit -qm inside && git log -1 --format=%s' \
				--cwd "$folder"
			equal "$TEXT" inside
		done
		fails "touch $T/work/other" --cwd "$T/outside/tree"
		fails "touch ../other" --cwd sub
	}
	widely commits
}

@test "git keeps the state of the other worktrees, whose files stay out of reach" {
	prunes() {
		make_repository .
		git worktree add -q "$T/outside/tree"
		echo private >"$T/outside/tree/notes"
		own
		works 'git worktree prune'
		[[ -e .git/worktrees/tree/HEAD ]]
		fails "cat $T/outside/tree/notes"
	}
	widely prunes
}

@test "git works in a submodule of a linked worktree, also after its files were replaced" {
	commits() {
		make_repository .
		make_repository "$T/outside/library"
		git -c protocol.file.allow=always submodule -q add "$T/outside/library" library
		git commit -qm library
		git worktree add -q "$T/outside/tree"
		git -C "$T/outside/tree" -c protocol.file.allow=always submodule -q update --init
		find "$T/outside/tree/library" -type f ! -name .git -exec cp {} {}.new \; -exec mv {}.new {} \;
		own
		works 'git commit -q --allow-empty -m inside' --cwd "$T/outside/tree/library"
	}
	in_each_tier commits
}

@test "git starts a repository, and never waits for an editor" {
	fresh() {
		make_repository "$T/outside"
		answer < <(shell 'git init -q && touch a && git add a'
			shell 'git commit'
			shell 'git commit -qm one && git log')
		equal "${VERDICT[*]}" "ok error ok"
	}
	in_each_tier fresh
}

@test "make -j compiles and runs C, also under AddressSanitizer" {
	builds() {
		echo 'int puts(const char *); int main(void) { return puts("built") < 0; }' >a.c
		cp a.c b.c
		echo 'b: CFLAGS = -fsanitize=address' >Makefile
		own
		works 'make -sj2 a b && mkdir -p x y && mv a x/ && ln x/a y/a && y/a >/dev/stdout && ./b'
		equal "$TEXT" $'built\nbuilt'
	}
	widely builds
}

@test "Python runs processes, threads and asyncio" {
	python() {
		cat >work.py <<-'END'
			import asyncio, multiprocessing, os, subprocess, sys, tempfile
			with multiprocessing.get_context("fork").Pool(2) as pool, tempfile.TemporaryFile():
			    print(sum(pool.map(abs, [-1, -2])), asyncio.run(asyncio.to_thread(len, "four")))
			subprocess.run(["true"], check=True)
			if sys.argv[1] == "namespaces":
			    os.openpty()
			    multiprocessing.get_context("fork").Manager().shutdown()
		END
		works "python3 work.py $TIER"
		equal "$TEXT" "3 4"
	}
	widely python
}

@test "node runs a child and a worker thread" {
	node_works() {
		cat >work.js <<-'END'
			console.log(require("child_process").execSync("echo child").toString().trim());
			new (require("worker_threads").Worker)("console.log('thread')", {eval: true});
		END
		works 'node work.js'
		equal "$TEXT" $'child\nthread'
	}
	widely node_works
}

@test "a server in the background answers later commands" {
	server() {
		echo served >page
		answer < <(shell 'python3 -uS -m http.server -b 127.0.0.1 8000' '"background":true'
			shell 'until grep -q Serving "$TMPDIR/job-1.log"; do sleep 0.02; done
				curl -s 127.0.0.1:8000/page' '"timeout":20')
		equal "${TEXT[1]}" served
	}
	in_setting server namespaces ordinary
}

@test "root works on a checkout that another user owns, and leaves it theirs" {
	[[ $EUID == 0 ]] || skip "needs root"
	foreign() {
		echo old >file
		chown -R nobody .
		chmod 700 .
		answer < <(shell 'touch new && chmod +x file'
			call edit_file '{"path":"file","old":"old","new":"new"}')
		equal "${VERDICT[*]} $(stat -c %U file) $(<file)" "ok ok nobody new"
	}
	in_each_tier foreign
}
