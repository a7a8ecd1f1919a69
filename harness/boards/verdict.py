"""The sentence that opens a board: which system is best, and whether its lead is real."""

from collections.abc import Sequence

from witbench.harness.boards.board import Column, SystemResult
from witbench.harness.boards.evidence import Evidence
from witbench.harness.boards.rendering import in_a_list

_MOST_NAMES = 3


def verdict_of(rows: Sequence[SystemResult], column: Column | None, evidence: Evidence) -> str:
    """`rows` are ranked, the best first. With no ranks to give, it is the evidence's opening."""
    if column is None or evidence.wins is None:
        return evidence.sentence.partition(". ")[0].removesuffix(".") + "."
    if not (ranked := [row for row in rows if row.rank]):
        only_controls = all(row.control for row in rows)
        why = "the board has only controls" if only_controls else "none can take a rank"
        return f"No system is ranked by {evidence.name}, since {why}."
    best, *others = ranked
    figures = [_figure(row, column) for row in ranked]
    if not others:
        return (
            f"{best.system} scores {figures[0]} by {evidence.name}, and is the only ranked system, "
            "so there is no lead to test."
        )
    if len(first := [row for row in ranked if row.rank == 1]) == 1:
        return (
            f"{best.system} is best by {evidence.name}, with {figures[0]} against the runner-up's "
            f"{figures[1]}, and its lead is real: paired tests put it above every other system."
        )
    opening = f"No system is clearly best by {evidence.name}"
    why = _why_shared(best, others, evidence)
    # A chain of small gaps can join systems in one rank whose own gap is large.
    for row in first:
        if beaten := [other for other in first if other.system in row.beats]:
            rivals = [other for other in first[1:] if other.system not in best.beats]
            return (
                f"{opening}, but some are told apart: {_listed([row], column)} beats "
                f"{_listed(beaten, column)}. The leader is not told apart from "
                f"{_listed(rivals, column)}, since {why}."
            )
    return f"{opening}: {_listed(first, column)} share first place, since {why}."


def _figure(row: SystemResult, column: Column) -> str:
    return f"{row.figures[column.name].value:.{column.decimals}f}"


def _listed(rows: Sequence[SystemResult], column: Column) -> str:
    names = [f"{row.system} at {_figure(row, column)}" for row in rows]
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES - 1 :] = [f"{len(names) - _MOST_NAMES + 1} others"]
    return in_a_list(names)


def _why_shared(best: SystemResult, others: Sequence[SystemResult], evidence: Evidence) -> str:
    separated = {*(evidence.wins or ()), *evidence.too_close}
    if all((best.fingerprint, other.fingerprint) in separated for other in others):
        return "the lead, though it passes a paired test, is too small for this figure to judge"
    return "paired tests find that the lead could be chance"
