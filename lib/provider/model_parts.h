/* The steps of model_resolve that have files of their own, in the order that it takes them. */
#pragma once

#include "provider/model.h"

/* Sets the facts, the price and a known window. The model must have its provider. */
void model_find_facts(struct model *model);
/* Adds the levels of effort that its facts, its provider or its API allow. */
void model_add_efforts(const struct model *model, struct strings *levels);
int model_check_effort(const struct model *model, struct error *why);
/* Sets the key, its source and hint, and the secrets. The model must have its base URL. Having no
 * key is not a failure here. */
int model_find_credentials(struct model *model, struct error *why);
/* Gives a hosted model a window if it has none. */
void model_assume_window(struct model *model);
