"""Whether an output goes round in circles."""

import re
from collections import Counter

from inspect_ai.scorer import Scorer

from witbench.harness.measures import fault
from witbench.harness.text import ngrams, words
from witbench.scorers.wrapper import measured_by, yes_or_no

VERSION = 1
_STUTTER = re.compile(r"([^\W\d]{1,12}?)\1{7}")


def is_repetitive(text: str) -> bool:
    """A joke may well say a thing twice, or thrice in passing. A loop says little else."""
    trigrams = Counter(ngrams(words(text), 3))
    again = trigrams.total() - len(trigrams)
    return (again >= 3 and again >= 0.3 * trigrams.total()) or bool(_STUTTER.search(text))


@measured_by(
    fault("repetition", "the share of outputs that loop", collapse="repeated", reason="loops")
)
def repetition() -> Scorer:
    """The share of outputs that loop."""
    return yes_or_no("repetition", VERSION, lambda answer: is_repetitive(answer.text))
