"""A grader's votes between a baseline and a candidate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scipy.special import ndtri, stdtrit

from witbench.harness import workspace
from witbench.harness.arena.contest import Contest, announce
from witbench.harness.arena.contestants import contestants_of, items_of
from witbench.harness.arena.findings import ArenaReport, Findings
from witbench.harness.arena.grader import ARENA, Grader, is_grader
from witbench.harness.arena.schedule import ROUNDS, Standings
from witbench.harness.errors import UserError
from witbench.harness.gate.baselines import is_baseline
from witbench.harness.gate.planning import POWER
from witbench.harness.gate.profiles import shared_figures
from witbench.harness.gate.sides import Side
from witbench.harness.gate.verdicts import COLLAPSE_SHARE, Finding, Verdict

MARGIN = 5
"""By default a candidate must be shown to win over 45% of the points."""
BUDGET = 2400
EVEN = 50.0
"""What the baseline would score against itself."""
BASELINE, CANDIDATE = 0, 1

_MEANING = (
    f"`{ARENA}` is a side's share of the grader's points against the baseline, so the baseline's "
    "own is 50."
)


@dataclass(frozen=True)
class Graded:
    finding: Finding
    report: ArenaReport
    notes: list[str]


def require_outputs(sources: Sequence[str]) -> None:
    """Refuse a baseline file, before the other side is run or paid for."""
    for path in map(workspace.user_path, sources):
        if path.is_file() and is_baseline(path):
            raise UserError(
                f"{path} holds no outputs for a grader to read. Give the .eval log that it was "
                "saved from, or the model."
            )


def hold_duel(
    grader: Grader, baseline: Side, candidate: Side, is_settled: Callable[[Standings], bool]
) -> Findings:
    """Hold an arena of two. A grader that may decide nothing is an error, and so no verdict."""
    shared_figures(baseline.profile, candidate.profile)
    runs = [side.run for side in (baseline, candidate) if side.run]
    contestants = contestants_of(runs, ["baseline", "candidate"])
    contest = Contest(grader, contestants, items_of(runs[0]), grader.budget or BUDGET)
    announce([contest])
    found = contest.hold(lambda so_far, _: not is_settled(so_far))
    if found.report.objection:
        raise UserError(f"{found.report.objection} Use another grader, or none.")
    return found


def grade(
    grader: Grader, baseline: Side, candidate: Side, margin: float, alpha: float, tests: int
) -> Graded:
    """Play until the candidate passes or fails. `tests` counts the chosen metrics, this one too."""

    def is_settled(standings: Standings) -> bool:
        so_far = arena_finding(standings, margin, alpha)
        return arena_verdict(so_far, alpha, tests) != "inconclusive"

    found = hold_duel(grader, baseline, candidate, is_settled)
    finding = arena_finding(found.standings, margin, alpha)
    return Graded(finding, found.report, arena_notes(grader, [baseline, candidate]))


def arena_finding(standings: Standings, margin: float, alpha: float) -> Finding:
    """Test the candidate's share of the points against an even one, allowing for early stops."""
    figure, level = standings.figures[CANDIDATE], alpha / ROUNDS
    error, freedom = figure.error(span=1)
    loss = EVEN - 100 * figure.value
    # As for any metric, this much could have been lost on items that were not drawn.
    unseen = EVEN * (1 - level ** (1 / figure.items))
    worst = loss + max(unseen, 100 * error * float(stdtrit(freedom, 1 - level)))
    p = standings.p(BASELINE, CANDIDATE) / 2
    return Finding(
        ARENA, None, EVEN, EVEN - loss, loss, 100 * error, worst, margin, p if loss > 0 else 1 - p
    )


def arena_verdict(finding: Finding, alpha: float, tests: int) -> Verdict:
    """Give the verdict that stands however the other chosen metrics turn out."""
    if finding.worst <= finding.margin:
        return "pass"
    return "regression" if finding.p <= alpha * (1 - COLLAPSE_SHARE) / tests else "inconclusive"


def more_matches(graded: Graded, alpha: float) -> str:
    """Plan for a verdict four times in five, if the true loss is the one that was seen."""
    finding, played = graded.finding, graded.report.verdicts + graded.report.without_a_call
    room = max(finding.margin - finding.loss, finding.loss)
    wanted = room / float(ndtri(1 - alpha / ROUNDS) + ndtri(POWER))
    needed = math.ceil(played * max(1.1, (finding.error / wanted) ** 2))
    return (
        f"The arena needs about {needed:,} matches in place of {played:,}. That takes a --budget "
        "as large, and as many outputs a side, from more items or --epochs. Or widen --margin."
    )


def arena_notes(grader: Grader, sides: Sequence[Side]) -> list[str]:
    return [_MEANING] + [
        f"{side.profile.system} is also the grader, which may favour its own outputs."
        for side in sides
        if side.run and is_grader(side.run.system.model, grader.name)
    ]
