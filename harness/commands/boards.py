"""`witbench run` and `witbench leaderboard`."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from inspect_ai import Task

from witbench.harness import rendering, workspace
from witbench.harness.commands import JsonFlag, tell
from witbench.harness.errors import UserError
from witbench.harness.evaluating import build_task, ensure_run
from witbench.harness.leaderboard import Board, build_board, group_runs
from witbench.harness.runs import Run, find_logs, read_run
from witbench.harness.suites import SystemSpec, TaskSpec, find_suite, read_suite


def run(suite: str, *, as_json: JsonFlag = False) -> int:
    """Run what is missing of a suite, then write its leaderboard.

    Exits with 1 if a system could not be run. The others are still on the board.

    Args:
        suite: A TOML file, or the name of a suite in the package, such as `demo`.
    """
    path = find_suite(suite)
    content = read_suite(path)
    tasks = [(spec, build_task(spec)) for spec in content.tasks]
    runs, problems, made_by = list[Run](), list[str](), dict[str, tuple[TaskSpec, Task]]()
    for spec, task in tasks:
        done, failed = _attempt(spec, task, content.systems, live=not as_json)
        runs, problems = runs + done, problems + failed
        made_by |= {each.signature: (spec, task) for each in done}
    boards = []
    # Entries that differ only in their prompts have the same items, and share a board.
    for group in group_runs(runs):
        spec, task = made_by[group[0].signature]
        controls, missing = _controls(group, spec.model_copy(update={"epochs": 1}), task)
        notes = [content.note, *dict.fromkeys(problems), *missing]
        boards.append(build_board([*group, *controls], notes))
    if not boards:
        raise UserError("No system of the suite could be run. Mend the problems above.")
    _publish(path.stem, boards, as_json)
    return 1 if problems else 0


def leaderboard(
    *logs: Path, name: str = "leaderboard", controls: bool = True, as_json: JsonFlag = False
) -> None:
    """Write the tables of Inspect logs to results/, one board for each task and set of items.

    Args:
        logs: Log files or folders. The default is logs/ in the workspace.
        name: The name of the files in results/.
        controls: Run the controls that a board lacks.
    """
    if not name or Path(name).name != name:
        raise UserError(f"{name!r} is not a plain file name. Give --name one without a folder.")
    boards = []
    for group in group_runs(_read_runs([workspace.user_path(log) for log in logs])):
        added, problems = _controls_like(group) if controls else ([], [])
        boards.append(build_board([*group, *added], problems))
    _publish(name, boards, as_json)


def _read_runs(given: Sequence[Path]) -> list[Run]:
    """A log that was named must be usable; one that was only found in a folder is passed over."""
    runs, searched = [], given or [workspace.logs()]
    for path in find_logs(searched):
        try:
            runs.append(read_run(path))
        except UserError as error:
            if path in given:
                raise
            tell(f"Left out: {error}")
    if not runs:
        raise UserError(f"No finished run is in {', '.join(map(str, searched))}. Run one first.")
    return runs


def _controls_like(group: Sequence[Run]) -> tuple[list[Run], list[str]]:
    """The missing controls, on the items and scorers of the group's latest run."""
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
        return [], [f"The controls could not be run: {error}"]
    if ids != latest.item_ids:
        spec.sample_ids = latest.item_ids
    return _controls(group, spec, task)


_DATA_CHANGED = "the data has changed since these runs."


def _controls(group: Sequence[Run], spec: TaskSpec, task: Task) -> tuple[list[Run], list[str]]:
    runs, problems = _attempt(spec, task, _missing_controls(group), live=False)
    if any(control.signature != group[0].signature for control in runs):
        return [], [f"The controls could not be run: {_DATA_CHANGED}"]
    return runs, problems


def _missing_controls(group: Sequence[Run]) -> list[SystemSpec]:
    present = {run.system.model for run in group}
    names = [f"control/{name}" for name in group[0].benchmark.controls]
    return [SystemSpec(model=name) for name in names if name not in present]


def _attempt(
    spec: TaskSpec, task: Task, systems: Sequence[SystemSpec], *, live: bool
) -> tuple[list[Run], list[str]]:
    runs, problems = [], []
    for system in systems:
        started = time.monotonic()
        try:
            runs.append(
                ensure_run(spec, task, system, "rich" if live and sys.stdout.isatty() else "none")
            )
        except UserError as error:
            problems.append(f"Not run: {system.model}.")
            tell(f"{spec.name}: {system.model} failed. {error}")
        else:
            tell(f"{spec.name}: {system.model} done in {time.monotonic() - started:.0f} s")
    return runs, problems


def _publish(name: str, boards: Sequence[Board], as_json: bool) -> None:
    paths = rendering.write_results(name, boards)
    if as_json:
        print(rendering.as_json(boards), end="")
    else:
        rendering.show(boards)
    tell(f"Wrote {paths[0]}, and the same as CSV and JSON.")
