"""A session's drawdown limits, which act between ticks and need no model."""

from decimal import Decimal
from typing import Any
from uuid import UUID

from accounts.events import announce
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Run
from agents.playbooks.config import DRAWDOWN_LIMITS
from agents.playbooks.models import Session
from agents.runtime.control import end_runs
from brokers import books
from brokers.core.money import ZERO, to_decimal
from brokers.models import Book
from risk.breakers import trip_breaker, with_guard
from risk.dispatch import dispatch_soon
from risk.executors.state import active_in
from risk.manual import flatten_book
from risk.usage import book_usage
from risk.withdrawal import withdraw_everything


def watch_drawdown(session: Session) -> bool:
    """Whether it wound the session down. Call it under the trading lock, with prices caught up."""
    limits = session.settings.limits
    if (
        session.run is None
        or not any(name in limits for name in DRAWDOWN_LIMITS)
        or not session.trades
    ):
        return False
    session.refresh_from_db(fields=["peak_equity", "is_paused"])
    book = with_guard(books.fresh_book(session.run.book_id))
    equity, before = books.equity_of(book), (session.peak_equity, session.is_paused)
    if session.is_paused and not book.guard.breaker:
        session.peak_equity, session.is_paused = equity, False  # A person has reset the breaker.
    session.peak_equity = max(session.peak_equity, equity)
    fall = _drawdown_pct(session, equity)
    reached = [
        name for name in DRAWDOWN_LIMITS if name in limits and fall >= to_decimal(limits[name])
    ]
    if reached:
        name = reached[-1]
        cause = f"{name}: the drawdown is {fall:.2f}%, and the limit is {limits[name]:g}%"
        session.is_paused = True
        trip_breaker(book.guard, cause)
        dispatch_soon(book.account)
        if name == "shutdown_drawdown_pct":
            _wind_down(session, book, cause)
    if (session.peak_equity, session.is_paused) != before:
        session.save(update_fields=["peak_equity", "is_paused"])
        announce(session.workspace_id, "journal")
    return "shutdown_drawdown_pct" in reached


def watch_drawdowns(workspace_id: UUID) -> None:
    """For the monitor, so that a slow model cannot put a limit off."""
    live = Session.objects.select_related("run", "playbook").filter(
        run__isnull=False, run__ended_at=None, config__risk_limits__has_any_keys=DRAWDOWN_LIMITS
    )
    with workspace_scope(workspace_id):
        if not live.exists():
            return
    with trading_lock(workspace_id):
        for session in live:
            watch_drawdown(session)


def risk_state(session: Session, book: Book) -> dict[str, Any]:
    """As a tick begins. The model is told it, and the journal keeps it."""
    book = with_guard(books.fresh_book(book.pk))
    usage = book_usage(book, book.account.clock)
    is_watched = any(name in session.settings.limits for name in DRAWDOWN_LIMITS)
    drawdown = {"drawdown_pct": float(round(_drawdown_pct(session, usage.equity), 2))}
    return {
        "equity": float(round(usage.equity, 2)),
        "exposure": float(round(usage.exposure, 2)),
        **(drawdown if is_watched else {}),
        "executors": [f"{each} in {each.symbol}" for each in active_in(book.id)],
        "autonomy": book.guard.autonomy,
        "breaker": book.guard.breaker,
        "limits": book.guard.playbook_limits,
    }


def _drawdown_pct(session: Session, equity: Decimal) -> Decimal:
    """Of the amount that it was given, since a small grid hardly moves a large book."""
    amount, peak = session.settings.total_amount_quote, Decimal(session.peak_equity)
    base = min(to_decimal(amount), peak) if amount else peak
    return max(ZERO, peak - equity) * 100 / base if base > 0 else ZERO


def _wind_down(session: Session, book: Book, cause: str) -> None:
    end_runs(Run.objects.filter(session=session), f"It was wound down. {cause}")
    withdraw_everything(Book.objects.filter(pk=book.pk), cause, working_exits=True)
    flatten_book(book, "wind_down")
