#!/usr/bin/env bats
# Retries, certificates, proxies and the trace.
load helpers

waited() { jq -s "(.[1].time - .[0].time) * 1000 >= $1" "$T/server/requests"; }

@test "a transient failure is retried, with a growing delay" {
	serve '{"text": "ha", "finish": null}' '{"status": 529}' '{"text": "done"}'
	run -0 agent --no-tools
	equal "$(events result '[.output, .steps, .usage_incomplete]')" '["done",1,true]'
	equal "$(events retry '.attempt, .delay_ms >= 375 * .attempt and .delay_ms <= 500 * .attempt' | xargs)" \
		'1 true 2 true'
	equal "$(waited 375)" true
}

@test "the server's delay is honoured in each of its forms" {
	local header least
	while read -r least header; do
		serve "{\"status\": 429, \"headers\": $header}" '{"text": "done"}'
		run -0 agent --no-tools
		equal "$(events retry ".delay_ms >= $least") $(waited "$least")" 'true true'
	done <<-'EOF'
		600 {"Retry-After": "0.6"}
		700 {"retry-after-ms": "700", "Retry-After": "100"}
	EOF
	serve "{\"status\": 500, \"headers\": {\"Retry-After\": \"$(date -uRd '+100 seconds' | sed s/+0000/GMT/)\"}}"
	run -6 --separate-stderr agent --no-tools --timeout 3s
	equal "$(events retry '.delay_ms > 60000')" true
}

@test "delays differ between runs" {
	serve '{"status": 429, "headers": {"retry-after-ms": "30"}}'
	run -75 --separate-stderr agent --no-tools --retries 12
	(($(events retry .delay_ms | sort -u | wc -l) > 1))
	equal "$(request_count)" 13
}

@test "a delay of hours is exit 75 at once" {
	serve '{"status": 503, "headers": {"Retry-After": "7200"}}'
	run -75 agent --no-tools
	contains "$output" 'asked to wait 7200 seconds'
	equal "$(request_count)" 1
}

@test "x-should-retry outranks the status" {
	serve '{"status": 400, "headers": {"x-should-retry": "true", "retry-after-ms": "1"}}' \
		'{"status": 500, "headers": {"x-should-retry": "false"}}'
	run -4 agent --no-tools
	equal "$(request_count)" 2
}

@test "a silent request is retried" {
	serve '{"delay": 200}' '{"text": "done"}'
	run -0 agent --no-tools --idle-timeout 1s
	contains "$(events retry .reason)" 'no progress for 1s'
}

@test "a base URL may end in a slash or have a query, and compat gets no other provider's key" {
	serve '{"text": "done"}'
	OPENAI_API_KEY=sk-for-openai-alone run -0 agent --no-tools --base-url "$AGENT_BASE_URL/?api-version=1"
	equal "$(jq -c '[.path, .headers.authorization, .headers.expect]' "$T/server/requests")" \
		'["/v1/chat/completions?api-version=1",null,null]'
}

@test "a key cannot add a header" {
	serve '{"text": "done"}'
	AGENT_API_KEY=$'abc\r\nX-More: 1' run -3 agent --no-tools
	contains "$output" 'AGENT_API_KEY holds a space'
}

@test "certificate authorities are named as for curl" {
	mkdir hashed
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out hashed/ca.pem 2>/dev/null
	openssl rehash hashed
	serve --tls hashed/ca.pem key.pem '{"text": "done"}'
	AGENT_BASE_URL=${AGENT_BASE_URL/http/https}
	run -4 --separate-stderr agent --no-tools
	contains "$stderr" CURL_CA_BUNDLE
	equal "$(request_count)$(events retry .)" 0
	CURL_CA_BUNDLE=hashed/ca.pem run -0 agent --no-tools
	SSL_CERT_FILE=hashed/ca.pem run -0 agent --no-tools
	SSL_CERT_DIR=hashed run -0 agent --no-tools
}

@test "proxies are named as for curl" {
	serve '{"text": "done"}'
	export http_proxy=http://127.0.0.1:$PORT
	run -0 agent --no-tools
	no_proxy=127.0.0.1 run -0 agent --no-tools
	equal "$(jq -r .path "$T/server/requests" | xargs)" "$AGENT_BASE_URL/chat/completions /v1/chat/completions"
}

@test "a proxy's refusal is not taken for the provider's" {
	# The scripted server knows no CONNECT.
	serve '{"text": "done"}'
	https_proxy=http://127.0.0.1:$PORT run -4 --separate-stderr agent --no-tools --retries 0 --base-url "https://127.0.0.1:$PORT/v1"
	equal "$(events result .error.code)" CONNECTION_FAILED
	contains "$stderr" 'the proxy refused to connect (HTTP 501)'
}

@test "the trace leaves out a base URL's query, which may hold a key" {
	serve '{"text": "done"}'
	run -0 agent --no-tools --trace trace --base-url "$AGENT_BASE_URL?key=in-the-query"
	equal "$(events request .url trace)" "$AGENT_BASE_URL/chat/completions"
}

@test "words that an error quotes from the prompt do not decide what it means" {
	serve '{"status": 422, "body": {"detail": [{"msg": "extra member", "input": "mend the spend limit"}]}}'
	run -4 --separate-stderr agent --no-tools
	equal "$(events result .error.code)" PROVIDER_ERROR
	contains "$stderr" 'extra member'
}

@test "--trace keeps every attempt in a private file" {
	serve '{"status": 500, "raw": "oops", "headers": {"retry-after-ms": "1"}}' '{"text": "done"}'
	AGENT_API_KEY=k run -0 agent --no-tools --trace trace
	equal "$(jq -r '.status // .type' trace | xargs) $(stat -c %a trace)" 'request 500 request 200 600'
	equal "$(jq -cs '.[0].body' trace)" "$(request 1 .)"
	equal "$(jq -cs '.[0].headers[1], .[1].body' trace | xargs)" 'Authorization: [hidden key] oops'
}
