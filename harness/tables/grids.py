"""The cells of workbooks and JSON files as text, and the limits on any table's size."""

import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import TypeVar
from xml.etree.ElementTree import ParseError

from witbench.harness.errors import UserError, first_line
from witbench.harness.tables.text_files import read_bytes, read_text, storable

MAX_ROWS = 1_000_000
MAX_CELLS = 10_000_000

Grid = list[list[str]]
Cells = TypeVar("Cells", bound=Sized)


def within_limits(path: Path, rows: Iterable[Cells]) -> Iterator[Cells]:
    """Refuse a table as soon as it is too large, and so before it has filled the memory."""
    filled = cells = 0
    for row in rows:
        filled, cells = filled + bool(row), cells + max(1, len(row))
        # One row is the header.
        if filled > MAX_ROWS + 1 or cells > MAX_CELLS:
            limit = f"{MAX_CELLS:,} cells" if cells > MAX_CELLS else f"{MAX_ROWS:,} rows"
            raise UserError(f"{path} is over the limit of {limit}. Split it.")
        yield row


def workbook_grids(path: Path) -> dict[str, Grid]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    content, grids = io.BytesIO(read_bytes(path)), {}
    try:
        for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some writers declare too few rows.
            # Excel stores a carriage return as `_x000D_`, and formatted rows with nothing in them.
            rows = ([unescape(cell_text(value)) for value in row] for row in sheet.values)
            grids[sheet.title] = list(within_limits(path, (r if any(r) else [] for r in rows)))
    except (zipfile.BadZipFile, zlib.error, ParseError, KeyError, OSError, ValueError) as error:
        raise UserError(
            f"{path} is not an XLSX workbook ({first_line(error)}). Save it again."
        ) from None
    return grids


def json_records(path: Path, lone_column: str | None) -> Iterator[dict[str, object]]:
    """Yield the objects of a JSON list or of JSON Lines, whatever the file's ending says.

    A list is decoded a record at a time, so that the limits can stop it.
    """
    text, position, depth = read_text(path), 0, 0
    decoder, next_mark = json.JSONDecoder(), re.compile(r"[^\s,]")
    while mark := next_mark.search(text, position):
        if mark[0] == "[]"[depth]:
            depth, position = 1 - depth, mark.end()
            continue
        try:
            value, position = decoder.raw_decode(text, mark.start())
        except json.JSONDecodeError as error:
            raise UserError(f"{path}, line {error.lineno}: {error.msg}. Mend the JSON.") from None
        if isinstance(value, str) and lone_column:
            value = {lone_column: value}
        if not isinstance(value, dict):
            raise UserError(f"{path} must hold a list of objects, or one object a line.")
        yield value
    if depth:
        raise UserError(f"{path} ends inside its list, so it is cut short. Save it again.")


def cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Records that came through pandas have NaN for a missing value.
    missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if missing else storable(str(value))
