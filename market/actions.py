from pathlib import PurePath
from typing import Any, BinaryIO, Literal
from uuid import UUID
from zoneinfo import available_timezones

from django.db import transaction
from django.db.models import Case, ProtectedError, QuerySet, When

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.models import Workspace
from accounts.text import checked_name
from market.core.series import Series
from market.core.times import to_datetime
from market.importing import PriceFileError, read_prices
from market.models import Dataset, DatasetChunk
from market.samples import SAMPLES

_CHUNK_BARS = 100_000


def datasets_of(actor: Actor) -> QuerySet[Dataset]:
    """The samples, then the uploads, oldest first."""
    uploads_last = Case(When(sample="", then=1), default=0)
    return Dataset.objects.within(actor.workspace_id).order_by(uploads_last, "created_at")


def add_samples(workspace: Workspace) -> None:
    Dataset.objects.bulk_create(
        Dataset(
            workspace=workspace,
            name=sample.name,
            sample=sample.key,
            synthetic=sample.synthetic,
            **_description(sample.load()),
        )
        for sample in SAMPLES.values()
    )


@transaction.atomic
def upload_dataset(
    actor: Actor,
    file: BinaryIO,
    *,
    name: str = "",
    symbol: str = "",
    date_order: Literal["dmy", "mdy"] | None = None,
    timezone: str | None = None,
    synthetic: bool = False,
) -> Dataset:
    """The file's name stands in for a missing name or symbol."""
    actor.require(Permission.TRADE)
    stem = PurePath(file.name.removesuffix(".gz")).stem
    name = checked_name("name", name or stem[:100])
    symbol = checked_name("symbol", symbol, 40) if symbol else ""
    if timezone and timezone.lower() not in {zone.lower() for zone in available_timezones()}:
        raise Invalid("timezone", "That is no time zone. Use a name such as America/New_York.")
    try:
        reading = read_prices(
            file, symbol=symbol or stem[:40], date_order=date_order, timezone=timezone or None
        )
    except PriceFileError as error:
        raise Invalid("file", str(error)) from error
    series = _choose_series(reading.series, symbol)
    if len(series) < 2:
        raise Invalid("file", "The file has one bar. A dataset needs at least two.")
    description = _description(series)
    description["symbol"] = checked_name("symbol", symbol or series.symbol, 40)
    dataset = Dataset.objects.create(
        workspace_id=actor.workspace_id,
        name=name,
        synthetic=synthetic,
        warnings=reading.warnings,
        **description,
    )
    for number, start in enumerate(range(0, len(series), _CHUNK_BARS)):
        DatasetChunk.objects.create(
            workspace_id=actor.workspace_id,
            dataset=dataset,
            number=number,
            data=series[start : start + _CHUNK_BARS].pack(),
        )
    audit.record(actor, "dataset.upload", f"Uploaded the dataset {name}", id=str(dataset.id))
    return dataset


@transaction.atomic
def delete_dataset(actor: Actor, dataset_id: UUID) -> None:
    dataset = Dataset.objects.select_for_update().fetch(actor.workspace_id, dataset_id)
    actor.require(Permission.TRADE)
    if dataset.sample:
        raise Conflict("Samples stay in every workspace.")
    try:
        dataset.delete()
    except ProtectedError:
        raise Conflict(f"{dataset.name} is in use by a backtest or a paper account.") from None
    audit.record(actor, "dataset.delete", f"Deleted the dataset {dataset.name}")


def _choose_series(found: list[Series], symbol: str) -> Series:
    if len(found) == 1:
        return found[0]
    for series in found:
        if series.symbol == symbol:
            return series
    symbols = ", ".join(series.symbol for series in found[:20])
    raise Invalid("symbol", f"The file holds several symbols. Name the one to import: {symbols}.")


def _description(series: Series) -> dict[str, Any]:
    return {
        "symbol": series.symbol,
        "interval": series.interval,
        "bars": len(series),
        "first_time": to_datetime(int(series.time[0])),
        "last_time": to_datetime(int(series.time[-1])),
        "sha256": series.sha256,
    }
