"""Writing a table to results/, for people and for programs."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.terminal import tell


def check_name(name: str) -> None:
    if not name or Path(name).name != name:
        raise UserError(f"{name!r} is not a plain file name. Give --name one without a folder.")


def csv_table(
    header: Sequence[str], lines: Iterable[Sequence[str | float]], delimiter: str = ","
) -> str:
    content = io.StringIO()
    writer = csv.writer(content, delimiter=delimiter, lineterminator="\n")
    writer.writerows([header, *([_cell(value) for value in line] for line in lines)])
    # Without the byte order mark, Excel does not read the file as UTF-8.
    return "\ufeff" + content.getvalue()


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def store_tables(name: str, **by_suffix: str) -> Path:
    """Writes them in the order given, and returns their path without a suffix."""
    for suffix, content in by_suffix.items():
        workspace.write_atomically(workspace.results() / f"{name}.{suffix}", content)
    return workspace.results() / name


def write_tables(name: str, markdown: str, csv_text: str, json_text: str) -> None:
    path = store_tables(name, md=markdown, csv=csv_text, json=json_text)
    tell(f"Wrote {path}.md, and the same as CSV and JSON.")
