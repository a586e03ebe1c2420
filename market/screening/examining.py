"""Finds a symbol's bars, in the workspace or else at Yahoo, and measures them."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from accounts.tenancy import workspace_scope
from market.core.series import Series
from market.feeds.sources import SOURCES, FeedError, Throttled, UnknownSymbol
from market.models import Dataset
from market.screening.criteria import MEASURES
from market.screening.measures import STALE_AFTER, NoData, bar_length, end_of, measure
from market.screening.models import Screen, Universe

YAHOO = "Yahoo (personal use only)"
_SURELY_LISTED = "IBM"


def examine(screen: Screen, symbol: str) -> dict[str, Any]:
    """May set the screen's `yahoo_outage`."""
    row: dict[str, Any] = {"symbol": symbol, "outcome": None, "rank": None, "reason": ""}
    row |= {"prices_from": YAHOO, "synthetic": False, **dict.fromkeys(MEASURES)}
    lookback = screen.criteria["lookback"]
    try:
        with workspace_scope(screen.workspace_id):
            dataset = _dataset(screen, symbol)
            series = dataset.load() if dataset else None
        if dataset:
            row |= {"prices_from": dataset.name, "synthetic": dataset.synthetic}
        if series is None:
            series = _from_yahoo(screen, symbol, lookback)
        return row | measure(series, dataset.interval if dataset else "1d", screen.as_of, lookback)
    except NoData as problem:
        return row | {"reason": str(problem)}


def _dataset(screen: Screen, symbol: str) -> Dataset | None:
    """One that reaches the date; of those, real before synthetic, then with history enough."""
    end = end_of(screen.as_of)

    def will_do(dataset: Dataset) -> bool:
        reaches = dataset.first_time < end <= dataset.last_time + STALE_AFTER + timedelta(days=1)
        return reaches and bar_length(dataset.interval) is not None

    enough_from = end - _calendar_days(screen.criteria["lookback"])
    best = min(
        Dataset.objects.within(screen.workspace_id)
        .filter(symbol__iexact=symbol)
        .order_by("-created_at"),
        key=lambda each: (not will_do(each), each.synthetic, max(each.first_time, enough_from)),
        default=None,
    )
    return best if best and (will_do(best) or screen.universe == Universe.DATASETS) else None


def _calendar_days(trading_days: int) -> timedelta:
    return timedelta(days=trading_days * 1.5) + 2 * STALE_AFTER


def _from_yahoo(screen: Screen, symbol: str, lookback: int) -> Series:
    if screen.yahoo_outage:
        raise NoData(f"No dataset covers the date, and {screen.yahoo_outage}.")
    end = end_of(screen.as_of)
    try:
        # Index files write BRK.B where Yahoo writes BRK-B.
        ticker = symbol.replace(".", "-")
        return SOURCES["yahoo"].fetch(ticker, "1d", end - _calendar_days(lookback), end)
    except FeedError as error:
        if isinstance(error, Throttled):
            screen.yahoo_outage = str(error)
        elif not isinstance(error, UnknownSymbol) and not _yahoo_answers():
            screen.yahoo_outage = "Yahoo could not be reached"
        raise NoData(f"No dataset covers the date, and {screen.yahoo_outage or error}.") from None


def _yahoo_answers() -> bool:
    """A delisted symbol and an outage fail alike. A symbol that is known tells them apart."""
    now = timezone.now()
    try:
        return len(SOURCES["yahoo"].fetch(_SURELY_LISTED, "1d", now - STALE_AFTER, now)) > 0
    except FeedError:
        return False
