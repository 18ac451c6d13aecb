#include "prove/products.h"

#include "base/interrupt.h"
#include "verify/verifier.h"

/* A hard link shares its time with another file, which may be the user's. */
static int unshare_file(const char *top, const char *path, struct error *why)
{
	AUTO_CONTENTS struct contents contents = { 0 };

	if (contents_read(&contents, top, path, why) < 0)
		return -1;
	return contents_write(&contents, top, path, why);
}

static int outdate(const char *top, const char *path, const struct plan_step *step,
		   int64_t trusted_ns, struct error *why)
{
	const struct stat status = contents_status(top, path);

	/* No tool can set a file's ctime back. */
	if (!status.st_mode || verifier_time_ns(status.st_ctim) < trusted_ns)
		return 0;
	if (step->action == PLAN_DISCARD)
		return contents_remove(top, path, why);
	if (status.st_nlink > 1 && unshare_file(top, path, why) < 0)
		return -1;
	contents_set_time(top, path, PRODUCT_TIME);
	return 0;
}

int products_outdate(const struct plan *plan, int64_t trusted_ns, struct error *why)
{
	const struct work *work = plan->work;

	for (size_t i = 0; i < work->count; i++)
		if (interrupt_check(why) < 0 ||
		    (plan->steps[i].is_product &&
		     outdate(work->sandbox->repository, work->changes[i].path, &plan->steps[i],
			     trusted_ns, why) < 0))
			return -1;
	return 0;
}
