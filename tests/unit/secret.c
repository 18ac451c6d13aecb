/* Which names, files and values are secret, and what masking leaves of a text. */
#include "secret/secret.h"

#include <stdlib.h>

#include "secret/parse.h"
#include "secret/set.h"
#include "unit.h"

static void add(void *set, const char *prefix, const char *value)
{
	secret_set_add(set, prefix, value);
}

static void decide(void *context, struct secret *secret)
{
	(void)context;
	secret->verdict = SECRET_MASKED;
}

/* What is left of `shown` once the secrets of a file are masked, each by "*". */
static void assert_masked(const char *name, const char *file, const char *shown,
			  const char *expected)
{
	AUTO(secret_set_release) struct secret_set set = { .mask = "*" };
	AUTO_BUF struct buf out = { 0 };

	secret_parse(secret_format_of(name), file, strlen(file),
		     &(struct secret_sink){ add, &set });
	secret_set_find_undecided(&set, shown, strlen(shown), decide, NULL);
	secret_set_mask(&set, &out, shown, strlen(shown), false);
	assert_string_equal(out.data, expected);
}

TEST(names_are_judged_by_their_words)
{
	static const char *const secret[] = { "API_KEY",      "apiKey",		 "x-api-key",
					      "_authToken",   "SECRET_KEY_BASE", "PGPASSWORD",
					      "DB_PASS",      "MYSQL_PWD",	 "_auth",
					      "Authorization" };
	static const char *const other[] = { "PORT",	       "PWD",
					     "KEYCLOAK_REALM", "TOKENIZER",
					     "SSH_AUTH_SOCK",  "KEY_FILE",
					     "AUTHOR",	       "" };

	for (size_t i = 0; i < COUNT_OF(secret); i++)
		assert_true(name_suggests_secret(secret[i]));
	for (size_t i = 0; i < COUNT_OF(other); i++)
		assert_false(name_suggests_secret(other[i]));
}

TEST(files_are_judged_by_their_names)
{
	static const char *const secret[] = { ".env",		"a/b/.env.production.local",
					      "prod.env",	".envrc",
					      ".npmrc",		"_netrc",
					      "tls/server.key", "id_ed25519",
					      "AuthKey.p8",	".env copy",
					      ".env2",		".env~",
					      "#.env#",		"prod.env.bak",
					      ".npmrc.orig" };
	static const char *const other[] = { ".env.example", "sample.env", ".env.local.dist",
					     "env.c",	     "id_rsa.pub", ".env/main.py",
					     ".environment", "keys.h",	   "main.c.orig",
					     "sample.env~",  "~" };

	for (size_t i = 0; i < COUNT_OF(secret); i++)
		assert_true(secret_is_file(secret[i]));
	for (size_t i = 0; i < COUNT_OF(other); i++)
		assert_false(secret_is_file(other[i]));
}

TEST(an_env_file_is_read_as_people_write_it)
{
	static const char *const cases[][2] = {
		{ "\xEF\xBB\xBF"
		  "A_KEY=value-1\r\nB_KEY=value-2",
		  "\xEF\xBB\xBF"
		  "A_KEY=*\r\nB_KEY=*" },
		{ "export A_KEY = 'two words' # why", "export A_KEY = '*' # why" },
		{ "A_KEY=value#1  # why\nB_KEY= # none", "A_KEY=*  # why\nB_KEY= # none" },
		{ "# OLD_TOKEN=value-1", "# OLD_TOKEN=*" },
		{ "A_KEY: value-1", "A_KEY: *" },
		{ "A_KEY=\"line one\r\nline two\"\r\nPORT=8080", "A_KEY=\"*\r\n*\"\r\nPORT=8080" },
		{ "A_KEY=\"unclosed\nHOST=localhost\nB_KEY=\"value-2\"",
		  "A_KEY=\"*\nHOST=localhost\nB_KEY=\"*\"" },
		{ "A_KEY=\"-----BEGIN PRIVATE KEY-----\\nMIIEvQIB\\nADANBg==\\n-----END PRIVATE KEY-----\"",
		  "A_KEY=\"-----BEGIN PRIVATE KEY-----\\n*\\n*\\n-----END PRIVATE KEY-----\"" },
		{ "DB_PASS=abc\nNAME=abc", "DB_PASS=*\nNAME=abc" },
		{ "URL=redis://:p@ss/word@host:6379/0", "URL=redis://:*@host:6379/0" },
		{ "URL=https://host:8443/@me?api_key=value-1&page=2",
		  "URL=https://host:8443/@me?api_key=*&page=2" },
		{ "DB=Host=db;Password=value-1;Port=5432", "DB=Host=db;Password=*;Port=5432" },
		{ "HOOK=https://example.com/services/a1B2c3D4e5F6g7H8",
		  "HOOK=https://example.com/services/*" },
		{ "A_KEY=/aB3dE5fG7hI9jK1l", "A_KEY=*" },
		{ "A_KEY=abc def ghi\nB_KEY=ab;cd&efgh\nC_KEY=words and more",
		  "A_KEY=*\nB_KEY=*\nC_KEY=*" },
		{ "#A_KEY=postgres\nA_KEY=postgres-in-earnest", "#A_KEY=*\nA_KEY=*" },
		{ "A_KEY:value-1\nB_KEY:\tvalue-2", "A_KEY:*\nB_KEY:\t*" },
		{ "A_KEY ?= value-1\nB_KEY := value-2", "A_KEY ?= *\nB_KEY := *" },
		{ "A_KEY\u00A0=\u00A0value-1", "A_KEY\u00A0=\u00A0*" },
		{ "export A=\"a\" B_KEY=\"value 1\" C_PW=value-2",
		  "export A=\"a\" B_KEY=\"*\" C_PW=*" },
		{ "DB='{\"user\":\"someone\",\"password\":\"value-1\"}'",
		  "DB='{\"user\":\"someone\",\"password\":\"*\"}'" },
		{ "A_KEY=${A_KEY:-value-1}\nUSE_KEY=${B:-always}",
		  "A_KEY=${A_KEY:-*}\nUSE_KEY=${B:-always}" },
		{ "A_KEY=\"\"\"value-1\"\"\"", "A_KEY=\"\"\"*\"\"\"" },
		{ "A_KEY=\\\nvalue-1\nB_KEY=\n  value-2\nC_KEY=\n  HOST=localhost",
		  "A_KEY=\\\n*\nB_KEY=\n  *\nC_KEY=\n  HOST=localhost" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_masked(".env", cases[i][0], cases[i][0], cases[i][1]);
}

TEST(settings_stay)
{
	static const char file[] =
		"PORT=8080\nMAX_TOKENS=128000\nUSE_TOKEN=false\nA_KEY=${OTHER_KEY}\n"
		"TOKEN_URL=https://example.com/token\nSSL_KEY=/etc/ssl/site.key\nMODEL=claude-3-5-sonnet-20241022\n"
		"GIT_SHA=1a2b3c4d5e6f1a2b3c4d\nREPO=ssh://git@example.com/a.git\n";

	assert_masked(".env", file, file, file);
}

TEST(a_value_is_masked_as_programs_print_it)
{
	assert_masked(".env",
		      "A_KEY=value-1; export A_KEY\nB_KEY=\u201Cvalue-2\u201D\nC_KEY=value\\!3",
		      "value-1 value-2 value!3", "* * *");
	assert_masked(".env", "A_KEY='value'\\''one1'\nB_KEY='value'\"'\"'two2'",
		      "value'\\''one1 value'one1 value'two2", "* * *");
	assert_masked(".env", "A_KEY=value-1#more\nB_KEY=value$$2", "value-1 value$2", "* *");
	assert_masked(".env", "A_KEY=\"say \\\"it\\\"\"", "say \"it\"", "*");
	assert_masked(".env", "URL=db://me:p%40ssword@host", "p@ssword", "*");
	assert_masked(".npmrc", "_auth=bWU6cGFzcy13b3Jk", "me:pass-word", "me:*");
	assert_masked(".netrc", "machine a\n\tpassword\t\"two words\"", "two words", "*");
	assert_masked("master.key", "0123456789abcdef0123\n", "0123456789abcdef0123", "*");
	assert_masked(".env", "A_KEY=0123456789abcdefghij", "0123456789abcdefg [cut]", "* [cut]");
}

TEST(a_token_in_a_header_is_masked_without_what_surrounds_it)
{
	assert_masked(".env", "HEADER=\"Bearer opensesame\\n\"", "opensesame;", "*;");
	assert_masked(".env", "HEADER='Bearer opensesame '", "opensesame;", "*;");
	assert_masked(".env", "HEADER='Bearer \nopensesame'", "Bearer opensesame;", "Bearer *;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_judged_by_their_words),
		cmocka_unit_test(files_are_judged_by_their_names),
		cmocka_unit_test(an_env_file_is_read_as_people_write_it),
		cmocka_unit_test(settings_stay),
		cmocka_unit_test(a_value_is_masked_as_programs_print_it),
		cmocka_unit_test(a_token_in_a_header_is_masked_without_what_surrounds_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
