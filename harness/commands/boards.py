"""`witbench run` and `witbench leaderboard`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from witbench.harness.arena.grader import ARENA, Grader, Grading, opened_grader
from witbench.harness.boards import rendering
from witbench.harness.boards.board import Board, NotRun
from witbench.harness.boards.entrants import attempt, controls_like, controls_of
from witbench.harness.boards.graded import hold_arenas
from witbench.harness.boards.leaderboard import build_board
from witbench.harness.boards.page import as_html
from witbench.harness.boards.paper import as_latex
from witbench.harness.boards.plot import as_pdf
from witbench.harness.errors import UserError
from witbench.harness.items import KEY
from witbench.harness.runs.logs import Run, group_runs, read_runs
from witbench.harness.runs.rescoring import with_wit
from witbench.harness.runs.running import build_task
from witbench.harness.runs.suites import Suite, find_suite, read_suite
from witbench.harness.runs.upgrades import FORMER_RANKING
from witbench.harness.tables import writing
from witbench.harness.terminal import JsonFlag, tell

OutputsFlag = Annotated[
    bool | None,
    Parameter(
        negative_none=(),
        help="Put prompts, references and outputs on the page. By default only those of the "
        "starter sets, since the terms of other data may forbid passing it on.",
    ),
]
DetailsFlag = Annotated[
    bool,
    Parameter(
        negative="",
        help="Put every figure, the arena and the cost in the terminal and the Markdown file. The "
        "page always has them.",
    ),
]
RankBy = Annotated[
    str | None, Parameter(help="The figure that decides the ranks, in place of the task's own.")
]


Entered = tuple[list[Run], list[NotRun]]
"""The runs of one board, and the systems that could not be run for it."""


def run(
    suite: str,
    *,
    rank_by: RankBy = None,
    grading: Grading = Grading(),  # noqa: B008
    outputs: OutputsFlag = None,
    details: DetailsFlag = False,
    as_json: JsonFlag = False,
) -> int:
    """Run what is missing of a suite, then write its leaderboard.

    Exits with 1 if a system could not be run. The others are still on the board.

    Args:
        suite: A TOML file, or the name of a suite in the package, such as `demo`.
    """
    path = find_suite(suite)
    content = read_suite(path)
    rank_by = rank_by or content.rank_by
    given = {name: value for name, value in asdict(grading).items() if value is not None}
    grading = Grading(**content.model_dump(include=set(asdict(grading))) | given)
    with _grader_for(rank_by, grading) as grader:
        entered = _run_suite(content, live=not as_json)
        boards = _boards(entered, grader, rank_by, [content.note])
    _publish(path.stem, boards, outputs, details, as_json)
    return 1 if any(board.not_run for board, _ in boards) else 0


def _run_suite(content: Suite, *, live: bool) -> list[Entered]:
    tasks = [(spec, build_task(spec)) for spec in content.tasks]
    attempts = [attempt(spec, task, content.systems, live=live) for spec, task in tasks]
    entered = []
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
        controls, missing = controls_of(group, *made_by)
        entered.append(([*group, *controls], list(dict.fromkeys(failed + missing))))
    if not entered:
        raise UserError("No system of the suite could be run. Mend the problems above.")
    return entered


def leaderboard(
    *logs: Path,
    name: str = "leaderboard",
    rank_by: RankBy = None,
    grading: Grading = Grading(),  # noqa: B008
    controls: bool = True,
    outputs: OutputsFlag = None,
    details: DetailsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write tables and a page to results/, with one board for each task and set of items.

    Args:
        logs: Log files or folders. The default is logs/ in the workspace.
        name: The name of the files in results/.
        controls: Run the controls that a board lacks.
    """
    writing.check_name(name)
    with _grader_for(rank_by, grading) as grader:
        entered = []
        for stored in group_runs(read_runs(logs)):
            group = stored if rank_by == FORMER_RANKING else list(map(with_wit, stored))
            added, missing = controls_like(group) if controls else ([], [])
            entered.append(([*group, *added], missing))
        boards = _boards(entered, grader, rank_by)
    _publish(name, boards, outputs, details, as_json)


def _grader_for(rank_by: str | None, grading: Grading) -> AbstractContextManager[Grader | None]:
    if rank_by == ARENA and not grading.grader:
        raise UserError(f"`{ARENA}` needs a grader. Give --grader MODEL.")
    return opened_grader(grading)


def _boards(
    entered: Sequence[Entered],
    grader: Grader | None,
    rank_by: str | None,
    notes: Sequence[str] = (),
) -> list[tuple[Board, list[Run]]]:
    arenas = hold_arenas(grader, [runs for runs, _ in entered])
    boards = [
        (build_board(runs, notes, not_run, rank_by, arena), runs)
        for (runs, not_run), arena in zip(entered, arenas, strict=True)
    ]
    _require_figure(rank_by, [board for board, _ in boards])
    return boards


def _require_figure(name: str | None, boards: Sequence[Board]) -> None:
    figures = dict.fromkeys(column.name for board in boards for column in board.columns)
    if name not in (None, ARENA, *figures):
        raise UserError(f"No board has `{name}` to rank by. Choose from: {', '.join(figures)}.")


def _publish(
    name: str,
    made: Sequence[tuple[Board, Sequence[Run]]],
    outputs: bool | None,
    details: bool,
    as_json: bool,
) -> None:
    boards = [board for board, _ in made]
    json_text = writing.as_json({"boards": list(map(rendering.as_data, boards))})
    path = writing.store_results(
        name,
        html=as_html(name, made, outputs),
        md=writing.as_markdown(rendering.markdown_blocks(boards, details=details)),
        csv=writing.as_csv(rendering.figures_table(boards)),
        json=json_text,
        tex=as_latex(boards),
        pdf=as_pdf(boards),
    )
    blocks = rendering.terminal_blocks(boards, details=details)
    print(json_text if as_json else writing.as_text(blocks), end="")
    tell(f"Wrote {path}.html, with .md, .csv and .json, and for a paper .tex and .pdf.")
