"""Where things are kept, and how they are written."""

import os
import uuid
from pathlib import Path

import pooch

# Inspect changes directory while a task file runs, but imports its extensions before that.
STARTED_IN = Path.cwd()


def user_path(path: str | Path) -> Path:
    """A path as the user meant it: relative to where the command was started."""
    return (STARTED_IN / Path(path).expanduser()).resolve()


def home() -> Path:
    return user_path(os.environ.get("WITBENCH_HOME", ""))


def checkpoints() -> Path:
    return home() / "checkpoints"


def logs() -> Path:
    return home() / "logs"


def results() -> Path:
    return home() / "results"


def corpora() -> Path:
    return user_path(os.environ.get("WITBENCH_DATA") or pooch.os_cache("witbench"))


def write_atomically(path: Path, content: str | bytes) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        # A full disk names no file, and other errors name the draft.
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
