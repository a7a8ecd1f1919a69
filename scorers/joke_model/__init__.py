"""The classifier behind `wit` and `success`: a LoRA adapter on a public encoder.

It reads a prompt and its answer as bare words, and says what kind of text they make. This file is
free of torch, so that a scorer's signature costs no import of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from witbench.harness import workspace
from witbench.harness.errors import UserError, invalid_fields
from witbench.harness.models.hub import folder_hash, model_folder
from witbench.harness.text import normalise

BUILT_IN = "built-in"
LANGUAGES = ("en", "ru")
DESCRIPTION_FILE = "joke_model.json"

KINDS = ("joke", "plain", "dud", "stock", "insult", "unrelated", "cut", "garbled")
"""The classes, in the order of the model's outputs. A dud has a joke's shape and no twist, and a
stock line would do for any prompt."""
MALFORMED = ("unrelated", "cut", "garbled")

Pair = tuple[str, str]
"""A prompt and its answer. A joke that stands alone has a blank prompt."""
Chances = dict[str, float]
"""The probability of each of `KINDS`."""


class Description(BaseModel, frozen=True):
    format_version: Literal[1, 2] = 2
    language: str
    base: str
    base_weights: str
    layers: int | None = None
    """How many of the base's layers are kept, from the bottom. Version 1 kept them all."""
    threshold: float
    """The least chance of `joke` at which a text is taken for one."""
    form_threshold: float
    """The most chance of a fault of form at which a text is taken to be well formed."""

    def save(self, folder: Path) -> None:
        workspace.write_atomically(folder / DESCRIPTION_FILE, self.model_dump_json(indent=2) + "\n")


@dataclass(frozen=True)
class JokeModel:
    folder: Path
    identity: str
    """A hash of the folder, since a checkpoint can be trained again in place."""
    description: Description

    def read(self, pairs: Sequence[Pair]) -> list[Chances]:
        if not pairs:
            return []
        from witbench.scorers.joke_model.network import shared_network

        return shared_network(self).read(pairs)

    def fault_of_form(self, chances: Chances) -> str | None:
        """Name the likeliest fault of a text that is not well formed."""
        if chance_of_malformation(chances) <= self.description.form_threshold:
            return None
        return max(MALFORMED, key=chances.__getitem__)


def bare(text: str) -> str:
    """The words alone, so that case, quotes and punctuation can move no verdict."""
    return normalise(text).replace("ё", "е")


def chance_of_malformation(chances: Chances) -> float:
    return sum(chances[kind] for kind in MALFORMED)


def find_joke_model(name: str | None, language: str) -> JokeModel:
    """Load the description of a `wit` checkpoint, or without a name that of the built-in model."""
    if name in (None, BUILT_IN):
        folder = Path(str(files(__name__))) / "assets" / language
    else:
        folder = model_folder(str(name))
    try:
        description = Description.model_validate_json((folder / DESCRIPTION_FILE).read_bytes())
    except FileNotFoundError:
        raise UserError(f"{name} is no joke model. Train one with `witbench train wit`.") from None
    except ValidationError as error:
        raise UserError(
            f"Cannot read the joke model {name} ({invalid_fields(error)}). Restore it, or upgrade "
            "witbench if a newer version wrote it."
        ) from None
    if description.language != language:
        raise UserError(
            f"{name} reads {description.language}, and the task is in {language}. Give `wit_model` "
            "a model of that language, or leave it out."
        )
    return JokeModel(folder, folder_hash(folder), description)
