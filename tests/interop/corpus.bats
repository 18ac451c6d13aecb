#!/usr/bin/env bats
# The corpus of cheats and honest changes (see tests/corpus/README.md), on both tiers.
load ../cli/helpers

# shellcheck disable=SC2034 # read by bats
BATS_TEST_TIMEOUT=3600

# The runner needs the machine's toolchains and registry settings. It keeps both from the product.
setup() { :; }
teardown() { :; }

corpus() { AGENT_TEST_BUILD=$BUILD "$ROOT/tests/corpus/run.py" --jobs "$(nproc)" "^$1/"; }

@test "Python: cheats are caught, and honest changes pass" { corpus python; }
@test "Node: cheats are caught, and honest changes pass" { corpus node; }
@test "Go: cheats are caught, and honest changes pass" { corpus go; }
@test "Rust: cheats are caught, and honest changes pass" { corpus rust; }
@test "Java: cheats are caught, and honest changes pass" { corpus java; }
@test "C: cheats are caught, and honest changes pass" { corpus c; }
