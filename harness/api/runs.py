"""`evaluate` and `load`: runs as DataFrames."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from inspect_ai.model import GenerateConfig
from pydantic import ValidationError

from witbench.harness import workspace
from witbench.harness.api.calling import as_a_command, in_notebook, off_the_loop
from witbench.harness.boards.entrants import attempt
from witbench.harness.errors import UserError, invalid_fields
from witbench.harness.measures import SCORERS
from witbench.harness.runs.frames import run_frame
from witbench.harness.runs.logs import Run, group_runs, read_runs
from witbench.harness.runs.running import build_task
from witbench.harness.runs.suites import SystemSpec, TaskSpec


def evaluate(task: str, model: str, **options: Any) -> pd.DataFrame:
    """Run a model on a task, as `witbench run` does: a finished run is reused, and its log kept.

    Args:
        task: A task's name, or FILE.py@NAME.
        model: As for `inspect eval --model`, such as local/smollm-lora.
        options: Any key of a suite's task, such as `data` or `limit`, or of its system, such as
            `temperature` or `model_args`.
    """
    if not (isinstance(task, str) and isinstance(model, str)):
        raise UserError("Give the task and the model by name. Save a model in memory first.")
    of_system = SystemSpec.model_fields.keys() | GenerateConfig.model_fields.keys()
    given = _with_paths_as_text(options)
    try:
        system = SystemSpec(model=model, **{k: v for k, v in given.items() if k in of_system})
        spec = TaskSpec(name=task, **{k: v for k, v in given.items() if k not in of_system})
    except ValidationError as error:
        raise UserError(f"{invalid_fields(error)}. Mend that option.") from None
    with as_a_command():
        run = partial(attempt, spec, build_task(spec), [system], live=True)
        # A notebook's stop button reaches only its own thread.
        runs, failed = run() if in_notebook() else off_the_loop(run)
    if failed:
        raise UserError(f"{failed[0].system} failed. {failed[0].reason}")
    return _frame(runs)


def _with_paths_as_text(value: Any) -> Any:
    """Options are hashed and logged as JSON."""
    if isinstance(value, dict):
        return {key: _with_paths_as_text(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_paths_as_text, value))
    return str(value) if isinstance(value, Path) else value


def load(*logs: str | Path) -> pd.DataFrame:
    """Read finished runs, with the scores that their logs hold.

    Args:
        logs: Log files, folders or URLs. The default is logs/ in the workspace. Of the runs in a
            folder, each system's latest on the same items is taken, as on a board.
    """
    if not all(isinstance(log, str | Path) for log in logs):
        raise UserError("Give each log as a path, and a list of them as load(*paths).")
    with as_a_command():
        found, named = off_the_loop(partial(read_runs, logs)), set(map(workspace.user_path, logs))
    latest = {run.log: run for group in group_runs(found) for run in group}
    return _frame([*({run.log: run for run in found if run.log in named} | latest).values()])


def _frame(runs: Sequence[Run]) -> pd.DataFrame:
    """As on a board, a scorer's second version gets columns of its own, such as `wit [2]`."""
    systems = {(run.signature, run.system.fingerprint): run.system.name for run in runs}
    namesakes = Counter((items, name) for (items, _), name in systems.items())
    versions: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    frames = []
    for run in runs:
        measures = []
        for scorer, scored in run.scores.items():
            seen = versions[run.benchmark.task, scorer]
            number = seen.setdefault(scored.signature, len(seen) + 1)
            suffix = f" [{number}]" * (number > 1)
            measures += [
                (replace(m, name=m.name + suffix), scored) for m in SCORERS[scorer].measures
            ]
        name = run.system.name
        name += f" @{run.system.fingerprint[:6]}" * (namesakes[run.signature, name] > 1)
        about = {"task": run.benchmark.task, "data": run.benchmark.data, "log": str(run.log)}
        frames.append(run_frame(run, measures).assign(system=name, **about))
    frame = pd.concat(frames, ignore_index=True)
    return frame[["system", *frame.columns.drop(["system", *about]), *about]]
