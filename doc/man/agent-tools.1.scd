agent-tools(1)

# NAME

agent-tools - run tool calls in a sandbox

# SYNOPSIS

*agent-tools* [*--cwd* _DIR_] [*--sandbox* _MODE_] [_OPTION_]...

*agent-tools* *--list*|*--probe* [_OPTION_]...

# DESCRIPTION

*agent-tools* is the tool server that *agent-run*(1) starts, and it works alone
too. It writes a *tools* event, then answers each *tool_call* on stdin, in order,
with the call's *file_read*, *file_change* and *file_restored* events and one *tool_result*.

The tools are *read_file*, *write_file*, *edit_file*, *glob*, *grep* and
*run_command*. Each is a plugin. A plugin runs in a worker process of its own,
which starts on first use and is confined before the plugin is loaded.

By default tools read the system, toolchains and the workspace's repository, and
write the workspace and a private *$TMPDIR*. They have no network, and do not
see the rest of the home directory. Git's hooks and config, and _.agent_, are
read-only. _doc/sandbox.md_ has the rules, the two tiers that enforce them, and
what is not protected.

Tools can read the secrets of a checkout, such as those in _.env_, private keys
and git's config, but each value is *[hidden key]* in what *agent-tools* writes.
A call that holds that mask is refused if its tool can write.

However *agent-tools* ends, even by SIGKILL, every process that a tool started
is killed and *$TMPDIR* is removed.

# OPTIONS

A relative _PATH_ starts at the workspace, except for *--plugin* and *--skill*,
and *~/* stands for the home directory. Options that take a _PATH_ or _NAME_ are repeatable.

*--cwd* _DIR_
	The workspace; by default, the current directory. One that is or holds the home
	directory is refused unless this option names it.

*--sandbox* *readonly*|*workspace*|*none*
	*workspace* is the default. With *readonly*, tools and checks write only
	*$TMPDIR*. With *none*, they are not confined.

*--writable* _PATH_
	Let tools write this directory or file, in place of the workspace. To add to
	the workspace, give *--writable .* too. A check may still write the workspace.
	If _PATH_ is protected by default, this lifts its protection.

	A missing _PATH_ is made, with its parents, and removed again if nothing is
	written to it. It is a file if its name has an extension and no final slash,
	and otherwise a directory. Unless its directory is writable too, a file can be
	written in place but not replaced, as by *sed -i*.

*--protect* _PATH_|_GLOB_
	Keep these files as they are, while the rest stays writable. The *landlock*
	tier restores them after each call. A glob starts at the workspace, where
	*\*\** stands for any directories, and must match something. A new file that
	matches it is not protected. Refused with *--sandbox none*.

*--readable* _PATH_
	Let tools read this file or directory too. If it is a file of secrets, they are
	not masked.

*--hide* _PATH_
	Keep this file or directory from every tool and check. A path that does not
	exist at the start is passed over. The *landlock* tier refuses one that
	tools or checks may write, so in the workspace it needs *--scratch* or
	*--sandbox readonly*.

*--hide-from-model* _PATH_
	As *--hide*, but checks can still read it. That is how *agent-run* passes on the
	*hide* setting of a checkout that is not trusted.

*--run-file* _PATH_
	How *agent-run* names its journal, trace, policy and config files, which are
	among those protected by default. Inside a writable directory the *landlock*
	tier cannot protect any, and declares the gap *protected-files*.

*--settings-file* _PATH_
	As *--run-file*, for a file that *agent-run* only reads. A change to it is
	undone, and reported by a *file_restored* event, as for any protected file.

*--allow-host* _HOST_[:_PORT_]
	Let commands and checks reach this host. See *NETWORK*.

*--network*
	Let commands use the whole network, and pass them the proxy variables.

*--env* _NAME_[=_VALUE_]
	Give tools this variable, with our value if none is given. They otherwise get
	only a short list, such as *PATH*, *HOME* and the locale. The value is masked
	if the name suggests a secret.

*--plugin* _NAME_|_PATH_
	Add the tools of an installed plugin (*todo*, *diff*, *shell*, *web_fetch*,
	*web_search*), or of the directory, tar or zip _PATH_, which must hold a slash or
	a dot. They replace tools of the same name. See *PLUGINS*.

*--skill* _PATH_
	Offer the skill in this directory, tar or zip, or those in its directories. See
	*SKILLS*.

*--no-skills*
	Offer only the skills that *--skill* names.

*--tool-timeout* _DURATION_
	The most that a call or a check may take. The default is 10m. A command's own
	*timeout* can only be shorter.

*--max-memory* _SIZE_
	The most memory that commands may use together, as in *4G*. See *LIMITS*.

*--scratch*
	Give tools a private copy of the repository, and write their changes as *patch*
	events once stdin has ended. It needs git. See _doc/scratch.md_.

*--keep-patch* _FILE_
	With *--scratch*: apply this patch to the copy first, if it exists, and renew it
	after each call that changes something. That is how *agent-run* resumes.

*--track-reads*
	Write one *file_read* for each file of the repository, or of a *--readable* or
	*--writable* path, that tools and their commands read. See _doc/depfiles.md_.

*--list*
	Write the *tools* event, and end.

*--probe*
	Say which tiers work on this machine, their gaps, and what to change.

# EVENTS

*tools*
	The workspace and a *survey* of it, the sandbox's mode, tier and gaps, the tools,
	and as *instructions* each _AGENTS.md_, or else _CLAUDE.md_ or _GEMINI.md_, from
	the top of the repository down to the workspace. These are read inside the sandbox. Each must be UTF-8, of at most
	256 KiB; one that tools cannot read, or that is no regular file, is left out.

*tool_call*
	An unknown tool, arguments that do not match its schema, a crash and a timeout
	each give a result with the status *error*, and the next call runs.

	The arguments are normalised first, here and in *agent-run*(1), so permission
	rules and the tool see the same call. A value of the wrong type is converted
	where its meaning is clear: *"2"* for a number, JSON inside a string or the
	reverse, and an argv array for a command. An optional argument that is null is
	left out. Other agents' names, such as *file_path* and *timeout_ms*, are
	accepted as the *aliases* and *unlisted* fields of a tool's _plugin.json_ say.
	A *timeout* of whole thousands, from 5000 up, is taken for milliseconds. A tool
	that has *aliases*, as all of ours do, refuses any other argument but
	*description*, *explanation* and *justification*, which are dropped.

	Of more than 30,000 bytes of text, the result has the head and the tail, and
	names a file such as _$TMPDIR/output-1.log_ that has it all. A call that writes
	more than 256 MiB is stopped.

*tool_call* of *run_command*, with *"check": true*
	A check. The model's background jobs are killed first, and it runs in a fresh
	worker with a fresh *$TMPDIR*.

*cancel*
	Ends the call of that *id*, or without one all that have been read, with an
	error result. If the call was running, its tool's background jobs end too.

Other events are ignored, but a failed *result* at the end is passed on.

# COMMANDS

*run_command* runs its *command* in a new *bash*(1), or *sh*(1) if there is none,
with no stdin and no terminal. The result is its stdout and stderr together. The
status is *ok* if it exited with 0; otherwise a last line says how it ended, and
if the sandbox is the likely cause, which option would help.

With *background*, the call returns at once. The job's output goes to
_$TMPDIR/job-N.log_, and _$TMPDIR/job-N.pid_ holds its process group. A child that
a command leaves behind on its output becomes such a job too.

# NETWORK

Commands and checks reach other hosts only through a proxy outside the sandbox.
It takes *CONNECT* and plain HTTP, and does not open TLS. They find it by
*http_proxy*, *https_proxy* and *all_proxy*, and by *MAVEN_OPTS* and *GRADLE_OPTS*.
A program that ignores those, such as *ssh*, has no network. A value that *--env*
sets replaces ours.

*--allow-host* takes a name, *\*.*_NAME_ for all below it, an address, a range such
as *10.0.0.0/8*, or *\** for any public host. Without a port, it allows every port.
Any other value is exit 2, and so is *--allow-host* with *--network* or
*--sandbox none*, under which it could not be enforced.

A name is matched before it is looked up, and then each address is judged. A
private or loopback address, or one of the machine's own, needs a rule that names
the address; *localhost* stands for loopback. So a company's mirror needs two
rules, one for its name and one for its address or range.

A loopback port that a rule names, as in *localhost:5432*, also works as plain TCP.
A loopback rule without a port works only through the proxy, and sends every HTTP
request for that name to the machine's services, not to the sandbox's own.

Any other request gets status 403 at once. With no host allowed, the retries of
pip, uv, npm, pnpm and Cargo are turned off. Each refused host and port is a
*host_refused* event, and the result's *hint* names the flag. *agent-run*(1) lists the
values in its result's *refused_hosts*, and ends a failure's message with the flags.

The proxy and *web_fetch* obey your *https_proxy*, *http_proxy*, *all_proxy* and
*no_proxy*, in either case. Your proxy then chooses the address, so a host that no
rule names is refused only if our own look-up finds a private one. If your proxy
has a password, a tool with the whole network gets our proxy's address instead.

Tools get *SSL_CERT_FILE*, *SSL_CERT_DIR*, *CURL_CA_BUNDLE*, *REQUESTS_CA_BUNDLE*,
*NODE_EXTRA_CA_CERTS*, *GIT_SSL_CAINFO*, *GIT_SSL_CAPATH*, *PIP_CERT*,
*CARGO_HTTP_CAINFO* and *npm_config_cafile*, and can read what they name, unless it
is hidden.

# LIMITS

These bound a tool's commands and background jobs together, and each check. At a
limit they are all killed, the result names the limit, and the next call runs.

Memory
	*--max-memory*, or by default the lower of 75% of the machine's memory and 90%
	of the cgroup's limit. Swapped pages count. Address space and the pages of
	files do not, and a shared page counts once.

Processes
	4,096 processes and threads, or *ulimit -u* or 90% of the cgroup's limit if that
	is lower. This binds root too.

Disk
	Each file system that commands may write keeps a reserve: the least of 1 GiB,
	a tenth of its size, and half of what was free when they began. They are stopped
	when the free space is below that and falling, whoever is writing.

The limits are checked 5 to 50 times a second, so a command can pass one for that
long. For hard limits, run in a cgroup, as with *systemd-run --scope -p MemoryMax=*.
With *--sandbox none*, only a *--max-memory* that is given applies.

# CACHES

Go, Cargo, pip, uv, npm, pnpm, Maven, Gradle and ccache keep their caches in
_$XDG_CACHE_HOME/agentpipe/builds_, which may be removed between runs. What you have
downloaded yourself appears there as read-only links, from the first command in a
project that has the tool's manifest, or the first that names the tool. So it
builds without a network, except that pip always asks its index. Of a large npm,
pnpm or uv cache, only what the project's lock files and requirements name is
linked. Without a network, Cargo and pnpm from version 11 read your own cache in
place, until they have downloaded something in the sandbox. When they change caches,
Cargo compiles dependencies again, and *pnpm add* wants a *pnpm install* first.

Caches belong to one repository, which is known by the path of its git directory
and the address of _origin_. Its worktrees and copies share them. Runs with another
*--sandbox* or *--hide* have their own.

The model and the checks share none, so a check downloads a new dependency itself,
and needs the network once for that. The runs of *agent-prove*(1) with the original
checks have a third set, which without a network takes from the checks' any download
that yours lack. Held-out tests get caches that last for one command. A check runs
the model's code, which can write the checks' caches.

*--env* with a variable such as *GOCACHE* chooses another cache, and your own is
used in place if tools may write it. If they may write ours, or it cannot be made or
has a blank in its path, caches last for one run.

Your mirrors are taken from the usual variables, and from _pip.conf_, _uv.toml_,
_.npmrc_, *go env -w*, Cargo's _config.toml_, Maven's _settings.xml_ and Gradle's
init scripts. Commands get copies without tokens, passwords, or the user and query
of a URL. A token in a URL's path is not recognised. An init script that computes a
credential is left out. *--readable* with a file's name gives the whole file.

Where _/tmp_ is not the sandbox's own, *JAVA_TOOL_OPTIONS* points the JVM to
*$TMPDIR*. The line in which a JVM reports that is dropped from a tool's result.

# PLUGINS

A plugin is a directory with a _plugin.json_, which _schemas/plugin.json_ describes,
and a shared object built against *<agentpipe/plugin.h>*. The manifest's *needs*
says what its worker may do besides computing and reading the system's files:

[[ *read*
:[ read what tools may read
|  *write*
:  read that, and write what tools may write
|  *exec*
:  start programs
|  *network*
:  use the network, even without *--network*
|  *sandbox_network*
:  use as much of the network as commands may

Anything else fails with an errno. What a plugin prints is dropped, or shown if
it crashes. After three crashes in a row, its calls are refused.

An archive is unpacked once, into _$XDG_CACHE_HOME/agentpipe/archives_. One with
a link or a path that leads out of it is refused. _doc/plugins.md_ has a tutorial
and the limits.

# SKILLS

A skill is a directory with a _SKILL.md_. Besides those of *--skill*, they are taken
from _.agents/skills_, _.claude/skills_ and their like, in the repository and in
the home directory, with up to three levels of category directories. If there are any, the *tools* event lists their names and
descriptions as *skills*, and the tool *skill* gives one's instructions. Tools
may read each skill's directory, as _$TMPDIR/skills/NAME_.

# ENVIRONMENT

*AGENT_BUILD_CACHE_SIZE*
	The size to which the caches are pruned, in the background of a run and at most
	every ten minutes. The repository that was used longest ago goes first. The
	default is 10G, and with 0 nothing is kept between runs.

*AGENT_SANDBOX_TIER*
	*namespaces* or *landlock*: use this tier or fail. By default the first that
	works is used.

*AGENT_SANDBOX_ABI*
	Use no Landlock feature newer than this version, to see how an older kernel
	behaves.

*AGENT_REPEATABLE*
	When it is given with *--env*, no hint depends on a file that git ignores.
	*agent-run* gives it under *--cache* and *--track-reads*.

*AGENT_SCRATCH*
	*copy*: under *--scratch*, use no overlay, so that later changes to the
	workspace do not show in the copy.

*TMPDIR*
	Where the private temporary directory and the copy of *--scratch* are made.

# EXIT STATUS

[[ 0
:[ every call was answered, well or not
|  2
:  a bad option, event, plugin or _AGENTS.md_; a guard that cannot be given
|  3
:  no sandbox is available, or no git for *--scratch*
|  4
:  a protected file cannot be restored, or the output, copy or whole patch cannot be written
|  130
:  a signal
|  141
:  stdout was closed

A failure also ends the stream with a *result*.

# EXAMPLE

Run the tests with no network, and with only _build_ to write:

```
jq -nc '{type: "tool_call", id: "1", name: "run_command",
         arguments: {command: "make test"}}' |
	agent-tools --writable build |
	jq -r 'select(.type == "tool_result").content'
```

# SEE ALSO

*agent-run*(1), *agentpipe*(7)
