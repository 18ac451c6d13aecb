"""Runs a command as GitHub's runner does a step, and prints the workflow commands it would obey.

Like that runner, it reads the two streams in threads and handles them in batches, stderr first.
"""

import re
import subprocess
import sys
import threading
import time
from collections import deque

KNOWN = {"error", "warning", "notice", "add-mask", "stop-commands"}


def batches(argv):
    step = subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    queues = deque(), deque()

    def read(stream, queue):
        for line in stream:
            queue.append(line.rstrip("\n"))

    readers = [
        threading.Thread(target=read, args=pair)
        for pair in zip((step.stderr, step.stdout), queues, strict=True)
    ]
    for reader in readers:
        reader.start()
    while any(reader.is_alive() for reader in readers) or any(queues):
        time.sleep(0.005)
        yield from [queue.popleft() for queue in queues for _ in range(len(queue))]
    step.wait()


token, obeyed = None, []
for line in batches(sys.argv[1:]):
    found = re.match(r"\s*::([^ :]+).*?::(.*)", line) or re.search(r"##\[([^ \]]+).*?\](.*)", line)
    name, data = found.groups() if found else ("", "")
    if token:
        token = None if name == token else token
    elif name == "stop-commands":
        token = data
    elif name in KNOWN:
        obeyed.append(name)
print(*obeyed)
