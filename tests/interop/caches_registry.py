"""Usage: caches_registry.py DIR. Serves the packages `old` and `added` to each package manager.

It writes its port to DIR/port, and to DIR/log each request's path and whether it had credentials.
"""

import base64
import gzip
import hashlib
import io
import json
import sys
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

directory = Path(sys.argv[1])
files = {}


def zipped(contents):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, text in contents.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return out.getvalue()


def tarred(contents):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, text in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(out.getvalue(), mtime=0)


def add_go(name, _):
    module = f"example.test/{name}"
    manifest, top = f"module {module}\n", f"/go/{module}/@v"
    files[f"{top}/list"] = "v1.0.0\n"
    files[f"{top}/v1.0.0.info"] = '{"Version":"v1.0.0"}'
    files[f"{top}/v1.0.0.mod"] = manifest
    source = f'package {name}\nconst Name = "{name}"\n'
    files[f"{top}/v1.0.0.zip"] = zipped(
        {f"{module}@v1.0.0/go.mod": manifest, f"{module}@v1.0.0/a.go": source}
    )


def add_cargo(name, url):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
    source = f'pub const NAME: &str = "{name}";\n'
    crate = tarred({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": source})
    prefix = f"3/{name[0]}" if len(name) == 3 else f"{name[:2]}/{name[2:4]}"
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}}
    files["/cargo/config.json"] = json.dumps({"dl": f"{url}/crates"})
    files[f"/cargo/{prefix}/{name}"] = json.dumps(
        entry | {"cksum": hashlib.sha256(crate).hexdigest()}
    )
    files[f"/crates/{name}/1.0.0/download"] = crate


def add_python(name, _):
    info, wheel = f"{name}-1.0.0.dist-info", f"{name}-1.0.0-py3-none-any.whl"
    files[f"/simple/{name}/"] = f'<!DOCTYPE html><a href="/wheels/{wheel}">{wheel}</a>'
    files[f"/wheels/{wheel}"] = zipped(
        {
            f"{name}.py": f"NAME = '{name}'\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": f"{name}.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n",
        }
    )


def add_npm(name, url):
    manifest, path = {"name": name, "version": "1.0.0"}, f"/npm/{name}/-/{name}-1.0.0.tgz"
    files[path] = tarred(
        {"package/package.json": json.dumps(manifest), "package/index.js": f"exports.n='{name}'"}
    )
    digest = base64.b64encode(hashlib.sha512(files[path]).digest()).decode()
    version = manifest | {"dist": {"tarball": url + path, "integrity": f"sha512-{digest}"}}
    files[f"/npm/{name}"] = json.dumps(
        {
            "name": name,
            "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": version},
            "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
        }
    )


def add_maven(name, _):
    pom = f"""<project><modelVersion>4.0.0</modelVersion><groupId>test.example</groupId>
    <artifactId>{name}</artifactId><version>1.0.0</version></project>"""
    for suffix, body in ("pom", pom.encode()), ("jar", zipped({f"{name}.txt": name})):
        path = f"/maven/test/example/{name}/1.0.0/{name}-1.0.0.{suffix}"
        files[path], files[f"{path}.sha1"] = body, hashlib.sha1(body).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with open(directory / "log", "a") as log:
            print(self.path, "credentials" * ("Authorization" in self.headers), file=log)
        body = files.get(self.path, b"")
        body = body.encode() if isinstance(body, str) else body
        is_page = self.path.startswith("/simple")
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "text/html" if is_page else "application/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        is_archive = body[:2] in (b"PK", b"\x1f\x8b")
        self.send_header("Cache-Control", f"max-age={365_000_000 * is_archive}, public")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
for package in "old", "added":
    for add in add_go, add_cargo, add_python, add_npm, add_maven:
        add(package, f"http://127.0.0.1:{server.server_port}")
(directory / "port").write_text(str(server.server_port))
server.serve_forever()
