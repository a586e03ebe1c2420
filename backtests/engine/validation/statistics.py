"""How much of a Sharpe ratio may be luck. Returns here are per period, above the risk-free rate."""

import math
from itertools import combinations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from backtests.engine.metrics import Floats

SLICES = 16
_NORMAL = NormalDist()
# Returns are stored with single precision, so a smaller variance is only rounding.
_NO_VARIANCE = 1e-18
_SPLITS_AT_ONCE = 500


class Overfitting(NamedTuple):
    """Over all ways to halve the data: how the first half's winner did in the second."""

    below_median: float
    lost: float


def sharpes(excess: Floats, if_flat: float = 0.0) -> Floats:
    """One for each row, and not annualised."""
    return _ratios(excess.mean(axis=-1), excess.var(axis=-1, ddof=1), if_flat)


def probabilistic_sharpe(excess: Floats, benchmark: float = 0.0) -> float | None:
    """The confidence that the true ratio is above the benchmark (Bailey and López de Prado)."""
    if len(excess) < 3 or excess.var() <= _NO_VARIANCE:
        return None
    scores, sharpe = (excess - excess.mean()) / excess.std(), excess.mean() / excess.std()
    spread = 1 - (scores**3).mean() * sharpe + ((scores**4).mean() - 1) / 4 * sharpe**2
    if spread <= 0:
        return None
    return _NORMAL.cdf((sharpe - benchmark) * math.sqrt((len(excess) - 1) / spread))


def mean_correlation(excess: Floats, trials: int) -> float:
    """Between all the trials. Those beyond these rows count as unrelated to any."""
    varying = excess[excess.var(axis=1) > _NO_VARIANCE]
    if len(varying) < 2:
        return 0.0
    scores = (varying - varying.mean(axis=1, keepdims=True)) / varying.std(axis=1, keepdims=True)
    pairs = float((scores.sum(axis=0) ** 2).mean()) - len(varying)
    return min(max(pairs / (trials * (trials - 1)), 0.0), 1.0)


def luckiest_sharpe(trials: int, periods: int, correlation: float = 0.0) -> float:
    """What the best of so many trials is expected to reach if none has any skill.

    The variance between them is the one that luck alone gives. Their measured one would grow
    with real differences, and knows nothing of the trials of earlier searches.
    """
    if trials < 2:
        return 0.0
    near, far = (_NORMAL.inv_cdf(1 - 1 / count) for count in (trials, trials * math.e))
    deviation = math.sqrt((1 - correlation) / (periods - 1))
    return ((1 - np.euler_gamma) * near + np.euler_gamma * far) * deviation


def deflated_sharpe(excess: Floats, trials: int, correlation: float = 0.0) -> float | None:
    if len(excess) < 3:
        return None
    return probabilistic_sharpe(excess, luckiest_sharpe(trials, len(excess), correlation))


def overfitting(excess: Floats, slices: int = SLICES) -> Overfitting | None:
    """By combinatorially symmetric cross-validation. A row is a trial."""
    count, periods = excess.shape
    if count < 2 or periods < 2 * slices:
        return None
    # Centred, so that a flat trial's sums leave no variance behind.
    centres = excess.mean(axis=1)
    parts = np.array_split(excess - centres[:, None], slices, axis=1)
    sizes = np.array([[part.shape[1]] for part in parts], float)
    sums, squares = (np.array([(part**n).sum(axis=1) for part in parts]) for n in (1, 2))

    def sharpes_in(chosen: Floats) -> Floats:
        size = chosen @ sizes
        mean = chosen @ sums / size
        return _ratios(mean + centres, (chosen @ squares - size * mean**2) / (size - 1), 0.0)

    halves = np.array(list(combinations(range(slices), slices // 2)))
    splits = np.zeros((len(halves), slices))
    np.put_along_axis(splits, halves, 1, axis=1)
    below = lost = 0
    for start in range(0, len(splits), _SPLITS_AT_ONCE):
        chosen = splits[start : start + _SPLITS_AT_ONCE]
        unseen = sharpes_in(1 - chosen)
        winner = np.take_along_axis(unseen, sharpes_in(chosen).argmax(axis=1)[:, None], axis=1)
        below += int(((unseen < winner).sum(axis=1) < (unseen > winner).sum(axis=1)).sum())
        lost += int((winner <= 0).sum())
    return Overfitting(below / len(splits), lost / len(splits))


def _ratios(mean: Floats, variance: Floats, if_flat: float) -> Floats:
    deviation = np.sqrt(np.maximum(variance, _NO_VARIANCE))
    return np.where(variance > _NO_VARIANCE, mean / deviation, if_flat)
