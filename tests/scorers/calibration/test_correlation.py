import numpy as np
import pytest
from scipy.stats import bootstrap, spearmanr

from witbench.scorers.calibration.correlation import of_one_rater, with_the_mean, with_the_rest


@pytest.fixture
def study():
    random = np.random.default_rng(0)
    worth = random.normal(size=300)
    panel = [(3 + w + random.normal(size=1 + n % 4)).round().tolist() for n, w in enumerate(worth)]
    return (worth + 2 * random.normal(size=300)).round(), panel


def test_the_correlation_and_its_interval_are_scipys(study):
    scores, panel = study
    means = np.array([np.mean(ratings) for ratings in panel])
    found = with_the_mean(scores, panel)
    assert found.value == pytest.approx(spearmanr(scores, means).statistic)
    interval = bootstrap(
        (scores, means),
        lambda x, y: spearmanr(x, y).statistic,
        paired=True,
        method="percentile",
        n_resamples=600,
        random_state=0,
    ).confidence_interval
    assert (found.low, found.high) == pytest.approx(tuple(interval), abs=0.02)


def test_a_rater_and_a_scorer_meet_the_same_others(study):
    scores, panel = study
    score, own, others = zip(
        *(
            (score, rating, np.mean(np.delete(ratings, n)))
            for score, ratings in zip(scores, panel, strict=True)
            for n, rating in enumerate(ratings)
            if len(ratings) > 1
        ),
        strict=True,
    )
    assert of_one_rater(panel).value == pytest.approx(spearmanr(own, others).statistic)
    assert with_the_rest(scores, panel).value == pytest.approx(spearmanr(score, others).statistic)


def test_what_is_undefined_is_none_and_unscored_texts_are_left_out():
    panel = [[1], [2], [3], [4]]
    assert with_the_mean([7, 7, 7, 7], panel) is None
    assert of_one_rater(panel) is None
    assert with_the_mean([3, 2, 1, np.nan], panel).value == pytest.approx(-1)
    assert with_the_mean([3, 2, np.nan, np.nan], panel) is None


def test_two_texts_cannot_make_a_correlation_look_certain():
    found = with_the_mean([1, 1] + [0] * 998, [[5], [5]] + [[1 + n % 5] for n in range(998)])
    assert found.value == pytest.approx(0.063, abs=0.001)
    assert found.low < 0.005
