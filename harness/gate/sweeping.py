"""A metric against the step of a training run."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.gate.comparing import ALPHA
from witbench.harness.gate.profiles import Profile, shared_figures
from witbench.harness.gate.reports import caveats, labelled, p_value
from witbench.harness.measures import direction
from witbench.harness.statistics import Estimate, estimate, holm, paired
from witbench.harness.tables.writing import Report, table, with_interval

_ALSO_SHOWN = ("failed", "repeated", "copies_prompt", "copies_own_data", "untranslated")


@dataclass(frozen=True)
class Point:
    step: int
    figures: dict[str, Estimate]
    p: float | None
    """Of the difference from the best step, which itself has none."""

    @property
    def worse(self) -> bool:
        return self.p is not None and self.p <= ALPHA


def checkpoints_of(run: Path) -> dict[int, Path]:
    """By step, in order."""
    named = [(re.fullmatch(r"checkpoint-([0-9]+)", path.name), path) for path in run.glob("*/")]
    if not (found := sorted((int(match[1]), path) for match, path in named if match)):
        raise UserError(
            f"{run} has no checkpoint-STEP folders. Give the output folder of a transformers "
            "Trainer, or train with `witbench train RECIPE --set keep_checkpoints=true`."
        )
    return dict(found)


def points_of(profiles: Mapping[int, Profile], metric: str) -> list[Point]:
    figures = {step: profile.figures[metric] for step, profile in profiles.items()}
    best = max(figures, key=lambda step: direction(metric) * figures[step].value)
    top, others = figures[best], [step for step in figures if step != best]
    for step in others:
        shared_figures(profiles[best], profiles[step])
    # The best step was chosen after the fact, so the family is every pair that could have come up.
    untested = [1.0] * (len(others) * (len(others) - 1) // 2)
    ps = [paired(top.measure, top.by_item, figures[step].by_item).p for step in others]
    corrected = dict(zip(others, holm(ps + untested), strict=False))
    return [Point(step, _estimates(p), corrected.get(step)) for step, p in profiles.items()]


def sweep_report(
    name: str, profile: Profile, points: Sequence[Point], metric: str, problems: Sequence[str]
) -> Report:
    """`profile` is that of any step."""
    best = _best_step(points)
    level = [str(point.step) for point in points if point.step != best and not point.worse]
    outcome = f"Step {best} has the best {metric}."
    outcome += f" These cannot be told from it: {', '.join(level)}." * bool(level)
    notes = [*caveats([profile]), *problems]
    content = {
        "run": name,
        "signature": profile.signature,
        "metric": metric,
        "metric_signature": profile.figures[metric].signature,
        "best_step": best,
        "steps": [asdict(point) | {"worse": point.worse} for point in points],
        "notes": notes,
    }
    shown = dict.fromkeys([metric, *profile.benchmark.beside, *_ALSO_SHOWN])
    names = [each for each in shown if any(each in point.figures for point in points)]
    steps = table(_cells(point, names) for point in points)
    return Report(f"{name}: {profile.items}", [steps, outcome, *notes], content)


def plot(points: Sequence[Point], metric: str, title: str) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(6, 3.5), dpi=150, layout="tight")
    axes = figure.subplots()
    steps = [point.step for point in points]
    values, lows, highs = zip(*(asdict(p.figures[metric]).values() for p in points), strict=True)
    axes.fill_between(steps, lows, highs, alpha=0.2, linewidth=0, label="95% interval")
    axes.plot(steps, values, marker="o")
    best = _best_step(points)
    axes.axvline(best, color="grey", linestyle=":", label="best")
    axes.set(xlabel="step", ylabel=metric + " (lower is better)" * (direction(metric) < 0))
    axes.set_title(title, fontsize="medium", parse_math=False, wrap=True)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return content.getvalue()


def _best_step(points: Sequence[Point]) -> int:
    return next(point.step for point in points if point.p is None)


def _estimates(profile: Profile) -> dict[str, Estimate]:
    return {
        name: found
        for name, figure in profile.figures.items()
        if (found := estimate(figure.measure, figure.by_item))
    }


def _cells(point: Point, names: Sequence[str]) -> dict[str, str]:
    figures = {labelled(name): with_interval(point.figures.get(name)) for name in names}
    verdict = "best" if point.p is None else p_value(point.p) + ", worse" * point.worse
    return {"step": str(point.step), **figures, "p against the best": verdict}
