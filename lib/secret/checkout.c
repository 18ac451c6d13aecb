#include "secret/checkout.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "sandbox/caches.h"
#include "sandbox/mirrors.h"
#include "secret/set.h"
#include "secret/tracked.h"
#include "secret/walk.h"
#include "workspace/git.h"

#define FILE_MAX MIB /* of a longer file, only the start is read */
#define COMMAND_MAX (8 * KIB)

/* A file that holds secrets, or may come to. */
struct secret_source {
	char *path; /* absolute */
	enum secret_format format;
	char *version; /* when it was last read, or NULL */
};

struct checkout_secrets {
	const struct sandbox *sandbox;
	char *original; /* the repository's path, before any sandbox_redirect */
	bool has_started;

	/* For checkout_secrets_open. */
	struct sandbox own_sandbox;
	enum sandbox_mode mode;
	char *cwd;
	struct strings readable, hide, env;
	bool cannot_confine; /* so git is not run */

	struct secret_walk walk;
	struct secret_source *sources;
	size_t source_count;
	struct table source_paths;
	struct secret_set set;
	char *commit; /* HEAD at the start, or NULL */
};

struct checkout_secrets *checkout_secrets_new(const struct sandbox *sandbox)
{
	struct checkout_secrets *secrets = xcalloc(1, sizeof *secrets);

	secrets->sandbox = sandbox;
	secrets->original = xstrdup(sandbox->repository);
	return secrets;
}

struct checkout_secrets *checkout_secrets_open(const struct sandbox_request *request)
{
	static const struct strings none;
	struct checkout_secrets *secrets = xcalloc(1, sizeof *secrets);

	secrets->mode = request->mode;
	secrets->cwd = xstrdup(request->cwd ?: ".");
	strings_add_all(&secrets->readable, request->readable ?: &none);
	strings_add_all(&secrets->hide, request->hide ?: &none);
	strings_add_all(&secrets->env, request->env ?: &none);
	return secrets;
}

void checkout_secrets_release(struct checkout_secrets **secrets)
{
	AUTO_FREE struct checkout_secrets *old = TAKE(*secrets);

	if (!old)
		return;
	for (size_t i = 0; i < old->source_count; i++) {
		free(old->sources[i].path);
		free(old->sources[i].version);
	}
	free(old->sources);
	table_release(&old->source_paths);
	secret_walk_release(&old->walk);
	secret_set_release(&old->set);
	sandbox_release(&old->own_sandbox);
	strings_release(&old->readable);
	strings_release(&old->hide);
	strings_release(&old->env);
	free(old->cwd);
	free(old->original);
	free(old->commit);
}

/* Reading the sources */

static void add_source(struct checkout_secrets *secrets, const char *dir, const char *name,
		       enum secret_format format)
{
	AUTO_FREE char *path = dir ? path_join(dir, name) : NULL;

	if (!path || table_get(&secrets->source_paths, path))
		return;
	table_put(&secrets->source_paths, path, path);
	*PUSH(secrets->sources, secrets->source_count) =
		(struct secret_source){ TAKE(path), format };
}

static void add_walked_source(void *context, const char *path, enum secret_format format)
{
	struct checkout_secrets *secrets = context;

	add_source(secrets, secrets->walk.top, path, format);
}

static void add_secret(void *set, const char *prefix, const char *value)
{
	secret_set_add(set, prefix, value);
}

static void add_utf16_secret(void *set, const char *prefix, const char *value)
{
	secret_set_add(set, prefix, value);
	secret_set_add_utf16(set, prefix, value);
}

static void add_public(void *set, const char *prefix, const char *value)
{
	struct secret *secret = secret_set_add(set, prefix, value);

	if (secret)
		secret->verdict = SECRET_PUBLIC;
}

/* This process is not confined, so it reads only what a tool could. A link or an include in a
 * hostile checkout must not make it open the user's own files. */
static bool tools_may_read(const struct checkout_secrets *secrets, const char *real)
{
	const struct sandbox *sandbox = secrets->sandbox;
	const struct path_rule *innermost = NULL;

	if (path_is_within(real, "/proc") || path_is_within(real, "/sys"))
		return false;
	if (sandbox->mode == SANDBOX_NONE || path_is_within(real, secrets->walk.top))
		return true;
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *place = &sandbox->rules[i];

		if (path_is_within(real, place->path) &&
		    (!innermost || path_is_within(place->path, innermost->path)))
			innermost = place;
	}
	return innermost && innermost->kind != PATH_RULE_SECRET &&
	       innermost->kind != PATH_RULE_HIDDEN;
}

/* Whether --readable names the file. Under --scratch, it names the original of the copy. */
static bool is_unmasked(const struct checkout_secrets *secrets, const char *real)
{
	const char *top = secrets->walk.top;
	AUTO_FREE char *original = path_is_within(real, top) ? xasprintf("%s%s", secrets->original,
									 real + strlen(top)) :
							       xstrdup(real);

	return strings_contain(&secrets->sandbox->granted, original);
}

static void read_start(const char *path, struct buf *text)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	size_t size = MIN((size_t)status.st_size, FILE_MAX);
	ssize_t got = read(fd, buf_reserve(text, size), size);

	buf_advance(text, (size_t)MAX(got, 0));
}

static void add_includes(struct checkout_secrets *secrets, const char *path, const char *text)
{
	AUTO_STRINGS struct strings includes = { 0 };
	AUTO_FREE char *dir = xstrndup(path, (size_t)(basename(path) - path));

	secret_list_includes(text, &includes);
	for (size_t i = 0; i < includes.count; i++) {
		AUTO_FREE char *given = path_with_home(includes.items[i]);
		AUTO_FREE char *whole = path_join(dir, given);
		/* Resolved, so that files which include each other are each added once. */
		AUTO_FREE char *real = realpath(whole, NULL);

		if (real)
			add_source(secrets, "/", real, SECRET_FORMAT_INI);
	}
}

static void read_source(struct checkout_secrets *secrets, struct secret_source *source)
{
	struct stat status;

	if (stat(source->path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	AUTO_FREE char *version = file_version(&status);

	if (text_equal(version, source->version))
		return;
	free(source->version);
	source->version = TAKE(version);
	AUTO_FREE char *real = realpath(source->path, NULL);
	AUTO_BUF struct buf text = { 0 };

	if (!real || !tools_may_read(secrets, real))
		return;
	struct secret_sink sink = { add_secret, &secrets->set };

	read_start(real, &text);
	if (is_unmasked(secrets, real))
		sink.add = add_public;
	else if (strlen(buf_text(&text)) < text.length) /* as PowerShell's ">" writes it */
		sink.add = add_utf16_secret;
	secret_parse(source->format, buf_text(&text), text.length, &sink);
	if (source->format == SECRET_FORMAT_INI)
		add_includes(secrets, source->path, buf_text(&text));
}

/* Commands need a mirror's whole path, so a token in it cannot be removed as a password is. */
static void add_mirror_tokens(struct checkout_secrets *secrets)
{
	AUTO(mirrors_erase) struct buf settings = { 0 };

	caches_read_settings(secrets->sandbox, &settings);
	secret_parse_url_paths(buf_text(&settings),
			       &(struct secret_sink){ add_secret, &secrets->set });
}

/* The files that lie outside the walked tree, or may. */
static void add_fixed_sources(struct checkout_secrets *secrets)
{
	static const char *const in_home[] = { ".gitconfig",
					       ".config/git/config",
					       ".git-credentials",
					       ".config/git/credentials",
					       ".npmrc",
					       ".pypirc",
					       ".cargo/config.toml",
					       ".cargo/config" };
	const struct sandbox *sandbox = secrets->sandbox;

	add_source(secrets, "/etc", "gitconfig", SECRET_FORMAT_INI);
	add_source(secrets, sandbox->git_common, "config", SECRET_FORMAT_INI);
	add_source(secrets, sandbox->git_dir, "config.worktree", SECRET_FORMAT_INI);
	add_source(secrets, sandbox->home, ".netrc", SECRET_FORMAT_NETRC);
	for (size_t i = 0; i < COUNT_OF(in_home); i++)
		add_source(secrets, sandbox->home, in_home[i], SECRET_FORMAT_INI);
	add_mirror_tokens(secrets);
	for (size_t i = 0; i < sandbox->environment.count; i++)
		secret_parse_variable(sandbox->environment.items[i],
				      &(struct secret_sink){ add_secret, &secrets->set });
}

struct granted_walk {
	struct checkout_secrets *secrets;
	struct secret_walk walk;
};

static void add_granted_source(void *context, const char *path, enum secret_format format)
{
	const struct granted_walk *granted = context;

	add_source(granted->secrets, granted->walk.top, path, format);
}

/* Another project that tools may read. Only a checkout is searched, since a granted directory may
 * be as large as /opt. */
static void add_granted_sources(struct checkout_secrets *secrets, const char *dir)
{
	AUTO_FREE char *git = path_join(dir, ".git");

	add_source(secrets, dir, ".env", SECRET_FORMAT_ENV);
	if (access(git, F_OK) < 0)
		return;
	struct granted_walk granted = { secrets, { xstrdup(dir), add_granted_source, &granted } };

	add_source(secrets, git, "config", SECRET_FORMAT_INI);
	secret_walk_update(&granted.walk);
	secret_walk_release(&granted.walk);
}

static void open_own_sandbox(struct checkout_secrets *secrets)
{
	const struct sandbox_request request = { .cwd = secrets->cwd,
						 .mode = secrets->mode,
						 .readable = &secrets->readable,
						 .hide = &secrets->hide };
	struct sandbox *sandbox = &secrets->own_sandbox;
	struct error ignored;

	secrets->cannot_confine = git_sandbox_open(sandbox, &request, &ignored) < 0;
	/* git does not get the variables of --env, so they are not in that sandbox's environment.
	 */
	for (size_t i = 0; i < secrets->env.count; i++) {
		const char *given = secrets->env.items[i];
		AUTO_FREE char *named = xasprintf("%s=%s", given, getenv(given) ?: "");

		secret_parse_variable(strchr(given, '=') ? given : named,
				      &(struct secret_sink){ add_secret, &secrets->set });
	}
	if (!sandbox->repository)
		sandbox->repository = xstrdup(sandbox->workspace ?: secrets->cwd);
	secrets->sandbox = sandbox;
	secrets->original = xstrdup(sandbox->repository);
}

static void start(struct checkout_secrets *secrets)
{
	secrets->has_started = true;
	if (!secrets->sandbox)
		open_own_sandbox(secrets);
	secrets->walk = (struct secret_walk){
		.top = sandbox_locate(secrets->sandbox, secrets->sandbox->repository),
		.found = add_walked_source,
		.context = secrets,
	};
	add_fixed_sources(secrets);
	for (size_t i = 0; i < secrets->sandbox->granted.count; i++)
		if (!path_is_within(secrets->sandbox->granted.items[i], secrets->original))
			add_granted_sources(secrets, secrets->sandbox->granted.items[i]);
	if (secrets->sandbox->git_dir && !secrets->cannot_confine)
		secrets->commit = secret_head_commit(secrets->sandbox);
}

void checkout_secrets_update(struct checkout_secrets *secrets)
{
	if (!secrets)
		return;
	if (!secrets->has_started)
		start(secrets);
	secret_walk_update(&secrets->walk);
	for (size_t i = 0; i < secrets->source_count; i++)
		read_source(secrets, &secrets->sources[i]);
}

static bool names_secret_file(const char *command)
{
	AUTO_FREE char *words = xstrndup(command, COMMAND_MAX);

	for (char *rest = words; rest;)
		if (secret_is_file(strsep(&rest, " \t\n\"'<>|&;()=*")))
			return true;
	return false;
}

static bool holds_text(const cJSON *value, const char *text)
{
	JSON_EACH(item, value)
		if (holds_text(item, text))
			return true;
	return strstr(json_string(value) ?: "", text) != NULL;
}

void checkout_secrets_update_after(struct checkout_secrets *secrets, const cJSON *arguments)
{
	if (!secrets)
		return;
	size_t old_count = secrets->has_started ? secrets->set.count : SIZE_MAX;

	JSON_EACH(argument, arguments)
		if (names_secret_file(json_string(argument) ?: ""))
			secrets->walk.next_full_check = 0;
	checkout_secrets_update(secrets);
	for (size_t i = old_count; i < secrets->set.count; i++) {
		struct secret *secret = secrets->set.items[i];

		if (holds_text(arguments, secret->value))
			secret->verdict = SECRET_PUBLIC;
	}
}

/* Masking */

/* The values that a text shows for the first time. */
struct new_values {
	struct secret **items;
	size_t count;
};

static void add_new_value(void *context, struct secret *secret)
{
	struct new_values *new_values = context;

	secret->verdict = SECRET_MASKED;
	*PUSH(new_values->items, new_values->count) = secret;
}

static void decide_new_values(struct checkout_secrets *secrets, const struct buf *text)
{
	struct new_values seen = { 0 };

	secret_set_find_undecided(&secrets->set, text->data, text->length, add_new_value, &seen);
	bool was_searched =
		seen.count > 0 && secrets->commit &&
		secret_publish_tracked(secrets->sandbox, secrets->commit, seen.items, seen.count);

	/* "postgres" may be all over the source. Its entry with a prefix still masks it in .env. */
	for (size_t i = 0; i < seen.count && !was_searched; i++)
		if (seen.items[i]->prefix == 0 && secret_is_plain_word(seen.items[i]->value))
			seen.items[i]->verdict = SECRET_PUBLIC;
	free(seen.items);
}

void checkout_secrets_mask_stream(struct checkout_secrets *secrets, struct buf *pending,
				  struct buf *out, bool has_more)
{
	static const struct secret_set none;

	if (secrets && !secrets->has_started)
		checkout_secrets_update(secrets);
	if (secrets)
		decide_new_values(secrets, pending);
	size_t used = secret_set_mask(secrets ? &secrets->set : &none, out, buf_text(pending),
				      pending->length, has_more);

	if (used > 0)
		buf_drop_front(pending, used);
}

bool checkout_secrets_mask(struct checkout_secrets *secrets, struct buf *text)
{
	AUTO_BUF struct buf masked = { 0 };

	if (secrets && !secrets->has_started)
		checkout_secrets_update(secrets);
	if (!secrets || secrets->set.count == 0 || text->length == 0)
		return false;
	decide_new_values(secrets, text);
	secret_set_mask(&secrets->set, &masked, text->data, text->length, false);
	if (masked.length == text->length && memcmp(masked.data, text->data, text->length) == 0)
		return false;
	buf_truncate(text, 0);
	buf_append(text, masked.data, masked.length);
	return true;
}

bool checkout_secrets_mask_json(struct checkout_secrets *secrets, cJSON *value)
{
	AUTO_BUF struct buf text = { 0 };
	bool is_image = json_member_is(value, "type", "image"), has_masked = false;

	if (json_string(value)) {
		buf_puts(&text, json_string(value));
		if (!checkout_secrets_mask(secrets, &text))
			return false;
		free(value->valuestring);
		value->valuestring = buf_detach(&text);
		return true;
	}
	for (cJSON *item = value ? value->child : NULL; item; item = item->next)
		if (!is_image || !text_equal(item->string, "data"))
			has_masked |= checkout_secrets_mask_json(secrets, item);
	return has_masked;
}

bool checkout_secrets_holds_mask(struct checkout_secrets *secrets, const char *text)
{
	if (!secrets || !strstr(text, SECRET_MASK))
		return false;
	checkout_secrets_update(secrets);
	for (size_t i = 0; i < secrets->set.count; i++)
		if (secrets->set.items[i]->verdict != SECRET_PUBLIC)
			return true;
	return false;
}
