"""The jokes of corpora and users' files, merged into one list."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from witbench.harness import workspace
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.columns import PARTS, TEXT, read_joke_table
from witbench.harness.data.reading import read_rows, rows_of_file, whole_jokes
from witbench.harness.data.scraped import cleaned
from witbench.harness.errors import UserError
from witbench.harness.items import Kind
from witbench.harness.tables import Row, Table
from witbench.harness.tables.headers import column_key, file_of
from witbench.harness.terminal import tell
from witbench.harness.text import one_line

Language = Literal["en", "ru"]
LANGUAGE_NAMES = {"en": "English", "ru": "Russian"}

_LATIN, _CYRILLIC = re.compile("[A-Za-z]"), re.compile("[\u0400-\u04ff]")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    text: str
    setup: str = ""
    punchline: str = ""
    others: tuple[tuple[str, str], ...] = ()
    """The further cells of its row, each after its header."""


def read_input(name: str) -> list[Entry]:
    """Read all the jokes of a file, or of a corpus whatever their split."""
    input_path(name)  # Refuses a name that is no input.
    if corpus := CORPORA.get(name):
        if corpus.kind is Kind.WHOLE_JOKE:
            texts = {joke.id: joke.text for joke in whole_jokes(corpus).jokes}
        else:
            texts = {row.id: row.cells["text"] for row in read_rows(corpus, TEXT) if row.is_joke}
        return [_entry(text_id, {"text": cleaned(text)}) for text_id, text in texts.items()]
    table = read_joke_table(path := workspace.user_path(name), (PARTS, TEXT))
    rows, headers = rows_of_file(table, path), _other_headers(table)
    if others := sum(not row.is_joke for row in rows):
        tell(f"Leaving out {others:,} rows of {name} that are not labelled as jokes.")
    return [
        replace(_entry(joke_id, cells), others=tuple((h, cells[key]) for key, h in headers.items()))
        for joke_id, cells, is_joke in rows
        if is_joke
    ]


def _other_headers(table: Table) -> dict[str, str]:
    """By key, the file's own spelling of each column that the jokes were not read from."""
    keys, spelt = table.rows[0].keys(), {column_key(header): header for header in table.headers}
    # Of `title` and `body`, the first is read only where it holds set-ups.
    read = table.layout if "setup" in keys else table.layout[-1:]
    return {key: spelt.get(key, key) for key in keys if key not in ("", "id", *TEXT, *PARTS, *read)}


def input_path(name: str) -> Path:
    """Find the file that an input is read from, or refuse the name."""
    of_jokes = [
        corpus.name for corpus in CORPORA.values() if corpus.kind not in (Kind.TRANSLATION, None)
    ]
    if name in of_jokes:
        return CORPORA[name].path
    if name in CORPORA or not (path := file_of(workspace.user_path(name))).is_file():
        raise UserError(
            f"{name!r} is neither a file nor a corpus of whole jokes. Give a path, or one of: "
            f"{', '.join(of_jokes)}."
        )
    return path


def merge(names: Sequence[str], language: Language) -> list[Entry]:
    """A lone input keeps its ids. Those of several get their input's name in front."""
    if len(set(map(input_path, names))) < len(names):
        raise UserError("One input is named twice. Name each once.")
    stems = [file_of(Path(name)).stem for name in names]
    merged = []
    for name, label in zip(names, stems if len(set(stems)) == len(names) else names, strict=True):
        entries = read_input(name)
        if (found := main_language(entries)) not in (language, None):
            raise UserError(
                f"{name} is in {LANGUAGE_NAMES[found]}, not {LANGUAGE_NAMES[language]}. "
                f"Curate it with `--language {found}`."
            )
        merged += [replace(e, id=f"{label}:{e.id}") for e in entries] if names[1:] else entries
    return merged


def language_of(text: str) -> Language | None:
    """Tell the language by its alphabet. A statistical detector would err on short puns."""
    latin, cyrillic = len(_LATIN.findall(text)), len(_CYRILLIC.findall(text))
    return "ru" if cyrillic > latin else "en" if latin else None


def main_language(entries: Sequence[Entry]) -> Language | None:
    counts = Counter(found for entry in entries if (found := language_of(entry.text)))
    return max(counts, key=counts.__getitem__, default=None)


def _entry(entry_id: str, row: Row) -> Entry:
    setup, punchline = (one_line(_plain(row.get(part, ""))) for part in ("setup", "punchline"))
    whole = _plain(row.get("text", ""))
    if whole and not (setup and punchline):
        return Entry(entry_id, whole)
    return Entry(entry_id, f"{setup} {punchline}".strip(), setup, punchline)


def _plain(text: str) -> str:
    """Clean a text, so that it is the same after `read_table` has read it back."""
    return unicodedata.normalize("NFC", "\n".join(_INVISIBLE.sub("", text).splitlines())).strip()
