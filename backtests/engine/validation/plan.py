"""What to search, how, and how to split the data."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from itertools import pairwise
from typing import Any, NamedTuple

from agents.parameters import BadParameter, Parameter, read_declaration

METHODS = ("grid", "random", "optuna")
MOST_TRIALS = 5_000
MOST_BARS = 2_000_000
_MOST_VALUES = 10_000
_MOST_AXES = 20
_USUAL_VALUES = 10
_LEAST_PERIODS = 10
BOUNDS: dict[str, tuple[float, float]] = {
    "trials": (1, MOST_TRIALS),
    "folds": (1, 50),
    "train_share": (0.05, 0.95),
    "embargo": (0, 0.2),
    "warmup_bars": (0, 100_000),
    "seed": (0, 2**31),
}

Point = dict[str, Any]


class BadPlan(ValueError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(cause)
        self.name = name


class Fold(NamedTuple):
    """In periods."""

    train: range
    test: range


@dataclass(frozen=True)
class Plan:
    # Pairs of a name and its values. A database would reorder a mapping.
    axes: list[tuple[str, list[Any]]] = field(default_factory=list)
    method: str = "grid"
    trials: int = 100
    folds: int = 5
    anchored: bool = False
    train_share: float = 0.3
    embargo: float = 0.01
    warmup_bars: int = 500
    seed: int = 0

    @classmethod
    def parse(cls, code: str, space: Mapping[str, Any], **choices: Any) -> "Plan":
        """A choice that is None takes its default."""
        if len(space) > _MOST_AXES:
            raise BadPlan("space", f"Search at most {_MOST_AXES} parameters at once.")
        declared = read_declaration(code).parameters
        axes = [(name, _values(name, given, declared)) for name, given in space.items()]
        plan = cls(axes, **{name: value for name, value in choices.items() if value is not None})
        if plan.method not in METHODS:
            raise BadPlan("method", f"Choose one of {', '.join(METHODS)}.")
        for name, (least, most) in BOUNDS.items():
            if not least <= getattr(plan, name) <= most:
                raise BadPlan(name, f"Choose from {least:,} to {most:,}.")
        if plan.trial_count > MOST_TRIALS:
            raise BadPlan(
                "space",
                f"That grid has {plan.size:,} points, and the limit is {MOST_TRIALS:,}. "
                "Take larger steps, or a random or Optuna search.",
            )
        return plan

    @property
    def size(self) -> int:
        return math.prod(len(values) for _, values in self.axes)

    @property
    def trial_count(self) -> int:
        return self.size if self.method == "grid" else min(self.size, self.trials)

    def split(self, periods: int) -> list[Fold]:
        """The tests follow each other without a gap, and the embargo is cut from the training."""
        length, gap = round(periods * self.train_share), math.ceil(periods * self.embargo)
        first, tested = length + gap, periods - length - gap
        if length < _LEAST_PERIODS or tested < _LEAST_PERIODS * self.folds:
            raise BadPlan(
                "folds",
                f"There are too few bars for {self.folds} fold{'s' * (self.folds != 1)}: each "
                f"window needs {_LEAST_PERIODS}. Choose more data, fewer folds or another split.",
            )
        starts = [first + tested * n // self.folds for n in range(self.folds + 1)]
        return [
            Fold(range(0 if self.anchored else start - first, start - gap), range(start, stop))
            for start, stop in pairwise(starts)
        ]


def suggested(parameter: Parameter) -> str:
    """About ten values from its declaration, as one would type them. Empty if it has no range."""
    if parameter.choices or parameter.kind == "boolean":
        return json.dumps(parameter.choices or [False, True], ensure_ascii=False)[1:-1]
    if parameter.kind not in ("integer", "number"):
        return ""
    low = -math.inf if parameter.min is None else parameter.min
    high = math.inf if parameter.max is None else parameter.max
    # Declared bounds are often far wider than anything sensible.
    if parameter.default > 0:
        low = max(low, parameter.default / 4)
        high = min(high, parameter.default * 3)
    if not 0 < high - low < math.inf:
        return ""
    least = parameter.step or (1 if parameter.kind == "integer" else (high - low) / _USUAL_VALUES)
    step = least * max(1, round((high - low) / _USUAL_VALUES / least))
    first = parameter.default - step * math.floor((parameter.default - low) / step)
    return f"{first:.10g}:{high:.10g}:{step:.10g}"


def _values(name: str, given: Any, declared: Mapping[str, Parameter]) -> list[Any]:
    parameter = declared.get(name)
    if not name.isprintable() or not 0 < len(name) <= 100:
        raise BadPlan("space", f"{name[:100]!a} cannot be a parameter's name.")
    if given in (None, ""):
        given = suggested(parameter) if parameter else ""
    if isinstance(given, str):
        given = _read(name, given) if given.strip() else []
    values = given if isinstance(given, list) else [given]
    if not 0 < len(values) <= _MOST_VALUES:
        raise BadPlan(
            "space", f"Give {name} from 1 to {_MOST_VALUES:,} values: FIRST:LAST:STEP, or a list."
        )
    try:
        values = [parameter.checked(each) for each in values] if parameter else values
        texts = [json.dumps(each, allow_nan=False, ensure_ascii=False).encode() for each in values]
    except BadParameter as error:
        raise BadPlan("space", error.message) from None
    except ValueError:
        raise BadPlan("space", f"The values of {name} must be finite numbers or text.") from None
    if any(b"\\u0000" in text for text in texts):
        raise BadPlan("space", f"The values of {name} may not hold a null character.")
    return list(dict(zip(texts, values, strict=True)).values())


def _read(name: str, text: str) -> list[Any]:
    try:
        return list(json.loads(f"[{text}]"))
    except (ValueError, RecursionError):
        pass
    if ":" in text:
        return _steps(name, text)
    return [_plain(each.strip()) for each in text.split(",")]


def _plain(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false"}.get(text, text))
    except (ValueError, RecursionError):
        pass
    try:
        return float(text) if "." in text else text
    except ValueError:
        return text


def _steps(name: str, text: str) -> list[Any]:
    """In decimals, so that 0.1:0.3:0.1 ends at 0.3."""
    try:
        first, last, step = map(Decimal, text.split(":"))
        if not (step > 0 and first <= last and max(abs(first), abs(last)) < Decimal("1e18")):
            raise ValueError
        count = int(min((last - first) / step, Decimal(_MOST_VALUES))) + 1
    except (ValueError, InvalidOperation, ArithmeticError):
        raise BadPlan(
            "space",
            f"Write {name} as FIRST:LAST:STEP, rising, such as 5:50:5, not {text[:50]!r}.",
        ) from None
    kind = float if any(mark in text.lower() for mark in (".", "e-")) else int
    return [kind(first + step * n) for n in range(count)]
