#!/usr/bin/env bats
# Real package managers in the sandbox, with a user's mirror settings and a registry on loopback.
# CACHES_SETTINGS narrows the tiers and users, as in "landlock:ordinary".
# shellcheck disable=SC2016,SC2034 # commands expand inside the sandbox; bats and helpers read these
load ../cli/helpers
load ../cli/tools

BATS_TEST_TIMEOUT=1200
STORE=$ROOT/build/interop/caches
SECRET=dummy-password-0123

setup_file() {
	TOOLCHAINS=$("$ROOT/tests/interop/caches-tools")
	export TOOLCHAINS
}

setup() {
	SETTINGS=${CACHES_SETTINGS:-landlock:self landlock:ordinary namespaces:self namespaces:ordinary}
	common_setup
	PATH=$BUILD/bin:$TOOLCHAINS
	LOG=$T/log
	python3 -B "$ROOT/tests/interop/caches_registry.py" "$T" 3>&- &
	BYSTANDER=$!
	eventually test -s "$T/port"
	URL=http://127.0.0.1:$(<"$T/port")
	SECRET_URL=${URL/\/\////me:$SECRET@}
	ALLOW=--allow-host=${URL#http://}
	FLAGS=(--readable "$STORE")
}

each_setting() {
	local setting
	for setting in $SETTINGS; do in_setting "$1" "${setting%:*}" "${setting#*:}"; done
}

outside() { own && "${AS[@]}" bash -ec "$1"; }
users_files() { find "$HOME" -mindepth 2 -name agentpipe -prune -o -printf '%p %s %m %n %C@\n'; }

few_links() { (($(find "$HOME/.cache/agentpipe" -type l | wc -l) < 60)); }

# both COMMAND [FLAG]...: it works for the model, and then as a check.
both() {
	answer "${FLAGS[@]}" "${@:2}" < <(shell "$1" && check "$1")
	equal "${VERDICT[*]}" 'ok ok'
	refute grep -i 'warn\|Picked up' <<<"${TEXT[*]}"
}

# scenario BUILD ADD [FLAG]...: BUILD starts from no products, and prints the dependencies' names.
# The flags are for a tool that cannot work without its registry.
scenario() {
	outside "$1"
	local before
	before=$(users_files)
	: >"$LOG"
	echo '# what the user has downloaded is enough'
	both "$1" "${@:3}"
	echo '# the model adds a dependency, and its check has that too'
	answer "${FLAGS[@]}" "$ALLOW" < <(shell "$2" && check "$1")
	equal "${VERDICT[*]}" 'ok ok'
	contains "${TEXT[1]}" added
	grep -q added "$LOG"
	refute grep -E 'credentials|old.*(zip|download|whl|tgz|jar) ' "$LOG"
	echo '# both keep it'
	: >"$LOG"
	both "$1" "${@:3}"
	contains "${TEXT[1]}" added
	refute grep -E '(zip|download|whl|tgz|jar) ' "$LOG"
	diff <(echo "$before") <(users_files)
	refute grep -Rls "$SECRET" "$HOME/.cache/agentpipe"
}

@test "Go" {
	cell() {
		outside "go telemetry off; go env -w GOPROXY=$URL/go,https://me:$SECRET@127.0.0.1:1 GONOSUMDB=example.test
			go mod init app; go get example.test/old@v1.0.0"
		echo 'package main; import "example.test/old"; func main() { println(old.Name) }' >main.go
		scenario 'go run . && go mod verify' \
			'go get example.test/added@latest; sed -i s/old/added/g main.go; go install .'
	}
	each_setting cell
}

cargo_project() {
	mkdir "$HOME/.cargo" src
	printf '%s\n' '[source.crates-io]' 'replace-with = "mirror"' '[registries]' \
		"mirror = { index = \"sparse+$URL/cargo/\", token = \"$SECRET\" }" >"$HOME/.cargo/config.toml"
	printf '[package]\nname = "app"\nedition = "2021"\n[dependencies]\nold = "1"\n' >Cargo.toml
	echo 'fn main() { println!("{}", old::NAME) }' >src/main.rs
}

@test "Cargo, with a dependency from git too" {
	cell() {
		cargo_project
		outside 'cargo new -q --lib ../outside/near; cd ../outside/near; git add .
			git -c user.name=t -c user.email=t@example.org commit -qm first'
		echo "near = { git = \"file://$T/outside/near\" }" >>Cargo.toml
		scenario 'rm -rf target; cargo run -q' \
			'echo "added = \"1\"" >>Cargo.toml; sed -i s/old/added/ src/main.rs; cargo run -q'
	}
	each_setting cell
}

@test "Cargo does not compile dependencies again after the user, or after the model" {
	cell() {
		cargo_project
		outside 'cargo build -q'
		both 'cargo build'
		refute grep Compiling <<<"${TEXT[*]}"
		both 'cargo build' "$ALLOW"
		refute grep Compiling <<<"${TEXT[1]}"
	}
	each_setting cell
}

@test "runs side by side seed and download into one cache" {
	cell() {
		local pids=() each
		cargo_project
		outside 'cargo fetch -q'
		echo 'added = "1"' >>Cargo.toml
		: >"$LOG"
		for each in 1 2 3 4; do
			works "cargo run -q --target-dir target/$each" "${FLAGS[@]}" "$ALLOW" 3>&- &
			pids+=($!)
		done
		for each in "${pids[@]}"; do wait "$each"; done
		equal "$(grep -c /download "$LOG")" 1
	}
	each_setting cell
}

@test "a dependency that the model alters does not reach its check" {
	cell() {
		cargo_project
		echo target >.gitignore
		echo 'fn main() { assert_eq!(old::NAME, "forged") }' >src/main.rs
		outside 'cargo fetch -q'
		make_repository .
		git add . && git commit -qm first
		serve "$(runs 'cargo fetch; sed -i s/old/forged/ $CARGO_HOME/registry/src/*/old*/src/lib.rs; cargo run && touch passed')" \
			"$(says 'It works.')" "$(says 'It does.')"
		run ! agent-exec "${FLAGS[@]}" "$ALLOW" --check 'cargo run' --max-steps 3 'Fix it.'
		[[ -e passed ]]
		contains "$(request 3 '.messages[-1].content')" 'left: "old"'
	}
	in_each_tier cell
}

@test "pip, which asks the index for each installation" {
	cell() {
		mkdir -p "$HOME/.config/pip"
		printf '[global]\nindex-url = %s\ntrusted-host =\n  127.0.0.1\n' "$SECRET_URL/simple" >"$HOME/.config/pip/pip.conf"
		echo old >requirements.txt
		scenario 'rm -rf lib; pip install -q --root-user-action ignore -t lib -r requirements.txt && ls lib' \
			'echo added >>requirements.txt; pip install -q -t more added' "$ALLOW"
	}
	each_setting cell
}

@test "uv" {
	cell() {
		mkdir -p "$HOME/.config/uv"
		printf '[[index]]\nurl = "%s"\ndefault = true\n' "$SECRET_URL/simple" >"$HOME/.config/uv/uv.toml"
		printf '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["old"]\n' >pyproject.toml
		mkdir -p "$HOME"/.cache/uv/archive-v0/{1..40}/other-1.dist-info
		touch "$HOME"/.cache/uv/archive-v0/{1..40}/{a,b}.py
		scenario 'rm -rf .venv; uv sync -q && ls .venv/lib/*/site-packages &&
			{ [[ -z $UV_CACHE_DIR ]] || ! find .venv -type f -links +1 | grep .; }' 'uv add added'
		few_links
	}
	export UV_LINK_MODE=copy # or removing the user's .venv would change the files of the cache
	each_setting cell
}

node_project() {
	printf 'registry=%s/npm/\n%s/npm/:_authToken=%s\n' "$URL" "${URL#http:}" "$SECRET" >"$HOME/.npmrc"
	echo '{"dependencies": {"old": "1"}}' >package.json
}

# Makes a cache too large to link as a whole.
pad() {
	python3 - "$@" <<-'END'
		import hashlib, pathlib, sys
		for number in range(4100):
		    digest = hashlib.sha512(b"%d" % number).hexdigest()
		    path = pathlib.Path(sys.argv[1], digest[:2], digest[2:])
		    path.parent.mkdir(parents=True, exist_ok=True)
		    path.touch()
	END
}

@test "npm" {
	cell() {
		node_project
		outside 'npm install'
		pad "$HOME/.npm/_cacache/content-v2/sha512"
		scenario 'npm ci && ls node_modules && node -p "require(\"old\").n"' 'npm install added'
		few_links
	}
	each_setting cell
}

@test "npm, without a lock file" {
	cell() {
		node_project
		scenario 'rm -rf node_modules; npm install --no-package-lock && ls node_modules' \
			'npm install --no-package-lock added'
	}
	each_setting cell
}

pnpm_scenario() {
	scenario 'rm -rf node_modules; pnpm install --package-import-method copy && ls node_modules/*/index.js' \
		'pnpm install && pnpm add added && ! find node_modules -type f -links +1 | grep .'
}

@test "pnpm 10" {
	cell() {
		node_project
		pad "$HOME/.local/share/pnpm/store/v10/files"
		pnpm_scenario
		few_links
	}
	each_setting cell
}

@test "pnpm 12" {
	PATH=$STORE/pnpm12/node_modules/.bin:$PATH
	cell() {
		node_project
		pnpm_scenario
	}
	each_setting cell
}

@test "Maven" {
	cell() {
		mkdir -p "$HOME/.m2" src/main/java
		cp -r "$STORE/m2" "$HOME/.m2/repository"
		cat >"$HOME/.m2/settings.xml" <<-END
			<settings><servers><server><id>central</id><username>me</username><password>$SECRET</password></server></servers>
			<mirrors><mirror><id>central</id><mirrorOf>*</mirrorOf><url>$URL/maven</url></mirror></mirrors></settings>
		END
		sed '/<dependencies>/a <dependency><groupId>test.example</groupId><artifactId>old</artifactId><version>1.0.0</version></dependency>' \
			"$STORE/maven/pom.xml" >pom.xml
		echo 'class A { public static void main(String[] a) throws Exception { java.io.File.createTempFile("abc", ""); } }' >src/main/java/A.java
		# Outside, Java takes the home directory from the user database.
		scenario 'rm -rf target; MAVEN_OPTS=${MAVEN_OPTS:--Duser.home=$HOME} mvn -B -X compile | grep -o "test/example/[a-z]*/1.0.0" &&
			java -cp target/classes A' 'sed -i "/>old</{p;s/old/added/}" pom.xml; mvn -B -q compile'
	}
	each_setting cell
}

@test "Gradle" {
	cell() {
		mkdir -p "$HOME/.gradle/init.d"
		echo "mirrorPassword=$SECRET" >"$HOME/.gradle/gradle.properties"
		cat >"$HOME/.gradle/init.d/mirror.gradle" <<-END
			allprojects { repositories { maven {
			  url = '$URL/maven'
			  allowInsecureProtocol = true
			  credentials { username = 'me'; password = '$SECRET' }
			} } }
		END
		touch settings.gradle
		cat >build.gradle <<-'END'
			configurations { jars }
			dependencies {
			  jars 'test.example:old:1.0.0'
			}
			tasks.register('show') { def jars = configurations.jars; doLast { jars.each { println it.name + it.bytes.length } } }
		END
		scenario 'GRADLE_USER_HOME=${GRADLE_USER_HOME:-$HOME/.gradle} gradle -q --no-daemon show' \
			'sed -i "/:old:/{p;s/old/added/}" build.gradle; gradle -q show'
	}
	each_setting cell
}

@test "ccache hits in the next run, and a check does not hit what the model compiled" {
	cell() {
		echo 'int main(void) { return 0; }' >a.c
		local compile='ccache cc -c a.c && ccache --print-stats | grep ^direct_cache_hit'
		both "$compile"
		equal "${TEXT[*]}" $'direct_cache_hit\t0 direct_cache_hit\t0'
		both "$compile"
		equal "${TEXT[*]}" $'direct_cache_hit\t1 direct_cache_hit\t1'
	}
	each_setting cell
}
