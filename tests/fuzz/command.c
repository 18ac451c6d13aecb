/* Verdicts on any command line. None is ever run. */
#include "fuzz.h"
#include "policy/policy.h"
#include "policy/shell.h"

static const char HELLO[] =
	"{\"workspace\": \"/nonexistent/work\", \"sandbox\": {\"mode\": \"workspace\"}, \"tools\": "
	"[{\"name\": \"run_command\", \"subject\": \"command\", \"subject_kind\": \"command\"}]}";

static bool permits(enum permission_mode mode, const char *denied, const char *command)
{
	AUTO_VERDICT struct policy_verdict verdict = { 0 };
	AUTO_STRINGS struct strings allow = { 0 }, deny = { 0 };
	AUTO_JSON cJSON *arguments = cJSON_CreateObject();
	struct error why;
	AUTO_JSON cJSON *hello = json_parse(HELLO, strlen(HELLO), JSON_STRICT, &why);

	strings_add(&allow, "run_command:git");
	if (denied)
		strings_add(&deny, denied);
	json_add_string(arguments, "command", command);
	return policy_permits(&(struct policy){ mode, allow, deny },
			      &(struct policy_server){ hello },
			      json_first(json_get(hello, "tools")), arguments, &verdict);
}

static void require_quoting_keeps_text(const char *text)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };
	AUTO_BUF struct buf quoted = { 0 };

	buf_puts(&quoted, "echo ");
	text_append_shell_word(&quoted, text);
	shell_read(&line, quoted.data);
	REQUIRE(line.first && !line.first->next && line.first->words.count == 2);
	REQUIRE(text_equal(line.first->words.items[1], text));
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };
	AUTO_FREE char *text = xstrndup(bytes, length);
	struct error why;

	if (text_check(text, strlen(text), &why) < 0)
		return 0;
	require_quoting_keeps_text(text);
	shell_read(&line, text);
	bool is_in_full = permits(PERMISSION_FULL, NULL, text);

	if (!permits(PERMISSION_LISTED, NULL, text))
		return 0;
	REQUIRE(is_in_full && !line.obstacle);
	for (const struct shell_command *command = line.first; command; command = command->next)
		if (command->words.count > 0) {
			REQUIRE(text_equal(command->words.items[0], "git"));
			REQUIRE(!permits(PERMISSION_FULL, "run_command:git", text));
		}
	return 0;
}
