"""A mock of GitHub on loopback: the part of its API that the action uses, git, and downloads.

Usage: server.py DIR

It writes its port to DIR/port, and each API request as a line of DIR/requests. It serves the bare
repository DIR/team/project and the file DIR/bundle.tar.gz. A GET of the API is answered from
DIR/api.json, by path. The API and a push need the token.
"""

import base64
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TOKEN = "dummy-token-for-the-mock"
API = "/api/repos/team/project/"
TOP = Path(sys.argv[1])


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def has_token(self):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            value = base64.b64decode(value).decode().partition(":")[2]
        return value == TOKEN

    def api(self, path, body):
        with (TOP / "requests").open("a") as log:
            print(json.dumps({"path": path, "body": json.loads(body or "null")}), file=log)
        if body:
            return self.reply(201, b'{"html_url": "http://127.0.0.1/pull/8"}')
        found = json.loads((TOP / "api.json").read_text()).get(path)
        self.reply(200 if found else 404, json.dumps(found or {"message": "Not Found"}).encode())

    def git(self, body):
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(TOP),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": path.replace(".git/", "/"),
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REMOTE_USER": "user",
        }
        output = subprocess.check_output(["git", "http-backend"], input=body, env=environment)
        head, _, rest = output.partition(b"\r\n\r\n")
        self.reply(200, rest, [line.split(": ", 1) for line in head.decode().splitlines()])

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/bundle.tar.gz":
            self.reply(200, (TOP / "bundle.tar.gz").read_bytes())
        elif (self.path.startswith(API) or "receive-pack" in self.path) and not self.has_token():
            self.reply(401, headers=[("WWW-Authenticate", 'Basic realm="mock"')])
        elif self.path.startswith(API):
            self.api(self.path.removeprefix(API), body)
        else:
            self.git(body)

    do_POST = do_GET


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
(TOP / "port.new").write_text(str(server.server_port))
(TOP / "port.new").rename(TOP / "port")
server.serve_forever()
