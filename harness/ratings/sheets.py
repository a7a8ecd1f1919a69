"""Blind rating sheets, written and read back."""

import csv
import heapq
import io
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from witbench.harness.ratings.attribution import entries_of
from witbench.harness.ratings.columns import FileOptions, find_slots
from witbench.harness.ratings.files import is_missing, refuse, without_duplicates
from witbench.harness.ratings.records import Rating, after_code_pages, shown
from witbench.harness.ratings.scales import FUNNINESS, SCALES
from witbench.harness.ratings.standings import votes_between
from witbench.harness.ratings.store import Visit
from witbench.harness.ratings.studies import Study, Unit
from witbench.harness.result_files import spreadsheet_text
from witbench.harness.tables import Row, Table, column_key
from witbench.harness.text import normalise, printable

Grid = list[list[str]]

CODE = re.compile(r"(w[0-9a-f]{12})-(\d{1,4})")
"""A unit's code and the sheet's number, which so survive renaming, sorting and merging."""

_TEXT_WIDTH, _LINE_HEIGHT = 48, 15
_CELL_LIMIT = 32_000


def deal(study: Study, raters: int, each: int) -> list[list[str]]:
    """The codes of each sheet. Dealing system by system gives every rater as many of each."""
    draw = random.Random(next(iter(study.units)))
    writer = _writers(study)
    order = sorted(study.units, key=lambda c: [writer[key][0] for key in _keys(study.units[c])])
    sheets: list[list[str]] = [[] for _ in range(raters)]
    for code in order:
        for sheet in heapq.nsmallest(each, sheets, key=lambda s: (len(s), draw.random())):
            sheet.append(code)
    return [draw.sample(sheet, len(sheet)) for sheet in sheets]


def sheet_grid(study: Study, number: int, codes: Iterable[str]) -> Grid:
    prompted = any(unit.context for unit in study.units.values())
    texts = [study.context_name] * prompted + _text_headers(study)
    answers = [*(_answer_header(study, question) for question in study.questions), "offensive"]
    grid = [["code", *texts, *answers]]
    for code in codes:
        unit = study.units[code].facing(rater_of(study, number))
        cells = [unit.context] * prompted + [unit.text] + [unit.rival] * bool(unit.rival)
        grid.append([f"{code}-{number}", *map(printable, cells), *[""] * len(answers)])
    return grid


def key_grid(study: Study) -> Grid:
    writers = _writers(study)
    return [["code", "systems", "prompt", "text"]] + [
        [code, "; ".join(writers[key]), unit.context, text]
        for code, unit in study.units.items()
        for key, text in zip(_keys(unit), unit[1:], strict=False)
    ]


def ratings_grid(study: Study, ratings: Sequence[Rating]) -> Grid:
    """The ratings with their systems named, in a shape that `report` and `calibrate` read."""
    entries = entries_of(study, ratings)
    if study.scale.is_pairwise:
        return [["prompt", "system A", "text A", "system B", "text B", "rater", "winner"]] + [
            [r.context, system, r.text, rival, r.rival, r.rater, study.scale.label(r.value)]
            for _, r, system, rival in votes_between(entries)
        ]
    questions = list(dict.fromkeys(rating.question for rating in ratings))
    answers: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for system, entry in entries.items():
        for output in entry.outputs:
            for r in output.ratings:
                answers[system, r.item, r.context, r.text, r.rater][r.question] = f"{r.value:g}"
    return [["system", "id", "prompt", "text", "rater", *questions]] + [
        [*about, *(given.get(question, "") for question in questions)]
        for about, given in answers.items()
    ]


def instructions(study: Study) -> str:
    scale = study.scale
    labels = [f"  {step} = {label}" for step, label in scale.labels.items() if not scale.worded]
    lines = [
        "Fill in each row by yourself, and send the file back.",
        "",
        *(f"{_answer_header(study, name)}: {words}" for name, words in study.questions.items()),
        f"Answer with {scale.allowed}.",
        *labels,
        "",
        "Leave a cell blank to skip it. Put x under `offensive` if a text offends you.",
        "Do not change the other columns. Some texts were written by machines, and unchecked.",
    ]
    return "\ufeff" + "\r\n".join(lines) + "\r\n"


def as_csv(grid: Grid, delimiter: str = ",") -> bytes:
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows(map(spreadsheet_text, row) for row in grid)
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return content.getvalue().encode("utf-8-sig")


def as_workbook(grid: Grid, study: Study) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet, wrapped = book.worksheets[0], Alignment(wrap_text=True, vertical="top")
    first_answer = len(grid[0]) - len(study.questions)
    for number, row in enumerate(grid, start=1):
        for column, text in enumerate(row, start=1):
            if text:
                cell = sheet.cell(number, column, text[:_CELL_LIMIT])
                # Typed as text, and marked to stay text when the cell is edited.
                cell.data_type, cell.quotePrefix, cell.alignment = "s", True, wrapped
        lines = max(sum(1 + len(line) // _TEXT_WIDTH for line in c.split("\n")) for c in row)
        sheet.row_dimensions[number].height = min(409, _LINE_HEIGHT * max(2, lines))
    for column, heading in enumerate(sheet[1], start=1):
        heading.font = Font(bold=True)
        width = _TEXT_WIDTH + 6 if 1 < column < first_answer else 17
        sheet.column_dimensions[get_column_letter(column)].width = width
    scale = study.scale
    for column, wording in enumerate(study.questions.values(), start=first_answer):
        hint = f"{wording} Answer with {scale.allowed}."[-255:]
        check = (
            DataValidation("list", f'"{",".join(scale.labels.values())}"')
            if scale.worded
            else DataValidation("whole", str(scale.low), str(scale.high))
        )
        check.prompt = check.error = hint
        check.showInputMessage = check.showErrorMessage = check.allowBlank = True
        check.add(f"{get_column_letter(column)}2:{get_column_letter(column)}{max(2, len(grid))}")
        sheet.add_data_validation(check)
    sheet.title, sheet.freeze_panes = "ratings", "A2"
    book.save(content := io.BytesIO())
    return content.getvalue()


def rater_of(study: Study, number: int) -> str:
    return f"{study.name}/{number}"


def codes_in(table: Table) -> list[str]:
    """Empty unless the table is one of our sheets."""
    return [found[1] for row in table.rows if (found := CODE.fullmatch(row.get("code", "")))]


def read_sheet(
    table: Table, path: Path, study: Study, rater_name: str | None
) -> tuple[list[Rating], list[Visit]]:
    """The ratings, bound to the texts as they were exported, and the rows marked offensive."""
    slots = find_slots(table.headers, FileOptions(scale=study.scale_name))
    columns = {slot.value: slot.question for slot in slots if slot.question in study.questions}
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
            rating = unit.rated(rater, columns[column], study.scale.value_of(cell) or 0.0)
            ratings.append(rating._replace(file=str(path), row=number))
        flags += [Visit(rater, found[1], not cells, True)] * offensive
    refuse(problems)
    ratings = without_duplicates(ratings, problems)
    refuse(problems)
    return ratings, flags


def _faults(row: Row, cells: Mapping[str, str], unit: Unit, study: Study) -> Iterator[str]:
    for column, cell in cells.items():
        if study.scale.value_of(cell) not in study.scale.steps:
            yield f"`{column}` is {cell[:40]!r}. Make it {study.scale.allowed}, or leave it blank."
    for header, text in zip([study.context_name, *_text_headers(study)], unit, strict=False):
        if (written := row.get(column_key(header))) is not None and not _survived(text, written):
            yield f"`{header}` is not what was sent with this code. Restore it, or clear the row."


def _survived(text: str, cell: str) -> bool:
    """A spreadsheet may change quotes and spacing, and lose accents or whole letters on saving."""

    def bare(text: str) -> str:
        return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))

    text = printable(text)[:_CELL_LIMIT]
    forms = after_code_pages(text) | after_code_pages(bare(text))
    return normalise(bare(cell[:_CELL_LIMIT])) in {normalise(bare(form)) for form in forms}


def _is_marked(cell: str) -> bool:
    return not is_missing(cell) and SCALES["yes-no"].value_of(cell) != 0


def _text_headers(study: Study) -> list[str]:
    return ["text A", "text B"] if study.scale.is_pairwise else ["text"]


def _answer_header(study: Study, question: str) -> str:
    if question != FUNNINESS:
        return question
    return "winner" if study.scale.is_pairwise else "rating"


def _keys(unit: Unit) -> list[str]:
    return [shown(unit.context, text) for text in (unit.text, unit.rival) if text]


def _writers(study: Study) -> Mapping[str, Sequence[str]]:
    writers: dict[str, dict[str, None]] = {}
    for entrant in study.entrants:
        for output in entrant.outputs:
            writers.setdefault(output.key, {})[entrant.name] = None
    return {key: list(names) for key, names in writers.items()}
