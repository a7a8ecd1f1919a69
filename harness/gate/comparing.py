"""The paired differences of two runs, and the outputs behind them."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, replace
from typing import Any

import pandas as pd

from witbench.harness.arena.grader import ARENA, Grader
from witbench.harness.arena.rendering import arena_blocks
from witbench.harness.arena.schedule import Standings
from witbench.harness.errors import UserError
from witbench.harness.gate.graded import BASELINE, CANDIDATE, EVEN, arena_notes, hold_duel
from witbench.harness.gate.profiles import Profile, measured, shared_figures
from witbench.harness.gate.reports import (
    about,
    caveats,
    describe,
    labelled,
    p_value,
    signed,
)
from witbench.harness.gate.sides import Side
from witbench.harness.measures import direction
from witbench.harness.runs.frames import run_frame
from witbench.harness.runs.logs import Run
from witbench.harness.runs.systems import prompt_notes
from witbench.harness.statistics import holm, paired
from witbench.harness.tables.writing import Block, Report, table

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
    p_corrected: float = 1.0
    better: str | None = None


def compare_report(
    a: Side, b: Side, metric: str | None, count: int, grader: Grader | None = None
) -> Report:
    found = contrasts(a.profile, b.profile)
    names = [contrast.metric for contrast in found]
    if metric and metric not in names:
        raise UserError(f"The runs do not both have `{metric}`. Choose from: {', '.join(names)}.")
    ranking = a.profile.benchmark.ranking
    metric = metric or (ranking if ranking in names else names[0])
    changed = _changes(a, b, metric, count)
    notes, arena = list(caveats([a.profile, b.profile])), None
    if grader:
        # It plays on until its p would stand the strictest step of Holm's correction.
        level = ALPHA / (len(found) + 1)
        arena = hold_duel(grader, a, b, lambda so_far: so_far.p(BASELINE, CANDIDATE) <= level)
        found = _corrected([_of_arena(arena.standings), *found])
        notes += arena_notes(grader, [a, b])
    if unpaired := sorted(a.profile.figures.keys() ^ b.profile.figures.keys()):
        notes.append(f"Only one of the runs has {', '.join(unpaired)}.")
    if not (a.run and b.run):
        notes.append("A baseline file holds no outputs, so none are shown.")
    else:
        notes += prompt_notes({"A": a.run.system, "B": b.run.system})
    blocks: list[Block] = [f"A: {describe(a.profile)}", f"B: {describe(b.profile)}"]
    blocks += [
        table(map(_cells, found)),
        "↓ marks where lower is better. Intervals are 95%, each by itself. The last column goes "
        f"by p after Holm's correction for {len(found)} tests, at {ALPHA}.",
        *notes,
        *(arena_blocks(arena.report, head_to_head=False) if arena else []),
    ]
    for word, changes in changed.items():
        if changes:
            blocks.append(f"Where B is most clearly {word}, by {metric}:")
            blocks.append(table(map(_side_by_side, changes), ["id", "input", "A", "B", "A → B"]))
    content = {
        "signature": a.profile.signature,
        "a": about(a.profile),
        "b": about(b.profile),
        "metrics": [asdict(contrast) for contrast in found],
        "changed": {"by": metric, **changed},
        "notes": notes,
        "arena": asdict(arena.report) if arena else None,
    }
    return Report(a.profile.items, blocks, content)


def contrasts(a: Profile, b: Profile) -> list[Contrast]:
    pairs = {name: (a.figures[name], b.figures[name]) for name in shared_figures(a, b)}
    gaps = [paired(x.measure, y.by_item, x.by_item) for x, y in pairs.values()]
    return _corrected(
        [
            Contrast(name, x.value, y.value, gap.value, gap.low, gap.high, gap.p)
            for (name, (x, y)), gap in zip(pairs.items(), gaps, strict=True)
        ]
    )


def _of_arena(standings: Standings) -> Contrast:
    value, low, high = astuple(standings.estimate(CANDIDATE))
    p = standings.p(BASELINE, CANDIDATE)
    return Contrast(ARENA, EVEN, value, value - EVEN, low - EVEN, high - EVEN, p)


def _corrected(family: Sequence[Contrast]) -> list[Contrast]:
    found = []
    for each, p in zip(family, holm([each.p for each in family]), strict=True):
        better = None if p > ALPHA else "B" if direction(each.metric) * each.difference > 0 else "A"
        found.append(replace(each, p_corrected=p, better=better))
    return found


def _changes(a: Side, b: Side, metric: str, count: int) -> dict[str, list[dict[Any, Any]]]:
    """The items on which B lost most, and those on which it gained most."""
    if not (a.run and b.run and count):
        return {"worse": [], "better": []}
    x, y = (side.profile.figures[metric] for side in (a, b))
    old, new = _extremes(a.run, metric), _extremes(b.run, metric)
    items = old[["id", "input"]].assign(a=x.measure.aggregate(x.by_item))
    items["b"] = y.measure.aggregate(y.by_item)
    gains = direction(metric) * (items.b - items.a)

    def largest(gaps: pd.Series, of_a: pd.Series, of_b: pd.Series) -> list[dict[Any, Any]]:
        chosen = gaps[gaps > 0].sort_values(ascending=False, kind="stable").index[:count]
        return items.assign(output_a=of_a, output_b=of_b).loc[chosen].to_dict("records")

    # Of several epochs, these are the outputs that show the change.
    return {
        "worse": largest(-gains, old.best, new.worst),
        "better": largest(gains, old.worst, new.best),
    }


def _extremes(run: Run, metric: str) -> pd.DataFrame:
    """Each item's worst output and its best."""
    outputs = run_frame(run, [pair for pair in measured(run) if pair[0].name == metric])
    outputs.loc[outputs.failure != "", "output"] = "[failed: " + outputs.failure + "]"
    ordered = outputs.sort_values(metric, ascending=direction(metric) > 0, kind="stable")
    texts = {"worst": ("output", "first"), "best": ("output", "last")}
    return ordered.groupby("position").agg(id=("id", "first"), input=("prompt", "first"), **texts)


def _cells(c: Contrast) -> dict[str, str | None]:
    return {
        "metric": labelled(c.metric),
        "A": f"{c.a:.1f}",
        "B": f"{c.b:.1f}",
        "B − A": signed(c.difference),
        "interval": f"{signed(c.low)} to {signed(c.high)}",
        "p": p_value(c.p),
        "corrected": p_value(c.p_corrected),
        "better": c.better,
    }


def _side_by_side(c: dict[str, Any]) -> list[str]:
    return [c["id"], c["input"], c["output_a"], c["output_b"], f"{c['a']:.0f} → {c['b']:.0f}"]
