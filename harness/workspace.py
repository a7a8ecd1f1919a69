"""Where things are kept, and how they are written."""

import os
import re
import uuid
from pathlib import Path
from urllib.parse import unquote

import pooch

# Inspect changes directory while a task file runs, but imports its extensions before that.
STARTED_IN = Path.cwd()


def user_path(path: str | Path) -> Path:
    """A path as the user meant it: relative to where the command was started, or a file URL."""
    if url := re.fullmatch(r"file:/+(.*)", str(path)):
        # Inspect writes a path into a URL as it is, and other programs quote it.
        plain = Path("/", url[1])
        path = plain if plain.exists() else unquote(str(plain))
    return (STARTED_IN / Path(path).expanduser()).resolve()


def remote_url(location: str | Path) -> str | None:
    """Give a location such as s3://bucket/logs as a URL. A `Path` keeps only one of its slashes."""
    url = re.fullmatch(r"(?!file:)([a-z][a-z\d+]+):/+(.*)", str(location))
    return f"{url[1]}://{url[2]}" if url else None


def home() -> Path:
    return user_path(os.environ.get("WITBENCH_HOME", ""))


def checkpoints() -> Path:
    return home() / "checkpoints"


def log_location() -> str:
    """Give the folder or URL to which Inspect writes its logs."""
    return os.environ.get("INSPECT_LOG_DIR") or str(home() / "logs")


def logs() -> Path:
    """Give the folder in which runs are made. Logs bound for a URL are made in the workspace."""
    return home() / "logs" if remote_url(log_location()) else user_path(log_location())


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
