#include "exec/mask.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "provider/keys.h"

#define MASKED "[masked]"
enum { SECRET_MIN = 8 };

/* How the name of a credential ends. */
#define SECRET_NAME \
	"(?i:passw(?:or)?d|passphrase|secret|token|credentials?|authorization|cookie" \
	"|(?:api|access|private|secret|_|-)key|_pass|_pat)"

/* \K keeps what comes before it. */
static const char shapes[] =
	"(?s:-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]*-----|\\z))"
	"|\\b(?:sk|pk|rk|gsk|hf|npm|pypi|glpat|gh[pousr]|github_pat|xox[a-z]|xai)[-_][\\w-]{16,}"
	"|\\b(?:AKIA|ASIA)[0-9A-Z]{16}|\\bAIza[\\w-]{30,}"
	"|(?<![\\w-])eyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*"
	"|\\b(?:[Bb]earer|Basic) +\\K[\\w.~+/=-]{12,}"
	"|://[^\\s/:@]*+:\\K[^\\s/@]++(?=@)"
	"|(?i:authorization|cookie): *\\K[^\\r\\n\"']+"
	"|" SECRET_NAME
	"\\\\?[\"']?[ \\t]*+[:=][ \\t]*+\\K(?:\\\\?\"[^\"\\n]*\"?|'[^'\\n]*'?|[^\\s,;&]+)";

struct mask {
	pcre2_code *shapes, *name;
	pcre2_match_data *match;
	struct strings known;
};

static pcre2_code *compile(const char *pattern)
{
	PCRE2_SIZE place;
	int fault;

	return pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &fault, &place, NULL);
}

static void add_stored_keys(struct strings *known)
{
	AUTO_STRINGS struct strings providers = { 0 };
	struct error ignored;

	key_file_list(&providers, &ignored);
	for (size_t i = 0; i < providers.count; i++) {
		AUTO_FREE char *key = NULL;

		if (key_file_get(providers.items[i], &key, &ignored) == 0 && key &&
		    strlen(key) >= SECRET_MIN)
			strings_add(known, key);
	}
}

struct mask *mask_new(void)
{
	struct mask *mask = xcalloc(1, sizeof *mask);

	mask->shapes = compile(shapes);
	mask->name = compile(SECRET_NAME "$");
	mask->match = pcre2_match_data_create(1, NULL);
	pcre2_jit_compile(mask->shapes, PCRE2_JIT_COMPLETE);
	add_stored_keys(&mask->known);
	for (char **variable = environ; *variable; variable++) {
		AUTO_FREE char *name = xstrndup(*variable, strcspn(*variable, "="));
		const char *value = getenv(name) ?: "";
		AUTO_FREE char *first_line = xstrndup(value, strcspn(value, "\r\n"));

		if (strlen(first_line) >= SECRET_MIN && mask_suspects(mask, name))
			strings_add(&mask->known, first_line);
	}
	return mask;
}

void mask_release(struct mask **mask)
{
	AUTO_FREE struct mask *old = TAKE(*mask);

	if (!old)
		return;
	pcre2_code_free(old->shapes);
	pcre2_code_free(old->name);
	pcre2_match_data_free(old->match);
	strings_release(&old->known);
}

bool mask_suspects(const struct mask *mask, const char *name)
{
	return pcre2_match(mask->name, (PCRE2_SPTR)name, strlen(name), 0, 0, mask->match, NULL) >=
	       0;
}

static void hide_shapes(const struct mask *mask, struct buf *out, const char *text, size_t length)
{
	const PCRE2_SIZE *span = pcre2_get_ovector_pointer(mask->match);
	size_t done = 0;
	int found;

	while ((found = pcre2_match(mask->shapes, (PCRE2_SPTR)text, length, done, 0, mask->match,
				    NULL)) >= 0) {
		buf_append(out, text + done, span[0] - done);
		buf_puts(out, MASKED);
		done = span[1];
	}
	/* What could not be searched is not shown. */
	if (found == PCRE2_ERROR_NOMATCH)
		buf_append(out, text + done, length - done);
	else
		buf_puts(out, MASKED);
}

static void hide_known(struct buf *text, const char *secret)
{
	const char *rest = text->data, *end = rest + text->length, *found;
	struct buf hidden = { 0 };

	for (; (found = memmem(rest, (size_t)(end - rest), secret, strlen(secret)));
	     rest = found + strlen(secret)) {
		buf_append(&hidden, rest, (size_t)(found - rest));
		buf_puts(&hidden, MASKED);
	}
	buf_append(&hidden, rest, (size_t)(end - rest));
	buf_release(text);
	*text = hidden;
}

void mask_append(const struct mask *mask, struct buf *out, const char *text, size_t length)
{
	AUTO_BUF struct buf copy = { 0 };

	buf_append(&copy, text, length);
	for (size_t i = 0; i < mask->known.count; i++)
		hide_known(&copy, mask->known.items[i]);
	hide_shapes(mask, out, copy.data, copy.length);
}
