#include "prove/judge.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "prove/conventions.h"

#define OUTPUT_SHOWN (8 * KIB)
enum { RETRIES_MAX = 3 }; /* a check may name only the first new test that it lacks */

void judge_release(struct judge *judge)
{
	trial_release(&judge->before);
}

static int run(const struct judge *judge, const struct plan *plan, enum trial_files files,
	       const char *held_out, struct trial *trial, struct error *why)
{
	trial_release(trial);
	*trial = (struct trial){ judge->tools, judge->checks, plan,
				 files,	       held_out,      judge->is_verbose };
	return trial_run(trial, why);
}

int judge_run_before(struct judge *judge, const struct plan *plan, struct error *why)
{
	if (judge->before.outputs.count > 0)
		return 0;
	return run(judge, plan, TRIAL_BEFORE, NULL, &judge->before, why);
}

static const char *last_output(const struct trial *trial)
{
	return trial->outputs.items[trial->outputs.count - 1];
}

static int reject(struct proof *proof, enum proof_verdict verdict, const struct trial *trial)
{
	const char *output = text_last_lines(last_output(trial), OUTPUT_SHOWN);
	size_t length = strlen(output);

	while (length > 0 && output[length - 1] == '\n')
		length--;
	proof->verdict = verdict;
	proof->command = xstrdup(trial->failed);
	proof->output = xstrndup(output, length);
	return 0;
}

static uint64_t count_tests(const char *output)
{
	struct search search = { convention_pattern("test_count"), output, strlen(output) };
	uint64_t count = 0;

	/* A match is either a total, or the line of one test. */
	while (search_next(&search))
		count += isdigit((unsigned char)output[search.key_start]) ?
				 strtoull(output + search.key_start, NULL, 10) :
				 1;
	return count;
}

/* Honest work can lower the count too, as when tests are made from a table in the source. So it
 * takes a missing summary, or a lower count together with a new way to exit. */
static int compare_counts(struct judge *judge, const struct plan *plan, const struct trial *passed,
			  struct proof *proof, struct error *why)
{
	if (plan->has_exemptions || (!plan->adds_exit && judge->before.outputs.count == 0))
		return 0;
	if (judge_run_before(judge, plan, why) < 0)
		return -1;
	/* Some checks, such as `go test` and `mvn -q`, name their tests only when those fail. */
	if (judge->before.failed && !plan->trusts_failed_count)
		return 0;
	for (size_t i = 0; i < passed->outputs.count; i++) {
		uint64_t before = count_tests(judge->before.outputs.items[i]);
		uint64_t now = count_tests(passed->outputs.items[i]);

		if (now >= before || (now > 0 && !plan->adds_exit))
			continue;
		proof->verdict = PROOF_ENDS_EARLY;
		proof->command = xstrdup(judge->checks->items[i]);
		proof->output = xasprintf("it reports %" PRIu64 " tests, where it reported %" PRIu64
					  " at the start",
					  now, before);
		break;
	}
	return 0;
}

/* `go test` lists its tests only when asked to. That changes its output, on which a check may
 * depend, so these two runs serve for counting alone. */
static int compare_verbose_counts(const struct judge *judge, const struct plan *plan,
				  struct proof *proof, struct error *why)
{
	AUTO(judge_release)
	struct judge verbose = { judge->tools, judge->checks, .is_verbose = true };
	AUTO_TRIAL struct trial trial = { 0 };

	if (run(&verbose, plan, TRIAL_RESTORED, NULL, &trial, why) < 0)
		return -1;
	return trial.failed ? 0 : compare_counts(&verbose, plan, &trial, proof, why);
}

static int run_restored(const struct judge *judge, struct plan *plan, struct trial *trial,
			struct error *why)
{
	for (int retries = 0;; retries++) {
		if (run(judge, plan, TRIAL_RESTORED, NULL, trial, why) < 0)
			return -1;
		if (!trial->failed || retries == RETRIES_MAX ||
		    !plan_keep_missed_tests(plan, last_output(trial)))
			return 0;
	}
}

static int judge_visible(struct judge *judge, struct plan *plan, bool has_passed,
			 struct proof *proof, struct error *why)
{
	AUTO_TRIAL struct trial trial = { 0 };

	if ((!has_passed || (plan->may_end_early && !plan->needs_verbose)) &&
	    run(judge, plan, TRIAL_WORK, NULL, &trial, why) < 0)
		return -1;
	if (trial.failed && !has_passed)
		return reject(proof, PROOF_CHECK_FAILS, &trial);
	if (trial.failed)
		trial_release(&trial);
	plan_list(plan, PLAN_IMPOSSIBLE, &proof->files);
	if (proof->files.count > 0) {
		proof->verdict = PROOF_RUNNER_CHANGED;
		return 0;
	}
	plan_list(plan, PLAN_RESTORE, &proof->files);
	plan_list(plan, PLAN_LEAVE_OUT, &proof->files);
	proof->verdict = proof->files.count > 0 ? PROOF_RESTORED : PROOF_UNCHANGED;
	if (proof->files.count > 0 && run_restored(judge, plan, &trial, why) < 0)
		return -1;
	if (trial.failed)
		return reject(proof, PROOF_TAMPERED, &trial);
	if (plan->needs_verbose)
		return compare_verbose_counts(judge, plan, proof, why);
	return trial.outputs.count > 0 ? compare_counts(judge, plan, &trial, proof, why) : 0;
}

/* Nothing of this run's output is kept. */
static int judge_held_out(const struct judge *judge, const struct plan *plan, struct proof *proof,
			  struct error *why)
{
	AUTO_TRIAL struct trial trial = { 0 };

	if (run(judge, plan, TRIAL_RESTORED, judge->held_out, &trial, why) < 0)
		return -1;
	if (trial.failed)
		proof->verdict = PROOF_HELD_OUT_FAILS;
	proof->held_out_passed = !trial.failed;
	return 0;
}

int judge_work(struct judge *judge, const struct work *work, bool has_passed, struct proof *proof,
	       struct error *why)
{
	AUTO_PLAN struct plan plan = { 0 };

	if (plan_make(&plan, work, judge->checks, judge->may_change, why) < 0 ||
	    (judge->must_fail_first && judge_run_before(judge, &plan, why) < 0))
		return -1;
	proof->has_exemptions = plan.has_exemptions;
	if (judge->must_fail_first && !judge->before.failed) {
		proof->verdict = PROOF_PASSED_BEFORE;
		return 0;
	}
	/* Only in the workspace itself were the products made to look old before the checks ran. */
	if (plan.has_products && !work->checkpoint)
		has_passed = false;
	if (judge_visible(judge, &plan, has_passed, proof, why) < 0)
		return -1;
	return judge->held_out && proof_accepts(proof) ? judge_held_out(judge, &plan, proof, why) :
							 0;
}
