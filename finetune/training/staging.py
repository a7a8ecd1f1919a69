"""A checkpoint appears whole or not at all, and never over another."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from witbench.finetune.training.job import Folders
from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.models.manifest import MANIFEST_FILE


def folders_of(name: str) -> Folders:
    staging = workspace.checkpoints() / f".{name}.training"
    return Folders(staging / "checkpoint", staging / "progress")


@contextmanager
def staged(name: str) -> Iterator[Folders]:
    """What the block leaves in the checkpoint folder, with its manifest, becomes `name`."""
    target, folders = workspace.checkpoints() / name, folders_of(name)
    staging = folders.checkpoint.parent
    try:
        lock = FileLock(staging / "lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"{name} is being trained. Wait, or use another --name.") from None
    with lock:
        try:
            if target.exists():
                raise UserError(f"{target} exists. Use another --name, or move it away.")
            shutil.rmtree(folders.checkpoint, ignore_errors=True)
            folders.checkpoint.mkdir()
            yield folders
            _settle(folders.checkpoint)
            folders.checkpoint.rename(target)
            shutil.rmtree(folders.progress, ignore_errors=True)
        finally:
            unwanted = folders.checkpoint if folders.progress.exists() else staging
            shutil.rmtree(unwanted, ignore_errors=True)


def _settle(checkpoint: Path) -> None:
    """On the disk before the states to resume from are removed, and as readable as any file."""
    for path in filter(Path.is_file, checkpoint.rglob("*")):
        # safetensors lets only the owner read what it writes.
        with suppress(PermissionError):
            shutil.copymode(checkpoint / MANIFEST_FILE, path)
        with path.open("rb+") as file:
            os.fsync(file.fileno())
