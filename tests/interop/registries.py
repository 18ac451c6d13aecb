"""Writes one small package for each package manager, as static files. Usage: registries.py DIR"""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

DIR = Path(sys.argv[1])
URL = "https://registry.test"


def put(path, data):
    (DIR / path).parent.mkdir(parents=True, exist_ok=True)
    (DIR / path).write_bytes(data.encode() if isinstance(data, str) else data)


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


wheel = "demo-1.0-py3-none-any.whl"
contents = {
    "demo.py": "print('fetched')",
    "demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n",
    "demo-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "demo-1.0.dist-info/RECORD": "",
}
put(f"python/demo/{wheel}", zipped(contents))
put("python/demo/index.html", f'<!DOCTYPE html><a href="{wheel}">{wheel}</a>')

manifest = {"name": "demo", "version": "1.0.0"}
package = tarred(
    {"package/package.json": json.dumps(manifest), "package/index.js": "console.log('fetched')"}
)
manifest["dist"] = {"tarball": f"{URL}/npm/demo.tgz", "shasum": hashlib.sha1(package).hexdigest()}
put("npm/demo.tgz", package)
put(
    "npm/demo",
    json.dumps({"name": "demo", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}),
)

crate = tarred(
    {
        "demo-1.0.0/Cargo.toml": '[package]\nname = "demo"\nversion = "1.0.0"\n',
        "demo-1.0.0/src/lib.rs": 'pub const TEXT: &str = "fetched";',
    }
)
entry = {"name": "demo", "vers": "1.0.0", "deps": [], "features": {}}
put("cargo/demo/1.0.0/download", crate)
put("cargo/config.json", json.dumps({"dl": f"{URL}/cargo"}))
put("cargo/de/mo/demo", json.dumps({**entry, "cksum": hashlib.sha256(crate).hexdigest()}))

module = "module example.test/demo\n"
source = {
    "example.test/demo@v1.0.0/go.mod": module,
    "example.test/demo@v1.0.0/demo.go": "// fetched\npackage demo\n",
}
put("go/example.test/demo/@v/v1.0.0.info", json.dumps({"Version": "v1.0.0"}))
put("go/example.test/demo/@v/v1.0.0.mod", module)
put("go/example.test/demo/@v/v1.0.0.zip", zipped(source))

pom = (
    "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>"
    "<artifactId>demo</artifactId><version>1</version><packaging>pom</packaging>"
    "<description>fetched</description></project>"
)
put("maven/test/demo/1/demo-1.pom", pom)
put("maven/test/demo/1/demo-1.pom.sha1", hashlib.sha1(pom.encode()).hexdigest())
