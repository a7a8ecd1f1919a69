"""Logs at a URL, such as s3://bucket/logs, which Inspect reads and writes through fsspec."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fsspec

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line

LOG_NAMES = ("*.eval", "????-??-??T*.json")


def local_logs(source: str | Path) -> Path:
    """Give the path of a log or a folder of logs. Those at a URL are first copied here."""
    if not (url := workspace.remote_url(source)):
        return workspace.user_path(source)
    folder = Path(tempfile.mkdtemp(prefix="witbench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with _reached(url) as (system, root):
        if not system.exists(root):
            raise UserError(f"There is no log or folder {url}. Run an evaluation first.")
        for name in system.find(root):
            if name == root or any(map(Path(name).match, LOG_NAMES)):
                # A store's keys are any text, and `..` in one must not lead out of the folder.
                parts = [part for part in name.removeprefix(root).split("/") if part != ".."]
                copy = folder.joinpath(Path(root).name, *parts)
                copy.parent.mkdir(parents=True, exist_ok=True)
                system.get_file(name, str(copy))
    return folder / Path(root).name


def publish(log: Path) -> None:
    """If Inspect's logs are kept at a URL, put a copy of this finished one there."""
    if url := workspace.remote_url(workspace.log_location()):
        with _reached(url) as (system, root):
            system.makedirs(f"{root}/{log.parent.name}", exist_ok=True)
            system.put_file(str(log), f"{root}/{log.parent.name}/{log.name}")


@contextmanager
def _reached(url: str) -> Iterator[tuple[Any, str]]:
    try:
        system, root = fsspec.url_to_fs(url)
        yield system, root.rstrip("/")
    except UserError:
        raise
    # Each kind of store has errors of its own.
    except Exception as error:
        raise UserError(
            f"Cannot use {url} ({first_line(error)}). Check the address and your rights to it."
        ) from None
