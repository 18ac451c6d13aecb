#include "tools/seen.h"

#include "base/text.h"
#include "sandbox/sandbox.h"
#include "secret/secret.h"

enum { WORD_MAX = 64 };

static bool is_word(const char *text)
{
	return text && strlen(text) <= WORD_MAX;
}

static void put(cJSON **seen, const char *key, const char *version)
{
	if (!is_word(key) || !is_word(version))
		return;
	if (!*seen)
		*seen = cJSON_CreateObject();
	json_set(*seen, key, cJSON_CreateString(version));
}

void seen_recall(cJSON **seen, const cJSON *call)
{
	JSON_EACH(entry, json_get(call, "seen"))
		put(seen, entry->string, json_string(entry));
}

char *seen_for_plugin(const cJSON *seen, unsigned rights)
{
	return seen && rights & RIGHT_WRITE && !(rights & RIGHT_EXEC) ? json_print(seen) : NULL;
}

/* A version is a hash, against which guesses at a masked password could be tested. */
static bool hides_secret(const cJSON *result)
{
	return strstr(json_get_string_or(result, "content", ""), SECRET_MASK) != NULL;
}

void seen_record(cJSON **seen, const struct outcome *outcome, cJSON *result)
{
	AUTO_JSON cJSON *reported = NULL;

	JSON_EACH(event, outcome->emitted) {
		const char *key = json_get_string(event, "key");
		const char *version = json_get_string(event, "version");

		if (!json_member_is(event, "type", "file_seen"))
			continue;
		put(seen, key, version);
		put(&reported, key, hides_secret(result) ? "withheld" : version);
	}
	json_add(result, "seen", TAKE(reported));
}
