"""Stands between an agent and a Chat Completions server, so that every agent has the same
limits, is counted in the same way, and never sees the key."""

import json
import os
import socketserver
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple


class Limits(NamedTuple):
    steps: int
    reply_tokens: int | None


class Meter(socketserver.ThreadingUnixStreamServer):
    def __init__(self, socket: Path, limits: Limits) -> None:
        super().__init__(str(socket), lambda *call: Relay(self, *call))
        self.limits = limits
        self.steps = self.tokens = 0
        self.is_spent = False  # a request past the limit was refused


class Relay(BaseHTTPRequestHandler):
    def __init__(self, meter: Meter, *call: object) -> None:
        self.meter = meter
        super().__init__(*call)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.meter.steps == self.meter.limits.steps:
            self.meter.is_spent = True
            self.send_error(400, "no steps are left")
            return
        self.meter.steps += 1
        body["model"] = os.environ["AGENT_MODEL"].partition("/")[2]
        if self.meter.limits.reply_tokens:
            key = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
            body[key] = self.meter.limits.reply_tokens
        request = urllib.request.Request(
            os.environ["AGENT_BASE_URL"].rstrip("/") + "/chat/completions",
            json.dumps(body).encode(),
            {
                "Content-Type": "application/json",
                "Authorization": "Bearer " + os.environ.get("AGENT_API_KEY", "none"),
            },
        )
        try:
            reply = urllib.request.urlopen(request, timeout=900)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.end_headers()
            usage: dict[str, int] = {}
            for line in reply:
                if line.startswith(b"data: {"):
                    usage = json.loads(line[6:]).get("usage") or usage
                self.wfile.write(line)
        self.meter.tokens += usage.get("prompt_tokens", 0) + usage.get("completion_tokens", 0)
