"""A dataset as a CSV file that the importer reads back to the same bars.

Its cells hold only times and numbers: no text of a user's is there for a spreadsheet to run.
"""

from collections.abc import AsyncIterator, Iterable, Iterator

import numpy as np
from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from accounts.tenancy import workspace_scope
from market.core.series import Series
from market.core.times import MICROSECONDS_PER_SECOND
from market.models import Dataset

_BLOCK_BARS = 20_000


def csv_response(request: HttpRequest, dataset: Dataset) -> HttpResponseBase:
    label = "synthetic" if dataset.synthetic and "synthetic" not in dataset.name.lower() else ""
    version = f"v{dataset.version}" if dataset.source else ""
    name = slugify(f"{dataset.name.replace('/', ' ')} {version} {label}") or "prices"
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": content_disposition_header(True, f"{name}.csv") or "attachment",
    }
    blocks = csv_blocks(parts_of(dataset))
    if dataset.bars <= _BLOCK_BARS:
        return HttpResponse(blocks, headers=headers)
    return streamed(request, blocks, headers)


def streamed(
    request: HttpRequest, blocks: Iterator[bytes], headers: dict[str, str]
) -> StreamingHttpResponse:
    # Given the other kind of iterator, either server would gather the whole file in memory.
    is_async = isinstance(request, ASGIRequest)
    return StreamingHttpResponse(_in_a_thread(blocks) if is_async else blocks, headers=headers)


def csv_blocks(parts: Iterable[Series]) -> Iterator[bytes]:
    yield b"Time,Open,High,Low,Close,Volume\r\n"
    for part in parts:
        for start in range(0, len(part), _BLOCK_BARS):
            time, *prices = part[start : start + _BLOCK_BARS].columns
            stamps = time.view("datetime64[us]")
            if not (time % MICROSECONDS_PER_SECOND).any():
                stamps = stamps.astype("datetime64[s]")
            columns = [map(repr, column.tolist()) for column in prices]
            texts = np.datetime_as_string(stamps, timezone="UTC").tolist()
            rows = map(",".join, zip(texts, *columns, strict=True))
            yield ("\r\n".join(rows) + "\r\n").encode()


def parts_of(dataset: Dataset) -> Iterator[Series]:
    """They can be read after the request's transaction has ended."""
    if dataset.sample:
        yield dataset.load()
        return
    number = bars = 0
    while bars < dataset.bars:
        with workspace_scope(dataset.workspace_id):
            # If it was deleted meanwhile, this breaks the transfer off rather than end it short.
            part = Series.unpack(dataset.symbol, [bytes(dataset.chunks.get(number=number).data)])
        yield part
        number, bars = number + 1, bars + len(part)


async def _in_a_thread(blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while block := await sync_to_async(lambda: next(blocks, b""))():
        yield block
