"""The sentences and tables that show a board, in every format and on the page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from itertools import takewhile
from typing import Any

import pandas as pd

from witbench.harness.arena.rendering import arena_blocks
from witbench.harness.boards.board import PEOPLE, Board, Column, SystemResult
from witbench.harness.boards.controls import ANSWER_OF_CONTROL
from witbench.harness.tables.writing import Block, Heading, table, with_interval


def terminal_blocks(boards: Sequence[Board], *, details: bool = False) -> Iterator[Block]:
    """The ranking comes last, where a terminal leaves it in view."""
    for board in boards:
        yield from _details(board) if details else ()
        yield from _overview(board, details)
        yield ""


def markdown_blocks(boards: Sequence[Board], *, details: bool = False) -> Iterator[Block]:
    for board in boards:
        yield from _overview(board, details)
        yield from _details(board) if details else ()
        yield Heading("Signatures")
        yield signatures_of(board, board.columns if details else board.leading)


def figures_table(boards: Sequence[Board]) -> pd.DataFrame:
    """A line a figure, so that each has its signature beside it."""
    about = ["task", "data", "rank", "system", "fingerprint", "n", "failed"]
    lines = (
        [
            *(board.task, board.data, row.rank, row.system, row.fingerprint, row.n),
            sum(row.failures.values()),
            column.name,
            *map(float, astuple(figure)),
            int(column.name in row.optimised),
            f"{board.signature} {column.signature}",
            *(row.places or (None, None)),
        ]
        for board in boards
        for row in board.rows
        for column in board.columns
        if (figure := row.figures.get(column.name))
    )
    figure_and_marks = ["metric", "value", "low", "high", "optimised", "signature"]
    return table(lines, [*about, *figure_and_marks, "best_place", "worst_place"])


def as_data(board: Board) -> dict[str, Any]:
    missing = [f"Not run: {each.system}." for each in board.not_run]
    return asdict(board) | {"notes": [*board.notes, *missing]}


def title_of(board: Board) -> str:
    return f"{board.task} on {board.data}, {board.items:,} items"


def grounds_of(board: Board) -> str:
    """Give what follows the verdict: what ranks the systems, and how the controls fared."""
    sentences = [board.evidence.removeprefix(board.verdict).strip(), controls_verdict(board)]
    if any(row.rank == 1 and row.no_better_than for row in board.rows):
        sentences.append("A system in first place is not shown to beat all of them.")
    return " ".join(filter(None, sentences))


def controls_verdict(board: Board) -> str:
    spoiled = [row for row in board.rows if row.lost is not None]
    if standing := [row.system for row in spoiled if not row.lost]:
        return f"Spoiled controls that did not clearly lose: {', '.join(standing)}."
    return "Every spoiled control lost: these are answers made bad on purpose." * bool(spoiled)


def told_apart(board: Board) -> str:
    """Say which systems beat others of their own rank, or nothing if none does."""
    clauses = []
    for row in board.rows:
        peers = [other.system for other in board.rows if other.rank == row.rank]
        beaten = [name for name in peers if name in row.beats]
        # To name them all would take the square of a large board's rows.
        last = len(list(takewhile(beaten.__contains__, reversed(peers))))
        if last > 2:
            beaten[1 - last :] = ["every system below that"]
        if beaten:
            clauses.append(f"{row.system} beats {in_a_list(beaten)}")
    return f"Told apart, though they share a rank: {'; '.join(clauses)}." * bool(clauses)


def in_a_list(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def warnings_of(row: SystemResult) -> list[str]:
    """List what keeps a row from a rank, or makes its rank worth less."""
    names = ", ".join(name.removeprefix("control/") for name in row.no_better_than or ())
    warnings = [
        row.note and f"Not ranked: {row.note}.",
        row.caution,
        names and f"Not shown to beat these spoiled controls: {names}.",
    ]
    return list(filter(None, warnings))


def heading_of(board: Board, column: Column) -> str:
    return column.label + " ↓" * column.lower_is_better + " ✗" * (column.name in board.failing)


def definition_of(column: Column) -> str:
    return f"{column.meaning}. " * bool(column.meaning) + direction_of(column).capitalize() + "."


def direction_of(column: Column) -> str:
    return "lower is better" if column.lower_is_better else "higher is better"


def key_of(board: Board, columns: Sequence[Column]) -> str:
    """Say how to read the board's ranks, and the marks that these columns have."""
    key = "Figures run from 0 to 100, with their 95% intervals."
    if any(column.scorer == PEOPLE for column in columns):
        key += " Human ratings keep their own scale."
    if any(rank_of(board, row).endswith("=") for row in board.rows):
        key += " = marks a rank shared by systems that the evidence does not put in one order."
    if any(places_of(board, row) for row in board.rows):
        key += " A range beside it gives the places that the system may hold."
    if any(column.name in row.optimised for row in board.rows for column in columns):
        key += " † marks a scorer that the system was optimised against."
    return key


def controls_key(board: Board) -> str:
    answers = [
        f"{name.removeprefix('control/')} is {answer}"
        for name, answer in ANSWER_OF_CONTROL.items()
        if any(row.system == name for row in board.rows)
    ]
    key = f"Controls are answers of known worth, and take no rank: {'; '.join(answers)}."
    return key if answers else ""


def rank_of(board: Board, row: SystemResult) -> str:
    if row.rank is None:
        return "control" if row.control else "–"
    return str(row.rank) + "=" * (sum(other.rank == row.rank for other in board.rows) > 1)


def places_of(board: Board, row: SystemResult) -> str:
    """Give the places that a system may hold, where they say more than its shared rank does."""
    if not (row.rank and row.places):
        return ""
    last = row.rank + sum(other.rank == row.rank for other in board.rows) - 1
    return "" if row.places == (row.rank, last) else "–".join(map(str, dict.fromkeys(row.places)))


def rank_and_places(board: Board, row: SystemResult) -> str:
    return f"{rank_of(board, row)} ({places_of(board, row)})".removesuffix(" ()")


def has_epochs(board: Board) -> bool:
    return any(row.n != board.items for row in board.rows)


def _overview(board: Board, details: bool) -> Iterator[Block]:
    yield from (Heading(title_of(board), level=1), f"{board.verdict} {grounds_of(board)}".strip())
    yield table(
        {"rank": rank_and_places(board, row), "system": row.system}
        | _cells(board, row, board.leading)
        | ({"samples": f"{row.n:,}"} if has_epochs(board) else {})
        for row in board.rows
    )
    remarks = [told_apart(board)]
    remarks += [f"Not run: {each.system}. {each.reason}" for each in board.not_run]
    for row in board.rows:
        unanswered = [f"No answer, which counts against it: {failures_of(row)}."]
        if warnings := warnings_of(row) + unanswered * bool(row.failures):
            remarks.append(f"{row.system}: {' '.join(warnings)}")
    # The evidence has already defined the ranking figure.
    undefined = [c for c in board.leading if not (board.method and c.name == board.ranking)]
    remarks += _definitions(board, undefined)
    remarks += [board.failing.get(board.ranking, "") if board.method else "", *board.notes]
    key = key_of(board, board.columns if details else board.leading)
    remarks += [controls_key(board), f"{key} {board.method}".strip()]
    scorers = dict.fromkeys(c.scorer for c in board.columns if c not in board.leading)
    if scorers and not details:
        remarks.append(f"`--details` adds the other figures of: {', '.join(scorers)}.")
    yield list(filter(None, remarks))


def further_columns(board: Board) -> dict[str, list[Column]]:
    """By title: a table for each scorer of several figures, and one for all the others."""
    counts, leading = Counter(column.scorer for column in board.columns), board.leading
    tables: dict[str, list[Column]] = {}
    for column in board.columns:
        if column not in leading:
            apart = counts[column.scorer] > 1 or column.scorer == PEOPLE
            tables.setdefault(column.scorer if apart else "further figures", []).append(column)
    return tables


def _details(board: Board) -> Iterator[Block]:
    if board.arena:
        yield from (Heading("the arena"), *arena_blocks(board.arena))
    for title, columns in further_columns(board).items():
        yield Heading(title)
        yield table({"system": row.system, **_cells(board, row, columns)} for row in board.rows)
        yield _definitions(board, columns)
    if used := [(row.system, usage) for row in board.rows if (usage := _usage(row))]:
        yield from (Heading("cost"), table(used, ["system", "usage"]))


def _definitions(board: Board, columns: Sequence[Column]) -> list[str]:
    return [
        f"{heading_of(board, c)}: {definition_of(c)} {board.failing.get(c.name, '')}".strip()
        for c in columns
    ]


def signatures_of(board: Board, columns: Sequence[Column]) -> list[str]:
    return list(dict.fromkeys([board.signature, *(column.signature for column in columns)]))


def _usage(row: SystemResult) -> str:
    counts = {"tokens": row.tokens, "characters": row.characters}
    used = [f"{count:,} {unit}" for unit, count in counts.items() if count]
    return ", ".join([*used, as_dollars(row.dollars)] if row.dollars else used)


def as_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _cells(board: Board, row: SystemResult, columns: Sequence[Column]) -> dict[str, str]:
    return {
        heading_of(board, column): with_interval(row.figures.get(column.name), column.decimals)
        + " †" * (column.name in row.optimised)
        for column in columns
    }


def failures_of(row: SystemResult) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in sorted(row.failures.items())) or "0"
