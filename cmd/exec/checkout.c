#include "exec/checkout.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/path.h"
#include "base/text.h"
#include "secret/checkout.h"
#include "workspace/git.h"

#define OUTPUT_MAX (256 * KIB)

EMBED(checkout_script, "cmd/exec/checkout.sh");

static int run_step(const struct review_checkout *checkout, const char *const *step,
		    struct buf *out, struct error *why)
{
	const struct git_command command = { step, checkout_script };
	AUTO_CAPTURE struct capture capture = { .timeout_ms = 10 * MINUTE_MS, .max = OUTPUT_MAX };

	if (git_run(&checkout->sandbox, &command, &capture, why) < 0)
		return -1;
	if (capture.ending == CAPTURE_TOO_LONG)
		return error_set(why, FAULT_BAD_INPUT, "larger than the limit of %zu KiB",
				 OUTPUT_MAX / KIB);
	buf_append(out, capture.out.data, capture.out.length);
	return git_check(&capture, FAULT_BAD_INPUT, why);
}

int checkout_open(struct review_checkout *checkout, const struct invocation *call,
		  struct error *why)
{
	const struct tool_settings *tools = &call->run.tools;
	const struct sandbox_request request = { .cwd = tools->cwd,
						 .mode = SANDBOX_READONLY,
						 .readable = &tools->readable,
						 .hide = &tools->hide };
	AUTO_BUF struct buf lines = { 0 };

	if (call->run.tool_servers.count > 0)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"review reads this machine's checkout, so it takes no --tool-server");
	if (git_sandbox_open(&checkout->sandbox, &request, why) < 0)
		return -1;
	if (!checkout->sandbox.git_dir)
		return error_set(
			why, FAULT_BAD_INPUT,
			"the workspace is not in a git checkout; run it in one, or pass --cwd");
	if (run_step(checkout, GIT_WORDS("find_commits", call->base), &lines, why) < 0)
		return -1;
	char *rest = lines.data;

	checkout->base = xstrdup(strsep(&rest, "\n") ?: "");
	checkout->head = xstrdup(strsep(&rest, "\n") ?: "");
	return 0;
}

void checkout_release(struct review_checkout *checkout)
{
	sandbox_release(&checkout->sandbox);
	free(checkout->base);
	free(checkout->head);
}

/* Follows no link, since the change under review decides where a link leads. */
static bool is_hidden(const struct sandbox *sandbox, const char *path)
{
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if (rule->kind == PATH_RULE_HIDDEN && text_equal(rule->alias ?: rule->path, path))
			return true;
	}
	return false;
}

static int append_instructions(const struct review_checkout *checkout, const char *path,
			       struct buf *text, struct error *why)
{
	const struct sandbox *sandbox = &checkout->sandbox;
	AUTO_FREE char *name = path_relative(path, sandbox->workspace);
	AUTO_FREE char *from_top = path_relative(path, sandbox->repository);
	AUTO_FREE char *object = xasprintf("%s:%s", checkout->base, from_top);
	AUTO_BUF struct buf bytes = { 0 }, words = { 0 };

	if (is_hidden(sandbox, path))
		return 0;
	if (run_step(checkout, GIT_WORDS("read_committed", object), &bytes, why) < 0)
		return error_prefix(why, "%s at the base", name);
	if (strlen(buf_text(&bytes)) != bytes.length)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s at the base holds NUL bytes; save it as UTF-8", name);
	AUTO_JSON cJSON *repaired = json_from_bytes(buf_text(&bytes), bytes.length);

	buf_puts(&words, json_string(repaired));
	text_normalise(&words);
	if (!text_is_blank(words.data))
		buf_printf(text,
			   "The workspace's own instructions, from %s before the changes:\n%s\n",
			   name, words.data);
	return 0;
}

int checkout_read_instructions(const struct review_checkout *checkout, struct buf *text,
			       struct error *why)
{
	const struct sandbox *sandbox = &checkout->sandbox;
	AUTO_FREE char *dirs = xasprintf("%s/", sandbox->workspace);
	AUTO_SECRETS struct checkout_secrets *secrets = checkout_secrets_new(sandbox);

	for (const char *end = dirs + strlen(sandbox->repository); end;
	     end = strchr(end + 1, '/')) {
		AUTO_FREE char *path = xasprintf("%.*s/AGENTS.md", (int)(end - dirs), dirs);

		if (append_instructions(checkout, path, text, why) < 0)
			return -1;
	}
	/* The file may be a link to a secret one. */
	if (text->length > 0)
		checkout_secrets_mask(secrets, text);
	return 0;
}

int checkout_find_places(const struct review_checkout *checkout, const struct strings *places,
			 struct strings *hashes, struct error *why)
{
	AUTO_FREE char *top =
		path_relative(checkout->sandbox.repository, checkout->sandbox.workspace);
	AUTO_STRINGS struct strings step = { 0 };
	AUTO_BUF struct buf lines = { 0 };

	if (places->count == 0)
		return 0;
	strings_add(&step, "find_places");
	strings_add(&step, top);
	strings_add(&step, checkout->base);
	strings_add_all(&step, places);
	if (run_step(checkout, (const char *const *)step.items, &lines, why) < 0)
		return error_prefix(why, "cannot look up the findings");
	char *rest = lines.data;

	for (size_t i = 0; i < places->count; i += 2)
		strings_add(hashes, strsep(&rest, "\n") ?: NO_SUCH_PLACE);
	return 0;
}
