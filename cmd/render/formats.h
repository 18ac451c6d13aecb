/* The views that write documents. agent-render(1) describes each. */
#pragma once

#include "ui/view.h"

struct view *json_view(struct output *output, bool include_tool_io);
struct view *stream_json_view(struct output *output, bool include_tool_io);
struct view *markdown_view(struct output *output);
