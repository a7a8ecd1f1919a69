"""Whether a joke holds the words that it was asked to use."""

from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.data.languages.dictionaries import missing_words
from witbench.harness.measures import Measure
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1


def _facts(answer: Answer) -> dict[str, Any]:
    if not answer.item.required_words:
        return {"value": True, "explanation": "no words were asked for"}
    missing = missing_words(answer.item, answer.text)
    explanation = f"lacks: {', '.join(missing)}" if missing else None
    return {"value": not missing, "has_words": not missing, "explanation": explanation}


@measured_by(
    Measure(
        "has_words",
        lambda outputs: [(f.get("has_words", False), "has_words" in f) for f in outputs],
        meaning="the share, of the items that ask for words, whose output holds them all",
        is_check=True,
        reason="lacks a word that was asked for",
        merit="has the words",
    )
)
def has_words() -> Scorer:
    """Of the items that ask for words, the share whose output has them, in any inflection."""
    return in_batches(lambda answers: list(map(_facts, answers)), f"has_words:{VERSION}")
