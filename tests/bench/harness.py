"""What the benchmarks in Python share: a model for any API, clocks, and the memory of a tree."""

import contextlib
import itertools
import json
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import model_apis  # noqa: E402
import model_server  # noqa: E402

MIB = 1 << 20
misses = []


class Handler(model_server.Handler):
    def parse_request(self):
        self.arrived = time.perf_counter()
        return super().parse_request()

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        reply = self.server.answer(request)
        body = model_apis.stream(reply, next(self.server.steps), self.path).encode()
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}"
        self.server.busy_seconds += time.perf_counter() - self.arrived
        self.wfile.write(f"{head}\r\n\r\n".encode() + body)


class Model(model_server.Server):
    """Replies at once with answer(request), which gives a reply of tests/model_server.py."""

    request_queue_size = 1024
    daemon_threads = True
    busy_seconds = 0  # from each request's first line to its reply

    def __init__(self, answer, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.steps, self.connections = itertools.count(1), itertools.count(1)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_address[1]}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, daemon=True).start()


def pipeline(url, flags="", task="-m 'Say pong.'"):
    run = f"agent-run --model compat/instant --base-url {url}/v1 {flags}"
    return ["sh", "-c", f"agent-prompt {task} | {run} | agent-render"]


def curl(url):
    body = json.dumps({"messages": [{"role": "user", "content": "x" * 3000}]})
    return ["curl", "-fsS", "--json", body, f"{url}/v1/chat/completions"]


def timed(command, **options):
    """In ms. Only a run that prints the model's word counts."""
    started = time.perf_counter()
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **options)
    elapsed = time.perf_counter() - started
    assert ran.returncode == 0 and b"pong" in ran.stdout, (command, ran.stdout, ran.stderr)
    return elapsed * 1000


def medians(rounds, jobs):
    """The jobs take turns, to share any noise, after a round that warms the caches."""
    times = [[job() for job in jobs] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def memory_below(pid="self"):
    """The summed PSS and RSS of a process's descendants, in MiB."""
    pss = rss = 0
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                lines = Path(f"/proc/{child}/smaps_rollup").read_text().splitlines()[1:]
                kib = {line.split()[0]: int(line.split()[1]) for line in lines}
                below = memory_below(child)
                pss += kib.get("Pss:", 0) / 1024 + below[0]
                rss += kib.get("Rss:", 0) / 1024 + below[1]
    return pss, rss


def report(what, value, most=None, least=None, note=""):
    is_missed = value > most if least is None else value < least
    target = f"at most {most}" if least is None else f"at least {least}"
    print(f"{what:56} {value:8.2f} ({target}) {note}{'  MISSED' * is_missed}", flush=True)
    if is_missed:
        misses.append(what)
