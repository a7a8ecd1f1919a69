"""The item: what a task gives to solvers, providers, controls and scorers."""

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ConfigDict, Field

# Inspect is slow to import, and the commands on ratings and data do without it.
if TYPE_CHECKING:
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessage, ChatMessageUser

KEY = "witbench"
ENDINGS = "witbench_endings"
"""In the metadata of a reply that has been begun: `local/` ends it with the likeliest of these."""
SUBJECTS, WORDS = ("topic", "headline"), ("word1", "word2")
"""The parts that say what a joke is to be about, and which words it must hold."""


class Kind(StrEnum):
    """How an answer stands to its prompt."""

    CONTINUATION = "continuation"
    """It follows on from the prompt, as a punchline does."""
    WHOLE_JOKE = "whole joke"
    """It stands by itself, and starts with the prompt if there is one."""
    TOPICAL_JOKE = "topical joke"
    """It stands by itself, and is about the prompt."""
    TRANSLATION = "translation"


KIND_OF_TASK: dict[str, Kind] = {}
"""Each task's definition enters its kind here, for items that were made or stored without one."""


class Item(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    task: str
    kind: Kind = Field(
        default_factory=lambda given: KIND_OF_TASK.get(given.get("task"), Kind.CONTINUATION)
    )
    position: int
    """Its place in the data, which decides which of two equal outputs is the repeat."""
    parts: dict[str, str]
    """The prompt's named parts, for checkpoints that were trained on a template."""
    plain: str
    """The input with no wording around it."""
    lead_in: str = ""
    """What a base model continues, where `plain` alone would not tell it the task."""
    instruction: str
    """The prompt for a chat model."""
    system: str = ""
    """The system prompt, if the task has one."""
    language: str = "en"
    """The language of the answer."""
    rows: dict[str, str] = Field(default_factory=dict)
    """Where rows of the data were merged into it: their ids, each with its input as written."""
    corpus: str | None = None
    """The corpus whose training split must not be copied."""
    references: list[str] = Field(default_factory=list)
    pun_words: list[str] = Field(default_factory=list)
    """The words that carry the references' puns."""
    decoys: dict[str, str] = Field(default_factory=dict)
    """The answers of the controls that cannot work theirs out from the reference."""

    @property
    def opening(self) -> str:
        """The words that the answer follows on from. A whole joke stands by itself."""
        return "" if self.kind in (Kind.WHOLE_JOKE, Kind.TOPICAL_JOKE) else self.plain

    @property
    def first_words(self) -> str:
        """The words that the answer itself must start with."""
        return self.plain if self.kind is Kind.WHOLE_JOKE else ""

    @property
    def required_words(self) -> list[str]:
        """The words that the answer must hold."""
        return [self.parts[name] for name in WORDS if self.parts.get(name)]

    @property
    def subject(self) -> str:
        """What a topical joke must be about. It is blank where only words are asked for."""
        return self.plain.removesuffix(", ".join(self.required_words)).removesuffix(", ")

    def to_sample(self) -> "Sample":
        from inspect_ai.dataset import Sample
        from inspect_ai.model import ChatMessageSystem, ChatMessageUser

        return Sample(
            id=self.id,
            input=(
                [ChatMessageSystem(content=self.system), ChatMessageUser(content=self.instruction)]
                if self.system
                else self.instruction
            ),
            target=self.references,
            metadata={KEY: self.model_dump(mode="json")},
        )

    def without_answers(self) -> Self:
        return self.model_copy(update={"references": [], "pun_words": [], "decoys": {}})


class Cue(BaseModel):
    """Rides on the user message, as metadata, to tell a provider which item it is answering."""

    item: Item
    epoch: int
    step: str | None = None
    """Set when the message asks for one of the three steps, and not for the answer at once."""

    def attach_to(self, message: "ChatMessageUser") -> None:
        message.metadata = {**(message.metadata or {}), KEY: self.model_dump(mode="json")}


def find_cue(messages: Sequence["ChatMessage"]) -> Cue | None:
    last = messages[-1].metadata or {}
    return Cue.model_validate(last[KEY]) if KEY in last else None
