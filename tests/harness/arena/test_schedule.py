"""The schedule and its statistics, in the simulated worlds of benchmarks/arena.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from witbench.harness.arena.contestants import Contestant, Fixture
from witbench.harness.arena.exam import MAX_CALLS
from witbench.harness.arena.schedule import Standings, default_budget, schedule
from witbench.harness.items import Item

simulation = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "benchmarks/arena.py"))


@pytest.mark.parametrize(("systems", "share"), [(4, 1 / 2), (20, 1 / 5)])
def test_it_finds_the_order_in_a_part_of_a_round_robins_calls(systems, share):
    world = simulation.World([0.5 * n for n in range(systems)], 300, accuracy=0.85, seed=0)
    arena = world.arena()
    assert arena.best_first == world.round_robin().best_first
    assert simulation.calls(arena) <= default_budget(systems, 300)
    assert default_budget(systems, 300) + MAX_CALLS <= share * systems * (systems - 1) * 300


def test_it_stops_once_the_order_is_settled():
    arena = simulation.World([0, 9, 18], 300, accuracy=1, seed=0).arena()
    assert arena.wins == {(2, 1), (2, 0), (1, 0)}
    assert simulation.calls(arena) < default_budget(3, 300) / 4


def test_equal_systems_are_seldom_told_apart():
    assert simulation.false_splits([0] * 4, 100, accuracy=0.7, arenas=200) <= 0.05


def test_the_gate_seldom_fails_a_sound_candidate_or_passes_one_at_the_margin():
    assert simulation.gate_verdicts(0, 300, arenas=100)["regression"] <= 0.025
    assert simulation.gate_verdicts(5, 300, arenas=100)["pass"] <= 0.025


def test_a_small_budget_still_links_every_system():
    world = simulation.World(range(8), 50, accuracy=0.8, seed=0)
    arena = schedule(Standings(8), dict.fromkeys(world.pairs, 100), world.play, budget=16)
    assert (len(arena.figures), simulation.calls(arena)) == (8, 16)


def test_two_systems_play_the_same_matches_whichever_is_named_first_and_none_twice():
    blank = {"task": "", "position": 0, "parts": {}, "plain": "", "instruction": ""}
    items = {name: Item(id=name, **blank) for name in "wxyz"}
    a = Contestant("a", "a", {name: [f"a{name}"] for name in items})
    b = Contestant("b", "b", {name: [f"b{name}{epoch}" for epoch in (1, 2)] for name in items})
    ours, theirs = (
        [fixture.match(n)[0] for n in range(len(fixture))]
        for fixture in (Fixture(a, b, items), Fixture(b, a, items))
    )
    assert ours == theirs
    assert len({match[1:] for match in ours}) == len(ours) == 16
    assert {match.first[0] for match in ours[:2]} == {"a", "b"}
