"""Between our symbols and the broker's contract ids, and between currencies."""

import re
import time
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from brokers.core.money import ONE
from brokers.venues.errors import NoSuchSymbol, VenueError
from brokers.venues.ibkr import NAME, PROFILE
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.wire import number

TICKER = re.compile(PROFILE.symbols[""][0])
# A merger or a reverse split gives a ticker a new contract.
LISTING_SECONDS = 3600
RATE_SECONDS = 60
SYMBOLS_A_REQUEST = 50


class Contract(NamedTuple):
    """As a position or a trade describes it."""

    conid: int
    kind: str
    ticker: str

    @property
    def symbol(self) -> str:
        """What it would be called if it were the US listing. They write BRK.B as `BRK B`."""
        symbol = self.ticker.replace(" ", ".")
        return symbol if self.kind == "STK" and TICKER.fullmatch(symbol) else ""


class Contracts:
    def __init__(self, client: Client, currency: str) -> None:
        self._client, self._currency = client, currency
        # When each symbol was looked up, and a description of each of its US contracts.
        self._listings: dict[str, tuple[float, dict[int, str]]] = {}
        self._names: dict[Contract, str] = {}
        self._currencies: dict[int, str] = {}
        self._rates: dict[str, tuple[float, Decimal]] = {}

    def conid(self, symbol: str) -> int:
        if not TICKER.fullmatch(symbol):
            raise NoSuchSymbol(f"{symbol} is not the ticker of a US stock or ETF")
        if symbol not in self._listings or time.time() > self._listings[symbol][0]:
            self._look_up([symbol])
        listed = self._listings[symbol][1]
        if not listed:
            raise NoSuchSymbol(f"{NAME} has no US stock or ETF called {symbol}")
        if len(listed) > 1:
            raise NoSuchSymbol(f"{symbol} is ambiguous at {NAME}: {'; '.join(listed.values())}")
        return next(iter(listed))

    def names(self, contracts: Iterable[Contract]) -> dict[Contract, str]:
        """All but a ticker's one US listing are named like `OPT:1234`, which no ticker can be."""
        wanted = set(contracts)
        new = [each for each in wanted if each not in self._names]
        self._look_up(sorted({c.symbol for c in new if c.symbol and not self._is_listed(c)}))
        for each in new:
            self._names[each] = (
                each.symbol if self._is_listed(each) else f"{each.kind}:{each.conid}"
            )
        return {each: self._names[each] for each in wanted}

    def currency(self, contract: Contract) -> str:
        """Empty for one that the broker has forgotten, such as an expired option."""
        if self.names([contract])[contract] == contract.symbol:
            return "USD"
        if contract.conid not in self._currencies:
            found = self._client.get("trsrv/secdef", conids=contract.conid)["secdef"]
            self._currencies[contract.conid] = found[0].get("currency", "") if found else ""
        return self._currencies[contract.conid]

    def rate(self, currency: str = "USD") -> Decimal:
        if currency == self._currency:
            return ONE
        if currency not in self._rates or time.time() > self._rates[currency][0]:
            body = self._client.get("iserver/exchangerate", source=currency, target=self._currency)
            if (rate := number(body["rate"])) <= 0:
                raise VenueError(f"{NAME} has no rate from {currency} to {self._currency}")
            self._rates[currency] = (time.time() + RATE_SECONDS, rate)
        return self._rates[currency][1]

    def _is_listed(self, contract: Contract) -> bool:
        return list(self._listings.get(contract.symbol, (0, {}))[1]) == [contract.conid]

    def _look_up(self, symbols: list[str]) -> None:
        for first in range(0, len(symbols), SYMBOLS_A_REQUEST):
            tickers = {s.replace(".", " "): s for s in symbols[first : first + SYMBOLS_A_REQUEST]}
            body = self._client.get("trsrv/stocks", symbols=",".join(tickers))
            for ticker, symbol in tickers.items():
                listed = {
                    int(contract["conid"]): f"{company['name']} on {contract['exchange']}"
                    for company in body.get(ticker, [])
                    for contract in company["contracts"]
                    if company["assetClass"] == "STK" and contract["isUS"]
                }
                self._listings[symbol] = (time.time() + LISTING_SECONDS, listed)
