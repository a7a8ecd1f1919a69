"""Whether a translation holds the word that carries a reference's pun."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.measures import Facts, Measure
from witbench.harness.text import normalise
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1


def holds_pun_word(text: str, pun_words: Iterable[str]) -> bool:
    """As whole words, in any case. `l'ancre` holds `ancre`; `ancrer` does not."""
    own, *wanted = (normalise(re.sub("['’]", " ", t)) for t in (text, *pun_words))
    return any(f" {word} " in f" {own} " for word in wanted if word)


def _facts(answer: Answer) -> dict[str, Any]:
    found = holds_pun_word(answer.text, answer.item.pun_words)
    return {"value": found, "found": found, "known": bool(answer.item.pun_words)}


def _statistics(outputs: Sequence[Facts]) -> list[tuple[bool, bool]]:
    return [(facts.get("found", False), facts.get("known", True)) for facts in outputs]


@measured_by(
    Measure(
        "pun_location",
        _statistics,
        meaning="the share of outputs that hold a reference's pun word",
        uses_reference=True,
        reason="lacks the pun word",
        merit="has the pun word",
    )
)
def pun_location() -> Scorer:
    """The share of the items whose references have marked pun words."""
    return in_batches(lambda answers: [_facts(a) for a in answers], f"pun_location:{VERSION}")
