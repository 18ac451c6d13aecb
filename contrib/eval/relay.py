#!/usr/bin/env python3
"""Lets whoever is at the terminal answer as the model, seeing only the requests.

  relay.py start DIR COMMAND...   starts the agent, and prints its first request
  relay.py reply DIR <REPLY       answers, and prints what the next request adds

COMMAND gets AGENT_MODEL=compat/relay and an AGENT_BASE_URL, whose port differs for each start.
A reply is text, followed by any number of calls, each on a new line as: call NAME {JSON}
DIR gets the agent's output in `output`, and all that was shown and replied in `transcript`.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def parse_reply(reply: str) -> Json:
    """Arguments go as they were typed, valid or not, as a model's would."""
    text, *calls = re.split(r"^call (\S+) ", reply, flags=re.MULTILINE)
    tool_calls = [
        {
            "index": index,
            "id": f"call_{uuid.uuid4().hex[:8]}",
            "type": "function",
            "function": {"name": name, "arguments": arguments.strip()},
        }
        for index, (name, arguments) in enumerate(zip(calls[::2], calls[1::2], strict=True))
    ]
    delta = {"role": "assistant", "content": text.strip(), "tool_calls": tool_calls}
    return {"choices": [{"delta": delta, "finish_reason": "tool_calls" if calls else "stop"}]}


def describe(request: Json, previous: Json) -> str:
    """What the request adds to the previous one, or all of it if it does not extend that."""
    messages, seen = request["messages"], previous.get("messages", [])
    if messages[: len(seen)] == seen:
        messages = [each for each in messages[len(seen) :] if each["role"] != "assistant"]
    parts = []
    if request.get("tools") != previous.get("tools"):
        tools = (json.dumps(tool["function"]) for tool in request.get("tools", []))
        parts.append("=== tools\n" + "\n".join(tools))
    for message in messages:
        content = message.get("content")
        text = content if isinstance(content, str) else json.dumps(message)
        parts.append(f"=== {message['role']}\n{text}")
    return "\n".join(parts) + "\n"


class Relay(HTTPServer):
    timeout = 0.1  # between looks at whether the agent has ended

    def __init__(self, directory: Path) -> None:
        super().__init__(("127.0.0.1", 0), lambda *call: Handler(self, *call))
        self.transcript = (directory / "transcript").open("w", buffering=1)
        self.listener = socket.create_server(str(directory / "socket"), family=socket.AF_UNIX)
        self.previous: Json = {}
        self.reply = ""
        self.replies = 0

    def await_reply(self) -> str:
        self.terminal = self.listener.accept()[0]
        with self.terminal.makefile() as stream:
            return stream.read()

    def show(self, text: str) -> None:
        self.transcript.write(text)
        with self.terminal:
            self.terminal.sendall(text.encode())

    def ask(self, request: Json) -> str:
        """An agent that tires of waiting repeats its request, and gets the reply that it missed."""
        if request != self.previous:
            self.show(describe(request, self.previous))
            self.previous = request
            self.replies += 1
            self.reply = self.await_reply()
            self.transcript.write(f"=== reply {self.replies}\n{self.reply}\n")
        return self.reply

    def run(self, command: list[str], output: Path) -> None:
        url = f"http://127.0.0.1:{self.server_port}/v1"
        model = {"AGENT_MODEL": "compat/relay", "AGENT_BASE_URL": url, "AGENT_API_KEY": "unused"}
        self.await_reply()
        with output.open("wb") as log:
            agent = subprocess.Popen(command, env=os.environ | model, stdout=log, stderr=log)
        while agent.poll() is None:
            self.handle_request()
        self.show(f"=== the run ended with exit {agent.returncode} after {self.replies} replies\n")


class Handler(BaseHTTPRequestHandler):
    def __init__(self, relay: Relay, *call: Any) -> None:
        self.relay = relay
        super().__init__(*call)

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        chunk = parse_reply(self.relay.ask(request))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


def start(directory: Path, command: list[str]) -> None:
    directory.mkdir(parents=True)
    with Relay(directory) as relay:
        if os.fork() == 0:
            os.setsid()
            for fd in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), fd)
            relay.run(command, directory / "output")
            sys.exit()
        relay.listener.close()


def exchange(directory: Path, reply: str) -> None:
    with socket.socket(socket.AF_UNIX) as relay:
        relay.connect(str(directory / "socket"))
        relay.sendall(reply.encode())
        relay.shutdown(socket.SHUT_WR)
        print(relay.makefile().read(), end="")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("verb", choices=["start", "reply"])
    parser.add_argument("directory", metavar="DIR", type=Path)
    parser.add_argument("command", metavar="COMMAND", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if bool(options.command) != (options.verb == "start"):
        parser.error("start needs a command, and reply takes none")
    try:
        if options.command:
            start(options.directory, options.command)
        exchange(options.directory, "" if options.command else sys.stdin.read())
    except ConnectionRefusedError:
        sys.exit("relay.py: that run has ended")
    except OSError as error:
        sys.exit(f"relay.py: {options.directory}: {error.strerror}")


if __name__ == "__main__":
    main()
