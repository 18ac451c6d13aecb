"""Writes lib/provider/prices.json from three public lists, all under the MIT licence.

Usage: update-prices.py LITELLM_JSON PI_DATA >lib/provider/prices.json

It needs the package genai-prices (Pydantic). LITELLM_JSON is the file
model_prices_and_context_window_backup.json of the package litellm (BerriAI), and PI_DATA is the
directory dist/providers/data of the npm package @earendil-works/pi-ai.

A price is taken if a second list agrees on input and output, or if only pi has the model yet, as
happens in the week of its release. stderr names those, and the models that get no price.
"""

import json
import re
import sys
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

# Our name for a provider: that of LiteLLM, of genai-prices and of pi.
PROVIDERS = {
    "openai": ("openai", "openai", "openai"),
    "anthropic": ("anthropic", "anthropic", "anthropic"),
    "gemini": ("gemini", "google", "google"),
    "deepseek": ("deepseek", "deepseek", "deepseek"),
    "groq": ("groq", "groq", "groq"),
    "minimax": ("minimax", "minimax", "minimax"),
    "kimi": ("moonshot", "moonshotai", "moonshotai"),
    "xai": ("xai", "x-ai", "xai"),
    "mistral": ("mistral", "mistral", "mistral"),
}
RATES = {
    "input": ("input_cost_per_token", "input"),
    "output": ("output_cost_per_token", "output"),
    "cache_read": ("cache_read_input_token_cost", "cacheRead"),
    "cache_write": ("cache_creation_input_token_cost", "cacheWrite"),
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
    for name in RATES:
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


def pi_price(model: Entry) -> Entry:
    def rates(cost: Entry) -> Entry:
        return {name: float(cost[key]) for name, (_, key) in RATES.items() if cost.get(key)}

    cost = model.get("cost", {})
    steps = [rates(t) | {"above": t["inputTokensAbove"]} for t in cost.get("tiers", [])]
    return rates(cost) | ({"long": steps[0]} if steps else {})


def litellm_rates(facts: Entry, suffix: str = "") -> Entry:
    fields = {name: key + suffix for name, (key, _) in RATES.items()}
    return {name: round(facts[key] * 1e6, 6) for name, key in fields.items() if facts.get(key)}


def agree(one: Entry, other: Entry) -> bool:
    return all(n in one and abs(one[n] - other.get(n, -1)) < 1e-6 for n in ("input", "output"))


def with_dearer_cache(price: Entry, facts: Entry) -> Entry:
    """Where the lists differ on a cache rate, a limit must hold at the higher one."""

    def dearer(ours: Entry, theirs: Entry) -> Entry:
        names = [name for name in theirs if name.startswith("cache") and agree(ours, theirs)]
        return ours | {name: max(ours.get(name, 0), theirs[name]) for name in names}

    if long := price.get("long"):
        suffix = f"_above_{round(long['above'] / 1000)}k_tokens"
        price = price | {"long": dearer(long, litellm_rates(facts, suffix))}
    return dearer(price, litellm_rates(facts))


def choose_price(provider: str, name: str, facts: Entry, pi: Entry) -> Entry:
    first, second = price_of(PROVIDERS[provider][1], name), pi_price(pi)
    third = litellm_rates(facts)
    if agree(first, third) or agree(first, second):
        return with_dearer_cache(first, facts)
    if agree(second, third):
        return with_dearer_cache(second, facts)
    if agree(second, second) and not facts:
        print(f"only pi prices {provider}/{name}", file=sys.stderr)
        return second
    print(f"no agreed price for {provider}/{name}", file=sys.stderr)
    return {}


def tiers_of(facts: Entry) -> Entry:
    usual = litellm_rates(facts).get("input")
    tiers = {
        tier: round(rate / usual, 4)
        for tier in ("flex", "priority", "ultrafast")
        if usual and (rate := litellm_rates(facts, f"_{tier}").get("input"))
    }
    if fast := facts.get("provider_specific_entry", {}).get("fast"):
        tiers["fast"] = fast
    return {"tiers": tiers} if tiers else {}


def has_effort(level: str, facts: Entry, pi: Entry) -> bool:
    """Each list is silent on some levels. With no word from either, the server has to judge."""
    stated = facts.get(f"supports_{level}_reasoning_effort")
    if stated is not None:
        return bool(stated)
    return pi.get("thinkingLevelMap", {}).get("off" if level == "none" else level, "") is not None


def efforts_of(provider: str, name: str, facts: Entry, pi: Entry) -> Entry:
    if "reasoning_effort_levels" in facts:
        return {"efforts": facts["reasoning_effort_levels"]}
    if provider not in EFFORTS:
        return {}
    if not facts.get("supports_reasoning", pi.get("reasoning")):
        return {"efforts": []}
    is_adaptive = facts.get(
        "supports_adaptive_thinking", pi.get("compat", {}).get("forceAdaptiveThinking")
    )
    if name.startswith("gemini-2.5") or (provider == "anthropic" and not is_adaptive):
        return {"efforts": ["low", "medium", "high"], "thinking_budget": True}
    levels = [level for level in EFFORTS[provider] if has_effort(level, facts, pi)]
    return {"efforts": levels} if levels != EFFORTS[provider] else {}


def is_usable(name: str, facts: Entry) -> bool:
    return (
        facts.get("mode") in ("chat", "responses")
        and facts.get("deprecation_date", "9999") >= NOW.date().isoformat()
        and bool(facts.get("supports_function_calling"))
        and not name.startswith("ft:")
    )


def entries(provider: str, litellm: Entry, pi_data: Path) -> Iterator[tuple[str, Entry]]:
    source, _, pi_name = PROVIDERS[provider]
    listed = {
        key.removeprefix(f"{source}/"): facts
        for key, facts in litellm.items()
        if facts.get("litellm_provider") == source
    }
    apis = json.loads((pi_data / f"{pi_name}.json").read_text()).values()
    in_pi = {m["id"]: m for api in apis for m in api.values() if m.get("type") == "chat"}
    for name in listed.keys() | in_pi.keys():
        facts, pi = listed.get(name, {}), in_pi.get(name, {})
        if facts and not is_usable(name, facts):
            continue
        window = facts.get("max_input_tokens", pi.get("contextWindow"))
        entry = choose_price(provider, name, facts, pi)
        entry |= tiers_of(facts) if entry else {}
        entry |= {"context_window": window} if window else {}
        undated = in_pi.get(re.sub(r"-\d{4}-\d\d-\d\d$", "", name), pi)
        yield f"{provider}/{name}", entry | efforts_of(provider, name, facts, undated)


def main() -> None:
    litellm, pi_data = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    models = dict(entry for name in PROVIDERS for entry in entries(name, litellm, pi_data))
    source = f"genai-prices {version('genai-prices')}, LiteLLM and pi, read on {NOW.date()}"
    lines = [f"{json.dumps(name)}: {json.dumps(models[name])}" for name in sorted(models)]
    print(f'{{"source": {json.dumps(source)}, "prices": {{', ",\n".join(lines), "}}", sep="\n")


if __name__ == "__main__":
    main()
