# A batch for the machines of remote.bash, and what must hold of it on any engine.

NAMES=('a b' "it's" '$(touch made)' '`touch made`;' '{} {1} {#}' '-n' $'%j\\' $'two\nlines' ':::' 'é*')
# shellcheck disable=SC2034 # for the tests
QUOTA='{"status": 429, "headers": {"Retry-After": "3600"}, "body": {"error": {"message": "slow down"}}}'

# make_batch NAME...: one task a name. Needs a model being served.
make_batch() {
	local name
	BATCH="$T/batch {} %j '\$(touch made)"
	mkdir -p "$BATCH/tasks"
	for name; do printf 'Task %s.\n' "$name" >"$BATCH/tasks/$name"; done
	jq -n '{model: env.AGENT_MODEL, providers: {compat: {base_url: env.AGENT_BASE_URL}}}' >"$BATCH/config.json"
	git init -q .
	echo 'as it was' >file
}

done_count() { find "$BATCH/answers" -type f -printf x | wc -c; }

# Each file in BATCH/patches must name the node that made it, and both nodes must have worked.
ran_on_both_nodes() {
	equal "$(cat "$BATCH"/patches/* | grep '^+node' | sort -u | xargs)" '+node1 +node2'
}

names_stay_text() {
	local name
	serve_all '{"text": "finished", "delay": 0.2}'
	make_batch "${NAMES[@]}"
	jq '.check = ["uname -n >where"]' "$BATCH/config.json" >"$T/config" && mv "$T/config" "$BATCH/config.json"
	run -0 batch
	equal "${lines[-1]}" '10 of 10 done'
	for name in "${NAMES[@]}"; do
		equal "$(<"$BATCH/answers/$name")" finished
		equal "$(jq --arg task "Task $name." 'select(.body.messages[-1].content | startswith($task)) | 1' \
			"$T/server/requests")" 1
	done
	equal "$(find "$T" -name made) $(ls)" ' file'
}

only_75_is_requeued() {
	serve_all "$(runs 'echo once >>file')" "$QUOTA" "$(calls give_up '{"reason": "too hard"}')" "$(says finished)"
	make_batch a b
	run -1 batch_in_turn
	contains "$output" 'b: exit 1: '
	contains "$output" 'too hard'
	equal "${lines[-1]} $(request_count) $(<"$BATCH/answers/a")" '1 of 2 done 4 finished'
	git apply "$BATCH/patches/a"
	equal "$(<file)" $'as it was\nonce'
	[[ ! -e $BATCH/answers/b && ! -e $BATCH/patches/b ]]
}

tries_run_out() {
	serve_all "$QUOTA"
	make_batch a
	run -75 batch --tries 2
	equal "$(request_count)" 2
}

budget_and_cache_are_shared() {
	serve_all "$(says finished)"
	make_batch {1..8}
	echo '{"max_steps": 5}' >"$BATCH/budget.json"
	run -7 batch
	equal "$(request_count) $(done_count)" '5 5'
	echo '{"max_steps": 8}' >"$BATCH/budget.json"
	run -0 batch
	equal "$(request_count) $(done_count)" '8 8'
	rm -r "$BATCH"/{answers,runs}
	run -0 batch
	equal "$(request_count) $(done_count)" '8 8'
}

survives_a_dead_node() {
	local node
	serve_all "$(runs 'echo once >>file')" "$(runs 'sleep 600')" "$(says finished)"
	make_batch a
	echo '{"max_steps": 3}' >"$BATCH/budget.json"
	batch --tries 3 >"$T/output" 2>&1 3>&- &
	eventually grep -qs 'sleep 600' "$BATCH/runs/a/journal.jsonl"
	for node in node1 node2; do
		if is_running "$node" agent-run; then break; fi
	done
	power_off "$node"
	wait $! || { cat "$T/output" "$BATCH/runs/a/log" && false; }
	git apply "$BATCH/patches/a"
	equal "$(request_count) $(<file)" $'3 as it was\nonce'
}
