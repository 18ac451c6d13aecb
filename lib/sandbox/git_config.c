#include "sandbox/git_config.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

#define CONFIG_MAX (4 * MIB)
#define BLANKS " \t\r"

static char *parse_name(const char **at, const char *punctuation)
{
	AUTO_BUF struct buf name = { 0 };

	for (; isalnum((unsigned char)**at) || (**at && strchr(punctuation, **at)); ++*at)
		buf_putc(&name, (char)tolower((unsigned char)**at));
	return buf_detach(&name);
}

/* Reads from after the "[". The old form [a.b] is a section named "a.b", which is never harmless.
 */
static bool parse_header(const char **at, char **section, struct buf *subsection)
{
	free(*section);
	*section = parse_name(at, "-.");
	buf_truncate(subsection, 0);
	if (**at == ' ' || **at == '\t') {
		*at += strspn(*at, " \t");
		if (**at != '"')
			return false;
		for (++*at; **at != '"'; ++*at) {
			*at += **at == '\\';
			if (!**at || **at == '\n')
				return false;
			buf_putc(subsection, **at);
		}
		++*at;
		if (subsection->length == 0)
			return false;
	}
	return *(*at)++ == ']';
}

/* Reads from after the "=" to the end of the line. NULL if the value is malformed. */
static char *parse_value(const char **at)
{
	static const char escapes[] = "ntb\\\"", meanings[] = "\n\t\b\\\"";
	AUTO_BUF struct buf value = { 0 };
	bool is_quoted = false;
	size_t kept = 0; /* the length without trailing blanks */

	for (char c; (c = **at) && c != '\n' && (is_quoted || !strchr("#;", c)); ++*at) {
		if (!is_quoted && strchr(BLANKS, c)) {
			buf_append(&value, &c, value.length > 0);
			continue;
		}
		if (c == '"') {
			is_quoted = !is_quoted;
		} else if (c != '\\') {
			buf_putc(&value, c);
		} else if (*++*at && strchr(escapes, **at)) {
			buf_putc(&value, meanings[strchr(escapes, **at) - escapes]);
		} else if (text_after(*at, "\r\n")) {
			++*at;
		} else if (**at != '\n') {
			return NULL;
		}
		kept = value.length;
	}
	buf_truncate(&value, kept);
	return is_quoted ? NULL : buf_detach(&value);
}

bool git_config_parse(struct git_config *config, const struct buf *text)
{
	AUTO_FREE char *section = NULL;
	AUTO_BUF struct buf subsection = { 0 };
	const char *at = text_after(buf_text(text), UTF8_BOM) ?: buf_text(text);

	while (*(at += strspn(at, BLANKS "\n"))) {
		if (strchr("#;", *at)) {
			at += strcspn(at, "\n");
			continue;
		}
		if (*at == '[') {
			at++;
			if (!parse_header(&at, &section, &subsection))
				return false;
			continue;
		}
		if (!section || !isalpha((unsigned char)*at))
			return false;
		AUTO_FREE char *name = parse_name(&at, "-");
		char *value = NULL;

		at += strspn(at, " \t");
		if (*at == '=') {
			at++;
			if (!(value = parse_value(&at)))
				return false;
		} else if (*at && *at != '\n' && !text_after(at, "\r\n")) {
			return false;
		}
		*PUSH(config->settings, config->count) =
			(struct git_setting){ xstrdup(section), TAKE(name),
					      xstrdup(buf_text(&subsection)), value };
	}
	return at == buf_text(text) + text->length;
}

void git_config_read(struct git_config *config, const char *path)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat status;

	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	size_t size = MIN((size_t)status.st_size, CONFIG_MAX);
	ssize_t got = read(fd, buf_reserve(&text, size), size);

	buf_advance(&text, (size_t)MAX(got, 0));
	git_config_parse(config, &text);
}

const char *git_config_get(const struct git_config *config, const char *section,
			   const char *subsection, const char *name)
{
	for (size_t i = config->count; i-- > 0;) {
		const struct git_setting *each = &config->settings[i];

		if (text_equal(each->section, section) && text_equal(each->name, name) &&
		    text_equal(each->subsection, subsection))
			return each->value;
	}
	return NULL;
}

void git_config_release(struct git_config *config)
{
	for (size_t i = 0; i < config->count; i++) {
		free(config->settings[i].section);
		free(config->settings[i].subsection);
		free(config->settings[i].name);
		free(config->settings[i].value);
	}
	free(config->settings);
	*config = (struct git_config){ 0 };
}

char *git_config_worktree(const struct git_config_origin *origin, const char *value)
{
	AUTO_FREE char *path = value ? path_from_relative(origin->git_dir, value) : NULL;
	AUTO_FREE char *ended = path ? xasprintf("%s/", path) : NULL;

	if (!path || !path_is_within(path, origin->checkout) || text_equal(path, origin->checkout))
		return NULL;
	const char *below = ended + strlen(origin->checkout);

	return fnmatch("*/@(|.|..|.git)/*", below, FNM_EXTMATCH) == 0 ? NULL : TAKE(path);
}

/* Judging. */

struct judgement {
	const struct git_config_origin *origin;
	struct git_config changed;
	struct git_config modules; /* .gitmodules */
};

typedef bool setting_test(const struct judgement *, const struct git_setting *);

static bool is_known_remote(const struct judgement *judgement, const struct git_setting *setting)
{
	const struct git_config_origin *origin = judgement->origin;

	return text_equal(setting->value, ".") ||
	       git_config_get(origin->settings, "remote", setting->value, "url") ||
	       (origin->is_new && text_equal(setting->value, "origin"));
}

/* An address of the form HELPER::ADDRESS or HELPER://ADDRESS runs a program. */
static bool is_plain_url(const char *url)
{
	return url[0] != '-' && !strstr(url, "::") && !strchr(url, '\n') &&
	       (!strstr(url, "://") ||
		fnmatch("@(http|https|ssh|git|file)://[!-]*", url, FNM_EXTMATCH) == 0);
}

/* Whether git resolves the relative address to `url`, starting from `base`. */
static bool resolves_to(const char *base, const char *relative, const char *url)
{
	size_t length = strlen(base);

	length -= length > 0 && base[length - 1] == '/';
	for (relative = text_after(relative, "./") ?: relative; text_after(relative, "../");
	     relative += strlen("../"))
		while (length > 0 && !strchr("/:", base[--length]))
			;
	return strncmp(url, base, length) == 0 && url[length] && strchr("/:", url[length]) &&
	       text_equal(url + length + 1, relative);
}

/* A submodule keeps the address that it had, or takes that of .gitmodules, which a diff shows. */
static bool is_registration(const struct judgement *judgement, const struct git_setting *setting)
{
	const struct git_config_origin *origin = judgement->origin;
	const char *name = setting->subsection, *url = setting->value;
	const char *before = git_config_get(origin->settings, "submodule", name, "url");
	const char *listed = git_config_get(&judgement->modules, "submodule", name, "url");

	if (before)
		return text_equal(url, before);
	if (!listed || !is_plain_url(url))
		return false;
	for (size_t i = 0; listed[0] == '.' && i < judgement->changed.count; i++) {
		const struct git_setting *each = &judgement->changed.settings[i];

		if (text_equal(each->section, "remote") && text_equal(each->name, "url") &&
		    each->value && resolves_to(each->value, listed, url))
			return true;
	}
	return text_equal(url, listed) ||
	       (listed[0] == '.' && resolves_to(origin->checkout, listed, url));
}

static bool is_own_worktree(const struct judgement *judgement, const struct git_setting *setting)
{
	AUTO_FREE char *path = git_config_worktree(judgement->origin, setting->value);

	return judgement->origin->is_submodule && path;
}

static bool is_of_new_clone(const struct judgement *judgement, const struct git_setting *setting)
{
	return judgement->origin->is_new && is_plain_url(setting->value);
}

/* The key and the value are patterns. Whatever is not listed is harmful. */
static const struct {
	const char *key, *value;
	setting_test *test;
} harmless[] = {
	{ "user.@(name|email)", "*" },
	{ "branch.?*.@(remote|pushremote)", "*", is_known_remote },
	{ "branch.?*.@(merge|rebase|description|vscode-merge-base)", "*" },
	{ "@(pull.@(rebase|ff)|push.autosetupremote|init.defaultbranch|gc.auto)", "*" },
	{ "@(advice|color).*", "*" },
	{ "submodule.?(?*.)active", "*" },
	{ "submodule.?*.update", "@(checkout|rebase|merge|none)" },
	{ "submodule.?*.url", "*", is_registration },
	{ "core.worktree", "*", is_own_worktree },
	{ "core.@(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase)", "*",
	  is_of_new_clone },
	{ "extensions.@(objectformat|refstorage)", "*", is_of_new_clone },
	{ "remote.origin.@(url|fetch)", "*", is_of_new_clone },
	{ "lfs.repositoryformatversion", "0" },
	{ "filter.lfs.@(clean|smudge)", "git-lfs @(clean|smudge) -- %f" },
	{ "filter.lfs.process", "git-lfs filter-process" },
	{ "filter.lfs.required", "true" },
};

static char *key_of(const struct git_setting *setting)
{
	return xasprintf("%s.%s%s%s", setting->section, setting->subsection,
			 setting->subsection[0] ? "." : "", setting->name);
}

static bool is_harmless(const struct judgement *judgement, const struct git_setting *setting)
{
	AUTO_FREE char *key = key_of(setting);

	if (!setting->value || strchr(setting->section, '.'))
		return false;
	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		if (fnmatch(harmless[i].key, key, FNM_EXTMATCH) == 0)
			return fnmatch(harmless[i].value, setting->value, FNM_EXTMATCH) == 0 &&
			       (!harmless[i].test || harmless[i].test(judgement, setting));
	return false;
}

/* Order counts, since the last value wins. */
static void list_harmful(struct buf *out, const struct judgement *judgement,
			 const struct git_config *config)
{
	for (size_t i = 0; i < config->count; i++) {
		const struct git_setting *setting = &config->settings[i];
		AUTO_FREE char *key = key_of(setting);

		if (!is_harmless(judgement, setting))
			buf_printf(out, "%s\n%zu%c%s\n", key, strlen(setting->value ?: ""),
				   setting->value ? '=' : ' ', setting->value ?: "");
	}
}

static bool judgement_start(struct judgement *judgement, const struct buf *text)
{
	const struct git_config_origin *origin = judgement->origin;
	bool is_whole = git_config_parse(&judgement->changed, text);
	AUTO_FREE char *own = git_config_worktree(
		origin, git_config_get(&judgement->changed, "core", "", "worktree"));
	AUTO_FREE char *modules = path_join(own ?: origin->checkout, ".gitmodules");

	git_config_read(&judgement->modules, modules);
	return is_whole;
}

static void judgement_release(struct judgement *judgement)
{
	git_config_release(&judgement->changed);
	git_config_release(&judgement->modules);
}

bool git_config_is_harmless(const struct buf *text, const struct git_config_origin *origin)
{
	AUTO(judgement_release) struct judgement judgement = { .origin = origin };
	AUTO_BUF struct buf before = { 0 }, after = { 0 };

	if (text->length > CONFIG_MAX || !judgement_start(&judgement, text))
		return false;
	list_harmful(&before, &judgement, origin->settings);
	list_harmful(&after, &judgement, &judgement.changed);
	return text_equal(buf_text(&before), buf_text(&after));
}

static void append_quoted(struct buf *out, const char *text)
{
	buf_putc(out, '"');
	for (; *text; text++) {
		if (strchr("\\\"\n", *text))
			buf_putc(out, '\\');
		buf_putc(out, (char)(*text == '\n' ? 'n' : *text));
	}
	buf_putc(out, '"');
}

void git_setting_append(struct buf *out, const struct git_setting *setting)
{
	buf_printf(out, "[%s%s", setting->section, setting->subsection[0] ? " " : "");
	if (setting->subsection[0])
		append_quoted(out, setting->subsection);
	buf_printf(out, "]\n\t%s%s", setting->name, setting->value ? " = " : "");
	if (setting->value)
		append_quoted(out, setting->value);
	buf_putc(out, '\n');
}

void git_config_append_harmless(struct buf *out, const struct buf *text,
				const struct git_config_origin *origin)
{
	AUTO(judgement_release) struct judgement judgement = { .origin = origin };

	judgement_start(&judgement, text);
	for (size_t i = 0; i < judgement.changed.count; i++) {
		const struct git_setting *setting = &judgement.changed.settings[i];

		if (is_harmless(&judgement, setting))
			git_setting_append(out, setting);
	}
}

/* Only the wording of the message differs between releases. It must hold nothing that the shell
 * expands or that ends its quotes. */
bool git_hook_is_lfs(const char *name, const struct buf *text)
{
	static const char *const printers[] = { "echo >&2 \"", "printf >&2 \"\\n%s\\n\\n\" \"" };
	AUTO_FREE char *ending = xasprintf("\"; exit 2; }\ngit lfs %s \"$@\"\n", name);
	const char *rest =
		text_after(buf_text(text), "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ");

	if (!rest || strlen(text->data) != text->length ||
	    fnmatch("@(pre-push|post-checkout|post-commit|post-merge)", name, FNM_EXTMATCH) != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(printers); i++) {
		const char *at = text_after(rest, printers[i]);

		while (at && text_after(at += strcspn(at, "\"$`\\"), "\\n"))
			at += strlen("\\n");
		if (text_equal(at, ending))
			return true;
	}
	return false;
}
