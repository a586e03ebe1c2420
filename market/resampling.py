from datetime import time
from uuid import UUID

from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Invalid
from accounts.events import announce
from accounts.text import checked_name
from market.actions import store_dataset
from market.core.resampling import CannotResample, resample
from market.importing import PriceFileError
from market.models import Dataset


@transaction.atomic
def resample_dataset(
    actor: Actor,
    dataset_id: UUID,
    *,
    interval: str,
    timezone: str = "",
    day_start: time | None = None,
    name: str = "",
) -> Dataset:
    """Makes a new dataset of longer bars."""
    from market.importing.zones import find_zone

    original = Dataset.objects.select_for_update(no_key=True).fetch(actor.workspace_id, dataset_id)
    actor.require(Permission.TRADE)
    name = checked_name("name", name.strip() or f"{original.name[:90]}, as {interval[:4]}")
    try:
        zone = find_zone(checked_name("timezone", timezone or "UTC", 60))
    except PriceFileError as error:
        raise Invalid("timezone", str(error)) from None
    day_start = day_start or time.min
    if day_start.second or day_start.microsecond:
        raise Invalid("day_start", "Use hours and minutes, such as 09:30.")
    minutes = day_start.hour * 60 + day_start.minute
    try:
        series, notes = resample(original.load(), original.interval, interval, zone, minutes)
    except CannotResample as error:
        raise Invalid("interval", str(error)) from None
    rule = f"Resampled from {original.interval} bars, with days from {day_start:%H:%M} {zone}."
    dataset = store_dataset(
        actor.workspace_id,
        series,
        name=name,
        interval=interval,
        synthetic=original.synthetic,
        provenance=" ".join([original.credit, rule, *notes]).strip(),
        warnings=original.warnings,
    )
    summary = f"Resampled {original.name} to {interval}"
    audit.record(actor, "dataset.resample", summary, id=str(dataset.id))
    announce(actor.workspace_id, "dataset")
    return dataset
