"""A dry run: one tick over real data, which leaves nothing but its snapshot in the journal."""

import logging
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.utils import timezone

from accounts.errors import OUR_OWN_FAULT, Conflict, Refused
from accounts.events import enqueue
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.personas import trading
from agents.personas.execution import Move
from agents.playbooks import playing
from agents.playbooks.drawdown import risk_state
from agents.playbooks.models import Session, Tick, TickStatus
from agents.playbooks.occasions import DryTick, Stopped
from agents.playbooks.orders import outcome_of
from agents.playbooks.sessions import finish_dry_runs
from agents.runtime.placement import fetch_now, follow_streams, interval_on
from brokers.models import Book

logger = logging.getLogger(__name__)

# Longer than a request to a model can take, with its retries.
_SILENT_WORKER = timedelta(minutes=10)


def hold_dry_run(workspace_id: UUID, session_id: UUID) -> None:
    """Safe to call twice: only the call that claims it holds it."""
    with workspace_scope(workspace_id):
        own = Session.objects.filter(pk=session_id, run=None, finished_at=None)
        if not own.filter(claimed_at=None).update(claimed_at=timezone.now()):
            return
        session = own.select_related("agent", "persona", "playbook", "account").get()
    try:
        failure = _hold(session)
    except (Stopped, Refused) as error:
        failure = str(error)
    except Exception:
        logger.exception("The dry run %s failed", session_id)
        failure = OUR_OWN_FAULT
    _finish(session, failure)


def sweep() -> None:
    """Makes up for a lost message, and gives up on a dead worker."""
    now = timezone.now()
    with across_workspaces(Crossing.SCHEDULER):
        unfinished = list(Session.objects.filter(run=None, finished_at=None))
        thinking = Tick.objects.filter(status=TickStatus.THINKING)
        abandoned = list(thinking.filter(session__run__ended_at__lt=now - _SILENT_WORKER))
    for session in unfinished:
        if session.claimed_at is None:
            enqueue("agents.dry_run", session.workspace_id, session.id)
        elif now - session.claimed_at > _SILENT_WORKER:
            _finish(session, "Its worker stopped. Start it again.")
    for tick in abandoned:
        playing.interrupt(tick, playing.WORKER_GONE)


def _hold(session: Session) -> str:
    agent, account = session.agent, session.account
    with workspace_scope(session.workspace_id):
        starter, interval = playing.starter_of(session), interval_on(agent, account)
        real_book = account.books.select_related("account").filter(agent_id=agent.id).first()
        # A stopped agent's streams are not being fetched.
        streams = follow_streams(agent, account) if account.feed else []
    if starter is None:
        return playing.ORPHANED
    occasion = DryTick(session, starter)
    if (mind := playing.mind_of(occasion)) is None:
        return trading.NO_MODEL
    fetch_now(account, streams)
    with occasion.rehearsal() as book:
        seen, risk = trading.book_situation(book, book.symbols, interval), risk_state(session, book)
    if not seen.symbols:
        raise Conflict("The feed has given no price yet.")
    with workspace_scope(session.workspace_id):
        tick = occasion.tick = playing.open_tick(session, seen, risk)
    if session.playbook:
        playing.play_strategy(occasion, mind, seen, starter, real_book)
    else:
        moves = playing.play_default(occasion, mind, seen).moves
        orders = (move for move in moves if not move.intent.changes_nothing)
        tick.withheld += [occasion.on_book(partial(_rehearsed, move)) for move in orders]
    playing.close_tick(tick)
    return tick.failure


def _rehearsed(move: Move, book: Book) -> dict[str, Any]:
    [decision] = trading.submit_moves(book, [move], {})
    return {"tool": "place_order", "arguments": decision.intent, "result": outcome_of(decision)}


def _finish(session: Session, failure: str) -> None:
    with workspace_scope(session.workspace_id):
        for tick in session.ticks.all():
            playing.interrupt(tick, failure)
        finish_dry_runs(Session.objects.filter(pk=session.pk), failure)
