#include "ui/remark.h"

#include "base/text.h"
#include "ui/phrase.h"

enum { PATHS_SHOWN = 5 };

struct remarks {
	remark_sink *show;
	void *context;
};

static void say(const struct remarks *to, struct remark remark)
{
	AUTO_BUF struct buf bytes = { 0 }, line = { 0 };

	json_unpack(&bytes, remark.detail);
	text_append_visible(&line, buf_text(&bytes), bytes.length, TEXT_ONE_LINE);
	remark.detail = buf_text(&line);
	to->show(to->context, &remark);
}

/* Says nothing if there are no paths. */
static void say_paths(const struct remarks *to, struct remark remark, const cJSON *paths)
{
	AUTO_BUF struct buf text = { 0 };
	size_t count = 0;

	JSON_EACH(path, paths)
		if (count++ < PATHS_SHOWN)
			buf_printf(&text, "%s%s", count > 1 ? ", " : "", json_string(path) ?: "?");
	if (count > PATHS_SHOWN)
		buf_printf(&text, " and %zu more", count - PATHS_SHOWN);
	remark.detail = text.data;
	if (count > 0)
		say(to, remark);
}

static void on_snapshot(const struct remarks *to, const cJSON *snapshot)
{
	if (!json_get(snapshot, "id"))
		say(to, (struct remark){ "no snapshot, so no undo",
					 json_get_string_or(snapshot, "reason", "no reason given"),
					 .is_warning = true, .is_logged = true });
}

static void on_file_restored(const struct remarks *to, const cJSON *event)
{
	const char *rejected = json_get_string(event, "rejected");

	say(to,
	    (struct remark){ "restored a protected file", json_get_string_or(event, "path", "?"),
			     .is_logged = true, .is_warning = true });
	if (rejected)
		say(to, (struct remark){ "the rejected version", rejected, .is_logged = true });
}

static void on_host_refused(const struct remarks *to, const cJSON *event)
{
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%s; allow it with --allow-host ",
		   json_get_string_or(event, "host", "?"));
	text_append_shell_word(&text, json_get_string_or(event, "allow_host", "?"));
	say(to, (struct remark){ "refused a host", text.data, .is_warning = true });
}

static void on_escalation(const struct remarks *to, const cJSON *escalation)
{
	AUTO_FREE char *text =
		xasprintf("%s takes over after %s", json_get_string_or(escalation, "model", "?"),
			  json_get_string_or(escalation, "code", "a failure"));

	say(to, (struct remark){ "escalated", text, .is_warning = true });
}

static void say_losses(const struct remarks *to, const cJSON *result)
{
	const cJSON *discarded = json_get(result, "discarded");
	struct remark loss = { .is_warning = true, .is_logged = true };

	loss.label = "deleted, and not in the snapshot";
	say_paths(to, loss, json_get(result, "left_out_deleted"));
	loss.label = "discarded uncommitted work";
	say_paths(to, loss, json_get(discarded, "files"));
	loss.label = "discarded";
	loss.detail = "git history";
	if (json_get_bool(discarded, "history"))
		say(to, loss);
}

/* One proof covers all the checks, so the first entry that has one tells it all. */
static void say_proof(const struct remarks *to, const cJSON *verified)
{
	const cJSON *entry = json_first(verified);

	while (entry && !json_get(entry, "proof"))
		entry = entry->next;
	if (json_member_is(entry, "proof", "unchanged"))
		say(to,
		    (struct remark){
			    "proved",
			    json_get_bool(entry, "exemptions") ?
				    "the run changed no tests or scripts beyond those of --may-change" :
				    "the run did not change the tests or their scripts" });
	if (json_member_is(entry, "proof", "unproved"))
		say(to,
		    (struct remark){ "not proved", "the check's files as they were are not known",
				     .is_warning = true });
	say_paths(to, (struct remark){ "proved, also without the changes to" },
		  json_get(entry, "restored"));
	if (json_get_bool(entry, "held_out"))
		say(to, (struct remark){ "proved", "the held-out tests pass" });
}

static void say_usage(const struct remarks *to, const cJSON *model)
{
	const cJSON *usage = json_get(model, "usage");
	double cost = json_double(json_get(usage, "cost_usd"), -1);
	AUTO_BUF struct buf text = { 0 };

	buf_printf(&text, "%s, ", json_get_string_or(model, "model", "?"));
	if (view_total_tokens(usage) >= 0)
		phrase_tokens(&text, usage, false);
	else
		buf_puts(&text, "tokens unknown");
	if (cost >= 0) {
		buf_puts(&text, ", ");
		phrase_cost(&text, cost);
	}
	say(to, (struct remark){ "used", text.data });
}

static void on_result(const struct remarks *to, const cJSON *result)
{
	say_losses(to, result);
	say_proof(to, json_get(result, "verified"));
	JSON_EACH(model, json_get(result, "models"))
		say_usage(to, model);
}

void remarks_show(const cJSON *event, remark_sink *show, void *context)
{
	static const struct {
		const char *type;
		void (*handle)(const struct remarks *to, const cJSON *event);
	} handlers[] = {
		{ "snapshot", on_snapshot },
		{ "file_restored", on_file_restored },
		{ "host_refused", on_host_refused },
		{ "escalation", on_escalation },
		{ "result", on_result },
	};
	const char *type = json_get_string(event, "type");

	for (size_t i = 0; i < COUNT_OF(handlers); i++)
		if (text_equal(type, handlers[i].type))
			handlers[i].handle(&(struct remarks){ show, context }, event);
}
