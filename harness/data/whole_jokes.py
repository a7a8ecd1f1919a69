"""English texts taken whole, jokes or not: the data of `open_joke` and of the identifiers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from witbench.harness.data.jokes import (
    Joke,
    JokeFile,
    distinct,
    label_column,
    read_label,
    row_ids,
    split_joke,
)
from witbench.harness.errors import UserError
from witbench.harness.tables import Row, read_table
from witbench.harness.tables.reading import Headerless
from witbench.harness.text import one_line, words

MIN_CHARACTERS = 10
_LAYOUTS = (("text",), ("fulljoke",), ("setup", "punchline"))
_SHORT_JOKES = Headerless(re.compile(r"\s*\d+,[01],a,"), ("index", "label", "a", "text"))


@dataclass(frozen=True)
class WholeText(Joke):
    """A one-liner has itself as its set-up, and no punchline."""

    written: str = ""

    @property
    def text(self) -> str:
        return self.written


@dataclass(frozen=True)
class Labelled(JokeFile):
    others: list[Joke]
    """The texts that the data marks as not being jokes."""


def whole_text(text_id: str, text: str) -> WholeText:
    """Divided as `punchline` divides it, so that it has the same split in both tasks."""
    text = one_line(text)
    return WholeText(text_id, *(split_joke(text) or (text, "")), written=text)


def two_parts(text: str) -> tuple[str, str]:
    """Set-up and punchline, or the halves of a text that has no break."""
    parts = text.split()
    middle = (len(parts) + 1) // 2
    return split_joke(text) or (" ".join(parts[:middle]), " ".join(parts[middle:]))


def long_and_distinct(texts: Iterable[Joke]) -> list[Joke]:
    """What the PPO paper keeps for training."""
    return distinct(each for each in texts if len(each.text) >= MIN_CHARACTERS)


def read_labelled(*paths: Path) -> Labelled:
    """Without a label column, every row is a joke."""
    tables = [read_table(path, *_LAYOUTS, headerless=_SHORT_JOKES) for path in paths]
    rows = [row for table in tables for row in table.rows]
    column = label_column(rows)
    found = Labelled([], [], [])
    for text_id, row in zip(row_ids(rows, paths[0]), rows, strict=True):
        if not words((text := _text_of(text_id, row)).text):
            found.skipped.append(text_id)
        elif (is_joke := read_label(row[column]) if column else True) is None:
            raise UserError(
                f"{paths[0]}: row {text_id} has the {column} {row[column or '']!r}. Use 1 for a "
                "joke and 0 for any other text, or rename the column."
            )
        else:
            (found.jokes if is_joke else found.others).append(text)
    if not found.jokes:
        raise UserError(f"{paths[0]} holds no joke. Fill the column `text`, and label jokes 1.")
    return found


def _text_of(text_id: str, row: Row) -> WholeText:
    if (whole := row.get("text", row.get("fulljoke"))) is not None:
        return whole_text(text_id, whole)
    setup, punchline, literal = (
        one_line(row.get(name, "")) for name in ("setup", "punchline", "literal")
    )
    return WholeText(text_id, setup, punchline, literal, f"{setup} {punchline}".strip())
