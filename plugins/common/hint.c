#include "common/hint.h"

#include <string.h>

void tool_hint(const struct tool *tool, const char *format, ...)
{
	AUTO_JSON cJSON *hint = tool_event("hint", NULL);
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);

	va_end(arguments);
	json_add(hint, "text", json_from_bytes(text, strlen(text)));
	tool_emit(tool, hint);
}
