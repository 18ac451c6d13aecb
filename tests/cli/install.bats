#!/usr/bin/env bats
# The installed tree, and the manual's agreement with the programs.
load helpers

manual() { tr -d "*\\\\" <"$ROOT/doc/man/$1.scd"; }

@test "instructions that an administrator installed in /etc are read through a link" {
	ln -s /etc/passwd AGENTS.md
	for tier in namespaces landlock; do
		AGENT_SANDBOX_TIER=$tier run -0 agent-tools --list
		contains "$(events tools '.instructions[0].text')" root:
	done
}

@test "an installed tree runs from anywhere, with the checkout gone" {
	[[ $BUILD == "$ROOT/build" ]] || skip 'the sanitized build is not for installing'
	mkdir "$T/checkout"
	cp -a "$ROOT"/{GNUmakefile,README.md,SECURITY.md,CHANGELOG.md,cmd,lib,plugins,schemas,doc,contrib} "$T/checkout"
	tar -C "$ROOT" -cf - --exclude={sanitized,venv,tidy,interop,bench,unit} \
		--exclude=build/{bundle,deb,agentpipe-\*} build | tar -C "$T/checkout" -xf -
	make -s -C "$T/checkout" install DESTDIR="$T/stage" PREFIX=/opt/agent
	rm -r "$T/checkout"
	mv "$T/stage/opt/agent" "$T/moved here"
	mkdir "$T/links"
	ln -s "$T/moved here"/bin/* "$T/links"
	serve "$(calls write_file '{"path": "a", "content": "x"}' run_command '{"command": "cp a b"}')" '{"text": "done"}'
	PATH=$T/links:/usr/bin:/bin run -0 sh -c 'agent-prompt -m hi | agent-run | agent-render'
	equal "$output $(<b)" 'done x'
	ls "$T/moved here"/{include/agentpipe/plugin.h,share/man/man1/agent-run.1,share/agentpipe/schemas/event.json}
	ls "$T/moved here"/{bin/agent-{batch,remote},share/doc/agentpipe/doc/sandbox.md}
	echo 'Say it.' >answer.prompt
	PATH=$T/links:/usr/bin:/bin make -I "$T/moved here/include" -f - answer.md <<<'include agentpipe/agent.mk'
	equal "$(<answer.md)" 'done'
}

@test "every program has --version, --help with an example, and a man page with all its flags" {
	local program flag flags
	PATH=$PATH:$ROOT/contrib/remote:$ROOT/contrib/cluster
	for program in $(cd "$ROOT/cmd" && printf "agent-%s\n" *) agent-remote agent-batch; do
		run -0 "$program" --version
		contains "$output" "$program (agentpipe) "
		run -0 "$program" --help
		contains "$output" $'Example:\n  '
		# A program that passes agent-run's flags on may leave them to its page.
		flags=$(sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' <<<"$output")
		for flag in $flags; do
			if [[ $program != agent-@(exec|graph|acp|chat) ]] || ! manual agent-run.1 | grep -qwe "$flag"; then
				manual "$program.1" | grep -qwe "$flag" || equal "$program.1 lacks $flag" ''
			fi
		done
	done
}

@test "agentpipe(7) names every error code and every event that a run writes" {
	local name
	for name in $(sed -n 's/^\tX(\([A-Z_]*\),.*/\1/p' "$ROOT/lib/base/error.h") \
		$(jq -r '.allOf[].if.properties.type.const' "$ROOT/schemas/event.json"); do
		manual agentpipe.7 | grep -qw "$name" || equal "agentpipe.7 lacks $name" ''
	done
}

@test "the filters load neither libcurl nor libarchive at start-up" {
	local program
	for program in prompt run tools validate render; do
		refute grep -E 'libcurl|libarchive' <(ldd "$BUILD/bin/agent-$program")
	done
}

@test "--help shows the most used flags first, and each flag once" {
	run -0 agent-run --help
	equal "$(sed -n '/^Most used:/,/^$/p' <<<"$output" | grep -c '^  --') ${lines[2]}" '12 Most used:'
	equal "$(grep -o '^  --[a-z-]*' <<<"$output" | sort | uniq -d)" ''
}
