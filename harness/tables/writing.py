"""Paragraphs and pandas tables, written for a terminal or as Markdown, CSV or JSON; LaTeX text.

Users' and models' text stays text in each of them: it is never read as markup or as a formula.
"""

import io
import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.statistics import Estimate
from witbench.harness.tables.text_files import storable
from witbench.harness.terminal import tell
from witbench.harness.text import one_line, printable

_PIPED_WIDTH = 200
_NARROWEST = 16
"""Longer cells wrap, but not to less than this."""
_GAP = 3
_FORMULA = r"^(?=[=+\-@\t\r])"
_MARKUP = r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)"
# A backtick inside a word is an apostrophe.
_CODE = r"(?<![\w`])`[^`]+`(?![\w`])"
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # Active under babel's German and Russian.
        '"': "{''}",
        "\ufffd": "?",
    }
)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


Block = str | Heading | list[str] | pd.DataFrame
"""A paragraph, a heading, a bulleted list or a table."""


@dataclass(frozen=True)
class Report:
    """What a command found, for people (`title` and `blocks`) and for programs (`content`)."""

    title: str
    blocks: Sequence[Block]
    content: dict[str, Any]

    def as_markdown(self, level: int = 2) -> str:
        return as_markdown([Heading(self.title, level), *self.blocks])

    def show(self, in_json: bool) -> None:
        """Print it. A reader that leaves early, as `head` does, does not change the exit status."""
        text = as_json(self.content) if in_json else as_text([self.title, *self.blocks])
        try:
            print(text, end="", flush=True)
        except BrokenPipeError:
            sys.stdout = None

    def publish(self, name: str, figures: pd.DataFrame, in_json: bool) -> None:
        """Write it to results/, with `figures` as its CSV file, and print it."""
        markdown, content = self.as_markdown(level=1), as_json(self.content)
        path = store_results(name, md=markdown, csv=as_csv(figures), json=content)
        tell(f"Wrote {path}.md, and the same as CSV and JSON.")
        print(content if in_json else markdown, end="")


def table(rows: Iterable[Any], header: list[str] | None = None) -> pd.DataFrame:
    """Make a table of mappings, or of sequences under a header. Whole numbers stay whole."""
    return pd.DataFrame(list(rows), columns=header, dtype=object)


def with_interval(figure: Estimate | None, decimals: int = 1, between: str = "–") -> str:
    if figure is None:
        return ""
    value, low, high = (f"{end:.{decimals}f}" for end in (figure.value, figure.low, figure.high))
    return f"{value} ({low}{between}{high})"


def as_text(blocks: Iterable[Block]) -> str:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
    text = io.StringIO()
    console = Console(file=text, width=width)
    for block in blocks:
        match block:
            case pd.DataFrame():
                console.print(*map(_rich_table, _divided(_cells(block), width)))
            case list():
                console.print(_plain("\n".join(f"- {line}" for line in block)))
            case Heading(line) | line:
                console.print(_plain(line))
    return "".join(line.rstrip() + "\n" for line in storable(text.getvalue()).splitlines())


def as_markdown(blocks: Iterable[Block]) -> str:
    return storable(printable("\n\n".join(map(_markdown, blocks)))) + "\n"


def as_csv(frame: pd.DataFrame, delimiter: str = ",", guard: str = "'") -> str:
    """`guard` goes before a text that starts like a formula, which a spreadsheet would run."""
    safe = frame.map(lambda v: re.sub(_FORMULA, guard * isinstance(v, str), _cell(v)))
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return "\ufeff" + safe.to_csv(sep=delimiter, index=False, lineterminator="\n")


def as_json(content: Mapping[str, Any]) -> str:
    text = json.dumps({"format_version": 1, **content}, indent=1, ensure_ascii=False)
    return storable(text) + "\n"


def latex_text(text: str) -> str:
    """Escape a text so that LaTeX prints it as it is, on one line."""
    return re.sub("-(?=-)", "-{}", printable(one_line(text)).translate(_LATEX))


def check_name(name: str) -> None:
    if not name or Path(name).name != name:
        raise UserError(f"{name!r} is not a plain file name. Give --name one without a folder.")


def store_results(name: str, **by_suffix: str | bytes) -> Path:
    """Write files to results/ in the order given, and return their path without a suffix."""
    for suffix, content in by_suffix.items():
        workspace.write_atomically(workspace.results() / f"{name}.{suffix}", content)
    return workspace.results() / name


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.2f}" if isinstance(value, float) else storable(str(value))


def _cells(frame: pd.DataFrame) -> list[list[str]]:
    """The header and then the rows, as text."""
    return [list(frame.columns), *frame.map(_cell).to_numpy().tolist()]


def _markdown(block: Block) -> str:
    match block:
        case pd.DataFrame():
            lines = [list(map(_escaped, row)) for row in _cells(block)]
            lines.insert(1, ["---"] * len(block.columns))
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        case list():
            return "\n".join(f"- {_prose(line)}" for line in block)
        case Heading(text, level):
            return f"{'#' * level} {_escaped(text)}"
    return _prose(block)


def _escaped(text: str) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", one_line(text))


def _prose(text: str) -> str:
    """Escape a sentence, but for what it has between backticks, where Markdown reads no markup."""
    return re.sub(f"({_CODE})|{_MARKUP}", lambda found: found[1] or f"\\{found[0]}", one_line(text))


def _divided(rows: list[list[str]], width: int) -> Iterator[list[list[str]]]:
    """Too wide a table goes on below, with the one or two columns that name its rows."""
    needs = [min(_NARROWEST, max(map(len, column))) + _GAP for column in zip(*rows, strict=True)]
    names = 1 if len({row[0] for row in rows}) == len(rows) else 2
    start = names
    for end in range(names + 1, len(needs)):
        if sum(needs[:names] + needs[start : end + 1]) >= width:
            yield [row[:names] + row[start:end] for row in rows]
            start = end
    yield [row[:names] + row[start:] for row in rows]


def _rich_table(rows: list[list[str]]) -> Table:
    drawn = Table(*(Column(_plain(name), overflow="fold") for name in rows[0]), box=box.SIMPLE_HEAD)
    for cells in rows[1:]:
        drawn.add_row(*map(_plain, cells))
    return drawn


def _plain(text: str) -> Text:
    return Text(printable(text))
