"""The one reader for users' tables: CSV, TSV, JSON, JSONL and XLSX, as people save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from witbench.harness.errors import UserError
from witbench.harness.tables.grids import (
    Grid,
    cell_text,
    json_records,
    within_limits,
    workbook_grids,
)
from witbench.harness.tables.headers import (
    Header,
    Headerless,
    Layout,
    Wanted,
    best_header,
    column_key,
    file_and_columns,
    possible_headers,
)
from witbench.harness.tables.text_files import (
    BYTE_ORDER_MARK,
    empty_file,
    open_text,
    plain_newlines,
)

MAX_BYTES = 512 * 2**20
# What Excel leaves of a line of dialogue that starts with "-", having taken it for a formula.
FORMULA_ERRORS = {"#NAME?", "#ИМЯ?", "#NOM?"}
_MARKDOWN_FENCE = "```"

Row = dict[str, str]


@dataclass(frozen=True)
class Table:
    """Rows keyed by `column_key`. Every cell is text, so "NA" and "42" stay as they are."""

    layout: Layout
    rows: list[Row]
    headers: list[str] = field(default_factory=list, compare=False)
    """As the file spells them. Plain text has none."""
    numbers: list[int] = field(default_factory=list, compare=False)
    """Of each row, as a spreadsheet counts them; in JSON, of each record."""
    named: Collection[str] = field(default=(), compare=False)
    """The columns that the user has named."""


def read_table(
    path: Path,
    *layouts: Layout,
    described: str = "",
    headerless: Headerless | None = None,
    lone_column: str | None = None,
    nameable: Sequence[str] = (),
) -> Table:
    """Read a file that has all the columns of one of `layouts`; earlier layouts win.

    Args:
        described: What a file without them is told it needs, where a list would be too long.
        headerless: As in `Wanted`, and so is `lone_column`.
        nameable: The columns that the path may give another header for, as `::text=Witz`.
    """
    path, named = file_and_columns(path)
    if unknown := named.keys() - nameable:
        choices = ", ".join(dict.fromkeys(nameable)) or "none"
        raise UserError(
            f"{path}: `{min(unknown)}` cannot be named. The columns that can: {choices}."
        )
    preferred = sorted(layouts, key=lambda layout: -len(named.keys() & layout))

    def layout_of(cells: Sequence[str]) -> Layout | None:
        keys = {column_key(cell) for cell in cells}
        return next((layout for layout in preferred if set(layout) <= keys), None)

    names = ", or ".join(" and ".join(f"`{name}`" for name in layout) for layout in layouts)
    described = described or f"the columns {names}"
    described += f", with those named ({', '.join(named.values())})" * bool(named)
    remedy = "Rename or add them"
    remedy += f", or name yours as {path.name}::{nameable[0]}=HEADER." if nameable else "."
    if named:
        headerless = lone_column = None
    wanted = Wanted(layout_of, described, remedy, headerless, lone_column, named)
    return replace(read_wanted(path, wanted), named=list(named))


def read_wanted(path: Path, wanted: Wanted) -> Table:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Split it.")
    try:
        table = _read_any(path, wanted)
    except MemoryError:
        raise UserError(f"{path} does not fit in memory. Split it.") from None
    if not table.rows:
        raise UserError(f"{path} has a header but no rows. Add the data below it.")
    # pandas saves whole numbers as 12.0 once their column has had a gap.
    if all(re.fullmatch(r"\d+\.0", row.get("id", "")) for row in table.rows):
        for row in table.rows:
            row["id"] = row["id"].removesuffix(".0")
    return table


def _read_any(path: Path, wanted: Wanted) -> Table:
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            return _read_workbook(path, wanted)
        case ".json" | ".jsonl" | ".ndjson":
            return _read_json(path, wanted)
        case ".xls" | ".ods" | ".numbers" | ".parquet":
            raise UserError(f"{path}: this format is not read. Save it as CSV or XLSX.")
    with open_text(path) as file:
        return _read_text_file(path, file, wanted)


def _read_text_file(path: Path, file: TextIO, wanted: Wanted) -> Table:
    start = file.read(csv.field_size_limit()).replace(BYTE_ORDER_MARK, "")
    if not start.strip():
        raise empty_file(path)
    if wanted.headerless and wanted.headerless.start.match(start):
        grid = _grid(path, file, ",", skipinitialspace=False)
        return _read_headerless(path, grid, wanted.headerless)
    lone_column = wanted.lone_column if path.suffix.lower() in (".txt", "") else None
    # A one-column file ties, and is then read with tabs, so that the commas in its jokes stay text.
    header = best_header(
        header
        for mark in "\t,;|"
        for header in possible_headers(_first_rows(start, mark), wanted, mark)
        if not (lone_column and header.is_sentence and header.row)
    )
    if header:
        return _table(path, _grid(path, file, header.delimiter), header)
    lines = start.strip().splitlines()
    if not lone_column or all("\t" in line for line in lines[:2]):
        raise _missing_columns(path, wanted, lines[0])
    grid = [[lone_column], *within_limits(path, ([line] for line in _lines(file)))]
    return replace(_table(path, grid, Header(0, grid[0], grid[0], False)), headers=[])


def _lines(file: TextIO) -> Iterator[str]:
    file.seek(0)
    # Files that were joined end to end have a byte-order mark at each seam.
    return (line.replace(BYTE_ORDER_MARK, "") for line in file)


def _grid(path: Path, file: TextIO, delimiter: str, *, skipinitialspace: bool = True) -> Grid:
    grid: Grid = []
    rows = csv.reader(
        _lines(file), delimiter=delimiter, skipinitialspace=skipinitialspace, strict=True
    )
    try:
        grid.extend(within_limits(path, rows))
        return grid
    except csv.Error as error:
        problem = f"{path}, row {len(grid) + 1}: {error}. Put the cell in double quotes and "
        problem += "double the quotes inside it."
        if "field limit" in str(error):
            problem = f"{path}, row {len(grid) + 1}: a cell is over {csv.field_size_limit():,} "
            problem += "characters. Shorten it, or close a quote that it leaves open."
    if delimiter == "\t":
        # Tab-separated files are commonly written with no quoting at all.
        grid = list(within_limits(path, (line.rstrip("\n").split("\t") for line in _lines(file))))
        cells = (cell for row in grid for cell in row)
        if not any(_needs_unquoting(cell) or len(cell) > csv.field_size_limit() for cell in cells):
            return grid
    raise UserError(problem)


def _read_headerless(path: Path, grid: Grid, form: Headerless) -> Table:
    lines = {number: ",".join(cells) for number, cells in enumerate(grid, start=1) if any(cells)}
    for number, line in lines.items():
        if not form.start.match(line):
            raise UserError(f"{path}, row {number} is not `{','.join(form.columns)}`. Mend it.")
    split = (line.split(",", len(form.columns) - 1) for line in lines.values())
    rows = [dict(zip(form.columns, cells, strict=True)) for cells in split]
    return Table(form.columns, rows, list(form.columns), list(lines))


def _first_rows(start: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(start), delimiter=delimiter, skipinitialspace=True)


def _needs_unquoting(cell: str) -> bool:
    """Its quotes are CSV's, not speech marks: they are doubled, or stay open past the line."""
    return cell.startswith('"') and ('""' in cell or cell.count('"') % 2 == 1)


def _read_workbook(path: Path, wanted: Wanted) -> Table:
    grids = workbook_grids(path)
    found = {name: best_header(possible_headers(grid, wanted)) for name, grid in grids.items()}
    headers = {name: header for name, header in found.items() if header}
    # A cover sheet may hold nothing but a title such as "Jokes".
    headers = {n: h for n, h in headers.items() if any(grids[n][h.row + 1 :])} or headers
    if not headers:
        filled = (row for grid in grids.values() for row in grid if any(row))
        raise _missing_columns(path, wanted, ",".join(next(filled, [])))
    if len(headers) > 1:
        raise UserError(f"{path}: sheets {', '.join(headers)} all hold such data. Keep one.")
    ((name, header),) = headers.items()
    return _table(path, grids[name], header)


def _read_json(path: Path, wanted: Wanted) -> Table:
    records = list(within_limits(path, json_records(path, wanted.lone_column)))
    if not records:
        raise UserError(f"{path} holds no records. Add the data.")
    names = list(dict.fromkeys(name for record in records for name in record))
    header = best_header(possible_headers([names], wanted))
    if header is None:
        raise _missing_columns(path, wanted, ",".join(names))
    for name, key in zip(names, header.keys, strict=True):
        nested = any(isinstance(record.get(name), list | dict) for record in records)
        if nested and key in header.layout:
            raise UserError(f"{path}: `{name}` holds a list or object. Give one text a record.")
    cells = ([cell_text(record.get(name)) for name in names] for record in records)
    table = _table(path, [names, *within_limits(path, cells)], header)
    return replace(table, numbers=[number - 1 for number in table.numbers])


def _table(path: Path, grid: Sequence[Sequence[str]], header: Header) -> Table:
    for key in (*header.layout, "id"):
        if header.keys.count(key) > 1:
            raise UserError(f"{path} has two `{key}` columns. Rename or remove one.")
    rows, numbers, width = [], [], len(header.keys)
    for number, raw in enumerate(grid[header.row + 1 :], start=header.row + 2):
        cells = [unicodedata.normalize("NFC", plain_newlines(cell)).strip() for cell in raw]
        if any(cells[width:]):
            raise UserError(
                f"{path}, row {number}: more cells than the header's {width}. Quote cells that "
                "contain the separator, or name the extra column."
            )
        # Files that were joined end to end repeat their header.
        if "".join(cells) in ("", _MARKDOWN_FENCE) or raw == grid[header.row]:
            continue
        row = dict(zip(header.keys, cells + [""] * width, strict=False))
        if lost := next((key for key in header.layout if row[key] in FORMULA_ERRORS), None):
            raise UserError(
                f"{path}, row {number}: `{lost}` is the spreadsheet error {row[lost]}. Format the "
                "column as text and enter the cell again."
            )
        rows.append(row)
        numbers.append(number)
    return Table(header.layout, rows, list(grid[header.row]), numbers)


def _missing_columns(path: Path, wanted: Wanted, found: str) -> UserError:
    return UserError(
        f"{path} needs {wanted.description}, but starts with {found[:80]!r}. {wanted.remedy}"
    )
