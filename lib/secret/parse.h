/* Which files hold secrets, and which values in them are secret. */
#pragma once

#include "base/buf.h"

enum secret_format {
	SECRET_FORMAT_NONE,
	SECRET_FORMAT_ENV,   /* .env, where any random-looking value is a secret too */
	SECRET_FORMAT_INI,   /* .npmrc, .pypirc and git's config */
	SECRET_FORMAT_NETRC, /* .netrc */
	SECRET_FORMAT_KEY,   /* a private key: PEM, PuTTY, or one line */
};

/* Judges by the last part of the path alone. A template such as .env.example is no secret file. */
enum secret_format secret_format_of(const char *path);

static inline bool secret_is_file(const char *path)
{
	return secret_format_of(path) != SECRET_FORMAT_NONE;
}

/* Receives each value, which is one line and not empty. A value that could occur by chance also
 * comes with `prefix`, the text before it in the file, such as "PIN="; otherwise that is "". */
struct secret_sink {
	void (*add)(void *context, const char *prefix, const char *value);
	void *context;
};

void secret_parse(enum secret_format format, const char *bytes, size_t length,
		  const struct secret_sink *sink);
/* The same for one NAME=VALUE of an environment. */
void secret_parse_variable(const char *entry, const struct secret_sink *sink);
/* The random-looking words in the paths of URLs, where some package registries put their token. */
void secret_parse_url_paths(const char *text, const struct secret_sink *sink);
/* Whether a value is a short word or number, as "postgres" is, and so may mean something else. */
bool secret_is_plain_word(const char *value);

/* Adds the paths that a git config file includes, as they are written there. */
void secret_list_includes(const char *text, struct strings *paths);
