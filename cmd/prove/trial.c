#include "prove/trial.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "policy/proxy.h"
#include "proc/capture.h"
#include "prove/conventions.h"
#include "sandbox/caches.h"
#include "secret/checkout.h"
#include "workspace/changes.h"
#include "workspace/relocate.h"
#include "workspace/scratch.h"

#define OUTPUT_KEPT MIB

struct trial_copy {
	const struct sandbox *original;
	struct sandbox sandbox;
	struct proxy proxy;
	struct checkout_secrets *secrets;
	struct scratch *scratch;
	char *top; /* where we find the copy */
};

static void copy_release(struct trial_copy *copy)
{
	scratch_release(&copy->scratch);
	checkout_secrets_release(&copy->secrets);
	proxy_release(&copy->proxy);
	sandbox_release(&copy->sandbox);
	free(copy->top);
}

void trial_release(struct trial *trial)
{
	strings_release(&trial->outputs);
	trial->outputs = (struct strings){ 0 };
	trial->failed = NULL;
}

/* Python takes a file for unchanged if its size and the second of its time are. */
static int write_newer(const struct trial_copy *copy, const char *path,
		       const struct contents *contents, struct error *why)
{
	AUTO_FREE char *whole = path_join(copy->top, path);
	struct stat before = { 0 }, after = { 0 };

	lstat(whole, &before);
	if (contents_write(contents, copy->top, path, why) < 0)
		return -1;
	if (lstat(whole, &after) == 0 && before.st_mtime == after.st_mtime &&
	    before.st_size == after.st_size && text_equal(strrchr(path, '.'), ".py"))
		contents_set_time(copy->top, path, (struct timespec){ after.st_mtime + 1 });
	return 0;
}

static int lay_change(const struct trial_copy *copy, const struct trial *trial, size_t index,
		      struct error *why)
{
	const struct work *work = trial->plan->work;
	const struct change *change = &work->changes[index];
	const struct plan_step *step = &trial->plan->steps[index];
	bool restores = trial->files == TRIAL_RESTORED;
	bool is_in_copy = work->checkpoint; /* the copy starts with the new version */
	AUTO_CONTENTS struct contents contents = { 0 };

	if (trial->files == TRIAL_BEFORE && !is_in_copy &&
	    !table_get(&work->old_sources, change->path))
		return 0;
	if (restores && step->action == PLAN_RESTORE)
		return write_newer(copy, change->path, &step->contents, why);
	if (step->action == PLAN_DISCARD || (restores && step->action == PLAN_LEAVE_OUT))
		return contents_write(&contents, copy->top, change->path, why);
	if (trial->files == TRIAL_BEFORE && !change->is_lost) {
		if (work_read_before(work, change->path, &contents, why) < 0 ||
		    write_newer(copy, change->path, &contents, why) < 0)
			return -1;
	} else if (!is_in_copy) {
		if (work_read_after(change, &contents, why) < 0 ||
		    write_newer(copy, change->path, &contents, why) < 0)
			return -1;
	}
	if (step->action == PLAN_OUTDATE)
		contents_set_time(copy->top, change->path,
				  step->is_product ? PRODUCT_TIME : NEW_FILE_TIME);
	return 0;
}

static int lay_work(const struct trial_copy *copy, const struct trial *trial, struct error *why)
{
	for (size_t i = 0; i < trial->plan->work->count; i++)
		if (interrupt_check(why) < 0 || lay_change(copy, trial, i, why) < 0)
			return -1;
	return 0;
}

static int lay_held_out(const struct trial_copy *copy, const struct trial *trial, struct error *why)
{
	AUTO_FILE_LIST struct file_list list = { 0 };

	if (file_list_read(&list, trial->held_out, why) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		AUTO_FREE char *path = work_path_of(trial->plan->work, list.files[i].path);
		AUTO_CONTENTS struct contents contents = { 0 };

		/* The error must not name the file, since the model may be shown it. */
		if (contents_read(&contents, trial->held_out, list.files[i].path, why) < 0 ||
		    write_newer(copy, path, &contents, why) < 0)
			return error_set(why, FAULT_WRITE_FAILED,
					 "cannot copy the files of --held-out");
	}
	return 0;
}

static void move_paths(const struct trial_copy *copy, const char *text, struct buf *out)
{
	if (copy->sandbox.is_moved)
		relocate_text(text, copy->original->repository, copy->top, out);
	else
		buf_puts(out, text);
}

/* Links, virtual environments and CMake's files hold absolute paths, which lead to the original. */
static int relocate_files(const struct trial_copy *copy, const char *from, struct error *why)
{
	AUTO_FILE_LIST struct file_list list = { 0 };

	if (file_list_read(&list, copy->top, why) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		const char *path = list.files[i].path;
		AUTO_FREE char *whole = path_join(copy->top, path);
		AUTO_CONTENTS struct contents old = { 0 }, new = { 0 };
		struct stat status;

		if (lstat(whole, &status) < 0 ||
		    (!S_ISLNK(status.st_mode) && !convention_is_relocated(path)))
			continue;
		if (contents_read(&old, copy->top, path, why) < 0)
			return -1;
		if (strlen(old.bytes.data) != old.bytes.length ||
		    !relocate_text(old.bytes.data, from, copy->top, &new.bytes))
			continue;
		new.mode = old.mode;
		if (contents_write(&new, copy->top, path, why) < 0)
			return -1;
		contents_set_time(copy->top, path, status.st_mtim);
	}
	return 0;
}

/* What a run installed in its own copy names that copy. */
static const char *find_earlier_copy(const struct work *work)
{
	for (size_t i = 0; i < work->count; i++)
		if (convention_is_installed(work->changes[i].name) &&
		    work->changes[i].source != work->patched)
			return work->changes[i].source;
	return work->sandbox->repository;
}

/* Held-out tests must leave nothing where the model could read it. */
static void forbid_writing_outside(struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		struct path_rule *rule = &sandbox->rules[i];

		if (rule->kind == PATH_RULE_WRITABLE &&
		    strings_contain(&sandbox->granted, rule->path) &&
		    !path_is_within(rule->path, sandbox->repository))
			rule->kind = PATH_RULE_READABLE;
	}
}

/* Appends commands that give builds empty caches, in place of those that cannot be written. */
static void use_private_caches(const struct sandbox *sandbox, struct buf *command)
{
	for (size_t i = 0; i < sandbox->environment.count; i++) {
		const char *variable = sandbox->environment.items[i];
		struct search search = { convention_pattern("cache_variable"), variable,
					 strcspn(variable, "\n") };
		AUTO_FREE char *name = search_next(&search) ? search_key(&search) : NULL;

		if (name)
			buf_printf(command, "export %s=\"$TMPDIR/%s\"; mkdir -p \"$%s\"; ", name,
				   name, name);
	}
}

static int make_copy(struct trial_copy *copy, const struct trial *trial, struct error *why)
{
	const struct sandbox_request request = tool_sandbox_request(trial->tools);
	struct sandbox *sandbox = &copy->sandbox;

	if (sandbox_plan(sandbox, &request, why) < 0 ||
	    proxy_plan(&copy->proxy, sandbox, &request, why) < 0)
		return -1;
	sandbox->tier = copy->original->tier;
	copy->secrets = checkout_secrets_open(&request);
	if (trial->held_out)
		forbid_writing_outside(sandbox);
	copy->scratch = scratch_open_disposable(sandbox, &request, why);
	if (!copy->scratch)
		return -1;
	copy->top = sandbox_locate(sandbox, sandbox->repository);
	if (lay_work(copy, trial, why) < 0 ||
	    (trial->held_out && lay_held_out(copy, trial, why) < 0))
		return -1;
	if (!sandbox->is_moved)
		return 0;
	const char *original = copy->original->repository,
		   *earlier = find_earlier_copy(trial->plan->work);

	if (!text_equal(earlier, original) && relocate_files(copy, earlier, why) < 0)
		return -1;
	return relocate_files(copy, original, why);
}

/* Runs confined. */
static void exec_check(int channel, const void *command)
{
	close(channel);
	caches_prepare_for(command);
	signal(SIGPIPE, SIG_DFL);
	execvp("bash", (char *[]){ "bash", "-c", "--", (char *)command, NULL });
	execv("/bin/sh", (char *[]){ "sh", "-c", "--", (char *)command, NULL });
	_exit(EXIT_INTERNAL);
}

static bool keep_end(void *context, struct buf *out)
{
	(void)context;
	if (out->length > 2 * OUTPUT_KEPT)
		buf_drop_front(out, out->length - OUTPUT_KEPT);
	return true;
}

static int run_check(struct trial_copy *copy, struct trial *trial, const char *check,
		     struct error *why)
{
	AUTO(temp_remove) struct temp temp = { 0 };
	AUTO_BUF struct buf command = { 0 };
	AUTO_CAPTURE struct capture capture = { .timeout_ms = trial->tools->tool_timeout,
						.on_output = keep_end };
	struct confined process = { 0 };

	if (trial->held_out)
		use_private_caches(&copy->sandbox, &command);
	/* The flags may come from `go env -w`, which the variable would override. */
	if (trial->is_verbose)
		buf_puts(&command, "export GOFLAGS=\"$(go env GOFLAGS 2>/dev/null) -test.v\"; ");
	move_paths(copy, check, &command);
	struct sandbox_job job = {
		.rights = RIGHT_READ | RIGHT_WRITE | RIGHT_EXEC | RIGHT_CHECK |
			  (copy->sandbox.network ? RIGHT_NETWORK : RIGHT_LOOPBACK),
		.temp = &temp,
		.main = exec_check,
		.context = command.data,
		/* A check that the model has changed could forge the results of the original. */
		.cache_use = trial->held_out		? CACHES_TEMPORARY :
			     trial->files == TRIAL_WORK ? CACHES_USUAL :
							  CACHES_PROOF,
	};

	if (temp_make(&temp, why) < 0 || proxy_serve(&copy->proxy, &job, why) < 0 ||
	    confined_start(&process, &copy->sandbox, &job, why) < 0)
		return -1;
	int status = capture_streams(&capture, &(int){ -1 }, process.output, -1, why);
	bool passed = confined_stop(&process) == 0 && capture.ending == CAPTURE_WHOLE;

	if (status < 0)
		return -1;
	if (capture.ending == CAPTURE_TIMED_OUT)
		buf_puts(&capture.out, "\n[stopped by --tool-timeout]");
	AUTO_JSON cJSON *refusals = proxy_take_refusals(&copy->proxy);
	AUTO_FREE char *hint = proxy_explain(refusals);

	if (!passed && hint)
		buf_printf(&capture.out, "\n[sandbox: %s]", hint);
	if (!passed) {
		trial->failed = trial->failed ?: check;
		checkout_secrets_update(copy->secrets);
		checkout_secrets_mask(copy->secrets, &capture.out);
	}
	AUTO_JSON cJSON *text = json_from_bytes(capture.out.data, capture.out.length);
	AUTO_FREE char *output = sandbox_rewrite_paths(&copy->sandbox, json_string(text));

	strings_add(&trial->outputs, output);
	return 0;
}

int trial_run(struct trial *trial, struct error *why)
{
	AUTO(copy_release) struct trial_copy copy = { .original = trial->plan->work->sandbox };

	if (make_copy(&copy, trial, why) < 0)
		return -1;
	for (size_t i = 0; i < trial->checks->count; i++) {
		if (run_check(&copy, trial, trial->checks->items[i], why) < 0)
			return -1;
		if (trial->failed && trial->files != TRIAL_BEFORE)
			break;
	}
	return 0;
}
