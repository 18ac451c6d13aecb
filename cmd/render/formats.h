/* The views that write documents. agent-render(1) describes each. */
#pragma once

#include "ui/view.h"

struct view *text_view(struct output *output);
struct view *json_view(struct output *output, bool include_tool_io);
struct view *stream_json_view(struct output *output, bool include_tool_io);
struct view *markdown_view(struct output *output);
/* Writes nothing: for a format that needs the whole stream. */
struct view *silent_view(struct output *output);
