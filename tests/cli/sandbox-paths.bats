#!/usr/bin/env bats
# What the user's own files lead to is granted, and what a checkout's files lead to is not.
# shellcheck disable=SC2016,SC2088,SC2128 # commands expand inside the sandbox; $TEXT is the first result
load helpers
load tools
load scratch

# put FILE TEXT [MODE]
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "$2" >"$1" && chmod "${3:-644}" "$1"; }
# program FILE READS: a script that prints another file.
program() { put "$1" $'#!/bin/sh\ncat '"$2" 755; }
# closed FILE...: prints a command that fails if it can read any of them.
closed() { printf '! cat %q 2>/dev/null && ' "$@" && echo true; }

@test "programs on PATH run by their links and interpreters, and their neighbours stay hidden" {
	programs() {
		local bin=$HOME/.local/bin venv=$HOME/apps/venv
		mkdir -p "$bin" "$venv/bin"
		put "$HOME/python/lib/os" base
		put "$HOME/python/bin/python3" $'#!/bin/sh\ncat ~/python/lib/os ~/apps/venv/data' 755
		ln -s python "$HOME/current"
		ln -s "$HOME/current/bin/python3" "$venv/bin/python"
		put "$venv/pyvenv.cfg" '' && put "$venv/data" venv
		put "$venv/bin/linked" "#!$venv/bin/python" 755
		ln -s ../../apps/venv/bin/linked "$bin"
		put "$HOME/ruby/lib/x" shebang && program "$HOME/ruby/bin/ruby" '~/ruby/lib/x'
		put "$bin/scripted" "#!$HOME/ruby/bin/ruby" 755
		put "$HOME/.env/versions/1" shim && program "$HOME/.env/shims/shimmed" '~/.env/versions/1'
		put "$HOME/conda/conda-meta/x" conda && program "$HOME/conda/condabin/conda" '~/conda/conda-meta/x'
		put "$HOME/yarn/node_modules/b/x" node && program "$HOME/yarn/node_modules/a/cli" '~/yarn/node_modules/b/x'
		program "$HOME/Documents/lone" /dev/null && program "$HOME/.ssh/helper" /dev/null
		local secrets=("$HOME"/{Documents/tax,ruby/.env,yarn/.npmrc,.local/share/app/token,.ssh/id})
		for file in "${secrets[@]}"; do put "$file" SECRET; done
		ln -s "$HOME"/{yarn/node_modules/a/cli,Documents/{lone,tax},.ssh/{helper,id}} "$bin"
		own
		PATH=$PATH:$bin:$HOME/.env/shims:$HOME/conda/condabin works \
			"linked && scripted && shimmed && conda && cli && lone && $(closed "${secrets[@]}" "$HOME/.ssh/helper")"
		equal "$(xargs <<<"$TEXT")" "base venv shebang shim conda node"
	}
	widely programs
}

@test "a way that leads through the checkout or a writable directory grants nothing" {
	steered() {
		local name
		mkdir -p "$HOME/.local/bin" "$T/shared"
		for name in a b c d e; do program "$T/outside/$name/bin/x" /dev/null; done
		ln -s "$T/outside/a/bin/x" link
		put script "#!$T/outside/b/bin/x" 755
		ln -s "$T/outside/c/bin" dir
		ln -s "$T/outside/d/bin/x" "$T/shared"
		ln -s "$PWD"/{link,script,dir/x} "$HOME/.local/bin"
		ln -s "$PWD/dir" "$HOME/dir"
		put gitconfig $'[include]\npath = '"$T/outside/e/bin/x"
		git init -q && cat gitconfig >>.git/config
		ln -s "$PWD/gitconfig" "$HOME/.gitconfig"
		PATH=$PATH:$HOME/dir:$T/shared works "$(closed "$T"/outside/?/bin/x)" --writable . --writable "$T/shared"
	}
	in_each_tier steered
}

@test "test tools find their browsers, and the rest of the user's cache stays hidden" {
	browsers() {
		put "$HOME/.cache/ms-playwright/x" one && put "$HOME/.cache/puppeteer/x" two
		put "$HOME/.cache/other/token" SECRET
		works 'cat "$PLAYWRIGHT_BROWSERS_PATH/x" ~/.cache/puppeteer/x && ! touch ~/.cache/puppeteer/y 2>/dev/null && '"$(closed "$HOME/.cache/other/token")"
		equal "$TEXT" $'one\ntwo'
	}
	in_each_tier browsers
}

@test "git reads the user's included files, and keeps the identity that they select in a copy" {
	identity() {
		make_project
		printf '[include]\npath = dots/more\n' >>"$HOME/.gitconfig"
		put "$HOME/dots/more" "[includeIf \"gitdir:$T/work/\"]
			path = ~/dots/work
			[includeIf \"gitdir:/elsewhere/\"]
			path = other
			[core]
			excludesFile = ~/dots/ignore
			[github]
			token = ghp_madeUp0123456789abcdefXYZ"
		put "$HOME/dots/work" $'[user]\nemail = work@example.com\nname = Overridden'
		put "$HOME/dots/other" $'[user]\nemail = other@example.com'
		put "$HOME/dots/ignore" notes.txt
		git config user.name Local
		local flag
		for flag in --scratch --no-skills; do
			works 'git commit -qam x && git log -1 --format="%an %ae" && git status -s && git config github.token' $flag
			equal "$TEXT" $'Local work@example.com\n[hidden key]'
		done
	}
	in_each_tier identity
}

@test "git works in another user's checkout, and a failure to sign names the remedy" {
	[[ $EUID == 0 ]] || skip "needs root"
	foreign() {
		make_repository .
		put "$HOME/.gitconfig" $'[user]\nname = T\nemail = t@example.com\nsigningKey = ~/.ssh/id\n[gpg]\nformat = ssh'
		chown -R nobody .
		answer < <(shell 'git commit -q --allow-empty -m x' && shell 'git commit -S --allow-empty -m y')
		equal "${VERDICT[*]}" "ok error"
		contains "$output" 'sandbox: signing keys'
	}
	in_each_tier foreign
}

@test "a .git that leads elsewhere works if that repository tracks these files" {
	elsewhere() {
		make_project
		mv .git "$T/outside/store"
		ln -s ../outside/store .git
		works 'git log -1 --format=%s' --scratch
		answer < <(shell 'git commit -qam inside'
			shell 'echo x >.git/hooks/pre-commit; ln -sfn /tmp .git')
		equal "$(git log -1 --format=%s) $(readlink .git)" "inside ../outside/store"
		[[ ! -e .git/hooks/pre-commit ]]
		rm .git && echo "gitdir: $T/outside/store" >.git
		works 'git commit -q --allow-empty -m again'
		cp -a . "$T/forged"
		fails "cat $T/outside/store/HEAD" --cwd "$T/forged"
	}
	in_each_tier elsewhere
}

@test "a shared clone reads the objects of its source, and of no other repository" {
	shared() {
		(cd "$T/outside" && make_project)
		git clone -q --shared "$T/outside" "$T/middle"
		git clone -q --shared "$T/middle" .
		git -C "$T/middle" commit -q --allow-empty -m later
		git init -q "$T/private" && git -C "$T/private" commit -q --allow-empty -m private
		works "git log -1 --format=%s && $(closed "$T/outside/notes.txt" "$T/outside/.git/config")"
		works 'git log -1 --format=%s' --scratch
		works "echo $T/private/.git/objects >>.git/objects/info/alternates"
		refute grep private .git/objects/info/alternates
		echo "$T/private/.git/objects" >>.git/objects/info/alternates
		echo "$(printf %040d 0) refs/remotes/origin/$(git -C "$T/private" branch --show-current)" >>.git/packed-refs
		fails "ls $T/private/.git/objects"
	}
	in_each_tier shared
}

@test "Git LFS works in a read-only checkout, and git apply takes a patch of its files" {
	command -v git-lfs >/dev/null || skip "needs git-lfs"
	lfs() {
		make_repository .
		git lfs install >/dev/null && git lfs track '*.bin' >/dev/null
		printf 'a\0' | tee changed.bin dirty.bin touched.bin >gone.bin
		git add -A && git commit -qm files
		printf b >>dirty.bin
		touch -d '1 minute ago' touched.bin
		works 'git status -s' --sandbox readonly
		equal "$TEXT" ' M dirty.bin'
		local change='printf c | tee -a changed.bin dirty.bin >new.bin; touch touched.bin; rm gone.bin'
		works "$change" --scratch --keep-patch "$T/kept"
		equal "$(patched)" "changed.bin dirty.bin gone.bin new.bin"
		works 'tr -d "\0" <dirty.bin' --scratch --keep-patch "$T/kept"
		equal "${TEXT:0:3}" abc
		diffs | git apply
		equal "$(cat ./*.bin | tr -d '\0')" acabcca
	}
	in_each_tier lfs
}

@test "a virtual environment and its editable install work on the copy" {
	venv() {
		make_project
		echo .venv >>.gitignore
		/usr/bin/python3 -m venv --without-pip .venv
		echo "$PWD/src" >"$(echo .venv/lib/*/site-packages)/project.pth"
		put src/project.py 'print("old")'
		put .venv/bin/tool "#!$PWD/.venv/bin/python -B"$'\nimport project' 755
		PATH=$PWD/.venv/bin:$PATH works 'sed -i s/old/new/ src/project.py && tool && . .venv/bin/activate && tool' --scratch
		equal "$TEXT $(patched)" $'new\nnew src/project.py'
	}
	in_each_tier venv
}

@test "--hide holds in the workspace under --scratch and --sandbox readonly" {
	hidden() {
		make_project
		put src/deep/key SECRET && put token SECRET
		local flags=(--hide src/deep --hide token)
		answer --sandbox readonly "${flags[@]}" < <(shell 'ls src && cat src/edit.c'
			shell 'grep -r SECR .; ln token "$TMPDIR/x" && cat "$TMPDIR/x"'
			call read_file '{"path":"token"}'
			check 'cat src/deep/key')
		equal "${VERDICT[*]}" "ok error error error"
		refute contains "$output" SECRET
		works "grep -r SECR . $PWD; echo x >token; echo x >new" --scratch "${flags[@]}"
		refute contains "$output" SECRET
		equal "$(patched)" new
	}
	in_setting hidden namespaces self
	in_setting hidden landlock self
	in_setting hidden landlock ordinary 2
}

@test "--writable takes files and missing paths, and leaves nothing that was not written" {
	missing() {
		echo old >file
		own
		local flags=(--writable file --writable out/deep --writable docs/report.md
			--writable unused/a.txt --writable v1.2/ --writable "$T/outside/new")
		answer "${flags[@]}" < <(check '[ "$(ls)" = file ]'
			call write_file '{"path":"docs/report.md","content":"text"}'
			shell "echo new >file && touch out/deep/a v1.2/b $T/outside/new/c"
			check 'sed -i s/new/newer/ file'
			call edit_file '{"path":"file","old":"newer","new":"newest"}'
			shell 'touch other || touch out/other || touch docs/other')
		equal "${VERDICT[*]}" "ok ok ok ok ok error"
		equal "$(find . ../outside -mindepth 1 | sort | xargs) $(<file)" \
			"../outside/new ../outside/new/c ./docs ./docs/report.md ./file ./out ./out/deep ./out/deep/a ./v1.2 ./v1.2/b newest"
		works 'echo x >made.txt' --scratch --writable made.txt --writable spare.txt
		equal "$(patched) $(echo ./*.txt)" 'made.txt ./*.txt'
		ln -s "$T/outside" link && ln -s "$T/outside/none" dangling
		refused 2 'is a link out of the workspace' --writable link/more
		refused 2 'does not exist' --writable dangling
	}
	in_setting missing namespaces ordinary
	in_setting missing landlock self
}

@test "a review shows a changed file of Git LFS by its contents, and not one that was only touched" {
	command -v git-lfs >/dev/null || skip "needs git-lfs"
	make_repository .
	git lfs install >/dev/null && git lfs track '*.csv' >/dev/null
	echo one | tee changed.csv >touched.csv
	git add -A && git commit -qm files
	echo two >>changed.csv
	touch -d '1 minute ago' touched.csv
	serve "$(says '{"findings": []}')"
	agent-exec review
	contains "$(request 1 .messages)" +two
	refute contains "$(request 1 '.messages[1:]')" touched.csv
}

@test "a change to a hard link stays in the workspace, but a command's own links stay links" {
	linked() {
		local name
		mkdir modules
		for name in append write update truncate mode read; do
			put "$T/outside/$name" old 755 && ln "$T/outside/$name" modules
		done
		touch -d 2001-01-01 modules/mode
		ln -s modules/update alias
		own
		works 'cd modules && echo new >>append && echo new >write && echo n 1<>../alias &&
			perl -e "truncate q(truncate), 2" && truncate -s1 truncate && chmod 600 mode && cat read >/dev/null &&
			! (echo new >>../../outside/read) 2>/dev/null &&
			echo one >a && ln a b && echo two >>a && cat b' --readable "$T/outside"
		equal "$TEXT" $'one\ntwo'
		equal "$(cat modules/{append,write,update,truncate} | xargs)" 'old new new n d o'
		equal "$(stat -c '%a %.4y' modules/mode) $(stat -c %a modules/append)" '600 2001 755'
		equal "$(cat "$T"/outside/* | uniq) $(stat -c %a "$T"/outside/* | uniq)" 'old 755'
		equal "$(find "$T/outside" -type f -links 2 -printf %f)" read
	}
	widely linked
}
