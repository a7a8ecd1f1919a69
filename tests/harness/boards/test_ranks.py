from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from witbench.harness.boards.ranks import possible_places, shared_ranks, significant_wins
from witbench.harness.measures import share

PASSED = share("passed")


def wins_among(passes):
    return significant_wins(
        PASSED, {name: np.column_stack([own, np.ones(len(own))]) for name, own in passes.items()}
    )


def test_pairing_separates_what_mcnemar_does():
    half = np.arange(300) < 150
    passes = {"a": np.arange(300) < 162, "b": half, "c": np.roll(half, 100)}
    # c has b's score, but only b differs from a in one direction.
    for other in "bc":
        gained, lost = (passes["a"] > passes[other]).sum(), (passes["a"] < passes[other]).sum()
        assert (binomtest(gained, gained + lost).pvalue < 0.05 / 3) == (other == "b")
    assert wins_among(passes) == {("a", "b")}


def test_ten_equal_systems_are_seldom_told_apart():
    random = np.random.default_rng(0)
    boards = [{str(n): random.random(200) < 0.4 for n in range(10)} for _ in range(100)]
    assert sum(bool(wins_among(board)) for board in boards) <= 10


def test_a_rank_is_shared_by_systems_that_a_chain_of_open_pairs_joins():
    wins = {("a", "c"), ("a", "d"), ("b", "d")}
    assert set(shared_ranks("abcd", wins).values()) == {1}
    assert shared_ranks("abcd", {*wins, ("b", "c")}) == {"a": 1, "b": 1, "c": 3, "d": 3}
    assert [possible_places(s, "abcd", wins) for s in "abcd"] == [(1, 2), (1, 3), (2, 4), (3, 4)]


@given(st.sets(st.sampled_from(list(combinations("abcd", 2)))))
def test_two_systems_differ_in_rank_only_if_one_beats_the_other(wins):
    ranks = shared_ranks("abcd", wins)
    assert all(ranks[a] == ranks[b] or (a, b) in wins for a, b in combinations("abcd", 2))
    assert list(ranks.values()) == sorted(ranks.values())
    assert len(wins) < 6 or list(ranks.values()) == [1, 2, 3, 4]
