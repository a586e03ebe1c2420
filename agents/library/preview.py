"""A workspace's custom indicators, as a source of the indicator preview."""

from typing import TYPE_CHECKING

from django.db.models import F

from accounts.access import Actor
from accounts.errors import Invalid
from agents.library.evaluation import Lines, evaluate
from agents.library.models import IndicatorVersion
from agents.library.pins import WorkspaceShelf
from agents.library.signatures import described
from agents.sandbox.errors import AgentError, SandboxUnavailable
from augy_indicators.catalogue import Indicator
from market.core.series import Series

if TYPE_CHECKING:
    from agents.indicator_preview.sources import Choice


class Custom:
    label = "Custom"

    def indicators(self, actor: Actor) -> list[Indicator]:
        versions = IndicatorVersion.objects.within(actor.workspace_id)
        latest = versions.filter(number=F("indicator__version")).order_by("indicator__name")
        return [described(*each) for each in latest.values_list("indicator__name", "code")]

    def compute(self, actor: Actor, choices: list["Choice"], bars: Series) -> list[Lines]:
        shelf = WorkspaceShelf(actor.workspace_id)
        try:
            return [evaluate(*choice, bars, shelf) for choice in choices]
        except (AgentError, SandboxUnavailable) as error:
            raise Invalid("indicator", str(error)) from None
