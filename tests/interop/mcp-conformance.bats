#!/usr/bin/env bats
# The official client conformance scenarios, but for OAuth and the skills extension.
load ../cli/helpers
load mcp

# conforms PACKAGE SCENARIO [REVISION]: no check may fail or warn, and no call may fail.
conforms() {
	rm -rf ./*
	run -0 "${LOOPBACK_NODE[@]}" "$MODULES/$1/dist/index.js" client --scenario "$2" \
		${3:+--spec-version "$3"} --command "$BATS_TEST_DIRNAME/mcp-client" --output-dir results
	jq -e 'map(.status) | index("SUCCESS") and (index("FAILURE") or index("WARNING") | not)' results/*/checks.json
	equal "$(jq -c 'select(.type != "tools" and .status != "ok")' stream)" ''
}

@test "0.1.16: initialize" { conforms conformance-stable initialize; }
@test "0.1.16: tools_call" { conforms conformance-stable tools_call; }
@test "0.1.16: elicitation-sep1034-client-defaults" { conforms conformance-stable elicitation-sep1034-client-defaults; }
@test "0.1.16: sse-retry" { conforms conformance-stable sse-retry; }

@test "2025-06-18: initialize" { conforms conformance-next initialize 2025-06-18; }
@test "2025-06-18: tools_call" { conforms conformance-next tools_call 2025-06-18; }

@test "2025-11-25: initialize" { conforms conformance-next initialize 2025-11-25; }
@test "2025-11-25: tools_call" { conforms conformance-next tools_call 2025-11-25; }
@test "2025-11-25: elicitation-sep1034-client-defaults" { conforms conformance-next elicitation-sep1034-client-defaults 2025-11-25; }
@test "2025-11-25: sse-retry" { conforms conformance-next sse-retry 2025-11-25; }
@test "2025-11-25: json-schema-2020-12-preservation" { conforms conformance-next json-schema-2020-12-preservation 2025-11-25; }

@test "2026-07-28: tools_call" { conforms conformance-next tools_call 2026-07-28; }
@test "2026-07-28: request-metadata" { conforms conformance-next request-metadata 2026-07-28; }
@test "2026-07-28: sep-2322-client-request-state" { conforms conformance-next sep-2322-client-request-state 2026-07-28; }
@test "2026-07-28: http-standard-headers" { conforms conformance-next http-standard-headers 2026-07-28; }
@test "2026-07-28: http-custom-headers" { conforms conformance-next http-custom-headers 2026-07-28; }
@test "2026-07-28: http-invalid-tool-headers" { conforms conformance-next http-invalid-tool-headers 2026-07-28; }
@test "2026-07-28: json-schema-ref-no-deref" { conforms conformance-next json-schema-ref-no-deref 2026-07-28; }
@test "2026-07-28: json-schema-2020-12-preservation" { conforms conformance-next json-schema-2020-12-preservation 2026-07-28; }
