"""Which datasets can be played together."""

from collections import Counter
from collections.abc import Sequence

from accounts.errors import Invalid
from market.models import Dataset

MAX_DATASETS = 100


def check_portfolio(datasets: Sequence[Dataset]) -> None:
    if len(datasets) > MAX_DATASETS:
        raise Invalid("datasets", f"Choose at most {MAX_DATASETS} datasets.")
    ((symbol, count),) = Counter(each.symbol.upper() for each in datasets).most_common(1)
    if count > 1:
        raise Invalid("datasets", f"{count} of these hold {symbol}. Choose one for each symbol.")
    if len(intervals := sorted({each.interval for each in datasets})) > 1:
        raise Invalid(
            "datasets", f"Their bars must be of one length, not {' and '.join(intervals)}."
        )
