#!/usr/bin/env bash
# Runs the action's command, sets its outputs, writes the job summary, and exits as the command did.
# shellcheck source=contrib/action/common.sh
. "${0%/*}/common.sh"

work=$(mktemp -d "$RUNNER_TEMP/agentpipe-XXXXXX")
out=$work/out
mkdir "$out"

arguments=(${CHECK:+"--check=$CHECK"})
while read -r line; do
	[[ -z $line ]] || arguments+=("$line")
done <<<"${ARGS//$'\r'/}"

# A runner has no git identity, and without one the model could not commit.
run_model() {
	env ${MODEL:+"AGENT_MODEL=$MODEL"} \
		GIT_{AUTHOR,COMMITTER}_NAME=agentpipe GIT_{AUTHOR,COMMITTER}_EMAIL=agentpipe@localhost \
		agent-exec "$@" --progress --diagnostics-dir "$work/run" -o "$out/answer.txt" "${arguments[@]}"
}

run_command() {
	[[ -z $API_KEY ]] || export AGENT_API_KEY=$API_KEY
	case $COMMAND in
	task) run_model --output-format mbox --input - <<<"$TASK" >"$out/changes.mbox" ;;
	review) run_model review </dev/null ;;
	prove) agent-prove "${arguments[@]}" -- "$PATCH" >/dev/null ;;
	*) die "command is task, review or prove, not $COMMAND" ;;
	esac
}

# Prints a field of the run's result. There is none for prove, or after a bad flag.
result() {
	[[ ! -e $work/run/events.jsonl ]] || tail -n 1 "$work/run/events.jsonl" | jq -r "$1 // empty"
}

write_summary() {
	echo "### agentpipe $COMMAND: $status"
	echo
	result '(.usage | select(.input_tokens) | "\(.input_tokens) tokens in, \(.output_tokens) out" +
		(if .cost_usd then ", $\(.cost_usd)" else "" end) + "\n")'
	[[ ! -s $out/answer.txt ]] || as_code "$out/answer.txt"
	[[ $mbox ]] || return 0
	git -C "$work" apply --stat "$mbox" >"$work/files" 2>/dev/null || return 0
	as_code "$work/files"
}

[[ $COMMAND != review ]] || echo "::add-matcher::$(realpath "${0%/*}")/matcher.json"
stop_commands
exit_code=0
{ run_command 2>&1 >&3 3>&- | tee "$work/stderr"; } 3>&1 || exit_code=$?

status=$(result .status) mbox=''
if ((exit_code == 0)); then
	status=succeeded
	[[ ! -s $out/changes.mbox ]] || mbox=$out/changes.mbox
else
	# A review has succeeded even when its findings fail the step.
	[[ ${status:-succeeded} != succeeded ]] || status=failed
	[[ -s $out/answer.txt ]] || result .error.message >"$out/answer.txt"
	[[ -s $out/answer.txt ]] || tail -n 20 "$work/stderr" >"$out/answer.txt"
fi
touch "$out/answer.txt"

set_output status "$status"
set_output answer "$(excerpt "$out/answer.txt")"
set_output patch "$mbox"
set_output patch-sha256 "${mbox:+$(sha256 "$mbox")}"
set_output cost "$(result .usage.cost_usd)"
set_output directory "$out"
write_summary >>"$GITHUB_STEP_SUMMARY"
exit "$exit_code"
