"""What an arena found: of the systems, and of the grader itself."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from witbench.harness.arena.contestants import Contestant
from witbench.harness.arena.exam import ControlScore, Exam
from witbench.harness.arena.grader import Match
from witbench.harness.arena.schedule import Pair, Standings
from witbench.harness.hashing import digest
from witbench.harness.measures import share
from witbench.harness.ratings.records import shown
from witbench.harness.ratings.scales import FUNNINESS, TIE
from witbench.harness.ratings.store import counted_ratings, stored_studies
from witbench.harness.statistics import Estimate, estimate

MOST_UNANSWERED = 0.2
"""A grader that passes over more of the matches may be choosing which, and decides nothing."""

_SHARE = share("share")


class Outcome(NamedTuple):
    match: Match
    systems: tuple[int, int]
    """The writers of the first text and of the second."""
    points: float
    """The first text's, or NaN for no verdict."""

    @property
    def is_judged(self) -> bool:
        return self.match.needs_verdict and not math.isnan(self.points)


@dataclass(frozen=True)
class HeadToHead:
    system: str
    rival: str
    wins: int
    ties: int
    losses: int


@dataclass(frozen=True)
class ArenaReport:
    """What boards and checks show of an arena. Their JSON has these very fields."""

    grader: str
    signature: str
    objection: str
    """Why the grader decides nothing, or blank if it does."""
    exam: list[ControlScore]
    verdicts: int
    unanswered: int
    without_a_call: int
    """The matches that were forfeited, or had equal texts."""
    prefers_first: Estimate | None
    """The share of the points that went to the entry shown first, the exam included."""
    prefers_longer: Estimate | None
    head_to_head: list[HeadToHead]
    """Both ways round, with the best system first."""
    peoples_votes: int
    """People's votes on pairs that the grader judged, where both chose a side."""
    agrees_with_people: Estimate | None


@dataclass(frozen=True)
class Findings:
    report: ArenaReport
    standings: Standings
    contestants: Sequence[Contestant]
    """In the order in which `standings` numbers them."""


def findings_of(
    grader: str,
    signature: str,
    contestants: Sequence[Contestant],
    exam: Exam,
    standings: Standings,
    by_pair: Mapping[Pair, Sequence[Outcome]],
) -> Findings:
    outcomes = [outcome for own in by_pair.values() for outcome in own]
    judged = [outcome for outcome in outcomes if outcome.is_judged]
    asked = sum(outcome.match.needs_verdict for outcome in outcomes)
    in_exam = [(n // 2, p) for n, p in enumerate(exam.points_of_a) if not math.isnan(p)]
    agreement = list(_agreement(judged))
    verdicts = digest(sorted((o.match.item.id, *o.match[1:], o.points) for o in judged))
    report = ArenaReport(
        grader=grader,
        signature=f"{signature} verdicts:{verdicts}",
        objection=_objection(grader, exam, standings, asked, len(judged)),
        exam=exam.controls,
        verdicts=len(judged),
        unanswered=asked - len(judged),
        without_a_call=len(outcomes) - asked,
        prefers_first=_percentage([*in_exam, *((o.match.item.id, o.points) for o in judged)]),
        prefers_longer=_percentage(
            (item.id, points if len(first) > len(second) else 1 - points)
            for (item, first, second), _, points in judged
            if len(first) != len(second)
        ),
        head_to_head=list(_head_to_head(contestants, standings)),
        peoples_votes=len(agreement),
        agrees_with_people=_percentage(agreement),
    )
    return Findings(report, standings, contestants)


def _objection(grader: str, exam: Exam, standings: Standings, asked: int, judged: int) -> str:
    if exam.failure:
        why = f"failed its exam: {exam.failure}"
    elif asked - judged > MOST_UNANSWERED * asked:
        why = f"gave no verdict in {asked - judged:,} of {asked:,} matches"
    elif not standings.figures:
        why = "had too few matches to link all the systems; raise --budget"
    else:
        return ""
    return f"The grader {grader} decides nothing, since it {why}."


def _head_to_head(contestants: Sequence[Contestant], standings: Standings) -> Iterator[HeadToHead]:
    for a, b in permutations(standings.best_first, 2):
        if played := standings.played.get((min(a, b), max(a, b))):
            points = played.points if a < b else 1 - played.points
            counts = (int((points == value).sum()) for value in (1, TIE, 0))
            yield HeadToHead(contestants[a].name, contestants[b].name, *counts)


def _agreement(judged: Iterable[Outcome]) -> Iterator[tuple[str, float]]:
    """For each of people's votes on a judged pair, its item and whether the grader voted alike."""
    votes: dict[tuple[str, str], dict[object, float]] = defaultdict(dict)
    for study in stored_studies(rated=True).values():
        for vote in counted_ratings(study) if study.scale.is_pairwise else []:
            if vote.question == FUNNINESS and vote.value != TIE:
                votes[vote.key, vote.rival_key][vote.identity] = vote.value
                votes[vote.rival_key, vote.key][vote.identity] = 1 - vote.value
    # A pair that was judged in both orders counts once, and not at all if the two disagree.
    points: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for (item, first, second), _, of_first in judged if votes else []:
        for context in {item.plain, ""}:
            low, high = shown(context, min(first, second)), shown(context, max(first, second))
            points[item.id, low, high].append(of_first if first < second else 1 - of_first)
    for (item_id, low, high), own in sorted(points.items()):
        if (mean := sum(own) / len(own)) != TIE:
            values = votes.get((low, high), {}).values()
            yield from ((item_id, float((mean > TIE) == (value > TIE))) for value in values)


def _percentage(points: Iterable[tuple[Hashable, float]]) -> Estimate | None:
    """Give the mean of points, each with its item, and an interval clustered by item."""
    by_item: dict[Hashable, list[float]] = defaultdict(list)
    for item, value in points:
        by_item[item].append(value)
    sums = [(sum(by_item[item]), len(by_item[item])) for item in sorted(by_item, key=str)]
    return estimate(_SHARE, np.array(sums)) if sums else None
