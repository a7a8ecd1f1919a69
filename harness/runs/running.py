"""Running a system on a task, once: a finished run is reused, a broken one resumed."""

import inspect
import re
import runpy
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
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

from witbench.harness import workspace
from witbench.harness.benchmarks import TASKS, TaskDefinition, definition_of
from witbench.harness.errors import UserError, first_line, reporting_full_disk
from witbench.harness.inspect_glue import (
    FatalError,
    PrerequisiteError,
    init_dotenv,
    load_plugins,
    registry_lookup,
)
from witbench.harness.models import base_cache
from witbench.harness.runs.hosted.faults import cause_in
from witbench.harness.runs.identity import Plan
from witbench.harness.runs.locations import publish
from witbench.harness.runs.logs import Run, reading
from witbench.harness.runs.rescoring import copy_rescored, scored_as_now
from witbench.harness.runs.samples import read_samples
from witbench.harness.runs.suites import SystemSpec, TaskSpec
from witbench.harness.runs.systems import NAME, check_model_arguments, is_served, provider_of
from witbench.harness.terminal import tell


def load_definition(source: str) -> TaskDefinition:
    """Find a task's definition by its name, or as FILE.py@NAME."""
    _task_function(source)
    return definition_of(re.split("[@/]", source)[-1])


def _task_function(source: str) -> Any:
    load_plugins()
    file, _, name = source.rpartition("@")
    found = _task_file(file).get(name) if file else registry_lookup("task", _qualified(name))
    if found is None:
        raise UserError(
            f"There is no task {source!r}. Give FILE.py@NAME, or one of: {', '.join(TASKS)}."
        )
    return found


def _task_file(file: str) -> dict[str, Any]:
    if not (path := workspace.user_path(file)).is_file():
        raise UserError(f"There is no task file {path}. Restore it, or name the task anew.")
    # Inspect too lets a task file import those beside it.
    sys.path.insert(0, str(path.parent))
    try:
        return runpy.run_path(str(path), run_name=path.stem)
    finally:
        sys.path.remove(str(path.parent))


def build_task(spec: TaskSpec) -> Task:
    # Inspect would read it only once the model, the grader and the folder of logs are chosen.
    init_dotenv()
    factory = _task_function(spec.name)
    # A task from another package may not check its options.
    with as_user_error(TypeError):
        inspect.signature(factory).bind(**spec.options)
    with as_user_error():
        # The model of an earlier run is still the active one, and must not shape this task.
        built: Task = Context().run(factory, **spec.options)
    return built


@contextmanager
def opened(system: SystemSpec) -> Iterator[Model]:
    """Open the system's model, and free its weights afterwards."""
    if provider_of(system.model) != "local":
        base_cache.release()
    check_model_arguments(system.model, system.model_args)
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


@dataclass(frozen=True)
class Job:
    """A plan, and the folder in which its run is made or found."""

    plan: Plan
    folder: Path
    anew: bool
    """Whether it must use no log of another folder."""


@contextmanager
def job_for(
    spec: TaskSpec,
    task: Task,
    system: SystemSpec,
    *,
    anew: bool = False,
    metadata: dict[str, Any] | None = None,
) -> Iterator[Job]:
    """Give the task the system's prompt, open its model, and choose the folder of its run.

    `task` must have been built from `spec`. With `anew`, nothing is reused of a served model, whose
    name says nothing of its weights.
    """
    if system.prompting:
        task = build_task(spec := spec.model_copy(update=system.prompting))
    with opened(system) as model:
        plan = Plan(spec, task, system, model, metadata)
        folder = plan.folder(spec.options)
        if anew := anew and is_served(str(model)):
            folder = folder.with_name(f"{folder.name}-{uuid.uuid4().hex[:8]}")
            if hasattr(model.api, "forget"):
                model.api.forget()
        yield Job(plan, folder, anew)


def ensure_run(spec: TaskSpec, task: Task, system: SystemSpec, display: DisplayType) -> Run:
    """Reuse, resume or make the system's run. `task` must have been built from `spec`."""
    with job_for(spec, task, system) as job:
        return complete_run(job, display)


def complete_run(job: Job, display: DisplayType) -> Run:
    """Add to the log in the job's folder what it lacks of the plan."""
    plan, folder = job.plan, job.folder
    with reporting_full_disk("the log", workspace.logs()), _locked(folder), as_user_error():
        if not (job.anew or any(folder.glob("*.eval")) or _adopt_from_workspace(folder)):
            copy_rescored(plan, folder)
        stored = {path: _status(path) for path in folder.glob("*.eval")}
        for path, status in stored.items():
            if is_served(str(plan.model)) and status != "started":
                _invalidate_outages(path)
        run = scored_as_now(_evaluate(plan, folder, display), plan.task)
        # Inspect keeps the log of a killed process, not knowing that it has ended.
        for path, status in stored.items():
            if status == "started" and path != run.log:
                path.unlink(missing_ok=True)
        publish(run.log)
        return run


def _adopt_from_workspace(folder: Path) -> bool:
    """Copy in the logs that the run left in the workspace, before INSPECT_LOG_DIR was set."""
    logs = list((workspace.home() / "logs" / folder.name).glob("*.eval"))
    for log in logs:
        workspace.write_atomically(folder / log.name, log.read_bytes())
    return bool(logs)


def _evaluate(plan: Plan, folder: Path, display: DisplayType) -> Path:
    """Generate what the folder's logs lack, and give the finished log."""
    spec, system = plan.spec, plan.system
    _, (log,) = eval_set(
        _qualified(spec.name),
        task_args=spec.options,
        limit=spec.limit,
        sample_id=spec.sample_ids,
        epochs=spec.epochs,
        model=plan.model,
        solver=solver_of(system),
        log_dir=str(folder),
        metadata=(plan.metadata or {}) | ({NAME: system.name} if system.name else {}),
        display=display,
        retry_attempts=0,
        retry_immediate=False,
        # Live logging is what a killed run resumes from; a control costs nothing to redo.
        log_realtime=provider_of(system.model) != "control",
        **system.settings,
    )
    raise_if_failed(log)
    # The location of a log that was already there is a URL.
    return _renamed(folder / Path(log.location).name, system.name)


def _renamed(path: Path, name: str | None) -> Path:
    """Give a reused log the system's present name, so that a new one costs no new outputs."""
    with reading(path):
        if (read_eval_log(path, header_only=True).eval.metadata or {}).get(NAME) == name:
            return path
        log = read_eval_log(path)
    log.eval.metadata = {**(log.eval.metadata or {}), NAME: name}
    write_eval_log(log, path)
    return path


def _status(path: Path) -> str:
    with reading(path):
        return read_eval_log(path, header_only=True).status


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock a run's folder, so that a second process waits and then finds the run finished."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        tell(f"Waiting for another process, which is making {folder.name}.")
        held = lock.acquire()
    with held:
        yield


def _invalidate_outages(path: Path) -> None:
    """Mark the samples that a server or an account failed, so that they are asked for again."""
    with reading(path):
        hit = [s.uuid for s in read_samples(path) if s.uuid and s.outage and not s.error]
    if hit:
        why = ProvenanceData(author="witbench", reason="The request failed.")
        write_eval_log(invalidate_samples(read_eval_log(path), hit, why), path)


def raise_if_failed(log: EvalLog) -> None:
    if log.status == "cancelled":
        raise KeyboardInterrupt
    if log.status != "success":
        raise UserError(cause_in(log.error) if log.error else "The run did not finish.")


@contextmanager
def as_user_error(*also: type[Exception]) -> Iterator[None]:
    """Turn Inspect's set-up errors, and those of the given types, into a `UserError`."""
    try:
        yield
    except FatalError as error:
        raise UserError(str(error.message)) from None
    except PrerequisiteError as error:
        raise UserError(
            re.sub(r"\[/?(?:bold|blue|red)\]", "", " ".join(str(error.message).split()))
        ) from None
    except also as error:
        raise UserError(f"{first_line(error)}.") from None


def _qualified(task: str) -> str:
    if "@" in task:
        file, _, name = task.rpartition("@")
        return f"{workspace.user_path(file)}@{name}"
    return task if "/" in task else f"witbench/{task}"
