#!/usr/bin/env bats
# agent-mcp keeps the checkout's secrets out of what its servers say.
# shellcheck disable=SC2154 # bats sets stderr
load helpers
load mcp

TOKEN=q8Zr41LmT7vX02cHw9KdY5

# A checkout whose .env has a secret, a setting, and a password that the source holds too.
make_checkout() {
	git init -q .
	echo 'password = "b7Hq20xLw4TnV81s"' >defaults.py
	git add defaults.py
	git -c user.name=t -c user.email=t@example.com commit -qm start
	printf '%s\n' "API_TOKEN=$TOKEN" PORT=8080 DB_PASSWORD=b7Hq20xLw4TnV81s >.env
	stdio_server s
}

@test "a secret is masked in a result, and a setting or a tracked value is not" {
	make_checkout
	mcp_calls "$(jq -cRs '{say: .}' .env)"
	equal "$(content 1)" $'API_TOKEN=[hidden key]\nPORT=8080\nDB_PASSWORD=b7Hq20xLw4TnV81s'
}

@test "a secret is masked in structured content, in an error and in a dead server's stderr" {
	make_checkout
	echo "OTHER_TOKEN='w3Jk\"85RtLp0Qz71Mv'" >>.env
	mcp_calls "{\"result\": {\"structuredContent\": {\"$TOKEN\": \"w3Jk\\\"85RtLp0Qz71Mv\"}}}" \
		"{\"error\": {\"code\": 1, \"message\": \"bad $TOKEN\"}}" \
		"{\"log\": \"using $TOKEN\", \"exit\": 1}"
	equal "$(content 1)" '{"[hidden key]":"[hidden key]"}'
	equal "$(content 2)" 'MCP error 1: bad [hidden key]'
	contains "$(content 3)" 'using [hidden key]'
}

@test "a secret is masked in the stderr of a server that does not start" {
	make_checkout
	configure s '{"command": "sh", "args": ["-c", "cat .env >&2"]}'
	mcp_refused 4 'API_TOKEN=[hidden key] PORT=8080'
}

@test "a secret file that appears between calls is masked" {
	stdio_server s
	mcp_start
	tool_call 1 '{}' >&"$MCP_IN"
	eventually grep -q tool_result "$T/out"
	# Said twice, since a new value that stands whole in the arguments is the model's own.
	echo "API_TOKEN=$TOKEN$TOKEN" >.env.local
	tool_call 2 "{\"say\": \"$TOKEN\", \"times\": 2, \"path\": \".env.local\"}" >&"$MCP_IN"
	mcp_finish
	equal "$(content 2)" '[hidden key]'
}

@test "a call that holds the mask does not reach the server, unless there is no secret" {
	make_checkout
	mcp_calls '{"edits": [{"text": "API_TOKEN=[hidden key]"}]}'
	equal "$(statuses)" error
	contains "$(content 1)" 'not run: [hidden key] stands for a secret'
	refute was_received tools/call
	rm .env
	mcp_calls '{"say": "[hidden key]"}'
	equal "$(statuses)" ok
}

@test "--readable unmasks a file" {
	make_checkout
	mcp_calls "{\"say\": \"$TOKEN\"}" -- --readable .env
	equal "$(content 1)" "$TOKEN"
}

@test "--env masks a variable, which servers are not given" {
	stdio_server s
	DEPLOY_TOKEN=$TOKEN mcp_calls "{\"say\": \"$TOKEN\"}" '{"self": 1}' -- --env DEPLOY_TOKEN
	equal "$(content 1)" '[hidden key]'
	refute grep -q DEPLOY_TOKEN <<<"$(content 2)"
}

@test "a server's own short password is masked, unless a tracked file holds it" {
	make_checkout
	configure s '{"env": {"PGPASSWORD": "Tr0ub4dor3", "ADMIN_PASSWORD": "postgres", "DB_PASS": "ab3de", "URL": "pg://u:x7Kq2mZ9@db"}}'
	echo 'driver = "postgres"' >db.py
	git add db.py
	git -c user.name=t -c user.email=t@example.com commit -qm db
	mcp_calls '{"say": "Tr0ub4dor3 pg://u:x7Kq2mZ9@db postgres"}' \
		'{"log": "denied: Tr0ub4dor3", "exit": 1}' '{"say": "DB_PASS=ab3de"}'
	equal "$(content 1)" '[hidden key] pg://u:[hidden key]@db postgres'
	contains "$(content 2)" 'denied: [hidden key]'
	equal "$(content 3)" 'DB_PASS=[hidden key]'
}
