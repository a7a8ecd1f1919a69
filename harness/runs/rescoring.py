"""Scoring stored outputs again, with only the scorers that they lack."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from inspect_ai import Task, score
from inspect_ai.log import EvalLog, write_eval_log
from inspect_ai.scorer import Scorer
from inspect_ai.util import registry_info

from witbench.harness.inspect_glue import PrerequisiteError, signature_of
from witbench.harness.items import KEY
from witbench.harness.measures import SCORERS
from witbench.harness.runs.logs import MixedScores, Run, read_finished_log, read_run, scorer_of
from witbench.harness.runs.suites import TaskSpec
from witbench.harness.runs.upgrades import FORMER_RANKING, RANKING
from witbench.harness.terminal import tell


def scored_as_now(path: Path, task: Task) -> Run:
    """The run with the task's scorers alone. Others, such as people's ratings, stay in the log."""
    wanted = _scorers(task)
    run = _unmixed_run(path)
    if run is None or _lacking(run, wanted):
        write_eval_log(_rescored(read_finished_log(path), wanted), path)
        run = read_run(path)
    return replace(run, scores={name: run.scores[name] for name in wanted})


def with_wit(run: Run, also: Sequence[str] = ()) -> Run:
    """Score a run from before `wit` with it, and anew with those of `also` that the run has.

    Its log stays as it is. A run that `wit` cannot judge is given back as it was stored.
    """
    if run.benchmark.ranking != FORMER_RANKING or FORMER_RANKING not in run.scores:
        return run
    options = run.benchmark.options | {"task": run.benchmark.task}
    names = [RANKING, *(name for name in also if name in run.scores)]
    try:
        wanted = {name: SCORERS[name].build(options) for name in names}
    except PrerequisiteError:
        return run
    tell(
        f"Scoring {run.system.name} with `wit`, which its log lacks. To store that: inspect score "
        f"{run.log} --scorer witbench/wit -S task={run.benchmark.task} --action append"
    )
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rescored.eval"
        write_eval_log(_rescored(read_finished_log(run.log), wanted), path)
        return replace(read_run(path), log=run.log)


def copy_rescored(paths: Sequence[Path], folder: Path, spec: TaskSpec, task: Task) -> None:
    """Put in `folder` the log that the task would have written for the outputs in `paths`."""
    wanted, now = _scorers(task), datetime.now(UTC)
    path = min(paths, key=lambda path: _lacking(_unmixed_run(path), wanted))
    log = read_finished_log(path)
    _drop_scores(log, lambda name: name not in wanted)
    about = log.eval
    dropped = dict.fromkeys(about.task_args_passed.keys() - spec.options.keys())
    options = (task.metadata or {})[KEY]["options"]
    about.task_args |= {name: options.get(name) for name in dropped} | spec.options
    about.task_args_passed = spec.options
    (about.metadata or {})[KEY]["options"] = options
    about.eval_id, about.task_id = uuid.uuid4().hex, uuid.uuid4().hex
    about.created = now.isoformat(timespec="seconds")
    name = f"{now:%Y-%m-%dT%H-%M-%S}-00-00_{path.name.split('_')[1]}_{about.task_id}.eval"
    write_eval_log(_rescored(log, wanted), folder / name)


def _unmixed_run(path: Path) -> Run | None:
    try:
        return read_run(path)
    except MixedScores:
        return None


def _lacking(run: Run | None, wanted: dict[str, Scorer]) -> int:
    stored = {scored.signature for scored in run.scores.values()} if run else set()
    return len({signature_of(scorer) for scorer in wanted.values()} - stored)


def _rescored(log: EvalLog, wanted: dict[str, Scorer]) -> EvalLog:
    stale = {name: scorer for name, scorer in wanted.items() if not _is_current(log, name, scorer)}
    if not stale:
        return log
    _drop_scores(log, lambda name: name in stale)
    scorers = list(stale.values())
    return score(log, scorers, model="none/none", action="append", display="none", copy=False)


def _is_current(log: EvalLog, name: str, scorer: Scorer) -> bool:
    signatures = {
        (stored.metadata or {}).get("signature")
        for sample in log.samples or []
        for key, stored in (sample.scores or {}).items()
        if scorer_of(key) == name
    }
    return signatures == {signature_of(scorer)}


def _drop_scores(log: EvalLog, goes: Callable[[str], bool]) -> None:
    def stays(key: str) -> bool:
        return not goes(scorer_of(key))

    for sample in log.samples or []:
        sample.scores = {key: kept for key, kept in (sample.scores or {}).items() if stays(key)}
    log.eval.scorers = [each for each in log.eval.scorers or [] if stays(each.name)]
    log.reductions = [each for each in log.reductions or [] if stays(each.scorer)]
    if log.results:
        log.results.scores = [each for each in log.results.scores if stays(each.scorer)]


def _scorers(task: Task) -> dict[str, Scorer]:
    named = {registry_info(each).name.rpartition("/")[2]: each for each in task.scorer or []}
    return {name: scorer for name, scorer in named.items() if name in SCORERS}
