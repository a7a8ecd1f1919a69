"""Which systems meet, how often, and what their matches show. Systems are only numbers here.

An arena runs in at most `ROUNDS` rounds. In the first every pair meets a few times, and after it
only the neighbours whose order is open. Since any round may be the last, each test and interval is
corrected for all of them (Bonferroni), and so holds wherever the arena stops.

All open pairs play alike. To favour the nearest, as a Swiss tournament does, would let lucky
systems confirm each other, and so tell equal systems apart.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from witbench.harness.measures import Array
from witbench.harness.ratings.analysis.attribution import Entry
from witbench.harness.ratings.analysis.uncertainty import LEVEL, Clusters, Figure, Indexes
from witbench.harness.statistics import Estimate, holm

SPENT_BY_ROUND = (0.1, 0.25, 0.45, 0.7, 1.0)
"""The most of the budget that may be gone after each round."""
ROUNDS = len(SPENT_BY_ROUND)
FIRST_MATCHES = 60
"""The most that a pair plays in the first round. A later round can triple its total."""
BUDGETED_ITEMS = 300

Pair = tuple[int, int]
"""Two systems, the lower number first."""


class Played(NamedTuple):
    """Some of the matches of one pair."""

    items: Indexes
    points: Array
    """The first system's: 1, 0.5 or 0, and NaN where the grader gave no verdict."""
    graded: int
    """How many of them took a verdict, stored or new."""


Play = Callable[[Mapping[Pair, range]], Mapping[Pair, Played]]
"""It plays the given matches. Each pair's matches are numbered in a fixed order."""


@dataclass(frozen=True)
class Standings:
    """All the matches so far, with the Bradley-Terry fit that people's votes also get."""

    systems: int
    played: dict[Pair, Played] = field(default_factory=dict)

    @cached_property
    def figures(self) -> list[Figure]:
        """Each system's chance to beat another. There are none until verdicts link them all."""
        # Imported late, because evalica is slow to load.
        from witbench.harness.ratings.analysis.votes import fit_bradley_terry

        if not self.played:
            return []
        items, points, _ = _joined(self.played.values())
        counts = [len(own.points) for own in self.played.values()]
        first, second = np.repeat(list(self.played), counts, axis=0).T
        known = ~np.isnan(points)
        clusters = Clusters(items[known].tolist(), [0] * int(known.sum()))
        votes = first[known], second[known], points[known]
        return fit_bradley_terry(votes, clusters, [Entry()] * self.systems)[0]

    @property
    def best_first(self) -> list[int]:
        values = [figure.value for figure in self.figures] or [0.0] * self.systems
        return sorted(range(self.systems), key=lambda n: -values[n])

    def matches(self, pair: Pair) -> int:
        return len(self.played[pair].points) if pair in self.played else 0

    def estimate(self, system: int, level: float = LEVEL) -> Estimate:
        """Give a system's figure from 0 to 100, with an interval that allows for stopping."""
        found = self.figures[system].estimate(0, 1, level / ROUNDS)
        return Estimate(100 * found.value, 100 * found.low, 100 * found.high)

    def p(self, one: int, other: int) -> float:
        """Test two systems, two-sided, allowing for stopping but not for other pairs."""
        return min(1.0, ROUNDS * (self.figures[one] - self.figures[other]).p(-1, 1))

    @cached_property
    def wins(self) -> set[tuple[int, int]]:
        """The systems that are told apart, the better first, with Holm's correction."""
        pairs = list(combinations(self.best_first, 2)) if self.figures else []
        ps = holm([self.p(*pair) for pair in pairs])
        return {pair for pair, p in zip(pairs, ps, strict=True) if p < LEVEL}

    def is_open(self, pair: Pair) -> bool:
        return self.wins.isdisjoint([pair, pair[::-1]])

    def after(self, more: Mapping[Pair, Played]) -> "Standings":
        joined = {p: _joined([self.played[p], more[p]]) for p in more if p in self.played}
        return Standings(self.systems, {**self.played, **more, **joined})


def _joined(parts: Iterable[Played]) -> Played:
    items, points, graded = zip(*parts, strict=True)
    return Played(np.concatenate(items), np.concatenate(points), sum(graded))


def default_budget(systems: int, items: int) -> int:
    """Allow under half of a round robin in both orders at 4 systems, and under a fifth at 20."""
    per_item = max(4.0, min(0.45 * systems * (systems - 1), 3.6 * systems))
    return math.floor(per_item * min(items, BUDGETED_ITEMS))


def schedule(
    start: Standings,
    lengths: Mapping[Pair, int],
    play: Play,
    budget: int,
    is_open: Callable[[Standings, Pair], bool] = Standings.is_open,
) -> Standings:
    """Play until no pair `is_open`, or the budget is spent.

    `lengths` has the pairs that may still play, each with the most matches that it can have.
    """
    standings, spent = start, 0
    for share in SPENT_BY_ROUND:
        undecided = [pair for pair in lengths if not standings.figures or is_open(standings, pair)]
        # A round that is too short for them all begins with those that have played least.
        undecided.sort(key=lambda pair: (standings.matches(pair), pair[1] - pair[0]))
        room = {
            pair: min(lengths[pair] - done, max(FIRST_MATCHES, 2 * done))
            for pair in undecided
            for done in [standings.matches(pair)]
        }
        # However small the budget, the first round must link all the systems.
        allowed = min(budget, max(round(share * budget), 2 * start.systems)) - spent
        if counts := _shared_out(allowed, room):
            done_before = {pair: standings.matches(pair) for pair in counts}
            more = play({pair: range(n, n + counts[pair]) for pair, n in done_before.items()})
            spent += sum(own.graded for own in more.values())
            standings = standings.after(more)
    return standings


def _shared_out(calls: int, room: Mapping[Pair, int]) -> dict[Pair, int]:
    """Divide calls evenly. What a pair has no room for goes to the others."""
    counts = dict.fromkeys(room, 0)
    while calls > 0 and (wanting := [pair for pair in counts if counts[pair] < room[pair]]):
        # An even number of matches has each order equally often.
        due = max(2, calls // len(wanting) // 2 * 2)
        for pair in wanting:
            more = min(due, room[pair] - counts[pair], calls)
            counts[pair] += more
            calls -= more
    return {pair: count for pair, count in counts.items() if count}
