"""What every trainer is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from witbench.harness.data.jokes import Joke


class RecipeSettings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    name: str = Field(pattern=r"^\w[\w.+-]*$", max_length=100)
    base: str = Field(min_length=1)
    data: str = Field(min_length=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    max_examples: int | None = Field(default=None, ge=1)
    max_validation: int = Field(default=2000, ge=1)


@dataclass(frozen=True)
class Folders:
    checkpoint: Path
    """Becomes the checkpoint when training ends."""
    progress: Path
    """Outlives a kill, and is removed when training ends."""


@dataclass(frozen=True)
class Trained:
    task: str
    examples: list[Joke]
    rows: dict[str, int]
    outcome: dict[str, Any] = field(default_factory=dict)
    prompt: str | None = None
    base_weights: str | None = None
    note: str = ""
    system_prompt: str = ""
    decoding: dict[str, float] = field(default_factory=dict)
    optimised_against: list[str] = field(default_factory=list)
