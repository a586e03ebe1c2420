"""A message only says that a queue has work. The database says whose, when a worker is free."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from django.db.models.functions import Now

from accounts.events import enqueue
from accounts.plans.quotas import QuotaExceeded, plan_of
from accounts.tenancy import workspace_scope
from accounts.threads import repeating
from agents.sandbox.cpu import CpuMeter, metered
from backtests.quota import add_cpu_seconds, require_cpu_time, require_quota
from backtests.turns.choosing import begin_turn
from backtests.turns.kinds import BACKTESTS, PERSONAS, Kind
from backtests.turns.models import Turn

REPORT_SECONDS = 2.0
_TASKS = {BACKTESTS: "backtests.run", PERSONAS: "backtests.run_persona"}


def take_turn(queue: str) -> Turn | None:
    """Safe to call at any time, and from any number of workers. None if nothing was ready."""
    if (begun := begin_turn(queue)) is None:
        return None
    turn, kind = begun
    with workspace_scope(turn.workspace_id):
        # Or its own working rows, which go when it ends, could fail it.
        check = require_cpu_time if kind.has_begun(turn.job) else require_quota
    with metered() as meter:
        spell = _Spell(turn, kind, meter)
        try:
            if spell.passes(check):
                with spell.reporting():
                    kind.run(turn.workspace_id, turn.job)
        finally:
            spell.report(alive_at=None)
    # The messages for whatever this turn held back have been used up meanwhile.
    is_rationed = plan_of(turn.workspace_id).concurrent_backtests is not None
    for each in _TASKS if is_rationed else [queue]:
        enqueue(_TASKS[each])
    return turn


class _Spell:
    def __init__(self, turn: Turn, kind: Kind, meter: CpuMeter) -> None:
        self._turn, self._kind, self._meter = turn, kind, meter
        self._charged = 0.0

    def passes(self, check: Callable[..., None]) -> bool:
        """If not, the job has failed, which its worker notices as it would a cancellation."""
        if self._kind.fail is None:
            return True
        try:
            check(self._turn.workspace_id)
        except QuotaExceeded as refusal:
            with workspace_scope(self._turn.workspace_id):
                self._kind.fail(self._turn.job, str(refusal))
            return False
        return True

    def report(self, alive_at: Now | None) -> None:
        turn, seconds = self._turn, self._meter.seconds()
        with workspace_scope(turn.workspace_id):
            Turn.objects.filter(pk=turn.pk).update(alive_at=alive_at)
            if self._kind.fail:
                add_cpu_seconds(turn.workspace_id, turn.kind, seconds - self._charged)
        self._charged = seconds

    def reporting(self) -> AbstractContextManager[None]:
        """As it goes, so that a quota binds a long job, and a dead worker's time is not lost."""

        def report_turn() -> None:
            self.report(Now())
            self.passes(require_cpu_time)

        return repeating(report_turn, REPORT_SECONDS)
