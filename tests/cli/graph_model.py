"""A model for graphs, whose requests come in no fixed order: each prompt is its own script.

Usage: graph_model.py FOLDER

It is model_server.py in all else. The nth reply in a conversation is the nth of these lines in the
milestone's prompt, and the last is repeated:

  run COMMAND, say TEXT, reply JSON (as model_server.py takes it)

Before a reply, `touch PATH` makes a file and `await PATH` waits for one, so that a test can put
milestones in any order. After a line `again` comes the script for a milestone that is redone.
"""

import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import model_server


def follow(messages):
    task = next(message["content"] for message in messages if message["role"] == "user")
    task = task if isinstance(task, str) else task[0]["text"]
    before, _, script = task.rpartition("# Your task\n\n")
    scripts = script.split("\n\n")[0].split("\nagain\n")
    left = sum(message["role"] == "assistant" for message in messages)
    is_again = "tried in a copy" in before or "done once" in before
    for line in scripts[-1 if is_again else 0].splitlines():
        verb, _, rest = line.partition(" ")
        if verb == "touch" and left == 0:
            Path(rest).touch()
        while verb == "await" and left == 0 and not Path(rest).exists():
            time.sleep(0.01)
        if verb not in ("run", "say", "reply"):
            continue
        last = verb, rest
        if left == 0:
            break
        left -= 1
    verb, rest = last
    if verb == "reply":
        return json.loads(rest)
    return {"text": rest} if verb == "say" else {"calls": [["run_command", {"command": rest}]]}


class Handler(model_server.Handler):
    def record(self):
        step = super().record()
        with self.server.lock:
            request = (self.server.folder / "requests").read_text().splitlines()[step - 1]
        self.server.replies[step - 1] = follow(json.loads(request)["body"]["messages"])
        return step


model_server.Handler = Handler
sys.argv += ["{}"] * 2000
model_server.main()
