"""`control/NAME`: systems whose worth is known, to show what a score means."""

from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi

from witbench.harness.data.controls import CONTROLS, control_answer
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import find_cue
from witbench.systems.provider import Provider, refuse_arguments

VERSION = 1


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
        if (text := control_answer(self.name, cue.item)) is None:
            raise UserError(
                f"Item {cue.item.id} has no answer for control/{self.name}. Use data that has "
                "one, such as the starter set."
            )
        return self.verbatim(text)
