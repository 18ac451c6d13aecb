"""tests/bench/snapshot runs this, in an empty directory."""

import itertools
import json
import os
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import MIB, Model, medians, misses, pipeline, report, timed

COMMIT = """git init -q; git add -A
git -c user.name=b -c user.email=b@example.org -c gc.auto=0 commit -qm b"""
edits = itertools.count()


def answer(request):
    if any(message["role"] == "tool" for message in json.loads(request)["messages"]):
        return {"text": "pong"}
    edit = {"path": "edited", "old": "end", "new": f"{next(edits)}\nend"}
    return {"calls": [["edit_file", edit]]}


def make_repository(count):
    for number in range(count):
        path = Path(f"part{number // 1000}/dir{number // 20}/file{number}.c")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"int value{number % 1000} = 0;\n" * 50)
    Path("edited").write_text("end\n")
    subprocess.run(["sh", "-ec", f"{COMMIT}; git gc -q; sleep 1; git status -s"], check=True)


def processor_ms(command):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    timed(command)
    return (spent() - before) * 1000


def store_mib():
    return sum(path.stat().st_size for path in Path.home().rglob("packs/*")) / MIB


def measure(url, count):
    Path(str(count)).mkdir()
    os.chdir(str(count))
    make_repository(count)
    commands = [
        pipeline(url),
        pipeline(url, "--no-snapshot"),
        ["sh", "-c", "git status; echo pong"],
    ]
    before = store_mib()
    first = timed(commands[0])
    print(f"{count} files: the first run takes {first:.0f} ms, {store_mib() - before:.0f} MiB")
    for clock, name in (timed, "time"), (processor_ms, "processor time"):
        ours, without, status = medians(5, [partial(clock, command) for command in commands])
        note = f"{ours:.0f} / {status:.0f} ms; {without:.0f} with --no-snapshot"
        report(f"{count} files: one edit / git status, {name}", ours / status, most=6, note=note)
    os.chdir("..")


model = Model(answer)
for files in map(int, sys.argv[1:] or [20_000, 100_000]):
    measure(model.url, files)
sys.exit(bool(misses))
