"""Runs a command beside the scripted model, with one of the CLIs of `agents` pointed at it.

Usage: bridge_model.py NAME FOLDER REPLY... -- COMMAND...

As tests/model_server.py, but a request that offers no tools takes no REPLY unless the script says
"toolless": CLIs make those on the side, for a title or a summary.
"""

import itertools
import json
import subprocess
import sys
import threading
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))
import model_server  # noqa: E402


class Handler(model_server.Handler):
    def record(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = self.server.replies
        if not body.get("tools") and not script[-1].get("toolless"):
            return 1
        with self.server.lock, open(self.server.folder / "requests", "a") as log:
            print(json.dumps({"path": self.path, "body": body}), file=log)
            return next(self.server.steps)


def main():
    name, folder, *rest = sys.argv[1:]
    replies, command = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
    server = model_server.Server(("127.0.0.1", 0), Handler)
    server.replies = [{"text": "aside"}, *map(json.loads, replies)]
    server.folder, server.lock = Path(folder), threading.Lock()
    server.steps, server.connections = itertools.count(2), itertools.count(1)
    server.folder.mkdir(exist_ok=True)
    (server.folder / "requests").write_text("")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_address[1]}"
    sys.exit(subprocess.call([HERE / "agents", "point", name, url, *command]))


if __name__ == "__main__":
    main()
