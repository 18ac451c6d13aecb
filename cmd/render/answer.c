/* The `text` format: the answer, and nothing else. */
#include "base/text.h"
#include "event/result.h"
#include "render/formats.h"

static void write_answer(struct view *view, const cJSON *result, bool is_last)
{
	struct buf *out = &view->output->pending;
	AUTO_BUF struct buf answer = { 0 };

	if (!is_last || result_exit_code(result) != EXIT_DONE || !json_get(result, "output"))
		return;
	answer_append_line(&answer, result);
	if (view->output->is_terminal)
		text_append_visible(out, answer.data, answer.length, TEXT_LINES);
	else
		buf_append(out, answer.data, answer.length);
}

struct view *text_view(struct output *output)
{
	static const struct view_hooks hooks = { .turn_end = write_answer };

	return view_new(sizeof(struct view), &hooks, output);
}

struct view *silent_view(struct output *output)
{
	static const struct view_hooks none = { 0 };

	return view_new(sizeof(struct view), &none, output);
}
