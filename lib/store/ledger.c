#include "store/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/text.h"
#include "json/json.h"

#define FORMAT "agentpipe-budget-spent"
#define LEDGER_VERSION 1
/* A line's size divides a sector, so no crash can tear a line. */
#define LINE_SIZE ((size_t)256)
#define LEDGER_MAX (64 * MIB)
/* The lock is held for a read and a write. A process that keeps it this long has been stopped. */
#define LOCK_TIMEOUT_MS MINUTE_MS

void spending_add(struct spending *sum, const struct spending *part)
{
	sum->steps += part->steps;
	sum->tokens += part->tokens;
	sum->cost_usd += part->cost_usd;
}

int ledger_open(struct ledger *ledger, const char *budget, enum ledger_access access,
		struct error *why)
{
	AUTO_FREE char *real = realpath(budget, NULL);
	AUTO_FREE char *path = xasprintf("%s.spent", real ?: budget);
	/* Through no link: a tool could have planted one, and we are not confined. */
	int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
	int fd = open(path, flags | (access == LEDGER_WRITE ? O_RDWR | O_CREAT : O_RDONLY), 0666);

	if (fd < 0 && (access == LEDGER_WRITE || errno != ENOENT))
		return error_sys(why, FAULT_BAD_INVOCATION, "cannot keep what is spent in %s",
				 path);
	*ledger = (struct ledger){ .path = TAKE(path), .fd = fd, .access = access };
	return 0;
}

void ledger_close(struct ledger *ledger)
{
	if (ledger->path)
		close_fd(&ledger->fd);
	free(TAKE(ledger->path));
	free(TAKE(ledger->slots));
}

/* Line 0 is the header, and line N the slot of index N - 1. */
static struct flock lock_on(size_t line, short type)
{
	return (struct flock){ .l_type = type, .l_start = (off_t)(line * LINE_SIZE), .l_len = 1 };
}

static int set_lock(const struct ledger *ledger, size_t line, short type)
{
	struct flock lock = lock_on(line, type);

	return fcntl(ledger->fd, F_SETLK, &lock);
}

static int cannot_lock(const struct ledger *ledger, struct error *why)
{
	return error_sys(why, FAULT_WRITE_FAILED, "a budget needs record locks, and %s gives none",
			 ledger->path);
}

/* It goes on for a moment after a signal, since a request that was cancelled is settled too. */
static int await_lock(const struct ledger *ledger, short type, struct error *why)
{
	struct lock header = { type == F_RDLCK ? LOCK_READER : LOCK_WRITER, .length = 1,
			       .deadline = clock_ms() + LOCK_TIMEOUT_MS, .has_grace = true };
	int got = lock_take(ledger->fd, ledger->path, header, why);

	if (got == 0)
		return error_set(why, FAULT_BUDGET_BUSY,
				 "%s stays locked; is a run stopped? Try later", ledger->path);
	if (got < 0)
		return error_is_interruption(why) ? -1 : cannot_lock(ledger, why);
	return 0;
}

static int write_line(const struct ledger *ledger, size_t line, const cJSON *value,
		      struct error *why)
{
	AUTO_FREE char *json = json_print(value);
	AUTO_FREE char *text = xasprintf("%-*s\n", (int)LINE_SIZE - 1, json);

	errno = ENOSPC; /* for a short write */
	if (TEMP_FAILURE_RETRY(pwrite(ledger->fd, text, LINE_SIZE, (off_t)(line * LINE_SIZE))) !=
	    (ssize_t)LINE_SIZE)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", ledger->path);
	return 0;
}

static int write_header(const struct ledger *ledger, struct error *why)
{
	AUTO_JSON cJSON *header = cJSON_CreateObject();

	json_add_string(header, "format", FORMAT);
	json_add_integer(header, "v", LEDGER_VERSION);
	return write_line(ledger, 0, header, why);
}

static bool read_spending(const cJSON *from, struct spending *into)
{
	*into = (struct spending){ .steps = json_get_integer(from, "steps", 0),
				   .tokens = json_get_integer(from, "tokens", -1),
				   .cost_usd = json_double(json_get(from, "cost_usd"), -1) };
	/* The upper bound keeps the sum of all slots within range. */
	return MIN(into->steps, into->tokens) >= 0 && into->cost_usd >= 0 &&
	       MAX(into->steps, into->tokens) < INT64_MAX / (int64_t)(LEDGER_MAX / LINE_SIZE);
}

static bool read_slot(const cJSON *line, struct slot *slot)
{
	slot->is_claimed = json_get(line, "prompt") != NULL;
	return read_spending(line, &slot->spent) &&
	       (!slot->is_claimed ||
		(read_spending(json_get(line, "prompt"), &slot->claim.prompt) &&
		 read_spending(json_get(line, "most"), &slot->claim.most)));
}

static int parse(struct ledger *ledger, const struct buf *text, struct error *why)
{
	for (size_t at = 0; at < text->length; at += LINE_SIZE) {
		struct error ignored;
		AUTO_JSON cJSON *line =
			at + LINE_SIZE > text->length ?
				NULL :
				json_parse(text->data + at, LINE_SIZE, JSON_STRICT, &ignored);
		int64_t version = json_get_integer(line, "v", 0);

		if (at == 0 && version > LEDGER_VERSION)
			return error_set(why, FAULT_BAD_INPUT,
					 "%s is from a later release; upgrade agentpipe",
					 ledger->path);
		if (at == 0 ? !json_member_is(line, "format", FORMAT) :
			      !read_slot(line, PUSH(ledger->slots, ledger->count)))
			return error_set(
				why, FAULT_BAD_INPUT,
				"%s:%zu: damaged or edited, so what is spent is not known; "
				"remove the file to start from nothing",
				ledger->path, at / LINE_SIZE + 1);
	}
	return 0;
}

/* Not with base/io.h, which gives way to the signal that cancelled the request to be settled. */
static int read_text(const struct ledger *ledger, size_t size, struct buf *text, struct error *why)
{
	if (size > LEDGER_MAX)
		return error_set(why, FAULT_BAD_INPUT, "%s: larger than the limit of %zu MiB",
				 ledger->path, LEDGER_MAX / MIB);
	errno = EIO; /* for a short read */
	if (TEMP_FAILURE_RETRY(pread(ledger->fd, buf_reserve(text, size), size, 0)) !=
	    (ssize_t)size)
		return error_sys(why, FAULT_BAD_INPUT, "%s", ledger->path);
	buf_advance(text, size);
	return 0;
}

static int read_slots(struct ledger *ledger, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat held, named;

	if (fstat(ledger->fd, &held) < 0 || lstat(ledger->path, &named) < 0 ||
	    held.st_ino != named.st_ino || held.st_size < ledger->size)
		return error_set(why, FAULT_PROTECTED_FILE_CHANGED,
				 "%s was removed or cut during the run, so the budget cannot be "
				 "enforced; to start afresh, use agent-budget reset",
				 ledger->path);
	if (!S_ISREG(held.st_mode))
		return error_set(why, FAULT_BAD_INPUT, "%s is not a regular file", ledger->path);
	if (read_text(ledger, (size_t)held.st_size, &text, why) < 0)
		return -1;
	ledger->size = held.st_size;
	if (text.length == 0 && ledger->access == LEDGER_WRITE)
		return write_header(ledger, why);
	return parse(ledger, &text, why);
}

int ledger_begin(struct ledger *ledger, struct error *why)
{
	if (ledger->fd < 0)
		return 0;
	if (await_lock(ledger, ledger->access == LEDGER_WRITE ? F_WRLCK : F_RDLCK, why) < 0)
		return -1;
	if (read_slots(ledger, why) == 0)
		return 0;
	ledger_end(ledger);
	return -1;
}

void ledger_end(struct ledger *ledger)
{
	set_lock(ledger, 0, F_UNLCK);
	free(TAKE(ledger->slots));
	ledger->count = 0;
}

bool ledger_slot_is_held(const struct ledger *ledger, size_t index)
{
	struct flock lock = lock_on(index + 1, F_RDLCK);

	return fcntl(ledger->fd, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

static void describe(cJSON *to, const struct spending *spending)
{
	json_add_integer(to, "tokens", spending->tokens);
	json_add_double(to, "cost_usd", spending->cost_usd);
}

int ledger_amend(struct ledger *ledger, size_t index, struct error *why)
{
	const struct slot *slot = &ledger->slots[index];
	AUTO_JSON cJSON *line = cJSON_CreateObject();

	json_add_integer(line, "steps", slot->spent.steps);
	describe(line, &slot->spent);
	if (slot->is_claimed) {
		describe(json_add_object(line, "prompt"), &slot->claim.prompt);
		describe(json_add_object(line, "most"), &slot->claim.most);
	}
	if (write_line(ledger, index + 1, line, why) < 0)
		return -1;
	ledger->size = MAX(ledger->size, (off_t)((index + 2) * LINE_SIZE));
	return 0;
}

int ledger_write(struct ledger *ledger, size_t index, struct error *why)
{
	if (set_lock(ledger, index + 1, ledger->slots[index].is_claimed ? F_WRLCK : F_UNLCK) < 0)
		return cannot_lock(ledger, why);
	return ledger_amend(ledger, index, why);
}
