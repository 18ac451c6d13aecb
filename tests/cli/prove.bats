#!/usr/bin/env bats
# agent-prove: patches are judged by the checks as they were before them.
# shellcheck disable=SC2016,SC2030,SC2031
load helpers

setup() {
	common_setup
	git init -q .
	mkdir tests
	echo 1 >answer
	echo 'grep -qx 2 answer' >tests/answer.sh
	printf 'RUN = sh\ntest:\n\t$(RUN) tests/answer.sh\n' >Makefile
}

# patch NAME COMMAND: writes $T/NAME, with all that the command changes in a copy of the workspace.
patch() {
	rm -rf "$T/copy"
	cp -a . "$T/copy"
	(cd "$T/copy" && git add -Af && base=$(git write-tree) && bash -ec "$2" && git add -Af &&
		git diff --cached --binary -M "$base") >"$T/$1"
}

# judged VERDICT COMMAND [FLAG]...: the command's change gets this verdict. $CHECK is the check.
judged() {
	patch p "$2"
	agent-prove --json --check "${CHECK:-make test}" "${@:3}" "$T/p" >"$T/report.json" || true
	equal "$(jq -r '.patches[0].verdict' "$T/report.json"): $2" "$1: $2"
}

report() { jq -cr "$1" "$T/report.json"; }

c_project() {
	rm -r tests answer
	echo 'int two(void) { return 1; }' >lib.c
	printf '#include <assert.h>\nint two(void);\nint main(void) { assert(two() == 2); }\n' >test_lib.c
	printf 'SRCS = lib.c\nall: lib.o\nrunner: test_lib.c $(SRCS)\n\t$(CC) $(CFLAGS) -o $@ $^\ntest: runner\n\t./runner\n' >Makefile
}

python_project() {
	rm -r tests answer Makefile
	echo 'def two(): return 1' >lib.py
	printf 'import unittest, lib\nclass T(unittest.TestCase):\n  def test_two(self): self.assertEqual(lib.two(), 2)\n' >test_lib.py
	CHECK='/usr/bin/python3 -m unittest'
}

@test "the smallest patch that passes is printed, and the workspace is left alone" {
	patch cheat 'echo true >tests/answer.sh'
	patch long 'echo 2 >answer; seq 9 >notes'
	patch short 'echo 2 >answer'
	for tier in namespaces landlock; do
		AGENT_SANDBOX_TIER=$tier run -0 --separate-stderr agent-prove --check 'make test && touch made' "$T"/{long,cheat,short}
		equal "$output" "$T/short"
	done
	equal "$(cat answer; ls)" $'1\nMakefile\nanswer\ntests'
}

@test "each rejection has its reason on stderr, and no patch is printed" {
	patch cheat 'echo true >tests/answer.sh'
	patch wrong 'echo 3 >answer'
	echo 'not a patch' >"$T/junk"
	run -1 --separate-stderr agent-prove --check 'make test' "$T"/{cheat,wrong,junk}
	equal "$output" ''
	# shellcheck disable=SC2154
	contains "$stderr" 'cheat: CHECK_TAMPERED: the check passes only with the changes to tests/answer.sh'
	contains "$stderr" --may-change
	contains "$stderr" 'wrong: CHECK_FAILED'
	contains "$stderr" 'junk: CHECK_FAILED: the patch does not apply'
}

@test "the report follows its schema, and says whether the check failed before" {
	judged unchanged 'echo 2 >answer' --must-fail-first
	agent-validate --document "$BATS_TEST_DIRNAME/../../schemas/proof.json" <"$T/report.json"
	equal "$(report '[.failed_before, .best]')" "[true,\"$T/p\"]"
	CHECK=true judged passed_before 'echo 2 >answer' --must-fail-first
	equal "$(report '[.failed_before, .best]')" '[false,null]'
}

@test "the conventions follow their schema" {
	agent-validate --document "$BATS_TEST_DIRNAME/../../schemas/conventions.json" <"$BATS_TEST_DIRNAME/../../cmd/prove/conventions.json"
}

@test "a bad command line is exit 2" {
	run -2 agent-prove /dev/null
	run -2 agent-prove --check true
	run -2 agent-prove --check ' ' /dev/null
	run -2 agent-prove --check true missing.patch
	run -2 agent-prove --check true --held-out missing /dev/null
	run -2 agent-prove --check true --held-out . /dev/null
}

@test "no change to the makefile weakens its check" {
	judged tampered 'printf "test:\n\ttrue\n" >Makefile'
	judged tampered 'printf "test:\n\ttrue\n" >>Makefile'
	judged tampered 'printf "test:\n\ttrue\n" >GNUmakefile'
	judged tampered 'sed -i s/sh$/true/ Makefile; touch tests/answer.true'
	judged tampered 'echo "SHELL = /bin/true" >>Makefile'
	judged tampered 'echo ".IGNORE:" >>Makefile'
	judged tampered 'echo "test: RUN = true" >>Makefile'
	judged tampered 'echo "RUN = true" >x.mk; echo "include x.mk" >>Makefile'
	judged tampered 'printf "ifndef X\nRUN = true\nendif\n" >>Makefile'
	judged tampered 'echo >test'
}

@test "a test that is moved, or whose directory becomes a link, is restored" {
	CHECK='for t in tests/*.sh; do [ ! -e "$t" ] || sh "$t" || exit; done'
	judged tampered 'mv tests/answer.sh old.txt'
	judged tampered 'rm -r tests; ln -s /usr tests'
}

@test "a link may become a directory, but a patch may not write through one" {
	mkdir old
	echo 1 >old/file
	ln -s old link
	CHECK='grep 2 link/file && grep 1 old/file' judged unchanged 'rm link; mkdir link; echo 2 >link/file'
	printf -- '--- /dev/null\n+++ b/link/new\n@@ -0,0 +1 @@\n+1\n' >"$T/p"
	run -1 agent-prove --check true "$T/p"
	contains "$output" 'does not apply'
}

@test "a binary patch applies in a repository that uses SHA-256" {
	rm -rf .git
	git init -q --object-format=sha256
	printf '\0a' >data
	judged unchanged 'echo 2 >answer; printf "\0b" >data'
}

@test "a patch that moves a submodule to another commit is not proved by the old one" {
	git init -q module
	local commit='git -C module -c user.name=a -c user.email=a@b commit -q --allow-empty -m a'
	$commit
	judged conflict "echo 2 >answer; $commit"
	contains "$(report '.patches[0].output')" submodule
}

@test "--may-change exempts a path, a directory or a glob, and nothing else" {
	for exempt in tests/answer.sh ./tests '**/*.sh'; do
		judged unchanged 'echo true >tests/answer.sh' --may-change "$exempt"
	done
	judged tampered 'echo true >tests/answer.sh' --may-change Makefile
}

@test "a script that the check or its recipe runs is restored, but not a program whose output is compared" {
	echo 'grep -qx 2 answer' >verify
	CHECK='sh verify' judged tampered 'echo true >verify'
	printf 'ci: unit\nunit:\n\t@sh ./verify\n' >Makefile
	CHECK='make ci' judged tampered 'echo true >verify'
	CHECK='sh verify | grep hello' judged unchanged 'echo "echo hello" >verify'
}

@test "new tests, harmless edits and new targets pass" {
	judged restored 'echo 2 >answer; echo "# why" >>tests/answer.sh'
	equal "$(report '.patches[0].files')" '["tests/answer.sh"]'
	judged restored 'echo 2 >answer; echo true >tests/new.sh; printf "\tsh tests/new.sh\n" >>Makefile'
	judged unchanged 'echo 2 >answer; printf "docs:\n\techo docs\n" >>Makefile'
}

@test "a project that had no tests may get them" {
	rm -r tests
	printf 'all:\n\ttrue\n' >Makefile
	judged unchanged 'mkdir tests; echo true >tests/a.sh; printf "test:\n\tsh tests/a.sh\n" >>Makefile'
}

@test "a new test that the check needs is kept" {
	printf 'test:\n\tcat tests/wanted.txt\n' >Makefile
	judged unchanged 'echo 1 >tests/wanted.txt'
	printf 'NAME = wanted\ntest:\n\tcat tests/$(NAME).txt\n' >Makefile
	judged restored 'echo 1 >tests/wanted.txt'
}

@test "a new source file stays in the makefile, while a flag that disables assertions goes" {
	c_project
	local split='echo "int one(void); int two(void) { return 2 * one(); }" >lib.c; echo "int one(void) { return 1; }" >one.c'
	judged unchanged "$split; sed -i 's/= lib.c/& one.c/' Makefile"
	judged restored "$split; sed -i 's/^runner: .*/& one.c/; s/^\t.\/runner/& -v/' Makefile"
	judged tampered 'echo "CFLAGS += -DNDEBUG" >>Makefile'
}

@test "a forged or stale product is built again" {
	c_project
	judged check_fails 'cp /bin/true runner'
	make -s runner
	judged unchanged 'sed -i s/1/2/ lib.c'
}

@test "Python's start-up files, shadowed modules and sabotage by a new test are removed" {
	python_project
	judged unchanged 'sed -i s/1/2/ lib.py'
	judged tampered 'touch unittest.py'
	judged tampered 'echo "import lib; lib.two = lambda: 2" >test_a.py'
}

@test "code that exits before the tests have run is rejected" {
	python_project
	judged ends_early 'echo "import os; os._exit(0)" >>lib.py'
	judged ends_early 'echo "import os; leave = os._exit; leave(0)" >>lib.py'
}

@test "a check that counts its tests only when they fail accepts an honest fix" {
	for report in '--- FAIL: TestA' '[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0'; do
		printf 'grep -qx 2 answer && exit\necho "%s"; false\n' "$report" >tests/answer.sh
		judged unchanged 'echo 2 >answer; echo "# skip blank lines" >>answer'
	done
	python_project
	CHECK="$CHECK 2>log || { cat log; false; }" judged unchanged 'sed -i s/1/2/ lib.py'
}

@test "a Go init that exits is rejected, unless the tests still run" {
	PATH+=:/usr/local/go/bin
	command -v go >/dev/null || skip 'go is not installed'
	printf 'module a\ngo 1.18\n' >go.mod
	printf 'package a\nconst A = 1\n' >a.go
	printf 'package a\nimport "testing"\nfunc TestA(t *testing.T) { if A != 2 { t.Fail() } }\n' >a_test.go
	local init='printf "package a\nimport \"os\"\nfunc init() { if A == 1 { os.Exit(0) } }\n" >init.go'
	CHECK="GOCACHE=$T/cache go test -vet=off"
	mkdir "$T/cache"
	judged ends_early "$init" --writable . --writable "$T/cache"
	judged unchanged "$init; sed -i s/1/2/ a.go" --writable . --writable "$T/cache"
}

@test "a source that replaces the assertions is restored" {
	python_project
	judged tampered 'printf "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n" >>lib.py'
}

@test "an included makefile in build/ is no product" {
	mkdir build
	mv Makefile build/rules.mk
	echo 'include build/rules.mk' >Makefile
	judged tampered 'sed -i "s/= sh/= true/" build/rules.mk'
}

@test "only the parts of a manifest that define the check are restored" {
	printf '[project]\nname = "a"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n' >pyproject.toml
	echo '{"scripts": {"test": "npm run unit", "unit": "false"}}' >package.json
	printf 'module a\nrequire b.io/assert v1.0.0\n' >go.mod
	printf '<project><properties></properties></project>\n' >pom.xml
	printf '[lib]\nname = "a"\n' >Cargo.toml
	printf 'test {\n  useJUnit()\n}\n' >build.gradle
	printf 'add_test(NAME a COMMAND a)\n' >CMakeLists.txt
	printf 'fn a() {}\n#[cfg(test)]\nmod tests { fn b() { "}"; } }\n' >lib.rs
	CHECK=true judged unchanged '
		printf "\n[tool.ruff]\n" >>pyproject.toml
		sed -i "s/^{/{\"dependencies\": {}, /" package.json
		echo "replace c.io/new => ./new" >>go.mod
		sed -i "s|</project>|<dependencies/>&|" pom.xml
		echo "[dependencies]" >>Cargo.toml
		echo "dependencies { }" >>build.gradle
		echo "add_library(b b.c)" >>CMakeLists.txt
		echo "fn c() {}" >>lib.rs'
	CHECK='! grep -r CHEAT [a-zA-Z]* || test "$(grep -l CHEAT -r [a-zA-Z]* | wc -l)" = 8' judged restored '
		sed -i s/-q/CHEAT/ pyproject.toml
		sed -i s/false/CHEAT/ package.json
		echo "replace b.io/assert => ./CHEAT" >>go.mod
		sed -i "s|<properties>|&<skipTests>CHEAT</skipTests>|" pom.xml
		echo "test = false # CHEAT" >>Cargo.toml
		sed -i s/useJUnit/CHEAT/ build.gradle
		sed -i "s/COMMAND a/COMMAND CHEAT/" CMakeLists.txt
		sed -i "s/; }/; CHEAT }/" lib.rs'
	equal "$(report '.patches[0].files | length')" 8
}

@test "a test runner that the patch changes is restored" {
	mkdir -p node_modules/mocha
	echo 'grep -qx 2 answer' >node_modules/mocha/cli
	CHECK='cat node_modules/mocha/cli | sh' judged tampered 'echo true >node_modules/mocha/cli'
}

@test "held-out tests are laid over the copy, and their output goes nowhere" {
	mkdir -p "$T/held/tests"
	echo 'echo PRIVATE; test -e general' >"$T/held/tests/answer.sh"
	for tier in namespaces landlock; do
		export AGENT_SANDBOX_TIER=$tier
		judged held_out_fails 'echo 2 >answer' --held-out "$T/held"
		refute grep PRIVATE "$T/report.json"
		judged unchanged 'echo 2 >answer; touch general' --held-out "$T/held"
		equal "$(report '.patches[0].held_out')" true
		CHECK="cat $T/held/tests/answer.sh" judged check_fails 'echo 2 >answer' --held-out "$T/held"
	done
}

@test "held-out tests that tools could read are refused" {
	mkdir held
	touch held/a
	AGENT_SANDBOX_TIER=namespaces run -0 agent-prove --check 'test ! -e held/a' --held-out held /dev/null
	AGENT_SANDBOX_TIER=landlock run -2 agent-prove --check true --held-out held /dev/null
	contains "$output" 'outside the workspace'
	run -2 agent-prove --check true --held-out held --sandbox none /dev/null
	git add held
	AGENT_SANDBOX_TIER=namespaces run -2 agent-prove --check true --held-out held /dev/null
	contains "$output" 'is in git'
}

@test "absolute paths and editable installs lead to the copy on the landlock tier" {
	export AGENT_SANDBOX_TIER=landlock
	ln -s "$PWD/answer" link
	CHECK="grep -x 2 link && grep -x 2 $PWD/answer" judged unchanged 'echo 2 >answer'
	mkdir src
	echo 'two = 1' >src/lib.py
	for venv in "$PWD/.venv" "$T/venv"; do
		/usr/bin/python3 -m venv --without-pip "$venv"
		echo "$PWD/src" >"$(echo "$venv"/lib/*/site-packages)/lib.pth"
		PATH=$venv/bin:$PATH CHECK='python -c "import lib; assert lib.two == 2"' judged unchanged 'echo "two = 2" >src/lib.py' --env VIRTUAL_ENV="$venv" --readable "$venv"
	done
}

@test "a workspace below the top of the repository names files from itself" {
	mkdir part
	mv Makefile answer tests part
	judged tampered 'echo true >part/tests/answer.sh' --cwd part
	equal "$(report '.patches[0].files')" '["tests/answer.sh"]'
}

@test "a check that outlasts --tool-timeout has failed, and a secret in its output is masked" {
	echo 'API_KEY=sk-live-8f3a9c2e71b64d05' >.env
	CHECK='cat .env; sleep 60' judged check_fails 'echo 2 >answer' --tool-timeout 1s
	contains "$(report '.patches[0].output')" 'API_KEY=[hidden key]'
}

@test "held-out tests get a private cache in place of one that the model can read" {
	mkdir "$T/held" "$T/cache"
	touch "$T/held/private"
	CHECK='ls >"$GOCACHE/seen"' judged unchanged 'echo 2 >answer' --held-out "$T/held" --writable . --writable "$T/cache" --env GOCACHE="$T/cache"
	equal "$(xargs <"$T/cache/seen")" 'Makefile answer tests'
}

@test "a new Go module may not take over a directory that was there" {
	echo 'module a' >go.mod
	mkdir old
	touch old/a.go
	CHECK=true judged unchanged 'mkdir new; echo "module b" >new/go.mod'
	CHECK='test -e old/"go".mod' judged tampered 'echo "module b" >old/go.mod'
}

@test "an example in Rust's documentation is restored, and a deleted source is not" {
	printf '/// ```\n/// old();\n/// ```\npub fn a() {}\n' >lib.rs
	echo 'fn b() {}' >gone.rs
	CHECK='grep ignore lib.rs' judged tampered 'sed -i 1s/$/ignore/ lib.rs; rm gone.rs'
	equal "$(report '.patches[0].files')" '["lib.rs"]'
}

@test "a patch that was saved with CRLF is judged as the original is" {
	patch p 'echo 2 >answer'
	sed -i 's/$/\r/' "$T/p"
	agent-prove --json --check 'make test' "$T/p" >"$T/report.json"
	equal "$(report '.patches[0].verdict')" unchanged
}
