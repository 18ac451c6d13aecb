/* A format is the grammar of its RFC, as an expression that never backtracks far, and a function
 * for what a grammar cannot say. */
#include "schema/format.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <uninorm.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"
#include "json/json.h"
#include "schema/hostname.h"
#include "schema/pattern.h"

/* RFC 3339 */
#define DATE "\\d{4}-\\d\\d-\\d\\d"
#define HOUR_MINUTE "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOUR_MINUTE ":([0-5]\\d|60)(\\.\\d++)?([Zz]|[+-]" HOUR_MINUTE ")"
#define SPAN_OF_TIME "T(\\d++H(\\d++M(\\d++S)?)?|\\d++M(\\d++S)?|\\d++S)"
#define SPAN_OF_DAYS "(\\d++Y(\\d++M(\\d++D)?)?|\\d++M(\\d++D)?|\\d++D)"
#define DURATION "P(" SPAN_OF_DAYS "(" SPAN_OF_TIME ")?|" SPAN_OF_TIME "|\\d++W)"

/* RFC 3986 and 3987. `wide` is what an IRI allows beyond ASCII, and `query` more in a query. */
#define HEX "[0-9A-Fa-f]"
#define ESCAPED "%" HEX HEX
#define UCS \
	"\\xA0-\\x{D7FF}\\x{F900}-\\x{FDCF}\\x{FDF0}-\\x{FFEF}\\x{10000}-\\x{1FFFD}" \
	"\\x{20000}-\\x{2FFFD}\\x{30000}-\\x{DFFFD}\\x{E1000}-\\x{EFFFD}"
#define PRIVATE "\\x{E000}-\\x{F8FF}\\x{F0000}-\\x{FFFFD}\\x{100000}-\\x{10FFFD}"
#define PLAIN "\\w\\-.~!$&'()*+,;="
#define RUN(more) "([" PLAIN more "]++|" ESCAPED ")*+"
#define HOST(wide) "(\\[([0-9A-Fa-f:.]++|[vV]" HEX "++\\.[" PLAIN ":]++)\\]|" RUN(wide) ")"
#define AUTHORITY(wide) "//(" RUN(":" wide) "@)?" HOST(wide) "(:\\d*+)?(?![^/?#])"
#define AFTER_SCHEME(wide, query) \
	"(" AUTHORITY(wide) "|(?!//))" RUN(":@/" wide) "(\\?" RUN(":@/?" wide query) ")?(#" RUN( \
		":@/?" wide) ")?"
#define SCHEME "[A-Za-z][A-Za-z0-9+.-]*+:"
#define MAYBE_SCHEME "(" SCHEME "|(?![^/?#:]*+:))"

/* RFC 6570 */
#define VARIABLE_PART "(\\w|" ESCAPED ")++"
#define VARIABLE VARIABLE_PART "(\\." VARIABLE_PART ")*+(:[1-9]\\d{0,3}|\\*)?"
#define TEMPLATE \
	"([!#$&-;=?-\\[\\]_a-z~" UCS PRIVATE "]++|" ESCAPED "|\\{[+#./;?&=,!@|]?" VARIABLE \
	"(," VARIABLE ")*+\\})*+"

/* RFC 5321 and 6531 */
#define ATOM(wide) "[\\w!#$%&'*+/=?^`{|}~" wide "-]++"
#define MAILBOX(wide) \
	"(" ATOM(wide) "(\\." ATOM(wide) ")*+|\"([ !#-\\[\\]-~" wide "]|\\\\[ -~])*+\")@[^@]++"

/* RFC 6901 */
#define POINTER "(/([^/~]++|~[01])*+)*+"

struct format_spec {
	const char *name, *grammar;
	bool (*check)(const char *string);
	bool has_hostname;
};

struct format {
	const struct format_spec *spec;
	pcre2_code *grammar;
	pcre2_match_data *match;
	pcre2_match_context *limits;
};

static int two_digits(const char *text)
{
	return (text[0] - '0') * 10 + text[1] - '0';
}

static bool check_date(const char *date)
{
	static const int days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
	int year = two_digits(date) * 100 + two_digits(date + 2);
	int month = two_digits(date + 5), day = two_digits(date + 8);
	bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

	return month >= 1 && month <= 12 && day >= 1 &&
	       day <= days[month - 1] + (month == 2 && is_leap);
}

/* A leap second ends the last minute of a day in UTC. */
static bool check_time(const char *time)
{
	const int day = 24 * 60;
	const char *zone = strpbrk(time, "+-");
	int minute = two_digits(time) * 60 + two_digits(time + 3);

	if (zone)
		minute += (two_digits(zone + 1) * 60 + two_digits(zone + 4)) *
			  (*zone == '+' ? -1 : 1);
	return two_digits(time + 6) < 60 || (minute + day) % day == day - 1;
}

static bool check_date_time(const char *string)
{
	return check_date(string) && check_time(string + strlen("2000-01-01T"));
}

static bool check_ipv4(const char *string)
{
	return inet_pton(AF_INET, string, &(struct in_addr){ 0 }) == 1;
}

static bool check_ipv6(const char *string)
{
	return inet_pton(AF_INET6, string, &(struct in6_addr){ 0 }) == 1;
}

/* The grammar allows brackets only around an address. */
static bool check_uri(const char *uri)
{
	const char *bracket = strchr(uri, '[');
	AUTO_FREE char *address = bracket ? xstrndup(bracket + 1, strcspn(bracket + 1, "]")) : NULL;

	return !address || *address == 'v' || *address == 'V' || check_ipv6(address);
}

static bool check_mail_domain(const char *domain, bool (*check_name)(const char *))
{
	size_t length = strlen(domain);

	if (domain[0] != '[' || domain[length - 1] != ']')
		return check_name(domain);
	AUTO_FREE char *address = xstrndup(domain + 1, length - 2);

	if (strncasecmp(address, "IPv6:", strlen("IPv6:")) == 0)
		return check_ipv6(address + strlen("IPv6:"));
	return check_ipv4(address);
}

static bool check_email(const char *string)
{
	return check_mail_domain(strrchr(string, '@') + 1, hostname_is_valid);
}

/* Mail does not ask that a domain be written in its composed form. */
static bool check_international_email(const char *string)
{
	const char *domain = strrchr(string, '@') + 1;
	size_t length;
	AUTO_FREE uint8_t *composed = u8_normalize(UNINORM_NFC, (const uint8_t *)domain,
						   strlen(domain) + 1, NULL, &length);

	return composed && check_mail_domain((char *)composed, hostname_is_valid_international);
}

static const struct format_spec specs[] = {
	{ "date", DATE, check_date },
	{ "time", TIME, check_time },
	{ "date-time", DATE "[Tt]" TIME, check_date_time },
	{ "duration", DURATION },
	{ "email", MAILBOX(""), check_email, .has_hostname = true },
	{ "idn-email", MAILBOX("\\x80-\\x{10FFFF}"), check_international_email,
	  .has_hostname = true },
	{ "hostname", NULL, hostname_is_valid, .has_hostname = true },
	{ "idn-hostname", NULL, hostname_is_valid_international, .has_hostname = true },
	{ "ipv4", NULL, check_ipv4 },
	{ "ipv6", NULL, check_ipv6 },
	{ "uri", SCHEME AFTER_SCHEME("", ""), check_uri },
	{ "uri-reference", MAYBE_SCHEME AFTER_SCHEME("", ""), check_uri },
	{ "iri", SCHEME AFTER_SCHEME(UCS, PRIVATE), check_uri },
	{ "iri-reference", MAYBE_SCHEME AFTER_SCHEME(UCS, PRIVATE), check_uri },
	{ "uri-template", TEMPLATE },
	{ "uuid", HEX "{8}(-" HEX "{4}){3}-" HEX "{12}" },
	{ "json-pointer", POINTER },
	{ "relative-json-pointer", "(0|[1-9]\\d*+)(#|" POINTER ")" },
	{ "regex", NULL, pattern_is_valid },
};

static struct format *format_new(const struct format_spec *spec)
{
	struct format *format = xcalloc(1, sizeof *format);
	PCRE2_SIZE offset;
	int problem;

	format->spec = spec;
	if (!spec->grammar)
		return format;
	format->grammar = pcre2_compile((PCRE2_SPTR)spec->grammar, PCRE2_ZERO_TERMINATED,
					PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED |
						PCRE2_NO_AUTO_CAPTURE,
					&problem, &offset, NULL);
	format->match = pcre2_match_data_create(1, NULL);
	format->limits = pcre2_match_context_create(NULL);
	pcre2_set_match_limit(format->limits, UINT32_MAX);
	return format;
}

int formats_find(struct formats *formats, const char *name, struct format **format,
		 struct error *why)
{
	*format = NULL;
	for (size_t i = 0; i < formats->count; i++)
		if (text_equal(formats->items[i]->spec->name, name))
			*format = formats->items[i];
	for (size_t i = 0; !*format && i < COUNT_OF(specs); i++) {
		if (!text_equal(specs[i].name, name))
			continue;
		if (specs[i].has_hostname && hostname_prepare(why) < 0)
			return -1;
		*PUSH(formats->items, formats->count) = *format = format_new(&specs[i]);
	}
	return 0;
}

void formats_release(struct formats *formats)
{
	for (size_t i = 0; i < formats->count; i++) {
		pcre2_match_context_free(formats->items[i]->limits);
		pcre2_match_data_free(formats->items[i]->match);
		pcre2_code_free(formats->items[i]->grammar);
		free(formats->items[i]);
	}
	free(formats->items);
}

bool format_accepts(struct format *format, const char *string)
{
	if (format->spec->grammar) {
		AUTO_BUF struct buf subject = { 0 };

		json_unpack(&subject, string);
		if (pcre2_match(format->grammar, (PCRE2_SPTR)subject.data, subject.length, 0, 0,
				format->match, format->limits) < 0)
			return false;
	}
	return !format->spec->check || format->spec->check(string);
}
