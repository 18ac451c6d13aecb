"""Runs the pipeline under seeded faults, and then again without, to resume it.

Usage: unshare --map-root-user --mount python3 soak.py FIRST-SEED RUNS

It fails on a false success, a hang, a process that survives, or a journal that does not resume.
"""

import collections
import contextlib
import ctypes
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import model_apis

FILES = ["a", "b", "c"]
ANSWER = "all three are written"
PROVIDERS = ["compat", "openai", "anthropic", "gemini"]
STAGES = ["agent-prompt", "agent-run", "agent-render", "agent-tools", "a worker or command"]
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP]
DISK_PAGES = 32
PATIENCE = 60
PR_SET_CHILD_SUBREAPER = 36


class Model(BaseHTTPRequestHandler):
    """Writes each file that no result reports as written, leaving a job behind each time."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        left = [name for name in FILES if f"wrote-{name}" not in request]
        reply = {"text": ANSWER}
        if left:
            command = f"setsid sleep 600 &>/dev/null & echo 1 >{left[0]} && echo wrote'-'{left[0]}"
            reply = {"calls": [["run_command", {"command": command}]]}
        body = model_apis.stream(reply, next(self.server.steps), self.path).encode()
        cut = self.server.cuts.pop() if self.server.cuts else None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(body if cut is None else body[: int(len(body) * cut)])


class Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        pass


def descendants(pid="self"):
    found = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in (task / "children").read_text().split():
                found += [int(child), *descendants(child)]
    return found


class Pipeline:
    """The three stages, with this script between the last two so that it can count the events."""

    def __init__(self, disk, provider, errors):
        def start(*command, stdin):
            return subprocess.Popen(
                command, stdin=stdin, stdout=subprocess.PIPE, stderr=errors, cwd=disk / "work"
            )

        self.prompt = start("agent-prompt", "-m", "Write them.", stdin=subprocess.DEVNULL)
        self.run = start(
            *("agent-run", "--model", f"{provider}/m", "--journal", disk / "journal"),
            *("--retries=0", "--check", f"cat {' '.join(FILES)}"),
            stdin=self.prompt.stdout,
        )
        self.prompt.stdout.close()
        self.render = start("agent-render", "-o", disk / "answer", stdin=subprocess.PIPE)
        self.stages = [self.prompt, self.run, self.render]

    def relay(self, most=None):
        with contextlib.suppress(BrokenPipeError):
            while most != 0 and (line := self.run.stdout.readline()):
                os.write(self.render.stdin.fileno(), line)
                most = most and most - 1

    def signal(self, stage, number, chance):
        below = descendants(self.run.pid)
        pids = [[each.pid] for each in self.stages] + [below[:1], below[1:]]
        with contextlib.suppress(ProcessLookupError, IndexError):
            os.kill(chance.choice(pids[STAGES.index(stage)]), number)

    def finish(self):
        """Returns the exit code that a plain sh would."""
        for pipe in self.run.stdout, self.render.stdin, self.render.stdout:
            pipe.close()
        return [stage.wait() for stage in self.stages][-1]


def await_orphans():
    """As a subreaper, we inherit whatever the pipeline leaves behind."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def fill(disk, free_pages):
    status = os.statvfs(disk)
    (disk / "filler").write_bytes(b"x" * status.f_bsize * (status.f_bavail - free_pages))


def run_with_fault(chance, server, disk, provider, errors):
    fault = chance.choice(["cut connection", "full disk", "closed pipe", *STAGES])
    if fault == "cut connection":
        server.cuts = [chance.random()] + [None] * chance.randrange(len(FILES) + 1)
    pipeline = Pipeline(disk, provider, errors)
    # By the run's progress and not the clock alone, so that any machine hits every phase.
    pipeline.relay(0 if fault == "agent-prompt" else chance.randrange(24))
    time.sleep(chance.random() * 0.002)
    if fault in STAGES:
        pipeline.signal(fault, chance.choice(SIGNALS), chance)
    if fault == "full disk":
        with contextlib.suppress(OSError):
            fill(disk, chance.randrange(3))
    if fault != "closed pipe":
        pipeline.relay()
    exit_code = pipeline.finish()
    server.cuts = []
    (disk / "filler").unlink(missing_ok=True)
    return fault, exit_code


def check_outcome(disk, exit_code):
    await_orphans()
    if exit_code == 0 or (disk / "answer").exists():
        assert (disk / "answer").read_text() == ANSWER + "\n", "a false answer"
        assert all((disk / "work" / name).read_text() == "1\n" for name in FILES), "work is missing"


def soak(seed, server, disk, errors):
    chance = random.Random(seed)
    provider = chance.choice(PROVIDERS)
    os.environ["AGENT_SANDBOX_TIER"] = chance.choice(["namespaces", "landlock"])
    (disk / "work").mkdir()
    fault, exit_code = run_with_fault(chance, server, disk, provider, errors)
    check_outcome(disk, exit_code)
    pipeline = Pipeline(disk, provider, errors)
    pipeline.relay()
    assert pipeline.finish() == 0, f"no resuming after {fault}"
    check_outcome(disk, 0)
    stored = [json.loads(line) for line in (disk / "journal").read_bytes().splitlines()]
    results = [event["content"] for event in stored if event["type"] == "tool_result"]
    assert sum("wrote-" in content for content in results) == len(FILES), (
        "a step was lost or redone"
    )
    return fault, exit_code


def give_up(*_):
    left = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants()}
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    raise TimeoutError(f"these hang or survive: {left}")


def main(first_seed, runs):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGALRM, give_up)
    server = Server(("127.0.0.1", 0), Model)
    server.cuts, server.steps = [], iter(range(1, 1 << 30))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["AGENT_BASE_URL"] = f"http://127.0.0.1:{server.server_address[1]}/v1"
    os.environ["AGENT_API_KEY"] = "dummy"
    tally = collections.defaultdict(collections.Counter)
    disk = Path(tempfile.mkdtemp())
    for seed in range(first_seed, first_seed + runs):
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"nr_blocks={DISK_PAGES}", "disk", disk])
        assert os.path.ismount(disk)
        signal.alarm(PATIENCE)
        with tempfile.TemporaryFile("w+") as errors:
            try:
                fault, exit_code = soak(seed, server, disk, errors)
            except BaseException:
                errors.seek(0)
                print(f"seed {seed} failed; its runs said:\n{errors.read()}")
                raise
        tally[fault][exit_code] += 1
        subprocess.run(["umount", disk], check=True)
    shutil.rmtree(disk)
    for fault, codes in sorted(tally.items()):
        print(f"{fault}:", ", ".join(f"{n} exit {code}" for code, n in sorted(codes.items())))
    assert any(set(codes) != {0} for codes in tally.values()), "no fault had any effect"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
