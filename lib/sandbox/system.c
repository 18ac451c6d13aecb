/* What tools may read outside the workspace, and the secrets within that which they may not. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/internal.h"

/* Spaces separate the paths of each list. A relative path starts at the home directory. */

static const char system_paths[] =
	"/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /sys /snap /nix/store "
	"/gnu/store /run/current-system /var/lib/dpkg /var/lib/texmf /var/cache/fontconfig "
	"/home/linuxbrew/.linuxbrew";

static const char toolchain_paths[] =
	".cargo .rustup .nvm .volta .bun .deno .pyenv .rbenv .asdf .sdkman .ghcup .opam .elan "
	".m2/repository go/bin go/pkg .local/bin .local/lib .local/pipx .local/share/pipx "
	".local/share/uv/python .local/share/uv/tools .local/share/mise .local/share/gem";

static const char git_settings[] = ".gitconfig .config/git .gitignore .gitignore_global";

static const char toolchain_variables[] =
	"CARGO_HOME RUSTUP_HOME GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR";

static const char beside_bin[] = "lib lib64 libexec include pyvenv.cfg";

static const char secret_paths[] =
	"/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/krb5.keytab "
	"/etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key "
	".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .pgpass .vault-token "
	".git-credentials .config/git/credentials .config/gh .config/gcloud .password-store "
	".local/share/keyrings .cargo/credentials .cargo/credentials.toml .m2/settings.xml "
	".gem/credentials .cache/huggingface/token .mozilla .config/google-chrome "
	".config/chromium .bash_history .zsh_history";

static bool holds_home(const struct sandbox *sandbox, const char *path)
{
	return path_is_within(sandbox->home ?: "/", path);
}

static void add_default(struct sandbox *sandbox, const char *path, enum path_rule_kind kind)
{
	size_t before = sandbox->rule_count;

	/* A link in the workspace would let a checkout choose what is granted. */
	if (kind != PATH_RULE_SECRET && path_is_within(path, sandbox->workspace))
		return;
	/* Hiding costs time, and most users cannot read the system's secrets anyway. */
	if (kind == PATH_RULE_SECRET && text_after(path, "/etc/") && access(path, R_OK) < 0 &&
	    access(path, X_OK) < 0)
		return;
	sandbox_add_rule(sandbox, path, kind);
	if (sandbox->rule_count == before || kind == PATH_RULE_SECRET)
		return;
	struct path_rule *added = &sandbox->rules[before];

	if (sandbox_rules_cover(sandbox, added->path, PATH_RULE_HIDDEN, PATH_RULE_HIDDEN) ||
	    text_equal(added->path, sandbox->home)) {
		free(added->path);
		free(added->alias);
		sandbox->rule_count--;
	}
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

static bool add_toolchain(struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *real = path && path[0] == '/' ? realpath(path, NULL) : NULL;

	if (!real || holds_home(sandbox, real) || text_equal(real, "/tmp"))
		return false;
	add_default(sandbox, path, PATH_RULE_SYSTEM);
	return true;
}

/* Only bin and pkg are granted, since people also keep their own projects in GOPATH. */
static void add_go_path(struct sandbox *sandbox)
{
	AUTO_FREE char *copy = xstrdup(environment_get(&sandbox->environment, "GOPATH") ?: "");

	for (char *rest = copy, *dir; (dir = strsep(&rest, ":"));)
		add_words(sandbox, dir, "bin pkg", PATH_RULE_SYSTEM);
}

/* The directories of the tools' PATH, and the libraries that go with them. */
static void add_search_path(struct sandbox *sandbox)
{
	AUTO_FREE char *copy = xstrdup(environment_get(&sandbox->environment, "PATH") ?: "");

	for (char *rest = copy, *dir; (dir = strsep(&rest, ":"));) {
		if (sandbox_rules_cover(sandbox, dir, PATH_RULE_SYSTEM, PATH_RULE_SYSTEM) ||
		    !add_toolchain(sandbox, dir))
			continue;
		char *name = strrchr(dir, '/');

		if (text_equal(name, "/bin")) {
			*name = '\0';
			add_words(sandbox, dir, beside_bin, PATH_RULE_SYSTEM);
		}
	}
}

void sandbox_plan_system(struct sandbox *sandbox)
{
	AUTO_FREE char *variables = xstrdup(toolchain_variables);
	const char *named = getenv("HOME");
	const char *home = named && named[0] == '/' ? named : sandbox->home;

	add_words(sandbox, NULL, system_paths, PATH_RULE_SYSTEM);
	/* A service's home is often in /opt, which tools may read. The home must stay hidden. */
	if (sandbox->home && !path_is_within(sandbox->home, "/usr") &&
	    sandbox_rules_cover(sandbox, sandbox->home, PATH_RULE_SYSTEM, PATH_RULE_SYSTEM))
		sandbox_add_rule(sandbox, sandbox->home, PATH_RULE_SECRET);
	add_words(sandbox, home, toolchain_paths, PATH_RULE_SYSTEM);
	add_words(sandbox, home, git_settings, PATH_RULE_READABLE);
	for (char *rest = variables, *name; (name = strsep(&rest, " "));)
		add_toolchain(sandbox, environment_get(&sandbox->environment, name));
	add_go_path(sandbox);
	add_search_path(sandbox);

	add_words(sandbox, home, secret_paths, PATH_RULE_SECRET);
	add_words(sandbox, environment_get(&sandbox->environment, "CARGO_HOME"),
		  "credentials credentials.toml", PATH_RULE_SECRET);
	for (enum user_dir kind = USER_CONFIG; kind <= USER_CACHE; kind++) {
		AUTO_FREE char *ours = path_user_dir(kind);

		if (ours)
			add_default(sandbox, ours, PATH_RULE_SECRET);
	}
}
