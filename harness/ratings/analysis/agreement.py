"""How far raters agree, and whether each can tell a joke from a spoiled one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import krippendorff
import pandas as pd

from witbench.harness.ratings.analysis.attribution import Entry, sides
from witbench.harness.ratings.analysis.uncertainty import numbered
from witbench.harness.ratings.records import ANONYMOUS, Rating
from witbench.harness.ratings.scales import Scale

REFERENCE = "control/reference"
SPOILED = ("control/shuffled", "control/truncated", "control/echo")
MIN_CONTROLS = 3
MIN_SHARED = 5


def _table(ratings: Sequence[Rating]) -> pd.DataFrame:
    table = pd.DataFrame([(r.rater, r.value) for r in ratings], columns=["rater", "value"])
    return table.assign(unit=numbered(rating.unit for rating in ratings))


def alpha(ratings: Sequence[Rating], scale: Scale) -> float | None:
    """Compute Krippendorff's alpha, nominal for votes and else interval, if it is defined."""
    table = _table(ratings)
    shared = table[table["unit"].duplicated(keep=False)]
    if shared["value"].nunique() < 2:
        return None
    if scale.is_pairwise:
        counts = shared.groupby(["unit", "value"]).size().unstack(fill_value=0).to_numpy()
        return float(krippendorff.alpha(value_counts=counts, level_of_measurement="nominal"))
    # The library holds an array of items by values by values: gigabytes on a scale of 0 to 100.
    within = shared.groupby("unit")["value"].transform("var")
    return float(1 - within.mean() / shared["value"].to_numpy().var(ddof=1))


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
    """Whether they like the spoiled controls at least as much as the sound texts."""


def rater_quality(
    ratings: Sequence[Rating], entries: Mapping[str, Entry], scale: Scale, question: str
) -> dict[str, Quality]:
    """Describe each named rater, in order of name."""
    table = _table(ratings)
    of_unit = table.groupby("unit")["value"]
    table["others"] = (of_unit.transform("sum") - table["value"]) / (of_unit.transform("size") - 1)
    raters = table[~table["rater"].str.contains(ANONYMOUS, regex=False)].groupby("rater")
    spoiled = [name for name in entries if name in SPOILED]
    sound = [REFERENCE] if REFERENCE in entries else [n for n in entries if n not in SPOILED]
    good, bad = (_given_to(names, entries, scale) for names in (sound if spoiled else [], spoiled))
    worst, found = scale.worst(question), {}
    for rater, own in raters:
        (good_mean, good_count), (bad_mean, bad_count) = (
            means.get(rater, (None, 0)) for means in (good, bad)
        )
        agreement = own[["value", "others"]].corr(min_periods=MIN_SHARED).to_numpy()[0, 1]
        found[str(rater)] = Quality(
            ratings=len(own),
            mean=None if scale.is_pairwise else float(own["value"].mean()),
            agreement=None if pd.isna(agreement) else float(agreement),
            sound=good_mean,
            spoiled=bad_mean,
            doubtful=min(good_count, bad_count) >= MIN_CONTROLS
            and abs((good_mean or 0) - worst) <= abs((bad_mean or 0) - worst),
        )
    return found


def _given_to(
    systems: Sequence[str], entries: Mapping[str, Entry], scale: Scale
) -> dict[object, tuple[float, int]]:
    """Give each rater's mean and count for these systems. A vote is 1 where they won."""
    given = [
        (rating.rater, rating.value if first or not scale.is_pairwise else 1 - rating.value)
        for system in systems
        for _, rating, first in sides(system, entries[system])
    ]
    means = pd.DataFrame(given, columns=["rater", "value"]).groupby("rater")["value"]
    return {rater: (mean, n) for rater, mean, n in means.agg(["mean", "size"]).itertuples()}
