# Has an agent describe each source file of the repository in the current directory, and joins the
# pages as notes/all.md. After an edit, only the agents that read the edited file run again.
# Usage: make -f PATH/TO/Makefile -j4 [SOURCES='src/a.c src/b.c']
here := $(dir $(lastword $(MAKEFILE_LIST)))
include $(here)../../agent.mk

SOURCES ?= $(shell git ls-files '*.c')
PAGES := $(patsubst %,notes/%.md,$(wildcard $(SOURCES)))
AGENT_FLAGS = --max-steps 20 --timeout 30m

# Joined every time, since a source may have gone.
.PHONY: all
all: $(PAGES)
	@$(if $(PAGES),,$(error there is no source file; set SOURCES))
	@awk 'FNR == 1 { printf "%s# %s\n\n", (NR > 1 ? "\n" : ""), substr(FILENAME, 7, length(FILENAME) - 9) } 1' \
		$(foreach page,$(PAGES),$(call agent_quote,$(page))) >notes/all.new
	@mv notes/all.new notes/all.md

$(PAGES): notes/%.md: % | notes/.gitignore
	$(call agent,$(here)describe.prompt,$<)

# What git ignores, the model's searches pass over. So no page comes to depend on another.
notes/.gitignore:
	@mkdir -p notes && echo '*' >$@
