/* What tools may read outside the workspace, and the secrets within that which they may not. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/plan.h"

/* Spaces separate the paths of each list. A relative path starts at the home directory. */

static const char system_paths[] =
	"/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /sys /snap /nix/store "
	"/gnu/store /run/current-system /var/lib/dpkg /var/lib/texmf /var/cache/fontconfig "
	"/home/linuxbrew/.linuxbrew";

/* programs.c finds what PATH leads to. These hold what only a project's own files ask for, such as
 * the version of a compiler or the interpreter of a virtual environment. */
static const char toolchain_paths[] =
	".cargo .rustup .nvm .volta .bun .deno .pyenv .rbenv .asdf .sdkman .ghcup .opam .elan "
	".m2/repository go/bin go/pkg .local/lib .local/share/uv/python .local/share/mise "
	".local/share/gem";

/* Tools have a cache directory of their own, so a variable leads them to the user's browsers. The
 * rest of the user's cache is not granted, since it holds tokens and browsing history. */
static const struct {
	const char *dir, *variable;
} browser_caches[] = {
	{ "ms-playwright", "PLAYWRIGHT_BROWSERS_PATH" },
	{ "puppeteer", "PUPPETEER_CACHE_DIR" },
	{ "Cypress", "CYPRESS_CACHE_FOLDER" },
	{ "selenium", "SE_CACHE_PATH" },
};

static const char toolchain_variables[] =
	"CARGO_HOME RUSTUP_HOME GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR";

static const char secret_paths[] =
	"/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/krb5.keytab "
	"/etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key "
	".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .pgpass .vault-token "
	".git-credentials .config/gh .config/gcloud .password-store "
	".local/share/keyrings .cargo/credentials .cargo/credentials.toml .m2/settings.xml "
	".gem/credentials .cache/huggingface/token .mozilla .config/google-chrome "
	".config/chromium .bash_history .zsh_history";

/* The home directory is a secret only to keep it out of a system directory that holds it. Some
 * programs are installed beside their credentials, as in ~/.docker/bin. */
static bool is_among_secrets(const struct sandbox *sandbox, const char *real)
{
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if ((rule->kind == PATH_RULE_HIDDEN ||
		     (rule->kind == PATH_RULE_SECRET && !text_equal(rule->path, sandbox->home) &&
		      !text_equal(text_after(real, rule->path), "/bin"))) &&
		    path_is_within(real, rule->path))
			return true;
	}
	return false;
}

/* A link on the way needs a rule of its own, from which the namespaces tier makes that link. */
static bool is_granted(const struct sandbox *sandbox, const char *path, const char *real)
{
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if (rule->kind == PATH_RULE_SYSTEM && path_is_within(real, rule->path) &&
		    path_is_within(path, rule->alias ?: rule->path) &&
		    !(sandbox->home && path_is_within(sandbox->home, rule->path)))
			return true;
	}
	return false;
}

char *sandbox_grant_found(struct sandbox *sandbox, const char *path, enum path_rule_kind kind)
{
	if (!path || path[0] != '/' || path_is_within(path, sandbox->workspace))
		return NULL;
	AUTO_FREE char *real = sandbox_resolve_trusted(sandbox, path);

	if (!real || path_is_within(sandbox->home ?: "/", real) || text_equal(real, "/tmp") ||
	    path_is_within(real, "/dev") || path_is_within(real, "/proc") ||
	    is_among_secrets(sandbox, real))
		return NULL;
	if (!is_granted(sandbox, path, real))
		*PUSH(sandbox->rules, sandbox->rule_count) = (struct path_rule){
			.path = xstrdup(real),
			.alias = text_equal(path, real) ? NULL : xstrdup(path),
			.kind = kind,
		};
	return sandbox_is_untrusted(sandbox, real) ? NULL : TAKE(real);
}

static void add_default(struct sandbox *sandbox, const char *path, enum path_rule_kind kind)
{
	if (kind != PATH_RULE_SECRET)
		free(sandbox_grant_found(sandbox, path, kind));
	/* Hiding costs time, and most users cannot read the system's secrets anyway. */
	else if (!text_after(path, "/etc/") || access(path, R_OK) == 0 || access(path, X_OK) == 0)
		sandbox_add_rule(sandbox, path, kind);
}

static void add_words(struct sandbox *sandbox, const char *dir, const char *words,
		      enum path_rule_kind kind)
{
	AUTO_FREE char *copy = xstrdup(words);

	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		if (word[0] != '/' && (!dir || dir[0] != '/'))
			continue;
		AUTO_FREE char *path = path_join(dir, word);

		add_default(sandbox, path, kind);
	}
}

/* Only bin and pkg are granted, since people also keep their own projects in GOPATH. */
static void add_go_path(struct sandbox *sandbox)
{
	AUTO_FREE char *copy = xstrdup(environment_get(&sandbox->environment, "GOPATH") ?: "");

	for (char *rest = copy, *dir; (dir = strsep(&rest, ":"));)
		add_words(sandbox, dir, "bin pkg", PATH_RULE_SYSTEM);
}

static void add_toolchains(struct sandbox *sandbox)
{
	AUTO_FREE char *variables = xstrdup(toolchain_variables);

	for (char *rest = variables, *name; (name = strsep(&rest, " "));)
		add_default(sandbox, environment_get(&sandbox->environment, name),
			    PATH_RULE_SYSTEM);
}

static void add_browsers(struct sandbox *sandbox, const char *home)
{
	AUTO_FREE char *usual = path_join(home ?: "/dev/null", ".cache");
	const char *caches[] = { getenv("XDG_CACHE_HOME"), usual };

	for (size_t i = 0; i < COUNT_OF(browser_caches); i++) {
		const char *name = browser_caches[i].variable;

		if (!environment_get(&sandbox->environment, name))
			environment_inherit(&sandbox->environment, name);
		add_default(sandbox, environment_get(&sandbox->environment, name),
			    PATH_RULE_SYSTEM);
		for (size_t c = 0;
		     c < COUNT_OF(caches) && !environment_get(&sandbox->environment, name); c++) {
			AUTO_FREE char *dir =
				caches[c] ? path_join(caches[c], browser_caches[i].dir) : NULL;
			AUTO_FREE char *real = sandbox_grant_found(sandbox, dir, PATH_RULE_SYSTEM);

			if (real)
				environment_set(&sandbox->environment, name, dir);
		}
	}
}

static void add_secrets(struct sandbox *sandbox, const char *home)
{
	/* A service's home is often in /opt, which tools may read. The home must stay hidden. */
	if (sandbox->home && !path_is_within(sandbox->home, "/usr") &&
	    sandbox_rules_cover(sandbox, sandbox->home, PATH_RULE_SYSTEM, PATH_RULE_SYSTEM))
		sandbox_add_rule(sandbox, sandbox->home, PATH_RULE_SECRET);
	add_words(sandbox, home, secret_paths, PATH_RULE_SECRET);
	add_words(sandbox, environment_get(&sandbox->environment, "CARGO_HOME"),
		  "credentials credentials.toml", PATH_RULE_SECRET);
	for (enum user_dir kind = USER_CONFIG; kind <= USER_CACHE; kind++) {
		AUTO_FREE char *ours = path_user_dir(kind);

		if (ours)
			add_default(sandbox, ours, PATH_RULE_SECRET);
	}
}

/* These may hold the home directory, and so are not for sandbox_grant_found to judge. */
static void add_system(struct sandbox *sandbox)
{
	AUTO_FREE char *copy = xstrdup(system_paths);

	for (char *rest = copy, *path; (path = strsep(&rest, " "));)
		if (!path_is_within(path, sandbox->workspace) && !text_equal(path, sandbox->home) &&
		    !sandbox_hides(sandbox, path))
			sandbox_add_rule(sandbox, path, PATH_RULE_SYSTEM);
}

/* A confined worker still loads libraries, which the loader finds as bin/../lib. Unconfined
 * programs run the same code, so no tool may change it. */
static void add_bundle(struct sandbox *sandbox)
{
	AUTO_FREE char *runtime = path_bundled("");
	AUTO_FREE char *programs = runtime ? path_from_relative(runtime, "../../../bin") : NULL;

	if (!runtime)
		return;
	sandbox_guard_code(sandbox, runtime);
	sandbox_guard_code(sandbox, programs);
}

void sandbox_plan_system(struct sandbox *sandbox)
{
	const char *home = sandbox_named_home(sandbox);

	add_system(sandbox);
	size_t system_rules = sandbox->rule_count;

	add_secrets(sandbox, home);
	add_words(sandbox, home, toolchain_paths, PATH_RULE_SYSTEM);
	add_toolchains(sandbox);
	add_go_path(sandbox);
	add_browsers(sandbox, home);
	add_bundle(sandbox);
	sandbox_plan_programs(sandbox, system_rules);
	sandbox_plan_git_settings(sandbox);
}
