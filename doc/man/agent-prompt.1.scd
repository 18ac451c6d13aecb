agent-prompt(1)

# NAME

agent-prompt - turn a task, files and images into events for agent-run

# SYNOPSIS

*agent-prompt* [_FILE_|*-*]... [*-m* _TEXT_]... [*--file* _PATH_]... [*--system* _FILE_]
\[*--var* _NAME_=_VALUE_]... [*--schema* _FILE_] [*--after* _STREAM_|*-*]

# DESCRIPTION

*agent-prompt* is the first stage of a pipeline. It writes a prompt to stdout,
one JSON event on each line. It writes the user's message last, after it has read
every file, so that an incomplete prompt is never run.

The task is each _FILE_ and each *-m* _TEXT_, in the order given, with a blank
line between them. *-* stands for stdin, which can be named only once. If there
is no _FILE_ and no *-m*, and no option names stdin, the task is read from stdin.

A task or a system prompt must be UTF-8. In an attachment, other bytes become
U+FFFD, and a binary file is refused. A byte order mark is dropped, and CRLF
becomes LF. Blank lines before a task or a system prompt, and white space after
it, are dropped.

# OPTIONS

*-m*, *--message* _TEXT_
	The task, or a paragraph of it. Repeatable.

*--file* _PATH_
	Attach a text file, or a PNG, JPEG, GIF or WebP image. The type is detected from
	the contents. Repeatable. _PATH_ may be *-* or a pipe, such as *<(git diff)*.
	Attachments may be the whole prompt, with an empty task.

	The model sees a name that is the same on every run. A relative path is shown as
	given. An absolute path is shown relative to the current directory if it is below
	that, and otherwise by its last component. Stdin is called *stdin*, and a pipe is
	called *attachment-*_N_, where _N_ is its place in the list.

*--system* _FILE_
	Add the file's text as a system message. An empty file adds nothing. In a later
	turn, this text replaces that of earlier turns.

*--var* _NAME_=_VALUE_
	Replace *{{*_NAME_*}}* in the task with _VALUE_. Spaces are allowed inside the braces.
	Repeatable, and the last value of a name wins. _NAME_ is a letter or \_, and
	then letters, digits, \_ or -. Placeholders in values, attachments and the
	system prompt are never replaced.

	Once any *--var* is given, a placeholder without a value is an error. To keep
	a placeholder as it is, make it its own value: *--var 'x={{x}}'*.

*--schema* _FILE_
	A JSON Schema that the answer must match. The schema itself is validated before
	any request. It is put in an *options* event, with the files that it refers to.

*--after* _STREAM_|*-*
	Continue a conversation. The earlier stream is forwarded as it arrives, except
	for its *result*, which must be a success. The other files are read after that
	stream ends, so the earlier run may write them. The schema of an earlier turn no
	longer applies, unless you give *--schema* again.

*-h*, *--help*
	Print a summary of the options.

*--version*
	Print the version.

# LIMITS

The task, the system prompt, and all attachments together may each be 100 MiB.
An event may be 256 MiB once encoded.

# EXIT STATUS

A failure is also written as a *result* event, so that the last stage of the
pipeline exits with the same status.

*0*
	The prompt was written.

*2*
	An option or the schema is wrong, a placeholder has no value, or the prompt is
	empty. Or a file is missing, a directory, binary, not UTF-8 or too large.

*4*
	The earlier stream ends without a result, or stdout cannot be written.

*130*, *141*
	A signal came, or stdout was closed.

If the earlier stream ends in a failed result, *agent-prompt* forwards that result and
exits with its code.

# EXAMPLES

Review a change:

```
agent-prompt -m 'Review this' --file <(git diff) | agent-run | agent-render
```

Use one task for many files:

```
agent-prompt port.txt --var file=src/io.c | agent-run | agent-render
```

Plan, and then act on the plan:

```
agent-prompt plan.txt | agent-run --sandbox readonly |
	agent-prompt --after - -m 'Now do it.' | agent-run | agent-render
```

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agent-validate*(1), *agentpipe*(7)
