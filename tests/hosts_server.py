"""The servers of a private network, for the tests of --allow-host. Usage: hosts_server.py DIR

80, 8080 and 443 serve DIR/files, and answer a POST with its body. 5432 greets and echoes. 3128 and
3129 (TLS) are a company's proxy, which wants a password and finds every host on this machine. TLS
needs DIR/server.pem. Each request's line and Host header go to DIR/PORT.log.
"""

import base64
import contextlib
import http.server
import socket
import socketserver
import sys
import threading
import urllib.parse
from pathlib import Path

DIR = Path(sys.argv[1])
PASSWORD = "Basic " + base64.b64encode(b"me:open@sesame").decode()


class Site(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, *arguments):
        super().__init__(*arguments, directory=str(DIR / "files"))

    def log_request(self, *_):
        with (DIR / f"{self.server.server_address[1]}.log").open("a") as log:
            print(self.command, self.path, self.headers["Host"], file=log)

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"]:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        socket.socket.shutdown(target, socket.SHUT_WR)


class Upstream(Site):
    def parse_request(self):
        if not super().parse_request():
            return False
        if self.headers["Proxy-Authorization"] != PASSWORD:
            self.send_error(407)
            return False
        return True

    def translate_path(self, path):
        return super().translate_path(urllib.parse.urlsplit(path).path)

    def do_CONNECT(self):
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            threading.Thread(target=copy, args=(far, self.connection), daemon=True).start()
            copy(self.connection, far)
        self.close_connection = True


class Database(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(b"ready\n")
        copy(self.request, self.request)


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        pass


def serve(port, handler, is_secure=False):
    server = Server(("", port), handler)
    if is_secure:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(DIR / "server.pem")
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever).start()


serve(80, Site)
serve(8080, Site)
serve(3128, Upstream)
serve(5432, Database)
serve(443, Site, True)
serve(3129, Upstream, True)
(DIR / "ready").touch()
