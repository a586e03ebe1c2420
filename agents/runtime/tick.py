"""One tick of a run: observe and decide outside any transaction, then record in one, then send."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol
from uuid import UUID

from django.conf import settings

from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Run
from agents.personas.ticks import PersonaFeedTick, PersonaReplayTick
from agents.runtime.control import end_runs
from agents.runtime.feed_tick import FeedTick
from agents.runtime.lease import Lease, LeaseLost, Rest
from agents.runtime.replay_tick import Overtaken, ReplayTick
from agents.runtime.warm import KEPT_OUTPUT, discard
from agents.sandbox.errors import AgentError, SandboxUnavailable
from market.feeds.sources import UnknownSymbol


class _Tick(Protocol):
    def work(self) -> None: ...


# By whether it asks a model, and whether it is on a feed.
_TICKS: dict[tuple[bool, bool], Callable[[Lease], _Tick]] = {
    (False, False): ReplayTick,
    (False, True): FeedTick,
    (True, False): PersonaReplayTick,
    (True, True): PersonaFeedTick,
}


def tick(workspace_id: UUID, run_id: UUID, epoch: int) -> None:
    with workspace_scope(workspace_id):
        lease = Lease.take(run_id, epoch) if settings.RUNTIME_ENABLED else None
        if lease:
            turn = _TICKS[lease.run.thinks, bool(lease.run.streams)](lease)
        elif Run.objects.filter(pk=run_id, ended_at=None).exists():
            return
    if lease:
        _work(lease, turn)
    if lease is None or lease.run.ended_at:
        discard(run_id)


def _work(lease: Lease, turn: _Tick) -> None:
    try:
        turn.work()
    except Overtaken:
        with suppress(LeaseLost), workspace_scope(lease.run.workspace_id):
            lease.release(Rest(0))
    except LeaseLost:
        discard(lease.run.id)
    except AgentError as error:
        _fail(lease.run, error.log, error.output)
    except (SandboxUnavailable, UnknownSymbol) as error:
        _fail(lease.run, str(error), "")


def _fail(run: Run, log: str, output: str) -> None:
    with trading_lock(run.workspace_id):
        held = Run.objects.filter(pk=run.pk, epoch=run.epoch)
        held.update(output=output[-KEPT_OUTPUT:])
        end_runs(held, "It failed", log)
