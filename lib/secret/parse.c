/* These files have no single grammar: each loader of .env has its own. So the parsing is lenient,
 * looks at every line, even in a comment, and reports each form in which a value may be printed. */
#include "secret/parse.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "secret/secret.h"
#include "secret/set.h"

#define BLANKS " \t"
#define QUOTES "\"'`"
#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define BASE64 LETTERS DIGITS "+/"
#define NAME_CHARACTERS LETTERS DIGITS "_-"
#define URL_ENDS " \t\r\n,|<" QUOTES

enum { WORD_MAX = 12, RANDOM_LENGTH_MIN = 16, RANDOM_CHANGES_MIN = 5, PREFIX_MAX = 64 };

/* File names */

static const struct {
	const char *pattern;
	enum secret_format format;
} file_names[] = {
	{ ".env", SECRET_FORMAT_ENV },		{ ".env[!a-z]*", SECRET_FORMAT_ENV },
	{ "*.env", SECRET_FORMAT_ENV },		{ "*.env.local", SECRET_FORMAT_ENV },
	{ ".envrc*", SECRET_FORMAT_ENV },	{ "#.env*#", SECRET_FORMAT_ENV },
	{ ".flaskenv", SECRET_FORMAT_ENV },	{ ".dev.vars*", SECRET_FORMAT_ENV },
	{ ".npmrc", SECRET_FORMAT_INI },	{ ".yarnrc.yml", SECRET_FORMAT_INI },
	{ ".pypirc", SECRET_FORMAT_INI },	{ ".git-credentials", SECRET_FORMAT_INI },
	{ "[._]netrc", SECRET_FORMAT_NETRC },	{ "*.pem", SECRET_FORMAT_KEY },
	{ "*.key", SECRET_FORMAT_KEY },		{ "*.p8", SECRET_FORMAT_KEY },
	{ "*.ppk", SECRET_FORMAT_KEY },		{ "id_[dr]sa*", SECRET_FORMAT_KEY },
	{ "id_ecdsa*", SECRET_FORMAT_KEY },	{ "id_ed25519*", SECRET_FORMAT_KEY },
	{ "*_rsa", SECRET_FORMAT_KEY },		{ "*_ed25519", SECRET_FORMAT_KEY },
	{ "deploy[_-]key", SECRET_FORMAT_KEY }, { "service*account*.json", SECRET_FORMAT_KEY },
};

static bool is_template(const char *name)
{
	static const char words[] = "example sample template tmpl tpl dist defaults schema";
	AUTO_FREE char *copy = xstrdup(name);

	for (char *rest = copy; rest;)
		if (word_is_listed_caseless(strsep(&rest, "._-"), words))
			return true;
	return false;
}

/* A walk asks about every file of a repository, and fnmatch is too slow for that. */
static bool may_be_listed(const char *name)
{
	const char *extension = strrchr(name, '.');

	return name[0] == '.' || name[0] == '#' || !extension || text_after(name, "service") ||
	       (extension[1] && extension[2] && strchr("eklpEKLP", extension[1]) &&
		strcasestr(".env.local.pem.key.p8.ppk", extension));
}

/* The length of a file's name without the suffix that marks a backup of it. */
static size_t original_length(const char *name)
{
	static const char *const suffixes[] = { ".bak", ".backup", ".old", ".orig", ".save" };
	const char *extension = strrchr(name, '.');
	size_t length = strlen(name);

	for (size_t i = 0; extension && i < COUNT_OF(suffixes); i++)
		if (strcmp(extension, suffixes[i]) == 0)
			return (size_t)(extension - name);
	return length - (length > 0 && name[length - 1] == '~');
}

enum secret_format secret_format_of(const char *path)
{
	const char *name = basename(path);
	size_t length = original_length(name);
	AUTO_FREE char *original = name[length] ? xstrndup(name, length) : NULL;

	name = original ?: name;
	if (!may_be_listed(name))
		return SECRET_FORMAT_NONE;
	for (size_t i = 0; i < COUNT_OF(file_names); i++) {
		enum secret_format format = file_names[i].format;

		if (fnmatch(file_names[i].pattern, name, FNM_CASEFOLD) == 0)
			return format == SECRET_FORMAT_ENV && is_template(name) ?
				       SECRET_FORMAT_NONE :
				       format;
	}
	return SECRET_FORMAT_NONE;
}

/* Values */

static bool consists_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

bool secret_is_plain_word(const char *value)
{
	return strlen(value) <= WORD_MAX &&
	       (consists_of(value, LETTERS) || consists_of(value, DIGITS));
}

/* A generated token often changes between digits, small letters and capitals. A name does not. */
static bool looks_random(const char *text)
{
	size_t changes = 0;

	for (const unsigned char *at = (const unsigned char *)text; at[0] && at[1]; at++)
		changes += (isalpha(at[0]) && isdigit(at[1])) ||
			   (isdigit(at[0]) && isalpha(at[1])) || (islower(at[0]) && isupper(at[1]));
	return strlen(text) >= RANDOM_LENGTH_MIN && changes >= RANDOM_CHANGES_MIN;
}

/* $NAME, ${NAME} or $(command). */
static bool is_reference(const char *value)
{
	return value[0] == '$' && (value[1] == '{' || value[1] == '(' ||
				   consists_of(value + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"));
}

static void report(const struct secret_sink *sink, const char *prefix, const char *value)
{
	if (!value[0] || is_reference(value))
		return;
	if (strlen(value) >= SECRET_LENGTH_MIN)
		sink->add(sink->context, "", value);
	if (prefix[0] && (strlen(value) < SECRET_LENGTH_MIN || secret_is_plain_word(value)))
		sink->add(sink->context, text_tail(prefix, PREFIX_MAX), value);
}

/* Reports a value that is encoded as in a URL, and the value that it stands for. */
static void report_percent_encoded(const struct secret_sink *sink, const char *prefix,
				   const char *value)
{
	AUTO_BUF struct buf decoded = { 0 };

	for (const char *at = value; *at; at++) {
		bool is_escape = at[0] == '%' && isxdigit((unsigned char)at[1]) &&
				 isxdigit((unsigned char)at[2]);

		if (is_escape) {
			buf_putc(&decoded, (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16));
			at += 2;
		} else {
			buf_putc(&decoded, *at);
		}
	}
	report(sink, prefix, value);
	if (!strpbrk(buf_text(&decoded), "\r\n"))
		report(sink, "", buf_text(&decoded));
}

/* USER:PASSWORD, or a token in the user's place. `prefix` is what stands before it. */
static void report_user_info(const struct secret_sink *sink, const char *prefix, const char *info)
{
	const char *colon = strchrnul(info, ':');
	AUTO_FREE char *user = xstrndup(info, (size_t)(colon - info));
	AUTO_FREE char *before = xasprintf("%s%s:", prefix, user);
	bool has_password = colon[0] && colon[1] && !text_equal(colon + 1, "x-oauth-basic");

	if (has_password)
		report_percent_encoded(sink, before, colon + 1);
	if (looks_random(user) || (!has_password && strlen(user) >= RANDOM_LENGTH_MIN))
		report(sink, "", user);
}

/* If the value is USER:PASSWORD in base64, as in HTTP's basic scheme, reports what it holds. */
static void report_base64_login(const struct secret_sink *sink, const char *value)
{
	AUTO_BUF struct buf login = { 0 };
	unsigned bits = 0, count = 0;

	for (const char *at = value; *at && *at != '='; at++) {
		const char *digit = strchr(BASE64, *at);

		if (!digit)
			return;
		bits = (bits & 0xFF) << 6 | (unsigned)(digit - BASE64);
		count += 6;
		if (count < 8)
			continue;
		count -= 8;
		if (!isprint((unsigned char)(bits >> count)))
			return;
		buf_putc(&login, (char)(bits >> count));
	}
	if (strchr(buf_text(&login), ':'))
		report_user_info(sink, "", buf_text(&login));
}

/* People write passwords into URLs unescaped, where a URL library would refuse them. */
static void scan_urls(const struct secret_sink *sink, const char *text)
{
	while ((text = strstr(text, "://"))) {
		text += strlen("://");
		size_t length = 0;

		while (!strchr(" \t\r\n" QUOTES, text[length]) && !text_after(text + length, "://"))
			length++;
		AUTO_FREE char *url = xstrndup(text, length);
		const char *after_colon = url + strcspn(url, ":/");
		bool may_have_password =
			*after_colon++ == ':' && after_colon[strspn(after_colon, DIGITS)] != '/';
		const char *ends[] = { memrchr(url, '@', strcspn(url, "/")),
				       may_have_password ? strrchr(after_colon, '@') : NULL };

		/* The host follows the last "@" before the path, unless the password holds a "/".
		 */
		for (size_t i = 0; i < COUNT_OF(ends); i++) {
			AUTO_FREE char *info =
				ends[i] ? xstrndup(url, (size_t)(ends[i] - url)) : NULL;

			if (info)
				report_user_info(sink, "://", info);
		}
	}
}

/* The body of each private key, line by line, so that it is masked however it is printed. */
static void scan_private_keys(const struct secret_sink *sink, const char *text)
{
	for (const char *at = text; (at = strstr(at, "PRIVATE KEY"));) {
		at += strlen("PRIVATE KEY");
		if (!text_after(at, "-----") && !text_after(at, " BLOCK-----"))
			continue;
		const char *end = strstr(at, "-----END") ?: strchr(at, '\0');

		while (at < end) {
			AUTO_FREE char *line = xstrndup(at, strspn(at, BASE64 "="));

			if (!text_equal(line, "ENCRYPTED"))
				report(sink, "", line);
			/* In JSON and in .env, "\n" may stand for the line ends. */
			at += line[0] ? strlen(line) : at[0] == '\\' && at[1] ? 2 : 1;
		}
		at = end + strspn(end, "-");
		at += strcspn(at, "-");
	}
}

/* A switch, a count or a path is no secret, even under a name such as TOKEN_TTL or SSL_KEY. */
static bool is_setting(const char *name, const char *value)
{
	static const char words[] =
		"true false yes no on off null none nil always never basic bearer";
	bool is_password = strcasestr(name, "pass") || strcasestr(name, "pw");

	if (word_is_listed_caseless(value, words))
		return true;
	if (consists_of(value, DIGITS "."))
		return !is_password && strlen(value) < SECRET_LENGTH_MIN + 2;
	if (text_after(value, "./") || text_after(value, "../") || text_after(value, "~/"))
		return true;
	return value[0] == '/' && !is_password && !looks_random(value);
}

/* Whether the name makes the whole value a secret. Of a URL or a private key, only parts are. */
static bool is_secret_by_name(const char *name, const char *value)
{
	bool is_url =
		strstr(value, "://") && !strcasestr(name, "pass") && !strcasestr(name, "secret");

	return name_suggests_secret(name) && !is_url && !text_after(value, "-----BEGIN") &&
	       !is_setting(name, value);
}

/* A shell's two ways to write a quote inside single quotes. Returns 0 for any other text. */
static size_t inner_quote_length(const char *text)
{
	const char *end = text_after(text, "'\\''") ?: text_after(text, "'\"'\"'");

	return end ? (size_t)(end - text) : 0;
}

/* The length of a quoted value, which may span lines. Without a closing quote it is one line. */
static size_t quoted_length(const char *value, char quote)
{
	size_t length = 0;

	for (;;) {
		size_t inner = quote == '\'' ? inner_quote_length(value + length) : 0;

		if (!inner && (!value[length] || value[length] == quote))
			break;
		length += inner ?: value[length] == '\\' && value[length + 1] ? 2 : 1;
	}
	/* A quote that opens the value of a later line does not close this one. */
	bool is_closed = value[length] &&
			 (!memchr(value, '\n', length) || strchr(BLANKS "\n#", value[length + 1]));

	return is_closed ? length : strcspn(value, (char[]){ quote, '\n', 0 });
}

/* The name before a sign, whatever precedes it: "export", a comment's "#", or npm's
 * "//registry/:". Returns its start. The "?" or ":" of make's "?=" and ":=" is no part of it. */
static const char *name_before(const char *sign, const char *start, size_t *length)
{
	const char *end = sign;

	while (end > start && strchr(BLANKS QUOTES "?:\\", end[-1]))
		end--;
	const char *name = end;

	while (name > start && strchr(NAME_CHARACTERS ".", name[-1]))
		name--;
	*length = (size_t)(end - name);
	return name;
}

/* Assignments within a line: a query's "?token=...", a connection string's ";Password=...", JSON's
 * "password": "...", or the second of a shell's "export A=1 B=2". */
static void scan_fields(const struct secret_sink *sink, const char *text)
{
	for (const char *sign = text; (sign = strpbrk(sign, "=:")); sign++) {
		const char *opening = sign + 1 + strspn(sign + 1, BLANKS);
		bool is_quoted = *opening && strchr(QUOTES, *opening);
		const char *start = is_quoted ? opening + 1 : sign + 1;
		size_t length;
		const char *named = name_before(sign, text, &length);
		AUTO_FREE char *name = xstrndup(named, length);

		if ((*sign == ':' && !is_quoted) || !name_suggests_secret(name))
			continue;
		length = is_quoted ? MIN(quoted_length(start, *opening), strcspn(start, "\n")) :
				     strcspn(start, "?&;, \t\n" QUOTES);
		AUTO_FREE char *prefix = xstrndup(named, (size_t)(start - named));
		AUTO_FREE char *value = xstrndup(start, length);

		if (is_secret_by_name(name, value) && !text_equal(value, "\\"))
			report_percent_encoded(sink, prefix, value);
	}
}

static void report_random_words(const struct secret_sink *sink, const char *text,
				const char *characters)
{
	while (*text) {
		AUTO_FREE char *word = xstrndup(text, strspn(text, characters));

		if (looks_random(word))
			report(sink, "", word);
		text += MAX(strlen(word), 1);
	}
}

/* Such as the token in the path of a webhook's URL. */
static void scan_random_words(const struct secret_sink *sink, const char *name, const char *value)
{
	const char *last_word = strrchr(name, '_') ? strrchr(name, '_') + 1 : name;
	const char *characters = strstr(value, "://") ? NAME_CHARACTERS : BASE64 "_-=";

	if (word_is_listed_caseless(last_word,
				    "id sha commit rev version name host path dir file image"))
		return;
	report_random_words(sink, value, characters);
}

static char *trimmed(const char *text, size_t length)
{
	while (length > 0 && strchr(BLANKS, text[length - 1]))
		length--;
	return xstrndup(text, length);
}

/* "Authorization: basic TOKEN", or the part after the colon. A pasted token often brings blanks or
 * a line end with it. */
static void report_header(const struct secret_sink *sink, const char *header)
{
	AUTO_FREE char *copy = xstrdup(header);

	for (char *rest = copy; rest;) {
		const char *start = strsep(&rest, "\n");
		AUTO_FREE char *line = trimmed(start, strlen(start));
		const char *before = strrchr(line, ' ') ?: strchr(line, ':');
		const char *token = before ? before + 1 : start == copy ? "" : line;

		report(sink, "", token);
		report_base64_login(sink, token);
	}
}

static void report_lines(const struct secret_sink *sink, const char *prefix, const char *value)
{
	AUTO_FREE char *copy = xstrdup(value);

	for (char *rest = copy; rest; prefix = "") {
		char *line = strsep(&rest, "\n");

		report(sink, prefix, line + (line == copy ? 0 : strspn(line, BLANKS)));
	}
}

static void scan_value(const struct secret_sink *sink, enum secret_format format, const char *name,
		       const char *prefix, const char *value)
{
	const char *fallback = text_after(value, "${") ? strstr(value, ":-") : NULL;
	AUTO_FREE char *given =
		fallback ? xstrndup(fallback + 2, strcspn(fallback + 2, "}")) : NULL;

	/* Of ${NAME:-DEFAULT}, the default is what the file gives away. */
	if (given) {
		value = given;
		prefix = ":-";
	}
	/* A key's first and last lines are the same in every key, and stay. */
	if (strstr(value, "PRIVATE KEY-----"))
		return;
	if (strcasecmp(name, "extraheader") == 0 || strncasecmp(value, "bearer ", 7) == 0 ||
	    strncasecmp(value, "basic ", 6) == 0) {
		report_header(sink, value);
	} else if (is_secret_by_name(name, value)) {
		report_lines(sink, prefix, value);
		report_base64_login(sink, value);
		return;
	}
	scan_fields(sink, value);
	if (format == SECRET_FORMAT_ENV)
		scan_random_words(sink, name, value);
}

/* Assignments */

static char *unescaped(const char *value)
{
	AUTO_BUF struct buf plain = { 0 };

	for (; *value; value++) {
		bool is_escape =
			value[0] == '\\' && value[1] && strchr("n\\$!#& " QUOTES, value[1]);

		/* Compose and make write a dollar sign twice. */
		if (inner_quote_length(value) > 0)
			value += inner_quote_length(value) - 1;
		else
			value += is_escape || text_after(value, "$$");
		buf_putc(&plain, (char)(is_escape && *value == 'n' ? '\n' : *value));
	}
	return buf_detach(&plain);
}

/* An unquoted value ends with its line, or before a blank and a "#". */
static size_t unquoted_length(const char *value)
{
	size_t length = 0;

	while (value[length] && value[length] != '\n' &&
	       !(strchr(BLANKS, value[length]) && value[length + 1] == '#'))
		length++;
	return length;
}

struct secret_assignment {
	char *name, *prefix, *value;
};

static void assignment_release(struct secret_assignment *assignment)
{
	free(assignment->name);
	free(assignment->prefix);
	free(assignment->value);
}

/* The line's first "=", or an earlier colon that a blank follows or a lone name precedes. */
static const char *find_sign(const char *line)
{
	const char *name_end = line + strspn(line, BLANKS NAME_CHARACTERS);

	for (const char *at = line; !strchr("\n", *at); at++)
		if (*at == '=' || (*at == ':' && (isblank((unsigned char)at[1]) ||
						  (at == name_end && !strchr("=/", at[1])))))
			return at;
	return NULL;
}

/* A value may start on the next line: after a backslash, or indented, as in .pypirc. */
static const char *find_value(const char *sign)
{
	const char *value = sign + 1 + strspn(sign + 1, BLANKS);
	bool is_continued = text_after(value, "\\\n");

	if (is_continued || *value == '\n') {
		const char *line = value + is_continued + strspn(value + is_continued, "\n");
		size_t indent = strspn(line, BLANKS);

		if (is_continued || (indent > 0 && line[indent] != '#' && !find_sign(line)))
			value = line + indent;
	}
	/* bash has $'...', and some loaders have three quotes. */
	if (text_after(value, "$'"))
		return value + 1;
	return text_after(value, "\"\"\"") || text_after(value, "'''") ? value + 2 : value;
}

/* Reads NAME=VALUE or "NAME: VALUE". */
static bool read_assignment(const char *line, struct secret_assignment *assignment)
{
	const char *sign = find_sign(line);
	size_t name_length;

	if (!sign)
		return false;
	const char *name = name_before(sign, line, &name_length), *value = find_value(sign);

	if (*value && strchr(QUOTES, *value)) {
		value++;
		assignment->value = xstrndup(value, quoted_length(value, value[-1]));
	} else {
		bool is_comment = *value == '#' && value > sign + 1;

		assignment->value = trimmed(value, is_comment ? 0 : unquoted_length(value));
	}
	assignment->name = xstrndup(name, name_length);
	assignment->prefix = xstrndup(name, (size_t)(value - name));
	return true;
}

static const char *next_line(const char *line)
{
	line = strchr(line, '\n');
	return line ? line + 1 : NULL;
}

static void scan_assignments(const struct secret_sink *sink, enum secret_format format,
			     const char *text)
{
	for (const char *line = text; line; line = next_line(line)) {
		AUTO(assignment_release) struct secret_assignment found = { 0 };

		if (!read_assignment(line, &found))
			continue;
		AUTO_FREE char *plain = unescaped(found.value);
		AUTO_FREE char *loaded = xasprintf("%s=", found.name);

		/* As the file shows it, and as `env` does. */
		scan_value(sink, format, found.name, found.prefix, found.value);
		scan_value(sink, format, found.name, loaded, plain);
		/* Some loaders end an unquoted value at any "#". */
		if (strchr(plain, '#') && !strpbrk(found.prefix, QUOTES)) {
			*strchr(plain, '#') = '\0';
			scan_value(sink, format, found.name, loaded, plain);
		}
	}
}

void secret_list_includes(const char *text, struct strings *paths)
{
	bool is_include = false;

	for (const char *line = text; line; line = next_line(line)) {
		AUTO(assignment_release) struct secret_assignment found = { 0 };

		line += strspn(line, BLANKS);
		if (line[0] == '[')
			is_include = strncasecmp(line, "[include", strlen("[include")) == 0;
		if (is_include && read_assignment(line, &found) &&
		    strcasecmp(found.name, "path") == 0)
			strings_add(paths, found.value);
	}
}

/* Files */

static void scan_netrc(const struct secret_sink *sink, const char *text)
{
	static const char spaces[] = BLANKS "\n";

	for (const char *at = text; (at = strcasestr(at, "password"));) {
		const char *keyword = at;

		at += strlen("password");
		if (strspn(at, spaces) == 0)
			continue;
		at += strspn(at, spaces);
		bool is_quoted = *at == '"';

		at += is_quoted;
		AUTO_FREE char *prefix = xstrndup(keyword, (size_t)(at - keyword));
		AUTO_FREE char *value =
			xstrndup(at, is_quoted ? quoted_length(at, '"') : strcspn(at, spaces));
		AUTO_FREE char *plain = unescaped(value);

		report_lines(sink, prefix, value);
		report_lines(sink, "", plain);
		at += strlen(value);
	}
}

/* Keys without PEM's markers: PuTTY's, and a file that is one token, as Rails's master.key is. */
static void scan_bare_key(const struct secret_sink *sink, const char *text)
{
	const char *putty = strstr(text, "\nPrivate-Lines:");
	size_t length = strcspn(text, BLANKS "\n");

	if (length >= RANDOM_LENGTH_MIN && text_is_blank(text + length)) {
		AUTO_FREE char *token = xstrndup(text, length);

		report(sink, "", token);
	}
	for (const char *line = putty ? next_line(putty + 1) : NULL; line; line = next_line(line)) {
		AUTO_FREE char *body = xstrndup(line, strcspn(line, "\n"));

		if (consists_of(body, BASE64 "="))
			report(sink, "", body);
	}
}

static void scan_file(const struct secret_sink *sink, enum secret_format format, const char *text)
{
	scan_private_keys(sink, text);
	if (format == SECRET_FORMAT_KEY) {
		scan_bare_key(sink, text);
	} else if (format == SECRET_FORMAT_NETRC) {
		scan_netrc(sink, text);
	} else {
		scan_urls(sink, text);
		scan_assignments(sink, format, text);
		scan_fields(sink, text);
	}
}

/* Text that was pasted from a web page or a chat has no-break spaces and curly quotes. */
static char *with_ascii_punctuation(const char *text)
{
	static const char *const forms[][2] = { { "\u00A0", " " },
						{ "\u2018", "'" },
						{ "\u2019", "'" },
						{ "\u201C", "\"" },
						{ "\u201D", "\"" } };
	AUTO_BUF struct buf plain = { 0 };

	while (*text) {
		size_t i = 0;

		while (i < COUNT_OF(forms) && !text_after(text, forms[i][0]))
			i++;
		buf_append(&plain, i < COUNT_OF(forms) ? forms[i][1] : text, 1);
		text += i < COUNT_OF(forms) ? strlen(forms[i][0]) : 1;
	}
	return buf_detach(&plain);
}

void secret_parse(enum secret_format format, const char *bytes, size_t length,
		  const struct secret_sink *sink)
{
	AUTO_BUF struct buf saved = { 0 };

	/* Without its NULs, UTF-16 reads as ASCII. */
	for (size_t i = 0; i < length; i++)
		if (bytes[i])
			buf_putc(&saved, (char)(bytes[i] == '\r' ? '\n' : bytes[i]));
	const char *text = text_after(buf_text(&saved), UTF8_BOM) ?: buf_text(&saved);
	AUTO_FREE char *plain = with_ascii_punctuation(text);

	scan_file(sink, format, text);
	if (!text_equal(plain, text))
		scan_file(sink, format, plain);
}

void secret_parse_url_paths(const char *text, const struct secret_sink *sink)
{
	while ((text = strstr(text, "://"))) {
		text += strlen("://");
		text += strcspn(text, "/" URL_ENDS);
		AUTO_FREE char *path = xstrndup(text, strcspn(text, "?:" URL_ENDS));

		report_random_words(sink, path, NAME_CHARACTERS);
	}
}

void secret_parse_variable(const char *entry, const struct secret_sink *sink)
{
	size_t length = strcspn(entry, "=");

	if (!entry[length])
		return;
	AUTO_FREE char *name = xstrndup(entry, length);
	AUTO_FREE char *prefix = xstrndup(entry, length + 1);
	AUTO_FREE char *value = xstrdup(entry + length + 1);

	for (char *at = value; (at = strchr(at, '\r'));)
		*at = '\n';
	scan_private_keys(sink, value);
	scan_urls(sink, value);
	scan_value(sink, SECRET_FORMAT_INI, name, prefix, value);
}
