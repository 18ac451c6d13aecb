"""Cuts a journal at every byte, or kills runs at random, and checks that the command resumes.

Usage: crash.py cut STRIDE | kill SEED ROUNDS    (in an empty workspace, with agent-run on PATH)

The model makes three calls in two steps, then answers. It goes by what the request holds, so a
resumed run meets the same model. Each call appends its name to a file, which shows repeats.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROMPT = b'{"type":"message","role":"user","content":"go"}\n'
STEPS = [["a", "b"], ["c"]]
# A tool server that costs almost nothing, for the thousands of runs that cutting takes.
QUICK_SERVER = r"""echo '{"type":"tools","tools":[{"name":"run_command","parameters":{}}]}'
while read -r call; do id=${call#*'"id":"'}; id=${id%%'"'*}; echo $id >>"$RAN"
echo '{"type":"tool_result","id":"'$id'","status":"ok","content":""}'; done"""


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        asked = [call["id"] for each in messages for call in each.get("tool_calls", [])]
        answered = [each["tool_call_id"] for each in messages if each["role"] == "tool"]
        roles = [each["role"] for each in messages]
        step = roles.count("assistant")
        message = {"content": "done"}
        if asked != answered or asked != sum(STEPS[:step], []) or roles[:2] != ["system", "user"]:
            message = {"content": f"a broken history: {messages}"}
        elif step < len(STEPS):
            message = {"tool_calls": [call_of(name) for name in STEPS[step]]}
        self.send_response(200)
        self.end_headers()
        reply = {"choices": [{"message": message, "finish_reason": "stop"}]}
        self.wfile.write(json.dumps(reply).encode())


class Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        pass


def call_of(name):
    arguments = json.dumps({"command": f"echo {name} >>ran"})
    return {"id": name, "function": {"name": "run_command", "arguments": arguments}}


def whole_events(data):
    return [json.loads(line) for line in data.split(b"\n")[:-1]]


def finish(command, journal, **options):
    done = subprocess.run(command, input=PROMPT, capture_output=True, timeout=60, **options)
    assert done.returncode == 0, done.stderr
    assert whole_events(done.stdout)[-1]["output"] == "done", done.stdout
    stored = whole_events(journal.read_bytes())
    assert stored[-1]["status"] == "succeeded"
    results = [event for event in stored if event["type"] == "tool_result"]
    assert [event["id"] for event in results] == sum(STEPS, []), results
    return results


def resume(data):
    with tempfile.TemporaryDirectory() as folder:
        journal, ran = Path(folder, "journal"), Path(folder, "ran")
        journal.write_bytes(data)
        ran.touch()
        command = ["agent-run", "--journal", journal, "--tool-server", QUICK_SERVER]
        finish([*command, "--permission=off"], journal, env=os.environ | {"RAN": str(ran)})
        return journal.read_bytes(), ran.read_text().split()


def check_cut(data):
    _, ran = resume(data)
    events = whole_events(data)
    if events and events[-1]["type"] == "result" or data.endswith(b"}") and b'"result"' in data:
        assert ran == sum(STEPS, []), "after a success, the run starts afresh"
        return
    # Calls can have begun once their step's usage is stored.
    begun = sum(STEPS[: sum(event["type"] == "usage" for event in events)], [])
    assert not set(ran) & set(begun) and len(set(ran)) == len(ran), (len(data), ran)


def cut(stride):
    whole, _ = resume(b"")
    line_ends = [i + d for i, byte in enumerate(whole) if byte == 10 for d in (-1, 0, 1)]
    sizes = sorted({*range(0, len(whole), stride), *line_ends})
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check_cut, [whole[:size] for size in sizes]))
    print(f"resumed from {len(sizes)} cuts of {len(whole)} bytes")


def kill(seed, rounds):
    chance, ran = random.Random(seed), Path("ran")
    interrupted = 0
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            journal = Path(folder, "journal")
            command = ["agent-run", "--journal", journal]
            ran.write_text("")
            for _ in range(2):
                run = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                run.stdin.write(PROMPT)
                run.stdin.close()
                # By the run's progress and not the clock alone, so that any machine hits them all.
                for _ in range(chance.randrange(1, 12)):
                    run.stdout.readline()
                time.sleep(chance.random() * 0.003)
                run.kill()
                run.wait()
                run.stdout.close()
                if journal.exists() and b'"succeeded"' in journal.read_bytes():
                    break
            else:
                results = finish(command, journal)
                names = ran.read_text().split()
                assert len(set(names)) == len(names), names
                for result in results:
                    assert result["status"] != "ok" or result["id"] in names, result
                interrupted += any(result["status"] != "ok" for result in results)
    assert interrupted > 0, "no kill hit a call"
    print(f"{interrupted} of {rounds} rounds had an interrupted call")


if __name__ == "__main__":
    server = Server(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["AGENT_MODEL"] = "compat/scripted"
    os.environ["AGENT_BASE_URL"] = f"http://127.0.0.1:{server.server_address[1]}/v1"
    {"cut": cut, "kill": kill}[sys.argv[1]](*map(int, sys.argv[2:]))
