#include "workspace/branch_switch.h"

#include <fts.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "workspace/git.h"

EMBED(branch_switch_script, "lib/workspace/branch_switch.sh");

#define REFS_MAX (64 * MIB)
#define GIT_TIMEOUT_MS (30 * SECOND_MS)

/* The text of a regular file, or "". The caller frees it. */
static char *read_text(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	AUTO_BUF struct buf text = { 0 };
	struct stat status;
	struct error ignored;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
		file_read(path, &text, REFS_MAX, &ignored);
	return buf_detach(&text);
}

/* Appends a line "ID NAME" for each, as packed-refs has. */
static void add_loose_refs(struct buf *tips, const char *git_dir)
{
	AUTO_FREE char *refs = path_join(git_dir, "refs");
	FTS *walk =
		fts_open((char *[]){ refs, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
		const char *name = entry->fts_path + strlen(git_dir) + 1;
		AUTO_FREE char *id = read_text(git_dir, name);

		if (id[0])
			buf_printf(tips, "%.*s %s\n", (int)strcspn(id, "\r\n"), id, name);
	}
	if (walk)
		fts_close(walk);
}

void branch_switch_start(struct branch_switch *branches, const struct sandbox *sandbox)
{
	struct buf *tips = &branches->tips;

	if (!sandbox->git_dir)
		return;
	AUTO_FREE char *head = read_text(sandbox->git_dir, "HEAD");
	AUTO_FREE char *packed = read_text(sandbox->git_common, "packed-refs");

	branches->sandbox = sandbox;
	head[strcspn(head, "\r\n")] = '\0';
	buf_printf(tips, "\n%s\n", head);
	add_loose_refs(tips, sandbox->git_common);
	buf_puts(tips, packed);
	/* A line "^ID" gives the commit of an annotated tag. */
	for (char *at = tips->data; (at = strstr(at, "\n^"));)
		*++at = ' ';
	AUTO_FREE char *ending = xasprintf(" %s\n", text_after(head, "ref: ") ?: "");
	const char *line = text_after(head, "ref: ") ?
				   strstr(tips->data + strlen(head) + 2, ending) :
				   tips->data + 1;

	while (line && line[-1] != '\n')
		line--;
	branches->before = xstrndup(line ?: "", strcspn(line ?: "", " \n"));
}

/* What the script printed, or NULL if it failed. The caller frees it. */
static char *run_script(const struct branch_switch *branches, const char *const *arguments,
			const struct buf *input)
{
	struct git_command command = { .arguments = arguments, .script = branch_switch_script };
	AUTO_CAPTURE struct capture capture = { .input = input,
						.timeout_ms = GIT_TIMEOUT_MS,
						.max = MIB };
	struct sandbox untracked = *branches->sandbox;
	struct error ignored;

	untracked.tracks_reads = false;
	if (git_run(&untracked, &command, &capture, &ignored) < 0 ||
	    git_check(&capture, FAULT_BAD_INPUT, &ignored) < 0)
		return NULL;
	return xstrndup(capture.out.data, strcspn(capture.out.data, "\n"));
}

bool branch_switch_explains(void *context, const char *path, const struct file_state *state)
{
	struct branch_switch *branches = context;
	const char *mode = !state->mode		 ? "" :
			   S_ISLNK(state->mode)	 ? "120000" :
			   state->mode & S_IXUSR ? "100755" :
						   "100644";

	if (!branches->sandbox)
		return false;
	if (!branches->now)
		branches->now =
			run_script(branches, GIT_WORDS("nearest"), &branches->tips) ?: xstrdup("");
	if (!branches->now[0] || text_equal(branches->now, branches->before))
		return false;
	AUTO_FREE char *answer = run_script(
		branches, GIT_WORDS("explains", branches->before, branches->now, path, mode),
		&state->bytes);

	return answer != NULL;
}

void branch_switch_settle(struct branch_switch *branches)
{
	AUTO_FREE char *now = TAKE(branches->now);

	if (!now || !now[0])
		return;
	free(branches->before);
	branches->before = TAKE(now);
}

void branch_switch_release(struct branch_switch *branches)
{
	buf_release(&branches->tips);
	free(branches->before);
	free(branches->now);
}
