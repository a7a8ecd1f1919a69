"""Joke identifiers: classifiers that give a text's log odds of being a joke. Torch loads late."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from witbench.harness import workspace
from witbench.harness.data.jokes import split_joke
from witbench.harness.errors import UserError, invalid_fields
from witbench.harness.models.hub import folder_hash, model_folder

BUILT_IN = "built-in"
DESCRIPTION_FILE, WEIGHTS_FILE = "identifier.json", "model.safetensors"
_WORD = re.compile(r"[^\W_]+")

Parts = tuple[str, ...]
"""A text as an identifier reads it."""


class Description(BaseModel):
    format_version: Literal[1] = 1
    kind: Literal["bert", "cnn", "tree", "linear"]
    hard_negatives: bool
    encoder: str | None = None
    encoder_weights: str | None = None
    """Both are of the sentence encoder under a linear identifier."""

    def prepare(self, text: str) -> Parts:
        """The same in training and in scoring: without the punctuation that gives jokes away.

        To tell whether a punchline fits, a classifier must still see where it starts.
        """
        parts = split_joke(text) if self.hard_negatives else None
        return tuple(" ".join(_WORD.findall(part.lower())) for part in parts or [text])

    def save(self, folder: Path) -> None:
        workspace.write_atomically(folder / DESCRIPTION_FILE, self.model_dump_json(indent=2) + "\n")


class Identifier:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        try:
            self.description = Description.model_validate_json(
                (folder / DESCRIPTION_FILE).read_bytes()
            )
        except FileNotFoundError:
            raise UserError(
                f"{name} is not a joke identifier. Train one with `witbench train bert-identifier`."
            ) from None
        except ValidationError as error:
            raise UserError(
                f"Cannot read the identifier {name} ({invalid_fields(error)}). Restore it, or "
                "upgrade witbench if a newer version wrote it."
            ) from None
        self.identity = folder_hash(folder)

    def log_odds(self, texts: Sequence[str]) -> list[float]:
        """Above zero, a text is taken for a joke."""
        prepared = [self.description.prepare(text) for text in texts]
        # Texts of like length share a batch, whatever order they came in.
        distinct = sorted(set(prepared), key=lambda parts: (sum(map(len, parts)), parts))
        found = dict(zip(distinct, self._classify(distinct) if distinct else (), strict=True))
        return [found[parts] for parts in prepared]

    @cached_property
    def _classify(self) -> Callable[[Sequence[Parts]], Sequence[float]]:
        from witbench.scorers.encoders.classifiers import loading
        from witbench.scorers.identifiers.kinds import KINDS

        with loading(self.name):
            return KINDS[self.description.kind](self.folder, self.description)


def find_identifier(name: str | None) -> Identifier:
    if name in (None, BUILT_IN):
        return Identifier(BUILT_IN, Path(str(files(__name__))) / "assets")
    return Identifier(str(name), model_folder(str(name)))
