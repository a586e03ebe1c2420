"""News that the caller brings, such as a broker's, from an app that this one may not import."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from market.context import items
from market.context.items import Item
from market.context.outages import note_outage, outage_of

# Otherwise a source that hangs would be waited for once for each symbol.
_AFTER_FAILURE = timedelta(minutes=1)
_CAUSE_LENGTH = 300


class NoNews(Exception):
    """Its message is shown to users. With `ask_again`, the source needs no pause."""

    def __init__(self, cause: str, *, ask_again: bool = False) -> None:
        super().__init__(cause)
        self.ask_again = ask_again


class NewsSource(NamedTuple):
    name: str
    # No two sources share it, in any workspace.
    key: str
    # A symbol's articles of a period, each dated when its text became known. It raises `NoNews`.
    fetch: Callable[[str, datetime, datetime], list[Item]]


def read_news(source: NewsSource, symbol: str, as_of: datetime) -> tuple[list[Item], str]:
    """Its articles as known at that moment, or else why there are none."""
    service = f"news {items.content_hash(source.key)}"
    if cause := outage_of(service):
        return [], cause
    try:
        found = source.fetch(symbol, as_of - items.NEWS_REACH, as_of)
    except NoNews as failure:
        why = items.one_line(str(failure), _CAUSE_LENGTH).rstrip(".")
        cause = f"No news from {source.name}: {why}."
        if not failure.ask_again:
            note_outage(service, cause, _AFTER_FAILURE)
        return [], cause
    return items.latest_articles(found, as_of), ""
