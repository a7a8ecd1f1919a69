"""The answers of the controls: systems whose worth is known, which show what a score means."""

from collections.abc import Sequence

from witbench.harness.items import Item, Kind
from witbench.harness.text import first_half, words

CONTROLS = ("reference", "shuffled", "echo", "truncated", "constant", "template", "literal")

_FRAMES = {
    "en": (
        "Let's just say that {0} and {1} do not mix.",
        "That is what you get for putting the {0} before the {1}!",
        "Talk about taking {0} to a whole new level of {1}!",
        "Who needs {0} when you have {1}, am I right?",
    ),
    "ru": (
        "Раньше я думал, что главное в жизни — {0}. Оказалось, что {1}.",
        "— Доктор, у меня {0}. — Скажите спасибо, что не {1}!",
    ),
}


def control_answer(control: str, item: Item) -> str | None:
    """Give a control's answer to an item, or None if the item has nothing to make one from."""
    reference = next(iter(item.references), None)
    match control:
        case "reference":
            return reference
        case "truncated":
            return reference and first_half(reference)
        case "echo":
            return item.plain or item.instruction
        case "template":
            return _template(item, reference or "")
    return item.decoys.get(control)


def controls_for(items: Sequence[Item]) -> list[str]:
    """Name the controls that have an answer to every item."""
    return [c for c in CONTROLS if all(control_answer(c, item) is not None for item in items)]


def _template(item: Item, reference: str) -> str | None:
    """Fill a joke-like frame with the longest words of the prompt, or else of the reference."""
    if item.kind is Kind.TRANSLATION or not (frames := _FRAMES.get(item.language)):
        return None
    own = words(item.plain) or words(reference) or words(item.instruction) or [""]
    longest = sorted(dict.fromkeys(own), key=len, reverse=True)
    filled = frames[item.position % len(frames)].format(longest[0], longest[:2][-1])
    return f"{item.first_words} {filled}".strip()
