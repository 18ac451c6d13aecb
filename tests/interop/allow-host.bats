#!/usr/bin/env bats
# Real package managers through --allow-host, against registries in a private network, over TLS.
# shellcheck disable=SC2016,SC2128,SC2153 # commands run in the sandbox; $TEXT is the first result
load ../cli/helpers
load ../cli/tools
load ../cli/hosts

CLIENTS=$ROOT/build/interop/clients
URL=https://registry.test
# shellcheck disable=SC2034 # for bats; Gradle starts two daemons
BATS_TEST_TIMEOUT=600

install_clients() {
	[[ -x $CLIENTS/uv/bin/uv ]] || python3 -m pip install -q --target "$CLIENTS/uv" uv
	[[ -x $CLIENTS/pnpm/bin/pnpm ]] || npm install --global --prefix "$CLIENTS/pnpm" pnpm@10
	[[ -x $CLIENTS/gradle/bin/gradle ]] ||
		micromamba create -q -y -p "$CLIENTS/gradle" -c conda-forge --no-deps gradle
	[[ -x $CLIENTS/maven/bin/mvn ]] ||
		micromamba create -q -y -p "$CLIENTS/maven" -c conda-forge --no-deps maven
}

setup_file() {
	install_clients
	start_network
	python3 "$BATS_TEST_DIRNAME/registries.py" "$SITE/files"
	keytool -importcert -noprompt -file "$SITE/ca.pem" -keystore "$SITE/trust" -storepass public
	git init -q "$SITE/source"
	git -C "$SITE/source" -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m fetched
	git clone -q --bare "$SITE/source" "$SITE/files/demo.git"
	git -C "$SITE/files/demo.git" update-server-info
	echo fetched >"$SITE/files/page"
	# The tests have homes of their own, in which version managers would find nothing.
	TOOLCHAINS=$(python3 -c 'import sys; print(sys.prefix)')/bin:$(rustc --print sysroot)/bin
	TOOLCHAINS+=:$(dirname "$(command -v node)"):$(go env GOROOT)/bin
	export TOOLCHAINS
}
teardown_file() { stop_network; }

tools() {
	in_network env -i HOME="$HOME" TMPDIR="$TMPDIR" AGENT_SANDBOX_TIER="$TIER" \
		PATH="$BUILD/bin:$TOOLCHAINS:$CLIENTS/uv/bin:$CLIENTS/pnpm/bin:/usr/bin:/bin" \
		{SSL_CERT_FILE,CURL_CA_BUNDLE,npm_config_cafile,GIT_SSL_CAINFO,CARGO_HTTP_CAINFO}="$SITE/ca.pem" \
		agent-tools --readable "$CLIENTS" --readable "$SITE/trust" "$@"
}

# fetches COMMAND: it fails by default, and prints "fetched" with the flag that the refusal names.
fetches() {
	local command=$1
	refused_then_allowed() {
		fails "mkdir refused && cd refused && $command"
		contains "$(refusals)" registry.test
		echo "# $TIER: refused in $(events tool_result .duration_ms) ms" >&3
		works "$command" --allow-host registry.test
		contains "$TEXT" fetched
	}
	in_each_tier refused_then_allowed
}

@test "curl" { fetches "curl -fsS $URL/page"; }

@test "git" { fetches "git clone -q $URL/demo.git && git -C demo log"; }

@test "pip" { fetches "python3 -m pip install -q --target . -i $URL/python demo && python3 -m demo"; }

@test "uv" { fetches "uv pip install --target . -i $URL/python demo && python3 -m demo"; }

@test "npm" {
	fetches "echo {} >package.json && npm install --registry $URL/npm demo && node -r demo -e 0"
}

@test "pnpm" {
	fetches "echo {} >package.json && pnpm add --store-dir store --registry $URL/npm demo && node -r demo -e 0"
}

@test "cargo" {
	fetches "export CARGO_HOME=\$TMPDIR/cargo CARGO_REGISTRIES_OWN_INDEX=sparse+$URL/cargo/ &&
		cargo init -q --name user --vcs none && echo 'demo = { version = \"1\", registry = \"own\" }' >>Cargo.toml &&
		cargo fetch && cat \$CARGO_HOME/registry/src/*/demo-1.0.0/src/lib.rs"
}

@test "go" {
	fetches "export GOPATH=\$TMPDIR/go GOMODCACHE=\$TMPDIR/modules GOPROXY=$URL/go GOSUMDB=off &&
		go mod download example.test/demo@v1.0.0 && cat \$GOMODCACHE/example.test/demo@v1.0.0/demo.go"
}

trust() { echo "-Djavax.net.ssl.trustStore=$SITE/trust -Djavax.net.ssl.trustStorePassword=public"; }

# Versions 3.8 and 3.9 have different HTTP clients.
@test "Maven" {
	local mvn pom="<project><modelVersion>4.0.0</modelVersion><artifactId>user</artifactId>
		<parent><groupId>test</groupId><artifactId>demo</artifactId><version>1</version><relativePath/></parent>
		<repositories><repository><id>central</id><url>$URL/maven</url></repository></repositories></project>"
	for mvn in mvn "$CLIENTS/maven/bin/mvn"; do
		fetches "echo '$pom' >pom.xml && $mvn -B -q $(trust) -Dmaven.repo.local=local validate &&
			cat local/test/demo/1/demo-1.pom"
	done
}

@test "Gradle" {
	local script="repositories { maven { url = \"$URL/maven\" } }
		def demo = configurations.detachedConfiguration(dependencies.create(\"test:demo:1@pom\"))
		println demo.singleFile.text"
	fetches "touch settings.gradle && echo '$script' >build.gradle &&
		$CLIENTS/gradle/bin/gradle -q -g \$TMPDIR/gradle $(trust) help"
}
