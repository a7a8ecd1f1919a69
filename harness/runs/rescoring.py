"""Scoring stored outputs again, with only the scorers that they lack."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from inspect_ai import Task, score
from inspect_ai.log import EvalLog, write_eval_log
from inspect_ai.scorer import Scorer
from inspect_ai.util import registry_info

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import PrerequisiteError, signature_of
from witbench.harness.items import KEY
from witbench.harness.measures import SCORERS, scoring_options
from witbench.harness.runs.identity import Plan
from witbench.harness.runs.logs import Run, read_finished_log, read_run, reading, scorer_of
from witbench.harness.runs.samples import ASK_AGAIN, read_samples
from witbench.harness.runs.upgrades import FORMER_RANKING, RANKING
from witbench.harness.terminal import tell


def scored_as_now(path: Path, task: Task) -> Run:
    """Read a run with the task's scorers only, first adding to its log any scores that it lacks.

    Other scores, such as people's ratings, stay in the log.
    """
    wanted = _scorers(task)
    if stale := _stale(path, wanted):
        write_eval_log(_rescored(read_finished_log(path), stale), path)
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
        write_eval_log(_rescored(read_finished_log(run.log), _stale(run.log, wanted)), path)
        new = read_run(path)
    scores = run.scores | new.scores
    return replace(new, log=run.log, scores=scores, earlier_scores=run.earlier_scores)


def copy_rescored(plan: Plan, folder: Path) -> None:
    """If a run differs from the plan only in its scorers, put a rescored copy of it in `folder`."""
    spec, task, wanted, now = plan.spec, plan.task, _scorers(plan.task), datetime.now(UTC)
    path = min(_scored_otherwise(plan), key=lambda path: len(_stale(path, wanted)), default=None)
    if path is None:
        return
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
    write_eval_log(_rescored(log, _stale(path, wanted)), folder / name)


def _scored_otherwise(plan: Plan) -> Iterator[Path]:
    """Find the finished logs that differ from the plan only in their scorers, the latest first."""
    scoring = scoring_options()
    own = {name: value for name, value in plan.spec.options.items() if name not in scoring}
    logs = workspace.logs().glob(f"{plan.label}-*/*.eval")
    for path in sorted(logs, key=lambda path: path.name, reverse=True):
        with suppress(UserError):
            given = read_finished_log(path, header_only=True).eval.task_args_passed
            if plan.folder(own | {k: v for k, v in given.items() if k in scoring}) == path.parent:
                yield path


def _stale(path: Path, wanted: dict[str, Scorer]) -> dict[str, Scorer]:
    """Pick the scorers whose scores the log lacks, in whole or part, or has signed otherwise."""
    stored = defaultdict(set)
    with reading(path):
        for sample in read_samples(path):
            for name, key in {scorer_of(key): key for key in sample.scores or {}}.items():
                facts = sample.facts(key)
                stored[name].add(ASK_AGAIN if facts.get(ASK_AGAIN) else facts.get("signature"))
    return {name: each for name, each in wanted.items() if stored[name] != {signature_of(each)}}


def _rescored(log: EvalLog, stale: dict[str, Scorer]) -> EvalLog:
    if not stale:
        return log
    _drop_scores(log, lambda name: name in stale)
    scorers = list(stale.values())
    return score(log, scorers, model="none/none", action="append", display="none", copy=False)


def _drop_scores(log: EvalLog, is_dropped: Callable[[str], bool]) -> None:
    def stays(key: str) -> bool:
        return not is_dropped(scorer_of(key))

    for sample in log.samples or []:
        sample.scores = {key: kept for key, kept in (sample.scores or {}).items() if stays(key)}
    log.eval.scorers = [each for each in log.eval.scorers or [] if stays(each.name)]
    log.reductions = [each for each in log.reductions or [] if stays(each.scorer)]
    if log.results:
        log.results.scores = [each for each in log.results.scores if stays(each.scorer)]


def _scorers(task: Task) -> dict[str, Scorer]:
    named = {registry_info(each).name.rpartition("/")[2]: each for each in task.scorer or []}
    return {name: scorer for name, scorer in named.items() if name in SCORERS}
