"""Russian words in their dictionary forms."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from witbench.harness.text import words

_NOT_A_SUBJECT = {"Name", "Surn", "Patr", "Abbr", "Init"}
_USUAL_FORMS = {"деньга": "деньги"}

_VAGUE = {"человек", "раз", "время", "год", "день", "дело", "случай", "вопрос", "ответ", "час"}


def nouns(text: str) -> list[str]:
    """The common nouns of a text, each in its dictionary form."""
    return [noun for word in words(text) if (noun := _as_noun(word))]


def known_share(tokens: Sequence[str]) -> float:
    """Of the words that are not numbers, those in the dictionary."""
    spelt = [token for token in tokens if token.isalpha()]
    return sum(map(_analyser().word_is_known, spelt)) / max(1, len(spelt))


@lru_cache(maxsize=500_000)
def _as_noun(word: str) -> str | None:
    # Unknown words are left out: the analyser would only guess at them, and slowly.
    if len(word) < 3 or not _analyser().word_is_known(word):
        return None
    reading = _analyser().parse(word)[0]
    is_noun = reading.tag.POS == "NOUN" and not _NOT_A_SUBJECT & reading.tag.grammemes
    return _USUAL_FORMS.get(reading.normal_form, reading.normal_form) if is_noun else None


@cache
def _analyser() -> Any:
    import pymorphy3

    return pymorphy3.MorphAnalyzer()


def main_noun(text: str) -> str:
    """Give a text's most frequent noun, the longest of equals, or blank if it has none."""
    counts = Counter(noun for noun in nouns(text) if noun not in _VAGUE)
    return max(counts, key=lambda noun: (counts[noun], len(noun)), default="")
