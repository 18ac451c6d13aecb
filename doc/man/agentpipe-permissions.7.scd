agentpipe-permissions(7)

# NAME

agentpipe-permissions - the policy that decides which of the model's calls may start

# DESCRIPTION

*agent-run*(1) checks each of the model's calls against its policy, which consists
of a mode, allow rules and deny rules. The policy is separate from the sandbox. Only
the sandbox limits what a program does once it has started.

A refused call does not wait for anyone. The model gets a result with the status
*denied*, which names the flag that the call needs, quoted for a shell. It may then
try another way. After *--max-denials* refusals in a row, the run exits with 5
(PERMISSION_DENIED). *give_up* and your own *--check* commands need no rule.

# MODES

*--permission* takes one of these modes, listed from the strictest. Deny rules and
the built-in deny list apply in every mode but *off*.

*listed*
	Only calls that an allow rule names may run, and that includes reads. The
	model is shown the rules.

*ask*
	Reads may run, and so may calls that an allow rule names. A person is asked
	about the rest. This mode needs *--duplex*; see *agentpipe-duplex*(7).

*smart*
	This is the default. A call may run if an allow rule names it, or if its
	tool server reports the sandbox mode *workspace* or *readonly*.

*full*
	Every call may run.

*off*
	Every call may run, and deny rules are ignored with a warning. The sandbox
	still applies.

So *smart* refuses MCP tools, which run outside the sandbox, and the tools of a
*--tool-server* that reports no sandbox. Under *--sandbox none* it refuses
everything, because even a read could reach your keys. To run such tools, give a
rule such as *--allow 'mcp\_\_github\_\_\*'*, or *--permission full*. Unless a rule
already names one of them, *agent-run* prints the flag that you need before its
first request.

*smart* does run commands under *--network*, since you granted that. It also runs a
*--plugin* that needs the network: naming the plugin grants the network to that
plugin alone.

# RULES

A rule is _TOOL_ or _TOOL_:_PATTERN_, and each *--allow* or *--deny* takes one rule.
_TOOL_ may contain *\** and *?*. A lone *\**, as the rule or as the pattern, matches
everything. The pattern is matched against the tool's subject, which is a command, a
path or a URL. A deny rule overrides every allow rule.

Rules for *write_file* also apply to *edit_file*, and rules for *run_command* also
apply to the tools of the *shell* plugin. Deny rules for *read_file* also apply to
*grep*, *glob*, *diff* and *edit_file*.

If a deny rule could not match what it appears to, the run exits with 2 before the
first request. That covers a misspelt or unknown tool, an invisible character, a
typographic quote or dash, a list in one rule, stray quotes, and a variable in a
path. It also covers a pattern for a tool that has no subject, such as an MCP tool.
A misspelt tool in an allow rule is refused too.

A rule may name a tool that is not loaded, if the tool is installed or belongs to an
MCP server. For any other tool, end the name with *\**, as in *count_words\**. When
there is a *--tool-server*, an unknown name is refused only if it resembles one of
the server's tools.

# COMMAND PATTERNS

A command pattern is the first words of a command, quoted as in a shell. A word may
contain *\**, *?* and *[...]*, as in *run_command:make test-\**. A call whose
*workdir* is not the workspace is treated as if a *cd* came before the command.

## Allow rules

Every command in the line needs an allow rule. With only *run_command:git*, these
lines run:

```
git status && git log
(git a | git b) &
if git a; then git b; fi
git log $REV -- *.c 2>&1 >/dev/null
```

*git log | head* also needs a rule for *head*, and *cd sub; git log* needs one for
*cd*. *./git*, */usr/bin/git* and *sudo git* each need a rule for that exact name.

The following constructs can run or change things that a pattern cannot see. They
are refused by name, unless the rule is *run_command* with no pattern:

- the expansions *$(...)*, *<(...)*, *$((...))*, *${A:-b}* and *$'...'*, and
  backquotes;
- redirections to or from a file, and here-documents;
- assignments, by *A=b git*, *export*, *read*, *printf -v* or *test -v*;
- *for*, *case*, *[[*, functions, a variable as the command, and invalid syntax.

The command that a wrapper runs needs a rule too, unless the wrapper's own rule
names it, as *run_command:sudo reboot* does. Wrappers include *env*, *sudo*,
*timeout*, *xargs*, *find -exec*, *sh -c* and *eval*. Beyond that, a rule trusts its
program, and *make*, *python*, *sh FILE* and *git -c alias...* can each run
anything.

## Deny rules

A deny rule refuses the line if any command in it matches. The rule sees through
quotes, paths such as _/bin/rm_, wrappers, subshells, substitutions, functions,
loops, and a here-document that is given to a shell. The pattern's options may
appear anywhere in the command. Its other words must appear in their order, in upper
or lower case.

[[ *Pattern*
:[ *Refuses*
:[ *Does not refuse*
|  rm
:  sudo /bin/rm a
:  git rm a
|  rm
:  sh -c '"r"m a'
:  echo rm
|  rm -rf
:  rm -fr a
:  rm -r a
|  rm -rf
:  rm a -r -f
:  rm --recursive --force a
|  git push
:  git -C sub push -f
:  git stash push

A deny rule reads only the line. It cannot see the value of a variable or a brace
expansion, an alias, a program that was copied to another name, or text that is
piped to a shell. Nor can it see what a script, a Makefile or *python -c* does. So a
deny rule stops a model's mistake. To stop an attacker, use *listed* and the
sandbox.

# PATH PATTERNS

A path is checked after *..* and symbolic links are resolved, whether or not it
exists. A pattern is relative to the workspace, unless it starts with */*, *~/* or
*$TMPDIR/*.

[[ *Pattern*
:[ *Covers*
|  *src*, *src/*, *src/\*\**
:  src and everything below it
|  *src/\*.c*
:  src/a.c, but not src/sub/a.c
|  *\*\*/\*.md*
:  such files at any depth

An allow pattern does not follow a link in the workspace, so a checkout cannot
choose what _src_ means. A deny pattern covers both a link and its target, and
everything below what it matches. If it has no slash before its end, it matches that
name at any depth: *.env* covers every such file, and *./.env* only the top one.

*grep*, *glob* and *diff* leave out the denied files of a directory, even when they
reach it through a link. For that purpose, a tool that does not write gets the deny
patterns with each call, as in *"rules": {"deny": [".env"], "home": "/home/a"}*.

Path rules do not apply to commands. To keep files from every tool, use *--hide* and
*--writable*.

A *--tool-server* may be on another machine. So a path rule for one of its tools is
exit 2, unless its *tools* event has *"supports": ["path_rules"]* to say that its
paths are this machine's.

# HOST PATTERNS

Host patterns apply to tools whose subject is a URL, such as *web_fetch*. The hosts
that commands may reach are set by *--allow-host* instead; see *agent-tools*(1).

[[ *Pattern*
:[ *Covers*
|  *example.com*
:  that host, on any port
|  *\*.example.com*
:  the hosts below it, but not itself
|  *example.com:8080*, *[::1]:8080*
:  one port
|  *192.0.2.1*, *10.0.0.0/8*, *fc00::/7*
:  addresses, however they are spelt

Under *smart*, once an allow rule names a host for a tool, that tool may reach only
the named hosts. Where any host rule applies, a URL that is not plainly *http* or
*https* is refused.

The tool gets the patterns with each call, so that it can apply them to each
redirect and to each resolved address:

```
"rules": {"allow": ["*.example.com"], "deny": ["admin.example.com"]}
```

When every host is allowed, *allow* is absent, and the patterns of any allow rules
come as *named*. *web_fetch* uses those to permit private addresses. *rules* is
absent when there is nothing to apply.

# CLAUDE CODE'S RULES

Rules in Claude Code's spelling are translated, in flags, config files and policy
files.

[[ *Written*
:[ *Means*
|  Bash
:  run_command
|  *Bash(git tag:\*)*, *Bash(git tag \*)*
:  run_command:git tag
|  Read(.env)
:  read_file:.env
|  Read(/src)
:  read_file:./src
|  Read(//srv)
:  read_file:/srv
|  *Edit(src/\*\*)*, *Write(src/\*\*)*
:  *write_file:src/\*\**
|  WebFetch(domain:example.com)
:  web_fetch:example.com
|  *mcp\_\_github*
:  *mcp\_\_github\_\_\**
|  Grep
:  grep
|  Glob, LS
:  glob
|  MultiEdit
:  edit_file
|  WebSearch
:  web_search
|  Agent, Task
:  delegate
|  Skill
:  skill
|  TodoWrite
:  todo
|  AskUserQuestion
:  ask_user

In Claude Code, *Bash(npm test)* matches only that exact command, but every command
pattern here is a prefix. Translating it would allow more than you meant, so such an
allow rule is exit 2. Write *Bash(npm test:\*)*.

# THE BUILT-IN DENY LIST

This list overrides every allow rule, and only *--permission off* lifts it. It
refuses:

- wiping the root directory, a system directory such as _/usr_, or the home
  directory, by *rm -r*, *find -delete* or *chmod -R*;
- fork bombs;
- writing to _/etc_, _~/.ssh_ or a disk, by a file tool, a redirection, or a command
  such as *cp*, *mv*, *tee*, *dd* or *sed -i*, although a workspace inside _/etc_
  may be written;
- commands that are nested more than 32 deep, because they are not read to the end.

The list takes account of *cd*, *~*, *$HOME* and links. Otherwise it sees no more
than a deny rule does.

# POLICY FILES

*--policy FILE* reads a JSON file in the format of the CodeCoder agent, which
_schemas/policy.json_ describes. A _codecoder.json_ in the workspace is applied only
if *--policy* names it, and otherwise causes a warning.

```
{"allowlist": {"run_command:git": "AlwaysThisSession",
               "write_file:src/**": "AlwaysThisProject"},
 "bg_circuit_k": 2, "bg_max_auto": 10, "bg_max_fix_attempts": 3}
```

*allowlist*
	The allow rules, which imply *--permission listed*. The two values in the
	example mean the same, and any other value is exit 2. A list of rules works
	too.

*bg_circuit_k*, *bg_max_fix_attempts*
	The same as *--max-denials* and *--max-fixes*.

*bg_max_auto*
	How many milestones *agent-graph*(1) may attempt.

Other fields are ignored with a warning, but a field whose name suggests rules, such
as *deny* or *permissions*, is exit 2. The file overrides config files. Flags
override the file, and *--allow* adds to it. The file is read once, before the first
request, and is a protected file in the sandbox.

# CONFIG FILES

The keys are *permission*, *allow*, *deny*, *policy* and *max_denials*. The deny
rules of all files and flags apply together. A checkout that you do not trust may
only add deny rules, lower *max_denials*, and choose a stricter mode; see
*agentpipe-config*(5).

# SEE ALSO

*agent-run*(1), whose HOOKS section describes rules that are programs;
*agentpipe-sandbox*(7), *agentpipe-tools*(7)
