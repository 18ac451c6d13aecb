#include "policy/settings.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "json/json.h"
#include "policy/arguments.h"
#include "policy/rule.h"

#define AT(field) offsetof(struct policy, field)
#define POLICY_MAX MIB

static int set_unless_given(struct option_group *groups, const char *flag, const char *text,
			    struct error *why)
{
	struct option_group *group;
	const struct option_spec *spec = option_find(groups, flag, &group);

	if (!spec || option_was_given(group, spec))
		return 0;
	return option_set(spec, group->settings, text, why);
}

static int read_allowlist(struct policy *policy, const cJSON *list, struct error *why)
{
	if (!cJSON_IsObject(list) && !cJSON_IsArray(list))
		return error_set(why, FAULT_BAD_INPUT, "expected an object or a list of rules");
	JSON_EACH(entry, list) {
		const char *rule = entry->string ?: json_string(entry);

		if (!rule)
			return error_set(why, FAULT_BAD_INPUT, "expected each rule as a string");
		if (entry->string && !word_is_listed(json_string(entry) ?: "",
						     "AlwaysThisSession AlwaysThisProject"))
			return error_set(
				why, FAULT_BAD_INPUT,
				"\"%s\": expected \"AlwaysThisSession\" or "
				"\"AlwaysThisProject\"; to grant nothing, leave the rule out",
				rule);
		if (rule_parse(&policy->allow, rule, RULE_ALLOW, why) < 0)
			return error_prefix(why, "\"%s\"", rule);
	}
	return 0;
}

static int read_field(struct policy *policy, struct option_group *groups, const cJSON *field,
		      struct error *why)
{
	static const struct option_spec milestones = { .kind = OPTION_COUNT,
						       .offset = AT(max_milestones) };
	const char *key = field->string;
	int64_t count = json_integer(field, -1);
	AUTO_FREE char *text = count < 0 ? json_print(field) : xasprintf("%" PRId64, count);

	if (text_equal(key, "allowlist"))
		return read_allowlist(policy, field, why) < 0 ?
			       -1 :
			       set_unless_given(groups, "permission", "listed", why);
	if (text_equal(key, "bg_circuit_k"))
		return set_unless_given(groups, "max-denials", text, why);
	if (text_equal(key, "bg_max_fix_attempts"))
		return set_unless_given(groups, "max-fixes", text, why);
	if (text_equal(key, "bg_max_auto"))
		return option_set(&milestones, policy, text, why);
	/* Such a field probably holds rules, and to ignore it would drop them silently. */
	if (strcasestr(key, "allow") || strcasestr(key, "deny") || strcasestr(key, "list") ||
	    strcasestr(key, "permission"))
		return error_set(why, FAULT_BAD_INPUT,
				 "no such field; rules go in \"allowlist\", or in --deny");
	if (!text_equal(key, "$schema"))
		log_warn("%s: ignoring \"%s\", which is not part of a policy", policy->file, key);
	return 0;
}

static int read_file(struct policy *policy, struct option_group *groups, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (!*policy->file || text_equal(policy->file, "-"))
		return error_set(why, FAULT_BAD_INVOCATION, "--policy needs a file, not '%s'",
				 policy->file);
	if (file_read_text(policy->file, &text, POLICY_MAX, why) < 0)
		return -1;
	AUTO_JSON cJSON *json = json_parse(text.data, text.length, JSON_STRICT, why);

	if (json && !cJSON_IsObject(json))
		error_set(why, FAULT_BAD_INPUT, "expected an object, with an \"allowlist\"");
	if (!cJSON_IsObject(json))
		return error_prefix(why, "%s", policy->file);
	JSON_EACH(field, json) {
		if (read_field(policy, groups, field, why) < 0) {
			error_prefix(why, "%s: \"%s\"", policy->file, field->string);
			return error_recast(why, FAULT_BAD_INPUT);
		}
	}
	return 0;
}

static int parse_rules(struct strings *rules, enum rule_effect effect, struct error *why)
{
	AUTO_STRINGS struct strings given = *rules;

	*rules = (struct strings){ 0 };
	for (size_t i = 0; i < given.count; i++)
		if (rule_parse(rules, given.items[i], effect, why) < 0)
			return error_prefix(why, "--%s '%s'",
					    effect == RULE_DENY ? "deny" : "allow", given.items[i]);
	return 0;
}

int policy_complete(struct policy *policy, struct option_group *groups, struct error *why)
{
	if (parse_rules(&policy->allow, RULE_ALLOW, why) < 0 ||
	    parse_rules(&policy->deny, RULE_DENY, why) < 0)
		return -1;
	return policy->file ? read_file(policy, groups, why) : 0;
}
