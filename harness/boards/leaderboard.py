"""Runs on the same items, side by side."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from witbench.harness.boards.controls import REFERENCE, spoiled_controls, why_it_fails
from witbench.harness.boards.ranks import (
    Wins,
    beats,
    possible_places,
    shared_ranks,
    significant_wins,
)
from witbench.harness.measures import SCORERS, Array, Measure, direction
from witbench.harness.ratings.analysis.board import RatedColumn, rated
from witbench.harness.ratings.scales import FUNNINESS, SUCCESSFUL
from witbench.harness.runs.logs import Run
from witbench.harness.runs.systems import System
from witbench.harness.statistics import Estimate, estimate

LEAKED_PERCENT = 2
"""A checkpoint that was trained on more of the items than this gets no rank."""
PEOPLE = "human ratings"
"""Stands for the scorer in a column of stored ratings."""


@dataclass(frozen=True)
class Column:
    name: str
    scorer: str
    signature: str
    scale: tuple[int, int] = (0, 100)


@dataclass
class Row:
    system: str
    fingerprint: str
    control: bool
    n: int
    failures: dict[str, int]
    tokens: int
    characters: int
    seconds: float
    dollars: float | None
    figures: dict[str, Estimate]
    optimised: list[str]
    """The columns whose scorer the system was optimised against."""
    rated: dict[str, dict[str, int]] = field(default_factory=dict)
    """By column of ratings: how many ratings, outputs and raters its figure rests on."""
    rank: int | None = None
    places: tuple[int, int] | None = None
    """The best and the worst that it may hold."""
    note: str = ""
    """Why it has no rank."""
    caution: str = ""
    """Why its rank may flatter it."""
    lost: bool | None = None
    """Of a spoiled control: whether the references beat it, or without them some system does."""
    no_better_than: list[str] | None = None
    """Of a system: the spoiled controls that it is not shown to beat."""


@dataclass(frozen=True)
class NotRun:
    system: str
    reason: str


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
    not_run: list[NotRun] = field(default_factory=list)
    evidence: str = ""
    """A sentence that says what decides the ranks."""
    failing: dict[str, str] = field(default_factory=dict)
    """By column, how it fails its controls."""

    @property
    def leading(self) -> list[Column]:
        """The ranking column, if there is one, and those beside it."""
        by_name = {column.name: column for column in self.columns}
        return [by_name[name] for name in (self.ranking, *self.beside) if name in by_name]

    @property
    def is_ranked_by_people(self) -> bool:
        return any(c.name == self.ranking and c.scorer == PEOPLE for c in self.columns)


def build_board(
    runs: Sequence[Run],
    notes: Sequence[str] = (),
    not_run: Sequence[NotRun] = (),
    rank_by: str | None = None,
) -> Board:
    """`runs` is one of `group_runs`. `rank_by` decides the ranks if the board has such a figure."""
    benchmark, suffixes = runs[0].benchmark, _suffixes(runs)
    names = Counter(run.system.name for run in runs)
    measured = [_measured(run, suffixes) for run in runs]
    rows = [_row(run, own, names) for run, own in zip(runs, measured, strict=True)]
    eligible = [row.fingerprint for row in rows if not row.control and not row.note]
    ratings = rated({run.system.fingerprint: run.answers for run in runs}, eligible)
    columns = [_rated_column(each, rows) for each in ratings]
    columns += dict.fromkeys(column for own in measured for column in own)
    present = {column.name for column in columns}
    by_column = _by_column(rows, measured)
    failing = {name: why for name, own in by_column.items() if (why := _why_it_fails(own))}

    usual = next((each.name for each in ratings if each.ranks), benchmark.ranking)
    ranking = rank_by if rank_by in present else usual
    deciding = next((each for each in ratings if each.name == ranking), None)
    if deciding:
        standing = _by_people(deciding, rows)
    else:
        objection = "" if ranking == rank_by else failing.get(ranking, "")
        standing = _by_measure(ranking, rows, by_column.get(ranking, {}), objection)
    overall = [each.name for each in ratings if each.question in (FUNNINESS, SUCCESSFUL)]
    beside = dict.fromkeys([benchmark.ranking, *benchmark.beside, *overall])
    remarks = {f"{run.system.model}: {run.system.note}": None for run in runs if run.system.note}
    unused = _RATED_IN_PART if overall and eligible and usual == benchmark.ranking else ""
    return Board(
        task=benchmark.task,
        data=benchmark.data,
        items=len(runs[0].item_ids),
        signature=runs[0].signature,
        ranking=ranking,
        beside=[name for name in beside if name in present - {ranking}],
        columns=columns,
        rows=_ranked(rows, ranking, standing.wins),
        notes=[note for note in (standing.note, unused, benchmark.note, *notes, *remarks) if note],
        not_run=list(not_run),
        evidence=standing.evidence,
        failing=failing,
    )


_RATED_IN_PART = "Human ratings will decide the ranks once every system has them."
_NAME_ANOTHER = "`--rank-by` names a figure to rank by."
_TOO_CLOSE = (
    "Some systems share a rank though a paired test separates them: `{name}` agrees with people "
    "nine times in ten only at gaps of {gap:g} points or more. To order them, have people vote: "
    "`witbench ratings serve --scale pairwise`."
)


@dataclass(frozen=True)
class _Measured:
    measure: Measure
    by_item: Array
    figure: Estimate


@dataclass(frozen=True)
class _Standing:
    evidence: str
    wins: Wins | None
    """None if no ranks are to be given."""
    note: str = ""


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


def _measured(run: Run, suffixes: dict[str, str]) -> dict[Column, _Measured]:
    found = {}
    for scorer, scored in run.scores.items():
        for measure in SCORERS[scorer].measures:
            by_item = measure.by_item(scored.outputs)
            if figure := estimate(measure, by_item):
                column = Column(measure.name + suffixes[scored.signature], scorer, scored.signature)
                found[column] = _Measured(measure, by_item, figure)
    return found


def _row(run: Run, measured: dict[Column, _Measured], names: Counter[str]) -> Row:
    system, figures = run.system, {column.name: own.figure for column, own in measured.items()}
    leaked = figures["trained_on_item"].value if "trained_on_item" in figures else 0
    return Row(
        system=system.name + f" @{system.fingerprint[:6]}" * (names[system.name] > 1),
        fingerprint=system.fingerprint,
        control=system.is_control,
        n=run.samples,
        failures=dict(run.failures),
        tokens=run.tokens,
        characters=run.characters,
        seconds=run.seconds,
        dollars=run.dollars,
        figures=figures,
        optimised=[column.name for column in measured if _was_optimised(system, column)],
        note=f"trained on {leaked:.0f}% of these items" if leaked > LEAKED_PERCENT else "",
    )


def _was_optimised(system: System, column: Column) -> bool:
    targets = [target.partition(":") for target in system.optimised_against]
    return any(
        name == column.scorer and weights in column.signature for name, _, weights in targets
    )


def _rated_column(ratings: RatedColumn, rows: Sequence[Row]) -> Column:
    """Puts its figures in the rows."""
    for row in rows:
        if own := ratings.systems.get(row.fingerprint):
            row.figures[ratings.name] = own.estimate
            counts = {"ratings": own.ratings, "outputs": own.items, "raters": own.raters}
            row.rated[ratings.name] = counts
    return Column(ratings.name, PEOPLE, ratings.signature, (ratings.scale.low, ratings.scale.high))


def _by_column(
    rows: Sequence[Row], measured: Sequence[dict[Column, _Measured]]
) -> dict[str, dict[str, _Measured]]:
    """By the name of a column, and then by that of a row."""
    found: dict[str, dict[str, _Measured]] = defaultdict(dict)
    for row, columns in zip(rows, measured, strict=True):
        for column, own in columns.items():
            found[column.name][row.system] = own
    return dict(found)


def _why_it_fails(column: dict[str, _Measured]) -> str:
    measure = next(iter(column.values())).measure
    return why_it_fails(measure, {system: own.figure.value for system, own in column.items()})


def _by_people(ratings: RatedColumn, rows: Sequence[Row]) -> _Standing:
    wins = {(pair.better, pair.worse) for pair in ratings.pairs if pair.separated}
    rated_rows = {row.system: row for row in rows if ratings.name in row.figures}
    _hold_against_controls(rated_rows, None, lambda a, b: (a.fingerprint, b.fingerprint) in wins)
    return _Standing(f"Ranked by people's ratings: `{ratings.name}`.", wins)


def _by_measure(
    ranking: str, rows: Sequence[Row], column: dict[str, _Measured], objection: str
) -> _Standing:
    """`objection` says how the figure fails its controls, if that is to keep it from ranking."""
    if not column:
        return _Standing(f"Nothing is ranked: no run has `{ranking}`. {_NAME_ANOTHER}", None)
    measure = next(iter(column.values())).measure
    scored = {row.system: row for row in rows if row.system in column}
    _hold_against_controls(
        scored,
        measure,
        lambda a, b: beats(measure, column[a.system].by_item, column[b.system].by_item),
    )
    if objection:
        return _Standing(f"Nothing is ranked. {objection} {_NAME_ANOTHER}", None)
    _caution_against_gaming(ranking, rows)
    contenders = {
        row.fingerprint: column[system]
        for system, row in scored.items()
        if not row.control and not _why_unranked(row, ranking)
    }
    tested = significant_wins(measure, {system: own.by_item for system, own in contenders.items()})
    wins = {
        (better, worse)
        for better, worse in tested
        if round(abs(contenders[better].figure.value - contenders[worse].figure.value), 6)
        >= measure.resolution
    }
    evidence = f"Ranked by `{ranking}`" + f": {measure.meaning}" * bool(measure.meaning)
    evidence += ". Lower is better." if measure.lower_is_better else "."
    note = _TOO_CLOSE.format(name=ranking, gap=measure.resolution) if wins != tested else ""
    return _Standing(evidence, wins, note)


def _hold_against_controls(
    rows: dict[str, Row], measure: Measure | None, is_better: Callable[[Row, Row], bool]
) -> None:
    """Fill in `lost` and `no_better_than` of the rows that have the ranking figure."""
    spoiled = [rows[name] for name in spoiled_controls(measure, rows)]
    systems = [row for row in rows.values() if not row.control]
    standards = [rows[REFERENCE]] if REFERENCE in rows else systems
    for control in spoiled:
        control.lost = any(is_better(standard, control) for standard in standards)
    for row in systems if spoiled else ():
        row.no_better_than = [each.system for each in spoiled if not is_better(row, each)]


def _caution_against_gaming(ranking: str, rows: Sequence[Row]) -> None:
    """Scorers share blind spots, so a gain against one can pass for a gain on another."""
    scored = [row for row in rows if ranking in row.figures]
    references = (row for row in scored if row.system == REFERENCE)
    bar = next((row.figures[ranking].value for row in references), math.inf)
    for row in scored:
        above = direction(ranking) > 0 and row.figures[ranking].value > bar
        if row.optimised and above and not _why_unranked(row, ranking):
            row.caution = (
                f"May be gaming {ranking}: it beats the references, and was optimised against "
                f"another judge, {row.optimised[0]}."
            )


def _why_unranked(row: Row, ranking: str) -> str:
    if row.control or row.note:
        return row.note
    if ranking not in row.figures:
        return f"no comparable `{ranking}`; rescore it with `inspect score`"
    return f"optimised against `{ranking}`" if ranking in row.optimised else ""


def _ranked(rows: Sequence[Row], ranking: str, wins: Wins | None) -> list[Row]:
    """Controls stand among the systems, where their score puts them, but take no rank."""
    scored = sorted(
        (row for row in rows if ranking in row.figures),
        key=lambda row: (-direction(ranking) * row.figures[ranking].value, row.system),
    )
    others = [row for row in rows if ranking not in row.figures]
    for row in rows if scored else ():
        row.note = _why_unranked(row, ranking)
    contenders = {row.fingerprint: row for row in scored if not row.control and not row.note}
    if wins is not None:
        for own, rank in shared_ranks(list(contenders), wins).items():
            contenders[own].rank = rank
            contenders[own].places = possible_places(own, list(contenders), wins)
    return scored + sorted(others, key=lambda row: (row.control, row.system))
