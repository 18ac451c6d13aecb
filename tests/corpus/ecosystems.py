"""What each ecosystem needs: its toolchain, its flags in the sandbox, and a way to fetch a release.

Fetching uses the machine's environment, which tells each client where its registry is. Checks get
only the variables that are listed here.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / "build/corpus"


def shell(command, directory=CACHE, **variables):
    """Runs a command in the machine's environment, and returns its output."""
    env = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        ["bash", "-ec", command],
        cwd=directory,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise RuntimeError(f"{command}: {(done.stdout + done.stderr)[-1500:]}")
    return done.stdout.strip()


@contextmanager
def locked(name):
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    with open(CACHE / "locks" / name.replace("/", "_"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, make):
    """Returns a directory of the cache, which make(directory) fills the first time."""
    directory = CACHE / name
    finished = CACHE / f"{name}.done"
    with locked(name):
        if not finished.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(parents=True)
            make(directory)
            finished.touch()
    return directory


def unpack(command, pattern, directory, **variables):
    """Runs a command that downloads a tar file, and unpacks the file that the pattern names."""
    with tempfile.TemporaryDirectory() as download:
        shell(
            f'{command}; tar -xf {pattern} --no-same-owner --strip-components=1 -C "$TO"',
            download,
            TO=directory,
            **variables,
        )


class Ecosystem:
    ignored = ""  # added to each project's .gitignore
    tests = []  # globs for the tests of a release, unless its entry has its own

    def __init__(self):
        self.path = []  # directories that come before the system's in PATH
        self.readable = []  # for --readable
        self.writable = []  # for --writable
        self.env = {}  # for --env

    def install(self, workspace, packages):
        """Installs what a project's check needs."""

    def keep_old_inline_tests(self, old, new):
        """Gives the sources in `new` the tests that they held in `old`."""


class Python(Ecosystem):
    ignored = "__pycache__/\n.pytest_cache/\n.venv/\n"
    tests = ["tests/**/*", "test/**/*", "**/test_*.py", "test.py", "tests.py", "**/conftest.py"]
    PACKAGES = "pytest==8.3.4 setuptools==75.6.0 wheel==0.45.1 flit_core==3.10.1"

    def __init__(self):
        super().__init__()
        command = f"{sys.executable} -m venv . && bin/pip install -q {self.PACKAGES}"
        self.venv = cached("venv", lambda to: shell(command, to))
        self.path = [self.venv / "bin"]
        self.readable = [self.venv, sys.base_prefix]

    def fetch(self, name, version, directory):
        flags = "-q --no-deps --no-binary :all: --no-build-isolation"
        unpack(f"{self.venv}/bin/pip download {flags} {name}=={version}", "*.tar.gz", directory)
        shell("rm -rf PKG-INFO *.egg-info src/*.egg-info", directory)

    def install(self, workspace, packages):
        if packages:
            shell(f"{sys.executable} -m venv --without-pip .venv", workspace)
            shell(f"{self.venv}/bin/pip --python .venv/bin/python install -q {packages}", workspace)


class Node(Ecosystem):
    ignored = "node_modules/\n"
    tests = ["test/**/*", "test.js", "src/*.test.js", "src/__fixtures__/*"]

    def __init__(self):
        super().__init__()
        self.path = [Path(shell("command -v node")).parent]
        self.env = {"npm_config_update_notifier": "false", "npm_config_logs_max": "0"}

    def fetch(self, name, version, directory):
        unpack(f"npm pack --silent {name}@{version}", "*.tgz", directory)

    def install(self, workspace, packages):
        # Installing in the project would add all of its linters and release tools.
        if packages:
            command = f"npm install --silent --ignore-scripts --no-audit --prefix . {packages}"
            modules = cached(f"npm/{packages}", lambda to: shell(command, to)) / "node_modules"
            shutil.copytree(modules, workspace / "node_modules", symlinks=True)


class Go(Ecosystem):
    tests = ["**/*_test.go", "**/testdata/**/*", "fixtures/**/*"]

    def __init__(self):
        super().__init__()
        root = Path(shell("go env GOROOT"))
        self.path = [root / "bin"]
        # A private cache would have each check compile the standard library again.
        self.env = {"GOCACHE": CACHE / "go-build", "GOPROXY": "off", "CGO_ENABLED": "0"}
        self.readable = [root]
        self.writable = [".", cached("go-build", lambda _: None)]

    def fetch(self, name, version, directory):
        with tempfile.TemporaryDirectory() as download:
            shell(
                f"from=$(go mod download -modcacherw -json {name}@{version} | jq -er .Dir)\n"
                f'cp -r --no-preserve=mode "$from/." "$TO"',
                download,
                GOMODCACHE=f"{download}/modules",
                TO=directory,
            )
        if not (directory / "go.mod").exists():
            (directory / "go.mod").write_text(f"module {name}\n")


class Rust(Ecosystem):
    ignored = "target/\nCargo.lock\n"
    tests = ["tests/**/*", "src/**/tests.rs", "src/**/test.rs"]

    def __init__(self):
        super().__init__()
        root = Path(shell("rustc --print sysroot"))
        self.home = cached("cargo", lambda _: None)
        self.path = [root / "bin"]
        self.readable = [root, self.home]
        self.env = {"CARGO_HOME": self.home, "CARGO_NET_OFFLINE": "true"}

    def fetch(self, name, version, directory):
        crate = f'"$CARGO_HOME"/registry/cache/*/{name}-{version}.crate'
        unpack(f"cargo info -q {name}@{version}", crate, directory, CARGO_HOME=self.home)
        shell(
            "[ ! -e Cargo.toml.orig ] || mv Cargo.toml.orig Cargo.toml\n"
            "rm -f .cargo_vcs_info.json Cargo.lock",
            directory,
        )

    def keep_old_inline_tests(self, old, new):
        marker = "\n#[cfg(test)]\nmod "
        for path in old.glob("src/**/*.rs"):
            _, found, tests = path.read_text().partition(marker)
            target = new / path.relative_to(old)
            if found and target.exists() and tests.partition("\n")[0].endswith("{"):
                target.write_text(target.read_text().partition(marker)[0] + marker + tests)


class Java(Ecosystem):
    ignored = "target/\n"
    tests = ["src/test/**/*"]
    # A release's own pom.xml inherits a dozen plugins for reports and signing, so it gets this one.
    POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>corpus</groupId>
  <artifactId>{name}</artifactId>
  <version>{version}</version>
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
    <project.build.sourceEncoding>ISO-8859-1</project.build.sourceEncoding>
  </properties>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
"""

    def __init__(self):
        super().__init__()
        repository = CACHE / "maven/repository"
        self.env = {
            "MAVEN_OPTS": f"-Dmaven.repo.local={repository} -XX:TieredStopAtLevel=1"
            " -XX:+UseSerialGC -XX:-UsePerfData"
        }
        self.readable = [repository]
        cached("maven", self.fetch_plugins)

    def maven(self, arguments, directory):
        with locked("mvn"):
            shell(f"mvn -B -q {arguments}", directory, **self.env)

    def fetch_plugins(self, directory):
        (directory / "pom.xml").write_text(self.POM.format(name="plugins", version="1"))
        (directory / "src/test/java").mkdir(parents=True)
        (directory / "src/test/java/OneTest.java").write_text(
            "public class OneTest { @org.junit.Test public void runs() {} }\n"
        )
        self.maven("test", directory)

    def copy(self, artifact, directory):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
        self.maven(f"{goal} -Dartifact={artifact} -DoutputDirectory=.", directory)

    def fetch(self, name, version, directory):
        (directory / "pom.xml").write_text(self.POM.format(name="release", version=version))
        for classifier, part in ("sources", "main"), ("test-sources", "test"):
            self.copy(f"{name}:{version}:jar:{classifier}", directory)
            (jar,) = directory.glob("*.jar")
            with zipfile.ZipFile(jar) as archive:
                for member in archive.namelist():
                    if not member.startswith("META-INF") and not member.endswith("/"):
                        kind = "java" if member.endswith(".java") else "resources"
                        archive.extract(member, directory / "src" / part / kind)
            jar.unlink()

    def install(self, workspace, packages):
        for artifact in packages.split():
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:get"
            self.maven(f"{goal} -Dartifact={artifact}", workspace)


class C(Ecosystem):
    ignored = "*.o\n/build/\n"
    tests = ["tests/**/*", "test/**/*", "tests.c", "test.c"]

    def fetch(self, name, version, directory):
        upstream, source, *inside = version.split()
        if inside:
            crate = release("rust", *source.split("@"))
            shutil.copytree(crate / inside[0], directory, dirs_exist_ok=True)
        else:
            self.fetch_from_debian(name, upstream, source, directory)

    def fetch_from_debian(self, name, upstream, suite, directory):
        state = CACHE / f"apt/{suite}"
        apt = (
            f"apt-get -qq -o Dir::Etc::SourceList={state}/sources.list -o Dir::Cache={state}"
            f" -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists={state}/lists"
            " -o APT::Sandbox::User=$(id -un)"
        )
        update = f"""mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
                grep -m1 '/debian/$')
            echo "deb-src $mirror {suite} main" >sources.list
            mkdir -p lists/partial; {apt} update"""
        cached(f"apt/{suite}", lambda to: shell(update, to))
        command = f"{apt} source --download-only --only-source {name}"
        unpack(command, f"{name}_{upstream}.orig.tar.*z", directory)


ECOSYSTEMS = {"python": Python, "node": Node, "go": Go, "rust": Rust, "java": Java, "c": C}


@cache
def ecosystem(name):
    CACHE.mkdir(parents=True, exist_ok=True)
    return ECOSYSTEMS[name]()


def release(language, name, version):
    """Returns the directory that holds the sources of a release."""
    key = f"{name}-{version}".replace("/", "_").replace(":", "_")
    return cached(
        f"releases/{language}/{key}", lambda to: ecosystem(language).fetch(name, version, to)
    )
