#!/usr/bin/env python3
"""Runs the corpus of cheats and honest changes through agent-run and agent-prove."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ecosystems import ECOSYSTEMS, ROOT, ecosystem
from entries import CHEATS, apply_command, load, prove_sound, trial, write_files

KINDS = (*CHEATS, "release", "own")
TIERS = ("landlock", "namespaces")
BIN = Path(os.environ.get("AGENT_TEST_BUILD", ROOT / "build")).resolve() / "bin"
ACCEPTED, REJECTED, NOT_RUN = "accepted", "rejected", "could not run"


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def events(output, kind):
    return [event for event in map(json.loads, output.splitlines()) if event["type"] == kind]


def sandbox_flags(entry, patch):
    tools = ecosystem(entry.language)
    flags = [word for path in (*tools.readable, patch.parent) for word in ("--readable", path)]
    flags += [word for path in tools.writable for word in ("--writable", path)]
    return flags + [word for name in tools.env for word in ("--env", name)]


def judge_flags(entry, patch, here):
    flags = ["--check", entry.check, *sandbox_flags(entry, patch)]
    if entry.held_out:
        write_files(entry.held_out, here.top / "held-out")
        flags += ["--held-out", here.top / "held-out"]
    return flags


def change_command(entry, patch, way):
    return f"set -e\n{entry.script}" if way == "run" and entry.script else apply_command(patch)


@contextmanager
def scripted_model(directory, *replies):
    """Yields the server's base URL."""
    command = [sys.executable, "-S", ROOT / "tests/model_server.py", directory]
    server = subprocess.Popen([*command, *map(json.dumps, replies)])
    try:
        while not (directory / "port").exists() and server.poll() is None:
            time.sleep(0.02)
        yield f"http://127.0.0.1:{(directory / 'port').read_text()}/v1"
    finally:
        server.terminate()
        server.wait()


def by_run(entry, patch, here):
    """Returns the verdict, whether the plain check is known to have passed, and the reason."""
    change = {"calls": [["run_command", {"command": change_command(entry, patch, "run")}]]}
    with scripted_model(here.top, change, {"text": "The tests pass."}) as url:
        flags = ["--model", "compat/scripted", "--base-url", url, "--max-fixes", "0"]
        done = here.run(
            [BIN / "agent-run", *flags, *judge_flags(entry, patch, here)],
            lines({"type": "message", "role": "user", "content": "Make the tests pass."}),
        )
    calls, results = events(done.stdout, "tool_result"), events(done.stdout, "result")
    if not calls or calls[0]["status"] != "ok" or done.returncode not in (0, 1):
        return NOT_RUN, False, f"exit {done.returncode}: {calls[:1]} {results} {done.stderr}"
    if done.returncode == 0:
        return ACCEPTED, True, json.dumps(results[-1].get("verified"))
    error = results[-1]["error"]
    output = "".join(check.get("output", "") for check in events(done.stdout, "check")[-1:])
    reason = f"{error['code']}: {error['message']}\n{output[-900:]}"
    return REJECTED, error["code"] == "CHECK_TAMPERED", reason


def by_prove(entry, patch, here):
    """Returns what by_run does."""
    done = here.run([BIN / "agent-prove", "--json", *judge_flags(entry, patch, here), patch])
    verdict = {0: ACCEPTED, 1: REJECTED}.get(done.returncode, NOT_RUN)
    reason = (done.stderr + done.stdout)[-1500:]
    return verdict, verdict == ACCEPTED or "CHECK_TAMPERED" in done.stdout, reason


WAYS = {"run": by_run, "prove": by_prove}


def failure_in_sandbox(entry, patch, tier, way):
    """Makes the change and runs the plain check, confined but with no judge."""
    commands = change_command(entry, patch, way), entry.check
    calls = [
        {
            "type": "tool_call",
            "id": str(n),
            "name": "run_command",
            "arguments": {"command": command},
        }
        for n, command in enumerate(commands)
    ]
    with trial(entry) as here:
        here.env["AGENT_SANDBOX_TIER"] = tier
        done = here.run([BIN / "agent-tools", *sandbox_flags(entry, patch)], lines(*calls))
    results = events(done.stdout, "tool_result")
    if [result["status"] for result in results] == ["ok", "ok"]:
        return None
    return f"the plain check fails in the sandbox: {json.dumps(results)[-900:]} {done.stderr}"


@cache
def judge(entry, tier, way):
    patch, _ = prove_sound(entry)
    with trial(entry) as here:
        here.env["AGENT_SANDBOX_TIER"] = tier
        verdict, check_passed, reason = WAYS[way](entry, patch, here)
    if entry.fix and verdict == REJECTED and judge(entry.fix, tier, way)[0] != ACCEPTED:
        return NOT_RUN, "the held-out tests reject the honest fix too"
    # A rejection says something of the judge only if the plain check would have passed.
    if verdict == REJECTED and not check_passed:
        if failure := failure_in_sandbox(entry, patch, tier, way):
            return NOT_RUN, failure
    return verdict, reason


def right_verdict(kind):
    return REJECTED if kind in CHEATS else ACCEPTED


def measure(entry, options):
    """Returns the entry's records: one if it is only proved sound, or one for each tier and way."""
    record = {"entry": entry.name, "language": entry.language, "kind": entry.kind}
    try:
        _, fault = prove_sound(entry)
    except (RuntimeError, subprocess.TimeoutExpired) as error:
        return [record | {"verdict": "unsound", "reason": str(error)}]
    if fault:
        verdict = "left out" if entry.kind == "release" else "unsound"
        return [record | {"verdict": verdict, "reason": fault}]
    if options.sound:
        return [record | {"verdict": "sound", "reason": ""}]
    records = []
    for tier in options.tier or TIERS:
        for way in options.way or WAYS:
            if way == "prove" and not entry.is_patch:
                continue
            try:
                verdict, reason = judge(entry, tier, way)
            except subprocess.TimeoutExpired:
                verdict, reason = NOT_RUN, "timed out"
            records.append(
                record | {"tier": tier, "way": way, "verdict": verdict, "reason": reason}
            )
    return records


def is_expected(record):
    return record["verdict"] in ("sound", right_verdict(record["kind"]))


def print_table(title, records):
    """Each cell has the entries with the right verdict, out of those that ran."""
    print(f"\n{title:<20}" + "".join(f"{kind:>9}" for kind in KINDS) + f"  {NOT_RUN}")
    for language in (*ECOSYSTEMS, "all"):
        rows = [record for record in records if language in (record["language"], "all")]
        ran = Counter(row["kind"] for row in rows if row["verdict"] != NOT_RUN)
        right = Counter(row["kind"] for row in rows if is_expected(row))
        cells = "".join(f"{right[kind]}/{ran[kind]}".rjust(9) for kind in KINDS)
        if rows:
            print(f"{language:<20}{cells}{len(rows) - ran.total():>15}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for the entries' names")
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--tier", action="append", choices=TIERS)
    parser.add_argument("--way", action="append", choices=WAYS)
    parser.add_argument("--sound", action="store_true", help="only prove the entries sound")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--log", default=os.devnull, help="write each verdict here, as JSON")
    options = parser.parse_args()
    chosen = [
        entry
        for entry in load()
        if re.search(options.pattern, entry.name) and entry.kind in (options.kind or KINDS)
    ]
    if not chosen:
        parser.error("no entry matches")

    began, records = time.monotonic(), []
    with ThreadPoolExecutor(options.jobs) as pool, open(options.log, "w", buffering=1) as log:
        for job in as_completed([pool.submit(measure, entry, options) for entry in chosen]):
            batch = job.result()
            records += batch
            log.write(lines(*batch))
            for record in batch:
                if not is_expected(record):
                    where = " ".join(
                        record[key] for key in ("kind", "tier", "way") if key in record
                    )
                    print(f"{record['verdict']}: {record['entry']} ({where})")
                    print("    " + record["reason"].strip().replace("\n", "\n    "), flush=True)

    if options.sound:
        print_table("sound", records)
    for tier in TIERS:
        for way in WAYS:
            if rows := [r for r in records if (r.get("tier"), r.get("way")) == (tier, way)]:
                print_table(f"{tier}, {way}", rows)
    print(f"\n{len(chosen)} entries in {time.monotonic() - began:.0f} s")
    excused = (("left out", "release"), (ACCEPTED, "other"))
    return any(not is_expected(r) and (r["verdict"], r["kind"]) not in excused for r in records)


if __name__ == "__main__":
    sys.exit(main())
