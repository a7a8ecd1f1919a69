"""CSV files that both Excel and `read_table` read as they were meant, written over nothing."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.tables import writing


def as_csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> bytes:
    # After a space, Excel does not take a dialogue for a formula. `read_table` strips it.
    return writing.as_csv(writing.table(rows, list(header)), guard=" ").encode()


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
