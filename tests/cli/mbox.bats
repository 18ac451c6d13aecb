#!/usr/bin/env bats
# The mbox format: a run's commits, for git am.
# shellcheck disable=SC2016,SC2128,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools
load scratch

SAVE='save() { git add -A && git commit -qm "$@"; }'

# render ANSWER: the patch events in $output as an mbox.
render() {
	{
		events patch .
		jq -cn --arg output "$1" '{type: "result", status: "succeeded", exit_code: 0, $output}'
	} | agent-render --format mbox
}

subjects() { git log --reverse --format=%s "$1.." | paste -sd ,; }

# mails COMMAND SUBJECTS [FLAG]...: its mbox makes these commits, and the same files as its patch.
mails() {
	local start
	own
	works "$SAVE; $1" --scratch "${@:3}"
	render 'The rest' >"$T/mbox"
	rm -rf "$T/patched" "$T/mailed"
	cp -a . "$T/patched"
	cp -a . "$T/mailed"
	diffs | git -C "$T/patched" apply
	pushd "$T/mailed" || return
	git init -q
	git add -A
	git commit -q --allow-empty -m before
	start=$(git rev-parse HEAD)
	git am -q "$T/mbox"
	equal "$(subjects "$start")" "$2"
	equal "$(git status --porcelain)" ''
	equal "$(contents)" "$(cd "$T/patched" && contents)"
	popd || return
}

mailed() { git -C "$T/mailed" "$@"; }

@test "the model's commits are kept with their authors, and the rest is one more" {
	keeps() {
		make_project
		mails 'echo three >>src/edit.c; printf "\0\1" >>image.bin; chmod +x tool.sh
			save First -m "Why it is." --author "Zoë, B <z@example.com>" --date "2020-02-03 04:05:06 +0130"
			git commit -q --allow-empty -m Empty; git switch -qc other
			printf "a \r\nb=41\r\n" >dos.txt; printf "caf\351\n" >latin1.txt; echo x >build/b.o; git add -f build
			rm -r old; echo file >old; save Second; echo more >>dos.txt; ln -sf old link' 'First,Second,The rest'
		equal "$(mailed log -1 --format='%an|%ae|%aI|%b' HEAD~2)" 'Zoë, B|z@example.com|2020-02-03T04:05:06+01:30|Why it is.'
		equal "$(mailed show --format= --name-only HEAD~2 | xargs)" 'image.bin src/edit.c tool.sh'
		equal "$(mailed log -1 --format=%an)" agentpipe
		# The user's own work is not in it, although the model committed that too.
		refute grep -E '^\+(two|untracked)|build/' "$T/mbox"
	}
	widely keeps
	AGENT_SCRATCH=copy in_setting keeps namespaces self
}

@test "merged, amended and reset history becomes commits on top of the user's" {
	history() {
		make_project
		git add -A
		git commit -qm mine
		git switch -qc theirs
		echo theirs >theirs.txt
		git add -A
		git commit -qm Theirs
		git switch -q main
		mails 'git switch -qc side; echo s >side.txt; save Side; echo side >gone.txt; save Clash; git switch -q main
			echo main >gone.txt; save Main; git merge -q side; echo both >gone.txt; save Merge' Main,Side,Merge
		mails 'git merge -q --no-ff -m Merge theirs' Merge
		mails 'echo x >x; save Draft; echo y >y; save Final --amend' Final
		mails 'echo x >x; save Amended --amend' Amended
		mails 'git reset -q --hard HEAD~; echo x >x; save Instead' Instead
		mails 'echo x >x; save Dropped; git reset -q HEAD~' 'The rest'
	}
	in_setting history landlock self
}

@test "it needs no repository or identity, and takes a shallow clone" {
	bare() {
		echo old >old.txt
		works 'echo new >new.txt' --scratch
		contains "$(render Done)" $'From: agentpipe <agentpipe@localhost>\nSubject: [PATCH] Done\n'
		make_repository "$T/origin"
		mails 'git init -q; echo new >new.txt; save Root; echo x >x' 'Root,The rest'
		git -C "$T/origin" commit -q --allow-empty -m second
		git clone -q --depth 1 "file://$T/origin" "$T/shallow"
		cd "$T/shallow"
		mails 'echo x >x; save One; echo y >y; save Two' One,Two
	}
	in_each_tier bare
}

@test "no secret or hidden file shows in a commit, even one that a later commit takes back" {
	secrets() {
		make_project
		echo concealed >hidden.txt
		git add hidden.txt
		git commit -qm hidden
		echo TOKEN=tok-0123456789abcdefghij >.env
		mails 'echo MORE=1 >>.env; cp .env copy; echo x >x; git add .env copy x; git rm -q --cached hidden.txt
			git commit -qm "Add $(cat .env)"; echo clean >copy; echo y >y; git add copy y; git commit -qm Clean' \
			'Add TOKEN=[hidden key],Clean,The rest' --hide hidden.txt
		refute grep -E 'tok-0123|concealed' <<<"$output"
		equal "$(mailed show --format= --name-only)" copy
	}
	in_each_tier secrets
}

@test "a commit with the provider's key, or one that cannot be read, leaves a single commit" {
	make_project
	export AGENT_API_KEY=sk-test-0123456789abcdefghij
	echo "$AGENT_API_KEY" >build/settings
	serve "$(runs "$SAVE; cp build/settings copy; save One; echo clean >copy; save Two")" "$(says Done)" \
		"$(runs "$SAVE; echo x >x; save One; git rev-parse HEAD | sed 's|..|.git/objects/&/|' | xargs rm -f")" "$(says Done)"
	for _ in key damage; do
		run --separate-stderr -0 agent-exec --output-format mbox go
		equal "$(grep ^Subject <<<"$output")" 'Subject: [PATCH] Done'
		contains "$stderr" 'commits are joined into one'
		refute contains "$output" "$AGENT_API_KEY"
	done
}

@test "a message cannot add a header, a mail or a diff" {
	local diff=$'diff --git a/extra b/extra\nnew file mode 100644\n--- /dev/null\n+++ b/extra\n@@ -0,0 +1 @@\n+x'
	local body start patch text
	make_repository .
	start=$(git rev-parse HEAD)
	for text in 'a\n' 'a\r\n'; do
		works "printf '$text' >made" --scratch
		patch=$output
		for body in "$diff" $'---\n'"$diff" $'Index: extra\n'"$diff" $'From: Other <o@example.com>\nSubject: Other' \
			$'\n \nsubject: Other' '[PATCH] Other' 'Date: 1 Jan 2001' $'x\n-- >8 --\nFrom: Other <o@example.com>' \
			$'  --8<-- cut --8<--\nSubject: Other' $'From 1234 Mon Sep 17 00:00:00 2001\nSubject: Other\n\n'"$diff" \
			'=0Adiff --git a/extra b/extra='; do
			output=$patch render $'Real\n'"$body"$'\nEnd' >"$T/mbox"
			git am -q --scissors "$T/mbox"
			equal "$(git log --format='%an %s' --name-only "$start.." | xargs)" 'agentpipe Real made'
			equal "$(git log -1 --format=%b | tr -d ' \n')" "$(tr -d ' \n' <<<"$body")End"
			git reset -q --hard "$start"
		done
	done
}

@test "a subject and an author stay one line of text" {
	local row subject
	make_repository .
	works 'echo x >x' --scratch
	subject=$(printf 'é%.0s' {1..90})
	for row in '=?UTF-8?Q?a=0AFrom:_b?=|=?UTF-8?Q?a=0AFrom:_b?=' "$subject|$subject" $'\n\nA\r\nB|A' \
		$'a\e[2Jb|a\\x1b[2Jb' "|Apply the agent's changes" 'diff --git a/x b/x|diff --git a/x b/x'; do
		render "${row%|*}" | git am -q
		equal "$(git log -1 --format=%s)" "${row#*|}"
		git reset -q --hard HEAD~
	done
	output=$(events patch '., {type, diff: "", commits: [{diff, message: "Real", author: "A\nSubject: B <b@c>", email: "a>\n@b"}]}')
	render '' | git am -q
	equal "$(git log -1 --format='%an|%ae|%s')" 'A Subject: B bc|a@b|Real'
}

@test "agent-exec prints the commits of the attempt that passed, and agent-prove takes them" {
	make_repository .
	echo 'grep -q right value' >test.sh
	echo wrong >value
	git add -A
	git commit -qm files
	serve "$(runs "$SAVE; echo near >value; echo t >temporary; save One; printf 'right\r\n' >value; rm temporary; save Two; echo n >notes")" \
		"$(says $'Add notes\n\ndiff --git a/test.sh b/test.sh')"
	agent-exec --attempts 1 --check 'sh test.sh' --output-format mbox go >"$T/good"
	equal "$(git status --porcelain)" ''
	run -0 agent-prove --check 'sh test.sh && test -e notes && test ! -e temporary' --must-fail-first "$T/good"
	git am -q "$T/good"
	equal "$(subjects HEAD~3)" 'One,Two,Add notes'
	git reset -q --hard HEAD~3

	works "$SAVE; echo x >x; save One; echo true >test.sh" --scratch
	render Two >"$T/bad"
	run --separate-stderr -1 agent-prove --json --check 'sh test.sh' "$T/bad"
	equal "$(jq -r '.patches[0].verdict' <<<"$output")" tampered
}

@test "no change is no mail, and a run in the workspace is refused" {
	serve "$(says Done)"
	run -0 agent-exec --output-format mbox go
	equal "$output" ''
	agent >"$T/stream"
	run -2 agent-render --format mbox "$T/stream"
	contains "$output" 'mbox needs agent-run --scratch'
}
