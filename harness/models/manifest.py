"""What a checkpoint trained by witbench says about itself, and the data it was trained on."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from witbench.harness import workspace
from witbench.harness.data.jokes import Joke
from witbench.harness.errors import UserError, invalid_fields
from witbench.harness.hashing import digest

MANIFEST_FILE = "witbench.json"


class Manifest(BaseModel):
    format_version: Literal[1] = 1
    recipe: str
    size: str
    settings: dict[str, Any]
    task: str
    prompt: str | None = None
    """The template it was trained on, with the item's parts in braces."""
    system_prompt: str = ""
    decoding: dict[str, float] = {}
    """The engine's settings for it, where a run gives no others."""
    base_weights: str | None = None
    """For an adapter, the hash of the base that it fits."""
    training_data: str
    """The key of its rows in the workspace, for `load_training_data`."""
    rows: dict[str, int]
    outcome: dict[str, Any]
    note: str = ""
    """What a board says of this checkpoint."""
    optimised_against: list[str] = []
    """The scorers that were its reward, each as NAME or NAME:WEIGHTS."""

    def save(self, folder: Path) -> None:
        workspace.write_atomically(folder / MANIFEST_FILE, self.model_dump_json(indent=2) + "\n")


def load_manifest(folder: Path) -> Manifest | None:
    """Read a checkpoint's manifest. One that was trained elsewhere has none."""
    path = folder / MANIFEST_FILE
    if not path.exists():
        return None
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise UserError(
            f"Cannot read {path} ({invalid_fields(error)}). Restore it, or upgrade witbench if a "
            "newer version wrote it."
        ) from None


def mark_optimised(folder: Path, scorers: Sequence[str], task: str, base: Manifest | None) -> None:
    """Record in a checkpoint that was trained elsewhere which scorers were its reward.

    It keeps its base's prompt, training data and marks, as a checkpoint of `witbench train` does.
    """
    known = load_manifest(folder)
    if base and not known:
        known = base.model_copy(update={"base_weights": None, "outcome": {}, "note": ""})
    known = known or Manifest(
        recipe="", size="", settings={}, task=task, training_data="", rows={}, outcome={}
    )
    against = list(dict.fromkeys([*known.optimised_against, *scorers]))
    known.model_copy(update={"optimised_against": against}).save(folder)


def save_training_data(jokes: Sequence[Joke]) -> str:
    """Store the rows outside the checkpoint, so that sharing a model never shares its data."""
    rows = [[joke.id, joke.key, joke.text.removeprefix(joke.key).strip()] for joke in jokes]
    key = digest(rows)
    content = json.dumps({"format_version": 1, "rows": rows}, ensure_ascii=False)
    workspace.write_atomically(_training_data_file(key), content)
    return key


def load_training_data(key: str) -> list[Joke] | None:
    path = _training_data_file(key)
    return [Joke(*row) for row in json.loads(path.read_bytes())["rows"]] if path.exists() else None


def learnt_from(manifest: Manifest | None) -> list[Joke]:
    """Give a checkpoint's training data, or nothing if this workspace does not have it."""
    return (load_training_data(manifest.training_data) if manifest else None) or []


def _training_data_file(key: str) -> Path:
    return workspace.home() / "training_data" / f"{key}.json"


def manifest_of(model: Any) -> Manifest | None:
    """Give the manifest of an Inspect model, if it is a `local/` checkpoint trained by witbench."""
    checkpoint = getattr(model.api, "checkpoint", None) if model else None
    return checkpoint.manifest if checkpoint else None


def manifest_behind(model: Any) -> Manifest | None:
    """Give the manifest in the folder that a transformers model was loaded from, if any."""
    origin = getattr(model, "name_or_path", "")
    return load_manifest(Path(origin)) if origin else None
