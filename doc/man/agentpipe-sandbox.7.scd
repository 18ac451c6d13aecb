agentpipe-sandbox(7)

# NAME

agentpipe-sandbox - what the kernel lets tools and checks do

# DESCRIPTION

Every tool and every check runs in a sandbox. This page describes its rules for
files, variables and secrets, and the two tiers that enforce them. *agent-tools*(1)
describes the options, the network, the resource limits and the build caches.
_SECURITY.md_ has the threat model, and lists what is not protected.

The process that holds the API key, *agent-run*, runs no tool. It starts
*agent-tools* without the key, and *agent-tools* starts a supervisor and a worker
for each plugin:

```
agent-tools --+-- supervisor -- worker -- commands
              +-- supervisor -- worker
```

A worker is confined before it loads its plugin. When the worker or *agent-tools*
ends, the supervisor kills every process that the worker started, and removes the
temporary directory.

# FILES

By default, tools can write the workspace, a private *$TMPDIR*, and the _.git_
directory of the workspace's repository, even that of a linked worktree or a
submodule. They can read those, the rest of the repository, and the following.

The system
	This is _/usr_, _/etc_, _/opt_, _/sys_, _/proc_, the Nix, Guix, Snap and
	Homebrew stores, and a few devices. It does not include _/run_, _/home_,
	_/srv_, _/mnt_ or most of _/var_.

Toolchains
	Tools can read each directory on *PATH*, and each installation that a
	program there leads to by a symbolic link or a *#!* line. An installation is
	a whole virtual environment, conda prefix or version manager, or else the
	_lib_ and _include_ directories beside a _bin_. Links and scripts in the
	checkout or in a writable directory are not followed.

	Tools can also read the usual toolchains in the home directory, such as
	_.cargo_ and _.pyenv_, those that variables such as *JAVA_HOME* name, and
	the browsers of Playwright, Puppeteer, Cypress and Selenium.

Your git settings
	git gets your settings and the files that they include or name. It trusts
	the checkout even if another user owns it. It cannot sign commits, because
	your keys are hidden.

	A hostile checkout could point at another of your repositories in order to
	read it. So a _.git_ that leads elsewhere is followed only if that
	repository's index has the inode of one of the checkout's files. A shared
	clone can read its source's objects only if it has fetched a commit that is,
	or once was, the tip of a branch there.

Credentials stay hidden even inside a readable directory, unless *--readable* names
them exactly. They include _.ssh_, _.gnupg_, _.aws_, _.netrc_, _.npmrc_, the tokens
of Cargo and git, _/etc/shadow_, and agentpipe's own config, state and cache.
_lib/sandbox/system.c_ in the source has the full lists.

Do not use *--hide* on a path that git tracks, because its contents remain readable
in _.git_. A hidden directory also looks deleted, which *git commit -a* would
record, and a hidden file makes *git add -A* and *git diff* fail.

## Hard links

pnpm and uv fill a project with hard links into your store. Before a command opens a
file with other links for writing, truncates it or changes its mode by name, the
supervisor replaces it with a copy, so the other links keep the old contents. If the
copy cannot be made, the call fails. Links that commands of the same worker made
stay links, and so does a file that *--writable* names by itself.

This stops accidents, and not a program that sets out to evade it. A change of owner,
times or extended attributes still reaches every link.

# VARIABLES

Tools get *PATH*, *HOME*, *USER*, *SHELL* (_/bin/sh_ if you have none), the locale,
*CI*, the variables of compilers and toolchains, and git's identity. Pagers, editors
and prompts are turned off. *XDG_CACHE_HOME* and *XDG_RUNTIME_DIR* point into
*$TMPDIR*. *--env* adds to this list, which applies under *--sandbox none* too.

# CHECKS

Before each check, the model's background jobs are killed. The check gets a new
worker, a new *$TMPDIR*, and build caches that the model's commands cannot write.

A check may write the whole workspace even if *--writable* limits the model, because
it needs a place for its build products. So with *--writable src*, the check sees
only the model's changes in _src_.

# PROTECTED FILES

Some files make other programs run code, or change the settings of later runs. Tools
cannot change these files, even in a writable directory, except as this list says.

- git's _config_ and _config.worktree_, including those of submodules and worktrees,
  accept only harmless settings.
- git's _hooks_, including those of submodules, accept only the hooks of git-lfs.
- The files that redirect git change only when git adds or removes a submodule or a
  worktree. They are _commondir_, a worktree's _gitdir_, _alternates_, and a _.git_
  that is a file or a link.
- _.agent/_, _.mcp.json_, skill directories, the *core.hooksPath* directory (for
  Husky, all of _.husky_) and the files that git's config includes change only by a
  branch switch.
- The paths of *--protect*, the run's settings files, and the library of a plugin
  that has network access never change.

The harmless settings are a branch's tracking of an existing remote, *user.name*,
*user.email*, a submodule's registration at the address in _.gitmodules_, the filter
of git-lfs, and a few preferences. _lib/sandbox/git_config.c_ has the list. If a
call makes any other setting, as *git remote add* does, all of its changes to that
file are undone. In the *namespaces* tier, tools find _config_ as a link to a copy,
and harmless changes reach the real file after the call.

A branch switch is accepted if it reaches a commit that a branch or tag named before
the run's first write, or a descendant of such a commit. The protected file must
then be exactly as it is in the named commit, so the model gains nothing by
committing its own version.

To lift the default protection of one file or directory, name exactly that path, as
in *--writable . --writable .mcp.json*.

## How files are protected

The *namespaces* tier makes most protected files read-only. The others are restored:
paths that do not exist yet, links, files that git tracks, the pointers of
submodules and worktrees, and the matches of *--protect* after the first 2,000. The
*landlock* tier restores all protected files.

Files are restored after each call, before each check and at the end of the run. If
*agent-tools* is killed, a supervisor restores them. The model is told, a
*file_restored* event is written, and the run goes on. A check that changes a
protected file fails.

agentpipe cannot tell your own edit during a run from a tool's. So it keeps the
rejected version for at least 30 days, under _$XDG_STATE_HOME/agentpipe/rejected_,
and prints its path on stderr. In the *namespaces* tier, if you replace a read-only
file during a call, it is unprotected until the next call, which restarts the
workers and ends their jobs.

A link that takes the place of a parent directory is rejected too, and is never
followed. Nothing is put back into a git directory that has been removed. If a file
cannot be restored, the run ends with PROTECTED_FILE_CHANGED. That also happens for
a changed file of which no copy was kept: one above 32 MiB, or beyond 256 MiB in
all.

# SECRETS

Tests often load _.env_, so tools can read the secrets in a checkout. Each value is
replaced by *[hidden key]* in the results of tools and the output of checks. This
masking works in both tiers, and under *--sandbox none*.

_.env_, _.env.\*_, _\*.env_ and _.envrc_, except for templates such as _.env.example_
	Values with names like *KEY*, *TOKEN* and *PASSWORD* are masked, and so are
	credentials in URLs and words that look random. _lib/secret/parse.c_ has the
	names.

_.npmrc_, _.pypirc_ and _.netrc_
	Tokens and passwords are masked.

_\*.pem_, _\*.key_, _id_rsa_ and similar files
	Each line of a private key is masked.

git's config: yours, the repository's, its submodules', and what they include
	*extraheader*, the token that it encodes, and credentials in URLs are
	masked.

The URLs of your package mirrors
	Words in the path that look random are masked, because some registries put
	their token there.

The values of *--env*
	Values with secret names, and credentials in URLs, are masked.

These files are found at any depth of the repository, even where git ignores them,
except in _node_modules_, _site-packages_ and a few cache directories. Files that
appear during the run are found too, and so are those of another checkout that
*--readable* or *--writable* names. The first MiB of each file is read.
*--readable FILE* turns masking off for that file.

Switches, counts and paths are not masked. Nor is a value that the model wrote
itself, or one that the commit at HEAD held before the first call. So
*DB_PASSWORD=postgres* does not garble the source code, and a commit during the run
unmasks nothing. A value of fewer than six characters is masked only where it
follows its name. The same goes for a plain word if there is no commit or no git.

A call that holds the mask is refused if its tool can write, because the mask would
replace the real secret. The model can still edit the file's other lines.

# TIERS

A run uses the first tier in which a worker really starts, and never changes it. If
neither works, the run exits with 3. gVisor (runsc) supports neither.
*agent-tools --probe* shows what a machine has.

Both tiers set *no_new_privs*, drop capabilities, and allow only a list of system
calls. The list leaves out *mount*, *unshare*, *io_uring*, *bpf*, and any call that
a later kernel adds. So *sudo*, containers and 32-bit programs do not run in the
sandbox. Root keeps its power to override file modes and owners, because a
container's checkout often belongs to another user.

Both tiers use seccomp's user notification, which makes some system calls wait for
the supervisor. They include *connect*, and an open for writing without *O_EXCL*.
A signal whose handler
lacks *SA_RESTART* can make such a call fail with EINTR. User notification is not
available in a nested run, under a container runtime that uses it itself, or when
Yama's *ptrace_scope* is above 1.

## namespaces

This tier needs Linux 5.12, and either user namespaces or *CAP_SYS_ADMIN*. It is the
usual one on Debian, on Ubuntu 22.04 and in virtual machines.

Tools get a new root directory that holds only the allowed paths, so other paths do
not exist. Landlock is applied as well if the kernel has it. _/tmp_ is another name
for *$TMPDIR*. Test servers run on a private loopback interface. Unix sockets,
pseudo-terminals and System V IPC all work.

## landlock

This tier needs Linux 5.19 with Landlock. It is the usual one in Docker and on
Ubuntu 24.04. It differs from *namespaces* in these ways:

- A path outside the sandbox, including _/tmp_, gives "Permission denied".
- Test servers can use only TCP, and they use the machine's own loopback ports.
- Before Linux 7.1, Unix sockets do not work for datagrams or under *--network*.
- Pseudo-terminals work, but a name such as _/dev/pts/3_ opens only with *O_RDWR*.
- System V IPC, *chattr* and set-user-ID modes are refused.
- *--hide* of a path in the workspace needs *--scratch* or *--sandbox readonly*.

Landlock cannot restrict some system calls, so the supervisor carries them out for
the command. The supervisor connects a socket
only to a server that a command of the same worker started. It changes modes,
owners, times and extended attributes only where the command may write. It opens
only the terminals that the command created.

Such a call takes about 50 microseconds longer, and a connection 200. A process that
is not dumpable cannot make these calls, unless root runs it with *CAP_SYS_PTRACE*.
Without user notification, commands have no loopback and no pseudo-terminals.

# GAPS

A gap is a default protection that the tier cannot give. The *tools* and *run_start*
events list a run's gaps by these names.

*protected-files* (landlock, except under *--sandbox readonly*)
	Tools can change a protected file until the call ends. Files that the run
	itself writes, such as a journal in the workspace, are not restored.

*credentials* (landlock)
	Tools can read credentials that lie inside a writable directory, as with
	*--cwd ~*.

*outside-metadata* (landlock without user notification)
	Tools can change the mode, owner, times and attributes of outside files, as
	far as the user can. For root, that is any file. They cannot make a file
	set-user-ID.

*hard-links* (without user notification)
	A command that writes to a hard link changes the outside file too.

*shared-memory* (landlock)
	Tools can read and write _/dev/shm_, which checks and other programs share.

*shared-loopback* (landlock)
	Tools can listen on a free loopback port, to which the machine's other
	programs can connect. Parallel runs can collide on a fixed port.

*process-list* (landlock)
	Tools can see other processes and their command lines, but not their
	environment or memory.

*signals* (landlock before Linux 6.12)
	Tools can signal the user's other processes. A tool that kills both its
	supervisor and *agent-tools* outlives the run.

*unix-sockets* (namespaces before Linux 7.1)
	Tools can connect to a socket that lies in a readable directory.

*hidden-names* (landlock)
	Under *--sandbox readonly*, tools can list the names in a hidden directory
	of the repository.

# SEE ALSO

*agent-tools*(1), *agentpipe-permissions*(7), *agentpipe-scratch*(7),
*agentpipe-undo*(7)
