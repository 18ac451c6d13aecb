#!/usr/bin/env bats
# Replies that are no answer, and a stronger model that takes over.
load helpers

GIVES_UP='{"calls": [["give_up", {"reason": "too hard"}]]}'
models_asked() { jq -r .body.model "$T/server/requests" | xargs; }

@test "a reply that only announces a step is sent back, and the work gets done" {
	serve "$(runs ls)" "$(says 'I see. Now let me create the file:')" "$(runs 'touch made')" \
		"$(says $'I will add more.\n<function=run_command>\n<parameter=command>')" "$(runs 'touch more')" "$(says finished)"
	run -0 agent
	equal "$(events result .output) $(echo *)" 'finished made more'
}

@test "a model that only ever announces fails, after two reminders" {
	serve "$(runs ls)" "$(says 'Next I will run the tests.')"
	run -4 --separate-stderr agent
	equal "$(events result .error.code) $(request_count)" 'EMPTY_RESPONSE 4'
}

@test "such a sentence is still the answer to a question" {
	serve "$(says 'Let me check the file.')"
	run -0 agent --no-tools
	equal "$(request_count)" 1
	run -0 agent
	equal "$(events result .output)" 'Let me check the file.'
}

@test "a recording that took an announcement for the answer still plays" {
	serve "$(says finished)"
	agent >"$T/first"
	sed 's/"finished"/"Now let me create the file:"/' "$T/first" >"$T/recording"
	run -0 agent --replay "$T/recording"
	equal "$(events result .output)" 'Now let me create the file:'
}

@test "--escalate-to takes over when the model gives up, and the result has each model's usage" {
	serve '{"calls": [["give_up", {"reason": "too hard"}], ["run_command", {"command": "touch no"}]]}' \
		"$(runs 'touch made')" "$(says finished)"
	run -0 agent --escalate-to compat/strong
	equal "$(models_asked) $(ls)" 'scripted strong strong made'
	contains "$(request 2 '.messages[-1].content')" 'too hard'
	equal "$(events escalation '[.model, .code]')" '["compat/strong","GAVE_UP"]'
	equal "$(events result '[.model, .models[].model]')" '["compat/strong","compat/scripted","compat/strong"]'
	equal "$(events result '[.models[].usage.input_tokens] | .[1] / .[0]')" 2
	equal "$(events result '([.models[].usage.input_tokens] | add) == .usage.input_tokens')" true
}

@test "--escalate-to takes over when the fixes run out, with the last failure and new fixes" {
	serve "$(says one)" "$(says two)" "$(says three)" "$(runs 'touch made')" "$(says finished)"
	run -0 agent --escalate-to compat/strong --max-fixes 1 --check 'ls made'
	equal "$(models_asked)" 'scripted scripted strong strong strong'
	contains "$(request 3 '.messages[-1].content')" 'cannot access'
}

@test "--escalate-to takes over from a loop, once" {
	serve "$(runs true)"
	run -7 agent --escalate-to compat/strong
	equal "$(jq -r .body.model "$T/server/requests" | uniq -c | xargs)" '6 scripted 6 strong'
}

@test "a limit is no reason to escalate, and a bad stronger model is refused at the start" {
	serve "$(runs true)"
	run -7 agent --escalate-to compat/strong --max-steps 1
	run -3 agent --escalate-to absent/strong
	contains "$output" --escalate-to
	equal "$(models_asked)" scripted
}

@test "an escalated run resumes with the stronger model, and replays" {
	serve "$GIVES_UP" "$(runs true)" "$(says finished)"
	run -7 agent --escalate-to compat/strong --journal "$T/journal" --max-steps 2
	run -0 agent --escalate-to compat/strong --journal "$T/journal"
	equal "$(models_asked)" 'scripted strong strong'
	serve "$GIVES_UP" "$(says finished)"
	agent --escalate-to compat/strong >"$T/recording"
	stop_server
	run -0 agent --escalate-to compat/strong --replay "$T/recording"
	equal "$(events result .output)" finished
}
