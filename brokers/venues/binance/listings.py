"""A market's symbols, with their filters as `Instrument`s."""

import time
from decimal import Decimal

from brokers.core.instruments import Instrument
from brokers.venues.binance.calls import SPOT, Market
from brokers.venues.binance.client import Client
from brokers.venues.binance.wire import CURRENCY, Row, digits

_FRESH_SECONDS = 3_600


def listed(client: Client, market: Market) -> dict[str, Instrument]:
    """Read from Binance's own text, because ccxt's markets hold floats."""
    host = client.host(market.listings)
    with host.listing:
        if time.time() - host.listed_at > _FRESH_SECONDS:
            brief = {"showPermissionSets": "false"} if market is SPOT else {}
            instruments = [
                _instrument(row, market)
                for row in client.call(market.listings, **brief)["symbols"]
                if row["quoteAsset"] == CURRENCY
                and (market is SPOT or row["contractType"] == "PERPETUAL")
            ]
            host.listed, host.listed_at = {each.symbol: each for each in instruments}, time.time()
        return host.listed


def _instrument(row: Row, market: Market) -> Instrument:
    filters = {each["filterType"]: each for each in row["filters"]}

    def amounts(field: str, *names: str) -> list[Decimal]:
        """Zero switches a rule off."""
        texts = [filters.get(name, {}).get(field, 0) for name in names]
        return [Decimal(digits(Decimal(text))) for text in texts if Decimal(text)]

    # Any position may have to leave at market, so the stricter of the two holds.
    lots = ("LOT_SIZE", "MARKET_LOT_SIZE")
    finest = Decimal("1e-8")
    notional = "minNotional" if market is SPOT else "notional"
    symbol = row["baseAsset"] + market.suffix
    return Instrument(
        symbol,
        CURRENCY,
        step=max(amounts("stepSize", *lots), default=finest),
        tick=max(amounts("tickSize", "PRICE_FILTER"), default=finest),
        min_quantity=max(amounts("minQty", *lots), default=Decimal(0)),
        max_quantity=min(amounts("maxQty", *lots), default=None),
        min_notional=max(amounts(notional, "NOTIONAL", "MIN_NOTIONAL"), default=Decimal(0)),
        min_notional_binds_exits=market is SPOT,
        can_short=market is not SPOT,
        barred=_barred(row, market, symbol),
    )


def _barred(row: Row, market: Market, symbol: str) -> str:
    if row["status"] != "TRADING":
        return f"Binance is not trading {symbol} (its status is {row['status']})"
    if market is SPOT and not ("STOP_LOSS" in row["orderTypes"] and row["ocoAllowed"]):
        return f"Binance cannot hold a stop at market with a target for {symbol}"
    return ""
