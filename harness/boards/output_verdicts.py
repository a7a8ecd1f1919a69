"""Whether each output of a run passes, and why not, in the words of the measures."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from witbench.harness.measures import Measure, known_measures, percentage
from witbench.harness.runs.frames import run_frame, scored_measures
from witbench.harness.runs.logs import Run

_FAILURES = {
    "empty": "the reply was empty",
    "refusal": "the model refused",
    "error": "the request ended in an error",
}


@dataclass(frozen=True)
class Verdict:
    passes: bool | None
    """None if no measure of the run says yes or no of a single output."""
    reasons: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What else the board's leading measures found."""


class Verdicts:
    """A ranking measure that says yes or no decides. Under any other, a single fault fails."""

    def __init__(self, run: Run) -> None:
        own = {measure.name: (measure, scored) for measure, scored in scored_measures(run)}
        names = (run.benchmark.ranking, *run.benchmark.beside)
        frame = run_frame(run, [own[name] for name in names if name in own])
        self._answers = run.answers
        self._leading = _columns(frame, [own[name][0] for name in names if name in own])
        self.places: list[int] = list(frame.drop_duplicates("position").index)
        """The place in `run.answers` of each item's first epoch, in the data's order."""
        self._ranking = next(
            (m for m in self._leading if m.name == names[0] and _is_yes_or_no(m, frame[m.name])),
            None,
        )
        if self._ranking:
            # Its scorer stores the facts of every check that it makes, whoever has the column.
            scored = own[self._ranking.name][1]
            checks = [(m, scored) for m in known_measures().values() if _is_of_form(m)]
        else:
            checks = [(measure, scored) for measure, scored in own.values() if _reason(measure)]
        self._checks = _columns(run_frame(run, checks), [measure for measure, _ in checks])

    @property
    def rule(self) -> str:
        """A sentence that says what passing means."""
        if self._ranking:
            return f"An output passes if it counts for `{self._ranking.name}`."
        rule = "An output passes if no check finds a fault in it, which does not yet make it good."
        return rule if self._checks else ""

    def of(self, place: int) -> Verdict:
        if failure := self._answers[place].failure:
            return Verdict(False, [f"no answer ({_FAILURES.get(failure, failure)})"])
        reasons = [_reason(m) for m, own in self._checks.items() if _is_against(m, own[place])]
        passes = not reasons if self._checks else None
        if ranking := self._ranking:
            passes = not _is_against(ranking, self._leading[ranking][place])
            reasons = [] if passes else reasons or [f"counts against {ranking.name}"]
        remarks = (_remark(measure, own[place]) for measure, own in self._leading.items())
        return Verdict(
            passes, list(dict.fromkeys(reasons)), [r for r in remarks if r and r not in reasons]
        )


def _columns(frame: pd.DataFrame, measures: Sequence[Measure]) -> dict[Measure, list[float]]:
    """Give each output's figure, by its place, for the measures that the run defines."""
    return {m: frame[m.name].sort_index().tolist() for m in measures if m.name in frame}


def _is_yes_or_no(measure: Measure, figures: Iterable[float]) -> bool:
    return measure.aggregate is percentage and all(figure in (0, 100) for figure in figures)


def _is_of_form(measure: Measure) -> bool:
    return measure.is_check or measure.collapse == "repeated"


def _is_against(measure: Measure, figure: float) -> bool:
    return figure == (100 if measure.lower_is_better else 0)


def _reason(measure: Measure) -> str:
    """A check or a fault that has no words of its own for one output gives its meaning."""
    if measure.reason or not (measure.is_check or (measure.lower_is_better and measure.collapse)):
        return measure.reason
    return f"counts against {measure.name}" + f", {measure.meaning}" * bool(measure.meaning)


def _remark(measure: Measure, figure: float) -> str:
    if math.isnan(figure):
        return ""
    if not _is_yes_or_no(measure, [figure]):
        return f"{measure.name} {figure:.1f}"
    return _reason(measure) if _is_against(measure, figure) else measure.merit
