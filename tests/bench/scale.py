"""tests/bench/scale runs this, in an empty workspace and a mount namespace."""

import json
import re
import ssl
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

from harness import MIB, Model, curl, medians, memory_below, misses, pipeline, report, timed

AGENTS, STEPS = 500, 10
ROLES = ["user", "assistant"]
# A copy of the system's CA directory and bundle, with our certificate in both, is laid over them.
TRUST = """
cd ~ && openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -days 1 \
    -subj /CN=bench -addext subjectAltName=IP:127.0.0.1 2>/dev/null
cp -rL /etc/ssl/certs . && cat certificate >>certs/ca-certificates.crt
cp certificate "certs/$(openssl x509 -noout -hash -in certificate).0"
mount --bind certs /etc/ssl/certs
"""
REPOSITORY = """
git init -q && mkdir src && seq 2000 | split -l 1 -a 3 - src/ && git add src
git -c user.name=b -c user.email=b@example.org commit -qm b && git gc -q
"""


def runs(command):
    return {"calls": [["run_command", {"command": command}]]}


def https():
    subprocess.run(["sh", "-ec", TRUST], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(Path.home() / "certificate", Path.home() / "key")
    url = Model(lambda _: {"text": "pong"}, tls).url
    ours, floor = medians(50, [partial(timed, pipeline(url)), partial(timed, curl(url))])
    report(
        "one answer over HTTPS / curl", ours / floor, most=1, note=f"{ours:.1f} / {floor:.1f} ms"
    )


def available_mib():
    return int(re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[1]) / 1024


def crowd():
    """The model holds back each agent's answer until all have made their last step."""
    subprocess.run(["sh", "-ec", REPOSITORY], check=True)
    before, weights = available_mib(), []
    barrier = threading.Barrier(
        AGENTS, lambda: weights.extend([*memory_below(), before - available_mib()]), timeout=280
    )

    def answer(request):
        messages = json.loads(request)["messages"]
        name, done = messages[1]["content"], sum(each["role"] == "tool" for each in messages)
        if done < STEPS:
            return runs(f"echo {done} >>{name}")
        barrier.wait()
        return {"text": name}

    url, started = Model(answer).url, time.monotonic()
    names = [f"agent{number}" for number in range(AGENTS)]
    agents = [
        subprocess.Popen(pipeline(url, task=f"-m {name}"), stdout=subprocess.PIPE, text=True)
        for name in names
    ]
    correct = sum(
        (agent.communicate()[0], agent.returncode) == (f"{name}\n", 0)
        and Path(name).read_text().split() == [str(step) for step in range(STEPS)]
        for name, agent in zip(names, agents, strict=True)
    )
    seconds, (pss, rss, taken) = time.monotonic() - started, weights
    report(f"{AGENTS} agents at once: correct", correct, least=AGENTS, note=f"in {seconds:.0f} s")
    note = f"RSS {rss * MIB / 1e9:.1f}; the machine had {taken * MIB / 1e9:.2f} less available"
    report(f"{AGENTS} agents at once: summed PSS, GB", pss * MIB / 1e9, most=3, note=note)


def grow(what, command_of, size):
    """Ten times the job may take ten times as much, and a fifth more for noise and the caches."""
    commands = [["/usr/bin/time", "-f%M", f"-o../{n}", *command_of(n)] for n in (size, size * 10)]
    small, large = medians(3, [partial(timed, command) for command in commands])
    report(f"ten times the {what}: time", large / small, most=12, note=f"{large:.0f} ms")
    small, large = (int(Path(f"../{n}").read_text()) / 1024 for n in (size, size * 10))
    report(f"ten times the {what}: peak RSS", large / small, most=12, note=f"{large:.0f} MiB")


def growth():
    def answer(request):
        wanted = re.search(rb'"content":"(print|say) (\d+)"', request[:8000])
        if wanted and wanted[1] == b"say":
            return {"text": "pong " * (int(wanted[2]) // 5)}
        if wanted and b'"role":"tool"' not in request:
            return runs(f"yes | head -c {int(wanted[2])}")
        return {"text": "pong"}

    def attached(size):
        Path(f"file{size}").write_text("a line of the attachment\n" * (size // 25))
        return pipeline(url, task=f"-m Read. --file file{size}")

    def continued(turns):
        said = [{"type": "message", "role": role, "content": "words " * 40} for role in ROLES]
        events = [*said * turns, {"type": "result", "status": "succeeded", "exit_code": 0}]
        Path(f"turns{turns}").write_text("".join(json.dumps(event) + "\n" for event in events))
        task = f"--after turns{turns} -m More."
        subprocess.run(pipeline(url, f"--session s{turns}", task), check=True, capture_output=True)
        return pipeline(url, f"--session s{turns}")

    url = Model(answer).url
    grow("output of a command", lambda size: pipeline(url, task=f"-m 'print {size}'"), 20 * MIB)
    grow("reply", lambda size: pipeline(url, task=f"-m 'say {size}'"), MIB)
    grow("attachment", attached, 5 * MIB)
    grow("session", continued, 2000)


https()
growth()
crowd()
sys.exit(bool(misses))
