"""The articles and events of a snapshot: bounded, on one line, and named after their content."""

import hashlib
import json
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta
from typing import Any

MAX_ARTICLES = 10
MAX_EVENTS = 12
NEWS_REACH = timedelta(days=7)
EVENTS_BEHIND = timedelta(days=2)
EVENTS_AHEAD = timedelta(days=7)
HEADLINE_LENGTH = 200
SUMMARY_LENGTH = 500
LABEL_LENGTH = 80

Item = dict[str, Any]


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def content_hash(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def one_line(text: object, most: int) -> str:
    """Without control or invisible characters, which could hide text or steer a terminal."""
    line = " ".join(text.split())[: 2 * most] if isinstance(text, str) else ""
    if not line.isprintable():
        line = "".join(filter(str.isprintable, line))
    return line if len(line) <= most else line[: most - 1] + "…"


def time_of(item: Item) -> datetime:
    return datetime.fromisoformat(item["time"])


def article(symbol: str, moment: datetime, headline: Any, summary: Any, source: Any) -> Item:
    content = {
        "symbol": symbol,
        "headline": one_line(headline, HEADLINE_LENGTH),
        "summary": one_line(summary, SUMMARY_LENGTH),
    }
    digest = content_hash(content)
    return {
        **content,
        "id": f"news-{digest[:10]}",
        "hash": digest,
        "time": moment.astimezone(UTC).isoformat(),
        "source": one_line(source, LABEL_LENGTH),
    }


def latest_articles(articles: Iterable[Item], as_of: datetime) -> list[Item]:
    """Newest first, and a story that was repeated only once."""
    known = [each for each in articles if as_of - NEWS_REACH < time_of(each) <= as_of]
    distinct: dict[str, Item] = {}
    for each in sorted(known, key=lambda a: (time_of(a), a["hash"], a["source"]), reverse=True):
        distinct.setdefault(each["hash"], each)
    return list(distinct.values())[:MAX_ARTICLES]


def notable_events(events: Iterable[Item], as_of: datetime) -> list[Item]:
    """In order of time. When there are too many, US ones stay, then weightier, then nearer."""
    shown = [
        _as_known(event, as_of)
        for event in events
        if as_of - EVENTS_BEHIND <= time_of(event) <= as_of + EVENTS_AHEAD
        and (event["impact"] == "high" or (event["impact"], event["country"]) == ("medium", "US"))
    ]

    def priority(event: Item) -> tuple[Any, ...]:
        distance = abs(time_of(event) - as_of)
        return event["country"] != "US", event["impact"] != "high", distance, event["id"]

    kept = sorted({event["id"]: event for event in shown}.values(), key=priority)
    return sorted(kept[:MAX_EVENTS], key=lambda event: (event["time"], event["id"]))


def _as_known(event: Item, as_of: datetime) -> Item:
    moment = time_of(event)
    # Midnight can stand for a day whose hour was not announced.
    released = (moment + timedelta(days=1) if moment.time() == time.min else moment) < as_of
    # `previous` would tell too: it is revised on release, and may itself lie after `as_of`.
    content = {**event, "released": released}
    if not released:
        content.update(actual=None, previous=None)
    name = content_hash([event[key] for key in ("time", "country", "event", "unit")])
    return {**content, "id": f"event-{name[:10]}", "hash": content_hash(content)}
