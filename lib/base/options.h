/*
 * Command lines as tables, which also give --help and the keys of config files.
 * A flag is never abbreviated, so a new one cannot break an old script.
 *
 * Between our own programs, flags travel in a file in memory, each ended by NUL, which
 * --settings-fd=N names. So their values do not show in ps, and have no limit on their length.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

enum option_kind {
	OPTION_SWITCH,	 /* bool */
	OPTION_TEXT,	 /* char *, owned; the last one given wins */
	OPTION_LIST,	 /* struct strings; repeatable */
	OPTION_COUNT,	 /* int64_t, from 0 */
	OPTION_POSITIVE, /* int64_t, from 1 */
	OPTION_DURATION, /* int64_t milliseconds, from 1 */
	OPTION_SIZE,	 /* int64_t bytes, from 0 */
	OPTION_MONEY,	 /* int64_t millionths of a dollar, from 1 */
	OPTION_CHOICE,	 /* an enum: the index among the words of `value`, as in "a|b|c" */
};

/* What a config file may do with an option. Zero is the safe answer. */
enum option_scope {
	SCOPE_TRUSTED, /* only a file that the user vouches for may set it */
	SCOPE_FLAG,    /* no file may */
	SCOPE_ANYONE,  /* a checkout's file may too */
	SCOPE_LOWER,   /* a checkout's file may lower it, also from 0 where that means no limit */
	SCOPE_LOWER_IF_SET, /* the same, but not from 0, which stands for a limit of the model's */
	SCOPE_TIGHTEN,	    /* a checkout's file may turn the switch on, or add to the list */
};

/* What other code must know of an option, so that it needs no list of names. */
enum option_trait {
	TRAIT_PATH = 1 << 0,	  /* it names a file or directory; a config may start it with ~/ */
	TRAIT_INPUT = 1 << 1,	  /* we read that file: it may be a pipe, and a depfile lists it */
	TRAIT_PROTECTED = 1 << 2, /* tools must not change that file */
	TRAIT_WATCHED = 1 << 3,	  /* it grants rights, so a change to it fails the run */
	TRAIT_ONE_TURN = 1 << 4,  /* it does not go with --duplex, and so not with chat or acp */
	TRAIT_SESSION = 1 << 5,	  /* it chooses the conversation, of which a graph has many */
	TRAIT_OWN = 1 << 6,	  /* it is about this run's task, so a delegate does not get it */
	TRAIT_NO_DELEGATE = 1 << 7, /* no delegate can be held to it */
	TRAIT_NO_BRIDGE = 1 << 8,   /* an agent of --delegate-to cannot be held to it */
	TRAIT_NO_GRAPH =
		1 << 9,		/* it keeps the work out of the workspace, where a graph needs it */
	TRAIT_COMMON = 1 << 10, /* most people need it, so --help shows it first */
};

struct option_spec {
	const char *name;  /* NULL ends a table */
	const char *value; /* its name in --help */
	enum option_kind kind;
	size_t offset; /* of its field in the group's settings */
	const char *help;
	enum option_scope scope;
	unsigned traits;
	char letter;
};

/* Tables are shared between programs, so each fills in a struct of its own. */
struct option_group {
	const char *title;		 /* NULL for options that only --settings-fd may set */
	const struct option_spec *specs; /* at most 64; NULL ends a list of groups */
	void *settings;
	uint64_t given; /* one bit for each spec that the command line set */
};

struct command {
	const char *usage;   /* what follows the program's name */
	const char *summary; /* one sentence */
	const char *example;
	struct option_group *groups;
	struct strings *operands; /* NULL if there may be none */
	struct strings *order;	  /* if set, gets each flag's long name, and "" for an operand */
	unsigned unlisted_traits; /* --help leaves out options with these, which the program refuses
				   */
};

#define OPTIONS_FD_FLAG "--settings-fd="

/* Runs the next statement for each option of a list of groups. */
#define EACH_OPTION(group, spec, groups) \
	for (__typeof__(&*(groups)) group = (groups); group->specs; group++) \
		for (const struct option_spec *spec = group->specs; spec->name; spec++)

/* Returns 0 to go on, 1 after answering --help or --version, or -1 with FAULT_BAD_INVOCATION. */
int options_parse(const struct command *command, char *const *argv, struct error *why);

/* Sets one option from its text; a switch takes "true" or "false". The error says what was
 * expected, for the caller to prefix. */
int option_set(const struct option_spec *spec, void *settings, const char *text, struct error *why);
/* The spec of that long name and, in *group, where it was found; or NULL. */
const struct option_spec *option_find(struct option_group *groups, const char *name,
				      struct option_group **group);
/* The first option with one of these traits that is on, not empty or above 0; or NULL. */
const struct option_spec *options_find_set(const struct option_group *groups, unsigned traits);
/* Adds the option's values, as they would be written on a command line. */
void option_values(const struct option_spec *spec, const void *settings, struct strings *values);
bool option_was_given(const struct option_group *group, const struct option_spec *spec);
void option_mark_given(struct option_group *group, const struct option_spec *spec);
/* The word that an OPTION_CHOICE's value, such as "a|b|c", has at this index; the caller frees. */
char *option_choice_word(const char *choices, int index);

/* Adds the flags that would give another program this setting, or all of a table. */
void option_to_argv(const struct option_spec *spec, const void *settings, struct strings *argv);
void options_to_argv(const struct option_spec *specs, const void *settings, struct strings *argv);
/* The same for those alone that the command line gave. Call it before any config is applied. */
void options_collect(const struct option_group *groups, struct strings *argv);
/* Returns a descriptor for another program's --settings-fd, which holds these flags; or -1. */
int options_to_fd(const struct strings *flags, struct error *why);
/* Frees the text and lists in settings. */
void options_release(const struct option_spec *specs, void *settings);
