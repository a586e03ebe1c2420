"""The ledger as a file, read a block at a time, since it only grows."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db.models import Max
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from accounts.tenancy import workspace_scope
from frontend.spreadsheets import csv_text
from market.exporting import streamed
from risk.models import LedgerEntry

BLOCK_ENTRIES = 5_000
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "json": "application/json"}
_COLUMNS = ("number", "kind", "body", "hash")

Block = list[tuple[Any, ...]]


def ledger_download(request: HttpRequest, workspace_id: UUID, kind: str) -> HttpResponseBase:
    last = LedgerEntry.objects.within(workspace_id).aggregate(last=Max("number"))["last"] or 0
    blocks = _blocks(workspace_id, last)
    texts = _as_csv(blocks) if kind == "csv" else _as_json(workspace_id, blocks)
    headers = {
        "Content-Type": CONTENT_TYPES[kind],
        "Content-Disposition": f'attachment; filename="ledger.{kind}"',
    }
    if last <= BLOCK_ENTRIES:
        return HttpResponse(texts, headers=headers)
    return streamed(request, map(str.encode, texts), headers)


def _blocks(workspace_id: UUID, last: int) -> Iterator[Block]:
    entries = LedgerEntry.objects.within(workspace_id).filter(number__lte=last).order_by("number")
    done = 0
    while done < last:
        with workspace_scope(workspace_id):
            block = list(entries.filter(number__gt=done).values_list(*_COLUMNS)[:BLOCK_ENTRIES])
        done = block[-1][0]
        yield block


def _as_csv(blocks: Iterator[Block]) -> Iterator[str]:
    yield csv_text([_COLUMNS])
    yield from map(csv_text, blocks)


def _as_json(workspace_id: UUID, blocks: Iterator[Block]) -> Iterator[str]:
    yield f'{{"workspace": "{workspace_id}", "entries": ['
    for place, block in enumerate(blocks):
        rows = (dict(zip(_COLUMNS, row, strict=True)) for row in block)
        texts = (json.dumps(row | {"facts": json.loads(row["body"])}) for row in rows)
        yield (", " if place else "") + ", ".join(texts)
    yield "]}"
