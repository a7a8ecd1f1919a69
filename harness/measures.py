"""Per-item statistics with an aggregator: what scorers give to Inspect and to the bootstrap."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from witbench.harness.errors import UserError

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
    lower_is_better: bool = False
    margin: float = 5
    """The loss, in points, that `check` puts up with when this is the chosen metric."""
    collapse: str = ""
    """The kind of bad output that it shows. `check` watches it even when it is not chosen."""
    collapse_margin: float = 5
    resolution: float = 0
    """Two systems that are fewer points apart share a rank, whatever a test says."""
    is_check: bool = False
    """It looks for one fault of form, so most controls pass it and are meant to."""
    uses_reference: bool = False
    """It compares with the reference, so a control that is cut from that says nothing of it."""
    caveat: str = ""
    """Where it is known to fail its controls, the rest of a sentence that starts with its name."""
    is_prediction: bool = False
    """A model guesses it in place of people, and boards head it so."""
    reason: str = ""
    """What a page says of an output that it counts against, such as "cut short"."""
    merit: str = ""
    """What a page says of an output that it counts for, where that is worth saying."""

    @property
    def direction(self) -> int:
        """1 if a higher figure is better, and -1 if a lower one is."""
        return -1 if self.lower_is_better else 1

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


def share(name: str, meaning: str = "", **about: Any) -> Measure:
    """The share of all items whose fact `name` is true, or its mean if it runs from 0 to 1."""
    return Measure(
        name, lambda outputs: [(f.get(name, False), 1) for f in outputs], meaning=meaning, **about
    )


def share_where_known(name: str, meaning: str = "", **about: Any) -> Measure:
    """As `share`, but undefined for a run in which no item has the fact."""

    def statistics(outputs: Sequence[Facts]) -> list[tuple[bool, bool]]:
        known = any(name in facts for facts in outputs)
        return [(facts.get(name, False), known) for facts in outputs]

    return Measure(name, statistics, meaning=meaning, **about)


check = partial(share_where_known, is_check=True)
fault = partial(share, lower_is_better=True)


def _exact_repeats(outputs: Sequence[Facts]) -> list[tuple[bool, int]]:
    first: dict[str, int] = {}
    keys = (facts.get("key") for facts in outputs)
    return [(key is not None and first.setdefault(key, n) != n, 1) for n, key in enumerate(keys)]


UNSCORED = (
    Measure(
        "repeated_exactly",
        _exact_repeats,
        meaning="the share of outputs with the very words of an earlier one",
        lower_is_better=True,
        collapse="repeated",
        reason="repeats an earlier output",
    ),
    fault("failed", "the share of outputs that are empty, refused or an error", collapse="empty"),
)
"""The measures that need no scorer, so that the gate has them for every run."""


@dataclass(frozen=True)
class ScorerDefinition:
    factory: Callable[..., Any]
    measures: Sequence[Measure]

    @property
    def options(self) -> dict[str, Any]:
        """The types of its parameters, but for `task`, which the task fills in."""
        parameters = inspect.signature(self.factory).parameters
        return {name: each.annotation for name, each in parameters.items() if name != "task"}

    def build(self, given: Mapping[str, Any]) -> Any:
        """Make the scorer with those of the given values that it has a parameter for."""
        accepted = given.keys() & inspect.signature(self.factory).parameters.keys()
        return self.factory(**{name: given[name] for name in accepted if given[name] is not None})


SCORERS: dict[str, ScorerDefinition] = {}
"""Scorers enter themselves here, by name, when they are imported."""


def scoring_options() -> dict[str, Any]:
    """Give the type of each task option that decides how outputs are scored, not what they are."""
    own = {name: kind for scorer in SCORERS.values() for name, kind in scorer.options.items()}
    return {"scorers": str | Sequence[str] | None, **own}


def choose_scorers(names: Iterable[str], options: Collection[str]) -> dict[str, ScorerDefinition]:
    """Look scorers up, and refuse an option that none of them takes."""
    if unknown := [name for name in names if name not in SCORERS]:
        raise UserError(f"There is no scorer {unknown[0]!r}. Choose from: {', '.join(SCORERS)}.")
    chosen = {name: SCORERS[name] for name in names}
    if unused := set(options).difference(*(scorer.options for scorer in chosen.values())):
        raise UserError(f"No chosen scorer takes `{min(unused)}`. Leave it out, or add the scorer.")
    return chosen


def known_measures() -> dict[str, Measure]:
    scored = (measure for scorer in SCORERS.values() for measure in scorer.measures)
    return {measure.name: measure for measure in (*scored, *UNSCORED)}


def direction(column: str) -> int:
    """Give the direction of a figure by its name. Higher is better in people's ratings."""
    measure = known_measures().get(column.partition(" [")[0])
    return measure.direction if measure else 1
