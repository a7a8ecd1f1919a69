"""`witbench run` and `witbench leaderboard`."""

import gc
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from inspect_ai import Task
from inspect_ai.util import DisplayType

from witbench.harness import rendering, workspace
from witbench.harness.commands import JsonFlag, tell
from witbench.harness.errors import UserError
from witbench.harness.evaluating import build_task, ensure_run
from witbench.harness.items import KEY
from witbench.harness.leaderboard import Board, NotRun, build_board, group_runs
from witbench.harness.page.document import as_html
from witbench.harness.reasons import full_reason, public_reason
from witbench.harness.result_files import check_name
from witbench.harness.runs import Run, read_runs
from witbench.harness.samples import read_samples
from witbench.harness.suites import SystemSpec, TaskSpec, find_suite, read_suite

OutputsFlag = Annotated[
    bool | None,
    Parameter(
        negative_none=(),
        help="Put prompts, references and outputs on the page. By default only those of the "
        "starter sets, since the terms of other data may forbid passing it on.",
    ),
]


def run(suite: str, *, outputs: OutputsFlag = None, as_json: JsonFlag = False) -> int:
    """Run what is missing of a suite, then write its leaderboard.

    Exits with 1 if a system could not be run. The others are still on the board.

    Args:
        suite: A TOML file, or the name of a suite in the package, such as `demo`.
    """
    path = find_suite(suite)
    content = read_suite(path)
    tasks = [(spec, build_task(spec)) for spec in content.tasks]
    attempts = [_attempt(spec, task, content.systems, live=not as_json) for spec, task in tasks]
    boards = []
    # Entries that differ only in their prompts have the same items, and share a board.
    for group in group_runs(each for done, _ in attempts for each in done):
        failed = []
        for (spec, task), (done, missing) in zip(tasks, attempts, strict=True):
            if not done:
                # That entry has no board of its own to say so.
                where = f"{spec.name} on {(task.metadata or {})[KEY]['data']}"
                failed += [NotRun(f"{each.system} for {where}", each.reason) for each in missing]
            elif done[0].signature == group[0].signature:
                failed += missing
                made_by = spec.model_copy(update={"epochs": 1}), task
        controls, missing = _controls(group, *made_by)
        runs, failed = [*group, *controls], list(dict.fromkeys(failed + missing))
        boards.append((build_board(runs, [content.note], failed), runs))
    if not boards:
        raise UserError("No system of the suite could be run. Mend the problems above.")
    _publish(path.stem, boards, outputs, as_json)
    return 1 if any(board.not_run for board, _ in boards) else 0


def leaderboard(
    *logs: Path,
    name: str = "leaderboard",
    controls: bool = True,
    outputs: OutputsFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Write tables and a page to results/, with one board for each task and set of items.

    Args:
        logs: Log files or folders. The default is logs/ in the workspace.
        name: The name of the files in results/.
        controls: Run the controls that a board lacks.
    """
    check_name(name)
    # Runs are a million lasting objects, which each collection would walk.
    gc.set_threshold(100_000)
    boards = []
    for group in group_runs(read_runs(logs)):
        added, missing = _controls_like(group) if controls else ([], [])
        runs = [*group, *added]
        boards.append((build_board(runs, not_run=missing), runs))
    _publish(name, boards, outputs, as_json)


def _controls_like(group: Sequence[Run]) -> tuple[list[Run], list[NotRun]]:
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
        return [], [NotRun("the controls", public_reason(str(error)))]
    if ids != latest.item_ids:
        spec.sample_ids = latest.item_ids
    return _controls(group, spec, task)


_DATA_CHANGED = "The data has changed since these runs."


def _controls(group: Sequence[Run], spec: TaskSpec, task: Task) -> tuple[list[Run], list[NotRun]]:
    runs, failed = _attempt(spec, task, _missing_controls(group), live=False)
    if any(control.signature != group[0].signature for control in runs):
        return [], [NotRun("the controls", _DATA_CHANGED)]
    return runs, failed


def _missing_controls(group: Sequence[Run]) -> list[SystemSpec]:
    present = {run.system.model for run in group}
    names = [f"control/{name}" for name in group[0].benchmark.controls]
    return [SystemSpec(model=name) for name in names if name not in present]


def _attempt(
    spec: TaskSpec, task: Task, systems: Sequence[SystemSpec], *, live: bool
) -> tuple[list[Run], list[NotRun]]:
    runs, failed = [], []
    display: DisplayType = "rich" if live and sys.stdout.isatty() else "none"
    for system in systems:
        name, started = " + ".join(filter(None, [system.model, system.solver])), time.monotonic()
        try:
            done = ensure_run(spec, task, system, display)
            if done.failures["error"] == done.samples:
                cause = read_samples(done.log)[0].output.error or "no output"
                raise UserError(f"Every item ended in an error ({cause}). See `inspect view`.")
        # A provider or solver is anyone's code, and may raise anything.
        except (Exception, SystemExit) as error:
            reason = full_reason(error, system)
            failed.append(NotRun(public_reason(name), public_reason(reason)))
            tell(f"{spec.name}: {name} failed. {reason}")
        else:
            runs.append(done)
            tell(f"{spec.name}: {name} done in {time.monotonic() - started:.0f} s")
    return runs, failed


def _publish(
    name: str, made: Sequence[tuple[Board, Sequence[Run]]], outputs: bool | None, as_json: bool
) -> None:
    boards = [board for board, _ in made]
    contents = {
        "md": rendering.as_markdown(boards),
        "csv": rendering.as_csv(boards),
        "json": rendering.as_json(boards),
        "html": as_html(name, made, outputs),
    }
    for suffix, content in contents.items():
        workspace.write_atomically(workspace.results() / f"{name}.{suffix}", content)
    if as_json:
        print(contents["json"], end="")
    else:
        rendering.show(boards)
    tell(f"Wrote {workspace.results() / name}.html, and the tables as Markdown, CSV and JSON.")
