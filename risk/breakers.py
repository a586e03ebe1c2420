"""Marks books to market, and trips and resets their breakers."""

from datetime import date
from decimal import Decimal
from uuid import UUID

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.events import announce
from accounts.locks import trading_lock
from brokers import books
from brokers.models import BrokerAccount
from risk import ledger
from risk.core.breaker import causes_to_trip
from risk.core.watch import Watch
from risk.limits import wider_envelopes
from risk.models import DailyEquity, Guard


def mark_books(account: BrokerAccount, marks: dict[str, Decimal]) -> None:
    """Every open book, whether or not its agent runs. Call it under the trading lock."""
    guards = Guard.objects.filter(book__account=account, book__closed=False).select_related("book")
    for guard in guards:
        state, watch = books.load(guard.book), Watch.from_json(guard.watch)
        today = account.clock.date()
        if 0 < watch.day < today.toordinal():
            DailyEquity.objects.create(
                workspace_id=guard.workspace_id,
                book=guard.book,
                day=date.fromordinal(watch.day),
                equity=watch.equity,
            )
        watch.mark(today, state.equity(marks))
        review_breaker(guard, watch, len(state.positions))


def review_breaker(guard: Guard, watch: Watch, open_positions: int) -> None:
    causes = _causes(guard, watch, open_positions)
    guard.excused = [key for key in guard.excused if key in causes]
    fresh = [message for key, message in causes.items() if key not in guard.excused]
    if fresh and not guard.breaker:
        guard.breaker = "; ".join(fresh)
        ledger.append(
            guard.workspace_id, "breaker_tripped", book=guard.book_id, cause=guard.breaker
        )
        announce(guard.workspace_id, "trading")
    guard.watch = watch.to_json()
    guard.save(update_fields=["watch", "excused", "breaker"])


def reset_breakers(actor: Actor, agent_id: UUID) -> None:
    actor.require(Permission.HALT)
    with trading_lock(actor.workspace_id):
        guards = Guard.objects.within(actor.workspace_id).filter(book__agent_id=agent_id)
        tripped = list(guards.exclude(breaker=""))
        if not tripped:
            raise Conflict("No breaker of this agent is tripped.")
        for guard in tripped:
            cause, watch = guard.breaker, Watch.from_json(guard.watch)
            watch.forgive()
            guard.watch, guard.breaker = watch.to_json(), ""
            guard.excused = list(_causes(guard, watch, guard.book.positions.count()))
            guard.save()
            facts = {"book": guard.book_id, "by": actor.user.email, "cause": cause}
            ledger.append(actor.workspace_id, "breaker_reset", **facts)
            audit.record(actor, "breaker.reset", f"Reset the breaker of {guard.book.name}: {cause}")
        announce(actor.workspace_id, "trading")


def _causes(guard: Guard, watch: Watch, open_positions: int) -> dict[str, str]:
    wider = wider_envelopes(guard.workspace_id, guard.book.account_id).values()
    return causes_to_trip(watch, [*wider, guard.envelope], guard.goals, open_positions)
