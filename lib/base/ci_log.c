#include "base/ci_log.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/random.h"
#include "base/text.h"

/* The longest wait for another guard to end, or for a pipe to be read. */
#define WAIT_MAX_MS (2 * SECOND_MS)
/* The time that the runner gets to act on what it has read, and more for each line of that. */
#define SETTLE_MAX_MS (10 * SECOND_MS)
enum { SETTLE_MS = 100, LINES_PER_MS = 4 };

static struct {
	enum ci_scan scan; /* of stdout */
	int64_t lines;	   /* written since commands were stopped */
	char token[33];	   /* empty while commands are on */
} guard;

bool ci_completes_command(enum ci_scan *scan, const char *at, size_t length)
{
	enum ci_scan was = *scan;
	ucs4_t c;

	u8_mbtouc(&c, (const uint8_t *)at, length);
	/* The runners' string searches skip characters of no width. */
	if (c >= 0x80 && uc_is_property_default_ignorable_code_point(c))
		return false;
	if (c == '\n' || c == '\r')
		*scan = CI_LINE_START;
	else if (c == '#')
		*scan = was == CI_HASH || was == CI_HASHES ? CI_HASHES : CI_HASH;
	else if (was == CI_LINE_START && c == ':')
		*scan = CI_COLON;
	else if (!(was == CI_LINE_START && uc_is_property_white_space(c)) &&
		 !(was == CI_HASHES && c < 0x80 && uc_is_alpha(c)))
		*scan = CI_PLAIN;
	return (was == CI_COLON && c == ':') || (was == CI_HASHES && c == '[');
}

/* The offset of the next character that completes a command, or else the length. */
static size_t find_command(enum ci_scan *scan, const char *text, size_t from, size_t length)
{
	for (size_t i = from; i < length; i++)
		if ((text[i] & 0xC0) != 0x80 && ci_completes_command(scan, text + i, length - i))
			return i;
	return length;
}

void log_write(const char *text, size_t length)
{
	AUTO_BUF struct buf visible = { 0 }, out = { 0 };
	enum ci_scan scan = CI_LINE_START;
	struct error ignored;

	text_append_visible(&visible, text, length, TEXT_LINES);
	/* agent-render's status line may lie past the cursor: erase it, or the two would mix. */
	if (length > 0 && terminal_is_capable(STDERR_FILENO))
		buf_puts(&out, "\033[J");
	for (size_t from = 0, found; from < visible.length; from = found + 1) {
		found = find_command(&scan, visible.data, from, visible.length);
		buf_append(&out, visible.data + from, found - from);
		if (found < visible.length)
			buf_printf(&out, "\\%c", visible.data[found]);
	}
	/* One write keeps a line whole under make -j. There is nowhere to report its failure. */
	io_write(STDERR_FILENO, out.data, out.length, &ignored);
}

static bool is_github_actions(void)
{
	return text_equal(getenv("GITHUB_ACTIONS"), "true");
}

void ci_guard_waive(int fd)
{
	struct stat status;
	struct error ignored;

	if (is_github_actions() && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode))
		lock_take(fd, "a pipe", (struct lock){ LOCK_READER }, &ignored);
}

static bool stdout_may_reach_log(void)
{
	struct flock waiver = { .l_type = F_WRLCK };
	struct stat status;

	if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode))
		return false;
	return fcntl(STDOUT_FILENO, F_GETLK, &waiver) < 0 || waiver.l_type != F_RDLCK;
}

/* The runner reads stdout and stderr apart, and handles what it has of stderr first. So a marker
 * and the text stay in order only if each has been read and handled before the other is written. */
static void wait_for_runner(int fd, int64_t lines)
{
	int64_t deadline = clock_ms() + WAIT_MAX_MS;
	int unread;

	while (ioctl(fd, FIONREAD, &unread) == 0 && unread > 0 && clock_ms() < deadline)
		poll(NULL, 0, 1);
	poll(NULL, 0, (int)MIN(SETTLE_MS + lines / LINES_PER_MS, SETTLE_MAX_MS));
}

/* The runner knows one token at a time, so the programs that share a log take turns. The wait has a
 * limit because the one that has the turn may be waiting for us to read its output. */
static void stop_commands(void)
{
	struct lock turn = { LOCK_WRITER, .deadline = clock_ms() + WAIT_MAX_MS, .has_grace = true };
	struct error ignored;

	lock_take(STDERR_FILENO, "stderr", turn, &ignored);
	snprintf(guard.token, sizeof guard.token, "%s%s", random_id().text, random_id().text);
	guard.lines = 0;
	dprintf(STDERR_FILENO, "::stop-commands::%s\n", guard.token);
	wait_for_runner(STDERR_FILENO, 0);
}

void ci_guard_begin(const char *bytes, size_t length)
{
	bool has_command = false;

	if (!is_github_actions())
		return;
	for (size_t i = 0; (i = find_command(&guard.scan, bytes, i, length)) < length; i++)
		has_command = true;
	if (has_command && !*guard.token && stdout_may_reach_log())
		stop_commands();
	for (size_t i = 0; *guard.token && i < length; i++)
		guard.lines += bytes[i] == '\n' || bytes[i] == '\r';
}

void ci_guard_end(bool is_mid_line)
{
	if (!*guard.token || is_mid_line)
		return;
	wait_for_runner(STDOUT_FILENO, guard.lines);
	dprintf(STDERR_FILENO, "::%s::\n", guard.token);
	*guard.token = '\0';
	/* What the job prints next may be a command of its own. */
	wait_for_runner(STDERR_FILENO, 0);
	fcntl(STDERR_FILENO, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
}
