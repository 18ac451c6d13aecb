"""Fetches one real project for each language, and its dependencies.

build/corpus/matrix/LANGUAGE then has the sources in `project`, and in `registry` the static files
that matrix.bats serves as https://registry.test/LANGUAGE.
"""

import json
import re
import shutil
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "corpus"))
from ecosystems import CACHE, cached, ecosystem, release, shell

URL = "https://registry.test"


def fill_python(project, registry):
    pip = ecosystem("python").venv / "bin/pip"
    shell(f"{pip} download -q pytest==8.3.4 flit_core==3.10.1", registry)
    for wheel in list(registry.iterdir()):
        package = registry / wheel.name.partition("-")[0].lower().replace("_", "-")
        package.mkdir()
        wheel.rename(package / wheel.name)


def fill_node(project, registry):
    # The release's other development dependencies are linters and release tools.
    shell(
        "npm pkg delete devDependencies scripts; npm pkg set scripts.test='tape test/*.js'\n"
        "npm install --silent --no-audit --package-lock-only --save-dev tape@3.6.1",
        project,
    )
    lock = json.loads((project / "package-lock.json").read_text())
    for path, package in lock["packages"].items():
        if path:
            name = path.rpartition("node_modules/")[2]
            archive = shell(f"npm pack --silent {name}@{package['version']}", registry)
            package["resolved"] = f"{URL}/node/{archive}"
    (project / "package-lock.json").write_text(json.dumps(lock, indent=2))


def fill_go(project, registry):
    """It leaves the compiled standard library in `built`."""
    top = registry.parent
    shell("go test -modcacherw ./...", project, GOMODCACHE=top / "modules", GOCACHE=top / "built")
    shutil.copytree(top / "modules/cache/download", registry, dirs_exist_ok=True)


def fill_rust(project, registry):
    home = registry.parent / "cargo"
    # The release lacks the workspace's other member.
    shell("sed -i '/^members =/d' Cargo.toml; cargo fetch -q", project, CARGO_HOME=home)
    for crate in home.glob("registry/cache/*/*.crate"):
        shutil.copy(crate, registry)
    (index,) = home.glob("registry/index/*/.cache")
    for entry in filter(Path.is_file, index.rglob("*")):
        copy = registry / entry.relative_to(index)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(b"\n".join(re.findall(rb"(?<=\0)\{[^\0]*", entry.read_bytes())))
    download = {"dl": URL + "/rust/{crate}-{version}.crate"}
    (registry / "config.json").write_text(json.dumps(download))


def fill_java(project, registry):
    # A JVM that does not optimise needs half the processor time for so short a build.
    (project / ".mvn").mkdir()
    (project / ".mvn/jvm.config").write_text("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n")
    shell(f"mvn -B -q -Dmaven.repo.local={registry} package; rm -r target", project)


def fill_c(project, registry):
    """The project is the minizip of zlib's release, and the rest of that is its dependency."""
    shell(
        f"tar -czf '{registry}/zlib.tar.gz' .\n"
        "mv contrib/minizip ..; rm -r ./*; mv ../minizip/* .\n"
        "sed -i 's|[.][.]/[.][.]|zlib|; s/minizip test/minizip -o test/' Makefile\n"
        "cp MiniZip64_info.txt readme.txt\n"
        "printf '%s\\n' zlib minizip miniunz test.zip readme.old >>.gitignore",
        project,
    )


PROJECTS = {
    "python": ("sqlparse", "0.4.4", fill_python),
    "node": ("minimist", "1.2.8", fill_node),
    "go": ("github.com/mattn/go-runewidth", "v0.0.15", fill_go),
    "rust": ("walkdir", "2.5.0", fill_rust),
    "java": ("commons-cli:commons-cli", "1.4", fill_java),
    "c": ("zlib", "1.2.11 libz-sys@1.0.25 src/zlib", fill_c),
}


def fetch(language, directory):
    name, version, fill = PROJECTS[language]
    project, registry = directory / "project", directory / "registry"
    shutil.copytree(release(language, name, version), project)
    with open(project / ".gitignore", "a") as file:
        file.write("\n" + ecosystem(language).ignored)
    registry.mkdir()
    fill(project, registry)


CACHE.mkdir(parents=True, exist_ok=True)
for each in PROJECTS:
    cached(f"matrix/{each}", partial(fetch, each))
