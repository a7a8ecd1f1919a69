"""Boards as terminal tables, Markdown, CSV and JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple

from witbench.harness.boards.leaderboard import PEOPLE, Board, Column, Row
from witbench.harness.statistics import Estimate
from witbench.harness.tables.plain_text import Grid, as_text
from witbench.harness.tables.result_files import csv_table
from witbench.harness.text import one_line


def show(boards: Sequence[Board]) -> None:
    blocks: list[str | Grid] = []
    for board in boards:
        # The ranking comes last, where a terminal leaves it in view.
        for title, grid in _details(board):
            blocks += [title, grid]
        blocks += [title_of(board), verdict_of(board), _summary(board), *_notes(board)]
    print(as_text(blocks), end="")


def as_markdown(boards: Sequence[Board]) -> str:
    blocks = []
    for board in boards:
        blocks += [f"# {escaped(title_of(board))}", escaped(verdict_of(board))]
        blocks += [markdown_table(_summary(board)), *map(escaped, _notes(board))]
        for title, grid in _details(board):
            blocks += [f"## {title}", markdown_table(grid)]
        blocks += ["## Signatures", "\n".join(f"- {escaped(s)}" for s in signatures_of(board))]
    return "\n\n".join(blocks) + "\n"


def as_csv(boards: Sequence[Board]) -> str:
    """A line a figure, so that each has its signature beside it."""
    about = ["task", "data", "rank", "system", "fingerprint", "n", "failed"]
    return csv_table(
        [*about, "metric", "value", "low", "high", "optimised", "signature"],
        (
            [
                *_about(board, row),
                column.name,
                *map(float, astuple(figure)),
                int(column.name in row.optimised),
                f"{board.signature} {column.signature}",
            ]
            for board in boards
            for row in board.rows
            for column in board.columns
            if (figure := row.figures.get(column.name))
        ),
    )


def _about(board: Board, row: Row) -> list[str | float]:
    failed = sum(row.failures.values())
    return [board.task, board.data, row.rank or "", row.system, row.fingerprint, row.n, failed]


def as_json(boards: Sequence[Board]) -> str:
    listed = [
        asdict(board) | {"notes": [*board.notes, *(f"Not run: {n.system}." for n in board.not_run)]}
        for board in boards
    ]
    return json.dumps({"format_version": 1, "boards": listed}, indent=1, ensure_ascii=False) + "\n"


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


def against_controls(row: Row) -> str:
    if row.lost is not None:
        return "lost" if row.lost else "did not lose"
    if row.no_better_than:
        names = (name.removeprefix("control/") for name in row.no_better_than)
        return f"no better than {', '.join(names)}"
    return "" if row.no_better_than is None else "beats all"


def heading_of(board: Board, column: Column) -> str:
    return column.name + " ✗" * (column.name in board.failing)


def _notes(board: Board) -> list[str]:
    return [key_of(board), *_omissions(board), *board.notes]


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


def _omissions(board: Board) -> list[str]:
    unranked = [f"Not ranked: {row.system}: {row.note}." for row in board.rows if row.note]
    return [*(f"Not run: {each.system}. {each.reason}" for each in board.not_run), *unranked]


def rank_of(board: Board, row: Row) -> str:
    if row.rank is None:
        return "control" if row.control else "–"
    return str(row.rank) + "=" * (sum(other.rank == row.rank for other in board.rows) > 1)


def places_of(board: Board, row: Row) -> str:
    """Give the places that a system may hold, where they say more than its shared rank does."""
    if not (row.rank and row.places):
        return ""
    last = row.rank + sum(other.rank == row.rank for other in board.rows) - 1
    return "" if row.places == (row.rank, last) else "–".join(map(str, dict.fromkeys(row.places)))


def _summary(board: Board) -> Grid:
    figures = [heading_of(board, column) for column in board.leading]
    return [["rank", "system", *figures, "n", "failed", "usage", "against the controls"]] + [
        [
            f"{rank_of(board, row)} ({places_of(board, row)})".removesuffix(" ()"),
            f"{row.system} ({row.caution})" if row.caution else row.system,
            *(_cell(row, column) for column in board.leading),
            f"{row.n:,}",
            failures_of(row),
            _usage(row),
            against_controls(row),
        ]
        for row in board.rows
    ]


def further_columns(board: Board) -> dict[str, list[Column]]:
    """By title: a table for each scorer of several figures, and one for all the others."""
    counts, leading = Counter(column.scorer for column in board.columns), board.leading
    tables: dict[str, list[Column]] = {}
    for column in board.columns:
        if column not in leading:
            apart = counts[column.scorer] > 1 or column.scorer == PEOPLE
            tables.setdefault(column.scorer if apart else "further figures", []).append(column)
    return tables


def _details(board: Board) -> Iterator[tuple[str, Grid]]:
    for title, columns in further_columns(board).items():
        cells = [[row.system, *(_cell(row, column) for column in columns)] for row in board.rows]
        yield title, [["system", *(heading_of(board, column) for column in columns)], *cells]
    if board.failing:
        yield "figures that fail their controls", [["why"], *([w] for w in board.failing.values())]


def signatures_of(board: Board) -> list[str]:
    return list(dict.fromkeys([board.signature, *(column.signature for column in board.columns)]))


def _usage(row: Row) -> str:
    counts = {"tokens": row.tokens, "characters": row.characters}
    used = [f"{count:,} {unit}" for unit, count in counts.items() if count]
    return ", ".join([*used, as_dollars(row.dollars)] if row.dollars else used)


def as_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _cell(row: Row, column: Column) -> str:
    if (figure := row.figures.get(column.name)) is None:
        return ""
    return with_interval(figure, decimals_of(column)) + " †" * (column.name in row.optimised)


def decimals_of(column: Column) -> int:
    return 2 if column.scorer == PEOPLE else 1


def with_interval(figure: Estimate, decimals: int = 1) -> str:
    return "{:.{d}f} ({:.{d}f}–{:.{d}f})".format(figure.value, figure.low, figure.high, d=decimals)


def failures_of(row: Row) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in sorted(row.failures.items())) or "0"


def markdown_table(grid: Grid) -> str:
    lines = [[escaped(cell) for cell in cells] for cells in grid]
    lines.insert(1, ["---"] * len(grid[0]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", one_line(text))
