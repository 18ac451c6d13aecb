#pragma once

#include "chat/settings.h"

/* Holds the conversation on the terminal. Reports any failure, and returns the exit code. */
int chat_hold(const struct chat_settings *settings);
