/* Which addresses web_fetch may connect to. These are verdicts only: nothing is connected to. */
#include "policy/address.h"
#include "unit.h"

static enum address_access access_to(const char *name, const char *address_text,
				     const char *rules_text)
{
	struct url_host host, address;
	struct error why;
	AUTO_JSON cJSON *rules = json_parse(rules_text, strlen(rules_text), JSON_STRICT, &why);

	assert_non_null(rules);
	assert_true(url_host_set(&host, name, 80));
	assert_true(url_host_set(&address, address_text, 80));
	return address_check(&host, &address, rules);
}

static void expect_all(const char *addresses, const char *rules, enum address_access expected)
{
	AUTO_FREE char *copy = xstrdup(addresses);

	for (char *rest = copy, *address; (address = strsep(&rest, " "));)
		if (access_to("a.example", address, rules) != expected)
			fail_msg("%s has the wrong verdict under %s", address, rules);
}

TEST(public_addresses_are_open)
{
	expect_all(
		"1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
		"128.0.0.0 169.253.255.255 172.15.255.255 172.32.0.0 192.169.0.0 223.255.255.255 "
		"2001:db8::1 2a00::1 ::ffff:192.0.2.1 64:ff9b::192.0.2.1",
		"{}", ADDRESS_ALLOWED);
}

TEST(private_addresses_are_closed_even_to_an_allowed_name)
{
	static const char addresses[] =
		"0.0.0.0 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.9.9.9 "
		"169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.168.0.1 198.19.0.1 "
		"224.0.0.1 255.255.255.255 :: ::1 fe80::1 fc00::1 fdff::1 fec0::1 ff02::1 "
		"::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 "
		"2002:a00:1:: 2001::1";

	expect_all(addresses, "{}", ADDRESS_PRIVATE);
	expect_all(addresses, "{\"allow\":[\"a.example\",\"localhost\"]}", ADDRESS_PRIVATE);
}

TEST(a_rule_opens_the_private_address_that_it_names)
{
	expect_all("10.1.2.3 ::ffff:10.1.2.3", "{\"allow\":[\"10.1.0.0/16\"]}", ADDRESS_ALLOWED);
	expect_all("10.2.0.0", "{\"allow\":[\"10.1.0.0/16\"]}", ADDRESS_PRIVATE);
	expect_all("fd00::1", "{\"named\":[\"[fd00::1]:80\"]}", ADDRESS_ALLOWED);
	expect_all("fd00::1", "{\"named\":[\"[fd00::1]:81\"]}", ADDRESS_PRIVATE);
}

TEST(localhost_stands_for_loopback_alone)
{
	static const char rules[] = "{\"allow\":[\"localhost\"]}";

	assert_int_equal(access_to("localhost", "127.0.0.1", rules), ADDRESS_ALLOWED);
	assert_int_equal(access_to("localhost", "::1", rules), ADDRESS_ALLOWED);
	assert_int_equal(access_to("localhost", "10.0.0.1", rules), ADDRESS_PRIVATE);
	assert_int_equal(access_to("localhost", "127.0.0.1", "{}"), ADDRESS_PRIVATE);
}

TEST(a_deny_rule_outranks_everything)
{
	expect_all(
		"192.0.2.1 10.0.0.1 64:ff9b::192.0.2.1",
		"{\"allow\":[\"a.example\",\"10.0.0.0/8\"],\"deny\":[\"192.0.2.0/24\",\"10.0.0.1\"]}",
		ADDRESS_DENIED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(public_addresses_are_open),
		cmocka_unit_test(private_addresses_are_closed_even_to_an_allowed_name),
		cmocka_unit_test(a_rule_opens_the_private_address_that_it_names),
		cmocka_unit_test(localhost_stands_for_loopback_alone),
		cmocka_unit_test(a_deny_rule_outranks_everything),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
