"""The sentences and tables that show a board, in every format and on the page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple
from typing import Any

import pandas as pd

from witbench.harness.arena.rendering import arena_blocks
from witbench.harness.boards.board import PEOPLE, Board, Column, SystemResult
from witbench.harness.tables.writing import Block, Heading, table, with_interval


def terminal_blocks(boards: Sequence[Board]) -> Iterator[Block]:
    """The ranking comes last, where a terminal leaves it in view."""
    for board in boards:
        yield from (*_details(board), *_overview(board))


def markdown_blocks(boards: Sequence[Board]) -> Iterator[Block]:
    for board in boards:
        yield from (*_overview(board), *_details(board), Heading("Signatures"))
        yield signatures_of(board)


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
        ]
        for board in boards
        for row in board.rows
        for column in board.columns
        if (figure := row.figures.get(column.name))
    )
    return table(lines, [*about, "metric", "value", "low", "high", "optimised", "signature"])


def as_data(board: Board) -> dict[str, Any]:
    missing = [f"Not run: {each.system}." for each in board.not_run]
    return asdict(board) | {"notes": [*board.notes, *missing]}


def title_of(board: Board) -> str:
    return f"{board.task} on {board.data}, {board.items:,} items"


def verdict_of(board: Board) -> str:
    """Say what ranks the systems, and how the spoiled controls fared under it."""
    spoiled = [row for row in board.rows if row.lost is not None]
    if standing := [row.system for row in spoiled if not row.lost]:
        return (
            f"{board.evidence} Spoiled controls that did not clearly lose: {', '.join(standing)}."
        )
    return board.evidence + " Every spoiled control lost." * bool(spoiled)


def against_controls(row: SystemResult) -> str:
    if row.lost is not None:
        return "lost" if row.lost else "did not lose"
    if row.no_better_than:
        names = (name.removeprefix("control/") for name in row.no_better_than)
        return f"no better than {', '.join(names)}"
    return "" if row.no_better_than is None else "beats all"


def heading_of(board: Board, column: Column) -> str:
    return column.name + " ✗" * (column.name in board.failing)


def key_of(board: Board) -> str:
    """How to read the figures and marks that this board has."""
    key = "Figures run from 0 to 100, with their 95% intervals."
    if any(column.scorer == PEOPLE for column in board.columns):
        key += " Human ratings keep their own scale"
        key += ", and decide the ranks." if board.is_ranked_by_people else "."
    if any(rank_of(board, row).endswith("=") for row in board.rows):
        key += " = marks a rank shared by systems that the evidence does not put in order."
    if any(places_of(board, row) for row in board.rows):
        key += " A range beside it gives the places that the system may hold."
    if board.failing:
        key += " ✗ marks a figure that fails its controls, and so ranks nothing unless you name it."
    if any(row.optimised for row in board.rows):
        key += " † marks a scorer that the system was optimised against."
    return key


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


def _overview(board: Board) -> Iterator[Block]:
    yield from (Heading(title_of(board), level=1), verdict_of(board))
    yield table(
        {
            "rank": f"{rank_of(board, row)} ({places_of(board, row)})".removesuffix(" ()"),
            "system": f"{row.system} ({row.caution})" if row.caution else row.system,
            **_cells(board, row, board.leading),
            "n": f"{row.n:,}",
            "failed": failures_of(row),
            "usage": _usage(row),
            "against the controls": against_controls(row),
        }
        for row in board.rows
    )
    yield key_of(board)
    yield from (f"Not run: {each.system}. {each.reason}" for each in board.not_run)
    yield from (f"Not ranked: {row.system}: {row.note}." for row in board.rows if row.note)
    yield from board.notes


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
    if board.failing:
        yield Heading("figures that fail their controls")
        yield table(board.failing.values(), ["why"])


def signatures_of(board: Board) -> list[str]:
    return list(dict.fromkeys([board.signature, *(column.signature for column in board.columns)]))


def _usage(row: SystemResult) -> str:
    counts = {"tokens": row.tokens, "characters": row.characters}
    used = [f"{count:,} {unit}" for unit, count in counts.items() if count]
    return ", ".join([*used, as_dollars(row.dollars)] if row.dollars else used)


def as_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _cells(board: Board, row: SystemResult, columns: Sequence[Column]) -> dict[str, str]:
    return {
        heading_of(board, column): with_interval(row.figures.get(column.name), decimals_of(column))
        + " †" * (column.name in row.optimised)
        for column in columns
    }


def decimals_of(column: Column) -> int:
    return 2 if column.scorer == PEOPLE else 1


def failures_of(row: SystemResult) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in sorted(row.failures.items())) or "0"
