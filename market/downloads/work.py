"""Runs a download a page at a time, so that it holds no worker and outlives one that dies."""

import uuid
from datetime import timedelta
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from accounts.events import announce, enqueue
from accounts.plans.quotas import QuotaExceeded
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from market.actions import store_dataset
from market.core.series import Series
from market.downloads import findings, pages
from market.downloads.models import UNFINISHED, Download, DownloadStatus
from market.downloads.origins import TASK, Origin, origins_of
from market.feeds.sources import FeedError, Throttled, UnknownSymbol

_LEASE = timedelta(minutes=2)
_MOST_ATTEMPTS = 5
_TRIES_AFTER_AN_ERROR = 3
_SECONDS_AFTER_AN_ERROR = 10
_SECONDS_AFTER_THROTTLING = 60
_LATE = timedelta(seconds=5)


class _Stopped(Exception):
    """Trying again at once would not help. Its message is for users."""


def wake(download: Download, after_seconds: float = 0) -> None:
    # Joining millions of bars is no work for the worker that sends orders.
    task = TASK if download.is_fetched else download.task
    enqueue(task, download.workspace_id, download.id, after_seconds=after_seconds)


def sweep() -> None:
    """Wakes the downloads whose message was lost or whose worker died."""
    with across_workspaces(Crossing.SCHEDULER):
        late = Download.objects.filter(status__in=UNFINISHED, due_at__lt=timezone.now() - _LATE)
        for download in late:
            wake(download)


def advance(workspace_id: UUID, download_id: UUID, task: str = TASK) -> None:
    """Takes one step. `task` is the one that calls. Call it outside any transaction."""
    with workspace_scope(workspace_id):
        download = _claim(download_id, task)
        if download is None:
            return
        origin = origins_of(workspace_id).get(download.source)
    try:
        if download.attempts > _MOST_ATTEMPTS:
            raise _Stopped("It was interrupted several times. The operator's log may say why.")
        if origin is None:
            raise _Stopped("The account is no longer linked.")
        if download.is_fetched:
            _finish(download, origin)
        else:
            page = _compare(download, origin) if download.must_compare else _fetch(download, origin)
            download.attempts, download.waiting = 0, ""
            _save(download, origin.pause_seconds, page)
    except FeedError as error:
        _wait_or_fail(download, error)
    except (_Stopped, QuotaExceeded) as error:
        _fail(download, str(error))


def _claim(download_id: UUID, task: str) -> Download | None:
    unfinished, now = Download.objects.filter(status__in=UNFINISHED), timezone.now()
    download = unfinished.select_for_update().filter(pk=download_id, due_at__lte=now).first()
    if download is None or not (download.is_fetched or task == download.task):
        return None
    # One at a time for each source, or together they would outrun its pace.
    if _first_in_line(download) != download:
        return None
    download.status, download.due_at = DownloadStatus.RUNNING, now + _LEASE
    download.turn, download.attempts = download.turn + 1, download.attempts + 1
    download.save()
    return download


def _first_in_line(download: Download) -> Download | None:
    line = Download.objects.within(download.workspace_id).filter(
        source=download.source, status__in=UNFINISHED
    )
    running_first = F("status").desc()
    return line.order_by(running_first, "created_at", "id").first()


def _fetch(download: Download, origin: Origin) -> Series:
    page, download.reached = pages.fetch_page(download, origin)
    # A split may have come between one request and another.
    is_joined = bool(download.bars or (page and download.extends_id))
    download.must_compare = origin.rescales and is_joined and download.reached >= download.end
    download.bars += len(page)
    return page


def _compare(download: Download, origin: Origin) -> Series:
    """Gives no new bars."""
    with workspace_scope(download.workspace_id):
        ours = pages.longest_held(download)
    theirs, name = pages.fetch_again(download, origin, ours), origin.source.name
    try:
        _note(download, findings.compare(ours, theirs, name, rescales=origin.rescales))
    except findings.HistoryDiffers as difference:
        download.history_differs = True
        raise _Stopped(f"{difference} Nothing was joined. Download it afresh.") from None
    download.must_compare = False
    return ours[:0]


def _finish(download: Download, origin: Origin) -> None:
    name = origin.source.name
    with workspace_scope(download.workspace_id):
        if not _still_ours(download):
            return
        if download.extends_id and not download.bars:
            assert download.updates is not None
            download.dataset = download.updates
            last = findings.moment(download.updates.last_time)
            _note(download, f"{name} has no closed bar after that of {last}, so nothing changed.")
        else:
            series = pages.all_in_hand(download)
            if len(series) < 2:
                raise _Stopped(
                    f"{name} has {'only one' if len(series) else 'no'} closed {download.interval} "
                    f"bar of {download.symbol} from {findings.moment(download.start)} to "
                    f"{findings.moment(download.end)}. Check the symbol and the dates."
                )
            download.dataset = store_dataset(
                download.workspace_id,
                series,
                name=download.name,
                interval=download.interval,
                source=download.source,
                provenance=origin.credit,
                asked_from=download.asked_from,
                lineage=download.updates.lineage if download.updates else uuid.uuid4(),
                version=download.updates.version + 1 if download.updates else 1,
                warnings=findings.shortcomings(series, download, origin),
            )
        download.pages.all().delete()
        download.status, download.waiting = DownloadStatus.DONE, ""
        _save(download)


def _wait_or_fail(download: Download, error: FeedError) -> None:
    throttled = isinstance(error, Throttled)
    tries = _MOST_ATTEMPTS if throttled else _TRIES_AFTER_AN_ERROR
    if isinstance(error, UnknownSymbol) or download.attempts >= tries:
        _fail(download, f"{error}.")
        return
    seconds = download.attempts * (
        _SECONDS_AFTER_THROTTLING if throttled else _SECONDS_AFTER_AN_ERROR
    )
    download.waiting = f"{error}. It is asked again after {seconds} seconds."
    if throttled:
        _note(download, "The source limited requests on the way. No period was skipped for that.")
    _save(download, seconds)


def _fail(download: Download, cause: str) -> None:
    if download.bars and download.reached < download.end:
        cause += (
            f" It stopped at {findings.moment(download.reached)}, after {download.bars:,} bars, "
            "and no dataset was made of them."
        )
    download.status, download.error, download.waiting = DownloadStatus.FAILED, cause, ""
    _save(download)


def _note(download: Download, note: str) -> None:
    if note and note not in download.notes:
        download.notes.append(note)


def _still_ours(download: Download) -> bool:
    return Download.objects.select_for_update().filter(pk=download.pk, turn=download.turn).exists()


def _save(download: Download, pause_seconds: float = 0, page: Series | None = None) -> None:
    with workspace_scope(download.workspace_id):
        if not _still_ours(download):
            return
        if page:
            download.pages.create(workspace_id=download.workspace_id, data=page.pack())
        download.due_at = timezone.now() + timedelta(seconds=pause_seconds)
        download.save()
        announce(download.workspace_id, "dataset")
        if following := _first_in_line(download):
            wake(following, pause_seconds)
