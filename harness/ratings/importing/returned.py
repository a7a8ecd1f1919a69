"""Our own sheets, as raters send them back."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from witbench.harness.ratings.collecting.sheets import CELL_LIMIT, rater_of, text_headers
from witbench.harness.ratings.importing.columns import FileOptions, find_slots
from witbench.harness.ratings.importing.files import is_missing, refuse, without_duplicates
from witbench.harness.ratings.records import Rating, after_code_pages
from witbench.harness.ratings.scales import SCALES
from witbench.harness.ratings.store import Visit
from witbench.harness.ratings.studies import Study, Unit
from witbench.harness.tables import Row, Table
from witbench.harness.tables.headers import column_key
from witbench.harness.text import normalise, printable

CODE = re.compile(r"(w[0-9a-f]{12})-(\d{1,4})")
"""A unit's code and the sheet's number, which so survive renaming, sorting and merging."""


def codes_in(table: Table) -> list[str]:
    """List the units' codes in a table. There are none unless it is one of our sheets."""
    return [found[1] for row in table.rows if (found := CODE.fullmatch(row.get("code", "")))]


def read_sheet(
    table: Table, path: Path, study: Study, rater_name: str | None
) -> tuple[list[Rating], list[Visit]]:
    """The ratings, bound to the texts as they were exported, and the rows marked offensive."""
    slots = find_slots(table.headers, FileOptions(scale=study.scale_name))
    columns = {slot.value: slot.question for slot in slots if slot.question in study.questions}
    scale = study.scale
    ratings, flags, problems = list[Rating](), list[Visit](), list[str]()
    for number, row in zip(table.numbers, table.rows, strict=True):
        cells = {column: row[column] for column in columns if not is_missing(row[column])}
        offensive = _is_marked(row.get("offensive", ""))
        if not (cells or offensive):
            continue
        found = CODE.fullmatch(row["code"])
        if not found or found[1] not in study.units:
            problems.append(
                f"{path}, row {number}: {study.name} has no item {row['code'][:40]!r}. "
                "Restore the code from the sheet as it was sent."
            )
            continue
        sent_to = rater_of(study, int(found[2]))
        unit, rater = study.units[found[1]].facing(sent_to), rater_name or sent_to
        problems += (f"{path}, row {number}: {fault}" for fault in _faults(row, cells, unit, study))
        for column, cell in cells.items():
            rating = unit.rated(rater, columns[column], scale.value_of(cell) or 0.0)
            ratings.append(rating._replace(file=str(path), row=number))
        flags += [Visit(rater, found[1], not cells, True)] * offensive
    refuse(problems)
    ratings = without_duplicates(ratings, problems)
    refuse(problems)
    return ratings, flags


def _faults(row: Row, cells: Mapping[str, str], unit: Unit, study: Study) -> Iterator[str]:
    scale = study.scale
    for column, cell in cells.items():
        if scale.value_of(cell) not in scale.steps:
            yield f"`{column}` is {cell[:40]!r}. Make it {scale.allowed}, or leave it blank."
    for header, text in zip([study.context_name, *text_headers(study)], unit, strict=False):
        if (written := row.get(column_key(header))) is not None and not _survived(text, written):
            yield f"`{header}` is not what was sent with this code. Restore it, or clear the row."


def _survived(text: str, cell: str) -> bool:
    """A spreadsheet may change quotes and spacing, and lose accents or whole letters on saving."""

    def bare(text: str) -> str:
        return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))

    if text == cell:
        return True
    text = printable(text)[:CELL_LIMIT]
    forms = after_code_pages(text) | after_code_pages(bare(text))
    return normalise(bare(cell[:CELL_LIMIT])) in {normalise(bare(form)) for form in forms}


def _is_marked(cell: str) -> bool:
    return not is_missing(cell) and SCALES["yes-no"].value_of(cell) != 0
