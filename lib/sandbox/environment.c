/* The tools' environment: what is listed here or named by --env, and nothing else. */
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/internal.h"
#include "sandbox/mirrors.h"

static const char passed[] =
	"PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ CI SOURCE_DATE_EPOCH"
	" CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH LD_LIBRARY_PATH GNUMAKEFLAGS"
	" CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT GOPATH JAVA_HOME NVM_DIR NODE_PATH"
	" VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONPATH"
	" GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";

/* A proxy's address may hold a password, so tools get these only along with the network. */
static const char passed_with_network[] =
	"http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY"
	" SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS";

/* Nobody is there to page, edit or answer, or to read of a new version. */
static const char *const unattended[] = {
	"TERM=dumb",
	"NO_COLOR=1",
	"PAGER=cat",
	"GIT_PAGER=cat",
	"EDITOR=false",
	"GIT_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0",
	"DEBIAN_FRONTEND=noninteractive",
	"npm_config_update_notifier=false",
	"PIP_DISABLE_PIP_VERSION_CHECK=1",
};

int sandbox_plan_environment(struct sandbox *sandbox, const struct strings *extra,
			     struct error *why)
{
	struct strings *planned = &sandbox->environment;

	/* Of two entries with one name, the later counts. */
	strings_add(planned, "PATH=/usr/local/bin:/usr/bin:/bin");
	/* Without SHELL, bash looks the user up before each command. */
	strings_add(planned, "SHELL=/bin/sh");
	for (size_t i = 0; i < COUNT_OF(unattended); i++)
		strings_add(planned, unattended[i]);
	environment_inherit(planned, passed);
	mirrors_inherit(planned);
	if (sandbox->network)
		environment_inherit(planned, passed_with_network);
	for (size_t i = 0; i < extra->count; i++) {
		const char *given = extra->items[i];
		size_t length = strcspn(given, "=");

		if (length == 0)
			return error_set(why, FAULT_BAD_INVOCATION,
					 "--env needs NAME or NAME=VALUE, and the name is missing");
		if (length == strlen("TMPDIR") && text_after(given, "TMPDIR"))
			return error_set(why, FAULT_BAD_INVOCATION,
					 "--env cannot set TMPDIR, the tools' private directory; "
					 "set it for this program to choose where that is made");
		if (given[length])
			strings_add(planned, given);
		else if (getenv(given))
			strings_addf(planned, "%s=%s", given, getenv(given));
	}
	return 0;
}

static void set_below(const char *name, const char *dir, const char *relative)
{
	AUTO_FREE char *path = path_join(dir, relative);

	setenv(name, path, true);
}

void sandbox_offer_variable(const char *name, const char *value)
{
	const char *given = getenv(name);
	AUTO_FREE char *both =
		given && strstr(name, "_OPT") ? xasprintf("%s %s", value, given) : NULL;

	setenv(name, both ?: value, both != NULL);
}

void sandbox_enter_environment(const struct sandbox *sandbox, const char *temp)
{
	/* clearenv alone would leave our secrets in memory, and in /proc/self/environ. */
	for (char **entry = environ; *entry; entry++)
		explicit_bzero(*entry, strlen(*entry));
	clearenv();
	if (temp)
		setenv("TMPDIR", temp, true);
	if (temp && sandbox->tier != TIER_NONE) {
		set_below("XDG_CACHE_HOME", temp, ".cache");
		setenv("XDG_RUNTIME_DIR", temp, true);
	}
	for (size_t i = 0; i < sandbox->environment.count; i++)
		putenv(sandbox->environment.items[i]);
	/* The JVM ignores TMPDIR. */
	if (temp && sandbox->tier != TIER_NONE && !text_equal(temp, TEMP_MOUNT)) {
		AUTO_FREE char *option = xasprintf("-Djava.io.tmpdir=\"%s\"", temp);

		sandbox_offer_variable("JAVA_TOOL_OPTIONS", option);
	}
}
