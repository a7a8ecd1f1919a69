"""The one reader of jokes, from a named corpus or a user's file.

`read_rows` reads the file and its labels. The functions after it make a task's jokes of the rows.
"""

import json
import re
import tarfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from witbench.harness.data.catalogue import Corpus
from witbench.harness.data.columns import PARTS, TEXT, read_joke_table
from witbench.harness.data.downloads import fetch
from witbench.harness.data.jokes import (
    Joke,
    Splitter,
    WholeText,
    split_joke,
    whole_text,
)
from witbench.harness.data.labels import read_labels
from witbench.harness.data.scraped import cleaned, cleaned_parts, split_with_care
from witbench.harness.errors import UserError
from witbench.harness.tables import Row, Table
from witbench.harness.tables.headers import Layout, file_of
from witbench.harness.text import one_line, words


class JokeRow(NamedTuple):
    id: str
    cells: Row
    is_joke: bool | None
    """None if its label is blank, where other rows have one."""


@dataclass(frozen=True)
class JokeFile:
    jokes: list[Joke] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The ids of the rows that the task cannot use."""
    others: list[Joke] = field(default_factory=list)
    """The texts that are labelled as no joke. Only `whole_jokes` keeps them."""


def read_rows(source: Corpus | Path, *layouts: Layout, shared_ids: bool = False) -> list[JokeRow]:
    """Read every row of a corpus or file that has the columns of one of `layouts`.

    A file's texts are cleaned of what scraping leaves in them. A corpus's stay as they are.
    """
    if isinstance(source, Path):
        return rows_of_file(read_joke_table(source, layouts), source, shared_ids=shared_ids)
    path = fetch(source)
    rows = [row for part in source.parts for row in _corpus_cells(part.path, layouts)]
    return _labelled(rows, path, shared_ids, has_named_label=False)


def rows_of_file(table: Table, path: Path, *, shared_ids: bool = False) -> list[JokeRow]:
    """As `read_rows`, for a caller that needs the table's headers too."""
    for row in table.rows:
        _clean(row)
    return _labelled(table.rows, file_of(path), shared_ids, "label" in table.named)


def _labelled(
    rows: list[Row], path: Path, shared_ids: bool, has_named_label: bool
) -> list[JokeRow]:
    ids = ids_or_numbers(rows, path)
    repeated, count = Counter(ids).most_common(1)[0]
    if count > 1 and not shared_ids:
        raise UserError(f"{path}: the id {repeated!r} is on {count} rows. Make the ids unique.")
    return list(map(JokeRow, ids, rows, read_labels(rows, ids, path, named=has_named_label)))


def _clean(row: Row) -> None:
    if "text" in row:
        row["text"] = cleaned(row["text"])
    if row.keys() >= {*PARTS}:
        row["setup"], row["punchline"] = cleaned_parts(row["setup"], row["punchline"])


def _splitter(source: Corpus | Path) -> Splitter:
    return split_joke if isinstance(source, Corpus) else split_with_care


def _corpus_cells(path: Path, layouts: Sequence[Layout]) -> list[Row]:
    """Two corpora are not tables: FUN maps texts to labels, and Koziev's is an archive of text."""
    if path.suffix == ".json":
        labels = json.loads(path.read_bytes())
        return [{"text": text.strip(), "label": str(label)} for text, label in labels.items()]
    if path.suffix == ".xz":
        with tarfile.open(path) as archive:
            content = archive.extractfile(archive.getmembers()[0])
            whole = content.read().decode().replace("\r", "") if content else ""
        return [{"text": text.strip()} for text in re.split(r"\n\s*\n", whole.strip())]
    return read_joke_table(path, layouts).rows


def ids_or_numbers(rows: Sequence[Row], path: Path) -> list[str]:
    """Give the `id` column, or without one the rows' numbers from 1."""
    ids = [row.get("id", "") for row in rows]
    if not any(ids):
        return [str(number) for number in range(1, len(rows) + 1)]
    if not all(ids):
        raise UserError(f"{path}: data row {ids.index('') + 1} has no id. Give every row one.")
    return ids


def divided_jokes(source: Corpus | Path) -> JokeFile:
    """Read jokes as a set-up and a punchline, splitting those that the data gives whole."""
    found, split = JokeFile(), _splitter(source)
    for joke_id, cells, is_joke in read_rows(source, PARTS, TEXT):
        parts = _lines(cells, *PARTS) if set(PARTS) <= set(cells) else split(cells["text"])
        if is_joke and parts and all(parts):
            found.jokes.append(Joke(joke_id, *parts, *_lines(cells, "literal")))
        elif is_joke or isinstance(source, Path):
            found.skipped.append(joke_id)
    if not found.jokes:
        raise UserError(
            f"No row of {source} has both a set-up and a punchline. Fill the columns `setup` and "
            "`punchline`, or punctuate the jokes in `text` where they divide."
        )
    return found


def whole_jokes(source: Corpus | Path) -> JokeFile:
    """Read jokes whole, one-liners included, and keep the texts that are labelled as no joke."""
    found = JokeFile()
    for text_id, cells, is_joke in read_rows(source, TEXT, PARTS):
        if "text" in cells:
            text = whole_text(text_id, cells["text"], _splitter(source))
        else:
            setup, punchline, literal = _lines(cells, *PARTS, "literal")
            text = WholeText(text_id, setup, punchline, literal, f"{setup} {punchline}".strip())
        if words(text.text) and is_joke is not None:
            (found.jokes if is_joke else found.others).append(text)
        else:
            found.skipped.append(text_id)
    if not found.jokes:
        raise UserError(f"{source} holds no joke. Fill the column `text`.")
    return found


def _lines(cells: Row, *columns: str) -> list[str]:
    return [one_line(cells.get(column, "")) for column in columns]
