"""A scripted model server for the tests.

Usage: model_server.py FOLDER [--tls CERT KEY] REPLY...

It listens on a free loopback port, writes that to FOLDER/port, and logs each request as one line
of FOLDER/requests: {"path", "headers", "body", "connection", "time"}. The nth request gets the nth
REPLY, in the API that its path names (see model_apis.py), and the last is repeated.
A REPLY is a JSON object, or @FILE for one kept in a file:

  text, reasoning   what the model says
  calls             [[NAME, ARGUMENTS]...]; ARGUMENTS given as a string are sent as they are
  finish            the finish reason, or null for a stream that ends without one
  usage             the usage object, or null for none
                    (both as Chat Completions has them; what the others lack is sent as it is)
  events            the stream's events, in place of all the above
  raw               the exact body, in place of all the above (U+DC80..U+DCFF stand for bytes)
  status, headers   default 200, with the content type of an event stream
  body              a JSON body, in place of a stream
  bytewise          send the body one byte at a time
  delay             seconds to wait before answering
  then              "cut" closes the connection after the body, "hang" keeps it open in silence,
                    and "repeat" sends the body for ever

agent-run asks a model that answers after an edit to test its work. By default that request gets
the last answer again, uses up no REPLY, and is logged in FOLDER/test-requests instead. If any REPLY
has "tests": true, it is a request like any other.
"""

import itertools
import json
import os
import socket
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import model_apis

TEST_REQUEST = "You have run nothing since your last edit."


def asks_to_test(body):
    turns = body.get("messages") or body.get("input") or body.get("contents") or []
    return TEST_REQUEST in json.dumps(turns[-1:])


def body_of(reply, step, path):
    if "raw" in reply:
        return reply["raw"].encode(errors="surrogateescape")
    if "body" in reply:
        return json.dumps(reply["body"]).encode()
    return model_apis.stream(reply, step, path).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection_number = next(self.server.connections)

    def log_message(self, *_):
        pass

    def record(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        entry = {
            "path": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": json.loads(body),
            "connection": self.connection_number,
            "time": time.monotonic(),
        }
        is_scripted = any(reply.get("tests") for reply in self.server.replies)
        repeats = not is_scripted and asks_to_test(entry["body"])
        name = "test-requests" if repeats else "requests"
        with self.server.lock, open(self.server.folder / name, "a") as log:
            print(json.dumps(entry), file=log)
            if not repeats:
                self.step = self.server.latest_step = next(self.server.steps)
            # Runs that share the server each have a connection of their own.
            return getattr(self, "step", self.server.latest_step)

    def send_body(self, body, bytewise):
        for piece in [body[i : i + 1] for i in range(len(body))] if bytewise else [body]:
            if piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def do_POST(self):
        step = self.record()
        reply = self.server.replies[min(step, len(self.server.replies)) - 1]
        time.sleep(reply.get("delay", 0))
        self.send_response(reply.get("status", 200))
        kind = "application/json" if "body" in reply else "text/event-stream"
        headers = {"Content-Type": kind, "Transfer-Encoding": "chunked"}
        for name, value in (headers | reply.get("headers", {})).items():
            self.send_header(name, value)
        self.end_headers()
        body, then = body_of(reply, step, self.path), reply.get("then")
        self.send_body(body, reply.get("bytewise"))
        while then == "repeat":
            self.send_body(body * 100, False)
        if then == "hang":
            self.rfile.read(1)
        if then:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


def main():
    folder, *arguments = sys.argv[1:]
    server = Server(("127.0.0.1", 0), Handler)
    if arguments[0] == "--tls":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(arguments[1], arguments[2])
        server.socket = context.wrap_socket(server.socket, server_side=True)
        arguments = arguments[3:]
    server.replies = [
        json.loads(Path(reply[1:]).read_text() if reply.startswith("@") else reply)
        for reply in arguments
    ]
    server.folder = Path(folder)
    server.latest_step = 1
    server.lock = threading.Lock()
    server.steps, server.connections = itertools.count(1), itertools.count(1)
    (server.folder / "requests").write_text("")
    (server.folder / "port.new").write_text(str(server.server_address[1]))
    os.rename(server.folder / "port.new", server.folder / "port")
    server.serve_forever()


if __name__ == "__main__":
    main()
