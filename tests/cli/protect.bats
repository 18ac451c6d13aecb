#!/usr/bin/env bats
# Protected files: what is restored, and what may stand.
# shellcheck disable=SC2016,SC2128 # commands expand inside the sandbox; $TEXT is the first result
load helpers
load tools

restored() { events file_restored .path | sort -u | xargs; }
commit() { git add -A && git commit -q -m "$1"; }
with_submodule() {
	make_repository .
	make_repository "$T/outside/lib"
	git config --global protocol.file.allow always
	git submodule -q add "$T/outside/lib" lib
	commit lib
}

@test "a planted file is removed and kept, the model is told, and the run goes on" {
	planted() {
		make_repository .
		own
		answer < <(shell 'mkdir -p .agent .claude/skills/s
			for f in .agent/config.json .mcp.json .claude/skills/s/SKILL.md .git/commondir; do
				echo planted >$f
			done'
			shell 'git status --short; ls -A')
		equal "$(restored)" '.agent/config.json .claude/skills/s/SKILL.md .git/commondir .mcp.json'
		contains "${TEXT[0]}" 'protected, and so restored: '
		equal "$(xargs <<<"${TEXT[1]}")" '.claude .git'
		equal "$(events file_restored .rejected | xargs cat | uniq)" planted
		fails "cat $(events file_restored .rejected | head -1)"
	}
	widely planted
}

@test "old rejected versions are pruned, but not through a link" {
	rejected=$HOME/.local/state/agentpipe/rejected
	mkdir -p "$rejected"/{months,recent}/hook "$T/theirs/months"
	touch -d '-40 days' "$rejected/months" "$T/theirs/months"
	touch -d '-2 days' "$rejected/recent"
	works 'echo planted >.mcp.json'
	[[ ! -e $rejected/months && -e $rejected/recent ]]
	agent-session prune --older-than 1d
	equal "$(cat "$rejected"/*/*)" planted
	rm -r "$rejected"
	ln -s "$T/theirs" "$rejected"
	agent-session prune
	[[ -e $T/theirs/months ]]
}

@test "hooks and config stay as they were, in submodules and the hooks path too" {
	hooks() {
		with_submodule
		git config core.hooksPath .husky/_
		mkdir -p .husky/_
		echo mine | tee .husky/pre-commit >.git/hooks/pre-push
		commit husky
		git worktree add -q "$T/outside/other"
		state() { cat .git/config .git/modules/lib/config .git/hooks/pre-push .husky/pre-commit lib/.git \
			.git/worktrees/other/commondir && ls .git/hooks .git/modules/lib/hooks; }
		before=$(state)
		own
		answer < <(shell 'for d in .git .git/modules/lib; do
				echo x >$d/hooks/pre-commit; git config -f $d/config core.pager planted
			done; rm .git/hooks/pre-push; echo x >.husky/pre-commit; echo "gitdir: ../x" >lib/.git
			echo ../../../x >.git/worktrees/other/commondir; chmod 0 .husky')
		equal "$(state)" "$before"
		contains "$(restored)" '.git/config'
	}
	widely hooks
}

@test "harmless git settings reach the real config" {
	harmless() {
		with_submodule
		git clone -q --bare . "$T/outside/up.git"
		git remote add origin "$T/outside/up.git"
		git fetch -q
		git submodule -q deinit -f lib
		own
		answer --readable "$T/outside" < <(shell 'git switch -c topic origin/main'
			shell 'git branch -m renamed && git config user.name "A \"B\" C"'
			shell 'git submodule update --init'
			shell 'git submodule add ../lib second'
			shell 'git worktree add -q tree && git worktree remove tree')
		equal "${VERDICT[*]} $(restored)" 'ok ok ok ok ok '
		equal "$(git config branch.renamed.remote) $(git config user.name)" 'origin A "B" C'
		equal "$(git submodule status | cut -c1 | tr -d '\n')" '  '
	}
	widely harmless
}

@test "no setting that runs a program or redirects a fetch stands" {
	harmful() {
		with_submodule
		git remote add origin "$T/outside/lib"
		cp .git/config "$T/before"
		answer < <(for setting in 'alias.x !true' 'core.fsmonitor true' 'include.path ../x' \
			'remote.origin.url ../x' 'remote.new.url ../x' 'url.x.insteadOf y' 'core.worktree ../lib' \
			'branch.main.remote ../x' 'submodule.lib.url ../x' 'submodule.lib.update !true' \
			'submodule.new.url ../x' 'filter.lfs.process true' 'branch.main.mergeOptions -sx'; do
			shell "git config $setting"
		done
			shell 'printf "[user] name = a [x\n[user][core]pager = x\n" >>.git/config')
		cmp .git/config "$T/before"
		equal "$(events file_restored .path | grep -c '^.git/config$')" 14
	}
	in_each_tier harmful
}

@test "a submodule that the run adds is protected, and still works" {
	added() {
		with_submodule
		works "git submodule add $T/outside/lib deep/new && git -C deep/new config core.pager planted &&
			echo x >.git/modules/deep/new/hooks/pre-commit" --readable "$T/outside"
		equal "$(restored)" '.git/modules/deep/new/config .git/modules/deep/new/hooks/pre-commit'
		equal "$(git -C deep/new config remote.origin.url)" "$T/outside/lib"
		refute git -C deep/new config core.pager
	}
	in_each_tier added
}

@test "git-lfs may install its own hooks, but not a changed one" {
	command -v git-lfs >/dev/null || skip 'git-lfs is not installed'
	lfs() {
		make_repository .
		works 'git lfs install --local && sed -i "s/This repo/\$(true)/" .git/hooks/post-merge'
		equal "$(restored)" .git/hooks/post-merge
		[[ -x .git/hooks/pre-push ]]
	}
	in_setting lfs landlock self
}

@test "restoring follows no link, and rebuilds no removed repository" {
	links() {
		make_repository .
		make_repository "$T/outside"
		mkdir -p .agents/skills "$T/outside/skills"
		echo mine >.agents/skills/note
		echo theirs | tee "$T/outside/skills/note" >"$T/outside/.git/hooks/pre-push"
		cp -r "$T/outside" "$T/before"
		own
		works "rm -rf .git .agents; ln -s $T/outside/.git .git; ln -s $T/outside .agents"
		diff -r "$T/outside" "$T/before"
		equal "$(<.agents/skills/note) $(ls -A)" 'mine .agents'
	}
	in_setting links landlock self
	in_setting links landlock ordinary
}

@test "a background job's change is undone at the end, and after kill -9" {
	job='until [ -e go ]; do sleep 0.01; done; while echo x >.mcp.json; do touch wrote; done'
	background() {
		answer < <(shell "$job" '"background":true'
			eventually compgen -G "$TMPDIR/*/job-1.pid" >/dev/null
			touch go
			eventually test -e wrote)
		[[ ! -e .mcp.json ]]
		rm wrote
		mkfifo "$T/calls"
		agent-tools <"$T/calls" >/dev/null 2>"$T/log" 3>&- &
		local server=$!
		exec 8>"$T/calls"
		shell "$job" >&8
		eventually test -e wrote
		kill -9 "$server"
		exec 8>&-
		eventually grep -q 'rejected version' "$T/log"
		[[ ! -e .mcp.json ]]
	}
	in_each_tier background
}

@test "a branch switch may change a tracked protected file, but the model's commit may not" {
	switch() {
		make_repository .
		mkdir .agent
		echo main | tee .mcp.json >.agent/config.json
		commit main
		git switch -q -c other
		mkdir -p .agents/skills/s
		echo other | tee .mcp.json >.agents/skills/s/SKILL.md
		git rm -q -r .agent
		commit other
		git switch -q main
		own
		answer < <(shell 'git switch -q other && git commit -q --allow-empty -m more'
			shell 'cat .mcp.json .agents/skills/s/SKILL.md; git status --short; git switch -q main'
			shell 'git status --short; cat .agent/config.json')
		equal "$(xargs <<<"${TEXT[*]}") $(restored)" 'other other main '
		works 'git switch -q other && echo own >.mcp.json && git commit -qam own && git switch -q main &&
			git switch -q other'
		contains "$(restored)" .mcp.json
		refute grep own .mcp.json
	}
	widely switch
}

@test "--writable lifts the protection of exactly the path that it names" {
	lifted() {
		make_repository .
		mkdir -p .agents/skills/{open,shut}
		echo old | tee .mcp.json >.agents/skills/shut/f
		answer --writable . --writable .mcp.json --writable .git/config --writable .agents/skills/open \
			< <(shell 'git config alias.x status; sed -i s/old/new/ .mcp.json
				echo new | tee .agents/skills/open/f .agents/skills/shut/f')
		equal "$(cat .mcp.json .agents/skills/{open,shut}/f | xargs) $(git config alias.x)" \
			'new new old status'
	}
	in_each_tier lifted
}

@test "--protect keeps the files that match, and leaves new ones to the model" {
	globs() {
		mkdir -p pkg/{1..30} data
		for file in pkg/{1..30}/{1..100}_test.go pkg/1/a.go data/f; do echo old >"$file"; done
		answer --protect '**/*_test.go' --protect data --protect absent < <(
			shell 'echo new | tee pkg/{1,9}/9_test.go pkg/1/{a,new_test}.go data/{f,g} absent; rm -r pkg/2')
		equal "$(cat pkg/*/[0-9]*_test.go data/* | uniq -c | xargs)" '3001 old'
		equal "$(cat pkg/1/{a,new_test}.go | xargs)" 'new new'
		[[ ! -e absent ]]
	}
	in_each_tier globs
}

@test "a check that changes a protected file fails" {
	checked() {
		echo old >test.sh
		answer --protect test.sh < <(check 'echo true >test.sh' && check true)
		equal "${VERDICT[*]} $(<test.sh)" 'error ok old'
	}
	in_each_tier checked
}

@test "under --scratch a protected file stays out of the patch" {
	scratch() {
		make_repository .
		echo old | tee a.c >a_test.c
		commit files
		answer --scratch --protect '*_test.c' < <(
			shell 'echo new | tee a.c a_test.c .mcp.json; git config user.name Other')
		equal "$(events patch .diff | grep '^diff')" 'diff --git a/a.c b/a.c'
		refute grep Other .git/config
	}
	in_each_tier scratch
}

@test "--protect is refused where it would do nothing" {
	mkdir src
	refused 2 'cannot be enforced with --sandbox none' --protect src --sandbox none
	refused 2 'matches no file' --protect '*.typo'
	refused 2 'contradicts --writable' --protect src --writable src
	refused 2 'the whole workspace' --protect .
}

@test "a settings file is restored, and a file that cannot be restored fails the run" {
	settings() {
		echo old >policy
		truncate -s 40M large
		works 'echo new >policy' --run-file policy --settings-file policy
		equal "$(<policy)" old
		run -4 tools --protect large < <(shell 'echo x >>large')
		contains "$output" PROTECTED_FILE_CHANGED
	}
	in_setting settings landlock self
}
