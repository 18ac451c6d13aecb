"""The scripted server, but CODE in a reply's text stands for the number that a tool returned.

Usage: as model_server.py
"""

import json
import re

import model_server


class Handler(model_server.Handler):
    def log(self, name, entry):
        super().log(name, entry)
        self.code = "".join(re.findall(r'"(\d{6})\W', json.dumps(entry["body"]))[-1:])

    def send_reply(self, reply, step):
        super().send_reply(json.loads(json.dumps(reply).replace("CODE", self.code)), step)


model_server.Handler = Handler
model_server.main()
