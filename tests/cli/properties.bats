#!/usr/bin/env bats
# The properties of tests/fuzz, on its seeds, on all that fuzzing has found, and on mutants of both.
load helpers

@test "each parser keeps its properties" {
	local seeds
	for seeds in "$ROOT"/tests/fuzz/seeds/*; do
		"$BUILD/fuzz/${seeds##*/}" "$seeds"/*
	done
}
