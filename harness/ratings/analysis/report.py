"""A study's figures, and its ratings as plain data."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from witbench.harness.errors import UserError
from witbench.harness.ratings.analysis.agreement import Quality, alpha, rater_quality
from witbench.harness.ratings.analysis.attribution import by_question, entries_of, votes_between
from witbench.harness.ratings.analysis.standings import Pair, Standing, standings
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.scales import FUNNINESS, SUCCESSFUL, Scale
from witbench.harness.ratings.store import Visit
from witbench.harness.ratings.studies import MAX_SYSTEMS, Study
from witbench.harness.tables.writing import table


@dataclass(frozen=True)
class Findings:
    """On one question."""

    question: str
    ratings: int
    items: int
    alpha: float | None
    systems: dict[str, Standing]
    failure_rates: dict[str, float]
    pairs: list[Pair]
    raters: dict[str, Quality]


@dataclass(frozen=True)
class Report:
    study: Study
    findings: list[Findings]
    """The question that ranks comes first."""
    visits: Sequence[Visit] = ()
    about_raters: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def flagged(self) -> list[tuple[str, int]]:
        """The texts that were marked offensive, each with how often."""
        counts = Counter(visit.code for visit in self.visits if visit.offensive)
        units = self.study.units
        return [(" / ".join(filter(None, units[code])), n) for code, n in counts.most_common()]


def analyse(study: Study, ratings: Sequence[Rating]) -> list[Findings]:
    findings = []
    for question, answers in by_question(ratings).items():
        entries = entries_of(study, answers)
        if len(entries) > MAX_SYSTEMS:
            raise UserError(
                f"{len(entries):,} systems are over the limit of {MAX_SYSTEMS}. Check "
                "--system-column."
            )
        systems, pairs = standings(entries, study.scale, question)
        findings.append(
            Findings(
                question=question,
                ratings=len(answers),
                items=len({rating.unit for rating in answers}),
                alpha=alpha(answers, study.scale),
                systems=systems,
                failure_rates={name: entry.failure_rate for name, entry in entries.items()},
                pairs=pairs,
                raters=rater_quality(answers, entries, study.scale, question),
            )
        )
    return sorted(findings, key=lambda found: found.question not in (FUNNINESS, SUCCESSFUL))


def as_data(report: Report) -> dict[str, Any]:
    first, *others = (question_data(found, report.study.scale) for found in report.findings)
    return {
        "study": report.study.name,
        "scale": report.study.scale_name,
        "by_model": report.study.by_model or None,
        **first,
        "other_questions": {data["question"]: data for data in others},
        "about_raters": report.about_raters,
        "skipped": sum(visit.skipped for visit in report.visits),
        "offensive": [{"text": text, "flags": flags} for text, flags in report.flagged],
    }


def question_data(found: Findings, scale: Scale) -> dict[str, Any]:
    systems = {
        name: {
            "mean": standing.estimate.value,
            "low": standing.estimate.low,
            "high": standing.estimate.high,
            "share_of_max": standing.estimate.value / scale.high if scale.low >= 0 else None,
            "shares": _shares(standing, scale),
            "strength": standing.strength,
            "ratings": standing.ratings,
            "items": standing.items,
            "raters": standing.raters,
            "failure_rate": found.failure_rates[name],
        }
        for name, standing in found.systems.items()
    }
    return {
        "question": found.question,
        "ratings": found.ratings,
        "items": found.items,
        "alpha": found.alpha,
        "systems": systems,
        "pairs": [{**asdict(pair), "separated": pair.separated} for pair in found.pairs],
        "raters": {name: asdict(quality) for name, quality in found.raters.items()},
    }


def _shares(standing: Standing, scale: Scale) -> dict[str, float]:
    """By label. Means, which fall between the labels, have none."""
    if scale.is_pairwise or not set(standing.shares) <= set(scale.steps):
        return {}
    all_named = len(scale.labels) == len(scale.steps)
    return {
        scale.label(step) if all_named else str(step): standing.shares.get(step, 0.0)
        for step in scale.steps
    }


def ratings_table(study: Study, ratings: Sequence[Rating]) -> pd.DataFrame:
    """The ratings with their systems named, in a shape that `report` and `calibrate` read."""
    entries = entries_of(study, ratings)
    if study.scale.is_pairwise:
        votes = (
            [r.context, system, r.text, rival, r.rival, r.rater, study.scale.label(r.value)]
            for _, r, system, rival in votes_between(entries)
        )
        return table(
            votes, ["prompt", "system A", "text A", "system B", "text B", "rater", "winner"]
        )
    questions = list(dict.fromkeys(rating.question for rating in ratings))
    answers: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for system, entry in entries.items():
        for output in entry.outputs:
            for r in output.ratings:
                answers[system, r.item, r.context, r.text, r.rater][r.question] = f"{r.value:g}"
    rows = ([*about, *map(given.get, questions)] for about, given in answers.items())
    return table(rows, ["system", "id", "prompt", "text", "rater", *questions])
