"""Comparing texts regardless of case, punctuation and spacing."""

import re
import unicodedata
from collections.abc import Sequence

_APOSTROPHES = re.compile(r"['’`]")
_UNSPACED = "\u0e01-\u0e3a\u0e40-\u0e4e\u3041-\u30fa\u30fc\u3400-\u9fff"
"""Thai, Japanese and Chinese, which are written with no spaces between their words."""
_INDIC = "\u0900-\u0963\u0966-\u0df3"
"""Their vowel signs are marks, which `re` takes for no part of a word."""
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]+|[{_INDIC}])+")
_PHRASE = re.compile(rf"[^\W\d_]\W*\s\W*\w|[{_UNSPACED}]{{5}}")


def words(text: str) -> list[str]:
    """In a script without spaces each character counts as a word, as it does for BLEU."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _WORD.findall(_APOSTROPHES.sub("", folded))


def normalise(text: str) -> str:
    return " ".join(words(text))


def is_unspaced(text: str) -> bool:
    """Tell whether a text has characters of a script without spaces."""
    return re.search(f"[{_UNSPACED}]", text) is not None


def content_words(text: str) -> set[str]:
    """The distinct words of a text, without English function words."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return set(words(text)).difference(ENGLISH_STOP_WORDS)


def one_line(text: str) -> str:
    return " ".join(text.split())


def is_prose(cells: Sequence[str]) -> bool:
    """Most of a column's cells differ and hold several words, as names and numbers do not."""
    phrases = {cell for cell in cells if _PHRASE.search(cell)}
    return 2 * len(phrases) >= len(cells) > 0


def ngrams(tokens: Sequence[str], n: int) -> list[tuple[str, ...]]:
    return list(zip(*(tokens[start:] for start in range(n)), strict=False))


def first_half(text: str) -> str:
    """The first half of the words, rounded down; of a single word, half its letters."""
    parts = text.split()
    return " ".join(parts[: len(parts) // 2]) if len(parts) > 1 else text[: len(text) // 2]


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
