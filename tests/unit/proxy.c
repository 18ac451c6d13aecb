/* What the proxy reads and passes on, and when it uses the user's. Nothing is connected to. */
#include <stdlib.h>

#include "base/text.h"
#include "policy/proxy_request.h"
#include "policy/upstream.h"
#include "unit.h"

static int rewrite(struct buf *out, const char *text, const char *proxy_headers)
{
	AUTO(proxy_request_release) struct proxy_request request = { 0 };
	AUTO_BUF struct buf bytes = { 0 };
	struct error why;

	buf_puts(&bytes, text);
	int status = proxy_request_parse(&request, &bytes, &why);

	if (status > 0)
		proxy_request_write(out, &request, proxy_headers);
	return status;
}

TEST(a_request_names_only_the_host_of_its_url)
{
	static const char *const cases[][3] = {
		{ "GET http://A.test./x?y#z HTTP/1.1\r\nhost: b.test\r\nAccept:*/*\r\n"
		  "Proxy-Authorization: x\r\nConnection: keep-alive\r\n\r\n",
		  NULL,
		  "GET /x?y HTTP/1.1\r\nHost: a.test\r\nAccept: */*\r\nConnection: close\r\n\r\n" },
		{ "PUT http://[::1]:81?y HTTP/1.0\nContent-Length: 2\n\nabGET http://b.test/",
		  "P: q\r\n",
		  "PUT http://[::1]:81/?y HTTP/1.0\r\nHost: [::1]:81\r\nP: q\r\n"
		  "Content-Length: 2\r\nConnection: close\r\n\r\nab" },
		{ "POST http://a.test HTTP/1.1\nContent-Length: 1\nTransfer-Encoding: chunked\n\n0\r\n",
		  NULL,
		  "POST / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n"
		  "Connection: close\r\n\r\n0\r\n" },
		{ "CONNECT a.test:443 HTTP/1.1\r\nContent-Length: 0\r\n\r\nearly", NULL, "early" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_BUF struct buf out = { 0 };

		assert_int_equal(rewrite(&out, cases[i][0], cases[i][1]), 1);
		assert_string_equal(out.data, cases[i][2]);
	}
}

TEST(a_head_is_awaited_until_it_is_whole)
{
	static const char whole[] = "GET http://a.test/ HTTP/1.1\r\nA: b\r\n\r\n";
	AUTO_BUF struct buf out = { 0 };

	for (size_t length = 0; length < strlen(whole); length++) {
		AUTO_FREE char *part = xstrndup(whole, length);

		assert_int_equal(rewrite(&out, part, NULL), 0);
	}
	AUTO_FREE char *endless = xasprintf("GET %70000s", "");

	assert_int_equal(rewrite(&out, endless, NULL), -1);
}

TEST(a_malformed_request_is_refused)
{
	static const char *const cases[] = {
		"\x16\x03\x01",
		"GET\n\n",
		"GET / HTTP/1.1\n\n",
		"GET https://a.test/ HTTP/1.1\n\n",
		"GET http://a.test/ HTTP/2\n\n",
		"GET http://a.test:99999/ HTTP/1.1\n\n",
		"GET http://a.test\\@b.test/ HTTP/1.1\n\n",
		"GET http://a.test/ HTTP/1.1\nA: b\rHost: b.test\n\n",
		"GET http://a.test/ HTTP/1.1\nHost : b.test\n\n",
		"PUT http://a.test/ HTTP/1.1\nContent-Length: -1\n\n",
		"CONNECT a.test HTTP/1.1\n\n",
		"CONNECT *.a.test:443 HTTP/1.1\n\n",
		"CONNECT a.test@b.test:443 HTTP/1.1\n\n",
		"CONNECT \x1b[2J$(x):443 HTTP/1.1\n\n",
	};
	AUTO_BUF struct buf out = { 0 };

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (rewrite(&out, cases[i], NULL) != -1)
			fail_msg("accepted: %s", cases[i]);
}

TEST(no_proxy_is_read_as_curl_reads_it)
{
	static const struct {
		const char *no_proxy, *host;
		bool is_direct;
	} cases[] = {
		{ "", "a.test", false },
		{ "", "localhost", true },
		{ "", "127.0.0.2", true },
		{ "*", "a.test", true },
		{ "b.test, A.test", "a.test", true },
		{ ".a.test", "a.test", true },
		{ "a.test", "b.a.test", true },
		{ "*.a.test", "b.a.test", true },
		{ "a.test", "ba.test", false },
		{ "a.test:80", "a.test", false },
		{ "10.0.0.0/8", "10.1.2.3", true },
	};

	clear_environment();
	setenv("HTTPS_PROXY", "proxy.test", true);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct url_host host;

		setenv("NO_PROXY", cases[i].no_proxy, true);
		assert_true(url_host_set(&host, cases[i].host, 443));
		assert_int_equal(upstream_for(&host, false) == NULL, cases[i].is_direct);
		assert_null(upstream_for(&host, true));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_names_only_the_host_of_its_url),
		cmocka_unit_test(a_head_is_awaited_until_it_is_whole),
		cmocka_unit_test(a_malformed_request_is_refused),
		cmocka_unit_test(no_proxy_is_read_as_curl_reads_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
