#pragma once

#include "json/json.h"
#include "ui/screen.h"

/* Shows the last three turns of a stored session in brief: what was asked, done and answered. */
void recap_show(struct screen *screen, const cJSON *events);
