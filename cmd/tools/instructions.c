#include "tools/instructions.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define OUTER_MAX (256 * KIB)
#define NESTED_MAX (32 * KIB)
/* Of a command. Any more are most likely the text of a here-document. */
enum { WORDS_MAX = 200 };

static const char *const file_names[] = { "AGENTS.md", "CLAUDE.md", "GEMINI.md" };

/* Unlike file_read_text, this takes a stray byte of another encoding, which becomes U+FFFD. */
static int read_text(const char *path, size_t max, struct buf *text, struct error *why)
{
	if (file_read(path, text, max, why) < 0)
		return -1;
	if (strlen(buf_text(text)) != text->length)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s: holds NUL bytes, so it is not UTF-8 text; save it as UTF-8",
				 path);
	AUTO_JSON cJSON *repaired = json_from_bytes(buf_text(text), text->length);

	buf_truncate(text, 0);
	buf_puts(text, json_string(repaired));
	text_normalise(text);
	return 0;
}

/* Only an outer AGENTS.md is worth ending the run for. Of any other file that cannot be used, the
 * model is told why. */
static int emit_file(struct agent_call *call, const char *path, bool is_nested)
{
	AUTO_BUF struct buf text = { 0 };
	struct error why;

	if (read_text(path, is_nested ? NESTED_MAX : OUTER_MAX, &text, &why) < 0) {
		if (!is_nested && text_equal(basename(path), file_names[0])) {
			call->write(call, why.text, strlen(why.text));
			return -1;
		}
		buf_truncate(&text, 0);
		buf_printf(&text, "[not loaded, so look at it yourself: %s]", why.text);
	}
	if (text_is_blank(text.data))
		return 0;
	/* However it was saved, it ends in one newline. */
	while (strchr(" \t\r\n", text.data[text.length - 1]))
		buf_truncate(&text, text.length - 1);
	buf_putc(&text, '\n');
	AUTO_JSON cJSON *entry = cJSON_CreateObject();

	json_add_string(entry, "path", path);
	json_add_string(entry, "text", text.data + strspn(text.data, "\n"));
	AUTO_FREE char *json = json_print(entry);

	call->emit(call, json);
	return 0;
}

/* The path of a directory's file from `top`, or NULL. `dir` is empty or ends in a slash. */
static char *find_file(const char *top, const char *dir)
{
	for (size_t i = 0; i < COUNT_OF(file_names); i++) {
		AUTO_FREE char *path = xasprintf("%s%s", dir, file_names[i]);
		AUTO_FREE char *full = path_join(top, path);
		struct stat status;

		if (stat(full, &status) == 0 && S_ISREG(status.st_mode))
			return TAKE(path);
	}
	return NULL;
}

int instructions_read(struct agent_call *call, const cJSON *request)
{
	JSON_EACH(dir, json_get(request, "dirs")) {
		AUTO_FREE char *path = find_file(".", json_string(dir));
		/* Landlock lets stat succeed on a file that it will not let us open. */
		AUTO_CLOSE int allowed = path ? open(path, O_RDONLY | O_NONBLOCK) : -1;

		if (allowed >= 0 && emit_file(call, path, json_get_bool(request, "nested")) < 0)
			return -1;
	}
	return 0;
}

cJSON *instructions_request_outer(const struct sandbox *sandbox)
{
	cJSON *request = cJSON_CreateObject(), *dirs = json_add_array(request, "dirs");
	AUTO_BUF struct buf outermost = { 0 };

	for (const char *at = sandbox->workspace + strlen(sandbox->repository); *at; at++)
		if (*at == '/')
			buf_puts(&outermost, "../");
	for (const char *dir = buf_text(&outermost); dir; dir = text_after(dir, "../"))
		json_add_string(dirs, NULL, dir);
	return request;
}

bool instructions_outer_have_link(const struct sandbox *sandbox)
{
	AUTO_JSON cJSON *request = instructions_request_outer(sandbox);

	JSON_EACH(dir, json_get(request, "dirs")) {
		for (size_t i = 0; i < COUNT_OF(file_names); i++) {
			AUTO_FREE char *path = xasprintf("%s/%s%s", sandbox->workspace,
							 json_string(dir), file_names[i]);
			struct stat status;

			if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
				return true;
		}
	}
	return false;
}

struct nested_search {
	const char *workspace; /* as tools know it */
	const char *top;       /* where we find it */
	const cJSON *instructed;
	cJSON *dirs;
};

static bool lists(const cJSON *list, const char *text)
{
	JSON_EACH(item, list)
		if (text_equal(json_string(item), text))
			return true;
	return false;
}

/* A dependency's AGENTS.md is a stranger's text, and not the project's. */
static bool holds_dependencies(const char *name)
{
	return text_equal(name, "node_modules") || text_equal(name, "site-packages") ||
	       text_equal(name, "vendor") || text_equal(name, ".git");
}

/* Adds each directory on the way from the workspace to a path, which may start at `base`. */
static void search_path(const struct nested_search *search, const char *base, const char *path)
{
	AUTO_FREE char *full = path_from_relative(base, path);
	AUTO_BUF struct buf dir = { 0 };

	if (!path_is_within(full, search->workspace))
		return;
	for (char *rest = full + strlen(search->workspace), *name; (name = strsep(&rest, "/"));) {
		if (!*name || text_equal(name, "."))
			continue;
		AUTO_FREE char *located = xasprintf("%s/%s%s", search->top, buf_text(&dir), name);
		struct stat status;

		if (text_equal(name, "..") || holds_dependencies(name) ||
		    lstat(located, &status) < 0 || !S_ISDIR(status.st_mode))
			return;
		buf_printf(&dir, "%s/", name);
		AUTO_FREE char *file = find_file(search->top, dir.data);

		if (file && !lists(search->instructed, file) && !lists(search->dirs, dir.data))
			json_add_string(search->dirs, NULL, dir.data);
	}
}

/* Takes any word for a path. A wrong guess only shows the model some instructions early. */
static void search_command(const struct nested_search *search, const char *start,
			   const char *command)
{
	AUTO_FREE char *copy = xstrdup(command), *base = xstrdup(start);
	const char *previous = NULL;
	int left = WORDS_MAX;

	for (char *rest = copy, *word; left > 0 && (word = strsep(&rest, " \t\n;&|()<>='\"`"));) {
		if (!*word)
			continue;
		search_path(search, base, word);
		if (text_equal(previous, "cd")) {
			AUTO_FREE char *old = base;

			base = text_equal(word, "..") ? path_from_relative(old, "../") :
							path_from_relative(old, word);
		}
		previous = word;
		left--;
	}
}

cJSON *instructions_request_nested(const struct sandbox *sandbox, const cJSON *tool,
				   const cJSON *call)
{
	const cJSON *arguments = json_get(call, "arguments");
	const char *subject = json_get_string_or(tool, "subject", "");
	AUTO_JSON cJSON *request = cJSON_CreateObject();
	AUTO_FREE char *top = sandbox_locate(sandbox, sandbox->workspace);
	AUTO_FREE char *base =
		path_join(sandbox->workspace, json_get_string_or(arguments, "workdir", "."));
	struct nested_search search = { sandbox->workspace, top, json_get(call, "instructed"),
					json_add_array(request, "dirs") };

	search_path(&search, base, json_get_string_or(arguments, "path", "."));
	if (json_member_is(tool, "subject_kind", "command"))
		search_command(&search, base, json_get_string_or(arguments, subject, ""));
	json_add_bool(request, "nested", true);
	return json_first(search.dirs) ? TAKE(request) : NULL;
}
