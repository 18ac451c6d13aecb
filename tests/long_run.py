"""Runs agent-run against a model with a small window, which refuses whatever a provider would.

Usage: long_run.py STEPS WINDOW [FLAG]...    (prints the stream, and exits as agent-run does)
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

TASK = "Count, and remember the word juniper."
# Fewer than agent-run assumes before it has seen any usage.
BYTES_PER_TOKEN = 3


def fault_in(messages, previous):
    if "Keep this rule." not in messages[0]["content"] or TASK not in messages[1]["content"]:
        return "the system prompt or the task is gone"
    asked = [call["id"] for each in messages for call in each.get("tool_calls", [])]
    if asked != [each["tool_call_id"] for each in messages if each["role"] == "tool"]:
        return "a call was parted from its result"
    if previous and asked[-1:] != [previous]:
        return "the latest step is gone"
    return None


class Model(BaseHTTPRequestHandler):
    steps = 0

    def log_message(self, *_):
        pass

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def next_message(self):
        Model.steps += 1
        if Model.steps == int(sys.argv[1]):
            return {"content": "done"}
        # Now and then, one output is larger than the whole window.
        count = 6000 if Model.steps % 37 == 0 else Model.steps * 7 % 400
        arguments = json.dumps({"command": f"seq {count} # {Model.steps}"})
        function = {"name": "run_command", "arguments": arguments}
        return {"tool_calls": [{"id": f"c{Model.steps}", "function": function}]}

    def do_POST(self):
        source = self.rfile.read(int(self.headers["Content-Length"]))
        request, tokens = json.loads(source), len(source) // BYTES_PER_TOKEN
        is_summary = request.get("tool_choice") == "none"
        previous = None if is_summary or not Model.steps else f"c{Model.steps}"
        if fault := fault_in(request["messages"], previous):
            return self.answer(400, {"error": fault})
        if tokens > int(sys.argv[2]):
            return self.answer(400, {"error": "prompt is too long"})
        message = {"content": "I counted. " * 50} if is_summary else self.next_message()
        usage = {"prompt_tokens": tokens, "completion_tokens": 20}
        choice = {"message": message, "finish_reason": "stop"}
        return self.answer(200, {"choices": [choice], "usage": usage})


server = HTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ["AGENT_MODEL"] = "compat/scripted"
os.environ["AGENT_BASE_URL"] = f"http://127.0.0.1:{server.server_address[1]}/v1"
prompt = json.dumps({"type": "message", "role": "user", "content": TASK})
sys.exit(subprocess.run(["agent-run", *sys.argv[3:]], input=prompt, text=True).returncode)
