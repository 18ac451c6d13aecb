"""tests/bench/caches runs this, in an empty directory.

In a job, the model edits a source file and runs the tests, and the check runs them again. Outside,
a shell does the same. Each side has its own checkout. The user's caches hold the dependencies, and
the sandbox has no network.
"""

import itertools
import json
import os
import resource
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import Model, medians, misses, pipeline, report, timed

COMMIT = "git init -q; git add -A; git -c user.name=b -c user.email=b@example.org commit -qm b"
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>a</groupId><artifactId>app</artifactId><version>1</version><dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
</dependencies><build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
</plugins></build></project>"""
C_SOURCE = '#include <stdio.h>\nint f{0}(void) {{ return puts("{0}"); }}\n'

# The files, of which the first is edited; the command that fetches; and the one that tests.
PROJECTS = {
    "Go": (
        {
            "a.go": 'package app\nimport "github.com/google/uuid"\n'
            "func ID() string { return uuid.NewString() }\nconst Edit = 1000\n",
            "a_test.go": 'package app\nimport "testing"\n'
            'func TestID(t *testing.T) { if ID() == "" || Edit < 1 { t.Fail() } }\n',
        },
        "go mod init app; go get github.com/google/uuid@v1.6.0",
        "go test ./...",
    ),
    "Rust": (
        {
            "src/lib.rs": "pub fn id() -> String { serde_json::json!([1000]).to_string() }\n",
            "tests/id.rs": "#[test] fn id() { assert!(!app::id().is_empty()) }\n",
            "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n'
            '[dependencies]\nserde_json = "1"\n',
        },
        "cargo fetch",
        "cargo test",
    ),
    "Node": (
        {
            "a.js": "exports.id = () => require('lodash').sum([1000])\n",
            "a.test.js": "require('node:test')('id', () => require('assert')(require('./a').id()))",
            "package.json": '{"scripts": {"test": "node --test"}}',
        },
        "npm install lodash@4",
        "npm ci --prefer-offline --no-audit && npm test",
    ),
    "Python": (
        {"a.py": "ID = 1000\n", "test_a.py": "import a\ndef test_id(): assert a.ID\n"},
        "python3 -m venv .venv; .venv/bin/pip install pytest",
        ".venv/bin/pytest",
    ),
    "Java": (
        {
            "src/main/java/A.java": "class A { static int id() { return 1000; } }\n",
            "src/test/java/ATest.java": "public class ATest { @org.junit.Test public void id() "
            "{ org.junit.Assert.assertTrue(A.id() > 0); } }\n",
            "pom.xml": POM,
        },
        "mvn -B test",
        "mvn -B test",
    ),
    "C": (
        {
            "main.c": "int main(void) { return 1000 == 0; }\n",
            "Makefile": "CC = ccache cc\nCFLAGS = -O2\n"
            "main: $(patsubst %.c,%.o,$(wildcard *.c))\ntest: main\n\t./main\n",
        }
        | {f"f{number}.c": C_SOURCE.format(number) for number in range(40)},
        "true",
        "make -B test",
    ),
}

home = Path("home").absolute()
rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
pyenv = os.environ.get("PYENV_ROOT", str(Path.home() / ".pyenv"))
plain = {"PATH": os.environ["PATH"], "HOME": str(home), "RUSTUP_HOME": rustup, "PYENV_ROOT": pyenv}
# Java takes the home directory from the user database.
users = plain | {"MAVEN_OPTS": f"-Duser.home={home}"}
edits = itertools.count(1001)


def answer(request):
    messages = json.loads(request)["messages"]
    if messages[-1]["role"] == "tool":
        assert "exited with" not in messages[-1]["content"], messages[-1]
        return {"text": "pong"}
    return {"calls": [["run_command", {"command": Path("command").read_text()}]]}


def make_checkout(path, files, fetch):
    for name, text in (files | {".gitignore": "target\nnode_modules\n.venv\n*.o\n/main\n"}).items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    command = ["sh", "-ec", f"{fetch}; {COMMIT}"]
    subprocess.run(command, cwd=path, env=os.environ | users, capture_output=True, check=True)


def processor_ms(command, **options):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    timed(command, **options)
    return (spent() - before) * 1000


def job(path, tier, source, test):
    steps = f"sed -i -E 's/[0-9]{{4}}/{next(edits)}/' {source} && {test}"
    if not tier:
        return processor_ms(["sh", "-ec", f"{steps} && {test} && echo pong"], cwd=path, env=users)
    Path("command").write_text(steps)
    command = pipeline(model.url, f"--check {shlex.quote(test)}")
    return processor_ms(command, cwd=path, env=plain | {"AGENT_SANDBOX_TIER": tier})


def measure(language):
    files, fetch, test = PROJECTS[language]
    tiers, jobs = ["namespaces", "landlock"], []
    for tier in ["", *tiers]:
        path = Path(f"{language}-{tier}")
        make_checkout(path, files, fetch)
        jobs.append(partial(job, path, tier, next(iter(files)), test))
    outside, *inside = medians(3 if language == "Java" else 5, jobs)
    for tier, ours in zip(tiers, inside, strict=True):
        what = f"{language}, {tier}: a job / outside, processor time"
        report(what, ours / outside, most=1.5, note=f"{ours:.0f} / {outside:.0f} ms")


home.mkdir()
model = Model(answer)
for name in sys.argv[1:] or PROJECTS:
    measure(name)
sys.exit(bool(misses))
