"""Building a board from runs on the same items."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from witbench.harness.arena.findings import Findings
from witbench.harness.arena.grader import ARENA, is_grader
from witbench.harness.boards.board import PEOPLE, Board, Column, NotRun, SystemResult
from witbench.harness.boards.controls import why_it_fails
from witbench.harness.boards.evidence import (
    Measured,
    asks_of_a_fault,
    evidence_of_arena,
    evidence_of_measure,
    evidence_of_people,
    meaning_of_arena,
    meaning_of_ratings,
    ranked,
)
from witbench.harness.boards.verdict import verdict_of
from witbench.harness.measures import SCORERS, Measure
from witbench.harness.ratings.analysis.board import RatedColumn, rated
from witbench.harness.ratings.scales import FUNNINESS, SUCCESSFUL
from witbench.harness.runs.logs import Run, leak_note
from witbench.harness.runs.systems import System, prompt_notes
from witbench.harness.statistics import estimate


def build_board(
    runs: Sequence[Run],
    notes: Sequence[str] = (),
    not_run: Sequence[NotRun] = (),
    rank_by: str | None = None,
    arena: Findings | None = None,
) -> Board:
    """`runs` is one of `group_runs`. `rank_by` decides the ranks if the board has such a figure."""
    benchmark, suffixes = runs[0].benchmark, _suffixes(runs)
    names = Counter(run.system.name for run in runs)
    measured = [_measured(run, suffixes) for run in runs]
    rows = [_row(run, own, names) for run, own in zip(runs, measured, strict=True)]
    eligible = [row.fingerprint for row in rows if not row.control and not row.note]
    ratings = rated({run.system.fingerprint: run.answers for run in runs}, eligible)
    columns = [_rated_column(each, rows) for each in ratings]
    objection = arena.report.objection if arena else ""
    columns += [_arena_column(arena, runs, rows)] if arena and not objection else []
    columns += dict.fromkeys(column for own in measured for column in own)
    present = {column.name for column in columns}
    by_column = _by_column(rows, measured)
    failing = {name: why for name, own in by_column.items() if (why := _why_it_fails(own))}

    by_people = next((each.name for each in ratings if each.ranks), None)
    usual = by_people or (ARENA if ARENA in present else benchmark.ranking)
    ranking = rank_by if rank_by in present or rank_by == ARENA else usual
    deciding = next((each for each in ratings if each.name == ranking), None)
    if deciding:
        evidence = evidence_of_people(deciding, rows)
    elif arena and ranking == ARENA:
        evidence = evidence_of_arena(arena)
    else:
        fault = "" if ranking == rank_by else failing.get(ranking, "")
        evidence = evidence_of_measure(ranking, rows, by_column.get(ranking, {}), fault)
    ranking_column = next((column for column in columns if column.name == ranking), None)
    best_first = ranked(rows, ranking_column, evidence.wins)
    overall = [each.name for each in ratings if each.question in (FUNNINESS, SUCCESSFUL)]
    beside = dict.fromkeys([ARENA, benchmark.ranking, *benchmark.beside, *overall])
    remarks = dict.fromkeys(remark for run in runs for remark in _remarks(run))
    systems = {row.system: run.system for row, run in zip(rows, runs, strict=True)}
    notes = [*notes, *prompt_notes(systems)]
    unused = _RATED_IN_PART if overall and eligible and not by_people else ""
    return Board(
        task=benchmark.task,
        data=benchmark.data,
        items=len(runs[0].item_ids),
        signature=runs[0].signature,
        ranking=ranking,
        beside=[name for name in beside if name in present - {ranking}],
        columns=columns,
        rows=best_first,
        notes=[note for note in (evidence.note, unused, benchmark.note, *notes, *remarks) if note],
        not_run=list(not_run),
        verdict=verdict_of(best_first, ranking_column, evidence),
        evidence=f"{evidence.sentence} {objection}".strip(),
        method=evidence.method,
        failing=failing,
        arena=arena.report if arena else None,
    )


_RATED_IN_PART = "Human ratings will decide the ranks once every system has them."


def system_rows(runs: Sequence[Run]) -> list[SystemResult]:
    """Give each run its row, with its name and figures but no rank."""
    suffixes, names = _suffixes(runs), Counter(run.system.name for run in runs)
    return [_row(run, _measured(run, suffixes), names) for run in runs]


def _remarks(run: Run) -> Iterator[str]:
    if run.system.note:
        yield f"{run.system.model}: {run.system.note}"
    if names := sorted(run.earlier_scores.keys() - run.scores.keys()):
        yield f"{run.system.name}: {', '.join(names)} scored the other outputs of an earlier run."
    if run.outages and not run.outage:
        count = run.outages.total()
        yield f"{run.system.name}: its server caused {count:,} of its errors. A rerun asks again."


def _suffixes(runs: Sequence[Run]) -> dict[str, str]:
    """By signature. A scorer's latest gets the plain column names, and others a number."""
    signatures: dict[str, list[str]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.system.is_control):
        for scorer, scored in (run.earlier_scores | run.scores).items():
            signatures[scorer].append(scored.signature)
    return {
        signature: f" [{number}]" if number > 1 else ""
        for seen in signatures.values()
        for number, signature in enumerate(dict.fromkeys(seen), start=1)
    }


def _measured(run: Run, suffixes: dict[str, str]) -> dict[Column, Measured]:
    if run.unfit:
        return {}
    found = {}
    for scorer, scored in (run.earlier_scores | run.scores).items():
        for measure in SCORERS[scorer].measures:
            by_item = measure.by_item(scored.outputs)
            if figure := estimate(measure, by_item):
                column = _column(measure, suffixes[scored.signature], scorer, scored.signature)
                found[column] = Measured(measure, by_item, figure)
    return found


def _column(measure: Measure, suffix: str, scorer: str, signature: str) -> Column:
    return Column(
        measure.name + suffix,
        scorer,
        signature,
        measure.meaning + ", by another version of its scorer" * bool(suffix and measure.meaning),
        lower_is_better=measure.lower_is_better,
        is_prediction=measure.is_prediction,
    )


def _row(run: Run, measured: dict[Column, Measured], names: Counter[str]) -> SystemResult:
    system, figures = run.system, {column.name: own.figure for column, own in measured.items()}
    trained = leak_note({name: figure.value for name, figure in figures.items()})
    return SystemResult(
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
        note=run.unfit or trained,
    )


def _was_optimised(system: System, column: Column) -> bool:
    targets = [target.partition(":") for target in system.optimised_against]
    return any(
        name == column.scorer and weights in column.signature for name, _, weights in targets
    )


def _rated_column(ratings: RatedColumn, rows: Sequence[SystemResult]) -> Column:
    """Puts its figures in the rows."""
    for row in rows:
        if own := ratings.systems.get(row.fingerprint):
            row.figures[ratings.name] = own.estimate
            counts = {"ratings": own.ratings, "outputs": own.items, "raters": own.raters}
            row.rated[ratings.name] = counts
    return Column(
        ratings.name,
        PEOPLE,
        ratings.signature,
        meaning_of_ratings(ratings),
        (ratings.scale.low, ratings.scale.high),
        lower_is_better=asks_of_a_fault(ratings),
    )


def _arena_column(arena: Findings, runs: Sequence[Run], rows: Sequence[SystemResult]) -> Column:
    """Put its figures in the rows, and mark a system that is also the grader."""
    numbers = {each.fingerprint: number for number, each in enumerate(arena.contestants)}
    for run, row in zip(runs, rows, strict=True):
        if row.fingerprint in numbers:
            row.figures[ARENA] = arena.standings.estimate(numbers[row.fingerprint])
            if is_grader(run.system.model, arena.report.grader):
                row.caution = "It is also the grader, which may favour its own outputs."
    return Column(ARENA, ARENA, arena.report.signature, meaning_of_arena(arena.report.grader))


def _by_column(
    rows: Sequence[SystemResult], measured: Sequence[dict[Column, Measured]]
) -> dict[str, dict[str, Measured]]:
    """By the name of a column, and then by that of a row."""
    found: dict[str, dict[str, Measured]] = defaultdict(dict)
    for row, columns in zip(rows, measured, strict=True):
        for column, own in columns.items():
            found[column.name][row.system] = own
    return dict(found)


def _why_it_fails(column: dict[str, Measured]) -> str:
    measure = next(iter(column.values())).measure
    return why_it_fails(measure, {system: own.figure.value for system, own in column.items()})
