"""Makes a random workspace, has a run wreck it, kills the run at a random moment, and undoes it.

Usage: python3 undo_property.py FIRST-SEED ROUNDS

It fails unless every file, and every byte of the repository, is then as it was. The one exception
is the file status that git caches in its index. Some rounds also kill the undo, or redo it.
"""

import contextlib
import hashlib
import json
import os
import random
import shlex
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import model_apis

NAMES = ["a", "b.txt", "c d", "-e", "é", "f\nf", "g\udcff", ".env", "x.log", "a.b", "a-b"]
DIRS = ["", "", "src/", "src/deep/", "src.d/", "logs/", "build/"]
MODES = [0o644, 0o644, 0o600, 0o755, 0o444, 0o640]
COMMANDS = [
    "rm -rf {0}",
    "rm -rf ./* .[!.]*",
    "rm -rf .git",
    "rm -rf .git && git init -q",
    "echo more >>{0}",
    ": >{0}",
    "touch -r {0} .time; printf X 1<>{0}; touch -r .time {0}; rm .time",
    "mv {0} {1}",
    "cp -a {0} {1}",
    "rm -rf {0}; mkdir -p {0}/in; echo new >{0}/in/new",
    "rm -rf {0}; ln -s {1} {0}",
    "rm -rf src; ln -s ../outside src",
    "rm -rf src; echo file >src",
    "chmod 000 {0}",
    "chmod -R a-w src",
    "mkdir -p new/empty; mkfifo new/pipe; chmod 500 new",
    "mkdir -p node_modules/p; echo code >node_modules/p/index.js",
    "for i in $(seq 200); do echo $i >many$i; done",
    "(while :; do echo again >>busy; sleep 0.01; done) & sleep 0.1; kill $!",
    "git reset -q --hard; git clean -qfdx",
    "git checkout -q -- .; git stash clear",
    "git add -A; git commit -qm more",
    "git stash -qu",
    "git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now",
    "git switch -qc other; git branch -D main",
    "find .git/objects -type f -exec chmod u+w {{}} + -exec truncate -s 0 {{}} +",
]
GIT = """
git init -qb main; printf '*.log\\n.env\\nlogs/\\n' >.gitignore; echo '*.txt text' >.gitattributes
git add -A; git commit -qm one; echo 1 >one; git add one; git commit -qm two
"""
GIT_EXTRAS = ["git gc -q", "echo 2 >one; git stash -q", "echo 3 >one; git add one", "git tag v1"]


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = sum(message["role"] == "tool" for message in request["messages"])
        reply = {"text": "Done."}
        if step < len(self.server.commands):
            reply = {"calls": [["run_command", {"command": self.server.commands[step]}]]}
        self.server.requests.release()
        with contextlib.suppress(OSError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(model_apis.stream(reply, step, self.path).encode())


def add_files(rng, work):
    for _ in range(rng.randrange(2, 12)):
        path = work / (rng.choice(DIRS) + rng.choice(NAMES))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if rng.random() < 0.15:
            path.symlink_to(rng.choice(["a", "missing", "src"]))
            continue
        text = rng.choice([b"", b"one\r\ntwo\r\n", b"no newline", rng.randbytes(300_000)])
        path.write_bytes(text + rng.choice([b"", str(rng.random()).encode()]))
        path.chmod(rng.choice(MODES))


def describe(top, shell):
    """Each path's mode and contents. A path that its owner cannot read has only its mode."""
    found = {}
    for directory, dirs, files in os.walk(top):
        for path in (Path(directory, name) for name in dirs + files):
            mode, contents = None, None
            with contextlib.suppress(PermissionError):
                mode = path.lstat().st_mode
                if path.name == "index" and path.parent.name == ".git":
                    name = shlex.quote(str(path))
                    contents = shell(f"cd ~/bare; GIT_INDEX_FILE={name} git ls-files -s").stdout
                elif stat.S_ISREG(mode):
                    contents = hashlib.sha256(path.read_bytes()).hexdigest()
                elif stat.S_ISLNK(mode):
                    contents = os.readlink(path)
            found[str(path.relative_to(top))] = mode, contents
    return found


def expect_same(actual, expected, when):
    differing = {path for path, _ in actual.items() ^ expected.items()}
    assert not differing, f"{when}: {sorted(differing)[:10]} differ"


def play(rng, server, root):
    work, home = root / "top/work", root / "home"
    for directory in work, home, root / "top/outside", work / "empty":
        directory.mkdir(parents=True)
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    sandbox = rng.choice(["landlock", "namespaces", "none"])
    environment = {name: os.environ[name] for name in os.environ if name.endswith("SAN_OPTIONS")}
    environment |= {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "TMPDIR": str(root),
        "AGENT_MODEL": "compat/scripted",
        "AGENT_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
    } | ({} if sandbox == "none" else {"AGENT_SANDBOX_TIER": sandbox})
    place = {"cwd": work, "env": environment}

    def shell(command):
        return subprocess.run(command, shell=True, capture_output=True, check=False, **place)

    def session(command):
        done = shell(f"agent-session {command}")
        assert done.returncode == 0, f"{command}: {done.stderr.decode(errors='replace')}"

    # A build directory in which git ignores every file would be left out.
    shell("git init -q --bare ~/bare; mkdir build; echo make >build/script")
    add_files(rng, work)
    if rng.random() < 0.85:
        shell("\n".join([GIT, *rng.sample(GIT_EXTRAS, rng.randrange(4))]))
        add_files(rng, work)
    before = describe(work.parent, shell)
    paths = [path[5:] for path in before if path.startswith("work/") and ".git/" not in path]
    paths = [shlex.quote(f"./{path}") for path in paths if "\udcff" not in path]
    commands = rng.sample(COMMANDS, rng.randrange(1, 5))
    # Without a sandbox, nothing would keep a command from writing through the link.
    commands = [each for each in commands if sandbox != "none" or "outside" not in each]
    scripts = [each.format(*rng.choices(paths, k=2)) for each in commands]
    for number, script in enumerate(scripts):
        (home / f"script{number}").write_text(script)
    server.commands = [f"sh {home}/script{number}" for number in range(len(scripts))]
    server.requests = threading.Semaphore(0)
    flags = ["--sandbox=none", "--permission=full"] if sandbox == "none" else ["--readable", home]
    flags += rng.choice([[], [], ["--no-session"], ["--journal", root / "journal"]])
    print(f"{sandbox} {flags} {scripts}", file=server.log)

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **place}
    with subprocess.Popen(
        ["agent-run", *flags], stdin=subprocess.PIPE, start_new_session=True, **quiet
    ) as run:
        run.stdin.write(b'{"type":"message","role":"user","content":"tidy up"}\n')
        run.stdin.close()
        assert server.requests.acquire(timeout=60), "the run never asked the model"
        for _ in range(rng.randrange(len(scripts) + 1)):
            while run.poll() is None and not server.requests.acquire(timeout=0.05):
                pass
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(rng.choice([0.02, 0.1, 0.3, 60]) * rng.random())
        if was_killed := run.returncode is None:
            os.killpg(run.pid, rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))

    if b"has a snapshot" in (said := shell("agent-session diff")).stderr or (
        b"has no snapshot" in said.stderr
    ):
        expect_same(describe(work.parent, shell), before, "without a snapshot")
        return "killed before its first write"
    assert said.returncode == 0, said.stderr
    after = describe(work.parent, shell)
    if rng.random() < 0.4:
        with subprocess.Popen(["agent-session", "undo"], **quiet) as undo:
            time.sleep(rng.random() * 0.03)
            undo.kill()
    session("undo")
    expect_same(describe(work.parent, shell), before, "after undo")
    if rng.random() < 0.4:
        session("redo")
        expect_same(describe(work.parent, shell), after, "after redo")
        session("undo")
        expect_same(describe(work.parent, shell), before, "after the second undo")
    return "changed nothing" if after == before else "killed" if was_killed else "ran to its end"


def main():
    first, rounds = map(int, sys.argv[1:])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    counts = {}
    for seed in range(first, first + rounds):
        with tempfile.TemporaryDirectory() as root, tempfile.TemporaryFile("w+") as server.log:
            try:
                ending = play(random.Random(seed), server, Path(root).resolve())
            except AssertionError as failure:
                server.log.seek(0)
                print(f"seed {seed}: {failure}\n{server.log.read()}", flush=True)
                ending = "failed"
        counts[ending] = counts.get(ending, 0) + 1
    print(counts)
    sys.exit("failed" in counts)


main()
