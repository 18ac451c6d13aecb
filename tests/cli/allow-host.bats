#!/usr/bin/env bats
# --allow-host, and the user's own proxy, in a private network.
# shellcheck disable=SC2016,SC2030,SC2031,SC2128 # commands run in the sandbox; $TEXT is the first result
bats_require_minimum_version 1.5.0
load helpers
load tools
load hosts

setup_file() {
	start_network
	echo hello >"$SITE/files/page"
}
teardown_file() { stop_network; }

setup() {
	common_setup
	rm -f "$SITE"/*.log
	export CURL_CA_BUNDLE=$SITE/ca.pem
}

UPSTREAM=me:open%40sesame@proxy.test
# statuses URL...: prints a command that gives the HTTP status of each, or that of its CONNECT.
statuses() { echo "curl -s -w '%{stderr}%{http_connect}/%{http_code} ' $* 2>&1 >/dev/null; echo"; }
log() { cat "$SITE/$1.log" 2>/dev/null || true; }

@test "commands and checks reach the allowed hosts, and no others" {
	reaches() {
		local command
		command=$(statuses {http,https}://{registry,other}.test/page http://a.registry.test{,:8080}/page)
		answer --allow-host registry.test --allow-host '*.registry.test:8080' \
			< <(shell "$command" && check "$command" && shell 'curl -s --noproxy "*" 203.0.113.1/page')
		equal "${TEXT[0]%%$'\n'*}" '000/200 000/403 200/200 403/000 000/403 000/200 '
		equal "${TEXT[1]%%$'\n'*}" "${TEXT[0]%%$'\n'*}"
		equal "${VERDICT[2]}" error
		equal "$(refusals)" 'other.test other.test a.registry.test other.test other.test a.registry.test'
		equal "$(jq -c 'select(.type == "tools").sandbox.allow_hosts' <<<"$output")" \
			'["registry.test","*.registry.test:8080"]'
	}
	widely reaches
	refute grep other.test "$SITE"/*.log
}

@test "by default every host is refused, and the model is told the flag" {
	refuses() {
		works 'for i in 1 2 3; do curl -sS https://registry.test:8443; done 2>&1 | tail -1'
		contains "$TEXT" 403
		equal "$(refusals)" registry.test:8443
		equal "$(jq -r 'select(.type == "tool_result").hint' <<<"$output")" \
			'[sandbox: refused to connect to registry.test; the user can allow that with --allow-host registry.test:8443]'
	}
	in_each_tier refuses
}

@test "a private address, and the machine's own, need a rule that names them" {
	local urls=(http://{other,mirror,self,rebound}.test/page http://10.1.2.3:8080/page)
	works "$(statuses "${urls[@]}")" --allow-host '*' --allow-host mirror.test
	contains "$TEXT" '000/200 000/403 000/403 000/403 000/403 '
	equal "$(refusals)" '10.1.2.3 198.51.100.7 127.0.0.1:80 10.1.2.3:8080'
	equal "$(log 80)" 'GET /page other.test'
	works "$(statuses "${urls[@]}")" --allow-host={'*',10.0.0.0/8,198.51.100.7,127.0.0.1:80}
	equal "$TEXT" '000/200 000/200 000/200 000/200 000/200 '
	# An address does not allow the names that lead to it, since they would have to be looked up.
	works "$(statuses http://mirror.test/page)" --allow-host 10.1.2.3
	equal "$(refusals)" mirror.test
}

@test "a named loopback port works as plain TCP and through the proxy, and other ports do not" {
	connects() {
		answer --allow-host localhost:5432 --allow-host 127.0.0.1:8080 < <(
			shell 'exec 5<>/dev/tcp/127.0.0.1/5432 && read -r a <&5 && echo you >&5 && read -r b <&5 && echo $a $b'
			shell 'curl -sS 127.0.0.1:8080/page && curl -sS --noproxy "" 127.0.0.1:8080/page'
			shell 'curl -s 127.0.0.1/page || curl -sf --noproxy "" 127.0.0.1/page')
		equal "${TEXT[0]} ${TEXT[1]} ${VERDICT[2]}" $'ready you hello\nhello error'
		equal "$(refusals)" '127.0.0.1:80 localhost:80'
		answer --allow-host localhost --allow-host 127.0.0.2:8080 < <(
			shell 'curl -sS localhost/page 127.0.0.2:8080/page' && shell 'curl -s 127.0.0.1:8080/page')
		equal "${TEXT[0]} ${VERDICT[1]}" $'hello\nhello error'
	}
	widely connects
}

@test "a refused connection to one of the machine's own ports names the flag" {
	names_port() {
		works 'for port in 5432 5432 5433; do ! (: <>/dev/tcp/127.0.0.1/$port) 2>/dev/null || exit; done
			echo >/dev/udp/127.0.0.1/8080; true'
		equal "$(refusals)" localhost:5432
		contains "$TEXT" 'the user can allow that with --allow-host localhost:5432]'
	}
	widely names_port
	# The sandbox's own server has the port of one of the machine's.
	AGENT_SANDBOX_TIER=namespaces works "python3 -c 'from socket import *
own = create_server((\"127.0.0.1\", 5432)); create_connection(own.getsockname())'"
	equal "$(refusals)" ''
}

@test "a plain request keeps its body, and gets the Host of its URL" {
	head -c 3000000 /dev/urandom >body
	works 'curl -sS --data-binary @body registry.test | cmp - body &&
		curl -sS --data-binary @body -H "Transfer-Encoding: chunked" registry.test | cmp - body &&
		curl -sS --data-binary @body https://registry.test | cmp - body &&
		curl -sS -H "Host: other.test" registry.test/page' --allow-host registry.test
	equal "$(log 80 | tail -1)" 'GET /page registry.test'
	works 'curl -s --parallel --parallel-immediate "registry.test/page?[1-100]" 2>/dev/null | grep -c hello' \
		--allow-host registry.test
	equal "$TEXT" 100
}

@test "a bad pattern, or a flag that would drop the guard, is refused" {
	local pattern
	for pattern in '' https://registry.test a.test,b.test 'a.test b.test' a.test:65536 a.test:0 '*a.test' 10.0.0.0/33; do
		refused 2 "--allow-host '$pattern'" --allow-host "$pattern"
	done
	refused 2 'cannot be enforced with --network' --allow-host a.test --network
	refused 2 'cannot be enforced with --sandbox none' --allow-host a.test --sandbox none
}

@test "the user's proxy is obeyed, and no tool gets its password" {
	local url
	for url in "http://$UPSTREAM:3128" "https://$UPSTREAM:3129"; do
		export HTTPS_PROXY=$url http_proxy=$url NO_PROXY='example.test, .other.test'
		works 'curl -sS {http,https}://{outside,other}.test/page; env' --allow-host={outside,other}.test
		equal "$(head -4 <<<"$TEXT" | xargs)" 'hello hello hello hello'
		refute grep sesame <<<"$TEXT"
		equal "$(log "${url##*:}" | cut -d ' ' -f 1,2)" $'GET http://outside.test/page\nCONNECT outside.test:443'
	done
	works "$(statuses http://{outside,mirror}.test/page)" --allow-host '*'
	contains "$TEXT" '000/200 000/403'
	works 'curl -sS {http,https}://outside.test/page; env' --network --env HTTPS_PROXY
	equal "$(head -2 <<<"$TEXT" | xargs)" 'hello hello'
	refute grep sesame <<<"$TEXT"
	HTTPS_PROXY=me:wrong@proxy.test:3128 fails 'curl -sv https://outside.test' --allow-host outside.test
	contains "$TEXT" "502 the user's proxy refused to connect (HTTP 407)"
}

@test "web_fetch obeys the user's proxy and authority, and still judges addresses" {
	fetches() {
		local url
		answer --plugin web_fetch < <(for url in https://{outside,other}.test http://{mirror,self}.test; do
			call web_fetch "{\"url\":\"$url/page\"}"
		done)
		equal "${VERDICT[*]} ${TEXT[0]}" 'ok ok error error hello'
		contains "${TEXT[3]}" 'needs --allow web_fetch:198.51.100.7'
	}
	export ALL_PROXY=$UPSTREAM:3128 no_proxy=other.test,self.test
	in_each_tier fetches
	equal "$(log 3128 | cut -d ' ' -f 2 | xargs)" 'outside.test:443 outside.test:443'
}

@test "MCP servers, local and remote, obey the user's proxy and authority" {
	export https_proxy=$UPSTREAM:3128
	jq -n '{mcpServers: {remote: {type: "http", url: "https://outside.test/remote"}}}' >remote.json
	jq -n '{mcpServers: {local: {command: "sh",
		args: ["-c", "curl -s https://outside.test/local >/dev/null; echo $https_proxy >&2"]}}}' >local.json
	# Neither speaks MCP.
	run ! in_network agent-mcp remote.json </dev/null
	run ! in_network agent-mcp local.json </dev/null
	contains "$output" 'it said: [hidden key]'
	equal "$(log 443 | cut -d ' ' -f 2 | uniq | xargs)" '/remote /local'
}

@test "a graph that fails names the flags too" {
	make_repository .
	serve "$(says finished)"
	jq -n '{milestones: [{id: "a", prompt: "Go.", check: "curl -fsS https://outside.test/page"}]}' >"$T/graph.json"
	run -1 agent-graph --max-fixes 0 "$T/graph.json"
	contains "$output" 'you can allow with --allow-host outside.test'
	run -2 agent-graph --allow-host a/b "$T/graph.json"
}

@test "another user cannot use the proxy" {
	((EUID == 0)) || skip 'it takes root to be two users'
	mkfifo address finished
	AGENT_SANDBOX_TIER=landlock tools --allow-host registry.test \
		< <(shell 'echo "$http_proxy" >address; cat finished') >/dev/null 3>&- &
	local proxy
	proxy=$(<address)
	run -0 in_network curl -s --proxy "$proxy" registry.test/page
	run ! in_network setpriv --reuid=nobody curl -s --proxy "$proxy" registry.test/page
	echo >finished
	wait $!
	equal "$(log 80)" 'GET /page registry.test'
}

@test "a failed run ends with the flags to add" {
	local advice="you can allow with --allow-host registry.test --allow-host '[2001:db8::1]:81'"
	local check=(--max-fixes 0 --check 'curl -sf "[2001:db8::1]:81"')
	serve "$(runs 'curl -s https://registry.test; curl -s registry.test')" "$(says finished)"
	run -1 --separate-stderr agent-exec --output-format json "${check[@]}" Go.
	equal "${stderr##*which }" "$advice"
	equal "$(jq -r '.error.message | split("which ")[-1]' <<<"$output")" "$advice"
	# A delegate's refusals count, and a later stage that fails the run keeps the advice.
	serve "$(calls delegate '{"task": "Fetch."}')" "$(runs 'curl -s registry.test')" "$(says no)" "$(says finished)"
	run -0 agent --plugin delegate
	equal "$(events result '.refused_hosts | join(" ")')" registry.test
	echo '{"type": "object"}' >schema.json
	run ! --separate-stderr agent-validate schema.json <<<"$output"
	equal "${stderr##*which }" 'you can allow with --allow-host registry.test'
}

@test "the proof's second run of a check reaches the allowed hosts" {
	make_repository .
	echo 'test -e fixed && curl -fsS https://registry.test/page' >test.sh
	git add . && git commit -qm test
	touch fixed && git add fixed && git diff --cached >"$T/fix.patch" && git reset -q --hard
	run -0 in_network agent-prove --check 'sh test.sh' --allow-host registry.test "$T/fix.patch"
	run -1 in_network agent-prove --check 'sh test.sh' "$T/fix.patch"
	contains "$output" '--allow-host registry.test'
	run -2 agent-prove --check 'sh test.sh' --allow-host a/b "$T/fix.patch"
}
