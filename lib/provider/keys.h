/* Keys: reading one from a command or from the key file in the user's config directory, finding
 * those in a URL, and masking them. Each function fails with FAULT_BAD_CONFIG, and no error holds
 * a key. */
#pragma once

#include "provider/aws.h"
#include "provider/provider.h"

/* The key in a text, without the blanks around it. `source` names the text in an error. */
char *key_from_text(const char *text, const char *source, struct error *why);
/* Runs the provider's key_command, and replaces both *key and *aws unless it fails. It prints one
 * or the other: a key, or, for a provider with an aws_service, credentials as JSON. */
int key_from_command(const struct provider *provider, char **key, struct aws_credentials *aws,
		     struct error *why);

/* NULL without a home directory. The caller frees it. */
char *key_file_path(void);

/* Each of these refuses a file that others may read or write. */

/* Sets *key, for the caller to free; to NULL if there is none. */
int key_file_get(const char *provider, char **key, struct error *why);
/* Adds the names of the providers that have a key there. */
int key_file_list(struct strings *providers, struct error *why);

/* Any number of processes may change the file at once: no change is lost, and a reader always
 * sees a whole file. They may also fail with FAULT_WRITE_FAILED. */

/* The key is checked as by key_from_text. The name is not: see provider_find. */
int key_file_store(const char *provider, const char *key, struct error *why);
/* Returns 1, or 0 if there was no such key. */
int key_file_remove(const char *provider, struct error *why);

/* Adds the credentials in a URL's userinfo and query, in each form that a server might quote. */
void keys_find_in_url(struct strings *keys, const char *url);
/* The URL with `mask` in place of each credential, however short. The caller frees it. */
char *keys_mask_url(const char *url, const char *mask);
