/* One entry of ecosystems.json, as planned for a process, and the templates in its paths. */
#pragma once

#include "sandbox/caches.h"

struct settings_copy {
	const cJSON *facts;
	char *path;
	struct buf text;
};

struct ecosystem {
	const cJSON *facts;
	char *user;	    /* NULL if there is no such path, or it is hidden */
	char *data, *cache; /* as in the templates */
	struct settings_copy *copies;
	size_t copy_count;
	bool is_in_place; /* `cache` is the user's */
	bool is_prepared;
	struct strings downloads; /* in `user` */
};

/* What the names in a template stand for. */
struct template_names {
	const struct caches *caches;
	const struct ecosystem *ecosystem;
	const struct buf *settings;
	const char *file;
};

/* The caller frees the results. */

/* NULL if one of the template's names is not set. */
char *ecosystem_expand(const struct template_names *names, const char *template);
/* What {data} stands for, in the directory of one role. */
char *ecosystem_data_path(const struct caches *caches, const char *role, const cJSON *facts);
