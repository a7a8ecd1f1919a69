"""A run as a pandas DataFrame, with a row for each output."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from witbench.harness.answers import Answer
from witbench.harness.measures import SCORERS, Array, Facts, Measure
from witbench.harness.runs.logs import Run, Scored


def run_frame(run: Run, measures: Iterable[tuple[Measure, Scored]] | None = None) -> pd.DataFrame:
    """Give the outputs in the data's order, with a column for each figure and check.

    Figures run from 0 to 100, as on a board, so a check is 100 where the output passes it.
    `measures` chooses the figures; the default is all that are defined for the run. The index is
    the output's place in `run.answers`, and `failure` is blank unless the output failed.
    """
    chosen = scored_measures(run) if measures is None else measures
    return answers_frame(run.answers, run.epochs, chosen)


def answers_frame(
    answers: Sequence[Answer], epochs: Sequence[int], measures: Iterable[tuple[Measure, Scored]]
) -> pd.DataFrame:
    """Give the frame of `run_frame` for answers that need not be from a run."""
    frame = pd.DataFrame(
        [
            (a.item.id, a.item.position, epoch, a.item.plain, a.text, a.failure or "")
            for a, epoch in zip(answers, epochs, strict=True)
        ],
        columns=["id", "position", "epoch", "prompt", "output", "failure"],
    ).sort_values(["position", "epoch"])
    by_epoch = [outputs.index for _, outputs in frame.groupby("epoch")]
    for measure, scored in measures:
        figures = np.empty(len(frame))
        # An epoch at a time, because a measure such as `repeated` compares outputs within one.
        for places in by_epoch:
            figures[places] = _by_output(measure, [scored.outputs[place] for place in places])
        if frame.empty or not np.isnan(figures).all():
            frame[measure.name] = pd.Series(figures)
    return frame


def scored_measures(run: Run) -> list[tuple[Measure, Scored]]:
    """List the measures of the run's scorers, each with the facts that it is computed from."""
    return [(m, scored) for name, scored in run.scores.items() for m in SCORERS[name].measures]


def _by_output(measure: Measure, outputs: Sequence[Facts]) -> Array:
    return measure.aggregate(np.asarray(measure.statistics(outputs), float))
