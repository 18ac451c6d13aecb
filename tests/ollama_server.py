"""Stands in for Ollama, which cuts a long prompt to its window in silence. A word is a token.

Usage: ollama_server.py DIRECTORY WINDOW STEPS [--no-list]

The model lists numbers STEPS times. Then it says "done", or "lost" if the task was cut from its
prompt. With --no-list, /api/ps does not tell the window. The port is written to DIRECTORY/port.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

directory, window, steps = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])


def tokens(messages):
    return len(re.findall(r"[^\W_]+", " ".join(message["content"] for message in messages)))


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        listed = self.path == "/api/ps" and "--no-list" not in sys.argv
        self.send({"models": [{"name": "m:latest", "context_length": window}] if listed else []})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = list(request["messages"])
        while tokens(messages) > window and len(messages) > 2:
            del messages[1]
        is_whole = messages == request["messages"]
        message = {"content": "done" if is_whole else "lost"}
        if is_whole and "tools" in request and self.server.steps < steps:
            self.server.steps += 1
            arguments = json.dumps({"command": f"seq -s ' ' {self.server.steps} 600"})
            message = {
                "tool_calls": [{"function": {"name": "run_command", "arguments": arguments}}]
            }
        usage = {"prompt_tokens": min(tokens(messages), window), "completion_tokens": 2}
        choices = [{"message": message, "finish_reason": "stop"}]
        self.send({"system_fingerprint": "fp_ollama", "choices": choices, "usage": usage})


server = HTTPServer(("127.0.0.1", 0), Handler)
server.steps = 0
(directory / "port.new").write_text(str(server.server_port))
(directory / "port.new").rename(directory / "port")
server.serve_forever()
