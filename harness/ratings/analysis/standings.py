"""From the ratings of each system's outputs to its figure, and the tests between systems."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from witbench.harness.ratings.analysis.attribution import Entry, votes_between
from witbench.harness.ratings.analysis.uncertainty import LEVEL, Clusters, Figure, fewest_items
from witbench.harness.ratings.scales import Scale
from witbench.harness.statistics import Estimate, holm


@dataclass(frozen=True)
class Standing:
    estimate: Estimate
    """The mean rating; of votes, the chance of being preferred to another of the systems."""
    ratings: int
    items: int
    raters: int
    shares: dict[float, float]
    """The share of each value among the system's ratings."""
    strength: float | None = None
    """The Bradley-Terry strength. Those of all the systems sum to 1."""


@dataclass(frozen=True)
class Pair:
    better: str
    worse: str
    difference: Estimate
    p: float
    """The p-value, with Holm's correction for all the pairs."""
    more_ratings: int | None
    """How many more ratings the two need together to be told apart. None if they are level."""
    more_items: int = 0
    """How many new items those must cover, where the present ones are too few for any test."""

    @property
    def separated(self) -> bool:
        return self.p < LEVEL


def standings(
    entries: Mapping[str, Entry], scale: Scale, question: str
) -> tuple[dict[str, Standing], list[Pair]]:
    """Rank the systems that have ratings, the best first, and test every pair."""
    worst = scale.worst(question)
    entries = {name: e for name, e in entries.items() if e.outputs or e.failure_rate == 1}
    strengths: dict[str, float] = {}
    if scale.is_pairwise:
        # Imported late, because evalica is slow to load.
        from witbench.harness.ratings.analysis.votes import bradley_terry

        figures, strengths = bradley_terry(votes_between(entries), entries)
    else:
        figures = _means(entries, worst)
    order = sorted(figures, key=lambda name: (-abs(figures[name].value - worst), name))
    table = {
        name: Standing(
            estimate=figures[name].estimate(scale.low, scale.high)
            if entries[name].outputs
            else Estimate(worst, worst, worst),
            ratings=sum(len(output.ratings) for output in entries[name].outputs),
            items=len(entries[name].outputs),
            raters=len({r.person for output in entries[name].outputs for r in output.ratings}),
            shares={} if scale.is_pairwise else _shares(entries[name], worst),
            strength=strengths.get(name),
        )
        for name in order
    }
    return table, _pairs(table, figures, scale.high - scale.low)


def _means(entries: Mapping[str, Entry], worst: float) -> dict[str, Figure]:
    """Each output weighs the same, however often it was rated. A failed one counts as the worst."""
    rows = [(o.item, r.person) for e in entries.values() for o in e.outputs for r in o.ratings]
    clusters = Clusters([item for item, _ in rows], [rater for _, rater in rows])
    figures, start = {}, 0
    for number, (name, entry) in enumerate(entries.items()):
        values = np.array([r.value for output in entry.outputs for r in output.ratings])
        counts = np.array([len(output.ratings) for output in entry.outputs], dtype=int)
        weights = np.repeat(1 / counts / max(1, len(counts)), counts)
        mean, answered = float(weights @ values), 1 - entry.failure_rate
        errors = np.zeros(len(entries))
        errors[number] = entry.failure_error * (mean - worst)
        figures[name] = clusters.figure(
            round(answered * mean + entry.failure_rate * worst, 12),
            slice(start, start := start + len(values)),
            answered * weights * (values - mean),
            errors,
        )
    return figures


def _shares(entry: Entry, worst: float) -> dict[float, float]:
    shares: dict[float, float] = defaultdict(float, {worst: entry.failure_rate})
    for output in entry.outputs:
        weight = (1 - entry.failure_rate) / len(entry.outputs) / len(output.ratings)
        for rating in output.ratings:
            shares[rating.value] += weight
    return dict(shares)


def _pairs(table: Mapping[str, Standing], figures: Mapping[str, Figure], span: int) -> list[Pair]:
    names, pairs = list(combinations(table, 2)), []
    for better, worse in names:
        gap = figures[better] - figures[worse]
        growth = gap.growth_needed(-span, span, len(names))
        have = table[better].ratings + table[worse].ratings
        more = None if growth is None else max(1, math.ceil(have * (growth - 1)))
        items = max(0, fewest_items(len(names)) - gap.items) if more else 0
        pairs.append(
            Pair(better, worse, gap.estimate(-span, span), gap.p(-span, span), more, items)
        )
    return [
        replace(pair, p=p, more_ratings=0, more_items=0) if p < LEVEL else replace(pair, p=p)
        for pair, p in zip(pairs, holm([pair.p for pair in pairs]), strict=True)
    ]
