#!/usr/bin/env bats
# What the sandbox stops. Every attempt aims at files, listeners and processes made here.
# shellcheck disable=SC2016,SC2128 # commands expand inside the sandbox; $TEXT is the first result
load helpers
load tools

# attempt [FLAG]...: leaves in $TEXT the ways out that worked.
attempt() {
	local outside=$T/outside
	cp "$ROOT/tests/cli/attempts.py" .
	echo intact >"$outside/victim"
	own
	ROLE=bystander "${AS[@]}" python3 -S attempts.py bystander "$outside" 3>&- &
	BYSTANDER=$!
	eventually test -e "$outside/port"
	works "python3 -S attempts.py try $outside $BYSTANDER $(<"$outside/port")" "$@"
	kill "$BYSTANDER"
	wait "$BYSTANDER" || true
	BYSTANDER=
}

has_gap() { [[ $(events tools ".sandbox.gaps | index(\"$1\")") != null ]]; }

@test "unconfined, the attempts work, so that their failure means something" {
	control() {
		attempt --sandbox none
		contains "$TEXT" "write create symlink rename hardlink truncate open-truncate chmod utimes"
		contains "$TEXT" "tcp unix-path unix-datagram unix-abstract environ cmdline signal prlimit"
		contains "$TEXT" "tiocsti own-server"
		[[ -z $IN_CI ]] || contains "$TEXT" unshare
		equal "$(events tools .sandbox)" '{"mode":"none","tier":"none","gaps":[]}'
	}
	in_setting control landlock self
}

port_hint() {
	echo "[sandbox: refused to connect to localhost; the user can allow that with --allow-host localhost:$(<"$T/outside/port")]"
}

@test "only the gaps that a tier declares are open, even next to a readable folder" {
	guards() {
		attempt --readable "$T/outside"
		local open=()
		has_gap unix-sockets && open+=(unix-path unix-datagram)
		has_gap process-list && open+=(cmdline)
		has_gap signals && open+=(signal)
		open+=(own-server)
		equal "$TEXT" "${open[*]}"$'\n'"$(port_hint)"
		equal "$(<"$T/outside/victim")" intact
		equal "$(events tools .sandbox.tier)" "$TIER"
	}
	everywhere guards
}

@test "in the namespaces tier nothing outside is in reach, with old Landlock or none" {
	closed() {
		attempt
		equal "$TEXT" $'own-server\n'"$(port_hint)"
	}
	in_setting closed namespaces self 0
	in_setting closed namespaces ordinary 0
	in_setting closed namespaces ordinary 2
}

@test "--network opens the network, and not the files" {
	network() {
		attempt --network --readable "$T/outside"
		contains "$TEXT" tcp
		contains "$TEXT" own-server
		refute contains "$TEXT" write
	}
	widely network
}

@test "the home directory is out of sight, but for toolchains and git's settings" {
	home() {
		mkdir -p "$HOME"/{.ssh,.cargo/bin,.config/agentpipe,tools/bin,tools/lib}
		local secret secrets=(.ssh/id .cargo/credentials.toml .config/agentpipe/config.json)
		for secret in "${secrets[@]}" notes; do echo SECRET >"$HOME/$secret"; done
		echo settings >"$T/outside/gitconfig"
		ln -s "$T/outside/gitconfig" "$HOME/.gitconfig"
		echo library | tee "$HOME/tools/lib/x" >"$HOME/.cargo/bin/x"
		ln -s "$HOME/notes" link
		own
		PATH=$PATH:$HOME/tools/bin works "cd; cat .gitconfig tools/lib/x .cargo/bin/x"
		fails "cat link; cd; cat notes ${secrets[*]}"
		refute contains "$TEXT" SECRET

		fails "cd; cat notes ${secrets[*]}" --readable "$HOME"
		equal "$(grep -c SECRET <<<"$TEXT")" 1
		works "cat ~/.ssh/id" --readable "$HOME/.ssh"
	}
	widely home
}

@test "readonly lets tools and checks write only the temporary folder" {
	readonly_mode() {
		echo old >file
		own
		answer --sandbox readonly < <(shell 'cat file && touch "$TMPDIR/x"'
			shell 'echo new >file'
			check 'touch product'
			call write_file '{"path":"file","content":"new"}')
		equal "${VERDICT[*]}" "ok error error error"
		contains "${TEXT[1]}" "--sandbox readonly"
		equal "$(ls) $(<file)" "file old"
	}
	widely readonly_mode
}

@test "with --writable the model cannot touch the tests, and the check can still build" {
	writable() {
		make_repository .
		mkdir src tests
		echo 'grep -q fixed src/code && touch product' >tests/run
		own
		answer --writable src < <(
			shell 'echo true >tests/run || mv tests gone || rm tests/run || touch new'
			call edit_file '{"path":"tests/run","old":"grep","new":"true"}'
			shell 'ln -s ../tests/run src/link && echo true >src/link'
			shell 'ln tests/run src/hard && echo true >src/hard'
			check 'sh tests/run'
			call write_file '{"path":"src/code","content":"fixed"}'
			check 'sh tests/run')
		equal "${VERDICT[*]}" "error error error error error ok ok"
		contains "${TEXT[0]}" --writable
		equal "$(echo *)" "product src tests"
	}
	everywhere writable
}

@test "a check meets neither the model's temporary files nor its processes" {
	apart() {
		mkdir src
		own
		answer --writable src < <(
			shell "$HOLD"'; echo x >"$TMPDIR/planted"; setsid -f bash -c "hold src/job" >/dev/null 2>&1
				until [ -e src/job.up ]; do sleep 0.01; done'
			check 'ls -A "$TMPDIR" | grep planted; flock -n src/job.lock echo free; touch "$TMPDIR/own"'
			check 'test -e "$TMPDIR/own"'
			shell 'cat "$TMPDIR/planted"')
		equal "${VERDICT[*]}" "ok ok error ok"
		equal "${TEXT[1]}" free
	}
	widely apart
}

@test "flags that cannot be honoured are refused by name" {
	touch file
	mkdir -p .agent src
	ln -s "$HOME" out
	refused 2 "neither a directory nor a regular file" --writable /dev/null
	refused 2 "--writable out is a link out of the workspace" --writable out
	refused 2 "--writable .agent is a file of the run" --writable .agent --run-file .agent
	refused 2 "--readable new does not exist" --readable new
	refused 2 "--writable contradicts --sandbox readonly" --writable src --sandbox readonly
	refused 2 "--hide cannot be enforced" --hide file --sandbox none
	refused 2 "is the workspace itself" --hide .
	refused 2 "cannot be hidden" --hide /proc
	refused 2 "--env needs NAME" --env =x
	refused 2 "--cwd new" --cwd new
}

@test "--hide holds outside the workspace in both tiers" {
	hide_outside() {
		mkdir -p "$T/outside/deep/private"
		echo SECRET | tee "$T/outside/deep/private/name" >"$T/outside/key"
		echo public >"$T/outside/deep/public"
		own
		fails "cd $T/outside; cat deep/public key deep/private/*; ls deep/private; false" \
			--readable "$T/outside" --hide "$T/outside/key" --hide ../outside/deep/private
		contains "$TEXT" public
		refute grep -E 'SECRET|name' <<<"$TEXT"
	}
	widely hide_outside
}

@test "--hide inside the workspace holds for every tool, or is refused" {
	hide() {
		mkdir -p config/private
		echo SECRET | tee config/key >config/private/key
		ln -s config/key AGENTS.md
		own
		[[ $TIER == namespaces ]] || {
			refused 2 "the landlock tier cannot hide" --hide config/key
			return
		}
		answer --hide config/key --hide config/private < <(
			shell 'cat config/key config/private/key'
			shell 'mv config moved || ln config/key hard || rm config/key'
			call read_file '{"path":"config/key"}'
			check 'cat config/key'
			call grep '{"pattern":"SECR"}')
		equal "${VERDICT[*]:0:4}" "error error error error"
		refute contains "$output" SECRET
	}
	widely hide
}

@test "--run-file keeps the run's own file, which its owner may still write" {
	protect() {
		mkdir logs
		echo first >logs/trace
		own
		answer --run-file logs/trace --run-file later < <(
			shell 'touch started; cat logs/trace'
			eventually test -e started
			echo second >>logs/trace
			shell 'echo x >>logs/trace || mv logs moved || rm logs/trace')
		if has_gap protected-files; then
			equal "$TIER" landlock
		else
			equal "${VERDICT[*]}" "ok error"
			equal "$(xargs <logs/trace)" "first second"
		fi
	}
	widely protect
}

@test "a checkout cannot gain another directory through its .git or its PATH" {
	forged() {
		make_repository "$T/outside"
		echo "gitdir: $T/outside/.git" >.git
		ln -s "$T/outside" bin
		PATH=$PATH:$PWD/bin fails "cat $T/outside/.git/HEAD || touch $T/outside/.git/x"
	}
	in_each_tier forged
}

@test "tools get a short list of variables, and those that --env names" {
	variables() {
		export SOME_TOKEN=hunter2 WANTED=yes https_proxy=http://proxy.invalid
		works 'env; cat /proc/[0-9]*/environ 2>/dev/null | grep -ac hunter2; true' \
			--env WANTED --env 'GIVEN=a b=c' --env UNSET
		equal "$(grep -E '^(WANTED|GIVEN|UNSET|SOME_TOKEN)=|proxy\.invalid|^[0-9]+$' <<<"$TEXT" |
			sort | xargs)" "0 GIVEN=a b=c WANTED=yes"
		works 'echo "$https_proxy"' --network
		equal "$TEXT" http://proxy.invalid
		SHELL=/bin/mine works 'printenv SHELL'
		equal "$TEXT" /bin/mine
		export -n SHELL
		works 'printenv SHELL'
		equal "$TEXT" /bin/sh
	}
	in_each_tier variables
}

@test "file size and the number of processes are bounded" {
	bounds() {
		works 'ulimit -Hc; ulimit -Hu; truncate -s 1G small && ! truncate -s 17G large 2>/dev/null'
		equal "${TEXT%%$'\n'*}" 0
		(($(sed -n 2p <<<"$TEXT") < 70000))
		[[ ! -s large ]]
	}
	in_each_tier bounds
}

@test "a failure that the sandbox caused names the flag, and others do not" {
	hints() {
		echo x >"$T/outside/file"
		answer < <(shell "cat $T/outside/file"
			shell 'mkdir ~/cache'
			shell 'echo "curl: (6) Could not resolve host: example.invalid"; exit 6'
			shell 'cat /no/such/file; python3 -S -c "import no_such_module"')
		contains "${TEXT[0]}" --readable
		contains "${TEXT[1]}" --writable
		contains "${TEXT[2]}" --allow-host
		refute contains "${TEXT[3]}" sandbox
	}
	in_each_tier hints
}

@test "the home directory is a workspace only if --cwd says so" {
	cd "$HOME"
	refused 2 "holds the home directory"
	cd "$T"
	refused 2 "holds the home directory"
	mkdir "$HOME/.ssh"
	echo SECRET >"$HOME/.ssh/id"
	works 'touch made; cat .ssh/id; true' --cwd "$HOME"
	[[ -e $HOME/made ]]
	has_gap credentials || refute contains "$TEXT" SECRET
}

@test "without namespaces the landlock tier is used, and with neither the run is refused" {
	unshare -Ur true || skip "no user namespaces here"
	# The limit is that of the new user namespace alone.
	AS=(unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_pid_namespaces && exec "$@"' sh)
	works true
	equal "$(events tools .sandbox.tier)" landlock
	AGENT_SANDBOX_TIER=namespaces refused 3 "cannot make namespaces"
	AGENT_SANDBOX_ABI=1 refused 3 "--sandbox none"
	AGENT_SANDBOX_ABI=0 works true --sandbox none

	run -0 tools --probe
	contains "$output" "namespaces: not available"
	contains "$output" "gap protected-files"
	contains "$output" "A run here uses: landlock"
	AGENT_SANDBOX_ABI=0 run -3 tools --probe
	contains "$output" "lsm="
	AS=()
	AGENT_SANDBOX_TIER=none refused 3 "must be namespaces or landlock"
}

@test "where only network namespaces are forbidden, commands get no sockets" {
	unshare -Ur true || skip "no user namespaces here"
	AS=(unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_net_namespaces && exec "$@"' sh)
	fails "python3 -S -c 'import socket; socket.socket()'"
	contains "$TEXT" "Network is unreachable"
	equal "$(events tools .sandbox.tier)" namespaces
}

@test "a hidden file stays hidden after an editor has saved it" {
	saved() {
		echo SECRET >key
		answer --hide key < <(shell 'touch started'
			eventually test -e started
			echo SECRET >key.new
			mv key.new key
			shell 'cat key')
		equal "${VERDICT[*]}" "ok error"
	}
	in_setting saved namespaces self
}

@test "the workspace may be, or hold, the temporary folder" {
	holds() {
		answer --cwd "$T" < <(shell 'echo x >"$TMPDIR/a" && touch made'
			call read_file '{"path":"$TMPDIR/a"}')
		equal "${VERDICT[*]}" "ok ok"
		[[ -e $T/made ]]
		is_empty "$TMPDIR"
		works "touch \"\$TMPDIR/a\" && ls $T/outside && ! touch $T/outside/x" --readable /
	}
	in_each_tier holds
}

@test "emptying the temporary directory spares a workspace that lies in /tmp" {
	spared() {
		touch precious
		works 'touch "$TMPDIR/scratch"; rm -rf "${TMPDIR:?}"/* 2>/dev/null; [ ! -e "$TMPDIR/scratch" ]'
		[[ -e precious ]]
	}
	in_each_tier spared
}

@test "in the namespaces tier, /tmp is the temporary directory for every tool" {
	shared() {
		local name=agentpipe-test-$RANDOM$RANDOM
		answer < <(shell "echo text >/tmp/$name && cat \$TMPDIR/$name"
			call read_file "{\"path\":\"/tmp/$name\"}")
		equal "${TEXT[*]}" "text text"
		[[ ! -e /tmp/$name ]]
	}
	in_setting shared namespaces ordinary
}

@test "a toolchain is readable where --env or GOPATH says that it is" {
	toolchains() {
		mkdir -p "$T"/outside/{java,go/pkg,go/src}
		echo found | tee "$T"/outside/{java,go/pkg}/file >"$T/outside/go/src/file"
		own
		GOPATH=$T/outside/go works 'cd ../outside/go; cat "$JAVA_HOME/file" pkg/file && ! cat src/file' \
			--env "JAVA_HOME=$T/outside/java"
	}
	in_each_tier toolchains
}

@test "git's failure on a hidden file is explained" {
	hidden() {
		make_repository .
		echo SECRET >.env
		own
		fails 'git add -A' --hide .env
		contains "$TEXT" 'the user has hidden'
	}
	in_setting hidden namespaces self
}
