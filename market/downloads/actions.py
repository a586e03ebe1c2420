from datetime import UTC, date, datetime, time
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.plans.storage import require_storage
from accounts.text import checked_name
from market.actions import versions_of
from market.downloads.models import UNFINISHED, Download, DownloadStatus
from market.downloads.origins import Origin, origins_of
from market.downloads.work import wake
from market.feeds.calendars import DAY, INTERVALS
from market.importing.limits import MAX_BARS
from market.models import Dataset

_MOST_UNFINISHED = 25
_EARLIEST = date(1950, 1, 1)


def downloads_of(actor: Actor) -> QuerySet[Download]:
    return Download.objects.within(actor.workspace_id).order_by("-created_at")


def recent_downloads(actor: Actor) -> QuerySet[Download]:
    """All but those that ended well over a day ago."""
    old = Q(status=DownloadStatus.DONE, due_at__lt=timezone.now() - DAY)
    return downloads_of(actor).exclude(old)[: 2 * _MOST_UNFINISHED]


@transaction.atomic
def start_download(
    actor: Actor,
    *,
    source: str,
    symbol: str,
    start: date,
    interval: str = "1d",
    end: date | None = None,
    name: str = "",
) -> Download:
    """Queues it. Both days are in UTC, and included. Once it is done, it names its `dataset`."""
    actor.require(Permission.TRADE)
    origins, now = origins_of(actor.workspace_id), timezone.now()
    if source not in origins:
        raise Invalid("source", f"Use one of: {', '.join(origins)}.")
    origin = origins[source]
    symbol = _spelling(origin, checked_name("symbol", symbol, 40))
    if interval not in origin.source.intervals:
        offered = ", ".join(origin.source.intervals)
        raise Invalid("interval", f"{origin.source.name} has these intervals: {offered}.")
    if not _EARLIEST <= start <= now.date():
        raise Invalid("start", f"Use a day from {_EARLIEST} to {now.date()}.")
    if end and end < start:
        raise Invalid("end", f"Use {start} or a later day.")
    return _queue(
        actor,
        origin,
        name=checked_name("name", name.strip() or f"{symbol} {interval} from {origin.source.name}"),
        symbol=symbol,
        interval=interval,
        asked_from=_midnight(start),
        end=_midnight(end) + DAY if end and end < now.date() else now,
    )


@transaction.atomic
def update_dataset(actor: Actor, dataset_id: UUID, *, afresh: bool = False) -> Download:
    """Makes the next version, whichever version is named. The earlier ones do not change."""
    named = Dataset.objects.fetch(actor.workspace_id, dataset_id)
    actor.require(Permission.TRADE)
    if not named.source:
        raise Conflict(f"{named.name} was not downloaded, so it has no source to update it from.")
    list(versions_of(named).select_for_update(no_key=True))
    earlier = downloads_of(actor).filter(updates__lineage=named.lineage)
    if earlier.filter(status__in=UNFINISHED).exists():
        raise Conflict(f"{named.name} is being updated already.")
    # Read only now, since an update may have finished a moment ago.
    latest = versions_of(named)[0]
    origin = origins_of(actor.workspace_id).get(latest.source)
    if origin is None:
        raise Conflict(f"The account that {latest.name} came from is no longer linked.")
    earlier.filter(status=DownloadStatus.FAILED).delete()
    return _queue(
        actor,
        origin,
        **{name: getattr(latest, name) for name in ("name", "symbol", "interval", "asked_from")},
        end=timezone.now(),
        updates=latest,
        afresh=afresh,
    )


@transaction.atomic
def resume_download(actor: Actor, download_id: UUID) -> Download:
    download = Download.objects.select_for_update().fetch(actor.workspace_id, download_id)
    actor.require(Permission.TRADE)
    if download.status != DownloadStatus.FAILED:
        raise Conflict(f"Only a failed download can be resumed, and this is {download.status}.")
    _check_room(actor)
    download.status, download.error, download.history_differs = DownloadStatus.QUEUED, "", False
    download.attempts, download.due_at = 0, timezone.now()
    if not download.bars:
        download.reached = download.start
    download.save()
    audit.record(actor, "download.resume", f"Resumed the download of {download.name}")
    wake(download)
    announce(actor.workspace_id, "dataset")
    return download


@transaction.atomic
def delete_download(actor: Actor, download_id: UUID) -> None:
    """One that is under way stops. The dataset of a finished one stays."""
    download = Download.objects.select_for_update().fetch(actor.workspace_id, download_id)
    actor.require(Permission.TRADE)
    download.delete()
    audit.record(actor, "download.delete", f"Removed the download of {download.name}")
    announce(actor.workspace_id, "dataset")


def _queue(actor: Actor, origin: Origin, **fields: Any) -> Download:
    download = Download(
        workspace_id=actor.workspace_id, source=origin.key, task=origin.task, **fields
    )
    length, earliest = INTERVALS[download.interval], origin.earliest(download.interval)
    kept = None if download.afresh else download.updates
    if kept:
        download.start, download.must_compare = kept.last_time + length, True
    elif earliest >= download.end:
        reach = f"{origin.source.name}'s {download.interval} bars reach back"
        raise Invalid("end", f"{reach} only to {earliest.date()}.")
    else:
        download.start = max(download.asked_from, earliest)
    download.reached = download.start
    if (download.end - download.start) / length + (kept.bars if kept else 0) > MAX_BARS:
        raise Invalid(
            "start",
            f"That could be over {MAX_BARS:,} bars, which is the most in a dataset. "
            "Download a shorter period or longer bars.",
        )
    _check_room(actor)
    download.save()
    summary = f"Began to {'update' if download.updates else 'download'} {download.name}"
    audit.record(actor, "download.start", summary, id=str(download.id))
    wake(download)
    announce(actor.workspace_id, "dataset")
    return download


def _check_room(actor: Actor) -> None:
    require_storage(actor.workspace_id)
    if downloads_of(actor).filter(status__in=UNFINISHED).count() >= _MOST_UNFINISHED:
        raise Conflict(f"{_MOST_UNFINISHED} downloads are under way. Wait for one, or cancel it.")


def _spelling(origin: Origin, typed: str) -> str:
    """In capitals, unless the source may have it as it was typed."""
    source = origin.source
    for symbol in (typed, typed.upper()):
        # Unlike an account, a dataset may be in any currency.
        currency = symbol.partition("/")[2]
        if not source.symbol_problem(symbol, currency if currency.isalnum() else "USD"):
            return symbol
    raise Invalid(
        "symbol", f"{typed} is not spelt as this source's symbols are, such as {source.example}."
    )


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)
