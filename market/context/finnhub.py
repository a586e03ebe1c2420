"""Asks Finnhub, with the operator's key."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from market.context.items import LABEL_LENGTH, Item, article, content_hash, one_line
from market.context.outages import note_outage, outage_of

TIMEOUT_SECONDS = 8.0
_MAX_REPLY_BYTES = 10_000_000
_AFTER_THROTTLING = timedelta(minutes=1)
_AFTER_FAILURE = timedelta(minutes=5)
_AFTER_REFUSAL = timedelta(hours=1)
_RECENT = timedelta(days=30)


class Unavailable(Exception):
    """Its message is for users."""


@dataclass(frozen=True)
class Feed:
    name: str
    subject: str
    path: str
    query: dict[str, str]
    rows_of: Callable[[Any], Any]
    read_row: Callable[[Any], Item]
    # Finnhub documents no paging, so a reply of this length may have lost its oldest rows.
    full_reply: float = math.inf


def company_news(symbol: str) -> Feed:
    def read(row: Any) -> Item:
        moment = datetime.fromtimestamp(row["datetime"], UTC)
        found = article(symbol, moment, row["headline"], row.get("summary"), row.get("source"))
        if not found["headline"]:
            raise ValueError
        return found

    query = {"symbol": symbol.replace("-", ".")}
    subject = f"news of {symbol}"
    return Feed(f"news {symbol}", subject, "/company-news", query, lambda rows: rows, read, 200)


def _event(row: Any) -> Item:
    moment = datetime.fromisoformat(row["time"])
    return {
        "time": moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat(),
        "event": one_line(row["event"], LABEL_LENGTH),
        "country": one_line(row.get("country"), 10).upper(),
        "impact": one_line(row.get("impact"), 10).lower(),
        "unit": one_line(row.get("unit"), 10),
        "actual": _number(row.get("actual")),
        "estimate": _number(row.get("estimate")),
        "previous": _number(row.get("prev")),
    }


def _number(value: Any) -> float | None:
    return float(value) + 0.0 if type(value) in (int, float) and abs(value) < 1e15 else None


CALENDAR = Feed(
    "calendar",
    "the economic calendar",
    "/calendar/economic",
    {},
    lambda reply: reply["economicCalendar"],
    _event,
)


def key_fingerprint() -> str:
    return content_hash([settings.FINNHUB_URL, settings.FINNHUB_API_KEY])[:16]


def fetch(feed: Feed, first: date, last: date) -> list[Item]:
    import httpx2

    if not settings.FINNHUB_API_KEY:
        raise Unavailable("The operator has set no FINNHUB_API_KEY.")
    everything = f"finnhub {key_fingerprint()}"
    # A plan can cover one feed and not another, or the present and not the past.
    this_feed = f"{everything} {feed.name} {'past' if first < _recently() else 'present'}"
    if cause := outage_of(everything, this_feed):
        raise Unavailable(cause)
    service, length = everything, _AFTER_FAILURE
    try:
        return _items(feed, _get(feed.path, {**feed.query, "from": str(first), "to": str(last)}))
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        cause = f"Finnhub failed (HTTP {status})."
        if status == 429:
            cause, length = "Finnhub is limiting requests (HTTP 429).", _AFTER_THROTTLING
        elif status == 401:
            cause, length = "Finnhub refused the operator's key (HTTP 401).", _AFTER_REFUSAL
        elif status in (403, 422):
            cause = f"The operator's Finnhub plan does not cover {feed.subject} (HTTP {status})."
            service, length = this_feed, _AFTER_REFUSAL
    except (httpx2.TimeoutException, TimeoutError):
        cause = "Finnhub did not answer in time."
    # Their messages can quote the key.
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeEncodeError) as error:
        cause = f"Finnhub could not be reached ({type(error).__name__})."
    except (ValueError, TypeError, KeyError, RecursionError):
        cause, service = "Finnhub's reply could not be read.", this_feed
    note_outage(service, cause, length)
    raise Unavailable(cause)


def _recently() -> date:
    return timezone.now().date() - _RECENT


def _get(path: str, query: dict[str, str]) -> Any:
    import httpx2

    deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
    body = bytearray()
    # In a header, and with no redirect followed, the key reaches neither a log nor another host.
    with httpx2.stream(
        "GET",
        settings.FINNHUB_URL + path,
        params=query,
        headers={"X-Finnhub-Token": settings.FINNHUB_API_KEY},
        timeout=TIMEOUT_SECONDS,
        follow_redirects=False,
    ) as response:
        response.raise_for_status()
        for chunk in response.iter_bytes():
            body += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > _MAX_REPLY_BYTES:
                raise ValueError("too long")
    return json.loads(body)


def _items(feed: Feed, reply: Any) -> list[Item]:
    """A faulty row is left out, but a reply with no sound one must not pass for an empty one."""
    rows = feed.rows_of(reply)
    if not isinstance(rows, list):
        raise TypeError("not a list")
    items = []
    for row in rows:
        try:
            items.append(feed.read_row(row))
        except (ValueError, TypeError, KeyError, OverflowError, OSError):
            continue
    if rows and not items:
        raise ValueError("no sound row")
    return items
