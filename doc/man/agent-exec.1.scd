agent-exec(1)

# NAME

agent-exec - the whole pipeline as one command, with the flags of mcode exec

# SYNOPSIS

*agent-exec* [_OPTION_]... [*--*] _PROMPT_++
*agent-exec* [_OPTION_]... *--input -*++
*agent-exec review* [*--base* _REF_] [*--fail-on* _SEVERITY_] [_OPTION_]...++
*agent-exec status* [_OPTION_]...++
*agent-exec login* _PROVIDER_++
*agent-exec logout* [_PROVIDER_]

# DESCRIPTION

*agent-exec* starts *agent-prompt*(1), *agent-run*(1) and *agent-render*(1), and
exits as the run did. A script written for *mcode exec* runs by changing the name.

It takes every option of *agent-run*, and the same config. Every failure, a bad
flag too, is one line on stderr, and also a result on stdout if the format is not
*text* or *patch*.

A _PROMPT_ that is one word and either starts with *-* or names a command needs
*--* before it. One that is the name of a file is refused. No prompt or setting
is put on a stage's command line; to keep the prompt off ours too, use *--input -*.

A relative path starts at *--cwd* for *--file*, *--output-schema*, *-o*,
*--depfile*, *--diagnostics-dir* and *--config*. Other paths are as for *agent-run*.

# STDIN

Input that is piped or redirected to this command is attached to the prompt, also
through a wrapper such as *timeout*:

```
git diff | agent-exec 'Review this'
```

A stdin that the calling shell, script or *make* has too is left alone, so a *while
read* loop keeps its input. If data is waiting there, a warning says so. *--file -*
attaches stdin wherever it comes from. Use it in a script or shell function that
is piped to, under *sudo* to a user other than root, and for a here-document in
*dash*.

A command that is piped to *agent-exec* is waited for, however slow, within
*--timeout*. Any other pipe or socket, such as that of *ssh* or of a calling program,
has one second to start. If it starts, and is then silent for ten seconds without
ending, the exit is 2. Empty input adds nothing.

# OPTIONS

*--input -*
	Read the prompt, of up to 100 MiB, from stdin.

*--input-format* *text*|*json*
	With *json*, the prompt is a string, or an object with a string as *prompt*.

*--file* _PATH_
	Attach a text file or an image; *-* is stdin. Repeatable, up to 100 MiB in all.
	Files alone may be the prompt.

*--output-schema* _SCHEMA_
	A JSON Schema that the answer must match: a file, or the object itself.

*--attempts* _N_
	Make up to 64 attempts at once, and keep the first that passes. See *ATTEMPTS*.

*--output-format* *text*|*json*|*stream-json*|*sarif*|*patch*
	See *agent-render*(1); *sarif* is for *review*, and *patch* implies *--scratch*.

*-o*, *--output-last-message* _FILE_
	Write the answer to _FILE_ as well, by rename and only on success. It is the
	bare answer whatever the format. If _FILE_ cannot be written the exit is 4, and
	where that is plain, before any request. A symbolic link is followed only if it
	was there before the run. If stdout or the depfile fails after that, _FILE_ stays
	and the exit is 4.

*--depfile* _FILE_
	List the files that the run read, as prerequisites of the file of *-o*. It
	implies *--track-reads*. See *agent-render*(1).

*--diagnostics-dir* _DIR_
	Keep an account of the run in this directory, which must be empty or absent.
	_events.jsonl_ has up to 4 MiB of the stream, without deltas and with each
	string cut at 64 KiB; it ends in the result, with *events_omitted* if any were.
	_answer.txt_ has up to 256 KiB of the model's last text, accepted or not.

	Stored keys, the values of variables and fields with names like *TOKEN* or
	*password*, and text in the shape of a credential become *[masked]*. That is a
	guess, so read the files before you publish them.

*--progress*, *--include-tool-io*
	As for *agent-render*(1).

*-p*, *--print*
	Without a _PROMPT_, read the prompt from stdin, as *claude -p* does. A _PROMPT_
	such as *review* is then no command.

*-r*, *--resume* _ID_
	The same as *--session*.

*--json*
	For *status*, the same as *--output-format json*.

These differ from those of *agent-run*:

*--timeout* _D_
	A bare number is milliseconds. The wait for stdin or git counts.

*--session* _ID_
	The session must exist.

*--model* _PROVIDER_/_NAME_[#_VARIANT_]
	A variant that is a level of effort stands for *--effort*. Any other is
	reported in the JSON, and changes nothing but for a warning.

The flags *--mode*, *--prompt-mode* and *--ptc* of *mcode exec* are refused.

# ATTEMPTS

With *--attempts*, each attempt is a run under *--scratch*, and there must be a
*--check*. The first to succeed is kept, and the others are cancelled. Its changes are
applied to the workspace, all or none; the result has *changes*, and *agent-session undo*
reverts them. With *--scratch* or the format *patch* they are not applied.

The checks are not run again in the workspace. If that has changed so that the patch
no longer applies, the exit is 4, and stderr names the file that keeps the patch: beside
the session, or with *--no-session* in *$TMPDIR*.

*--max-cost* and *--max-total-tokens* bound all attempts together, as a *--budget* does,
and within it if there is one. *--timeout* bounds the whole. The other limits are for
each attempt. The result's usage, cost and steps count them all.

Each attempt after the first has a line of its own in the system prompt, with an
approach to take. So no two share an entry of a *--cache*. Their traces are _FILE_.2,
_FILE_.3 and so on. *--progress* shows every attempt's calls as they happen, and then
the whole run that is kept. Other formats have only that run.

If none succeeds, the workspace is as it was. The exit code and message are those of
the first attempt whose code is not 1, or else of the first, and the message lists the
others' errors if they differ. Attempt _K_ then stays in the session _ID_-_K_, with its
patch. After a success only the session _ID_ remains.

*--session*, *--continue*, *--journal*, *--replay*, *--tool-server* and *--no-tools* are
refused. What lies outside the repository is not copied, so attempts share *--writable*
paths there, and MCP servers.

# REVIEW

*review* has the model look for faults in the workspace's staged, unstaged and
untracked changes. Git and the model's tools both run in the *readonly* sandbox,
so nothing that a checkout's git config names runs outside it. With no changes it
succeeds without a request, and runs no *--check*. It needs git 2.31 or later.

Only what lies in or below the workspace is reviewed, without *--hide* paths.
Untracked secret files, such as _.env_, are left out, and the checkout's secrets are
masked in the rest. Submodules and inner repositories are only named, by their commit.
A warning lists both kinds.

A file with a NUL is shown as text. If it also has a binary format's extension, only
the passages of text in it are shown, from about twelve characters on; code that is
compressed or scattered more finely shows only by the code that loads it. Up to 64 MiB
of such files are searched.

The prompt holds a byte of diff for each token of the model's window, and without
*--fail-on* at most 256 KiB. If that is too little, the checksums in lockfiles are
left out. Files that still do not fit are
named for the model to read, with a warning. With *--fail-on* or *--no-tools* the exit
is then 2, before any request: split the change, or *--hide* what needs no review.

A finding must name a file and line that exist, before or after the changes, in any
file of the repository. If one does not, the findings go back to the model, up to
*--max-fixes* times; then the exit is 4. The limits bound the whole review. A correction
is a further turn of the session, is not stored in a *--journal*, and is traced to
_FILE_.2, _FILE_.3 and so on.

The model gets the _AGENTS.md_ files as they are at the base (HEAD, without *--base*),
with links followed inside that commit, and never the changed ones.
To say what to look for, use *--append-system-prompt* or a profile. The checkout's
_.agent/config.json_ is ignored unless you trust it. Only the skills that *--skill*
names are loaded, and only the checks that *--check* names are run.

*--base* _REF_
	Review everything since HEAD and _REF_ parted, committed or not. If a branch and a
	remote's branch or a tag share the name _REF_ and differ, the exit is 2; give the
	full name, such as _refs/remotes/origin/main_.

*--fail-on* *note*|*warning*|*error*|*never*
	Exit 1 if a finding is this severe, or more. The review itself has succeeded:
	its findings are printed, *-o* is written, and the JSON's status is *succeeded*.

In *text*, each finding is one line, with control characters and the commands of
CI systems escaped:

```
src/io.c:41: error: length is not checked, so a long line overflows buffer.
```

In *json* and *stream-json*, *output* follows _schemas/review.json_. *sarif* is a
SARIF 2.1.0 log, whose paths start at the top of the repository. That of a failed
review has no *results*, since an empty list would close every alert, and says why
under *invocations*. *-o* gets the lines, the *output*, or the log.

# KEYS AND STATUS

*login* reads a provider's key from stdin, or from the terminal without echo, and
stores it in a file of mode 0600 in the user's config directory. *logout* removes it;
the name may be left out if only one is stored.

*status* shows each setting that a run with the same options would have, and where
it came from. It says where the key is from, and never shows it. It makes no
request, but does run a *key_command*. If the model, its server or its key is
missing, the exit is 3. With *--output-format json* it writes one object:

```
{"schemaVersion": 1, "type": "exec.status",
 "settings": {"model": {"value": "ollama/qwen3", "source": "AGENT_MODEL"}}}
```

Each *value* is a string or a list of strings. After a failure there is an *error*.

# EXIT STATUS

See *agentpipe*(7). SIGINT, SIGTERM and SIGHUP are passed to the stages, which save
the session and stop every command; the exit is then 130. A second signal ends it
at once. If *agent-exec* is killed, the stages stop too.

# EXAMPLES

```
agent-exec --check 'make test' --timeout 20m 'Make the tests pass.'
agent-exec --attempts 3 --max-cost 2 --check 'make test' 'Make the tests pass.'
agent-exec --profile auditor --output-format json --input - <task.txt
agent-exec review --base origin/main --fail-on error --output-format sarif -o review.sarif
pass show openai | agent-exec login openai
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agent-session*(1), *agentpipe-config*(5),
*agentpipe*(7)
