"""Boards as LaTeX to paste into a paper: a table, and a paragraph of method."""

import re
from collections.abc import Sequence
from importlib.metadata import version

from witbench.harness.boards import rendering
from witbench.harness.boards.board import Board, Column, SystemResult
from witbench.harness.tables.writing import latex_text, with_interval

_PREAMBLE = r"""% Needs \usepackage{booktabs,graphicx}. A name in another script than Latin also
% needs a font for it. Each table's plot is a page of the PDF file beside this one."""
_TABLE = r"""\begin{{table*}}[t]
\centering\small
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{{layout}}}
\toprule
{body}
\bottomrule
\end{{tabular}}}}
\caption{{{caption}}}
\label{{tab:witbench-{label}}}
\end{{table*}}"""
_LONGEST_UNWRAPPED_NAME = 36


def as_latex(boards: Sequence[Board]) -> str:
    parts = (part for board in boards for part in (_table(board), _paragraph(board)))
    return "\n\n".join([_PREAMBLE, *parts]) + "\n"


def method_of(board: Board) -> str:
    """Say how the board was made, for a reader who has not seen witbench."""
    systems, column = sum(not row.control for row in board.rows), board.ranking_column
    sentences = [
        f"We evaluated {systems} system{'s' * (systems != 1)} with witbench {version('witbench')} "
        f"on {board.items:,} items of the task `{board.task}`, from the data set {board.data}.",
        f"They are ranked by `{column.label}`{f', {column.meaning}' * bool(column.meaning)}."
        if column and board.method
        else "They are not ranked.",
        board.method,
        "Errors, refusals and empty replies count against a system.",
        rendering.controls_key(board),
        rendering.controls_verdict(board),
    ]
    return " ".join(filter(None, sentences))


def _paragraph(board: Board) -> str:
    """The board's notes are comments, for the author to word, since some give commands."""
    notes = [*board.notes, *(f"Not run: {each.system}." for each in board.not_run)]
    signatures = rendering.signatures_of(board, board.leading)
    lines = [
        *(f"% {_prose(note)}" for note in notes),
        # Signatures have long words, which would otherwise run into the margin.
        r"\begin{sloppypar}",
        _prose(method_of(board)),
        "Signatures: " + "; ".join(rf"\texttt{{{_breakable(s)}}}" for s in signatures) + ".",
        r"\end{sloppypar}",
    ]
    return "\n".join(lines)


def _table(board: Board) -> str:
    columns = board.leading
    header = ["Rank", "System", *map(_heading, columns)]
    systems = [_row(board, row) for row in board.rows if not row.control]
    controls = [_row(board, row) for row in board.rows if row.control]
    is_long = any(len(row.system) > _LONGEST_UNWRAPPED_NAME for row in board.rows)
    groups = ("\n".join(" & ".join(c) + r" \\" for c in g) for g in ([header], systems, controls))
    return _TABLE.format(
        # A column follows the names even without figures, as \raggedright takes over a last \\.
        layout="l" + ("p{19em}" if is_long and columns else "l") + "r" * len(columns),
        body="\n\\midrule\n".join(filter(None, groups)),
        caption=_caption(board),
        label=re.sub("[^A-Za-z0-9]+", "-", board.signature),
    )


def _heading(column: Column) -> str:
    arrow = r"$\downarrow$" if column.lower_is_better else r"$\uparrow$"
    return f"{latex_text(column.label)} {arrow}"


def _row(board: Board, row: SystemResult) -> list[str]:
    rank = "" if row.control else rendering.rank_and_places(board, row)
    name = _breakable(row.system)
    if len(row.system) > _LONGEST_UNWRAPPED_NAME and board.leading:
        name = rf"\raggedright {name}"
    return [rank, name, *(_cell(row, column) for column in board.leading)]


def _cell(row: SystemResult, column: Column) -> str:
    if column.name not in row.figures:
        return ""
    value, interval = with_interval(row.figures[column.name], column.decimals, ", ").split(" ", 1)
    mark = r"^\dagger" * (column.name in row.optimised)
    return rf"${value}{mark}$ {{\scriptsize ${interval}$}}"


def _caption(board: Board) -> str:
    sentences = [f"Results for the task {rendering.title_of(board)}."]
    sentences += [rendering.key_of(board, board.leading), rendering.told_apart(board)]
    sentences += [
        f"`{c.label}`: {rendering.definition_of(c)} {board.failing.get(c.name, '')}"
        for c in board.leading
    ]
    sentences += [
        f"{row.system}: {warning}" for row in board.rows for warning in rendering.warnings_of(row)
    ]
    return _prose(" ".join(sentences))


def _prose(text: str) -> str:
    escaped = latex_text(text)
    tick = re.escape(latex_text("`"))
    return re.sub(f"{tick}(.+?){tick}", r"\\texttt{\1}", escaped)


def _breakable(text: str) -> str:
    return re.sub(r"/|\\textbar\{\}", r"\g<0>\\allowbreak{}", latex_text(text))
