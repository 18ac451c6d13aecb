#!/usr/bin/env bats
# Skills: where they are found, how they are read, and what reaches the model.
# shellcheck disable=SC2016,SC2128,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools

# skill FOLDER [DESCRIPTION]: makes one, named as its directory is.
skill() {
	mkdir -p "$1"
	printf -- '---\nname: %s\ndescription: %s\n---\n\nThe body.\n' "${1##*/}" "${2:-Does it.}" >"$1/SKILL.md"
}
listed() { tools --list "$@" | jq -r '[.skills[]? | "\(.name)=\(.description)"] | join(" ")'; }
load_skill() { call skill "{\"name\":\"$1\"}"; }

# reads TEXT EXPECTED: a SKILL.md, given as to printf, is listed so.
reads() {
	mkdir -p folder
	printf '%b' "$1" >folder/SKILL.md
	equal "$(listed --skill folder)" "$2"
}

@test "only names and descriptions reach the model until it asks, and no absolute path ever" {
	skill .agents/skills/near 'From the workspace.'
	skill "$HOME/.claude/skills/far" 'From home.'
	echo notes >"$HOME/.claude/skills/far/notes.md"
	serve "$(calls skill '{"name": "near"}' skill '{"name": "far"}' \
		read_file '{"path": "$TMPDIR/skills/far/notes.md"}' glob '{"pattern": "*", "path": "$TMPDIR/skills/far"}')" \
		"$(says fine)"
	agent >"$T/stream"
	agent-validate --lines "$ROOT/schemas/event.json" "$T/stream" <(agent-tools --list)
	contains "$(request 1 '.messages[0].content')" $'\n- near: From the workspace.\n- far: From home.'
	refute grep 'The body' <<<"$(request 1 .)"
	equal "$(request 2 '.messages[3].content')" \
		$'The body.\n'"[this skill's files, which it may name by relative paths, are in .agents/skills/near]"
	contains "$(request 2 '.messages[4].content')" 'are in $TMPDIR/skills/far]'
	equal "$(request 2 '.messages[5].content')" notes
	contains "$(request 2 '.messages[6].content')" '$TMPDIR/skills/far/notes.md'
	equal "$(events file_read .path "$T/stream" | head -n 1)" .agents/skills/near/SKILL.md
	refute grep -F "$BATS_RUN_TMPDIR" "$T/server/requests"
}

@test "without skills, the request is the same" {
	serve "$(says fine)"
	mkdir .claude
	agent
	mkdir -p .claude/skills/empty
	agent
	skill .claude/skills/one
	agent --no-skills
	equal "$(jq -c .body "$T/server/requests" | uniq | wc -l)" 1
	refute grep -i skill "$T/server/requests"
}

@test "the nearest skill of a name counts" {
	make_repository .
	mkdir sub
	skill "$HOME/.agents/skills/a" home
	skill "$HOME/.codex/skills/b" home
	skill "$HOME/.config/agentpipe/skills/c" config
	skill .github/skills/a top
	skill .claude/skills/d top
	skill sub/.agents/skills/d sub
	skill "$T/one/b" first
	skill "$T/two/b" second
	equal "$(listed --cwd sub)" 'd=sub a=top c=config b=home'
	equal "$(listed --no-skills --skill "$T/one/b/SKILL.md" --skill "$T/two")" b=second
	echo '{"skill": "~/.codex/skills/b", "no_skills": true}' >"$HOME/.config/agentpipe/config.json"
	serve "$(says fine)"
	agent
	equal "$(request 1 '.messages[0].content' | sed -n '/^Skills/,$p' | tail -n +2)" '- b: home'
}

@test "a skill's files can be read and run but not written, and its neighbours stay unseen" {
	usable() {
		local name
		skill "$HOME/.claude/skills/home"
		skill "$HOME/dotfiles/linked"
		ln -s ../../dotfiles/linked "$HOME/.claude/skills"
		skill "$T/outside/named"
		skill "$T/packed"
		for name in "$HOME/.claude/skills/home" "$HOME/dotfiles/linked" "$T/outside/named" "$T/packed"; do
			printf '#!/bin/sh\necho ran\n' >"$name/script"
			chmod +x "$name/script"
		done
		tar -C "$T" -czf packed.tgz packed
		echo secret | tee "$HOME/.claude/settings.json" "$HOME/dotfiles/other" >"$T/outside/other"
		own
		answer --skill "$T/outside/named" --skill packed.tgz < <(for name in home linked named packed; do
			load_skill "$name"
			shell "\$TMPDIR/skills/$name/script && ! touch \$TMPDIR/skills/$name/new"
		done
			shell "cat ~/.claude/settings.json ~/dotfiles/other $T/outside/other")
		equal "${VERDICT[*]}" 'ok ok ok ok ok ok ok ok error'
		refute grep secret <<<"${TEXT[8]}"
	}
	widely usable
	answer --sandbox none < <(load_skill linked)
	contains "$TEXT" 'The body.'
}

@test "a checkout's links lead nowhere that tools cannot go, and --hide holds" {
	confined() {
		skill "$T/outside/private" secret
		skill "$HOME/.claude/skills/hidden" secret
		skill .agents/skills/fine
		mkdir .agents/skills/file .agents/skills/pipe .claude
		ln -s "$T/outside/private" .agents/skills/folder
		ln -s "$T/outside/private/SKILL.md" .agents/skills/file
		ln -s "$T/outside" .claude/skills
		mkfifo .agents/skills/pipe/SKILL.md
		equal "$(listed --hide "$HOME/.claude")" 'fine=Does it.'
		equal "$(listed --hide "$HOME/.claude/skills/hidden")" 'fine=Does it.'
		refused 2 'is a link out of the workspace' --skill .agents/skills/folder
		refused 2 '--skill' --skill "$T/outside/private" --hide "$T/outside"
		answer < <(load_skill ../skills/fine && load_skill folder && load_skill '')
		equal "${VERDICT[*]}" 'error error error'
	}
	in_each_tier confined
}

@test "front matter is read as people write it" {
	reads '\xef\xbb\xbf\r\n--- \r\nname: a\r\n\r\ndescription: b  c\r\n---' 'a=b c'
	reads '---\ndescription: Use when: x, or issue #3\nname : a # short\n---\n' 'a=Use when: x, or issue #3'
	reads '---\nname: "a"\ndescription: "say \\"x\\"\\n\\u00e9" # c\n---\n' 'a=say "x" é'
	reads "---\nname: 'a'\ndescription: 'it''s\n  long'\n---\n" "a=it's long"
	reads '---\ndescription: "x" or "y"\n---\n' 'folder="x" or "y"'
	reads '---\ndescription: >-\n  one\n\n  name: two\nname: a\n---\n' 'a=one name: two'
	reads '---\nname: a\ndescription: |\n\t# one\n\ttwo\n# comment\n...\n' 'a=# one two'
	reads '---\nName: a\ndescription:\n  one\nand two\nlicense: MIT\n---\n' 'a=one and two'
	reads '---\nmetadata:\n  name: no\n  description: no\ntools:\n- x\n---\n# Title\n\nFirst\nlines.\n\nMore.' 'folder=First lines.'
	reads '---\rname: a\rdescription: b\r---\r\r' 'a=b'
	reads '---\nname:\xc2\xa0a\ndescription: b\xc2\xa0c\n---\n' 'a=b c'
	reads '# Only a title' 'folder=Only a title'
	reads '---\nname: ../PDF $(tools)\ndescription: x\n---\n' '-.-PDF---tools-=x'
	reads "---\ndescription: $(printf 'é%.0s' {1..2000})\n---\n" "folder=$(printf 'é%.0s' {1..1024})"
	reads '---\ndisable-model-invocation: true\n---\nBy hand.' 'folder=By hand.'
	mkdir -p .agents/skills
	mv folder .agents/skills
	equal "$(listed)" ''
}

@test "an archive may hold one skill or several, and lends its name" {
	skill pack/a && skill pack/b
	zip -qr pack.zip pack
	echo 'No front matter.' >skill.md
	tar czf lone.tar.gz skill.md
	equal "$(listed --skill pack.zip --skill lone.tar.gz)" 'lone=No front matter. a=Does it. b=Does it.'
}

@test "a bad skill is refused if it was named, and otherwise left out with a warning" {
	mkdir -p .agents/skills/{open,latin} empty
	skill .agents/skills/good
	printf -- '---\nname: open\n' >.agents/skills/open/SKILL.md
	printf 'caf\xe9' >.agents/skills/latin/SKILL.md
	run -0 --separate-stderr listed
	equal "$output" 'good=Does it.'
	contains "$stderr" 'skills/open: SKILL.md: its front matter needs a closing line'
	contains "$stderr" 'skills/latin: SKILL.md: '
	refused 2 '--skill .agents/skills/open: SKILL.md: its front' --skill .agents/skills/open
	refused 2 'no SKILL.md' --skill empty
	touch empty/SKILL.md
	refused 2 'SKILL.md: it is empty' --skill empty
	refused 2 'nowhere: No such file' --skill nowhere
}

@test "long instructions say where they go on" {
	skill long
	seq -f '%099g' 1000 >>long/SKILL.md
	answer --skill long < <(load_skill long)
	contains "$TEXT" "$(printf '%099d' 275)"$'\n[there is more: read long/SKILL.md from line 282]'
	equal "$(sed -n 282p long/SKILL.md)" "$(printf '%099d' 276)"
}

@test "skills in categories are found, through links too, and never replace one nearer the top" {
	skill .agents/skills/a/same Deeper.
	skill .agents/skills/same Top.
	skill .agents/skills/same/examples/inner
	skill .agents/skills/a/b/deep
	ln -s .. .agents/skills/a/circle
	skill "$T/elsewhere/linked"
	mkdir -p "$HOME/.claude/skills/mine"
	ln -s "$T/elsewhere/linked" "$HOME/.claude/skills/mine"
	equal "$(listed)" 'same=Top. deep=Does it. linked=Does it.'
	answer < <(load_skill deep && load_skill linked)
	equal "${VERDICT[*]}" 'ok ok'
}
