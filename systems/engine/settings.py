"""What the engine is asked for, and what it gives back."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

ENGINE_VERSION = 3
"""Raise it when the same settings and seed would give other outputs."""

MAX_ROWS = 512


class Decoding(BaseModel):
    """Each setting means what it means in transformers. The defaults are ancestral sampling."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    temperature: float = Field(default=1.0, ge=0)
    top_k: int = Field(default=0, ge=0)
    top_p: float = Field(default=1.0, gt=0, le=1)
    repetition_penalty: float = Field(default=1.0, gt=0)
    no_repeat_ngram_size: int = Field(default=0, ge=0)
    min_new_tokens: int = Field(default=0, ge=0)
    max_new_tokens: int = Field(default=64, ge=1)
    max_length: int | None = Field(default=None, ge=2)
    """The most tokens of prompt and output together."""
    allowed_tokens: tuple[int, ...] = ()
    """If there are any, no other token is chosen."""
    num_beams: int = Field(default=1, ge=1, le=64)
    stop: tuple[str, ...] = ()
    """Special tokens end the output anywhere. Other text counts in the answer, not in reasoning."""
    single_line: bool = False
    """End with the first line that is not blank: a base model has no other way to end."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_new_tokens > self.max_new_tokens:
            raise ValueError("min_new_tokens is above the maximum; raise --max-tokens")
        if self.num_beams > 1 and self.temperature:
            raise ValueError("beam search does not sample; set the temperature to 0")
        if "" in self.stop:
            raise ValueError("a stop string is empty; remove it")
        return self

    @property
    def beyond_vllm(self) -> str | None:
        """The setting that vLLM lacks, or would quietly change."""
        if self.no_repeat_ngram_size:
            return "it has no no_repeat_ngram_size"
        if self.num_beams > 1:
            return "it has no num_beams"
        if self.temperature and not 0.01 <= self.temperature <= 2:
            return "its temperature is 0, or from 0.01 to 2"
        return None


@dataclass(frozen=True, order=True)
class Request:
    prompt: tuple[int, ...]
    seed: int
    """Each request has its own random stream, so its neighbours in a batch do not matter."""


Ending = Literal["stop", "max_tokens", "model_length"]


@dataclass(frozen=True)
class Completion:
    text: str
    """The answer, without any reasoning."""
    tokens: tuple[int, ...]
    """All generated tokens, including the one that ended the text."""
    ending: Ending
    reasoning: str = ""


TOO_LONG = Completion("", (), "model_length")
"""The completion of a prompt that fills the context."""
