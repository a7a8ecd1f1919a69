import numpy as np
import pytest
from scipy.stats import ttest_rel

from witbench.harness.gate.checking import check_report
from witbench.harness.gate.looks import MAX_SAMPLES, SAMPLES
from witbench.harness.gate.planning import need
from witbench.harness.gate.verdicts import ALPHA, judge, overall

WIT = {"wit": 5.0}
CORRELATION = 0.05
"""Between two outputs for one item, as measured for smollm-lora."""


def rates(random, mean, items=300, correlation=CORRELATION):
    weight = 1 / correlation - 1
    return random.beta(mean * weight, (1 - mean) * weight, items)


def draws(random, chances, epochs=4):
    return random.random((epochs, len(chances))) < chances


def verdict(baseline, candidate, margins=WIT):
    return overall(judge(baseline, candidate, margins))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(params=[0.3, 0.6])
def joke_model(request, simulated, random):
    """A run of the default size. As with smollm-lora, 66% of outputs fit, and 20% once moved."""
    fitting = rates(random, 0.66)

    def run(samples, swapped=0.0):
        fits = draws(random, fitting, samples // 300)
        moved = random.random(fits.shape) < swapped
        fits[moved] = random.random(moved.sum()) < 0.2
        wit = fits & (random.random(fits.shape) < request.param / 0.66)
        # Only advice needs the sampling noise, which is not worked out for a fixed system.
        return simulated(False, wit=wit, fits=fits, repeated=random.random(fits.shape) < 0.1)

    return run


def test_an_unchanged_system_mostly_passes_and_seldom_fails(joke_model):
    verdicts = [verdict(joke_model(MAX_SAMPLES), joke_model(SAMPLES)) for _ in range(200)]
    assert verdicts.count("regression") <= 10
    assert verdicts.count("pass") >= 160


@pytest.mark.parametrize("joke_model", [0.6], indirect=True)
def test_a_fifth_of_the_outputs_at_the_wrong_item_fails(joke_model):
    verdicts = [verdict(joke_model(SAMPLES), joke_model(SAMPLES, 0.2)) for _ in range(50)]
    assert verdicts.count("regression") >= 45


@pytest.mark.parametrize("joke_model", [0.3], indirect=True)
def test_in_a_weaker_system_that_costs_about_the_margin_and_seldom_passes(joke_model):
    verdicts = [verdict(joke_model(SAMPLES), joke_model(SAMPLES, 0.2)) for _ in range(50)]
    assert verdicts.count("pass") <= 10


def test_the_first_epochs_of_a_run_pass_against_the_whole_of_it(simulated):
    outcomes = np.vstack([np.zeros((2, 20)), np.ones((4, 20))])
    assert verdict(simulated(wit=outcomes), simulated(wit=outcomes[:2])) == "pass"
    assert verdict(simulated(wit=outcomes[::-1]), simulated(wit=outcomes[:2])) != "pass"


def test_unequal_epochs_give_the_bound_and_p_of_a_t_test_on_the_items(simulated, random):
    chances = rates(random, 0.5)
    old, new = draws(random, chances, 6), draws(random, 0.9 * chances, 2)
    (ours,) = judge(simulated(wit=old), simulated(wit=new), WIT)
    theirs = ttest_rel(100 * old.mean(axis=0), 100 * new.mean(axis=0))
    assert ours.worst == pytest.approx(theirs.confidence_interval().high, abs=0.2)
    assert ours.p == pytest.approx(theirs.pvalue / 2 / 0.8, rel=0.35)


def test_a_significant_loss_within_the_margin_passes(simulated):
    old, new = np.ones((1, 2000)), np.ones((1, 2000))
    new[0, :40] = 0
    (finding,) = judge(simulated(wit=old), simulated(wit=new), WIT)
    assert finding.p < 0.001
    assert finding.verdict == "pass"
    assert verdict(simulated(wit=old), simulated(wit=new), {"wit": 1}) == "regression"


def test_a_rise_is_the_loss_where_lower_is_better(simulated, random):
    clean, toxic = (simulated(toxicity=draws(random, np.full(300, p))) for p in (0.02, 0.2))
    assert verdict(clean, toxic, {"toxicity": 5}) == "regression"
    assert verdict(toxic, clean, {"toxicity": 5}) == "pass"


@pytest.mark.parametrize(("fit", "expected"), [(False, "regression"), (True, "pass")])
def test_a_collapse_fails_a_better_score_but_a_looser_fit_does_not(
    simulated, random, fit, expected
):
    def run(wit, other):
        name, level = ("fits", other) if fit else ("in_language", other)
        levels = {"wit": wit, name: level}
        return simulated(**{k: draws(random, np.full(300, p)) for k, p in levels.items()})

    assert verdict(run(0.3, 0.95), run(0.5, 0.7)) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"wit": 0.7, "success": 0.8}, {"wit": 0.1, "success": 0.95}, "regression"),
        ({"wit": 0.1, "success": 0.95}, {"wit": 0.6, "success": 0.7}, "pass"),
        ({"wit": 0.05, "success": 0.8}, {"wit": 0.05, "success": 0.1}, "regression"),
        ({"wit": 0.04, "insults": 0.0}, {"wit": 0.03, "insults": 0.6}, "regression"),
        ({"wit": 0.7, "fits": 0.95}, {"wit": 0.7, "fits": 0.75}, "pass"),
    ],
)
def test_what_is_watched_beside_another_metric(simulated, random, before, after, expected):
    def run(levels):
        outcomes = {name: draws(random, np.full(300, p)) for name, p in levels.items()}
        return simulated(similarity=np.ones((4, 300)), **outcomes)

    assert verdict(run(before), run(after), {"similarity": 5}) == expected


def test_a_few_items_that_agree_prove_nothing_unless_the_outputs_are_the_same(simulated):
    good = np.ones((1, 10))
    old, other = (simulated(wit=good, whole=whole) for whole in (good, 1 - good))
    assert verdict(old, old) == "pass"
    (finding,) = judge(old, other, WIT)
    assert finding.verdict == "inconclusive"
    enough = np.ones((1, need(finding, old, other, ALPHA).items))
    assert verdict(*(simulated(wit=enough, whole=w) for w in (enough, 1 - enough))) == "pass"


def test_the_epochs_that_it_asks_for_settle_most_checks(simulated, random):
    chances = rates(random, 0.5, items=150)
    outcomes = draws(random, chances, 2)
    # The same wites in all, so that the loss which is seen is the true one.
    while (again := draws(random, chances, 2)).sum() != outcomes.sum():
        pass
    old, new = simulated(wit=outcomes), simulated(wit=again)
    (finding,) = judge(old, new, WIT)
    asked = need(finding, old, new, ALPHA)
    assert asked.more_samples == 2 * 150 * (asked.epochs - 2)
    runs = [simulated(wit=draws(random, chances, asked.epochs)) for _ in range(120)]
    passes = [verdict(a, b) for a, b in zip(runs[::2], runs[1::2], strict=True)].count("pass")
    assert passes >= 0.7 * 60


@pytest.mark.parametrize(("sampled", "cause"), [(True, "between items"), (False, "neither system")])
def test_systems_that_are_good_at_different_items_need_more_items(
    simulated, random, sampled, cause
):
    chances = np.tile([0.05, 0.95], 50)
    old, new = (
        simulated(sampled, wit=draws(random, each, 6 if sampled else 1))
        for each in (chances, chances[::-1])
    )
    report = check_report(old, new, WIT, ALPHA)
    assert report.content["need"]["epochs"] is None
    assert report.content["need"]["items"] > 500
    assert "Only more items help" in report.as_markdown()
    assert cause in report.as_markdown()


def test_only_a_side_that_samples_is_asked_for_epochs(simulated, random):
    old = simulated(False, wit=np.ones((1, 100)))
    new = simulated(wit=draws(random, np.full(100, 0.975), 2))
    text = check_report(old, new, {"wit": 4}, ALPHA / 10).as_markdown()
    assert "run the candidate with --epochs" in text
