/* Turns a terminal's bytes into keys. A bracketed paste becomes keys that only insert text. */
#pragma once

#include <wchar.h>

#include "base/buf.h"

/* Starts as { 0 }, and reads stdin. */
struct keyboard {
	struct buf bytes;
	size_t taken;
	bool after_return;
	struct buf *pastes; /* those that a label stands for */
	size_t paste_count;
};

void keyboard_release(struct keyboard *keyboard);

/* Reads once. False when the terminal has gone. */
bool keyboard_fill(struct keyboard *keyboard);
/* False if more must be read first. Enter is '\r'. It waits only for the rest of a paste. */
bool keyboard_next(struct keyboard *keyboard, wchar_t *key);
/* Whether more has come, or comes sooner than anybody types. */
bool keyboard_has_burst(struct keyboard *keyboard);
/* Forgets what was typed ahead. */
void keyboard_discard(struct keyboard *keyboard);

/* Appends the text, with each paste in place of its label. Returns whether there was any. */
bool keyboard_expand(const struct keyboard *keyboard, const char *text, struct buf *out);
