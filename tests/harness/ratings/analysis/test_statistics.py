import krippendorff
import numpy as np
import pytest
from scipy import optimize, special, stats

from witbench.harness.ratings.analysis.agreement import alpha
from witbench.harness.ratings.analysis.attribution import entries_of
from witbench.harness.ratings.analysis.report import analyse
from witbench.harness.ratings.analysis.standings import standings
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.scales import FUNNINESS, scale_named
from witbench.harness.ratings.studies import Study

WIDE = Study(name="made-up", scale_name="-50..50")
VOTES = Study(name="made-up", scale_name="pairwise")


def as_ratings(**systems):
    """Each system is a matrix of items by raters, with NaN where there is no rating."""
    return [
        Rating(f"{name} {item}", f"prompt {item}", name, str(rater), float(value))
        for name, matrix in systems.items()
        for (item, rater), value in np.ndenumerate(matrix)
        if not np.isnan(value)
    ]


def figures(ratings, study=WIDE):
    return standings(entries_of(study, ratings), study.scale, FUNNINESS)


def simulated(draw, items=40, raters=8, each=3, leniency=0.5, taste=0.25):
    """Two equal systems with a true mean of 0, about as noisy as ratings of jokes are."""
    shared = draw.normal(0, 0.3, (items, 1)) + draw.normal(0, leniency, raters)
    systems = {}
    for name in "ab":
        own = draw.normal(0, 0.35, (items, 1)) + draw.normal(0, taste, raters)
        asked = draw.random((items, raters)).argsort(axis=1) < each
        systems[name] = np.where(asked, shared + own + draw.normal(0, 1.1, (items, raters)), np.nan)
    return systems


def test_alpha_is_the_librarys():
    matrix = simulated(np.random.default_rng(0))["a"].round()
    matrix[:5, 1:] = np.nan
    assert alpha(as_ratings(a=matrix), WIDE.scale) == pytest.approx(krippendorff.alpha(matrix.T))
    assert alpha(as_ratings(a=np.ones((5, 2))), WIDE.scale) is None


def test_with_one_rater_the_interval_and_the_test_are_students():
    a, b = np.random.default_rng(0).normal([[0.5], [0]], 1, (2, 30))
    systems, (pair,) = figures(as_ratings(a=a[:, None], b=b[:, None]))
    interval = stats.ttest_1samp(a, 0).confidence_interval()
    assert (systems["a"].estimate.low, systems["a"].estimate.high) == pytest.approx(interval)
    assert pair.p == pytest.approx(stats.ttest_rel(a, b).pvalue)


@pytest.mark.parametrize(("leniency", "taste"), [(0, 0), (0.5, 0.25)])
def test_intervals_cover_the_truth_whether_or_not_raters_differ(leniency, taste):
    draw = np.random.default_rng(0)
    studies = [as_ratings(**simulated(draw, leniency=leniency, taste=taste)) for _ in range(200)]
    found = [figures(ratings) for ratings in studies]
    covered = np.mean([s.estimate.low < 0 < s.estimate.high for f, _ in found for s in f.values()])
    assert 0.92 <= covered <= 0.985
    assert np.mean([pair.separated for _, (pair,) in found]) <= 0.08


def test_more_ratings_follow_the_textbook_formula():
    gaps = np.random.default_rng(0).normal(0, 1, 50)
    gaps += 0.1 - gaps.mean()
    _, (pair,) = figures(as_ratings(a=gaps[:, None], b=np.zeros((50, 1))))
    items = ((1.96 + 0.8416) * gaps.std(ddof=1) / 0.1) ** 2
    assert pair.more_ratings == pytest.approx(2 * (items - 50), rel=0.01)


def test_unanimous_or_identical_ratings_claim_no_certainty():
    systems, (pair,) = figures(as_ratings(a=np.ones((6, 2)), b=np.ones((6, 2))))
    assert systems["a"].estimate.low < 1 < systems["a"].estimate.high
    assert (pair.p, pair.more_ratings) == (1, None)


def test_the_shares_of_the_papers(report, table):
    values = [2] * 10 + [1] * 29 + [0] * 49
    path = table("ru.csv", [["text", "score"], *([f"joke {n}", v] for n, v in enumerate(values))])
    assert report(path, "--scale", "0-2")["systems"]["ru"]["share_of_max"] == pytest.approx(
        49 / 176
    )
    assert report(path, "--scale", "ppo")["systems"]["ru"]["shares"] == pytest.approx(
        {"incoherent": 49 / 88, "somewhat funny": 29 / 88, "funny": 10 / 88}
    )


def test_controls_expose_a_careless_rater():
    controls = {"control/reference": [[4, 3]] * 4, "control/shuffled": [[1, 3]] * 4}
    raters = analyse(WIDE, as_ratings(**controls))[0].raters
    assert [(q.sound, q.spoiled, q.doubtful) for q in raters.values()] == [
        (4, 1, False),
        (3, 3, True),
    ]


def vote(number, first, second, value):
    texts = {"text": f"{first} {number}", "rival": f"{second} {number}", "context": str(number)}
    return Rating(system=first, rival_system=second, rater="r", value=value, **texts).in_order()


def simulated_votes(draw, logs, count):
    pairs = np.array([draw.permutation(len(logs))[:2] for _ in range(count)])
    chance = special.expit(logs[pairs[:, 0]] - logs[pairs[:, 1]])
    values = draw.binomial(2, chance) / 2
    return pairs, values, [vote(n, *map(str, pairs[n]), values[n]) for n in range(count)]


def test_bradley_terry_is_the_maximum_likelihood():
    pairs, values, votes = simulated_votes(np.random.default_rng(0), np.array([1, 0, -0.5]), 200)

    def loss(logs):
        gaps = logs[pairs[:, 0]] - logs[pairs[:, 1]]
        return -np.sum(values * special.log_expit(gaps) + (1 - values) * special.log_expit(-gaps))

    expected = special.softmax(optimize.minimize(loss, np.zeros(3)).x)
    systems, _ = figures(votes, VOTES)
    assert [systems[name].strength for name in "012"] == pytest.approx(expected, abs=1e-4)


def test_the_intervals_of_votes_cover_the_truth():
    draw, logs = np.random.default_rng(0), np.array([1, 0, -0.5])
    truth = special.expit(logs[0] - logs[1:]).mean()
    found = [
        figures(simulated_votes(draw, logs, 90)[2], VOTES)[0]["0"].estimate for _ in range(100)
    ]
    assert 0.89 <= np.mean([each.low < truth < each.high for each in found]) < 1


def test_votes_with_an_unbeaten_system_or_no_link():
    systems, (pair,) = figures([vote(n, "a", "b", 1) for n in range(3)], VOTES)
    assert 0.5 < systems["a"].estimate.value < 1
    assert not pair.separated
    assert figures([vote(0, "a", "b", 1), vote(1, "c", "d", 0)], VOTES) == ({}, [])


def test_votes_without_texts(report, table):
    rows = [["model_a", "model_b", "winner"], *[["x", "y", "model_b"]] * 3, ["y", "x", "model_b"]]
    assert report(table("v.csv", rows))["systems"]["y"]["mean"] == pytest.approx(0.75)


def test_agreement_on_votes_is_nominal():
    matrix = np.array([[1, 1, 0.5], [0, 0, 0], [1, 0, 0.5], [0.5, 0.5, 1]])
    votes = [vote(n, "a", "b", v)._replace(rater=str(r)) for (n, r), v in np.ndenumerate(matrix)]
    expected = krippendorff.alpha(matrix.T, level_of_measurement="nominal")
    assert alpha(votes, scale_named("pairwise")) == pytest.approx(expected)


def test_a_study_of_too_few_items_is_told_to_add_items():
    def study(items):
        votes = [
            vote(n, *pair, float((n + rater) % 10 > 0))._replace(rater=str(rater))
            for n in range(items)
            for rater in range(8)
            for pair in ("ab", "ac", "bc")
        ]
        return figures(votes, VOTES)[1]

    for pair in study(5):
        assert (pair.p, pair.more_items) == (0.1875, 2)
        assert pair.more_ratings >= 160 * 2 / 5 - 1
    assert all(pair.separated and not pair.more_items for pair in study(7))
