"""One account at Interactive Brokers."""

from collections.abc import Collection, Sequence
from datetime import datetime
from decimal import Decimal

from brokers.core.instruments import Abilities, Instrument, Netting
from brokers.core.money import ONE, ZERO
from brokers.venues.errors import Declined
from brokers.venues.ibkr import NAME
from brokers.venues.ibkr.bars import SIZES, read_bars
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.contracts import Contract, Contracts
from brokers.venues.ibkr.orders import Orders
from brokers.venues.ibkr.placing import Placing
from brokers.venues.ibkr.statements import Statements
from brokers.venues.ibkr.trades import Trades
from brokers.venues.ibkr.wire import before_sending, expected_shape, number
from brokers.venues.messages import (
    Candle,
    Deal,
    Happening,
    Holding,
    Offer,
    Report,
    Standing,
    Ticket,
)

CENT = Decimal("0.01")


class IbkrVenue:
    def __init__(self, client: Client, offer: Offer) -> None:
        self._client, self._account = client, offer.id
        self._contracts = Contracts(client, offer.currency)
        self._trades = Trades(client, self._contracts, offer.id)
        self._statements = Statements(client, self._contracts, offer.id)
        self._orders = Orders(client, self._trades, offer.id)

    @expected_shape()
    def standing(self, symbols: Collection[str]) -> Standing:
        self._client.keep_alive()
        self._orders.withdraw_strays()
        holdings = self._holdings()
        summary = self._client.portfolio(f"portfolio/{self._account}/summary")
        cash, equity, free = (
            number(summary[name]["amount"])
            for name in ("totalcashvalue", "netliquidation", "availablefunds")
        )
        # No brackets: a child order has no id of ours, so its fill could not be told from a
        # manual trade.
        abilities = Abilities(Netting.NETTED)
        return Standing(cash, equity, max(min(cash, free), ZERO), holdings, abilities)

    @expected_shape()
    def instrument(self, symbol: str) -> Instrument:
        self._contracts.conid(symbol)
        return Instrument(symbol, "USD", ONE, CENT, self._contracts.rate(), min_quantity=ONE)

    @expected_shape()
    def submit(self, ticket: Ticket) -> Report:
        with before_sending():
            conid = self._contracts.conid(ticket.symbol)
        return Placing(self._client, self._orders, self._account, ticket).send(conid)

    @expected_shape()
    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        return self._orders.look_up(tickets)

    @expected_shape()
    def cancel(self, ticket: Ticket) -> None:
        self._orders.cancel(ticket)

    @expected_shape()
    def history(self, since: datetime, symbols: Collection[str]) -> list[Deal | Happening]:
        events: list[Deal | Happening] = [*self._trades.deals(since)]
        events += self._statements.happenings(since, symbols)
        return sorted(events, key=lambda event: (event.time, event.id))

    @expected_shape()
    def bars(self, symbol: str, interval: str, start: datetime, end: datetime) -> list[Candle]:
        if interval not in SIZES:
            raise Declined(f"{NAME} has no {interval} bars")
        return read_bars(self._client, self._contracts.conid(symbol), interval, start, end)

    def close(self) -> None:
        self._client.close()

    def _holdings(self) -> list[Holding]:
        # The paged list under `portfolio/` is served from a cache.
        rows = self._client.portfolio(f"portfolio2/{self._account}/positions")
        held = [
            (Contract(int(row["conid"]), row["secType"], row["description"]), row)
            for row in rows
            if number(row["position"]) and row["secType"] != "CASH"
        ]
        names = self._contracts.names(contract for contract, _ in held)
        holdings: dict[str, Holding] = {}
        for contract, row in held:
            name, quantity = names[contract], number(row["position"])
            # The value of anything but a stock has a multiplier in it.
            is_stock = contract.kind == "STK"
            price = (
                number(row["marketPrice"]) if is_stock else number(row["marketValue"]) / quantity
            )
            # Each model portfolio has a row of its own.
            quantity += holdings[name].quantity if name in holdings else ZERO
            holdings[name] = Holding(name, quantity, price, self._contracts.rate(row["currency"]))
        return list(holdings.values())
