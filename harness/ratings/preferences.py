"""Votes and ratings as preference pairs: a prompt, the better text and the worse."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from witbench.harness.errors import UserError
from witbench.harness.ratings.analysis.attribution import by_question
from witbench.harness.ratings.arenas import stored_arenas
from witbench.harness.ratings.grading.prompts import POINTS_FOR_A
from witbench.harness.ratings.grading.verdicts import verdicts_of
from witbench.harness.ratings.records import Rating, shown
from witbench.harness.ratings.scales import FAULTS, FUNNINESS, SUCCESSFUL, TIE
from witbench.harness.ratings.store import opened
from witbench.harness.ratings.studies import Study
from witbench.harness.text import one_line

ALL_PAIRS_UP_TO = 20
"""Of more rated texts for one prompt, each is paired once, which keeps the file linear."""


class Preference(NamedTuple):
    context: str
    chosen: str
    rejected: str


def of_study(study: Study, question: str | None, min_gap: float) -> list[Preference]:
    """Leave out excluded raters, and never choose a text that a rater flagged as offensive."""
    with opened() as store:
        ratings, excluded = by_question(store.counted(study.name)), store.excluded(study.name)
        visits = store.visits(study.name)
    asked = question or next((q for q in (FUNNINESS, SUCCESSFUL) if q in ratings), None)
    if asked not in ratings or asked is None:
        raise UserError(f"Give --question one of those in {study.name}: {', '.join(ratings)}.")
    with_texts = [rating for rating in ratings[asked] if rating.text]
    if study.scale.is_pairwise:
        found = from_votes(with_texts)
    else:
        sign = -1 if asked in FAULTS else 1
        found = from_ratings([r._replace(value=sign * r.value) for r in with_texts], min_gap)
    units = (study.units[v.code] for v in visits if v.offensive and v.rater not in excluded)
    flagged = {shown(unit.context, text) for unit in units for text in (unit.text, unit.rival)}
    return [pair for pair in found if shown(pair.context, pair.chosen) not in flagged]


def from_votes(votes: Iterable[Rating]) -> list[Preference]:
    """Give one pair for any two texts, by the majority of their votes, and none for a draw."""
    leads: dict[Preference, float] = defaultdict(float)
    for vote in map(Rating.in_order, votes):
        if vote.rival and vote.key != vote.rival_key:
            leads[Preference(vote.context, vote.text, vote.rival)] += vote.value - TIE
    return [
        pair if lead > 0 else Preference(pair.context, pair.rejected, pair.chosen)
        for pair, lead in leads.items()
        if lead
    ]


def from_ratings(ratings: Iterable[Rating], min_gap: float) -> list[Preference]:
    """Pair texts for the same prompt whose mean ratings are at least `min_gap` apart."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for rating in ratings:
        values[one_line(rating.context)][one_line(rating.text)].append(rating.value)
    found = []
    for context, of_text in values.items():
        means = {text: fmean(own) for text, own in of_text.items()}
        found += [
            Preference(context, better, worse)
            for better, worse in _pairs(sorted(means, key=means.__getitem__, reverse=True))
            if round(means[better] - means[worse], 9) >= min_gap
        ]
    return found


def _pairs(best_first: Sequence[str]) -> Iterator[tuple[str, str]]:
    if len(best_first) <= ALL_PAIRS_UP_TO:
        return combinations(best_first, 2)
    return zip(best_first, best_first[(len(best_first) + 1) // 2 :], strict=False)


def of_grader(grader: str) -> tuple[str, list[Preference]]:
    """Give the task of a grader's latest arena, and its verdicts between neighbours on the board.

    Only the arenas of a grader that passed its exam are stored, and no exam question is taken.
    """
    arenas = stored_arenas()
    if not (arena := next((each for each in arenas if each.grader == grader), None)):
        known = ", ".join(dict.fromkeys(each.grader for each in arenas)) or "none yet"
        raise UserError(f"{grader} has judged no arena here. Choose from: {known}.")
    deciding = {frozenset(pairing.texts) for pairing in arena.deciding}
    # An arena's signature is its version, the grader's signature and the rubric's hash.
    signature = arena.signature.partition(" ")[2].rpartition(" ")[0]
    votes = []
    for prompt, winner in verdicts_of(signature):
        entries = json.loads(re.findall(r"^\{$.*?^\}$", prompt, re.DOTALL | re.MULTILINE)[-1])
        first, second = entries.pop("A"), entries.pop("B")
        if winner and {first, second} in deciding:
            context = ", ".join(entries.values())
            votes.append(Rating(first, context, "", grader, POINTS_FOR_A[winner], rival=second))
    return arena.items.partition(":")[0], from_votes(votes)
