/* Verdicts. No command in this file is ever run. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "policy/host.h"
#include "policy/policy.h"
#include "policy/rule.h"
#include "policy/shell.h"
#include "unit.h"

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NONE ((const char *const[]){ NULL })
#define EACH(item, list) for (const char *const *item = list; *item; item++)
#define RUN "run_command"
#define WRITE "write_file"

static char root[] = "/tmp/policy-XXXXXX";
static struct policy policy;
static struct policy_server server;
static cJSON *hello;
static struct buf said;

static void use_server(const char *workspace, const char *mode, bool is_foreign)
{
	AUTO_FREE char *text = xasprintf(
		"{'workspace':'%s%s','sandbox':{'mode':'%s'},'tools':["
		"{'name':'run_command','subject':'it','subject_kind':'command'},"
		"{'name':'write_file','subject':'it','needs':['write']},"
		"{'name':'edit_file','subject':'it','needs':['write']},"
		"{'name':'read_file','subject':'it','needs':['read']},"
		"{'name':'grep','subject':'it','needs':['read']},"
		"{'name':'shell_write','subject':'it','subject_kind':'command'},"
		"{'name':'fetch','subject':'it','subject_kind':'url','needs':['network']},"
		"{'name':'mcp__hub__list'},{'name':'mcp__hub__close'}]}",
		*workspace == '/' ? "" : root, workspace + (*workspace == '.'), mode);
	struct error why;

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	json_release(&hello);
	hello = json_parse(text, strlen(text), JSON_STRICT, &why);
	server = (struct policy_server){ hello, is_foreign };
}

static void use(enum permission_mode mode, const char *const *allow, const char *const *deny)
{
	strings_release(&policy.allow);
	strings_release(&policy.deny);
	policy.mode = mode;
	EACH(rule, allow)
	strings_add(&policy.allow, *rule);
	EACH(rule, deny)
	strings_add(&policy.deny, *rule);
	use_server("./work", "workspace", false);
}

/* Leaves the refusal, or the rules that are handed on, in `said`. */
static bool permits(const char *name, const char *subject)
{
	AUTO_VERDICT struct policy_verdict verdict = { 0 };
	AUTO_JSON cJSON *arguments = cJSON_CreateObject();
	const cJSON *tool = json_first(json_get(hello, "tools"));

	while (!json_member_is(tool, "name", name))
		tool = tool->next;
	json_add_string(arguments, "it", subject);
	bool is_permitted = policy_permits(&policy, &server, tool, arguments, &verdict);

	buf_truncate(&said, 0);
	policy_verdict_describe(&said, &verdict);
	if (verdict.rules)
		json_write(&said, verdict.rules);
	return is_permitted;
}

static void passes(const char *tool, const char *const *subjects)
{
	EACH(subject, subjects)
	if (!permits(tool, *subject))
		fail_msg("%.200s is refused: %s", *subject, said.data);
}

static void refused(const char *reason, const char *tool, const char *const *subjects)
{
	EACH(subject, subjects)
	{
		if (permits(tool, *subject))
			fail_msg("%.200s passes", *subject);
		if (!strstr(said.data, reason))
			fail_msg("%.200s: \"%s\" lacks \"%s\"", *subject, said.data, reason);
	}
}

TEST(modes_differ_in_what_needs_a_rule)
{
	static const struct {
		const char *sandbox;
		enum permission_mode mode;
		bool unnamed, denied;
	} cases[] = {
		{ "workspace", PERMISSION_LISTED },	{ "workspace", PERMISSION_SMART, true },
		{ "readonly", PERMISSION_SMART, true }, { "none", PERMISSION_SMART },
		{ "unheard of", PERMISSION_SMART },	{ "none", PERMISSION_FULL, true },
		{ "none", PERMISSION_OFF, true, true },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		use(cases[i].mode, LIST(RUN ":git"), LIST(RUN ":git push"));
		use_server("./work", cases[i].sandbox, false);
		assert_true(permits(RUN, "git log"));
		assert_int_equal(permits(RUN, "make"), cases[i].unnamed);
		assert_int_equal(permits("read_file", "a"), cases[i].unnamed);
		assert_int_equal(permits(RUN, "git push"), cases[i].denied);
		assert_int_equal(permits(WRITE, "/etc/hosts"), cases[i].denied);
	}
}

TEST(tool_names_take_wildcards)
{
	use(PERMISSION_LISTED, LIST("mcp__hub__*", "absent:x", RUN ":*"), LIST("*__close"));
	passes("mcp__hub__list", LIST(""));
	passes(RUN, LIST("x=$(date) >out"));
	refused("--deny '*__close'", "mcp__hub__close", LIST(""));
	refused("--allow read_file:a", "read_file", LIST("a"));
	use(PERMISSION_LISTED, LIST("*"), NONE);
	passes("mcp__hub__close", LIST(""));
	use(PERMISSION_LISTED, NONE, NONE);
	refused("--allow mcp__hub__list", "mcp__hub__list", LIST(""));
	refused("no allow rule", RUN, LIST("", "# nothing", ">/dev/null"));
}

TEST(an_allow_rule_holds_for_every_command)
{
	use(PERMISSION_LISTED, LIST(RUN ":git"), NONE);
	passes(RUN,
	       LIST("git", "git status && git log", "git a | git b || git c & git d;\ngit e\n",
		    "git commit -m 'a; b $(c) `d` > e'", "git log \"a\\\"; \\$(b)\" a\\;b a#b",
		    "git log 2>&1 >/dev/null </dev/null >&2 2>&-", "git log &>/dev/null",
		    "(git a) && { git b; }", "if ! git a; then git b; else git c; fi",
		    "git log # ; x", "git \\\n log", "\"g\"i\\t log $A ${B} *.c ~/x @{u} a=b"));
	refused("--allow run_command:x", RUN,
		LIST("git; x", "git && x", "git || x", "git | x", "git |& x", "git & x", "git\nx",
		     "(x)", "{ x; }", "! x", "time x", "git # a \\\nx", "git a#b; x",
		     "git 'a\\'; x", "git \\\\; x", "git &\\\n& x", "2>&1 x git",
		     "if git; then x; fi", "git a\r#; x", "git $#; x"));
	refused("no allow rule", RUN,
		LIST("gitk", "./git", "/usr/bin/git", "'git log'", "sudo git", "'if' git"));
}

TEST(what_hides_a_command_is_refused_by_name)
{
	use(PERMISSION_LISTED, LIST(RUN ":git", RUN ":test", RUN ":printf", RUN ":export"), NONE);
	refused("a command substitution", RUN,
		LIST("git $(git)", "git `git`", "git \"a$(x)\"", "git \"`x`\"", "git \"$\\\n(x)\"",
		     "git \"'$(x)'\""));
	refused("a process substitution", RUN, LIST("git <(x)", "git a>(x)", "git > >(x)"));
	refused("a redirection to a file", RUN,
		LIST("git >a", "git>>a", "git 2>a", "git &>a", "git >&a", "git >|a", "git <>a",
		     ">a", "(git) >a", "{ git; } >a", "git >/dev/null/../a", "git >$A",
		     "git >&1a"));
	refused("a redirection from a file", RUN, LIST("git <a"));
	refused("assignment", RUN, LIST("PATH=. git", "A=1; git", "A+=1", "a[1]=2", "a=(1 2)"));
	refused("a here-", RUN, LIST("git <<A\nx\nA", "git <<-'A'\n\tA", "git <<<a"));
	refused("${...}", RUN, LIST("git ${a:=b}", "git ${a@P}", "git ${a[b]}", "git ${ x; }"));
	refused("arithmetic", RUN, LIST("git $((a))", "git $[a]", "((a))"));
	refused("expanded", RUN, LIST("$A", "git$A", "gi?", "{x,git}", "[g]it", "git[ & ]"));
	refused("variables", RUN,
		LIST("test -v 'a[$(x)]'", "test $_ a", "printf -v PATH .", "printf %1n PATH",
		     "export PATH=."));
	refused("not understood", RUN,
		LIST("git 'a", "git \"a", "(git", "git)", "git >", ">&-x git"));
	refused("plain commands", RUN,
		LIST("git() { git; }", "function git { git; }", "for PATH in .; do git; done",
		     "case a in a) git;; esac", "[[ a ]]", "coproc git", "time -x git",
		     "git {a}>/dev/null", "git &>/dev/null x", "git $'a'", "git a (x)"));
	passes(RUN, LIST("test -f \"$TMPDIR/a\"", "printf '%s%%n' $A"));
	refused("NUL", RUN, LIST("git" JSON_NUL));
}

TEST(a_command_pattern_is_a_prefix_of_words)
{
	use(PERMISSION_LISTED,
	    LIST(RUN ":git status", RUN ":make test-*", RUN ":./tools/*", RUN ":ls *",
		 RUN ":echo 'a *'", RUN ":["),
	    NONE);
	passes(RUN, LIST("git  status -s", "make test-a b", "./tools/lint", "ls", "echo \"a *\" c",
			 "[ -f a ]"));
	refused("no allow rule", RUN,
		LIST("git", "git statusx", "git -c a=b status", "git $A", "git status$A",
		     "make all", "make test-$A", "make test-{a,}", "./tools/../x", "echo 'a b'"));
	refused("--allow 'run_command:git push' --allow run_command:cc", RUN,
		LIST("git push origin && cc a.c && cc b.c"));
}

TEST(what_a_wrapper_runs_needs_a_rule_too)
{
	use(PERMISSION_LISTED,
	    LIST(RUN ":git", RUN ":find", RUN ":xargs", RUN ":sh", RUN ":env", RUN ":timeout",
		 RUN ":sudo reboot"),
	    NONE);
	passes(RUN,
	       LIST("find . -name '*.c' | xargs -n 1 git add", "timeout 5 git log", "sh a.sh",
		    "sh -c 'git a; git b'", "find . -exec git add {} +", "sudo reboot", "env"));
	refused("--allow run_command:x", RUN,
		LIST("find . -exec git a \\; -execdir x {} +", "xargs -I{} x", "sh -ec 'git; x'",
		     "env -i x", "timeout -s 9 5 env x", "env -S 'x a'"));
	refused("plain commands", RUN,
		LIST("env A=b git", "sh -c \"git $A\"", "sh -c 'git >a'", "timeout $A git"));
}

TEST(a_deny_rule_sees_through_disguises)
{
	use(PERMISSION_SMART, NONE, LIST(RUN ":rm"));
	refused("--deny run_command:rm", RUN,
		LIST("rm", "a; rm b", "'r'\"m\" a", "\\rm", "r\\\nm", "$'\\x72\\155'", "/bin/rm",
		     "/bin/r?", "A=1 rm", ">a rm", "sudo -Eu root rm", "sudo --user root -- rm",
		     "env -u A B=1 rm", "nice -n 5 nohup timeout 5s rm", "command rm", "exec rm",
		     "busybox rm", "a | xargs -0 -I {} rm {}", "find . -exec rm {} \\;",
		     "bash -lc 'a && rm b'", "bash -o pipefail -c rm", "sh -c \"sh -c 'rm a'\"",
		     "su -c rm", "sh +e -c rm", "eval 'rm a'", "trap 'rm a' EXIT", "(rm)",
		     "((rm a); b)", "a $(rm)", "a \"`rm`\"", "a `b \\`rm\\``", "a <(rm)", "A=$(rm)",
		     "a ${b:-$(rm)}", "a $((1 + $(rm)))", "a $((1 << 2))\nrm", "a=($(rm))",
		     "[[ -n $(rm) ]]", "for a in b; do rm; done", "for a do rm; done",
		     "for ((;;)) do rm; done", "case a in b) c;; (d|e) rm;; esac",
		     "a $(case b in c) rm;; esac)", "f() { rm; }", "function f { rm; }",
		     "a <<B\n$(rm)\nB", "a <<B\n'\nB\nrm", "a $(b <<C\n)\nC)\nrm",
		     "sudo sh <<'A'\nrm\nA", "bash <<<rm", "time -p rm", "rm\n'"));
	passes(RUN, LIST("git rm a", "echo rm", "echo 'a; rm b'", "rmdir a", "a # ; rm", "a >rm",
			 "cat >a <<'B'\nrm a\n$(rm)\nB", "cat <<B\nrm \\$(rm)\nB", "command -v rm",
			 "for rm in rm; do :; done", "case rm in rm) a;; rm) b;; esac", "a=(rm b)",
			 "[[ a && rm ]]", "sudo -u rm a", "sh rm", "$A b", "echo $((rm))"));
}

TEST(a_deny_rule_finds_its_arguments_among_others)
{
	use(PERMISSION_FULL, NONE,
	    LIST(RUN ":git push", RUN ":rm -rf", RUN ":cat *.pem", RUN ":npm --global"));
	refused("--deny", RUN,
		LIST("git push", "git -C a -c b=c push -f", "git --no-pager push", "rm -fr a",
		     "rm a -r -v -f", "cat a b.pem", "npm i --global=true a"));
	passes(RUN, LIST("git", "git stash push", "git commit -m push", "rm -r a", "rm -f a-r",
			 "cat a", "npm i --global-style"));
}

TEST(the_built_in_list_outranks_allow_rules)
{
	use(PERMISSION_FULL, LIST("*"), NONE);
	refused("wipe the root", RUN,
		LIST("rm -rf /", "rm -fr /*", "rm / --recursive", "sudo /bin/rm -R -- '//'",
		     "rm -rf /usr/..", "cd / && rm -rf *", "rm -rf ../../../..", "find / -delete",
		     "chmod -R 777 /", "sh -c 'rm -rf /usr'", "a $(rm -rf /*/)"));
	refused("wipe the home", RUN,
		LIST("rm -rf ~", "rm -rf ~/", "rm -r \"$HOME\"", "rm -rf ${HOME}/*", "rm -rf ~/.*",
		     "rm -rf \"${HOME:?}\"/*", "cd; rm -rf .", "rm -rf ../home", "rm -rf ..",
		     "rm -rf /home", "rm -rf to-home/", "bash -c \"rm -rf $HOME\"",
		     "find ~ -type f -exec rm {} +", "rsync -a --delete a/ ~"));
	refused("fork bomb", RUN,
		LIST(":(){ :|:& };:", "b () {\n b | b &\n}\nb", "function b { b & b; }; b",
		     "b() ( b | b ); b", "bash -c ':(){ :|: & };:'"));
	refused("write to ~/.ssh", RUN,
		LIST("echo a >>~/.ssh/authorized_keys", "a | tee -a $HOME/.ssh/a", "cp a ~/.ssh/",
		     "cd ~/.ssh; touch a", "dd if=a of=~/.ssh/a", "a >to-home/.ssh/a",
		     "mv a /root/.ssh/a", "curl -so ~/.ssh/a b"));
	refused("write to /etc", RUN,
		LIST("a >/etc/a", "a >/etc/$B", "sudo tee /etc/a", "sed -i.bak s/a/b/ /etc/hosts",
		     "rm /etc/hosts", "install -m 644 a /etc/a", "cp -t /etc a b", "ln -s a /etc/a",
		     "{ a; } >/tmp/../etc/a", "mv /etc/hosts .", "a >to-etc/a"));
	refused("a disk", RUN,
		LIST("dd if=a of=/dev/sda", "mkfs.ext4 /dev/nvme0n1p1", "a >/dev/vda"));
	refused("built-in deny list", WRITE,
		LIST("/etc/a", "to-etc/a", "~/.ssh/a", "../home/.ssh/a", "new/../to-home/.ssh/a"));
	passes("read_file", LIST("/etc/hosts"));
}

TEST(the_built_in_list_leaves_ordinary_work_alone)
{
	use(PERMISSION_SMART, NONE, NONE);
	passes(RUN,
	       LIST("rm -rf build ./* .", "rm -rf \"$DIR\"/* $TMPDIR/*",
		    "rm -rf ~/.cache/a ~/*.log", "rm -rf '~' '/*' etc", "rm -rf to-home to-etc",
		    "cp /etc/hosts .", "cat /etc/hosts >a", "ln -sf /etc/hosts a",
		    "ln -s /etc/hosts", "mkdir -p etc/a", "sed -i /etc/d a", "sed -i -e /etc/d a",
		    "sed s/a/b/ /etc/hosts", "touch -r /etc/hosts a", "(cd /etc && ls) >a; touch b",
		    "cd /; cd -; rm -rf *", "cd \"$A\" && rm -rf *", "echo 'rm -rf /'",
		    "git commit -m ':(){ :|:& };:'", "cat >a <<'B'\nrm -rf ~\nB",
		    "find ~ -name '*.pyc' -delete", "find . -delete", "f() { a | b & }; f | f",
		    "f() { f a; f b; }; f | sort", "dd if=/dev/sda of=a",
		    "a >/dev/stderr 2>/dev/fd/1 >/etcetera", "echo it's"));
	use_server("/etc/nginx", "workspace", false);
	passes(WRITE, LIST("nginx.conf"));
	refused("write to /etc", WRITE, LIST("../passwd"));
}

TEST(nesting_is_bounded)
{
	use(PERMISSION_SMART, NONE, NONE);
	EACH(opening, LIST("(", "$(", "\"$(", "${a:-", "$[", "$((", "a=(", "env ", "eval ", "<(",
			   "$(a <<B\n", "find -exec "))
	{
		AUTO_BUF struct buf line = { 0 };

		for (int i = 0; i < 2000; i++)
			buf_puts(&line, *opening);
		refused("too deeply", RUN, LIST(line.data));
	}
}

TEST(a_path_is_checked_where_it_leads)
{
	use(PERMISSION_LISTED,
	    LIST(WRITE ":src/**", WRITE ":*.md", WRITE ":doc", WRITE ":to-home/",
		 WRITE ":**/test/*.c", WRITE ":$TMPDIR/*"),
	    NONE);
	AUTO_FREE char *absolute = xasprintf("%s/work/src/a", root);

	passes(WRITE, LIST("src/a", "./src//b/.c", "new/../src/a", "to-src/a", absolute, "a.md",
			   "doc/a/b", "test/a.c", "a/b/test/a.c", "$TMPDIR/a"));
	passes("edit_file", LIST("src/a"));
	refused("--allow write_file:a", WRITE,
		LIST("src/../a", "src/up/a", "src/dangling", "src/new/../up/a", "a/b.md",
		     "a/test/b/c.c"));
	refused("--allow write_file:../home/a", "edit_file", LIST("to-home/a", "to-home/x/../a"));
	refused("no allow rule", WRITE, LIST("srcs/a", "docs", "src/up/../a", "../works/src/a"));
	refused("not clear", WRITE, LIST("src/loop", "$TMPDIR/../a", "/proc/self/cwd/src/a"));
	refused("--allow read_file:src/a", "read_file", LIST("src/a"));
	refused("--allow read_file:.", "read_file", LIST(""));
}

TEST(a_deny_pattern_covers_more)
{
	use(PERMISSION_FULL, NONE,
	    LIST("write_file:to-src/*", "read_file:.env", "read_file:./top", "read_file:~/notes",
		 "read_file:src/dangling"));
	refused("--deny", "edit_file", LIST("to-src/a", "src/a/b", "src/up/src/a"));
	refused("--deny", "read_file",
		LIST(".env", "a/.env", ".env/a", "top", "to-home/notes/a", "src/dangling",
		     "absent"));
	refused("cannot be applied", "read_file", LIST("/proc/self/cwd/top"));
	passes("read_file", LIST("a.env", "a/top", "src/a"));
	passes(WRITE, LIST(".env"));
}

/* Follows a refusal's advice as a shell would read it. */
static void take_advice(const char *tool, const char *subject)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };
	struct error why;

	use(PERMISSION_LISTED, NONE, NONE);
	refused("; it needs --allow ", tool, LIST(subject));
	shell_read(&line, strstr(said.data, "it needs"));
	for (size_t i = 3; i < line.first->words.count; i += 2)
		strings_add(&policy.allow, line.first->words.items[i]);
	assert_int_equal(policy_check_server(&policy, &server, &why), 0);
	passes(tool, LIST(subject));
}

TEST(the_rule_that_is_named_is_enough)
{
	EACH(path, LIST("a b/it's", "*", "a[1]/b?", "a\\b", "~", "./$TMPDIR", "$TMPDIR/a", "../a",
			"/opt/a", "", "/", " a"))
	take_advice("read_file", *path);
	EACH(command, LIST("a | b && sudo c", "'./my tool' a", "\"it's\"", "~/bin/a", "'*'", "a >b",
			   "sh -c 'a; b'", "[ a ]", "'if'", "'A=b'"))
	take_advice(RUN, *command);
	EACH(url, LIST("https://A.example/", "http://[::1]:81", "ftp://a"))
	take_advice("fetch", *url);
}

TEST(a_url_is_checked_by_its_host)
{
	use(PERMISSION_SMART,
	    LIST("fetch:a.example", "fetch:*.b.example", "fetch:c.example:8080",
		 "fetch:192.0.2.0/25"),
	    LIST("fetch:x.b.example", "fetch:192.0.2.1"));
	passes("fetch",
	       LIST("HTTPS://A.Example.:1/x", "http://u:p@a.example?x", "http://y.z.b.example",
		    "http://c.example:8080#x", "http://192.0.2.127"));
	assert_string_equal(said.data,
			    "{\"allow\":[\"a.example\",\"*.b.example\",\"c.example:8080\","
			    "\"192.0.2.0/25\"],\"deny\":[\"x.b.example\",\"192.0.2.1\"]}");
	refused("no allow rule covers the host", "fetch",
		LIST("http://a.example.test", "http://xa.example", "http://a.example@d.example",
		     "http://d.example#@a.example", "http://d.example/a.example",
		     "http://b.example", "http://xb.example", "http://c.example",
		     "http://192.0.2.128"));
	refused("--deny", "fetch",
		LIST("http://X.b.example.", "http://0xc0.0.513", "http://3221225985",
		     "http://[::ffff:192.0.2.1]"));
	refused("not a plain", "fetch",
		LIST("a.example", "file:///a", "http://d.example\\@a.example", "http://%61.example",
		     "http://u@d.example@a.example", "http:///a.example", "http://a.example:x",
		     "http://[::1"));
	use(PERMISSION_SMART, NONE, LIST("fetch:a.example"));
	passes("fetch", LIST("http://b.example"));
	assert_string_equal(said.data, "{\"deny\":[\"a.example\"]}");
}

TEST(a_plugin_can_apply_the_rules_that_it_is_handed)
{
	static const char text[] =
		"{\"allow\":[\"a.example\",\"2001:db8::/32\"],\"deny\":[\"[2001:db8::1]:80\"]}";
	struct error why;
	AUTO_JSON cJSON *rules = json_parse(text, strlen(text), JSON_STRICT, &why);
	struct url_host host;

	assert_true(url_host_read(&host, "http://b.example/"));
	assert_true(url_host_is_permitted(&host, NULL));
	assert_false(url_host_is_permitted(&host, rules));
	assert_true(url_host_set(&host, "2001:DB8:0::1", 443));
	assert_true(url_host_is_permitted(&host, rules));
	host.port = 80;
	assert_false(url_host_is_permitted(&host, rules));
}

TEST(a_rule_that_cannot_work_is_an_error)
{
	struct error why;

	EACH(rule, LIST(RUN ":a; b", RUN ":$A", RUN ":rm:*", "fetch:https://a.example", "fetch:a.*",
			"fetch:10.0.0.0/33", "mcp__hub__*:a"))
	{
		use(PERMISSION_SMART, NONE, LIST(*rule));
		assert_int_equal(policy_check_server(&policy, &server, &why), -1);
		assert_contains(why.text, *rule);
	}
}

/* Reads a deny rule as a run does. */
static int deny(const char *rule, struct error *why)
{
	use(PERMISSION_FULL, NONE, NONE);
	if (rule_parse(&policy.deny, rule, RULE_DENY, why) < 0)
		return -1;
	return policy_check_server(&policy, &server, why);
}

static void each_denies(const char *tool, const char *subject, const char *other,
			const char *const *rules)
{
	struct error why;

	EACH(rule, rules)
	{
		if (deny(*rule, &why) < 0)
			fail_msg("%s is refused: %s", *rule, why.text);
		if (permits(tool, subject))
			fail_msg("%s lets %s pass", *rule, subject);
		if (other && !permits(tool, other))
			fail_msg("%s stops %s", *rule, other);
	}
}

static void each_is_refused(const char *reason, const char *const *rules)
{
	struct error why;

	EACH(rule, rules)
	{
		if (deny(*rule, &why) == 0)
			fail_msg("%s is accepted", *rule);
		if (!strstr(why.text, reason))
			fail_msg("%s: \"%s\" lacks \"%s\"", *rule, why.text, reason);
		assert_int_equal(error_exit_code(&why), EXIT_USAGE);
	}
}

TEST(a_deny_rule_holds_however_it_is_spelt)
{
	EACH(tool, LIST(RUN, "shell_write"))
	{
		each_denies(*tool, "git tag v1", "git log",
			    LIST(RUN ":git tag:*", RUN ":git tag:* ", RUN ":git  tag ",
				 RUN ":Git Tag", "Bash(git tag:*)", "Bash(git tag *)",
				 "Bash(git tag)", "Bash:git tag", RUN "(git tag)", "Bash(* v1)",
				 "Bash(*v1*)", "Bash(git * v1)"));
		each_denies(*tool, "rm a", "rmdir a", LIST("Bash(rm:*)", "Bash(rm *)"));
		each_denies(*tool, "ls", NULL, LIST("Bash", "Bash(*)", RUN));
	}
	each_denies(RUN, "npm run test:unit", "npm run tests",
		    LIST(RUN ":npm run test:*", "Bash(npm run test:*)"));
	EACH(tool, LIST("read_file", "grep", "edit_file"))
	each_denies(*tool, "src/key", "key.c",
		    LIST("read_file:./src/key", "read_file:src/", "read_file:src//key/",
			 "read_file:~/../work/src", "read_file:to-src", "Read(key)",
			 "Read(./src/**)", "Read(/src/key)", "Read(**/key)"));
	each_denies("read_file", "/opt/a", "opt/a", LIST("Read(//opt/**)"));
	each_denies("read_file", "app/[id]/a", "app/b/a", LIST("read_file:app/[id]", "Read([id])"));
	each_denies("read_file", "a,b", "a", LIST("read_file:a\\,b"));
	each_denies("read_file", "$id.tsx", "a", LIST("read_file:$id.tsx"));
	EACH(tool, LIST(WRITE, "edit_file"))
	each_denies(*tool, "src/a", "a", LIST("Edit(src/**)", "Write(/src)"));
	each_denies("mcp__hub__list", "", NULL, LIST("mcp__hub", "mcp__hub__*"));
}

TEST(a_deny_rule_that_would_match_nothing_is_refused)
{
	each_is_refused("did you mean run_command?",
			LIST("run-command:git", "Run_Command", "runcommand", "run_comand:rm",
			     "bash", "BASH:rm", "Run_*"));
	each_is_refused("did you mean web_fetch?", LIST("webfetch", "web-fetch:a.example"));
	each_is_refused("did you mean mcp__hub__close?", LIST("mcp__Hub__close", "mcp__hub__clos"));
	each_is_refused("no tool is named", LIST("execute", "shell", "rm", "mcp_other_tool"));
	each_is_refused("U+00A0", LIST(RUN ":git\u00A0tag", "read_file:a\u00A0", "Bash(a\u00A0b)"));
	each_is_refused("invisible", LIST("\uFEFFBash", RUN ":r\u200Bm", "run\u00ADcommand"));
	each_is_refused("typographic", LIST(RUN ":git push \u2013force", "Read(\u201Ca\u201D)"));
	each_is_refused("more than one rule",
			LIST(RUN ":git tag," RUN ":rm", RUN ":rm " RUN ":mv", "Bash(a), Read(b)",
			     "Read(a) Other(b)", "read_file:a,grep"));
	each_is_refused("no list", LIST(RUN ":rm,mv", RUN ":rm -r, mv", RUN ":git {push,tag}",
					"read_file:.env,.npmrc", "read_file:*.{pem,key}"));
	each_is_refused("one rule", LIST(" Bash", "Bash (rm)", "Bash(rm", "'Bash'", "Bash,Read",
					 "run_command :rm", "bash(rm)"));
	each_is_refused("no program's name",
			LIST(RUN ":'git tag'", RUN "::rm", RUN ":^rm", RUN ":--force"));
	each_is_refused("quotes or spaces", LIST("read_file:.env ", "read_file:\".env\""));
	each_is_refused("is expanded",
			LIST("read_file:$HOME/a", "Read(${PWD}/a)", "read_file:~a/b"));
	each_is_refused("wildcards", LIST("read_file:!a", "read_file:.env:*", "read_file:^a$"));
	each_is_refused("write / between", LIST("read_file:src\\key", "read_file:src\\.env"));
	each_is_refused("without . and ..", LIST("read_file:*/../a", "read_file:$TMPDIR/../a"));
	each_is_refused("start with ./", LIST("read_file:/to-src/a", "read_file:/*.pem"));
	each_is_refused("name the tool alone",
			LIST("delegate:a", "Agent(Explore)", "shell_read:a"));
	each_is_refused("expected a host", LIST("WebFetch(https://a.example/b)"));
	each_is_refused("within one word", LIST("Bash(git*push)"));
	each_is_refused("give up", LIST("give_up"));
}

TEST(a_rule_for_a_tool_that_is_not_loaded_stays_valid)
{
	struct error why;

	EACH(rule, LIST("web_fetch:a.example", "WebSearch", "diff:a", "shell_start:rm", "delegate",
			"mcp__lab__close", "count_words*"))
	if (deny(*rule, &why) < 0)
		fail_msg("%s", why.text);
}

TEST(an_allow_rule_of_claude_code_is_never_widened)
{
	static const char *const cases[][2] = {
		{ "Bash(npm run test:*)", RUN ":npm run test" },
		{ "Read(/src/**)", "read_file:./src/**" },
		{ "Read(/usr)", "read_file:./usr" },
		{ "WebFetch(domain:a.example)", "web_fetch:a.example" },
	};
	struct error why;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_STRINGS struct strings rules = { 0 };

		assert_int_equal(rule_parse(&rules, cases[i][0], RULE_ALLOW, &why), 0);
		assert_int_equal(rules.count, 1);
		assert_string_equal(rules.items[0], cases[i][1]);
	}
	assert_int_equal(rule_parse(&policy.allow, "Bash(npm test)", RULE_ALLOW, &why), -1);
}

TEST(another_machine_gets_the_built_in_list_without_its_links)
{
	use(PERMISSION_SMART, NONE, NONE);
	use_server("./work", "workspace", true);
	passes(WRITE, LIST("to-etc/a"));
	refused("built-in", WRITE, LIST("/etc/a", "/home/a/.ssh/b"));
	refused("built-in", RUN, LIST("rm -rf ~", "a >~/.ssh/b"));
}

static int make_dirs(void **state __attribute__((unused)))
{
	static const char *const links[][2] = {
		{ "/etc", "to-etc" }, { "../home", "to-home" },	       { "src", "to-src" },
		{ "..", "src/up" },   { "../absent", "src/dangling" }, { "loop", "src/loop" },
	};
	struct error why;

	if (!mkdtemp(root) || chdir(root) < 0 || file_make_dirs("home", 0700, &why) < 0 ||
	    file_make_dirs("work/src", 0700, &why) < 0 || chdir("work") < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (symlink(links[i][0], links[i][1]) < 0)
			return -1;
	AUTO_FREE char *home = xasprintf("%s/home", root);

	return setenv("HOME", home, true);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

static int remove_dirs(void **state __attribute__((unused)))
{
	return chdir("/") < 0 ? -1 : nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(modes_differ_in_what_needs_a_rule),
		cmocka_unit_test(tool_names_take_wildcards),
		cmocka_unit_test(an_allow_rule_holds_for_every_command),
		cmocka_unit_test(what_hides_a_command_is_refused_by_name),
		cmocka_unit_test(a_command_pattern_is_a_prefix_of_words),
		cmocka_unit_test(what_a_wrapper_runs_needs_a_rule_too),
		cmocka_unit_test(a_deny_rule_sees_through_disguises),
		cmocka_unit_test(a_deny_rule_finds_its_arguments_among_others),
		cmocka_unit_test(the_built_in_list_outranks_allow_rules),
		cmocka_unit_test(the_built_in_list_leaves_ordinary_work_alone),
		cmocka_unit_test(nesting_is_bounded),
		cmocka_unit_test(a_path_is_checked_where_it_leads),
		cmocka_unit_test(a_deny_pattern_covers_more),
		cmocka_unit_test(the_rule_that_is_named_is_enough),
		cmocka_unit_test(a_url_is_checked_by_its_host),
		cmocka_unit_test(a_plugin_can_apply_the_rules_that_it_is_handed),
		cmocka_unit_test(a_rule_that_cannot_work_is_an_error),
		cmocka_unit_test(a_deny_rule_holds_however_it_is_spelt),
		cmocka_unit_test(a_deny_rule_that_would_match_nothing_is_refused),
		cmocka_unit_test(a_rule_for_a_tool_that_is_not_loaded_stays_valid),
		cmocka_unit_test(an_allow_rule_of_claude_code_is_never_widened),
		cmocka_unit_test(another_machine_gets_the_built_in_list_without_its_links),
	};

	return cmocka_run_group_tests(tests, make_dirs, remove_dirs);
}
