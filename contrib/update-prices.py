"""Writes lib/provider/prices.json from two public lists.

Usage: update-prices.py LITELLM_JSON >lib/provider/prices.json

It needs the packages genai-prices (Pydantic, MIT), for prices, and litellm (BerriAI, MIT), for
windows and efforts. LITELLM_JSON is the latter's model_prices_and_context_window_backup.json.
A model gets a price only if the two agree on it; stderr names the others.
"""

import json
import sys
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

# LiteLLM's name for a provider: ours, and that of genai-prices.
PROVIDERS = {
    "openai": ("openai", "openai"),
    "anthropic": ("anthropic", "anthropic"),
    "gemini": ("gemini", "google"),
    "deepseek": ("deepseek", "deepseek"),
    "groq": ("groq", "groq"),
    "minimax": ("minimax", "minimax"),
    "moonshot": ("kimi", "moonshotai"),
}
EFFORTS = {
    "openai": ["none", "minimal", "low", "medium", "high", "xhigh", "max"],
    "anthropic": ["low", "medium", "high", "xhigh", "max"],
    "gemini": ["minimal", "low", "medium", "high", "xhigh"],
}
NOW = datetime.now(timezone.utc)


def describe(prices: Any) -> Entry:
    usual: Entry = {}
    long: Entry = {}
    for name in ("input", "output", "cache_read", "cache_write"):
        rate = getattr(prices, f"{name}_mtok", None)
        if rate is None:
            continue
        usual[name] = long[name] = float(getattr(rate, "base", rate))
        for tier in getattr(rate, "tiers", []):
            long |= {"above": long.get("above", tier.start), name: float(tier.price)}
    return usual | ({"long": long} if "above" in long else {})


def dearest(model: Any, start: datetime) -> Entry:
    """Some prices depend on the hour and the weekday, and a limit must hold at any of them."""
    hours = (start + timedelta(hours=hour) for hour in range(7 * 24))
    moments = hours if "start_time" in repr(model.prices) else iter([start])
    return max((describe(model.get_prices(at)) for at in moments), key=lambda p: p.get("input", 0))


def price_of(provider: str, name: str) -> Entry:
    known = next(p for p in import_module("genai_prices.data").providers if p.id == provider)
    model = known.find_model(name.lower())
    if not model:
        return {}
    price = dearest(model, NOW)
    for change in model.prices if isinstance(model.prices, list) else []:
        day: date | None = getattr(change.constraint, "start_date", None)
        if day and day > NOW.date():
            return price | {"next": {"from": day.isoformat()} | describe(change.prices)}
    return price


def agrees(price: Entry, facts: Entry) -> bool:
    return all(
        name in price and abs(price[name] - facts.get(f"{name}_cost_per_token", -1) * 1e6) < 1e-6
        for name in ("input", "output")
    )


def efforts_of(provider: str, name: str, facts: Entry) -> Entry:
    if "reasoning_effort_levels" in facts:
        return {"efforts": facts["reasoning_effort_levels"]}
    if provider not in EFFORTS:
        return {}
    if not facts.get("supports_reasoning"):
        return {"efforts": []}
    if name.startswith("gemini-2.5") or (
        provider == "anthropic" and not facts.get("supports_adaptive_thinking")
    ):
        return {"efforts": ["low", "medium", "high"], "thinking_budget": True}
    levels = [e for e in EFFORTS[provider] if facts.get(f"supports_{e}_reasoning_effort", True)]
    return {"efforts": levels} if levels != EFFORTS[provider] else {}


def entries(litellm: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
    for key, facts in litellm.items():
        source = facts.get("litellm_provider")
        if source not in PROVIDERS or facts.get("mode") not in ("chat", "responses"):
            continue
        retired = facts.get("deprecation_date", "9999") < NOW.date().isoformat()
        if retired or key.startswith("ft:") or not facts.get("supports_function_calling"):
            continue
        ours, theirs = PROVIDERS[source]
        name = key.removeprefix(f"{source}/")
        price = price_of(theirs, name)
        if not agrees(price, facts):
            print(f"no agreed price for {ours}/{name}", file=sys.stderr)
            price = {}
        window = facts.get("max_input_tokens")
        entry = price | ({"context_window": window} if window else {})
        yield f"{ours}/{name}", entry | efforts_of(ours, name, facts)


def main() -> None:
    models = dict(entries(json.loads(Path(sys.argv[1]).read_text())))
    source = f"genai-prices {version('genai-prices')} and LiteLLM, read on {NOW.date()}"
    lines = [f"{json.dumps(name)}: {json.dumps(models[name])}" for name in sorted(models)]
    print(f'{{"source": {json.dumps(source)}, "prices": {{', ",\n".join(lines), "}}", sep="\n")


if __name__ == "__main__":
    main()
