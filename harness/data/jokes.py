"""The forms that a joke takes, and how a whole one is split into set-up and punchline."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from witbench.harness.text import normalise, one_line, words

_CLOSERS = r"""["'”’)\]*]*"""
_TITLE = r"(?<!\bmr)(?<!\bmrs)(?<!\bms)(?<!\bdr)(?<!\bst)(?<!\bvs)(?<!\b[a-z]\.[a-z])"
_QUESTION_END = re.compile(rf"\?[?!.]*{_CLOSERS}(?:\s|(?<=\?)(?=\w))")
_WEAKER_BREAKS = [
    re.compile(rf"(?:[?!…]|{_TITLE}\.)[?!.]*{_CLOSERS}\s|\.\.+(?=\w)", re.IGNORECASE),
    re.compile(r"[:;]\s|\s[-–—]+\s|—"),
    re.compile(rf",{_CLOSERS}\s"),
]
MIN_SETUP_WORDS = 2
MIN_CHARACTERS = 10

Splitter = Callable[[str], tuple[str, str] | None]


@dataclass(frozen=True)
class Joke:
    id: str
    setup: str
    punchline: str
    literal: str = ""
    """A plain, unfunny answer to the set-up, where the data has one."""

    @property
    def text(self) -> str:
        return f"{self.setup} {self.punchline}".rstrip()

    @property
    def key(self) -> str:
        """The text whose hash puts the joke in the training, validation or test split."""
        return self.setup


@dataclass(frozen=True)
class WholeText(Joke):
    """A text as it was written. A one-liner has itself as its set-up, and no punchline."""

    written: str = ""

    @property
    def text(self) -> str:
        return self.written


@dataclass(frozen=True)
class TopicalJoke(Joke):
    """Its set-up is its topic, which many jokes share, so only its own words identify it."""

    # Training draws its sample by the hash of a joke's `repr`.
    parts: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """The cells that its set-up was joined from, by column: a topic, a headline or words."""

    @property
    def text(self) -> str:
        return self.punchline

    @property
    def key(self) -> str:
        return self.punchline or self.setup


def distinct(jokes: Iterable[Joke]) -> list[Joke]:
    """Keep the first of any jokes that differ only in case, punctuation and spacing."""
    first: dict[str, Joke] = {}
    for joke in jokes:
        first.setdefault(normalise(joke.text), joke)
    return list(first.values())


def long_and_distinct(texts: Iterable[Joke]) -> list[Joke]:
    """Drop short and repeated texts, as the PPO paper does before training."""
    return distinct(each for each in texts if len(each.text) >= MIN_CHARACTERS)


def two_parts(text: str) -> tuple[str, str]:
    """Split a text into set-up and punchline, or into halves if it has no break."""
    parts = text.split()
    middle = (len(parts) + 1) // 2
    return split_joke(text) or (" ".join(parts[:middle]), " ".join(parts[middle:]))


def split_joke(text: str) -> tuple[str, str] | None:
    """Split after a joke's only question, or else at its last sentence, colon or comma."""
    return next(possible_splits(one_line(text)), None)


def possible_splits(text: str) -> Iterator[tuple[str, str]]:
    """Yield the ways to split a line, the likeliest first."""
    if len(questions := _splits(text, _QUESTION_END)) == 1:
        yield questions[0]
    for mark in _WEAKER_BREAKS:
        yield from reversed(_splits(text, mark))


def _splits(text: str, mark: re.Pattern[str]) -> list[tuple[str, str]]:
    halves = [(text[: end.end()].strip(), text[end.end() :].strip()) for end in mark.finditer(text)]
    return [pair for pair in halves if len(words(pair[0])) >= MIN_SETUP_WORDS and words(pair[1])]


def whole_text(text_id: str, text: str, split: Splitter = split_joke) -> WholeText:
    """Divide a text as `punchline` does, so that it falls in the same split in both tasks."""
    return WholeText(text_id, *(split(text) or (one_line(text), "")), written=one_line(text))
