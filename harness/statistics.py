"""Intervals for any measure, from one bootstrap over items."""

from dataclasses import dataclass

import numpy as np

from witbench.harness.measures import Array, Measure, percentage

RESAMPLES = 2000
_Z_95 = 1.959964
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def estimate(measure: Measure, by_item: Array) -> Estimate | None:
    """The figure with its 95% percentile interval; None where it is undefined for the run."""
    value = float(measure.aggregate(by_item.sum(axis=0)))
    if np.isnan(value):
        return None
    if measure.aggregate is percentage and value in (0, 100):
        # Every resample would agree, claiming certainty. This is Wilson's bound instead.
        margin = 100 * _Z_95**2 / (len(by_item) + _Z_95**2)
        return Estimate(value, max(0.0, value - margin), min(100.0, value + margin))
    low, high = np.nanpercentile(measure.aggregate(resampled_sums(by_item)), [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def resampled_sums(by_item: Array) -> Array:
    """Seeded, so that the same logs always give the same board."""
    items, random = len(by_item), np.random.default_rng(0)
    step = max(1, _CELLS_AT_ONCE // items)
    sums = []
    for start in range(0, RESAMPLES, step):
        draws = random.integers(items, size=(min(step, RESAMPLES - start), items))
        draws += items * np.arange(len(draws))[:, None]
        sums.append(np.bincount(draws.ravel(), minlength=draws.size).reshape(-1, items) @ by_item)
    return np.concatenate(sums)
