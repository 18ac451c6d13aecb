agentpipe-scratch(7)

# NAME

agentpipe-scratch - work on a private copy, and get the changes as a patch

# SYNOPSIS

```
agent-prompt task.txt | agent-run --scratch | agent-render --format patch
```

# DESCRIPTION

With *--scratch*, tools and checks work on a private copy of the repository. The
workspace stays as it is, so several runs can share one checkout. git must be
installed, but the workspace need not be a repository.

The changes are written as *patch* events, which the *patch* and *mbox* formats of
*agent-render*(1) print. If you chose another format, the changes are still in the
stream and the session, and this command prints them:

```
agent-session show ID | agent-render --format patch
```

*--writable* paths outside the repository are not copied, and MCP servers act on the
real files. *--duplex* and *delegate* are refused with *--scratch*. To use it with
another *--tool-server*, put *--scratch* in that server's own command.

# THE PATCH

The patch leads from the files as they were at the start, including uncommitted and
untracked files, to the files as the run left them. Its paths start at the top of
the repository. A moved file appears as a deletion and a new file.

It holds new, changed and deleted files, including binary files and those in
submodules and inner repositories. It holds symbolic links and the executable bit.
Text that is not UTF-8 is encoded as binary. It does not hold:

- untracked files that git ignores, even if the model committed them with
  *git add -f*, unless git ignores the whole workspace;
- other modes, owners, times, or empty directories;
- commits, branches or anything else in _.git_, although it holds the changes that
  those commits made;
- the run's own journal, cache, budget and config.

The checkout's filters and diff drivers are not run. So a file of Git LFS changes
from its pointer to its new contents. *git apply* accepts that, with a warning from
git-lfs.

A file whose diff would show a secret of the checkout is left out, with a warning.
The run then exits with 4, unless that file is itself a file of secrets. The run
also exits with 4 if the patch has more than 128 MiB, or if it shows the provider's
key, since masking the key would make the patch wrong.

Checks must pass with the patch alone; see *agentpipe-checks*(7).

# RESUMING

A failed run prints no patch, but loses nothing. After each call that changes a
file, the patch so far is saved beside the session or journal, with *.scratch* added
to its name. *git apply* accepts that file.

A resumed run gets a new copy with that patch applied. So does a later turn that is
started by *--continue*, *--session* or *agent-prompt --after*. Its own patch then
holds the work of both runs. Ignored files and commits are not brought back, and the
model is told so.

If the workspace already has the saved changes, the run simply goes on. If the
workspace has changed so that they no longer apply, the run exits with 2 and names
the file.

# HOW THE COPY IS MADE

The copy is made in *$TMPDIR*, and is removed even after *kill -9*. The *run_start*
event names the method in *sandbox.scratch*. With either method, the start reads
every file of a repository that was made by *git clone --shared* or *--reference*.
In a linked worktree or a submodule, git's directory lies outside the copy, and is
read-only.

## overlay

An overlay file system copies a file only when it is written. It costs about one
*git status* at the start, and one more for each call that changes files.

An overlay is used in the *namespaces* tier, unless the repository has a mount in
it, *$TMPDIR* lacks extended attributes, or *AGENT_SCRATCH=copy* is set. For an
ordinary user, the repository must also belong to that user and group. An overlay
has these limits:

- Changes that others make to the workspace during the run may show in the copy.
  They stay out of the patch, unless the run edits the same file.
- Renaming a directory of the original fails with EXDEV. *mv* then copies the
  directory, but *git mv* and most other programs fail.
- An ordinary user cannot write files that belong to another owner or group.

## copy

In all other cases the files are copied. That also costs about a *cp -a* of the
repository, including ignored files. Reflinks are used if the file system has them,
as Btrfs and XFS do, and *$TMPDIR* is on the same one. Modification times are kept,
so *make* rebuilds nothing. git's objects are shared with the original, and the
model's git commands may update their times.

In the *namespaces* tier, tools find the copy at the workspace's own path. In the
*landlock* tier and with *--sandbox none*, the copy has another path, which results
show as ".". Absolute paths to the workspace, such as those in CMake's cache, then
still lead to the original. The *landlock* tier refuses writes to the original, but
*--sandbox none* does not. Python's virtual environments and editable installs do
lead to the copy, and git's *includeIf* is matched against the original's path.

# SEE ALSO

*agent-run*(1), *agent-render*(1), *agent-prove*(1), *agentpipe-sandbox*(7)
