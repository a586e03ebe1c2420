import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, BinaryIO, cast
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.plans.storage import require_storage
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.text import checked_name
from market.actions import store_dataset
from market.importing import OPTIONS, Corrections, Outline, PriceFileError, parse_prices, stem_of
from market.models import Dataset
from market.uploads.models import LIFETIME, ImportReport, PriceUpload, PriceUploadChunk
from market.uploads.preview import checked, preview_of

MAX_WAITING = 10
_CHUNK_BYTES = 2**22


def uploads_of(actor: Actor) -> QuerySet[PriceUpload]:
    fresh = PriceUpload.objects.filter(created_at__gt=timezone.now() - LIFETIME)
    return fresh.within(actor.workspace_id).order_by("created_at")


def find_upload(actor: Actor, upload_id: UUID, *, lock: bool = False) -> PriceUpload:
    rows: Any = uploads_of(actor).select_for_update() if lock else uploads_of(actor)
    return cast(PriceUpload, rows.fetch(actor.workspace_id, upload_id))


@transaction.atomic
def upload_dataset(actor: Actor, file: BinaryIO, **choices: Any) -> Dataset:
    """Imports at once, without a preview. The file's name stands in for a name or a symbol."""
    actor.require(Permission.TRADE)
    [dataset] = _import(actor, _described(actor, file, choices), file, all_symbols=False)
    return dataset


@transaction.atomic
def start_upload(actor: Actor, file: BinaryIO, **choices: Any) -> PriceUpload:
    """Keeps the file with its preview, unless no correction could make it readable."""
    actor.require(Permission.TRADE)
    if uploads_of(actor).count() >= MAX_WAITING:
        raise Conflict(f"{MAX_WAITING} files are waiting already. Import or discard one first.")
    require_storage(actor.workspace_id)
    upload = _described(actor, file, choices)
    _read(upload, file)
    refusal = upload.preview["refusal"]
    if refusal and not refusal["correction"] and not upload.preview["read_as"]["header"]:
        raise Invalid("file", refusal["message"])
    upload.save()
    file.seek(0)
    for number, data in enumerate(iter(lambda: file.read(_CHUNK_BYTES), b"")):
        PriceUploadChunk.objects.create(
            workspace_id=actor.workspace_id, upload=upload, number=number, data=data
        )
    audit.record(actor, "upload.start", f"Uploaded the file {upload.file_name}", id=str(upload.id))
    return upload


@transaction.atomic
def correct_upload(actor: Actor, upload_id: UUID, **choices: Any) -> PriceUpload:
    """A choice that is left out stays, and a blank one goes back to the file's own reading."""
    upload = find_upload(actor, upload_id, lock=True)
    actor.require(Permission.TRADE)
    before = (upload.symbol, upload.corrections)
    _apply(upload, choices)
    if before != (upload.symbol, upload.corrections):
        with _content_of(upload) as file:
            _read(upload, file)
    upload.save()
    summary = f"Set how {upload.file_name} is read"
    audit.record(actor, "upload.correct", summary, id=str(upload.id), **upload.corrections)
    return upload


@transaction.atomic
def import_upload(actor: Actor, upload_id: UUID, *, all_symbols: bool = False) -> list[Dataset]:
    upload = find_upload(actor, upload_id, lock=True)
    actor.require(Permission.TRADE)
    if refusal := upload.preview["refusal"]:
        raise Conflict(f"The file cannot be imported as it is read now. {refusal['message']}")
    upload.symbol = upload.symbol or upload.preview["series"]["symbol"]
    with _content_of(upload) as file:
        datasets = _import(actor, upload, file, all_symbols=all_symbols)
    upload.delete()
    return datasets


@transaction.atomic
def discard_upload(actor: Actor, upload_id: UUID) -> None:
    upload = find_upload(actor, upload_id, lock=True)
    actor.require(Permission.TRADE)
    upload.delete()
    audit.record(actor, "upload.discard", f"Discarded the file {upload.file_name}")


def report_of(dataset: Dataset) -> ImportReport:
    """An empty one for a dataset that came from no upload."""
    return ImportReport.objects.filter(dataset=dataset).first() or ImportReport(dataset=dataset)


def forget_expired() -> None:
    expired = PriceUpload.objects.filter(created_at__lte=timezone.now() - LIFETIME)
    with across_workspaces(Crossing.SCHEDULER):
        workspace_ids = set(expired.values_list("workspace_id", flat=True))
    for workspace_id in workspace_ids:
        with workspace_scope(workspace_id):
            expired.all().delete()


def _described(actor: Actor, file: BinaryIO, choices: dict[str, Any]) -> PriceUpload:
    upload = PriceUpload(
        workspace_id=actor.workspace_id,
        file_name="".join(filter(str.isprintable, file.name))[-255:],
        size=file.seek(0, io.SEEK_END),
    )
    _apply(upload, choices)
    return upload


def _apply(upload: PriceUpload, choices: dict[str, Any]) -> None:
    from market.importing.zones import find_zone

    for field, most in (("name", 100), ("symbol", 40)):
        if field in choices:
            text = (choices[field] or "").strip()
            setattr(upload, field, text and checked_name(field, text, most))
    upload.synthetic = choices.get("synthetic", upload.synthetic)
    given = upload.corrections | {name: choices[name] for name in OPTIONS if name in choices}
    upload.corrections = {n: checked_name(n, value, 500) for n, value in given.items() if value}
    try:
        corrections = Corrections(**upload.corrections)
        corrections.chosen_columns()
        find_zone(corrections.timezone or "UTC")
    except PriceFileError as error:
        raise Invalid(error.asks or "file", str(error)) from error


def _read(upload: PriceUpload, file: BinaryIO) -> None:
    corrections = Corrections(**upload.corrections)
    upload.preview = preview_of(file, upload.file_name, upload.symbol, corrections)


@contextmanager
def _content_of(upload: PriceUpload) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as file:
        file.writelines(upload.chunks.order_by("number").values_list("data", flat=True).iterator(1))
        yield cast(BinaryIO, file)


def _import(
    actor: Actor, upload: PriceUpload, file: BinaryIO, *, all_symbols: bool
) -> list[Dataset]:
    corrections, wanted = Corrections(**upload.corrections), upload.symbol
    try:
        parsed = parse_prices(file, corrections, Outline(), symbol=wanted, name=upload.file_name)
        symbols = list(parsed.bars)
        chosen = symbols if all_symbols or len(symbols) == 1 else [_named(symbols, wanted)]
        readings = [checked(parsed, symbol) for symbol in chosen]
    except PriceFileError as error:
        hint = f" The field is {error.asks}." if error.asks else ""
        raise Invalid("file", f"{error}{hint}") from error
    datasets = []
    for reading in readings:
        [series] = reading.series
        name = upload.name or stem_of(upload.file_name)
        if len(readings) > 1 or (len(symbols) > 1 and not upload.name):
            name = f"{name[:60]} {series.symbol}"
        symbol = wanted if wanted and len(symbols) == 1 else series.symbol
        dataset = store_dataset(
            actor.workspace_id,
            replace(series, symbol=checked_name("symbol", symbol, 40)),
            name=name,
            synthetic=upload.synthetic,
            warnings=reading.warnings,
        )
        ImportReport.objects.create(
            workspace_id=actor.workspace_id,
            dataset=dataset,
            file_name=upload.file_name,
            corrections=upload.corrections,
            read_as=asdict(reading.outline) | {"members": [], "sheets": []},
            findings=reading.report,
        )
        audit.record(actor, "dataset.upload", f"Uploaded the dataset {name}", id=str(dataset.id))
        datasets.append(dataset)
    return datasets


def _named(symbols: list[str], wanted: str) -> str:
    if wanted not in symbols:
        names = ", ".join(symbols[:20])
        raise Invalid("symbol", f"The file holds several symbols. Name the one to import: {names}.")
    return wanted
