"""Paragraphs and tables as plain text. Users' and models' text is never read as markup."""

import io
import shutil
import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from witbench.harness.text import printable

Grid = list[list[str]]
"""A header and its rows."""

_PIPED_WIDTH = 200


def as_text(blocks: Iterable[str | Grid]) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
    text = io.StringIO()
    console = Console(file=text, width=width)
    for block in blocks:
        console.print(_plain(block) if isinstance(block, str) else _table(block))
    return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _table(grid: Grid) -> Table:
    table = Table(*(Column(_plain(name), overflow="fold") for name in grid[0]), box=box.SIMPLE_HEAD)
    for cells in grid[1:]:
        table.add_row(*map(_plain, cells))
    return table


def _plain(text: str) -> Text:
    return Text(printable(text))
