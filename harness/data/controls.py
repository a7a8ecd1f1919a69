"""The answers of the controls: systems whose worth is known, which show what a score means."""

import re
from collections.abc import Sequence

from witbench.harness.items import Item, Kind
from witbench.harness.text import first_half, is_unspaced, words

CONTROLS = ("reference", "shuffled", "echo", "truncated", "constant", "template", "literal")

STOCK_LINES = {
    "en": "It seemed like a good idea at the time.",
    "fr": "Sur le moment, cela semblait être une bonne idée.",
    "es": "En aquel momento parecía una buena idea.",
    "pt": "Na altura, parecia ser uma boa ideia.",
    "it": "Sul momento sembrava una buona idea.",
    "de": "Damals schien es eine gute Idee zu sein.",
    "nl": "Op dat moment leek het een goed idee.",
    "pl": "Wtedy wydawało się to dobrym pomysłem.",
    "ro": "Pe moment, părea o idee bună.",
    "ru": "Тогда это казалось хорошей идеей.",
    "zh": "当时看起来这是个好主意。",
    "ja": "あの時は良い考えに思えたんです。",
}
"""For `control/constant`: a sound sentence in the right language, which answers nothing."""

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
    "es": (
        "Digamos que {0} y {1} no se llevan nada bien.",
        "¿Quién necesita {0} cuando ya tiene {1}, verdad?",
    ),
    "de": (
        "Sagen wir einfach, {0} und {1} passen nicht zusammen.",
        "Wer braucht schon {0}, wenn man {1} haben kann?",
    ),
    "fr": (
        "Disons simplement que {0} et {1} ne font pas bon ménage.",
        "Qui a besoin de {0} quand on a déjà {1} ?",
    ),
    "zh": ("只能说{0}和{1}真的合不来。", "有了{1}，谁还需要{0}呢？"),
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
    if item.language == "zh" and is_unspaced(item.plain):
        # Its words are single characters, so the start of each of its phrases stands in for one.
        own = [phrase[:4] for phrase in re.findall(r"\w+", item.plain)]
    longest = sorted(dict.fromkeys(own), key=len, reverse=True)
    filled = frames[item.position % len(frames)].format(longest[0], longest[:2][-1])
    return f"{item.first_words} {filled}".strip()
