/* A milestone's prompt. It holds no path or time, so that --cache and --replay work. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "graph/scheduler.h"

/* The answers of a milestone's direct needs are always included, and share NEEDS_ROOM. Those of
 * indirect needs are added, nearest first, while they fit in DISTANT_ROOM. */
#define NEEDS_ROOM (128 * KIB)
#define SHARE_MIN ((size_t)256)
#define DISTANT_ROOM (16 * KIB)
#define PATCH_SHOWN_MAX (64 * KIB)

static const char *answer_of(const struct graph_state *state, const struct milestone *milestone)
{
	return json_get_string_or(progress_of(state, milestone)->latest, "output", "");
}

static void append_cut(struct buf *out, const char *text, size_t max)
{
	bool is_long = strnlen(text, max + 1) > max;

	buf_append(out, text, is_long ? text_floor(text, max) : strlen(text));
	buf_puts(out, is_long ? "\n[The rest is cut.]\n" : "\n");
}

static void describe_predecessors(struct buf *out, const struct graph_state *state,
				  const struct milestone *milestone)
{
	AUTO(table_release) struct table seen = { 0 };
	AUTO_FREE const struct milestone **nearest = NULL;
	size_t count = 0, room = DISTANT_ROOM;

	*PUSH(nearest, count) = milestone;
	for (size_t next = 0; next < count; next++) {
		for (size_t i = 0; i < nearest[next]->need_count; i++) {
			const struct milestone *need = nearest[next]->needs[i];
			size_t size = next == 0 ? 0 :
						  strlen(need->id) +
							  strnlen(answer_of(state, need), room) + 1;

			if (size > room || table_get_at(&seen, need))
				continue;
			room -= size;
			table_put_at(&seen, need, need);
			*PUSH(nearest, count) = need;
		}
	}
	if (count > 1)
		buf_puts(out,
			 "Earlier parts of this job are done. This is what each concluded.\n\n");
	while (--count > 0) {
		buf_printf(out, "## %s\n", nearest[count]->id);
		append_cut(out, answer_of(state, nearest[count]),
			   MAX(NEEDS_ROOM / milestone->need_count, SHARE_MIN));
		buf_putc(out, '\n');
	}
}

static void describe_breakage(struct buf *out, const cJSON *broken)
{
	buf_printf(out,
		   "Your task was done once, and the files have changed since. Now %s\n"
		   "Make it pass again, and keep what others have done meanwhile.\n\n",
		   json_get_string_or(broken, "reason", ""));
}

static void describe_conflict(struct buf *out, const struct graph_state *state,
			      const struct milestone *milestone)
{
	const cJSON *conflict = progress_of(state, milestone)->redo_for;

	if (!conflict)
		return;
	AUTO_FREE char *path = state_path(state, milestone, ".patch");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	AUTO_FREE char *bytes = xmalloc(PATCH_SHOWN_MAX + 1);
	ssize_t length = fd < 0 ? 0 : read(fd, bytes, PATCH_SHOWN_MAX + 1);
	AUTO_JSON cJSON *patch = json_from_bytes(bytes, (size_t)MAX(length, 0));

	buf_printf(
		out,
		"Your task was tried in a copy of the workspace, and none of that work is in the "
		"files now. The reason: %s\n\n",
		json_get_string_or(conflict, "reason", ""));
	if (length <= 0)
		return;
	buf_puts(out,
		 "These were its changes. Make those that still fit, and keep what others have "
		 "done meanwhile.\n");
	append_cut(out, json_string(patch), PATCH_SHOWN_MAX);
}

void milestone_write_prompt(struct buf *out, const struct graph_state *state,
			    const struct milestone *milestone)
{
	const struct progress *progress = progress_of(state, milestone);

	describe_predecessors(out, state, milestone);
	if (progress_is_repair(progress))
		describe_breakage(out, progress->redo_for);
	else
		describe_conflict(out, state, milestone);
	if (out->length > 0)
		buf_puts(out, "# Your task\n\n");
	buf_puts(out, milestone->prompt);
	if (milestone->dependant_count > 0)
		buf_puts(out,
			 "\n\nThose who build on this will see your last reply, and nothing else "
			 "of this conversation. Tell them briefly what they need to know.");
}
