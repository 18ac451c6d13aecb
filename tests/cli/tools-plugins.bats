#!/usr/bin/env bats
# A stranger's plugin: what it may do, and what its faults cost.
# shellcheck disable=SC2128 # $TEXT is the first result
load helpers
load tools

setup_file() {
	local source=$BATS_TEST_DIRNAME/../plugins/unruly
	cc -shared -fPIC -I"$BATS_TEST_DIRNAME/../../plugins/include" \
		-o "$BATS_FILE_TMPDIR/unruly.so" "$source/unruly.c"
}

# plugin [FILTER]: makes the directory $PLUGIN, with its manifest changed by a jq filter.
plugin() {
	PLUGIN=$T/unruly
	mkdir -p "$PLUGIN"
	cp "$BATS_FILE_TMPDIR/unruly.so" "$PLUGIN"
	jq "${1:-.}" "$ROOT/tests/plugins/unruly/plugin.json" >"$PLUGIN/plugin.json"
}

order() { for word; do call unruly "{\"do\":\"$word\"}"; done; }

@test "a plugin has what it needs and no more, from before its constructors" {
	powers() {
		local needs
		touch input
		own
		for needs in '' read 'read write' 'read exec' network; do
			plugin ".needs = (\"$needs\" | split(\" \"))"
			answer --plugin "$PLUGIN" < <(order powers)
			equal "${TEXT% }" "$needs"
		done
		plugin '.needs = ["read", "write"]'
		answer --plugin "$PLUGIN" --sandbox readonly < <(order powers)
		equal "$TEXT" "read "
	}
	widely powers
	in_setting powers namespaces self 0
}

@test "listing runs no plugin code, and a plugin replaces a tool of its name" {
	plugin '.needs = ["write"] | .tools[0].name = "grep"'
	run -0 agent-tools --list --plugin "$PLUGIN"
	equal "$(events tools '[.tools[] | select(.name == "grep") | .description]')" \
		'["Misbehaves as told."]'
	[[ ! -e made ]]
	SOME_TOKEN=hunter2 answer --plugin "$PLUGIN" < <(call grep '{}')
	equal "$TEXT" "done"
}

@test "naming run_command gives it no network" {
	run -0 agent-tools --list --plugin run_command
	equal "$(events tools '.tools[-1].needs')" '["read","write","exec"]'
}

@test "a plugin that crashes, scribbles or prints costs at most one call" {
	faults() {
		plugin
		answer --plugin "$PLUGIN" < <(order 'print crash' fine exit fine scribble fine print)
		equal "${VERDICT[*]}" "error ok error ok error ok ok"
		contains "${TEXT[0]}" "crashed: it was killed by SIGKILL, after printing"
		contains "${TEXT[2]}" "exited with status 0"
		contains "${TEXT[4]}" "a descriptor that is not its own"
		equal "$(jq -r .type <<<"$output" | sort -u | xargs)" "tool_result tools"
	}
	in_each_tier faults
}

@test "a plugin that hangs costs one call" {
	plugin
	answer --plugin "$PLUGIN" --tool-timeout 3s < <(order hang fine)
	equal "${VERDICT[*]}" "error ok"
	contains "$TEXT" "(--tool-timeout)"
}

@test "a flood of text or events is cut off" {
	plugin
	answer --plugin "$PLUGIN" < <(order flood storm fine)
	equal "${VERDICT[*]}" "error error ok"
	contains "${TEXT[0]}" "passed the limit of 256 MiB"
	contains "${TEXT[1]}" "too many events"
	equal "$(jq -r .type <<<"$output" | uniq | xargs)" "tools tool_result"
}

@test "a plugin that keeps crashing is given up on" {
	plugin
	answer --plugin "$PLUGIN" < <(order crash crash fine crash crash crash fine && shell true)
	equal "${VERDICT[*]}" "error error ok error error error error ok"
	contains "${TEXT[6]}" "crashed 3 times in a row"
}

@test "a resumed run remembers that" {
	local crash='{"calls": [["unruly", {"do": "crash"}]]}' fine='{"calls": [["unruly", {"do": "fine"}]]}'
	plugin
	serve "$crash" "$crash" "$crash" '{"status": 400}' "$fine" '{"text": "done"}' "$fine" '{"text": "done"}'
	run -4 agent --plugin "$PLUGIN" --journal j
	run -0 agent --plugin "$PLUGIN" --journal j
	contains "$(request 6 '.messages[-1].content')" 'kept crashing earlier in this run'
	run -0 agent --plugin "$PLUGIN" --journal j
	equal "$(events tool_result .status)" ok
}

@test "of what a plugin emits, only images and well-formed file events pass" {
	plugin
	answer --plugin "$PLUGIN" < <(order emit)
	equal "$(jq -r '"\(.type):\(.id)"' <<<"$output" | xargs)" "tools:null file_read:c tool_result:c"
	agent-validate --lines "$ROOT/schemas/event.json" <<<"$output"
	equal "$TEXT" \
		'[{"type":"text","text":"done"},{"type":"image","media_type":"image/png","data":"AAAA"}]'
}

@test "the model cannot replace the code of a plugin that has the network" {
	swap() {
		plugin '.needs = ["network"]'
		mv "$PLUGIN" .
		run tools --plugin ./unruly < <(shell 'echo x >unruly/unruly.so || mv unruly other')
		cmp {unruly,"$BATS_FILE_TMPDIR"}/unruly.so
	}
	in_each_tier swap
}

@test "a bad plugin is refused at the start, or fails its call with the reason" {
	refused 2 "for a directory, write ./unruly" --plugin unruly
	refused 2 "./nowhere" --plugin ./nowhere
	plugin '.needs = ["root"]'
	refused 2 "plugin.json: /needs/0" --plugin "$PLUGIN"
	plugin '.library = "../other.so"'
	refused 2 "plugin.json: /library" --plugin "$PLUGIN"
	plugin '.library = "other.so"'
	refused 2 "other.so (build it first)" --plugin "$PLUGIN"
	plugin '.tools[0].parameters.type = "thing"'
	refused 2 "the parameters of unruly" --plugin "$PLUGIN"
	plugin
	echo text >"$PLUGIN/unruly.so"
	answer --plugin "$PLUGIN" < <(order fine)
	contains "$TEXT" "cannot load the plugin"
}
