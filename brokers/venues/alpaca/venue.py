"""One Alpaca account."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from brokers.core.instruments import Abilities, Instrument, Netting
from brokers.core.money import ONE, ZERO
from brokers.venues.alpaca.activities import Activities
from brokers.venues.alpaca.api import Api
from brokers.venues.alpaca.directory import Directory
from brokers.venues.alpaca.market_data import MarketData
from brokers.venues.alpaca.orders import Orders
from brokers.venues.alpaca.replies import Account, Asset, Position
from brokers.venues.alpaca.symbols import STOCKS, is_stock, not_a_stock, require_stock
from brokers.venues.alpaca.tickets import CENT, tick_at
from brokers.venues.errors import NoSuchSymbol, Revoked, VenueError
from brokers.venues.messages import (
    Article,
    Candle,
    Deal,
    Happening,
    Holding,
    Offer,
    Report,
    Standing,
    Ticket,
)
from brokers.venues.protocol import Vault

_INSTRUMENT_SECONDS = 5 * 60
_SMALLEST_FRACTION = Decimal("0.000000001")


class AlpacaVenue:
    def __init__(self, vault: Vault, offer: Offer) -> None:
        self._account_id = offer.id
        self._api = Api(vault, "live" if offer.live else "paper")
        self._data_api = Api(vault, "data")
        directory = Directory(self._api)
        self._orders = Orders(self._api, directory)
        self._activities = Activities(self._api, directory)
        self._data = MarketData(self._data_api)
        self._last_account: Account | None = None
        self._instruments: dict[str, tuple[float, Instrument]] = {}

    def standing(self, symbols: Collection[str]) -> Standing:
        account = self._account()
        holdings = [
            Holding(
                each.symbol,
                abs(each.qty) if each.side == "long" else -abs(each.qty),
                each.current_price or each.avg_entry_price,
            )
            for each in self._api.get(list[Position], "/v2/positions")
            if each.asset_class == STOCKS and is_stock(each.symbol)
        ]
        abilities = Abilities(
            Netting.NETTED, brackets=True, one_side_at_a_time=True, barred=_barred(account)
        )
        # Cash alone would count the proceeds of short sales.
        available = max(min(account.cash, account.non_marginable_buying_power), ZERO)
        return Standing(account.cash, account.equity, available, holdings, abilities)

    def instrument(self, symbol: str) -> Instrument:
        require_stock(symbol)
        expires, instrument = self._instruments.get(symbol, (0, None))
        if instrument is None or time.time() >= expires:
            instrument = self._describe(symbol)
            self._instruments[symbol] = (time.time() + _INSTRUMENT_SECONDS, instrument)
        account = self._last_account or self._account()
        return replace(instrument, can_short=instrument.can_short and account.shorting_enabled)

    def submit(self, ticket: Ticket) -> Report:
        return self._orders.submit(ticket)

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        return self._orders.look_up(tickets)

    def cancel(self, ticket: Ticket) -> None:
        self._orders.cancel(ticket)

    def history(self, since: datetime, symbols: Collection[str]) -> list[Deal | Happening]:
        return self._activities.since(since)

    def bars(self, symbol: str, interval: str, start: datetime, end: datetime) -> list[Candle]:
        return self._data.bars(symbol, interval, start, end)

    def news(self, symbol: str, since: datetime, until: datetime) -> list[Article]:
        """Newest first, and at most 200."""
        return self._data.news(symbol, since, until)

    def close(self) -> None:
        self._api.close()
        self._data_api.close()

    def _account(self) -> Account:
        account = self._api.get(Account, "/v2/account")
        if account.id != self._account_id:
            raise Revoked("These credentials now open a different Alpaca account")
        self._last_account = account
        return account

    def _describe(self, symbol: str) -> Instrument:
        asset = self._api.find(Asset, f"/v2/assets/{symbol}")
        if asset is None:
            raise NoSuchSymbol(f"Alpaca has no symbol {symbol}")
        if asset.asset_class != STOCKS:
            raise not_a_stock(symbol)
        step = _SMALLEST_FRACTION if asset.fractionable else ONE
        trades = asset.tradable and asset.status == "active"
        return Instrument(
            symbol,
            "USD",
            step,
            self._tick(symbol),
            min_quantity=step,
            min_notional=ONE if asset.fractionable else ZERO,
            min_notional_binds_exits=False,
            whole=ONE,
            # One that is hard to borrow needs a locate, which costs money.
            can_short=asset.shortable and asset.borrow_status == "easy_to_borrow",
            barred="" if trades else f"Alpaca does not trade {symbol} now",
        )

    def _tick(self, symbol: str) -> Decimal:
        """A cent is valid at any price, so trading need not wait for the data host."""
        try:
            return tick_at(self._data.price(symbol) or ONE)
        except VenueError:
            return CENT


def _barred(account: Account) -> str:
    if account.trade_suspended_by_user:
        return "trading is suspended in this account's settings at Alpaca"
    if account.trading_blocked or account.account_blocked:
        return "Alpaca has blocked trading in this account"
    if account.status not in ("ACTIVE", "PAPER_ONLY"):
        return f"this account's status at Alpaca is {account.status}"
    if account.currency != "USD":
        return "only Alpaca accounts in US dollars are supported"
    return ""
