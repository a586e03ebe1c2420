"""What one tick, chat message or task may use."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from accounts.errors import Invalid
from agents.models import Agent

RANGES = {"steps": (1, 50), "calls": (1, 200), "seconds": (5, 1_800), "cost": (0.01, 100)}


@dataclass(frozen=True)
class Budget:
    # Requests to the model.
    steps: int = 12
    calls: int = 30
    seconds: float = 300
    # US dollars.
    cost: float = 1

    @classmethod
    def of(cls, agent: Agent) -> "Budget":
        return cls(**agent.tool_budget)


def checked_budget(given: Mapping[str, Any]) -> dict[str, Any]:
    """A null follows the default."""
    chosen = {name: value for name, value in given.items() if value is not None}
    for name, value in chosen.items():
        if name not in RANGES:
            raise Invalid("budget", f"{name[:50]!a} is not one of {', '.join(RANGES)}.")
        least, most = RANGES[name]
        kinds, what = ((int, float), "an amount") if name == "cost" else ((int,), "a whole number")
        if type(value) not in kinds or not least <= value <= most:
            raise Invalid(name, f"Use {what} from {least} to {most:,}.")
    return chosen
