"""The plan of a check's looks, and its error rates in the simulation of benchmarks/gate.py."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from witbench.harness.gate.looks import drawn, plan_looks
from witbench.harness.gate.profiles import figure_of
from witbench.harness.gate.verdicts import ALPHA, judge, settles
from witbench.harness.measures import known_measures
from witbench.harness.runs.logs import Scored

WIT = {"wit": 5}


@pytest.fixture(scope="module")
def simulate():
    return runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "gate.py"))["simulate"]


@pytest.mark.parametrize(
    ("items", "stored", "early", "late"),
    [
        (300, None, [(150, 1), (300, 1), (300, 2)], [(300, 4), (300, 8), (300, 12)]),
        (300, 300, [(150, 1), (300, 1), (300, 2)], [(300, 4)]),
        (2000, None, [(150, 1), (300, 1)], [(2000, 1), (2000, 2)]),
        (10, None, [(10, 15)], [(10, 30)]),
        (1, None, [], [(1, 30)]),
    ],
)
def test_a_candidate_can_pass_only_on_all_items_and_enough_samples(items, stored, early, late):
    looks = plan_looks(items, stored)
    assert [(look.items, look.epochs) for look in looks] == early + late
    assert [look.is_early for look in looks] == [True] * len(early) + [False] * len(late)
    assert {(look.looks, look.passing_looks) for look in looks} == {(len(looks), len(late))}


def test_an_unchanged_model_passes_nine_times_in_ten_with_both_sides_generated(simulate):
    verdicts, _ = simulate(100, 60, 0, is_file=False)
    assert verdicts["pass"] >= 90
    assert verdicts["regression"] <= 5


@pytest.mark.parametrize(("is_file", "statistic"), [(True, np.mean), (False, np.median)])
def test_a_loss_of_15_points_takes_a_quarter_of_the_samples(simulate, is_file, statistic):
    verdicts, samples = simulate(40, 60, 15, is_file=is_file)
    assert verdicts == {"regression": 40}
    assert statistic(samples) <= 300


def test_a_significant_loss_within_the_margin_does_not_fail_early(simulate):
    verdicts, _ = simulate(30, 60, 15, is_file=True, margins={"wit": 25})
    assert verdicts == {"pass": 30}


def test_each_look_has_its_share_of_alpha(simulated):
    old, new = (simulated(wit=np.arange(300)[None] >= lost) for lost in (0, 12))
    (once,), (last,) = judge(old, new, WIT), judge(old, new, WIT, look=plan_looks(300)[-1])
    assert last.p == pytest.approx(6 * once.p)
    assert last.worst == judge(old, new, WIT, ALPHA / 3)[0].worst


def test_the_same_outputs_pass_at_the_first_whole_epoch_and_never_fail_before_it(simulated):
    first, second, *_ = plan_looks(300)
    outcomes = np.ones((12, 300))
    outcomes[0, :150] = 0
    saved = simulated(wit=outcomes)
    old, new = saved.only(set(range(150)), "items:150"), simulated(wit=outcomes[:1, :150])
    assert settles(first, old, replace(new, system="openai/gpt-4o"), WIT, ALPHA)
    assert not settles(first, old, replace(new, system="local/same"), WIT, ALPHA)
    assert settles(second, saved, simulated(wit=outcomes[:1]), WIT, ALPHA)


@pytest.mark.parametrize("name", ["wit", "repeated", "repeated_exactly", "distinct_2"])
def test_a_sample_of_a_baseline_is_no_fresher_than_a_run_of_those_items(simulated, name):
    def run(positions):
        outputs = [
            {"epoch": e, "position": n, "passed": True, "key": str(n % (7 + e))}
            | dict.fromkeys(("frame", "words"), f"one frame {n % 9}")
            for e in (1, 2)
            for n in positions
        ]
        whole = simulated(wit=np.ones((2, len(positions))))
        figure = figure_of(known_measures()[name], Scored("", outputs), [1, 2], sampled=False)
        return replace(whole, figures={name: figure})

    sample = drawn(range(40), 10)
    cut, short = run(range(40)).only(sample, "").figures[name], run(sample).figures[name]
    assert short.measure.direction * (short.value - cut.value) > 0


def test_a_sample_is_spread_over_the_data_and_holds_the_smaller_ones():
    half = drawn(range(300), 150)
    assert drawn(range(300), 75) < half
    assert all(40 <= len(half & set(range(at, at + 100))) <= 60 for at in (0, 100, 200))
