"""Running a system on a task, once: a finished run is reused, a broken one resumed."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from inspect_ai import Task, eval_set
from inspect_ai.log import (
    EvalLog,
    ProvenanceData,
    invalidate_samples,
    read_eval_log,
    write_eval_log,
)
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.solver import SolverSpec
from inspect_ai.util import DisplayType

from witbench.harness import spare
from witbench.harness.errors import UserError, first_line
from witbench.harness.inspect_glue import PrerequisiteError, load_plugins, registry_lookup
from witbench.harness.rescoring import copy_rescored, scored_as_now
from witbench.harness.reuse import Plan
from witbench.harness.runs import Run, read_finished_log, reading
from witbench.harness.suites import SystemSpec, TaskSpec
from witbench.harness.systems import provider_of

_OUTAGE = re.compile(r"HTTP 5\d\d")


def build_task(spec: TaskSpec) -> Task:
    load_plugins()
    factory: Any = registry_lookup("task", _qualified(spec.name))
    if factory is None:
        raise UserError(f"There is no task {spec.name!r}. Use a witbench task, such as punchline.")
    options, known = spec.options, inspect.signature(factory).parameters
    if unknown := options.keys() - known.keys():
        raise UserError(f"{spec.name} has no option `{min(unknown)}`. It has: {', '.join(known)}.")
    with as_user_error():
        built: Task = factory(**options)
    return built


@contextmanager
def opened(system: SystemSpec) -> Iterator[Model]:
    """The system's model, with its weights freed afterwards."""
    if provider_of(system.model) != "local":
        spare.let_go()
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
    """`task` is `build_task(spec)`."""
    with opened(system) as model:
        plan = Plan(spec, task, system, model)
        folder = plan.folder
        folder.mkdir(parents=True, exist_ok=True)
        # A second process waits here, and then finds the run finished.
        with FileLock(folder / ".lock"), as_user_error():
            for path in (stored := list(folder.glob("*.eval"))):
                with reading(path):
                    read_eval_log(path, header_only=True)
            if not stored and (earlier := list(plan.scored_otherwise())):
                copy_rescored(earlier, folder, spec, task)
            _, (log,) = eval_set(
                _qualified(spec.name),
                task_args=spec.options,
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
            run = scored_as_now(folder / Path(log.location).name, task)
            if run.failures["error"]:
                _ask_again_next_time(run.log)
            return run


def _ask_again_next_time(path: Path) -> None:
    """A server's outage counts against this run's board, but is not kept as the model's answer."""
    log = read_finished_log(path)
    hit = [s.uuid for s in log.samples or [] if s.uuid and _OUTAGE.match(s.output.error or "")]
    if hit:
        why = ProvenanceData(author="witbench", reason="The server failed.")
        write_eval_log(invalidate_samples(log, hit, why), path)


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
