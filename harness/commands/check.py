"""`witbench check` and `witbench baseline`."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from witbench.harness import workspace
from witbench.harness.arena.grader import ARENA, Grading, opened_grader
from witbench.harness.errors import UserError, first_line
from witbench.harness.gate import graded
from witbench.harness.gate.baselines import is_baseline, load_baseline, save_baseline
from witbench.harness.gate.checking import check_report
from witbench.harness.gate.looks import MAX_SAMPLES
from witbench.harness.gate.options import BaselineArguments, Generation
from witbench.harness.gate.profiles import check_metric
from witbench.harness.gate.reports import describe, refuse_leak, summary_path
from witbench.harness.gate.sequential import look_at
from witbench.harness.gate.sides import resolve
from witbench.harness.gate.verdicts import ALPHA, settles
from witbench.harness.measures import known_measures
from witbench.harness.runs.decoding import differences
from witbench.harness.tables.writing import Report
from witbench.harness.terminal import JsonFlag, tell

_STATUS = {"pass": 0, "regression": 1, "inconclusive": 3}


def check(
    candidate: str,
    *,
    baseline: str,
    metric: Annotated[list[str] | None, Parameter(negative="")] = None,
    margin: float | None = None,
    alpha: float = ALPHA,
    summary: Path | None = None,
    grading: Grading = Grading(),  # noqa: B008
    options: Generation = Generation(),  # noqa: B008
    baseline_args: BaselineArguments = None,
    as_json: JsonFlag = False,
) -> int:
    """Fail if a candidate is worse than a baseline.

    Exits with 0 for a pass, 1 for a regression, 2 for bad input or any other error, and 3 when
    more samples are needed. A model that samples is run until the verdict is in, for 150 to about
    3,600 of them, unless --epochs fixes their number.

    Args:
        candidate: A log, a baseline file or a model, such as local/NAME.
        baseline: Likewise.
        metric: NAME or NAME=MARGIN, repeatable. The default ranks the task, or is `arena`.
        margin: The loss in points that is put up with. The default is 5, or 1 of BLEU or chrF.
        alpha: The most that a sound candidate risks failing, over all the tests.
        summary: The Markdown file to write. The default is results/check.md.
    """
    path = summary_path(summary or workspace.results() / "check.md", [candidate, baseline])
    with _never_a_regression(path), opened_grader(grading) as grader:
        if not 0 < alpha < 0.5:
            raise UserError(f"--alpha is {alpha:g}. Give one between 0 and 0.5, such as {ALPHA}.")
        margins = _margins(metric or [], margin)
        if grader:
            graded.require_outputs([baseline, candidate])
        elif ARENA in margins:
            raise UserError(f"`{ARENA}` needs a grader. Give --grader MODEL.")
        sources = [(baseline, baseline_args), (candidate, options.model_args)]
        # An arena has rounds of its own, on outputs that are all there.
        with closing(look_at(sources, options, once=bool(grader))) as looks:
            for look, old, new in looks:
                if not look.is_partial:
                    refuse_leak(new.profile)
                if not grader:
                    margins = margins or _margins([old.profile.benchmark.ranking], margin)
                if look.is_last or settles(look, old.profile, new.profile, margins, alpha):
                    break
        votes = None
        if grader:
            own = margins.pop(ARENA, margin or graded.MARGIN)
            votes = graded.grade(grader, old, new, own, alpha, tests=1 + len(margins))
        report = check_report(old.profile, new.profile, margins, alpha, votes, look)
        workspace.write_atomically(path, report.as_markdown())
        report.show(as_json)
        return _STATUS[report.content["verdict"]]


def baseline(
    source: str,
    file: Path,
    *,
    options: Generation = Generation(),  # noqa: B008
) -> None:
    """Save a run as a small file to check against. It holds no text of items or outputs.

    Args:
        source: A log, or a model. One that samples is run for about 3,600 samples.
        file: The JSON file to write, such as baselines/punchline.json. If it exists, a model
            is run on its task, data, limit and scorers.
    """
    path = workspace.user_path(file)
    if path.exists() and not (path.is_file() and is_baseline(path)):
        raise UserError(f"{path} exists and is not a baseline. Name another file.")
    earlier = None
    # A broken file is saved again too.
    with suppress(UserError):
        earlier = load_baseline(path) if path.exists() else None
    (side,) = resolve([(source, options.model_args)], options, MAX_SAMPLES, earlier)
    if side.run and not side.run.scores:
        raise UserError(f"{source} has no scores. Score it with `inspect score` first.")
    save_baseline(side.profile, path)
    tell(f"Wrote {path}: {side.profile.items}; {describe(side.profile)}.")
    if earlier and (changed := differences(earlier.decoding, side.profile.decoding)):
        tell(f"Its decoding has changed: {changed}. To undo that, save it again with --set.")


def _margins(metrics: Sequence[str], margin: float | None) -> dict[str, float]:
    if margin is not None:
        _points(str(margin))
    margins = {}
    for entry in ",".join(metrics).split(",") if metrics else []:
        name, _, own = entry.strip().partition("=")
        if name != ARENA:
            check_metric(name)
        usual = graded.MARGIN if name == ARENA else known_measures()[name].margin
        margins[name] = _points(own) if own else margin or usual
    return margins


def _points(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 100:
            return float(text)
    raise UserError(f"{text!r} is not a margin. Give points above 0 and up to 100, such as 2.5.")


@contextmanager
def _never_a_regression(summary: Path) -> Iterator[None]:
    """Python exits with 1 on any crash. Nor may an earlier verdict outlive even a kill."""

    def no_verdict(reason: str) -> None:
        workspace.write_atomically(summary, Report("No verdict", [reason], {}).as_markdown())

    no_verdict("The check did not finish.")
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = f"The check broke off ({type(error).__name__}: {first_line(error)})."
        message = str(error) if isinstance(error, UserError) else cause
        with suppress(OSError):
            no_verdict(message)
        raise UserError(message) from None
