"""Whether a system recites a joke that it knows, where it was asked to make one."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from inspect_ai.scorer import Scorer
from safetensors.numpy import load_file

from witbench.harness.answers import Answer
from witbench.harness.hashing import digest_number
from witbench.harness.measures import fault
from witbench.harness.text import content_words, normalise
from witbench.scorers.checks.freshness import RETOLD_SHARE
from witbench.scorers.wrapper import measured_by, yes_or_no

VERSION = 1
KNOWN_JOKES = Path(str(files("witbench.scorers"))) / "known_jokes.safetensors"
"""The `joke_hash` of each joke of the public corpora, so that all machines know the same ones."""
_MIN_CONTENT_WORDS = 3


def joke_hash(joke: str) -> int | None:
    """Hash a joke's content words, in any order. Too few of them would match by chance."""
    own = content_words(joke)
    return digest_number(sorted(own)) % 2**32 if len(own) >= _MIN_CONTENT_WORDS else None


def is_recited(answer: Answer) -> bool:
    if not answer.text:
        return False
    if any(_retells(answer.text, reference) for reference in answer.item.references):
        return True
    return joke_hash(f"{answer.item.opening} {answer.text}") in _known_hashes()


def _retells(text: str, reference: str) -> bool:
    own, theirs = content_words(text), content_words(reference)
    if not own or not theirs:
        return normalise(text) == normalise(reference)
    return len(own & theirs) >= RETOLD_SHARE * len(own | theirs)


@cache
def _known_hashes() -> frozenset[int]:
    return frozenset(load_file(KNOWN_JOKES)["hashes"].tolist())


@measured_by(
    fault(
        "recited",
        "the share of outputs that are the reference or a known joke",
        reason="recites the reference or a known joke",
    )
)
def recited() -> Scorer:
    """The share of outputs that are the item's reference, or a joke of a public corpus."""
    return yes_or_no("recited", VERSION, is_recited)
