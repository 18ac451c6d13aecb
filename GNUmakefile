# The build tree has the shape of an installed one: programs find their plugins beside them.
VERSION = 1.0.0
PREFIX ?= /usr/local
BUILD ?= build
ZSH_COMPLETIONS ?= share/zsh/site-functions
JOBS ?= $(shell nproc)

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection
LDFLAGS ?= -Wl,-z,relro,-z,now
WERROR ?= -Werror
WARNINGS = -Wall -Wextra $(WERROR) -Wshadow -Wconversion -Wformat=2 -Wvla -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	-Wno-missing-field-initializers
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# libcurl and libarchive are not here: they are loaded on first use.
# A program keeps only what it calls.
PACKAGES = libcjson libseccomp libpcre2-8 libmd libxml-2.0 liburiparser
PREPROCESS := -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -iquote lib -iquote cmd -iquote plugins \
	-Iplugins/include \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) libcurl libarchive))
LIBS := -Wl,--as-needed,--gc-sections $(shell pkg-config --libs $(PACKAGES)) -lunistring -ledit
# A pipeline starts four programs, and each shared library costs each of them time. So these small
# ones go into the programs where the system has their archives. Packagers can set STATIC to nothing.
STATIC ?= seccomp pcre2-8 md unistring
ARCHIVES := $(wildcard $(foreach name,$(STATIC),$(shell $(CC) -print-file-name=lib$(name).a)))
COMPILE = $(call show,CC)$(CC) $(PREPROCESS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) \
	-fPIC -fvisibility=hidden -ffunction-sections -fdata-sections
LINK = $(call show,LINK)$(CC) $(CFLAGS) $(LDFLAGS)

# Starts a recipe line: prints a short line in place of the command, unless V=1 or make has -s.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
show = $(if $(filter 1,$(V))$(SILENT),,@printf '  %-5s %s\n' $1 $(@:$(BUILD)/%=%);)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))
PLUGIN_DIR = lib/agentpipe/plugins
PLUGIN_NAMES = $(patsubst plugins/%/plugin.json,%,$(wildcard plugins/*/plugin.json))

LIBRARY = $(BUILD)/obj/libagentpipe.a
PLUGIN_LIBRARY = $(BUILD)/obj/libplugins.a
# Unit tests and fuzz targets also call the programs' private code.
TEST_LIBRARIES = $(BUILD)/obj/libprograms.a $(PLUGIN_LIBRARY) $(LIBRARY)
PROGRAM_NAMES = $(patsubst cmd/%/main.c,agent-%,$(wildcard cmd/*/main.c))
PROGRAMS = $(PROGRAM_NAMES:%=$(BUILD)/bin/%)
PLUGINS = $(foreach name,$(PLUGIN_NAMES), \
	$(BUILD)/$(PLUGIN_DIR)/$(name)/plugin.json $(BUILD)/$(PLUGIN_DIR)/$(name)/$(name).so)
MANUALS = $(patsubst doc/man/%.scd,$(BUILD)/man/%,$(wildcard doc/man/*.scd))
COMPLETIONS = $(foreach form,bash/% zsh/_% fish/%.fish, \
	$(PROGRAM_NAMES:%=$(BUILD)/completions/$(form)))
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
FUZZ_TARGETS = $(patsubst tests/fuzz/seeds/%,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/seeds/*))
FUZZ_MAIN = $(BUILD)/obj/tests/fuzz/mutate.o
FUZZ_SECONDS ?= 600
WITH_PROGRAMS = PATH="$(abspath $(BUILD))/bin:$$PATH"
IN_BUNDLE = +@$(MAKE) --no-print-directory -f contrib/bundle/bundle.mk BUILD=$(BUILD)/bundle OUT=$(BUILD)

.PHONY: all programs test-programs check check-fast check-live check-interop demo bench
.PHONY: fuzz fuzz-targets soak eval install dist deb bundle-runtime bundle wheel bench-build clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: programs $(MANUALS) $(COMPLETIONS) $(BUILD)/agentpipe.pc
programs: $(PROGRAMS) $(PLUGINS)
test-programs: programs $(UNIT_TESTS) fuzz-targets
fuzz-targets: $(FUZZ_TARGETS)

# Files that EMBED takes in are not seen by -MMD.
embedded = $(wildcard schemas/*.json) \
	$(filter-out %.c %.h,$(wildcard $(dir $1)*.* $(dir $1)*/*.* $(dir $1)*/*/*.*))

$(BUILD)/obj/%.o: %.c $$(if $$(findstring EMBED,$$(file <$$*.c)),$$(call embedded,$$*))
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# The directories are prerequisites, so that a file that was removed leaves the archive.
$(LIBRARY): $(call objects,lib/*/*.c) $(wildcard lib/*/)
$(PLUGIN_LIBRARY): $(call objects,plugins/common/*.c) plugins/common/
$(BUILD)/obj/libprograms.a: $(filter-out %/main.o,$(call objects,cmd/*/*.c)) $(wildcard cmd/*/)
$(TEST_LIBRARIES):
	@rm -f $@
	$(call show,AR)$(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/bin/agent-%: $$(call objects,cmd/$$*/*.c) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(ARCHIVES) $(LIBS)

$(BUILD)/$(PLUGIN_DIR)/%.so: $$(call objects,plugins/$$(*D)/*.c) $(PLUGIN_LIBRARY) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^ $(LIBS)

$(BUILD)/$(PLUGIN_DIR)/%.json: plugins/%.json
	$(call show,COPY)install -D -m 644 $< $@

$(BUILD)/agentpipe.pc: plugins/include/agentpipe.pc.in GNUmakefile
	@mkdir -p $(@D)
	$(call show,GEN)sed 's/@VERSION@/$(VERSION)/' $< >$@

$(BUILD)/man/%: doc/man/%.scd
	@mkdir -p $(@D)
	$(call show,MAN)scdoc <$< >$@

define complete
@mkdir -p $(@D)
$(call show,GEN)$< --help | awk -v shell=$(notdir $(@D)) -f contrib/completions/generate.awk >$@
endef
$(BUILD)/completions/bash/%: $(BUILD)/bin/% contrib/completions/generate.awk ; $(complete)
$(BUILD)/completions/zsh/_%: $(BUILD)/bin/% contrib/completions/generate.awk ; $(complete)
$(BUILD)/completions/fish/%.fish: $(BUILD)/bin/% contrib/completions/generate.awk ; $(complete)

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(TEST_LIBRARIES)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(filter %.o,$(FUZZ_MAIN)) $(TEST_LIBRARIES)
	@mkdir -p $(@D)
	$(LINK) -o $@ $(filter-out %.o,$(FUZZ_MAIN)) $^ $(LIBS)

check: all test-programs
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test-programs
	tests/run $(BUILD) $(BUILD)/sanitized

# Under two minutes from a clean tree: the unit tests, and one file for each core program.
FAST_TESTS = run done config prompt render tools exec
check-fast: programs $(UNIT_TESTS)
	TESTS='$(FAST_TESTS)' tests/run $(BUILD)

check-live: programs
	$(WITH_PROGRAMS) contrib/with-model bats tests/live

check-interop: all
	$(WITH_PROGRAMS) bats tests/interop

fuzz:
	$(MAKE) BUILD=$(BUILD)/libfuzzer CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		FUZZ_MAIN=-fsanitize=fuzzer fuzz-targets
	tests/fuzz/run $(BUILD)/libfuzzer $(FUZZ_SECONDS) $(TARGETS)

eval: programs
	tests/interop/agents install
	PATH="$(abspath $(BUILD))/bin:$(abspath build)/interop/agents/bin:$$PATH" \
		contrib/with-model contrib/eval/run.py contrib/eval/tasks/held-out/*

soak: programs
	env -i PATH="$(abspath $(BUILD))/bin:/usr/bin:/bin" HOME=/nonexistent \
		unshare --map-root-user --mount python3 tests/soak.py 1 1000
	env -i PATH="$(abspath $(BUILD))/bin:/usr/bin:/bin" python3 -B tests/undo_property.py 1 1000
	env -i PATH="$(abspath $(BUILD))/bin:/usr/bin:/bin" python3 -B tests/provider_soak.py 1 200
	CUT_STRIDE=1 bats -f 'cut at any byte' tests/cli/crash.bats

demo: programs
	$(WITH_PROGRAMS) contrib/with-model contrib/demo/run

# The figures are the bundle's. `make bench-build` measures a build on the system's libraries.
bench: bundle-runtime
	$(IN_BUNDLE) bench-build

bench-build: programs $(BUILD)/bench/instant-server
	$(WITH_PROGRAMS) tests/bench/run $(BUILD)

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)

install: all
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(PROGRAMS) \
		contrib/remote/agent-remote contrib/cluster/agent-batch
	for name in $(PLUGIN_NAMES); do \
		install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(PLUGIN_DIR)/$$name" \
			$(BUILD)/$(PLUGIN_DIR)/$$name/* || exit; \
	done
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include/agentpipe" plugins/include/agentpipe/*.h contrib/agent.mk
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/agentpipe/schemas" schemas/*.json
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/agentpipe" README.md SECURITY.md CHANGELOG.md
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/agentpipe/doc" doc/*.*
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/pkgconfig" $(BUILD)/agentpipe.pc
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/bash-completion/completions" $(BUILD)/completions/bash/*
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(ZSH_COMPLETIONS)" $(BUILD)/completions/zsh/*
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d" $(BUILD)/completions/fish/*
	for page in $(MANUALS); do \
		install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man$${page##*.}" $$page || exit; \
	done

RELEASE = agentpipe-$(VERSION)

# Both hold what is committed.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(RELEASE)/ -o $(BUILD)/$(RELEASE).tar.gz HEAD

deb: dist
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	tar -C $(BUILD)/deb -xf $(BUILD)/$(RELEASE).tar.gz
	cd $(BUILD)/deb/$(RELEASE) && cp -R contrib/debian . && env -u MAKEFLAGS -u BUILD dpkg-buildpackage -b -uc

bundle-runtime:
	$(IN_BUNDLE) runtime

bundle: bundle-runtime
	$(IN_BUNDLE) archive

wheel: bundle-runtime
	$(IN_BUNDLE) archive-wheel

clean:
	rm -rf $(BUILD)

sources = $(shell find cmd lib plugins tests contrib .ci -type f $1)
C_FILES = $(call sources,-name '*.[ch]')
SHELL_FILES = $(call sources,-name '*.bats' -o -name '*.bash' -o -name '*.sh') \
	$(shell grep -rlE '^.!(/bin/sh|/usr/bin/env bash)' --exclude='*.txt' tests contrib .ci)
PYTHON_TOOLS = $(filter-out tests/%,$(call sources,-name '*.py'))
# A tenth of the default, which takes eight minutes over the whole tree.
ANALYSER_BUDGET = -Xclang -analyzer-config -Xclang max-nodes=22500
WITH_VENV = PATH="$(abspath $(BUILD))/venv/bin:$$PATH"

.PHONY: lint format
lint: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
	clang-format --dry-run --Werror $(C_FILES)
	tests/layering
	shellcheck -x $(sort $(SHELL_FILES))
	$(WITH_VENV) ruff check .
	$(WITH_VENV) ruff format --check .
	$(if $(PYTHON_TOOLS),$(WITH_VENV) mypy $(PYTHON_TOOLS))

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(wildcard lib/*/*.h) $$(wildcard $$(*D)/*.h)
	@mkdir -p $(@D)
	$(call show,TIDY)clang-tidy --quiet $< -- $(PREPROCESS) -fno-caret-diagnostics $(ANALYSER_BUDGET)
	@touch $@

format:
	clang-format -i $(C_FILES)
	$(WITH_VENV) ruff format .

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
