"""Whether a joke is about the topic that it was asked for."""

from collections.abc import Sequence

from witbench.harness.text import words
from witbench.scorers.joke_model import bare
from witbench.scorers.similarity import cosines

MIN_COSINE = 0.23
"""Of model-written training jokes, it passes 85% under their own topic, and 20% under another."""
_STEM_LETTERS = 5


def are_on_topic(topics: Sequence[str], jokes: Sequence[str]) -> list[bool]:
    """A joke is on its topic if it has a word of it, in any inflection, or is close in meaning."""
    found = cosines([*map(bare, topics)], [*map(bare, jokes)])
    return [
        cosine >= MIN_COSINE or _names(topic, joke)
        for topic, joke, cosine in zip(topics, jokes, found, strict=True)
    ]


def _names(topic: str, joke: str) -> bool:
    # The last letter of a short word is often its ending.
    stems = tuple(word[:-1][:_STEM_LETTERS] for word in words(bare(topic)) if len(word) > 3)
    return any(word.startswith(stems) for word in words(bare(joke)))
