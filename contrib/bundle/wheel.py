"""Usage: wheel.py BUNDLE

Writes the bundle as a wheel beside it, with its checksum. An installer puts a wheel's scripts in
PREFIX/bin and its data in PREFIX, which is the bundle's own layout, so no Python runs at start-up.
"""

import base64
import hashlib
import re
import stat
import sys
import tarfile
import time
import zipfile
from pathlib import Path

SUMMARY = "An LLM agent as small Unix filters, for work that nobody watches"


def read_bundle(path: Path) -> tuple[dict[str, tuple[bytes, int]], int]:
    """Returns the content and mode of each file below the top directory, and their time."""
    files = {}
    with tarfile.open(path) as bundle:
        for entry in bundle:
            if content := bundle.extractfile(entry):
                files[entry.name.partition("/")[2]] = content.read(), entry.mode
        return files, int(bundle.getmembers()[0].mtime)


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(bundle: Path) -> Path:
    parts = re.fullmatch(r"agentpipe-(.+)-linux-(.+)\.tar\.gz", bundle.name)
    if not parts:
        sys.exit(f"wheel: {bundle} is not named agentpipe-VERSION-linux-ARCH.tar.gz")
    version, machine = parts.groups()
    release = f"agentpipe-{version}"
    # It needs no C library of the system's, so it claims the oldest of each kind.
    platforms = [f"manylinux_2_17_{machine}", f"musllinux_1_1_{machine}"]
    files, seconds = read_bundle(bundle)
    readme = files["share/doc/agentpipe/README.md"][0].decode()
    entries = {
        f"{release}.data/" + re.sub(r"^data/bin/", "scripts/", f"data/{name}"): file
        for name, file in files.items()
    }

    def add_metadata(name: str, text: str) -> None:
        entries[f"{release}.dist-info/{name}"] = text.encode(), 0o644

    add_metadata(
        "METADATA",
        f"Metadata-Version: 2.1\nName: agentpipe\nVersion: {version}\nSummary: {SUMMARY}\n"
        "License: MIT; share/doc/agentpipe/licenses has those of the bundled libraries\n"
        f"Description-Content-Type: text/markdown\n\n{readme}",
    )
    add_metadata(
        "WHEEL",
        "Wheel-Version: 1.0\nGenerator: agentpipe\nRoot-Is-Purelib: false\n"
        + "".join(f"Tag: py3-none-{platform}\n" for platform in platforms),
    )
    record = "".join(record_line(name, content) for name, (content, _) in entries.items())
    add_metadata("RECORD", f"{record}{release}.dist-info/RECORD,,\n")

    path = bundle.with_name(f"{release}-py3-none-{'.'.join(platforms)}.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, (content, mode) in entries.items():
            # A zip file cannot hold a date before 1980.
            header = zipfile.ZipInfo(name, max(time.gmtime(seconds)[:6], (1980, 1, 1, 0, 0, 0)))
            header.external_attr = (stat.S_IFREG | mode) << 16
            wheel.writestr(header, content, zipfile.ZIP_DEFLATED)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    Path(f"{path}.sha256").write_text(f"{digest}  {path.name}\n")
    return path


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(write_wheel(Path(sys.argv[1])))
