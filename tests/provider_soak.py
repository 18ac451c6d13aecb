"""Long runs against a provider that misbehaves at random, in each of the four APIs.

Usage: provider_soak.py FIRST-SEED RUNS [API]...

The job is to follow a chain of 100 files, and to answer with the words that some of them hold.
The model knows only what each request tells it, so history that is lost gives a wrong answer.
A run must give the right answer, read each file once, report the cost that the server's own bill
has, and send nothing that model_rules.py refuses.
"""

import collections
import itertools
import json
import random
import re
import struct
import subprocess
import sys
import tempfile
import threading
import zlib
from base64 import b64encode
from pathlib import Path

import model_apis
import model_rules
import model_server

STEPS, CAP, LONG_PROMPT = 100, 4096, 4500
MODELS = {"chat": "m", "responses": "gpt-x", "anthropic": "claude-x", "gemini": "gemini-x"}
LINKS = [f"link-{n:03}-{zlib.crc32(bytes([n])):08x}" for n in range(STEPS + 1)]
# The system prompt lists files, so their names must not pass for links.
FILES = {link: link.replace("link", "file") for link in LINKS[:-1]}
WORDS = {n: f"word-{n:03}" for n in range(0, STEPS, 9)}
# It is in each reply that must be thrown away.
POISON = "poison"
SOON = {"retry-after-ms": "1"}
RATES = {"input": 3, "output": 17, "cache_read": 0.25, "cache_write": 3.75}
# What the fallback model, and a long prompt, multiply the rates by.
FALLBACK_FACTOR, LONG_FACTOR = 5, 2

FULL = {
    "anthropic": [
        (400, "prompt is too long: 9000 tokens > 8000 maximum"),
        (400, "input length and `max_tokens` exceed context limit: 9000 + 4096 > 8000"),
        (400, "Input is too long for requested model."),
        (413, "Request exceeds the maximum size"),
    ],
    "responses": [
        (400, "Your input exceeds the context window of this model.", "context_length_exceeded"),
        (400, "This model's maximum prompt length is 8000 but the request has 9000 tokens."),
        (429, "Request too large for gpt-x on tokens per min (TPM)", "rate_limit_exceeded"),
    ],
    "gemini": [(400, "The input token count (9000) exceeds the maximum number of tokens allowed")],
    "chat": [
        (400, "This model's maximum context length is 8000 tokens."),
        (400, "the request exceeds the available context size, try increasing it"),
        (400, "prompt too long; exceeded max context length by 1000 tokens"),
        (400, "Input length 9000 exceeds the maximum allowed input length of 8000 tokens"),
        (400, "Please reduce the length of the messages or completion."),
        (400, "invalid params, context window exceeds limit"),
        (400, "Your request exceeded model token limit: 8000"),
        (400, "Input token length too long"),
        (500, "Context size has been exceeded."),
    ],
}
TOO_LARGE = {"status": 413, "raw": "<html><h1>413 Request Entity Too Large</h1></html>"}


def png(height):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 1, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT" + zlib.compress(bytes(2 * height)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND")


IMAGES = {"small.png": png(1), "tall.png": png(9000)}
SMALL, TALL = (b64encode(data).decode() for data in IMAGES.values())


def read(path):
    return ["read_file", {"path": path}]


class Provider:
    """The server of one run: its limits, the events that it injects, and its bill."""

    def __init__(self, api, seed, directory):
        self.chance = chance = random.Random(f"{api} {seed}")
        self.rules, self.steps = model_rules.Rules(), itertools.count(1)
        self.fallback_api = chance.choice([None] * 4 + list(MODELS))
        self.is_mistral = api == "chat" and chance.random() < 0.25
        self.window = chance.randrange(13_000, 26_000)  # in bytes
        self.images_max = {role: chance.choice([0, 2, 99]) for role in ("first", "spare")}
        self.may_break_off = chance.random() < 0.75
        self.key_file = directory / "key"
        self.change_key()
        self.streak, self.overloads = [], 0
        self.cost, self.has_cut = 0, False
        self.events, self.faults = collections.Counter(), []

    def change_key(self):
        self.key = f"key-{self.chance.getrandbits(64):016x}"
        self.key_file.write_text(self.key)

    def respond(self, path, headers, text):
        """Returns a reply of model_server.py."""
        self.path, self.api, self.role = path, model_apis.name_of(path), path.split("/")[1]
        self.text, self.body, self.step = text, json.loads(text), next(self.steps)
        self.is_summary = "Call no tool now" in text
        if POISON in text:
            self.faults.append(f"request {self.step} holds a reply that should have been discarded")
        if not any(self.key in value for value in headers.values()):
            # A key that has just been fetched does not expire.
            self.streak.append(self.expired_key)
            return self.error(401, "Invalid key", "invalid_api_key")
        if refusal := self.refuse_images():
            self.events["refused image"] += 1
            return refusal
        if refusal := self.rules.check(path, headers, self.body):
            # These rules are not known to a provider of the user's own, and so must be learnt.
            if not (self.is_mistral and refusal["body"].get("object")):
                self.faults.append(f"request {self.step} was refused: {refusal}")
            return refusal
        if len(text) > self.window:
            self.events["context full"] += 1
            return self.context_full()
        if self.overloads > 0:
            return self.overload()
        # The summaries and the answer are few, and matter most.
        rate = 0.5 if self.is_summary or LINKS[-1] in text else 0.15
        if len(self.streak) < 2 and self.chance.random() < rate:
            event = self.chance.choice(self.possible_events())
            self.streak.append(event)
            self.events[event.__name__.replace("_", " ")] += 1
            return event()
        self.streak = []
        return self.stream(self.honest_reply())

    def honest_reply(self):
        words = sorted(set(re.findall(r"word-\d+", self.text)))
        link = max(re.findall(r"link-\d+-[0-9a-f]+", self.text))
        if self.is_summary:
            reply = {"text": f"I have {' '.join(words)}, and go on at {link}."}
        elif link == LINKS[-1]:
            reply = {"text": " ".join(words)}
        else:
            # Old results are trimmed, so the model repeats a word as soon as it has read it.
            reply = {"calls": [read(FILES[link])], "text": WORDS.get(LINKS.index(link) - 1, "")}
            reply["text"] *= reply["text"] in words
            if self.chance.random() < 0.06:
                reply["calls"].append(read(self.chance.choice(list(IMAGES))))
        if self.chance.random() < 0.3:
            return self.with_reasoning(reply)
        return reply

    def with_reasoning(self, reply):
        if self.api != "chat" or self.chance.random() < 0.5:
            return reply | {"reasoning": "Let me see."}
        self.events["think tags"] += 1
        return reply | {"text": f"<think>Let me see.</think>\n{reply['text']}"}

    def bill(self, prompt, read, written, output):
        counts = {"input": prompt - read - written, "output": output}
        counts |= {"cache_read": read, "cache_write": written}
        factor = FALLBACK_FACTOR if self.role == "spare" else 1
        factor *= LONG_FACTOR if prompt > LONG_PROMPT else 1
        self.cost += factor * sum(counts[kind] * RATES[kind] for kind in RATES) / 1e6

    def stream(self, reply, output=None, breaks_off=False):
        prompt, output = len(self.text) // 4, output or self.chance.randrange(20, 200)
        cached = self.chance.randrange(prompt // 2)
        written = 0 if self.api == "gemini" else self.chance.randrange(prompt // 2)
        usage = {
            "prompt_tokens": prompt,
            "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
            "completion_tokens": output,
            "completion_tokens_details": {"reasoning_tokens": self.chance.randrange(output)},
        }
        self.has_cut |= breaks_off
        if not breaks_off:
            self.bill(prompt, cached, written, output)
            self.rules.remember(self.path, self.body, reply, self.step)
        elif self.api == "anthropic":
            # The client can count only what it was told, and only this API tells at the start.
            self.bill(prompt, cached, written, 1)
        return {"raw": model_apis.stream(reply | {"usage": usage}, self.step, self.path)}

    def error(self, *details):
        return model_apis.error(self.path, *details)

    def half_reply(self):
        reply = {"text": f"{POISON} " * 4, "calls": [read(POISON)], "finish": None}
        return self.stream(reply, breaks_off=True)["raw"]

    def maybe_in_stream(self, refusal):
        if not self.may_break_off or self.chance.random() < 0.6:
            return refusal
        event = refusal["body"]
        if self.api == "responses":
            event = {"type": "response.failed", "response": event}
        raw = self.half_reply() + model_apis.frame(event)
        return {"raw": raw, "headers": refusal.get("headers", {})}

    def refuse_images(self):
        count, most = self.text.count(SMALL) + self.text.count(TALL), self.images_max[self.role]
        if count > most == 0:
            return self.error(400, "This model does not support image input")
        if count > most:
            return self.error(400, f"Too many images were provided; the limit is {most}")
        if TALL in self.text:
            return self.error(400, "At least one of the image dimensions exceed max allowed size")
        return None

    def context_full(self):
        way = self.chance.choice([*FULL[self.api], "proxy", "length", "own stop"])
        if way == "proxy":
            return TOO_LARGE
        if way == "own stop" and self.api == "anthropic":
            return self.stream({"text": POISON, "finish": "model_context_window_exceeded"})
        if way == "own stop" and self.api == "responses":
            return self.maybe_in_stream(self.error(*FULL[self.api][0]))
        if way in ("length", "own stop"):
            return self.stream({"text": POISON, "finish": "length"}, output=3)
        return self.error(*way)

    def possible_events(self):
        events = [self.overload, self.rate_limit, self.server_error]
        events += [self.cut_stream] * self.may_break_off
        events += [self.empty_reply, self.reasoning_alone, self.output_cap]
        if self.api == "responses":
            events.append(self.commentary)
        if self.expired_key not in self.streak and self.chance.random() < 0.3:
            events.append(self.expired_key)
        if self.fallback_api and self.role == "first" and self.chance.random() < 0.5:
            events.append(self.refusal)
        return events

    def overload(self):
        """A spell of them may be longer than the four retries that other failures get."""
        lengths = [1, 1, 1, 2, 6] if len(self.streak) == 1 else [1]
        self.overloads = (self.overloads or self.chance.choice(lengths)) - 1
        status = 529 if self.api == "anthropic" else 503
        return self.maybe_in_stream(self.error(status, "Overloaded") | {"headers": SOON})

    def rate_limit(self):
        if self.api == "anthropic":
            return self.error(429, "This request would exceed the rate limit") | {"headers": SOON}
        if self.api != "gemini":
            words = "Rate limit reached. Please try again in 2ms."
            return self.maybe_in_stream(self.error(429, words, "rate_limit_exceeded"))
        refusal = self.error(429, "You exceeded your current quota, please check your billing")
        refusal["body"]["error"]["details"] = [{"retryDelay": "0.002s"}]
        return refusal

    def server_error(self):
        return self.maybe_in_stream(self.error(500, "Internal error") | {"headers": SOON})

    def cut_stream(self):
        raw = self.half_reply()
        length = self.chance.randrange(raw.index("\n\n") + 2, len(raw) + 1)
        return {"raw": raw[:length], "headers": SOON, "then": self.chance.choice(["cut", None])}

    def empty_reply(self):
        return self.stream({"text": ""})

    def reasoning_alone(self):
        return self.stream(self.with_reasoning({"text": ""}))

    def output_cap(self):
        return self.stream({"text": POISON, "calls": [read(POISON)], "finish": "length"}, CAP)

    def commentary(self):
        return self.stream({"text": "The files look fine so far.", "phase": "commentary"})

    def expired_key(self):
        self.change_key()
        return self.error(401, "The token has expired", "invalid_api_key")

    def refusal(self):
        return self.stream({"text": POISON, "finish": "content_filter"})


class Handler(model_server.Handler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.send_reply(self.server.provider.respond(self.path, headers, text), 0)


def configure(api, provider, port, path):
    """Returns the flags that name the models."""
    config, flags = {"providers": {}, "prices": {}}, []
    for role, flag, speaks, factor in (
        ("first", "--model", api, 1),
        ("spare", "--fallback-model", provider.fallback_api, FALLBACK_FACTOR),
    ):
        if not speaks:
            continue
        name = "devstral" if provider.is_mistral and role == "first" else MODELS[speaks]
        config["providers"][role] = {
            "api": speaks,
            "base_url": f"http://127.0.0.1:{port}/{role}/v1",
            "key_command": f"cat {provider.key_file}",
        }
        usual = {kind: rate * factor for kind, rate in RATES.items()}
        dearer = {kind: rate * LONG_FACTOR for kind, rate in usual.items()}
        config["prices"][f"{role}/{name}"] = usual | {"long": dearer | {"above": LONG_PROMPT}}
        flags += [flag, f"{role}/{name}"]
    path.write_text(json.dumps(config))
    # Half of the runs learn the window only from the server's refusals.
    window = provider.chance.choice([provider.window // 4, 1_000_000])
    return [*flags, "--config", path, f"--context-window={window}"]


def judge(provider, run):
    """Yields what is wrong with a run."""
    events = [json.loads(line) for line in run.stdout.splitlines()]
    result = events[-1]
    yield from provider.faults[:3]
    if run.returncode != 0:
        yield f"exit {run.returncode}: {run.stderr}"
        return
    if result["output"] != " ".join(WORDS.values()):
        yield f"a wrong answer: {result['output']!r}"
    if any(event.get("method") == "drop" for event in events):
        yield "steps were dropped without a summary"
    paths = [event["arguments"]["path"] for event in events if event["type"] == "tool_call"]
    if [path for path in paths if path not in IMAGES] != list(FILES.values()):
        yield "a step was lost or redone"
    if abs(result["usage"]["cost_usd"] - provider.cost) > 1e-6:
        yield f"it reports ${result['usage']['cost_usd']}, and the bill is ${provider.cost}"
    if result.get("usage_incomplete", False) != provider.has_cut:
        yield f"usage_incomplete should be {provider.has_cut}"
    if any(event.get("delay_ms", 0) > 100 for event in events):
        yield "it waited longer than the server asked"


def soak(api, seed, server, directory):
    server.provider = provider = Provider(api, seed, directory)
    flags = configure(api, provider, server.server_address[1], directory / "config.json")
    run = subprocess.run(
        ["agent-run", *flags, "--no-session", "--max-steps=400", f"--max-output-tokens={CAP}"],
        input=json.dumps({"type": "message", "role": "user", "content": f"Start at {LINKS[0]}."}),
        cwd=directory / "work",
        capture_output=True,
        text=True,
        timeout=100,
    )
    faults = list(judge(provider, run))
    if faults:
        print(f"{api}, seed {seed}:", *faults, sep="\n  ", flush=True)
    return provider.events + collections.Counter(runs=1, failed=int(bool(faults)))


def main(first_seed, runs, *apis):
    server = model_server.Server(("127.0.0.1", 0), Handler)
    server.connections = itertools.count(1)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    failed = 0
    with tempfile.TemporaryDirectory() as name:
        work = Path(name) / "work"
        work.mkdir()
        for n, file in enumerate(FILES.values()):
            (work / file).write_text(f"{WORDS.get(n, 'No word')}. Go on at {LINKS[n + 1]}.\n")
        for image, data in IMAGES.items():
            (work / image).write_bytes(data)
        for api in apis or MODELS:
            tally = collections.Counter()
            for seed in range(int(first_seed), int(first_seed) + int(runs)):
                tally += soak(api, seed, server, work.parent)
            print(f"{api}:", ", ".join(f"{n} {event}" for event, n in sorted(tally.items())))
            failed += tally["failed"]
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
