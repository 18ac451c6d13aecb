# The project's own build, linked so that it runs from anywhere on its own libraries. `make bundle`
# reads this with a BUILD of its own, and with OUT as the directory for what is published.
include GNUmakefile

HERE = contrib/bundle
RUNTIME = $(BUILD)/lib/agentpipe/runtime
LIBRARIES ?= $(BUILD)/libraries
ARCHIVE = $(OUT)/$(RELEASE)-linux-$(shell uname -m).tar.gz
override PREFIX = $(BUILD)/$(RELEASE)
override DESTDIR =
export SOURCE_DATE_EPOCH ?= $(shell dpkg-parsechangelog -l contrib/debian/changelog -S Timestamp)

# A build ID would cover the debugging information, which names the checkout's directory.
override LDFLAGS += -L$(LIBRARIES)/cjson \
	-Wl,--exclude-libs,ALL,--build-id=none,-z,pack-relative-relocs
# These are one file; see shared_main.c.
SHARED_NAMES = run tools session render
SHARED = $(BUILD)/obj/shared-program
EXECUTABLES = $(SHARED) $(PROGRAMS)

$(BUILD)/obj/shared/%.o: $$(call objects,cmd/$$*/*.c)
	@mkdir -p $(@D)
	$(call show,LINK)$(CC) -r -o $@ $^
	@objcopy --redefine-sym main=$*_main --keep-global-symbol=$*_main $@

$(SHARED): $(call objects,$(HERE)/shared_main.c) $(SHARED_NAMES:%=$(BUILD)/obj/shared/%.o) $(LIBRARY)
	$(LINK) -o $@ $(filter %.o,$^) $(LIBRARY) $(ARCHIVES) $(LIBS)

$(SHARED_NAMES:%=$(BUILD)/bin/agent-%): $(SHARED)
	@mkdir -p $(@D) && ln -f $(SHARED) $@

# Unlike RUNPATH, RPATH comes before the user's LD_LIBRARY_PATH, and holds for plugins too.
$(EXECUTABLES): private override LDFLAGS += -pie -Wl,--no-dynamic-linker,--entry=bundle_start \
	-Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/agentpipe/runtime' \
	-Wl,--export-dynamic-symbol=agentpipe_runtime,--wrap=setlocale,--wrap=newlocale
$(EXECUTABLES): $(call objects,$(HERE)/start.c $(HERE)/locale.c)
$(filter %.so,$(PLUGINS)): private LIBS := $(filter %/libunistring.a,$(ARCHIVES)) $(LIBS)
$(BUILD)/$(PLUGIN_DIR)/web_fetch/web_fetch.so: $(call objects,$(HERE)/charsets.c)
$(EXECUTABLES) $(filter %.so,$(PLUGINS)) $(BUILD)/bench/instant-server: \
	private .EXTRA_PREREQS = $(BUILD)/contents $(HERE)/bundle.mk
$(call objects,$(HERE)/start.c): override CFLAGS += -ffreestanding -fno-stack-protector

.PHONY: runtime unstage archive archive-wheel
# Comes first, in a run of its own. Each script does nothing if its work is up to date.
runtime:
	@$(HERE)/libraries $(LIBRARIES)
	@CC='$(CC)' $(HERE)/runtime $(LIBRARIES) $(RUNTIME) $(BUILD)/contents

unstage:
	@rm -rf $(PREFIX)
install: unstage
.SILENT: install

archive: install
	@LIBRARIES=$(LIBRARIES) $(HERE)/pack $(BUILD) $(RELEASE) $(ARCHIVE)

archive-wheel: archive
	@python3 $(HERE)/wheel.py $(ARCHIVE)
