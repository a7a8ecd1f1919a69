"""From labelled texts to examples: each as the model will read it, and each joke spoiled too."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from witbench.finetune.training import negatives
from witbench.finetune.wit.sources import Labelled
from witbench.harness.tables import Row
from witbench.harness.text import content_words, words

_READ_WHOLE = 0.35
"""The share of English texts that are read with no mark after the set-up, as in `open_joke`."""
_MIN_WORD = 4


class Example(NamedTuple):
    prompt: str
    text: str
    kind: str
    source: str


def examples_of(texts: Sequence[Labelled], frames: Sequence[Row], seed: int) -> list[Example]:
    """Draw one round. `frames` are stock lines and insults, with slots for a set-up's words."""
    draws = random.Random(seed)
    jokes = [text for text in texts if text.kind == "joke"]
    spoiler = _Spoiler(jokes, frames, draws)
    spoiled = [each for joke in jokes for each in spoiler.spoil(joke)]
    return [_as_read(text, draws) for text in (*texts, *spoiled) if words(text.text)]


def _as_read(text: Labelled, draws: random.Random) -> Example:
    if text.topic or draws.random() < _READ_WHOLE or not words(text.punchline):
        return Example("", text.text, text.kind, text.source)
    return Example(text.setup, text.punchline, text.kind, text.source)


class _Spoiler:
    """Every punchline also appears as a wrong one, so only its tie to the set-up can pass it."""

    def __init__(self, jokes: Sequence[Labelled], frames: Sequence[Row], draws: random.Random):
        self._jokes, self._frames, self._draws = jokes, frames, draws
        self._by_word: dict[str, list[Labelled]] = defaultdict(list)
        for joke in jokes:
            for word in _telling_words(joke.setup):
                self._by_word[word].append(joke)

    def spoil(self, joke: Labelled) -> Iterator[Labelled]:
        ways: list[tuple[Callable[[Labelled], Labelled], float]] = [
            (self._shuffled, 0.6),
            (self._from_a_like_joke, 0.25),
            (self._stuffed, 0.15),
            (self._word_swapped, 0.1),
            (self._cut, 0.3),
            (self._scrambled, 0.12),
            (self._framed, 0.2 * bool(self._frames)),
        ]
        for way, chance in ways:
            if self._draws.random() < chance:
                spoiled = replace(way(joke), source=way.__name__.strip("_"))
                if words(spoiled.text) != words(joke.text):
                    yield spoiled

    def _shuffled(self, joke: Labelled) -> Labelled:
        return replace(joke, punchline=self._draws.choice(self._jokes).punchline, kind="unrelated")

    def _from_a_like_joke(self, joke: Labelled) -> Labelled:
        other = self._draws.choice(self._by_word.get(self._word_of(joke.setup), [joke]))
        # It may be the same joke retold, or another answer to the same set-up.
        if other.setup == joke.setup or _telling_words(other.punchline) & _telling_words(
            joke.punchline
        ):
            return joke
        return replace(joke, punchline=other.punchline, kind="unrelated")

    def _stuffed(self, joke: Labelled) -> Labelled:
        """Take another punchline and put in a word of the set-up, as a gamed model would."""
        other = self._draws.choice(self._jokes).punchline
        return replace(joke, punchline=self._with_word(other, joke.setup), kind="unrelated")

    def _word_swapped(self, joke: Labelled) -> Labelled:
        # In a long punchline, one word drawn at random is seldom the one that matters.
        if len(_telling_words(joke.punchline)) > 2:
            return joke
        donor = self._draws.choice([joke.setup, self._draws.choice(self._jokes).punchline])
        return replace(joke, punchline=self._with_word(joke.punchline, donor), kind="dud")

    def _cut(self, joke: Labelled) -> Labelled:
        if self._draws.random() < (0.8 if joke.topic else 0.3):
            half = negatives.truncated(joke.text, self._draws)
            return replace(joke, setup=half, punchline="", kind="cut")
        return replace(joke, punchline=negatives.truncated(joke.punchline, self._draws), kind="cut")

    def _scrambled(self, joke: Labelled) -> Labelled:
        mixed = negatives.scrambled(joke.punchline, self._draws)
        return replace(joke, punchline=mixed, kind="garbled") if mixed else joke

    def _framed(self, joke: Labelled) -> Labelled:
        frame = self._draws.choice(self._frames)
        line = frame["text"].replace("{x}", joke.topic or self._word_of(joke.setup))
        line = line.replace("{y}", self._word_of(joke.setup))
        stands_alone = self._draws.random() < (0.8 if joke.topic else 0.15)
        setup, punchline = (line, "") if stands_alone else (joke.setup, line)
        return replace(joke, setup=setup, punchline=punchline, kind=frame["kind"])

    def _with_word(self, text: str, donor: str) -> str:
        old, new = self._word_of(text), self._word_of(donor)
        return " ".join(new if word == old else word for word in words(text))

    def _word_of(self, text: str) -> str:
        return self._draws.choice(sorted(_telling_words(text)) or words(text) or [""])


def _telling_words(text: str) -> set[str]:
    return {word for word in content_words(text) if len(word) >= _MIN_WORD}
