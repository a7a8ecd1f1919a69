"""`witbench compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from witbench.harness import workspace
from witbench.harness.arena.grader import Grading, opened_grader
from witbench.harness.gate.comparing import compare_report
from witbench.harness.gate.graded import require_outputs
from witbench.harness.gate.looks import SAMPLES
from witbench.harness.gate.options import BaselineArguments, Generation
from witbench.harness.gate.reports import summary_path
from witbench.harness.gate.sides import resolve
from witbench.harness.terminal import JsonFlag


def compare(
    a: str,
    b: str,
    *,
    metric: str | None = None,
    show: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 5,
    summary: Path | None = None,
    grading: Grading = Grading(),  # noqa: B008
    options: Generation = Generation(),  # noqa: B008
    baseline_args: BaselineArguments = None,
    as_json: JsonFlag = False,
) -> None:
    """Test the differences between two runs on the same items, on every metric.

    Args:
        a: The baseline: a log, a baseline file or a model.
        b: The other run, likewise. Differences are B minus A.
        metric: The one that picks the outputs to show. The default ranks the task.
        show: How many of the outputs that changed most to show, in each direction.
        summary: A file to write the report to, as Markdown.
    """
    path = summary and summary_path(summary, [a, b])
    with opened_grader(grading) as grader:
        if grader:
            require_outputs([a, b])
        first, second = resolve([(a, baseline_args), (b, options.model_args)], options, SAMPLES)
        report = compare_report(first, second, metric, show, grader)
    if path:
        workspace.write_atomically(path, report.as_markdown())
    report.show(as_json)
