agentpipe-tools(7)

# NAME

agentpipe-tools - the tools that the model can call

# DESCRIPTION

By default the model has *read_file*, *write_file*, *edit_file*, *glob*, *grep*,
*run_command* and *give_up*. All but the last are plugins that *agent-tools*(1) runs
in the sandbox, and *--plugin* can replace any of them. *--sandbox readonly* leaves
out *write_file* and *edit_file*. A call that fails gives an error result that says
why, and the run goes on.

You can try a tool without a model:

```
echo '{"type":"tool_call","id":"1","name":"glob",
       "arguments":{"pattern":"*.c"}}' | jq -c . | agent-tools
```

Below, optional arguments are in brackets. A _path_ is absolute, or relative to the
workspace. It may also start with the literal text *$TMPDIR/*, for the run's
temporary directory. FIFOs, sockets and devices are refused.

Results and events name the workspace's files by relative paths, so the same tree
gives the same results in any checkout. When a file or a text is not found but
another one looks the same, a hint spells out the real one.

If a result has more than 30,000 bytes of text, the model gets its head and tail,
and the name of a file such as _$TMPDIR/output-1.log_ that has all of it.

# ARGUMENTS

A call's arguments are normalised before the permission rules and the tool see them,
so both see the same call. If that changes them, the *tool_call* event keeps the
original as *sent_arguments*.

- A value of the wrong type is converted where its meaning is clear. Examples are
  *"2"* for a number, JSON inside a string or the reverse, and an argv array for a
  command.
- An optional argument that is null is left out, unless its schema allows null.
- The names that other agents use, such as *file_path* and *timeout_ms*, are
  accepted. The *aliases* and *unlisted* fields of the tool's _plugin.json_ list
  them.
- A *timeout* of whole thousands, from 5000 up, is taken as milliseconds.
- *description*, *explanation* and *justification* are dropped. A tool that has
  *aliases*, as all of ours do, refuses any other unknown argument.

# DEFAULT TOOLS

## read_file path [offset] [limit] [line_numbers]

*read_file* returns _limit_ lines of a file, from line _offset_, counted from 1. The
file may have any size, but one call returns at most 28 KB. If there is more, a last
line in brackets gives the next _offset_. A single line that is too long is cut. The
call writes a *file_read* event.

Lines are numbered only on request, so that the model can copy them into an edit. A
byte order mark is dropped, and bytes that are not UTF-8 show as U+FFFD. A PNG,
JPEG, GIF or WebP file of up to 3.75 MB is returned as an image. Any other file with
a NUL in its first 8 KiB is refused as binary.

## write_file path content

*write_file* writes a file, and creates any missing directories. When it replaces a
file, it keeps the byte order mark, and writes CRLF where the file had it.

It refuses to replace a file that has changed since the model last read or wrote it,
and tells the model to read the file again. A change by one of the model's commands,
such as a formatter, counts, but the model's own edits do not. This also holds in
later turns and resumed runs, unless compaction has dropped the read. For a file
above 4 MiB, only the size and the modification time are compared. A file that the
model never read may be overwritten.

It also refuses _content_ that holds U+FFFD if the file is not UTF-8, because that
character would replace the real bytes.

## edit_file path old new [all]

*edit_file* replaces the text _old_ with _new_, and leaves every other byte as it
is. It needs no earlier read. _old_ must occur exactly once, unless _all_ is true.
If there are several matches, the error gives their line numbers. If there is none,
it shows the nearest text.

In place of _old_, _new_ and _all_, a call may give _edits_, a list of up to 200
objects with those fields. They are applied in order, and the file changes only if
all of them succeed.

A newline in _old_ matches LF or CRLF, and new lines take the ending of the lines
around them. If _old_ holds a carriage return and matches as it stands, both texts
are taken literally, which lets an edit change line endings.

## How files are written

*write_file* and *edit_file* write a new file and rename it over the old one, so a
killed run leaves one version or the other. They hold *flock*(2) on the file
meanwhile, so concurrent runs lose no edit. Just before the rename, they also check
whether a program that takes no lock has changed the file.

- The file keeps its mode, owner, group, ACL and extended attributes, except for
  file capabilities. The directory's default ACL is not added.
- If the file is a symbolic link, its target changes and the link stays.
- Other hard links to the file keep the old contents, and the result says so. If the
  group or ACL of such a file cannot be kept, its mode is narrowed.
- The file is written in place if it is a mount point, if its directory is not
  writable, or if a new file could not have all its attributes. That is not atomic,
  so a kill can leave it half written. The file is grown first, so a full disk
  leaves it as it was.
- The call is refused if the file has no write permission, even for root, if it is
  larger than 256 MiB, or if another process keeps it locked for 5 seconds.

Each change writes a *file_change* event, with the numbers of lines that a shortest
diff adds and removes. Past about 10,000 edits among repeated lines, the numbers may
be those of a longer diff.

## glob pattern [path]

*glob* lists the files below _path_, or below the workspace, that match _pattern_. A
pattern may use *\**, *?*, *[a-z]*, *[!a-z]*, *{a,b}*, *\*\** and the backslash.
Without a slash, it matches a name at any depth. With one, it matches from _path_ or
from the workspace.

*glob* and *grep* run ripgrep (*rg*) without its config file. They include hidden
files. They leave out _.git_, symbolic links, and whatever the tree's _.ignore_,
_.rgignore_ and _.gitignore_ files exclude. To search an ignored directory, give it
as _path_.

Their output is sorted by path, and stops at 28 KB. Finding nothing is not an error.
A hint then names any skipped files that match, except under *--cache* and
*--track-reads*.

## grep pattern [path] [glob] [ignore_case] [context] [files_only]

*grep* prints _path_:_line_:_text_ for each match of a ripgrep regular expression.
Of a long line, it prints about 400 characters around the first match. It skips
binary files. Look-around needs a ripgrep that was built with PCRE2.

_glob_ takes patterns as above, separated by commas. A pattern that starts with *!*
excludes files.

## run_command command [workdir] [timeout] [background]

*run_command* runs _command_ in a new *bash*(1), or in _/bin/sh_ if there is no
bash. The command starts in _workdir_ or the workspace, with no stdin and no
terminal. The result is its stdout and stderr together. If the exit status is not 0,
the result is an error, and its last line says how the command ended. If the sandbox
seems to have refused something, the result's *hint* names the option that would
help.

After _timeout_ seconds the command is stopped, along with everything that it
started except daemons. *--tool-timeout* is both the default and the most that the
model may ask for.

With _background_, the call returns at once, with the path of a log and a command
that stops the job. The log is _$TMPDIR/job-N.log_, and _$TMPDIR/job-N.pid_ holds
the job's process group. A child that a command leaves running on its output becomes
such a job too, so it does not delay the result.

At a timeout, a cancelled call or a signal to the run, the command and its children
get SIGTERM, and SIGKILL 3 seconds later. The run goes on as soon as they have
ended. They are killed at once after a second signal, or if *agent-run* dies.
Background jobs are killed at once before a check and at the end of a successful
run.

## give_up reason

*give_up* ends the run with exit 1, and puts _reason_ in the error's message. It
lets a model that cannot do the job say so in a way that scripts can see.
*agent-run* offers this tool itself.

# OPTIONAL TOOLS

These plugins are installed, but are off until you name them, as in *--plugin todo*.
For the tools *skill*, *delegate* and *ask_user*, see *agentpipe-skills*(7),
*agentpipe-delegation*(7) and *agent-run*(1).

## todo items

*todo* takes the model's whole plan, as up to 100 _items_. Each has a *text*, and a
*status* of *pending*, *in_progress* or *completed*. The plan becomes a *todo*
event, which *agent-render*(1) shows in its progress.

## diff [path] [revision] [against]

*diff* shows how _path_, or the workspace, differs from the git _revision_, which is
HEAD by default. It includes staged changes, and up to 200 new files that git does
not ignore. With _against_, it compares that file or directory with _path_, in a
repository or not. It is then an error if a directory holds a file that a deny rule
covers.

The tool needs git. It cannot write, and it runs no external diff or textconv
program.

## shell

The *shell* plugin keeps a program running between calls, and has five tools:

```
shell_start  [session] [command]
shell_write  input [session] [eof] [wait] [until]
shell_read   [session] [wait] [until]
shell_list
shell_close  [session]
```

A shell session runs bash, or the _command_ given, with the same sandbox and network
as *run_command*. Its name is *main* by default. It has no terminal, so a REPL may
need a flag, as in *python3 -ui*.

*shell_write* sends _input_ and a newline, closes stdin if _eof_ is set, and then
reads. A read returns the new output once that has paused for a quarter of a second,
or after _wait_ seconds (default 2). With _until_, it waits for that text instead,
for _wait_ seconds (default 60). When a session has ended, the next read says how.

Sixteen sessions may run at once, and each keeps up to 4 MiB of unread output. A
session that has had no call for 15 minutes is closed; *--env AGENT_SHELL_IDLE=1h*
changes that time. Closing sends SIGTERM, and SIGKILL 3 seconds later. All sessions
end before a check, and with the run.

The permission rules check _command_ and _input_ as commands. They check each
_input_ by itself, without knowing the session's state.

## web_fetch url [raw]

*web_fetch* gets an *http* or *https* URL. Unless _raw_ is set, HTML becomes text,
with its headings, lists, code and absolute links in Markdown. Scripts are not run,
and entities newer than HTML 4 stay as they are written. Other text is converted to
UTF-8, an image is returned as an image, and anything else is refused. A status
outside 2xx is an error that includes the start of the page.

A call stops at 5 MiB after decompression, at 10 redirects, or after 30 seconds. It
obeys your proxy and CA variables; see NETWORK in *agent-tools*(1).

The host rules of *agentpipe-permissions*(7) apply to each redirect, and deny rules
also apply to each address that the tool connects to. In every permission mode, a
private, loopback or link-local address, or one of the machine's own, is refused
unless an allow rule names that address. A rule for a host name is not enough,
because the name's owner chooses where it leads. Only *localhost* stands for its
addresses.

With no rule
	The tool can reach any public host. A URL can carry away whatever the model
	has read, so name the hosts if that matters.

*--allow web_fetch:docs.example.com*
	The tool can reach only that host.

*--allow web_fetch --allow web_fetch:localhost:3000*
	The tool can reach any public host, and one local port.

*--allow web_fetch:wiki.example.com --allow web_fetch:10.0.0.0/8*
	The tool can reach that host even if it is on the intranet, and those
	addresses.

## web_search query [count]

*web_search* asks your SearXNG server, and returns the title, URL and an excerpt of
_count_ results (default 8). The server needs *json* among *search.formats* in its
_settings.yml_.

```
agent-exec --plugin web_search --plugin web_fetch \\
	--env SEARXNG_URL=http://localhost:8888 'What is new in libcurl?'
```

# SEE ALSO

*agent-tools*(1), *agentpipe-permissions*(7), *agentpipe-plugins*(7),
*agentpipe-sandbox*(7)
