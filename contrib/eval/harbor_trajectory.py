"""Turns a run's stream into Harbor's trajectory format, ATIF."""

import json
from pathlib import Path
from typing import Any

from harbor.models.trajectories import Trajectory

Json = dict[str, Any]

SOURCES = {"system": "system", "user": "user", "assistant": "agent"}


def read_stream(path: Path) -> list[Json]:
    """A run that Harbor's timeout ends has no result, and its last line may be cut."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def text_of(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", f"[{part['type']}]") for part in content)


def sum_metrics(usages: list[Json]) -> Json:
    def total(*fields: str) -> Any:
        return sum(usage.get(field, 0) for usage in usages for field in fields)

    is_priced = usages and all("cost_usd" in usage for usage in usages)
    return {
        "prompt_tokens": total("input_tokens", "cache_read_tokens", "cache_write_tokens"),
        "cached_tokens": total("cache_read_tokens"),
        "completion_tokens": total("output_tokens"),
        "cost_usd": total("cost_usd") if is_priced else None,
    }


def to_steps(events: list[Json]) -> list[Json]:
    """A step is a message, with the usage and the calls that follow it."""
    steps: list[Json] = []
    caller: dict[str, Json] = {}
    for event in events:
        match event:
            case {"type": "usage", "usage": usage} if steps and steps[-1]["source"] == "agent":
                # Later usage is that of a request with no message, such as a summary.
                steps[-1].setdefault("metrics", sum_metrics([usage]))
            case {"type": "message", "role": role, "content": content}:
                steps.append({"source": SOURCES[role], "message": text_of(content)})
                if role == "assistant":
                    steps[-1]["reasoning_content"] = event.get("reasoning")
            case {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}:
                call = {"tool_call_id": call_id, "function_name": name, "arguments": arguments}
                caller[call_id] = steps[-1]
                steps[-1].setdefault("tool_calls", []).append(call)
            case {"type": "tool_result", "id": call_id, "content": content}:
                result = {"source_call_id": call_id, "content": text_of(content)}
                observation = caller[call_id].setdefault("observation", {"results": []})
                observation["results"].append(result | {"extra": {"status": event["status"]}})
            case {"type": "compaction", "method": method}:
                summary = event.get("summary", "")
                steps.append(
                    {"source": "system", "message": summary, "extra": {"compaction": method}}
                )
    return [step | {"step_id": number} for number, step in enumerate(steps, 1)]


def to_trajectory(events: list[Json], version: str) -> Trajectory | None:
    steps = to_steps(events)
    if not steps:
        return None
    start = next((event for event in events if event["type"] == "run_start"), {})
    usages = [event["usage"] for event in events if event["type"] == "usage" and "usage" in event]
    totals = sum_metrics(usages) | {"steps": len(steps)}
    return Trajectory(
        session_id=start.get("run_id"),
        agent={"name": "agentpipe", "version": version, "model_name": start.get("model")},
        steps=steps,
        final_metrics={f"total_{name}": value for name, value in totals.items()},
    )
