"""Part of a dataset, read without unpacking the rest."""

from bisect import bisect_right

from django.db.models import BinaryField, F, Func

from market.core.series import PACK_HEAD_BYTES, Series, first_time_in
from market.models import Dataset


def load_span(dataset: Dataset, first_time: int, last_time: int) -> Series:
    """From the latest bar at `first_time` to the latest at `last_time`. Both must exist."""
    series = dataset.load() if dataset.sample else _chunks_over(dataset, first_time, last_time)
    after_first, stop = series.time.searchsorted([first_time, last_time], side="right")
    return series[after_first - 1 : stop]


def _chunks_over(dataset: Dataset, first_time: int, last_time: int) -> Series:
    chunks = dataset.chunks.order_by("number")
    head = Func(F("data"), 1, PACK_HEAD_BYTES, function="substr", output_field=BinaryField())
    heads = list(chunks.values_list("pk", head))
    starts = [first_time_in(bytes(head)) for _, head in heads]
    wanted = heads[bisect_right(starts, first_time) - 1 : bisect_right(starts, last_time)]
    packs = chunks.filter(pk__in=[pk for pk, _ in wanted]).values_list("data", flat=True)
    return Series.unpack(dataset.symbol, [bytes(pack) for pack in packs])
