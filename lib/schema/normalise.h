/*
 * Turns a call's arguments, as a model wrote them, into the one form that permission rules, hooks,
 * guards and the tool all see. schemas/plugin.json describes the fields that lead it.
 *
 * For every tool, a value of the wrong JSON type is converted where its meaning is clear, and an
 * optional one that is null is removed. A tool that has `aliases` also gets those renamed, and
 * takes no argument that it does not know.
 */
#pragma once

#include "json/json.h"

/* `tool` is a tool's definition. Changes the arguments in place; a second pass changes nothing.
 * Fails, in words for the model, and changes nothing, if an argument would be ignored.
 * This is no validation: a value that cannot be converted is left for the tool's server. */
int normalise_arguments(const cJSON *tool, cJSON *arguments, struct error *why);

/* The same for a tool_call event, whose `sent_arguments` keeps what the model wrote if that
 * differs. A call that normalise_arguments refuses is left as it is. */
void normalise_call(const cJSON *tool, cJSON *call);

/* Appends "NAME takes: ...", with the tool's parameters. */
void normalise_list_parameters(struct buf *out, const cJSON *tool);
