#!/usr/bin/env python3
"""The smallest front end: each line of stdin is a turn, and approvals are asked on stdin too.

Usage: client.py [FLAG OF agent-run]...
"""

import json
import subprocess
import sys
from typing import Any

Event = dict[str, Any]


def shown(text: str) -> str:
    """What a model writes must not drive the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)


def ask(prompt: str) -> str:
    print(shown(prompt), flush=True)
    return sys.stdin.readline().strip()


def reply_to(event: Event) -> Event | None:
    if event["type"] == "permission_request":
        word = ask(f"Run {event['name']} {json.dumps(event['arguments'])}? once/always/no")
        return {"type": "permission_reply", "id": event["id"], "decision": word}
    if event["type"] == "question":
        answers = [ask(" ".join([q["text"], *q.get("options", [])])) for q in event["questions"]]
        return {"type": "answer", "id": event["id"], "answers": answers}
    if event["type"] == "result":
        print(shown(str(event.get("output", ""))))
    if event["type"] in ("ready", "result"):
        line = sys.stdin.readline()
        return {"type": "message", "role": "user", "content": line} if line else {}
    return None


def main() -> int:
    command = ["agent-run", "--duplex", "--permission", "ask", *sys.argv[1:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        assert agent.stdin and agent.stdout
        for line in agent.stdout:
            reply = reply_to(json.loads(line))
            if reply == {}:
                agent.stdin.close()
            elif reply:
                agent.stdin.write(json.dumps(reply).encode() + b"\n")
                agent.stdin.flush()
    return agent.returncode


if __name__ == "__main__":
    sys.exit(main())
