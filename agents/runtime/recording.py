"""Stores what a run's agent was fed and answered, and hands its signals to the gate."""

import json
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from accounts.tenancy import Statement
from agents.models import AgentVersion, Run
from agents.runtime.lease import LENGTH_SECONDS, Lease, Rest
from agents.runtime.warm import signal_json
from agents.sandbox.session import AgentBar
from brokers.core.intents import ENTRIES, Intent
from risk.admission import propose
from risk.core.gate import Ruling, Verdict
from risk.models import Decision

_STORE_CALLS = """
    INSERT INTO agents_call (workspace_id, run_id, number, bar, callbacks, signal)
    SELECT workspace_id, id, %s + place - 1, call -> 0, call -> 1, call -> 2
    FROM held, jsonb_array_elements(%s) WITH ORDINALITY AS calls (call, place)
"""
_DROP_NOTICES = "DELETE FROM risk_notice USING held WHERE risk_notice.id = ANY(%s)"


class Exchange(NamedTuple):
    bar: AgentBar
    callbacks: list[Any]
    intent: Intent | None

    @property
    def enters(self) -> bool:
        return self.intent is not None and self.intent.action in ENTRIES

    @property
    def is_plain_hold(self) -> bool:
        return self.intent is None or (self.intent.changes_nothing and not self.intent.reason)


def record(
    lease: Lease,
    exchanges: Sequence[Exchange],
    rest: Rest | None = None,
    told: Sequence[int] = (),
    **columns: Any,
) -> None:
    """With the run's place, and dropping the notices that were `told`, all or nothing.

    With `rest`, the lease is given up.
    """
    run, also = lease.run, list[Statement]()
    if exchanges:
        calls = [(bar, callbacks, signal_json(intent)) for bar, callbacks, intent in exchanges]
        also.append((_STORE_CALLS, [run.calls, json.dumps(calls)]))
    if told:
        also.append((_DROP_NOTICES, [list(told)]))
    run.calls += len(exchanges)
    columns |= {"calls": run.calls, "next_bar": run.next_bar, "places": json.dumps(run.places)}
    if rest:
        lease.release(rest, *also, **columns)
    else:
        lease.save(LENGTH_SECONDS, *also, **columns)


def submit(
    run: Run, exchange: Exchange, too_late: str = "", verdict: Verdict = Verdict.EXPIRED
) -> Decision:
    """Call it under the trading lock."""
    assert exchange.intent is not None
    return propose(
        run.book,
        exchange.bar.symbol,
        exchange.intent,
        time=datetime.fromisoformat(exchange.bar.timestamp),
        evidence=[{"bar": exchange.bar._asdict(), "version": _version_number(run.version_id)}],
        foregone=Ruling(verdict, too_late) if too_late else None,
    )


@lru_cache(maxsize=10_000)
def _version_number(version_id: UUID) -> int:
    return int(AgentVersion.objects.values_list("number", flat=True).get(pk=version_id))
