agentpipe_temporary := . .. .git .DS_Store .agentpipe-% .\#% \#%\# %~ %.swp %.swo %.swx 4913 \
	%___jb_tmp___ %___jb_old___
agentpipe_now := $(wildcard $(agentpipe_patterns))
agentpipe_changed := $(filter-out $(subst %,\%,$(agentpipe_then)),$(agentpipe_now)) \
	$(filter-out $(subst %,\%,$(agentpipe_now)),$(agentpipe_then))
agentpipe_changed := $(strip $(foreach name, \
	$(filter-out $(subst %,\%,$(agentpipe_own)) $(agentpipe_outputs),$(agentpipe_changed)), \
	$(if $(filter $(agentpipe_temporary),$(notdir $(name))),,$(name))))
agentpipe_changed := $(if $(agentpipe_changed),$(filter-out $(patsubst %/,%,$(shell \
	git -c core.quotePath=false ls-files -oi --exclude-standard --directory :/ 2>/dev/null || true)), \
	$(agentpipe_changed)))
