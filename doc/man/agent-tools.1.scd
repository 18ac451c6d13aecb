agent-tools(1)

# NAME

agent-tools - run tool calls in a sandbox

# SYNOPSIS

*agent-tools* [*--cwd* _DIR_] [*--sandbox* _MODE_] [_OPTION_]...

*agent-tools* *--list*|*--probe* [_OPTION_]...

# DESCRIPTION

*agent-tools* is the tool server that *agent-run*(1) starts. You can also run it by
itself. It writes a *tools* event, and then answers each *tool_call* event on stdin,
in order.

By default, tools can read the system, your toolchains and the workspace's
repository. They can write the workspace and a private *$TMPDIR*. They have no
network, and cannot see the rest of your home directory. *agentpipe-sandbox*(7) has
the exact rules, and *agentpipe-tools*(7) describes the tools.

However *agent-tools* ends, even by SIGKILL, every process that a tool started is
killed and *$TMPDIR* is removed. Only *--keep-jobs* changes that.

# OPTIONS

A relative _PATH_ starts at the workspace, except for *--plugin* and *--skill*. *~/*
stands for the home directory. Options that take a _PATH_, _HOST_ or _NAME_ may be
repeated.

*--cwd* _DIR_
	Use this directory as the workspace, in place of the current directory. A
	workspace that is or contains the home directory is refused, unless this
	option names it.

*--sandbox* *readonly*|*workspace*|*none*
	The default is *workspace*. With *readonly*, tools and checks can write only
	*$TMPDIR*. With *none*, they are not confined.

*--writable* _PATH_
	Let tools write this directory or file, in place of the workspace. To keep
	the workspace writable, give *--writable .* too.

	A missing _PATH_ is created with its parents, and is removed again if
	nothing is written to it. It is created as a file if its name has an
	extension and no final slash, and otherwise as a directory. Unless a file's
	directory is writable too, the file can be written in place but not
	replaced, as *sed -i* would do.

*--protect* _PATH_|_GLOB_
	Keep these files as they are, while the rest stays writable. A path is
	protected whether or not it exists, and nothing can be added to a protected
	directory. This option is refused with *--sandbox none*.

	A glob is expanded once, from the workspace, and must match something.
	*\*\** in it stands for any directories. A new file that matches the glob is
	not protected.

*--readable* _PATH_
	Let tools read this file or directory too. If it is a file of secrets, they
	are not masked.

*--hide* _PATH_
	Keep this file or directory from every tool and check. A path that does not
	exist at the start is ignored. The *landlock* tier cannot hide a path that
	tools or checks may write.

*--allow-host* _HOST_[:_PORT_]
	Let commands and checks reach this host. See NETWORK.

*--network*
	Let commands use the whole network, and pass them your proxy variables.

*--env* _NAME_[=_VALUE_]
	Give tools this variable. Without _VALUE_, it has the value that it has for
	*agent-tools*.

*--plugin* _NAME_|_PATH_
	Add the tools of an installed plugin (*todo*, *diff*, *shell*, *web_fetch*
	or *web_search*), or of the plugin in a directory, tar or zip file. A _PATH_
	must contain a slash or a dot. The new tools replace any of the same name.
	See *agentpipe-plugins*(7).

*--skill* _PATH_
	Offer the skill in this directory, tar or zip file, or the skills in its
	subdirectories. See *agentpipe-skills*(7).

*--no-skills*
	Offer only the skills that *--skill* names.

*--tool-timeout* _DURATION_
	Stop a call or a check after this long. The default is 10m.

*--max-memory* _SIZE_
	Limit the memory that commands may use together, as in *4G*. See LIMITS.

*--keep-jobs*
	Leave background jobs and daemons running during a check and after the run,
	and keep *$TMPDIR*, where their logs go on growing. This needs
	*--sandbox none*. If a signal, a *cancel* or the run's timeout interrupts a
	command, its tool's jobs still end.

*--scratch*
	Give tools a private copy of the repository, and write their changes as
	*patch* events once stdin has ended. See *agentpipe-scratch*(7).

*--track-reads*
	Write one *file_read* event for each file that tools and their commands read
	in the repository, or in a *--readable* or *--writable* path. See
	*agentpipe-make*(7).

*--list*
	Write the *tools* event, and exit.

*--probe*
	Report which sandbox tiers work on this machine, their gaps, and what to
	change.

## Options that agent-run passes

*--hide-from-model* _PATH_
	This is like *--hide*, but checks can still read the path. It carries the
	*hide* setting of a checkout that is not trusted.

*--run-file* _PATH_
	Protect a file that the run writes, such as its journal or trace. Inside a
	writable directory, the *landlock* tier cannot protect such a file.

*--settings-file* _PATH_
	Protect a file that the run only reads, such as its policy or config. A
	change to it is undone, as for any protected file.

*--keep-patch* _FILE_
	With *--scratch*, first apply this patch to the copy, if the file exists.
	Rewrite the file after each call that changes something, so that the run can
	be resumed.

# EVENTS

*tools*
	This is the first event on stdout. It has the workspace and a *survey* of
	it, the tools, and the sandbox's mode, tier and gaps.

	Its *instructions* field has each _AGENTS.md_ from the top of the repository
	down to the workspace. These files are read inside the sandbox, so one that
	tools cannot read is left out, as is one that is not a regular file. Each
	may have at most 256 KiB.

*tool_call*
	The answer is the call's *file_read*, *file_change*, *file_restored* and
	*host_refused* events, and then one *tool_result*. An unknown tool,
	arguments that do not match the tool's schema, a crash and a timeout each
	give a result with the status *error*, and the next call runs. After a
	plugin has crashed three times in a row, its calls are refused.

	A call of *run_command* with *"check": true* runs as a check; see CHECKS in
	*agentpipe-sandbox*(7).

*cancel*
	This ends the call with that *id*, or without an *id* all calls that have
	been read. Each gets an error result. If a call was running, its tool's
	background jobs end too.

Other events are ignored, but a failed *result* at the end of the input is
forwarded.

# NETWORK

Without *--network*, commands and checks can reach other hosts only through a proxy
that runs outside the sandbox. The proxy takes CONNECT and plain HTTP requests, and
does not decrypt TLS. Programs find it through *http_proxy*, *https_proxy*,
*all_proxy*, *MAVEN_OPTS* and *GRADLE_OPTS*, unless *--env* sets those. A program
that ignores these variables, such as *ssh*, has no network.

*--allow-host* takes a name, *\*.NAME* for all hosts below a name, an address, a
range such as *10.0.0.0/8*, or *\** for any public host. Without a port, it allows
every port. Any other value is exit 2. So is *--allow-host* with *--network* or
*--sandbox none*, under which it could not be enforced.

The proxy matches a name against the rules before it looks the name up, and then
checks each address. A private or loopback address, or one of the machine's own,
needs a rule that names the address. *localhost* stands for the loopback addresses.
So a company's mirror needs two rules: one for its name, and one for its address or
range.

A loopback port that a rule names, as in *localhost:5432*, also works as plain TCP.
A loopback rule without a port works only through the proxy. Such a rule sends every
HTTP request for that name to the machine's services, and none to servers inside the
sandbox.

Any other request gets status 403 at once. When no host is allowed, the retries of
pip, uv, npm, pnpm and Cargo are turned off. Each refused host and port is reported
in a *host_refused* event, and the tool result's *hint* names the flag that would
allow it. *agent-run*(1) lists those values in its result's *refused_hosts*, and
adds the flags to the message of a failure.

A direct connection to a loopback port that no rule names is refused as if nothing
listened there. If one of the machine's services does, that is reported in the same
way, provided that the sandbox has user notification (see *agentpipe-sandbox*(7)).

The proxy and *web_fetch* obey your own *https_proxy*, *http_proxy*, *all_proxy* and
*no_proxy*, in upper or lower case. Your proxy then chooses the address, so the
check for private addresses rests on our own look-up of the name. If your proxy has
a password, a tool that has the whole network gets our proxy's address in its place.

Tools get *SSL_CERT_FILE*, *SSL_CERT_DIR*, *CURL_CA_BUNDLE*, *REQUESTS_CA_BUNDLE*,
*NODE_EXTRA_CA_CERTS*, *GIT_SSL_CAINFO*, *GIT_SSL_CAPATH*, *PIP_CERT*,
*CARGO_HTTP_CAINFO* and *npm_config_cafile*. They can read the files that these
name, unless those are hidden.

# LIMITS

A file may grow to 16 GiB, and a call that writes more than 256 MiB of output is
stopped.

The following limits apply to a tool's commands and background jobs together, and to
each check. At a limit, all those processes are killed, the result names the limit,
and the next call runs.

Memory
	The limit is *--max-memory*. By default it is 75% of the machine's memory,
	or 90% of the cgroup's limit if that is lower. Swapped pages count, and a
	shared page counts once. Address space and the pages of files do not count.

Processes
	The limit is 4,096 processes and threads, or *ulimit -u* or 90% of the
	cgroup's limit if one of those is lower. It applies to root too.

Disk
	Each file system that commands may write keeps a reserve. The reserve is the
	least of 1 GiB, a tenth of the file system's size, and half of what was free
	when the commands began. Commands are stopped when the free space is below
	the reserve and falling, whoever is writing.

These limits are checked 5 to 50 times a second, so a command can exceed one between
two checks. For hard limits, run in a cgroup, as with
*systemd-run --scope -p MemoryMax=*. With *--sandbox none*, only an explicit
*--max-memory* applies.

# CACHES

Go, Cargo, pip, uv, npm, pnpm, Maven, Gradle and ccache keep their caches in
_$XDG_CACHE_HOME/agentpipe/builds_. You may remove that directory between runs.

## Your own downloads

Packages that you have already downloaded appear in those caches as read-only links.
So a project builds without a network, except that pip always contacts its index.
The links are made at the first command in a project that has the package manager's
manifest, or at the first command that names the package manager. From a large npm,
pnpm or uv cache, only the packages in the project's lock files and requirements are
linked.

Without a network, Cargo and pnpm 11 or later read your own cache in place, until
they have downloaded something in the sandbox. When they switch caches, Cargo
compiles the dependencies again, and *pnpm add* needs a *pnpm install* first.

## Who shares a cache

Caches belong to one repository, which is identified by the path of its git
directory and the address of _origin_. The repository's worktrees and copies share
them. Runs with a different *--sandbox* or *--hide* have their own.

The model's commands and the checks share no cache. So a check downloads a new
dependency itself, and needs the network once for that. When *agent-prove*(1) runs
the original checks, it uses a third set of caches. Without a network, that set
takes any download that you lack from the checks' caches. Held-out tests get caches
that last for one command.

To choose another cache, give *--env* a variable such as *GOCACHE*. Your own cache
is used in place if tools may write it. Caches last for only one run if tools may
write agentpipe's cache directory, if it cannot be created, or if its path contains
a space.

## Mirrors

Your mirrors are taken from the usual variables, and from _pip.conf_, _uv.toml_,
_.npmrc_, *go env -w*, Cargo's _config.toml_, Maven's _settings.xml_ and Gradle's
init scripts. Commands get copies of these settings without tokens and passwords,
and without the user and query of a URL. Commands need the whole path of a URL, so a
random-looking word of 16 or more characters there is kept, and is masked as a
secret. An init script that computes a credential is left out. To give commands the
whole of such a file, name it with *--readable*.

## Java's temporary files

Where _/tmp_ is not the sandbox's own, *JAVA_TOOL_OPTIONS* points the JVM to
*$TMPDIR*. The line in which the JVM reports that option is dropped from a tool's
result.

# ENVIRONMENT

*AGENT_BUILD_CACHE_SIZE*
	The size to which the caches are pruned. Pruning happens in the background
	of a run, at most every ten minutes, and starts with the repository that was
	used longest ago. The default is 10G. With 0, nothing is kept between runs.

*AGENT_SANDBOX_TIER*
	Use this tier, *namespaces* or *landlock*, or fail.

*AGENT_SANDBOX_ABI*
	Use no Landlock feature newer than this version, to see how an older kernel
	behaves.

*AGENT_REPEATABLE*
	When this is given with *--env*, no hint depends on a file that git ignores.
	*agent-run* gives it under *--cache* and *--track-reads*.

*AGENT_SCRATCH*
	With the value *copy*, *--scratch* uses no overlay.

*TMPDIR*
	The directory in which the private temporary directory and the copy of
	*--scratch* are created.

# EXIT STATUS

*0*
	Every call was answered, even if with an error.

*2*
	An option, event, plugin or _AGENTS.md_ is invalid, or the sandbox cannot
	give a protection that you asked for.

*3*
	No sandbox is available, or *--scratch* cannot find git.

*4*
	A protected file cannot be restored, or the output, the copy or the whole
	patch cannot be written.

*130*, *141*
	A signal arrived, or stdout was closed.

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

*agent-run*(1), *agentpipe-sandbox*(7), *agentpipe-tools*(7),
*agentpipe-tool-servers*(7), *agentpipe*(7)
