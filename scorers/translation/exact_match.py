"""Whether an output is one of its references, letter for letter."""

import unicodedata
from collections.abc import Iterable

from inspect_ai.scorer import Scorer

from witbench.harness.measures import share
from witbench.harness.text import one_line
from witbench.scorers.wrapper import measured_by, references_of, yes_or_no

VERSION = 1


def matches_exactly(text: str, references: Iterable[str]) -> bool:
    """Only spacing and Unicode composition may differ."""
    own, *theirs = (unicodedata.normalize("NFC", one_line(t)) for t in (text, *references))
    return own in theirs


@measured_by(share("exact_match", "the share of outputs equal to a reference", uses_reference=True))
def exact_match() -> Scorer:
    """The accuracy of the three-step paper."""
    return yes_or_no(
        "exact_match",
        VERSION,
        lambda answer: matches_exactly(answer.text, references_of(answer, "exact_match")),
    )
