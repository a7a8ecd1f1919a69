"""The one reader for users' tables: CSV, TSV, JSON, JSONL and XLSX, as people save them."""

import csv
import io
import json
import math
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from witbench.harness.errors import UserError, first_line
from witbench.harness.tables.text_files import plain_newlines, read_bytes, read_text

MAX_BYTES = 512 * 2**20
MAX_TITLE_ROWS = 20
# What Excel leaves of a line of dialogue that starts with "-", having taken it for a formula.
FORMULA_ERRORS = {"#NAME?", "#ИМЯ?", "#NOM?"}
_MARKDOWN_FENCE = "```"

Row = dict[str, str]
Layout = Sequence[str]


@dataclass(frozen=True)
class Table:
    """Rows keyed by `column_key`. Every cell is text, so "NA" and "42" stay as they are."""

    layout: Layout
    rows: list[Row]
    headers: list[str] = field(default_factory=list, compare=False)
    """As the file spells them."""
    numbers: list[int] = field(default_factory=list, compare=False)
    """Of each row, as a spreadsheet counts them; in JSON, of each record."""


@dataclass(frozen=True)
class Headerless:
    """Comma-separated rows that are known by how each starts. The last column takes the rest."""

    start: re.Pattern[str]
    columns: Layout


@dataclass(frozen=True)
class Wanted:
    """How to know a table's header row."""

    layout_of: Callable[[Sequence[str]], Layout | None]
    """From a row's cells to the keys of the columns that will be read, if it is the header."""
    description: str
    remedy: str = "Rename or add them."
    headerless: Headerless | None = None


def column_key(header: str) -> str:
    """`Set-up`, `SETUP` and `set_up` name the same column."""
    return re.sub(r"[\W_]+", "", header.casefold())


def read_table(
    path: Path, *layouts: Layout, described: str = "", headerless: Headerless | None = None
) -> Table:
    """Read a file that has all the columns of one of `layouts`; earlier layouts win.

    `described` is what a file without them is told it needs, where a list would be too long.
    """

    def layout_of(cells: Sequence[str]) -> Layout | None:
        keys = {column_key(cell) for cell in cells}
        return next((layout for layout in layouts if set(layout) <= keys), None)

    names = ", or ".join(" and ".join(f"`{name}`" for name in layout) for layout in layouts)
    described = described or f"the columns {names}"
    return read_wanted(path, Wanted(layout_of, described, headerless=headerless))


def read_wanted(path: Path, wanted: Wanted) -> Table:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Split it.")
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            table = _read_workbook(path, wanted)
        case ".json" | ".jsonl" | ".ndjson":
            table = _read_json(path, wanted)
        case ".xls" | ".ods" | ".numbers" | ".parquet":
            raise UserError(f"{path}: this format is not read. Save it as CSV or XLSX.")
        case _:
            table = _read_delimited(path, wanted)
    if not table.rows:
        raise UserError(f"{path} has a header but no rows. Add the data below it.")
    # pandas saves whole numbers as 12.0 once their column has had a gap.
    if all(re.fullmatch(r"\d+\.0", row.get("id", "")) for row in table.rows):
        for row in table.rows:
            row["id"] = row["id"].removesuffix(".0")
    return table


def _read_delimited(path: Path, wanted: Wanted) -> Table:
    text = read_text(path)
    if wanted.headerless and wanted.headerless.start.match(text):
        return _read_headerless(path, text, wanted.headerless)
    # The delimiter is the one that gives the earliest header, and then the widest. A one-column
    # file ties, and is then read with tabs, so that the commas in its jokes stay text.
    start = text[: csv.field_size_limit()]
    headers = {
        delimiter: header
        for delimiter in "\t,;|"
        if (header := _find_header(_csv_rows(start, delimiter, strict=False), wanted))
    }
    if not headers:
        raise _missing_columns(path, wanted, text.strip().splitlines()[0])
    delimiter = min(headers, key=lambda mark: (headers[mark].row, -len(headers[mark].keys)))
    grid: list[list[str]] = []
    try:
        grid.extend(_csv_rows(text, delimiter, strict=True))
    except csv.Error as error:
        # Tab-separated files are commonly written with no quoting at all.
        unquoted = [line.split("\t") for line in text.split("\n")]
        if delimiter != "\t" or any(_needs_unquoting(cell) for row in unquoted for cell in row):
            raise UserError(
                f"{path}, row {len(grid) + 1}: {error}. Put the cell in double quotes and "
                "double the quotes inside it."
            ) from None
        grid = unquoted
    return _table(path, grid, headers[delimiter])


def _read_headerless(path: Path, text: str, form: Headerless) -> Table:
    try:
        grid = list(csv.reader(io.StringIO(text), strict=True))
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Put a text with quotes in double quotes.") from None
    lines = {number: ",".join(cells) for number, cells in enumerate(grid, start=1) if any(cells)}
    for number, line in lines.items():
        if not form.start.match(line):
            raise UserError(f"{path}, row {number} is not `{','.join(form.columns)}`. Mend it.")
    split = (line.split(",", len(form.columns) - 1) for line in lines.values())
    rows = [dict(zip(form.columns, cells, strict=True)) for cells in split]
    return Table(form.columns, rows, list(form.columns), list(lines))


def _csv_rows(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _needs_unquoting(cell: str) -> bool:
    """Its quotes are CSV's, not speech marks: they are doubled, or stay open past the line."""
    return cell.startswith('"') and ('""' in cell or cell.count('"') % 2 == 1)


def _read_workbook(path: Path, wanted: Wanted) -> Table:
    import openpyxl
    from openpyxl.utils.escape import unescape

    content, grids = io.BytesIO(read_bytes(path)), {}
    try:
        for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some writers declare too few rows.
            # Excel stores a carriage return as `_x000D_`.
            grids[sheet.title] = [[unescape(_cell(value)) for value in row] for row in sheet.values]
    except (zipfile.BadZipFile, zlib.error, ParseError, KeyError, OSError, ValueError) as error:
        raise UserError(
            f"{path} is not an XLSX workbook ({first_line(error)}). Save it again."
        ) from None
    headers = {name: found for name, grid in grids.items() if (found := _find_header(grid, wanted))}
    if not headers:
        filled = (row for grid in grids.values() for row in grid if any(row))
        raise _missing_columns(path, wanted, ",".join(next(filled, [])))
    if len(headers) > 1:
        raise UserError(f"{path}: sheets {', '.join(headers)} all hold such data. Keep one.")
    ((name, header),) = headers.items()
    return _table(path, grids[name], header)


def _read_json(path: Path, wanted: Wanted) -> Table:
    records = list(_json_records(path))
    if not records:
        raise UserError(f"{path} holds no records. Add the data.")
    names = list(dict.fromkeys(name for record in records for name in record))
    header = _find_header([names], wanted)
    if header is None:
        raise _missing_columns(path, wanted, ",".join(names))
    for name in names:
        nested = any(isinstance(record.get(name), list | dict) for record in records)
        if nested and column_key(name) in header.layout:
            raise UserError(f"{path}: `{name}` holds a list or object. Give one text a record.")
    cells = [[_cell(record.get(name)) for name in names] for record in records]
    table = _table(path, [names, *cells], header)
    return replace(table, numbers=[number - 1 for number in table.numbers])


def _json_records(path: Path) -> Iterator[dict[str, object]]:
    """The objects of a JSON list or of JSON Lines, whatever the file's ending says."""
    text, position = read_text(path), 0
    decoder, next_value = json.JSONDecoder(), re.compile(r"\S")
    while start := next_value.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise UserError(f"{path}, line {error.lineno}: {error.msg}. Mend the JSON.") from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise UserError(f"{path} must hold a list of objects, or one object a line.")
            yield record


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Records that came through pandas have NaN for a missing value.
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    # JSON can hold half of an emoji, where a text was cut to length. No file could store that.
    return "" if missing else re.sub("[\ud800-\udfff]", "\ufffd", str(value))


@dataclass(frozen=True)
class _Header:
    row: int
    keys: list[str]
    layout: Layout


def _find_header(grid: Iterable[Sequence[str]], wanted: Wanted) -> _Header | None:
    for number, row in enumerate(islice(grid, MAX_TITLE_ROWS + 1)):
        if (layout := wanted.layout_of(row)) is not None:
            return _Header(number, [column_key(cell) for cell in row], layout)
    return None


def _table(path: Path, grid: Sequence[Sequence[str]], header: _Header) -> Table:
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
