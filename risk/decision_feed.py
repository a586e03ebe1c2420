"""An agent's decisions, for paging. Their `seq` has no gaps, so none is counted or skipped over."""

from abc import ABC, abstractmethod
from uuid import UUID

from django.db.models import Max

from accounts.access import Actor
from risk.approvals import decisions_of
from risk.core.gate import Verdict
from risk.models import Decision


class _Feed(ABC):
    def __init__(self, actor: Actor, agent_id: UUID) -> None:
        self._decisions = decisions_of(actor).filter(agent_id=agent_id)
        self._last: int = self._decisions.aggregate(last=Max("seq", default=0))["last"]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, places: slice) -> list[Decision]: ...


class OldestFirst(_Feed):
    def __len__(self) -> int:
        return self._last

    def __getitem__(self, places: slice) -> list[Decision]:
        start, stop, _ = places.indices(len(self))
        return list(self._decisions.filter(seq__gt=start, seq__lte=stop).order_by("seq"))


class SettledNewestFirst(_Feed):
    """Without those that wait for approval, which are few, since they expire."""

    def __init__(self, actor: Actor, agent_id: UUID) -> None:
        super().__init__(actor, agent_id)
        waiting = self._decisions.filter(verdict=Verdict.PENDING, seq__lte=self._last)
        self._pending = sorted(waiting.values_list("seq", flat=True))

    def pending(self, most: int) -> list[Decision]:
        """The oldest."""
        return list(self._decisions.filter(seq__in=self._pending[:most]).order_by("seq"))

    def __len__(self) -> int:
        return self._last - len(self._pending)

    def __getitem__(self, places: slice) -> list[Decision]:
        start, stop, _ = places.indices(len(self))
        within = self._decisions.filter(seq__lte=self._seq_at(start), seq__gt=self._seq_at(stop))
        return list(within.exclude(seq__in=self._pending).order_by("-seq"))

    def _seq_at(self, place: int) -> int:
        seq = self._last - place
        for pending in reversed(self._pending):
            seq -= pending >= seq
        return seq
