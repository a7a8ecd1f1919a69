"""Puns from the files of the CLEF JOKER lab, in all their layouts, joined."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from witbench.harness.data.languages import LANGUAGES, find_language
from witbench.harness.data.reading import ids_or_numbers
from witbench.harness.errors import UserError
from witbench.harness.tables import Row, read_table
from witbench.harness.text import normalise, one_line


@dataclass(frozen=True)
class Pun:
    source: str
    rows: dict[str, str]
    """The ids of its rows, each with the source as it was written there."""
    references: list[str] = field(default_factory=list)
    pun_words: list[str] = field(default_factory=list)
    """The pun words of the reference translations."""
    location: str = ""
    interpretation: str = ""

    @property
    def id(self) -> str:
        return next(iter(self.rows))


@dataclass(frozen=True)
class PunFiles:
    puns: list[Pun]
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """Ids of the rows that joined nothing, by what they lack."""


def read_puns(paths: Sequence[Path], language: str) -> PunFiles:
    """Translations join their sources by id. Annotations join by text, across ids and tasks."""
    tables = [_read(path, language) for path in paths]
    sources, texts = _with("source", tables), _with("text", tables)
    loose = [row for rows in tables if not {"source", "text"} & rows[0].keys() for row in rows]
    if not sources and not texts:
        raise UserError(
            f"{paths[0]} has no English text. Give the file with `text_en` too: data=FIRST,SECOND."
        )
    # Without a file of sources, the annotated texts are themselves the puns.
    sources = sources or [row | {"source": row["text"]} for row in texts]
    written = _texts_by_id(sources, "source")
    annotated = written | _texts_by_id(texts, "text")

    references: dict[str, list[Row]] = defaultdict(list)
    notes: dict[str, Row] = {}
    for row in [*sources, *texts, *loose]:
        own = row.get("source") or row.get("text")
        if row.get("reference") and (source := own or written.get(row["id"])):
            references[one_line(source)].append(row)
        if row.get("location") and (text := own or annotated.get(row["id"])):
            notes.setdefault(_letters(text), row)

    grouped: dict[str, dict[str, str]] = defaultdict(dict)
    for row_id, source in written.items():
        grouped[one_line(source)][row_id] = source
    puns = [_pun(source, rows, references[source], notes) for source, rows in grouped.items()]
    if not puns:
        raise UserError(f"No row of {paths[0]} has an English text. Fill that column.")
    left_out = {
        "have no English text": [
            row["id"] for row in [*sources, *loose] if row["id"] not in annotated
        ]
    }
    if any("reference" in row for row in loose) and not any(pun.references for pun in puns):
        raise UserError(
            "No translation has the id of an English text. Give files that go together."
        )
    return PunFiles(puns, left_out)


def _pun(source: str, rows: dict[str, str], translated: list[Row], notes: dict[str, Row]) -> Pun:
    note = notes.get(_letters(source), {})
    pun_words = [
        row.get("pun_word") or notes.get(_letters(row["reference"]), {}).get("location", "")
        for row in translated
        if row.get("pun_word") or _letters(row["reference"]) != _letters(source)
    ]
    return Pun(
        source,
        rows,
        references=_distinct(row["reference"] for row in translated),
        pun_words=_distinct(pun_words),
        location=one_line(note.get("location", "")),
        interpretation=one_line(note.get("interpretation", "")),
    )


def _letters(text: str) -> str:
    """Normalise a text and drop its spaces, since some of the lab's are tokenised: `don ' t`."""
    return normalise(text).replace(" ", "")


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(one_line(text) for text in texts if text))


def _with(column: str, tables: list[list[Row]]) -> list[Row]:
    return [row for rows in tables if column in rows[0] for row in rows]


def _texts_by_id(rows: list[Row], column: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for row in rows:
        if row[column] and one_line(found.setdefault(row["id"], row[column])) != one_line(
            row[column]
        ):
            raise UserError(f"The id {row['id']!r} is on two different texts. Make the ids unique.")
    return found


def _read(path: Path, language: str) -> list[Row]:
    """The rows, under one name for each column that the lab has spelt in several ways."""
    in_english, translated = ["english", "source"], ["translation", "target", "reference"]
    translated.insert(0, find_language(language).name.lower())
    spellings = {
        "id": ["iden", "id"],
        "source": ["en", "texten"],
        "text": ["wordplay", "text"],
        "reference": [language, f"text{language}"],
        "pun_word": [f"location{language}"],
        "location": ["targetword", "location"],
        "interpretation": ["disambiguation", "dissambiguation", "interpretation"],
    }
    table = read_table(
        path,
        ("en", language),
        *product(["en"], translated),
        ("en",),
        ("texten",),
        ("iden", f"text{language}"),
        ("wordplay",),
        *product(in_english, [language, *translated]),
        ("id", "text"),
        ("id", "location"),
        described=f"a JOKER layout: `id` and `en`, with any translations in `{language}`; `id_en` "
        f"and `text_en` or `text_{language}`; `WORDPLAY`; or `id` and `text` or `location`",
        nameable=["en", language, "id", "location", "interpretation"],
    )
    rows = table.rows
    if table.layout[0] in ("en", *in_english):
        spellings["source"].append(table.layout[0])
        spellings["reference"] += table.layout[1:]
    columns = {
        name: key for name, keys in spellings.items() for key in reversed(keys) if key in rows[0]
    }
    others = [code for code in LANGUAGES if {code, f"text{code}"} & rows[0].keys()]
    if others and language not in others:
        raise UserError(
            f"{path} has translations into `{others[0]}`, not `{language}`. "
            f"Set language={others[0]}, or remove that column."
        )
    if "source" in columns:
        columns.pop("text", None)
    named = [{name: row[key] for name, key in columns.items()} for row in rows]
    ids = ids_or_numbers(named, path)
    return [row | {"id": row_id} for row, row_id in zip(named, ids, strict=True)]
