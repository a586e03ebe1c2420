"""Where the preview's indicators come from."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import augy_indicators
from accounts.access import Actor
from accounts.errors import Invalid
from agents.library.evaluation import Lines
from agents.library.preview import Custom
from augy_indicators.catalogue import BAR_FIELDS, CATALOGUE, Indicator
from market.core.series import Series

# For each bar, a value for each output.
Rows = Sequence[Sequence[float | None]]


class Choice(NamedTuple):
    indicator: Indicator
    # All of them: those that were not chosen have their defaults.
    parameters: dict[str, float]


class Source(Protocol):
    label: str

    def indicators(self, actor: Actor) -> Sequence[Indicator]: ...

    def compute(self, actor: Actor, choices: list[Choice], bars: Series) -> Sequence[Rows | Lines]:
        """What each choice gives when called on every bar. A failure is an `Invalid`.

        `Lines` are for an indicator whose outputs are known only once it has run.
        """


class BuiltIn:
    label = "Built in"

    def indicators(self, actor: Actor) -> Sequence[Indicator]:
        return list(CATALOGUE.values())

    def compute(self, actor: Actor, choices: list[Choice], bars: Series) -> list[Rows]:
        return [self._rows(choice, bars) for choice in choices]

    def _rows(self, choice: Choice, bars: Series) -> Rows:
        indicator, parameters = choice
        function = getattr(augy_indicators, indicator.name)
        columns = [getattr(bars, BAR_FIELDS[name]).tolist() for name in indicator.inputs]
        try:
            values = [
                function(*(column[:count] for column in columns), **parameters)
                for count in range(1, len(bars) + 1)
            ]
        except (TypeError, ValueError) as error:
            raise Invalid("indicator", f"{indicator.name}: {error}.") from None
        return values if len(indicator.outputs) > 1 else [(value,) for value in values]


# Where two have the same name, the earlier one counts.
SOURCES: list[Source] = [BuiltIn(), Custom()]
