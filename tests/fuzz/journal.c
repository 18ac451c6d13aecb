/* Any file as a journal. What is whole of it stays so when the rest is cut off, and can be resumed.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "requests.h"
#include "run/history.h"
#include "store/session.h"

static cJSON *read_journal(const char *bytes, size_t length, off_t *whole_size)
{
	int fd = memfd_create("journal", 0);
	struct error why;

	REQUIRE(pwrite(fd, bytes, length, 0) == (ssize_t)length);
	cJSON *events = session_read(fd, "journal", whole_size, &why);

	close(fd);
	return events;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	AUTO(conversation_release) struct conversation conversation = { 0 };
	off_t whole_size, size_again;
	AUTO_JSON cJSON *events = read_journal(bytes, length, &whole_size);
	struct error why;

	if (!events)
		return 0;
	REQUIRE(whole_size >= 0 && (size_t)whole_size <= length);
	AUTO_JSON cJSON *again = read_journal(bytes, (size_t)whole_size, &size_again);

	REQUIRE(again && size_again == whole_size);
	REQUIRE(cJSON_GetArraySize(again) == cJSON_GetArraySize(events));
	while (events->child) {
		AUTO_JSON cJSON *event = cJSON_DetachItemFromArray(events, 0);

		if (history_add(&conversation, &event, &why) < 0)
			return 0;
	}
	history_measure(&conversation);
	require_encodable(&conversation);
	return 0;
}
