#!/usr/bin/env bats
load helpers

@test "doctor passes a working server, whose model need not see images" {
	run agent-exec doctor --timeout 20m
	printf '%s\n' "$output" >&3
	for check in sandbox answer tools schema cache usage; do
		grep -q "^pass  $check " <<<"$output"
	done
	grep -qE '^pass  image |^FAIL  image .*tasks that have images' <<<"$output"
}
