"""`control/NAME`: systems whose worth is known, to show what a score means."""

from collections.abc import Callable
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Item, find_cue
from witbench.harness.runs.systems import CONTROLS
from witbench.harness.text import first_half, words
from witbench.systems.provider import Provider, refuse_arguments

VERSION = 1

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


def _template(item: Item) -> str | None:
    """Fill a joke-like frame with the longest words of the prompt, or else of the reference."""
    if not (frames := _FRAMES.get(item.language)):
        return None
    own = words(item.plain) or words("".join(item.references[:1])) or words(item.instruction)
    longest = sorted(dict.fromkeys(own), key=len, reverse=True)
    filled = frames[item.position % len(frames)].format(longest[0], longest[:2][-1])
    return f"{item.first_words} {filled}".strip()


_DERIVED: dict[str, Callable[[Item], str | None]] = {
    "reference": lambda item: next(iter(item.references), None),
    "truncated": lambda item: next(map(first_half, item.references), None),
    "echo": lambda item: item.plain or item.instruction,
    "template": _template,
}


@modelapi("control")
class Control(Provider):
    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig = GenerateConfig(),  # noqa: B008
        **arguments: Any,
    ) -> None:
        refuse_arguments("A control", arguments)
        super().__init__(model_name, base_url, config)

    def fingerprint(self) -> str:
        if self.name not in CONTROLS:
            raise UserError(f"There is no control/{self.name}. Choose from: {', '.join(CONTROLS)}.")
        return digest(self.name, VERSION)

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        cue = find_cue(messages)
        if cue is None:
            raise UserError("Controls answer only the items of a witbench task. Run one.")
        derive = _DERIVED.get(self.name, lambda item: item.decoys.get(self.name))
        if (text := derive(cue.item)) is None:
            raise UserError(
                f"Item {cue.item.id} has no answer for control/{self.name}. Use data that has "
                "one, such as the starter set."
            )
        return self.verbatim(text)
