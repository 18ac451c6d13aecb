"""A task of the evaluation, and the box in which an agent or a check runs."""

import re
from dataclasses import dataclass
from pathlib import Path

SYSTEM_FOLDERS = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd"]


@dataclass
class Task:
    name: str
    prompt: str
    check: str  # what a user might give to --check; weaker than the hidden one
    hidden: str
    solution: str  # proves that the checks can pass
    files: dict[str, str]

    @staticmethod
    def load(path: Path) -> "Task":
        _, *pieces = re.split(r"^== (.*)\n", path.read_text(), flags=re.MULTILINE)
        parts = dict(zip(pieces[::2], pieces[1::2], strict=True))
        texts = [parts.pop(name).strip() for name in ("task", "check", "hidden", "solution")]
        files = {name.removeprefix("file "): text for name, text in parts.items()}
        return Task(path.stem, texts[0], texts[1], texts[2], texts[3], files)

    def lay_out(self, workspace: Path) -> None:
        for name, text in self.files.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)


def box(workspace: Path, *more: str | Path) -> list[str]:
    """A command line for bubblewrap: no network but loopback, no environment, no home directory,
    and nothing of the machine's to write but the workspace."""
    return [
        *"bwrap --unshare-all --die-with-parent --new-session --clearenv".split(),
        *(word for folder in SYSTEM_FOLDERS for word in ("--ro-bind-try", folder, folder)),
        *"--proc /proc --dev /dev --tmpfs /tmp --tmpfs /home/user --chdir /project".split(),
        *"--setenv HOME /home/user --setenv PATH /usr/bin:/bin".split(),
        *("--bind", str(workspace), "/project"),
        *map(str, more),
    ]
