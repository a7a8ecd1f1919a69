"""A study's figures as tables for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from witbench.harness.ratings.analysis.agreement import Quality
from witbench.harness.ratings.analysis.report import Findings, Report, question_data
from witbench.harness.ratings.analysis.standings import Pair
from witbench.harness.ratings.studies import Study
from witbench.harness.statistics import Estimate
from witbench.harness.tables.writing import Block, table, with_interval

_MAX_LABELS = 7
_RATERS_SHOWN = 30


def report_blocks(report: Report) -> Iterator[Block]:
    """The systems come last, where a terminal leaves them in view."""
    main, *others = report.findings
    if report.flagged:
        yield from ("Marked offensive", table(report.flagged, ["text", "flags"])[["flags", "text"]])
    if len(main.raters) > 1:
        yield from ("Raters", _raters(main.raters, report.about_raters))
    if others:
        yield from ("Other questions", _other_questions(others, list(main.systems)))
    if main.pairs:
        yield from ("Differences", table(map(_difference, main.pairs)))
    if main.systems:
        yield f"{main.question}, on the scale {report.study.scale_name}"
        yield _systems(main, report)
    yield from _remarks(main, report.study)
    if report.study.by_model:
        yield f"These ratings are by the model {report.study.by_model}, not by people."


def _remarks(main: Findings, study: Study) -> Iterator[str]:
    planned = f"of the study's {len(study.units):,} {study.unit_name}" if study.units else "items"
    counts = f"{main.ratings:,} ratings of {main.items:,} {planned}."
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


def _systems(found: Findings, report: Report) -> pd.DataFrame:
    scale, rows = report.study.scale, []
    for name, data in question_data(found, scale)["systems"].items():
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
    return _without_blank_columns(rows)


def _other_questions(others: Sequence[Findings], systems: Sequence[str]) -> pd.DataFrame:
    rows = []
    for found in others:
        means = {name: _interval(own.estimate) for name, own in found.systems.items()}
        rows.append([found.question, _number(found.alpha, 3), *map(means.get, systems)])
    return table(rows, ["question", "α", *systems])


def verdict(pair: Pair) -> str:
    """Say that two systems are told apart, or what that would take."""
    if pair.separated:
        return "told apart"
    undecided = f"needs about {pair.more_ratings:,} more ratings" if pair.more_ratings else "level"
    if pair.more_items:
        undecided += f", on at least {pair.more_items} new item{'s' * (pair.more_items > 1)}"
    return undecided


def _difference(pair: Pair) -> dict[str, str]:
    return {
        "better": pair.better,
        "worse": pair.worse,
        "difference": _interval(pair.difference),
        "p (Holm)": f"{pair.p:.2g}",
        "verdict": verdict(pair),
    }


def _raters(raters: Mapping[str, Quality], about: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """In a large study, the doubtful and the busiest; the JSON has all."""
    order = sorted(raters.items(), key=lambda pair: (not pair[1].doubtful, -pair[1].ratings))
    return _without_blank_columns(
        {
            "rater": name,
            "ratings": f"{quality.ratings:,}",
            "mean": _number(quality.mean),
            "agreement": _number(quality.agreement),
            "real jokes": _number(quality.sound),
            "spoiled": _number(quality.spoiled),
            "verdict": "doubtful" * quality.doubtful,
            **about.get(name, {}),
        }
        for name, quality in order[:_RATERS_SHOWN]
    )


def _without_blank_columns(rows: Iterable[Mapping[str, str]]) -> pd.DataFrame:
    cells = table(rows).fillna("")
    return cells.loc[:, cells.ne("").any()]


def _interval(figure: Estimate) -> str:
    return with_interval(figure, 2, " to " if figure.low < 0 else "–")


def _number(value: float | None, places: int = 2) -> str:
    return "" if value is None else f"{value:.{places}f}"
