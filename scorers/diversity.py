"""How varied a system's outputs are within an epoch."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.hashing import digest
from witbench.harness.measures import Facts, Measure
from witbench.harness.text import ngrams, normalise, words
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1
RETOLD_SHARE = 0.7
"""Of the content words of two jokes, the share that both must have."""


def sameness_key(text: str) -> str | None:
    """Equal for texts that differ only in case, punctuation and spacing."""
    return digest(normalise(text) or text) if text else None


def sameness(answer: Answer) -> dict[str, Any]:
    """The facts that `repeats` reads. A whole joke is the same joke when it is reworded."""
    facts: dict[str, Any] = {"key": sameness_key(answer.text)}
    if answer.item.task == "open_joke":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        facts["gist"] = sorted(set(words(answer.text)) - ENGLISH_STOP_WORDS)
    return facts


def repeats(outputs: Sequence[Facts]) -> list[bool]:
    """Which outputs have the `key` of an earlier one, or most of its `gist`."""
    first: dict[str | None, int] = {}
    told = _Told()
    return [
        (facts.get("key") is not None and first.setdefault(facts["key"], place) != place)
        or told.again(frozenset(facts.get("gist", ())))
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


def distinct(n: int) -> Measure:
    """Different word n-grams as a share of all of them. Each output counts those it is first in."""

    def statistics(outputs: Sequence[Facts]) -> list[tuple[int, int]]:
        seen: set[tuple[str, ...]] = set()
        rows = []
        for facts in outputs:
            own = ngrams(facts.get("words", "").split(), n)
            rows.append((len(set(own) - seen), len(own)))
            seen.update(own)
        return rows

    return Measure(f"distinct_{n}", statistics)


REPEATED = Measure("repeated", lambda outputs: [(again, 1) for again in repeats(outputs)])


@measured_by(distinct(1), distinct(2), REPEATED)
def diversity() -> Scorer:
    """Distinct words and word pairs, and the share of outputs that repeat an earlier one."""
    return in_batches(
        lambda answers: [
            {
                "value": len(set(normalise(answer.text).split())),
                "words": normalise(answer.text),
                **sameness(answer),
            }
            for answer in answers
        ],
        f"diversity:{VERSION}",
    )
