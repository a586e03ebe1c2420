"""Stores what a run's agent was fed and answered. Call it under the trading lock."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agents.models import Call
from agents.runtime.lease import Lease
from agents.runtime.warm import signal_json
from agents.sandbox.session import AgentBar
from brokers.core.intents import Intent
from risk.admission import propose
from risk.models import Decision


class Exchange(NamedTuple):
    bar: AgentBar
    callbacks: list[Any]
    intent: Intent | None

    @property
    def is_plain_hold(self) -> bool:
        return self.intent is None or (self.intent.changes_nothing and not self.intent.reason)


def record(lease: Lease, exchanges: Sequence[Exchange], bars_in_all: int) -> Decision | None:
    """All but the last are plain holds. Its signal goes to the gate, unless it only warmed up."""
    run = lease.run
    calls = [
        Call(
            workspace_id=run.workspace_id,
            run=run,
            number=number,
            bar=bar,
            callbacks=callbacks,
            signal=signal_json(intent),
        )
        for number, (bar, callbacks, intent) in enumerate(exchanges, run.calls)
    ]
    run.calls += len(calls)
    run.next_bar += len(calls)
    lease.save(calls=run.calls, next_bar=run.next_bar)
    Call.objects.bulk_create(calls)
    last = exchanges[-1]
    if last.intent is None or last.is_plain_hold or run.next_bar <= run.first_bar:
        return None
    return propose(
        run.book,
        last.bar.symbol,
        last.intent,
        evidence=[{"bar": last.bar._asdict(), "version": run.version.number}],
        too_late="The data ended before it could fill" if run.next_bar == bars_in_all else "",
    )
