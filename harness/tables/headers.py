"""Finding a table's header row, and the columns that a user names after the file's path."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from witbench.harness.errors import UserError

MAX_TITLE_ROWS = 20
NO_COLUMN = "none"

Layout = Sequence[str]


@dataclass(frozen=True)
class Headerless:
    """Comma-separated rows that are known by how each starts. The last column takes the rest."""

    start: re.Pattern[str]
    columns: Layout


@dataclass(frozen=True)
class Wanted:
    """How to know a table's header row."""

    layout_of: Callable[[Sequence[str]], Layout | None]
    """From a row's cells to the keys of the columns that will be read, if it is the header."""
    description: str
    remedy: str
    headerless: Headerless | None = None
    lone_column: str | None = None
    """The column that the lines of a plain text file, or a JSON list of strings, stand for."""
    named: Mapping[str, str] = field(default_factory=dict)
    """For each column that the user has named, the key of its header in the file."""


@dataclass(frozen=True)
class Header:
    row: int
    keys: list[str]
    layout: Layout
    is_sentence: bool
    """It may be a joke that has a column's name between two commas."""
    delimiter: str = ""


def column_key(header: str) -> str:
    """`Set-up`, `SETUP` and `set_up` name the same column."""
    return re.sub(r"[\W_]+", "", header.casefold())


def file_and_columns(path: Path) -> tuple[Path, dict[str, str]]:
    """Take apart a path such as `jokes.csv::text=Witz::label=ok`."""
    file, *parts = re.split(r"::(?=\w+=)", str(path))
    if not parts or path.is_file():
        return path, {}
    pairs = (part.split("=", 1) for part in parts)
    named = {column_key(column): column_key(header) for column, header in pairs}
    headers = [header for header in named.values() if header != NO_COLUMN]
    if len(named) < len(parts) or len(set(headers)) < len(headers):
        raise UserError(f"{path} names a column twice. Name each once.")
    return Path(file), named


def file_of(path: Path) -> Path:
    return file_and_columns(path)[0]


def possible_headers(
    grid: Iterable[Sequence[str]], wanted: Wanted, delimiter: str = ""
) -> Iterator[Header]:
    column_of = {key: column for column, key in wanted.named.items() if key != NO_COLUMN}
    # A column that has the usual name makes way for the one that the user chose.
    renamed = {column: f"other{column}" for column in wanted.named} | column_of
    for number, row in enumerate(islice(grid, MAX_TITLE_ROWS + 1)):
        cells = [renamed.get(column_key(cell), cell) for cell in row]
        if set(column_of.values()) <= set(cells) and (layout := wanted.layout_of(cells)):
            is_sentence = "".join(row).rstrip().endswith(tuple('.!?…"'))
            yield Header(number, list(map(column_key, cells)), layout, is_sentence, delimiter)


def best_header(possible: Iterable[Header]) -> Header | None:
    """Choose the earliest and then the widest, unless that is a title such as "Jokes"."""
    ordered = sorted(possible, key=lambda header: (header.row, -len(header.keys)))
    if not ordered or sum(map(bool, ordered[0].keys)) > 1:
        return next(iter(ordered), None)
    first = ordered[0]
    below = (
        header
        for header in ordered
        if 0 < header.row - first.row <= 3
        and not header.is_sentence
        and set(header.keys) - {"", *first.keys}
    )
    return next(below, first)
