/* Reading URLs. Nothing is connected to. */
#include "base/url.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "http/pool.h"
#include "policy/host.h"
#include "unit.h"

#define CURL_CALL(name) ((__typeof__(curl_##name) *)dlsym(RTLD_DEFAULT, "curl_" #name))

TEST(a_url_is_written_back_as_it_was_typed)
{
	static const char *const texts[] = {
		"HTTP://Me:p%40ss@A.Example:080/a/../%7e%zz//?x[]=1|2#a#b",
		"http://[::1]:8/é b/[c]",
		"http://a.example?#",
		"http://a.example/",
		"file:///a/b",
		"urn:a:b/c",
		"../a",
		"/",
		"",
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		AUTO_URL struct url url;

		assert_true(url_parse(&url, texts[i]));
		AUTO_FREE char *text = url_format(&url);

		assert_string_equal(text, texts[i]);
	}
}

static void expect_link(char *(*resolve)(const char *, const char *), const char *link,
			const char *expected)
{
	AUTO_FREE char *url = resolve("http://a.example/b/c?q", link);

	assert_string_equal(url ?: "none", expected);
}

TEST(a_link_is_resolved_and_made_fit_for_a_request)
{
	expect_link(http_url_resolve, "d", "http://a.example/b/d");
	expect_link(http_url_resolve, "../../d/./", "http://a.example/d/");
	expect_link(http_url_resolve, "?r", "http://a.example/b/c?r");
	expect_link(http_url_resolve, "/", "http://a.example/");
	expect_link(http_url_resolve, "//[::1]:8", "http://[::1]:8/");
	expect_link(http_url_resolve, "/é %20?a b", "http://a.example/%C3%A9%20%20?a%20b");
	expect_link(http_url_resolve, "mailto:me@a.example", "none");
}

TEST(a_link_within_a_site_keeps_the_scheme_host_and_port)
{
	expect_link(http_url_within, "http://A.example:80/d", "http://A.example:80/d");
	expect_link(http_url_within, "https://a.example/d", "none");
	expect_link(http_url_within, "//a.example:81/d", "none");
	expect_link(http_url_within, "//a.example@b.example/d", "none");
}

TEST(text_of_any_length_is_read_or_refused_without_overflowing_the_stack)
{
	static const char *const starts[] = { "http://", "http://a/", "http://a/?", "" };

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		for (const char *filler = ",a %"; *filler; filler++) {
			AUTO_BUF struct buf text = { 0 };
			AUTO_URL struct url url;

			for (buf_puts(&text, starts[i]); text.length < URL_MAX;)
				buf_putc(&text, *filler);
			assert_true(url_parse(&url, text.data));
			buf_putc(&text, *filler);
			assert_false(url_parse(&(struct url){ 0 }, text.data));
		}
	}
}

/* The policy reads a URL with uriparser, and libcurl fetches it. */
static void expect_agreement(const char *text)
{
	struct url_host ours, theirs;

	if (!url_host_read(&ours, text))
		return;
	CURLU *url = CURL_CALL(url)();
	char *host = NULL, *port = NULL;

	if (CURL_CALL(url_set)(url, CURLUPART_URL, text, 0) == CURLUE_OK) {
		CURL_CALL(url_get)(url, CURLUPART_HOST, &host, 0);
		CURL_CALL(url_get)(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
		host[strcspn(host, "]")] = '\0';
		if (!url_host_set(&theirs, host + (*host == '['), (int)strtol(port, NULL, 10)) ||
		    strcmp(ours.name, theirs.name) != 0 || ours.port != theirs.port)
			fail_msg("libcurl reads %s as %s:%s", text, host, port);
	}
	free(host);
	free(port);
	CURL_CALL(url_cleanup)(url);
}

TEST(the_policy_and_libcurl_find_the_same_host)
{
	static const char *const pieces[] = { "",   "a.example", "0x7f.1", "[::1]", ":",
					      "81", "@",	 "/",	   "?",	    "#",
					      "\\", "%40",	 ";",	   " ",	    "." };
	size_t count = COUNT_OF(pieces);

	assert_non_null(dlopen("libcurl.so.4", RTLD_LAZY | RTLD_GLOBAL));
	for (size_t n = 0; n < count * count * count * count; n++) {
		AUTO_BUF struct buf text = { 0 };

		buf_puts(&text, "http://");
		for (size_t rest = n; rest > 0; rest /= count)
			buf_puts(&text, pieces[rest % count]);
		expect_agreement(text.data);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_url_is_written_back_as_it_was_typed),
		cmocka_unit_test(a_link_is_resolved_and_made_fit_for_a_request),
		cmocka_unit_test(a_link_within_a_site_keeps_the_scheme_host_and_port),
		cmocka_unit_test(
			text_of_any_length_is_read_or_refused_without_overflowing_the_stack),
		cmocka_unit_test(the_policy_and_libcurl_find_the_same_host),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
