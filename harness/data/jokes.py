"""English jokes as a set-up and a punchline."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.tables import Row, read_table
from witbench.harness.text import normalise, one_line, words

_CLOSERS = r"""["'”’)\]*]*"""
_TITLE = r"(?<!\bmr)(?<!\bmrs)(?<!\bms)(?<!\bdr)(?<!\bst)(?<!\bvs)(?<!\b[a-z]\.[a-z])"
_QUESTION_END = re.compile(rf"\?[?!.]*{_CLOSERS}(?:\s|(?<=\?)(?=\w))")
_WEAKER_BREAKS = [
    re.compile(rf"(?:[?!…]|{_TITLE}\.)[?!.]*{_CLOSERS}\s|\.\.+(?=\w)", re.IGNORECASE),
    re.compile(r"[:;]\s|\s[-–—]+\s|—"),
    re.compile(rf",{_CLOSERS}\s"),
]
MIN_SETUP_WORDS = 2
_LABEL_COLUMNS = ("label", "humor", "humour", "isjoke")
_LABELS = dict.fromkeys(("1", "true", "yes", "joke", "vrai", "истина"), True) | dict.fromkeys(
    ("0", "-1", "false", "no", "non-joke", "faux", "ложь"), False
)


@dataclass(frozen=True)
class Joke:
    id: str
    setup: str
    punchline: str
    literal: str = ""
    """A plain, unfunny answer to the set-up, where the data has one."""

    @property
    def text(self) -> str:
        return f"{self.setup} {self.punchline}".rstrip()

    @property
    def key(self) -> str:
        """What decides its split."""
        return self.setup


@dataclass(frozen=True)
class JokeFile:
    jokes: list[Joke]
    skipped: list[str]
    """Ids of the rows that lack one of the two parts, or are labelled as no joke."""


def distinct(jokes: Iterable[Joke]) -> list[Joke]:
    """The first of those that differ only in case, punctuation and spacing."""
    first: dict[str, Joke] = {}
    for joke in jokes:
        first.setdefault(normalise(joke.text), joke)
    return list(first.values())


def split_joke(text: str) -> tuple[str, str] | None:
    """Split after a joke's only question, or else at its last sentence, colon or comma."""
    text = one_line(text)
    if len(questions := _splits(text, _QUESTION_END)) == 1:
        return questions[0]
    return next((found[-1] for mark in _WEAKER_BREAKS if (found := _splits(text, mark))), None)


def _splits(text: str, mark: re.Pattern[str]) -> list[tuple[str, str]]:
    halves = [(text[: end.end()].strip(), text[end.end() :].strip()) for end in mark.finditer(text)]
    return [pair for pair in halves if len(words(pair[0])) >= MIN_SETUP_WORDS and words(pair[1])]


def read_jokes(path: Path) -> JokeFile:
    table = read_table(path, ("setup", "punchline"), ("text",))
    return jokes_from_rows(table.rows, path, whole="text" in table.layout)


def jokes_from_rows(rows: Sequence[Row], path: Path, *, whole: bool) -> JokeFile:
    jokes, skipped = [], []
    for joke_id, row, is_joke in zip(row_ids(rows, path), rows, are_jokes(rows), strict=True):
        parts = split_joke(row["text"]) if whole else (row["setup"], row["punchline"])
        if is_joke and parts and all(parts):
            jokes.append(Joke(joke_id, *map(one_line, (*parts, row.get("literal", "")))))
        else:
            skipped.append(joke_id)
    if not jokes:
        raise UserError(
            f"No row of {path} has both a set-up and a punchline. Fill the columns `setup` and "
            "`punchline`, or punctuate the jokes in `text` where they divide."
        )
    return JokeFile(jokes, skipped)


def are_jokes(rows: Sequence[Row]) -> list[bool]:
    """A column that holds anything but yes and no, or no yes at all, is about something else."""
    column = label_column(rows)
    labels = [read_label(row[column]) for row in rows] if column else []
    return list(map(bool, labels)) if any(labels) and None not in labels else [True] * len(rows)


def label_column(rows: Sequence[Row]) -> str | None:
    return next((name for name in _LABEL_COLUMNS if name in rows[0]), None)


def read_label(cell: str) -> bool | None:
    """Whether it marks a joke. pandas and spreadsheets can write 1 as 1.0 or 1,00."""
    return _LABELS.get(re.sub(r"[.,]0+$", "", cell.casefold()))


def ids_or_numbers(rows: Sequence[Row], path: Path) -> list[str]:
    """The `id` column, or without one the rows' numbers from 1. Rows may share an id."""
    ids = [row.get("id", "") for row in rows]
    if not any(ids):
        return [str(number) for number in range(1, len(rows) + 1)]
    if not all(ids):
        raise UserError(f"{path}: data row {ids.index('') + 1} has no id. Give every row one.")
    return ids


def row_ids(rows: Sequence[Row], path: Path) -> list[str]:
    """As `ids_or_numbers`, for data in which each row is an item of its own."""
    ids = ids_or_numbers(rows, path)
    repeated, count = Counter(ids).most_common(1)[0]
    if count > 1:
        raise UserError(f"{path}: the id {repeated!r} is on {count} rows. Make the ids unique.")
    return ids
