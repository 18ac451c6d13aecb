agentpipe-undo(7)

# NAME

agentpipe-undo - what a snapshot holds, and what an undo restores

# DESCRIPTION

Before a turn's first tool call that can write, the workspace is copied to a
snapshot. However the run ends, *agent-session*(1) can then show its changes and
undo them.

A run with *--no-session* has a snapshot too. *--no-snapshot* turns snapshots off.
Read-only runs and runs with *--scratch* need none.

# WHAT A SNAPSHOT HOLDS

A snapshot holds every file, link and directory, whether git tracks or ignores it,
with its mode, owner, ACL and extended attributes. Files are stored byte for byte,
so LFS and line-ending filters make no difference.

It also holds the git repository: the objects, refs, index, stash and config,
those of submodules, and the main repository of a linked worktree. Snapshots work
without a repository too, and do not need git.

A directory outside the workspace is in the snapshot if *--readable* and
*--writable* both name it, in the same words. That is how *agent-acp*(1) grants an
editor's additional directories.

The run's own files, such as its journal, and the paths of *--hide* are neither
stored nor compared. The *snapshot* event lists everything else that was left out
in *left_out*, with one of these reasons:

*generated*
	A dependency or build directory in which git ignores every file. Examples are
	_node_modules_, _build_, _target_, and a directory with a _CACHEDIR.TAG_ or
	_pyvenv.cfg_. Outside a repository, only directories that cannot be your own work
	are left out.

*size*
	A file above 1 GiB, or an ignored file above 100 MiB. Once the snapshot holds
	2 GiB, ignored files above 256 KiB are left out too.

*unreadable*
	A file that you cannot read, or that is more than 256 directories deep.

The event's *gaps* say what else an undo may not restore:

*snapshot*
	No snapshot could be made, for example because the disk is full. The run warns,
	and continues.

*linked_objects*
	Git's objects beyond the first GiB are stored as hard links. They survive
	deletion, but not truncation.

*outside_workspace*
	Tools can also write outside the snapshot, because of *--writable* or
	*--sandbox none*.

# WHAT A RUN REPORTS

At the end of a turn, the files are compared with the snapshot. The result's
*changes* therefore include what commands did, even if the run failed.
*left_out_changed* and *left_out_deleted* name the changed paths that the snapshot
left out. *repository_changed* says that files in _.git_ changed.

*discarded*, and a line on stderr, report work that the run destroyed. That is a
deleted repository or store of LFS objects, a commit that no branch, tag or stash
reaches any more, or a file whose uncommitted contents were deleted, reverted,
emptied or wholly replaced. The same holds in submodules.

A resumed run takes a new snapshot, but its turn still counts as one turn, both
here and for an undo. What you changed between the invocations is not part of it.

# WHAT AN UNDO DOES

An undo touches only what the run changed. Restored files get the current time, so
that *make* rebuilds what depends on them. Files that were hard links to each other
come back as separate copies.

- A file that has changed since the run is named and left as it is, and the exit
  code is 1. *--force* restores that file too.
- If both you and the run changed the same file in _.git_, for example by committing
  on the same branch, the repository's refs and index are left as they are. The
  objects that the run added are kept whenever the repository has changed since.
- If another worktree of the repository was used during the run, its branch, index
  and submodules are left as they are, even with *--force*. Other refs that changed,
  such as the stash, may then be anyone's, and need *--force*.
- In a directory that the snapshot left out, the run's new files are removed. To get
  back the other files, install or build them again.
- If another run worked on the same files at the same time, the changes of the two
  cannot be told apart. The undo lists the files, and needs *--force*.

If a run is killed, the process that took the snapshot waits for the run's tools
to end, and records the files as they are then. If that process was killed too,
the undo lists everything that differs from the snapshot, and needs *--force*.

An undo first stores what it will replace, so *redo* can reverse it, even after
*--force*. If an undo or a redo is interrupted, run it again.

# FILES

_$XDG_STATE_HOME/agentpipe/snapshots_
	The store, which only you can read. Runs in the same directory share the files
	that have not changed, so only the first run copies everything. Large files are
	stored as reflinks where the file system has them.

	When a run ends, it removes the snapshots that are older than 30 days. While the
	store is above 5 GiB it also removes the oldest others, except those of the last
	hour. *agent-session prune --older-than* removes snapshots sooner.

_/var/tmp/agentpipe-UID-DIGEST_
	A private store that is used instead if tools could write to the state directory,
	for example because it is in the workspace.

# SEE ALSO

*agent-session*(1), *agent-run*(1), *agentpipe-sessions*(7)
