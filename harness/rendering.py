"""Boards as terminal tables, Markdown, CSV and JSON."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from witbench.harness import workspace
from witbench.harness.leaderboard import Board, Column, Row
from witbench.harness.statistics import Estimate
from witbench.harness.text import one_line, printable

Grid = list[list[str]]


def write_results(name: str, boards: Sequence[Board]) -> list[Path]:
    contents = {"md": as_markdown(boards), "csv": as_csv(boards), "json": as_json(boards)}
    paths = [workspace.results() / f"{name}.{suffix}" for suffix in contents]
    for path, content in zip(paths, contents.values(), strict=True):
        workspace.write_atomically(path, content)
    return paths


def show(boards: Sequence[Board]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    for board in boards:
        # The ranking comes last, where a terminal leaves it in view.
        for title, grid in [*_details(board), (_title(board), _summary(board))]:
            table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD)
            for header in grid[0]:
                table.add_column(Text(header), overflow="fold")
            for cells in grid[1:]:
                table.add_row(*(Text(printable(cell)) for cell in cells))
            console.print(table)
        for note in _notes(board):
            console.print(printable(note))


def as_markdown(boards: Sequence[Board]) -> str:
    blocks = []
    for board in boards:
        blocks += [f"# {_escaped(_title(board))}", markdown_table(_summary(board))]
        blocks += map(_escaped, _notes(board))
        for title, grid in _details(board):
            blocks += [f"## {title}", markdown_table(grid)]
        signatures = dict.fromkeys([board.signature, *(c.signature for c in board.columns)])
        blocks += ["## Signatures", "\n".join(f"- {_escaped(line)}" for line in signatures)]
    return "\n\n".join(blocks) + "\n"


def as_csv(boards: Sequence[Board]) -> str:
    """A line a figure, so that each has its signature beside it."""
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    about = ["task", "data", "rank", "system", "fingerprint", "n", "failed"]
    writer.writerow([*about, "metric", "value", "low", "high", "optimised", "signature"])
    for board in boards:
        for row in board.rows:
            texts = [board.task, board.data, str(row.rank or ""), row.system, row.fingerprint]
            start = [*map(spreadsheet_text, texts), row.n, sum(row.failures.values())]
            for column in board.columns:
                if figure := row.figures.get(column.name):
                    numbers = [f"{number:.2f}" for number in asdict(figure).values()]
                    signature = f"{board.signature} {column.signature}"
                    writer.writerow(
                        [
                            *start,
                            column.name,
                            *numbers,
                            int(column.name in row.optimised),
                            signature,
                        ]
                    )
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return "\ufeff" + content.getvalue()


def as_json(boards: Sequence[Board]) -> str:
    content = {"format_version": 1, "boards": [asdict(board) for board in boards]}
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _title(board: Board) -> str:
    return f"{board.task} on {board.data}, {board.items:,} items"


def _notes(board: Board) -> list[str]:
    unranked = [f"Not ranked: {row.system}: {row.note}." for row in board.rows if row.note]
    key = "Figures run from 0 to 100, with their 95% intervals."
    if any(row.optimised for row in board.rows):
        key += " † marks a scorer that the system was optimised against."
    return [key, *unranked, *board.notes]


def _summary(board: Board) -> Grid:
    present = {column.name for column in board.columns}
    names = [name for name in (board.ranking, *board.beside) if name in present]
    return [["rank", "system", *names, "n", "failed", "usage"]] + [
        [
            str(row.rank or ("control" if row.control else "–")),
            row.system,
            *(_cell(row, name) for name in names),
            f"{row.n:,}",
            _failures(row),
            _usage(row),
        ]
        for row in board.rows
    ]


def _details(board: Board) -> Iterator[tuple[str, Grid]]:
    """A table for each scorer of several figures, and one for all the others."""
    counts = Counter(column.scorer for column in board.columns)
    tables: dict[str, list[Column]] = {}
    for column in board.columns:
        if column.name not in (board.ranking, *board.beside):
            title = column.scorer if counts[column.scorer] > 1 else "further figures"
            tables.setdefault(title, []).append(column)
    for title, columns in tables.items():
        cells = [[r.system, *(_cell(r, c.name) for c in columns)] for r in board.rows]
        yield title, [["system", *(column.name for column in columns)], *cells]


def _usage(row: Row) -> str:
    counts = {"tokens": row.tokens, "characters": row.characters}
    return ", ".join(f"{count:,} {unit}" for unit, count in counts.items() if count)


def _cell(row: Row, column: str) -> str:
    if (figure := row.figures.get(column)) is None:
        return ""
    return with_interval(figure) + " †" * (column in row.optimised)


def with_interval(figure: Estimate) -> str:
    return f"{figure.value:.1f} ({figure.low:.1f}–{figure.high:.1f})"


def _failures(row: Row) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in sorted(row.failures.items())) or "0"


def markdown_table(grid: Grid) -> str:
    lines = [[_escaped(cell) for cell in cells] for cells in grid]
    lines.insert(1, ["---"] * len(grid[0]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", one_line(text))
