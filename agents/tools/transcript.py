"""The record of a model's work with tools. `frontend/tools/transcript.html` shows its JSON."""

from dataclasses import asdict, dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any


class Outcome(StrEnum):
    RUNNING = "running"
    DONE = "done"
    # The arguments were bad.
    INVALID = "invalid"
    # The tool is unknown or forbidden, a budget is used up, or the tool said no.
    REFUSED = "refused"
    FAILED = "failed"


class Ending(StrEnum):
    ANSWERED = "answered"
    # A budget of this piece of work.
    STEPS = "steps"
    CALLS = "calls"
    SECONDS = "seconds"
    COST = "cost"
    MONTHLY_BUDGET = "monthly_budget"
    UNAVAILABLE = "unavailable"
    MALFORMED = "malformed"


@dataclass
class Call:
    name: str
    # As the model wrote them.
    arguments: str
    outcome: Outcome = Outcome.RUNNING
    # As the model read it: JSON when it is done, and otherwise words.
    result: str = ""
    seconds: float = 0
    chart: dict[str, Any] | None = None


@dataclass
class Step:
    """One request to the model."""

    text: str
    input_tokens: int
    output_tokens: int
    cost: Decimal
    seconds: float
    calls: list[Call] = field(default_factory=list)


@dataclass
class Transcript:
    model: str
    system: str
    prompt: str
    tools: list[str]
    # False if the model's price is unknown, so that the costs are zero.
    priced: bool = True
    steps: list[Step] = field(default_factory=list)
    # The final answer. If there is none, `failure` says why.
    text: str = ""
    failure: str = ""
    ending: Ending | None = None
    cost: Decimal = Decimal(0)
    seconds: float = 0

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.steps for call in step.calls]

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_plain)


def _plain(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {k: str(v) if isinstance(v, Decimal | StrEnum) else v for k, v in pairs}
