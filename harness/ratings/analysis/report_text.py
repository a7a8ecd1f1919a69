"""A study's figures as tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from witbench.harness.ratings.analysis.agreement import Quality
from witbench.harness.ratings.analysis.report import Findings, Report, question_data
from witbench.harness.ratings.analysis.standings import Pair
from witbench.harness.statistics import Estimate
from witbench.harness.tables.plain_text import Grid, as_text

_MAX_LABELS = 7
_RATERS_SHOWN = 30


def report_text(report: Report) -> str:
    blocks: list[str | Grid] = []
    for title, grid in _tables(report):
        blocks += [title, grid]
    return as_text([*blocks, *_remarks(report)])


def _tables(report: Report) -> Iterator[tuple[str, Grid]]:
    """The systems come last, where a terminal leaves them in view."""
    main, *others = report.findings
    if report.flagged:
        yield "Marked offensive", [["flags", "text"], *([str(n), t] for t, n in report.flagged)]
    if len(main.raters) > 1:
        yield "Raters", _raters(main.raters, report.about_raters)
    if others:
        yield "Other questions", _other_questions(others, list(main.systems))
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
    return _filled(rows)


def _other_questions(others: Sequence[Findings], systems: Sequence[str]) -> Grid:
    return [["question", "α", *systems]] + [
        [
            found.question,
            _number(found.alpha, 3),
            *(_interval(found.systems[s].estimate) if s in found.systems else "" for s in systems),
        ]
        for found in others
    ]


def _pairs(pairs: Sequence[Pair]) -> Grid:
    def verdict(pair: Pair) -> str:
        if pair.separated:
            return "told apart"
        return f"needs about {pair.more_ratings:,} more ratings" if pair.more_ratings else "level"

    return [["better", "worse", "difference", "p (Holm)", "verdict"]] + [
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
                "verdict": "doubtful" * quality.doubtful,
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
