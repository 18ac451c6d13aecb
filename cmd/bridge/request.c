#include "bridge/request.h"

#include <inttypes.h>
#include <string.h>

#include "bridge/adapter.h"

static int check_prompt(const cJSON *adapter, const char *prompt, struct error *why)
{
	int64_t limit = json_get_integer(adapter, "max_prompt_bytes", INT64_MAX);

	if ((int64_t)strlen(prompt) > limit)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the prompt is too long (%zu bytes, and the limit is %" PRId64
				 "); put it in a file, and ask to have that read",
				 strlen(prompt), limit);
	if (json_has_nul(prompt) && adapter_takes(adapter, "{prompt}"))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the prompt holds a NUL, which an argument cannot");
	return 0;
}

int request_make(struct request *request, const cJSON *adapter,
		 const struct template_values *values, struct error *why)
{
	if (check_prompt(adapter, values->prompt, why) < 0 ||
	    template_expand(&request->argv, json_get(adapter, "argv"), values, why) < 0)
		return error_prefix(why, "%s", adapter->string);
	if (!adapter_takes(adapter, "{prompt}"))
		json_unpack(&request->input, values->prompt);
	JSON_EACH(entry, json_get(adapter, "env")) {
		AUTO_BUF struct buf variable = { 0 };

		if (strchr(json_string(entry), '=') &&
		    template_fill_word(&variable, json_string(entry), values))
			strings_add(&request->variables, variable.data);
	}
	return 0;
}

void request_release(struct request *request)
{
	strings_release(&request->argv);
	strings_release(&request->variables);
	buf_release(&request->input);
}
