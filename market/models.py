from django.db import models

from accounts.models import Record, TenantModel
from market.core.series import Series
from market.feeds.models import Stream, StreamBar
from market.samples import SAMPLES

__all__ = ["Dataset", "DatasetChunk", "Stream", "StreamBar"]


class Dataset(Record):
    """One symbol's bars. They never change, so a result that names the hash stays reproducible.

    An update makes another row: the next `version` of the same `lineage`.
    """

    name = models.CharField(max_length=100)
    symbol = models.CharField(max_length=40)
    interval = models.CharField(max_length=20)
    bars = models.PositiveIntegerField()
    first_time = models.DateTimeField()
    last_time = models.DateTimeField()
    sha256 = models.CharField(max_length=64)
    synthetic = models.BooleanField(default=False)
    # The key of the shipped file that holds the bars. An upload has chunks instead.
    sample = models.CharField(max_length=40, blank=True)
    warnings = models.JSONField(default=list)
    provenance = models.TextField(blank=True)
    # Only a downloaded one has these.
    source = models.CharField(max_length=40, blank=True)
    asked_from = models.DateTimeField(null=True)
    lineage = models.UUIDField(null=True)
    version = models.PositiveIntegerField(default=1)

    class Meta:
        constraints = [models.UniqueConstraint("lineage", "version", name="one_dataset_version")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_sample(self) -> bool:
        return bool(self.sample)

    @property
    def credit(self) -> str:
        return SAMPLES[self.sample].credit if self.sample else self.provenance

    @property
    def reference(self) -> dict[str, str]:
        """For a record that is to outlive it."""
        return {"id": str(self.id), "name": self.name, "symbol": self.symbol, "sha256": self.sha256}

    def load(self) -> Series:
        if self.sample:
            return SAMPLES[self.sample].load()
        packs = self.chunks.order_by("number").values_list("data", flat=True)
        return Series.unpack(self.symbol, [bytes(pack) for pack in packs.iterator(1)])

    def load_recent(self, bars: int) -> Series:
        """The last bars, without unpacking the chunks before them."""
        recent = self.load() if self.sample else Series.unpack(self.symbol, [])
        packs: list[bytes] = []
        for pack in self.chunks.order_by("-number").values_list("data", flat=True).iterator(1):
            packs.insert(0, bytes(pack))
            if len(recent := Series.unpack(self.symbol, packs)) >= bars:
                break
        return recent[-bars:]


class DatasetChunk(TenantModel):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="chunks")
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("dataset", "number", name="one_chunk")]


# Django finds an app's models through this module.
import market.context.models  # noqa: E402
import market.downloads.models  # noqa: E402
import market.screening.models  # noqa: E402
import market.uploads.models  # noqa: E402, F401
