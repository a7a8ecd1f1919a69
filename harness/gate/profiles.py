"""A run reduced to the numbers that a paired test needs, with none of its text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from witbench.harness import answers
from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError
from witbench.harness.gate.randomness import did_sample
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.measures import (
    UNSCORED,
    Array,
    Facts,
    Measure,
    known_measures,
)
from witbench.harness.runs.decoding import Settings
from witbench.harness.runs.frames import scored_measures
from witbench.harness.runs.identity import inputs_hash
from witbench.harness.runs.logs import Run, Scored, leak_note
from witbench.harness.runs.upgrades import are_read_as_before, with_new_reading
from witbench.harness.statistics import paired
from witbench.harness.text import normalise

_DECIMALS = 4
_ITEMS_FOR_NOISE = 2000


@dataclass(frozen=True)
class Figure:
    """One measure of a run, as the statistics of each item."""

    measure: Measure
    signature: str
    by_item: Array
    noise: float | None
    """The figure's sampling variance at one epoch, or None if there was only one to judge by."""

    @property
    def value(self) -> float:
        return float(self.measure.aggregate(self.by_item.sum(axis=0)))


@dataclass(frozen=True)
class Profile:
    system: str
    fingerprint: str
    optimised_against: list[str]
    benchmark: Benchmark
    signature: str
    inputs_hash: str
    """A hash of the items which, unlike the signature, is known before anything is generated."""
    epoch_hashes: list[str]
    """A hash of each epoch's outputs."""
    positions: list[int]
    sampled: bool
    figures: dict[str, Figure]
    decoding: Settings | None = None
    is_limited: bool = False
    is_read_as_before: bool = False
    """Whether its figures also pair with those of a baseline that 0.3.0 saved."""
    is_cut: bool = False
    """Whether it is a baseline file's, cut down to some of its items."""

    @property
    def epochs(self) -> int:
        return len(self.epoch_hashes)

    @property
    def samples(self) -> int:
        return self.epochs * len(self.positions)

    @property
    def items(self) -> str:
        return f"{self.benchmark.task} on {self.benchmark.data}, {len(self.positions):,} items"

    @property
    def leak(self) -> str:
        return leak_note({name: figure.value for name, figure in self.figures.items()})

    def repeats(self, other: "Profile") -> bool:
        """Tell whether the outputs are the very same, in the epochs that both have."""
        return all(a == b for a, b in zip(self.epoch_hashes, other.epoch_hashes, strict=False))

    def only(self, positions: set[int], signature: str) -> "Profile":
        """Keep the items at these positions, which have that signature.

        Their outputs were fresh or not among all the earlier ones, so they repeat more than those
        of a run with no other items. That favours a candidate, but a check passes none on a sample.
        """
        rows = [row for row, position in enumerate(self.positions) if position in positions]
        cut = {name: replace(f, by_item=f.by_item[rows]) for name, f in self.figures.items()}
        figures = {name: figure for name, figure in cut.items() if not np.isnan(figure.value)}
        return replace(
            self, signature=signature, positions=sorted(positions), figures=figures, is_cut=True
        )


def profile_of(run: Run) -> Profile:
    """Reduce a run to its figures. Epochs that all have the same outputs count as one."""
    texts: dict[int, dict[int, object]] = {epoch: {} for epoch in sorted(set(run.epochs))}
    for answer, epoch in zip(run.answers, run.epochs, strict=True):
        texts[epoch][answer.item.position] = answer.text, answer.cut_off
    items = {answer.item.position: answer.item for answer in run.answers}
    if any(len(said) < len(items) for said in texts.values()):
        raise UserError(f"{run.log} lacks some samples of an epoch. Run it again.")
    hashes = [digest(said) for said in texts.values()]
    sampled = len(set(hashes)) > 1 if len(hashes) > 1 else did_sample(run)
    epochs = list(texts) if sampled else [min(texts)]
    figures = {
        measure.name: figure_of(measure, scored, epochs, sampled=sampled)
        for measure, scored in measured(run)
    }
    return Profile(
        system=run.system.name,
        fingerprint=run.system.fingerprint,
        optimised_against=[name.partition(":")[0] for name in run.system.optimised_against],
        benchmark=run.benchmark,
        signature=run.signature,
        inputs_hash=inputs_hash(items[position] for position in sorted(items)),
        epoch_hashes=hashes[: len(epochs)],
        positions=sorted(items),
        sampled=sampled,
        figures={name: figure for name, figure in figures.items() if not np.isnan(figure.value)},
        decoding=run.decoding,
        is_limited=run.is_limited,
        is_read_as_before=are_read_as_before(run.answers),
    )


def measured(run: Run) -> Iterator[tuple[Measure, Scored]]:
    """Give the scorers' measures, and two that need no scorer, so that every task has them."""
    yield from scored_measures(run)
    outputs: list[Facts] = [
        {
            "epoch": epoch,
            "position": answer.item.position,
            "failed": bool(answer.failure),
            "key": normalise(answer.text) or answer.text or None,
        }
        for answer, epoch in zip(run.answers, run.epochs, strict=True)
    ]
    for measure in UNSCORED:
        yield measure, Scored(f"answers:{answers.VERSION}", outputs)


def check_metric(name: str) -> None:
    load_plugins()
    if name not in (known := known_measures()):
        raise UserError(f"There is no metric {name!r}. Choose from: {', '.join(known)}.")


def figure_of(measure: Measure, scored: Scored, epochs: Sequence[int], *, sampled: bool) -> Figure:
    halves = [
        measure.by_item(facts for facts in scored.outputs if facts["epoch"] in half)
        for half in (epochs[::2], epochs[1::2])
        if half
    ]
    # Rounded here, so that a run and its baseline file hold the very same numbers.
    by_item = np.round(np.sum(halves, axis=0), _DECIMALS)
    noise = _noise(measure, halves, len(epochs)) if sampled else 0.0
    return Figure(measure, scored.signature, by_item, noise)


def _noise(measure: Measure, halves: Sequence[Array], epochs: int) -> float | None:
    """Estimate the sampling variance from odd and even epochs, which differ by chance alone."""
    step = -(-len(halves[0]) // _ITEMS_FOR_NOISE)
    some = [half[::step] for half in halves]
    if epochs < 2 or any(np.isnan(measure.aggregate(half.sum(axis=0))) for half in some):
        return None
    spread = 1 / (epochs // 2) + 1 / (epochs - epochs // 2)
    return round(paired(measure, *some).error ** 2 / step / spread, _DECIMALS)


def shared_figures(a: Profile, b: Profile) -> list[str]:
    """Name the figures that both runs have, and refuse runs that cannot be paired."""
    if a.signature != b.signature:
        raise UserError(
            f"The runs have different signatures: {a.items} ({a.signature}), and {b.items} "
            f"({b.signature}). Run both with the same task, data and limit."
        )
    names = [name for name in a.figures if name in b.figures]
    for name in names:
        ours, theirs = a.figures[name].signature, b.figures[name].signature
        if a.is_read_as_before:
            theirs = with_new_reading(theirs)
        if b.is_read_as_before:
            ours = with_new_reading(ours)
        if ours != theirs:
            raise UserError(
                f"`{name}` has different signatures in the two runs: {ours}, and {theirs}. Score "
                "both alike with `inspect score`, and save a baseline file again."
            )
    return names
