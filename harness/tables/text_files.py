"""A user's file as text, in whichever encoding it was saved."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TextIO

from witbench.harness.errors import UserError

BYTE_ORDER_MARK = "\ufeff"
# What Excel saves on Windows and on a Mac, in the West and in Russia, and the older Russian ones.
# chardet errs more often on short files if it may choose among all that it knows.
ENCODINGS = "ascii utf-8 utf-8-sig utf-16 cp1252 cp1251 mac-roman mac-cyrillic koi8-r cp866"

logger = logging.getLogger(__name__)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a file to be read bit by bit, with every kind of line end as a newline."""
    import chardet

    content = read_bytes(path)
    encoding = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=ENCODINGS.split(), compat_names=False
    )["encoding"]
    if content.decode(errors="ignore").encode() == content and b"\0" not in content:
        # Bytes that are valid UTF-8 are UTF-8, however odd the text.
        encoding = "utf-8-sig"
    if encoding is None:
        raise UserError(f"{path} is not plain text. Save it as UTF-8.")
    if not encoding.startswith(("ascii", "utf")):
        # One stray byte would otherwise turn every letter of a UTF-8 file into two others.
        as_utf8 = content.decode(errors="replace")
        if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) >= 2 * as_utf8.count("\ufffd"):
            raise UserError(f"{path} is UTF-8 only in part: it mixes encodings. Save it again.")
        _warn_once(path, encoding)
    try:
        yield io.TextIOWrapper(io.BytesIO(content), encoding)
    except UnicodeDecodeError:
        raise UserError(
            f"{path} is {encoding.upper()} only in part: it is cut short. Save it again."
        ) from None


@cache
def _warn_once(path: Path, encoding: str) -> None:
    logger.warning(f"{path} was read as {encoding}. If its letters look wrong, save it as UTF-8.")


def read_text(path: Path) -> str:
    with open_text(path) as file:
        # Files that were joined end to end have a byte-order mark at each seam.
        text = file.read().replace(BYTE_ORDER_MARK, "")
    if not text.strip():
        raise empty_file(path)
    return text


def empty_file(path: Path) -> UserError:
    return UserError(f"{path} is empty. Check that it was saved.")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(
            f"Cannot read {path} ({error.strerror}). Check its path and permissions."
        ) from None


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def storable(text: str) -> str:
    """Replace any half of an emoji, as a text that was cut to length has. No file can hold one."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)
