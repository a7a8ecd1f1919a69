"""How well a measure orders whole systems, which people agree on far more than on single jokes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from witbench.harness.measures import Array, Measure
from witbench.harness.statistics import Estimate
from witbench.scorers.calibration import correlation
from witbench.scorers.calibration.material import Output
from witbench.scorers.calibration.rated import Text, Unit

AGREEMENT = 0.9


@dataclass(frozen=True)
class RatedSystem:
    rating: float
    """The mean over its texts. Of votes, it is the share that it won."""
    positions: list[int]


@dataclass(frozen=True)
class SystemAgreement:
    spearman: Estimate
    resolution: float | None
    """The least gap from which on the measure has people's order at least nine times in ten."""
    pairs: int
    """How many pairs of systems are that far apart."""
    figures: dict[str, float]


def systems_of(units: Sequence[Unit], outputs: Mapping[Text, Output]) -> dict[str, RatedSystem]:
    """Group rated texts by the system that they name. Too few systems give none."""
    judged = defaultdict(list)
    for unit in units:
        mean = float(np.mean(unit.ratings))
        for text, rating in zip(unit.sides, (mean, 1 - mean), strict=False):
            if text.system:
                judged[text.system].append((rating, outputs[text].item.position))
    return {
        system: RatedSystem(float(np.mean([r for r, _ in own])), sorted({p for _, p in own}))
        for system, own in judged.items()
        if len(judged) >= correlation.MIN_TEXTS
    }


def agreement_by_system(
    measure: Measure, by_item: Array, systems: Mapping[str, RatedSystem]
) -> SystemAgreement | None:
    if not systems:
        return None
    sums = [by_item[system.positions].sum(axis=0) for system in systems.values()]
    return agreement_of(measure.aggregate(np.array(sums)), systems, measure.direction)


def agreement_of(
    figures: Array, systems: Mapping[str, RatedSystem], direction: int = 1
) -> SystemAgreement | None:
    """Set the systems' figures, in their order, against people's ratings of them."""
    people = np.array([system.rating for system in systems.values()])
    if (spearman := correlation.with_the_mean(figures, people[:, None].tolist())) is None:
        return None
    gap, pairs = resolution(direction * figures, people)
    return SystemAgreement(spearman, gap, pairs, dict(zip(systems, figures.tolist(), strict=True)))


def resolution(figures: Array, people: Array) -> tuple[float | None, int]:
    """Find the least gap at which, and at every wider one, enough pairs are in people's order."""
    first, second = np.triu_indices(len(figures), 1)
    gaps = (figures[first] - figures[second]).round(9)
    agrees = gaps * (people[first] - people[second]) > 0
    found: tuple[float | None, int] = None, 0
    for gap in np.unique(np.abs(gaps[np.abs(gaps) > 0]))[::-1]:
        as_wide = np.abs(gaps) >= gap
        if agrees[as_wide].mean() < AGREEMENT:
            break
        found = float(gap), int(as_wide.sum())
    return found
