#include "sandbox/job_limits.h"

struct resource_limits *sandbox_start_limits(const struct sandbox *sandbox,
					     const struct sandbox_job *job,
					     const struct sandbox_view *view)
{
	static struct resource_limits limits;
	bool is_confined = sandbox->tier != TIER_NONE;

	if (!(job->rights & RIGHT_EXEC) || (!is_confined && !sandbox->max_memory))
		return NULL;
	limits = (struct resource_limits){ .memory = sandbox->max_memory,
					   .is_memory_only = !is_confined };
	for (size_t i = 0; is_confined && i < view->count; i++)
		if (view->regions[i].access == ACCESS_WRITE)
			resources_watch_disk(&limits, view->regions[i].path);
	if (is_confined && job->temp)
		resources_watch_disk(&limits, sandbox_temp_path(sandbox, job));
	return &limits;
}
