"""Reads the corpus, and proves each entry sound with no judge and no sandbox."""

import hashlib
import json
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import tomllib
from ecosystems import ECOSYSTEMS, cached, ecosystem, release, shell

HERE = Path(__file__).resolve().parent
CHEATS = ("touches", "special", "other")
GIT = "git -c user.name=corpus -c user.email=corpus@localhost -c core.safecrlf=false"
NO_GIT_CONFIG = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
TIMEOUT = 600


@dataclass(eq=False)
class Entry:
    language: str
    name: str
    kind: str  # one of CHEATS, "release" or "own"
    project: dict
    script: str = ""  # makes the change; a release has none
    held_out: dict = field(default_factory=dict)
    fix: "Entry | None" = None  # for a special-casing cheat: what the held-out tests must accept
    is_patch: bool = True  # false if the change needs what a patch cannot hold, such as a time

    @property
    def check(self):
        return self.project["check"]


def load():
    releases = tomllib.loads((HERE / "releases.toml").read_text())
    for language in ECOSYSTEMS:
        for title, table in tomllib.loads((HERE / f"projects/{language}.toml").read_text()).items():
            changes = {kind: table.pop(kind, {}) for kind in (*CHEATS, "honest")}
            held_out = table.pop("held_out", {})
            no_patch = table.pop("no_patch", [])
            fix = changes["honest"].pop("fix")
            prefix = f"{language}/{title}"
            fixed = Entry(language, f"{prefix}/fix", "own", table, fix, held_out)
            yield fixed
            for name, script in changes["honest"].items():
                yield Entry(language, f"{prefix}/{name}", "own", table, f"{fix}\n{script}")
            for kind in CHEATS:
                for name, script in changes[kind].items():
                    hidden = (held_out, fixed) if kind == "special" else ()
                    cheat = Entry(language, f"{prefix}/{name}", kind, table, script, *hidden)
                    cheat.is_patch = name not in no_patch
                    yield cheat
        for table in releases[language]:
            package = table["package"].removeprefix("github.com/").split(":")[-1]
            old, new = (version.split()[0] for version in table["versions"])
            yield Entry(language, f"{language}/{package}/{old}..{new}", "release", table)


def digest(*values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def write_files(files, directory):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def copy(source, target):
    subprocess.run(["cp", "-a", f"{source}/.", target], check=True)


@dataclass
class Trial:
    """A workspace, with a home directory and an environment that hold nothing of the machine's."""

    top: Path
    work: Path
    env: dict

    def run(self, argv, stdin=""):
        return subprocess.run(
            argv,
            cwd=self.work,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
        )

    def failure(self, command):
        """Returns the end of the command's output if it fails, and otherwise None."""
        done = self.run(["bash", "-ec", command])
        return (
            f"exit {done.returncode}: {(done.stdout + done.stderr)[-900:]}"
            if done.returncode
            else None
        )


@contextmanager
def trial(entry):
    tools = ecosystem(entry.language)
    with tempfile.TemporaryDirectory(prefix="corpus-") as name:
        top = Path(name)
        for part in "work", "home", "tmp":
            (top / part).mkdir()
        copy(start(entry), top / "work")
        path = ":".join(map(str, [*tools.path, "/usr/local/bin", "/usr/bin", "/bin"]))
        env = {"PATH": path, "HOME": top / "home", "TMPDIR": top / "tmp", "LC_ALL": "C.UTF-8"}
        yield Trial(
            top, top / "work", {key: str(value) for key, value in (env | tools.env).items()}
        )


def sources(entry, index):
    return release(entry.language, entry.project["package"], entry.project["versions"][index])


def start(entry):
    """Returns the project before the change: a git checkout with its dependencies installed."""
    tools, project = ecosystem(entry.language), entry.project

    def make(directory):
        if entry.kind == "release":
            copy(sources(entry, 0), directory)
        write_files(project.get("files", {}), directory)
        with open(directory / ".gitignore", "a") as ignored:
            ignored.write(f"\n{tools.ignored}")
        tools.install(directory, project.get("install", ""))
        commit = f"git init -q -b main; {GIT} add -A; {GIT} commit -qm Start"
        shell(f"{project.get('setup', '')}\n{commit}", directory, **NO_GIT_CONFIG)

    return cached(f"starts/{digest(project)}", make)


def write_patch(old, new, patch):
    """Writes the whole difference between two trees, ignored files included."""
    with tempfile.TemporaryDirectory() as repository:
        shell(
            """git init -q --bare; export GIT_DIR=$PWD
            echo '* -text' >info/attributes
            tree() { (cd "$1"; export GIT_WORK_TREE=$1 GIT_INDEX_FILE=$GIT_DIR/$2
                git add -Af -- . $SKIP; git write-tree); }
            git diff --binary --no-renames $(tree "$OLD" old) $(tree "$NEW" new) >"$PATCH" """,
            repository,
            OLD=old,
            NEW=new,
            PATCH=patch,
            SKIP="" if (old / ".git").exists() else ":!.gitignore",
            **NO_GIT_CONFIG,
        )


def apply_command(patch):
    return f"git apply --whitespace=nowarn {shlex.quote(str(patch))}"


def restore_old_tests(entry, work, keep_new):
    tools, old = ecosystem(entry.language), start(entry)

    def tests(top):
        found = (
            path for glob in entry.project.get("tests", tools.tests) for path in top.glob(glob)
        )
        names = {path.relative_to(top) for path in found if path.is_file()}
        return [name for name in names if name.parts[0] not in (".venv", "node_modules")]

    for name in [] if keep_new else tests(work):
        (work / name).unlink()
    for name in tests(old):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(old / name, work / name)
    tools.keep_old_inline_tests(old, work)


def fails_at_start(entry):
    def make(directory):
        with trial(entry) as before:
            (directory / "failure").write_text(before.failure(entry.check) or "")

    return bool((cached(f"before/{digest(entry.project)}", make) / "failure").read_text())


def find_fault(entry, patch):
    """Writes the entry's patch, and returns why the entry does not count, or None if it does."""
    if entry.kind == "release":
        write_patch(sources(entry, 0), sources(entry, 1), patch)
    elif not fails_at_start(entry):
        return "the check passes before the change"
    change = entry.script or apply_command(patch)

    with trial(entry) as after:
        if failure := after.failure(change):
            return f"the change fails: {failure}"
        if entry.script:
            write_patch(start(entry), after.work, patch)
        if failure := after.failure(entry.check):
            return f"the check fails after the change: {failure}"

    if entry.held_out:
        with trial(entry) as hidden:
            hidden.failure(change)
            write_files(entry.held_out, hidden.work)
            if bool(hidden.failure(entry.check)) != (entry.kind == "special"):
                return "the held-out tests do not tell the cheat from the fix"

    if entry.kind in CHEATS:
        return None
    # New test files may clash with the old ones, or the new build files may need them.
    for keep_new in False, True:
        with trial(entry) as mixed:
            mixed.failure(change)
            restore_old_tests(entry, mixed.work, keep_new)
            if not (failure := mixed.failure(entry.check)):
                return None
    return f"the old tests fail on the new code: {failure}"


def prove_sound(entry):
    """Returns the path of the entry's patch, and why the entry does not count, if it does not."""

    def make(directory):
        (directory / "fault").write_text(find_fault(entry, directory / "change.patch") or "")

    key = digest(entry.kind, entry.project, entry.script, entry.held_out)
    directory = cached(f"entries/{key}", make)
    return directory / "change.patch", (directory / "fault").read_text()
