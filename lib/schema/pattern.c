/*
 * PCRE2's match limit starts afresh at each position in the subject and does not count scanning,
 * so it bounds the time only for a short one. Any other search runs on a copy of the pattern that
 * calls us at every step, and is charged for all that it does.
 */
#include "schema/pattern.h"

#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "json/json.h"
#include "schema/ecma.h"

#define SHORT_SUBJECT 512
#define ANCHORED_MATCH_LIMIT 4000
#define MATCH_LIMIT_PER_START 100
#define STEPS_EARNED_PER_BYTE 32
#define BYTES_SCANNED_PER_STEP 16
#define HEAP_LIMIT_KIB (256 * 1024)

struct schema_pattern {
	char *source;
	struct translation translation;
	pcre2_code *plain, *metered;
	bool has_tried_metered;
	pcre2_match_data *match;
	pcre2_match_context *limits;
};

struct meter {
	size_t steps, allowed, position;
};

static pcre2_code *compile(const struct translation *translation, uint32_t options, int *problem)
{
	pcre2_compile_context *context = pcre2_compile_context_create(NULL);
	PCRE2_SIZE offset;

	options |= PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS |
		   PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C;
	if (!translation->refers_back)
		options |= PCRE2_NO_AUTO_CAPTURE;
	pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)translation->text.data, translation->text.length, options,
			      problem, &offset, context);

	pcre2_compile_context_free(context);
	return code;
}

struct schema_pattern *pattern_compile(const char *source, struct error *why)
{
	struct schema_pattern *pattern = xcalloc(1, sizeof *pattern);
	PCRE2_UCHAR message[128];
	uint32_t options;
	int problem;

	pattern->source = xstrdup(source);
	pattern->translation = ecma_translate(source);
	pattern->plain = compile(&pattern->translation, 0, &problem);
	if (!pattern->plain) {
		pcre2_get_error_message(problem, message, sizeof message);
		error_set(why, FAULT_BAD_SCHEMA, "not a usable regular expression: %s", message);
		pattern_free(pattern);
		return NULL;
	}
	pattern->match = pcre2_match_data_create(1, NULL);
	pattern->limits = pcre2_match_context_create(NULL);
	pcre2_pattern_info(pattern->plain, PCRE2_INFO_ALLOPTIONS, &options);
	pcre2_set_match_limit(pattern->limits, options & PCRE2_ANCHORED ? ANCHORED_MATCH_LIMIT :
									  MATCH_LIMIT_PER_START);
	return pattern;
}

bool pattern_is_valid(const char *source)
{
	struct translation translation = ecma_translate(source);
	int problem;
	pcre2_code *code = compile(&translation, 0, &problem);
	bool is_sound = code || problem == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH;

	pcre2_code_free(code);
	buf_release(&translation.text);
	return is_sound && !translation.is_foreign;
}

void pattern_free(struct schema_pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_match_context_free(pattern->limits);
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->plain);
	pcre2_code_free(pattern->metered);
	buf_release(&pattern->translation.text);
	free(pattern->source);
	free(pattern);
}

const char *pattern_source(const struct schema_pattern *pattern)
{
	return pattern->source;
}

static int charge(pcre2_callout_block *step, void *data)
{
	struct meter *meter = data;

	if (step->current_position > meter->position)
		meter->steps += (step->current_position - meter->position) / BYTES_SCANNED_PER_STEP;
	meter->position = step->current_position;
	return ++meter->steps > meter->allowed ? PCRE2_ERROR_CALLOUT : 0;
}

static int search_metered(struct schema_pattern *pattern, const char *string, size_t *credit)
{
	AUTO_BUF struct buf subject = { 0 };
	int outcome;

	if (!pattern->has_tried_metered)
		pattern->metered = compile(&pattern->translation, PCRE2_AUTO_CALLOUT, &outcome);
	pattern->has_tried_metered = true;
	json_unpack(&subject, string);

	/* A search may try each part of the pattern once at each position without using credit. */
	size_t earned = (STEPS_EARNED_PER_BYTE + strlen(pattern->source)) * subject.length;
	struct meter meter = { .allowed = *credit + earned };
	pcre2_match_context *limits = pcre2_match_context_create(NULL);
	/* Match data keeps the memory that a match needed, which here may be a lot. */
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);

	pcre2_set_callout(limits, charge, &meter);
	pcre2_set_match_limit(limits, (uint32_t)MIN(meter.allowed, UINT32_MAX));
	pcre2_set_heap_limit(limits, HEAP_LIMIT_KIB);
	/* A very long pattern has no room for the calls, and gets the match limit alone. */
	outcome = pcre2_match(pattern->metered ?: pattern->plain, (PCRE2_SPTR)subject.data,
			      subject.length, 0, 0, match, limits);
	pcre2_match_data_free(match);
	pcre2_match_context_free(limits);
	*credit = MIN(*credit, meter.allowed - MIN(meter.steps, meter.allowed));
	return outcome;
}

int pattern_search(struct schema_pattern *pattern, const char *string, size_t *credit)
{
	size_t length = strlen(string);
	int outcome = PCRE2_ERROR_MATCHLIMIT;

	/* JSON_NUL is not UTF-8, so a string that holds it takes the slow way too. */
	if (length <= SHORT_SUBJECT)
		outcome = pcre2_match(pattern->plain, (PCRE2_SPTR)string, length, 0, 0,
				      pattern->match, pattern->limits);
	if (outcome < PCRE2_ERROR_NOMATCH)
		outcome = search_metered(pattern, string, credit);
	return outcome < PCRE2_ERROR_NOMATCH ? -1 : outcome >= 0;
}
