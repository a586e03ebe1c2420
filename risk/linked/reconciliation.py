"""Brings a reading of a real broker into our books. Doing it twice changes nothing."""

from datetime import timedelta

from django.utils import timezone

from accounts.events import announce
from accounts.statements import run, select, update
from brokers.core.instruments import Netting
from brokers.core.orders import Report, Status
from brokers.linked.holdings import Holdings
from brokers.models import AccountEvent, BrokerAccount, Health, Listing, Order
from brokers.venues.messages import LEGS, Deal, Happening
from risk.admission import propose_again
from risk.decisions import move_order
from risk.dispatch import note_reference
from risk.linked.booking import book_deal, hand_over, net_off, open_external_book
from risk.linked.differences import compare, was_explained
from risk.linked.happenings import book_happening
from risk.linked.marking import follow_prices, note_price
from risk.linked.protection import note_refusal
from risk.linked.reading import OVERLAP, Reading
from risk.linked.stakes import LONGEST_LAG
from risk.settlement import take_report

# One "not found" proves nothing. This long without a trace, while the positions agree, does.
NEVER_ARRIVED_AFTER = timedelta(minutes=10)
_MOST_ATTEMPTS = 10
_STANDING = (
    *("deposit", "broker_balance", "broker_equity", "broker_available", "stated_abilities"),
    *("health", "trouble", "synced_at"),
)
_SEEN = """
    SELECT execution_id FROM brokers_fill WHERE account_id = %s AND execution_id = ANY(%s)
    UNION ALL SELECT event_id FROM brokers_accountevent WHERE account_id = $1 AND event_id = ANY($2)
"""


class Reconciliation:
    """Use it under the trading lock."""

    def __init__(self, account: BrokerAccount, reading: Reading) -> None:
        self._account, self._reading = account, reading
        self._is_first = account.synced_at is None
        self._listings = {row.symbol: row for row in select(Listing, "account_id = %s", account.id)}
        self._new_symbols = reading.instruments.keys() - self._listings.keys()
        self._is_wallet = reading.standing.abilities.netting == Netting.WALLET

    def run(self) -> None:
        account, reading = self._account, self._reading
        self._note_standing()
        self._note_instruments()
        news = self._unseen_history()
        prices = {each.symbol: each.price for each in reading.standing.holdings}
        for event in news:
            if was_explained(account, event):
                continue
            if isinstance(event, Deal):
                book_deal(account, event)
            else:
                book_happening(account, event, prices.get(event.symbol))
        self._note_holdings()
        if news:
            net_off(account)
        ours = Holdings(account)
        self._note_rates(ours)
        compare(account, ours, reading.standing.holdings)
        self._take_reports(ours)
        follow_prices(account, reading.instruments, mark_anyway=True)
        if news:
            announce(account.workspace_id, "trading")

    def _note_standing(self) -> None:
        account, standing = self._account, self._reading.standing
        if account.health != Health.CONNECTED or account.broker_equity != standing.equity:
            announce(account.workspace_id, "trading")
        if self._is_first:
            account.deposit = standing.equity
            open_external_book(account)
        account.broker_balance, account.broker_equity = standing.balance, standing.equity
        account.broker_available = standing.available
        account.stated_abilities = standing.abilities.to_json()
        account.health, account.trouble = Health.CONNECTED, ""
        account.synced_at = self._reading.began
        update(account, *_STANDING)

    def _note_instruments(self) -> None:
        account = self._account
        for symbol, instrument in self._reading.instruments.items():
            listing = self._listings.get(symbol)
            if listing is None or listing.instrument != instrument:
                listing = listing or Listing(
                    workspace_id=account.workspace_id,
                    account=account,
                    symbol=symbol,
                    first_seen=self._reading.began,
                )
                listing.rules = instrument.to_json()
                listing.save()
                self._listings[symbol] = listing

    def _is_taken_as_found(self, symbol: str) -> bool:
        """At the first sight of it. A wallet shows only the symbols that are asked for."""
        return self._is_first or (self._is_wallet and symbol in self._new_symbols)

    def _unseen_history(self) -> list[Deal | Happening]:
        account = self._account
        events = {each.id: each for each in self._reading.history if self._is_in_our_time(each)}
        seen = {event_id for (event_id,) in run(_SEEN, account.id, list(events))}
        unseen = [event for event in events.values() if event.id not in seen]
        earlier = {"workspace_id": account.workspace_id, "account": account}
        AccountEvent.objects.bulk_create(
            AccountEvent(**earlier, event_id=event.id, kind=AccountEvent.EARLIER, time=event.time)
            for event in unseen
            if self._is_taken_as_found(event.symbol)
        )
        return [event for event in unseen if not self._is_taken_as_found(event.symbol)]

    def _is_in_our_time(self, event: Deal | Happening) -> bool:
        listing = self._listings.get(event.symbol) if self._is_wallet else None
        return event.time >= (listing.first_seen if listing else self._account.created_at) - OVERLAP

    def _note_holdings(self) -> None:
        account, reading = self._account, self._reading
        for symbol, quantity, price, rate, *_ in reading.standing.holdings:
            note_price(account, symbol, price)
            if quantity and self._is_taken_as_found(symbol):
                found = Deal("found", reading.began, symbol, "buy", abs(quantity), price, rate=rate)
                hand_over(account, found if quantity > 0 else found._replace(side="sell"), "found")

    def _note_rates(self, ours: Holdings) -> None:
        rates = {each.symbol: each.rate for each in self._reading.standing.holdings}
        for held in ours.positions:
            if held.rate != rates.get(held.symbol, held.rate):
                held.rate = rates[held.symbol]
                update(held, "rate")

    def _take_reports(self, ours: Holdings) -> None:
        for order in ours.orders:
            if order.client_id not in self._reading.asked:
                continue
            if order.client_id.endswith(LEGS):  # Its entry's report may just have ended it.
                order.refresh_from_db(fields=["status"])
            if report := self._reading.reports.get(order.client_id):
                self._take(order, report)
            elif order.filled >= order.quantity:
                take_report(order, Report(Status.FILLED))
            elif order.is_open:
                self._miss(order)

    def _take(self, order: Order, report: Report) -> None:
        note_reference(order, report)
        awaits_fills, now = report.filled > order.filled, timezone.now()
        since = (order.unseen_since or now) if awaits_fills else None
        if (awaits_fills, since) != (order.awaits_fills, order.unseen_since):
            order.awaits_fills, order.unseen_since = awaits_fills, since
            update(order, "awaits_fills", "unseen_since")
        if since and now - since >= NEVER_ARRIVED_AFTER:
            report = Report(Status.UNKNOWN, cause="The broker's history lacks its fills")
        elif since:
            report = Report(Status.WORKING)
        take_report(order, report)
        follow_ending(order)

    def _miss(self, order: Order) -> None:
        """A stop that the broker has lost, or never made, must not go on looking held."""
        if order.unseen_since is None:
            order.unseen_since = timezone.now()
            update(order, "unseen_since")
        unseen = timezone.now() - order.unseen_since
        if unseen >= LONGEST_LAG:
            move_order(order, Status.UNKNOWN, "The broker no longer shows it")
        in_doubt = order.filled or self._account.differences.filter(symbol=order.symbol).exists()
        if unseen >= NEVER_ARRIVED_AFTER and not in_doubt:
            end_untaken(order, "The broker has had no trace of it for ten minutes")


def follow_ending(order: Order) -> None:
    """What an order's rejection or cancellation means for the position's stop."""
    if order.status not in (Status.REJECTED, Status.CANCELLED):
        return
    if order.takes_levels and not order.filled:
        for legs in order.account.orders.filter(client_id=order.client_id + LEGS):
            move_order(legs, Status.CANCELLED, "Its entry did not fill")
    if order.status == Status.REJECTED:
        note_refusal(order)


def end_untaken(order: Order, cause: str) -> None:
    """The broker never had it. An exit is still wanted, so the gate is asked for another."""
    recent = order.book.orders.filter(symbol=order.symbol, time__gt=timezone.now() - OVERLAP)
    attempts = recent.filter(action=order.action, status=Status.CANCELLED, cause=cause).count()
    if order.is_exit and not order.cancel_requested and attempts < _MOST_ATTEMPTS:
        move_order(order, Status.CANCELLED, cause)
        propose_again(order, order.quantity, cause)
    else:
        take_report(order, Report(Status.CANCELLED, cause=cause))
        follow_ending(order)
