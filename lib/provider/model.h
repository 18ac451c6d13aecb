/* A model as a run uses it: its provider, server, key and price. */
#pragma once

#include "event/usage.h"
#include "provider/aws.h"
#include "provider/provider.h"

struct model {
	/* Set by the caller, and borrowed. */
	const char *id; /* PROVIDER/NAME */
	const struct provider_config *config;
	/* From the flag, the environment or the config, or NULL. model_resolve replaces it by the
	 * provider's own if it is NULL, or was set for a model of another provider. */
	const char *base_url;
	const char *effort;	   /* NULL for the model's default */
	int64_t max_output_tokens; /* 0 for the provider's default */
	/* It stands in for a model of another provider, so it must not get AGENT_API_KEY. */
	bool is_fallback;
	bool key_can_wait; /* a missing one is not a failure before model_need_key */

	/* Set by model_resolve, as far as it got. */
	struct provider *provider;
	const char *name;	     /* NAME */
	bool is_of_default_provider; /* that of the model that runs if no flag chooses another */
	const char *base_url_source; /* "--base-url", a variable, a file or "the preset" */
	/* It is AGENT_BASE_URL or a config's top-level base_url, which name no provider. Such a
	 * server gets AGENT_API_KEY, and never the provider's own key or headers. */
	bool base_url_is_general;
	char *filled_base_url;	    /* owns base_url, where that is the provider's */
	char *key;		    /* NULL for none, and where requests are signed */
	struct aws_credentials aws; /* in place of a key */
	char *aws_region;
	char *key_source;	   /* a variable, "key_command" or the key file; NULL for none */
	char *key_hint;		   /* what to do if the key is missing or rejected */
	char *withheld_key_source; /* of the provider's own key, if that is the only one and
				      unusable */
	/* The key, earlier keys, and any other credential, as in the base URL; the longest first.
	 */
	struct strings secrets;
	/* The same without placeholders such as "none", whose masking would garble other text. */
	struct strings real_secrets;

	bool priced; /* usage will have a cost: from the price, or as the provider states it */
	struct price price;
	int64_t context_window; /* in tokens; 0 if unknown, which only a local model's can be */
	cJSON *facts;		/* its entry under "prices", merged */
};

/* Fails with FAULT_BAD_CONFIG, or FAULT_BAD_INVOCATION for the effort. It looks for the key last,
 * and may run the key_command. Release the model whatever it returns. */
int model_resolve(struct model *model, struct error *why);
/* In place of model_resolve, for a model that is only a name: it has no server, key or price. */
int model_resolve_offline(struct model *model, struct error *why);
/* FAULT_BAD_CONFIG if the provider needs a key and none was found, or if its key is withheld. */
int model_need_key(const struct model *model, struct error *why);
/* For after a 401: runs the key_command again, if the key came from it. Returns 1 if the key has
 * changed, so that another attempt is worth making, and 0 if not. Earlier keys stay masked. If the
 * command fails (FAULT_BAD_CONFIG), the model keeps its key. */
int model_refresh_key(struct model *model, struct error *why);
void model_release(struct model *model);
/* Adds the signature of a POST that is about to be sent, if the model has AWS credentials. */
void model_sign(const struct model *model, const char *url, const struct buf *body,
		struct strings *headers);

/* Warns if a hosted model's price is unknown, or its window is a guess that the run relies on. It
 * does so once for each model in a process. */
void model_warn_if_unknown(const struct model *model, bool window_is_set);
/* The size that a prompt should stay below: the window, or less if longer prompts have a higher
 * price. `fixed_tokens` is the part of the prompt that compaction cannot shorten. */
int64_t model_working_window(const struct model *model, int64_t fixed_tokens);

/* Whether this NAME=VALUE names any provider's key or a credential of this model's provider, or
 * holds a secret of this model. */
bool model_key_is_in(const struct model *model, const char *variable);
/* Each masks the model's real_secrets. The model may be { 0 }. */
void model_mask_json(const struct model *model, cJSON *value);
void model_mask_error(const struct model *model, struct error *why);

/* Adds the levels of effort that a model takes. It looks for no server and no key. */
void model_list_efforts(const char *id, const struct provider_config *config,
			struct strings *levels);
/* How many tokens the effort stands for, if the model takes a budget and not a level; else 0. */
int64_t model_thinking_budget(const struct model *model);
