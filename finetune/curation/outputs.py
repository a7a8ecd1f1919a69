"""CSV files that both Excel and `read_table` read as they were meant, written over nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from witbench.finetune.curation.inputs import Entry
from witbench.harness import workspace
from witbench.harness.data.labels import may_be_labels
from witbench.harness.errors import UserError
from witbench.harness.tables import writing
from witbench.harness.tables.headers import column_key


def as_csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    # After a space, Excel does not take a dialogue for a formula. `read_table` strips it.
    return writing.as_csv(writing.table(rows, list(header)), guard=" ").encode()


def jokes_csv(
    columns: Mapping[str, Sequence[str]], entries: Sequence[Entry], reserved: Collection[str] = ()
) -> bytes:
    """Write these columns, and after them the others that the entries' files had.

    One that a task would read as labels, or as a `reserved` column, gets `other_` in front.
    """
    headers: dict[str, str] = {}
    others: dict[str, list[str]] = defaultdict(lambda: [""] * len(entries))
    key_of = cache(column_key)
    for number, entry in enumerate(entries):
        for header, cell in entry.others:
            headers.setdefault(key_of(header), header)
            others[key_of(header)][number] = cell
    written = dict(columns)
    for key, header in headers.items():
        if key in (*columns, *reserved) or may_be_labels(key, others[key]):
            while column_key(header) in headers:
                header = f"other_{header}"
        written[header] = others[key]
    return as_csv(list(written), zip(*written.values(), strict=True))


def output_path(name: str | Path, inputs: Iterable[Path]) -> Path:
    """Check an output's name before the work, so that a slip costs no time."""
    path = workspace.user_path(name)
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise UserError(f"{name} will be a CSV file. Give a file name that ends in .csv.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UserError(f"{path} is an input, and is never overwritten. Give another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_files(contents: Mapping[Path, bytes], *, overwrite: bool) -> None:
    """Write all the files, or none if one exists with other content."""
    for path, content in contents.items():
        if not overwrite and path.exists() and path.read_bytes() != content:
            raise UserError(
                f"{path} exists with other content. Give another --output, or add --overwrite."
            )
    for path, content in contents.items():
        workspace.write_atomically(path, content)
