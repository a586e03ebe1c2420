"""Marks books to market, and trips and resets their breakers."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from uuid import UUID

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.statements import select, update
from brokers import books
from brokers.core.intents import ENTRIES
from brokers.core.orders import Status
from brokers.models import Book, BrokerAccount, Order
from risk import ledger
from risk.core.breaker import causes_to_trip
from risk.core.envelope import Envelope
from risk.core.watch import Watch
from risk.limits import wider_envelopes
from risk.models import DailyEquity, Guard
from risk.real_money import require_second_factor


def with_guard(book: Book) -> Book:
    [book.guard] = select(Guard, "book_id = %s", book.id)
    return book


def mark_books(account: BrokerAccount, marks: dict[str, Decimal], day: date | None = None) -> None:
    mark_books_through(account, [(day or account.clock.date(), marks)])


def mark_books_through(
    account: BrokerAccount,
    closes: Sequence[tuple[date, dict[str, Decimal]]],
    only: UUID | None = None,
) -> None:
    """Every open book, whether or not its agent runs. Call it under the trading lock."""
    own = select(Book, "account_id = %s AND NOT closed", account.id)
    wider = _wider(account.workspace_id, account.id)
    ended_days = []
    for guard in (with_guard(book).guard for book in own if only in (None, book.id)):
        state, watch = books.load(guard.book), Watch.from_json(guard.watch)
        for today, marks in closes:
            if 0 < watch.day < today.toordinal():
                ended = {"day": date.fromordinal(watch.day), "equity": watch.equity}
                ended_days.append(
                    DailyEquity(workspace_id=guard.workspace_id, book=guard.book, **ended)
                )
            watch.mark(today, state.equity(marks))
            _review(guard, watch, wider, len(state.positions))
        _save(guard, watch)
    DailyEquity.objects.bulk_create(ended_days)


def review_breaker(guard: Guard, watch: Watch, open_positions: int) -> None:
    _review(guard, watch, _wider(guard.workspace_id, guard.book.account_id), open_positions)
    _save(guard, watch)


def trip_breaker(guard: Guard, cause: str) -> None:
    """The first cause stands. Entries that rest at the broker are cancelled."""
    if guard.breaker or guard.book.is_external:
        return
    guard.breaker = cause
    guard.save(update_fields=["breaker"])
    resting = Order.objects.filter(book=guard.book_id, status=Status.WORKING, action__in=ENTRIES)
    resting.exclude(kind="market").update(cancel_requested=True)
    ledger.append(guard.workspace_id, "breaker_tripped", book=guard.book_id, cause=cause)
    announce(guard.workspace_id, "trading")


def reset_breakers(actor: Actor, agent_id: UUID) -> None:
    actor.require(Permission.HALT)
    with trading_lock(actor.workspace_id):
        guards = Guard.objects.within(actor.workspace_id).filter(book__agent_id=agent_id)
        tripped = list(guards.exclude(breaker=""))
        require_second_factor(actor, pk__in=[guard.book.account_id for guard in tripped])
        if not tripped:
            raise Conflict("No breaker of this agent is tripped.")
        for guard in tripped:
            cause, watch = guard.breaker, Watch.from_json(guard.watch)
            watch.forgive()
            envelopes = [*_wider(guard.workspace_id, guard.book.account_id), guard.envelope]
            holding = causes_to_trip(watch, envelopes, guard.goals, guard.book.positions.count())
            guard.breaker, guard.excused = "", list(holding)
            _save(guard, watch)
            facts = {"book": guard.book_id, "by": actor.user.email, "cause": cause}
            ledger.append(actor.workspace_id, "breaker_reset", **facts)
            audit.record(actor, "breaker.reset", f"Reset the breaker of {guard.book.name}: {cause}")
        announce(actor.workspace_id, "trading")


def _review(guard: Guard, watch: Watch, wider: list[Envelope], open_positions: int) -> None:
    causes = causes_to_trip(watch, [*wider, guard.envelope], guard.goals, open_positions)
    guard.excused = [key for key in guard.excused if key in causes]
    fresh = [message for key, message in causes.items() if key not in guard.excused]
    if fresh:
        trip_breaker(guard, "; ".join(fresh))


def _save(guard: Guard, watch: Watch) -> None:
    guard.watch = watch.to_json()
    update(guard, "watch", "excused", "breaker")


def _wider(workspace_id: UUID, account_id: UUID) -> list[Envelope]:
    return list(wider_envelopes(workspace_id, account_id).values())
