"""A web server for the tests of web_fetch and web_search.

Usage: web_server.py FOLDER

It listens on a free loopback port, writes that to FOLDER/port, and logs the path of each request
in FOLDER/requests. /NAME is the file FOLDER/NAME. The query may hold:

  status, type, to  the status, Content-Type and Location; to=self redirects for ever
  gzip              compress the body
  then              "repeat" sends the body for ever, and "hang" never ends it
"""

import gzip
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FOLDER = Path(sys.argv[1])


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        with open(FOLDER / "requests", "a") as log:
            print(self.path, file=log)

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        file = FOLDER / Path(url.path).name
        body = file.read_bytes() if file.is_file() else b""
        self.send_response(int(query.get("status", 302 if "to" in query else 200)))
        self.send_header("Content-Type", query.get("type", "text/html"))
        if "to" in query:
            self.send_header("Location", self.path if query["to"] == "self" else query["to"])
        if "gzip" in query:
            self.send_header("Content-Encoding", "gzip")
            body = gzip.compress(body)
        self.end_headers()
        try:
            self.wfile.write(body)
            while query.get("then") == "repeat":
                self.wfile.write(body * 10000)
            if query.get("then") == "hang":
                self.rfile.read(1)
        except OSError:
            pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
(FOLDER / "requests").write_text("")
(FOLDER / "port.new").write_text(str(server.server_address[1]))
os.rename(FOLDER / "port.new", FOLDER / "port")
server.serve_forever()
