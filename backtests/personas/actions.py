"""What only a persona's backtest can do: stop early, and go on after an interruption."""

from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.events import announce
from backtests.actions import wake_worker
from backtests.models import Backtest, BacktestStatus
from backtests.personas.drafts import note_model
from backtests.quota import require_quota
from memory.store import forget


@transaction.atomic
def stop_backtest(actor: Actor, backtest_id: UUID) -> Backtest:
    """It makes no further decision, and keeps its result. An interrupted run can do so too."""
    backtest = _locked(actor, backtest_id)
    if backtest.is_interrupted:
        _queue_again(backtest)
    elif backtest.is_finished:
        raise Conflict(f"The backtest has already ended: it is {backtest.status}.")
    backtest.persona.stop_requested = True
    return _saved(actor, backtest, "stop", "Stopped a backtest early")


@transaction.atomic
def resume_backtest(actor: Actor, backtest_id: UUID) -> Backtest:
    backtest = _locked(actor, backtest_id)
    _queue_again(backtest)
    return _saved(actor, backtest, "resume", "Resumed a backtest")


@transaction.atomic
def restart_backtest(actor: Actor, backtest_id: UUID) -> Backtest:
    """From the first bar, with the model and the news as they now are."""
    backtest = _locked(actor, backtest_id)
    backtest.progress = 0
    _queue_again(backtest)
    backtest.decisions.all().delete()
    forget(actor.workspace_id, backtest.id)
    backtest.persona.repeats = backtest.persona.stopped_at = None
    note_model(backtest)
    return _saved(actor, backtest, "restart", "Started a backtest afresh")


def _locked(actor: Actor, backtest_id: UUID) -> Backtest:
    backtest: Backtest = Backtest.objects.select_for_update().fetch(actor.workspace_id, backtest_id)
    actor.require(Permission.TRADE)
    if not backtest.is_persona:
        raise Conflict("Only a persona's backtest can do this.")
    return backtest


def _queue_again(backtest: Backtest) -> None:
    if not backtest.is_interrupted:
        raise Conflict(f"The backtest was not interrupted: it is {backtest.status}.")
    require_quota(backtest.workspace_id)
    backtest.status, backtest.error, backtest.heartbeat_at = BacktestStatus.QUEUED, "", Now()
    backtest.started_at = backtest.finished_at = None
    backtest.persona.stop_requested = False
    backtest.save()
    wake_worker(backtest)


def _saved(actor: Actor, backtest: Backtest, verb: str, summary: str) -> Backtest:
    backtest.persona.save()
    audit.record(actor, f"backtest.{verb}", summary, id=str(backtest.id))
    announce(actor.workspace_id, "backtest", id=str(backtest.id))
    return backtest
