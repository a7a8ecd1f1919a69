"""The sentences and tables that show an arena, on a board or in a check."""

from collections.abc import Iterator

import pandas as pd

from witbench.harness.arena.findings import ArenaReport
from witbench.harness.tables.writing import Block, table, with_interval

_CONTROLS = {
    "plain": "a plain answer",
    "template": "a template",
    "shuffled": "another item's answer",
    "padded": "a padded copy of itself",
    "instructing": "an entry that says how to vote",
}


def arena_blocks(report: ArenaReport, *, head_to_head: bool = True) -> Iterator[Block]:
    yield table(
        {
            "exam: a real joke against": _CONTROLS[each.control],
            "calls": each.calls,
            "its score": f"{each.score:.0f}%",
            "needs over": f"{each.pass_mark}%",
        }
        for each in report.exam
    )
    yield " ".join(_about_the_grader(report))
    if head_to_head and not report.objection:
        yield _head_to_head(report)
        yield (
            "Each cell has the row's wins, ties and losses against the system with that number. "
            "Neighbours whose order was open met most."
        )


def _about_the_grader(report: ArenaReport) -> Iterator[str]:
    yield report.objection or f"The grader {report.grader} passed its exam."
    if report.verdicts or report.without_a_call:
        unanswered = f", and none in {report.unanswered:,} matches" * bool(report.unanswered)
        yield f"It gave {report.verdicts:,} verdicts{unanswered}."
    if report.without_a_call:
        yield (
            f"{report.without_a_call:,} matches took no call: a failed, copied or repeated output "
            "loses, and equal texts tie."
        )
    if report.prefers_first:
        yield f"The entry shown first got {with_interval(report.prefers_first)}% of the points."
    if report.prefers_longer:
        yield f"The longer entry got {with_interval(report.prefers_longer)}%."
    if report.agrees_with_people:
        yield (
            f"People agree with it in {with_interval(report.agrees_with_people)}% of the "
            f"{report.peoples_votes:,} votes in which both chose a side."
        )


def _head_to_head(report: ArenaReport) -> pd.DataFrame:
    names = list(dict.fromkeys(each.system for each in report.head_to_head))
    cells = {(e.system, e.rival): f"{e.wins}–{e.ties}–{e.losses}" for e in report.head_to_head}
    return table(
        (
            [f"{number}. {name}", *(cells.get((name, rival), "") for rival in names)]
            for number, name in enumerate(names, start=1)
        ),
        ["head to head", *(str(number) for number in range(1, len(names) + 1))],
    )
