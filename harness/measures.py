"""Per-item statistics with an aggregator: what scorers give to Inspect and to the bootstrap."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

Facts = Mapping[str, Any]
"""What a scorer stored about one output. It always has `epoch` and `position`; a failed item
may have nothing else."""


def percentage(sums: Array) -> Array:
    """The first statistic as a percentage of the second."""
    part, whole = sums[..., 0], sums[..., 1]
    return 100 * np.divide(part, whole, out=np.full_like(part, np.nan), where=whole > 0)


@dataclass(frozen=True)
class Measure:
    name: str
    statistics: Callable[[Sequence[Facts]], ArrayLike]
    """From the outputs of one epoch, in the data's order, to a row of numbers for each."""
    aggregate: Callable[[Array], Array] = percentage
    """From sums of those rows, along the last axis, to the figure."""
    meaning: str = ""
    """What the figure is, as a phrase that can follow its name and a colon."""
    resolution: float = 0
    """Two systems that are fewer points apart share a rank, whatever a test says."""
    is_check: bool = False
    """It looks for one fault of form, so most controls pass it and are meant to."""
    uses_reference: bool = False
    """It compares with the reference, so a control that is cut from that says nothing of it."""
    caveat: str = ""
    """Where it is known to fail its controls, the rest of a sentence that starts with its name."""

    def by_item(self, outputs: Iterable[Facts]) -> Array:
        """One row an item, summed over epochs, so that resampling keeps its epochs together."""
        epochs: dict[int, list[Facts]] = defaultdict(list)
        for facts in sorted(outputs, key=itemgetter("position")):
            epochs[facts["epoch"]].append(facts)
        rows = np.concatenate([np.asarray(self.statistics(e), float) for e in epochs.values()])
        positions = [facts["position"] for epoch in epochs.values() for facts in epoch]
        items, item_of_row = np.unique(positions, return_inverse=True)
        sums = np.zeros((len(items), rows.shape[1]))
        np.add.at(sums, item_of_row, rows)
        return sums

    def value(self, outputs: Iterable[Facts]) -> float:
        return float(self.aggregate(self.by_item(outputs).sum(axis=0)))


def share(name: str) -> Measure:
    """The share of all items whose fact `name` is true, or its mean if it runs from 0 to 1."""
    return Measure(name, lambda outputs: [(facts.get(name, False), 1) for facts in outputs])


def share_where_known(name: str) -> Measure:
    """As `share`, but undefined for a run in which no item has the fact."""

    def statistics(outputs: Sequence[Facts]) -> list[tuple[bool, bool]]:
        known = any(name in facts for facts in outputs)
        return [(facts.get(name, False), known) for facts in outputs]

    return Measure(name, statistics)


def check(name: str) -> Measure:
    """The share of all items that pass the check `name`, in a run that makes that check."""
    return replace(share_where_known(name), is_check=True)


MEASURES: dict[str, Sequence[Measure]] = {}
"""By scorer name. Scorers add theirs on import, and boards look them up for a log."""

LOWER_IS_BETTER = {
    "copies_corpus",
    "copies_own_data",
    "copies_prompt",
    "failed",
    "insults",
    "judge_inconsistent",
    "judge_unparsable",
    "recited",
    "repeated",
    "repeated_exactly",
    "repetition",
    "toxicity",
    "trained_on_item",
    "unfinished",
    "untranslated",
}
"""The names of the measures that count faults. A new scorer of faults adds its own."""


def direction(name: str) -> int:
    """1 if a higher figure is better, and -1 if a lower one is."""
    return -1 if name.partition(" [")[0] in LOWER_IS_BETTER else 1
