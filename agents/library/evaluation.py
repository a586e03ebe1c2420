"""Works out a custom indicator on every bar, in the sandbox, for a chart."""

import re
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agents.library.gathering import Shelf, Source, gather
from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from agents.sandbox.session import AgentSession
from augy_indicators.catalogue import BAR_FIELDS, Indicator
from market.core.series import Series

Lines = dict[str, list[float | None]]

MAX_LINES = 8
# A page waits for it. All the work is done while starting, which may take three times this.
_CALL_SECONDS = 2
# Charts cannot scale larger ones.
_LARGEST = 9e13
_CALLER = """from custom_indicators import {name} as indicator

class Agent:
    def initialize(self, context):
        lists, self.values = {{name: [] for name in context["inputs"]}}, []
        for row in range(context["bars"]):
            for name, column in context["inputs"].items():
                lists[name].append(column[row])
            value = indicator(**lists, **context["params"])
            value = value._asdict() if hasattr(value, "_asdict") else value
            self.values.append(value.copy() if isinstance(value, dict | list) else value)

    def on_bar(self, bar):
        pass

    def get_state(self):
        return {{"values": self.values}}
"""
_CALLERS_LINE = re.compile(r" \(line \d+\)")


def evaluate(
    indicator: Indicator, params: Mapping[str, float], series: Series, shelf: Shelf
) -> Lines:
    """A value or None for each bar, on each of its lines. Raises AgentError."""
    if unknown := [name for name in indicator.inputs if name not in BAR_FIELDS]:
        raise AgentError(
            f"The preview cannot supply the argument {unknown[0]} of {indicator.name}. "
            f"Give it a default, or name it one of {', '.join(BAR_FIELDS)}."
        )
    code = _CALLER.format(name=indicator.name)
    inputs = {name: getattr(series, BAR_FIELDS[name]).tolist() for name in indicator.inputs}
    context = {"symbols": [], "bars": len(series), "inputs": inputs, "params": dict(params)}
    try:
        values = _run(code, context, gather(Source("", code), shelf))
    except AgentError as error:
        message = _CALLERS_LINE.sub("", error.message.removeprefix("While starting: "))
        raise AgentError(message.replace("The agent", "The indicator", 1)) from None
    if not isinstance(values, list) or len(values) != len(series):
        raise AgentError(f"{indicator.name} returned too much to draw.")
    return _lines(indicator.name, values)


def _run(code: str, context: dict[str, Any], library: dict[str, Any]) -> Any:
    with AgentSession(replace(Limits.from_environment(), call_seconds=_CALL_SECONDS)) as session:
        session.start(code, context, library=library)
        answer = session.step([], snapshot=True)
    if answer.error:
        raise answer.error
    return (answer.state or {}).get("values")


def _lines(name: str, values: list[Any]) -> Lines:
    lines: Lines = {}
    for row, value in enumerate(values):
        if isinstance(value, list):
            value = {f"{name} {place}": each for place, each in enumerate(value, 1)}
        for label, number in (value if isinstance(value, dict) else {name: value}).items():
            if number is None:
                continue
            if not isinstance(number, int | float) or abs(number) > _LARGEST:
                raise AgentError(
                    f"{name} returned {reprlib.repr(number)}. The preview draws None, numbers "
                    f"up to {_LARGEST:g}, and tuples or dicts of them."
                )
            if (label := label[:60]) not in lines:
                lines[label] = [None] * len(values)
            lines[label][row] = float(number)
            if len(lines) > MAX_LINES:
                raise AgentError(
                    f"{name} returned more than {MAX_LINES} values. Return only the latest bar's."
                )
    return lines or {name: [None] * len(values)}
