"""Hypotheses about a code agent: one parameter at a time, a step either way."""

import json
import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from agents.parameters import BadParameter, Parameter, declared

_STEP_SHARE = 0.25


def neighbours(code: str, params: Mapping[str, Any], seed: int) -> list[tuple[str, dict[str, Any]]]:
    """Each idea, and all the parameters with it. The seed varies which come first."""
    found = [
        (f"Set {name} to {json.dumps(value)}, from {json.dumps(params[name])}.", {name: value})
        for name, parameter in declared(code).items()
        for value in _beside(parameter, params[name])
        if value != params[name]
    ]
    random.Random(seed).shuffle(found)
    return [(idea, {**params, **change}) for idea, change in found]


def _beside(parameter: Parameter, value: Any) -> Iterator[Any]:
    if parameter.choices or parameter.kind == "boolean":
        yield from parameter.choices or (False, True)
    elif parameter.kind in ("integer", "number"):
        usual = abs(value) * _STEP_SHARE or ((parameter.max or 1) - (parameter.min or 0)) / 10
        least = parameter.step or (1 if parameter.kind == "integer" else usual)
        step = least * max(1, round(usual / least)) if least else 0
        for each in (value - step, value + step):
            with suppress(BadParameter):
                yield parameter.checked(round(each, 10))
