import numpy as np
import pytest
from scipy.stats import binomtest, bootstrap

from witbench.harness import statistics
from witbench.harness.measures import Measure, share
from witbench.harness.statistics import RESAMPLES, estimate, resampled_sums

SHARE = share("good")


@pytest.mark.parametrize(
    "measure", [SHARE, Measure("log", None, lambda sums: np.log(sums[..., 0] / sums[..., 1]))]
)
def test_intervals_agree_with_scipys_bootstrap(measure):
    random = np.random.default_rng(1)
    whole = random.integers(1, 9, 200)
    part = random.binomial(whole, random.random(200))

    def figure(part, whole, axis=-1):
        return measure.aggregate(np.stack([part.sum(axis), whole.sum(axis)], -1).astype(float))

    theirs = bootstrap((part, whole), figure, paired=True, method="percentile", random_state=2)
    ours = estimate(measure, np.column_stack([part, whole]).astype(float))
    assert ours.value == pytest.approx(figure(part, whole))
    # A 90% interval would be 0.3 standard errors off at each end.
    error = 0.15 * theirs.standard_error
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=error)


@pytest.mark.parametrize("items", [1, 10, 300])
@pytest.mark.parametrize("good", [0, 1])
def test_unanimous_items_get_wilsons_interval(items, good):
    wilson = binomtest(good * items, items).proportion_ci(method="wilson")
    ours = estimate(SHARE, np.tile([good, 1.0], (items, 1)))
    assert (ours.low, ours.high) == pytest.approx((100 * wilson.low, 100 * wilson.high))


def test_an_undefined_figure_has_no_estimate():
    assert estimate(SHARE, np.zeros((5, 2))) is None


def test_resamples_without_a_figure_are_left_out():
    found = estimate(SHARE, np.array([[1.0, 2.0], [0.0, 0.0]]))
    assert (found.low, found.value, found.high) == (50, 50, 50)


def test_resamples_are_seeded_and_full_sized_however_they_are_chunked(monkeypatch):
    counts = resampled_sums(np.eye(6))
    assert counts.sum(axis=1).tolist() == [6] * RESAMPLES
    monkeypatch.setattr(statistics, "_CELLS_AT_ONCE", 6 * 300)
    np.testing.assert_array_equal(resampled_sums(np.eye(6)), counts)
