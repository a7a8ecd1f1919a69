"""Running a system on a task, once: a finished run is reused, a broken one resumed."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from inspect_ai import Task, eval_set, score
from inspect_ai.log import EvalLog, write_eval_log
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.solver import SolverSpec
from inspect_ai.util import DisplayType

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line
from witbench.harness.hashing import digest
from witbench.harness.hub import folder_hash, model_folder
from witbench.harness.inspect_glue import (
    PrerequisiteError,
    load_plugins,
    registry_lookup,
    server_of,
)
from witbench.harness.runs import Run, read_finished_log, read_run
from witbench.harness.suites import SystemSpec, TaskSpec
from witbench.harness.systems import provider_of


def build_task(spec: TaskSpec) -> Task:
    load_plugins()
    factory: Any = registry_lookup("task", _qualified(spec.name))
    if factory is None:
        raise UserError(f"There is no task {spec.name!r}. Use a witbench task, such as punchline.")
    options, known = spec.model_extra or {}, inspect.signature(factory).parameters
    if unknown := options.keys() - known.keys():
        raise UserError(f"{spec.name} has no option `{min(unknown)}`. It has: {', '.join(known)}.")
    with as_user_error():
        built: Task = factory(**options)
    return built


@contextmanager
def opened(system: SystemSpec) -> Iterator[Model]:
    """The system's model, with its weights freed afterwards."""
    with as_user_error(ValueError):
        config = GenerateConfig(**system.settings)
        model = get_model(
            system.model,
            config=config,
            base_url=system.base_url,
            memoize=False,
            **system.model_args,
        )
    try:
        yield model
    finally:
        if provider_of(system.model) == "local":
            model.api.close()


def solver_of(system: SystemSpec) -> SolverSpec | None:
    if system.solver is None:
        return None
    return SolverSpec(system.solver, system.solver_args, system.solver_args)


def ensure_run(spec: TaskSpec, task: Task, system: SystemSpec, display: DisplayType) -> Run:
    """`task` is `build_task(spec)`, whose version covers the data."""
    with opened(system) as model:
        ranker = system.solver_args.get("ranker")
        key = digest(
            [task.version, spec.model_dump(), str(model), server_of(model), system.model_dump()],
            ranker and folder_hash(model_folder(str(ranker))),
        )
        label = re.sub(r"[^\w.-]+", "-", f"{spec.name}-{system.model}")[:100]
        folder = workspace.logs() / f"{label}-{key}"
        folder.mkdir(parents=True, exist_ok=True)
        # A second process waits here, and then finds the run finished.
        with FileLock(folder / ".lock"), as_user_error():
            _, (log,) = eval_set(
                _qualified(spec.name),
                task_args=spec.model_extra or {},
                limit=spec.limit,
                sample_id=spec.sample_ids,
                epochs=spec.epochs,
                model=model,
                solver=solver_of(system),
                log_dir=str(folder),
                display=display,
                retry_attempts=0,
                retry_immediate=False,
                # Live logging is what a killed run resumes from; a control costs nothing to redo.
                log_realtime=provider_of(system.model) != "control",
                **system.settings,
            )
            raise_if_failed(log)
            # The location of a log that was already there is a URL.
            return _scored_as_now(folder / Path(log.location).name, task)


def _scored_as_now(path: Path, task: Task) -> Run:
    """Outputs are kept when a scorer has changed, and scored again."""
    run, scorers = read_run(path), task.scorer or []
    stored = {scored.signature for scored in run.scores.values()}
    if stored == {scorer.__dict__["signature"] for scorer in scorers}:
        return run
    log = score(
        read_finished_log(path), scorers, model="none/none", action="overwrite", display="none"
    )
    write_eval_log(log, path)
    return read_run(path)


def raise_if_failed(log: EvalLog) -> None:
    if log.status == "cancelled":
        raise KeyboardInterrupt
    if log.status != "success":
        raise UserError(log.error.message.strip() if log.error else "The run did not finish.")


@contextmanager
def as_user_error(*also: type[Exception]) -> Iterator[None]:
    try:
        yield
    except PrerequisiteError as error:
        raise UserError(
            re.sub(r"\[/?(?:bold|blue|red)\]", "", " ".join(str(error.message).split()))
        ) from None
    except also as error:
        raise UserError(f"{first_line(error)}.") from None


def _qualified(task: str) -> str:
    return task if "/" in task else f"witbench/{task}"
