"""The page's words, in a shipped language or from the owner's file."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.ratings.studies import Terms
from witbench.harness.tables.text_files import read_text

LANGUAGES = {path.stem: path for path in sorted(Path(__file__).parent.glob("assets/*/*.toml"))}
ENGLISH = "en"

_PLACEHOLDER = re.compile(r"\{\w+\}")


@cache
def shipped_words(language: str) -> Mapping[str, str]:
    return tomllib.loads(LANGUAGES[language].read_text("utf-8"))


def words_of(terms: Terms) -> dict[str, str]:
    words = {**shipped_words(terms.language), **terms.own_words}
    return words | {"consent": terms.consent or words["consent"]}


def translated(english: str, words: Mapping[str, str]) -> str:
    """Translate the words of a scale or a task. Others, such as the owner's question, stay."""
    names = (name for name, text in shipped_words(ENGLISH).items() if text == english)
    return next((words[name] for name in names), english)


def read_words(path: Path, language: str) -> dict[str, str]:
    """Read the owner's file, which replaces some or all of the words of a shipped language."""
    try:
        own = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not TOML ({error}). Follow {LANGUAGES[ENGLISH]}.") from None
    usual = shipped_words(language)
    for name, text in own.items():
        if name not in usual:
            raise UserError(f"{path}: the page has no {name!r}. Follow {LANGUAGES[ENGLISH]}.")
        if not isinstance(text, str) or not text.strip():
            raise UserError(f"{path}: `{name}` has no text. Give it one, in quotes.")
        if set(_PLACEHOLDER.findall(text)) != set(needed := _PLACEHOLDER.findall(usual[name])):
            raise UserError(f"{path}: in braces, `{name}` takes {' '.join(needed) or 'nothing'}.")
    keys = [text.lower() for name, text in {**usual, **own}.items() if name.endswith("_key")]
    if len(set(keys) - set("ab")) < len(keys) or not all(k.isalpha() and not k[1:] for k in keys):
        raise UserError(f"{path}: give each `_key` a letter of its own, other than A and B.")
    return own
