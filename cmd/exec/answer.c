#include "exec/answer.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "event/result.h"
#include "exec/findings.h"

bool answer_is_findings(const struct invocation *call)
{
	return call->format == OUTPUT_SARIF ||
	       (call->command == EXEC_REVIEW && call->format == OUTPUT_TEXT);
}

void answer_write(struct buf *out, const struct invocation *call, const cJSON *result)
{
	if (answer_is_findings(call)) {
		findings_write(out, call, result);
		return;
	}
	answer_append(out, result);
	if (out->length == 0 || out->data[out->length - 1] != '\n')
		buf_putc(out, '\n');
}

int answer_file_prepare(struct answer_file *file, const struct invocation *call, struct error *why)
{
	if (!call->last_message || text_equal(call->last_message, "-"))
		return 0;
	file->path = invocation_path(call, call->last_message);
	file->destination = path_destination(file->path);
	AUTO_CLOSE int trial = file_open_spool(file->path, why);

	return trial < 0 ? error_recast(why, FAULT_OUTPUT_LAST_MESSAGE_WRITE_FAILED) : 0;
}

int answer_file_write(const struct answer_file *file, const struct invocation *call,
		      const cJSON *result, struct error *why)
{
	if (!file->path)
		return 0;
	AUTO_BUF struct buf answer = { 0 };

	answer_write(&answer, call, result);
	if (path_check_destination(file->path, file->destination, why) < 0 ||
	    file_replace(file->path, buf_text(&answer), answer.length, why) < 0)
		return error_recast(why, FAULT_OUTPUT_LAST_MESSAGE_WRITE_FAILED);
	return 0;
}

void answer_file_release(struct answer_file *file)
{
	free(file->path);
	free(file->destination);
}
