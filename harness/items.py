"""The item: what a task gives to solvers, providers, controls and scorers."""

from collections.abc import Sequence
from typing import Self

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageUser
from pydantic import BaseModel, ConfigDict, Field

KEY = "witbench"


class Item(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    task: str
    position: int
    """Its place in the data, which decides which of two equal outputs is the repeat."""
    parts: dict[str, str]
    """The prompt's named parts, for checkpoints that were trained on a template."""
    plain: str
    """The prompt for a base model to continue."""
    instruction: str
    """The prompt for a chat model."""
    corpus: str | None = None
    """The corpus whose training split must not be copied."""
    references: list[str] = Field(default_factory=list)
    decoys: dict[str, str] = Field(default_factory=dict)
    """The answers of the controls that cannot work theirs out from the reference."""

    def to_sample(self) -> Sample:
        return Sample(
            id=self.id,
            input=self.instruction,
            target=self.references,
            metadata={KEY: self.model_dump()},
        )

    def without_answers(self) -> Self:
        return self.model_copy(update={"references": [], "decoys": {}})


class Cue(BaseModel):
    """Rides on the user message, as metadata, to tell a provider which item it is answering."""

    item: Item
    epoch: int

    def attach_to(self, message: ChatMessageUser) -> None:
        message.metadata = {**(message.metadata or {}), KEY: self.model_dump()}


def find_cue(messages: Sequence[ChatMessage]) -> Cue | None:
    last = messages[-1].metadata or {}
    return Cue.model_validate(last[KEY]) if KEY in last else None
