#include "secret/tracked.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "secret/parse.h"
#include "workspace/git.h"

#define TIMEOUT_MS (2 * MINUTE_MS)
#define OUTPUT_MAX (64 * MIB)

/* git's exit status, or -1 if it did not run to its end. */
static int run(const struct sandbox *sandbox, const char *const *arguments, struct capture *capture)
{
	struct sandbox unlogged = *sandbox;
	struct error ignored;

	/* What git reads here is no input of the run. */
	unlogged.tracks_reads = false;
	capture->timeout_ms = TIMEOUT_MS;
	capture->max = OUTPUT_MAX;
	if (git_run(&unlogged, &(struct git_command){ arguments }, capture, &ignored) < 0 ||
	    capture->ending != CAPTURE_WHOLE || !WIFEXITED(capture->status))
		return -1;
	return WEXITSTATUS(capture->status);
}

char *secret_head_commit(const struct sandbox *sandbox)
{
	AUTO_CAPTURE struct capture head = { 0 };

	if (run(sandbox, GIT_WORDS("rev-parse", "--verify", "--quiet", "HEAD"), &head) != 0)
		return NULL;
	return xstrndup(head.out.data, strcspn(head.out.data, "\n"));
}

struct tracked_search {
	const struct sandbox *sandbox;
	struct secret *const *secrets;
	size_t count, public_count;
	struct strings secret_files; /* pairs of a path and a value that it holds */
};

/* A diff puts "+" or "-" before a line. If that counted as part of a value, a checkout could write
 * a secret file that masks a line of its code in a review. */
static const char *search_text(const struct secret *secret)
{
	const char *value = secret->value;

	return strchr("+- ", value[0]) && value[1] ? value + 1 : value;
}

static void publish(struct tracked_search *search, const char *found)
{
	for (size_t i = 0; i < search->count; i++) {
		struct secret *secret = search->secrets[i];

		if (secret->verdict != SECRET_PUBLIC && strstr(found, search_text(secret))) {
			secret->verdict = SECRET_PUBLIC;
			search->public_count++;
		}
	}
}

/* Takes git grep's lines, "COMMIT:PATH" NUL "MATCH", and stops it once every value is found. */
static bool take_matches(void *context, struct buf *out)
{
	struct tracked_search *search = context;
	char *line = out->data, *end = out->data + out->length, *nul, *newline;

	while ((nul = memchr(line, '\0', (size_t)(end - line))) &&
	       (newline = memchr(nul, '\n', (size_t)(end - nul)))) {
		const char *path = strchrnul(line, ':') + 1;

		*newline = '\0';
		/* Text that could be shell code is never kept from a review. */
		if (path < nul && secret_is_file(path) && !strpbrk(nul + 1, " \t;&|<>()`")) {
			strings_add(&search->secret_files, path);
			strings_add(&search->secret_files, nul + 1);
		} else {
			publish(search, nul + 1);
		}
		line = newline + 1;
	}
	buf_drop_front(out, (size_t)(line - out->data));
	return search->public_count < search->count;
}

/* A test's key or a .env of defaults is tracked on purpose. One that git ignores is not. */
static void publish_from_secret_files(struct tracked_search *search)
{
	const struct strings *pairs = &search->secret_files;
	bool is_ignored = false;

	for (size_t i = 0; i < pairs->count && search->public_count < search->count; i += 2) {
		const char *path = pairs->items[i];

		if (i == 0 || !text_equal(path, pairs->items[i - 2])) {
			AUTO_CAPTURE struct capture answer = { 0 };
			AUTO_FREE char *literal = xasprintf("./%s", path);

			is_ignored =
				run(search->sandbox,
				    GIT_WORDS("check-ignore", "--quiet", "--no-index", literal),
				    &answer) != 1;
		}
		if (!is_ignored)
			publish(search, pairs->items[i + 1]);
	}
}

bool secret_publish_tracked(const struct sandbox *sandbox, const char *commit,
			    struct secret *const *secrets, size_t count)
{
	struct tracked_search search = { sandbox, secrets, count };
	/* The values go through stdin, since `ps` shows arguments. */
	AUTO_BUF struct buf patterns = { 0 };
	AUTO_CAPTURE struct capture grep = { .input = &patterns,
					     .on_output = take_matches,
					     .context = &search };

	for (size_t i = 0; i < count; i++)
		buf_printf(&patterns, "%s\n", search_text(secrets[i]));
	int status = run(sandbox,
			 GIT_WORDS("-c", "grep.fullName=false", "grep", "--fixed-strings", "--text",
				   "--null", "--only-matching", "--no-line-number", "--no-column",
				   "--no-color", "--no-recurse-submodules", "-f", "-", commit, "--",
				   ":/"),
			 &grep);

	publish_from_secret_files(&search);
	strings_release(&search.secret_files);
	return status == 0 || status == 1;
}
