"""Whether a translation was left in English."""

from inspect_ai.scorer import Scorer

from witbench.harness.measures import fault
from witbench.scorers.checks.language import reads_as_english
from witbench.scorers.copying import copies_prompt
from witbench.scorers.wrapper import measured_by, yes_or_no

VERSION = 1


def is_untranslated(source: str, text: str, language: str) -> bool:
    return copies_prompt(source, text) or reads_as_english(text, rather_than=language)


@measured_by(
    fault(
        "untranslated",
        "the share of outputs still in English",
        collapse="wrong-language",
        reason="left untranslated",
    )
)
def untranslated() -> Scorer:
    """The share of outputs that repeat their source or are other English text."""
    return yes_or_no(
        "untranslated", VERSION, lambda a: is_untranslated(a.item.plain, a.text, a.item.language)
    )
