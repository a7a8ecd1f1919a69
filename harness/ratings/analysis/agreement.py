"""How far raters agree, and whether each can tell a joke from a spoiled one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import StatisticsError, correlation, fmean

import krippendorff
import numpy as np

from witbench.harness.ratings.analysis.standings import Entry, sides
from witbench.harness.ratings.analysis.uncertainty import numbered
from witbench.harness.ratings.records import ANONYMOUS, Rating
from witbench.harness.ratings.scales import Scale

SPOILED = ("control/shuffled", "control/truncated", "control/echo")
MIN_CONTROLS = 3
MIN_SHARED = 5


def alpha(ratings: Sequence[Rating], scale: Scale) -> float | None:
    """Krippendorff's: nominal for votes, otherwise interval. None where it is undefined."""
    units = numbered(rating.unit for rating in ratings)
    shared = np.bincount(units)[units] > 1
    units, values = numbered(units[shared].tolist()), np.array([r.value for r in ratings])[shared]
    if len(np.unique(values)) < 2:
        return None
    counts = np.bincount(units)
    if scale.is_pairwise:
        table = np.stack([np.bincount(units, values == step) for step in scale.steps], axis=1)
        return float(krippendorff.alpha(value_counts=table, level_of_measurement="nominal"))
    # The library holds an array of items by values by values: gigabytes on a scale of 0 to 100.
    within = values - (np.bincount(units, values) / counts)[units]
    observed = np.mean(within**2 * (counts / (counts - 1))[units])
    return float(1 - observed / values.var(ddof=1))


@dataclass(frozen=True)
class Quality:
    ratings: int
    mean: float | None
    agreement: float | None
    """The correlation of their ratings with the others' mean."""
    sound: float | None
    """Their mean for the references, or without those for all that is not spoiled."""
    spoiled: float | None
    doubtful: bool
    """They like the spoiled controls at least as much."""


def rater_quality(
    ratings: Sequence[Rating], entries: Mapping[str, Entry], scale: Scale, question: str
) -> dict[str, Quality]:
    of_unit: dict[object, list[float]] = defaultdict(list)
    of_rater: dict[str, list[Rating]] = defaultdict(list)
    for rating in ratings:
        of_unit[rating.unit].append(rating.value)
        if ANONYMOUS not in rating.rater:
            of_rater[rating.rater].append(rating)
    totals = {unit: (sum(values), len(values)) for unit, values in of_unit.items()}
    unspoiled = [name for name in entries if name not in SPOILED]
    reference = [name for name in unspoiled if name == "control/reference"]
    spoiled = _values_given(entries, [name for name in entries if name in SPOILED], scale)
    sound = _values_given(entries, reference or unspoiled, scale) if spoiled else spoiled
    worst = scale.worst(question)

    def quality(rater: str, own: Sequence[Rating]) -> Quality:
        good, bad = (fmean(given[rater]) if given[rater] else None for given in (sound, spoiled))
        enough = min(len(sound[rater]), len(spoiled[rater])) >= MIN_CONTROLS
        return Quality(
            ratings=len(own),
            mean=None if scale.is_pairwise else fmean(rating.value for rating in own),
            agreement=_agreement(own, totals),
            sound=good,
            spoiled=bad,
            doubtful=enough and abs((good or 0) - worst) <= abs((bad or 0) - worst),
        )

    return {rater: quality(rater, own) for rater, own in sorted(of_rater.items())}


def _values_given(
    entries: Mapping[str, Entry], systems: Sequence[str], scale: Scale
) -> dict[str, list[float]]:
    """By rater. A vote is turned so that 1 is a win for these systems."""
    given = defaultdict(list)
    for system in systems:
        for _, rating, first in sides(system, entries[system]):
            given[rating.rater].append(
                rating.value if first or not scale.is_pairwise else 1 - rating.value
            )
    return given


def _agreement(own: Sequence[Rating], totals: Mapping[object, tuple[float, int]]) -> float | None:
    theirs, others = [], []
    for rating in own:
        total, count = totals[rating.unit]
        if count > 1:
            theirs.append(rating.value)
            others.append((total - rating.value) / (count - 1))
    try:
        return correlation(theirs, others) if len(theirs) >= MIN_SHARED else None
    except StatisticsError:
        return None
