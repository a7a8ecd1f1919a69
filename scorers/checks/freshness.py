"""Whether an output is one that the system has given before: the same, reworded or refilled."""

from collections import defaultdict, deque
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby
from typing import Any

from witbench.harness.answers import Answer
from witbench.harness.hashing import digest
from witbench.harness.items import Kind
from witbench.harness.measures import Facts
from witbench.harness.text import content_words, ngrams, normalise, words

RETOLD_SHARE = 0.7
"""Of the content words of two jokes, the share that both must have."""
FRAME_SHARE = 0.66
"""Of the longer of two outputs, the share of words that both must have in the same order."""
MIN_FRAME_WORDS = 4
SLOT = "_"
_RECENT = 30
"""Each word leads to only so many earlier outputs, which keeps the time linear."""


def sameness_key(text: str) -> str | None:
    """Equal for texts that differ only in case, punctuation and spacing."""
    return digest(normalise(text) or text) if text else None


def sameness(answer: Answer) -> dict[str, Any]:
    """The facts that `repeats` reads. A whole joke is the same joke when it is reworded."""
    facts: dict[str, Any] = {"key": sameness_key(answer.text)}
    if answer.item.kind is not Kind.TRANSLATION:
        facts["frame"] = frame_of(answer.item.plain, answer.text)
    if answer.item.kind is Kind.WHOLE_JOKE:
        facts["gist"] = sorted(content_words(answer.text))
    return facts


def frame_of(prompt: str, text: str) -> str:
    """The text's words, with one slot for each stretch that it takes from the prompt."""
    own, topical, pairs = words(text), content_words(prompt), set(ngrams(words(prompt), 2))
    quoted = {
        place + step
        for place, pair in enumerate(ngrams(own, 2))
        if pair in pairs and topical.intersection(pair)
        for step in (0, 1)
    }
    marked = (SLOT if word in topical or at in quoted else word for at, word in enumerate(own))
    return " ".join(word for word, _ in groupby(marked))


def repeats(outputs: Sequence[Facts]) -> list[bool]:
    """Which outputs have the `key` of an earlier one, most of its `gist`, or its `frame`."""
    first: dict[str | None, int] = {}
    told, refilled = _Told(), _refilled(tuple(facts.get("frame", "") for facts in outputs))
    return [
        (facts.get("key") is not None and first.setdefault(facts["key"], place) != place)
        or told.again(frozenset(facts.get("gist", ())))
        or refilled[place]
        for place, facts in enumerate(outputs)
    ]


class _Told:
    def __init__(self) -> None:
        self._by_word: dict[str, list[frozenset[str]]] = defaultdict(list)

    def again(self, gist: frozenset[str]) -> bool:
        """A gist that is new is remembered."""
        # A match lacks few of these words, so it has one of the few that are rarest so far.
        rarest = sorted(gist, key=lambda word: len(self._by_word[word]))
        for word in rarest[: int((1 - RETOLD_SHARE) * len(gist)) + 1]:
            if any(
                len(gist & old) >= RETOLD_SHARE * len(gist | old) for old in self._by_word[word]
            ):
                return True
        for word in gist:
            self._by_word[word].append(gist)
        return False


@lru_cache(maxsize=64)
def _refilled(frames: tuple[str, ...]) -> list[bool]:
    """The result is kept, because `wit`, `success` and `repeated` all ask for it."""
    by_word: dict[str, deque[tuple[frozenset[str], list[str]]]] = defaultdict(
        lambda: deque(maxlen=_RECENT)
    )
    seen, found = set[str](), []
    for frame in frames:
        tokens = frame.split()
        bag = frozenset(tokens)
        # As with a gist, a match must have one of the rarest words.
        rarest = sorted(bag, key=lambda word: (len(by_word[word]), word))
        found.append(
            (frame in seen and len(tokens) > 1)
            or any(
                len(bag & old_bag) >= FRAME_SHARE * len(bag) and _same_frame(tokens, old)
                for word in rarest[: int((1 - FRAME_SHARE) * len(bag)) + 1]
                for old_bag, old in reversed(by_word[word])
            )
        )
        seen.add(frame)
        for word in bag:
            by_word[word].append((bag, tokens))
    return found


def _same_frame(ours: list[str], theirs: list[str]) -> bool:
    needed = max(MIN_FRAME_WORDS, FRAME_SHARE * max(len(ours), len(theirs)))
    if min(len(ours), len(theirs)) < needed:
        return False
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) >= needed
