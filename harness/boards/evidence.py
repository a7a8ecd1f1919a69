"""Ranking a board's systems, by people, a grader or a measure, and against the controls."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from witbench.harness.arena.findings import Findings
from witbench.harness.arena.grader import ARENA
from witbench.harness.boards.board import Column, SystemResult
from witbench.harness.boards.controls import REFERENCE, spoiled_controls
from witbench.harness.boards.ranks import (
    Wins,
    beats,
    possible_places,
    shared_ranks,
    significant_wins,
)
from witbench.harness.measures import Array, Measure, direction
from witbench.harness.ratings.analysis.board import RatedColumn
from witbench.harness.statistics import RESAMPLES, Estimate

_NAME_ANOTHER = "`--rank-by` names a figure to rank by."
_GRADER_OR_PEOPLE = (
    "have a grader vote, with `witbench leaderboard --grader MODEL`, or people, with `witbench "
    "ratings serve --scale pairwise`."
)
_TOO_CLOSE = (
    "Some systems share a rank though a paired test separates them: `{name}` agrees with people "
    "nine times in ten only at gaps of {gap:g} points or more. To order them, " + _GRADER_OR_PEOPLE
)
_TESTS = (
    "Ranks come from paired tests of every two systems on the same items, at the 5% level with "
    "Holm's correction"
)
_METHOD_OF_MEASURE = (
    f"{_TESTS}. Tests and 95% intervals rest on {RESAMPLES:,} bootstrap resamples of the items "
    "(Wilson's bound at 0 and 100)."
)
_METHOD_OF_PEOPLE = f"{_TESTS}. Tests and 95% intervals are clustered by item and by rater."
_METHOD_OF_ARENA = (
    f"{_TESTS}. Tests and 95% intervals are of a Bradley–Terry fit, clustered by item and "
    "corrected for stopping early."
)


@dataclass(frozen=True)
class Measured:
    """One run's figure for a measure, with the statistics that a paired test needs."""

    measure: Measure
    by_item: Array
    figure: Estimate


@dataclass(frozen=True)
class Evidence:
    """What decides the ranks, and the pairs of systems that it tells apart."""

    sentence: str
    wins: Wins | None
    """None if no ranks are to be given."""
    note: str = ""
    name: str = ""
    """What the verdict calls it."""
    method: str = ""
    too_close: Wins = ()
    """The pairs that a test separates, but by less than the measure's resolution."""


def evidence_of_people(ratings: RatedColumn, rows: Sequence[SystemResult]) -> Evidence:
    wins = {(pair.better, pair.worse) for pair in ratings.pairs if pair.separated}
    rated_rows = {row.system: row for row in rows if ratings.name in row.figures}
    _hold_against_controls(rated_rows, None, lambda a, b: (a.fingerprint, b.fingerprint) in wins)
    sentence = f"Ranked by people's ratings, `{ratings.name}`: {meaning_of_ratings(ratings)}."
    sentence += " Lower is better." * asks_of_a_fault(ratings)
    return Evidence(sentence, wins, name="people's ratings", method=_METHOD_OF_PEOPLE)


def asks_of_a_fault(ratings: RatedColumn) -> bool:
    return ratings.scale.worst(ratings.question) == ratings.scale.high


def meaning_of_ratings(ratings: RatedColumn) -> str:
    scale = ratings.scale
    if scale.is_pairwise:
        return "the chance, from 0 to 1, that people prefer a system's output to another's"
    if scale.worded:
        asked = scale.questions.get(ratings.question, ratings.question)
        return f"the share, from 0 to 1, of people's judgements that say yes to “{asked}”"
    return f"people's mean rating of {ratings.question}, from {scale.low} to {scale.high}"


def meaning_of_arena(grader: str) -> str:
    return f"the chance that the grader {grader}, a model, prefers a system's output to another's"


def evidence_of_arena(arena: Findings) -> Evidence:
    if arena.report.objection:
        return Evidence("Nothing is ranked.", None)
    grader, prints = arena.report.grader, [each.fingerprint for each in arena.contestants]
    sentence = f"Ranked by `{ARENA}`: {meaning_of_arena(grader)}. "
    sentence += "It passed its exam on the controls."
    to_check = (
        f"To check the grader against people: `witbench ratings serve --grader {grader}`."
    ) * (not arena.report.peoples_votes)
    wins = {(prints[a], prints[b]) for a, b in arena.standings.wins}
    return Evidence(sentence, wins, to_check, "a grader model's votes", _METHOD_OF_ARENA)


def evidence_of_measure(
    ranking: str, rows: Sequence[SystemResult], column: dict[str, Measured], objection: str
) -> Evidence:
    """`objection` says how the figure fails its controls, if that is to keep it from ranking."""
    systems = {row.system for row in rows if not row.control and not row.note}
    if systems and systems.isdisjoint(column):
        waiting = f"Ranks wait for a grader or people, since no system has the figure {ranking}."
        return Evidence(f"{waiting} To rank them, {_GRADER_OR_PEOPLE} Or {_NAME_ANOTHER}", None)
    if not column:
        return Evidence(f"Nothing is ranked. No run has `{ranking}`. {_NAME_ANOTHER}", None)
    measure = next(iter(column.values())).measure
    scored = {row.system: row for row in rows if row.system in column}
    _hold_against_controls(
        scored,
        measure,
        lambda a, b: beats(measure, column[a.system].by_item, column[b.system].by_item),
    )
    if objection:
        return Evidence(f"Nothing is ranked. {objection} {_NAME_ANOTHER}", None)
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
    gap = f" Two systems must also be {measure.resolution:g} points apart to differ in rank."
    method = _METHOD_OF_MEASURE + gap * bool(measure.resolution)
    name = "predicted " * measure.is_prediction + ranking
    return Evidence(evidence, wins, note, name, method, set(tested) - wins)


def _hold_against_controls(
    rows: dict[str, SystemResult],
    measure: Measure | None,
    is_better: Callable[[SystemResult, SystemResult], bool],
) -> None:
    """Fill in `lost` and `no_better_than` of the rows that have the ranking figure."""
    spoiled = [rows[name] for name in spoiled_controls(measure, rows)]
    systems = [row for row in rows.values() if not row.control]
    standards = [rows[REFERENCE]] if REFERENCE in rows else systems
    for control in spoiled:
        control.lost = any(is_better(standard, control) for standard in standards)
    for row in systems if spoiled else ():
        row.no_better_than = [each.system for each in spoiled if not is_better(row, each)]


def _caution_against_gaming(ranking: str, rows: Sequence[SystemResult]) -> None:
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


def _why_unranked(row: SystemResult, ranking: str) -> str:
    if row.control or row.note:
        return row.note
    if ranking not in row.figures:
        return f"no comparable `{ranking}`; rescore it with `inspect score`"
    return f"optimised against `{ranking}`" if ranking in row.optimised else ""


def ranked(
    rows: Sequence[SystemResult], column: Column | None, wins: Wins | None
) -> list[SystemResult]:
    """Controls stand among the systems, where their score puts them, but take no rank."""
    ranking, sign = (column.name, 1 if column.lower_is_better else -1) if column else ("", 1)
    scored = sorted(
        (row for row in rows if ranking in row.figures),
        key=lambda row: (sign * row.figures[ranking].value, row.system),
    )
    others = [row for row in rows if ranking not in row.figures]
    for row in rows if scored else ():
        row.note = _why_unranked(row, ranking)
    contenders = {row.fingerprint: row for row in scored if not row.control and not row.note}
    if wins is not None:
        for own, rank in shared_ranks(list(contenders), wins).items():
            contenders[own].rank = rank
            contenders[own].places = possible_places(own, list(contenders), wins)
            contenders[own].beats = [r.system for b, r in contenders.items() if (own, b) in wins]
    return scored + sorted(others, key=lambda row: (row.control, row.system))
