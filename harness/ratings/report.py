"""A study's figures, as JSON and as tables."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from witbench.harness.errors import UserError
from witbench.harness.ratings.agreement import Quality, alpha, rater_quality
from witbench.harness.ratings.attribution import by_question, entries_of
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.scales import FUNNINESS, SUCCESSFUL, Scale
from witbench.harness.ratings.standings import Pair, Standing, standings
from witbench.harness.ratings.store import Visit
from witbench.harness.ratings.studies import MAX_SYSTEMS, Study
from witbench.harness.statistics import Estimate
from witbench.harness.text import printable

Grid = list[list[str]]

_MAX_LABELS = 7
_RATERS_SHOWN = 30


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
    first, *others = (_question_data(found, report.study.scale) for found in report.findings)
    return {
        "format_version": 1,
        "study": report.study.name,
        "scale": report.study.scale_name,
        **first,
        "other_questions": {data["question"]: data for data in others},
        "about_raters": report.about_raters,
        "skipped": sum(visit.skipped for visit in report.visits),
        "offensive": [{"text": text, "flags": flags} for text, flags in report.flagged],
    }


def _question_data(found: Findings, scale: Scale) -> dict[str, Any]:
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


def show(report: Report) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    for title, (headers, *rows) in _tables(report):
        columns = [Column(header, overflow="fold") for header in headers]
        table = Table(*columns, title=printable(title), title_justify="left", box=box.SIMPLE_HEAD)
        for cells in rows:
            table.add_row(*map(printable, cells))
        console.print(table)
    console.print(printable("\n".join(_remarks(report))))


def _tables(report: Report) -> Iterator[tuple[str, Grid]]:
    """The systems come last, where a terminal leaves them in view."""
    main, *others = report.findings
    if report.flagged:
        yield "Marked offensive", [["flags", "text"], *([str(n), t] for t, n in report.flagged)]
    if len(main.raters) > 1:
        yield "Raters", _raters(main.raters, report.about_raters)
    if others:
        yield (
            "Other questions",
            [["question", "α", *main.systems]]
            + [
                [found.question, _number(found.alpha, 3)]
                + [
                    _interval(found.systems[s].estimate) if s in found.systems else ""
                    for s in main.systems
                ]
                for found in others
            ],
        )
    if main.pairs:
        yield "Differences", _pairs(main.pairs)
    if main.systems:
        yield f"{main.question}, on the scale {report.study.scale_name}", _systems(main, report)


def _remarks(report: Report) -> Iterator[str]:
    main = report.findings[0]
    counts = f"{main.ratings:,} ratings of {main.items:,} items."
    if main.alpha is None:
        yield f"{counts} Krippendorff's α needs items with two ratings, and ratings that vary."
    else:
        yield f"{counts} Krippendorff's α is {main.alpha:.4f}."
    if not main.systems:
        yield "No strengths yet: the votes must name their systems, and link all of them."
    elif all(standing.raters < 2 for standing in main.systems.values()):
        yield "With one rater for each system, the 95% intervals allow only for other items."
    else:
        yield "The 95% intervals allow for other items and other raters."
    if unrated := [
        name for name in main.failure_rates if main.systems and name not in main.systems
    ]:
        yield f"Not rated yet: {', '.join(unrated)}."
    if doubtful := [name for name, quality in main.raters.items() if quality.doubtful]:
        yield (
            f"{', '.join(doubtful)} liked the spoiled controls no less than real jokes. "
            "`witbench ratings exclude` leaves a rater out."
        )


def _systems(found: Findings, report: Report) -> Grid:
    scale, rows = report.study.scale, []
    for name, data in _question_data(found, scale)["systems"].items():
        cells = {
            "system": name,
            "preferred" if scale.is_pairwise else "mean": _interval(found.systems[name].estimate),
        }
        cells["strength"] = _number(data["strength"], 3)
        cells["share of max"] = "" if scale.high == 1 else _number(data["share_of_max"])
        if 2 < len(data["shares"]) <= _MAX_LABELS:
            cells |= {label: f"{share:.1%}" for label, share in data["shares"].items()}
        cells["failed"] = f"{data['failure_rate']:.1%}" if data["failure_rate"] else ""
        rows.append(cells | {count: f"{data[count]:,}" for count in ("ratings", "items", "raters")})
    return _filled(rows)


def _pairs(pairs: Sequence[Pair]) -> Grid:
    def verdict(pair: Pair) -> str:
        if pair.separated:
            return "told apart"
        return f"needs about {pair.more_ratings:,} more ratings" if pair.more_ratings else "level"

    return [["better", "worse", "difference", "p (Holm)", ""]] + [
        [pair.better, pair.worse, _interval(pair.difference), f"{pair.p:.2g}", verdict(pair)]
        for pair in pairs
    ]


def _raters(raters: Mapping[str, Quality], about: Mapping[str, Mapping[str, str]]) -> Grid:
    """In a large study, the doubtful and the busiest; the JSON has all."""
    order = sorted(raters, key=lambda name: (not raters[name].doubtful, -raters[name].ratings))
    return _filled(
        [
            {
                "rater": name,
                "ratings": f"{(quality := raters[name]).ratings:,}",
                "mean": _number(quality.mean),
                "agreement": _number(quality.agreement),
                "real jokes": _number(quality.sound),
                "spoiled": _number(quality.spoiled),
                "": "doubtful" * quality.doubtful,
                **about.get(name, {}),
            }
            for name in order[:_RATERS_SHOWN]
        ]
    )


def _filled(rows: Sequence[Mapping[str, str]]) -> Grid:
    """Without the columns that are blank throughout."""
    names = dict.fromkeys(name for row in rows for name in row)
    kept = [name for name in names if any(row.get(name) for row in rows)]
    return [kept, *([row.get(name, "") for name in kept] for row in rows)]


def _interval(figure: Estimate) -> str:
    between = " to " if figure.low < 0 else "–"
    return f"{figure.value:.2f} ({figure.low:.2f}{between}{figure.high:.2f})"


def _number(value: float | None, places: int = 2) -> str:
    return "" if value is None else f"{value:.{places}f}"
