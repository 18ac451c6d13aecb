agentpipe-checks(7)

# NAME

agentpipe-checks - how a run decides that its job is done

# DESCRIPTION

The model says that it has finished by replying without a tool call. If that reply
is complete and not empty, the run exits with 0, unless you gave it a schema or a
check. The result's *verified* field lists the schemas and checks that passed.

Two kinds of reply are not accepted as the answer. If a reply holds a tool call
written as text, the model is asked once to go on. If a reply ends by announcing a
next step, the model is asked to go on, at most twice in a row. After that, the run
exits with 4.

When there is no *--check*, a model that answers after *write_file* or *edit_file*,
and has run no command since, is asked once to test its work and answer again. It is
not asked if it may run no command, has fewer than two steps left, or is near a
limit on spending.

# SCHEMAS

*agent-prompt --schema* and *agent-exec --output-schema* give a JSON Schema for one
turn's answer. The schema is checked against its metaschema, and is put in the
stream along with the files that it refers to. An invalid schema is exit 2, before
any request.

The answer may be bare JSON, or JSON in one code fence. agentpipe always validates
it against the whole schema, whatever the provider promises. Each error goes back to
the model with its JSON Pointer, up to *--max-fixes* times. Then the run exits with 4
(STRUCTURED_OUTPUT_INVALID). The result's *output* is the parsed value, with its
numbers as the model wrote them.

Some providers can enforce a schema while the model writes, but the model then
cannot call tools. So agentpipe asks for that only under *--no-tools*, and for the
first correction of an invalid answer. In all other requests the schema is only in
the prompt, and tools can be called. The same is true if the server refuses the
feature, or if the schema is outside the provider's subset; see
*agentpipe-providers*(7).

A model whose reply is enforced cannot decline, and under *--no-tools* it has no
*give_up* either. If the job may be impossible, give the schema a way to say so,
such as a *found* field.

# CHECKS

The model is told each *--check* command at the start. When it has answered, and the
answer matches any schema, every check runs in the sandbox. No call runs between the
checks and the result.

If a check fails, the model gets its output and the end of each earlier failure, and
goes on. After *--max-fixes* such attempts, the run exits with 1 (CHECK_FAILED). A
check that is killed, or that outlasts *--tool-timeout*, has failed. An empty
*--check*, as from an unset variable, is exit 2.

# PROVING A CHECK

A model could make a check pass by weakening it, for example by deleting the failing
test. So if the run changed, deleted or shadowed a file that defines the check, the
check runs a second time, on a copy that has those files as they were when the job
began. The model is told this rule at the start. A failure goes back to the model
like any other, and when no fixes are left, the run exits with 1 (CHECK_TAMPERED)
and names the files.

The changes are taken from the run's snapshot, so git and its ignore rules cannot
hide one. If no such file has changed, no copy is made. In the copy:

- Tests, their data and helpers, and the scripts that the check or its recipes run
  are as they were.
- The test runner's configuration is as it was, and new configuration files are
  removed. Examples are _conftest.py_, _pytest.ini_, _jest.config.js_, _.npmrc_,
  _.cargo/config.toml_, _build.rs_ and _.mvn_.
- New files that would be found ahead of the real ones are removed. Examples are
  _GNUmakefile_, _pytest.py_, _sitecustomize.py_ and _node_modules/.bin/node_.
- In files that have other purposes too, only the parts that define the check are
  restored. These are makefiles, _CMakeLists.txt_, _package.json_, _pyproject.toml_,
  _setup.cfg_, _Cargo.toml_, _go.mod_, _pom.xml_, Gradle's files, and Rust sources
  with inline tests.
- New tests are left out, unless the check fails for lack of them. A project that
  had no tests keeps the new ones and their configuration.
- An installed test runner is as it was. If its earlier state is not known, the work
  is rejected.
- Build products are made to look old, so that they are built again.

So the model can add tests, sources, targets and dependencies, and can make harmless
edits to old tests. _cmd/prove/conventions.json_ in the source has the full lists.
*--may-change* exempts files, for a job whose purpose is to change a test, or whose
check runs the very script that is to be fixed.

## Build products

A model could also forge a build product without changing any of those files. So
before each check, the products that the run has made or changed are given a
modification time in 1980, in the workspace itself. The check's own build then makes
them again.

Products that are used whatever their time are removed instead. These are
*\_\_pycache\_\_*, Cargo's test programs and fingerprints, and Maven's classes.
Products from before the run are left alone, and so are those of an earlier check
whose defining files were unchanged.

## Exiting early

The source might gain a call such as *os.\_exit(0)* or *pytest.skip*, or a Go *init*
function that exits. In that case, the number of tests that the runner reports is
compared with the number at the start, which costs two more runs of the check.
*agent-prove*(1) compares these numbers even without such a call. The exception is a
check that failed at the start and may print a number only when it fails, as
*go test* and *mvn -q* do.

## Under --scratch

The patch must pass by itself. If the model left something in the copy that the
patch does not hold, such as an ignored file, each check runs again on a new copy
with only the patch. Installed packages, such as _node_modules_ and _.venv_, are
carried over. The patch is proved on the files that the run saw, whatever others
have changed in the workspace meanwhile.

## What the result says

Each check in *verified* has a *proof* field with one of these values:

*unchanged*
	No file that defines the check changed, apart from those of *--may-change*.
	If one of those did, the entry has *"exemptions": true*, as it may with *restored*.

*restored*
	The check also passed with the files in its *restored* field as they were.

*unproved*
	The check passed, but it may have been weakened. The run had no snapshot to
	compare with, as with a *--tool-server*.

# HELD-OUT TESTS

A model can write code that special-cases the tests that it has read. With
*--held-out DIR*, once everything else has passed, the files of _DIR_ are laid over
a copy of the workspace and the checks run once more. So _DIR_ must have the
workspace's layout, and the check must find those tests by itself.

Tools and earlier checks cannot read _DIR_. The model learns only that the held-out
tests failed, and their output is not kept anywhere. That run of the checks cannot
write outside the copy, whatever *--writable* allows, and it gets empty caches in
place of *GOCACHE* and the like. If it passes, the check's entry in *verified* has
*"held_out": true*. If it still fails when no fixes are left, the run exits with 1
(CHECK_FAILED).

The run exits with 2 if _DIR_ cannot be hidden. That is so if the repository's git
holds it, or in the *landlock* tier if it lies anywhere in the repository. It is
also so with *--sandbox none*, a *--tool-server* or MCP servers.

# LIMITATIONS

A check runs the model's code in the same process as the tests, so some cheats
remain possible. _doc/done.md_ lists them under "What remains possible".

# SEE ALSO

*agent-run*(1), *agent-prove*(1), *agent-validate*(1), *agentpipe-sandbox*(7)
