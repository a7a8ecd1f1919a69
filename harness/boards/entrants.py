"""The runs that a board needs: a system that fails is noted, and the others go on."""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime

from inspect_ai import Task
from inspect_ai.util import DisplayType

from witbench.harness.boards.board import NotRun
from witbench.harness.boards.reasons import full_reason, public_reason
from witbench.harness.errors import FullDisk, UserError
from witbench.harness.runs.logs import Run
from witbench.harness.runs.running import build_task, ensure_run
from witbench.harness.runs.samples import read_samples
from witbench.harness.runs.suites import SystemSpec, TaskSpec
from witbench.harness.runs.systems import is_served
from witbench.harness.terminal import tell

Attempted = tuple[list[Run], list[NotRun]]

_DATA_CHANGED = "The data has changed since these runs."


def attempt(spec: TaskSpec, task: Task, systems: Sequence[SystemSpec], *, live: bool) -> Attempted:
    """Run each system on the task, and give the runs and the failures."""
    runs, failed = [], []
    display: DisplayType = "rich" if live and sys.stdout.isatty() else "none"
    for system in systems:
        name, started = system.label, datetime.now(UTC)
        try:
            done = ensure_run(spec, task, system, display)
            if done.outage:
                raise UserError(f"Its server {done.outage}. The same command asks for those again.")
            if done.unfit:
                raise UserError(f"It gets no figures: {done.unfit}.")
            if done.failures["error"] == done.samples:
                cause = read_samples(done.log)[0].output.error or "no output"
                raise UserError(f"Every item ended in an error ({cause}). See `inspect view`.")
        except FullDisk:
            # The next system would be paid for, and lost as well.
            raise
        # A provider or solver is anyone's code, and may raise anything.
        except (Exception, SystemExit) as error:
            reason = full_reason(error, system)
            failed.append(NotRun(public_reason(name), public_reason(reason)))
            tell(f"{spec.name}: {name} failed. {reason}")
        else:
            runs.append(done)
            took = (datetime.now(UTC) - started).total_seconds()
            tell(f"{spec.name}: {name} done in {took:.0f} s{_reused(done, started)}")
    return runs, failed


def _reused(run: Run, started: datetime) -> str:
    """Date the stored outputs of a served model, which may have changed since under its name."""
    samples = read_samples(run.log) if is_served(run.system.model) else []
    if not (dates := [s.started_at for s in samples if s.started_at and s.started_at < started]):
        return ""
    return (
        f", reusing {len(dates):,} outputs of {min(dates).astimezone():%Y-%m-%d %H:%M}. If the "
        f"model has changed since, delete {run.log.parent}"
    )


def controls_of(group: Sequence[Run], spec: TaskSpec, task: Task) -> Attempted:
    """Run the controls that the group lacks. `spec` and `task` give its items."""
    runs, failed = attempt(spec, task, _missing_controls(group), live=False)
    if any(control.signature != group[0].signature for control in runs):
        return [], [NotRun("the controls", _DATA_CHANGED)]
    return runs, failed


def controls_like(group: Sequence[Run]) -> Attempted:
    """As `controls_of`, on the items and scorers that the group's latest log records."""
    if not _missing_controls(group):
        return [], []
    latest = group[0]
    spec = TaskSpec(name=latest.benchmark.task, **latest.benchmark.options)
    try:
        task = build_task(spec)
        ids = [str(sample.id) for sample in task.dataset]
        if not set(latest.item_ids) <= set(ids):
            raise UserError(_DATA_CHANGED)
    except UserError as error:
        return [], [NotRun("the controls", public_reason(str(error)))]
    if ids != latest.item_ids:
        spec.sample_ids = latest.item_ids
    return controls_of(group, spec, task)


def _missing_controls(group: Sequence[Run]) -> list[SystemSpec]:
    present = {run.system.model for run in group}
    names = [f"control/{name}" for name in group[0].benchmark.controls]
    return [SystemSpec(model=name) for name in names if name not in present]
