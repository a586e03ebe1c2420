"""Decides whose book each of a broker's deals belongs in. Call these under the trading lock."""

from decimal import Decimal
from uuid import UUID

from django.utils import timezone

from brokers import books
from brokers.core.book import LONG, SHORT
from brokers.core.instruments import Netting
from brokers.core.money import ZERO, floor_to_step
from brokers.core.orders import Execution, Status, side_of
from brokers.core.terms import Terms
from brokers.linked.holdings import Holdings
from brokers.models import Book, BrokerAccount, Order, Origin, Position
from brokers.venues.messages import Deal
from market.core.times import from_datetime
from risk import ledger
from risk.core.watch import Watch
from risk.decisions import move_order
from risk.linked.marking import note_price
from risk.models import Guard
from risk.settlement import book_execution, book_fill, note_fill, tell_of_fill, unasked_order

_ENTRY, _EXIT = {LONG: "buy", SHORT: "short"}, {LONG: "cover", SHORT: "sell"}


def open_external_book(account: BrokerAccount) -> None:
    assert account.link is not None
    own = {"workspace_id": account.workspace_id}
    book = account.books.create(
        **own,
        agent_id=account.id,
        name="External",
        is_external=True,
        capital=ZERO,
        cash=ZERO,
        settings=Terms().to_json(),
    )
    mandate = {"autonomy": "advisory", "envelope": {}, "goals": [], "armed_by": account.link.user}
    Guard.objects.create(**own, **mandate, book=book, watch=Watch.opening(ZERO).to_json())
    ledger.append(book.workspace_id, "book_opened", book=book.id, account=account.id, capital=ZERO)


def external_book(account: BrokerAccount) -> Book:
    return account.books.get(is_external=True)


def owner_book(account: BrokerAccount, owner: str) -> Book | None:
    """A label that is no book's of this account is somebody else's."""
    try:
        return account.books.filter(pk=UUID(owner)).first()
    except ValueError:
        return None


def book_deal(account: BrokerAccount, deal: Deal) -> None:
    note_price(account, deal.symbol, deal.price)
    orders = account.orders.filter(client_id=deal.client_id, symbol=deal.symbol)
    if order := orders.first() if deal.client_id else None:
        _book_ours(account, order, deal)
        return
    for number, (book, quantity) in enumerate(_shares(account, deal)):
        part = _part(deal, book, quantity, number)
        origin = Origin.SYSTEM if deal.level and not book.is_external else Origin.EXTERNAL
        book_fill(unasked_order(account, part, origin), part)


def hand_over(account: BrokerAccount, deal: Deal, cause: str) -> None:
    """A position changes at the present price without a trade, so no book gains or loses by it."""
    note_price(account, deal.symbol, deal.price)
    for book, quantity in _shares(account, deal):
        _hand_to(book, _part(deal, book, quantity), cause)


def net_off(account: BrokerAccount) -> None:
    """An entry that met an opposite trade by hand has left the broker with neither position."""
    if account.abilities.netting != Netting.NETTED:
        return
    ours = Holdings(account)
    external = {held.symbol: held for held in ours.positions if held.book.is_external}
    for held in ours.agents_positions:
        if (other := external.get(held.symbol)) and other.direction != held.direction:
            quantity, price = (
                min(held.quantity, other.quantity),
                books.marks_of(account)[held.symbol],
            )
            for each in (held, other):
                side = side_of(each.exit_action)
                deal = Deal(
                    "netted", timezone.now(), held.symbol, side, quantity, price, rate=held.rate
                )
                _hand_to(each.book, _part(deal, each.book, quantity), "netted")


def _book_ours(account: BrokerAccount, order: Order, deal: Deal) -> None:
    net, direction = deal.quantity - deal.withheld, _direction(deal)
    held = order.book.positions.filter(symbol=deal.symbol).first()
    if held and held.direction != direction:
        kept = min(net, held.quantity)
    elif not order.is_entry or order.book.closed:
        kept = ZERO  # Both a stop and a target filled, or the position had gone some other way.
    elif deal.withheld:
        # What is less than a step could never be sold, and would keep the agent in the position.
        kept = floor_to_step(net, account.listings.get(symbol=deal.symbol).instrument.step)
    else:
        kept = net
    if kept:
        part = _part(deal, order.book, kept)._replace(fee=deal.fee, client_id=order.client_id)
        book_fill(order, part, gone=deal.quantity - kept)
    else:
        note_fill(order, _part(deal, order.book, deal.quantity)._replace(fee=deal.fee))
    if order.status == Status.CANCELLED and order.filled >= order.quantity:
        move_order(order, Status.FILLED, "It filled after all")
    if net > kept:
        rest = deal._replace(quantity=net - kept, withheld=ZERO, fee=ZERO if kept else deal.fee)
        for book, quantity in _shares(account, rest._replace(owner=""), spare_agents=True):
            _hand_to(book, _part(rest, book, quantity), "surplus")


def _shares(
    account: BrokerAccount, deal: Deal, *, spare_agents: bool = False
) -> list[tuple[Book, Decimal]]:
    """It first reduces the external book's position, then agents', and the rest is external.

    Where the broker nets, a sale by hand really has closed the agent's position. Left in the
    agent's book, its exit would open a short.
    """
    external, left = external_book(account), deal.quantity - deal.withheld
    owner = owner_book(account, deal.owner) if deal.owner else None
    opposite = Position.objects.filter(
        book__account=account, symbol=deal.symbol, direction=-_direction(deal)
    )
    if spare_agents or account.abilities.netting == Netting.HEDGED:
        opposite = opposite.filter(book=owner or external)
    order = ("-book__is_external", "created_at")
    shares = []
    for held in sorted(
        opposite.select_related("book").order_by(*order), key=lambda p: p.book != owner
    ):
        if left:
            shares.append((held.book, min(left, held.quantity)))
            left -= shares[-1][1]
    is_owners = owner and not owner.closed and account.abilities.netting == Netting.HEDGED
    return [*shares, (owner if owner and is_owners else external, left)] if left else shares


def _part(deal: Deal, book: Book, quantity: Decimal, number: int = 0) -> Execution:
    """Against the book's position as it is now."""
    direction = _direction(deal)
    reduces = book.positions.filter(symbol=deal.symbol, direction=-direction).exists()
    return Execution(
        f"{deal.id}#{number}" if number else deal.id,
        "",
        str(book.id),
        deal.symbol,
        (_EXIT if reduces else _ENTRY)[direction],
        quantity,
        deal.price,
        deal.fee * quantity / (deal.quantity - deal.withheld),
        from_datetime(deal.time),
        deal.level,
        deal.rate,
    )


def _hand_to(book: Book, part: Execution, cause: str) -> None:
    book.refresh_from_db(fields=["cash"])
    state = books.load(book)
    trade = book_execution(state, part, cause)
    books.store(book, state, part.symbol)
    ledger.append(book.workspace_id, "handover", **part._asdict(), cause=cause)
    tell_of_fill(book, state, part, trade)


def _direction(deal: Deal) -> int:
    return LONG if deal.side == "buy" else SHORT
