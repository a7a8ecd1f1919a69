"""English texts taken whole, jokes or not: the data of `open_joke` and of the identifiers."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.jokes import Joke, JokeFile, distinct, row_ids, split_joke
from witbench.harness.tables import Row, read_table, read_text
from witbench.harness.text import one_line, words

MIN_CHARACTERS = 10
_LABEL_COLUMNS = ("label", "humor", "humour", "isjoke")
_LABELS = dict.fromkeys(("1", "true", "yes", "joke", "vrai", "истина"), True) | dict.fromkeys(
    ("0", "-1", "false", "no", "non-joke", "faux", "ложь"), False
)
_SHORT_JOKES_ROW = re.compile(r"\s*\d+,[01],a,")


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
    rows = [row for path in paths for row in _rows(path)]
    column = next((name for name in _LABEL_COLUMNS if name in rows[0]), None)
    found = Labelled([], [], [])
    for text_id, row in zip(row_ids(rows, paths[0]), rows, strict=True):
        if not words((text := _text_of(text_id, row)).text):
            found.skipped.append(text_id)
        elif (is_joke := _label(row[column]) if column else True) is None:
            raise UserError(
                f"{paths[0]}: row {text_id} has the {column} {row[column or '']!r}. Use 1 for a "
                "joke and 0 for any other text, or rename the column."
            )
        else:
            (found.jokes if is_joke else found.others).append(text)
    if not found.jokes:
        raise UserError(f"{paths[0]} holds no joke. Fill the column `text`, and label jokes 1.")
    return found


def _label(cell: str) -> bool | None:
    """pandas and spreadsheets can write 1 as 1.0 or 1,00."""
    return _LABELS.get(re.sub(r"[.,]0+$", "", cell.casefold()))


def _rows(path: Path) -> Sequence[Row]:
    if path.suffix.lower() in (".tsv", ".csv") and _SHORT_JOKES_ROW.match(text := read_text(path)):
        return _short_jokes_rows(path, text)
    return read_table(path, ("text",), ("fulljoke",), ("setup", "punchline")).rows


def _short_jokes_rows(path: Path, content: str) -> list[Row]:
    """Short Jokes has no header, and rows of `index,label,a,text` whose indexes can repeat."""
    try:
        rows = list(csv.reader(io.StringIO(content), strict=True))
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Put a text with quotes in double quotes.") from None
    if broken := next((row for row in rows if any(row) and row[2:3] != ["a"]), None):
        raise UserError(f"{path}: the row {broken[0][:40]!r} is not `index,label,a,text`. Mend it.")
    return [{"label": row[1], "text": ",".join(row[3:])} for row in rows if any(row)]


def _text_of(text_id: str, row: Row) -> WholeText:
    if (whole := row.get("text", row.get("fulljoke"))) is not None:
        return whole_text(text_id, whole)
    setup, punchline, literal = (
        one_line(row.get(name, "")) for name in ("setup", "punchline", "literal")
    )
    return WholeText(text_id, setup, punchline, literal, f"{setup} {punchline}".strip())
