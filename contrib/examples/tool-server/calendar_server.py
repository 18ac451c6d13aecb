#!/usr/bin/env python3
"""A tool server with one tool. agentpipe-tool-servers(7) describes the protocol."""

import datetime
import json
import sys

DATE = {"type": "string", "description": "YYYY-MM-DD"}
TOOL = {
    "name": "days_between",
    "description": "Count the days from one date to another.",
    "parameters": {
        "type": "object",
        "properties": {"start": DATE, "end": DATE},
        "required": ["start", "end"],
    },
}


def send(**event: object) -> None:
    print(json.dumps(event), flush=True)


def days_between(start: str, end: str) -> str:
    return str((datetime.date.fromisoformat(end) - datetime.date.fromisoformat(start)).days)


send(type="tools", tools=[TOOL])
for line in sys.stdin.buffer:
    call = json.loads(line)
    if call["type"] != "tool_call":
        continue
    # The arguments are as the model wrote them. An error goes back to it, and the run goes on.
    try:
        status, content = "ok", days_between(**call["arguments"])
    except (TypeError, ValueError) as error:
        status, content = "error", str(error)
    send(type="tool_result", id=call["id"], status=status, content=content)
