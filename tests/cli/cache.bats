#!/usr/bin/env bats
# agent-run --cache, and agent-cache.
# shellcheck disable=SC2154 # bats sets stderr
load helpers
load providers
load duplex

OVERFLOW='{"status": 400, "body": {"error": {"code": "context_length_exceeded", "message": "too long"}}}'

cached() { agent --cache "$T/cache" "$@"; }
entries() { find "$T/cache" -name '*.reply' | sort; }
entry_count() { entries | wc -l; }
has_requests() { (($(request_count) >= $1)); }
conversation() { jq -c 'select(.type | test("^(message|tool_call|tool_result)$")) | del(.seq, .ts, .duration_ms)' <<<"$output"; }
# ask TEXT [FLAG]...
ask() { agent-prompt -m "$1" | agent-run --cache "$T/cache" --no-tools "${@:2}"; }

@test "on every API, a second checkout on another day makes no request and needs no key" {
	local model first
	for model in compat/m openai/gpt-5.1 anthropic/claude-haiku-4-5 gemini/gemini-2.5-flash-lite; do
		mkdir -p "$T/$model"/{one,two}
		echo 'Be exact.' | tee "$T/$model"/{one,two}/AGENTS.md >/dev/null
		serve_as "$model" "$(calls write_file '{"path": "a", "content": "é"}' glob '{"pattern": "*"}' | jq -c '.reasoning = "Hm."')" \
			"$(runs 'seq 50000; cat a missing')" "$(says 'done')"
		cd "$T/$model/one"
		run -0 cached --check 'test -e a'
		first=$(conversation)
		equal "$(events result '[.reused, .usage.output_tokens]')" '[0,15]'
		cd ../two
		export -n AGENT_API_KEY
		HOME=$T/$model TMPDIR=$T/$model TZ=XXX-23 AGENT_SANDBOX_TIER=landlock run -0 cached --check 'test -e a'
		equal "$(conversation)" "$first"
		equal "$(request_count) $(<a) $(events delta .text | xargs)" '3 é Hm. done'
		equal "$(events result '[.steps, .reused, .usage.output_tokens, .saved.output_tokens]')" '[3,3,0,15]'
	done
	refute grep -r "$KEY" "$T/cache"
	entries | xargs agent-validate --document "$ROOT/schemas/cache-entry.json"
}

@test "tools still run, so what changed is asked about, with the provider's state of the hits" {
	echo old >note
	serve_as anthropic/claude-haiku-4-5 "$(runs 'cat note' | jq -c '.reasoning = "Hm."')" "$(says 'It is old.')" "$(says 'It is new.')"
	run -0 cached
	echo new >note
	run -0 cached
	equal "$(events result '[.output, .reused]') $(request_count)" '["It is new.",1] 3'
	equal "$(request 3 '.messages[1].content[0].type') $(request 3 '.messages[1]')" "thinking $(request 2 '.messages[1]')"
	echo old >note
	run -0 cached
	equal "$(events result .output) $(request_count)" 'It is old. 3'
}

@test "whatever changes the request is a miss, and a miss needs the key" {
	serve_as openai/gpt-5.1 "$(says ok)"
	local flag count=1
	run -0 cached
	for flag in --model=openai/gpt-5.2 --effort=low --max-output-tokens=99 --no-tools --plugin=todo \
		--append-system-prompt=x --check=true "--base-url=$AGENT_BASE_URL/other"; do
		run -0 cached "$flag"
		equal "$flag $(request_count)" "$flag $((++count))"
	done
	AGENT_API_KEY=sk-another-key-0123456789 run -0 cached --timeout 1h --session other
	equal "$(request_count)" "$count"
	export -n AGENT_API_KEY AGENT_BASE_URL
	run -3 cached
	contains "$output" OPENAI_API_KEY
}

@test "entries are private, unless a group shares the directory" {
	serve "$(says ok)"
	modes() {
		agent --no-tools --cache "$1" >/dev/null
		stat -c %a "$1" "$1"/?? "$1"/??/*.reply | xargs
	}
	umask 002
	equal "$(modes new)" '700 700 600'
	mkdir -m 755 plain
	equal "$(modes plain)" '755 700 600'
	mkdir -m 775 writable
	equal "$(modes writable)" '775 770 660'
	mkdir -m 2775 team
	equal "$(modes team/cache)" '2770 2770 660'
}

@test "only whole replies are stored" {
	local reply
	for reply in '{"text": "half", "finish": null}' '{"text": "half", "finish": "length"}' \
		'{"text": "half", "finish": "content_filter"}' '{"text": ""}' '{"status": 500}'; do
		serve "$reply"
		run -4 cached --retries 0 --no-tools
		equal "$(entry_count)" 0
	done
	serve '{"text": "half", "finish": null, "headers": {"retry-after-ms": "1"}}' "$(says whole)"
	run -0 cached
	run -0 cached
	equal "$(events result .output) $(request_count)" 'whole 2'
}

@test "a run that fails by its replies leaves none, so the next one can do better" {
	serve "$(runs true)" "$(calls give_up '{"reason": "no"}')" "$(runs true)" "$(says untried)" \
		"$(runs true)" "$(runs 'sleep 100')" "$(runs true)" "$(runs false)" "$(runs 'touch a')" "$(says ok)"
	run -1 cached
	run -1 cached --check 'test -e a' --max-fixes 0
	run -6 cached --timeout 4s
	run -7 cached --max-steps 2
	equal "$(entry_count) $(request_count)" '0 8'
	run -0 cached
	rm a
	# The hits of a success go too, once they lead to a failure.
	run -7 cached --max-steps 1
	run -0 cached
	equal "$(request_count)" 11
}

@test "an outage keeps the steps that were paid for" {
	serve "$(runs 'echo 1')" "$(runs 'echo 2')" '{"status": 402}' "$(says ok)"
	run -75 cached
	run -0 cached
	equal "$(events result .reused) $(request_count)" '2 4'
}

@test "a reply on which the server chokes is asked for again" {
	serve "$(runs 'echo good')" "$(runs 'echo poison')" '{"status": 500}' "$(runs 'echo better')" "$(says ok)"
	run -4 cached --retries 0
	run -0 cached
	equal "$(events tool_result .content | xargs) $(request_count)" 'good better 5'
}

@test "an answer that agent-validate rejects, or agent-cache is told to forget, is asked for again" {
	echo '{"type": "integer"}' >schema.json
	serve "$(says '"one"')" "$(says 1)" "$(says 2)"
	run -4 agent-validate schema.json < <(ask number)
	ask number | agent-validate schema.json >first.jsonl
	equal "$(ask number | agent-render) $(request_count)" '1 2'
	agent-cache forget first.jsonl
	equal "$(ask number | agent-render)" 2
	run -4 agent-cache forget - </dev/null
	contains "$output" 'has no result'
}

@test "forget removes nothing but entries, whatever the stream names" {
	mkdir -p "$T/cache/ab"
	touch "$T/cache/ab/"{mine,ab}.reply
	jq -cn --arg folder "$T/cache" '{type: "result", status: "succeeded", exit_code: 0,
		cache: {$folder, keys: ["ab", "ab/../mine", 7]}}' | agent-cache forget -
	equal "$(entry_count)" 2
}

@test "kill -9 keeps the steps that were outlived, and not the reply that hung" {
	serve "$(runs 'echo 1')" "$(runs "$(lingering)")" '{"text": "half", "finish": null, "then": "hang"}' "$(says ok)"
	local moment
	for moment in 'test -e started' 'has_requests 3'; do
		agent-run --cache "$T/cache" < <(agent-prompt -m hi) >/dev/null 3>&- &
		# shellcheck disable=SC2086 # a command and its arguments
		eventually $moment
		kill -9 $!
		wait $! || true
		equal "$(entry_count)" 1
	done
	run -0 cached
	equal "$(events result .reused) $(request_count)" '1 4'
}

@test "an entry that is cut, edited, misplaced or no file is a miss, and is replaced" {
	serve "$(says right)"
	ask other >/dev/null
	cp "$(entries)" other
	rm "$(entries)"
	ask hi >/dev/null
	local entry damage count=2
	entry=$(entries)
	cp "$entry" good
	# shellcheck disable=SC2016 # for eval
	for damage in 'touch "$entry"' 'head -c 150 good >"$entry"' 'sed s/right/wrong/ good >"$entry"' \
		'cp other "$entry"' 'sed "s/\"v\":1/\"v\":2/" good >"$entry"' 'mkfifo "$entry"' 'ln -s "$PWD/good" "$entry"'; do
		rm "$entry"
		eval "$damage"
		equal "$damage: $(ask hi | agent-render) $(request_count)" "$damage: right $((++count))"
		cmp good "$entry"
	done
}

@test "under make -j, with pruning going on, every job gets a whole reply" {
	serve "$(says "$(seq -s ' ' 5000)")"
	# shellcheck disable=SC2016 # for make
	printf '%s\n' 'all: $(foreach task,a b c,$(foreach n,1 2 3 4 5 6,$(task).$n)) prune' \
		'prune: ; mkdir -p cache; for _ in 1 2 3 4 5 6; do agent-cache prune cache --max-size 0 || exit; done' \
		'a.% :: ; $(ask)' 'b.% :: ; $(ask)' 'c.% :: ; $(ask)' \
		'ask = agent-prompt -m $(basename $@) | agent-run --no-tools --cache cache | agent-render -o $@' >Makefile
	run -0 --separate-stderr make -sj
	equal "$stderr$(sort [abc].? | uniq -c | xargs)" "18 $(seq -s ' ' 5000)"
	rm [abc].?
	make -sj {a,b,c}.1
	local count
	count=$(request_count)
	make -sj {a,b,c}.{2,3}
	equal "$(request_count) $(find cache -name '*draft*')" "$count "
}

@test "tools cannot change a cache in the workspace, and neither grep nor git finds it" {
	git init -q
	serve "$(runs 'echo needle')" "$(calls grep '{"pattern": "needle"}' run_command '{"command": "touch cache/x; git status --short"}')" "$(says ok)"
	AGENT_SANDBOX_TIER=namespaces run -0 agent --cache cache
	contains "$(events tool_result .content)" 'Read-only'
	AGENT_SANDBOX_TIER=namespaces run -0 agent --cache cache
	equal "$(request_count) $(git status --short)" '3 '
}

@test "a cache that takes no replies is a warning, and one that cannot be opened is exit 2" {
	serve "$(says ok)"
	ask hi >/dev/null
	local shard
	shard=$(dirname "$(entries)")
	rm -r "$shard"
	ln -s "$PWD" "$shard"
	run -0 --separate-stderr ask hi
	contains "$stderr" 'takes no new replies'
	equal "$(ls)" ''
	touch file
	run -2 agent --cache file
	contains "$output" '--cache: '
	run -2 agent --cache ''
	equal "$(request_count)" 2
}

@test "the turns of a session hit, whether from agent-exec or --duplex" {
	serve "$(says one)" "$(says two)"
	duplex --cache "$T/cache"
	send "$(user a)" "$(user b)"
	await result 2
	hang_up
	duplex --cache "$T/cache" --no-session
	send "$(user a)" "$(user b)"
	await result 2
	hang_up
	equal "$(seen result '[.output, .reused]') $(request_count)" '["one",1] ["two",1] 2'
	serve "$(says one)" "$(says two)"
	for _ in first second; do
		equal "$(agent-exec --cache "$T/cache" a) $(agent-exec --cache "$T/cache" --continue b)" 'one two'
	done
	equal "$(request_count)" 2
}

@test "a failed turn of --duplex leaves the turns before it" {
	serve "$(says one)" "$(runs true)" "$(calls give_up '{}')"
	duplex --cache "$T/cache"
	send "$(user a)" "$(user b)"
	await result 2
	hang_up 1
	equal "$(entry_count)" 1
}

@test "a resumed journal adds to what its first run stored" {
	serve "$(runs 'echo 1')" '{"status": 402}' "$(says ok)"
	run -75 cached --journal "$T/journal"
	run -0 cached --journal "$T/journal"
	run -0 cached --journal "$T/journal"
	equal "$(events result .reused) $(request_count)" '2 3'
}

@test "compactions and notices of limits come at the same steps, and summaries are hits too" {
	mapfile -t REPLIES < <(jq -cn 'range(14) | {text: ("word " * 200), calls: [["run_command", {command: "echo \(.)"}]], usage: null}')
	serve "${REPLIES[@]}" "$(says ok)"
	run -0 cached --context-window 3000
	contains "$(events compaction .method)" drop
	local first count
	first=$(conversation) count=$(request_count)
	run -0 cached --context-window 3000
	equal "$(conversation) $(request_count)" "$first $count"
	serve "$(runs 'echo 1')" "$(runs 'echo 2')" "$(says ok)"
	run -0 cached --max-total-tokens 60
	contains "$(conversation)" 'near its limit'
	run -0 cached --max-total-tokens 60
	equal "$(request_count)" 3
}

@test "a request that overflowed is made again, and all else hits" {
	serve "$(runs 'seq 500')" "$(runs 'seq 501')" "$(runs 'seq 502')" "$OVERFLOW" "$(says ok)" "$OVERFLOW"
	run -0 cached
	run -0 cached
	equal "$(events result .reused) $(request_count)" '4 6'
}

@test "a delegate's replies are cached, and stand or fall with its parent's" {
	serve "$(calls delegate '{"task": "look"}')" "$(says found)" "$(says ok)"
	run -0 cached --plugin delegate
	run -0 cached --plugin delegate
	equal "$(events result '[.reused, .saved.output_tokens, (.cache.keys | length)]') $(request_count)" '[3,15,3] 3'
	serve "$(calls delegate '{"task": "look"}')" "$(says misleading)" "$(calls give_up '{}')"
	rm -r "$T/cache"
	run -1 cached --plugin delegate
	equal "$(entry_count)" 0
}

@test "prune removes the least recently used, down to a size or an age, and nothing else" {
	serve "$(says ok)"
	local task size days=9
	for task in a b c d; do
		touch -d "$((days--)) days ago" "$T/cache"/*/"$(ask $task | jq -r '.cache.keys[0] // empty').reply"
	done
	ask a >/dev/null
	size=$(($(agent-cache stats "$T/cache" --json | jq .bytes) / 4))
	local entry
	entry=$(entries | head -1)
	touch "${entry%.reply}.draft-1111111111111111"
	touch -d '2 days ago' "${entry%.reply}.draft-0000000000000000" "$entry.mine"
	run -0 agent-cache prune "$T/cache" --max-size 0 --dry-run
	[[ $output == 'would remove 4 replies, '*'; would keep 0 replies, 0.0K' ]]
	equal "$(agent-cache prune "$T/cache" --max-size $((3 * size)) --json | jq -c '[.replies, .removed_replies]')" '[3,1]'
	contains "$(agent-cache prune "$T/cache" --older-than 156h --max-size 1.5GiB)" 'removed 1 reply'
	contains "$(agent-cache stats "$T/cache")" '2 replies, '
	ask a >/dev/null
	ask d >/dev/null
	equal "$(request_count)" 4
	equal "$(find "$T/cache" -name '*.draft-*' -o -name '*.mine' | sed 's/.*\.//' | sort | xargs)" 'draft-1111111111111111 mine'
}

@test "agent-cache refuses what it does not understand" {
	mkdir cache
	local words
	for words in '' stats 'stats missing' 'prune cache' 'stats cache --max-size 1M' 'forget missing' \
		'prune cache --max-size '{-1,M,1X,1.2.3,'1,5G',1e3} 'prune cache --older-than 3'; do
		# shellcheck disable=SC2086 # several words
		run -2 agent-cache $words
	done
}

@test "an entry of the first release still hits" {
	cp -R "$ROOT/tests/samples/cache-1" "$T/cache"
	run -0 agent --cache "$T/cache" --model compat/sample --base-url http://127.0.0.1:1/v1 --no-tools --system-prompt 'Greet.'
	equal "$(events result '[.output, .saved.input_tokens]')" '["Hello.",10]'
}
