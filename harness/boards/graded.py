"""Holding the arenas of a command's boards."""

from collections.abc import Sequence

from witbench.harness.arena.contest import Contest, announce, share_of_budget
from witbench.harness.arena.contestants import contestants_of, items_of
from witbench.harness.arena.findings import Findings
from witbench.harness.arena.grader import Grader
from witbench.harness.boards.controls import REFERENCE
from witbench.harness.boards.leaderboard import system_rows
from witbench.harness.runs.logs import Run
from witbench.harness.terminal import tell


def hold_arenas(grader: Grader | None, groups: Sequence[Sequence[Run]]) -> list[Findings | None]:
    """Give each group of runs its arena, or None if it has fewer than two contestants."""
    if grader is None:
        return [None] * len(groups)
    fields = {n: field for n, runs in enumerate(groups) if len(field := _field(runs)) > 1}
    for number, runs in enumerate(groups):
        if number not in fields:
            tell(f"No arena on {runs[0].benchmark.data}: it needs two systems, or references.")
    budget = share_of_budget(grader, len(fields))
    contests = {number: _contest(grader, field, budget) for number, field in fields.items()}
    announce(list(contests.values()))
    return [contests[n].hold() if n in contests else None for n in range(len(groups))]


def _field(runs: Sequence[Run]) -> list[tuple[Run, str]]:
    """List the runs that can take a rank, and the references, each with its name on the board."""
    entered = [
        (run, row.system)
        for run, row in zip(runs, system_rows(runs), strict=True)
        if row.system == REFERENCE or not (row.control or row.note)
    ]
    # The order in which the logs were made or named must not change the schedule.
    return sorted(entered, key=lambda pair: pair[0].system.fingerprint)


def _contest(grader: Grader, field: Sequence[tuple[Run, str]], budget: int | None) -> Contest:
    runs, names = zip(*field, strict=True)
    return Contest(
        grader, contestants_of(runs, names), items_of(runs[0]), budget, runs[0].signature
    )
