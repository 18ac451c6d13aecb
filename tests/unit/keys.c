/* Changing the key file. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "provider/keys.h"
#include "unit.h"

enum { WRITERS = 16 };

static char home[] = "/tmp/agentpipe-keys-XXXXXX";
static struct error why;

static int make_home(void **state __attribute__((unused)))
{
	umask(0);
	return mkdtemp(home) ? setenv("XDG_CONFIG_HOME", home, 1) : -1;
}

static int remove_file(void **state __attribute__((unused)))
{
	AUTO_FREE char *path = key_file_path();

	return unlink(path);
}

/* This fails if a draft was left behind. */
static int remove_home(void **state __attribute__((unused)))
{
	AUTO_FREE char *dir = path_user_dir(USER_CONFIG);

	return rmdir(dir) < 0 ? -1 : rmdir(home);
}

TEST(a_key_is_stored_privately_replaced_and_removed)
{
	AUTO_FREE char *path = key_file_path(), *key = NULL, *none = NULL;
	struct stat status;

	assert_int_equal(key_file_remove("a", &why), 0);
	assert_int_equal(key_file_store("a", "old", &why), 0);
	assert_int_equal(key_file_store("a", " new\r\n", &why), 0);
	assert_int_equal(key_file_store("a", "two words", &why), -1);
	assert_int_equal(key_file_store("a", "\n", &why), -1);
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_int_equal(key_file_get("a", &key, &why), 0);
	assert_string_equal(key, "new");
	assert_int_equal(key_file_remove("a", &why), 1);
	assert_int_equal(key_file_get("a", &none, &why), 0);
	assert_null(none);
}

TEST(a_file_that_is_refused_is_not_overwritten)
{
	AUTO_FREE char *path = key_file_path();
	AUTO_BUF struct buf text = { 0 };

	assert_int_equal(file_replace(path, "{\"a\":", 5, &why), 0);
	assert_int_equal(key_file_store("b", "key", &why), -1);
	assert_contains(why.text, "chmod 600");
	assert_int_equal(chmod(path, 0600), 0);
	assert_int_equal(key_file_store("b", "key", &why), -1);
	assert_int_equal(file_read(path, &text, KIB, &why), 0);
	assert_string_equal(text.data, "{\"a\":");
}

TEST(writers_at_once_lose_nothing)
{
	AUTO_STRINGS struct strings providers = { 0 };

	for (int i = 0; i < WRITERS; i++) {
		char kept[] = { (char)('a' + i), 0 }, removed[] = { (char)('A' + i), 0 };

		if (fork() == 0)
			_exit(key_file_store(removed, "key", &why) < 0 ||
			      key_file_store(kept, "key", &why) < 0 ||
			      key_file_list(&providers, &why) < 0 ||
			      key_file_remove(removed, &why) != 1);
	}
	for (int status; wait(&status) > 0;)
		assert_int_equal(status, 0);
	assert_int_equal(key_file_list(&providers, &why), 0);
	assert_int_equal(providers.count, WRITERS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_key_is_stored_privately_replaced_and_removed,
					  remove_file),
		cmocka_unit_test_teardown(a_file_that_is_refused_is_not_overwritten, remove_file),
		cmocka_unit_test_teardown(writers_at_once_lose_nothing, remove_file),
	};

	return cmocka_run_group_tests(tests, make_home, remove_home);
}
