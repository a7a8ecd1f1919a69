"""The paired differences of two runs, and the outputs behind them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from witbench.harness.answers import Answer
from witbench.harness.errors import UserError
from witbench.harness.gate.profiles import Profile, measured, shared_figures
from witbench.harness.gate.reports import (
    Report,
    about,
    describe,
    labelled,
    optimised_notes,
    p_value,
    signed,
)
from witbench.harness.gate.sides import Side
from witbench.harness.measures import direction
from witbench.harness.runs.logs import Run
from witbench.harness.statistics import holm, paired
from witbench.harness.tables.plain_text import Grid

ALPHA = 0.05


@dataclass(frozen=True)
class Contrast:
    metric: str
    a: float
    b: float
    difference: float
    """B minus A."""
    low: float
    high: float
    p: float
    p_corrected: float
    better: str | None


@dataclass(frozen=True)
class Change:
    id: str
    input: str
    a: float
    b: float
    output_a: str
    output_b: str


def compare_report(a: Side, b: Side, metric: str | None, count: int) -> Report:
    found = contrasts(a.profile, b.profile)
    names = [contrast.metric for contrast in found]
    if metric and metric not in names:
        raise UserError(f"The runs do not both have `{metric}`. Choose from: {', '.join(names)}.")
    ranking = a.profile.benchmark.ranking
    metric = metric or (ranking if ranking in names else names[0])
    fell, rose = _changes(a, b, metric, count)
    notes = optimised_notes([a.profile, b.profile])
    if unpaired := sorted(a.profile.figures.keys() ^ b.profile.figures.keys()):
        notes.append(f"Only one of the runs has {', '.join(unpaired)}.")
    if not (a.run and b.run):
        notes.append("A baseline file holds no outputs, so none are shown.")
    blocks: list[str | Grid] = [f"A: {describe(a.profile)}", f"B: {describe(b.profile)}"]
    blocks += [
        _table(found),
        "↓ marks where lower is better. Intervals are 95%, each by itself. The last column goes "
        f"by p after Holm's correction for {len(found)} tests, at {ALPHA}.",
        *notes,
    ]
    for word, changes in (("worse", fell), ("better", rose)):
        if changes:
            blocks += [f"Where B is most clearly {word}, by {metric}:", _side_by_side(changes)]
    content = {
        "signature": a.profile.signature,
        "a": about(a.profile),
        "b": about(b.profile),
        "metrics": [asdict(contrast) for contrast in found],
        "changed": {"by": metric, "worse": [*map(asdict, fell)], "better": [*map(asdict, rose)]},
        "notes": notes,
    }
    return Report(a.profile.items, blocks, content)


def contrasts(a: Profile, b: Profile) -> list[Contrast]:
    pairs = {name: (a.figures[name], b.figures[name]) for name in shared_figures(a, b)}
    gaps = [paired(x.measure, y.by_item, x.by_item) for x, y in pairs.values()]
    found = []
    for (name, (x, y)), gap, p in zip(pairs.items(), gaps, holm([g.p for g in gaps]), strict=True):
        better = None if p > ALPHA else "B" if direction(name) * gap.value > 0 else "A"
        found.append(
            Contrast(name, x.value, y.value, gap.value, gap.low, gap.high, gap.p, p, better)
        )
    return found


def _changes(a: Side, b: Side, metric: str, count: int) -> tuple[list[Change], list[Change]]:
    """The items on which B lost most, and gained most."""
    if not (a.run and b.run and count):
        return [], []
    x, y = (side.profile.figures[metric] for side in (a, b))
    before, after = x.measure.aggregate(x.by_item), y.measure.aggregate(y.by_item)
    gains = np.nan_to_num(direction(metric) * (after - before))
    of_a, of_b = _worst_to_best(a.run, metric), _worst_to_best(b.run, metric)

    def changes(sign: int) -> list[Change]:
        """Of several epochs, the outputs that show the change."""
        order = np.argsort(-sign * gains, kind="stable")[:count]
        shown = [(n, of_a[n][::sign][0], of_b[n][::sign][-1]) for n in order if sign * gains[n] > 0]
        return [
            Change(old.item.id, old.item.plain, before[n], after[n], _said(old), _said(new))
            for n, old, new in shown
        ]

    return changes(-1), changes(1)


def _worst_to_best(run: Run, metric: str) -> list[list[Answer]]:
    """Each item's answers."""
    measure, scored = next(pair for pair in measured(run) if pair[0].name == metric)
    epochs, positions = sorted(set(run.epochs)), sorted({a.item.position for a in run.answers})
    answers = {(e, a.item.position): a for e, a in zip(run.epochs, run.answers, strict=True)}
    figures = [
        measure.aggregate(measure.by_item(f for f in scored.outputs if f["epoch"] == epoch))
        for epoch in epochs
    ]
    orders = np.argsort(direction(metric) * np.array(figures), axis=0, kind="stable").T
    return [
        [answers[epochs[n], position] for n in order]
        for position, order in zip(positions, orders, strict=True)
    ]


def _said(answer: Answer) -> str:
    return f"[failed: {answer.failure}]" if answer.failure else answer.text


def _table(found: Sequence[Contrast]) -> Grid:
    return [["metric", "A", "B", "B − A", "interval", "p", "corrected", "better"]] + [
        [
            labelled(c.metric),
            f"{c.a:.1f}",
            f"{c.b:.1f}",
            signed(c.difference),
            f"{signed(c.low)} to {signed(c.high)}",
            p_value(c.p),
            p_value(c.p_corrected),
            c.better or "",
        ]
        for c in found
    ]


def _side_by_side(changes: Sequence[Change]) -> Grid:
    return [["id", "input", "A", "B", "A → B"]] + [
        [c.id, c.input, c.output_a, c.output_b, f"{c.a:.0f} → {c.b:.0f}"] for c in changes
    ]
