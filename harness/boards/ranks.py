"""Ranks that claim no more than the data shows."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, product

from witbench.harness.measures import Array, Measure
from witbench.harness.statistics import holm, paired

LEVEL = 0.05

Wins = Collection[tuple[str, str]]
"""The pairs of systems that can be told apart, each with the better one first."""


def significant_wins(measure: Measure, by_item: Mapping[str, Array]) -> Wins:
    """From a paired test of every two systems, corrected as one family."""
    pairs = list(combinations(by_item, 2))
    gaps = [paired(measure, by_item[a], by_item[b]) for a, b in pairs]
    return {
        (a, b) if measure.direction * gap.value > 0 else (b, a)
        for (a, b), gap, p in zip(pairs, gaps, holm([gap.p for gap in gaps]), strict=True)
        if p < LEVEL
    }


def beats(measure: Measure, by_item_a: Array, by_item_b: Array) -> bool:
    """Whether a paired test, taken by itself, shows the first run to be the better."""
    gap = paired(measure, by_item_a, by_item_b)
    return gap.p < LEVEL and measure.direction * gap.value > 0


def shared_ranks(best_first: Sequence[str], wins: Wins) -> dict[str, int]:
    """A new rank starts only where every system above is shown to beat every one below."""
    ranks, first = {}, 0
    for place, system in enumerate(best_first):
        if all(pair in wins for pair in product(best_first[:place], best_first[place:])):
            first = place
        ranks[system] = first + 1
    return ranks


def possible_places(system: str, systems: Sequence[str], wins: Wins) -> tuple[int, int]:
    """The best and the worst place that the tests leave open to it."""
    better = sum((other, system) in wins for other in systems)
    worse = sum((system, other) in wins for other in systems)
    return 1 + better, len(systems) - worse
