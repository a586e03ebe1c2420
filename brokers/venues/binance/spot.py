"""A spot account: coins in a wallet."""

import json
from collections.abc import Collection
from decimal import Decimal

from brokers.core.instruments import Abilities, Netting
from brokers.core.money import ZERO
from brokers.venues.binance.calls import KEY_RIGHTS, PRICES, SPOT
from brokers.venues.binance.client import Client
from brokers.venues.binance.spot_orders import SpotOrders
from brokers.venues.binance.transfers import Transfers
from brokers.venues.binance.venue import BinanceVenue
from brokers.venues.binance.wire import CURRENCY, coin_of, pair_of, reading
from brokers.venues.errors import Revoked, VenueError
from brokers.venues.messages import Happening, Holding, Standing


class SpotVenue(BinanceVenue):
    def __init__(self, client: Client) -> None:
        super().__init__(client, SpotOrders(client))
        self._transfers = Transfers(client)

    @reading()
    def standing(self, symbols: Collection[str]) -> Standing:
        account = self._client.call(SPOT.account, omitZeroBalances="true")
        free = {row["asset"]: Decimal(row["free"]) for row in account["balances"]}
        owned = {r["asset"]: free[r["asset"]] + Decimal(r["locked"]) for r in account["balances"]}
        held = [
            each for each in sorted(self._listed().keys() & symbols) if owned.get(coin_of(each))
        ]
        prices = self._prices(held) if held else {}
        holdings = [Holding(each, owned[coin_of(each)], prices[pair_of(each)]) for each in held]
        cash = owned.get(CURRENCY, ZERO)
        equity = cash + sum(each.quantity * each.price for each in holdings)
        barred = self._why_barred() if account["canTrade"] else "Binance has suspended its trading"
        abilities = Abilities(Netting.WALLET, barred=barred)
        return Standing(cash, equity, free.get(CURRENCY, ZERO), holdings, abilities)

    def _prices(self, symbols: list[str]) -> dict[str, Decimal]:
        pairs = json.dumps([pair_of(each) for each in symbols], separators=(",", ":"))
        rows = self._client.rows(PRICES, symbols=pairs)
        return {row["symbol"]: Decimal(row["price"]) for row in rows}

    def _ask_why_barred(self) -> str:
        if not self._client.live:
            return ""
        try:
            may_trade = self._client.call(KEY_RIGHTS)["enableSpotAndMarginTrading"]
        except Revoked:
            raise
        except VenueError:
            # The wallet's API has outages of its own, and Binance checks each order anyway.
            return self._barred
        return "" if may_trade else "The key may not trade spot. Allow that under API Management"

    def _besides_trades(
        self, start: int, symbols: Collection[str]
    ) -> tuple[list[Happening], set[str]]:
        moves = self._transfers.since(start) if self._client.live else []
        return [each for each in moves if not each.symbol or each.symbol in symbols], set()
