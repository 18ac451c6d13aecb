#!/usr/bin/env python3
"""Gives agent-chat the demo's task under tmux, approves what it asks, and draws the screen.

Usage: PATH=$PWD/build/bin:$PATH contrib/with-model contrib/chat-picture.py doc/chat.svg [FLAG]...
"""

import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

WORKSPACE = Path(__file__).parent / "demo" / "workspace"
COLUMNS = 96
PATIENCE_SECONDS = 1500
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 16
BACKGROUND, FOREGROUND = "#14171c", "#e3e6ea"
COLOURS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 36: "#79c0ff"}


def tmux(directory: Path, *words: str) -> str:
    command = ["tmux", "-u", "-S", str(directory / "tmux"), "-f", os.devnull, *words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def next_prompt(directory: Path, before: str) -> str:
    """Waits until the screen has changed and ends in a prompt, and returns it."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.5)
        screen = tmux(directory, "capture-pane", "-p", "-S", "-").rstrip()
        if screen != before and screen.endswith(("you>", "...>", "N]")):
            return screen
    sys.exit("chat-picture: no prompt came")


def converse(directory: Path) -> str:
    workspace = shutil.copytree(WORKSPACE, directory / "workspace")
    lines = (workspace / "task.txt").read_text().splitlines()
    chat = ["agent-chat", "--permission=ask", "--no-session", "--max-steps=8", *sys.argv[2:]]
    tmux(directory, "new-session", "-d", f"-x{COLUMNS}", "-y60", "-c", str(workspace), *chat)
    try:
        screen = next_prompt(directory, "")
        typed = [line + "\\" for line in lines[:-1]] + lines[-1:]
        while typed or not screen.endswith("you>"):
            tmux(directory, "send-keys", "-l", (typed.pop(0) if typed else "y") + "\r")
            screen = next_prompt(directory, screen)
        return tmux(directory, "capture-pane", "-p", "-e", "-S", "-")
    finally:
        tmux(directory, "kill-server")


def pieces(screen: str) -> Iterator[tuple[int, int, str, str]]:
    """The row, column, SVG attributes and text of each stretch in one style."""
    weight, colour = "", ""
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            for code in map(int, re.findall(r"\d+", codes)):
                if code in (0, 1, 2):
                    weight = ("", ' font-weight="bold"', ' opacity=".6"')[code]
                if code in (0, 39, *COLOURS):
                    colour = f' fill="{COLOURS[code]}"' if code in COLOURS else ""
            if text.strip():
                yield row, column + len(text) - len(text.lstrip()), weight + colour, text.strip()
            column += len(text)


def draw(screen: str) -> str:
    stretches = list(pieces(screen))
    width = round(COLUMNS * CELL_WIDTH) + 2 * MARGIN
    height = (stretches[-1][0] + 1) * CELL_HEIGHT + 2 * MARGIN
    texts = "".join(
        f'<text x="{MARGIN + column * CELL_WIDTH:.1f}" y="{MARGIN + 13 + row * CELL_HEIGHT}"'
        f' textLength="{len(text) * CELL_WIDTH:.1f}"{style}>{html.escape(text)}</text>\n'
        for row, column, style, text in stretches
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" xml:space="preserve" fill="{FOREGROUND}"'
        ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">\n'
        f'<rect width="100%" height="100%" rx="6" fill="{BACKGROUND}"/>\n{texts}</svg>\n'
    )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as directory:
        screen = converse(Path(directory))
    print(screen.rstrip())
    if Path(directory).name in screen:
        sys.exit("chat-picture: the screen shows a path of this machine")
    Path(sys.argv[1]).write_text(draw(screen))


if __name__ == "__main__":
    main()
