#!/usr/bin/env python3
"""Gives small tasks to agents, and judges their work by checks that they never see.

The model is that of AGENT_MODEL, AGENT_BASE_URL and AGENT_API_KEY. See doc/evaluation.md.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from meter import Limits, Meter
from task import Task, box

URL = "http://127.0.0.1:8080/v1"
# Loopback inside the box leads to the meter's socket, and nowhere else.
RELAY = """
socat TCP-LISTEN:8080,bind=127.0.0.1,fork UNIX-CONNECT:/run/meter &
until grep -q :1F90 /proc/net/tcp; do sleep 0.01; done
"""
AGENTPIPE = f"""
agent-prompt -m "$1" | agent-run --model compat/model --base-url {URL} --max-steps "$2" FLAGS |
    agent-render --format pretty
"""
PI_PROVIDER = {
    "baseUrl": URL,
    "api": "openai-completions",
    "apiKey": "dummy",
    "models": [{"id": "model"}],
}
# pi's JSON mode exits 0 after any failure, so its text mode is the fair one.
PI = f"""
mkdir -p ~/.pi/agent
echo '{json.dumps({"providers": {"meter": PI_PROVIDER}})}' >~/.pi/agent/models.json
PI_OFFLINE=1 PI_TELEMETRY=0 PI_SKIP_VERSION_CHECK=1 pi -p --no-session --model meter/model "$1"
"""
AGENTS = {
    "agentpipe": AGENTPIPE.replace("FLAGS", ""),
    "agentpipe-check": AGENTPIPE.replace("FLAGS", '--check "$3"'),
    "pi": PI,
}


@dataclass
class Outcome:
    agent: str
    task: str
    exit_code: int
    is_solved: bool
    steps: int
    tokens: int
    seconds: float


def passes(script: str, workspace: Path) -> bool:
    command = box(workspace, "timeout", "60", "sh", "-ec", script)
    return subprocess.run(command, capture_output=True).returncode == 0


def expose(prefix: Path) -> list[str]:
    """Flags for the box that bring in an installed agent, with the node that it may link to."""
    parts = [prefix / "bin", prefix / "lib", prefix / "node_modules"]
    parts.append((prefix / "bin/node").resolve().parent.parent if parts[2].exists() else parts[0])
    binds = [str(word) for part in parts for word in ("--ro-bind-try", part, part)]
    return [*binds, "--setenv", "PATH", f"{prefix}/bin:/usr/bin:/bin"]


def attempt(agent: str, task: Task, prefix: Path, limits: Limits, log: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as folder, Meter(Path(folder, "meter"), limits) as meter:
        workspace = Path(folder, "project")
        task.lay_out(workspace)
        threading.Thread(target=meter.serve_forever, daemon=True).start()
        command = box(
            workspace,
            *expose(prefix),
            *("--bind", Path(folder, "meter"), "/run/meter"),
            *("timeout", "30m", "sh", "-c", RELAY + AGENTS[agent], "sh"),
            *(task.prompt, str(limits.steps), task.check),
        )
        started = time.monotonic()
        with log.open("wb") as out:
            ran = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
        seconds = round(time.monotonic() - started, 1)
        meter.shutdown()
        # The limit is ours, so what an agent makes of our refusal is not held against it.
        exit_code = 7 if meter.is_spent else ran.returncode
        is_solved = passes(task.hidden, workspace)
        return Outcome(agent, task.name, exit_code, is_solved, meter.steps, meter.tokens, seconds)


def is_sound(task: Task) -> bool:
    """Whether both checks fail at first, and pass on the task's own solution."""
    with tempfile.TemporaryDirectory() as folder:
        verdicts = []
        for solution in ("true", task.solution):
            for check in (task.check, task.hidden):
                workspace = Path(tempfile.mkdtemp(dir=folder))
                task.lay_out(workspace)
                verdicts.append(passes(solution, workspace) and passes(check, workspace))
    if verdicts != [False, False, True, True]:
        print(f"{task.name}: before and after its solution, the checks gave {verdicts}")
    return verdicts == [False, False, True, True]


def print_table(outcomes: list[Outcome]) -> None:
    print("| Agent | Tasks | Solved | False successes | Steps | Tokens | Seconds |")
    print("|-|-|-|-|-|-|-|")
    for agent in dict.fromkeys(outcome.agent for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.agent == agent]
        columns = (
            (1, o.is_solved, o.exit_code == 0 and not o.is_solved, o.steps, o.tokens, o.seconds)
            for o in own
        )
        totals = " | ".join(f"{sum(column):,.0f}" for column in zip(*columns, strict=True))
        print(f"| {agent} | {totals} |")


def evaluate(tasks: list[Task], options: argparse.Namespace, prefixes: dict[str, Path]) -> None:
    """Each outcome is stored as it comes, so an evaluation that was cut short goes on."""
    outcomes = []
    limits = Limits(options.max_steps, options.max_reply_tokens)
    options.out.mkdir(parents=True, exist_ok=True)
    for agent, prefix in prefixes.items():
        for task in tasks:
            record = options.out / f"{agent}.{task.name}.json"
            if not record.exists():
                log = record.with_suffix(".log")
                outcome = attempt(agent, task, prefix, limits, log)
                record.write_text(json.dumps(asdict(outcome)))
                print(record.read_text(), file=sys.stderr)
            outcomes.append(Outcome(**json.loads(record.read_text())))
    print_table(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", metavar="TASK", type=Path, nargs="+")
    parser.add_argument("--agent", choices=AGENTS, action="append", help="default: all")
    parser.add_argument("--max-steps", type=int, default=12)
    parser.add_argument("--max-reply-tokens", type=int, help="for a slow model that rambles")
    parser.add_argument("--out", type=Path, default="build/eval", help="outcomes and transcripts")
    parser.add_argument("--verify", action="store_true", help="test the tasks, with no model")
    options = parser.parse_args()
    tasks = [Task.load(path) for path in options.tasks]
    if options.verify:
        return 0 if all([is_sound(task) for task in tasks]) else 1
    if not {"AGENT_MODEL", "AGENT_BASE_URL"} <= os.environ.keys():
        parser.error("set AGENT_MODEL and AGENT_BASE_URL, or run this under contrib/with-model")
    prefixes = {}
    for agent in options.agent or AGENTS:
        program = shutil.which("pi" if agent == "pi" else "agent-run")
        if not program:
            parser.error(f"{agent} is not on PATH")
        prefixes[agent] = Path(program).absolute().parent.parent
    evaluate(tasks, options, prefixes)
    return 0


if __name__ == "__main__":
    sys.exit(main())
