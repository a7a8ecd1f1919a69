"""Boards as interval plots in one PDF file, a page for each."""

import io
import textwrap
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from witbench.harness.boards import rendering
from witbench.harness.boards.board import Board, Column, SystemResult
from witbench.harness.text import one_line, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAME_WIDTH = 40
_AXES_INCHES, _LINE_INCHES = 3.2, 0.14
_FONTS = ["STIXGeneral", "DejaVu Sans"]
"""Both come with matplotlib. The first is like Times, and much the quicker to embed."""
_SYSTEM_COLOUR, _CONTROL_COLOUR = "#1a5fc4", "#6b737d"


def as_pdf(boards: Sequence[Board]) -> bytes:
    # Imported late, so that a command that stops early does not wait for it.
    from matplotlib import style
    from matplotlib.backends.backend_pdf import PdfPages

    # Publishers refuse matplotlib's usual Type 3 fonts. A `$` in a name is no formula.
    settings = {"pdf.fonttype": 42, "text.parse_math": False, "font.size": 9, "font.family": _FONTS}
    content = io.BytesIO()
    # Without a date, the same logs give the same file.
    undated = {"CreationDate": None}
    with style.context(["default", settings]), PdfPages(content, metadata=undated) as pages:
        for board in boards:
            pages.savefig(plot(board), bbox_inches="tight", pad_inches=0.03)
    return content.getvalue()


def plot(board: Board) -> "Figure":
    """Draw the ranking figure, or on a board without it the first that there is."""
    from matplotlib.figure import Figure

    column = next(iter(board.leading or board.columns), None)
    rows = [row for row in board.rows if column and column.name in row.figures]
    if not column:
        figure = Figure(figsize=(_AXES_INCHES, 0.3))
        figure.text(0, 0.5, f"{printable(rendering.title_of(board))}: no figures")
        return figure
    labels = [_label(board, row, column) for row in rows]
    # In lines of text, so that a long name takes room only in its own row.
    edges = [0, *accumulate(label.count("\n") + 1.6 for label in labels)]
    places = [(top + bottom) / 2 for top, bottom in pairwise(edges)]
    figure = Figure(figsize=(_AXES_INCHES, edges[-1] * _LINE_INCHES))
    axes = figure.add_axes((0, 0, 1, 1))
    for place, row in zip(places, rows, strict=True):
        own = row.figures[column.name]
        colour, marker = (_CONTROL_COLOUR, "s") if row.control else (_SYSTEM_COLOUR, "o")
        axes.plot([own.low, own.high], [place, place], color=colour, clip_on=False)
        axes.plot(own.value, place, marker, color=colour, markersize=4, clip_on=False)
    axes.set_yticks(places, labels, linespacing=1.1)
    axes.set(xlim=column.scale, ylim=(edges[-1], 0))
    axes.set_xlabel(f"{column.label}, with its 95% interval ({rendering.direction_of(column)})")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.grid(axis="x", color="#e3e6ea")
    return figure


def _label(board: Board, row: SystemResult, column: Column) -> str:
    rank = f"[{rendering.rank_and_places(board, row)}] " * bool(row.rank)
    name = printable(one_line(row.system)) + " †" * (column.name in row.optimised)
    return rank + textwrap.fill(name, _NAME_WIDTH)
