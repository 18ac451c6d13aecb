/* The normaliser, with the manifests that we ship and with schemas as MCP servers write them. */
#include "schema/normalise.h"

#include <stdlib.h>

#include "base/embed.h"
#include "base/text.h"
#include "unit.h"

EMBED(run_command, "plugins/run_command/plugin.json");
EMBED(read_file, "plugins/read_file/plugin.json");
EMBED(write_file, "plugins/write_file/plugin.json");
EMBED(edit_file, "plugins/edit_file/plugin.json");
EMBED(grep, "plugins/grep/plugin.json");
EMBED(todo, "plugins/todo/plugin.json");

/* Both are JSON with ' for ", and ` for '. A refusal is a part of its text. */
struct row {
	const char *given, *expected;
};

static char *with_quotes(const char *text)
{
	char *copy = xstrdup(text);

	for (char *at = copy; *at; at++)
		*at = (char)(*at == '\'' ? '"' : *at == '`' ? '\'' : *at);
	return copy;
}

static cJSON *parse(const char *text)
{
	struct error why;
	cJSON *value = json_parse(text, strlen(text), JSON_STRICT, &why);

	if (!value)
		fail_msg("%s: %s", text, why.text);
	return value;
}

/* A permission rule sees the first pass and the tool the second, so the two must agree. */
static void check_rows(const cJSON *tool, const struct row *rows)
{
	for (; rows->given; rows++) {
		AUTO_FREE char *given = with_quotes(rows->given);
		AUTO_FREE char *expected = with_quotes(rows->expected ?: rows->given);
		AUTO_JSON cJSON *arguments = parse(given);
		bool is_refused = *expected != '{';
		struct error why;

		for (int pass = 0; pass < 2; pass++) {
			int status = normalise_arguments(tool, arguments, &why);
			AUTO_FREE char *printed = json_print(arguments);

			assert_string_equal(printed, is_refused ? given : expected);
			assert_int_equal(status, is_refused ? -1 : 0);
			if (is_refused && rows->expected)
				assert_contains(why.text, rows->expected);
		}
	}
}

static void check_plugin(const char *manifest, const struct row *rows)
{
	AUTO_JSON cJSON *plugin = parse(manifest);

	check_rows(json_first(json_get(plugin, "tools")), rows);
}

static void check_tool(const char *definition, const struct row *rows)
{
	AUTO_FREE char *text = with_quotes(definition);
	AUTO_JSON cJSON *tool = parse(text);

	check_rows(tool, rows);
}

#define ROWS(...) ((const struct row[]){ __VA_ARGS__, { 0 } })

TEST(other_names_become_ours_at_any_depth)
{
	check_plugin(edit_file,
		     ROWS({ "{'file_path':'f','old_string':'a','new_string':'','replace_all':true}",
			    "{'path':'f','old':'a','new':'','all':true}" },
			  { "{'path':'f','edits':[{'oldText':'a','newText':'b'}]}",
			    "{'path':'f','edits':[{'old':'a','new':'b'}]}" },
			  { "{'path':'f','file_path':'f'}", "{'path':'f'}" },
			  { "{'path':'f','file_path':null}", "{'path':'f'}" },
			  { "{'path':'f','file_path':'g'}", "`path` is given twice" }));
	check_plugin(grep, ROWS({ "{'pattern':'a','case_sensitive':'false','-A':'2','-n':true}",
				  "{'pattern':'a','ignore_case':true,'after':2}" }));
	check_plugin(todo, ROWS({ "{'todos':[{'content':'a','status':'pending','activeForm':'A'}]}",
				  "{'items':[{'text':'a','status':'pending'}]}" }));
}

TEST(an_argument_that_would_be_ignored_is_refused)
{
	check_plugin(
		run_command,
		ROWS({ "{'cmd':'ls','env':{}}",
		       "no argument `env`; run_command takes: command, workdir (optional)" },
		     { "{'command':'ls','description':'List','env':null}", "{'command':'ls'}" },
		     { "{'command':'ls','dangerouslyDisableSandbox':false}" },
		     { "{'command':'ls','dangerouslyDisableSandbox':true}", "one of [false]" }));
	check_plugin(edit_file,
		     ROWS({ "{'path':'f','edits':[{'file_path':'g','old':'a','new':'b'}]}",
			    "no argument `file_path`; each item takes: old, new, all" }));
	check_plugin(grep, ROWS({ "{'pattern':'a','output_mode':'lines'}", "must be one of" },
				{ "{'pattern':'a','head_limit':'few'}", "`head_limit` must be" }));
}

TEST(milliseconds_become_seconds)
{
	check_plugin(run_command,
		     ROWS({ "{'timeout_ms':1500}", "{'timeout':1.5}" },
			  { "{'timeout':'120000'}", "{'timeout':120}" }, { "{'timeout':3000}" },
			  { "{'timeout':7200}" }, { "{'timeout':10000000}", "{'timeout':9999}" },
			  { "{'timeout_ms':1e999}", "{'timeout':2147483647}" }));
}

TEST(an_argv_becomes_the_line_that_runs_it)
{
	check_plugin(run_command,
		     ROWS({ "{'command':['echo','a; b','$x','',5]}",
			    "{'command':'echo `a; b` `$x` `` 5'}" },
			  { "{'cmd':['bash','-lc','a && b']}", "{'command':'a && b'}" },
			  { "{'command':['bash','-c','a','b']}", "{'command':'bash -c a b'}" },
			  { "{'command':['A=1','b']}", "{'command':'`A=1` b'}" },
			  { "{'command':[]}" }, { "{'command':['a',{}]}" }, { "{'command':{}}" }));
}

TEST(a_wrong_type_is_converted_only_where_its_meaning_is_clear)
{
	check_plugin(read_file,
		     ROWS({ "{'path':7,'offset':' 2','limit':'','line_numbers':'True'}",
			    "{'path':'7','offset':2,'line_numbers':true}" },
			  { "{'path':null,'offset':'two','limit':true,'line_numbers':2}" },
			  { "{'path':{'a':1}}" }));
	check_plugin(write_file,
		     ROWS({ "{'content':{'a':1.50}}", "{'content':'{\\'a\\':1.50}'}" },
			  { "{'content':'{\\'a\\':1}'}" }, { "{'content':['a','b']}" }));
	check_plugin(edit_file, ROWS({ "{'edits':'[{\\'old_str\\':1,\\'new\\':\\'2\\'}]'}",
				       "{'edits':[{'old':'1','new':'2'}]}" },
				     { "{'edits':{'old':'a','new':'b'}}",
				       "{'edits':[{'old':'a','new':'b'}]}" },
				     { "{'edits':'[{'}" }));
}

TEST(another_tool_keeps_what_it_does_not_declare)
{
	check_tool(
		"{'parameters':{'$defs':{'P':{'type':'object','properties':{'x':{'type':'number'}}}},"
		"'properties':{'n':{'anyOf':[{'type':'integer'},{'type':'null'}]},"
		"'id':{'type':['string','integer']},'any':{},'p':{'$ref':'#/$defs/P'},"
		"'owner':{'type':'string','nullable':true},"
		"'tags':{'type':'array','items':{'type':'string'}}}}}",
		ROWS({ "{'n':'12345678901234567890','p':'{\\'x\\':\\'1\\'}','tags':'a'}",
		       "{'n':12345678901234567890,'p':{'x':1},'tags':['a']}" },
		     { "{'n':null,'id':'7','any':'1','description':'d','more':null}" },
		     { "{'tags':'[\\'a\\''}" }, { "{'p':null}", "{}" }, { "{'owner':null}" }));
}

TEST(a_recursive_schema_ends)
{
	check_tool(
		"{'parameters':{'$defs':{'A':{'anyOf':[{'$ref':'#/$defs/A'},{'$ref':'#/$defs/A'}]},"
		"'L':{'type':'array','items':{'$ref':'#/$defs/L'}}},"
		"'properties':{'a':{'$ref':'#/$defs/A'},'l':{'$ref':'#/$defs/L'},'m':{'$ref':'x'}}}}",
		ROWS({ "{'a':'1','l':1,'m':'1'}" }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_names_become_ours_at_any_depth),
		cmocka_unit_test(an_argument_that_would_be_ignored_is_refused),
		cmocka_unit_test(milliseconds_become_seconds),
		cmocka_unit_test(an_argv_becomes_the_line_that_runs_it),
		cmocka_unit_test(a_wrong_type_is_converted_only_where_its_meaning_is_clear),
		cmocka_unit_test(another_tool_keeps_what_it_does_not_declare),
		cmocka_unit_test(a_recursive_schema_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
