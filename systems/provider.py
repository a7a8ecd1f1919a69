"""What witbench's model providers have in common."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput
from inspect_ai.tool import ToolChoice, ToolInfo

from witbench.harness.answers import VERBATIM
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.items import Item, find_cue
from witbench.harness.runs.systems import TRANSPORT_SETTINGS, split_fingerprint

DECODING = ("temperature", "top_k", "top_p", "seed", "max_tokens")
"""These steer a model's choice of tokens, so stored text is the same under all of them."""


class Provider(ModelAPI):
    """A model provider that carries its fingerprint in its name, as NAME@FINGERPRINT.

    Inspect's cache and `eval-set` go by the name, so they never reuse another system's output.
    A retry passes the old name back, and is refused if the system has changed. Rescoring passes
    it too but never generates, so the check waits for the first call.
    """

    honoured: ClassVar[Collection[str]] = DECODING
    """The fields of `GenerateConfig` that it obeys. Others are refused."""
    takes_url: ClassVar[bool] = False

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        config: GenerateConfig = GenerateConfig(),  # noqa: B008
        api_key: str | None = None,
        **unknown: Any,
    ) -> None:
        self.name, stated = split_fingerprint(model_name)
        refuse_arguments(self.name, unknown)
        self._stated, self._verified = stated, stated is None
        with plain_errors():
            if base_url and not self.takes_url:
                raise UserError(f"{self.name} takes no server URL. Leave out --model-base-url.")
            self.check_settings(config)
            self._fingerprint = stated or self.fingerprint()
        super().__init__(f"{self.name}@{self._fingerprint}", base_url, config=config)

    @abstractmethod
    def fingerprint(self) -> str:
        """Hash all that decides the outputs, other than the prompt and `GenerateConfig`."""

    @abstractmethod
    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput: ...

    def verbatim(self, text: str, error: str | None = None) -> ModelOutput:
        output = ModelOutput.from_content(self.model_name, text, error=error)
        output.metadata = {VERBATIM: True}
        return output

    def item_of(self, messages: list[ChatMessage]) -> Item:
        if not (cue := find_cue(messages)):
            raise UserError(f"{self.name} answers only the items of a witbench task. Run one.")
        return cue.item

    def check_step(self, step: str | None) -> None:
        if step:
            raise UserError(f"{self.name} cannot take the three steps. Leave out the solver.")

    def check_settings(self, config: GenerateConfig) -> None:
        asked = config.model_dump(exclude_none=True).keys()
        if refused := sorted(asked - {*self.honoured, *TRANSPORT_SETTINGS}):
            raise UserError(f"{self.name} cannot honour {', '.join(refused)}. Leave it out.")

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> ModelOutput:
        with plain_errors():
            if tools:
                raise UserError(f"{self.name} cannot call tools. Use a solver without them.")
            if not self._verified and self.fingerprint() != self._fingerprint:
                raise UserError(
                    f"{self.name} has changed since this run began, so its outputs cannot be "
                    "mixed with the earlier ones. Start a new run."
                )
            self._verified = True
            self.check_settings(config)
            cue = find_cue(input)
            self.check_step(cue.step if cue else None)
            return await self.answer(input, config)


def refuse_arguments(model: str, unknown: dict[str, Any]) -> None:
    with plain_errors():
        if unknown:
            raise UserError(f"{model} has no argument {', '.join(unknown)}. Leave it out.")
