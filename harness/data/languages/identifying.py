"""Which language a text or a whole file is in."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from witbench.harness.data.languages.dictionaries import known_share
from witbench.harness.data.languages.names import NAMES, is_letter_of
from witbench.harness.errors import UserError
from witbench.harness.text import words

MIN_WORDS = 5
"""An identifier guesses wildly on less, and a short pun is often no language's word."""
MIN_CHANCE = 0.001

_KIN = ("zh yue wuu", "ar ary arz", "bs hr sr", "id ms", "no nn da", "xh zu")
"""The identifier confuses those of a group with each other."""
_COMMON, _COMMON_ODDS = ("ar", "de", "en", "es", "fr", "hi", "ru", "zh"), 20
_SAMPLE = 200
_MIN_DICTIONARY_LEAD = 0.25
_MIN_WORDS_WITHOUT_DICTIONARY = 30


class WrongLanguage(UserError):
    """The data is in another language than the task."""


def chances(text: str) -> dict[str, float]:
    """Give the probability of each language, by its code."""
    found = dict.fromkeys(NAMES, 0.0)
    # It lists a language once for each of its scripts.
    for language, chance in _identifier().rank(text.lower()):
        found[language] = found.get(language, 0) + chance
    return found


def rules_out(language: str, text: str) -> bool:
    """Tell whether the identifier gives a language, and its close kin, next to no chance."""
    kin, found = next((k for k in _KIN if language in k.split()), language), chances(text)
    return sum(found[each] for each in kin.split()) < MIN_CHANCE


def script_share(language: str, tokens: Sequence[str]) -> float:
    """Of the words that are not numbers, give the share in the language's script."""
    own = [is_letter_of(language, token[0]) for token in tokens if token[0].isalpha()]
    return sum(own) / len(own) if own else 1


def require_language(data: str, found: str | None, expected: str) -> None:
    """Refuse data that was found to be in another language, where every output would fail."""
    if found and found != expected:
        raise WrongLanguage(
            f"{Path(data).name} reads as {NAMES[found]}, but the task's language is "
            f"{NAMES[expected]}. Set `-T language={found}`."
        )


def other_language(texts: Sequence[str], expected: str) -> str | None:
    """Name the language of some data, if that is clearly not the expected one.

    The identifier is sure of itself even on a list of names or loanwords. So its word stands only
    if the script or the dictionaries bear it out.
    """
    sample = " ".join(text[:300] for text in texts[:: len(texts) // _SAMPLE + 1])
    tokens = list(dict.fromkeys(token for token in words(sample) if token[0].isalpha()))
    if not tokens:
        return None
    # Latin names and brands turn up in every language, but other scripts do not.
    if len(tokens) < MIN_WORDS and script_share("en", tokens) > 0:
        return None
    if script_share(expected, tokens) < 0.2:
        return _likeliest(sample, tokens)
    if not rules_out(expected, sample):
        return None
    likeliest = _likeliest(sample, tokens)
    own, theirs = known_share(tokens, expected), known_share(tokens, likeliest)
    if own is not None and theirs is not None:
        return likeliest if theirs - own >= _MIN_DICTIONARY_LEAD else None
    sentences = [text for text in texts[:_SAMPLE] if len(words(text)) >= MIN_WORDS]
    foreign = [text for text in sentences if rules_out(expected, text)]
    is_enough = sum(len(words(text)) for text in foreign) >= _MIN_WORDS_WITHOUT_DICTIONARY
    return likeliest if is_enough and 2 * len(foreign) > len(sentences) else None


def _likeliest(text: str, tokens: Sequence[str]) -> str:
    """By the identifier alone, a lone Russian word is as often Belarusian."""
    found = chances(text)
    return max(
        NAMES,
        key=lambda code: (
            script_share(code, tokens) > 0.5,
            found[code] * (_COMMON_ODDS if code in _COMMON else 1),
        ),
    )


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
