agent-prove(1)

# NAME

agent-prove - find the smallest patch that passes a check without weakening it

# SYNOPSIS

*agent-prove* *--check* _COMMAND_ [_OPTION_]... _PATCH_...

# DESCRIPTION

*agent-prove* checks each _PATCH_ in the way that *agent-run*(1) checks a model's
work. It uses no model, no key and no config file. The checks run in the sandbox,
each time on a new copy of the repository, so the workspace stays as it is.

A _PATCH_ is a file that *git apply* would take at the top of the repository, or *-*
for stdin. It may also be an mbox, whose mails are applied in turn and checked
together. It is applied to the files as they are now. git must be installed, but the
workspace need not be a repository.

The checks first run without any patch. Then the patches are tried, starting with
the one that adds and removes the fewest lines. A patch passes if all of these are
true:

. The checks pass with the patch.
. If the patch changes, deletes or shadows files that define the checks, the checks
  also pass with those files as they were. *agentpipe-checks*(7) says which files
  those are.
. The patch does not make the checks report fewer tests by exiting early.
. With *--held-out*, the checks also pass with those tests.

*agent-prove* prints the name of the first patch that passes. For each patch that it
rejects, it writes the reason on stderr.

# OPTIONS

*--check* _COMMAND_
	Require this command to pass with the patch. bash runs it in the workspace.
	The option may be repeated.

*--held-out* _DIR_
	Lay this directory of tests over the workspace for a last run of the checks.
	See HELD-OUT TESTS in *agentpipe-checks*(7).

*--may-change* _PATH_|_GLOB_
	Let a patch change this file, or the files in this directory, although they
	define a check. The path starts at the workspace, and *\*\** stands for any
	directories. The option may be repeated.

*--must-fail-first*
	Reject every patch if the checks pass without one.

*--json*
	Try every patch, and print a report in place of the name.

*--help*, *--version*
	Print a summary of the options, or the version.

These options apply to the checks as they do in *agent-tools*(1): *--cwd*,
*--sandbox*, *--writable*, *--readable*, *--hide*, *--allow-host*, *--network*,
*--env*, *--tool-timeout* and *--max-memory*.

# THE REPORT

The report is one line of JSON, which _schemas/proof.json_ describes. *best* is the
name of the patch that was chosen, or null. *failed_before* says whether a check
fails without a patch. Each entry of *patches* has one of these as its *verdict*:

*unchanged*
	The patch passes, and changes no file that defines the checks.

*restored*
	The patch passes, even with the entry's *files* as they were.

*conflict*
	The patch does not apply, or it changes a submodule's commit. The files of
	that commit are not in the patch, so they cannot be checked.

*passed_before*
	The checks pass without a patch, and *--must-fail-first* was given.

*check_fails*
	A check fails with the patch.

*tampered*
	A check fails once the entry's *files* are as they were.

*ends_early*
	A check passes, but it reports no tests where it had some, or it reports
	fewer tests and the patch added a way to exit or skip. This verdict is not
	given if *--may-change* covers one of the changes. See "Exiting early" in
	*agentpipe-checks*(7).

*held_out_fails*
	The held-out tests fail.

# COPIES

Copies are made as *agentpipe-scratch*(7) describes. In the *landlock* tier, a copy
has a different path from the repository. The repository's path is then replaced
with the copy's in the check commands, in symbolic links, in virtual environments
and in CMake's files. *PYTHONPATH* points an editable install to the copy.

# EXIT STATUS

The status is 0 if a patch passes, and 1 if none does. It is 2 for a bad command
line or an unreadable patch, and 3 if there is no sandbox or no git. *agentpipe*(7)
lists the other codes.

# EXAMPLE

```
git diff main...fix >fix.patch
agent-prove --check 'make test' --must-fail-first fix.patch
```

# SEE ALSO

*agent-run*(1), *agent-tools*(1), *agentpipe-checks*(7), *agentpipe*(7)
