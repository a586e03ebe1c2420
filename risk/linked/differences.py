"""Where the books and the broker disagree, and how a person settles it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from brokers import books
from brokers.core.instruments import Netting
from brokers.core.money import to_decimal
from brokers.core.orders import SENT
from brokers.linked.holdings import Holdings
from brokers.models import AccountEvent, BrokerAccount, Difference, Health
from brokers.venues.messages import Deal, Happening, Holding
from risk import ledger
from risk.breakers import mark_books, trip_breaker
from risk.dispatch import dispatch_later
from risk.linked.booking import book_deal, hand_over
from risk.linked.happenings import split
from risk.models import Guard

# A fill can take this long to follow its position into the broker's history.
PATIENCE = timedelta(minutes=1)
EXPLANATIONS = ("trade", "transfer", "split")
_EXPLAINED = "explained-"

_Key = tuple[str, UUID | None]


def compare(account: BrokerAccount, ours: Holdings, holdings: Sequence[Holding]) -> None:
    """Call it under the trading lock."""
    found = _disagreements(account, ours, holdings)
    for row in ours.differences:
        figures = found.pop((row.symbol, row.book_id), None)
        if figures is None:
            row.delete()
            announce(account.workspace_id, "trading")
        elif figures != (row.ours, row.theirs):
            row.ours, row.theirs = figures
            row.save()
        elif not row.confirmed and timezone.now() - row.since >= PATIENCE:
            _confirm(row)
    for (symbol, book_id), figures in found.items():
        account.differences.create(
            workspace_id=account.workspace_id,
            symbol=symbol,
            book_id=book_id,
            ours=figures[0],
            theirs=figures[1],
        )


def resolve_difference(
    actor: Actor, difference_id: UUID, explanation: str, price: float | None = None
) -> None:
    """Makes the books agree with the broker. A tripped breaker still needs its own reset."""
    with trading_lock(actor.workspace_id):
        row = Difference.objects.fetch(actor.workspace_id, difference_id)
        actor.require(Permission.HALT)
        account = row.account
        if explanation not in EXPLANATIONS:
            raise Invalid("explanation", f"Choose one of {', '.join(EXPLANATIONS)}.")
        if not row.confirmed:
            raise Conflict("It may be a fill that is on its way. Wait a minute.")
        if account.health != Health.CONNECTED:
            raise Conflict(f"{account} is {account.health}, so the broker's figure may be old.")
        in_flight = (each for each in books.open_orders(account.id) if each.status in SENT)
        if any(order.symbol == row.symbol and order.is_in_flight for order in in_flight):
            raise Conflict("An order in this symbol is not settled, and may be the cause.")
        _remember(account, f"{_EXPLAINED}{row.id.hex}", row.symbol, row.theirs - row.ours)
        facts = {"symbol": row.symbol, "ours": row.ours, "theirs": row.theirs}
        by = {"by": actor.user.email, "explanation": explanation}
        ledger.append(actor.workspace_id, "difference_resolved", account=account.id, **facts, **by)
        _explain(row, explanation, price)
        row.delete()
        mark_books(account, books.marks_of(account))
        summary = f"Explained the difference in {row.symbol} on {account} as a {explanation}"
        audit.record(actor, "difference.resolve", summary)
        announce(actor.workspace_id, "trading")
        dispatch_later(account)


def was_explained(account: BrokerAccount, event: Deal | Happening) -> bool:
    """Whether a person has booked this already, before the broker's history had it."""
    explanations = account.events.filter(
        event_id__startswith=_EXPLAINED, symbol=event.symbol, time__gte=event.time
    )
    if isinstance(event, Deal):
        change = (event.quantity - event.withheld) * (1 if event.side == "buy" else -1)
    else:
        change = event.quantity
    for explanation in explanations.filter(quantity=change):
        used = f"used-{explanation.event_id}"
        if not account.events.filter(event_id=used).exists():
            for event_id in (used, event.id):
                _remember(account, event_id, event.symbol, change)
            return True
    return False


def _remember(account: BrokerAccount, event_id: str, symbol: str, quantity: Decimal) -> None:
    account.events.create(
        workspace_id=account.workspace_id,
        event_id=event_id,
        kind=AccountEvent.EARLIER,
        time=timezone.now(),
        symbol=symbol,
        quantity=quantity,
    )


def _explain(row: Difference, explanation: str, price: float | None) -> None:
    account, change = row.account, row.theirs - row.ours
    mark = books.marks_of(account)[row.symbol]
    if explanation == "split":
        if row.ours * row.theirs <= 0:
            raise Invalid("explanation", "A split neither opens nor closes a position.")
        split(account, row.symbol, row.ours, row.theirs, mark)
        account.differences.filter(symbol=row.symbol).exclude(pk=row.pk).delete()
        return
    if explanation == "trade" and not (price and 0 < price <= 1e15):
        raise Invalid("price", "Give the price of the trade, from the broker's statement.")
    listing = account.listings.filter(symbol=row.symbol).first()
    deal = Deal(
        f"resolved-{row.id.hex}",
        timezone.now(),
        row.symbol,
        "buy" if change > 0 else "sell",
        abs(change),
        to_decimal(price) if price and explanation == "trade" else mark,
        rate=listing.instrument.rate if listing else Decimal(1),
        owner=row.book_id.hex if row.book_id else "",
    )
    if explanation == "trade":
        book_deal(account, deal)
    else:
        hand_over(account, deal, "transfer")


def _disagreements(
    account: BrokerAccount, stored: Holdings, holdings: Sequence[Holding]
) -> dict[_Key, tuple[Decimal, Decimal]]:
    ours: dict[_Key, Decimal] = defaultdict(Decimal)
    theirs: dict[_Key, Decimal] = defaultdict(Decimal)
    apart = {}
    if account.abilities.netting == Netting.HEDGED:
        apart = {b.id.hex: b.id for b in stored.books.values() if not (b.is_external or b.closed)}
    for held in stored.positions:
        ours[held.symbol, apart.get(held.book_id.hex)] += held.direction * held.quantity
    for holding in holdings:
        theirs[holding.symbol, apart.get(holding.owner)] += holding.quantity
    # A split shared between books leaves a remainder in the last of 28 digits.
    return {
        key: (ours[key], theirs[key])
        for key in {*ours, *theirs}
        if abs(ours[key] - theirs[key]) > Decimal("1e-15")
    }


def _confirm(row: Difference) -> None:
    row.confirmed = True
    row.save(update_fields=["confirmed"])
    facts = {
        "account": row.account_id,
        "symbol": row.symbol,
        "ours": row.ours,
        "theirs": row.theirs,
    }
    ledger.append(row.workspace_id, "difference", **facts)
    holders = Guard.objects.filter(book__account=row.account_id, book__positions__symbol=row.symbol)
    for guard in holders.filter(book=row.book_id) if row.book_id else holders:
        ours, theirs = (f"{each.normalize():f}" for each in (row.ours, row.theirs))
        cause = f"the books hold {ours} {row.symbol}, and the broker {theirs}"
        trip_breaker(guard, f"reconciliation: {cause}")
    announce(row.workspace_id, "trading")
