import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, bootstrap, ttest_rel

from witbench.harness import statistics
from witbench.harness.measures import Measure, share
from witbench.harness.statistics import RESAMPLES, estimate, holm, paired, resampled_sums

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
    statistics._counts.cache_clear()
    np.testing.assert_array_equal(resampled_sums(np.eye(6)), counts)


def test_a_paired_difference_of_means_agrees_with_the_paired_t_test():
    random = np.random.default_rng(2)
    rates = random.beta(1, 2, 80)
    a, b = random.binomial(4, rates), random.binomial(2, 0.8 * rates)
    ours = paired(SHARE, np.column_stack([a, [4.0] * 80]), np.column_stack([b, [2.0] * 80]))
    theirs = ttest_rel(100 * a / 4, 100 * b / 2)
    interval = theirs.confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(interval), abs=0.1 * ours.error)
    assert ours.p == pytest.approx(theirs.pvalue, rel=0.25)


def test_a_run_does_not_differ_from_itself_even_with_more_epochs():
    by_item = np.column_stack([np.random.default_rng(3).random(50), np.ones(50)])
    for epochs in (1, 3):
        found = paired(SHARE, by_item, epochs * by_item)
        assert (found.low, found.value, found.high, found.p) == pytest.approx(
            (0, 0, 0, 1), abs=1e-6
        )


@pytest.mark.parametrize(("items", "changed"), [(1, 1), (3, 3), (300, 4)])
def test_a_few_changed_items_prove_no_more_than_the_sign_test(items, changed):
    better = np.column_stack([np.arange(items) < changed, np.ones(items)])
    worse = np.tile([0.0, 1.0], (items, 1))
    assert paired(SHARE, better, worse).p == pytest.approx(binomtest(changed, changed).pvalue)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=60))
def test_intervals_hold_their_figure_and_a_difference_turns_with_its_sides(verdicts):
    a, b = (np.column_stack([side, np.ones(len(side))]) for side in zip(*verdicts, strict=True))
    first, second = estimate(SHARE, a), estimate(SHARE, b)
    assert 0 <= first.low <= first.value <= first.high <= 100
    gap, back = paired(SHARE, a, b), paired(SHARE, b, a)
    assert gap.value == pytest.approx(first.value - second.value)
    assert (gap.low, gap.high, gap.p) == pytest.approx((-back.high, -back.low, back.p))
    assert 0 < gap.p <= 1


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_lies_between_no_correction_and_bonferronis(ps):
    assert all(p <= q <= min(1, p * len(ps)) for p, q in zip(ps, holm(ps), strict=True))


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


def test_items_without_the_figure_add_no_certainty():
    right, wrong = np.zeros((2, 1000, 2))
    right[:3], wrong[:3, 1] = 1, 1
    expected = binomtest(3, 3).proportion_ci(method="wilson")
    assert estimate(SHARE, right).low == pytest.approx(100 * expected.low)
    assert estimate(SHARE, wrong).high == pytest.approx(100 - 100 * expected.low)
    wrong[0, 0] = 1
    gap, alone = paired(SHARE, right, wrong), paired(SHARE, right[:3], wrong[:3])
    assert gap.high - gap.low >= alone.high - alone.low
