unexport agentpipe_patterns agentpipe_then agentpipe_now agentpipe_changed
agentpipe_temporary := . .. .git .DS_Store .agentpipe-% .\#% \#%\# %~ %.swp %.swo %.swx 4913 \
	%___jb_tmp___ %___jb_old___
agentpipe_escape = $(subst %,\p,$(subst $() ,\s,$(subst \,\b,$1)))
agentpipe_now := $(call agentpipe_escape, $(wildcard $(agentpipe_patterns)))
agentpipe_now := $(if $(agentpipe_patterns),$(subst \s/././, /,$(subst \s././, ,$(agentpipe_now))))
agentpipe_changed := $(filter-out $(agentpipe_then),$(agentpipe_now)) \
	$(filter-out $(agentpipe_now),$(agentpipe_then))
agentpipe_changed := $(strip $(foreach name, \
	$(filter-out $(agentpipe_own) $(agentpipe_outputs),$(agentpipe_changed)), \
	$(if $(filter $(agentpipe_temporary),$(notdir $(name))),,$(name))))
agentpipe_changed := $(if $(agentpipe_changed),$(filter-out $(shell \
	git ls-files -zoi --exclude-standard --directory :/ 2>/dev/null | \
	LC_ALL=C sed -z 's|/$$||; s|\\|\\b|g; s| |\\s|g; s|%|\\p|g' | tr '\0' ' '), \
	$(agentpipe_changed)))
