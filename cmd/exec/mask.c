#include "exec/mask.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "provider/keys.h"
#include "secret/parse.h"
#include "secret/secret.h"
#include "secret/set.h"

#define MASKED "[masked]"
enum { SECRET_MIN = 8 };

/* What comes before \K stays visible. (?C1) asks check_name about the name in group 1. */
static const char shapes[] =
	"(?s:-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]*-----|\\z))"
	"|\\b(?:sk|pk|rk|gsk|hf|npm|pypi|glpat|gh[pousr]|github_pat|xox[a-z]|xai)[-_][\\w-]{16,}"
	"|\\b(?:AKIA|ASIA)[0-9A-Z]{16}|\\bAIza[\\w-]{30,}"
	"|(?<![\\w-])eyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*"
	"|\\b(?:[Bb]earer|Basic) +\\K[\\w.~+/=-]{12,}"
	"|://[^\\s/:@]*+:\\K[^\\s/@]++(?=@)"
	"|(?<![\\w-])[\\w-]*?(?i:authorization|cookie): *\\K[^\\r\\n\"']+"
	"|(?<![\\w-])([\\w-]++)(?=\\\\?[\"']?[ \\t]*+[:=])(?C1)"
	"\\\\?[\"']?[ \\t]*+[:=][ \\t]*+\\K(?:\\\\?\"[^\"\\n]*\"?|'[^'\\n]*'?|[^\\s,;&]+)";

struct masker {
	pcre2_code *shapes;
	pcre2_match_context *context;
	pcre2_match_data *match;
	struct secret_set known;
};

/* Returns 0 to go on with the match, and 1 to give it up. */
static int check_name(pcre2_callout_block *block, void *context)
{
	const PCRE2_SIZE *group = block->offset_vector + 2;
	AUTO_FREE char *name =
		xstrndup((const char *)block->subject + group[0], group[1] - group[0]);

	(void)context;
	return !name_suggests_secret(name);
}

static void add_known(void *known, const char *prefix, const char *value)
{
	if (!prefix[0] && strlen(value) >= SECRET_MIN)
		secret_set_add(known, "", value);
}

static void add_stored_keys(struct secret_set *known)
{
	AUTO_STRINGS struct strings providers = { 0 };
	struct error ignored;

	key_file_list(&providers, &ignored);
	for (size_t i = 0; i < providers.count; i++) {
		AUTO_FREE char *key = NULL;

		if (key_file_get(providers.items[i], &key, &ignored) == 0 && key)
			add_known(known, "", key);
	}
}

struct masker *masker_new(void)
{
	struct masker *mask = xmalloc(sizeof *mask);
	PCRE2_SIZE place;
	int fault;

	*mask = (struct masker){
		.shapes = pcre2_compile((PCRE2_SPTR)shapes, PCRE2_ZERO_TERMINATED, 0, &fault,
					&place, NULL),
		.context = pcre2_match_context_create(NULL),
		.match = pcre2_match_data_create(2, NULL),
		.known = { .mask = MASKED },
	};
	pcre2_set_callout(mask->context, check_name, NULL);
	pcre2_jit_compile(mask->shapes, PCRE2_JIT_COMPLETE);
	add_stored_keys(&mask->known);
	for (char **variable = environ; *variable; variable++)
		secret_parse_variable(*variable, &(struct secret_sink){ add_known, &mask->known });
	return mask;
}

void masker_release(struct masker **mask)
{
	AUTO_FREE struct masker *old = TAKE(*mask);

	if (!old)
		return;
	pcre2_code_free(old->shapes);
	pcre2_match_context_free(old->context);
	pcre2_match_data_free(old->match);
	secret_set_release(&old->known);
}

static void mask_shapes(const struct masker *mask, struct buf *out, const char *text, size_t length)
{
	const PCRE2_SIZE *span = pcre2_get_ovector_pointer(mask->match);
	size_t done = 0;
	int found;

	while ((found = pcre2_match(mask->shapes, (PCRE2_SPTR)text, length, done, 0, mask->match,
				    mask->context)) >= 0) {
		buf_append(out, text + done, span[0] - done);
		buf_puts(out, MASKED);
		done = span[1];
	}
	/* If PCRE2 gave up, the rest of the text is unchecked, and so is not shown. */
	if (found == PCRE2_ERROR_NOMATCH)
		buf_append(out, text + done, length - done);
	else
		buf_puts(out, MASKED);
}

void masker_append(const struct masker *mask, struct buf *out, const char *text, size_t length)
{
	AUTO_BUF struct buf without_known = { 0 };

	secret_set_mask(&mask->known, &without_known, text, length, false);
	mask_shapes(mask, out, without_known.data, without_known.length);
}
