agent-prove(1)

# NAME

agent-prove - find the smallest patch that passes a check without weakening it

# SYNOPSIS

*agent-prove* *--check* _COMMAND_ [_OPTION_]... _PATCH_...

# DESCRIPTION

*agent-prove* judges each _PATCH_ as *agent-run*(1) judges a model's work. It uses
no model, no key and no config file. Checks run in the sandbox, each time on a
fresh copy of the repository, so the workspace stays as it is.

A _PATCH_ is what *git apply* takes at the top of the repository, or *-* for stdin.
It applies to the files as they are now. git must be installed, but the workspace
need not be a repository.

The checks first run without any patch. Then, from the patch with the fewest added
and removed lines upwards:

. The checks must pass with the patch.
. If it changes, deletes or shadows files that define the checks, they must also
  pass with those as they were. _done.md_ in the manual says which files those are.
. They must not report fewer tests than before because the code exits early.
. With *--held-out*, they must pass with those tests too.

The name of the first patch that passes is printed. The reason for each rejection
is a line on stderr.

# OPTIONS

*--check* _COMMAND_
	Must pass with the patch. It is run by bash in the workspace. Repeatable.

*--held-out* _DIR_
	More tests, which are laid over the workspace for a last run of the checks.
	Earlier runs cannot read _DIR_, and the last one's output is not shown. _DIR_
	must not be in git, and on the landlock tier must lie outside the repository.

*--may-change* _PATH_|_GLOB_
	A patch may change this file of the check, or those in this directory. It
	starts at the workspace, and *\*\** stands for any directories. Repeatable.

*--must-fail-first*
	Reject every patch if the checks pass without one.

*--json*
	Judge every patch, and print a report in place of the name.

*--cwd* _DIR_, *--sandbox* _MODE_, *--writable* _PATH_, *--readable* _PATH_, *--hide* _PATH_, *--allow-host* _HOST_[:_PORT_], *--network*, *--env* _NAME_[=_VALUE_], *--tool-timeout* _D_, *--max-memory* _SIZE_
	As for a check in *agent-tools*(1). The run with held-out tests cannot write a
	*--writable* directory outside the repository, and gets empty caches in place of
	*GOCACHE* and the like.

*--help*, *--version*
	Print that, and exit.

# THE REPORT

It is one line of JSON, which _schemas/proof.json_ describes. *best* is the name or
null, *failed_before* says whether a check fails without a patch, and each entry of
*patches* has one of these as its *verdict*:

*unchanged*
	It passes, and changes no file that defines the checks.

*restored*
	It passes, also with its *files* as they were.

*conflict*
	It does not apply.

*passed_before*
	See *--must-fail-first*.

*check_fails*
	A check fails with it.

*tampered*
	A check fails once its *files* are as they were.

*ends_early*
	A check passes, but reports no tests where it had some, or fewer tests after the
	patch added a way to exit or skip. Not given if *--may-change* covers a change.

*held_out_fails*
	The held-out tests fail.

# COPIES

Copies are made as for *--scratch*. On the landlock tier a copy has another path. The
repository's path is then replaced in the checks, in symbolic links, in virtual
environments and in CMake's files, and *PYTHONPATH* leads an editable install to the
copy.

# EXIT STATUS

*0* if a patch passes, *1* if none does, *2* for a bad command line or an unreadable
patch, and *3* if there is no sandbox or no git. *agentpipe*(7) has the rest.

# EXAMPLE

```
git diff main...fix >fix.patch
agent-prove --check 'make test' --must-fail-first fix.patch
```

# SEE ALSO

*agent-run*(1), *agent-tools*(1), *agentpipe*(7)
