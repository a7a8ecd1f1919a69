"""Whether a text is in a given language."""

from witbench.harness.data.languages.identifying import MIN_WORDS, chances, rules_out, script_share
from witbench.harness.data.languages.names import is_letter_of
from witbench.harness.data.russian import known_share
from witbench.harness.text import words

_MIN_LETTER_SHARE = 0.8
_MIN_KNOWN_SHARE = 0.8


def is_in(language: str, text: str) -> bool:
    """False for another script, or for words that are clearly another language's."""
    if not (tokens := words(text)) or not _has_script_of(language, text):
        return False
    if language == "ru":
        # A model that cannot write Russian still writes Cyrillic that an identifier accepts.
        return known_share(tokens) >= _MIN_KNOWN_SHARE
    return len(tokens) < MIN_WORDS or not rules_out(language, text)


def _has_script_of(language: str, text: str) -> bool:
    if language not in ("en", "ru"):
        # By letters, one "iPhone" would outweigh half a Chinese sentence.
        return script_share(language, words(text)) > 0.5
    own = [is_letter_of(language, letter) for letter in text if letter.isalpha()]
    return sum(own) >= _MIN_LETTER_SHARE * len(own)


def reads_as_english(text: str, *, rather_than: str) -> bool:
    if len(words(text)) < MIN_WORDS:
        return False
    found = chances(text)
    return found["en"] > found[rather_than]
