# Agents as build steps, for GNU Make 4 and bash 5.1. agentpipe-make(7) is the manual.
#
#	include agentpipe/agent.mk
#	notes/%.md: src/%.c
#		$(call agent,describe.prompt,$<)
#
# $(call agent,TASK[,FILES[,AGENT-PROMPT-FLAGS]]) makes the target from the model's answer, or a
# .patch from its changes to a private copy. Whatever the run read becomes a prerequisite.

ifndef agent

# For all targets or for one:
#   AGENT_MODEL       and AGENT_BASE_URL, as in the environment
#   AGENT_CHECK       a command that must pass
#   AGENT_MAY_CHANGE  paths or globs of its tests that the job may change
#   AGENT_HELD_OUT    a directory of tests that the model never sees
#   AGENT_FLAGS       more flags for agent-run, as shell words
#   AGENT_BUDGET      a file of limits that the runs share
#   AGENT_REPLAY      a copy of $(AGENT_STATE)/journals to answer from, in place of a model
AGENT_FORMAT ?= $(if $(filter %.patch,$@),patch,text)
AGENT_CACHE ?= $(AGENT_STATE)/cache
# Only before the include:
AGENT_STATE ?= .agent-make

ifneq ($(words $(AGENT_STATE)),1)
$(error AGENT_STATE must name one directory, with no space in it)
endif

%.md: %.prompt
	$(call agent,$<)

%.json: %.prompt %.schema.json
	$(call agent,$<,,$(call agent_flag,schema,$*.schema.json))

%.patch: %.prompt
	$(call agent,$<)

define agent_newline


endef

# Any text as one shell word. A newline would end the recipe's line, so it is taken from IFS.
agent_hash := \#
agent_quote = '$(subst $(agent_newline),'"$${IFS$(agent_hash)??}"',$(subst ','\'',$1))'
agent_flag = $(if $2,--$1=$(call agent_quote,$2))
# Make exports only what came from the environment or its command line.
agent_export = $(if $(filter file override,$(origin $1)),$1=$(call agent_quote,$($1)))
# A list is split at its spaces, but $< is known to be one name.
agent_files = $(if $(subst $<,,$1)$(subst $1,,$<), \
	$(foreach name,$1,$(call agent_flag,file,$(name))),$(call agent_flag,file,$1))

# A make in the sandbox must find this file too, but must not get our other flags.
agent_include = $(patsubst %/agentpipe/agent.mk,-I%,$(filter %/agentpipe/agent.mk,$(abspath $(MAKEFILE_LIST))))

# Make passes SIGTERM to its own child alone, so each shell hands it on, and waits.
agent = @trap 'kill $$! 2>/dev/null; wait; exit 130' INT TERM HUP; GNUMAKEFLAGS=$(call agent_quote,$(agent_include)) \
	$(call agent_export,AGENT_MODEL) $(call agent_export,AGENT_BASE_URL) bash -c "$$agent_script" agent.mk \
	$(call agent_quote,$@) $(call agent_quote,$(AGENT_STATE)) $(call agent_quote,$(AGENT_FORMAT)) \
	$(call agent_quote,$(AGENT_REPLAY)) '$(findstring s,$(firstword -$(MAKEFLAGS)))' \
	$(call agent_quote,$1) $(call agent_files,$2) $3 -- \
	$(call agent_flag,check,$(AGENT_CHECK)) $(call agent_flag,held-out,$(AGENT_HELD_OUT)) \
	$(foreach pattern,$(AGENT_MAY_CHANGE),$(call agent_flag,may-change,$(pattern))) \
	$(if $(AGENT_REPLAY),,$(call agent_flag,cache,$(AGENT_CACHE)) $(call agent_flag,budget,$(AGENT_BUDGET))) \
	$(AGENT_FLAGS) & wait $$!

# Make passes this on as it stands, in the environment.
define agent_script
set -eu
target=$1 state=$2 format=$3 replay=$4 silent=$5 task=$6
shift 6
prompt_flags=() run_flags=(--sandbox readonly) render_flags=(--progress)
while [[ $1 != -- ]]; do prompt_flags+=("$1") && shift; done
shift

# The depfile's name must be one that make can include.
if (LC_ALL=C && [[ $target =~ ^[A-Za-z0-9_][A-Za-z0-9_./-]{0,199}$ ]]); then
	name=${target//\//+}
else
	name=$(printf %s "$target" | sha256sum | cut -c 1-32)
fi
journal=$state/journals/$name.jsonl depfile=$state/$name.d
mkdir -p -- "$state/journals" "$(dirname -- "$target")"
[[ -e $state/.gitignore ]] || echo '*' >"$state/.gitignore"
realpath -m --relative-to=. -- "$target" | sed 's|\\|\\b|g; s| |\\s|g; s|%|\\p|g' >"$state/$name.target"

[[ $format != patch ]] || run_flags=(--scratch)
[[ -z $replay ]] || run_flags+=(--replay "$replay/$name.jsonl")
[[ -z $silent ]] || render_flags=()

# Whole lines, each under its target's name. The labeller ends after every stage has.
exec 2> >(trap '' TERM HUP && while IFS= read -r line; do printf '%s: %s\n' "$target" "$line"; done >&2)
labeller=$!
trap 'trap "" TERM HUP; exec 2>&-; wait "$labeller"' EXIT

exec {events}< <(exec agent-run --track-reads --no-deltas --journal "$journal" "${run_flags[@]}" "$@" \
	< <(exec agent-prompt "${prompt_flags[@]}" -- "$task" </dev/null))
run=$!
trap 'kill "$run" 2>/dev/null || true; exit 130' TERM HUP
agent-render "${render_flags[@]}" --format "$format" --output "$target" --depfile "$depfile" <&"$events" &
exec {events}<&-
wait $!

# A grep -r reads our own files too, and they change with every run.
ours=$(realpath --relative-to=. -- "$state")/ awk '
	index($0, "  " ENVIRON["ours"]) == 1 { if (!/\\$/) print ""; next }
	index($0, ENVIRON["ours"]) != 1' <"$depfile" >"$depfile.new"
mv -- "$depfile.new" "$depfile"

# A run takes minutes. Dated from its start, the target is out of date if a file changed meanwhile.
began=$(sed -n '1{s/^[^[]*"ts":\([0-9]*\)\([0-9]\{3\}\),.*/\1.\2/p;q}' "$journal")
touch -d "@$began" -- "$target"
rm -f -- "$journal".[0-9]*
endef
export agent_script := $(value agent_script)

# For the depfiles: what agents make is no new file in a directory that one of them has listed.
# Each NAME.target holds a target's name, with the escapes that a depfile's lists use.
unexport agent_targets agentpipe_outputs
agent_with_parents = $(if $1,$1 $(call agent_with_parents,$(filter-out .,$(patsubst %/,%,$(dir $1)))))
agent_targets := $(shell cat -- $(call agent_quote,$(AGENT_STATE))/*.target 2>/dev/null || true)
agentpipe_outputs := $(call agent_with_parents,$(agent_targets)) \
	$(foreach state,$(patsubst $(CURDIR)/%,%,$(abspath $(AGENT_STATE))),$(state) $(state)/%)

# The depfiles' rules are not to become the default goal.
agent_goal := $(.DEFAULT_GOAL)
include $(wildcard $(AGENT_STATE)/*.d)
.DEFAULT_GOAL := $(agent_goal)

endif
