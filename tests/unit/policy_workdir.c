/* Verdicts on commands that have a workdir. No command in this file is ever run. */
#include "policy/policy.h"
#include "unit.h"

struct row {
	const char *allow, *also_allow, *deny; /* patterns; with one to allow, the mode is listed */
	const char *workdir, *command;
	const char *refusal; /* a part of it, or NULL if the call may run */
};

static const struct row rows[] = {
	{ .workdir = "src", .command = "touch hosts" },
	{ .workdir = "/etc", .command = "touch hosts", .refusal = "write to /etc" },
	{ .workdir = "../../etc", .command = "echo >hosts", .refusal = "write to /etc" },
	{ .workdir = "/", .command = "rm -rf *", .refusal = "wipe the root" },
	{ .workdir = "/proc/self/root", .command = "ls", .refusal = "not clear where" },
	{ .workdir = "$TMPDIR/..", .command = "ls", .refusal = "not clear where" },
	{ .workdir = "a" JSON_NUL, .command = "ls", .refusal = "not clear where" },
	{ .workdir = "a'; touch /etc/x '", .command = "ls" },

	{ .deny = "rm data/*", .workdir = "data", .command = "rm -f a", .refusal = "--deny" },
	{ .deny = "rm ./data/*", .workdir = "src", .command = "rm ../data/a", .refusal = "--deny" },
	{ .deny = "cat /srv/*", .workdir = "/srv", .command = "env cat a", .refusal = "--deny" },
	{ .deny = "git add data/*",
	  .workdir = "data",
	  .command = "git add a",
	  .refusal = "--deny" },
	{ .deny = "cd data", .workdir = "/no/work/data/", .command = "ls", .refusal = "--deny" },
	{ .deny = "rm data/*", .workdir = "src", .command = "rm a" },

	{ "./test.sh", .workdir = "vendor", .command = "./test.sh", .refusal = "counts as a cd" },
	{ "make", .workdir = ".", .command = "make" },
	{ "make", .workdir = "/no/work/", .command = "make" },
	{ "make", .workdir = "", .command = "make" },
	{ "make", "cd src", .workdir = "./src/", .command = "make" },
	{ "make", "cd src", .workdir = "src/../doc", .command = "make", .refusal = "cd doc" },
	{ "make", "cd", .workdir = "$TMPDIR/a", .command = "make" },
	{ "make", "cd", .workdir = "src", .command = "ls", .refusal = "`ls`" },
};

static void add_rule(struct strings *rules, const char *pattern)
{
	if (pattern)
		strings_addf(rules, "run_command:%s", pattern);
}

TEST(a_workdir_escapes_no_rule)
{
	AUTO_JSON cJSON *hello = cJSON_CreateObject(), *tool = cJSON_CreateObject();

	json_add_string(hello, "workspace", "/no/work");
	json_add_string(tool, "name", "run_command");
	json_add_string(tool, "subject", "command");
	json_add_string(tool, "subject_kind", "command");
	for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
		struct policy policy = { .mode = row->allow ? PERMISSION_LISTED : PERMISSION_FULL };
		AUTO_JSON cJSON *arguments = cJSON_CreateObject();
		AUTO_VERDICT struct policy_verdict verdict = { 0 };

		add_rule(&policy.allow, row->allow);
		add_rule(&policy.allow, row->also_allow);
		add_rule(&policy.deny, row->deny);
		json_add_string(arguments, "command", row->command);
		json_add_string(arguments, "workdir", row->workdir);
		bool may_run = policy_permits(&policy, &(struct policy_server){ hello }, tool,
					      arguments, &verdict);

		strings_release(&policy.allow);
		strings_release(&policy.deny);
		if (may_run != !row->refusal)
			fail_msg("%s in %s: %s", row->command, row->workdir,
				 may_run ? "permitted" : verdict.reason.data);
		if (row->refusal)
			assert_contains(buf_text(&verdict.reason), row->refusal);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_workdir_escapes_no_rule) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
