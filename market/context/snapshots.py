"""The news and the economic calendar, as they were known at one moment."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from accounts.tenancy import workspace_scope
from market.context import finnhub, items
from market.context.days import read_days
from market.context.digests import Digest, add_digests
from market.context.items import Item
from market.context.models import Snapshot, UploadedArticle
from market.context.news_sources import NewsSource, read_news

_TICKER = re.compile(r"[A-Z]{1,5}([.-][A-Z]{1,2})?")
_FREE_PLAN_REACH = timedelta(days=365)
# Enough to fill a snapshot after repeats are dropped.
_UPLOADED_READ = 20 * items.MAX_ARTICLES

# Items, and why some or all may be missing.
_Found = tuple[list[Item], str]


def outside_context(
    workspace_id: UUID,
    symbol: str,
    as_of: datetime,
    *,
    digest: Digest | None = None,
    digest_model: str = "",
    source: NewsSource | None = None,
) -> dict[str, Any]:
    """It may wait for Finnhub, `source` and `digest`, so call it outside any transaction.

    A moment gives the same bytes again, unless a source that was unavailable has come back, or an
    upload within its reach was added or deleted.
    """
    if as_of.tzinfo is None:
        raise ValueError("as_of needs a time zone")
    if digest and not digest_model:
        raise ValueError("a digest needs its model's name")
    symbol, as_of = symbol.upper(), as_of.astimezone(UTC)
    news = _news_section(workspace_id, symbol, as_of, source)
    articles = news["items"]
    if digest:
        cause = add_digests(workspace_id, articles, as_of, digest, digest_model)
        status = _status(any(each["digest"] for each in articles), cause)
        news["digests"] = {"status": status, "cause": cause, "model": digest_model}
    calendar = _section(*_frozen(workspace_id, "calendar", as_of, lambda: _calendar(as_of)))
    snapshot = {"symbol": symbol, "as_of": as_of.isoformat(), "news": news, "calendar": calendar}
    return dict(json.loads(items.canonical({**snapshot, "hash": items.content_hash(snapshot)})))


def _news_section(
    workspace_id: UUID, symbol: str, as_of: datetime, source: NewsSource | None
) -> dict[str, Any]:
    """Each source is frozen apart, so that one which fails does not unsettle the other."""
    answers = [_frozen(workspace_id, f"news {symbol}", as_of, lambda: _news(symbol, as_of))]
    if source:
        feed = f"news {items.content_hash([source.key, symbol])[:40]}"
        answers.append(_frozen(workspace_id, feed, as_of, lambda: read_news(source, symbol, as_of)))
    fetched = [each for found, _ in answers for each in found]
    articles = items.latest_articles([*fetched, *_uploaded(workspace_id, symbol, as_of)], as_of)
    causes = [cause for _, cause in answers if cause]
    cause, knows_any = " ".join(causes), bool(articles) or len(causes) < len(answers)
    return {"status": _status(knows_any, cause), "cause": cause, "items": articles}


def _section(found: list[Item], cause: str) -> dict[str, Any]:
    return {"status": _status(bool(found), cause), "cause": cause, "items": found}


def _status(has_any: bool, cause: str) -> str:
    return "available" if not cause else "partial" if has_any else "unavailable"


def _frozen(workspace_id: UUID, feed: str, as_of: datetime, build: Callable[[], _Found]) -> _Found:
    """The first complete answer for a moment that has passed stays its answer."""
    key: dict[str, Any] = {"workspace_id": workspace_id, "feed": feed, "as_of": as_of}
    with workspace_scope(workspace_id):
        snapshot = Snapshot.objects.filter(**key).first()
    if snapshot is None:
        found, cause = build()
        if cause or as_of > timezone.now():
            return found, cause
        with workspace_scope(workspace_id):
            snapshot, _ = Snapshot.objects.get_or_create({"items": items.canonical(found)}, **key)
    return json.loads(snapshot.items), ""


def _news(symbol: str, as_of: datetime) -> _Found:
    if not _TICKER.fullmatch(symbol):
        return [], "Finnhub has news of North American companies only."
    first = as_of - items.NEWS_REACH
    found, cause = read_days(finnhub.company_news(symbol), first.date(), as_of.date(), as_of)
    articles = items.latest_articles(found, as_of)
    if not (articles or cause) and first < timezone.now() - _FREE_PLAN_REACH:
        cause = "Finnhub gave nothing for these dates. Its free plan reaches back one year."
    return articles, cause


def _calendar(as_of: datetime) -> _Found:
    first, last = as_of - items.EVENTS_BEHIND, as_of + items.EVENTS_AHEAD
    found, cause = read_days(finnhub.CALENDAR, first.date(), last.date(), as_of)
    # The world has no nine days without a release.
    if not (found or cause):
        cause = "Finnhub gave nothing for these dates. The operator's plan may not reach them."
    return items.notable_events(found, as_of), cause


def _uploaded(workspace_id: UUID, symbol: str, as_of: datetime) -> list[Item]:
    rows = UploadedArticle.objects.within(workspace_id).filter(
        symbol=symbol, time__gt=as_of - items.NEWS_REACH, time__lte=as_of
    )
    with workspace_scope(workspace_id):
        return [
            items.article(symbol, row.time, row.headline, row.summary, row.source)
            for row in rows.order_by("-time", "id")[:_UPLOADED_READ]
        ]
