/* For the targets whose input ends up in a conversation. */
#pragma once

#include "fuzz.h"
#include "provider/api.h"

enum { API_COUNT = 4 };

static inline const struct model *model_of_api(size_t api)
{
	static struct model models[API_COUNT] = { { .id = "compat/m" },
						  { .id = "openai/m" },
						  { .id = "anthropic/m" },
						  { .id = "gemini/m" } };
	struct model *model = &models[api % API_COUNT];
	struct error why;

	if (!model->provider) {
		model->base_url = "http://localhost/v1";
		model->key_can_wait = true;
		REQUIRE(model_resolve(model, &why) == 0);
	}
	return model;
}

/* A conversation can go on with any provider. */
static inline void require_encodable(const struct conversation *conversation)
{
	for (size_t api = 0; api < API_COUNT; api++) {
		const struct model *model = model_of_api(api);
		AUTO_JSON cJSON *body =
			model->provider->api->encode(model, &(struct request){ conversation });

		require_writable(body);
	}
}
