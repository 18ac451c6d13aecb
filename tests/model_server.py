"""A scripted model server for the tests.

Usage: model_server.py FOLDER [--lenient] [--tls CERT KEY] REPLY...

It listens on a free loopback port, writes that to FOLDER/port, and logs each request as one line
of FOLDER/requests: {"path", "headers", "body", "connection", "time"}. The nth request gets the nth
REPLY, in the API that its path names (see model_apis.py), and the last is repeated.
A REPLY is a JSON object, or @FILE for one kept in a file:

  text, reasoning   what the model says
  calls             [[NAME, ARGUMENTS]...]; ARGUMENTS given as a string are sent as they are
  phase             of the text, in the Responses API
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

Unless it is --lenient, it refuses what the real server would (see model_rules.py). Such a request
uses up no REPLY, and its error is logged in FOLDER/refusals instead.

The tests start it a thousand times, so it does without http.server, which is slow to import.
"""

import itertools
import json
import os
import socket
import socketserver
import sys
import threading
import time
from pathlib import Path

import model_apis
import model_rules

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


class Refused(Exception):
    """Its argument is the reply."""


class Handler(socketserver.StreamRequestHandler):
    def setup(self):
        super().setup()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection_number = next(self.server.connections)

    def handle(self):
        self.close_connection = False
        while not self.close_connection and (line := self.rfile.readline()):
            self.request_line = line.decode("latin-1")
            if not self.parse_request():
                self.send_head(501, {"Content-Length": 0, "Connection": "close"})
                return
            self.do_POST()

    def parse_request(self):
        """Returns whether it is a POST, whose body is then next in rfile."""
        self.headers = {}
        while line := self.rfile.readline().decode("latin-1").strip():
            name, _, value = line.partition(":")
            self.headers[name.title()] = value.strip()
        self.close_connection = self.headers.get("Connection") == "close"
        method, _, rest = self.request_line.partition(" ")
        self.path = rest.partition(" ")[0]
        return method == "POST"

    def log(self, name, entry):
        with open(self.server.folder / name, "a") as log:
            print(json.dumps(entry), file=log)

    def record(self):
        """Returns the number of the request's REPLY, or raises Refused."""
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        entry = {
            "path": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": body,
            "connection": self.connection_number,
            "time": time.monotonic(),
        }
        is_scripted = any(reply.get("tests") for reply in self.server.replies)
        repeats = not is_scripted and asks_to_test(body)
        rules = self.server.rules
        with self.server.lock:
            if refusal := rules and rules.check(self.path, entry["headers"], body):
                self.log("refusals", refusal)
                raise Refused(refusal)
            self.log("test-requests" if repeats else "requests", entry)
            if not repeats:
                self.step = self.server.latest_step = next(self.server.steps)
            # Runs that share the server each have a connection of their own.
            step = getattr(self, "step", self.server.latest_step)
            if rules:
                rules.remember(self.path, body, self.reply_at(step), step)
            return step

    def reply_at(self, step):
        return self.server.replies[min(step, len(self.server.replies)) - 1]

    def send_head(self, status, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {status} \r\n{lines}\r\n".encode("latin-1"))

    def send_body(self, body, bytewise):
        for piece in [body[i : i + 1] for i in range(len(body))] if bytewise else [body]:
            if piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def do_POST(self):
        try:
            step = self.record()
        except Refused as refused:
            self.send_reply(refused.args[0], 0)
        else:
            self.send_reply(self.reply_at(step), step)

    def send_reply(self, reply, step):
        time.sleep(reply.get("delay", 0))
        kind = "application/json" if "body" in reply else "text/event-stream"
        headers = {"Content-Type": kind, "Transfer-Encoding": "chunked"}
        self.send_head(reply.get("status", 200), headers | reply.get("headers", {}))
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


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


def main():
    folder, *arguments = sys.argv[1:]
    server = Server(("127.0.0.1", 0), Handler)
    server.rules = model_rules.Rules()
    if arguments[0] == "--lenient":
        server.rules, arguments = None, arguments[1:]
    if arguments[0] == "--tls":
        import ssl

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
