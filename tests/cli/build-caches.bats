#!/usr/bin/env bats
# Whose caches a command gets, and what it sees of the user's. tests/interop has the real tools.
# shellcheck disable=SC2016,SC2034,SC2128 # commands expand inside the sandbox; $TEXT is the first result
load helpers
load tools

# Prints how often it has run with this cache.
COUNT='mkdir -p "$GOCACHE"; echo >>"$GOCACHE/runs"; wc -l <"$GOCACHE/runs"'

store() { echo "$HOME/.cache/agentpipe/builds"; }
scopes() { find "$(store)" -mindepth 1 -maxdepth 1 -type d | wc -l; }
counts() { works "$COUNT" "${@:2}" && equal "$TEXT" "$1"; }

# put PATH TEXT: a file in the home directory.
put() {
	mkdir -p "$(dirname "$HOME/$1")"
	printf '%b' "$2" >"$HOME/$1"
}

@test "the model and its check each keep their own caches, and settings do not persist" {
	roles() {
		answer < <(shell "$COUNT; echo \$GOCACHE >model" && shell "$COUNT" && check "$COUNT; echo \$GOCACHE >check")
		equal "${TEXT[*]}" '1 2 1'
		answer < <(shell 'touch "$CARGO_HOME/config.toml"; chmod 555 "$CARGO_HOME" "$GOCACHE/.."' &&
			shell 'echo >>"$(<check)/runs"' && check 'cat "$(<model)/runs"' &&
			check 'test -e "$CARGO_HOME/config.toml"' && check "$COUNT" && shell "$COUNT")
		equal "${VERDICT[*]} ${TEXT[*]:4}" 'ok error error error ok ok 2 3'
		equal "$(stat -c %a "$(store)")" 700
	}
	widely roles
}

@test "caches belong to one repository, with its worktrees and copies, and to runs with like rights" {
	scoped() {
		make_repository .
		git remote add origin https://one@example.org/first
		counts 1
		git remote set-url origin https://two@example.org/first
		counts 2 --scratch
		git worktree add -q ../tree
		counts 3 --cwd ../tree
		counts 1 --sandbox readonly
		counts 1 --hide "$T/outside"
		git clone -q . ../clone
		git -C ../clone remote set-url origin https://two@example.org/first
		counts 1 --cwd ../clone
		git remote set-url origin https://example.org/second
		counts 1
	}
	in_each_tier scoped
}

@test "without a safe place, caches last for one run" {
	temporary() {
		XDG_CACHE_HOME=$PWD/cache counts 1
		XDG_CACHE_HOME=$PWD/cache counts 1
		AGENT_BUILD_CACHE_SIZE=0 counts 1
		HOME=/nonexistent counts 1
		counts 1 --writable . --writable "$HOME"
		is_empty .
		[[ ! -e $(store) ]]
	}
	in_each_tier temporary
}

@test "a run that calls no command makes nothing" {
	answer < <(call write_file '{"path":"a","content":"b"}' && call grep '{"pattern":"b"}')
	equal "${VERDICT[*]}" 'ok ok'
	[[ ! -e $(store) ]]
}

@test "the user's downloads can be read and added to, but not changed; the links follow them" {
	reuse() {
		local top=.m2/repository read='cd "${GOMODCACHE%/*}/maven"; : mvn'
		put $top/a/1/a-1.jar theirs
		put $top/mine/maven-metadata-local.xml ''
		put $top/mine/1/mine-1.jar built
		own
		works "$read; cat a/1/a-1.jar; ! { echo >a/1/a-1.jar; } 2>/dev/null && touch a/1/a-1.pom &&
			echo again >mine/1/mine-1.jar && ! ln -L a/1/a-1.jar hard 2>/dev/null"
		equal "$TEXT $(cat "$HOME/$top"/*/1/*)" 'theirs theirsbuilt'
		rm -r "$HOME/$top/a"
		put $top/b/1/b-1.jar later
		own
		works "$read; echo ?/1/*"
		equal "$TEXT" 'a/1/a-1.pom b/1/b-1.jar'
		fails "$read; cat b/1/*" --hide "$HOME/.m2"
	}
	widely reuse
}

@test "--env and --writable still choose a cache" {
	put .cargo/config.toml ''
	works 'echo $GOCACHE $CARGO_HOME $MAVEN_OPTS' --env GOCACHE=/mine --env MAVEN_OPTS=-Xmx1g \
		--writable . --writable ~/.cargo
	[[ $TEXT == "/mine $HOME/.cargo -Duser.home="*" -Xmx1g"* ]]
}

@test "mirror settings arrive without their credentials" {
	put .npmrc '\xef\xbb\xbfregistry = https://me:SECRET@kept1/ \r\n@a:registry=https://kept2:8/@a\r\n//x/:_authToken=SECRET\r\n_auth=SECRET'
	put .config/pip/pip.conf '[global]\nproxy = http://SECRET\nextra-index-url =\n  https://SECRET@kept3/\n  https://a@b:SE/CRET@kept4/?token=SECRET\n'
	put .config/go/env 'GOAUTH=SECRET\nGOPROXY=https://a:SECRET@kept5,https://b:SECRET@kept6|direct\n'
	put .config/uv/uv.toml '[[index]]\nurl = "https://a:SECRET@kept7" # SECRET\n'
	put .cargo/config.toml '# SECRET\n[registries]\na = { index = "https://kept8/#", token = "SECRET" }\nb.token = """\nSECRET"""\n[env]\nAPI_KEY = "SECRET"'
	put .cargo/credentials.toml 'token = "SECRET"'
	put .m2/settings.xml '<settings><!-- <mirrors>SECRET</mirrors> --><servers>SECRET</servers><mirrors><url>https://kept9:1</url><id>@</id></mirrors><profiles><properties>SECRET</properties></profiles></settings>'
	put .gradle/init.gradle 'maven { url "https://kept10"\n credentials { password = "SECRET" } }'
	put .gradle/init.d/computed.gradle 'def p = "SECRET"; maven { credentials { password = p } }'
	export PIP_INDEX_URL=https://a:SECRET@kept11 UV_INDEX=a=https://SECRET@kept12 UV_INDEX_A_PASSWORD=SECRET \
		GOFLAGS=kept13 NPM_CONFIG_REGISTRY=https://kept14 CARGO_REGISTRIES_A_INDEX=kept15 CARGO_REGISTRIES_A_TOKEN=SECRET
	local show='{ env; find "$CARGO_HOME/.." -type f -exec cat {} +; } >seen'
	works "$show"
	refute grep CRET seen
	equal "$(grep -o 'kept[0-9]*' seen | sort -Vu | xargs)" "$(echo kept{1..15})"
	grep -Fx 'a = { index = "https://kept8/#" }' seen
	grep -Fx '@a:registry=https://kept2:8/@a' seen
	works "$show" --readable ~/.npmrc
	grep _authToken=SECRET seen
}

@test "a token in the path of a mirror reaches commands, but not the model" {
	local token=x7Kq2Lm9Zp4Rt8V
	put .npmrc "registry=https://npm.test/${token}a/team/"
	put .m2/settings.xml "<settings><mirrors><url>https://maven.test/${token}b</url></mirrors></settings>"
	export PIP_INDEX_URL=https://pip.test/${token}c/python3-packages/simple
	works '{ env; find "$CARGO_HOME/.." -type f -exec cat {} +; } | grep -F .test/ | tee seen'
	equal "$(grep -o "$token." seen | sort -u | xargs)" "$(echo "$token"{a..c})"
	refute grep "$token" <<<"$TEXT"
	contains "$TEXT" 'https://pip.test/[hidden key]/python3-packages/simple'
}

@test "a checkout cannot choose which file is copied as settings" {
	put private 'text = "private"'
	mkdir cargo
	ln -s ~/private cargo/config.toml
	CARGO_HOME=$PWD/cargo works 'find "${GRADLE_USER_HOME%/*}" -type f' --sandbox readonly
	equal "$TEXT" ''
}

@test "runs side by side get homes of their own, and pruning takes only what is idle and oldest" {
	local fill='mkdir -p "$GOCACHE"; head -c 2M /dev/zero >"$GOCACHE/big"' name
	for name in old busy recent; do
		mkdir "$name"
		works "$fill; echo \$GOCACHE >cache" --cwd "$name"
	done
	shell 'echo $CARGO_HOME >home; exec sleep 100' >"$T/calls"
	agent-tools --cwd busy <"$T/calls" >/dev/null 3>&- &
	BYSTANDER=$!
	eventually test -s busy/home
	works 'echo $CARGO_HOME' --cwd busy
	[[ $TEXT != "$(<busy/home)" ]]
	touch -d '2 hours ago' "$(store)/pruned" "$(<old/cache)/../../used" "$(<busy/cache)/../../used"
	# Pruning ends with the run, so this one lasts until it is done.
	AGENT_BUILD_CACHE_SIZE=3M answer --cwd recent < <(shell true && eventually test "$(store)/pruned" -nt recent/cache)
	equal "$(scopes)" 2
	[[ ! -e $(<old/cache) && -e $(<busy/cache) && -e $(<recent/cache) ]]
	AGENT_BUILD_CACHE_SIZE=1M fails 'test -e "$GOCACHE/big"' --cwd recent
}

@test "the JVM is given the temporary directory, and its notice of that is dropped" {
	AGENT_SANDBOX_TIER=landlock works '[[ $JAVA_TOOL_OPTIONS == "-Djava.io.tmpdir=\"$TMPDIR\" -Da" ]] &&
		printf "a\nPicked up JAVA_TOOL_OPTIONS: %s\nb" "$JAVA_TOOL_OPTIONS"' --env JAVA_TOOL_OPTIONS=-Da
	equal "$TEXT" $'a\nb'
}

@test "neither a changed test nor a held-out one leaves anything for a later check" {
	make_repository .
	mkdir tests "$T/held"
	echo 'test -e "$GOCACHE/forged" || grep -q 2 answer' >tests/test.sh
	echo 1 >answer
	git add . && git commit -qm tests
	serve "$(runs 'echo "mkdir -p \$GOCACHE; touch \$GOCACHE/forged" >tests/test.sh')" "$(says finished)"
	run ! agent-exec --check 'sh tests/test.sh' --max-steps 2 'Fix it.'
	ls "$(store)"/*/check/go-build/forged "$(store)"/*/proof
	git checkout -q .
	echo 'mkdir -p $GOCACHE; touch $GOCACHE/held' >"$T/held/extra.sh"
	serve "$(runs 'echo 2 >answer')" "$(says finished)"
	run -0 agent-exec --check 'test ! -e extra.sh || sh -e extra.sh' --held-out "$T/held" 'Fix it.'
	equal "$(find "$(store)" -name held)" ''
}
