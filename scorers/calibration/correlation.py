"""Spearman's correlations with people, and their intervals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import norm, rankdata

from witbench.harness.measures import Array, Measure
from witbench.harness.statistics import Estimate, estimate

Panel = Sequence[Sequence[float]]
"""For each text, the ratings that it got."""

MIN_TEXTS = 3
_FEW = 30


def with_the_mean(scores: ArrayLike, panel: Panel) -> Estimate | None:
    means = np.array([np.mean(ratings) for ratings in panel])
    return _spearman(np.asarray(scores, float), means, np.arange(len(panel)))


def with_the_rest(scores: ArrayLike, panel: Panel) -> Estimate | None:
    """With the mean of all ratings but one, each left out in turn: the test that a rater takes."""
    _, rest, texts = _leaving_one_out(panel)
    return _spearman(np.asarray(scores, float)[texts], rest, texts)


def of_one_rater(panel: Panel) -> Estimate | None:
    """Of each rating with the mean of the others for its text."""
    return _spearman(*_leaving_one_out(panel))


def _leaving_one_out(panel: Panel) -> tuple[Array, Array, NDArray[np.intp]]:
    texts = np.repeat(np.arange(len(panel)), [len(ratings) for ratings in panel])
    own = np.concatenate([np.asarray(ratings, float) for ratings in panel])
    totals, counts = np.bincount(texts, own)[texts], np.bincount(texts)[texts]
    shared = counts > 1
    return own[shared], (totals - own)[shared] / (counts[shared] - 1), texts[shared]


def _spearman(first: Array, second: Array, texts: NDArray[np.intp]) -> Estimate | None:
    """Texts are resampled whole, with the ranks that they have in the full sample."""
    known = ~np.isnan(first)
    distinct, groups = np.unique(texts[known], return_inverse=True)
    if len(distinct) < MIN_TEXTS:
        return None
    # Rounded, so that means which differ only by the order of their sum still tie.
    x, y = (rankdata(values[known].round(9)) - (len(groups) + 1) / 2 for values in (first, second))
    moments = [np.bincount(groups, each) for each in (None, x, y, x * x, y * y, x * y)]
    found = estimate(_PEARSON, np.column_stack(moments))
    unusual = min(len(np.unique(groups[ranks != np.median(ranks)])) for ranks in (x, y))
    return _widened(found, len(distinct)) if found and unusual < _FEW else found


def _widened(found: Estimate, texts: int) -> Estimate:
    """To Fisher's interval. Where a few texts make the figure, every resample has their sign."""
    reach = norm.ppf(0.975) / np.sqrt(max(texts - 3, 1e-9))
    low, high = np.tanh(np.arctanh(np.clip(found.value, -0.999, 0.999)) + np.array([-reach, reach]))
    return Estimate(found.value, min(found.low, float(low)), max(found.high, float(high)))


def _pearson(sums: Array) -> Array:
    n, x, y, xx, yy, xy = np.moveaxis(sums, -1, 0)
    spread = np.sqrt(((n * xx - x * x) * (n * yy - y * y)).clip(0))
    correlation: Array = (n * xy - x * y) / np.where(spread > 0, spread, np.nan)
    return correlation


_PEARSON = Measure("pearson", lambda _: (), _pearson)
