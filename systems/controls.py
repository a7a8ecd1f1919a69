"""`control/NAME`: systems whose worth is known, to show what a score means."""

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi

from witbench.harness.data.controls import CONTROLS, control_answer
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.systems.provider import Provider

VERSION = 1


@modelapi("control")
class Control(Provider):
    def fingerprint(self) -> str:
        if self.name not in CONTROLS:
            raise UserError(f"There is no control/{self.name}. Choose from: {', '.join(CONTROLS)}.")
        return digest(self.name, VERSION)

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        item = self.item_of(messages)
        if (text := control_answer(self.name, item)) is None:
            raise UserError(
                f"Item {item.id} has no answer for control/{self.name}. Use data that has "
                "one, such as the starter set."
            )
        return self.verbatim(text)
