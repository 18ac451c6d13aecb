#!/usr/bin/env bats
# The demo and the worked examples, as users run them.
load helpers

@test "the demo: the model reads, changes and runs a program in the sandbox" {
	"$ROOT/contrib/demo/run" "$T/events"
	equal "$(events run_start .sandbox.mode "$T/events")" workspace
	agent-validate --lines "$ROOT/schemas/event.json" "$T/events"
}

@test "the extract example turns an invoice into JSON under a schema" {
	local example=$ROOT/contrib/examples/extract
	"$example/run" >invoice.json
	cat invoice.json
	agent-validate --document "$example/schema.json" invoice.json
	equal "$(jq -c '[.number, .date, [.items[].quantity], .currency, .total == 52]' invoice.json)" \
		'["2031-0457","2031-03-03",[40,12],"EUR",true]'
}

@test "the fix-test example makes a failing test pass, and changes only src" {
	local example=$ROOT/contrib/examples/fix-test
	cp -R "$example/project/." .
	run -2 make test
	"$example/run" .
	diff -r --exclude src "$example/project" .
	jq -nc '{type: "tool_call", id: "1", name: "run_command", arguments: {command: "make test"}}' |
		agent-tools >"$T/verdict"
	contains "$(events tool_result .content "$T/verdict")" "all tests pass"
}
