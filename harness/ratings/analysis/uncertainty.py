"""Intervals and tests that treat both the items and the raters as samples.

The variance is clustered two ways: that by item, plus that by rater, less that by their
crossing, which both hold. Resampling items and raters together would count that last part three
times, and it is most of the noise in ratings of jokes.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from witbench.harness.measures import Array
from witbench.harness.statistics import Z_95, Estimate, wilson_margin

LEVEL = 0.05
POWER = 0.8

Indexes = NDArray[np.intp]


def numbered(values: Iterable[Hashable]) -> Indexes:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.intp)


def fewest_items(tests: int) -> int:
    """Give the fewest items on which a sign test can be significant, among so many tests."""
    return math.floor(math.log2(2 * tests / LEVEL)) + 1


@dataclass(frozen=True)
class Figure:
    """A number, with the influence on it of each item, each rater and each item-rater pair."""

    value: float
    influences: Sequence[Array]
    present: Sequence[NDArray[np.bool_]]
    """Which items, raters and pairs had any part in the value."""
    other_errors: Array
    """Standard errors from independent sources that are not ratings."""

    def __sub__(self, other: "Figure") -> "Figure":
        return Figure(
            self.value - other.value,
            [ours - theirs for ours, theirs in zip(self.influences, other.influences, strict=True)],
            [ours | theirs for ours, theirs in zip(self.present, other.present, strict=True)],
            self.other_errors - other.other_errors,
        )

    @property
    def items(self) -> int:
        return int(self.present[0].sum())

    def error(self, span: float) -> tuple[float, float]:
        """The standard error and its degrees of freedom. `span` is the scale's length."""
        counts = [int(present.sum()) for present in self.present]
        items, raters = counts[:2]
        by_item, by_rater, crossed = (
            float(influences @ influences) * count / max(1, count - 1)
            for influences, count in zip(self.influences, counts, strict=True)
        )
        variance = by_item + max(0.0, by_rater - crossed) + float(np.sum(self.other_errors**2))
        if items < 2:
            return span, 1
        if variance < 1e-12:
            # Ratings that all agree would claim certainty.
            return span * wilson_margin(items) / Z_95, math.inf
        if by_rater <= crossed or raters < 2:
            return math.sqrt(variance), items - 1
        satterthwaite = variance**2 / (by_item**2 / (items - 1) + by_rater**2 / (raters - 1))
        return math.sqrt(variance), max(satterthwaite, min(items, raters) - 1)

    def estimate(self, low: float, high: float, level: float = LEVEL) -> Estimate:
        """Give the value with its interval, by default of 95%, clipped to the figure's range."""
        error, freedom = self.error(high - low)
        reach = float(stdtrit(freedom, 1 - level / 2)) * error
        return Estimate(self.value, max(low, self.value - reach), min(high, self.value + reach))

    def p(self, low: float, high: float) -> float:
        """Test the value against zero. The p-value is never below that of a sign test."""
        error, freedom = self.error(high - low)
        p = 2 * float(stdtr(freedom, -abs(self.value) / error))
        return min(1.0, max(p, 2 * 0.5**self.items))

    def growth_needed(self, low: float, high: float, tests: int) -> float | None:
        """How many times larger a study must be to find such a difference with `POWER`."""
        if abs(self.value) < 1e-9:
            return None
        error, freedom = self.error(high - low)

        def growth(freedom: float) -> float:
            t = float(stdtrit(freedom, 1 - LEVEL / tests / 2) + stdtrit(freedom, POWER))
            return (t * error / self.value) ** 2

        # The larger study has more degrees of freedom too.
        needed = growth(freedom * max(1, growth(math.inf)))
        return max(needed, fewest_items(tests) / max(1, self.items))


class Clusters:
    """The three clusterings of the ratings: by item, by rater and by item-rater pair."""

    def __init__(self, items: Sequence[Hashable], raters: Sequence[Hashable]) -> None:
        self._groups = [
            numbered(items),
            numbered(raters),
            numbered(zip(items, raters, strict=True)),
        ]
        self._sizes = [int(group.max(initial=0)) + 1 for group in self._groups]

    def figure(self, value: float, rows: slice, influences: Array, other_errors: Array) -> Figure:
        """`influences` says how far each of the ratings in `rows` moved the value."""
        groups = [(g[rows], size) for g, size in zip(self._groups, self._sizes, strict=True)]
        return Figure(
            value,
            [np.bincount(group, influences, size).astype(float) for group, size in groups],
            [np.bincount(group, minlength=size) > 0 for group, size in groups],
            other_errors,
        )
