agentpipe-make(7)

# NAME

agentpipe-make - agents as build steps: agent.mk and depfiles

# SYNOPSIS

```
include agentpipe/agent.mk

TARGET: PREREQUISITES
	$(call agent,TASK[,FILES[,AGENT-PROMPT-FLAGS]])
```

# DESCRIPTION

_agent.mk_ gives GNU Make a recipe that runs an agent and writes its answer to the
target. Like a compiler, the run writes a depfile that lists the files that it
read, so make knows when the target is out of date. You can also use depfiles
without _agent.mk_, and with ninja; see *DEPFILES*.

_agent.mk_ needs GNU Make 4 and bash 5.1. It is installed in
_PREFIX/include/agentpipe_. Make searches there if the prefix is _/usr_ or
_/usr/local_. For another prefix, run make with *-I* _PREFIX/include_, or copy the
file into your project as _agentpipe/agent.mk_. A make that the model or a check starts
inherits that one flag, and runs outside your jobserver.

# RULES

_TASK_ is the file that holds the prompt. _FILES_ is a list of files to attach. Do
not pass *$^* as _FILES_, because from the second run on it also holds every file
that the agent read.

*$@*, *$<* and the check may hold any character. To put other text among the flags,
quote it with *$(call agent_quote,*_TEXT_*)*.

The model's tools cannot write to the workspace. For a target that ends in
_.patch_, they work on a private copy, and the target gets their changes in a form
that *git apply* takes.

Three pattern rules are predefined:

_NAME.md_
	The answer to _NAME.prompt_.

_NAME.json_
	An answer to _NAME.prompt_ that is valid under _NAME.schema.json_.

_NAME.patch_
	The changes that the model made for _NAME.prompt_.

If a run fails, make fails too, and prints the reason and agentpipe's exit code.
The target stays as it was. If make is interrupted or killed, there is no
half-written target, and the next make resumes the run.

Each line of progress starts with the name of its target, and lines are never
mixed under *-j*. *make -s* shows only failures.

A target gets the time at which its run began. So if you edit or add a file during the
run, or between an interruption and the resumption, the next make runs the agent
again.

# VARIABLES

You can set these in the Makefile, on the command line, or for one target. With
*private*, the prerequisites of that target do not inherit the setting.

*AGENT_MODEL*, *AGENT_BASE_URL*
	The model and its server. They need no *export*. By default they come from the
	environment or the config. Keep the key in the environment.

*AGENT_CHECK*
	A command that must pass before the target is written, as with *--check*. A patch
	must also pass it with the tests as they were before the run.

*AGENT_MAY_CHANGE*
	The tests that the job may change, as paths or globs separated by spaces.

*AGENT_HELD_OUT*
	A directory of tests that must also pass, and that the model never sees.

*AGENT_FLAGS*
	More flags for *agent-run*(1), as shell words.

*AGENT_FORMAT*
	The format of *agent-render*(1). The default is *patch* for a target that ends
	in _.patch_, and otherwise *text*.

*AGENT_BUDGET*
	A budget file that all the steps share. See *agent-budget*(1).

*AGENT_CACHE*
	The cache of replies; see *agent-cache*(1). The default is _cache_ in
	*AGENT_STATE*. An empty value turns the cache off. Several checkouts may share
	one cache.

*AGENT_REPLAY*
	A copy of the directory _journals_. The replies are taken from it, and no model
	is needed. See *agentpipe-replay*(7).

*AGENT_STATE*
	The directory for depfiles, journals and the cache. The default is
	_.agent-make_, and git ignores it. Set this variable before the *include*. To
	start from nothing, remove the directory and the targets.

	The journal of _notes/io.md_ is _journals/notes+io.md.jsonl_. If a target's
	name has unusual characters, its journal is named by a hash instead.

# DEPFILES

*agent-run --track-reads* reports each file that the run reads, and
*agent-render --depfile* writes the list. *agent-exec --depfile* does both. The
target and its depfile are written only if the run succeeds. In a Makefile:

```
%.md: %.task
	agent-prompt $< | agent-run --track-reads | \\
		agent-render -o $@ --depfile $@.d
-include *.md.d
```

In a ninja file:

```
rule agent
  command = agent-exec -o $out --depfile $out.d --input - <$in
  depfile = $out.d
  deps = gcc
```

*--track-reads* is refused together with *--duplex* or *--delegate-to*. For a
*--tool-server*, put the flag in the server's own command. That server's workspace
must be on this machine.

## What a depfile lists

- The task, the attachments, the system prompts, the schema and the files that the
  schema refers to. A prompt that came from a pipe is not listed.
- Each _AGENTS.md_, and the repository's skills.
- The checkout's config, and the files of *--config*, *--policy*, *--mcp-config* and
  *--replay*. Your personal config is not listed.
- Each file that a tool, command or check read or executed, if it is in the
  repository or in a *--readable* or *--writable* path. For a symbolic link, both
  the link and its target are listed.
- Under *--scratch*, each file that the patch changes or deletes.
- The files that were read in earlier turns, or before the run was resumed.

A depfile leaves out system files, toolchains, _.git_, ninja's logs, and the run's
journal and cache. It also leaves out a file that the run wrote before reading it,
and one that no longer exists when the run ends.

## Directories

A depfile also records each directory that a tool, command or check listed or
searched. The target is out of date once a file has been added to such a directory,
or removed from it. These files do not count:

- the target and its depfile, and under _agent.mk_ the targets of all agents;
- editors' temporary files, such as _.a.c.swp_, _a.c~_ and _.#a.c_;
- a new file that git ignores, unless it ignores the whole directory that was listed.

Ninja can only compare the time of a directory. So with ninja, every new file counts,
even a temporary one, and three directories are left out: the one in which ninja runs,
and those of the target and the depfile. Build in a directory of its own.

## File names

Names are relative to the directory in which *agent-render* runs. Spaces and the
characters $ # % : = work with both make and ninja. If a listed file is deleted,
the target is remade, and there is no error.

Make and ninja escape % and = differently. *agent-render* writes for the one that
started it, and for make if neither did. If a container or *ssh* hides the caller,
pass *--depfile-format*.

Some names cannot be written in a depfile. *agent-render* then warns, and makes
the target always out of date. A file that was only listed may have any name.

- Neither program takes a name with a control character, a backslash, a semicolon
  or a vertical bar.
- Make does not take a name that ends in a space, ) or &. Nor does it take a name
  with \*, ? or [ that, as a pattern, matches another file.
- Ninja does not take a name that ends in a colon, or that has any of
  " & ' \* < > ? ^ \`.

Make searches the directory for each name with \*, ? or [. So it starts slowly if a run
has read a thousand such files in one directory.

## How reads are tracked

A seccomp filter pauses each system call that opens, executes or renames a file, or lists a directory,
until a supervisor process has recorded the path. Nothing is loaded into the
program, so static programs are tracked too. This needs Linux 5.5, and works in
both sandbox tiers and with *--sandbox none*. The filter refuses nothing: the
sandbox decides on the call afterwards.

Each file gives one *file_read* event. So does each directory, whose path ends in a
slash. The supervisor cannot inspect a 32-bit
program, or a process that has made itself undumpable. The event then has
*"untracked": true*, and the target is always out of date.

Each *open* costs a round trip to the supervisor. That is negligible for a
compiler, but makes a search of many small files several times slower.
_doc/performance.md_ has the measurements.

A signal can interrupt a paused *open*. A program that does not use SA_RESTART,
and does not retry, then sees EINTR.

A process can have only one seccomp listener. If a container's runtime has taken
it, the run exits with 3.

# LIMITS

*Flags and the model*
	As with CFLAGS, a change to them remakes nothing, unless the Makefile is a
	prerequisite of the target.

*Missing files and commits*
	A command that asks for one file by name, and does not find it, does not make the
	target depend on that name. Nor does a new commit remake a target.

*A missing depfile*
	A target that has no depfile, as in a fresh clone, depends only on what its
	rule names.

*Searches*
	An agent depends on every file that it searched, including the targets of other
	agents. Two targets that have read each other are never up to date. Have git
	ignore the targets and depfiles, so that the tools *grep* and *glob* skip them.

*Edits during a run*
	Without _agent.mk_, a file that you edit during a run is older than the target,
	as it would be with a compiler.

*MCP servers*
	The files that they read are not tracked.

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agent-cache*(1), *agent-budget*(1),
*agentpipe-replay*(7), *agentpipe-sessions*(7)
