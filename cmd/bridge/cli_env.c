#include "bridge/cli_env.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "bridge/adapter.h"
#include "proc/environment.h"
#include "sandbox/internal.h"
#include "secret/secret.h"

const char *cli_env_key_of(const char *variable)
{
	const char *equals = strchrnul(variable, '=');
	AUTO_FREE char *name = xstrndup(variable, (size_t)(equals - variable));

	return *equals && equals[1] != '/' && name_suggests_secret(name) ?
		       secret_if_real(equals + 1) :
		       NULL;
}

/* An adapter's "env" has NAME or PREFIX* for variables to inherit, and templates with "=". */
static bool is_inherited(const void *adapter, const char *variable)
{
	JSON_EACH(entry, json_get(adapter, "env"))
		if (!strchr(json_string(entry), '=') &&
		    environment_is_listed(json_string(entry), variable))
			return !text_after(variable, "TMPDIR=");
	return false;
}

/* The first of choices such as "$TOOL_HOME/data|~/.tool" that is an absolute path; else NULL. */
static char *locate(const struct sandbox *sandbox, const char *choices)
{
	AUTO_FREE char *copy = xstrdup(choices);

	for (char *rest = copy, *choice; (choice = strsep(&rest, "|"));) {
		size_t length = strcspn(choice, "/");
		AUTO_FREE char *first = xstrndup(choice, length);
		const char *start = "";

		if (first[0] == '$')
			start = environment_get(&sandbox->environment, first + 1);
		else if (first[0] == '~')
			start = environment_get(&sandbox->environment, "HOME") ?: sandbox->home;
		AUTO_FREE char *path = xasprintf("%s%s", start ?: "", choice + length);

		if (start && path[0] == '/')
			return TAKE(path);
	}
	return NULL;
}

char *cli_env_state_dir(const struct cli_env *env, const cJSON *adapter)
{
	return locate(&env->sandbox, json_string(json_first(json_get(adapter, "state"))) ?: "");
}

static int refuse_hidden(const char *path, struct error *why)
{
	return error_set(why, FAULT_BAD_INVOCATION, "--hide covers %s, which the CLI needs", path);
}

static int grant_state(struct sandbox *sandbox, const cJSON *adapter, const char *dir,
		       struct error *why)
{
	if (file_make_dirs(dir, 0700, why) < 0)
		return -1;
	if (!sandbox_add_writable(sandbox, dir))
		return refuse_hidden(dir, why);
	AUTO_FREE char *real = realpath(dir, NULL);

	JSON_EACH(name, json_get(adapter, "protect")) {
		AUTO_FREE char *path = xasprintf("%s/%s", real ?: dir, json_string(name));

		sandbox_add_control(sandbox, path);
	}
	return 0;
}

static int seed(const struct sandbox *sandbox, const cJSON *file, struct error *why)
{
	AUTO_FREE char *path = locate(sandbox, file->string);
	struct stat unused;

	if (!path || lstat(path, &unused) == 0)
		return 0;
	AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));

	if (file_make_dirs(dir, 0700, why) < 0)
		return -1;
	return file_replace(path, json_string(file), strlen(json_string(file)), why);
}

/* A program from npm needs the packages around it. */
static int grant_program(struct sandbox *sandbox, const char *program, struct error *why)
{
	AUTO_FREE char *real = realpath(program, NULL);
	char *packages = real ? strstr(real, "/node_modules/") : NULL;

	if (packages) {
		packages[strlen("/node_modules")] = '\0';
		sandbox_add_readable(sandbox, real);
	}
	return sandbox_add_readable(sandbox, program) ? 0 : refuse_hidden(program, why);
}

static int grant_needs(struct cli_env *env, const cJSON *adapter, struct error *why)
{
	struct sandbox *sandbox = &env->sandbox;

	JSON_EACH(file, json_get(adapter, "seed"))
		if (seed(sandbox, file, why) < 0)
			return -1;
	JSON_EACH(choices, json_get(adapter, "state")) {
		AUTO_FREE char *dir = locate(sandbox, json_string(choices));

		if (dir && grant_state(sandbox, adapter, dir, why) < 0)
			return -1;
	}
	JSON_EACH(choices, json_get(adapter, "readable")) {
		AUTO_FREE char *path = locate(sandbox, json_string(choices));

		if (path)
			sandbox_add_readable(sandbox, path);
	}
	if (env->prompt_file && !sandbox_add_readable(sandbox, env->prompt_dir.path))
		return refuse_hidden(env->prompt_file, why);
	return grant_program(sandbox, env->program, why);
}

static int find_program(struct cli_env *env, const cJSON *adapter, const char *bin,
			struct error *why)
{
	env->program = adapter_find_program(bin ?: adapter_program(adapter));
	if (env->program)
		return 0;
	if (bin)
		return error_set(why, FAULT_BAD_CONFIG, "--bin %s: no such program", bin);
	return error_set(why, FAULT_BAD_CONFIG,
			 "the program %s was not found; install it, or name it with --bin",
			 adapter_program(adapter));
}

static int plan(struct cli_env *env, const cJSON *adapter, const struct bridge_settings *settings,
		enum confinement confinement, struct error *why)
{
	struct sandbox_request request = tool_sandbox_request(&settings->tools);
	const char *const our_files[] = { settings->trace, settings->log, settings->config };
	struct strings *environment = &env->sandbox.environment;
	AUTO_STRINGS struct strings variables = { 0 }, run_files = { 0 };

	for (size_t i = 0; i < COUNT_OF(our_files); i++) {
		AUTO_FREE char *real = our_files[i] ? realpath(our_files[i], NULL) : NULL;

		if (real)
			strings_add(&run_files, real);
	}
	environment_inherit_if(&variables, is_inherited, adapter);
	strings_add_all(&variables, &settings->tools.env);
	request.env = &variables;
	request.run_files = &run_files;
	request.network = true;
	if (confinement == CONFINED_BY_ITSELF)
		request.mode = SANDBOX_NONE;
	if (sandbox_plan(&env->sandbox, &request, why) < 0)
		return -1;
	if (confinement != CONFINED_BY_US && getenv("TMPDIR"))
		environment_set(environment, "TMPDIR", getenv("TMPDIR"));
	for (size_t i = 0; i < environment->count; i++)
		if (cli_env_key_of(environment->items[i]))
			strings_add(&env->mask.keys, cli_env_key_of(environment->items[i]));
	return 0;
}

int cli_env_place_prompt(struct cli_env *env, const cJSON *adapter, struct error *why)
{
	if (!adapter_takes(adapter, "{prompt_file}"))
		return 0;
	if (temp_make(&env->prompt_dir, why) < 0)
		return -1;
	env->prompt_file = path_join(env->prompt_dir.path, "prompt.md");
	return 0;
}

int cli_env_prepare(struct cli_env *env, const cJSON *adapter,
		    const struct bridge_settings *settings, enum confinement confinement,
		    struct error *why)
{
	if (plan(env, adapter, settings, confinement, why) < 0 ||
	    find_program(env, adapter, settings->bin, why) < 0)
		return -1;
	struct sandbox_request request = tool_sandbox_request(&settings->tools);

	/* A check can print a file that is hidden from the CLI alone. */
	request.hide = &settings->hidden_from_checks;
	env->mask.checkout = checkout_secrets_open(&request);
	if (confinement != CONFINED_BY_US)
		return 0;
	return grant_needs(env, adapter, why) < 0 ? -1 : temp_make(&env->temp, why);
}

cJSON *cli_env_describe(const struct cli_env *env, const struct bridge_settings *settings,
			enum confinement confinement)
{
	AUTO_FREE char *mode = option_choice_word(SANDBOX_MODE_NAMES, (int)settings->tools.mode);
	const struct sandbox *sandbox = &env->sandbox;
	cJSON *description = cJSON_CreateObject();

	json_add_string(description, "mode", mode);
	json_add_string(description, "tier",
			confinement == CONFINED_BY_ITSELF ? settings->name :
							    sandbox_tier_name(sandbox->tier));
	cJSON *gaps = json_add_array(description, "gaps");

	if (confinement == CONFINED_BY_NOBODY)
		return description;
	json_add_string(gaps, NULL, "network");
	json_add_string(gaps, NULL, "credentials");
	if (confinement == CONFINED_BY_ITSELF)
		json_add_string(gaps, NULL, "outside-reads");
	if (confinement == CONFINED_BY_ITSELF && settings->tools.mode == SANDBOX_WORKSPACE)
		json_add_string(gaps, NULL, "protected-files");
	for (const struct sandbox_gap *gap = NULL; (gap = sandbox_next_gap(sandbox, gap));)
		if (!text_equal(gap->name, "credentials"))
			json_add_string(gaps, NULL, gap->name);
	return description;
}

void cli_env_release(struct cli_env *env)
{
	control_watch_release(&env->watch);
	branch_switch_release(&env->branches);
	temp_remove(&env->temp);
	temp_remove(&env->prompt_dir);
	free(env->prompt_file);
	sandbox_release(&env->sandbox);
	mask_release(&env->mask);
	free(env->program);
}
