"""The one exception for mistakes that a user can mend."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

# The system's words, then SQLite's (Inspect keeps running samples there), then torch's.
_FULL_DISK = re.compile(
    "No space left on device|Disk quota exceeded|File too large|disk is full|disk I/O error"
    r"|StreamWriter failed|unexpected pos \d"
)
# torch tells most of these apart from other errors only by their words.
_FULL_MEMORY = re.compile(
    "out of memory|can(?:'t|not) allocate memory|ALLOC_FAILED|bad_alloc|Invalid buffer size",
    re.IGNORECASE,
)


class UserError(Exception):
    """Names a cause and its remedy. Shown as a message, without a traceback."""


class FullDisk(UserError):
    """A write failed for lack of space. This stops every system, not only the one that met it."""


@contextmanager
def reporting_full_disk(what: str, folder: Path) -> Iterator[None]:
    """Recognise a full disk by the error's text, which is all that logs and libraries keep."""
    try:
        yield
    except Exception as error:
        if not (cause := _FULL_DISK.search(str(error))):
            raise
        raise FullDisk(
            f"There is no room for {what} ({cause[0]}). Free some space for {folder}, your home "
            "and temporary folders. The same command then takes up where this one stopped."
        ) from None


@contextmanager
def reporting_full_memory(what: str, remedy: str) -> Iterator[None]:
    """Name a lack of main or GPU memory as that, whichever error it came as."""
    try:
        yield
    except (MemoryError, OSError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or _FULL_MEMORY.search(str(error))):
            raise
        raise UserError(f"{what} ran out of memory. {remedy}") from None


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside a message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def invalid_fields(error: ValidationError) -> str:
    """Each rejected field with its reason, on one line."""
    problems = []
    for problem in error.errors():
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            reason = "unknown setting"
        field = ".".join(map(str, problem["loc"]))
        problems.append(f"{field}: {reason}" if field else reason)
    return "; ".join(problems)
