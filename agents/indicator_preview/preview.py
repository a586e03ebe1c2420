"""Indicators on a sample's latest bars, as an agent that called them on every bar would see."""

import math
import re
from collections.abc import Mapping
from typing import Any

from accounts.access import Actor
from accounts.errors import Invalid
from agents.indicator_preview.sources import SOURCES, Choice, Rows, Source
from agents.library.evaluation import Lines
from augy_indicators.catalogue import Indicator
from market.core.series import PRICE_COLUMNS, Series
from market.core.times import iso_time
from market.samples import SAMPLES

MOST_INDICATORS = 5
BARS = 500
DEFAULT_SAMPLE = "ibm"

_LARGEST_PARAMETER = 10**9
_CALL = re.compile(r"(\w+)(?:\((.*)\))?")


def on_offer(actor: Actor) -> list[dict[str, Any]]:
    return [
        {**indicator._asdict(), "signature": indicator.signature, "origin": source.label}
        for source, indicator in _known(actor).values()
    ]


def preview(actor: Actor, sample_key: str | None, calls: list[str]) -> dict[str, Any]:
    """A call is a name and any parameters, such as `rsi` or `macd(fast=5, slow=35)`."""
    sample = SAMPLES.get(sample_key or DEFAULT_SAMPLE)
    if sample is None:
        raise Invalid("sample", f"Use one of: {', '.join(SAMPLES)}.")
    bars = sample.load()[-BARS:]
    return {
        "sample": sample.key,
        "synthetic": sample.synthetic,
        "credit": sample.credit,
        "interval": bars.interval,
        "time": [iso_time(time) for time in bars.time.tolist()],
        **{name: getattr(bars, name).tolist() for name in PRICE_COLUMNS},
        "indicators": indicators_on(actor, calls, bars),
    }


def indicators_on(actor: Actor, calls: list[str], bars: Series) -> list[dict[str, Any]]:
    if len(calls) > MOST_INDICATORS:
        raise Invalid("indicator", f"Choose at most {MOST_INDICATORS}.")
    known = _known(actor)
    chosen = [_parse(call, known) for call in calls]
    computed = {}
    for source in SOURCES:
        if choices := [choice for owner, choice in chosen if owner is source]:
            computed[source] = iter(source.compute(actor, choices, bars))
    return [_lines(choice, next(computed[source])) for source, choice in chosen]


def _known(actor: Actor) -> dict[str, tuple[Source, Indicator]]:
    known: dict[str, tuple[Source, Indicator]] = {}
    for source in SOURCES:
        for indicator in source.indicators(actor):
            known.setdefault(indicator.name, (source, indicator))
    return known


def _parse(call: str, known: Mapping[str, tuple[Source, Indicator]]) -> tuple[Source, Choice]:
    match = _CALL.fullmatch(call.strip())
    if match is None:
        raise Invalid("indicator", "Write a name and any parameters, such as sma(period=50).")
    if match[1] not in known:
        raise Invalid("indicator", f"There is no {match[1][:60]}. Use one of: {', '.join(known)}.")
    source, indicator = known[match[1]]
    parameters = dict(indicator.parameters)
    for argument in filter(str.strip, (match[2] or "").split(",")):
        name, _, text = map(str.strip, argument.partition("="))
        if name not in parameters:
            takes = ", ".join(f"{each}=NUMBER" for each in parameters) or "no parameters"
            raise Invalid("indicator", f"{indicator.name} takes {takes}.")
        parameters[name] = _number(indicator, name, text)
    return source, Choice(indicator, parameters)


def _number(indicator: Indicator, name: str, text: str) -> float:
    is_whole = isinstance(indicator.parameters[name], int)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) <= _LARGEST_PARAMETER or (is_whole and not number.is_integer()):
        kind = "a whole number" if is_whole else "a number"
        raise Invalid("indicator", f"{indicator.name}: {name} must be {kind}, up to a billion.")
    return int(number) if is_whole else number


def _lines(choice: Choice, rows: Rows | Lines) -> dict[str, Any]:
    indicator, parameters = choice
    if not isinstance(rows, dict):
        rows = {name: [row[index] for row in rows] for index, name in enumerate(indicator.outputs)}
    return {
        "name": indicator.name,
        "parameters": parameters,
        "oscillator": indicator.oscillator,
        "lines": [
            {"name": name, "values": list(map(_drawable, values))} for name, values in rows.items()
        ],
    }


def _drawable(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
