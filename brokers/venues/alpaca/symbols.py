import re

from brokers.venues.alpaca import PROFILE
from brokers.venues.errors import NoSuchSymbol

STOCKS = "us_equity"


def is_stock(symbol: str) -> bool:
    """By its spelling, which is all that a fill shows. Coins and options have longer names."""
    return bool(re.fullmatch(PROFILE.symbols[""][0], symbol))


def not_a_stock(symbol: str) -> NoSuchSymbol:
    return NoSuchSymbol(
        f"{symbol} is not a US stock or ETF. Alpaca's crypto and options are not supported, "
        "because it holds no brackets for them"
    )


def require_stock(symbol: str) -> None:
    if not is_stock(symbol):
        raise not_a_stock(symbol)
