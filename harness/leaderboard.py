"""Runs on the same items, side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from witbench.harness.measures import MEASURES
from witbench.harness.runs import Run
from witbench.harness.statistics import Estimate, estimate
from witbench.harness.systems import System

LEAKED_PERCENT = 2
"""A checkpoint that was trained on more of the items than this gets no rank."""


@dataclass(frozen=True)
class Column:
    name: str
    scorer: str
    signature: str


@dataclass
class Row:
    system: str
    fingerprint: str
    control: bool
    n: int
    failures: dict[str, int]
    tokens: int
    characters: int
    figures: dict[str, Estimate]
    optimised: list[str]
    """The columns whose scorer the system was optimised against."""
    rank: int | None = None
    note: str = ""


@dataclass(frozen=True)
class Board:
    task: str
    data: str
    items: int
    signature: str
    ranking: str
    beside: list[str]
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


def group_runs(runs: Iterable[Run]) -> list[list[Run]]:
    """By task and items, the latest first, with only the latest run of each system."""
    groups: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: (bool(run.scores), run.created), reverse=True):
        groups[run.signature].setdefault(run.system.fingerprint, run)
    ordered = [list(group.values()) for group in groups.values()]
    return sorted(ordered, key=lambda group: (group[0].benchmark.data, group[0].signature))


def build_board(runs: Sequence[Run], notes: Sequence[str] = ()) -> Board:
    """`runs` is one of `group_runs`."""
    benchmark = runs[0].benchmark
    columns: dict[Column, None] = {}
    suffixes = _suffixes(runs)
    names = Counter(run.system.name for run in runs)
    rows = []
    for run in runs:
        figures = _figures(run, suffixes)
        columns |= dict.fromkeys(figures)
        system = run.system
        rows.append(
            Row(
                system=system.name + f" @{system.fingerprint[:6]}" * (names[system.name] > 1),
                fingerprint=system.fingerprint,
                control=system.is_control,
                n=run.samples,
                failures=dict(run.failures),
                tokens=run.tokens,
                characters=run.characters,
                figures={column.name: figure for column, figure in figures.items()},
                optimised=[c.name for c in figures if _was_optimised(system, c)],
            )
        )
    remarks = {f"{run.system.model}: {run.system.note}": None for run in runs if run.system.note}
    return Board(
        task=benchmark.task,
        data=benchmark.data,
        items=len(runs[0].item_ids),
        signature=runs[0].signature,
        ranking=benchmark.ranking,
        beside=[name for name in benchmark.beside if any(c.name == name for c in columns)],
        columns=list(columns),
        rows=_ranked(rows, benchmark.ranking),
        notes=[note for note in (benchmark.note, *notes, *remarks) if note],
    )


def _suffixes(runs: Sequence[Run]) -> dict[str, str]:
    """By signature. A scorer's latest gets the plain column names, and others a number."""
    signatures: dict[str, list[str]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.system.is_control):
        for scorer, scored in run.scores.items():
            signatures[scorer].append(scored.signature)
    return {
        signature: f" [{number}]" if number > 1 else ""
        for seen in signatures.values()
        for number, signature in enumerate(dict.fromkeys(seen), start=1)
    }


def _figures(run: Run, suffixes: dict[str, str]) -> dict[Column, Estimate]:
    return {
        Column(measure.name + suffixes[scored.signature], scorer, scored.signature): figure
        for scorer, scored in run.scores.items()
        for measure in MEASURES[scorer]
        if (figure := estimate(measure, measure.by_item(scored.outputs)))
    }


def _was_optimised(system: System, column: Column) -> bool:
    targets = [target.partition(":") for target in system.optimised_against]
    return any(
        name == column.scorer and weights in column.signature for name, _, weights in targets
    )


def _ranked(rows: list[Row], ranking: str) -> list[Row]:
    """Controls stand among the systems, where their score puts them, but take no rank."""
    if not any(ranking in row.figures for row in rows):
        return sorted(rows, key=lambda row: (row.control, row.system))
    contenders = []
    for row in rows:
        leaked = row.figures.get("trained_on_item")
        if ranking not in row.figures:
            row.note = f"no comparable `{ranking}`; rescore it with `inspect score`"
        elif ranking in row.optimised:
            row.note = f"optimised against `{ranking}`"
        elif leaked and leaked.value > LEAKED_PERCENT:
            row.note = f"trained on {leaked.value:.0f}% of these items"
        elif not row.control:
            contenders.append(row)
    for row in contenders:
        score = row.figures[ranking].value
        row.rank = 1 + sum(other.figures[ranking].value > score for other in contenders)
    return sorted(
        rows,
        key=lambda row: (-row.figures[ranking].value if ranking in row.figures else 1, row.system),
    )
