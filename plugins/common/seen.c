#include "common/seen.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

/* Reading one page of a huge file must not take a pass over all of it. */
#define HASHED_MAX (4 * MIB)
enum { WORD_LENGTH = 16 };

static struct digest word_for(const char *bytes, size_t length)
{
	struct digest word = digest_of(bytes, length);

	word.text[WORD_LENGTH] = '\0';
	return word;
}

/* Not the time of the last status change, which chmod and a new hard link also set. */
static struct digest version_of_large(const struct stat *status)
{
	int64_t facts[] = { status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec };

	return word_for((const char *)facts, sizeof facts);
}

struct digest seen_version(int fd)
{
	struct stat status = { 0 };

	if (fstat(fd, &status) < 0 || (size_t)status.st_size > HASHED_MAX)
		return version_of_large(&status);
	AUTO_FREE char *bytes = xmalloc((size_t)status.st_size + 1);
	ssize_t got = pread(fd, bytes, (size_t)status.st_size, 0);

	return word_for(bytes, (size_t)MAX(got, 0));
}

struct digest seen_version_written(const struct target *target, const struct buf *contents)
{
	struct stat status;

	if (contents->length > HASHED_MAX && stat(target->path, &status) == 0)
		return version_of_large(&status);
	return word_for(buf_text(contents), contents->length);
}

/* The same through every symbolic link to the file, and wherever the workspace is. */
static struct digest key_for(const struct target *target)
{
	AUTO_FREE char *real = realpath(target->path, NULL), *workspace = getcwd(NULL, 0);
	bool is_inside = real && workspace && path_is_within(real, workspace);
	AUTO_FREE char *name =
		is_inside ? path_relative(real, workspace) : xstrdup(real ?: target->name);

	return word_for(name, strlen(name));
}

void seen_report(const struct tool *tool, const struct target *target, struct digest version)
{
	AUTO_JSON cJSON *event = tool_event("file_seen", NULL);

	json_add_string(event, "key", key_for(target).text);
	json_add_string(event, "version", version.text);
	tool_emit(tool, event);
}

enum seen_state seen_check(const struct tool *tool, const struct target *target, int fd)
{
	const struct agent_call *call = tool->call;
	const char *text = call->size > offsetof(struct agent_call, seen) ? call->seen : NULL;
	struct error ignored;
	AUTO_JSON cJSON *seen = text ? json_parse(text, strlen(text), JSON_STRICT, &ignored) : NULL;
	const char *version = json_get_string(seen, key_for(target).text);

	if (!version)
		return SEEN_NEVER;
	return text_equal(version, seen_version(fd).text) ? SEEN_CURRENT : SEEN_OUTDATED;
}
