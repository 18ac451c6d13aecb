#include "provider/think.h"

#include "base/text.h"

#define OPEN "<think>"
#define CLOSE "</think>"
#define BLANKS " \t\r\n"

static void pass_on(struct reply *reply, enum channel channel, size_t length)
{
	struct think_tags *think = &reply->think;

	buf_append(&reply->channels[channel].text, think->raw.text.data + think->done, length);
	think->done += length;
}

void think_add_fragment(struct reply *reply, const char *fragment)
{
	struct think_tags *think = &reply->think;
	const struct buf *raw = &think->raw.text;

	reply_add_fragment(reply, &think->raw, fragment);
	if (!fragment)
		json_join_fragment(&think->raw.text, &think->raw.cut_character, NULL);
	if (raw->length == 0)
		return;
	if (think->phase == THINK_BEFORE) {
		think->done += strspn(raw->data + think->done, BLANKS);
		if (text_after(raw->data + think->done, OPEN)) {
			think->done += strlen(OPEN);
			think->phase = THINK_INSIDE;
		} else if (!fragment || !text_after(OPEN, raw->data + think->done)) {
			think->done = 0;
			think->phase = THINK_ANSWER;
		}
	}
	if (think->phase == THINK_INSIDE) {
		const char *rest = raw->data + think->done, *end = strstr(rest, CLOSE);
		const char *tag = strrchr(rest, '<');
		bool may_close = fragment && tag && text_after(CLOSE, tag);

		pass_on(reply, CHANNEL_REASONING,
			(size_t)((end		    ?:
					  may_close ? tag :
						      raw->data + raw->length) -
				 rest));
		if (end) {
			think->done += strlen(CLOSE);
			think->phase = THINK_AFTER;
		}
	}
	if (think->phase == THINK_AFTER) {
		think->done += strspn(raw->data + think->done, BLANKS);
		think->opening_length = think->done;
		if (think->done < raw->length)
			think->phase = THINK_ANSWER;
	}
	if (think->phase == THINK_ANSWER)
		pass_on(reply, CHANNEL_TEXT, raw->length - think->done);
}
