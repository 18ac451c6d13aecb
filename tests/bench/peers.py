"""Usage: peers.py WORKSPACE CHART    (tests/bench/peers runs it, in isolation)"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from harness import Model, curl, medians, memory_below, misses, pipeline, report, timed

AGENTS = Path(__file__).parent.parent / "interop/agents"
STEPS = 20
# Each peer's shell tool and command line. codex alone confines a command.
PEERS = {
    "codex": ("exec_command", "{codex} exec --model $MODEL --sandbox workspace-write"),
    "claude": ("Bash", "claude --allowedTools Bash --model $MODEL -p"),
    "claude --bare": ("Bash", "claude --bare --allowedTools Bash --model $MODEL -p"),
    "pi": ("bash", "pi --model $MODEL -p"),
    "opencode": ("bash", "opencode run --model $MODEL"),
    "gemini": ("run_shell_command", "gemini --skip-trust -m $MODEL --approval-mode yolo -p"),
}


@dataclass
class Entrant:
    name: str
    command: list
    tool: str = None
    env: dict = None
    answer_ms: float = None
    step_ms: float = None
    pss: float = 0
    rss: float = 0
    first_request: int = None

    def run(self):
        return timed(self.command, env=self.env)


class Script:
    """Asks for some shell steps and then answers, noting when each request came.

    Its clock stands still while the server works."""

    def __init__(self):
        self.model = Model(self)

    def begin(self, entrant=None, steps=0, weighs=False):
        self.entrant, self.steps, self.weighs, self.times = entrant, steps, weighs, []

    def __call__(self, request):
        entrant = self.entrant
        # Some make requests on the side, for a title.
        if not entrant or (entrant.tool and f'"{entrant.tool}"'.encode() not in request):
            return {"text": "pong"}
        self.times.append(time.perf_counter() - self.model.busy_seconds)
        entrant.first_request = entrant.first_request or len(request)
        if self.weighs:
            entrant.pss, entrant.rss = max((entrant.pss, entrant.rss), memory_below())
        if len(self.times) > self.steps:
            return {"text": "pong"}
        key = "cmd" if entrant.name == "codex" else "command"
        return {"calls": [[entrant.tool, {key: f"echo {len(self.times)} >>steps"}]]}


def peer(name, url):
    pointed = subprocess.check_output(
        [AGENTS, "point", name.split()[0], url, "env", "-0"], text=True
    )
    env = dict(entry.split("=", 1) for entry in pointed.split("\0") if entry)
    # Its Node launcher would double the time of codex.
    packages = Path(shutil.which("node")).parent.parent / "node_modules/@openai"
    codex = next(path for path in packages.rglob("codex") if path.is_file())
    tool, line = PEERS[name]
    line = line.format(codex=shlex.quote(str(codex))).replace("$MODEL", env["MODEL"])
    return Entrant(name, [*shlex.split(line), "Say pong."], tool, env)


def aichat(url):
    client = {"type": "openai-compatible", "name": "local", "api_base": f"{url}/v1"}
    config = Path.home() / ".config/aichat/config.yaml"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(
        json.dumps({"model": "local:m", "clients": [client | {"models": [{"name": "m"}]}]})
    )
    return Entrant("aichat", ["aichat", "Say pong."])


def work(script, entrant, steps, weighs=False):
    """Returns the ms from one request to the next."""
    Path("steps").write_text("")
    script.begin(entrant, steps, weighs)
    entrant.run()
    assert len(Path("steps").read_text().split()) == steps, f"{entrant.name} ran no commands"
    return (script.times[-1] - script.times[min(1, steps)]) * 1000 / max(1, steps - 1)


def draw(entrants, path):
    """Two panels of bars, each to a linear scale."""
    rows = sorted(entrants, key=lambda entrant: entrant.answer_ms)
    height = 44 + 22 * len(rows)
    svg = [f'<rect width="760" height="{height}" fill="#fff"/>']
    panels = [(110, "One answer, ms", "answer_ms"), (440, "Memory (summed PSS), MiB", "pss")]
    for left, title, field in panels:
        most = max(getattr(row, field) for row in rows)
        svg.append(f'<text x="{left}" y="20" font-weight="bold">{title}</text>')
        for index, row in enumerate(rows):
            top, value = 32 + 22 * index, getattr(row, field)
            width, colour = (
                max(1, 260 * value / most),
                "#c40" if row.name == "agentpipe" else "#89a",
            )
            svg.append(
                f'<rect x="{left}" y="{top}" width="{width:.0f}" height="16" fill="{colour}"/>'
            )
            svg.append(f'<text x="{left + width + 6:.0f}" y="{top + 13}">{value:,.0f}</text>')
    for index, row in enumerate(rows):
        svg.append(
            f'<text x="102" y="{45 + 22 * index}" text-anchor="end">{escape(row.name)}</text>'
        )
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" width="760"'
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        "\n".join([f'<svg {frame} font-family="sans-serif" font-size="13">', *svg, "</svg>\n"])
    )


def tabulate(entrants):
    print("| | One answer, ms | PSS, MiB | RSS, MiB | A shell step, ms | First request, bytes |")
    print("|-|-|-|-|-|-|")
    for e in entrants:
        steps = f"{e.step_ms:.1f} | {e.first_request:,}" if e.tool else " | "
        print(f"| {e.name} | {e.answer_ms:,.1f} | {e.pss:.1f} | {e.rss:.1f} | {steps} |")


def main(workspace, chart):
    subprocess.run(["git", "init", "-q", workspace], check=True)
    os.chdir(workspace)
    os.environ["PWD"] = workspace
    script = Script()
    url = script.model.url
    ours = Entrant("agentpipe", pipeline(url), "run_command")
    floor, toolless = Entrant("curl", curl(url)), aichat(url)
    peers = [peer(name, url) for name in PEERS]
    everyone = [floor, ours, toolless, *peers]
    for entrant in everyone:
        work(script, entrant, 3 if entrant.tool else 0, weighs=True)
    script.begin()
    for rounds, group in (200, [floor, ours, toolless]), (5, peers):
        for entrant, ms in zip(group, medians(rounds, [e.run for e in group]), strict=True):
            entrant.answer_ms = ms
    for entrant in ours, *peers:
        entrant.step_ms = statistics.median(work(script, entrant, STEPS) for _ in range(3))
    tabulate(everyone)
    draw(everyone, Path(chart))

    def best(field):
        return min(getattr(entrant, field) for entrant in peers) / getattr(ours, field)

    report("one answer: the fastest coding agent / ours", best("answer_ms"), least=10)
    report("one answer: ours / aichat", ours.answer_ms / toolless.answer_ms, most=1)
    report("summed PSS, MiB", ours.pss, most=7)
    report("PSS: the lightest coding agent / ours", best("pss"), least=10)
    report("a shell step: the fastest coding agent / ours", best("step_ms"), least=5)
    return bool(misses)


sys.exit(main(*sys.argv[1:]))
