"""How well the arena orders simulated systems, against a round robin in both orders.

    python benchmarks/arena.py
    python benchmarks/arena.py --exam MODEL    # only sit the exam, on the starter set

An output's worth is its system's mean plus normal noise with a deviation of 1, and the means are
evenly spaced. The grader picks the output of more worth with a fixed chance, whatever the gap, and
favours neither place. Both designs get the same verdicts and the same Bradley-Terry fit. The
scheduler is the product's own, at its default budget, and the arena's calls include the exam's.
"""

import argparse
from collections import Counter
from itertools import combinations, product

import numpy as np
from scipy.special import ndtri

from witbench.harness.arena.exam import default_items, sit_exam
from witbench.harness.arena.grader import Grading, opened_grader
from witbench.harness.arena.schedule import Pair, Played, Standings, default_budget, schedule
from witbench.harness.gate import graded
from witbench.harness.gate.verdicts import ALPHA

EXAM_CALLS = 100
"""About what the exam takes of a grader that is right 70% of the time. A better one takes less."""


class World:
    """Every verdict that the grader could give, drawn beforehand."""

    def __init__(self, means, items: int, accuracy: float, seed: int, failing=0.0) -> None:
        random = np.random.default_rng(seed)
        self.means = np.asarray(means, float)
        worth = self.means[:, None] + random.normal(size=(len(means), items))
        failed = random.random(worth.shape) < np.reshape(failing, (-1, 1))
        self.pairs = list(combinations(range(len(means)), 2))
        self.length, self._matches = 2 * items, {}
        for a, b in self.pairs:
            order = np.tile(random.permutation(items), 2)
            right = random.random(len(order)) < accuracy
            points = ((worth[a, order] > worth[b, order]) == right).astype(float)
            ours, theirs = failed[a, order], failed[b, order]
            forfeits = 0.5 + (theirs.astype(float) - ours) / 2
            self._matches[a, b] = order, np.where(ours | theirs, forfeits, points), ~(ours | theirs)

    def play(self, matches: dict[Pair, range]) -> dict[Pair, Played]:
        return {
            pair: Played(items[span], points[span], int(graded[span].sum()))
            for pair, numbers in matches.items()
            for items, points, graded in [self._matches[pair]]
            for span in [slice(numbers.start, numbers.stop)]
        }

    def arena(self) -> Standings:
        budget = default_budget(len(self.means), self.length // 2)
        lengths = dict.fromkeys(self.pairs, self.length)
        return schedule(Standings(len(self.means)), lengths, self.play, budget)

    def round_robin(self) -> Standings:
        return Standings(len(self.means), self.play(dict.fromkeys(self.pairs, range(self.length))))

    def in_order(self, standings: Standings) -> float:
        """Give the share of the pairs of systems that the figures put in their true order."""
        return np.mean(
            [self.means[a] > self.means[b] for a, b in combinations(standings.best_first, 2)]
        )


def calls(standings: Standings) -> int:
    return sum(own.graded for own in standings.played.values())


def ordering(systems: int, gap: float, items: int, accuracy: float, arenas: int) -> list[str]:
    found = []
    for seed in range(arenas):
        means = gap * np.random.default_rng(seed).permutation(systems)
        world = World(means, items, accuracy, seed)
        arena, full = world.arena(), world.round_robin()
        spent = (calls(arena) + EXAM_CALLS) / calls(full)
        wrong = any(means[better] < means[worse] for better, worse in arena.wins)
        found.append([world.in_order(arena), world.in_order(full), spent, wrong])
    return [f"{100 * share:.1f}%" for share in np.mean(found, axis=0)]


def false_splits(means, items: int, accuracy: float, arenas: int, failing=0.0) -> float:
    """Give the share of arenas in which any two equal systems are told apart."""
    kinds = list(zip(means, np.broadcast_to(failing, len(means)), strict=True))
    worlds = (World(means, items, accuracy, seed, failing) for seed in range(arenas))
    return np.mean([any(kinds[a] == kinds[b] for a, b in w.arena().wins) for w in worlds])


def gate_verdicts(loss: float, items: int, arenas: int) -> Counter[str]:
    """Give the share of each verdict on a candidate that wins `loss` points less than half."""
    verdicts: Counter[str] = Counter()
    for seed in range(arenas):
        # With this gap and a grader that is right 85% of the time, the candidate loses so much.
        gap = np.sqrt(2) * ndtri(0.5 + loss / 100 / 0.7)
        world = World([gap, 0], items, 0.85, seed)
        played = schedule(
            Standings(2),
            {(0, 1): world.length},
            world.play,
            graded.BUDGET - EXAM_CALLS,
            lambda so_far, _: gate_verdict(so_far) == "inconclusive",
        )
        verdicts[gate_verdict(played)] += 1 / arenas
    return verdicts


def gate_verdict(standings: Standings) -> str:
    return graded.arena_verdict(graded.arena_finding(standings, graded.MARGIN, ALPHA), ALPHA, 1)


def examine(model: str) -> None:
    with opened_grader(Grading(grader=model)) as grader:
        sat = sit_exam(grader, default_items("punchline"))
    print(*sat.controls, sep="\n")
    print("Points of entry A:", dict(Counter(sat.points_of_a)))
    print(f"Failed: {sat.failure}." if sat.failure else "Passed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=300)
    parser.add_argument("--arenas", type=int, default=200, help="for each row of equal systems")
    parser.add_argument("--orderings", type=int, default=50, help="for each row of unequal ones")
    parser.add_argument("--exam", metavar="MODEL")
    given = parser.parse_args()
    if given.exam:
        examine(given.exam)
        return
    print("systems | gap | accuracy | in order: arena | round robin | calls | any wrong claim")
    for systems, gap in [(4, 0.5), (4, 0.2), (10, 0.3), (20, 0.3), (20, 0.1)]:
        for accuracy in (0.7, 0.85):
            row = ordering(systems, gap, given.items, accuracy, given.orderings)
            print(systems, gap, accuracy, *row, sep=" | ", flush=True)
    print("\nfield | accuracy | equal systems told apart")
    fields = {
        "2 equal": ([0] * 2, 0),
        "4 equal": ([0] * 4, 0),
        "20 equal": ([0] * 20, 0),
        "4 equal pairs": ([0, 0, 0.5, 0.5, 1, 1, 1.5, 1.5], 0),
        "2 equal that fail on 30%, among 4 others": ([3, 3, 0, 1, 2, 3], [0.3, 0.3, 0, 0, 0, 0]),
    }
    for name, (means, failing) in fields.items():
        for accuracy in (0.7, 0.85):
            share = false_splits(means, given.items, accuracy, given.arenas, failing)
            print(name, accuracy, f"{100 * share:.1f}%", sep=" | ", flush=True)
    print("\ncheck: true loss | outputs a side | pass | regression | inconclusive")
    for loss, outputs in product((0, 5, 10), (300, 1200)):
        found = gate_verdicts(loss, outputs, given.arenas)
        shares = (f"{100 * found[each]:.1f}%" for each in ("pass", "regression", "inconclusive"))
        print(loss, outputs, *shares, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
