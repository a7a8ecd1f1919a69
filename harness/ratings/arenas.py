"""Finished arenas, kept so that a later one adds to them, and so that people can check them."""

import time
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.ratings.store import folder


class Pairing(NamedTuple):
    """Two outputs for one item that a grader chose between."""

    item: str
    systems: tuple[str, str]
    """Their fingerprints."""
    texts: tuple[str, str]


class StoredArena(BaseModel):
    format_version: Literal[1] = 1
    grader: str
    """The model, as the user named it."""
    signature: str
    """It covers the grader's settings, the rubric and the schedule."""
    items: str
    """The signature of the runs."""
    systems: list[str]
    """For each, a hash of its fingerprint and outputs."""
    budget: int
    points: list[tuple[int, int, list[float | None]]]
    """Two places in `systems`, and the first one's points in each of their matches."""
    deciding: list[Pairing]
    """A sample of the verdicts between systems that are neighbours on the board."""
    held: float = Field(default_factory=time.time)

    def save(self) -> None:
        name = f"{digest(self.items)}-{digest(self.signature, self.systems)}.json"
        workspace.write_atomically(folder() / "arenas" / name, self.model_dump_json())


def stored_arenas(items: str | None = None) -> list[StoredArena]:
    """List the arenas that were held on these items, or on any, the latest first."""
    paths = (folder() / "arenas").glob(f"{digest(items) if items else '*'}-*.json")
    return sorted(map(_read, paths), key=lambda arena: -arena.held)


def _read(path: Path) -> StoredArena:
    try:
        return StoredArena.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(
            f"{path} is damaged, or of a later witbench. Delete it: the verdicts are kept apart."
        ) from None
