/*
 * A conversation as one flat list, in the form that the native APIs all ask for, whichever provider
 * it began with: it opens with the user, no text is blank, every call has a result and an id of its
 * own, and results come before whatever else the user says. The items of a conversation are the
 * first items of any longer one, so that a request only appends to the one before.
 */
#pragma once

#include "provider/api.h"

enum item_kind {
	ITEM_USER_TEXT,
	ITEM_USER_IMAGE,
	ITEM_RESULT,
	ITEM_TEXT,
	ITEM_CALL,
	ITEM_OPAQUE, /* reasoning, or anything else that must go back as it came */
};

struct item {
	enum item_kind kind;
	const struct message *message;
	struct buf text;    /* of a text or a result; the encoder may take it over */
	const cJSON *image; /* the part */
	/* For a call or a result. */
	const struct call *call;
	const char *id, *name;
	/* Those of the reply_part, if this provider made the message; for a result, its call's. */
	const cJSON *fields;
};

static inline bool item_is_from_user(const struct item *item)
{
	return item->kind <= ITEM_RESULT;
}

/* Has `add` put each item on the list. */
void items_encode(cJSON *list, const struct model *model, const struct request *request,
		  void (*add)(cJSON *list, struct item *));

/* For encoders. */

/* The array `key` of the list's last turn if that has the role; else of a new turn. */
cJSON *items_turn_parts(cJSON *list, const char *role, const char *key);
/* Gives each turn of the user's that is one text a plain string as its content. The chat templates
 * of local servers may show a model a list of parts as it is. */
void items_simplify_user_turns(cJSON *list);
/* Adds an object with that "type". */
cJSON *items_add_typed(cJSON *to, const char *key, const char *type);
/* Adds the fields that the object lacks, as borrowed values. */
void items_add_missing_fields(cJSON *to, const cJSON *fields);
void items_add_data_url(cJSON *to, const char *key, const cJSON *image);
/* Marks a block as the end of a prefix for Claude to cache. Does nothing if it is NULL. */
void items_mark_for_cache(const cJSON *block, const struct request *request);
/* Marks the end of the last turn before each of the model's last two replies, the coming one
 * included. Claude looks only 20 blocks back from a mark, and one step may add more. */
void items_mark_last_turns(const cJSON *list, const struct request *request);
/* Adds a name for the task, by which a server sends its requests to one cache. */
void items_add_task_key(cJSON *to, const char *key, const struct conversation *conversation);
/* Adds a tool's name, its description and, under `key`, its parameters. */
void items_describe_tool(cJSON *to, const cJSON *tool, const char *key);
/* The name to send back. A model may have called a tool that does not exist, by a name that its own
 * server refuses. The caller frees it. */
char *items_call_name(const struct call *call, const cJSON *tools);
/* Whether the call failed, was denied or has no result. */
bool items_call_failed(const struct call *call);
bool items_call_has_image(const struct call *call);
