"""Words in their inflected forms, by simplemma's dictionaries and the Snowball stemmers."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import Any

from witbench.harness.data.languages.names import NAMES
from witbench.harness.items import Item
from witbench.harness.text import ngrams, words

_DICTIONARY_OF = {"bs": "hbs", "hr": "hbs", "sr": "hbs", "no": "nb"}
_ENGLISH_FORMS = (
    "bite/bit bind/bound break/broke drink/drunk feel/felt go/gone grind/ground leaf/leaves "
    "leave/left life/lives person/people rise/rose ring/rung shake/shook shelf/shelves shoot/shot "
    "smell/smelt swear/swore think/thought win/won wind/wound"
)
"""Irregular forms that the dictionary takes for other words."""
_MIN_STEM = 4
"""Different words share shorter stems, as the Spanish "casa" and "caso" do."""


def missing_words(item: Item, text: str) -> list[str]:
    """List the words that an item asks for and a text lacks."""
    return [word for word in item.required_words if not has_word(text, word, item.language)]


def has_word(text: str, word: str, language: str) -> bool:
    """Tell whether a text holds a word or phrase, in any inflection but not inside another word.

    In Chinese, where a character counts as a word, that is any run of its characters.
    """
    wanted = _tokens(word)
    if not wanted:
        return word in text
    return any(
        all(_is_form_of(given, own, language) for given, own in zip(wanted, run, strict=True))
        for run in ngrams(_tokens(text), len(wanted))
    )


def known_share(tokens: Sequence[str], language: str) -> float | None:
    """Give the share of words that a language's dictionary has, or None if there is none."""
    import simplemma

    if not (dictionary := _dictionary(language)):
        return None
    return sum(simplemma.is_known(token, dictionary) for token in tokens) / len(tokens)


def _tokens(text: str) -> list[str]:
    """An apostrophe ends a word, so that "l'avocat" holds "avocat"."""
    return words(re.sub("['’`]", " ", text).lower().replace("ё", "е"))


def _is_form_of(word: str, token: str, language: str) -> bool:
    if not (_dictionary(language) or _stemmer(language)):
        # With nothing to go by, an ending may be any letters, as Korean's particles are.
        return token.startswith(word)
    if language == "en" and f"{word}/{token}" in _ENGLISH_FORMS.split():
        return True
    (lemma, stem), (own_lemma, own_stem) = _reduced(word, language), _reduced(token, language)
    # A dictionary has "mice", but takes "building" for a noun. A stemmer does the opposite.
    shares_stem = stem == own_stem and (len(stem) >= _MIN_STEM or token.startswith(word))
    return shares_stem or bool({word, lemma} & {token, own_lemma})


@lru_cache(maxsize=100_000)
def _reduced(word: str, language: str) -> tuple[str, str]:
    """Give a word's lemma and its stem."""
    import simplemma

    dictionary, stemmer = _dictionary(language), _stemmer(language)
    lemma = simplemma.lemmatize(word, dictionary).casefold() if dictionary else word
    # A stemmer keeps its state between calls, and scorers run in threads of their own.
    return lemma, stemmer().stemWord(word) if stemmer else word


@cache
def _dictionary(language: str) -> str | None:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _DICTIONARY_OF.get(language, language)
    return code if code in SUPPORTED_LANGUAGES else None


@cache
def _stemmer(language: str) -> Any:
    import snowballstemmer

    name = NAMES[language].lower()
    return partial(snowballstemmer.stemmer, name) if name in snowballstemmer.algorithms() else None
