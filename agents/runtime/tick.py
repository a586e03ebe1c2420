"""One tick of a run: observe and decide outside any transaction, then record in one, then send."""

import logging
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.db.models.functions import Now

from accounts.errors import OUR_OWN_FAULT
from accounts.locks import trading_lock
from accounts.log_context import log_context
from accounts.tenancy import run_in_workspace, workspace_scope
from agents.models import AgentKind, Run
from agents.playbooks.ticks import PersonaFeedTick, PersonaReplayTick
from agents.runtime.control import end_runs
from agents.runtime.feed_tick import FeedTick
from agents.runtime.lease import Lease, LeaseLost, Rest
from agents.runtime.observation import Observation
from agents.runtime.replay_tick import Overtaken, ReplayTick
from agents.runtime.warm import KEPT_OUTPUT, discard
from agents.sandbox.errors import AgentError, SandboxUnavailable
from agents.signals.ticks import SignalFeedTick, SignalReplayTick
from market.feeds.sources import UnknownSymbol

logger = logging.getLogger(__name__)

_TICKS: dict[str, tuple[Any, Any]] = {
    AgentKind.CODE: (FeedTick, ReplayTick),
    AgentKind.PERSONA: (PersonaFeedTick, PersonaReplayTick),
    AgentKind.SIGNAL: (SignalFeedTick, SignalReplayTick),
}


def tick(workspace_id: UUID, run_id: UUID, epoch: int) -> None:
    if not settings.RUNTIME_ENABLED:
        return
    statements = (Lease.taking(run_id, epoch), *Observation.reading(run_id))
    taken, *observed = run_in_workspace(workspace_id, *statements)
    if taken:
        lease = Lease(taken[0])
        with log_context(workspace_id=workspace_id, agent_id=lease.run.agent_id, run_id=run_id):
            _work(lease, observed)
        has_ended = lease.run.ended_at is not None
    else:
        with workspace_scope(workspace_id):
            has_ended = not Run.objects.filter(pk=run_id, ended_at=None).exists()
    if has_ended:
        discard(run_id)


def _work(lease: Lease, observed: list[list[tuple]]) -> None:
    run = lease.run
    on_a_feed, on_a_replay = _TICKS[run.kind]
    try:
        if run.streams:
            on_a_feed(lease, Observation(run, *observed)).work()
        else:
            on_a_replay(lease).work()
    except Overtaken:
        with suppress(LeaseLost):
            lease.release(Rest(0))
    except LeaseLost:
        discard(lease.run.id)
    except AgentError as error:
        _fail(lease.run, error.log, error.output)
    except (SandboxUnavailable, UnknownSymbol) as error:
        _fail(lease.run, str(error), "")
    except (OperationalError, InterfaceError):
        raise  # The database is away, and the sweep will ask for another tick.
    except Exception:
        if run.thinks:  # Each attempt would pay the model again.
            _fail(run, OUR_OWN_FAULT, "")
        with workspace_scope(run.workspace_id):
            held = Run.objects.filter(pk=run.pk, epoch=run.epoch, failing_since=None)
            held.update(failing_since=Now())
        raise


def _fail(run: Run, log: str, output: str) -> None:
    logger.info("The run failed")  # Why is on its page, since that may hold the agent's own words.
    with trading_lock(run.workspace_id):
        held = Run.objects.filter(pk=run.pk, epoch=run.epoch)
        held.update(output=output[-KEPT_OUTPUT:])
        end_runs(held, "It failed", log)
