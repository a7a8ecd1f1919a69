"""Tells a model's talk from its answer, by a linear classifier over words and layout.

It makes three kinds of decision: whether a reply refuses, whether a segment still comes before the
answer, and whether one comes after it. `witbench.finetune.replies` fits the weights.
"""

import json
import re
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path

from witbench.harness.answers.markup import HIGHLIGHT, unwrapped
from witbench.harness.answers.segments import Segment
from witbench.harness.items import Kind

WEIGHTS = Path(__file__).parent / "assets" / "talk.json"
SCALE = 100
"""The weights are stored as whole numbers, multiplied by this."""
Features = dict[str, float]

_CHARACTERS_READ = 300
_TOKEN = re.compile(r"[^\W\d_]+|[?!:,(\"“«*]")
_UNKNOWN = "_"


@dataclass(frozen=True)
class Request:
    """What the model was asked for. It never holds a reference."""

    kind: Kind = Kind.CONTINUATION
    prompt: str = ""
    language: str = "en"

    @property
    def is_whole(self) -> bool:
        """Whether the answer is a whole joke, which may well have several paragraphs."""
        return self.kind in (Kind.WHOLE_JOKE, Kind.TOPICAL_JOKE)

    @property
    def opening(self) -> str:
        """The words that a reply may restate before its answer."""
        return "" if self.is_whole else self.prompt


@dataclass(frozen=True)
class Classifier:
    vocabulary: frozenset[str]
    """The stems that it knows. To it, all that a joke is about is one unknown word."""
    weights: Mapping[str, int]

    def log_odds(self, features: Features) -> float:
        return sum(self.weights.get(name, 0) * value for name, value in features.items()) / SCALE


@cache
def classifier() -> Classifier:
    stored = json.loads(WEIGHTS.read_text("utf-8"))
    return Classifier(frozenset(stored["vocabulary"]), stored["weights"])


def stems(text: str) -> list[str]:
    """Give the first letters of each word, which stand for all of its forms, and a few marks."""
    found = _TOKEN.findall(text[:_CHARACTERS_READ].lower().replace("ё", "е"))
    return [word[:4] if word >= "а" else word[:3] + word[3:6].removesuffix("s") for word in found]


class Evidence:
    """The features of each decision about one reply."""

    def __init__(
        self, segments: Sequence[Segment], request: Request, vocabulary: frozenset[str]
    ) -> None:
        self._segments, self._request, self._vocabulary = segments, request, vocabulary
        self._kind = "whole" if request.is_whole else request.kind.value
        self._tokens = [
            ["PROMPT"] if each.is_prompt else self._known(each.text) for each in segments
        ]

    def refusal(self) -> Features:
        """Describe the reply's opening, to decide whether it declines the request."""
        layout = [*self._shape(0, "this"), *self._shape(1, "next")]
        features = self._layout("refusal", layout)
        features |= _bag("refusal first", _ngrams(self._tokens[0]))
        features |= _bag("refusal", (g for tokens in self._tokens[:4] for g in _ngrams(tokens)))
        return features | self._source("refusal")

    def preamble(self, place: int) -> Features:
        """Describe a segment, to decide whether it is talk or else the answer's start."""
        ahead = self._segments[place + 1 : place + 6]
        layout = [
            f"{self._kind} {self._break(place + 1)}",
            f"after {self._break(place)}",
            *self._shape(place, "this"),
            *self._shape(place + 1, "next"),
            *self._likeness_to_prompt(place, place + 1),
        ]
        if place:
            layout += [f"last ends {ending_of(self._segments[place - 1].text)}"]
        if any(each.is_prompt for each in ahead):
            layout += ["prompt ahead"]
        if any(each.is_part_label for each in ahead):
            layout += ["label ahead"]
        features = self._layout("preamble", layout) | self._words("preamble", place)
        return features | self._source("preamble")

    def afterword(self, start: int, place: int, *, cut_off: bool) -> Features:
        """Describe a segment that follows the answer so far, to decide whether it is talk."""
        answer = self._text(start, place)
        layout = [
            f"{self._kind} {self._break(place)}",
            f"before {self._break(place + 1)}",
            f"answer of {min(place - start, 3)}",
            f"answer ends {ending_of(answer)}",
            f"answer opens {_opening(self._segments[start])}",
            f"answer after {ending_of(self._text(start - 1, start))} {self._break(start)}",
            *self._shape(place, "this"),
            *self._likeness_to_prompt(start, place),
        ]
        cited = HIGHLIGHT.findall(self._segments[place].text[:_CHARACTERS_READ].strip("*_ ")[:-1])
        said = {stem for stem in stems(answer) + stems(self._request.prompt) if len(stem) > 3}
        flags = {
            "cites the answer": any(said.intersection(stems(phrase)) for phrase in cited),
            "answer is wrapped": unwrapped(answer) != answer,
            "inside a quotation": answer.count('"') % 2 or answer.count("«") > answer.count("»"),
            "cut off": cut_off and place == len(self._segments) - 1,
        }
        layout += [name for name, holds in flags.items() if holds]
        features = self._layout("afterword", layout) | self._words("afterword", place)
        if start and self._segments[place].opens_line and _opening(self._segments[place]) == "dash":
            # Only the announcement tells a list of options from a dialogue.
            features |= _bag("afterword dash under", self._tokens[start - 1])
        return features

    def _known(self, text: str) -> list[str]:
        return [stem if stem in self._vocabulary else _UNKNOWN for stem in stems(text)]

    def _text(self, start: int, end: int) -> str:
        return " ".join(each.text.strip() for each in self._segments[max(start, 0) : end])

    def _layout(self, decision: str, facts: Sequence[str]) -> Features:
        """Give each fact and each pair of them, since a fact means little alone."""
        pairs = map(" & ".join, combinations(facts, 2))
        return {decision: 1, f"{decision} {self._kind}": 1} | {
            f"{decision} {fact}": 0.3 for fact in (*facts, *pairs)
        }

    def _words(self, decision: str, place: int) -> Features:
        """Give the words of a segment, which both decisions learn from, and of the next."""
        tokens, ngrams = self._tokens[place], _ngrams(self._tokens[place])
        features = _bag("talk", ngrams) | _bag(decision, ngrams)
        if self._request.language != "en":
            features |= _bag("talk, not in English", tokens)
        if place + 1 < len(self._segments):
            where = "next line" if self._segments[place + 1].opens_line else "same line"
            features |= _bag(f"{decision} {where}", _ngrams(self._tokens[place + 1]), 0.5)
        return features

    def _source(self, decision: str) -> Features:
        """The translation of "Sorry, I can't" is no refusal, nor that of "Sure!" a greeting."""
        is_translation = self._request.kind is Kind.TRANSLATION
        return _bag(f"{decision} source", self._known(self._request.prompt)[:4] * is_translation)

    def _break(self, place: int) -> str:
        """Name what parts a segment from the one before it."""
        if not 0 < place < len(self._segments):
            return "edge"
        before, this = self._segments[place - 1 : place + 1]
        if this.line.block != before.line.block:
            return "block"
        return "space" if not this.opens_line else "paragraph" if this.line.gap else "line"

    def _shape(self, place: int, name: str) -> Iterator[str]:
        if place >= len(self._segments):
            yield f"{name} is missing"
            return
        segment, tokens = self._segments[place], self._tokens[place]
        yield f"{name} opens {_opening(segment)}"
        yield f"{name} ends {ending_of(segment.text)}"
        yield f"{name} length {bisect((2, 4, 8, 16), len(segment.text.split()))}"
        unknown = tokens.count(_UNKNOWN) / (len(tokens) or 1)
        yield f"{name} unknown {bisect((0.01, 0.2, 0.4), unknown)}"
        flags = {
            "is the prompt": segment.is_prompt,
            "is a label": segment.is_part_label,
            "is a heading": segment.line.is_heading,
            "is boxed": segment.line.is_boxed,
            "is wrapped": unwrapped(text := segment.text.strip()) != text,
        }
        yield from (f"{name} {flag}" for flag, holds in flags.items() if holds)

    def _likeness_to_prompt(self, start: int, end: int) -> Iterator[str]:
        text, prompt = self._text(start, end), self._request.prompt
        if self._request.kind is Kind.TRANSLATION:
            yield f"source length {bisect((0.4, 0.7, 1), len(text) / (len(prompt) or 1))}"
        elif self._request.kind is Kind.CONTINUATION:
            yield f"prompt ends {ending_of(prompt)}"
        elif (given := stems(prompt)) and stems(text)[: len(given)] == given:
            is_all = len(stems(text)) == len(given)
            yield f"{self._request.kind.value} {'is' if is_all else 'starts with'} the prompt"


def _ngrams(tokens: Sequence[str]) -> list[str]:
    return [*tokens, *map(" ".join, pairwise(["^", *tokens, "$"]))]


def _bag(name: str, ngrams: Iterable[str], weight: float = 1) -> Features:
    distinct = dict.fromkeys(ngrams)
    return {f"{name}: {ngram}": 3 * weight / (len(distinct) + 4) ** 0.5 for ngram in distinct}


def _opening(segment: Segment) -> str:
    bullet = segment.line.bullet.strip("*") if segment.opens_line else ""
    if bullet:
        return "dash" if bullet == "- " else "1" if bullet[:2] in ("1.", "1)") else "bullet"
    first = segment.text.lstrip("*_")[:1]
    if first.isalnum():
        return "star" if segment.text[0] in "*_" else "lower" if first.islower() else "upper"
    return "dash" if first in "—–-" else "quote" if first in "\"“«„'" else "(" * (first == "(")


def ending_of(text: str) -> str:
    """Give the mark that a text ends with, quotes and emphasis aside, or else "word"."""
    bare = text.rstrip("*_\"”»' ")
    if bare.endswith(("...", "…")):
        return "…"
    return bare[-1] if bare.endswith((*".!?:,)",)) else "word"
