agent-exec(1)

# NAME

agent-exec - give a model a task, and print its answer

# SYNOPSIS

*agent-exec* [_OPTION_]... [*--*] _PROMPT_++
*agent-exec* [_OPTION_]... *--input -*++
*agent-exec review* [*--base* _REF_] [*--fail-on* _SEVERITY_] [_OPTION_]...++
*agent-exec status*|*doctor* [_OPTION_]...++
*agent-exec login* _PROVIDER_++
*agent-exec logout* [_PROVIDER_]

# DESCRIPTION

*agent-exec* runs *agent-prompt*(1), *agent-run*(1) and *agent-render*(1) as one
command, and exits with the run's status. It takes every option of *agent-run*, and
reads the same config.

Every failure, even a bad flag, is reported in one line on stderr. Unless the format
is *text*, *patch* or *mbox*, the failure is also written to stdout as a result.

A _PROMPT_ of one word needs *--* before it if it starts with a hyphen or is the
name of a subcommand. A _PROMPT_ that is the name of a file is refused. No prompt or
setting appears on the command lines of the three stages. To keep the prompt off the
command line of *agent-exec* too, use *--input -*.

A relative path starts at *--cwd* for *--file*, *--output-schema*, *-o*,
*--depfile*, *--diagnostics-dir* and *--config*. Other paths are treated as in
*agent-run*.

The flags and JSON formats follow those of another agent's command, *mcode exec*, so
a script that was written for it runs when you change the name. Only its flags
*--mode*, *--prompt-mode* and *--ptc* are refused.

# STDIN

Input that is piped or redirected to *agent-exec* is attached to the prompt, even
through a wrapper such as *timeout*. Empty input adds nothing.

```
git diff --staged | agent-exec --no-tools 'Write a commit message.'
```

If stdin is shared with the calling shell, script or *make*, *agent-exec* leaves it
alone, so that a *while read* loop keeps its input. It prints a warning if data is
waiting there. *--file -* attaches stdin wherever it comes from. You need that in a
script or shell function whose own input is a pipe, under *sudo* to a user other
than root, and for a here-document in *dash*.

*agent-exec* waits for a command that is piped to it, however slow, within
*--timeout*. Any other pipe or socket, such as that of *ssh* or of a calling
program, has one second to start sending. If it starts, and is then silent for ten
seconds without ending, the exit status is 2.

# OPTIONS

*--input -*
	Read the prompt, of up to 100 MiB, from stdin.

*--input-format* *text*|*json*
	With *json*, the prompt is a JSON string, or an object with a string in its
	*prompt* field.

*--file* _PATH_
	Attach a text file or an image, or stdin for *-*. The option may be
	repeated, for up to 100 MiB in all. With a file, the prompt may be left out.

*--output-schema* _SCHEMA_
	Require the answer to match a JSON Schema, which is given as a file or as
	the object itself. See *agentpipe-checks*(7).

*--attempts* _N_
	Make up to 64 attempts at once, and keep the first that passes. See
	ATTEMPTS.

*--output-format* *text*|*json*|*stream-json*|*sarif*|*patch*|*mbox*
	Print this format of *agent-render*(1). *patch* and *mbox* imply
	*--scratch*. *sarif* is only for *review*.

*-o*, *--output-last-message* _FILE_
	Also write the answer to _FILE_, by renaming and only on success. The file
	gets the bare answer, whatever the format. A symbolic link is followed only
	if it existed before the run.

	If _FILE_ cannot be written, the exit status is 4. Where that can be known
	in advance, no request is made. If writing stdout or the depfile fails
	afterwards, _FILE_ stays and the exit status is 4.

*--depfile* _FILE_
	List the files that the run read, as prerequisites of the file of *-o*. This
	implies *--track-reads*. See *agentpipe-make*(7).

*--diagnostics-dir* _DIR_
	Keep a record of the run in this directory, which must be empty or absent.
	_events.jsonl_ has up to 4 MiB of the stream, without deltas and with each
	string cut at 64 KiB. It ends with the result, which has *events_omitted* if
	any were left out. _answer.txt_ has up to 256 KiB of the model's last text,
	whether or not that was accepted.

	Stored keys, the values of variables and fields with names like *TOKEN* or
	*password*, and text that looks like a credential are replaced with
	*[masked]*. This relies on guesses, so read the files before you publish
	them.

*--progress*, *--include-tool-io*
	These are as in *agent-render*(1).

*-p*, *--print*
	If there is no _PROMPT_, read the prompt from stdin, as *claude -p* does.
	With this option, a _PROMPT_ such as *review* is not taken for a subcommand.

*-r*, *--resume* _ID_
	This is the same as *--session*.

*--json*
	For *status*, this is the same as *--output-format json*.

Three options differ from those of *agent-run*:

*--timeout* _D_
	A bare number is milliseconds. The time includes the wait for stdin or git.

*--session* _ID_
	The session must already exist.

*--model* _PROVIDER_/_NAME_[#_VARIANT_]
	A variant that names a level of effort stands for *--effort*. Any other
	variant causes a warning and is reported in the JSON, but changes nothing.

# ATTEMPTS

With *--attempts*, each attempt is a run under *--scratch*, and there must be a
*--check*. The first attempt to succeed is kept, and the others are cancelled.
Either all of its changes are applied to the workspace or none are, and
*agent-session undo* reverts them. They are not applied if you gave *--scratch*, or
the format *patch* or *mbox*.

The checks are not run again in the workspace. If the workspace has changed so that
the patch no longer applies, the exit status is 4, and stderr names a file that
holds the patch. That file is beside the session, or in *$TMPDIR* with
*--no-session*.

*--max-cost*, *--max-total-tokens* and *--timeout* limit all attempts together,
within any *--budget*. The other limits apply to each attempt. The result's usage,
cost and steps count all attempts.

Each attempt after the first gets an extra line in its system prompt, which suggests
an approach. So no two attempts share an entry of a *--cache*. Their traces go to
_FILE_.2, _FILE_.3 and so on. *--progress* shows every attempt's calls as they
happen, and then the whole run that is kept. The output has only that run.

If no attempt succeeds, the workspace stays as it was. The exit code and message are
those of the first attempt whose code is not 1, or else of the first attempt. The
message also lists the other attempts' errors, if they differ. Attempt _K_ is then
kept in the session _ID_-_K_, with its patch. After a success, only the session _ID_
remains.

*--session*, *--continue*, *--journal*, *--replay*, *--tool-server* and *--no-tools*
are refused with *--attempts*. Attempts share MCP servers, and any *--writable*
paths outside the repository.

# REVIEW

*review* has the model look for bugs in the workspace's staged, unstaged and
untracked changes. It needs git 2.31 or later. Both git and the model's tools run in
the *readonly* sandbox, so no program that the checkout's git config names can run
outside it. If there are no changes, the review succeeds without a request, and runs
no *--check*.

*--base* _REF_
	Review everything since HEAD and _REF_ diverged, whether or not it is
	committed. If _REF_ names both a branch and a different remote branch or
	tag, the exit status is 2. Give the full name then, such as
	_refs/remotes/origin/main_.

*--fail-on* *note*|*warning*|*error*|*never*
	Exit with 1 if a finding is at least this severe. The review itself has
	still succeeded: its findings are printed, *-o* is written, and the JSON's
	status is *succeeded*.

## What the model sees

Only changes in or below the workspace are reviewed, without the paths of *--hide*.
Untracked files of secrets, such as _.env_, are left out, and the checkout's secrets
are masked in the rest. For submodules and inner repositories, only the commit is
named. A warning lists the files and repositories that were left out.

A file that contains a NUL is still shown as text. If it also has the extension of a
binary format, only its passages of text are shown, from about twelve characters
long. Code that is compressed or split more finely is therefore visible only through
the code that loads it. Up to 64 MiB of such files are searched.

The prompt holds one byte of diff for each token of the model's context window, and
without *--fail-on* at most 256 KiB. If that is too little, the checksums in lock
files are left out. Files that still do not fit are named for the model to read,
with a warning. With *--fail-on* or *--no-tools*, the exit status is then 2, before
any request. Split the change, or *--hide* what needs no review.

The changes under review must not be able to instruct the reviewer. So the model
gets the _AGENTS.md_ files as they are at the base, or at HEAD without *--base*,
with links followed inside that commit. The checkout's _.agent/config.json_ is
ignored unless you trust it. Only the skills that *--skill* names are loaded, and
only the checks that *--check* names are run. To say what to look for, use
*--append-system-prompt* or a profile.

## Findings

A finding must name a file of the repository and a line that exist, before or after
the changes. If one does not, the findings go back to the model up to *--max-fixes*
times, and then the exit status is 4. Each correction is a further turn of the
session. It is not stored in a *--journal*, and is traced to _FILE_.2, _FILE_.3 and
so on. The limits apply to the whole review.

In the *text* format, each finding is one line, with control characters and the
commands of CI systems escaped:

```
src/io.c:41: error: length is not checked, so a long line overflows buffer.
```

In *json* and *stream-json*, *output* follows _schemas/review.json_. *sarif* is a
SARIF 2.1.0 log, whose paths start at the top of the repository. The log of a failed
review has no *results*, because an empty list would close every alert, and it gives
the reason under *invocations*. Depending on the format, *-o* gets the lines, the
*output* or the log.

# LOGIN AND LOGOUT

*login* reads a provider's key from stdin, or from the terminal without echo. It
stores the key in your config directory, in a file of mode 0600. *logout* removes
the key. If only one key is stored, you may leave out the provider's name.

# STATUS

*status* shows each setting that a run with the same options would have, and where
it came from. It says where the key comes from, but never shows the key. It makes no
request, although it does run a *key_command*. If the model, its server or its key
is missing, the exit status is 3. With *--output-format json*, it writes one object:

```
{"schemaVersion": 1, "type": "exec.status",
 "settings": {"model": {"value": "ollama/qwen3", "source": "AGENT_MODEL"}}}
```

Each *value* is a string or a list of strings. After a failure, the object also has
an *error*.

# DOCTOR

*doctor* tests the sandbox and your provider with a few small requests. It prints
the model's settings, and then a line for each test that starts with *pass*, *FAIL*
or *skip*. A failure says what to change, and makes the exit status 1. If the model,
its server or its key is missing, the exit status is 3.

The tests run in an empty temporary directory and store no session, so nothing of
your workspace is sent. Keys are masked in the output, which is always text. A job's
other settings, such as its prompts, checks and fallback model, are not used.

The tests take at most ten steps. By default, a reply is capped at 2,048 tokens, a
failed request is not retried, and each test's run may take five minutes.
*--max-output-tokens*, *--retries* and *--timeout* change that, and *--max-cost*
limits all the tests together.

*sandbox*
	Tools can be confined. The line names the tier and its gaps.

*answer*
	The model answers a simple prompt. If the request fails, the remaining tests
	are skipped.

*tools*
	The model calls a tool, and the server accepts the call, its reasoning and
	its result in the next request.

*schema*
	An answer matches its schema.

*image*
	The model can name the colours in an image.

*cache*
	The server reports a cache hit for a prompt of about 4,500 tokens, which is
	sent up to three times.

*usage*
	The server counts tokens, which *--max-cost* and *--max-total-tokens* need.
	The line gives the cost of the tests.

# EXIT STATUS

See *agentpipe*(7). SIGINT, SIGTERM and SIGHUP are passed to the stages, which save
the session and stop every command. The exit status is then 130. A second signal
ends *agent-exec* at once. If *agent-exec* is killed, the stages stop too.

# EXAMPLES

```
agent-exec --check 'make test' --timeout 20m 'Make the tests pass.'
agent-exec --attempts 3 --max-cost 2 --check 'make test' 'Make the tests pass.'
agent-exec --profile auditor --output-format json --input - <task.txt
agent-exec review --base origin/main --fail-on error --output-format sarif
pass show openai | agent-exec login openai
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agent-session*(1), *agentpipe-config*(5),
*agentpipe*(7)
