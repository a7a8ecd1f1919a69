"""Blind rating sheets, and their key."""

import heapq
import io
import random
from collections.abc import Iterable, Mapping, Sequence

from witbench.harness.ratings.collecting.dialogue import in_lines
from witbench.harness.ratings.records import shown
from witbench.harness.ratings.scales import FUNNINESS
from witbench.harness.ratings.studies import Study, Unit
from witbench.harness.tables.writing import as_csv, table
from witbench.harness.text import printable

_TEXT_WIDTH, _LINE_HEIGHT = 48, 15
CELL_LIMIT = 32_000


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


def sheet_grid(study: Study, number: int, codes: Iterable[str]) -> list[list[str]]:
    prompted = any(unit.context for unit in study.units.values())
    texts = [study.context_name] * prompted + text_headers(study)
    answers = [*(_answer_header(study, question) for question in study.questions), "offensive"]
    grid = [["code", *texts, *answers]]
    for code in codes:
        unit = study.units[code].facing(rater_of(study, number))
        cells = [unit.context] * prompted + [unit.text] + [unit.rival] * bool(unit.rival)
        cells = [printable(in_lines(cell)) for cell in cells]
        grid.append([f"{code}-{number}", *cells, *[""] * len(answers)])
    return grid


def key_csv(study: Study) -> str:
    writers = _writers(study)
    rows = (
        [code, "; ".join(writers[key]), unit.context, text]
        for code, unit in study.units.items()
        for key, text in zip(_keys(unit), unit[1:], strict=False)
    )
    return as_csv(table(rows, ["code", "systems", "prompt", "text"]))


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


def as_workbook(grid: list[list[str]], study: Study) -> bytes:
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
                cell = sheet.cell(number, column, text[:CELL_LIMIT])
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


def text_headers(study: Study) -> list[str]:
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
