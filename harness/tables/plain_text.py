"""Paragraphs and tables as plain text. Users' and models' text is never read as markup."""

import io
import shutil
import sys
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from witbench.harness.text import printable

Grid = list[list[str]]
"""A header and its rows."""

_PIPED_WIDTH = 200
_NARROWEST = 16
"""Longer cells wrap, but not to less than this."""
_GAP = 3


def as_text(blocks: Iterable[str | Grid]) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
    text = io.StringIO()
    console = Console(file=text, width=width)
    for block in blocks:
        parts = [_plain(block)] if isinstance(block, str) else map(_table, _divided(block, width))
        console.print(*parts)
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _divided(grid: Grid, width: int) -> Iterator[Grid]:
    """Too wide a table goes on below, with the one or two columns that name its rows."""
    needs = [min(_NARROWEST, max(map(len, column))) + _GAP for column in zip(*grid, strict=False)]
    names = 1 if len({row[0] for row in grid}) == len(grid) else 2
    start = names
    for end in range(names + 1, len(needs)):
        if sum(needs[:names] + needs[start : end + 1]) >= width:
            yield [row[:names] + row[start:end] for row in grid]
            start = end
    yield [row[:names] + row[start:] for row in grid]


def _table(grid: Grid) -> Table:
    table = Table(*(Column(_plain(name), overflow="fold") for name in grid[0]), box=box.SIMPLE_HEAD)
    for cells in grid[1:]:
        table.add_row(*map(_plain, cells))
    return table


def _plain(text: str) -> Text:
    return Text(printable(text))
