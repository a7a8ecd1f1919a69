"""Intervals and paired tests for any measure, from one bootstrap over items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import stdtr, stdtrit

from witbench.harness.measures import Array, Measure, percentage

RESAMPLES = 2000
Z_95 = 1.959964
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    p: float
    """The two-sided p-value, not corrected for other tests."""
    error: float
    """The standard error."""


def wilson_margin(items: int) -> float:
    """Give the width of Wilson's 95% interval for a share on which all the items agree."""
    return Z_95**2 / (items + Z_95**2)


def counted_items(*runs: Array) -> int:
    """Count the items that have a part in the figure. Those without a pun word have none, say."""
    return int(np.hstack(runs).any(axis=1).sum())


def estimate(measure: Measure, by_item: Array) -> Estimate | None:
    """The figure with its 95% percentile interval; None where it is undefined for the run."""
    value = float(measure.aggregate(by_item.sum(axis=0)))
    if np.isnan(value):
        return None
    if measure.aggregate is percentage and value in (0, 100):
        # Every resample would agree, claiming certainty.
        margin = 100 * wilson_margin(counted_items(by_item))
        return Estimate(value, max(0.0, value - margin), min(100.0, value + margin))
    low, high = np.nanpercentile(_figures(measure, by_item)[1:], [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def paired(measure: Measure, by_item_a: Array, by_item_b: Array) -> Difference:
    """A minus B on the same items, with its 95% interval. The figure must be defined for both.

    Both are read off Student's t with the bootstrap's standard error. Counting resamples would
    give no p below 1/2000, which a correction for many tests needs.
    """
    items = counted_items(by_item_a, by_item_b)
    gaps = _figures(measure, by_item_a) - _figures(measure, by_item_b)
    value, resampled = float(gaps[0]), gaps[1:][~np.isnan(gaps[1:])]
    if items < 2:
        return Difference(value, -100.0, 100.0, 1.0, 100.0)
    error = float(resampled.std() * np.sqrt(items / (items - 1)))
    reach = float(stdtrit(items - 1, 0.975)) * error
    p = 2 * float(stdtr(items - 1, -abs(value) / max(error, 1e-6)))
    # No test can say more than that every item which changed went the same way.
    changed = np.count_nonzero((by_item_a != by_item_b).any(axis=1))
    p = min(1.0, max(p, 2 * 0.5**changed))
    return Difference(value, value - reach, value + reach, p, error)


def holm(ps: Sequence[float]) -> list[float]:
    """The p-values, in the same order, corrected for being one family of tests."""
    order = np.argsort(ps)
    corrected = np.empty(len(ps))
    corrected[order] = np.maximum.accumulate(np.take(ps, order) * np.arange(len(ps), 0, -1))
    return [min(1.0, float(p)) for p in corrected]


def resampled_sums(by_item: Array) -> Array:
    """Seeded, so that the same logs give the same board, and runs on the same items pair up."""
    # Most measures have two columns, for which a matrix product is a third as fast.
    product = np.matmul if by_item.shape[1] > 2 else lambda a, b: np.matvec(a, b.T).T
    return np.concatenate([product(counts, by_item) for counts in _counts(len(by_item))])


def _figures(measure: Measure, by_item: Array) -> Array:
    """The run's own figure, and then that of each resample."""
    return _kept_figures(measure, np.asarray(by_item, float).tobytes(), len(by_item))


@lru_cache(maxsize=512)
def _kept_figures(measure: Measure, content: bytes, items: int) -> Array:
    """Cache the resampled figures, because a board pairs each run with every other."""
    by_item = np.frombuffer(content).reshape(items, -1)
    return measure.aggregate(np.vstack([by_item.sum(axis=0), resampled_sums(by_item)]))


@lru_cache(maxsize=2)
def _counts(items: int) -> list[np.ndarray]:
    """How often each resample draws each item, in blocks of some resamples."""
    random, step, blocks = np.random.default_rng(0), max(1, _CELLS_AT_ONCE // items), []
    # Bytes take an eighth of the memory, and no count nears 255. Floats are quicker to use.
    kind = float if step >= RESAMPLES else np.uint8
    for start in range(0, RESAMPLES, step):
        draws = random.integers(items, size=(min(step, RESAMPLES - start), items))
        draws += items * np.arange(len(draws))[:, None]
        counts = np.bincount(draws.ravel(), minlength=draws.size)
        blocks.append(counts.reshape(-1, items).astype(kind))
    return blocks
