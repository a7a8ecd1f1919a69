"""A user's file as text, in whichever encoding it was saved."""

import io
import math
import re
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from witbench.harness.errors import UserError

BYTE_ORDER_MARK = "\ufeff"
ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]
# What each code page makes of the other: Cyrillic letters but no Cyrillic word, or a word that
# is all accents.
_MISREAD = {
    "cp1251": re.compile(r"(?s)\A(?!.*\b[Ѐ-ӿ]{2,}\b).*?([Ѐ-ӿ])"),
    "cp1252": re.compile(r"(?<!\w)([À-ÿ¨¸]{3,})(?!\w)"),
}
# Three Cyrillic letters, a dash or curly quote, or an accent inside a Latin word.
_UTF8_LETTERS = re.compile(
    rb"(?:[\xd0\xd1][\x80-\xbf]){3}|\xe2\x80[\x90-\xa6]|[a-z]\xc3[\xa0-\xbf]"
)


def open_text(path: Path) -> TextIO:
    return io.StringIO(read_text(path))


def read_text(path: Path) -> str:
    content = read_bytes(path)
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    # Bytes that are valid UTF-8 are UTF-8, however odd the text.
    match = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if match is None or "\0" in str(match):
        raise UserError(f"{path} is not plain text. Save it as UTF-8.")
    # Files that were joined end to end have a byte-order mark at each seam.
    text = plain_newlines(str(match).replace("\ufeff", ""))
    if match.encoding in _MISREAD:
        _refuse_if_misread(path, content, _MISREAD[match.encoding].search(text))
    if not text.strip():
        raise UserError(f"{path} is empty. Check that it was saved.")
    return text


def _refuse_if_misread(path: Path, content: bytes, odd: re.Match[str] | None) -> None:
    """Any bytes can be read in a code page, so a wrong reading raises no error by itself."""
    if _UTF8_LETTERS.search(content):
        raise UserError(f"{path} is UTF-8 only in part: it is cut short or mixed. Save it again.")
    if odd:
        raise UserError(
            f"{path} is not UTF-8, and has too few letters like {odd[1]!r} to tell CP1251 from "
            "CP1252. Save it as UTF-8."
        )


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(
            f"Cannot read {path} ({error.strerror}). Check its path and permissions."
        ) from None


def plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
