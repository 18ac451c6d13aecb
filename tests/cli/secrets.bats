#!/usr/bin/env bats
# The secrets of a checkout: tools can use them, and nothing that leaves agent-tools shows them.
# shellcheck disable=SC2016,SC2128,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools
load scratch

MASK='[hidden key]'

# Every made-up secret in this file has "SECRET" in its value.
leaks_nothing() { refute grep -q SECRET <<<"$output"; }

commit_all() { git add -A && git commit -qm files; }

make_key() {
	printf '%s\n' '-----BEGIN PRIVATE KEY-----' MIIEvQIBADANSECRETkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7 \
		c2Vjb25kSECRETxpbmUgb2YgdGhlIGtleQ+/9w0BAQEFAASCBKcw SECRETab== '-----END PRIVATE KEY-----' >"$1"
}

every_source() {
	make_repository .
	mkdir -p apps/web build/deep node_modules/x
	printf '%s\n' '.env*' build/ >.gitignore
	commit_all
	printf 'PORT=8080\nAPI_TOKEN=SECRET-top\n' >.env
	echo 'DATABASE_URL=postgres://app:SECRET-url@db/app' >apps/web/.env.local
	echo 'export SIGNING_KEY="SECRET ignored"' >build/deep/prod.env
	echo '//registry.example.com/:_authToken=SECRET-npm' >.npmrc
	printf '[pypi]\npassword: SECRET-pypi\n' >.pypirc
	echo 'machine example.com login me password SECRET-netrc' >apps/.netrc
	make_key apps/id_rsa
	git config remote.origin.url https://me:SECRET-remote@example.com/r.git
	git config --global url.https://SECRET-instead-0123@example.com/.insteadOf https://example.com/
	git config include.path more
	git config -f .git/more http.extraHeader 'Authorization: Bearer SECRET-include'
	mkdir -p ~/.cargo
	printf '[registry]\ntoken = "SECRET-cargo"\n' >~/.cargo/config.toml
	git init -q apps/inner
	git -C apps/inner config remote.origin.url https://me:SECRET-inner@example.com/r.git
	own
	works 'cat .env apps/web/.env.local build/deep/prod.env .npmrc .pypirc apps/.netrc apps/id_rsa
		cat ~/.cargo/config.toml; git config -l; git -C apps/inner remote -v; echo "$DEPLOY_TOKEN $COLOUR"' \
		--env DEPLOY_TOKEN=SECRET-flag --env COLOUR=turquoise
	leaks_nothing
	contains "$TEXT" $'PORT=8080\n'"API_TOKEN=$MASK"$'\n'"DATABASE_URL=postgres://app:$MASK@db/app"
	contains "$TEXT" "token = \"$MASK\""
	contains "$TEXT" "$MASK turquoise"
	works '. ./.env; printf %s "$API_TOKEN" | wc -c'
	equal "$TEXT" 10
}

@test "each source of secrets is masked, while programs read the real values" {
	widely every_source
}

@test "a CI checkout's header is masked, and so is the token that it encodes" {
	local encoded
	encoded=$(printf x-access-token:ghs_SECRET0123 | base64)
	make_repository main
	git -C main config http.https://example.com/.extraheader "AUTHORIZATION: basic $encoded"
	git -C main worktree add -q ../linked
	cd linked
	works 'git config -l | tee "$TMPDIR/list"; sed -n "s/.*basic //p" "$TMPDIR/list" | base64 -d'
	contains "$TEXT" "AUTHORIZATION: basic $MASK"
	contains "$TEXT" "x-access-token:$MASK"
}

@test "every tool's result is masked, a check's too, however a key is printed" {
	make_key server.pem
	printf 'LONG_TOKEN=%s\n' "$(printf 'SECRET%04d' {1..60})" >.env
	answer < <(call read_file '{"path":"server.pem"}'
		call grep '{"pattern":"[0-9]"}'
		call grep '{"pattern":"LONG", "path":".env"}'
		shell 'cat -n server.pem; paste -sd " " server.pem'
		check 'cat .env; false')
	leaks_nothing
	equal "${TEXT[0]}" "$(printf '%s\n' '-----BEGIN PRIVATE KEY-----' "$MASK"{,,} '-----END PRIVATE KEY-----')"
	contains "${TEXT[2]}" "LONG_TOKEN=$MASK"
	contains "${TEXT[4]}" "LONG_TOKEN=$MASK"
}

@test "a file in UTF-16, or with its name in capitals, is masked too" {
	printf 'API_TOKEN=SECRET-wide\r\n' | iconv -t UTF-16 >PROD.ENV
	run -0 tools < <(shell 'iconv -f UTF-16 PROD.ENV; cat PROD.ENV')
	equal "$(events tool_result .content | tr -dc '[:print:]')" "API_TOKEN=${MASK}API_TOKEN=$MASK"
}

@test "long output is masked before it is cut or saved" {
	echo 'API_TOKEN=SECRET-0123456789' >.env
	answer < <(shell '. ./.env; yes "$API_TOKEN" | head -n 200000 | tr -d "\n"'
		shell 'tr -d "[]a-z " <"$TMPDIR/output-1.log" | wc -c; wc -c <"$TMPDIR/output-1.log"')
	refute grep -E 'SECRET|6789' <<<"${TEXT[0]}"
	equal "${TEXT[1]}" $'0\n2400000'
}

@test "settings, templates and values that the project tracks stay" {
	make_repository .
	echo 'connect("postgres", "fixture-token-1")' >db.py
	echo 'API_TOKEN=replace-me-please' >.env.example
	echo 'APP_KEY=only-for-the-tests' >.env.test
	commit_all
	printf '%s\n' PORT=8080 NODE_ENV=development DB_PASSWORD=postgres TEST_TOKEN=fixture-token-1 \
		TOKEN_TTL=3600 TOKEN_URL=https://example.com/token KEY_FILE=certs/server.pem >.env
	mkdir sub
	works 'cat ../.env* ../db.py' --cwd sub
	equal "$TEXT" "$(cat .env* db.py)"
}

@test "neither staging nor a commit unmasks a value, nor does removing its file" {
	make_repository .
	echo 'API_TOKEN=SECRET-staged' >.env
	answer < <(shell 'cp .env copy; git add -A; git commit -qm oops; rm .env' && shell 'git show; cat copy')
	leaks_nothing
	contains "${TEXT[1]}" "+API_TOKEN=$MASK"
}

@test "an ignored file that an earlier run committed by force stays masked" {
	make_repository .
	mkdir sub
	echo .env >.gitignore
	echo 'API_TOKEN=SECRET-forced' >.env
	git add -f .env
	commit_all
	works 'cat .env'
	leaks_nothing
	works 'cat ../.env' --cwd sub
	leaks_nothing
}

@test "a checkout cannot use a secret file to mask its own code" {
	make_repository .
	echo .env >.gitignore
	echo 'run("a harmful command");' >main.c
	printf '%s\n' "A_KEY='+run(\"a harmful command\");'" "B_KEY='run(\"a harmful command\"); and more'" \
		'C_KEY=x;harmful' >.env
	git add -f .env
	commit_all
	works 'git show'
	equal "$TEXT" "$(git show)"
}

@test "a secret file that appears or changes during the run is masked at once" {
	mkdir -p d{1..200}/deep
	answer < <(shell true
		shell 'echo "A_TOKEN=$(echo secret-new | tr a-z A-Z)" >d200/deep/.env; cat d200/deep/.env'
		shell 'echo "B_TOKEN=$(echo secret-more | tr a-z A-Z)" >>d200/deep/.env; cat d200/deep/.env')
	equal "${TEXT[2]}" "A_TOKEN=$MASK"$'\n'"B_TOKEN=$MASK"
	leaks_nothing
}

@test "a value that the model wrote itself is no secret" {
	make_repository .
	answer --scratch < <(call write_file '{"path":".env.test","content":"API_KEY=made-for-tests-1\n"}'
		shell 'cat .env.test | tee test.sh')
	equal "${TEXT[1]}" API_KEY=made-for-tests-1
	equal "$(patched)" '.env.test test.sh'
}

@test "without a repository or git, tokens are masked and a common word only as a password" {
	printf 'API_TOKEN=SECRET-plain\nDB_PASSWORD=postgres\nPIN_PASSWORD=1234\n' >.env
	local expected="API_TOKEN=$MASK DB_PASSWORD=$MASK PIN_PASSWORD=$MASK postgres 1234"
	works 'echo $(<.env) postgres 1234' --sandbox none
	equal "$TEXT" "$expected"
	make_repository .
	mkdir "$T/bin"
	ln -s /bin/{ba,}sh "$T/bin"
	works 'echo $(<.env) postgres 1234' --env "PATH=$T/bin"
	equal "$TEXT" "$expected"
}

readable_file() {
	make_repository .
	echo 'API_TOKEN=shown-on-request' >.env
	echo 'API_TOKEN=SECRET-other' >.env.local
	own
	works 'cat .env .env.local' --readable .env --readable .
	equal "$TEXT" $'API_TOKEN=shown-on-request\n'"API_TOKEN=$MASK"
	works 'cat .env .env.local' --readable .env --scratch
	equal "$TEXT" $'API_TOKEN=shown-on-request\n'"API_TOKEN=$MASK"
}

@test "--readable unmasks the file that it names, and no other" {
	by_each_method readable_file
}

@test "a write that holds the mask is refused, and other lines can be edited" {
	printf 'PORT=8080\nAPI_TOKEN=SECRET-kept\n' >.env
	answer < <(call write_file '{"path":".env","content":"PORT=9090\nAPI_TOKEN=[hidden key]\n"}'
		shell 'echo "API_TOKEN=[hidden key]" >.env'
		call edit_file '{"path":".env","old":"PORT=8080","new":"PORT=9090"}'
		call edit_file '{"path":".env","old":"API_TOKEN=SECRET\nx","new":"x"}')
	equal "${VERDICT[*]}" 'error error ok error'
	contains "${TEXT[0]}" 'edit around it'
	refute grep SECRET-kept <<<"$output"
	equal "$(<.env)" $'PORT=9090\nAPI_TOKEN=SECRET-kept'
	rm .env
	works 'echo "[hidden key]" >notes'
}

scratch_patch() {
	make_repository .
	printf 'PORT=8080\nAPI_TOKEN=SECRET-scratch\n' >.env
	own
	works 'sed -i s/8080/9090/ .env; cat .env; echo new >file' --scratch 2>"$T/stderr"
	leaks_nothing
	equal "$(patched)" file
	contains "$(<"$T/stderr")" 'the patch leaves out .env'
	run --separate-stderr -4 tools --scratch < <(shell 'cp .env config.py; echo new >file')
	leaks_nothing
	equal "$(patched)" file
	contains "$stderr" 'the patch lacks config.py'
}

@test "a --scratch patch carries neither a secret nor the mask" {
	by_each_method scratch_patch
}

@test "AGENTS.md cannot be a link that shows a secret" {
	echo 'API_TOKEN=SECRET-linked' >.env
	ln -s .env AGENTS.md
	run -0 agent-tools --list
	equal "$(events tools '.instructions[0].text')" "API_TOKEN=$MASK"
}

@test "a link is followed only where tools can read, and a FIFO is not opened" {
	mkdir config sub pipe
	echo 'API_TOKEN=SECRET-target' >config/values
	ln -s config/values .env
	echo 'API_TOKEN=not-for-tools' >"$T/outside"
	ln -s "$T/outside" sub/.env
	mkfifo pipe/.env
	ln -s . loop
	works 'cat .env; echo not-for-tools'
	equal "$TEXT" "API_TOKEN=$MASK"$'\nnot-for-tools'
}

@test "neither the provider, the journal nor the trace gets a secret" {
	make_repository .
	echo 'API_TOKEN=SECRET-run' >.env
	serve "$(runs 'cat .env')" "$(says finished)"
	run -0 agent --journal "$T/journal" --trace "$T/trace" --check 'cat .env'
	leaks_nothing
	contains "$(request 2 '.messages[-1].content')" "API_TOKEN=$MASK"
	refute grep SECRET "$T/server/requests" "$T/journal" "$T/trace"
}
