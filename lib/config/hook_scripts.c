#include "config/hook_scripts.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"
#include "policy/shell.h"

#define SCRIPT_MAX (32 * MIB)
#define BLANKS " \t"
#define SEPARATORS ";&|()`\n"

/* Patterns of the words that a command follows, that a script follows, and that take one by -f. */
#define WRAPPERS \
	"@(!|{|if|then|elif|else|while|until|do|env|exec|command|nice|time|timeout|xargs|uv|deno|" \
	"bun|go|-*|[0-9]*)"
#define INTERPRETERS "@(.|source|run|?(ba|da|z|k)sh|python*|node|ruby|perl|php|lua|java|tsx)"
#define FILE_TAKERS "@(?(g|m)awk|jq|sed|grep|make)"
#define SCRIPT_NAMES "*.@(sh|bash|py|js|mjs|cjs|ts|rb|pl)"

/* What the next word of a command is. */
enum position { AT_COMMAND, AT_SCRIPT, AT_FILE_OPTION, AT_DIRECTORY, AT_PATTERN, AT_ARGUMENT };

struct script_search {
	const struct run_settings *settings;
	const char *workspace;
	/* Either the lists to pin the scripts in, or a directory for their copies. */
	struct strings *paths, *digests;
	const char *copies;
};

static bool matches(const char *pattern, const char *word)
{
	return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

bool hook_scripts_is_exposed(const struct run_settings *settings, const char *path)
{
	AUTO_FREE char *workspace = realpath(settings->tools.cwd ?: ".", NULL);
	AUTO_FREE char *part = xstrdup(path);
	AUTO_STRINGS struct strings writable = { 0 };

	for (size_t i = 0; workspace && i <= settings->tools.writable.count; i++) {
		AUTO_FREE char *given =
			path_with_home(i ? settings->tools.writable.items[i - 1] : ".");
		AUTO_FREE char *full = path_join(workspace, given), *real = realpath(full, NULL);

		if (real)
			strings_add(&writable, real);
	}
	for (; part[0] == '/'; *strrchr(part, '/') = '\0') {
		AUTO_FREE char *real = realpath(part, NULL);

		if (real && path_is_within_any(real, &writable))
			return true;
	}
	return false;
}

static const char *value_of(const void *workspace, const char *name)
{
	if (text_equal(name, "PWD") || text_equal(name, "AGENT_WORKSPACE"))
		return workspace;
	return getenv(name) ?: "";
}

static bool is_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool needs_copy(const struct script_search *search, const char *path)
{
	return strings_contain(&search->settings->hook_scripts, path) ||
	       hook_scripts_is_exposed(search->settings, path);
}

static bool looks_like_script(const char *path)
{
	return path[0] == '/' && is_file(path) &&
	       (access(path, X_OK) == 0 || matches(SCRIPT_NAMES, path));
}

/* For text that another program will split, such as the command of `sh -c`, or a #! line. */
static int refuse_inner_script(const struct script_search *search, const char *text,
			       struct error *why)
{
	for (const char *at = text; (at = strchr(at, '/'));) {
		size_t known = text_after(at, search->workspace) ? strlen(search->workspace) : 1;
		AUTO_FREE char *path =
			xstrndup(at, known + strcspn(at + known, BLANKS SEPARATORS "<>'\",:\r"));

		if (looks_like_script(path) && needs_copy(search, path))
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"it would run %s, which the model can change; "
				"name that as the command, or move it out of the workspace",
				path);
		at += strlen(path);
	}
	return 0;
}

/* Pins the script, or else copies it and appends the copy's name to `out`. */
static int take_script(const struct script_search *search, const char *path, struct buf *out,
		       struct error *why)
{
	AUTO_BUF struct buf bytes = { 0 };

	if (!is_file(path))
		return error_set(why, FAULT_BAD_INVOCATION, "%s is not a file", path);
	if (file_read(path, &bytes, SCRIPT_MAX, why) < 0)
		return -1;
	AUTO_FREE char *first_line = xstrndup(buf_text(&bytes), strcspn(buf_text(&bytes), "\n"));
	struct digest digest = digest_of(buf_text(&bytes), bytes.length);

	if (text_after(first_line, "#!") && refuse_inner_script(search, first_line, why) < 0)
		return -1;
	strings_add(search->paths, path);
	if (!search->copies) {
		strings_add(search->digests, digest.text);
		return 0;
	}
	if (!strings_contain(&search->settings->hook_digests, digest.text))
		return error_set(why, FAULT_PROTECTED_FILE_CHANGED,
				 "%s was changed during the run; check it before it is used again",
				 path);
	AUTO_FREE char *copy = xasprintf("%s/%.8s-%s", search->copies, digest.text, basename(path));

	if (file_replace_private(copy, buf_text(&bytes), bytes.length, why) < 0)
		return -1;
	chmod(copy, access(path, X_OK) == 0 ? 0700 : 0600);
	text_append_shell_word(out, copy);
	return 0;
}

/* Whether the hook would run the file that a word names. `path` is the word made absolute. */
static bool names_script(enum position position, const char *word, const char *path)
{
	if (position == AT_COMMAND)
		return strchr(word, '/') && (is_file(path) || matches("*(.)/*", word));
	if (position == AT_SCRIPT)
		return is_file(path) || word[0] == '/' || matches(SCRIPT_NAMES, word);
	return position != AT_PATTERN && looks_like_script(word);
}

static enum position position_after(enum position position, const char *word)
{
	const char *name = basename(word);

	if (position == AT_FILE_OPTION)
		return matches("-*([a-z])f", word) ? AT_SCRIPT : AT_FILE_OPTION;
	if (position == AT_SCRIPT && word[0] == '-')
		return text_equal(word, "-c") ? AT_ARGUMENT : AT_SCRIPT;
	if (position == AT_PATTERN && !text_equal(word, "esac"))
		return AT_PATTERN;
	if (position != AT_COMMAND)
		return AT_ARGUMENT;
	if (text_equal(word, "cd"))
		return AT_DIRECTORY;
	if (text_equal(word, "case"))
		return AT_PATTERN;
	if (matches(WRAPPERS, name) || strchr(word, '='))
		return AT_COMMAND;
	if (matches(INTERPRETERS, name))
		return AT_SCRIPT;
	return matches(FILE_TAKERS, name) ? AT_FILE_OPTION : AT_ARGUMENT;
}

/* A pattern of `case` may be a file's name, and must stay as it is. */
static enum position position_after_separator(enum position position, const char *at)
{
	if (*at == ')')
		return position == AT_PATTERN ? AT_COMMAND : AT_ARGUMENT;
	return position == AT_PATTERN || text_after(at, ";;") ? AT_PATTERN : AT_COMMAND;
}

/* Appends the command to `out`, with each script replaced. A script that this misses is not found,
 * since a hook starts in an empty directory, unless its path is absolute. */
static int search_command(const struct script_search *search, const char *command, struct buf *out,
			  struct error *why)
{
	AUTO_FREE char *base = xstrdup(search->workspace);
	const struct shell_variables variables = { value_of, search->workspace };
	enum position position = AT_COMMAND;
	bool is_output = false;

	for (const char *at = command; *at;) {
		if (strchr(BLANKS SEPARATORS "<>", *at)) {
			if (strchr(SEPARATORS, *at) && !is_output)
				position = position_after_separator(position, at);
			is_output = *at == '>' || (is_output && strchr(BLANKS "&|", *at));
			buf_putc(out, *at++);
			continue;
		}
		AUTO_BUF struct buf word = { 0 };
		const char *end = shell_read_word(at, &variables, &word);
		AUTO_FREE char *path = path_join(base, word.data);

		if (!is_output && names_script(position, word.data, path) &&
		    needs_copy(search, path)) {
			if (take_script(search, path, out, why) < 0)
				return -1;
		} else {
			if (!is_output && refuse_inner_script(search, word.data, why) < 0)
				return -1;
			buf_append(out, at, (size_t)(end - at));
		}
		if (position == AT_DIRECTORY) {
			free(base);
			base = TAKE(path);
		}
		/* A backslash at the end of a line leaves an empty word. */
		position = is_output || word.length == 0 ? position :
							   position_after(position, word.data);
		is_output = false;
		at = end;
	}
	return 0;
}

static int search_hooks(struct script_search search, struct strings *commands, struct error *why)
{
	const struct strings *hooks = &search.settings->before_call;

	if (hooks->count == 0)
		return 0;
	const char *dir = search.settings->tools.cwd ?: ".";
	AUTO_FREE char *workspace = realpath(dir, NULL);

	if (!workspace)
		return error_sys(why, FAULT_BAD_INVOCATION, "the workspace %s", dir);
	search.workspace = workspace;
	for (size_t i = 0; i < hooks->count; i++) {
		AUTO_BUF struct buf command = { 0 };

		if (search_command(&search, hooks->items[i], &command, why) < 0)
			return error_prefix(why, "--before-call");
		strings_add(commands, buf_text(&command));
	}
	return 0;
}

static int refuse_empty(const struct strings *hooks, const char *flag, struct error *why)
{
	for (size_t i = 0; i < hooks->count; i++)
		if (text_is_blank(hooks->items[i]))
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"--%s is empty, and would always pass; is a variable unset?", flag);
	return 0;
}

int hook_scripts_pin(struct run_settings *settings, struct error *why)
{
	AUTO_STRINGS struct strings unused = { 0 };

	if (refuse_empty(&settings->before_call, "before-call", why) < 0 ||
	    refuse_empty(&settings->after_change, "after-change", why) < 0)
		return -1;
	return search_hooks((struct script_search){ settings, .paths = &settings->hook_scripts,
						    .digests = &settings->hook_digests },
			    &unused, why);
}

int hook_scripts_copy(const struct run_settings *settings, const char *dir,
		      struct strings *commands, struct strings *originals, struct error *why)
{
	return search_hooks((struct script_search){ settings, .paths = originals, .copies = dir },
			    commands, why);
}
