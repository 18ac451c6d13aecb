/* Where a cloud's models are: the region, project or resource in a base URL. */
#pragma once

#include "provider/provider.h"

/* Each returns text for the caller to free. It fails with FAULT_BAD_CONFIG if a value is not set,
 * or is malformed, since such a value could lead the key to another host. */

/* The provider's "region", "project" or "resource", from the config or the environment. */
char *cloud_setting(const struct provider *provider, const char *name, struct error *why);
/* The URL with {region}, {project}, {resource} and {vertex_host} filled in. */
char *cloud_fill_url(const struct provider *provider, const char *url, struct error *why);

/* Anthropic's Messages API as Vertex AI serves it: the model is in the path, and not in the body.
 */
const struct api *cloud_vertex_anthropic_api(void);
