"""A scripted MCP server. Usage: mcp_server.py FOLDER [OPTION[=JSON]]...

It speaks stdio or, with the option `http`, serves Streamable HTTP at /mcp and HTTP+SSE at /sse on
the port that it writes to FOLDER/port. It notes its pid in FOLDER/pids and all that it receives in
FOLDER/received. The arguments of a call say what to do: see `call`.

Options:
  stateless        only the 2026-07-28 revision; otherwise only the handshake
  revision=NAME    what `initialize` answers
  probe=HOW        "ignore" or "die", instead of refusing server/discover
  tools=[...]      names or whole entries, or "@FILE"; "do" by default
  page=N           tools a page; 0 for one cursor again and again
  endless          a new cursor on every page
  instructions=TEXT  what it tells the model
  meet=PATH        wait for this file before reading anything
  nap=SECONDS      the same, for a time
  stubborn         outlast the end of stdin and SIGTERM, with children that do too
  token=TEXT       demand this bearer token, or the one in "@FILE"
  tls=PATH         serve HTTPS with the key and certificate in this file
  stream           answer POSTs with events instead of JSON
  endpoint=URL     what HTTP+SSE tells the client to post to
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

STATELESS = "2026-07-28"
folder = Path(sys.argv[1])
options = {k: json.loads(v or "true") for k, _, v in (a.partition("=") for a in sys.argv[2:])}


class Refusal(Exception):
    pass


def note(name, value):
    with open(folder / name, "ab", buffering=0) as file:
        file.write(json.dumps(value).encode() + b"\n")


def text(value):
    said = value if isinstance(value, str) else json.dumps(value)
    return {"content": [{"type": "text", "text": said}]}


def list_tools(cursor):
    tools = options.get("tools", ["do"])
    if isinstance(tools, str):
        tools = json.loads(Path(tools[1:]).read_text())
    tools = [{"name": t, "inputSchema": {}} if isinstance(t, str) else t for t in tools]
    size = options.get("page", len(tools) or 1)
    # The second page's cursor is the empty string, which is as good as any.
    start = 0 if cursor is None else int(cursor or size)
    page = {"tools": tools[start : start + size]}
    if start + size < len(tools):
        page["nextCursor"] = str(start + size) if start else ""
    if "endless" in options:
        page["nextCursor"] = str(start + 1)
    return page


def call(params, peer):
    does = params["arguments"]
    sys.stderr.write(does.get("log", "") * does.get("times", 1))
    sys.stderr.flush()
    if "print" in does:
        peer.write(does["print"].replace("ID", str(peer.id)).encode() + b"\n")
    if "exit" in does:
        os._exit(does["exit"])
    if "close" in does:
        os.close(1)
    time.sleep(does.get("sleep", 0))
    if "ignore" in does:
        return None
    if "error" in does:
        raise Refusal(does["error"])
    if "ask" in does and "stateless" not in options:
        return text(peer.ask({"jsonrpc": "2.0", "id": "theirs", **does["ask"]}))
    if "ask" in does and ("inputResponses" not in params or "again" in does):
        asked = {"q": does["ask"]}
        return {"resultType": "input_required", "inputRequests": asked, "requestState": "s1"}
    if "ask" in does:
        return text([params["inputResponses"]["q"], params["requestState"]])
    if "self" in does:
        given = Path("/proc/self/environ").read_text().split("\0")[:-1]
        return text({"env": sorted(given), "cwd": os.getcwd(), "options": options})
    return does.get("result", text(does.get("say", params["name"]) * does.get("times", 1)))


def token():
    given = options["token"]
    return Path(given[1:]).read_text().strip() if given.startswith("@") else given


def serve(method, params, peer):
    about = {"capabilities": {"tools": {}}, "instructions": options.get("instructions", "")}
    if "stateless" in options:
        if params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion") != STATELESS:
            raise Refusal({"code": -32022, "message": "no", "data": {"supported": [STATELESS]}})
        if method == "server/discover":
            return {"supportedVersions": [STATELESS], **about}
    elif method == "initialize":
        revision = options.get("revision", params["protocolVersion"])
        return {"protocolVersion": revision, **about}
    elif method == "ping":
        return {}
    elif method == "server/discover" and "probe" in options:
        return None if options["probe"] == "ignore" else os._exit(1)
    if method == "tools/list":
        return list_tools(params.get("cursor"))
    if method == "tools/call":
        return call(params, peer)
    raise Refusal({"code": -32601, "message": "Method not found"})


def answer(message, peer):
    if "id" not in message or "method" not in message:
        return None
    peer.id = message["id"]
    try:
        result = serve(message["method"], message.get("params", {}), peer)
    except Refusal as refusal:
        return {"jsonrpc": "2.0", "id": message["id"], "error": refusal.args[0]}
    return None if result is None else {"jsonrpc": "2.0", "id": message["id"], "result": result}


class Pipes:
    def write(self, data):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def read(self):
        message = json.loads(sys.stdin.buffer.readline() or "null")
        note("received", {"body": message})
        return message

    def ask(self, request):
        self.write(json.dumps(request).encode() + b"\n")
        return self.read()

    def run(self):
        while message := self.read():
            if reply := answer(message, self):
                self.write(json.dumps(reply).encode() + b"\n")


def serve_http():
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    sessions, responses, for_stream, held = set(), queue.Queue(), queue.Queue(), {}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def reply(self, status, body=b"", **headers):
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

        def start_stream(self, **headers):
            self.send_response(200)
            for name, value in {"Content-Type": "text/event-stream", **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.send_header("Connection", "close")
            self.end_headers()

        def event(self, message):
            self.wfile.write(f"event: message\r\ndata: {json.dumps(message)}\r\n\r\n".encode())

        def ask(self, request):
            for_stream.put(request)
            return responses.get()

        def admit(self):
            self.body = json.loads(
                self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}"
            )
            headers = {name.lower(): value for name, value in self.headers.items()}
            seen = {"verb": self.command, "path": self.path, "headers": headers, "body": self.body}
            note("received", seen)
            given = self.headers["Authorization"]
            if "token" in options and given != f"Bearer {token()}":
                self.reply(401, f"bad token {given.split()[-1]}".encode())
            elif self.path.startswith("/to?"):
                self.reply(307, Location=self.path[4:])
            elif self.path == "/page":
                self.reply(200, b"<html>Welcome</html>")
            elif self.path not in ("/mcp", "/sse", "/post?s=1"):
                self.reply(404, b"<html>Not here</html>")
            else:
                return True

        def do_DELETE(self):
            if self.admit():
                self.reply(200)

        def do_GET(self):
            if not self.admit():
                return
            self.start_stream()
            if self.headers["Last-Event-ID"]:
                return self.event(held.pop(self.headers["Last-Event-ID"]))
            if self.path == "/sse":
                endpoint = options.get("endpoint", "post?s=1").format(port=server.server_port)
                self.wfile.write(f"event: endpoint\ndata: {endpoint}\n\n".encode())
            while message := for_stream.get():
                self.event(message)

        def do_POST(self):
            if not self.admit():
                return
            if self.path == "/sse":
                return self.reply(405)
            if "method" not in self.body:
                responses.put(self.body)
            if self.path == "/mcp":
                return self.streamable(self.body.get("params", {}).get("arguments", {}))
            self.reply(202)
            if "cut" in self.body.get("params", {}).get("arguments", {}):
                for_stream.put(None)
            elif reply := answer(self.body, self):
                for_stream.put(reply)

        def streamable(self, does):
            session, headers = self.headers["Mcp-Session-Id"], {}
            if self.body.get("method") == "initialize":
                headers["Mcp_Session_Id"] = session = f"session-{len(held)}"
                held[session] = sessions.add(session)
            if session not in sessions and "stateless" not in options:
                return self.reply(404 if session else 400, {"error": {"code": -32000}})
            if "forget" in does:
                sessions.clear()
            if "status" in does:
                return self.reply(does["status"], does["say"].encode())
            if "await_hangup" in does:
                self.start_stream()
                self.rfile.read()
                return note("received", {"verb": "hangup"})
            if "hang_up" in does:
                self.close_connection = True
                return
            reply = answer(self.body, self)
            if does.get("cut") == "resumable":
                held["e7"] = reply
                self.start_stream()
                self.wfile.write(b'id: e7\nretry: 60\ndata:\n\nid: e8\ndata: {"jsonr')
            elif "cut" in does and does["cut"] not in held:
                held[does["cut"]] = self.start_stream()
            elif reply and "stream" in options:
                self.start_stream(**headers)
                self.event({"jsonrpc": "2.0", "method": "notifications/message", "params": {}})
                self.event(reply)
            else:
                self.reply(200 if reply else 202, reply or b"", **headers)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    if "tls" in options:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options["tls"])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    (folder / "port.new").write_text(str(server.server_port))
    (folder / "port.new").rename(folder / "port")
    server.serve_forever()


def main():
    if "stubborn" in options:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        note("pids", subprocess.Popen(["sleep", "100"]).pid)
        daemon = f"setsid sleep 100 & echo $! >>'{folder}/pids'"
        subprocess.run(["sh", "-c", daemon], check=True)
    note("pids", os.getpid())
    time.sleep(options.get("nap", 0))
    while not os.path.exists(options.get("meet", "/")):
        time.sleep(0.01)
    if "http" in options:
        serve_http()
    Pipes().run()
    if "stubborn" in options:
        threading.Event().wait(100)


main()
