from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, Exists, OuterRef, ProtectedError, Q, QuerySet, When

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, NotFound
from accounts.models import Workspace
from accounts.plans.storage import require_fit
from market.core.series import Series
from market.core.times import to_datetime
from market.models import Dataset, DatasetChunk
from market.samples import SAMPLES

_CHUNK_BARS = 100_000


def datasets_of(actor: Actor) -> QuerySet[Dataset]:
    """The samples, then the rest, oldest first. Each is its latest version."""
    datasets = Dataset.objects.within(actor.workspace_id)
    later = datasets.filter(lineage=OuterRef("lineage"), version__gt=OuterRef("version"))
    samples_first = Case(When(sample="", then=1), default=0)
    return datasets.filter(~Exists(later)).order_by(samples_first, "created_at")


def versions_of(dataset: Dataset) -> QuerySet[Dataset]:
    """Newest first."""
    same = Q(lineage=dataset.lineage) if dataset.lineage else Q(pk=dataset.pk)
    return Dataset.objects.within(dataset.workspace_id).filter(same).order_by("-version")


def latest_id_of(actor: Actor, dataset_id: str) -> str:
    """For a remembered choice, which an update may have overtaken."""
    try:
        return str(versions_of(Dataset.objects.fetch(actor.workspace_id, dataset_id))[0].id)
    except NotFound:
        return dataset_id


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


def store_dataset(workspace_id: UUID, series: Series, **fields: Any) -> Dataset:
    """For actions, which check the permission and audit."""
    dataset = Dataset.objects.create(workspace_id=workspace_id, **_description(series) | fields)
    for number, start in enumerate(range(0, len(series), _CHUNK_BARS)):
        DatasetChunk.objects.create(
            workspace_id=workspace_id,
            dataset=dataset,
            number=number,
            data=series[start : start + _CHUNK_BARS].pack(),
        )
    require_fit(workspace_id)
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


def _description(series: Series) -> dict[str, Any]:
    return {
        "symbol": series.symbol,
        "interval": series.interval,
        "bars": len(series),
        "first_time": to_datetime(int(series.time[0])),
        "last_time": to_datetime(int(series.time[-1])),
        "sha256": series.sha256,
    }
