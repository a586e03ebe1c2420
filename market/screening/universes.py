"""The symbols that a screen starts from, and the bias that each choice of them brings."""

import re
from datetime import date
from typing import BinaryIO

from accounts.errors import Invalid
from accounts.text import checked_name
from market.importing.errors import quoted
from market.screening.models import StockIndex, Universe
from market.tables import read_table

MAX_SYMBOLS = 1_000
# Chosen for size and spread over sectors. It follows no index.
LARGE_US = """
    AAPL ABBV ABT ADBE AMD AMGN AMT AMZN AVGO AXP BA BAC BKNG BLK BRK-B C CAT CMCSA COP COST
    CRM CSCO CVX DE DHR DIS DUK GE GILD GOOG GS HD HON IBM INTC INTU ISRG JNJ JPM KO
    LIN LLY LMT LOW MA MCD MDT META MRK MS MSFT MU NEE NFLX NKE NVDA ORCL PEP PFE PG
    PLD PM QCOM RTX SBUX SO T TMO TMUS TSLA TXN UNH UNP UPS V VZ WFC WMT XOM
""".split()  # noqa: SIM905

_OTHER_NAMES = {
    "ticker": "symbol",
    **dict.fromkeys(("start", "start_date", "added"), "from"),
    **dict.fromkeys(("end", "end_date", "removed"), "to"),
}
_FLATTERS = "so a backtest from that date will look better than it should."


def typed_symbols(entries: list[str]) -> list[str]:
    words = (word for entry in entries for word in re.split(r"[\s,;]+", entry.upper()) if word)
    return list(dict.fromkeys(checked_name("symbols", word, 40) for word in words))


def members_on(index: StockIndex, day: date) -> list[str]:
    text = day.isoformat()
    return sorted({name for name, first, last in index.spans if first <= text <= (last or text)})


def read_spans(file: BinaryIO) -> list[list[str | None]]:
    return read_table(file, _span, ("symbol", "from"), _OTHER_NAMES)


def survivorship_warning(universe: str, index: StockIndex | None) -> str:
    if universe == Universe.LARGE_US:
        return (
            "Survivorship bias: these companies are large today. Those that have failed or shrunk "
            f"since the screen's date are missing, {_FLATTERS}"
        )
    if index is None:
        return (
            "Survivorship bias: if these symbols were chosen after the screen's date, those that "
            f"failed since are probably missing, {_FLATTERS}"
        )
    if not index.departures:
        return (
            "Survivorship bias: no member ever leaves this index, so its file probably lists only "
            f"today's. Members on the screen's date may be missing, {_FLATTERS}"
        )
    return ""


def _span(row: dict[str, str]) -> list[str | None]:
    symbol = checked_name("symbol", row["symbol"].upper(), 40)
    first, last = _day("from", row["from"]), _day("to", row["to"]) if row["to"] else None
    if last and last < first:
        raise Invalid("to", f"{last} is before {first}.")
    return [symbol, first, last]


def _day(field: str, text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise Invalid(field, f"{quoted(text)} is not a date. Write it as 2024-03-15.") from None
