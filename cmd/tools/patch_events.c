#include "tools/patch_events.h"

#include <stdlib.h>

#include "base/text.h"
#include "workspace/diff_part.h"
#include "workspace/snapshot.h"

static bool shows_secret(struct checkout_secrets *secrets, const char *part, const char *file)
{
	AUTO_BUF struct buf text = { 0 };

	buf_puts(&text, part);
	return (secret_is_file(file) && strstr(part, "\nGIT binary patch\n")) ||
	       checkout_secrets_mask(secrets, &text);
}

/* Removes the `left_out` files from a commit's diff. Adds each other file that shows a secret to
 * `found`. */
static void filter_commit(cJSON *commit, struct checkout_secrets *secrets,
			  const struct strings *left_out, struct strings *found)
{
	AUTO_BUF struct buf diff = { 0 }, kept = { 0 };

	buf_puts(&diff, json_get_string(commit, "diff"));
	for (size_t at = 0, length; at < diff.length; at += length) {
		length = snapshot_part_length(&diff, at);
		AUTO_FREE char *part = xstrndup(diff.data + at, length);
		AUTO_FREE char *file = diff_part_path(part, "b/");

		if (strings_contain(left_out, file))
			continue;
		if (shows_secret(secrets, part, file))
			strings_add(found, file);
		buf_puts(&kept, part);
	}
	json_set(commit, "diff", cJSON_CreateString(buf_text(&kept)));
}

/* A commit may hold a secret that a later one removes. On the second try, such a file stays out of
 * the model's commits, and changes only as the patch has it. */
static cJSON *list_commits(const struct scratch *scratch, struct checkout_secrets *secrets,
			   const struct strings *left_out, struct error *why)
{
	AUTO_STRINGS struct strings postponed = { 0 };

	strings_add_all(&postponed, left_out);
	for (int try = 0; try < 2; try++) {
		AUTO_JSON cJSON *commits = scratch_list_commits(scratch, &postponed, why);
		size_t known = postponed.count;

		for (cJSON *commit = commits ? commits->child : NULL; commit; commit = commit->next)
			filter_commit(commit, secrets, left_out, &postponed);
		if (postponed.count == known)
			return TAKE(commits);
	}
	error_set(why, FAULT_WRITE_FAILED, "they show a secret");
	return NULL;
}

/* The patch has all the work, so commits that cannot be read do not fail the run. */
static int write_commits(const struct scratch *scratch, struct checkout_secrets *secrets,
			 const struct strings *left_out, struct event_writer *output,
			 struct error *why)
{
	AUTO_JSON cJSON *commits = list_commits(scratch, secrets, left_out, why);

	if (!commits && error_is_interruption(why))
		return -1;
	if (!commits)
		log_warn("--scratch: the model's commits are joined into one: %s", why->text);
	if (!json_first(commits))
		return 0;
	AUTO_JSON cJSON *event = event_new("patch");

	checkout_secrets_mask_json(secrets, commits);
	json_add_string(event, "diff", "");
	json_add(event, "commits", TAKE(commits));
	return event_write(output, event, why);
}

/* A masked patch would put the mask in the secret's place, so a part with a secret is left out.
 * For a secret file that is expected, as it is for a file that git ignores. */
int patch_events_write(const cJSON *parts, const struct scratch *scratch,
		       struct checkout_secrets *secrets, struct event_writer *output,
		       struct error *why)
{
	AUTO_STRINGS struct strings left_out = { 0 };

	JSON_EACH(part, parts) {
		AUTO_FREE char *file = diff_part_path(json_string(part), "b/");

		if (shows_secret(secrets, json_string(part), file)) {
			log_warn("--scratch: the patch leaves out %s, which holds a secret", file);
			strings_add(&left_out, file);
			continue;
		}
		AUTO_JSON cJSON *event = event_new("patch");

		json_add_borrowed(event, "diff", part);
		if (event_write(output, event, why) < 0)
			return -1;
	}
	for (size_t i = 0; i < left_out.count; i++)
		if (!secret_is_file(left_out.items[i]))
			return error_set(
				why, FAULT_WRITE_FAILED,
				"--scratch: the patch lacks %s, which holds a secret of the checkout; "
				"to allow that, name the secret's file with --readable",
				left_out.items[i]);
	return json_first(parts) ? write_commits(scratch, secrets, &left_out, output, why) : 0;
}
