"""Whether a text is in a given language."""

import unicodedata
from functools import cache
from typing import Any

from witbench.harness.data.russian import known_share
from witbench.harness.text import words

_SCRIPTS = {"en": "LATIN", "ru": "CYRILLIC"}
_MIN_SCRIPT_SHARE = 0.8
_MIN_KNOWN_SHARE = 0.8
_MIN_WORDS = 5
"""An identifier guesses wildly on less, and a short pun is often no language's word."""
_MIN_CHANCE = 0.001


def is_in(language: str, text: str) -> bool:
    """False for another script, or for words that are clearly another language's."""
    own = [unicodedata.name(c, "").startswith(_SCRIPTS[language]) for c in text if c.isalpha()]
    if sum(own) < _MIN_SCRIPT_SHARE * len(own) or not (tokens := words(text)):
        return False
    if language == "ru":
        # A model that cannot write Russian still writes Cyrillic that an identifier accepts.
        return known_share(tokens) >= _MIN_KNOWN_SHARE
    if len(tokens) < _MIN_WORDS:
        return True
    return _chances(text)[language] >= _MIN_CHANCE


def reads_as_english(text: str, *, rather_than: str) -> bool:
    if len(words(text)) < _MIN_WORDS:
        return False
    chances = _chances(text)
    return chances["en"] > chances[rather_than]


def _chances(text: str) -> dict[str, float]:
    return dict(_identifier().rank(text.lower()))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
